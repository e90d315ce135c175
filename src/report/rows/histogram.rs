//! `histogram.parquet`, which counts every differing input once for each of its operands.

use arrow_schema::Field;
use serde::{Deserialize, Serialize};

use super::DetailRow;
use crate::report::{Row, SweepResult};
use crate::sweep::{Bin, BinCount, Binade, Class, Sort, StepBucket};

#[derive(Serialize, Deserialize)]
pub struct HistogramRow {
    run_id: String,
    sweep: String,
    operand: String,
    sign: i64,
    binade: Option<i64>,
    low: f64,
    high: f64,
    class: Class,
    waived: bool,
    finite: bool,
    steps_low: i64,
    steps_high: i64,
    count: u64,
    first_bits: i64,
    last_bits: i64,
    max_steps: i64,
    max_abs: f64,
}

impl Row for HistogramRow {
    const FILE: &str = "histogram.parquet";

    fn fields() -> Vec<Field> {
        Self::fields_of::<Self>()
    }
}

impl HistogramRow {
    pub fn of_sweep<'a>(run_id: &'a str, sweep: &'a SweepResult) -> impl Iterator<Item = Self> {
        let bins = sweep.findings.tally.stats.iter().flat_map(|stats| &stats.histogram);
        bins.map(move |(&Bin { operand, binade, sort }, count)| Self {
            run_id: run_id.into(),
            sweep: sweep.label.sweep.clone(),
            operand: sweep.label.signature.map_or("", |signature| signature.name(operand.into())).into(),
            sign: if binade.is_negative() { -1 } else { 1 },
            binade: binade.exponent().map(i64::from),
            low: *binade.ends().start(),
            high: *binade.ends().end(),
            class: sort.class,
            waived: sort.waived,
            finite: sort.finite,
            steps_low: *sort.steps.steps().start(),
            steps_high: *sort.steps.steps().end(),
            count: count.count,
            first_bits: count.first_bits as i64,
            last_bits: count.last_bits as i64,
            max_steps: count.max_steps,
            max_abs: count.max_abs,
        })
    }
}

impl DetailRow for HistogramRow {
    /// A row that fits nowhere is dropped, and the sums that the reader then checks refuse the report.
    fn add_to(self, sweep: &mut SweepResult) {
        let Self { class, waived, finite, count, max_steps, max_abs, .. } = self;
        let (Some(stats), Some(signature)) = (&mut sweep.findings.tally.stats, sweep.label.signature) else {
            return;
        };
        let Some(operand) = signature.place_of(&self.operand) else { return };
        let first_bits = self.first_bits as u64;
        let last_bits = self.last_bits as u64;
        let sort = Sort { class, waived, finite, steps: StepBucket::of(max_steps) };
        let bin = Bin { operand: operand as u8, binade: Binade::of(signature.format(operand), first_bits), sort };
        stats.histogram.insert(bin, BinCount { count, first_bits, last_bits, max_steps, max_abs });
    }
}
