//! Tests the usual explanations against what a sweep found. No explanation is better than a wrong one, so a model
//! must give the results that were seen, and must not predict differences that were not.
//!
//! It reads only the label and the tally, so a merged or resumed run gets the same answer as an unbroken one.

mod models;

use indicatif::HumanCount;

use crate::float::Format;
use crate::hash::mix;
use crate::numeric;
use crate::ops::{Function, OperandBits};
use crate::plan::Label;
use crate::sweep::{Class, Domain, Mismatch, Rule, Tally};
use models::Model;

/// The share of the tested rows that an explanation must fit, and of a model's predictions that must hold.
const FIT: f64 = 0.9;
/// Fewer rows than this can agree, or stray, by chance.
const MANY: usize = 16;
/// Larger sweeps are sampled for a model's predictions.
const SAMPLES: u64 = 1 << 16;

/// The explanation that fits, or nothing.
pub fn diagnose(label: &Label, tally: &Tally) -> String {
    let described = (!tally.rows.is_empty()).then(|| numeric::described(label)).flatten();
    let Some((function, domain)) = described else { return String::new() };
    let case = Case { function, domain, tally };
    let Some((what, explained)) = case.one_lane().or_else(|| case.model()).or_else(|| case.beyond()) else {
        return String::new();
    };
    let (explained, tested) = (HumanCount(explained as u64), HumanCount(tally.rows.len() as u64));
    format!("{what} (explains {explained} of the {tested} differing inputs tested)")
}

/// What is wrong, and how many rows that explains.
type Explanation = Option<(String, usize)>;

struct Case<'a> {
    function: Function,
    domain: Domain,
    tally: &'a Tally,
}

