//! The rows module: a function that acts along a row, such as a softmax or a norm. `sweep::rows` has its inputs and its oracle.
//!
//! | file | job |
//! | --- | --- |
//! | `plan` | makes the sweeps from a matrix |
//! | `label` | what a report says of a sweep, and the way back from that |
//! | `sweep` | opens the subjects, and runs them |
//! | `eval` | replays single rows |

mod eval;
mod label;
mod plan;
mod sweep;

pub use label::label;

use super::Module;
use crate::float::FORMATS;
use crate::reference::ROW_OPS;
use crate::subject::OptionGroup::*;

pub const MODULE: Module = Module {
    name: "rows",
    about: "your softmax, norm, sum or scan, on every value in rows of many lengths",
    ops: || ROW_OPS.iter().map(|op| op.name.into()).collect(),
    formats: || FORMATS.iter().filter(|own| own.is_operand() && !own.is_scale()).map(|own| own.name.into()).collect(),
    reads: &[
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
    ],
    reads_for_any_subject: &[],
    is_implied: plan::is_implied,
    plan: plan::plan,
    diagnose: label::diagnose,
    evaluator: Some(eval::evaluator),
};
