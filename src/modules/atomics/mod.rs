//! The atomics module. `docs/atomics.md` says what each scenario proves.
//!
//! - `values`: one half-precision atomic on every pair of a cell and an operand.
//! - `contention`: many threads on one cell, whose returned values must fit one serial order.
//! - `litmus`: outcomes that a memory order forbids, beside a relaxed control.

mod contention;
mod litmus;
mod threads;
mod unit;
mod values;

use crate::cuda::{Build, Launch};
use crate::plan::{Label, Module, Selection, Sweep, WaiverEntry};
use crate::subject::{Options, Subject};
use crate::{Result, scenario};

pub const MODULE: Module = Module {
    name: "atomics",
    about: "atomics on every value, under contention, and in litmus tests",
    ops: || values::ops().chain(contention::ops()).chain(litmus::ops()).collect(),
    formats: || contention::formats().collect(),
    options: &["range", "flag", "flag_sets", "include_dir", "macro", "arch", "launch"],
    plan,
};

type Sweeps = Vec<Box<dyn Sweep>>;

fn plan(selection: &Selection, waivers: &[WaiverEntry]) -> Result<Sweeps> {
    // Only the value sweeps have inputs for a range to choose from.
    let scenarios = selection.range.is_none();
    let mut sweeps = Sweeps::new();
    for subject in selection.subjects_or_default()? {
        let sites = match subject {
            Subject::Cpu => vec![Site::Cpu],
            Subject::Cuda => {
                let site = |launch| Site::Cuda(selection.options(launch).for_subjects(&[&subject]).into());
                selection.launches_or(&[Launch::Host]).into_iter().map(site).collect()
            }
            _ => Vec::new(),
        };
        for site in sites {
            sweeps.extend(values::plan(&site, selection, waivers)?);
            if scenarios {
                sweeps.extend(contention::plan(&site).into_iter().chain(litmus::plan(&site)));
            }
        }
    }
    Ok(sweeps)
}

/// Every translation unit of the module.
pub fn builds(options: &Options) -> Result<Vec<Build>> {
    let units = [values::unit(options), litmus::unit(options)].into_iter().chain(contention::units(options));
    units.map(|unit| unit.build()).collect()
}

/// The translation unit that all litmus sweeps share.
pub fn litmus_build(options: &Options) -> Result<Build> {
    litmus::unit(options).build()
}

/// Where a sweep runs.
enum Site {
    Cpu,
    Cuda(Box<Options>),
}

impl Site {
    /// The label of a scenario that makes `checks` checks. `more` goes into the command that replays it.
    fn label(&self, op: &str, format: &str, variant: &str, checks: usize, more: Option<String>) -> Label {
        let (subject, options, launch) = match self {
            Self::Cpu => (Subject::Cpu, &Options::default(), String::new()),
            Self::Cuda(options) => (Subject::Cuda, &**options, options.launch.to_string()),
        };
        let label = Label {
            module: MODULE.name.into(),
            op: op.into(),
            format: format.into(),
            variant: variant.into(),
            reference: "exact".into(),
            launch,
            planned: checks as u64,
            ..Label::default()
        };
        scenario::label(label, &subject, options, more)
    }
}
