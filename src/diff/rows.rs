//! Writes `changes.parquet`, which has one row for each change.

use std::path::Path;

use arrow_schema::Field;
use serde::{Deserialize, Serialize};

use super::{Change, ChangeKind, Diff, InputChange, Scope, SweepDiff};
use crate::Result;
use crate::report::{ABSENT, OperandColumns, Row, SweepResult, any_row, try_write_table};
use crate::sweep::Mismatch;

#[derive(Serialize, Deserialize)]
struct ChangeRow {
    run_id: String,
    old_run_id: String,
    sweep: String,
    old_sweep: String,
    op: String,
    format: String,
    change: ChangeKind,
    regression: bool,
    scope: String,
    first_input: i64,
    last_input: i64,
    a_bits: i64,
    b_bits: i64,
    c_bits: i64,
    old_bits: i64,
    new_bits: i64,
    want_bits: i64,
    old_class: String,
    new_class: String,
    old_ulp: Option<f64>,
    new_ulp: Option<f64>,
    old_differing: u64,
    new_differing: u64,
    d_bits: Option<i64>,
    e_bits: Option<i64>,
    f_bits: Option<i64>,
    g_bits: Option<i64>,
    h_bits: Option<i64>,
}

impl Row for ChangeRow {
    const FILE: &str = "changes.parquet";

    fn fields() -> Vec<Field> {
        Self::fields_of::<Self>()
    }
}

/// Whether the changes that were written to this folder hold a regression.
pub(super) fn any_regression(folder: &Path) -> Result<bool> {
    #[derive(Deserialize)]
    struct Verdict {
        regression: bool,
    }
    any_row(&folder.join(ChangeRow::FILE), &["regression"], |row: Verdict| row.regression)
}

impl Diff<'_> {
    /// Writes every change, and holds those of one sweep at a time.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let rows = self.changed().flat_map(|sweep| {
            let changes: Vec<Result<Change>> = match self.comparison(sweep) {
                Ok(comparison) => comparison.changes.into_iter().map(Ok).collect(),
                Err(error) => vec![Err(error)],
            };
            changes.into_iter().map(move |change| Ok(self.row(sweep, &change?)))
        });
        try_write_table(folder, rows)
    }

    fn row(&self, sweep: &SweepDiff, change: &Change) -> ChangeRow {
        let differing = |side: Option<&SweepResult>| side.map_or(0, |side| side.findings.tally.counts.differing);
        let of_sweep = ChangeRow {
            run_id: self.new_run().run_id.clone(),
            old_run_id: self.old_run().run_id.clone(),
            sweep: sweep.label.sweep.clone(),
            old_sweep: sweep.old.map(|old| old.label.sweep.clone()).unwrap_or_default(),
            op: sweep.label.op.clone(),
            format: sweep.label.format.clone(),
            change: change.kind,
            regression: change.regresses,
            scope: "sweep".into(),
            first_input: ABSENT,
            last_input: ABSENT,
            a_bits: ABSENT,
            b_bits: ABSENT,
            c_bits: ABSENT,
            old_bits: ABSENT,
            new_bits: ABSENT,
            want_bits: ABSENT,
            old_class: String::new(),
            new_class: String::new(),
            old_ulp: None,
            new_ulp: None,
            old_differing: differing(sweep.old),
            new_differing: differing(sweep.new),
            d_bits: None,
            e_bits: None,
            f_bits: None,
            g_bits: None,
            h_bits: None,
        };
        match &change.scope {
            Scope::Sweep => of_sweep,
            Scope::Input(input) => input_row(sweep, input, of_sweep),
            Scope::Range(range) => ChangeRow {
                scope: "range".into(),
                first_input: *range.inputs.start() as i64,
                last_input: *range.inputs.end() as i64,
                old_differing: range.old_differing,
                new_differing: range.new_differing,
                ..of_sweep
            },
        }
    }
}

fn input_row(sweep: &SweepDiff, input: &InputChange, of_sweep: ChangeRow) -> ChangeRow {
    let latest = input.latest();
    let old = input.old.as_ref();
    let new = input.new.as_ref();
    let operands = OperandColumns::new(sweep.label, &latest.operands);
    let [a_bits, b_bits, c_bits] = operands.bits;
    let [d_bits, e_bits, f_bits, g_bits, h_bits] = operands.later_bits;
    // A side that has no row gave the wanted result.
    let result_bits = |side: Option<&Mismatch>| side.map_or(latest.want, |row| row.got) as i64;
    let class = |side: Option<&Mismatch>| side.map_or("match".into(), |row| row.verdict.class.to_string());
    ChangeRow {
        scope: "input".into(),
        first_input: latest.input as i64,
        last_input: latest.input as i64,
        a_bits,
        b_bits,
        c_bits,
        d_bits,
        e_bits,
        f_bits,
        g_bits,
        h_bits,
        old_bits: result_bits(old),
        new_bits: result_bits(new),
        want_bits: latest.want as i64,
        old_class: class(old),
        new_class: class(new),
        old_ulp: old.map(|row| row.verdict.ulp),
        new_ulp: new.map(|row| row.verdict.ulp),
        old_differing: old.is_some().into(),
        new_differing: new.is_some().into(),
        ..of_sweep
    }
}
