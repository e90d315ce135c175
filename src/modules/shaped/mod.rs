//! What the modules of rows, products and attention share. Each of them gives its [`Family`](crate::sweep::shaped::Family).
//!
//! | file | job |
//! | --- | --- |
//! | `plan` | makes the sweeps from a matrix |
//! | `label` | what a report says of a sweep, and the way back from that |
//! | `sweep` | opens the subjects, and runs them |
//! | `eval` | replays single inputs |

mod eval;
mod label;
mod plan;
mod sweep;

pub(super) use eval::evaluator;
pub(super) use label::diagnose;
pub use label::label;
pub(super) use plan::{names_an_op, plan};

use crate::float::FORMATS;
use crate::subject::OptionGroup::{self, *};

pub(super) const READS: &[OptionGroup] = &[
    Function,
    Operands,
    Parameters,
    Rows,
    Range,
    OwnSubject,
    Rule,
    ComputeType,
    Flags,
    Preprocessor,
    Include,
    Arch,
    Python,
];

pub(super) fn formats() -> Vec<String> {
    FORMATS.iter().filter(|own| own.is_operand() && !own.is_scale()).map(|own| own.name.into()).collect()
}
