//! Streams a subject's results past the reference, tile by tile, on every thread.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::checker::{Checker, Slots, pieces};
use super::{Domain, Judge, Source, Tally};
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

impl Engine<'_> {
    /// Judges every input of `tiles`, calling `progress` with each count of inputs done.
    pub fn run(&self, tiles: Range<u64>, progress: &(dyn Fn(u64) + Sync)) -> Result<Tally> {
        let threads = self.sources().map(Source::threads).fold((tiles.end - tiles.start) as usize, usize::min);
        let block_len = self.sources().map(Source::block_len).fold(usize::MAX, usize::min);
        let in_all = self.domain.count();
        let (next_tile, failed) = (AtomicU64::new(tiles.start), AtomicBool::new(false));

        let parts = rayon::broadcast(|thread| {
            if thread.index() >= threads {
                return Ok(Tally::default());
            }
            let claimed = std::iter::repeat_with(|| next_tile.fetch_add(1, Relaxed));
            let blocks = claimed.take_while(|&tile| tile < tiles.end && !failed.load(Relaxed)).flat_map(|tile| {
                let inputs = self.domain.spans(tile).into_iter().flat_map(move |span| pieces(span, block_len as u64));
                inputs.map(move |inputs| Block { tile, inputs })
            });
            self.stream(blocks, in_all, progress).inspect_err(|_| failed.store(true, Relaxed))
        });

        let tally = Tally::merged(parts.into_iter().collect::<Result<Vec<_>>>()?, in_all);
        let (ran, planned) = (tally.counts.inputs, self.domain.count_in(&tiles));
        if ran != planned {
            return Err(Error::Unfinished(format!("{ran} inputs were checked, but {planned} were planned")));
        }
        Ok(tally)
    }

    fn sources(&self) -> impl Iterator<Item = &dyn Source> {
        std::iter::once(self.subject).chain(self.against)
    }

    /// One thread's work: it keeps two blocks in flight, and checks the older.
    fn stream(&self, mut blocks: impl Iterator<Item = Block>, planned: u64, progress: &dyn Fn(u64)) -> Result<Tally> {
        let mut checker = Checker::new(self, planned);
        let (mut in_flight, mut unreported) = (VecDeque::new(), 0);
        for block in blocks.by_ref().take(2) {
            let mut slots =
                Slots { subject: self.subject.slot()?, against: self.against.map(Source::slot).transpose()? };
            slots.start(&block.inputs, checker.screen.poison)?;
            in_flight.push_back((slots, block));
        }
        while let Some((mut slots, block)) = in_flight.pop_front() {
            checker.recorder.enter_tile(self.domain.tile(block.tile));
            checker.block(&mut slots, &block.inputs)?;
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
