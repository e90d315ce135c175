//! Calls a subject on rows, and counts each row once, by the worst of its results.

use std::ops::Range;

use super::arrays::{RowArrays, RowSubject};
use super::checker::{Checked, Checker, Place, Slot, Worst};
use super::given::{Found, RowInput};
use super::judge::{Judged, RowJudge};
use super::patterns::MadeRow;
use super::space::{Call, RowSpace};
use crate::Result;
use crate::reference::Row;
use crate::sweep::{
    Capacity, Class, Difference, Evaluation, Mismatch, Oracle, PerSubject, Progress, Recorder, Tally, Waiver, drive,
};

/// Each thread holds the arrays of two calls.
const MOST_THREADS: usize = 16;

#[derive(Clone, Copy)]
pub struct RowEngine<'a> {
    pub judge: &'a RowJudge,
    pub space: &'a RowSpace,
    pub subjects: PerSubject<&'a dyn RowSubject>,
}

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
