//! Litmus tests: two threads, two accesses each, and one weak outcome that the ordering forbids.

mod cpu;
mod cuda;

use std::ops::Range;
use std::sync::Arc;

pub use cuda::unit;

use super::unit::Unit;
use super::{Site, Sweeps};
use crate::plan::{Checks, Findings, Label, Needs, Outcome, Progress, Sweep};
use crate::{Result, hash};

/// x and y begin as 0, and a store writes 1.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Access {
    Nothing,
    StoreX,
    StoreY,
    LoadX,
    LoadY,
}

/// How each thread's two accesses are kept in order.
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
}

struct Test {
    name: &'static str,
    /// Between them, the threads make exactly two loads.
    threads: [[Access; 2]; 2],
    /// The two loaded values, as the bits of a number, in the order in which `threads` lists them.
    weak: usize,
    /// The orderings that forbid the weak outcome. All but `Relaxed` are run beside a relaxed control.
    orderings: &'static [Ordering],
}

#[rustfmt::skip]
static TESTS: [Test; 4] = {
    use {Access::*, Ordering::*};
    [
        Test { name: "message_passing", threads: [[StoreX, StoreY], [LoadY, LoadX]], weak: 0b10, orderings: &[ReleaseAcquire, SeqCst, Fences, Threadfence] },
        Test { name: "store_buffering", threads: [[StoreX, LoadY], [StoreY, LoadX]], weak: 0b00, orderings: &[SeqCst, Fences, Threadfence] },
        Test { name: "load_buffering", threads: [[LoadX, StoreY], [LoadY, StoreX]], weak: 0b11, orderings: &[ReleaseAcquire, SeqCst, Fences, Threadfence] },
        Test { name: "read_read_coherence", threads: [[StoreX, Nothing], [LoadX, LoadX]], weak: 0b10, orderings: &[Relaxed] },
    ]
};

/// A control must show this many weak outcomes. With fewer, a broken ordering could show none by chance, and
/// the row's status would change from run to run.
const ENOUGH_WEAK: u64 = 100;

/// Instances by outcome. The last counts those that did not run, or loaded what nobody stored.
type Counts = [u64; 5];

impl Access {
    fn is_load(self) -> bool {
        matches!(self, Self::LoadX | Self::LoadY)
    }
}

pub fn ops() -> impl Iterator<Item = String> {
    TESTS.iter().map(|test| test.name.into())
}

pub fn plan(site: &Site) -> Sweeps {
    let (unit, scopes) = match site {
        Site::Cpu => (None, &["process"][..]),
        Site::Cuda(options) => (Some(unit(options)), &cuda::SCOPES[..]),
    };
    let mut sweeps = Sweeps::new();
    for test in &TESTS {
        for &ordering in test.orderings.iter().filter(|&&ordering| unit.is_some() || ordering != Ordering::Threadfence)
        {
            let label = site.label(test.name, "u32", &ordering.to_string(), 2 * scopes.len(), None);
            sweeps.push(Box::new(Litmus { label, test, ordering, scopes, unit: unit.clone() }));
        }
    }
    sweeps
}

struct Litmus {
    label: Label,
    test: &'static Test,
    ordering: Ordering,
    scopes: &'static [&'static str],
    /// `None` on the CPU.
    unit: Option<Arc<Unit>>,
}

