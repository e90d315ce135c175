//! The numeric module: one subject on one op and format, against the exact reference or another subject.

mod diagnosis;
mod eval;
mod exhaustive;
mod functions;
mod interface;
mod label;
mod plan;
mod results;
mod stochastic;
mod sweep;

pub use diagnosis::diagnose;
use functions::functions;
pub use label::{findings, label};
pub use stochastic::{frequency_findings, frequency_label};

use super::Module;
use crate::float::FORMATS;
use crate::reference::CATALOGUE;
use crate::report::ELEMENTWISE_MODULE;
use crate::subject::OptionGroup::*;

pub const MODULE: Module = Module {
    name: ELEMENTWISE_MODULE,
    about: "an op on every input, against the correctly rounded result",
    ops: || CATALOGUE.iter().map(|op| op.name.into()).collect(),
    formats: || FORMATS.iter().map(|format| format.name.into()).collect(),
    reads: &[
        Function,
        Operands,
        Parameters,
        Range,
        OwnSubject,
        Rule,
        ComputeType,
        Preset,
        Flags,
        Preprocessor,
        Include,
        Arch,
        Launch,
        Python,
        Layouts,
    ],
    reads_for_any_subject: &[],
    is_implied: |_| false,
    plan: plan::plan,
    diagnose: |label, findings| diagnose(label, &findings.tally),
    evaluator: Some(eval::evaluator),
};
