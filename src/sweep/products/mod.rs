//! Sweeps of matrix products, and of formulas that follow one.
//!
//! An input is one element of a result. Each row of the left matrix is made from one value and each column of the right
//! one from another, so one call tries millions of pairs. [`shaped`](super::shaped) has what is shared with rows.
//!
//! | file | job |
//! | --- | --- |
//! | `space` | the tiles that each length gets, and their shapes |
//! | `patterns`, `factors` | the operands that a tile stands for; their arrays |
//! | `elements` | the verdict on one element |
//! | `blocks`, `screen` | sum up the verdicts on a large tile, block by block; the fast way to see that a row matches |
//! | `remote` | has a judge on a device do that, and checks what it says |
//! | `oracle`, `check` | call the subjects, and count the elements |
//! | `accumulation` | measures how a subject adds |
//! | `diagnosis`, `models` | the fault that fits, and the compute type that passes |

mod accumulation;
mod blocks;
mod check;
mod diagnosis;
mod elements;
mod factors;
mod models;
mod oracle;
mod patterns;
mod remote;
mod screen;
mod space;
#[cfg(test)]
mod tests;

pub use blocks::{BLOCK_SIDE, Block, Ranked, SortKey, SortSummary, Summary};
pub use check::ProductCheck;
pub use remote::{Grid, RemoteJudge, RemoteResults};

use super::shaped::Family;
use crate::reference::ProductFunction;

pub const FAMILY: Family = Family {
    name: "products",
    unit: "outputs",
    ops: || vec![ProductFunction::OP.into()],
    operands_of_op: 2,
    has_pairs: true,
    checks: |setup| Ok(vec![Box::new(ProductCheck::new(setup)?)]),
};
