//! Calls a subject on products, and counts each element of the results.

use super::blocks::{Block, Blocks, Candidate, Summary};
use super::check::ProductCheck;
use super::elements::Elements;
use super::factors::Factors;
use super::remote::{self, RemoteJudge};
use super::space::Call;
use crate::reference::ProductFunction;
use crate::sweep::arrays::with_element;
use crate::sweep::shaped::worst::Reported;
use crate::sweep::shaped::{Results, ShapedArrays, Trial};
use crate::sweep::{Oracle, PerSubject, Recorder, Tally};
use crate::{Error, Result};

pub struct ProductOracle<'a> {
    pub check: &'a ProductCheck,
    pub trial: Trial<'a>,
    pub remote: Option<&'a dyn RemoteJudge>,
    pub recorder: Recorder,
}

pub struct Slot {
    pub factors: Factors,
    pub arrays: PerSubject<ShapedArrays>,
}

impl Slot {
    #[inline(always)]
    pub fn results(&self, array: usize, row: usize, column: usize) -> Results {
        let get = |arrays: &ShapedArrays| arrays.get(array, row * self.factors.columns() + column);
        Results { got: get(&self.arrays.subject), other: self.arrays.against.as_ref().map_or(0, get) }
    }
}

impl Call {
    /// What a report says of an element of this call.
    pub fn detail(&self, row: usize, column: usize) -> String {
        let (tile, row) = (self.tile, self.rows.start + row);
        format!("row {row} of {}, column {column} of {} ({})", tile.rows, tile.columns, tile.pattern_of(row))
    }
}

impl ProductOracle<'_> {
    pub fn judge_each(&mut self, call: &Call, slot: &Slot, elements: &mut Elements) {
        let array = self.check.function.shaped.result_array();
        let (numbering, waivers) = (self.check.reported, self.trial.waivers);
        let columns = call.columns.len();
        let count = call.rows.len() * columns;
        for first in (0..count).step_by(ProductFunction::LANES) {
            for (index, allowed) in (first..count).zip(elements.allowed_from(first)) {
                let [row, column] = [index / columns, index % columns];
                let checked = elements.check_for(allowed, row, column, slot.results(array, row, column));
                let input = call.tile.input_at(call.rows.start + row, column);
                let reported = || Reported { numbering, waivers, input, operands: elements.reported(row, column) };
                checked.record(&mut self.recorder, reported, |_| call.detail(row, column));
            }
        }
    }

    fn judge_blocks(
        &mut self,
        call: &Call,
        arrays: &mut PerSubject<ShapedArrays>,
        elements: &mut Elements,
    ) -> Result<()> {
        let bands = self.check.space.bands(&call.tile).filter(|band| call.rows.contains(&band.start));
        let blocks = Block::all(elements, bands.map(|band| band.start - call.rows.start..band.end - call.rows.start));
        let mut judge = Blocks::new(elements, call);
        let array = self.check.function.shaped.result_array();
        let on_host = |block: &Block| {
            with_element!(arrays.subject.variables[array].bytes(), |Element| {
                let first = block.rows.start * call.columns.len();
                judge.summary(block, arrays.map(|own| &own.arguments.arrays[array].elements::<Element>()[first..]))
            })
        };
        let summaries: Vec<Summary> = match self.remote {
            None => blocks.iter().map(on_host).collect(),
            Some(remote) => remote::summaries(remote, &mut judge, &mut arrays.subject, &blocks)?,
        };

        let mut candidates = Vec::new();
        for (block, summary) in blocks.iter().zip(&summaries) {
            if judge.record(block, summary, self.check.reported, &mut self.recorder, &mut candidates).is_none() {
                let why = "the CPU gives another verdict on an element of a product";
                return Err(self.remote.map_or(Error::Unfinished(why.into()), |remote| remote.distrust(why)));
            }
        }
        candidates.sort_unstable_by_key(|own| [own.row, own.column]);
        for Candidate { row, column, judged } in candidates {
            let input = call.tile.input_at(call.rows.start + row, column);
            let kept = || judged.row(input, elements.reported(row, column), call.detail(row, column));
            self.recorder.offer(input, judged.verdict, kept);
        }
        Ok(())
    }
}

impl Oracle<Call> for ProductOracle<'_> {
    type Slot = Slot;

    fn start(&self, call: &Call, spare: Option<Slot>) -> Result<Slot> {
        let ProductCheck { function, space, .. } = self.check;
        let factors = space.patterns.factors(call, call.tile.inner());
        let spare = spare.map(|slot| slot.arrays);
        if self.remote.is_none() || !call.tile.has_blocks() {
            return self.check.called(self.trial.subjects, factors, spare);
        }
        // The remote judge makes the call, and the results take no room here.
        let new = || PerSubject { subject: ShapedArrays::new(function.shaped.signature), against: None };
        let mut arrays = spare.unwrap_or_else(new);
        let mut shape = factors.shape(function);
        shape.arrays[function.shaped.result_array()] = vec![0];
        arrays.subject.reset(&shape);
        factors.write(&mut arrays.subject);
        Ok(Slot { factors, arrays })
    }

    fn judge(&mut self, call: &Call, slot: &mut Slot) -> Result<u64> {
        self.recorder.enter_tile(call.tile.inputs());
        let mut elements = Elements::new(&self.check.function, self.check.verdicts, &slot.factors);
        elements.waivers = self.trial.waivers;
        elements.overrun = slot.arrays.subject.overrun();
        if call.tile.has_blocks() {
            self.judge_blocks(call, &mut slot.arrays, &mut elements)?;
        } else {
            self.judge_each(call, slot, &mut elements);
        }
        Ok((call.rows.len() * call.columns.len()) as u64)
    }

    fn finish(self) -> Vec<Tally> {
        vec![self.recorder.finish()]
    }
}
