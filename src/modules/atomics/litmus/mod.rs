//! Litmus tests: two threads, two accesses each, and one weak outcome that the ordering forbids.

mod cpu;
mod cuda;

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use cuda::unit;

use super::kernels::KernelSet;
use super::{Site, Sweeps};
use crate::backend::cuda::{Recipe, Unit};
use crate::backend::{Backend, DeviceCode, Needs};
use crate::modules::{Checks, Sweep};
use crate::report::{Findings, Label, OutcomeCount};
use crate::sweep::Progress;
use crate::{Result, hash};

/// An access to x or y, which begin as 0. A store writes 1. `litmus.cu` has the same names.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
enum Access {
    Nothing,
    StoreX,
    StoreY,
    LoadX,
    LoadY,
    /// An exchange that writes 1. It counts as a store, as its result is dropped.
    SwapY,
    /// An exchange that writes 0. It counts as a load.
    TakeY,
}

/// How each thread's two accesses are kept in order. `litmus.cu` has the same names.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
enum Ordering {
    Relaxed,
    /// A first load acquires, and a second store releases.
    ReleaseAcquire,
    SeqCst,
    /// Relaxed accesses, with the weakest fence that orders them in between.
    Fences,
    /// Volatile accesses, with `__threadfence` in between.
    Threadfence,
    /// Relaxed accesses with a pause in between, which shows whether the threads overlap.
    Paused,
}

struct Test {
    name: &'static str,
    /// Between them, the threads make exactly two loads.
    threads: [[Access; 2]; 2],
    /// The two loaded values, as the bits of a number, in the order in which `threads` lists them.
    weak: usize,
    /// The orderings that forbid the weak outcome.
    orderings: &'static [Ordering],
}

#[rustfmt::skip]
static TESTS: [Test; 5] = {
    use {Access::*, Ordering::*};
    [
        Test { name: "message_passing", threads: [[StoreX, StoreY], [LoadY, LoadX]], weak: 0b10, orderings: &[ReleaseAcquire, SeqCst, Fences, Threadfence] },
        Test { name: "store_buffering", threads: [[StoreX, LoadY], [StoreY, LoadX]], weak: 0b00, orderings: &[SeqCst, Fences, Threadfence] },
        Test { name: "load_buffering", threads: [[LoadX, StoreY], [LoadY, StoreX]], weak: 0b11, orderings: &[ReleaseAcquire, SeqCst, Fences, Threadfence] },
        Test { name: "read_read_coherence", threads: [[StoreX, Nothing], [LoadX, LoadX]], weak: 0b10, orderings: &[Relaxed] },
        Test { name: "exchange_passing", threads: [[StoreX, SwapY], [TakeY, LoadX]], weak: 0b10, orderings: &[ReleaseAcquire, SeqCst, Fences, Threadfence] },
    ]
};

/// A control must show its witness this many times. With fewer, a broken ordering could pass by chance.
const ENOUGH: u64 = 100;
/// How long a row repeats its runs for that, so that its status does not depend on the machine's load.
const PATIENCE: Duration = Duration::from_secs(10);
/// How long a row repeats while its whole runs have shown no witness at all, as some hardware never does.
const PATIENCE_FOR_NONE: Duration = Duration::from_secs(2);

/// The number of instances with each of the four outcomes, and then with none of them.
type Counts = [u64; 5];
/// The place in [`Counts`] of the instances that did not run, or that loaded what nobody stored.
const INVALID: usize = 4;

/// A weaker ordering that runs beside a test, to show that the test could have failed.
struct Control {
    ordering: Ordering,
    /// The outcome that shows it.
    witness: usize,
}

/// What one run of a test has counted.
struct Observed {
    counts: Counts,
    /// Whether the threads kept in step through all their instances.
    whole: bool,
}

fn whole(counts: Counts) -> Observed {
    Observed { counts, whole: true }
}

impl Access {
    fn is_load(self) -> bool {
        matches!(self, Self::LoadX | Self::LoadY | Self::TakeY)
    }
}

impl Test {
    /// The witness is the weak outcome. Where even relaxed accesses forbid that, it is a store between the two loads.
    fn control(&self) -> Control {
        if self.orderings.contains(&Ordering::Relaxed) {
            Control { ordering: Ordering::Paused, witness: 0b01 }
        } else {
            Control { ordering: Ordering::Relaxed, witness: self.weak }
        }
    }

    /// x86 reorders nothing but a store with a later load.
    fn has_witness_on_x86(&self) -> bool {
        self.control().ordering == Ordering::Paused
            || self.threads.iter().any(|[one, two]| !one.is_load() && two.is_load())
    }
}

pub fn ops() -> impl Iterator<Item = String> {
    TESTS.iter().map(|test| test.name.into())
}

