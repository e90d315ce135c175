//! Judges a subject's results where they are, on the card. `docs/judging.md` says what is trusted and what is checked.
//!
//! The kernels are in `kernels/judge/`. One predicts the reference and lists the suspects, and another counts them.
//!
//! | to find | read |
//! | --- | --- |
//! | which sweeps are judged here | [`Choice`] and [`Plan`] |
//! | what a subject must do | [`Resident`] |
//! | a sweep, batch by batch; and all of fma | `tiles` and `clerk`; [`FusedFma`] |
//! | what certifies a tile's predictions | [`digests`] |
//! | how counts become a tally, and how they are checked | `books` and `counting` |
//! | what the CPU does with the tiles that cross the link | `crossing` |
//! | how the kept rows are found | `shortlist` |
//! | the kernels' source, memory and parameters | [`Kernels`], `desk` and `wire` |

mod books;
mod clerk;
mod counting;
mod crossing;
mod desk;
pub mod digests;
mod fused;
mod kernels;
mod plan;
mod resident;
mod shortlist;
mod tiles;
mod wire;

pub use desk::Desk;
pub use fused::FusedFma;
pub use kernels::Kernels;
pub use plan::{Choice, Plan};
pub use resident::{Batch, Resident};
pub use tiles::{CardJudge, Judged};
pub use wire::{Axes, BATCH_INPUTS, Rule};

use crate::Error;

/// The error for anything that the card says and the CPU can refute. Such a sweep has no verdict.
fn distrust(why: impl std::fmt::Display) -> Error {
    Error::Unfinished(format!(
        "the card's judge cannot be trusted: {why}. The subject may write outside its output; try --judge cpu"
    ))
}

/// A number that differs from run to run, so that nightly runs check ever more tiles.
fn random() -> u64 {
    use std::hash::BuildHasher;
    std::hash::RandomState::new().hash_one(())
}
