//! A run's results, and the folder of Parquet files that holds them. `docs/report.md` has the columns.
//!
//! A [`Report`] is in memory with all its rows. A [`StoredReport`] fetches them one sweep at a time. Code that only
//! reads takes either, as a [`ReportSource`].

mod brief;
mod checksum;
mod decode;
mod details;
mod environment;
mod files;
mod findings;
mod folder;
mod label;
mod loaded;
mod parquet;
mod read;
mod result;
mod rows;
mod source;
mod version1;
mod waiver;

use serde::{Deserialize, Serialize};

pub use brief::Brief;
pub use decode::{any_row, read_table};
pub use environment::{Environment, Setting, SettingChange};
pub use findings::{Findings, JudgedOn, OutcomeCount};
pub use folder::{claim_folder, new_run_id};
pub use label::{ELEMENTWISE_MODULE, Label, Numeric, Reference};
pub use loaded::{Loaded, LoadedKind, LoadedSet};
pub use parquet::{Row, try_write_table, write_table};
pub use read::StoredReport;
pub use result::{Status, SweepResult};
pub use rows::{ABSENT, OperandColumns, SummaryRow};
pub use source::ReportSource;
pub use waiver::WaiverUse;

use crate::Exit;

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
    /// When the run began, in UTC.
    pub time: chrono::DateTime<chrono::Utc>,
    pub command: String,
    /// Whether the run reached its end. Its sweeps may still hold errors.
    pub complete: bool,
    pub seconds: f64,
    /// Which shard this is, counted from 1.
    pub shard: u64,
    pub shards: u64,
    /// This hash covers every sweep of every shard, and the waivers.
    pub plan_hash: String,
    pub plan_sweeps: u64,
    #[serde(flatten)]
    pub environment: Environment,
}

/// The verdict on a whole run.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Conclusion {
    Incomplete,
    Error,
    Fail,
    Inconclusive,
    #[strum(to_string = "nothing verified")]
    NothingVerified,
    Pass,
}

impl Conclusion {
    pub fn exit(self) -> Exit {
        match self {
            Self::Pass => Exit::Clean,
            Self::Fail => Exit::Failed,
            Self::Incomplete | Self::Error | Self::Inconclusive | Self::NothingVerified => Exit::Unfinished,
        }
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

    /// Whether any sweep [has a gap](SweepResult::has_gap).
    pub fn has_gap(&self) -> bool {
        self.sweeps.iter().any(SweepResult::has_gap)
    }

    pub fn conclusion(&self) -> Conclusion {
        // One shard may have nothing to do, so only a whole run must have judged something.
        let judged_nothing = self.run.shards == 1 && !self.sweeps.iter().any(|sweep| sweep.status().is_judged());
        if !self.run.complete {
            Conclusion::Incomplete
        } else if self.count(Status::Error) > 0 {
            Conclusion::Error
        } else if self.count(Status::Fail) > 0 {
            Conclusion::Fail
        } else if self.has_gap() {
            Conclusion::Inconclusive
        } else if judged_nothing {
            Conclusion::NothingVerified
        } else {
            Conclusion::Pass
        }
    }

    /// The waivers that covered nothing. One shard cannot tell, nor can a run in which the op's sweeps have no verdict.
    pub fn stale_waivers(&self) -> impl Iterator<Item = &WaiverUse> {
        let untried = |waiver: &WaiverUse| {
            let mut sweeps =
                self.sweeps.iter().filter(|sweep| waiver.op.is_empty() || sweep.label.op == waiver.op).peekable();
            sweeps.peek().is_some() && sweeps.all(|sweep| sweep.stop.is_some())
        };
        let can_tell = self.run.complete && self.run.shards == 1;
        self.waivers
            .iter()
            .filter(move |waiver| can_tell && waiver.matched == 0 && !waiver.optional && !untried(waiver))
    }
}
