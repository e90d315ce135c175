//! Calls a subject on rows, and judges every result. A row counts once, by the worst of its results.

use std::ops::Range;

use super::arrays::{RowArrays, RowSubject};
use super::given::{Found, RowInput};
use super::judge::{Judged, RowJudge};
use super::patterns::MadeRow;
use super::screen::Screen;
use super::space::{Call, RowSpace};
use crate::Result;
use crate::float::Bits;
use crate::hash::mix;
use crate::reference::{Extent, OperandBits, Possible, Row, RowComputation, operand_bits, poison};
use crate::sweep::arrays::with_element;
use crate::sweep::{
    Capacity, Class, Difference, Evaluation, Mismatch, Oracle, PerSubject, Progress, Recorder, Tally, Verdict, Waiver,
    drive,
};

/// Each thread holds the arrays of two calls.
const MOST_THREADS: usize = 16;
/// A `detail` starts with this and the column, if the function has a result for each element.
const COLUMN: &str = "column ";

#[derive(Clone, Copy)]
pub struct RowEngine<'a> {
    pub judge: &'a RowJudge,
    pub space: &'a RowSpace,
    pub subjects: PerSubject<&'a dyn RowSubject>,
}

type Slot<'a> = PerSubject<RowArrays<'a>>;

impl<'a> RowEngine<'a> {
    pub fn run(self, tiles: Range<u64>, progress: Progress) -> Result<Tally> {
        let capacity = Capacity { threads: MOST_THREADS, elements: usize::MAX };
        let oracle = |planned: &[u64]| RowOracle {
            engine: self,
            checker: Checker::new(self.judge),
            recorder: Recorder::new(planned[0]),
        };
        Ok(drive(self.space, tiles, capacity, oracle, progress)?.remove(0))
    }

    /// Judges one row. If it is one of the sweep's, the subject gets the very call that the sweep makes.
    pub fn evaluate(self, input: &RowInput) -> Result<Evaluation> {
        let Found { row, pattern, call } = input.find(&self.judge.function, self.space)?;
        let (slot, place) = match (call, input) {
            (Some(call), &RowInput::Numbered(number)) => {
                (self.run_call(call, None)?, Place { index: (number - call.first_input) as usize, rows: call.rows })
            }
            _ => (self.called(None, 1, row.columns.length, |write| write(0, &row))?, Place { index: 0, rows: 1 }),
        };
        let mut checker = Checker::new(self.judge);
        let swept = self.judge.function.swept_operand();
        let [a, b] = [&row.values[0], &row.values[row.values.len() - 1]].map(|values| values[swept]);
        let made = MadeRow { row: &row, pattern, a, b };
        let Checked { worst, .. } = checker.check(&slot, place, &made);
        let Some(Worst { judged: Judged { got, want, verdict }, column }) = worst else {
            let first = |arrays: &RowArrays| checker.first_result(arrays, place.index);
            let want = slot.against.as_ref().map_or_else(|| self.judge.exact(&row)[0], first);
            return Ok(Evaluation { want, got: Some(first(&slot.subject)), mismatch: None });
        };
        let detail = checker.detail(column, place, &made);
        let mismatch = Mismatch { input: 0, operands: made.reported(), got, want, verdict, uneven: false, detail };
        Ok(Evaluation { want, got: Some(got), mismatch: Some(mismatch) })
    }

    fn run_call(self, call: &Call, spare: Option<Slot<'a>>) -> Result<Slot<'a>> {
        let mut rows = self.space.patterns.of(call);
        self.called(spare, call.rows, call.length, |write| {
            (0..call.rows).for_each(|index| write(index, rows.row(index).row))
        })
    }

    /// The arrays of each subject after one call. `fill` hands each row to the function that it is given.
    fn called(
        self,
        spare: Option<Slot<'a>>,
        rows: usize,
        length: usize,
        fill: impl FnOnce(&mut dyn FnMut(usize, &Row)),
    ) -> Result<Slot<'a>> {
        let mut slot = spare.unwrap_or_else(|| self.subjects.map(|_| RowArrays::new(&self.judge.function)));
        slot.iter_mut().for_each(|arrays| arrays.reset(rows, length));
        fill(&mut |index, row| slot.iter_mut().for_each(|arrays| arrays.write(index, row)));
        for (subject, arrays) in self.subjects.iter().zip(slot.iter_mut()) {
            subject.call(&mut arrays.arguments, rows)?;
        }
        Ok(slot)
    }
}

