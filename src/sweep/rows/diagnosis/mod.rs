//! Finds the usual fault of row kernels that fits what a sweep found. `models` says what each would give.

mod models;

use models::{FailingRow, RowModel};

use super::judge::RowJudge;
use super::space::{LENGTH_SHIFT, RowSpace};
use crate::reference::Extent;
use crate::sweep::shaped::fit::{Failure, MANY, first_fit, tiles};
use crate::sweep::shaped::worst::column_of;
use crate::sweep::shaped::{FailingLengths, RowInput};
use crate::sweep::{Class, Tally};

/// The fault that fits, if any does, and the lengths that fail.
pub fn diagnose(judge: &RowJudge, space: &RowSpace, tally: &Tally) -> String {
    let failures = Failure::tested(tally, |own| {
        let row = RowInput::Numbered(own.input).find(&judge.function, space).ok()?.row;
        Some(FailingRow { row, column: column_of(own) })
    });
    // With another subject as the reference, either may be the one that is wrong.
    let mut models = if judge.verdicts.rule.against_subject { Vec::new() } else { RowModel::all(judge) };
    let failing = FailingLengths::new(tally, LENGTH_SHIFT);
    models.retain(|model| failing.spare_multiples_of(model.tile()));
    let fault = first_fit(&models, judge, &failures, "rows").or_else(|| wrong_tail(judge, &failures));
    let parts: Vec<String> = fault.into_iter().chain(failing.describe(&space.lengths)).collect();
    parts.join("; ")
}

/// Fits if every wrong result lies after the last whole tile of some size.
fn wrong_tail(judge: &RowJudge, failures: &[Failure<FailingRow>]) -> Option<String> {
    let has_columns = judge.function.extents[judge.function.result_array()] == Extent::PerElement;
    let length = |own: &Failure<FailingRow>| own.operands.row.columns.length;
    let is_in_tail = |own: &Failure<FailingRow>, tile: usize| {
        own.operands.column >= length(own) / tile * tile && own.row.verdict.class != Class::Overrun
    };
    let has_whole_tiles = |tile: usize| failures.iter().filter(|own| length(own) > tile).count() >= MANY;
    let tile = tiles().find(|&tile| has_whole_tiles(tile) && failures.iter().all(|own| is_in_tail(own, tile)))?;
    has_columns.then(|| format!("a tail is lost: only the results after the last multiple of {tile} are wrong"))
}
