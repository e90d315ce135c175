//! The fast forms of the exact reference against its plain one. `src/reference/vector/agreement.rs` tests sample rows.

use std::ops::Range;

use rayon::prelude::*;
use ulpsweep::reference::simd::Level;
use ulpsweep::reference::vector::agreement::{assert_agrees, functions};
use ulpsweep::reference::vector::driver::RowPart;
use ulpsweep::reference::{CATALOGUE, Function};

#[test]
fn bisection_gives_each_result_of_a_wide_conversion() {
    for function in crate::golden::conversions().filter(|function| function.format.bits > 16) {
        let format = function.format;
        let to = function.to;
        let ends = [1, to.max_finite()].map(|bits| to.decode(bits));
        let values = [0.0, ends[0] / 2.0, ends[0], 1.0, 300.0, 70_000.0, ends[1], f64::INFINITY];
        for value in values.into_iter().flat_map(|value| [value, -value]) {
            let first = function.numbering().input(&[format.round(value)]) & !4095;
            assert_agrees(function, first..first + 4096, &[Level::best()]);
        }
    }
}

#[test]
fn every_pair_of_fp8_is_decided() {
    for op in CATALOGUE.iter().filter(|op| op.arity() == 2) {
        for format in ["e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz"] {
            assert_eq!(crate::support::exact_table(op.name, format).len(), 1 << 16);
        }
    }
}

/// `scripts/check-references.sh` runs this. `OPS` names the ops, if not all are wanted.
#[test]
#[ignore = "takes an hour of one core"]
fn every_pair_of_the_vector_references_equals_the_plain_one() {
    let chosen = std::env::var("OPS").unwrap_or_default();
    let levels = Level::available();
    let wanted = |function: &Function| chosen.is_empty() || chosen.split(',').any(|name| name == function.op.name);
    let functions: Vec<_> = functions(2).filter(wanted).collect();
    assert!(!functions.is_empty(), "OPS names no two-operand op");
    for function in functions {
        let started = std::time::Instant::now();
        // The portable level is slow, so it is left out where the CPU has another.
        let levels = &levels[usize::from(levels.len() > 1)..];
        (0..1 << 16).into_par_iter().for_each(|a| assert_agrees(function, a << 16..(a + 1) << 16, levels));
        let names: Vec<_> = levels.iter().map(|level| level.name()).collect();
        println!("{function}: all pairs agree on {} ({:.0?})", names.join(" and "), started.elapsed());
    }
}

#[test]
fn a_single_wrong_result_is_a_suspect_wherever_it_stands() {
    let whole_runs = 0..256;
    let part_of_a_run = 5..45;
    for function in functions(2).chain(functions(3)) {
        for level in Level::available() {
            assert_each_wrong_result_is_a_suspect(function, level, whole_runs.clone());
            assert_each_wrong_result_is_a_suspect(function, level, part_of_a_run.clone());
        }
    }
}

/// The `offsets` count from an ordinary input that starts a run.
fn assert_each_wrong_result_is_a_suspect(function: Function, level: Level, offsets: Range<u64>) {
    let operands = [0.75, 1.5, 2.0].map(|value| function.format.round(value));
    let origin = function.numbering().input(&operands[3 - function.op.arity() as usize..]);
    let first = origin + offsets.start;
    let exact = |offset| function.exact(function.operands(origin + offset)).unwrap() as u16;
    let right: Vec<u16> = offsets.map(exact).collect();
    let mut want = vec![0; right.len()];
    for place in 0..right.len() {
        let mut got = right.clone();
        got[place] ^= 1;
        assert!(function.check(level, RowPart { first, got: &got, want: &mut want }).unwrap());
        assert_eq!(want, right);
    }
}
