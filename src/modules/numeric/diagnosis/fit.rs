//! Decides whether a model is the subject's fault. A model must pass three tests:
//!
//! 1. It gives the results that are in the rows.
//! 2. The differences that it predicts elsewhere were seen.
//! 3. If it blames rounding, some rounded result shows that. Zeros and infinities do not, since any underflow or
//!    overflow inside the subject gives them too.

use std::cmp::Reverse;

use super::models::Model;
use super::{Case, Explanation, MANY};
use crate::float::Format;
use crate::hash::mix;
use crate::reference::Function;
use crate::sweep::{Corner, Mismatch, Rule};

/// The share of the rows that a model must give, and of its predictions that must hold.
const FIT: f64 = 0.9;
/// A model that misses half of this many seeded rows is not tried on the rest. One that fits has no real chance to.
const ROWS_TRIED_FIRST: usize = 128;
/// Predictions are also tested around this many of the first rows.
const ROWS_SEARCHED_AROUND: usize = 16;
/// How many inputs around a row are tested. Must be a power of two.
const NEIGHBOURHOOD: u64 = 4096;

/// Of the models that pass every test, the one that gives the most rows.
pub fn best_model(case: &Case) -> Option<Explanation> {
    let function = case.function;
    let rows = &case.tally.rows;
    let mut models = Model::all(function);
    models.extend(Model::other_ops(function).filter(|&model| is_worth_a_test(model, case)));
    if rows.len() > ROWS_TRIED_FIRST {
        let seeded = (0..ROWS_TRIED_FIRST as u64).map(|seed| &rows[(mix(seed) % rows.len() as u64) as usize]);
        let tried = Candidate::all(models, function, seeded.collect());
        models = tried.filter(|own| own.rows.total().held > ROWS_TRIED_FIRST / 2).map(|own| own.model).collect();
    }
    if models.is_empty() {
        return None;
    }
    let mut candidates: Vec<Candidate> =
        Candidate::all(models, function, rows.iter().collect()).filter(|candidate| candidate.rows.fits()).collect();
    if candidates.is_empty() {
        return None;
    }
    // The sort is stable, so the simpler of two equal models stays first.
    candidates.sort_by_key(|candidate| Reverse(candidate.rows.total().held));
    let sample = case.sample();
    let neighbours = neighbours(case);
    let is_borne_out = |own: &Candidate, open| own.is_borne_out(case, &sample, &neighbours, open);
    let best = candidates
        .iter()
        .find(|own| is_borne_out(own, OpenCases::Rounded) || is_borne_out(own, OpenCases::Answered))?;
    Some(Explanation { fault: best.model.describe(function), rows_explained: best.rows.total().held })
}

/// A quick look at a few rows, since there are many other ops. Results that are all alike could come from any of them.
fn is_worth_a_test(model: Model, case: &Case) -> bool {
    let rows = &case.tally.rows;
    let gives = |row: &&Mismatch| {
        model.predict(case.function, row.operands, 0.0).is_some_and(|bits| same(case.function.to, row.got, bits))
    };
    let is_varied = case.function.op.predicate || rows.iter().any(|row| row.got != rows[0].got);
    let some: Vec<&Mismatch> = rows.iter().step_by(rows.len().div_ceil(MANY)).collect();
    let worth = case.tally.counts.failing >= MANY as u64 && is_varied;
    worth && some.iter().copied().filter(gives).count() > some.len() / 2
}

/// What a subject is taken to do where the result is left open, as it is for half of all conversions to e8m0.
#[derive(Clone, Copy, PartialEq)]
enum OpenCases {
    /// It treats them like any other input, so its fault shows there too.
    Rounded,
    /// It gives them a fixed answer, which is right.
    Answered,
}

struct Candidate {
    model: Model,
    /// A row holds if the model gives its result.
    rows: Scores,
}

impl Candidate {
    /// Scores each model on these rows.
    fn all(models: Vec<Model>, function: Function, rows: Vec<&Mismatch>) -> impl Iterator<Item = Self> {
        let true_values: Vec<Option<f64>> = rows.iter().map(|row| function.truth(row.operands).known()).collect();
        let to = function.to;
        models.into_iter().map(move |model| {
            let mut scores = Scores::default();
            for (row, &value) in rows.iter().zip(&true_values) {
                // Against another subject, a row's result may be the right one, or the right one may be unknown. No
                // fault explains either.
                let is_explained = value.is_some_and(|value| {
                    let wrong = !same(to, row.got, to.round_by(function.rounding, value));
                    wrong && model.predict(function, row.operands, value).is_some_and(|bits| same(to, row.got, bits))
                });
                scores.of_result(to, row.got).add(row.verdict.class.has_result() && is_explained);
            }
            Self { model, rows: scores }
        })
    }

