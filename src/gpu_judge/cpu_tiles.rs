//! The tiles whose results are copied to the host. The CPU judges them while the GPU goes on with others.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::counting::Counting;
use super::distrust;
use super::shortlist::Shortlist;
use crate::Result;
use crate::backend::locked;
use crate::sweep::{OtherLayouts, Recording, Tally};

pub struct CpuTiles<'a> {
    counting: &'a Counting<'a>,
    layouts: &'a OtherLayouts,
    waiting: AtomicUsize,
    tallies: Mutex<Vec<Result<Tally>>>,
}

/// The GPU's counts and candidates for a sampled tile.
pub struct GpuTally {
    pub counted: Tally,
    pub shortlist: Mutex<Shortlist>,
}

impl<'a> CpuTiles<'a> {
    pub fn new(counting: &'a Counting<'a>, layouts: &'a OtherLayouts) -> Self {
        Self { counting, layouts, waiting: AtomicUsize::new(0), tallies: Mutex::default() }
    }

    /// Queues a tile for the CPU. If the queue is full, the caller judges the tile itself, which bounds the memory
    /// used.
    pub fn judge(&'a self, tasks: &rayon::Scope<'a>, recording: Recording, of_gpu: Option<GpuTally>) {
        let waiting = self.waiting.fetch_add(1, Relaxed);
        let is_behind = waiting >= 2 * rayon::current_num_threads() + 2;
        // The reference in f32 is so slow that the GPU would finish long before one thread has judged a tile.
        let is_slow = self.counting.engine.judge.function.is_single();
        let shares = if is_slow && waiting < rayon::current_num_threads() / 2 { 8 } else { 1 };
        let task = move || {
            let tally = match of_gpu {
                Some(of_gpu) => self.confirm(&recording, of_gpu, shares),
                None => self.counting.engine.judge_recording(&recording, self.layouts, self.counting.planned, shares),
            };
            self.keep(tally);
            self.waiting.fetch_sub(1, Relaxed);
        };
        if is_behind { task() } else { tasks.spawn(|_| task()) }
    }

    /// Checks that the GPU's tally of a tile equals the CPU's. Gives it without rows, since the sweep's shortlist has
    /// them.
    fn confirm(&self, recording: &Recording, GpuTally { counted, shortlist }: GpuTally, shares: u64) -> Result<Tally> {
        let Counting { engine, planned, .. } = self.counting;
        let (own, of_gpu) = rayon::join(
            || engine.judge_recording(recording, self.layouts, *planned, shares),
            || self.counting.with_rows(vec![counted.clone()], shortlist),
        );
        match own? == of_gpu? {
            true => Ok(counted),
            false => Err(distrust(format!("the CPU has another tally of tile {}", recording.tile))),
        }
    }

    /// Stores a tally, merged with an earlier one, so that no more are stored than there are threads.
    fn keep(&self, tally: Result<Tally>) {
        let earlier = locked(&self.tallies).pop();
        let both = earlier.into_iter().chain([tally]).collect::<Result<Vec<_>>>();
        let merged = both.map(|both| Tally::merged(both, self.counting.planned));
        locked(&self.tallies).push(merged);
    }

    /// Gives the stored tallies. Call it after the rayon scope of the tasks has ended.
    pub fn finish(&self) -> Result<Vec<Tally>> {
        std::mem::take(&mut *locked(&self.tallies)).into_iter().collect()
    }
}
