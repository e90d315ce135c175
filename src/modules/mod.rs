//! The families of sweeps. A [`Module`] turns a [`Matrix`] into [`Sweep`]s, and reports, diffs, shards and resuming then
//! work for it.
//!
//! To add one, implement [`Sweep`] in a folder of its own, and name it below.

pub mod atomics;
mod attention;
mod checks;
mod contract;
pub mod hetero;
mod matrix;
pub mod numeric;
mod products;
pub mod quantise;
mod rows;
mod scenario;
pub mod shaped;
mod sides;
pub mod vsmem;
mod waiver;

pub use checks::Checks;
pub use contract::{Evaluator, Module, Question, Sweep, Sweeps, not_one_function};
pub use matrix::{Matrix, OwnWaivers, Preset, RuleChoice};
pub use waiver::WaiverEntry;

/// Every module. The first is the default, and of the others the first that a matrix implies takes it.
pub static MODULES: &[Module] = &[
    numeric::MODULE,
    products::MODULE,
    attention::MODULE,
    rows::MODULE,
    quantise::MODULE,
    atomics::MODULE,
    hetero::MODULE,
    vsmem::MODULE,
];
