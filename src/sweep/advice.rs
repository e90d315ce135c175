//! The tightest options under which a sweep that fails would pass.
//!
//! They are added to the sweep's rule. Each is needed: with any one left out, some input fails.

use super::intervals::rounded_outward;
use super::judge::least_max_ulp;
use super::{BinCount, Class, Interval, Mismatch, Profile, Rule, Sort, StepBucket, Tally};
use crate::float::power_of_two;
use crate::reference::Signature;

/// A tolerance is rounded up to this many significant digits.
const DIGITS: usize = 3;
/// A class that fails in more intervals than this gets one waiver around them all.
const MOST_WAIVERS: usize = 3;
/// Of two ways to pass, the tighter is the one that allows fewer steps at 1.0. An absolute tolerance counts this many
/// times over, since it allows ever more steps as results get smaller.
const ATOL_WEIGHT: f64 = 16.0;

/// The failures of one bin.
#[derive(Clone, Copy)]
struct Failures {
    sort: Sort,
    most: BinCount,
}

/// One way to cover the failures that have a finite distance.
struct Tolerance {
    /// The steps to allow, if more are needed than the rule has.
    steps: Option<i64>,
    atol: Option<f64>,
}

impl Tally {
    /// The options, each as `--name=value`. There are none if nothing fails, or if no option could make it pass.
    /// `may_add_range` is false for a sweep that has a range already, which another could only replace.
    pub fn would_pass(&self, signature: Signature, rule: Rule, may_add_range: bool) -> Vec<String> {
        let counts = self.counts;
        let Some(profile) = self.profile.as_ref().filter(|_| counts.unwritten + counts.overrun + counts.undecided == 0)
        else {
            return Vec::new();
        };
        let bins = profile.once_each().filter(|(bin, _)| bin.sort.fails());
        let mut failures: Vec<Failures> = bins.map(|(bin, &most)| Failures { sort: bin.sort, most }).collect();
        let mut options = Vec::new();

        let is_unmeasured = |own: &&Failures| own.sort.class > Class::Sign;
        let unmeasured = || failures.iter().filter(is_unmeasured);
        let finite_only = may_add_range && unmeasured().next().is_some() && unmeasured().all(|own| !own.sort.finite);
        if finite_only {
            options.push("--range=finite".into());
            failures.retain(|own| own.sort.finite);
        }
        for class in [Class::Nan, Class::Inf, Class::Value] {
            if failures.iter().any(|own| own.sort.class == class) {
                options.extend(waivers(profile, signature, class));
            }
        }

        failures.retain(|own| own.sort.class <= Class::Sign);
        // `--zero any` could move a waived result to a class that its waiver is not for.
        let may_ignore_zeros = !profile.once_each().any(|(bin, _)| bin.sort.waived && bin.sort.class == Class::Sign);
        let max_ulp = rule.max_ulp.map(|_| self.max_ulp_needed(signature, finite_only));
        let Tolerance { steps, atol } = tightest(&failures, signature, rule, max_ulp.is_none_or(f64::is_finite));
        options.extend(steps.map(|steps| match max_ulp {
            Some(ulp) => format!("--max-ulp={}", rounded_outward(ulp, DIGITS, true)),
            None => format!("--ulp={steps}"),
        }));
        options.extend(atol.map(|atol| match atol {
            0.0 if may_ignore_zeros => "--zero=any".into(),
            _ => format!("--atol={:?}", rounded_outward(atol, DIGITS, true)),
        }));
        options
    }

    /// The least `--max-ulp` that passes the failures that it can.
    fn max_ulp_needed(&self, Signature { operand, result, .. }: Signature, finite_only: bool) -> f64 {
        let is_swept =
            |row: &Mismatch| !finite_only || row.operands.iter().all(|&bits| operand.decode(bits).is_finite());
        let failing =
            self.rows.iter().filter(|row| row.verdict.fails() && row.verdict.class <= Class::Flush && is_swept(row));
        let needed = |&Mismatch { got, want, verdict, .. }: &Mismatch| {
            let is_exact = verdict.ulp == result.ulps(result.decode(got), result.decode(want));
            least_max_ulp(verdict.ulp, verdict.steps, is_exact)
        };
        // The rows that were cut may have any error up to the sweep's greatest.
        failing.map(needed).fold(if self.truncated() { self.max_ulp() } else { 0.0 }, f64::max)
    }
}

fn tightest(failures: &[Failures], signature: Signature, rule: Rule, may_allow_all_steps: bool) -> Tolerance {
    // No count of steps lets a wrong sign pass.
    let steps_can_cover = |own: &&Failures| own.sort.class != Class::Sign;
    let with_up_to = |allowed: i64| {
        let uncovered = failures.iter().filter(|own| !steps_can_cover(own) || own.most.max_steps > allowed);
        let atol = uncovered.map(|own| own.most.max_abs).reduce(f64::max);
        let rounded = atol.map(|atol| rounded_outward(atol, DIGITS, true));
        let beyond_atol = |own: &&Failures| rounded.is_none_or(|atol| own.most.max_abs > atol);
        Tolerance { steps: failures.iter().filter(beyond_atol).map(|own| own.most.max_steps).max(), atol }
    };
    // Only small distances have a bucket each, and a fractional tolerance has none.
    let most_exact = if rule.max_ulp.is_some() { 0 } else { StepBucket::EXACT };
    let step_at_one = power_of_two(-(signature.result.mantissa_bits() as i32));
    let looseness = |own: &Tolerance| {
        let steps = own.steps.unwrap_or(rule.tolerance.into()).max(1);
        f64::max(steps as f64, ATOL_WEIGHT * own.atol.unwrap_or(0.0) / step_at_one)
    };
    let ways = (0..=most_exact).chain(may_allow_all_steps.then_some(i64::MAX)).map(with_up_to);
    ways.min_by(|x, y| looseness(x).total_cmp(&looseness(y))).expect("there are several ways")
}

/// The waivers that cover all failures of a class.
fn waivers(profile: &Profile, Signature { operand: format, arity, .. }: Signature, class: Class) -> Vec<String> {
    let of_a = profile.intervals(format, 0, class);
    if arity == 1 && of_a.len() <= MOST_WAIVERS {
        return of_a.iter().map(|interval| format!("--waive={class}:{}", interval.limit(format))).collect();
    }
    // A limit in decimal leaves out the NaNs, so an operand that may be one gets no limit.
    let limit = |(operand, name): (u8, &str)| {
        let intervals = profile.intervals(format, operand, class);
        let has_nan = intervals.iter().any(|interval| interval.is_nan(format));
        (!has_nan).then(|| format!("{name}={}", Interval::around(&intervals).limit(format)))
    };
    let limits: Vec<String> = (0..arity as u8).zip(["a", "b", "c"]).filter_map(limit).collect();
    vec![if limits.is_empty() { format!("--waive={class}") } else { format!("--waive={class}:{}", limits.join(",")) }]
}
