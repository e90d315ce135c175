//! Many threads apply one op to a few cells. A row is an op, a type and an interface; its cases are the
//! memory spaces, scopes, orders and grids.

mod cpu;
mod cuda;
mod gpu_cases;
mod history;
mod model;

use std::sync::Arc;

use strum::VariantArray;

pub use cuda::{CONSTANTS, units};
use history::Finding;
pub use history::NO_OLD_VALUE;
pub use model::AtomicOp;
use model::{CellType, TypedOp};

use super::kernels::Code;
use super::{Site, Sweeps};
use crate::float::{F16, Format};
use crate::modules::{Checks, Sweep};
use crate::report::{Findings, Label, OutcomeCount};

/// A compare-and-swap loop gives up after this many tries. Each honest failure is a rival's success, and a
/// cell takes far fewer steps than this.
const MAX_TRIES: u64 = 4096;
/// Cells after the last one in use, which must not change. They cover the rest of its word.
const SPARE_CELLS: usize = 8;
/// The user's atomic has few cases, so each is run this many times, for races that seldom show.
const OWN_RUNS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Order {
    Relaxed,
    Consume,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

pub fn ops() -> impl Iterator<Item = String> {
    AtomicOp::VARIANTS.iter().map(AtomicOp::to_string)
}

pub fn formats() -> impl Iterator<Item = String> {
    CellType::VARIANTS.iter().map(CellType::to_string)
}

pub fn plan(site: &Site) -> Sweeps {
    match site {
        Site::Cpu => cpu::plan(site),
        Site::Cuda(options) => cuda::plan(site, options),
    }
}

/// The sweep of the user's atomic, which gets the cases of CUDA's own half `atomicAdd`.
pub fn of_own(label: Label, op: AtomicOp, format: Format, lanes: usize, code: Arc<dyn Code>) -> Box<dyn Sweep> {
    let typed_op = TypedOp { op, of: if format == F16 { CellType::F16 } else { CellType::Bf16 } };
    let cases = gpu_cases::Interface::Intrinsic.cases(typed_op);
    let label = Label { planned: (cases.len() * history::checks(op)) as u64, ..label };
    let kernel = "ulpsweep_contend".into();
    Box::new(cuda::Contention { label, typed_op, cases, code, kernel, lanes, runs: OWN_RUNS })
}

fn typed_ops() -> impl Iterator<Item = TypedOp> {
    AtomicOp::VARIANTS.iter().flat_map(|&op| CellType::VARIANTS.iter().map(move |&of| TypedOp { op, of }))
}

fn label(site: &Site, TypedOp { op, of }: TypedOp, interface: &str, cases: usize) -> Label {
    site.label(&op.to_string(), &of.to_string(), interface, cases * history::checks(op), None)
}

/// Adds the findings of another run of a case. A check that has failed once stays failed.
fn keep_failures(kept: &mut Vec<Finding>, more: Vec<Finding>) {
    kept.resize(more.len(), Finding::default());
    kept.iter_mut().zip(more).filter(|(kept, _)| kept.wrong == 0).for_each(|(kept, more)| *kept = more);
}

/// Counts the findings of each case as checks. How much went wrong depends on the race, so that is an
/// outcome, and a known failure diffs clean.
fn report(label: &Label, cases: impl Iterator<Item = (impl std::fmt::Display, Vec<Finding>)>) -> Findings {
    let mut checks = Checks::new(label);
    let mut outcomes = Vec::new();
    for (case, findings) in cases {
        for Finding { wrong, what } in findings {
            let what = || format!("{case}: {what}");
            checks.equal((wrong > 0).into(), 0, what);
            outcomes.extend((wrong > 0).then(|| OutcomeCount { outcome: what(), count: wrong, forbidden: true }));
        }
    }
    Findings { outcomes, ..checks.finish() }
}
