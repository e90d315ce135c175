//! Streams a subject over a [`Space`], past an [`Oracle`], on every thread.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use super::{Space, Tally};
use crate::{Error, Result};

/// A thread tells its progress this often. Telling of every small call would have the threads contend.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(20);

/// Takes each count of inputs that have been checked.
pub type Progress<'a> = &'a (dyn Fn(u64) + Sync);

/// Runs a subject on one thread's calls, and judges its results.
pub trait Oracle<Call> {
    /// Where the results of one call arrive.
    type Slot;

    /// Begins a call, in a slot that an earlier call has left if there is one.
    fn start(&self, call: &Call, spare: Option<Self::Slot>) -> Result<Self::Slot>;

    /// Waits for a call's results and counts them. Returns how many inputs that was.
    fn judge(&mut self, call: &Call, slot: &mut Self::Slot) -> Result<u64>;

    /// Gives a tally for each count of [`Space::counts_in`].
    fn finish(self) -> Vec<Tally>;
}

/// The most that a subject takes at once.
#[derive(Clone, Copy)]
pub struct Capacity {
    pub threads: usize,
    /// The elements of one call.
    pub elements: usize,
}

/// Judges every input of `tiles`. `new_oracle` is given the whole sweep's counts of inputs.
pub fn drive<S: Space, O: Oracle<S::Call>>(
    space: &S,
    tiles: Range<u64>,
    capacity: Capacity,
    new_oracle: impl Fn(&[u64]) -> O + Sync,
    progress: Progress,
) -> Result<Vec<Tally>> {
    let planned = space.counts_in(&(0..space.tiles()));
    let threads = capacity.threads.min((tiles.end - tiles.start) as usize);
    let next_tile = AtomicU64::new(tiles.start);
    let failed = AtomicBool::new(false);
    let of_threads = rayon::broadcast(|thread| {
        let claimed = std::iter::repeat_with(|| next_tile.fetch_add(1, Relaxed));
        let claimed = claimed.take_while(|&tile| tile < tiles.end && !failed.load(Relaxed));
        let calls = claimed.flat_map(|tile| space.calls(tile, capacity.elements));
        let work = || stream(new_oracle(&planned), calls, progress).inspect_err(|_| failed.store(true, Relaxed));
        (thread.index() < threads).then(work)
    });
    let mut of_threads: Vec<Vec<Tally>> = of_threads.into_iter().flatten().collect::<Result<_>>()?;

    let merge = |(result, wanted): (usize, u64)| {
        let tally = Tally::merged(of_threads.iter_mut().map(|own| std::mem::take(&mut own[result])), planned[result]);
        match tally.counts.settled() + tally.counts.undecided {
            ran if ran == wanted => Ok(tally),
            ran => Err(Error::Unfinished(format!("{ran} inputs were checked, but {wanted} were planned"))),
        }
    };
    space.counts_in(&tiles).into_iter().enumerate().map(merge).collect()
}

/// One thread's work: it keeps two calls in flight, and judges the older.
fn stream<Call, O: Oracle<Call>>(
    mut oracle: O,
    mut calls: impl Iterator<Item = Call>,
    progress: Progress,
) -> Result<Vec<Tally>> {
    let mut in_flight = VecDeque::new();
    let mut unreported = 0;
    let mut reported_at = Instant::now();
    for call in calls.by_ref().take(2) {
        in_flight.push_back((oracle.start(&call, None)?, call));
    }
    while let Some((mut slot, call)) = in_flight.pop_front() {
        unreported += oracle.judge(&call, &mut slot)?;
        if reported_at.elapsed() >= PROGRESS_INTERVAL {
            reported_at = Instant::now();
            progress(std::mem::take(&mut unreported));
        }
        if let Some(call) = calls.next() {
            in_flight.push_back((oracle.start(&call, Some(slot))?, call));
        }
    }
    Ok(oracle.finish())
}
