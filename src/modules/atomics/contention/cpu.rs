//! Contention between real threads, through Rust's atomics.

use std::ops::Range;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::*;
use std::time::{Duration, Instant};

use super::history::{self, Finding, History};
use super::model::{AtomicOp, CellType, ELEMENT_BYTES, NARROW_STEPS, TypedOp};
use super::{MAX_TRIES, Order, SPARE_CELLS, keep_failures, label, report, typed_ops};
use crate::backend::{Backend, Needs};
use crate::modules::Sweep;
use crate::modules::atomics::threads::{cores, together};
use crate::modules::atomics::{Site, Sweeps};
use crate::report::{Findings, Label, OutcomeCount};
use crate::sweep::Progress;
use crate::{Error, Result, hash};

/// Rust has no consume.
const ORDERS: [Order; 5] = [Order::Relaxed, Order::Acquire, Order::Release, Order::AcqRel, Order::SeqCst];
const CELLS: usize = 128;
const MAX_THREADS: usize = 4;
/// A thread claims this many steps at a time, so all threads that are running work on the same cell or two,
/// and none waits for one that is not.
const CLAIM: usize = 8;
/// A case is repeated until this many cells have had steps from several threads, or the row runs out of patience.
const ENOUGH_CONTENDED: u64 = 64;
const PATIENCE: Duration = Duration::from_secs(10);
/// After a failure, the other orders get this long to show it too, so that each run fails the same checks.
const AFTER_FAILURE: Duration = Duration::from_secs(1);

/// The orderings that one memory order gives to each kind of access.
#[derive(Clone, Copy)]
struct Orders {
    /// The ordering of a read-modify-write.
    update: Ordering,
    load: Ordering,
    store: Ordering,
}

fn orders(order: Order) -> Orders {
    match order {
        Order::Relaxed => Orders { update: Relaxed, load: Relaxed, store: Relaxed },
        Order::Consume | Order::Acquire => Orders { update: Acquire, load: Acquire, store: Relaxed },
        Order::Release => Orders { update: Release, load: Relaxed, store: Release },
        Order::AcqRel => Orders { update: AcqRel, load: Acquire, store: Release },
        Order::SeqCst => Orders { update: SeqCst, load: SeqCst, store: SeqCst },
    }
}

/// An atomic type, seen as bits. Only the low bits of an argument count, and the high bits of a result do not.
trait Cell: Sync {
    fn new(bits: u64) -> Self;
    fn read(&self) -> u64;
    /// Applies any op but a compare-and-swap, and gives the value that it returns.
    fn apply(&self, op: AtomicOp, operand: u64, orders: Orders) -> u64;
    fn swap_if(&self, op: AtomicOp, expected: u64, desired: u64, orders: Orders) -> std::result::Result<u64, u64>;
}

macro_rules! cells {
    ($($atomic:ty),+ => $fetches:tt) => {$(cells!(@one $atomic, $fetches);)+};
    (@one $atomic:ty, [$($op:ident: $fetch:ident),*]) => {
        impl Cell for $atomic {
            fn new(bits: u64) -> Self {
                Self::new(bits as _)
            }

            fn read(&self) -> u64 {
                self.load(SeqCst) as _
            }

            fn apply(&self, op: AtomicOp, operand: u64, Orders { update, load, store }: Orders) -> u64 {
                match op {
                    $(AtomicOp::$op => self.$fetch(operand as _, update) as _,)*
                    AtomicOp::Exchange => self.swap(operand as _, update) as _,
                    AtomicOp::LoadStore => {
                        self.store(operand as _, store);
                        self.load(load) as _
                    }
                    _ => unreachable!("{op} is not planned for this type"),
                }
            }

            fn swap_if(&self, op: AtomicOp, expected: u64, desired: u64, Orders { update, load, .. }: Orders) -> std::result::Result<u64, u64> {
                let swap = if op == AtomicOp::CasWeak { Self::compare_exchange_weak } else { Self::compare_exchange };
                swap(self, expected as _, desired as _, update, load).map(|old| old as _).map_err(|old| old as _)
            }
        }
    };
}