pub fn plan(site: &Site) -> Sweeps {
    let unit = match site {
        Site::Cpu => None,
        Site::Cuda(options) => Some(unit(options)),
    };
    let on_gpu = unit.is_some();
    let scopes: &[&str] = if on_gpu { &cuda::SCOPES } else { &["process"] };
    let mut sweeps = Sweeps::new();
    for test in &TESTS {
        for &ordering in test.orderings.iter().filter(|&&ordering| on_gpu || ordering != Ordering::Threadfence) {
            let label = site.label(test.name, "u32", &ordering.to_string(), 2 * scopes.len(), None);
            let futile = !on_gpu && cfg!(target_arch = "x86_64") && !test.has_witness_on_x86();
            let patience = if futile { Duration::ZERO } else { PATIENCE };
            sweeps.push(Box::new(Litmus { label, test, ordering, scopes, patience, unit: unit.clone() }));
        }
    }
    sweeps
}

struct Litmus {
    label: Label,
    test: &'static Test,
    ordering: Ordering,
    scopes: &'static [&'static str],
    patience: Duration,
    /// The kernels of all tests. A sweep on the CPU has none.
    unit: Option<Arc<Unit<KernelSet>>>,
}

/// The sums of the runs in one scope.
#[derive(Default)]
struct Totals {
    ordered: Counts,
    control: Counts,
    /// Pairs of an ordered run and its control that were both whole. Only they are evidence.
    whole: u64,
    /// The witnesses that the controls of those pairs have shown.
    witnesses: u64,
}

impl Litmus {
    /// Runs the test beside its control until it fails, the control has shown enough, or patience ends.
    fn repeat(&self, run: impl Fn(Ordering) -> Result<Observed>) -> Result<Totals> {
        let Control { ordering: control, witness } = self.test.control();
        let mut totals = Totals::default();
        let started = Instant::now();
        loop {
            let ordered = run(self.ordering)?;
            let control = run(control)?;
            for (sums, run) in [(&mut totals.ordered, &ordered), (&mut totals.control, &control)] {
                sums.iter_mut().zip(run.counts).for_each(|(sum, count)| *sum += count);
            }
            if ordered.whole && control.whole {
                totals.whole += 1;
                totals.witnesses += control.counts[witness];
            }
            let failed = totals.ordered[self.test.weak] + totals.ordered[INVALID] + totals.control[INVALID] > 0;
            let none = totals.whole > 0 && totals.witnesses == 0;
            let patience = if none { self.patience.min(PATIENCE_FOR_NONE) } else { self.patience };
            if failed || totals.witnesses >= ENOUGH || started.elapsed() >= patience {
                return Ok(totals);
            }
        }
    }

    /// `run` runs the test with an ordering, in the scope of that index.
    fn judge(&self, run: impl Fn(Ordering, usize) -> Result<Observed>) -> Result<Findings> {
        let mut checks = Checks::new(&self.label);
        let mut outcomes = Vec::new();
        let mut inconclusive = None;
        let weak = self.test.weak;
        let name = |outcome: usize| format!("r0={} r1={}", outcome >> 1, outcome & 1);
        let Control { ordering: control, witness } = self.test.control();
        for (index, scope) in self.scopes.iter().enumerate() {
            let totals = self.repeat(|ordering| run(ordering, index))?;
            let runs =
                [("ordered".into(), totals.ordered, true), (format!("{control} control"), totals.control, false)];
            for (run, counts, binding) in runs {
                outcomes.extend(counts[..INVALID].iter().enumerate().map(|(outcome, &count)| {
                    let forbidden = binding && outcome == weak;
                    OutcomeCount { outcome: format!("{scope} scope, {run}: {}", name(outcome)), count, forbidden }
                }));
            }
            // The counts depend on the race, so they are outcomes only, and a known failure diffs clean.
            checks.equal((totals.ordered[weak] > 0).into(), 0, || {
                format!("{scope} scope: instances with the forbidden {}", name(weak))
            });
            let count = totals.ordered[INVALID] + totals.control[INVALID];
            let outcome = format!("{scope} scope: instances that did not run, or loaded what nobody stored");
            checks.equal((count > 0).into(), 0, || outcome.clone());
            outcomes.extend((count > 0).then_some(OutcomeCount { outcome, count, forbidden: true }));
            let doubt = (totals.witnesses < ENOUGH).then(|| match totals.whole {
                0 => "the threads could not keep in step; it needs two free cores".into(),
                _ => format!(
                    "the {control} control showed {} fewer than {ENOUGH} times, so a fault could pass too",
                    name(witness)
                ),
            });
            inconclusive = inconclusive.or(doubt);
        }
        let findings = checks.finish();
        Ok(Findings { outcomes, inconclusive: inconclusive.filter(|_| findings.tally.counts.failing == 0), ..findings })
    }
}

impl Sweep for Litmus {
    fn label(&self) -> &Label {
        &self.label
    }

    fn needs(&self) -> Needs {
        if self.unit.is_some() { Needs::CUDA_GPU } else { Needs::NOTHING }
    }

    fn builds(&self, backend: &'static Backend) -> Result<Vec<DeviceCode>> {
        self.unit.iter().map(|unit| unit.recipe.build(&backend.cuda).map(DeviceCode::Cuda)).collect()
    }

    fn prepare(&self, backend: &'static Backend) -> Result<String> {
        self.unit.as_ref().map_or_else(hash::of_program, |unit| unit.prepare(&backend.cuda))
    }

