//! `summary.parquet`, which has one row for each sweep.

use arrow_schema::Field;
use serde::{Deserialize, Serialize};

use super::{ABSENT, OperandColumns, text_column};
use crate::report::label::LabelColumns;
use crate::report::{Findings, JudgedOn, Label, Row, Status, SweepResult};
use crate::sweep::{Counts, Distances, Statistics, Tally};

#[derive(Clone, Serialize, Deserialize)]
pub struct SummaryRow {
    pub run_id: String,
    #[serde(flatten)]
    pub label: Label,
    #[serde(flatten)]
    pub counts: Counts,
    #[serde(flatten)]
    pub measures: Measures,
    #[serde(flatten)]
    pub stats: StatisticsColumns,
}

/// The columns that come from a sweep's statistics. They are null for a scenario, and schema version 1 lacks them.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StatisticsColumns {
    above: Option<u64>,
    below: Option<u64>,
    max_abs: Option<f64>,
    max_rel: Option<f64>,
    /// The first input that has the greatest finite error. Some reports of schema version 2 lack it too.
    max_ulp_input: Option<i64>,
    would_pass: String,
}

impl StatisticsColumns {
    fn new(sweep: &SweepResult) -> Self {
        let tally = &sweep.findings.tally;
        let matches_everywhere = sweep.label.signature.is_some() && tally.counts.differing == 0 && sweep.stop.is_none();
        let distances =
            tally.stats.as_ref().map(|stats| stats.distances).or(matches_everywhere.then(Distances::default));
        Self {
            above: distances.map(|own| own.above),
            below: distances.map(|own| own.below),
            max_abs: distances.map(|own| own.max_abs),
            max_rel: distances.map(|own| own.max_rel),
            max_ulp_input: tally.loosest().filter(|_| distances.is_some()).map(|row| row.input as i64),
            would_pass: sweep.would_pass().unwrap_or_default(),
        }
    }

    /// The statistics, still without their histogram.
    fn stats(&self) -> Option<Statistics> {
        let distances =
            Distances { above: self.above?, below: self.below?, max_abs: self.max_abs?, max_rel: self.max_rel? };
        Some(Statistics { distances, ..Statistics::default() })
    }
}

/// The columns that are neither the sweep's label nor its counts.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Measures {
    pub status: Status,
    pub reason: String,
    pub diagnosis: String,
    pub exhaustive: bool,
    pub max_steps: i64,
    pub max_ulp: f64,
    pub worst_input: i64,
    pub worst_a_bits: i64,
    pub worst_b_bits: i64,
    pub worst_c_bits: i64,
    pub worst_got_bits: i64,
    pub worst_want_bits: i64,
    pub truncated: bool,
    pub seconds: f64,
    /// Reports from before the GPU could judge lack this column.
    #[serde(default)]
    pub judge: JudgedOn,
    /// Reports from before 0.4.0 lack this column.
    #[serde(default)]
    pub note: String,
    /// Reports from before 0.5.0 lack these two columns.
    #[serde(default)]
    pub versions: String,
    #[serde(default)]
    pub accumulation: String,
    pub code_hash: String,
    pub position: u64,
    pub first_tile: u64,
    pub end_tile: u64,
}

impl Row for SummaryRow {
    const FILE: &str = "summary.parquet";

    fn fields() -> Vec<Field> {
        [
            vec![text_column("run_id")],
            Self::fields_of::<LabelColumns>(),
            Self::fields_of::<Measures>(),
            Self::fields_of::<Counts>(),
            Self::fields_of::<StatisticsColumns>(),
        ]
        .concat()
    }
}

impl SummaryRow {
    pub fn new(run_id: &str, sweep: &SweepResult) -> Self {
        let label = &sweep.label;
        let tally = &sweep.findings.tally;
        let worst = tally.worst();
        let [worst_a_bits, worst_b_bits, worst_c_bits] =
            worst.map_or([ABSENT; 3], |row| OperandColumns::new(label, &row.operands).bits);
        let measures = Measures {
            status: sweep.status(),
            reason: sweep.reason().into(),
            diagnosis: sweep.diagnosis.clone(),
            exhaustive: label.domain > 0 && tally.counts.settled() == label.domain,
            max_steps: tally.max_steps(),
            max_ulp: tally.max_ulp(),
            worst_input: worst.map_or(ABSENT, |row| row.input as i64),
            worst_a_bits,
            worst_b_bits,
            worst_c_bits,
            worst_got_bits: worst.map_or(ABSENT, |row| row.got as i64),
            worst_want_bits: worst.map_or(ABSENT, |row| row.want as i64),
            truncated: tally.truncated(),
            seconds: sweep.seconds,
            judge: sweep.findings.judged_on,
            note: sweep.findings.note.clone(),
            versions: sweep.findings.versions.clone(),
            accumulation: sweep.findings.accumulation.clone(),
            code_hash: sweep.code_hash.clone(),
            position: sweep.position,
            first_tile: sweep.tiles.start,
            end_tile: sweep.tiles.end,
        };
        Self {
            run_id: run_id.into(),
            label: label.clone(),
            counts: tally.counts,
            measures,
            stats: StatisticsColumns::new(sweep),
        }
    }

    /// Gives the sweep, still without what the other files hold.
    pub(in crate::report) fn into_result(self) -> SweepResult {
        let Measures {
            status,
            reason,
            diagnosis,
            seconds,
            judge,
            note,
            versions,
            accumulation,
            code_hash,
            position,
            first_tile,
            end_tile,
            ..
        } = self.measures;
        let stop = matches!(status, Status::Skipped | Status::Error).then(|| (status, reason.clone()));
        let inconclusive = Some(reason).filter(|reason| stop.is_none() && !reason.is_empty());
        let mut counts = self.counts;
        // Version 1 has no such column, but a formula left out just the inputs that it could not decide.
        if inconclusive.is_some() && self.label.signature.is_some() {
            counts.undecided = self.label.planned.saturating_sub(counts.settled());
        }
        let stats = self.stats.stats().filter(|_| counts.differing > 0);
        let tally = Tally { counts, stats, ..Tally::default() };
        let findings =
            Findings { tally, inconclusive, judged_on: judge, note, versions, accumulation, ..Findings::default() };
        SweepResult {
            label: self.label,
            position,
            tiles: first_tile..end_tile,
            stop,
            code_hash,
            seconds,
            findings,
            diagnosis,
        }
    }
}