cells!(AtomicI8, AtomicU8, AtomicI16, AtomicU16, AtomicI32, AtomicU32, AtomicI64, AtomicU64 =>
    [Add: fetch_add, Sub: fetch_sub, And: fetch_and, Or: fetch_or, Xor: fetch_xor, Min: fetch_min, Max: fetch_max]);
cells!(AtomicPtr<Element> => [Add: fetch_ptr_add, Sub: fetch_ptr_sub]);

type Element = [u8; ELEMENT_BYTES as usize];

type Runner = fn(&Label, TypedOp, usize) -> Findings;

/// What runs this op on this type, if Rust has it.
fn runner(TypedOp { op, of }: TypedOp) -> Option<Runner> {
    Some(match of {
        _ if matches!(op, AtomicOp::Inc | AtomicOp::Dec) => return None,
        CellType::I8 => contend::<AtomicI8>,
        CellType::U8 => contend::<AtomicU8>,
        CellType::I16 => contend::<AtomicI16>,
        CellType::U16 => contend::<AtomicU16>,
        CellType::I32 => contend::<AtomicI32>,
        CellType::U32 => contend::<AtomicU32>,
        CellType::I64 => contend::<AtomicI64>,
        CellType::U64 => contend::<AtomicU64>,
        CellType::Ptr if op.overwrites() || op.is_cas() || matches!(op, AtomicOp::Add | AtomicOp::Sub) => {
            contend::<AtomicPtr<Element>>
        }
        _ => return None,
    })
}

pub fn plan(site: &Site) -> Sweeps {
    let sweep = |typed_op| {
        Some(Contention { label: label(site, typed_op, "std", ORDERS.len()), typed_op, runner: runner(typed_op)? })
    };
    typed_ops().filter_map(sweep).map(|sweep| Box::new(sweep) as _).collect()
}

struct Contention {
    label: Label,
    typed_op: TypedOp,
    runner: Runner,
}

impl Sweep for Contention {
    fn label(&self) -> &Label {
        &self.label
    }

    fn needs(&self) -> Needs {
        Needs::NOTHING
    }

    fn prepare(&self, _backend: &'static Backend) -> Result<String> {
        if cores() < 2 {
            return Err(Error::Unsupported("threads need two cores to contend".into()));
        }
        hash::of_program()
    }

    fn run(&self, _backend: &'static Backend, _: Range<u64>, _: Progress) -> Result<Findings> {
        Ok((self.runner)(&self.label, self.typed_op, cores().min(MAX_THREADS)))
    }
}

/// What the runs of one case have found.
#[derive(Default)]
struct RaceResult {
    findings: Vec<Finding>,
    /// Cells that had steps from more than one thread.
    contended: u64,
}

impl RaceResult {
    fn failed(&self) -> bool {
        self.findings.iter().any(|finding| finding.wrong > 0)
    }
}

fn contend<C: Cell>(label: &Label, typed_op: TypedOp, threads: usize) -> Findings {
    let operands: Vec<u64> = (0..CELLS * NARROW_STEPS).map(|step| typed_op.operand(step)).collect();
    let mut deadline = Instant::now() + if threads > 1 { PATIENCE } else { Duration::ZERO };
    let mut trials: [RaceResult; ORDERS.len()] = Default::default();
    // One set of threads takes all the orders, since getting them to run at once is what takes time.
    loop {
        for (kept, trial) in trials.iter_mut().zip(race::<C>(typed_op, &operands, threads)) {
            kept.contended += trial.contended;
            keep_failures(&mut kept.findings, trial.findings);
        }
        let failed = trials.iter().any(RaceResult::failed);
        let settled =
            trials.iter().all(|trial| if failed { trial.failed() } else { trial.contended >= ENOUGH_CONTENDED });
        if failed {
            deadline = deadline.min(Instant::now() + AFTER_FAILURE);
        }
        if settled || Instant::now() >= deadline {
            let mut findings = report(label, ORDERS.iter().zip(trials.iter().map(|trial| trial.findings.clone())));
            findings.outcomes.extend(ORDERS.iter().zip(&trials).map(|(order, trial)| OutcomeCount {
                outcome: format!("{order}: cells that several threads reached"),
                count: trial.contended,
                forbidden: false,
            }));
            if !settled && !failed {
                findings.leave_undecided("the threads hardly ever ran at once; it needs two free cores");
            }
            return findings;
        }
    }
}

