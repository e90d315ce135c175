//! Tests the usual faults of row kernels against what a sweep found. No explanation is better than a wrong one.
//!
//! `models` says what each fault would give, and `lengths` which lengths fail.

mod lengths;
mod models;

use std::collections::HashSet;

pub use lengths::describe_failing_lengths;
use lengths::failing_lengths;
use models::{Failure, Model};

use super::checker::column_of;
use super::given::RowInput;
use super::judge::RowJudge;
use super::space::RowSpace;
use crate::names::grouped;
use crate::reference::Extent;
use crate::sweep::{Class, Mismatch, Tally, sample_key};

/// About this many of the failures are tested.
const MOST_TESTED: usize = 400;
/// Fewer failures than this can fit a model by chance.
const MANY: usize = 16;
/// A model must explain this share of the failures that it can be tested on.
const EXPLAINED_SHARE: f64 = 0.95;
const EXPLAINED_LENGTHS: f64 = 0.8;

/// The fault that fits, if any does, and the lengths that fail. It is empty if nothing fails.
pub fn diagnose(judge: &RowJudge, space: &RowSpace, tally: &Tally) -> String {
    let failures = tested_failures(judge, space, tally);
    // With another subject as the reference, either may be the one that is wrong.
    let mut models = if judge.rule.against_subject { Vec::new() } else { Model::all(judge) };
    let failing = failing_lengths(tally);
    models.retain(|model| model.tile().is_none_or(|tile| failing.iter().all(|length| length % tile != 0)));
    let fitting = |share| models.iter().find_map(|model| fit(model, judge, &failures, share));
    // Tiles of two sizes differ only at some lengths, so a model that explains every failure is looked for first.
    let fault = fitting(1.0).or_else(|| fitting(EXPLAINED_SHARE)).or_else(|| wrong_tail(judge, &failures));
    let parts: Vec<String> = fault.into_iter().chain(describe_failing_lengths(&space.lengths, tally)).collect();
    parts.join("; ")
}

/// The rows with the least sample keys are spread evenly over the failures. Nearly all of those have the lengths that are
/// swept whole, so the first of each other length comes before them.
fn tested_failures(judge: &RowJudge, space: &RowSpace, tally: &Tally) -> Vec<Failure> {
    let mut rows: Vec<&Mismatch> = tally.rows.iter().filter(|row| row.verdict.fails()).collect();
    rows.sort_unstable_by_key(|row| sample_key(row.input));
    let mut lengths = HashSet::new();
    let mut is_first =
        |row: &Mismatch| lengths.len() < MOST_TESTED / 2 && lengths.insert(RowSpace::length_of(row.input));
    let (first, others): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| is_first(row));
    let failure = |own: &Mismatch| {
        let row = RowInput::Numbered(own.input).find(&judge.function, space).ok()?.row;
        Some(Failure { row, column: column_of(own), got: own.got, class: own.verdict.class })
    };
    first.into_iter().chain(others).take(MOST_TESTED).flat_map(failure).collect()
}

/// Fits if the model explains this share of the failures, and some at nearly every length that they have.
fn fit(model: &Model, judge: &RowJudge, failures: &[Failure], share: f64) -> Option<String> {
    let testable: Vec<&Failure> = failures.iter().filter(|own| model.can_be_tested_on(judge, own)).collect();
    let most_missed = ((1.0 - share) * testable.len() as f64) as usize;
    let mut explained = Vec::new();
    for (tested, &failure) in (1..).zip(&testable) {
        explained.extend((failure.class.has_result() && model.explains(judge, failure)).then_some(failure));
        if tested - explained.len() > most_missed {
            return None;
        }
    }
    let lengths = |all: &[&Failure]| all.iter().map(|own| own.row.columns.length).collect::<HashSet<_>>().len() as f64;
    let is_needless = |finer: Model| {
        explained.iter().filter(|own| finer.explains(judge, own)).count() as f64
            >= EXPLAINED_SHARE * explained.len() as f64
    };
    let fits = testable.len() >= MANY.max(failures.len() / 10)
        && lengths(&explained) >= EXPLAINED_LENGTHS * lengths(&testable)
        && !model.finer().is_some_and(is_needless);
    let [explained, tested] = [explained.len(), testable.len()].map(|count| grouped(count as u64));
    fits.then(|| format!("{model} (explains {explained} of the {tested} failing rows tested)"))
}

/// Fits if every wrong result lies after the last whole tile of some size.
fn wrong_tail(judge: &RowJudge, failures: &[Failure]) -> Option<String> {
    let has_columns = judge.function.extents[judge.function.result_array()] == Extent::PerElement;
    let is_in_tail =
        |own: &Failure, tile: usize| own.column >= own.row.columns.length / tile * tile && own.class != Class::Overrun;
    let has_whole_tiles = |tile: usize| failures.iter().filter(|own| own.row.columns.length > tile).count() >= MANY;
    let tile =
        models::tiles().find(|&tile| has_whole_tiles(tile) && failures.iter().all(|own| is_in_tail(own, tile)))?;
    has_columns.then(|| format!("a tail is lost: only the results after the last multiple of {tile} are wrong"))
}
