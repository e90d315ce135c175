//! A run's results, and the folder of Parquet files that holds them. `docs/report.md` has the columns.

mod checksum;
mod findings;
mod folder;
mod label;
mod loaded;
mod parquet;
mod read;
mod rows;
mod version1;
mod waiver;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use findings::{Findings, Outcome};
pub use folder::{claim_folder, new_run_id};
pub use label::{Label, Numeric, Reference};
pub use loaded::{Loaded, LoadedKind, LoadedSet};
pub use parquet::{Row, read_table, write_table};
pub use rows::{ABSENT, Operands, SummaryRow};

pub use waiver::WaiverUse;

use crate::Exit;
use crate::sweep::Tally;

/// Raise it with any change that an older reader would misread, and keep reading every older one.
pub const SCHEMA_VERSION: u32 = 2;

#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    pub run: Run,
    pub sweeps: Vec<SweepResult>,
    pub waivers: Vec<WaiverUse>,
    /// What had been loaded by the time that its sweeps finished. A report of version 1 has no such record.
    pub loaded: LoadedSet,
}

/// The row of `run.parquet`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub run_id: String,
    pub schema_version: u32,
    /// When it began, in UTC.
    pub time: chrono::DateTime<chrono::Utc>,
    pub command: String,
    /// Whether the run reached its end. Its sweeps may still hold errors.
    pub complete: bool,
    pub seconds: f64,
    /// Counted from 1.
    pub shard: u64,
    pub shards: u64,
    /// Covers every sweep of every shard, and the waivers.
    pub plan_hash: String,
    pub plan_sweeps: u64,
    #[serde(flatten)]
    pub environment: Environment,
}

/// The machine. What a run did not use is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Environment {
    pub tool_version: String,
    pub cpu: String,
    pub cpu_features: String,
    pub gpu: String,
    pub gpu_arch: String,
    pub driver: String,
    pub nvrtc: String,
    pub headers: String,
    pub cccl: String,
}

/// Something that is not as it was.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    pub what: String,
    pub old: String,
    pub new: String,
}

impl std::fmt::Display for Difference {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let shown = |text: &str| if text.is_empty() { "(none)".to_owned() } else { text.to_owned() };
        write!(f, "{}: {} -> {}", self.what, shown(&self.old), shown(&self.new))
    }
}

impl Environment {
    pub fn fields(&self) -> [(&'static str, &String); 9] {
        let Self { tool_version, cpu, cpu_features, gpu, gpu_arch, driver, nvrtc, headers, cccl } = self;
        [
            ("ulpsweep", tool_version),
            ("CPU", cpu),
            ("CPU features", cpu_features),
            ("GPU", gpu),
            ("GPU architecture", gpu_arch),
            ("driver", driver),
            ("NVRTC", nvrtc),
            ("CUDA headers", headers),
            ("CCCL", cccl),
        ]
    }

    pub fn differences(&self, new: &Self) -> Vec<Difference> {
        let pairs = self.fields().into_iter().zip(new.fields()).filter(|(old, new)| old != new);
        pairs
            .map(|((what, old), (_, new))| Difference { what: what.into(), old: old.clone(), new: new.clone() })
            .collect()
    }

    /// The differences that keep parts of a run from being one run. A cluster's nodes may differ in their
    /// CPUs, since the reference does not depend on the CPU.
    pub fn conflict(&self, new: &Self) -> Option<Difference> {
        self.differences(new).into_iter().find(|difference| !difference.what.starts_with("CPU"))
    }
}

/// From the worst to the best, which is the order in which they are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Fail,
    Error,
    Inconclusive,
    Skipped,
    /// All that would fail is covered by waivers.
    Waived,
    Within,
    Pass,
}

