//! Judges every result of one row, and finds the worst.

use std::ops::Range;

use super::judge::RowJudge;
use super::patterns::MadeRow;
use crate::float::Bits;
use crate::reference::formula::Allowed;
use crate::reference::{Extent, OperandBits, Possible, Row, RowComputation, operand_bits};
use crate::sweep::arrays::with_element;
use crate::sweep::shaped::worst::{COLUMN, Checked};
use crate::sweep::shaped::{Judged, Results, Screen, ShapedArrays};
use crate::sweep::{PerSubject, Waiver};

/// The arrays of one call of each subject.
pub type Slot = PerSubject<ShapedArrays>;

impl MadeRow<'_> {
    /// The operands of [`RowSpace::reported`](super::RowSpace::reported).
    pub fn reported(&self) -> OperandBits {
        operand_bits(&[self.a, self.b, self.row.columns.length as u64])
    }
}

/// Where a row is in its call.
#[derive(Clone, Copy)]
pub struct Place {
    pub index: usize,
    pub rows: usize,
}

pub struct Checker<'a> {
    judge: &'a RowJudge,
    waivers: &'a [Waiver],
    computation: RowComputation<'a>,
    /// The place of the judged array.
    array: usize,
    extent: Extent,
    screen: Screen,
    /// The results that each group had last. A sound kernel gives all columns of a group the same.
    last: Vec<Option<Results>>,
}

impl<'a> Checker<'a> {
    pub fn new(judge: &'a RowJudge, waivers: &'a [Waiver]) -> Self {
        let function = &judge.function;
        let array = function.result_array();
        Self {
            judge,
            waivers,
            computation: judge.computation(),
            array,
            extent: function.extents[array],
            screen: Screen::new(function.signature.result),
            last: Vec::new(),
        }
    }

    /// The places of a row's results in their array.
    pub fn results_of(&self, index: usize, row: &Row) -> Range<usize> {
        let count = self.judge.function.elements(self.array, 1, row.columns.length);
        index * count..(index + 1) * count
    }

    pub fn check(&mut self, slot: &Slot, place: Place, made: &MadeRow) -> Checked {
        self.computation.take(made.row);
        let mut checked = with_element!(slot.subject.variables[self.array].bytes(), |Element| {
            let places = self.results_of(place.index, made.row);
            let results = slot.map(|own| &own.arguments.arrays[self.array].elements::<Element>()[places.clone()]);
            self.check_results(results, made)
        });
        let [is_first, is_last] = [place.index == 0, place.index + 1 == place.rows];
        if let Some(overrun) = (is_first || is_last).then(|| slot.subject.overrun())
            && (is_first && overrun.before || is_last && overrun.after)
        {
            let column = if overrun.before { 0 } else { made.row.columns.length - 1 };
            checked.add(Judged::OVERRUN, column);
        }
        checked
    }

    fn check_results<Element: Bits>(&mut self, results: PerSubject<&[Element]>, made: &MadeRow) -> Checked {
        let mut checked = Checked { is_unconstrained: self.computation.may_overflow(), ..Checked::default() };
        let at = |column: usize| Results {
            got: results.subject[column].into(),
            other: results.against.map_or(0, |own| own[column].into()),
        };
        let row = made.row;
        if self.extent == Extent::PerRow {
            self.check_result(at(0), 0, 0, made, &mut checked);
            return checked;
        }
        let tells_columns_apart = self.judge.function.steps.tells_columns_apart();
        self.last.clear();
        self.last.resize(row.values.len(), None);
        for run in &row.columns.runs {
            let Range { start, end } = run.columns;
            let is_even = |all: &&[Element]| all[start + 1..end] == all[start..end - 1];
            let needs_only_first = !tells_columns_apart && end - start > 1 && results.iter().all(is_even);
            for column in start..if needs_only_first { start + 1 } else { end } {
                if tells_columns_apart || self.last[run.group].replace(at(column)) != Some(at(column)) {
                    self.check_result(at(column), run.group, column, made, &mut checked);
                }
            }
        }
        checked
    }

    #[inline(always)]
    fn check_result(&self, results: Results, group: usize, column: usize, made: &MadeRow, checked: &mut Checked) {
        let possible = self.computation.possible(group, column);
        let verdicts = &self.judge.verdicts;
        let is_constrained = !possible.may_be_nan & !possible.holds_nearly_anything(verdicts.greatest_result);
        if !(is_constrained & self.screen.passes(possible, results.got)) || verdicts.rule.against_subject {
            self.judge_result(results, possible, column, made, checked);
        }
    }

    #[inline(never)]
    fn judge_result(&self, results: Results, possible: Possible, column: usize, made: &MadeRow, checked: &mut Checked) {
        let verdicts = &self.judge.verdicts;
        let allowed = Allowed { possible, is_open: self.computation.may_overflow() };
        let judged = verdicts.judge_results(allowed, results, || self.has_nan(made.row));
        checked.is_unconstrained |=
            judged.is_none_or(|own| own.verdict.class.has_result()) && verdicts.is_weak(allowed);
        if let Some(judged) = judged {
            checked.add(judged.waived_by(self.waivers, &made.reported()), column);
        }
    }

    /// A kernel may copy a NaN of its row, and that may be the very one that marks an unwritten result.
    #[cold]
    fn has_nan(&self, row: &Row) -> bool {
        let signature = self.judge.function.signature;
        row.values.iter().any(|values| signature.any(values, |format, bits| format.is_nan(bits)))
    }

    pub fn detail(&self, column: usize, Place { index, rows }: Place, made: &MadeRow) -> String {
        let column = if self.extent == Extent::PerRow { String::new() } else { format!("{COLUMN}{column} of ") };
        format!("{column}row {index} of {rows} ({})", made.pattern)
    }
}
