//! The tiles whose results are copied to the host. The CPU judges them while the GPU goes on with others.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::counting::Counting;
use super::distrust;
use super::shortlist::Shortlist;
use crate::Result;
use crate::backend::locked;
use crate::sweep::{OtherLayouts, PerSubject, Recording, Tally};

pub struct CpuTiles<'a> {
    counting: &'a Counting<'a>,
    layouts: &'a OtherLayouts,
    waiting: AtomicUsize,
    tallies: Mutex<Vec<Result<Tally>>>,
}

/// What the CPU is asked of a tile.
pub enum Wanted {
    Tally,
    /// Only its rows, since the GPU has counted it.
    Rows,
    /// Its tally, whose counts, digests and bins must be those of the GPU.
    SameCounts(Tally),
    /// The same, and its rows too. The sweep's shortlist has those, so they are left out.
    SameTally {
        counted: Tally,
        shortlist: Box<Mutex<Shortlist>>,
    },
}

impl<'a> CpuTiles<'a> {
    pub fn new(counting: &'a Counting<'a>, layouts: &'a OtherLayouts) -> Self {
        Self { counting, layouts, waiting: AtomicUsize::new(0), tallies: Mutex::default() }
    }

    /// Queues a tile for the CPU. If the queue is full, the caller judges the tile itself, which bounds the memory
    /// used.
    pub fn judge(&'a self, tasks: &rayon::Scope<'a>, tile: u64, recording: PerSubject<Recording>, wanted: Wanted) {
        let waiting = self.waiting.fetch_add(1, Relaxed);
        let is_behind = waiting >= 2 * rayon::current_num_threads() + 2;
        // A formula, or any reference in f32, is so slow that the GPU would finish before one thread has judged a tile.
        let function = self.counting.engine.judge.function;
        let is_slow = function.is_single() || function.op.formula().is_some();
        let shares = if is_slow && waiting < rayon::current_num_threads() / 2 { 8 } else { 1 };
        let task = move || {
            self.keep(self.tally(tile, &recording, wanted, shares));
            self.waiting.fetch_sub(1, Relaxed);
        };
        if is_behind { task() } else { tasks.spawn(|_| task()) }
    }

    fn tally(&self, tile: u64, recording: &PerSubject<Recording>, wanted: Wanted, shares: u64) -> Result<Tally> {
        let Counting { engine, planned, .. } = self.counting;
        let judge = || engine.judge_recording(tile, recording, self.layouts, *planned, shares);
        let (tally, agree) = match wanted {
            Wanted::Tally => (judge()?, true),
            Wanted::Rows => (Tally { rows: judge()?.rows, ..Tally::default() }, true),
            Wanted::SameCounts(counted) => {
                let own = judge()?;
                let of_gpu = Tally { rows: own.rows.clone(), ..Tally::merged([counted], *planned) };
                let agree = own == of_gpu;
                (own, agree)
            }
            Wanted::SameTally { counted, shortlist } => {
                let (own, of_gpu) = rayon::join(judge, || self.counting.with_rows(vec![counted.clone()], *shortlist));
                (counted, own? == of_gpu?)
            }
        };
        if agree { Ok(tally) } else { Err(distrust(format!("the CPU has another tally of tile {tile}"))) }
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
