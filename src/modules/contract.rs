//! What a family of sweeps must provide. Reports, diffs, shards and resuming then work for it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Selection, WaiverEntry};
use crate::Result;
use crate::cuda::Build;
use crate::hash::mix;
use crate::sweep::{Class, Mismatch, Recorder, Tally, Verdict};

pub static MODULES: &[Module] =
    &[crate::numeric::MODULE, crate::atomics::MODULE, crate::hetero::MODULE, crate::vsmem::MODULE];

type Planner = fn(&Selection, &[WaiverEntry]) -> Result<Vec<Box<dyn Sweep>>>;

pub struct Module {
    pub name: &'static str,
    pub about: &'static str,
    /// The names that `--op` and `--format` take.
    pub ops: fn() -> Vec<String>,
    pub formats: fn() -> Vec<String>,
    /// The keys of [`Selection`] that it reads, beyond module, op, format and on. A key that no chosen
    /// module reads is refused.
    pub options: &'static [&'static str],
    /// Its sweeps for a selection. It must be quick and touch neither files nor the GPU. It may give more
    /// ops, formats and subjects than were asked for: they are filtered afterwards.
    pub plan: Planner,
}

/// What a sweep cannot run without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Needs {
    Nothing,
    /// NVRTC and the CUDA headers.
    Toolkit,
    /// A GPU, and the toolkit.
    Gpu,
}

/// Takes each count of inputs that have been checked.
pub type Progress<'a> = &'a (dyn Fn(u64) + Sync);

/// One row of the summary. `prepare` and `run` are called in a worker process, under a time limit.
pub trait Sweep: Send + Sync {
    fn label(&self) -> &Label;

    fn needs(&self) -> Needs;

    /// Whether the user's code opens the chosen GPU by itself, so that the run should record which it is.
    fn opens_gpu(&self) -> bool {
        false
    }

    /// What stands for the user's libraries that each side loads. A worker that has loaded others does not get it.
    fn linkages(&self) -> Vec<String> {
        Vec::new()
    }

    /// Why it waives some of its own failures, if it knows of a fault in its subject.
    fn known_fault(&self) -> Option<&'static str> {
        None
    }

    /// What it has NVRTC compile, so that this can be tried without a GPU.
    fn builds(&self) -> Result<Vec<Build>> {
        Ok(Vec::new())
    }

    /// Compiles or opens what the sweep runs, and gives a hash of it. All sweeps of a run are prepared
    /// in parallel before any runs. Keep the work for `run`, which may also be called without this.
    fn prepare(&self) -> Result<String>;

    /// Runs some of `0..label.tiles`. [`Error::Unsupported`](crate::Error::Unsupported) makes a `skipped`
    /// row, and any other error an `error` row.
    fn run(&self, tiles: Range<u64>, progress: Progress) -> Result<Findings>;
}

/// What is known of a sweep before it runs. Each field is a column of `summary.parquet`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Label {
    /// Unique in a run and stable across runs; [`Label::named`] makes it.
    pub sweep: String,
    pub module: String,
    pub op: String,
    pub format: String,
    pub result_format: String,
    /// These three are empty or false outside the numeric module.
    pub rounding: String,
    pub saturate: bool,
    pub range: String,
    /// What tells apart sweeps of one op and format, such as a range or a memory space.
    pub variant: String,
    pub subject: String,
    pub reference: String,
    /// Empty where no kernel is launched.
    pub launch: String,
    pub flags: String,
    pub tolerance: u32,
    /// The options that change the rule, such as `--ftz`.
    pub rule: String,
    /// Who promises the tolerance.
    pub source: String,
    /// How many operands its mismatches have: 0 for a scenario.
    pub arity: u32,
    /// How many inputs, or checks, a whole run of it counts. Any other count is an error, or inconclusive.
    pub planned: u64,
    /// How many inputs exist, or 0 if they cannot all be tried.
    pub domain: u64,
    pub tiles: u64,
    /// The command that runs it again; for `ulpsweep eval`, the operands go after it.
    pub replay: String,
}

impl Label {
    /// Fills in `sweep` from the other fields, such as `numeric/sin/bf16/cuda[--use_fast_math]`.
    pub fn named(mut self) -> Self {
        let parts = [&self.module, &self.op, &self.format, &self.variant, &self.subject];
        self.sweep =
            parts.map(String::as_str).into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/");
        if !self.flags.is_empty() {
            self.sweep += &format!("[{}]", self.flags);
        }
        if !["", "host"].contains(&&*self.launch) {
            self.sweep += &format!("@{}", self.launch);
        }
        if self.module == "numeric" && self.reference != "exact" {
            self.sweep += &format!(" against {}", self.reference);
        }
        self
    }
}

/// What running a sweep, or some of its tiles, found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    pub tally: Tally,
    /// Counts that may vary from run to run, such as those of a litmus test. `diff` ignores them.
    pub outcomes: Vec<Outcome>,
    /// Why finding no failure proves nothing.
    pub inconclusive: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub outcome: String,
    pub count: u64,
    pub forbidden: bool,
}

impl Findings {
    /// Says that the checks passed without meeting what they are there to test, which keeps the run from passing.
    pub fn leave_undecided(&mut self, why: &str) {
        self.tally.counts.undecided = self.tally.counts.inputs;
        self.inconclusive = Some(why.into());
    }

    /// Whether it counts what a whole run of the sweep must. Only a stated doubt excuses counting less.
    pub fn covers(&self, label: &Label) -> bool {
        let inputs = self.tally.counts.inputs;
        inputs == label.planned || inputs < label.planned && self.inconclusive.is_some()
    }
}

impl From<Tally> for Findings {
    fn from(tally: Tally) -> Self {
        Self { tally, ..Self::default() }
    }
}

/// Counts the checks of a scenario, which is a sweep of one tile. Check number i is its input i, so the
/// checks must come in the same order in every run.
pub struct Checks {
    recorder: Recorder,
    next: u64,
}

impl Checks {
    pub fn new(label: &Label) -> Self {
        let mut recorder = Recorder::new(label.planned);
        recorder.enter_tile(0..label.planned.max(1));
        Self { recorder, next: 0 }
    }

    /// One check. If `got` is not `want`, it fails with class `value`, and `what` says what was checked.
    pub fn equal(&mut self, got: u64, want: u64, what: impl FnOnce() -> String) {
        self.equal_or_waived(got, want, false, what);
    }

    /// As [`Checks::equal`], but if `waived`, a difference is counted without failing.
    pub fn equal_or_waived(&mut self, got: u64, want: u64, waived: bool, what: impl FnOnce() -> String) {
        let input = self.next;
        self.next += 1;
        self.recorder.count_inputs(1);
        if got != want {
            let verdict = Verdict { waived, ..Verdict::unmeasured(Class::Value) };
            let row = || Mismatch { input, operands: [0; 3], got, want, verdict, uneven: false, detail: what() };
            self.recorder.record(input, mix(got) ^ want, verdict, false, row);
        }
    }

    pub fn finish(self) -> Findings {
        self.recorder.finish().into()
    }
}
