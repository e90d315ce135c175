//! The options under which a sweep that fails would pass, and would still fail an ordinary fault.
//!
//! Small errors get a [`Tolerance`]. The other failures get an [`Exclusion`], which is a range or waivers, but only if
//! they lie away from the ordinary inputs, or at very few values. Where the terms of a formula cancel, a compute
//! type takes the place of both. Otherwise nothing is suggested.

mod compute_type;
mod context;
mod exclusion;
mod failures;
mod patch;
mod results;
mod tolerance;

use std::cmp::Ordering;

pub use context::AdviceContext;
use exclusion::Exclusion;
use failures::{Failures, Split};
pub use patch::Zone;
use patch::ordinary_inputs;
pub use results::step_at_one;
use results::{Probe, TypicalResults};
pub use tolerance::most_atol;
use tolerance::{Limits, MOST_RELATIVE_ERROR, Tolerance};

use crate::sweep::{Class, Statistics, Tally};

/// A subject is not nearly sound if more than this share of its inputs has a large error, or if this share of
/// its significant results needs a waiver.
const MOST_EXCUSED_SHARE: f64 = 0.75;
/// A looser tolerance is preferred to more waivers than this.
const FEW_WAIVERS: usize = 4;
/// An excluded input may have any error, so a tolerance this many times as loose is preferred if it needs no exclusion.
const EXCLUSION_WEIGHT: f64 = 8.0;

#[derive(Clone, Debug, PartialEq)]
pub enum Advice {
    Options {
        /// Each is written as `--name=value`, and is added to the sweep's own options.
        options: Vec<String>,
        /// Whether only a sample of the failures shows that the options cover them all.
        rests_on_sample: bool,
    },
    /// Any options that pass the sweep would pass ordinary faults too.
    NothingSensible,
}

impl Advice {
    pub fn options(&self) -> Option<&[String]> {
        if let Self::Options { options, .. } = self { Some(options) } else { None }
    }

    /// Its lines in the closing table. `spell` writes the options as the reader types them.
    pub fn describe(&self, spell: impl Fn(&[String]) -> String) -> Vec<String> {
        let Self::Options { options, rests_on_sample } = self else {
            return vec!["no options are suggested: any that pass would hide faults".into()];
        };
        let caveat = rests_on_sample.then(|| "  (this comes from a sample of the failures)".into());
        [format!("would pass with: {}", spell(options))].into_iter().chain(caveat).collect()
    }
}

/// One way to pass a sweep.
struct Way {
    tolerance: Tolerance,
    exclusion: Exclusion,
    /// That of the tolerance, weighted if the exclusion covers errors that have a distance.
    looseness: f64,
    rests_on_sample: bool,
}

impl Tally {
    /// It is `None` if nothing fails, if no option could make the sweep pass, or if the tally has no histogram.
    pub fn advice(&self, context: AdviceContext) -> Option<Advice> {
        let counts = self.counts;
        let can_pass = counts.unwritten + counts.overrun + counts.undecided == 0;
        let stats = self.stats.as_ref().filter(|_| counts.failing > 0 && can_pass)?;
        // A range changes each input's neighbours, and so the results that depend on them.
        let context = AdviceContext { may_add_range: context.may_add_range && counts.uneven == 0, ..context };

        let plain = self.tolerance_and_exclusion(stats, context);
        // A few steps are easier to read than a compute type, and a distance or an exclusion is looser.
        let is_relative = |option: &String| option.starts_with("--ulp=") || option.starts_with("--max-ulp=");
        if plain.options().is_some_and(|options| options.iter().all(is_relative))
            || !compute_type::cures(&self.rows, context)
        {
            return Some(plain);
        }
        let options = vec![format!("--compute-type={}", compute_type::SUGGESTED)];
        let kept = self.rows.iter().filter(|row| row.verdict.fails()).count();
        // A row has only the worst result of its input.
        Some(Advice::Options { options, rests_on_sample: (kept as u64) < counts.failing || counts.uneven > 0 })
    }

    fn tolerance_and_exclusion(&self, stats: &Statistics, context: AdviceContext) -> Advice {
        let counts = self.counts;
        let failures = Failures::new(self, stats, context);
        let results = TypicalResults::new(&self.rows, context);
        let loosest = Limits::loosest(context, &results);
        if failures.count_beyond(loosest.steps) as f64 > MOST_EXCUSED_SHARE * counts.inputs as f64 {
            return Advice::NothingSensible;
        }
        // Where one step is a large error, a subject that is wrong throughout may be two steps off at only a few inputs.
        let significant = results.significant_share * counts.inputs as f64;
        let is_wrong_throughout = step_at_one(context.signature.result) > MOST_RELATIVE_ERROR
            && (counts.within + counts.ulp) as f64 > MOST_EXCUSED_SHARE * significant;
        let ways = Limits::ladder(loosest)
            .filter_map(|limits| Way::within(limits, &failures, context, &results))
            .filter(|way| !(is_wrong_throughout && way.exclusion.waives(Class::Ulp)));
        let Some(way) = ways.min_by(|x, y| x.compare(y)) else {
            return Advice::NothingSensible;
        };
        // `--zero any` could move a result out of the class that its waiver is for.
        let may_ignore_zeros = !way.exclusion.waives(Class::Sign) && !failures.has_waived_signs();
        let options = [way.exclusion.options(context.signature), way.tolerance.options(may_ignore_zeros)].concat();
        // Another run of a random subject may fail at other inputs.
        let is_random = context.function.is_some_and(|own| own.is_stochastic());
        Advice::Options { options, rests_on_sample: way.rests_on_sample || is_random }
    }
}

impl Way {
    /// The way whose tolerance stays within these limits, if the other failures can be excluded.
    fn within(limits: Limits, failures: &Failures, context: AdviceContext, results: &TypicalResults) -> Option<Self> {
        let Split { mut tolerated, beyond, rests_on_sample } = failures.split(limits)?;
        let weight = if beyond.iter().any(|own| own.patch.class <= Class::Sign) { EXCLUSION_WEIGHT } else { 1.0 };
        let mut exclusion = Exclusion::of(beyond, context)?;
        tolerated.retain(|group| !exclusion.covers(&group.patch, context.signature));
        let tolerance = Tolerance::tightest(&tolerated, limits, context, results)?;
        // A waiver of the class `flush` passes only a zero for a subnormal, so it is tighter than any `--atol`.
        let flushes = failures.flushes().filter(|group| !tolerance.passes(group.size)).map(|group| group.patch);
        exclusion.waive_flushes(flushes, context.signature);
        let looseness = weight * tolerance.looseness(context, results);
        // A distance may pass any number of tiny results as long as there are ordinary inputs, which stay checked.
        let atol = tolerance.atol.filter(|_| ordinary_inputs(context) == 0);
        let is_excused = |probe: &&Probe| {
            exclusion.waives_at(probe, context.signature) || atol.is_some_and(|atol| probe.has_result_within(atol))
        };
        let excused = results.significant.iter().filter(is_excused).count();
        let is_sensible = excused as f64 <= MOST_EXCUSED_SHARE * results.significant.len() as f64;
        is_sensible.then_some(Self { tolerance, exclusion, looseness, rests_on_sample })
    }

    /// The better way is the lesser.
    fn compare(&self, other: &Self) -> Ordering {
        let waivers = |way: &Self| way.exclusion.waiver_count().max(FEW_WAIVERS);
        waivers(self).cmp(&waivers(other)).then(self.looseness.total_cmp(&other.looseness))
    }
}
