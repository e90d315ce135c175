//! `mismatches.parquet`, which has one row for each differing input that was kept.

use arrow_schema::Field;
use serde::{Deserialize, Serialize};

use super::{ABSENT, DetailRow};
use crate::report::{Label, Row, SweepResult};
use crate::sweep::{Class, KeptAs, Mismatch, Quota, Verdict};

/// A row's operands, as columns hold them.
pub struct OperandColumns {
    pub bits: [i64; 3],
    pub values: [Option<f64>; 3],
}

impl OperandColumns {
    pub fn new(label: &Label, operands: &[u64; 3]) -> Self {
        let present = [0, 1, 2].map(|i| (i < label.arity() as usize).then_some(operands[i]));
        let format = label.signature.map(|signature| signature.operand);
        Self {
            bits: present.map(|bits| bits.map_or(ABSENT, |bits| bits as i64)),
            values: present.map(|bits| Some(format?.decode(bits?))),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct MismatchRow {
    run_id: String,
    sweep: String,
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
    #[serde(default)]
    worst: bool,
    #[serde(default)]
    sampled: bool,
}

impl Row for MismatchRow {
    const FILE: &str = "mismatches.parquet";

    fn fields() -> Vec<Field> {
        Self::fields_of::<Self>()
    }
}

impl MismatchRow {
    pub fn of_sweep<'a>(run_id: &'a str, sweep: &'a SweepResult) -> impl Iterator<Item = Self> {
        let tally = &sweep.findings.tally;
        // Shards of schema version 1 kept no sample, so a report that is merged from them has none.
        let has_sample = tally.stats.is_some() || !tally.truncated();
        let rows = tally.rows.iter().zip(Quota::of(sweep.label.planned).reasons(&tally.rows));
        rows.map(move |(row, why)| {
            Self::new(run_id, &sweep.label, row, KeptAs { sampled: why.sampled && has_sample, ..why })
        })
    }

    fn new(run_id: &str, label: &Label, row: &Mismatch, why: KeptAs) -> Self {
        let operands = OperandColumns::new(label, &row.operands);
        let decode = |bits| label.signature.map(|signature| signature.result.decode(bits));
        Self {
            run_id: run_id.into(),
            sweep: label.sweep.clone(),
            op: label.op.clone(),
            format: label.format.clone(),
            input: row.input as i64,
            a_bits: operands.bits[0],
            b_bits: operands.bits[1],
            c_bits: operands.bits[2],
            got_bits: row.got as i64,
            want_bits: row.want as i64,
            a: operands.values[0],
            b: operands.values[1],
            c: operands.values[2],
            got: decode(row.got),
            want: decode(row.want),
            class: row.verdict.class,
            steps: row.verdict.steps,
            ulp: row.verdict.ulp,
            waived: row.verdict.waived,
            uneven: row.uneven,
            detail: row.detail.clone(),
            worst: why.worst,
            sampled: why.sampled,
        }
    }
}

impl DetailRow for MismatchRow {
    fn agrees_with(&self, label: &Label) -> bool {
        let bits = [self.a_bits, self.b_bits, self.c_bits];
        let operands = OperandColumns::new(label, &bits.map(|bits| bits as u64));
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
