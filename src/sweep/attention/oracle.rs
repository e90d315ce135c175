//! Calls a subject on heads, and counts each query once, by the worst of its results.

use std::ops::Range;

use super::checker::{Checker, Place, RESULT};
use super::diagnosis::diagnose;
use super::heads::Head;
use super::space::{AttentionSpace, Call};
use crate::float::F64;
use crate::reference::{Attention, ComputeType, Level, Numbering, ShapedFunction, Variable};
use crate::sweep::shaped::worst::Reported;
use crate::sweep::shaped::{
    CAPACITY, Coverage, Explained, RowInput, Setup, ShapedArrays, ShapedCheck, Subjects, Trial, Verdicts,
    describe_runs, rule_for,
};
use crate::sweep::{Evaluation, Oracle, PerSubject, Progress, Recorder, Rule, Tally, Waiver, drive};
use crate::{Error, Result};

pub struct AttentionCheck {
    pub function: Attention,
    pub verdicts: Verdicts,
    pub space: AttentionSpace,
    reported: Numbering,
    level: Level,
}

struct Slot {
    heads: Vec<Head>,
    arrays: PerSubject<ShapedArrays>,
}

impl AttentionCheck {
    pub fn new(setup: &Setup) -> Result<Self> {
        let function = Attention::new(&setup.definition)?;
        let signature = function.shaped.signature;
        let rule = rule_for(signature, signature.format(2), setup.rule, setup.steps);
        let values = [(0, "q"), (1, "k")].map(|(place, name)| Variable { name, format: signature.format(place) });
        Ok(Self {
            verdicts: Verdicts::new(&function.shaped, rule),
            space: AttentionSpace::new(&function, setup)?,
            reported: function.shaped.reported(values)?,
            level: Level::best(),
            function,
        })
    }

    fn checker<'a>(&'a self, verdicts: Verdicts, waivers: &'a [Waiver], head: &'a Head) -> Checker<'a> {
        Checker::new(&self.function, verdicts, waivers, head, self.level)
    }

    fn called(&self, subjects: Subjects, call: &Call, spare: Option<Slot>) -> Result<Slot> {
        let heads: Vec<Head> = (0..call.all_heads()).map(|head| self.space.heads.of(call, head)).collect();
        let fill = |arrays: &mut ShapedArrays| heads.iter().enumerate().for_each(|(at, head)| head.write(arrays, at));
        let (signature, shape) = (self.function.shaped.signature, call.shape(self.function.dim));
        let arrays = subjects.called(signature, spare.map(|slot| slot.arrays), &shape, fill)?;
        Ok(Slot { heads, arrays })
    }

    fn find(&self, input: &RowInput) -> Result<(&Call, Place)> {
        let &RowInput::Numbered(number) = input else {
            return Err(Error::Usage(
                "attention takes no operands here; give the number of a query, with --input".into(),
            ));
        };
        let call = self.space.call_of(number).ok_or_else(|| RowInput::unknown(number))?;
        Ok((call, call.place_of(number)))
    }

    /// The first result of a query, as f64 gives it.
    fn exact(&self, head: &Head, query: usize) -> u64 {
        let verdicts = self.verdicts.with(Rule { compute_type: Some(ComputeType::Format(F64)), ..Rule::default() });
        verdicts.typical(self.checker(verdicts, &[], head).allowed(query)[0].possible)
    }
}

impl ShapedCheck for AttentionCheck {
    fn function(&self) -> &ShapedFunction {
        &self.function.shaped
    }

    fn rule(&self) -> Rule {
        self.verdicts.rule
    }

    fn coverage(&self) -> Coverage {
        Coverage::new(&self.space, AttentionSpace::INPUT_SET, self.reported, self.space.describe())
    }

    fn run(&self, trial: Trial, tiles: Range<u64>, progress: Progress) -> Result<Tally> {
        let oracle = |planned: &[u64]| AttentionOracle { check: self, trial, recorder: Recorder::new(planned[0]) };
        Ok(drive(&self.space, tiles, CAPACITY, oracle, progress)?.remove(0))
    }

    fn evaluate(&self, Trial { subjects, waivers }: Trial, input: &RowInput) -> Result<Evaluation> {
        let (call, place) = self.find(input)?;
        let Slot { heads, arrays } = self.called(subjects, call, None)?;
        let head = &heads[place.head];
        let worst =
            self.checker(self.verdicts, waivers, head).check(&arrays, call, place, arrays.subject.overrun()).worst;
        let mismatch =
            worst.map(|own| own.judged.row(0, head.reported(place.query), call.detail(place, own.column, head)));
        let first = |own: &ShapedArrays| own.get(RESULT, (place.head * call.queries + place.query) * head.dim());
        let want = arrays.against.as_ref().map_or_else(|| self.exact(head, place.query), first);
        Ok(Evaluation::of(mismatch, first(&arrays.subject), want))
    }

    fn explain(&self, input: &RowInput) -> Result<Explained> {
        let (call, Place { head, query }) = self.find(input)?;
        let head = self.space.heads.of(call, head);
        let signature = self.function.shaped.signature;
        let seen = 0..head.keys_seen(self.function.form, query);
        let keys: Vec<String> = seen.map(|key| signature.format(1).decimal(head.key_for(query, key))).collect();
        let value = signature.format(0).decimal(head.reported(query)[0]);
        let dimension = head.dimension_of[query];
        let mut checker = self.checker(self.verdicts, &[], &head);
        let allowed: Vec<String> = checker.allowed(query).iter().map(|&own| self.verdicts.describe(own)).collect();
        Ok(Explained {
            operands: format!("q = {value} and k = {} in dimension {dimension}", describe_runs(&keys)),
            allowed: format!("the query could give {}", describe_runs(&allowed)),
            exact: self.exact(&head, query),
        })
    }

    fn diagnose(&self, tally: &Tally, _: &str) -> String {
        diagnose(self, tally)
    }
}

struct AttentionOracle<'a> {
    check: &'a AttentionCheck,
    trial: Trial<'a>,
    recorder: Recorder,
}

impl Oracle<Call> for AttentionOracle<'_> {
    type Slot = Slot;

    fn start(&self, call: &Call, spare: Option<Slot>) -> Result<Slot> {
        self.check.called(self.trial.subjects, call, spare)
    }

    fn judge(&mut self, call: &Call, Slot { heads, arrays }: &mut Slot) -> Result<u64> {
        let Self { check, trial: Trial { waivers, .. }, ref mut recorder } = *self;
        recorder.enter_tile(call.inputs());
        let overrun = arrays.subject.overrun();
        for (index, head) in heads.iter().enumerate() {
            let mut checker = check.checker(check.verdicts, waivers, head);
            for query in 0..call.queries {
                let (place, input) = (Place { head: index, query }, call.input_at(index, query));
                let reported =
                    || Reported { numbering: check.reported, waivers, input, operands: head.reported(query) };
                let checked = checker.check(arrays, call, place, overrun);
                checked.record(recorder, reported, |column| call.detail(place, column, head));
            }
        }
        Ok((heads.len() * call.queries) as u64)
    }

    fn finish(self) -> Vec<Tally> {
        vec![self.recorder.finish()]
    }
}