/// Runs each order once.
fn race<C: Cell>(typed_op: TypedOp, operands: &[u64], threads: usize) -> [RaceResult; ORDERS.len()] {
    let fresh = |_| (0..CELLS + SPARE_CELLS).map(|cell| C::new(history::initial(typed_op, cell, CELLS))).collect();
    let cells: [Vec<C>; ORDERS.len()] = ORDERS.map(fresh);
    let next = AtomicUsize::new(0);
    let broken = ORDERS.map(|_| AtomicBool::new(false));
    let steps = operands.len();
    let total = ORDERS.len() * operands.len();
    let claims = together(threads, |_| {
        let firsts = std::iter::repeat_with(|| next.fetch_add(CLAIM, Relaxed)).take_while(|&first| first < total);
        let take = |at: usize| {
            let case = at / steps;
            let step = at % steps;
            let old = take_step(&cells[case][step / NARROW_STEPS], typed_op, operands[step], orders(ORDERS[case]));
            old.ok_or_else(|| broken[case].store(true, Relaxed)).unwrap_or_default()
        };
        firsts.map(|first| (first, std::array::from_fn::<_, CLAIM, _>(|i| take(first + i)))).collect::<Vec<_>>()
    });

    let mut returned = vec![0; total];
    let mut visitors = vec![0u32; total / NARROW_STEPS];
    for (thread, claims) in claims.into_iter().enumerate() {
        for (first, olds) in claims {
            returned[first..first + CLAIM].copy_from_slice(&olds);
            visitors[first / NARROW_STEPS] |= 1 << thread;
        }
    }
    std::array::from_fn(|case| {
        let history = History {
            typed_op,
            steps: NARROW_STEPS,
            operands,
            returned: &returned[case * steps..][..steps],
            cells: cells[case].iter().map(|cell| cell.read() & typed_op.of.mask()).collect(),
            broken: broken[case].load(Relaxed),
        };
        let contended = visitors[case * CELLS..][..CELLS].iter().filter(|threads| threads.count_ones() > 1).count();
        RaceResult { findings: history.judge(), contended: contended as u64 }
    })
}

