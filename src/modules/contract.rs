//! What a family of sweeps must provide: a [`Module`], and a [`Sweep`] for each row of the summary.

use std::ops::Range;

use super::Matrix;
use crate::backend::{Backend, DeviceCode, Needs};
use crate::float::Format;
use crate::reference::Signature;
use crate::report::{Findings, Label};
use crate::subject::OptionGroup;
use crate::sweep::{Evaluation, Progress};
use crate::{Error, Result};

pub type Sweeps = Vec<Box<dyn Sweep>>;

pub struct Module {
    pub name: &'static str,
    pub about: &'static str,
    /// The names that `--op` takes.
    pub ops: fn() -> Vec<String>,
    /// The names that `--format` takes.
    pub formats: fn() -> Vec<String>,
    /// The options that it reads, or passes on to the subjects that read them. Any other is refused.
    pub reads: &'static [OptionGroup],
    /// Those of `reads` that apply whatever the subject is.
    pub reads_for_any_subject: &'static [OptionGroup],
    /// Whether a matrix that names no module is for this one. The default module takes any that no other does.
    pub is_implied: fn(&Matrix) -> bool,
    /// Its sweeps for a matrix. It must be quick and touch neither files nor the GPU. It may give more ops, formats and
    /// subjects than were asked for, since they are filtered afterwards.
    pub plan: fn(&Matrix) -> Result<Sweeps>,
    /// Explains the differences that a whole sweep of it found. The text is empty if no explanation fits.
    pub diagnose: fn(&Label, &Findings) -> String,
    /// It is `None` if the module has no single inputs, so that a sweep is replayed whole.
    pub evaluator: Option<ChooseEvaluator>,
}

/// Gives an evaluator for each result of the one function that the matrices name.
pub type ChooseEvaluator = fn(&[Matrix]) -> Result<Vec<Box<dyn Evaluator>>>;

/// What `ulpsweep eval` must know in order to replay single inputs.
pub trait Evaluator {
    /// The format of the operand in this place. There is one for any place.
    fn operand_format(&self, place: usize) -> Format;

    /// Whether its operands are whole rows. It is then given the numbers of a
    /// [`RowInput`](crate::sweep::shaped::RowInput) in place of operands.
    fn takes_rows(&self) -> bool {
        false
    }

    /// What is computed from these operands. It fails if they are not an input.
    fn question(&self, operands: &[u64]) -> Result<Question>;

    /// The right result for operands that [`Evaluator::question`] has accepted.
    fn exact(&self, operands: &[u64]) -> Result<u64>;
}

/// What `ulpsweep eval` says of one input beside its results.
pub struct Question {
    pub op: String,
    pub signature: Signature,
    /// The op with its formats, such as `d/da exp f16`.
    pub title: String,
    /// The input in words, if it is not one value for each operand.
    pub input: Option<String>,
    /// Which results are right beside the reference's, if any.
    pub also_right: Option<String>,
}

/// The error for options that name more or less than one function to evaluate.
pub fn not_one_function() -> Error {
    let one = "one numeric --op, one --format that has it, for convert one --to, one value of a --param, and at most one subject";
    Error::Usage(format!("eval takes {one}"))
}

/// The methods that take a [`Backend`] are called in a worker process, under a time limit. The worker drops a sweep
/// once it has run, and with it all that the sweep has opened.
pub trait Sweep: Send + Sync {
    fn label(&self) -> &Label;

    fn needs(&self) -> Needs;

    /// Compiles or opens what the sweep runs, and gives a hash of it. All sweeps of a run are prepared in parallel
    /// before any runs. Keep the work for `run`, which may also be called without this.
    fn prepare(&self, backend: &'static Backend) -> Result<String>;

    /// Gives what `prepare` does, for a sweep whose turn is far off. It keeps nothing that only this sweep would use.
    fn prepare_and_release(&self, backend: &'static Backend) -> Result<String> {
        self.prepare(backend)
    }

    /// Runs some of `0..label.tiles`. [`Error::Unsupported`] makes a `skipped` row, and any other error an `error` row.
    fn run(&self, backend: &'static Backend, tiles: Range<u64>, progress: Progress) -> Result<Findings>;

    /// Whether it takes its findings from the run of the sweep before it. A shard then gets the same tiles of both.
    fn shares_previous_run(&self) -> bool {
        false
    }

    /// Runs one input, for `ulpsweep eval`.
    fn evaluate(&self, _backend: &'static Backend, _operands: &[u64]) -> Result<Evaluation> {
        Err(Error::Usage(format!("{} has no single inputs to evaluate", self.label().sweep)))
    }

    /// Whether the user's code opens the chosen GPU by itself, so that the run should record which it is.
    fn opens_gpu(&self, _backend: &'static Backend) -> bool {
        false
    }

    /// Whether compiler flags go to its kernel. They go to one side alone, which may be code for the host.
    fn flags_reach_gpu(&self) -> bool {
        true
    }

    /// A key for the user's libraries that each side loads. A worker that has loaded others does not get this sweep.
    fn linkages(&self) -> Vec<String> {
        Vec::new()
    }

    /// Why it waives some of its own failures, if it knows of a fault in its subject.
    fn known_fault(&self) -> Option<&'static str> {
        None
    }

    /// What it compiles for a GPU, so that compiling can be tried without a GPU.
    fn builds(&self, _backend: &'static Backend) -> Result<Vec<DeviceCode>> {
        Ok(Vec::new())
    }
}
