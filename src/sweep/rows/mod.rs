//! Sweeps of functions that act along a row, such as a softmax or a norm.
//!
//! An input is a row. It is a *pattern* with its two values `a` and `b`, and a length. [`shaped`](super::shaped) has what
//! is shared with products and attention.
//!
//! | file | job |
//! | --- | --- |
//! | `space` | the calls that each length gets, and the numbers of their rows |
//! | `patterns` | the row that a number stands for |
//! | `given` | rows that the user writes out |
//! | `arrays` | puts rows into a subject's arrays |
//! | `judge`, `checker` | the function with its rule; the verdict on one row |
//! | `oracle` | calls the subjects, and counts the rows |
//! | `diagnosis` | the fault that fits |

mod arrays;
mod checker;
mod diagnosis;
mod given;
mod judge;
mod oracle;
mod patterns;
mod space;

pub use judge::RowJudge;
pub use space::RowSpace;

use super::shaped::Family;
use crate::reference::ROW_OPS;

pub const FAMILY: Family = Family {
    name: "rows",
    unit: "rows",
    ops: || ROW_OPS.iter().map(|op| op.name.into()).collect(),
    operands_of_op: 1,
    has_pairs: false,
    checks: oracle::RowCheck::all,
};
