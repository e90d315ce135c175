//! Judges a subject's results where they are, on the GPU. `docs/judging.md` says what is trusted and what is checked.
//!
//! The kernels are in `kernels/judge/`. The *screen* predicts the reference and lists the *suspects*, which are the
//! results that differ from it. The *tally* counts the suspects, and returns the *candidates* for the report's rows.
//!
//! | to find | read |
//! | --- | --- |
//! | which sweeps are judged here | [`Choice`] and [`Plan`] |
//! | what a subject must do | [`Resident`] |
//! | a sweep, batch by batch; and all of fma | `tiles`, `batches` and `screening`; [`FusedFma`] |
//! | what certifies a tile's predictions | [`digests`] |
//! | which formulas the GPU encloses, and how its results are checked | `formula` |
//! | how counts become a tally, and how they are checked | `accumulator` and `counting` |
//! | the tiles that the CPU judges | `cpu_tiles` |
//! | how the kept rows are found | `shortlist` |
//! | the kernels' source, memory and parameters | [`Kernels`], `workspace` and `wire` |
//! | the judge of a matrix product | [`ProductPlan`], `product` and `product_wire` |

mod accumulator;
mod batches;
mod counting;
mod cpu_tiles;
pub mod digests;
mod formula;
mod fused;
mod kernels;
mod plan;
mod product;
mod product_plan;
mod product_wire;
mod resident;
mod screening;
mod shortlist;
mod tiles;
mod wire;
mod workspace;

pub use fused::FusedFma;
pub use kernels::{Basis, Kernels};
pub use plan::{Choice, Plan};
pub use product_plan::ProductPlan;
pub use product_wire::ProductRule;
pub use resident::{Batch, Process, Residence, Resident, ResidentProduct, ResidentResult};
pub use tiles::{GpuJudge, Judged};
pub use wire::{Axes, BATCH_INPUTS, Rule};
pub use workspace::Workspace;

use crate::Error;

/// The error for a result of the GPU's that fails a check on the CPU. Such a sweep has no verdict.
fn distrust(why: impl std::fmt::Display) -> Error {
    Error::Unfinished(format!(
        "the GPU's judge cannot be trusted: {why}. The subject may write outside its output; try --judge cpu"
    ))
}

/// A number that differs from run to run, so that nightly runs check ever more tiles.
fn random() -> u64 {
    use std::hash::BuildHasher;
    std::hash::RandomState::new().hash_one(())
}