impl Litmus {
    /// `count` runs the test with an ordering, in the scope of that index.
    fn judge(&self, count: impl Fn(Ordering, usize) -> Result<Counts>) -> Result<Findings> {
        let (mut checks, mut outcomes, mut inconclusive) = (Checks::new(&self.label), Vec::new(), None);
        let (weak, name) = (self.test.weak, |outcome: usize| format!("r0={} r1={}", outcome >> 1, outcome & 1));
        for (index, scope) in self.scopes.iter().enumerate() {
            let counts = count(self.ordering, index)?;
            let control = (self.ordering != Ordering::Relaxed).then(|| count(Ordering::Relaxed, index)).transpose()?;
            for (run, counts, binding) in [("ordered", Some(counts), true), ("relaxed control", control, false)] {
                outcomes.extend(counts.iter().flat_map(|counts| &counts[..4]).enumerate().map(|(outcome, &count)| {
                    let forbidden = binding && outcome == weak;
                    Outcome { outcome: format!("{scope} scope, {run}: {}", name(outcome)), count, forbidden }
                }));
            }
            checks.equal(counts[weak], 0, || format!("{scope} scope: instances with the forbidden {}", name(weak)));
            checks.equal(counts[4] + control.map_or(0, |control| control[4]), 0, || {
                format!("{scope} scope: instances that did not run, or loaded what nobody stored")
            });
            let doubt = match control {
                Some(control) => (control[weak] < ENOUGH_WEAK).then(|| {
                    format!(
                        "the relaxed control showed fewer than {ENOUGH_WEAK} weak outcomes, so it could pass unordered"
                    )
                }),
                None => (counts[0b00].min(counts[0b11]) < ENOUGH_WEAK)
                    .then(|| "the threads hardly raced: the loads did not fall on both sides of the store".into()),
            };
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
        if self.unit.is_some() { Needs::Gpu } else { Needs::Nothing }
    }

    fn prepare(&self) -> Result<String> {
        self.unit.as_ref().map_or_else(hash::of_program, |unit| unit.code_hash())
    }

    fn run(&self, _: Range<u64>, _: Progress) -> Result<Findings> {
        self.judge(|ordering, scope| match &self.unit {
            Some(unit) => cuda::count(unit, self.test, ordering, scope),
            None => cpu::count(self.test, ordering),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_cpu(test: &'static Test, ordering: Ordering) -> Litmus {
        let label = Site::Cpu.label(test.name, "u32", "", 2, None);
        Litmus { label, test, ordering, scopes: &["process"], unit: None }
    }

    #[test]
    fn the_weak_outcome_is_the_one_that_no_interleaving_gives() {
        for test in &TESTS {
            let mut seen = [false; 4];
            for turns in [[0, 0, 1, 1], [0, 1, 0, 1], [0, 1, 1, 0], [1, 0, 0, 1], [1, 0, 1, 0], [1, 1, 0, 0]] {
                let (mut x, mut y, mut next, mut loaded) = (0, 0, [0; 2], [vec![], vec![]]);
                for thread in turns {
                    match test.threads[thread][next[thread]] {
                        Access::Nothing => {}
                        Access::StoreX => x = 1,
                        Access::StoreY => y = 1,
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

    #[test]
    fn only_a_control_that_is_weak_lets_a_clean_run_pass() {
        let verdict = |ordered: Counts, control: Counts| {
            let counts = |ordering, _| Ok(if ordering == Ordering::Relaxed { control } else { ordered });
            let findings = on_cpu(&TESTS[0], Ordering::SeqCst).judge(counts).unwrap();
            (findings.tally.counts.failing, findings.inconclusive.is_some())
        };
        assert_eq!(verdict([9, 9, 0, 9, 0], [9, 9, 500, 9, 0]), (0, false));
        assert_eq!(verdict([9, 9, 0, 9, 0], [9, 9, 3, 9, 0]), (0, true));
        assert_eq!(verdict([9, 9, 1, 9, 0], [9, 9, 0, 9, 0]), (1, false));
        assert_eq!(verdict([9, 9, 0, 9, 1], [9, 9, 500, 9, 0]), (1, false));
    }

    #[test]
    fn store_buffering_without_its_ordering_never_passes() {
        let weakened = on_cpu(&TESTS[1], Ordering::SeqCst).judge(|_, _| cpu::count(&TESTS[1], Ordering::Relaxed));
        match weakened {
            Ok(findings) => assert!(findings.tally.rows[0].detail.contains("forbidden r0=0 r1=0")),
            Err(error) => assert_eq!(crate::atomics::threads::cores(), 1, "{error}"),
        }
    }
}