impl Case<'_> {
    fn one_lane(&self) -> Explanation {
        let Tally { rows, counts, .. } = self.tally;
        let lane = Some(&rows[0].detail).filter(|detail| detail.starts_with("lane ") && detail.ends_with(" only"))?;
        let alone = counts.uneven == counts.differing && rows.iter().all(|row| row.detail == *lane);
        (alone && rows.len() >= MANY).then(|| (format!("wrong in {lane}"), rows.len()))
    }

    fn model(&self) -> Explanation {
        let (function, rows) = (self.function, &self.tally.rows);
        let values: Vec<f64> = rows.iter().map(|row| function.truth(row.operands).value).collect();
        let explained = |model: Model| {
            let fits = |(row, &value): (&Mismatch, &f64)| {
                // Against another subject, a row's result may be the right one, which no fault explains.
                row.verdict.class != Class::Unwritten
                    && !self.same(function.to.round_by(function.rounding, value), row.got)
                    && self.same(model.predict(function, row.operands, value), row.got)
            };
            // Many faults give zeros, so a model must fit the other results on its own merits too.
            let mut groups = [(0, 0); 2];
            for pair in rows.iter().zip(&values) {
                let (fitted, all) = &mut groups[usize::from(function.to.decode(pair.0.got) == 0.0)];
                (*fitted, *all) = (*fitted + usize::from(fits(pair)), *all + 1);
            }
            let count = groups[0].0 + groups[1].0;
            let each = groups.iter().all(|&(fitted, all)| all < MANY || fitted as f64 >= FIT * all as f64);
            (each && count as f64 >= FIT * rows.len() as f64).then_some(count)
        };
        let mut fitting: Vec<_> =
            Model::all().into_iter().filter_map(|model| Some((model, explained(model)?))).collect();
        fitting.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let sample = if fitting.is_empty() { Vec::new() } else { self.sample() };
        let (model, count) =
            fitting.into_iter().find(|&(model, _)| self.predicts_only_what_was_seen(model, &sample))?;
        Some((model.describe(), count))
    }

    fn same(&self, x: u64, y: u64) -> bool {
        Rule::default().classify(self.function.to, x, y).is_none()
    }

    /// Every input of a small sweep, or seeded ones that are spread evenly over a large one.
    fn sample(&self) -> Vec<u64> {
        let stride = (self.domain.count() / SAMPLES).max(1);
        let spans = (0..self.domain.tiles()).flat_map(|tile| self.domain.spans(tile));
        let (mut sample, mut passed) = (Vec::new(), 0);
        for span in spans {
            let end = passed + (span.end - span.start);
            let picks = (passed / stride..end.div_ceil(stride)).map(|i| i * stride + mix(i) % stride);
            sample.extend(picks.filter(|pick| (passed..end).contains(pick)).map(|pick| span.start + (pick - passed)));
            passed = end;
        }
        sample
    }

    fn predicts_only_what_was_seen(&self, model: Model, sample: &[u64]) -> bool {
        let (function, tally) = (self.function, self.tally);
        let differs = |&&input: &&u64| {
            let (operands, truth) = (function.operands(input), function.truth(function.operands(input)));
            let wrong = |right| !self.same(model.predict(function, operands, truth.value), right);
            !truth.either_zero && function.decide(truth).is_some_and(wrong)
        };
        // Near the differences that were seen, a rare fault's other victims are far denser than in the sample.
        let nearby = tally.rows.iter().take(16).flat_map(|row| (0..4096).map(move |i| row.input & !4095 | i));
        let nearby: Vec<u64> = nearby.filter(|&input| self.domain.contains(&function.operands(input))).collect();
        let (predicted, near): (Vec<_>, Vec<_>) =
            (sample.iter().filter(differs).collect(), nearby.iter().filter(differs).collect());
        let seen = |input: &&&u64| match tally.truncated() {
            false => tally.rows.binary_search_by_key(**input, |row| row.input).is_ok(),
            true => {
                let tile = tally.tiles.get(tally.tiles.partition_point(|tile| tile.last_input < ***input));
                tile.is_some_and(|tile| tile.first_input <= ***input)
            }
        };
        let hold = |inputs: &[&u64]| inputs.iter().filter(seen).count() as f64 >= FIT * inputs.len() as f64;
        // Cut rows are the worst ones. That the model stands for the rest too shows in how often it differs.
        let expected = tally.counts.differing as f64 / tally.counts.inputs as f64 * sample.len() as f64;
        let as_often =
            (predicted.len() as f64 - expected).abs() <= (1.0 - FIT) * expected + 4.0 * expected.sqrt() + 1.0;
        hold(&predicted) && hold(&near) && (as_often || !tally.truncated())
    }

    /// Whether an operand is large wherever anything differs, and much differs where it is large.
    fn beyond(&self) -> Explanation {
        let (function, format, counts) = (self.function, self.function.format, self.tally.counts);
        // Where a formula was undecided, the subject may be wrong too.
        if counts.inputs < self.domain.count() {
            return None;
        }
        let sample: Vec<OperandBits> = self.sample().into_iter().map(|input| function.operands(input)).collect();
        (0..function.op.arity() as usize).find_map(|operand| {
            let least = self.least_magnitude(operand).filter(|least| least.is_finite())?;
            let share = |test: &dyn Fn(f64) -> bool| {
                sample.iter().filter(|bits| test(format.decode(bits[operand]).abs())).count() as f64
                    / sample.len() as f64
            };
            let (below, beyond) = (share(&|size| size < least), share(&|size| size >= least));
            let dense = counts.differing as f64 >= 0.1 * beyond * counts.inputs as f64;
            let no_accident = (1.0 - below).powf(counts.differing as f64) < 1e-9;
            let name = ["a", "b", "c"][operand];
            (below >= 0.1 && dense && no_accident && counts.differing >= MANY as u64).then(|| {
                (format!("wrong only where |{name}| is at least {}", shown(format, least)), self.tally.rows.len())
            })
        })
    }

    /// A bound under an operand's magnitude in every differing input: exact, unless rows were cut.
    fn least_magnitude(&self, operand: usize) -> Option<f64> {
        let (function, tally) = (self.function, self.tally);
        let patterns: Vec<u64> = match function.op.arity() {
            _ if !tally.truncated() => tally.rows.iter().map(|row| row.operands[operand]).collect(),
            1 if function.format.is_float() => {
                tally.tiles.iter().map(|tile| function.operands(tile.first_input)[0]).collect()
            }
            2 => tally.regions.keys().map(|&(a, b)| [a, b][operand]).collect(),
            _ => return None,
        };
        // A NaN has no magnitude, so nothing can be said.
        let sizes = patterns.into_iter().map(|bits| function.format.decode(bits).abs());
        sizes.map(|size| if size.is_nan() { 0.0 } else { size }).reduce(f64::min)
    }
}

fn shown(format: Format, magnitude: f64) -> String {
    if format.is_float() { format.show(format.round(magnitude)) } else { magnitude.to_string() }
}
