//! What a module is asked for, with every name and subject parsed. Each combination that exists is a sweep.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::WaiverEntry;
use crate::backend::Launch;
use crate::float::{Direction, Format, HALVES};
use crate::gpu_judge::Choice;
use crate::reference::{Declared, usual_format};
use crate::subject::{Options, Subject};
use crate::sweep::{InputRange, Rule};
use crate::{Error, Result};

/// An empty list stands for the module's default.
#[derive(Clone, Default)]
pub struct Matrix<'a> {
    /// These two are names, since each module has ops and types of its own.
    pub ops: Vec<String>,
    pub formats: Vec<String>,
    /// The formats that a conversion goes to.
    pub targets: Vec<Format>,
    pub directions: Vec<Direction>,
    pub saturate: bool,
    /// Whether fma gets all of its inputs.
    pub exhaustive: bool,
    /// The definition of the user's own op.
    pub formula: Option<String>,
    pub operands: Vec<Declared>,
    pub results: Vec<Declared>,
    /// The name of the operand that each op is differentiated by.
    pub gradient: Option<String>,
    /// How many operands the ops have, if their names need not be ours.
    pub arity: Option<u32>,
    /// The lengths of rows, as they were typed.
    pub lengths: Option<String>,
    pub multiple_of: Option<u32>,
    /// The names of the operands that have one value for each column.
    pub per_column: Vec<String>,
    /// The scale of the whole tensor in NVFP4.
    pub tensor_scale: Option<f64>,
    /// How many elements share a scale, as it was typed.
    pub block: Option<String>,
    pub range: Option<InputRange>,
    /// The item sizes of the vsmem module, as they were typed.
    pub sizes: Option<String>,
    /// The subjects that the user named. [`Matrix::subjects`] adds the default.
    pub named_subjects: Vec<Subject>,
    /// The reference, unless it is the exact one.
    pub against: Option<Subject>,
    /// [`Matrix::options`] completes these.
    pub options: Options,
    /// Flags that were given beside a suite, which are for its CUDA sweeps and not for the host's compiler.
    pub cuda_flags: Vec<String>,
    pub launches: Vec<Launch>,
    pub rule: RuleChoice,
    /// It supplies the range, the tolerances and the layouts that were not given.
    pub preset: Option<Preset>,
    pub judge: Choice,
    /// Who promises the tolerance.
    pub source: String,
    /// The suite's waivers, which any matrix may use.
    pub waivers: &'a [WaiverEntry],
    pub own_waivers: OwnWaivers,
}

/// The waivers that `--waive` gives to one matrix alone.
#[derive(Clone, Default)]
pub struct OwnWaivers {
    /// The place of the first among all waivers of the run.
    pub first_index: usize,
    pub entries: Vec<WaiverEntry>,
}

#[derive(Clone, Default)]
pub struct RuleChoice {
    /// The rule, but for its tolerance, which depends on the op.
    pub rest: Rule,
    /// The tolerance of every op that `of_ops` does not have.
    pub tolerance: Option<u32>,
    pub of_ops: BTreeMap<String, u32>,
    /// Whether `--zero sign` was given, which a preset must not undo.
    pub keeps_zero_sign: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    /// For kernels that compute in f32 and round once
    Ml,
}

impl Matrix<'_> {
    /// The subjects that were named, or else `cpu` and `cuda`, less one that would only be compared with itself.
    pub fn subjects(&self) -> Vec<Subject> {
        if !self.named_subjects.is_empty() {
            return self.named_subjects.clone();
        }
        // Flags go to the subject alone, which then differs from the reference.
        let has_flags = !self.options.compiler.flags.is_empty() || !self.cuda_flags.is_empty();
        let is_itself =
            |subject: &Subject| self.against.as_ref() == Some(subject) && !(has_flags && subject.runs_on_gpu());
        [Subject::CPU, Subject::CUDA].into_iter().filter(|subject| !is_itself(subject)).collect()
    }

    /// Those of f16 and bf16 that were asked for. A range need make sense only in these.
    pub fn halves(&self) -> Vec<Format> {
        let is_named = |format: &Format| self.formats.is_empty() || self.formats.iter().any(|name| name == format.name);
        HALVES.into_iter().filter(is_named).collect()
    }

    /// The formats that the sweeps of these operands are listed under.
    pub fn formats_of(&self, operands: &[Declared]) -> Result<Vec<Format>> {
        let all: Option<Vec<Format>> = operands.iter().map(|operand| operand.format).collect();
        match all.filter(|all| !all.is_empty()).map(|all| usual_format(&all)) {
            Some(usual) if self.formats.iter().all(|name| name == usual.name) => Ok(vec![usual]),
            Some(_) => Err(Error::Usage(
                "every operand has its own format, so --format has none to give; --to gives the result's".into(),
            )),
            None if self.formats.is_empty() => Ok(HALVES.into()),
            None => self.formats.iter().map(|name| Format::named(name)).collect(),
        }
    }

    /// What the range adds to the command that replays a sweep.
    pub fn range_option(&self) -> Option<String> {
        self.range.clone().map(|range| format!("--range={}", String::from(range)))
    }

    pub fn launches_or(&self, default: &[Launch]) -> Vec<Launch> {
        if self.launches.is_empty() { default.to_vec() } else { self.launches.clone() }
    }

    /// The options of a kernel that is launched in this way.
    pub fn options(&self, launch: Launch) -> Options {
        let mut options = self.options.clone();
        options.compiler.flags.extend_from_slice(&self.cuda_flags);
        options.gpu.launch = launch;
        options
    }
}