    fn run(&self, backend: &'static Backend, _: Range<u64>, _: Progress) -> Result<Findings> {
        self.judge(|ordering, scope| match &self.unit {
            Some(unit) => cuda::count(&backend.cuda, unit, self.test, ordering, scope).map(whole),
            None => cpu::run(self.test, ordering, cpu::PATIENCE),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_cpu(test: &'static Test, ordering: Ordering) -> Litmus {
        let label = Site::Cpu.label(test.name, "u32", "", 2, None);
        Litmus { label, test, ordering, scopes: &["process"], patience: PATIENCE, unit: None }
    }

    #[test]
    fn the_weak_outcome_is_the_one_that_no_interleaving_gives() {
        for test in &TESTS {
            let mut seen = [false; 4];
            for turns in [[0, 0, 1, 1], [0, 1, 0, 1], [0, 1, 1, 0], [1, 0, 0, 1], [1, 0, 1, 0], [1, 1, 0, 0]] {
                let mut x = 0;
                let mut y = 0;
                let mut next = [0; 2];
                let mut loaded = [vec![], vec![]];
                for thread in turns {
                    match test.threads[thread][next[thread]] {
                        Access::Nothing => {}
                        Access::StoreX => x = 1,
                        Access::StoreY | Access::SwapY => y = 1,
                        Access::TakeY => loaded[thread].push(std::mem::take(&mut y)),
                        Access::LoadX => loaded[thread].push(x),
                        Access::LoadY => loaded[thread].push(y),
                    }
                    next[thread] += 1;
                }
                let [first, second] = loaded.concat()[..] else { panic!("{} needs two loads", test.name) };
                seen[2 * first + second] = true;
            }
            assert_eq!(seen, [0, 1, 2, 3].map(|outcome| outcome != test.weak), "{}", test.name);
        }
    }

    /// The count of failed checks, and whether it is inconclusive, after one pair of runs.
    fn verdict(test: &'static Test, ordered: Counts, control: Counts) -> (u64, bool) {
        let litmus = Litmus { patience: Duration::ZERO, ..on_cpu(test, test.orderings[0]) };
        let run = |ordering, _| Ok(whole(if ordering == litmus.ordering { ordered } else { control }));
        let findings = litmus.judge(run).unwrap();
        assert!(findings.tally.rows.iter().all(|row| row.got == 1));
        (findings.tally.counts.failing, findings.inconclusive.is_some())
    }

    #[test]
    fn only_a_control_that_is_weak_lets_a_clean_run_pass() {
        assert_eq!(verdict(&TESTS[0], [9, 9, 0, 9, 0], [9, 9, 500, 9, 0]), (0, false));
        assert_eq!(verdict(&TESTS[0], [9, 9, 0, 9, 0], [9, 9, 3, 9, 0]), (0, true));
        assert_eq!(verdict(&TESTS[0], [9, 9, 7, 9, 0], [9, 9, 0, 9, 0]), (1, false));
        assert_eq!(verdict(&TESTS[0], [9, 9, 0, 9, 7], [9, 9, 500, 9, 0]), (1, false));
    }

    #[test]
    fn coherence_passes_only_if_stores_fell_between_the_loads() {
        let apart = [5000, 0, 0, 5000, 0];
        assert_eq!(verdict(&TESTS[3], apart, apart), (0, true));
        assert_eq!(verdict(&TESTS[3], apart, [5000, 500, 0, 5000, 0]), (0, false));
    }

    #[test]
    fn a_control_that_is_seldom_weak_is_repeated_with_its_test() {
        let run = |ordering, _| Ok(whole([1, 0, u64::from(ordering == Ordering::Relaxed), 0, 0]));
        let findings = on_cpu(&TESTS[0], Ordering::SeqCst).judge(run).unwrap();
        assert_eq!((findings.inconclusive, findings.outcomes[0].count), (None, ENOUGH));
    }

    #[test]
    fn a_run_that_loses_patience_proves_nothing() {
        let litmus = Litmus { patience: Duration::ZERO, ..on_cpu(&TESTS[1], Ordering::SeqCst) };
        let run = |ordering, _| match ordering {
            Ordering::Relaxed => Ok(whole([500, 9, 9, 9, 0])),
            _ => cpu::run(litmus.test, ordering, Duration::ZERO),
        };
        match litmus.judge(run) {
            Ok(findings) => assert!(findings.inconclusive.unwrap().contains("could not keep in step")),
            Err(error) => assert_eq!(crate::modules::atomics::threads::cores(), 1, "{error}"),
        }
    }

    #[test]
    #[ignore = "needs two free cores"]
    fn store_buffering_without_its_ordering_fails() {
        let unordered = |_, _| cpu::run(&TESTS[1], Ordering::Relaxed, cpu::PATIENCE);
        let findings = on_cpu(&TESTS[1], Ordering::SeqCst).judge(unordered).unwrap();
        assert!(findings.tally.rows[0].detail.contains("forbidden r0=0 r1=0"));
    }
}