impl Status {
    /// Whether the sweep reached a verdict on its inputs.
    pub fn is_judged(self) -> bool {
        !matches!(self, Self::Error | Self::Inconclusive | Self::Skipped)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SweepResult {
    pub label: Label,
    /// Its place in the whole plan.
    pub position: u64,
    /// The tiles that this run was to cover: all of them, unless it is a shard.
    pub tiles: Range<u64>,
    /// [`Status::Skipped`] or [`Status::Error`], and why.
    pub stop: Option<(Status, String)>,
    pub code_hash: String,
    pub seconds: f64,
    pub findings: Findings,
    /// The explanation that fits its differences, if any does.
    pub diagnosis: String,
}

impl SweepResult {
    /// One result for runs of tiles that follow one another. A part that has no verdict leaves the whole without one.
    pub fn joined(parts: &[Self]) -> Self {
        let first = &parts[0];
        let findings = || parts.iter().map(|part| &part.findings);
        Self {
            label: first.label.clone(),
            position: first.position,
            tiles: first.tiles.start..parts[parts.len() - 1].tiles.end,
            stop: parts.iter().filter_map(|part| part.stop.clone()).min(),
            code_hash: parts.iter().map(|part| part.code_hash.clone()).max().unwrap_or_default(),
            seconds: parts.iter().map(|part| part.seconds).sum(),
            findings: Findings {
                outcomes: findings().flat_map(|part| part.outcomes.clone()).collect(),
                inconclusive: findings().find_map(|part| part.inconclusive.clone()),
                tally: Tally::merged(findings().map(|part| part.tally.clone()), first.label.planned),
            },
            diagnosis: String::new(),
        }
    }

    pub fn status(&self) -> Status {
        let counts = &self.findings.tally.counts;
        match &self.stop {
            Some((status, _)) => *status,
            None if counts.failing > 0 => Status::Fail,
            None if self.findings.inconclusive.is_some() => Status::Inconclusive,
            None if counts.waived > 0 => Status::Waived,
            None if counts.differing > 0 => Status::Within,
            None => Status::Pass,
        }
    }

    pub fn reason(&self) -> &str {
        self.stop.as_ref().map(|(_, reason)| reason).or(self.findings.inconclusive.as_ref()).map_or("", String::as_str)
    }
}

impl Report {
    pub fn count(&self, status: Status) -> usize {
        self.sweeps.iter().filter(|sweep| sweep.status() == status).count()
    }

    /// How many inputs and checks were not judged.
    pub fn undecided(&self) -> u64 {
        self.sweeps.iter().map(|sweep| sweep.findings.tally.counts.undecided).fold(0, u64::saturating_add)
    }

    /// The verdict in a word or two, and the exit code that goes with it.
    pub fn verdict(&self) -> (&'static str, Exit) {
        match () {
            _ if !self.run.complete => ("incomplete", Exit::Unfinished),
            _ if self.count(Status::Error) > 0 => ("error", Exit::Unfinished),
            _ if self.count(Status::Fail) > 0 => ("fail", Exit::Failed),
            _ if self.undecided() > 0 => ("inconclusive", Exit::Unfinished),
            // One shard may have nothing to do; the merged report is held to this.
            _ if self.run.shards == 1 && !self.sweeps.iter().any(|sweep| sweep.status().is_judged()) => {
                ("nothing verified", Exit::Unfinished)
            }
            _ => ("pass", Exit::Clean),
        }
    }

    /// The waivers that covered nothing. One shard cannot tell, nor can a run in which the op's sweeps have no verdict.
    pub fn stale_waivers(&self) -> impl Iterator<Item = &WaiverUse> {
        let untried = |waiver: &WaiverUse| {
            let mut sweeps = self.sweeps.iter().filter(|sweep| sweep.label.op == waiver.op).peekable();
            sweeps.peek().is_some() && sweeps.all(|sweep| sweep.stop.is_some())
        };
        let can_tell = self.run.complete && self.run.shards == 1;
        self.waivers
            .iter()
            .filter(move |waiver| can_tell && waiver.matched == 0 && !waiver.optional && !untried(waiver))
    }
}
