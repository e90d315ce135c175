//! Runs a litmus test on two threads, which go through the instances in step.

use std::hint::{black_box, spin_loop};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicUsize, fence};
use std::time::{Duration, Instant};

use super::{Access, Counts, Ordering, Test};
use crate::atomics::threads::{cores, together};
use crate::hash::mix;
use crate::{Error, Result};

const INSTANCES: usize = 50_000;
/// After this, the threads stop waiting for each other. They then hardly race, which the control shows.
const PATIENCE: Duration = Duration::from_secs(5);
/// Each thread idles for up to this many turns of a loop before an instance, so that either may lead.
const JITTER: u64 = 128;

/// On a cache line of its own.
#[derive(Default)]
#[repr(align(128))]
struct Reached(AtomicUsize);

pub fn count(test: &Test, ordering: Ordering) -> Result<Counts> {
    if cores() < 2 {
        return Err(Error::Unsupported("a litmus test needs two cores".into()));
    }
    let [x, y] = [(); 2].map(|()| (0..INSTANCES).map(|_| AtomicU32::new(0)).collect::<Vec<_>>());
    let (reached, deadline) = (<[Reached; 2]>::default(), Instant::now() + PATIENCE);
    let loaded = together(2, |me| {
        let mut patient = true;
        let run = |instance: usize| {
            // These are relaxed, so that keeping in step orders nothing.
            reached[me].0.store(instance + 1, Relaxed);
            let mut spins = 0u32;
            while patient && reached[1 - me].0.load(Relaxed) <= instance {
                spins += 1;
                patient = !spins.is_multiple_of(4096) || Instant::now() < deadline;
                spin_loop();
            }
            (0..mix((2 * instance + me) as u64) % JITTER).for_each(|turn| _ = black_box(turn));
            play(test.threads[me], ordering, &x[instance], &y[instance])
        };
        (0..INSTANCES).map(run).collect::<Vec<_>>()
    });
    let mut counts = Counts::default();
    for (&one, &other) in loaded[0].iter().zip(&loaded[1]) {
        let values = test.threads.iter().flatten().zip([one, other].into_iter().flatten());
        let outcome = values
            .filter(|(access, _)| access.is_load())
            .try_fold(0, |outcome, (_, value)| (value <= 1).then_some(2 * outcome + value as usize));
        counts[outcome.unwrap_or(4)] += 1;
    }
    Ok(counts)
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
    }
    [early, perform(two, false)]
}
