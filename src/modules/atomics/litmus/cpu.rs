//! Runs a litmus test on two threads, which go through the instances in step.

use std::hint::{black_box, spin_loop};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicUsize, fence};
use std::time::{Duration, Instant};

use super::{Access, Counts, INVALID, Observed, Ordering, Test};
use crate::hash::mix;
use crate::modules::atomics::threads::{cores, together};
use crate::{Error, Result};

const INSTANCES: usize = 50_000;
pub const PATIENCE: Duration = Duration::from_secs(5);
/// Each thread idles for up to this many turns of a loop before an instance, so that either may lead.
const JITTER: u64 = 128;
/// The turns of [`Ordering::Paused`]: time for a store to reach another core.
const PAUSE: u64 = 1024;
/// A thread looks at the clock once in this many instances, or turns of waiting.
const CLOCK_EVERY: usize = 4096;

/// The number of instances that a thread has begun. It has a cache line of its own.
#[derive(Default)]
#[repr(align(128))]
struct Reached(AtomicUsize);

/// Threads that have not got through their instances within `patience` hardly run at once, and stop.
pub fn run(test: &Test, ordering: Ordering, patience: Duration) -> Result<Observed> {
    if cores() < 2 {
        return Err(Error::Unsupported("a litmus test needs two cores".into()));
    }
    let [x, y] = [(); 2].map(|()| (0..INSTANCES).map(|_| AtomicU32::new(0)).collect::<Vec<_>>());
    let reached = <[Reached; 2]>::default();
    let deadline = Instant::now() + patience;
    let loaded = together(2, |me| {
        let late = |turn: usize| (turn + 1).is_multiple_of(CLOCK_EVERY) && Instant::now() >= deadline;
        let run = |instance: usize| {
            if late(instance) {
                return None;
            }
            // These are relaxed, so that keeping in step orders nothing.
            reached[me].0.store(instance + 1, Relaxed);
            for turn in (0..).take_while(|_| reached[1 - me].0.load(Relaxed) <= instance) {
                if late(turn) {
                    return None;
                }
                spin_loop();
            }
            idle(mix((2 * instance + me) as u64) % JITTER);
            Some(play(test.threads[me], ordering, &x[instance], &y[instance]))
        };
        let mut loaded = Vec::with_capacity(INSTANCES);
        loaded.extend((0..INSTANCES).map_while(run));
        loaded
    });
    let mut counts = Counts::default();
    for (&one, &other) in loaded[0].iter().zip(&loaded[1]) {
        let values = test.threads.iter().flatten().zip([one, other].into_iter().flatten());
        let outcome = values
            .filter(|(access, _)| access.is_load())
            .try_fold(0, |outcome, (_, value)| (value <= 1).then_some(2 * outcome + value as usize));
        counts[outcome.unwrap_or(INVALID)] += 1;
    }
    Ok(Observed { counts, whole: loaded.iter().all(|loaded| loaded.len() == INSTANCES) })
}

fn idle(turns: u64) {
    (0..turns).for_each(|turn| _ = black_box(turn));
}

/// One thread's part. A load gives its value, and a store 0.
fn play([one, two]: [Access; 2], ordering: Ordering, x: &AtomicU32, y: &AtomicU32) -> [u32; 2] {
    let perform = |access: Access, first: bool| {
        let order = match ordering {
            Ordering::SeqCst => SeqCst,
            Ordering::ReleaseAcquire if first && access.is_load() => Acquire,
            Ordering::ReleaseAcquire if !first && !access.is_load() => Release,
            _ => Relaxed,
        };
        match access {
            Access::LoadX => return x.load(order),
            Access::LoadY => return y.load(order),
            Access::TakeY => return y.swap(0, order),
            Access::SwapY => _ = y.swap(1, order),
            Access::StoreX => x.store(1, order),
            Access::StoreY => y.store(1, order),
            Access::Nothing => {}
        }
        0
    };
    let early = perform(one, true);
    if ordering == Ordering::Fences {
        fence(match (one.is_load(), two.is_load()) {
            (true, true) => Acquire,
            (true, false) => AcqRel,
            (false, true) => SeqCst,
            (false, false) => Release,
        });
    } else if ordering == Ordering::Paused {
        idle(PAUSE);
    }
    [early, perform(two, false)]
}
