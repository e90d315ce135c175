//! Calls a subject on rows, and counts each row once, by the worst of its results.

use std::ops::Range;

use super::arrays::{shape_of, write};
use super::checker::{Checker, Place, Slot};
use super::diagnosis::diagnose;
use super::given::Found;
use super::judge::RowJudge;
use super::patterns::MadeRow;
use super::space::{Call, RowSpace};
use crate::Result;
use crate::reference::ShapedFunction;
use crate::reference::formula::Allowed;
use crate::sweep::shaped::worst::Reported;
use crate::sweep::shaped::{
    CAPACITY, Checks, Coverage, Explained, RowInput, Setup, ShapedArrays, ShapedCheck, Subjects, Trial,
};
use crate::sweep::{Evaluation, Oracle, Progress, Recorder, Rule, Tally, drive};

pub struct RowCheck {
    shaped: ShapedFunction,
    judge: RowJudge,
    space: RowSpace,
}

impl RowCheck {
    pub fn all(setup: &Setup) -> Result<Checks> {
        let check = |function| -> Result<Box<dyn ShapedCheck>> {
            let space = RowSpace::new(&function, &setup.lengths, setup.range.as_ref())?;
            Ok(Box::new(Self {
                shaped: function.shaped(),
                judge: RowJudge::new(function, setup.rule, setup.steps),
                space,
            }))
        };
        setup.definition.row_functions()?.into_iter().map(check).collect()
    }

    fn run_call(&self, subjects: Subjects, call: &Call, spare: Option<Slot>) -> Result<Slot> {
        let function = &self.judge.function;
        let mut rows = self.space.patterns.of(call);
        subjects.called(function.signature, spare, &shape_of(function, call.rows, call.length), |arrays| {
            (0..call.rows).for_each(|index| write(function, arrays, index, rows.row(index).row))
        })
    }
}

impl ShapedCheck for RowCheck {
    fn function(&self) -> &ShapedFunction {
        &self.shaped
    }

    fn rule(&self) -> Rule {
        self.judge.verdicts.rule
    }

    fn coverage(&self) -> Coverage {
        Coverage::new(&self.space, RowSpace::INPUT_SET, self.space.reported, self.space.describe())
    }

    fn run(&self, trial: Trial, tiles: Range<u64>, progress: Progress) -> Result<Tally> {
        let oracle = |planned: &[u64]| RowOracle {
            check: self,
            trial,
            checker: Checker::new(&self.judge, trial.waivers),
            recorder: Recorder::new(planned[0]),
        };
        Ok(drive(&self.space, tiles, CAPACITY, oracle, progress)?.remove(0))
    }

    fn evaluate(&self, Trial { subjects, waivers }: Trial, input: &RowInput) -> Result<Evaluation> {
        let function = &self.judge.function;
        let Found { row, pattern, call } = input.find(function, &self.space)?;
        let (slot, place) = match (call, input) {
            (Some(call), &RowInput::Numbered(number)) => {
                let place = Place { index: (number - call.first_input) as usize, rows: call.rows };
                (self.run_call(subjects, call, None)?, place)
            }
            _ => {
                let shape = shape_of(function, 1, row.columns.length);
                let slot = subjects.called(function.signature, None, &shape, |own| write(function, own, 0, &row))?;
                (slot, Place { index: 0, rows: 1 })
            }
        };
        let mut checker = Checker::new(&self.judge, waivers);
        let [a, b] = [&row.values[0], &row.values[row.values.len() - 1]].map(|values| values[function.swept_operand()]);
        let made = MadeRow { row: &row, pattern, a, b };
        let worst = checker.check(&slot, place, &made).worst;
        let mismatch = worst.map(|own| own.judged.row(0, made.reported(), checker.detail(own.column, place, &made)));
        let first = |own: &ShapedArrays| own.get(function.result_array(), checker.results_of(place.index, &row).start);
        let want = slot.against.as_ref().map_or_else(|| self.judge.exact(&row)[0], first);
        Ok(Evaluation::of(mismatch, first(&slot.subject), want))
    }

    fn explain(&self, input: &RowInput) -> Result<Explained> {
        let Self { judge, space, .. } = self;
        let function = &judge.function;
        let found = input.find(function, space)?;
        let mut computation = judge.computation();
        computation.take(&found.row);
        let is_open = computation.may_overflow();
        let allowed =
            |group, column| judge.verdicts.describe(Allowed { possible: computation.possible(group, column), is_open });
        let allowed = found.describe_elements(function.extents[function.result_array()], allowed);
        let allowed = format!("the row could give {allowed}");
        Ok(Explained { operands: found.describe(function), allowed, exact: judge.exact(&found.row)[0] })
    }

    fn diagnose(&self, tally: &Tally, _: &str) -> String {
        diagnose(&self.judge, &self.space, tally)
    }
}

struct RowOracle<'a> {
    check: &'a RowCheck,
    trial: Trial<'a>,
    checker: Checker<'a>,
    recorder: Recorder,
}

impl Oracle<Call> for RowOracle<'_> {
    type Slot = Slot;

    fn start(&self, call: &Call, spare: Option<Slot>) -> Result<Slot> {
        self.check.run_call(self.trial.subjects, call, spare)
    }

    fn judge(&mut self, call: &Call, slot: &mut Slot) -> Result<u64> {
        let Self { check: RowCheck { space, .. }, trial: Trial { waivers, .. }, checker, recorder } = self;
        recorder.enter_tile(call.inputs());
        let mut rows = space.patterns.of(call);
        for (index, input) in call.inputs().enumerate() {
            let place = Place { index, rows: call.rows };
            let made = rows.row(index);
            let reported = || Reported { numbering: space.reported, waivers, input, operands: made.reported() };
            checker.check(slot, place, &made).record(recorder, reported, |column| checker.detail(column, place, &made));
        }
        Ok(call.rows as u64)
    }

    fn finish(self) -> Vec<Tally> {
        vec![self.recorder.finish()]
    }
}
