//! `changes.parquet`.

use std::path::Path;

use arrow_schema::Field;
use serde::{Deserialize, Serialize};

use super::{Change, Diff, Kind, Scope, SweepDiff};
use crate::Result;
use crate::report::{ABSENT, Operands, Row, SweepResult, write_table};
use crate::sweep::Mismatch;

#[derive(Serialize, Deserialize)]
struct ChangeRow {
    run_id: String,
    old_run_id: String,
    sweep: String,
    old_sweep: String,
    op: String,
    format: String,
    change: Kind,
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
}

impl Row for ChangeRow {
    const FILE: &str = "changes.parquet";

    fn fields() -> Vec<Field> {
        Self::fields_of::<Self>()
    }
}

impl Diff<'_> {
    pub fn write(&self, folder: &Path) -> Result<()> {
        write_table(
            folder,
            self.sweeps.iter().flat_map(|sweep| sweep.changes.iter().map(move |change| self.row(sweep, change))),
        )
    }

    fn row(&self, sweep: &SweepDiff, change: &Change) -> ChangeRow {
        let differing = |side: Option<&SweepResult>| side.map_or(0, |side| side.findings.tally.counts.differing);
        let (scope, inputs, rows, [old_differing, new_differing]) = match change.scope {
            Scope::Sweep => ("sweep", None, [None; 2], [sweep.old, sweep.new].map(differing)),
            Scope::Input { old, new } => (
                "input",
                old.or(new).map(|row| (row.input, row.input)),
                [old, new],
                [old, new].map(|row| row.is_some().into()),
            ),
            Scope::Range { ref inputs, old_differing, new_differing } => {
                ("range", Some((*inputs.start(), *inputs.end())), [None; 2], [old_differing, new_differing])
            }
        };
        let either = rows[1].or(rows[0]);
        let [a_bits, b_bits, c_bits] = either.map_or([ABSENT; 3], |row| Operands::new(sweep.label, &row.operands).bits);
        let want_bits = either.map_or(ABSENT, |row| row.want as i64);
        // A side that has no row gave the wanted result.
        let [old_bits, new_bits] = rows.map(|row| row.map_or(want_bits, |row| row.got as i64));
        let class = |row: Option<&Mismatch>| {
            row.map_or(either.map_or("", |_| "match").into(), |row| row.verdict.class.to_string())
        };
        let [old_class, new_class] = rows.map(class);
        let [old_ulp, new_ulp] = rows.map(|row| row.map(|row| row.verdict.ulp));
        ChangeRow {
            run_id: self.new.run_id.clone(),
            old_run_id: self.old.run_id.clone(),
            sweep: sweep.label.sweep.clone(),
            old_sweep: sweep.old.map(|old| old.label.sweep.clone()).unwrap_or_default(),
            op: sweep.label.op.clone(),
            format: sweep.label.format.clone(),
            change: change.kind,
            regression: change.kind.is_regression(),
            scope: scope.into(),
            first_input: inputs.map_or(ABSENT, |inputs| inputs.0 as i64),
            last_input: inputs.map_or(ABSENT, |inputs| inputs.1 as i64),
            a_bits,
            b_bits,
            c_bits,
            old_bits,
            new_bits,
            want_bits,
            old_class,
            new_class,
            old_ulp,
            new_ulp,
            old_differing,
            new_differing,
        }
    }
}
