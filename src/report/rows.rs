//! The rows of each file. Their fields are the public columns: add to them, and never change one.

use arrow_schema::{DataType, Field, TimeUnit};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::label::LabelColumns;
use super::{Environment, Loaded, Row, Run, Status, SweepResult, WaiverUse};
use crate::report::{Findings, Label, Outcome};
use crate::sweep::{Class, Corner, Counts, Mismatch, REGION_BITS, Region, Tally, Tile, Verdict};

/// What a bits column holds where there is no such operand or result.
pub const ABSENT: i64 = -1;

fn text(name: &str) -> Field {
    Field::new(name, DataType::Utf8, false)
}

impl Row for Run {
    const FILE: &str = "run.parquet";

    fn fields() -> Vec<Field> {
        let integer = |name| Field::new(name, DataType::Int64, false);
        let own = [
            text("run_id"),
            integer("schema_version"),
            Field::new("time", DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())), false),
            text("command"),
            Field::new("complete", DataType::Boolean, false),
            Field::new("seconds", DataType::Float64, false),
            integer("shard"),
            integer("shards"),
            text("plan_hash"),
            integer("plan_sweeps"),
        ];
        [own.into(), Self::fields_of::<Environment>()].concat()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SummaryRow {
    pub run_id: String,
    #[serde(flatten)]
    pub label: Label,
    #[serde(flatten)]
    pub counts: Counts,
    #[serde(flatten)]
    pub measures: Measures,
}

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
    pub code_hash: String,
    pub position: u64,
    pub first_tile: u64,
    pub end_tile: u64,
}

impl Row for SummaryRow {
    const FILE: &str = "summary.parquet";

