//! Starts CPU threads so that they really run at once, even on a busy machine.

use std::hint::spin_loop;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

/// The threads meet this many times before they begin. One meeting shows only that each has run; a string of
/// them ends while all are running.
const MEETINGS: usize = 256;
const PATIENCE: Duration = Duration::from_millis(200);

/// How many threads can run at once, within `--threads`.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(rayon::current_num_threads())
}

/// Runs `work(0)` to `work(threads - 1)` on new threads, each on cores of its own.
pub fn together<T: Send>(threads: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let arrivals = AtomicUsize::new(0);
    let deadline = Instant::now() + PATIENCE;
    let run = |index| {
        keep_to_share(index, threads);
        // A thread that slept on a barrier would wake after the others had done much of the work.
        for meeting in 1..=MEETINGS {
            arrivals.fetch_add(1, Relaxed);
            while arrivals.load(Relaxed) < meeting * threads && Instant::now() < deadline {
                spin_loop();
            }
        }
        work(index)
    };
    std::thread::scope(|scope| {
        let handles: Vec<_> = (0..threads).map(|index| scope.spawn(move || run(index))).collect();
        let results = handles.into_iter().map(|handle| handle.join());
        results.map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}

/// Keeps this thread to one share of the cores that it may use. A busy scheduler is otherwise content to
/// leave two threads taking turns on one core. If it cannot be done, the scenario's own counts tell.
fn keep_to_share(share: usize, shares: usize) {
    let Ok(allowed) = sched_getaffinity(None) else { return };
    let allowed_cores = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core));
    let mut own = CpuSet::new();
    for core in allowed_cores.skip(share).step_by(shares) {
        own.set(core);
    }
    sched_setaffinity(None, &own).ok();
}