    /// Makes the second and the third test.
    fn is_borne_out(&self, case: &Case, sample: &[u64], neighbours: &[u64], open: OpenCases) -> bool {
        let sampled = self.predictions(case, sample, open);
        if !sampled.total().fits() || !self.predictions(case, neighbours, open).total().fits() {
            return false;
        }
        // The rows that survive a cut are the worst ones, so the counts must speak for the others.
        let cut = case.tally.truncated();
        if cut && !differs_as_often(case, sampled.total().tested, sample.len()) {
            return false;
        }
        // Integers do not underflow, so there a zero is a rounded result like any other.
        let rounding_in_rows = self.rows.rounded.held > 0 || !case.function.to.is_float();
        let rounding_in_cut_rows = cut && sampled.rounded.tested >= MANY && sampled.rounded.fits();
        !self.model.blames_rounding() || rounding_in_rows || rounding_in_cut_rows
    }

    /// Scores the differences that the model predicts among `inputs`. One holds if the sweep saw a difference there.
    fn predictions(&self, case: &Case, inputs: &[u64], open: OpenCases) -> Scores {
        let function = case.function;
        let mut scores = Scores::default();
        for &input in inputs {
            let operands = function.operands(input);
            let truth = function.truth(operands);
            let is_the_only_one = !truth.either_zero && function.leeway(&operands).is_none();
            let Some(right) = function.decide(truth).filter(|_| is_the_only_one) else { continue };
            let Some(predicted) = self.model.predict(function, operands, truth.value) else { continue };
            let answers = function.open_answers(operands);
            let is_excused =
                answers.is_some_and(|answers| open == OpenCases::Answered || answers.0.contains(&predicted));
            if !same(function.to, predicted, right) && !is_excused {
                scores.of_result(function.to, predicted).add(may_have_differed(case, input));
            }
        }
        scores
    }
}

fn same(format: Format, x: u64, y: u64) -> bool {
    Rule::default().classify(format, x, y).is_none()
}

/// The inputs around the first rows. A rare fault's other victims are far denser there than in a sample.
fn neighbours(case: &Case) -> Vec<u64> {
    let starts = case.tally.rows.iter().take(ROWS_SEARCHED_AROUND).map(|row| row.input & !(NEIGHBOURHOOD - 1));
    let inputs = starts.flat_map(|start| start..=start + (NEIGHBOURHOOD - 1));
    inputs.filter(|&input| case.domain.contains(&case.function.operands(input))).collect()
}

/// Whether `input` has a row or, if rows were cut, whether anything differed in its tile and in its region.
fn may_have_differed(case: &Case, input: u64) -> bool {
    let tally = case.tally;
    if !tally.truncated() {
        return tally.rows.binary_search_by_key(&input, |row| row.input).is_ok();
    }
    let next_tile = tally.tiles.get(tally.tiles.partition_point(|tile| tile.last_input < input));
    let in_tile = next_tile.is_some_and(|tile| tile.first_input <= input);
    let in_region =
        Corner::of(case.function.numbering(), input).is_none_or(|corner| tally.regions.contains_key(&corner));
    in_tile && in_region
}

/// Whether `predicted` differences in a sample match the subject's rate, allowing four standard deviations.
fn differs_as_often(case: &Case, predicted: usize, sample_size: usize) -> bool {
    let counts = case.tally.counts;
    let expected = counts.differing as f64 / counts.settled() as f64 * sample_size as f64;
    let slack = (1.0 - FIT) * expected + 4.0 * expected.sqrt() + 1.0;
    (predicted as f64 - expected).abs() <= slack
}

/// How many of a model's claims were tested, and how many of those held.
#[derive(Clone, Copy, Default)]
struct Score {
    tested: usize,
    held: usize,
}

impl Score {
    fn add(&mut self, held: bool) {
        self.tested += 1;
        self.held += usize::from(held);
    }

    fn fits(self) -> bool {
        self.held as f64 >= FIT * self.tested as f64
    }
}

/// A score for each kind of result. Many faults give zeros or infinities, so those must not outvote the rest.
#[derive(Default)]
struct Scores {
    zero: Score,
    not_finite: Score,
    /// The results that are finite and not zero.
    rounded: Score,
}

impl Scores {
    fn of_result(&mut self, format: Format, result: u64) -> &mut Score {
        match format.decode(result) {
            0.0 => &mut self.zero,
            value if value.is_finite() => &mut self.rounded,
            _ => &mut self.not_finite,
        }
    }

    fn kinds(&self) -> [Score; 3] {
        [self.zero, self.not_finite, self.rounded]
    }

    fn total(&self) -> Score {
        let tested = self.kinds().iter().map(|kind| kind.tested).sum();
        let held = self.kinds().iter().map(|kind| kind.held).sum();
        Score { tested, held }
    }

    /// Whether the whole fits, and so does each kind that has many results.
    fn fits(&self) -> bool {
        self.total().fits() && self.kinds().iter().all(|kind| kind.tested < MANY || kind.fits())
    }
}
