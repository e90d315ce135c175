//! Tests the models of faults against what a sweep found. No explanation is better than a wrong one.

use std::collections::HashSet;
use std::fmt::Display;

use super::failing_lengths::length_of;
use crate::names::grouped;
use crate::sweep::{Mismatch, Tally, sample_key};

/// About this many of the failures are tested.
const MOST_TESTED: usize = 400;
/// Fewer failures than this can fit a model by chance.
pub const MANY: usize = 16;
/// A model must explain this share of the failures that it can be tested on.
pub const EXPLAINED_SHARE: f64 = 0.95;
const EXPLAINED_LENGTHS: f64 = 0.8;

/// The sizes of the vectors, warps and tiles that a length may be cut into.
pub fn tiles() -> impl Iterator<Item = usize> {
    (1..=12).map(|exponent| 1 << exponent)
}

/// One wrong result, with the operands that it came from.
pub struct Failure<'a, Operands> {
    pub row: &'a Mismatch,
    pub operands: Operands,
}

/// A fault, as the results that it could give. `Judge` has the function and the rule.
pub trait Model<Judge, Operands>: Display + Sized {
    /// It cannot be tested where it would allow nearly anything.
    fn can_be_tested_on(&self, judge: &Judge, operands: &Operands) -> bool;

    fn explains(&self, judge: &Judge, operands: &Operands, got: u64) -> bool;

    /// A model of rounding explains any smaller error too. So this one, which loses far less, must not fit as well.
    fn finer(&self) -> Option<Self>;
}

impl<'a, Operands> Failure<'a, Operands> {
    /// The rows with the least sample keys are spread evenly over the failures. Nearly all of those have the lengths that
    /// are swept whole, so the first of each other length comes before them.
    pub fn tested(tally: &'a Tally, operands_of: impl Fn(&Mismatch) -> Option<Operands>) -> Vec<Self> {
        let mut rows: Vec<&Mismatch> = tally.rows.iter().filter(|row| row.verdict.fails()).collect();
        rows.sort_unstable_by_key(|row| sample_key(row.input));
        let mut lengths = HashSet::new();
        let mut is_first = |row: &Mismatch| lengths.len() < MOST_TESTED / 2 && lengths.insert(length_of(row));
        let (first, others): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| is_first(row));
        let failure = |row| Some(Self { row, operands: operands_of(row)? });
        first.into_iter().chain(others).take(MOST_TESTED).flat_map(failure).collect()
    }
}

/// Describes the first of the models that fits. `unit` is the word for the sweep's inputs.
pub fn first_fit<Judge, Operands>(
    models: &[impl Model<Judge, Operands>],
    judge: &Judge,
    failures: &[Failure<Operands>],
    unit: &str,
) -> Option<String> {
    let fitting = |share| models.iter().find_map(|model| fit(model, judge, failures, share, unit));
    // Tiles of two sizes differ only at some lengths, so a model that explains every failure is looked for first.
    fitting(1.0).or_else(|| fitting(EXPLAINED_SHARE))
}

/// Fits if the model explains this share of the failures, and some at nearly every length that they have.
fn fit<Judge, Operands, M: Model<Judge, Operands>>(
    model: &M,
    judge: &Judge,
    failures: &[Failure<Operands>],
    share: f64,
    unit: &str,
) -> Option<String> {
    let explains = |model: &M, Failure { row, operands }: &Failure<Operands>| {
        row.verdict.class.has_result() && model.explains(judge, operands, row.got)
    };
    let testable: Vec<_> = failures.iter().filter(|own| model.can_be_tested_on(judge, &own.operands)).collect();
    let most_missed = ((1.0 - share) * testable.len() as f64) as usize;
    let mut explained = Vec::new();
    for (tested, &failure) in (1..).zip(&testable) {
        explained.extend(explains(model, failure).then_some(failure));
        if tested - explained.len() > most_missed {
            return None;
        }
    }
    let lengths = |all: &[&Failure<_>]| all.iter().map(|own| length_of(own.row)).collect::<HashSet<_>>().len() as f64;
    let is_needless = |finer: M| {
        explained.iter().filter(|own| explains(&finer, own)).count() as f64 >= EXPLAINED_SHARE * explained.len() as f64
    };
    let fits = testable.len() >= MANY.max(failures.len() / 10)
        && lengths(&explained) >= EXPLAINED_LENGTHS * lengths(&testable)
        && !model.finer().is_some_and(is_needless);
    let [explained, tested] = [explained.len(), testable.len()].map(|count| grouped(count as u64));
    fits.then(|| format!("{model} (explains {explained} of the {tested} failing {unit} tested)"))
}
