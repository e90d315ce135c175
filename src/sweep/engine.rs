//! Streams a subject's results past the reference, tile by tile, on every thread.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use serde::{Deserialize, Serialize};

use super::checker::{Checker, pieces};
use super::{Domain, Further, Judge, Mismatch, Results, Sides, Source, Tally};
use crate::reference::{Cell, Width};
use crate::{Error, Result};

/// Progress is told after this many inputs. Telling of every small block would have the threads contend.
const PROGRESS_INPUTS: u64 = 1 << 20;

/// Takes each count of inputs that have been checked.
pub type Progress<'a> = &'a (dyn Fn(u64) + Sync);

/// One sweep, ready to run.
#[derive(Clone, Copy)]
pub struct Engine<'a> {
    pub judge: &'a Judge,
    pub domain: &'a Domain,
    pub sources: Sides<&'a dyn Source>,
}

/// The results for one input.
#[derive(Serialize, Deserialize)]
pub struct Evaluation {
    pub want: u64,
    pub got: Option<u64>,
    pub mismatch: Option<Mismatch>,
}

/// Consecutive inputs of one tile, which a subject is asked for at once.
struct Block {
    tile: u64,
    inputs: Range<u64>,
}

impl<'a> Engine<'a> {
    /// The engine that holds `subject` to the exact reference.
    pub fn new(judge: &'a Judge, domain: &'a Domain, subject: &'a dyn Source) -> Self {
        Self { judge, domain, sources: Sides { subject, against: None } }
    }

    /// Judges every input of `tiles`, but for those that a formula cannot decide, which it counts.
    pub fn run(&self, tiles: Range<u64>, progress: Progress) -> Result<Tally> {
        self.run_with(&self.further()?, tiles, progress)
    }

    /// As [`Engine::run`], for a caller that has [`Engine::further`] already.
    pub fn run_with(&self, further: &Sides<Further>, tiles: Range<u64>, progress: Progress) -> Result<Tally> {
        let threads =
            self.sources.iter().map(|side| side.threads()).fold((tiles.end - tiles.start) as usize, usize::min);
        let function = self.judge.function;
        if let Some(definition) = function.op.formula().filter(|_| self.sources.against.is_none()) {
            definition.prepare(function, self.domain.axis(function.op.arity() as usize - 1));
        }
        let in_all = self.domain.count();
        let next_tile = AtomicU64::new(tiles.start);
        let failed = AtomicBool::new(false);

        let parts = rayon::broadcast(|thread| {
            if thread.index() >= threads {
                return Ok(Tally::default());
            }
            let claimed = std::iter::repeat_with(|| next_tile.fetch_add(1, Relaxed));
            let claimed = claimed.take_while(|&tile| tile < tiles.end && !failed.load(Relaxed));
            let mut blocks = claimed.flat_map(|tile| self.blocks(tile));
            let tally = match self.judge.function.width() {
                Width::U16 => self.stream(Checker::<u16>::new(self, further, in_all), &mut blocks, progress),
                Width::U32 => self.stream(Checker::<u32>::new(self, further, in_all), &mut blocks, progress),
            };
            tally.inspect_err(|_| failed.store(true, Relaxed))
        });

        let tally = Tally::merged(parts.into_iter().collect::<Result<Vec<_>>>()?, in_all);
        let ran = tally.counts.settled() + tally.counts.undecided;
        let planned = self.domain.count_in(&tiles);
        if ran != planned {
            return Err(Error::Unfinished(format!("{ran} inputs were checked, but {planned} were planned")));
        }
        Ok(tally)
    }

    /// Judges one input of the domain. The subject gets the very calls that a sweep makes, with the same neighbours
    /// around the input, so a fault that depends on its place shows again. `further` is from [`Engine::further`].
    pub fn evaluate(&self, input: u64, further: &Sides<Further>) -> Result<Evaluation> {
        match self.judge.function.width() {
            Width::U16 => self.evaluate_with(Checker::<u16>::new(self, further, 1), input),
            Width::U32 => self.evaluate_with(Checker::<u32>::new(self, further, 1), input),
        }
    }

    /// Runs both sides in their further placements.
    pub fn further(&self) -> Result<Sides<Further>> {
        self.sources.try_map(|source| source.further(self.domain))
    }

    fn blocks(&self, tile: u64) -> impl Iterator<Item = Block> {
        let block_len = self.sources.iter().map(|side| side.block_len()).fold(usize::MAX, usize::min);
        let inputs = self.domain.spans(tile).into_iter().flat_map(move |span| pieces(span, block_len as u64));
        inputs.map(move |inputs| Block { tile, inputs })
    }

    /// One thread's work: it keeps two blocks in flight, and checks the older.
    fn stream<C: Cell>(
        &self,
        mut checker: Checker<C>,
        blocks: &mut dyn Iterator<Item = Block>,
        progress: Progress,
    ) -> Result<Tally> {
        let mut in_flight = VecDeque::new();
        let mut unreported = 0;
        for block in (&mut *blocks).take(2) {
            let mut slots = self.sources.try_map(|source| source.slot_in(self.domain))?;
            slots.start(&block.inputs, checker.fill)?;
            in_flight.push_back((slots, block));
        }
        while let Some((mut slots, block)) = in_flight.pop_front() {
            checker.recorder.enter_tile(self.domain.tile(block.tile));
            checker.block(&mut slots, &block.inputs, block.inputs.clone())?;
            unreported += block.inputs.end - block.inputs.start;
            if unreported >= PROGRESS_INPUTS {
                progress(std::mem::take(&mut unreported));
            }
            if let Some(block) = blocks.next() {
                slots.start(&block.inputs, checker.fill)?;
                in_flight.push_back((slots, block));
            }
        }
        Ok(checker.recorder.finish())
    }

    fn evaluate_with<C: Cell>(&self, mut checker: Checker<C>, input: u64) -> Result<Evaluation> {
        let function = self.judge.function;
        let mut blocks = self.domain.tile_of(input).into_iter().flat_map(|tile| self.blocks(tile));
        let block = blocks.find(|block| block.inputs.contains(&input));
        let block = block.ok_or_else(|| Error::Usage("this NaN alone cannot be given to a subject".into()))?;

        let mut slots = self.sources.try_map(|source| source.slot_in(self.domain))?;
        slots.start(&block.inputs, checker.fill)?;
        checker.recorder.enter_tile(self.domain.tile(block.tile));
        checker.block(&mut slots, &block.inputs, input..input + 1)?;
        if let Some(row) = checker.recorder.finish().rows.pop() {
            return Ok(Evaluation { want: row.want, got: Some(row.got), mismatch: Some(row) });
        }

        // A match leaves no row, and may still be another NaN or zero than the reference's.
        slots.start(&block.inputs, 0)?;
        let results = slots.finish()?;
        let bits = |side: Results| side.cells::<C>()[(input - block.inputs.start) as usize].into();
        let want = match results.against {
            Some(against) => bits(against),
            None => function.exact(function.operands(input))?,
        };
        Ok(Evaluation { want, got: Some(bits(results.subject)), mismatch: None })
    }
}
