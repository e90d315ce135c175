//! Results that were recorded from real libraries, and inputs on which they have gone wrong.

use ulpsweep::ops::{Function, Op};

use crate::support::{Scratch, hex, repository, tsv};

#[test]
fn recorded_tables_give_the_counts_that_mpfr_gives() {
    let rows = tsv("tests/cases/tables.tsv");
    assert_eq!(rows.len(), 6);
    for row in &rows[1..] {
        let scratch = Scratch::new();
        std::fs::copy(repository("tests/cases").join(&row[0]), scratch.path("t.npy")).unwrap();
        let ran = scratch.run(&format!("run --json --op {} --format {} --table t.npy --out r", row[1], row[2]));
        let summary = &ran.exits((row[4] != "0").into()).json()["sweeps"][0];
        for (column, count) in rows[0].iter().zip(row).skip(3).take(8) {
            assert_eq!(summary[column].to_string(), *count, "{column} of {}", row[0]);
        }
        assert_eq!(scratch.report("r").sweeps[0].findings.tally.rows.len().to_string(), row[3]);
    }
}

/// A subject that gives each wrong result is reported, and the reference gives the right one.
#[test]
fn known_faults_are_found() {
    let rows = tsv("tests/cases/known-faults.tsv");
    let rows: Vec<_> = rows[1..].iter().filter(|row| Op::named(&row[0]).is_ok()).collect();
    assert_eq!(rows.len(), 6);
    for row in rows {
        let [op, format, _, operands, right, wrong, fault] = &row[..] else { panic!("{row:?}") };
        let result = Function::named(op, format).unwrap().result_format();
        let right = if right == "nan" { result.nan() } else { hex(right) };
        let limits = ["a", "b", "c"].iter().zip(operands.split(',')).map(|(name, bits)| format!("{name}=0x{bits}"));
        let range = limits.collect::<Vec<_>>().join(",");

        let scratch = Scratch::new();
        scratch.library("wrong.so", &format!("unsigned short f() {{ return 0x{wrong}; }}"), &[]);
        let arguments = format!("--op {op} --format {format} --lib wrong.so:f --range {range}");
        let one_step = result.is_float() && right.abs_diff(hex(wrong)) == 1;
        let report = scratch.sweep(&arguments, (!one_step).into());
        let found = &report.sweeps[0].findings.tally.rows[0];
        assert_eq!((found.want, found.got), (right, hex(wrong)), "{fault}");
        scratch.sweep(&format!("{arguments} --ulp 0"), 1);
    }
}
