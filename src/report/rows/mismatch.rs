//! `mismatches.parquet`, which has one row for each differing input that was kept.

use std::array::from_fn;

use arrow_schema::Field;
use serde::{Deserialize, Serialize};

use super::{ABSENT, DetailRow};
use crate::reference::{MOST_OPERANDS, OperandBits, operand_bits};
use crate::report::{Label, Row, SweepResult};
use crate::sweep::{Class, KeptAs, Mismatch, Quota, Verdict};

/// A row's operands, as columns hold them. The columns are named by place, whatever the operands are called.
pub struct OperandColumns {
    /// Those of `a`, `b` and `c`.
    pub bits: [i64; 3],
    /// Those of `d` to `h`. They are null where there is no such operand, as they are in reports from before 0.5.0.
    pub later_bits: [Option<i64>; MOST_OPERANDS - 3],
    pub values: [Option<f64>; MOST_OPERANDS],
}

impl OperandColumns {
    pub fn new(label: &Label, operands: &OperandBits) -> Self {
        let present = |place: usize| (place < label.arity() as usize).then_some(operands[place]);
        Self {
            bits: from_fn(|place| present(place).map_or(ABSENT, |bits| bits as i64)),
            later_bits: from_fn(|later| present(3 + later).map(|bits| bits as i64)),
            values: from_fn(|place| Some(label.signature?.format(place).decode(present(place)?))),
        }
    }

    /// The operands that the columns of bits hold.
    fn operands(&self, label: &Label) -> OperandBits {
        let all = self.bits.map(Some).into_iter().chain(self.later_bits).take(label.arity() as usize);
        operand_bits(&all.map(|bits| bits.unwrap_or(0) as u64).collect::<Vec<_>>())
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
    d_bits: Option<i64>,
    e_bits: Option<i64>,
    f_bits: Option<i64>,
    g_bits: Option<i64>,
    h_bits: Option<i64>,
    d: Option<f64>,
    e: Option<f64>,
    f: Option<f64>,
    g: Option<f64>,
    h: Option<f64>,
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
        let [a_bits, b_bits, c_bits] = operands.bits;
        let [d_bits, e_bits, f_bits, g_bits, h_bits] = operands.later_bits;
        let [a, b, c, d, e, f, g, h] = operands.values;
        let decode = |bits| label.signature.map(|signature| signature.result.decode(bits));
        Self {
            run_id: run_id.into(),
            sweep: label.sweep.clone(),
            op: label.op.clone(),
            format: label.format.clone(),
            input: row.input as i64,
            a_bits,
            b_bits,
            c_bits,
            got_bits: row.got as i64,
            want_bits: row.want as i64,
            a,
            b,
            c,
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
            d_bits,
            e_bits,
            f_bits,
            g_bits,
            h_bits,
            d,
            e,
            f,
            g,
            h,
        }
    }

    fn operand_columns(&self) -> OperandColumns {
        OperandColumns {
            bits: [self.a_bits, self.b_bits, self.c_bits],
            later_bits: [self.d_bits, self.e_bits, self.f_bits, self.g_bits, self.h_bits],
            values: [self.a, self.b, self.c, self.d, self.e, self.f, self.g, self.h],
        }
    }
}

impl DetailRow for MismatchRow {
    fn agrees_with(&self, label: &Label) -> bool {
        let stored = self.operand_columns();
        let decoded = OperandColumns::new(label, &stored.operands(label));
        let result = |bits: i64| Some(label.signature?.result.decode(bits as u64));
        // A NaN equals nothing, so the values are compared as bits.
        let as_bits = |value: Option<f64>| value.map(f64::to_bits);
        self.op == label.op
            && self.format == label.format
            && (decoded.bits, decoded.later_bits) == (stored.bits, stored.later_bits)
            && decoded.values.map(as_bits) == stored.values.map(as_bits)
            && [self.got_bits, self.want_bits].map(result).map(as_bits) == [self.got, self.want].map(as_bits)
    }

    fn add_to(self, sweep: &mut SweepResult) {
        let operands = self.operand_columns().operands(&sweep.label);
        let Self { input, class, steps, ulp, waived, uneven, detail, .. } = self;
        let got = self.got_bits as u64;
        let want = self.want_bits as u64;
        let verdict = Verdict { class, steps, ulp, waived };
        sweep.findings.tally.rows.push(Mismatch { input: input as u64, operands, got, want, verdict, uneven, detail });
    }
}
