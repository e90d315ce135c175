//! Judges every result of one row, and finds the worst.

use std::ops::Range;

use super::arrays::RowArrays;
use super::judge::{Judged, RowJudge};
use super::patterns::MadeRow;
use super::screen::Screen;
use crate::float::Bits;
use crate::hash::mix;
use crate::reference::{Extent, OperandBits, Possible, Row, RowComputation, operand_bits, poison};
use crate::sweep::arrays::with_element;
use crate::sweep::{Class, Mismatch, PerSubject, Verdict, Waiver};

/// A `detail` starts with this and the column, if the function has a result for each element.
const COLUMN: &str = "column ";

/// The arrays of one call of each subject.
pub type Slot<'a> = PerSubject<RowArrays<'a>>;

/// The column that a row of a report is about. It is 0 if the function has one result for each row.
pub fn column_of(row: &Mismatch) -> usize {
    let digits = row.detail.strip_prefix(COLUMN).and_then(|rest| rest.split(' ').next());
    digits.and_then(|digits| digits.parse().ok()).unwrap_or(0)
}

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

/// The first of a row's worst results.
#[derive(Clone, Copy)]
pub struct Worst {
    pub judged: Judged,
    pub column: usize,
}

#[derive(Default)]
pub struct Checked {
    pub worst: Option<Worst>,
    /// It stands for all of the row's results that differ.
    pub digest: u64,
    /// Whether nearly anything would have passed for one of its results.
    pub is_unconstrained: bool,
}

/// The results of both subjects in one column. Without a second subject, `other` is 0.
#[derive(Clone, Copy, PartialEq)]
struct Results {
    got: u64,
    other: u64,
}

pub struct Checker<'a> {
    judge: &'a RowJudge,
    computation: RowComputation<'a>,
    /// The place of the judged array.
    array: usize,
    extent: Extent,
    greatest_result: f64,
    screen: Screen,
    /// The bits that mark a result as unwritten, if no number has them.
    unwritten: Option<u64>,
    /// The results that each group had last. A sound kernel gives all columns of a group the same.
    last: Vec<Option<Results>>,
}

impl<'a> Checker<'a> {
    pub fn new(judge: &'a RowJudge) -> Self {
        let function = &judge.function;
        let to = function.signature.result;
        let array = function.result_array();
        let unwritten = Some(u64::from(poison(to)) % to.patterns()).filter(|&bits| to.is_nan(bits));
        Self {
            judge,
            computation: judge.computation(),
            array,
            extent: function.extents[array],
            greatest_result: to.greatest_value(),
            screen: Screen::new(to),
            unwritten,
            last: Vec::new(),
        }
    }

    fn result_bytes(&self) -> usize {
        self.judge.function.signature.result.storage_bits() as usize / 8
    }

    fn results_of_row<'b, Element: Bits>(&self, arrays: &'b RowArrays, index: usize) -> &'b [Element] {
        let count = self.judge.function.elements(self.array, 1, arrays.arguments.length);
        &arrays.arguments.arrays[self.array].elements()[index * count..][..count]
    }

    pub fn first_result(&self, arrays: &RowArrays, index: usize) -> u64 {
        with_element!(self.result_bytes(), |Element| Into::<u64>::into(
            self.results_of_row::<Element>(arrays, index)[0]
        ))
    }

    pub fn check(&mut self, slot: &Slot, place: Place, made: &MadeRow) -> Checked {
        self.computation.take(made.row);
        let mut checked = with_element!(self.result_bytes(), |Element| {
            let results = slot.map(|arrays| self.results_of_row::<Element>(arrays, place.index));
            self.check_results(results, made)
        });
        let [is_first, is_last] = [place.index == 0, place.index + 1 == place.rows];
        if let Some(overrun) = (is_first || is_last).then(|| slot.subject.overrun())
            && (is_first && overrun.before || is_last && overrun.after)
        {
            let column = if overrun.before { 0 } else { made.row.columns.length - 1 };
            checked.add(Judged { got: 0, want: 0, verdict: Verdict::unmeasured(Class::Overrun) }, column);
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
        let is_constrained = !possible.may_be_nan & !possible.holds_nearly_anything(self.greatest_result);
        if !(is_constrained & self.screen.passes(possible, results.got)) || self.judge.rule.against_subject {
            self.judge_result(results, possible, column, made, checked);
        }
    }

    #[inline(never)]
    fn judge_result(
        &self,
        Results { got, other }: Results,
        possible: Possible,
        column: usize,
        made: &MadeRow,
        checked: &mut Checked,
    ) {
        let judge = self.judge;
        if Some(got) == self.unwritten && !self.has_nan(made.row) {
            let verdict = Verdict::unmeasured(Class::Unwritten);
            return checked.add(Judged { got, want: judge.typical(possible), verdict }, column);
        }
        if self.computation.may_overflow() {
            return;
        }
        let is_weak = judge.allows_anything(possible) || possible.holds_nearly_anything(self.greatest_result);
        checked.is_unconstrained |= is_weak;
        let judged = if judge.rule.against_subject {
            judge.judge_against(possible, got, other)
        } else {
            judge.judge(possible, got)
        };
        if let Some(mut judged) = judged {
            let Verdict { class, steps, .. } = judged.verdict;
            judged.verdict.waived = Waiver::first_covering(&judge.waivers, &made.reported(), class, steps).is_some();
            checked.add(judged, column);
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

impl Checked {
    #[inline(always)]
    fn add(&mut self, judged: Judged, column: usize) {
        self.digest = mix(self.digest ^ column as u64) ^ judged.got ^ judged.want << 32;
        if self.worst.is_none_or(|worst| judged.verdict.severity() > worst.judged.verdict.severity()) {
            self.worst = Some(Worst { judged, column });
        }
    }
}
