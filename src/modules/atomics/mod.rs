//! The atomics module. `docs/atomics.md` says what each scenario proves.
//!
//! - `values`: one half-precision atomic on every pair of a cell and an operand.
//! - `contention`: many threads on one cell, whose returned values must fit one serial order.
//! - `litmus`: outcomes that a memory order forbids, beside a relaxed control.
//! - `own`: the first two, for the user's own atomic.

mod contention;
mod kernels;
mod litmus;
mod own;
mod threads;
mod values;

use crate::backend::Launch;
use crate::backend::cuda::{Build, Cuda, Recipe};
use crate::modules::{Matrix, Module, Sweeps, scenario};
use crate::report::Label;
use crate::subject::{OptionGroup, Options, Subject};
use crate::{Error, Result};

pub const MODULE: Module = Module {
    name: "atomics",
    about: "atomics on every value, under contention, and in litmus tests",
    ops: || values::ops().chain(contention::ops()).chain(litmus::ops()).collect(),
    formats: || contention::formats().collect(),
    reads: &[
        OptionGroup::OwnSubject,
        OptionGroup::Include,
        OptionGroup::Range,
        OptionGroup::Flags,
        OptionGroup::Preprocessor,
        OptionGroup::Arch,
        OptionGroup::Launch,
    ],
    reads_for_any_subject: &[],
    is_implied: |_| false,
    plan,
    diagnose: |_, _| String::new(),
    evaluator: None,
};

fn plan(matrix: &Matrix) -> Result<Sweeps> {
    // Only the value sweeps have inputs for a range to choose from.
    let with_scenarios = matrix.range.is_none();
    let mut sweeps = Sweeps::new();
    for subject in matrix.subjects() {
        if subject.atomic().is_some() {
            sweeps.extend(own::plan(&subject, matrix)?);
        } else if subject.is_custom() {
            let kind = subject.kind.usage().name;
            return Err(Error::Usage(format!("--{kind} does not apply to the atomics module, which takes --atomic")));
        }
        let sites = match subject {
            _ if subject == Subject::CPU => vec![Site::Cpu],
            _ if subject == Subject::CUDA => {
                let site = |launch| Site::Cuda(matrix.options(launch).for_subjects(&[&subject]).into());
                matrix.launches_or(&[Launch::Host]).into_iter().map(site).collect()
            }
            _ => Vec::new(),
        };
        for site in sites {
            sweeps.extend(values::plan(&site, matrix)?);
            if with_scenarios {
                sweeps.extend(contention::plan(&site).into_iter().chain(litmus::plan(&site)));
            }
        }
    }
    Ok(sweeps)
}

/// Every translation unit of the module.
pub fn builds(cuda: &'static Cuda, options: &Options) -> Result<Vec<Build>> {
    let units = [values::unit(options), litmus::unit(options)].into_iter().chain(contention::units(options));
    units.map(|unit| unit.recipe.build(cuda)).collect()
}

/// Where a sweep runs.
enum Site {
    Cpu,
    Cuda(Box<Options>),
}

impl Site {
    /// The label of a scenario that makes `checks` checks. `more` goes into the command that replays it.
    fn label(&self, op: &str, format: &str, variant: &str, checks: usize, more: Option<String>) -> Label {
        let launch = match self {
            Self::Cpu => String::new(),
            Self::Cuda(options) => options.gpu.launch.to_string(),
        };
        let label = Label {
            module: MODULE.name.into(),
            op: op.into(),
            format: format.into(),
            variant: variant.into(),
            launch,
            planned: checks as u64,
            ..Label::default()
        };
        match self {
            Self::Cpu => scenario::label(label, &Subject::CPU, &Options::default(), more),
            Self::Cuda(options) => scenario::label(label, &Subject::CUDA, options, more),
        }
    }
}