/// The column that a row of a report is about. It is 0 if the function has one result for each row.
pub fn column_of(row: &Mismatch) -> usize {
    let digits = row.detail.strip_prefix(COLUMN).and_then(|rest| rest.split(' ').next());
    digits.and_then(|digits| digits.parse().ok()).unwrap_or(0)
}

impl MadeRow<'_> {
    /// The operands of [`RowSpace::reported`].
    fn reported(&self) -> OperandBits {
        operand_bits(&[self.a, self.b, self.row.columns.length as u64])
    }
}

/// Where a row is in its call.
#[derive(Clone, Copy)]
struct Place {
    index: usize,
    rows: usize,
}

/// The first of a row's worst results.
#[derive(Clone, Copy)]
struct Worst {
    judged: Judged,
    column: usize,
}

#[derive(Default)]
struct Checked {
    worst: Option<Worst>,
    /// It stands for all of the row's results that differ.
    digest: u64,
    /// Whether nearly anything would have passed for one of its results.
    is_unconstrained: bool,
}

/// The results of both subjects in one column. Without a second subject, `other` is 0.
#[derive(Clone, Copy, PartialEq)]
struct Results {
    got: u64,
    other: u64,
}

struct Checker<'a> {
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
    fn new(judge: &'a RowJudge) -> Self {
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

    fn first_result(&self, arrays: &RowArrays, index: usize) -> u64 {
        with_element!(self.result_bytes(), |Element| Into::<u64>::into(
            self.results_of_row::<Element>(arrays, index)[0]
        ))
    }

    fn check(&mut self, slot: &Slot, place: Place, made: &MadeRow) -> Checked {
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

    fn detail(&self, column: usize, Place { index, rows }: Place, made: &MadeRow) -> String {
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

struct RowOracle<'a> {
    engine: RowEngine<'a>,
    checker: Checker<'a>,
    recorder: Recorder,
}

impl<'a> Oracle<Call> for RowOracle<'a> {
    type Slot = Slot<'a>;

    fn start(&self, call: &Call, spare: Option<Slot<'a>>) -> Result<Slot<'a>> {
        self.engine.run_call(call, spare)
    }

    fn judge(&mut self, call: &Call, slot: &mut Slot<'a>) -> Result<u64> {
        let Self { engine: RowEngine { judge, space, .. }, checker, recorder } = self;
        recorder.enter_tile(call.inputs());
        let mut rows = space.patterns.of(call);
        for (index, input) in call.inputs().enumerate() {
            let place = Place { index, rows: call.rows };
            let made = rows.row(index);
            let Checked { worst, digest, is_unconstrained } = checker.check(slot, place, &made);
            if is_unconstrained {
                recorder.count_unconstrained(1)
            } else {
                recorder.count_inputs(1)
            }
            let is_told = |worst: &Worst| !is_unconstrained || worst.judged.verdict.class != Class::Within;
            if let Some(Worst { judged: Judged { got, want, verdict }, column }) = worst.filter(is_told) {
                let operands = made.reported();
                let waiver = Waiver::first_covering(&judge.waivers, &operands, verdict.class, verdict.steps);
                let difference = Difference { input, got, want, verdict, uneven: false, digest, waiver };
                recorder.record_at(space.reported, operands, difference, || checker.detail(column, place, &made));
            }
        }
        Ok(call.rows as u64)
    }

    fn finish(self) -> Vec<Tally> {
        vec![self.recorder.finish()]
    }
}