/// The value that one step returns, or `None` if a compare-and-swap breaks its contract.
fn take_step(cell: &impl Cell, TypedOp { op, of }: TypedOp, operand: u64, orders: Orders) -> Option<u64> {
    if !op.is_cas() {
        return Some(cell.apply(op, operand, orders) & of.mask());
    }
    // The same guesses as `add_by_swapping` in `kernels/atomics/contention.cuh`.
    let mut guess = operand;
    for tries in 0..MAX_TRIES {
        match cell.swap_if(op, guess, guess.wrapping_add(operand), orders) {
            Ok(old) => return Some(old & of.mask()),
            Err(seen) if op == AtomicOp::CasStrong && seen & of.mask() == guess => break,
            Err(seen) if tries == 0 => guess = of.near_miss(seen & of.mask(), operand),
            Err(seen) => guess = seen & of.mask(),
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: u8 = 0;
    const RETURNS_NEW: u8 = 1;
    const SPURIOUS: u8 = 2;

    struct Faulty<const FAULT: u8>(AtomicU64);

    impl<const FAULT: u8> Cell for Faulty<FAULT> {
        fn new(bits: u64) -> Self {
            Self(bits.into())
        }

        fn read(&self) -> u64 {
            self.0.load(SeqCst)
        }

        fn apply(&self, op: AtomicOp, operand: u64, orders: Orders) -> u64 {
            let new = |old| TypedOp { op, of: CellType::U64 }.apply(old, operand);
            if FAULT == RETURNS_NEW {
                return new(self.0.apply(op, operand, orders));
            }
            let old = self.read();
            std::hint::spin_loop();
            self.0.store(new(old), Relaxed);
            old
        }

        fn swap_if(&self, _: AtomicOp, expected: u64, desired: u64, _: Orders) -> std::result::Result<u64, u64> {
            let old = self.read();
            if old != expected || FAULT == SPURIOUS {
                return Err(old);
            }
            std::hint::spin_loop();
            self.0.store(desired, Relaxed);
            Ok(old)
        }
    }

    /// It adds f64 in f32, orders by the high word, and compares the low word.
    struct HalfWidth(AtomicU64);

    impl Cell for HalfWidth {
        fn new(bits: u64) -> Self {
            Self(bits.into())
        }

        fn read(&self) -> u64 {
            self.0.load(SeqCst)
        }

        fn apply(&self, op: AtomicOp, operand: u64, _: Orders) -> u64 {
            let old = self.read();
            let narrow = |bits| f64::from_bits(bits) as f32;
            let new = match op {
                AtomicOp::Add => f64::from(narrow(old) + narrow(operand)).to_bits(),
                AtomicOp::Min if operand >> 32 < old >> 32 => operand,
                AtomicOp::Max if operand >> 32 > old >> 32 => operand,
                _ => old,
            };
            self.0.swap(new, SeqCst)
        }

        fn swap_if(&self, _: AtomicOp, expected: u64, desired: u64, _: Orders) -> std::result::Result<u64, u64> {
            if self.read() as u32 != expected as u32 {
                return Err(self.read());
            }
            self.0.store(desired, SeqCst);
            Ok(expected)
        }
    }

    fn run<C: Cell>(op: AtomicOp, threads: usize) -> Findings {
        run_on::<C>(TypedOp { op, of: CellType::U64 }, threads)
    }

    fn run_on<C: Cell>(typed_op: TypedOp, threads: usize) -> Findings {
        contend::<C>(&label(&Site::Cpu, typed_op, "", ORDERS.len()), typed_op, threads)
    }

    fn says(findings: &Findings, text: &str) -> bool {
        findings.tally.rows.iter().any(|row| row.detail.contains(text))
    }

    #[test]
    #[ignore = "needs two free cores"]
    fn a_plain_read_modify_write_fails() {
        for op in [AtomicOp::Add, AtomicOp::Exchange, AtomicOp::CasWeak, AtomicOp::CasStrong] {
            let findings = run::<Faulty<PLAIN>>(op, 2);
            assert!(says(&findings, "no serial order"), "{op}: {:?}", findings.inconclusive);
        }
    }

    #[test]
    #[ignore = "needs two free cores"]
    fn a_race_fails_alike_each_time() {
        let [first, second] = [(); 2].map(|()| run::<Faulty<PLAIN>>(AtomicOp::Exchange, 2));
        assert!(!first.tally.rows.is_empty(), "{:?}", first.inconclusive);
        assert_eq!(first.tally.tiles, second.tally.tiles);
        assert_eq!(first.outcomes.iter().filter(|outcome| outcome.forbidden).count(), first.tally.rows.len());
    }

    #[test]
    fn an_op_on_half_of_a_wide_cell_fails() {
        for (op, of) in [
            (AtomicOp::Add, CellType::F64),
            (AtomicOp::Min, CellType::U64),
            (AtomicOp::Max, CellType::U64),
            (AtomicOp::CasStrong, CellType::U64),
        ] {
            assert!(says(&run_on::<HalfWidth>(TypedOp { op, of }, 1), "wrong final value"), "{op}");
        }
    }

    #[test]
    fn a_wrong_returned_value_fails_though_the_final_one_is_right() {
        let findings = run::<Faulty<RETURNS_NEW>>(AtomicOp::Add, 1);
        assert!(says(&findings, "no serial order") && !says(&findings, "final value"));
    }

    #[test]
    fn a_compare_and_swap_that_never_succeeds_is_a_failure_and_not_a_hang() {
        assert!(says(&run::<Faulty<SPURIOUS>>(AtomicOp::CasStrong, 1), "failed for no reason"));
        let cell = Faulty::<SPURIOUS>::new(0);
        let typed_op = TypedOp { op: AtomicOp::CasWeak, of: CellType::U64 };
        assert_eq!(take_step(&cell, typed_op, 1, orders(Order::SeqCst)), None);
    }

    #[test]
    fn one_thread_proves_nothing() {
        let findings = run::<Faulty<PLAIN>>(AtomicOp::Add, 1);
        assert!(findings.tally.rows.is_empty() && findings.inconclusive.is_some());
    }
}
