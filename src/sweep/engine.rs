//! Streams a subject's results past the reference, tile by tile, on every thread.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

use super::checker::{Checker, Sides, Slots, pieces};
use super::{Domain, Further, Judge, Mismatch, Source, Tally};
use crate::{Error, Result};

/// Telling of every small block would have the threads contend.
const PROGRESS_INPUTS: u64 = 1 << 20;

/// One sweep, ready to run.
#[derive(Clone, Copy)]
pub struct Engine<'a> {
    pub judge: &'a Judge,
    pub domain: &'a Domain,
    pub subject: &'a dyn Source,
    /// The reference, if it is not the exact one.
    pub against: Option<&'a dyn Source>,
}

/// The results for one input.
#[derive(Serialize, Deserialize)]
pub struct Evaluation {
    pub want: u64,
    pub got: Option<u64>,
    pub mismatch: Option<Mismatch>,
}

impl Engine<'_> {
    /// Judges every input of `tiles`, calling `progress` with each count of inputs done.
    pub fn run(&self, tiles: Range<u64>, progress: &(dyn Fn(u64) + Sync)) -> Result<Tally> {
        let threads = self.sources().map(Source::threads).fold((tiles.end - tiles.start) as usize, usize::min);
        let in_all = self.domain.count();
        let further = self.further()?;
        let next_tile = AtomicU64::new(tiles.start);
        let failed = AtomicBool::new(false);

        let parts = rayon::broadcast(|thread| {
            if thread.index() >= threads {
                return Ok(Tally::default());
            }
            let claimed = std::iter::repeat_with(|| next_tile.fetch_add(1, Relaxed));
            let claimed = claimed.take_while(|&tile| tile < tiles.end && !failed.load(Relaxed));
            let checker = Checker::new(self, &further, in_all);
            let blocks = claimed.flat_map(|tile| self.blocks(tile));
            self.stream(checker, blocks, progress).inspect_err(|_| failed.store(true, Relaxed))
        });

        let tally = Tally::merged(parts.into_iter().collect::<Result<Vec<_>>>()?, in_all);
        let ran = tally.counts.inputs;
        let planned = self.domain.count_in(&tiles);
        if ran != planned {
            return Err(Error::Unfinished(format!("{ran} inputs were checked, but {planned} were planned")));
        }
        Ok(tally)
    }

    /// Judges one input of the domain. The subject gets the very calls that a sweep makes, with the same neighbours
    /// around the input, so a fault that depends on its place shows again. `further` is from [`Engine::further`].
    pub fn evaluate(&self, input: u64, further: &Sides<Further>) -> Result<Evaluation> {
        let function = self.judge.function;
        let mut blocks = self.domain.tile_of(input).into_iter().flat_map(|tile| self.blocks(tile));
        let block = blocks.find(|block| block.inputs.contains(&input));
        let block = block.ok_or_else(|| Error::Usage("this NaN alone cannot be given to a subject".into()))?;

        let mut checker = Checker::new(self, further, 1);
        let mut slots = self.slots()?;
        slots.start(&block.inputs, checker.screen.poison)?;
        checker.recorder.enter_tile(self.domain.tile(block.tile));
        checker.block(&mut slots, &block.inputs, input..input + 1)?;
        if let Some(row) = checker.recorder.finish().rows.pop() {
            return Ok(Evaluation { want: row.want, got: Some(row.got), mismatch: Some(row) });
        }

        // A match leaves no row, and may still be another NaN or zero than the reference's.
        slots.start(&block.inputs, 0)?;
        let results = slots.finish()?;
        let words = function.result_words();
        let at = (input - block.inputs.start) as usize * words;
        let bits = |all: &[u16]| all[at..at + words].iter().rev().fold(0, |high, &word| high << 16 | u64::from(word));
        let want = match results.against {
            Some(against) => bits(against.words),
            None => function.exact(function.operands(input))?,
        };
        Ok(Evaluation { want, got: Some(bits(results.subject.words)), mismatch: None })
    }

    /// Runs both sides in their further placements.
    pub fn further(&self) -> Result<Sides<Further>> {
        self.sides().try_map(|source| source.further(self.domain))
    }

    fn sides(&self) -> Sides<&dyn Source> {
        Sides { subject: self.subject, against: self.against }
    }

    fn sources(&self) -> impl Iterator<Item = &dyn Source> {
        std::iter::once(self.subject).chain(self.against)
    }

    fn slots(&self) -> Result<Slots<'_>> {
        self.sides().try_map(|&source| source.slot())
    }

    fn blocks(&self, tile: u64) -> impl Iterator<Item = Block> {
        let block_len = self.sources().map(Source::block_len).fold(usize::MAX, usize::min);
        let inputs = self.domain.spans(tile).into_iter().flat_map(move |span| pieces(span, block_len as u64));
        inputs.map(move |inputs| Block { tile, inputs })
    }

    /// One thread's work: it keeps two blocks in flight, and checks the older.
    fn stream(
        &self,
        mut checker: Checker,
        mut blocks: impl Iterator<Item = Block>,
        progress: &dyn Fn(u64),
    ) -> Result<Tally> {
        let mut in_flight = VecDeque::new();
        let mut unreported = 0;
        for block in blocks.by_ref().take(2) {
            let mut slots = self.slots()?;
            slots.start(&block.inputs, checker.screen.poison)?;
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
                slots.start(&block.inputs, checker.screen.poison)?;
                in_flight.push_back((slots, block));
            }
        }
        Ok(checker.recorder.finish())
    }
}

struct Block {
    tile: u64,
    inputs: Range<u64>,
}