    fn fields() -> Vec<Field> {
        [
            vec![text("run_id")],
            Self::fields_of::<LabelColumns>(),
            Self::fields_of::<Measures>(),
            Self::fields_of::<Counts>(),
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
            worst.map_or([ABSENT; 3], |row| Operands::new(label, &row.operands).bits);
        let measures = Measures {
            status: sweep.status(),
            reason: sweep.reason().into(),
            diagnosis: sweep.diagnosis.clone(),
            exhaustive: label.domain > 0 && tally.counts.inputs == label.domain,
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
            code_hash: sweep.code_hash.clone(),
            position: sweep.position,
            first_tile: sweep.tiles.start,
            end_tile: sweep.tiles.end,
        };
        Self { run_id: run_id.into(), label: label.clone(), counts: tally.counts, measures }
    }

    /// The sweep, still without what the other files hold.
    pub(super) fn into_result(self) -> SweepResult {
        let Measures { status, reason, diagnosis, seconds, code_hash, position, first_tile, end_tile, .. } =
            self.measures;
        let stop = matches!(status, Status::Skipped | Status::Error).then(|| (status, reason.clone()));
        let inconclusive = Some(reason).filter(|reason| stop.is_none() && !reason.is_empty());
        let mut counts = self.counts;
        // Version 1 has no such column, but a formula left out just the inputs that it could not decide.
        if inconclusive.is_some() && self.label.arity() > 0 {
            counts.undecided = self.label.planned.saturating_sub(counts.inputs);
        }
        let findings = Findings { tally: Tally { counts, ..Tally::default() }, outcomes: Vec::new(), inconclusive };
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

/// A row's operands, as columns hold them.
pub struct Operands {
    pub bits: [i64; 3],
    pub values: [Option<f64>; 3],
}

impl Operands {
    pub fn new(label: &Label, operands: &[u64; 3]) -> Self {
        let present = [0, 1, 2].map(|i| (i < label.arity() as usize).then_some(operands[i]));
        let format = label.signature.map(|signature| signature.operand);
        Self {
            bits: present.map(|bits| bits.map_or(ABSENT, |bits| bits as i64)),
            values: present.map(|bits| Some(format?.decode(bits?))),
        }
    }
}

/// A row that belongs to one sweep of the summary.
pub(super) trait DetailRow: Row + DeserializeOwned {
    /// Its file and the summary.
    const WITH_SUMMARY: &[&str] = &[Self::FILE, SummaryRow::FILE];

    fn run_id(&self) -> &str;

    fn sweep(&self) -> &str;

    /// Whether the columns that reading drops, since they follow from others, do follow from them.
    fn agrees_with(&self, _: &Label) -> bool {
        true
    }

    fn add_to(self, sweep: &mut SweepResult);
}

#[derive(Serialize, Deserialize)]
pub(super) struct MismatchRow {
    pub run_id: String,
    pub sweep: String,
    op: String,
    format: String,
    input: i64,
    a_bits: i64,
    b_bits: i64,
    c_bits: i64,
    got_bits: i64,
    want_bits: i64,
    a: Option<f64>,
    b: Option<f64>,
    c: Option<f64>,
    got: Option<f64>,
    want: Option<f64>,
    class: Class,
    steps: i64,
    ulp: f64,
    waived: bool,
    uneven: bool,
    detail: String,
}

impl MismatchRow {
    pub fn new(run_id: &str, label: &Label, row: &Mismatch) -> Self {
        let Operands { bits: [a_bits, b_bits, c_bits], values: [a, b, c] } = Operands::new(label, &row.operands);
        let [got, want] = [row.got, row.want].map(|bits| Some(label.signature?.result.decode(bits)));
        let Verdict { class, steps, ulp, waived } = row.verdict;
        let sweep = label.sweep.clone();
        let op = label.op.clone();
        let format = label.format.clone();
        let run_id = run_id.into();
        let input = row.input as i64;
        let got_bits = row.got as i64;
        let want_bits = row.want as i64;
        let uneven = row.uneven;
        let detail = row.detail.clone();
        Self {
            run_id,
            sweep,
            op,
            format,
            input,
            a_bits,
            b_bits,
            c_bits,
            got_bits,
            want_bits,
            a,
            b,
            c,
            got,
            want,
            class,
            steps,
            ulp,
            waived,
            uneven,
            detail,
        }
    }
}

impl DetailRow for MismatchRow {
    fn run_id(&self) -> &str {
        &self.run_id
    }

    fn sweep(&self) -> &str {
        &self.sweep
    }

    fn agrees_with(&self, label: &Label) -> bool {
        let bits = [self.a_bits, self.b_bits, self.c_bits];
        let operands = Operands::new(label, &bits.map(|bits| bits as u64));
        let result = |bits: i64| Some(label.signature?.result.decode(bits as u64));
        let [a, b, c] = operands.values;
        let decoded = [a, b, c, result(self.got_bits), result(self.want_bits)];
        let stored = [self.a, self.b, self.c, self.got, self.want];
        // A NaN equals nothing, so the values are compared as bits.
        let as_bits = |values: [Option<f64>; 5]| values.map(|value| value.map(f64::to_bits));
        self.op == label.op
            && self.format == label.format
            && operands.bits == bits
            && as_bits(decoded) == as_bits(stored)
    }

    fn add_to(self, sweep: &mut SweepResult) {
        let Self { input, class, steps, ulp, waived, uneven, detail, .. } = self;
        let bits = [self.a_bits, self.b_bits, self.c_bits];
        let operands = [0, 1, 2].map(|i| if i < sweep.label.arity() as usize { bits[i] as u64 } else { 0 });
        let got = self.got_bits as u64;
        let want = self.want_bits as u64;
        let verdict = Verdict { class, steps, ulp, waived };
        sweep.findings.tally.rows.push(Mismatch { input: input as u64, operands, got, want, verdict, uneven, detail });
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct TileRow {
    pub run_id: String,
    pub sweep: String,
    first_input: i64,
    last_input: i64,
    differing: u64,
    failing: u64,
    digest: i64,
}

impl TileRow {
    pub fn new(
        run_id: &str,
        label: &Label,
        &Tile { first_input, last_input, differing, failing, digest }: &Tile,
    ) -> Self {
        Self {
            run_id: run_id.into(),
            sweep: label.sweep.clone(),
            first_input: first_input as i64,
            last_input: last_input as i64,
            differing,
            failing,
            digest: digest as i64,
        }
    }
}

impl DetailRow for TileRow {
    fn run_id(&self) -> &str {
        &self.run_id
    }

    fn sweep(&self) -> &str {
        &self.sweep
    }

    fn add_to(self, sweep: &mut SweepResult) {
        let Self { first_input, last_input, differing, failing, digest, .. } = self;
        let first_input = first_input as u64;
        let last_input = last_input as u64;
        sweep.findings.tally.tiles.push(Tile { first_input, last_input, differing, failing, digest: digest as u64 });
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct RegionRow {
    pub run_id: String,
    pub sweep: String,
    a_first: u64,
    b_first: u64,
    side: u64,
    differing: u64,
    failing: u64,
}

impl RegionRow {
    pub fn new(
        run_id: &str,
        label: &Label,
        (&Corner { a: a_first, b: b_first }, &Region { differing, failing }): (&Corner, &Region),
    ) -> Self {
        Self {
            run_id: run_id.into(),
            sweep: label.sweep.clone(),
            a_first,
            b_first,
            side: 1 << REGION_BITS,
            differing,
            failing,
        }
    }
}

impl DetailRow for RegionRow {
    fn run_id(&self) -> &str {
        &self.run_id
    }

    fn sweep(&self) -> &str {
        &self.sweep
    }

    fn agrees_with(&self, _: &Label) -> bool {
        self.side == 1 << REGION_BITS
    }

    fn add_to(self, sweep: &mut SweepResult) {
        sweep.findings.tally.regions.insert(
            Corner { a: self.a_first, b: self.b_first },
            Region { differing: self.differing, failing: self.failing },
        );
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct OutcomeRow {
    pub run_id: String,
    pub sweep: String,
    outcome: String,
    count: u64,
    forbidden: bool,
}

impl OutcomeRow {
    pub fn new(run_id: &str, label: &Label, outcome: &Outcome) -> Self {
        let Outcome { outcome, count, forbidden } = outcome.clone();
        Self { run_id: run_id.into(), sweep: label.sweep.clone(), outcome, count, forbidden }
    }
}

impl DetailRow for OutcomeRow {
    fn run_id(&self) -> &str {
        &self.run_id
    }

    fn sweep(&self) -> &str {
        &self.sweep
    }

    fn add_to(self, sweep: &mut SweepResult) {
        sweep.findings.outcomes.push(Outcome { outcome: self.outcome, count: self.count, forbidden: self.forbidden });
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct WaiverRow {
    pub run_id: String,
    #[serde(flatten)]
    pub waiver: WaiverUse,
}

impl Row for WaiverRow {
    const FILE: &str = "waivers.parquet";

    fn fields() -> Vec<Field> {
        [vec![text("run_id")], Self::fields_of::<WaiverUse>()].concat()
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct LoadedRow {
    pub run_id: String,
    #[serde(flatten)]
    pub loaded: Loaded,
}

impl Row for LoadedRow {
    const FILE: &str = "loaded.parquet";

    fn fields() -> Vec<Field> {
        [vec![text("run_id")], Self::fields_of::<Loaded>()].concat()
    }
}

macro_rules! plain_rows {
    ($($row:ty => $file:literal),+) => {$(
        impl Row for $row {
            const FILE: &str = $file;

            fn fields() -> Vec<Field> {
                Self::fields_of::<Self>()
            }
        }
    )+};
}
plain_rows!(MismatchRow => "mismatches.parquet", TileRow => "tiles.parquet", RegionRow => "regions.parquet", OutcomeRow => "outcomes.parquet");
