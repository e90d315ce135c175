//! Sweeps an elementwise subject, or runs it on one input.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::checker::Checker;
use crate::reference::{Cell, Level, Width};
use crate::sweep::{
    Capacity, Domain, Judge, Mismatch, Oracle, OtherLayouts, PerSubject, Progress, Recorder, Results, Source, Space,
    Tally, drive,
};
use crate::{Error, Result};

/// One sweep, ready to run.
#[derive(Clone, Copy)]
pub struct Engine<'a> {
    pub judge: &'a Judge,
    pub domain: &'a Domain,
    pub sources: PerSubject<&'a dyn Source>,
}

/// The results for one input.
#[derive(Serialize, Deserialize)]
pub struct Evaluation {
    pub want: u64,
    pub got: Option<u64>,
    pub mismatch: Option<Mismatch>,
}

impl<'a> Engine<'a> {
    /// The engine that holds `subject` to the exact reference.
    pub fn new(judge: &'a Judge, domain: &'a Domain, subject: &'a dyn Source) -> Self {
        Self { judge, domain, sources: PerSubject { subject, against: None } }
    }

    /// Judges every input of `tiles`, but for those that a formula cannot decide, which it counts.
    pub fn run(&self, tiles: Range<u64>, progress: Progress) -> Result<Tally> {
        self.run_with(&self.run_layouts()?, tiles, progress)
    }

    /// As [`Engine::run`], for a caller that has [`Engine::run_layouts`] already.
    pub fn run_with(&self, layouts: &OtherLayouts, tiles: Range<u64>, progress: Progress) -> Result<Tally> {
        self.prepare_reference();
        match self.judge.function.width() {
            Width::U16 => self.run_in::<u16>(layouts, tiles, progress),
            Width::U32 => self.run_in::<u32>(layouts, tiles, progress),
        }
    }

    pub(super) fn prepare_reference(&self) {
        let function = self.judge.function;
        assert_eq!(function.fit, self.domain.numbering().fit, "the judge and the domain must number inputs alike");
        if let Some(definition) = function.op.formula().filter(|_| self.sources.against.is_none()) {
            definition.prepare(function, self.domain.axis(function.op.arity() as usize - 1));
        }
    }

    fn run_in<C: Cell>(&self, layouts: &OtherLayouts, tiles: Range<u64>, progress: Progress) -> Result<Tally> {
        let checker = |planned: &[u64]| Checker::<C>::new(*self, layouts, Recorder::new(planned[0]), Level::best());
        Ok(drive(self.domain, tiles, self.capacity(), checker, progress)?.remove(0))
    }

    /// Judges one input of the domain. The subject gets the very calls that a sweep makes, with the same neighbours
    /// around the input, so a fault that depends on its place shows again. `layouts` is from [`Engine::run_layouts`].
    pub fn evaluate(&self, input: u64, layouts: &OtherLayouts) -> Result<Evaluation> {
        match self.judge.function.width() {
            Width::U16 => self.evaluate_in::<u16>(input, layouts),
            Width::U32 => self.evaluate_in::<u32>(input, layouts),
        }
    }

    /// Runs each subject in its other layouts.
    pub fn run_layouts(&self) -> Result<OtherLayouts> {
        self.sources.try_map(|source| source.run_layouts(self.domain))
    }

    pub(super) fn capacity(&self) -> Capacity {
        let least =
            |of: fn(&dyn Source) -> usize| self.sources.iter().map(|&source| of(source)).fold(usize::MAX, usize::min);
        Capacity { threads: least(|source| source.threads()), elements: least(|source| source.block_len()) }
    }

    fn evaluate_in<C: Cell>(&self, input: u64, layouts: &OtherLayouts) -> Result<Evaluation> {
        let function = self.judge.function;
        let blocks_of = |tile| self.domain.calls(tile, self.capacity().elements);
        let mut blocks = self.domain.tile_of(input).into_iter().flat_map(blocks_of);
        let block = blocks.find(|block| block.inputs.contains(&input));
        let block = block.ok_or_else(|| Error::Usage("this NaN alone cannot be given to a subject".into()))?;

        let mut checker = Checker::<C>::new(*self, layouts, Recorder::new(1), Level::best());
        let mut slots = checker.start(&block, None)?;
        checker.recorder.enter_tile(self.domain.tile(block.tile));
        checker.block(&mut slots, &block.inputs, input..input + 1)?;
        if let Some(row) = checker.finish()[0].rows.pop() {
            return Ok(Evaluation { want: row.want, got: Some(row.got), mismatch: Some(row) });
        }

        // A match leaves no row, and may still be another NaN or zero than the reference's.
        slots.start(&block.inputs, 0)?;
        let results = slots.finish(&block.inputs, 0)?;
        let bits = |side: Results| side.cells::<C>()[(input - block.inputs.start) as usize].into();
        let want = match results.against {
            Some(against) => bits(against),
            None => function.exact(function.operands(input))?,
        };
        Ok(Evaluation { want, got: Some(bits(results.subject)), mismatch: None })
    }
}
