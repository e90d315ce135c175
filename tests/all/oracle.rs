//! The exact reference against MPFR, and its vector forms against its plain one.

use rayon::prelude::*;
use ulpsweep::float::FORMATS;
use ulpsweep::ops::{CATALOGUE, Function, Reference};
use ulpsweep::oracle::rows::Run;
use ulpsweep::oracle::screen::Screen;
use ulpsweep::oracle::simd::Level;
use ulpsweep::sweep::mix;

use crate::support::{exact_table, tsv};

#[test]
fn every_one_operand_table_is_mpfrs() {
    let golden = tsv("golden/unary.tsv");
    let mut wrong = Vec::new();
    for op in CATALOGUE.iter().filter(|op| op.arity() == 1) {
        for format in FORMATS {
            let digest = format!(
                "{:032x}",
                xxhash_rust::xxh3::xxh3_128(bytemuck::cast_slice(&exact_table(op.name, format.name)))
            );
            if !golden.iter().any(|row| *row == [op.name, format.name, &digest]) {
                wrong.push((op.name, format.name));
            }
        }
    }
    assert_eq!(wrong, []);
}

fn binary_functions() -> impl Iterator<Item = Function> {
    CATALOGUE.iter().filter(|op| op.arity() == 2).flat_map(|op| FORMATS.map(|format| Function { op, format }))
}

/// Holds a row of the vector reference, at every level, to the plain one.
fn check_row(function: Function, a: u64, levels: &[Level]) {
    let Reference::Binary(_, check) = function.op.reference else { unreachable!() };
    let plain: Vec<u16> = (0..1 << 16).map(|b| function.exact([a, b, 0]).unwrap() as u16).collect();
    let screen = Screen::new(function.result_format(), true);
    let mut want = vec![0; plain.len()];
    for &level in levels {
        let name = (function.op.name, function.format.name, level.name());
        let suspect = check(level, function.format, Run { first: a << 16, got: &plain, want: &mut want });
        let wrong = (0..plain.len()).find(|&b| screen.suspects(plain[b], want[b]));
        assert_eq!(wrong.map(|b| format!("{a:#x} {b:#x}: {:#x}, not {:#x}", want[b], plain[b])), None, "{name:?}");
        assert!(!suspect, "{name:?}");
    }
}

#[test]
fn vector_references_equal_the_plain_one_on_special_and_seeded_rows() {
    for function in binary_functions() {
        let (format, one) = (function.format, function.format.round(1.0));
        let normal = 1 << format.mantissa_bits;
        let special =
            [0, 1, 3, normal - 1, normal, one, one + 1, format.infinity() - 1, format.infinity(), format.nan()];
        let seeded = (0..40).map(|i| mix(i + 1) & 0xffff);
        let rows: Vec<u64> = special.into_iter().flat_map(|a| [a, a | 0x8000]).chain(seeded).collect();
        rows.into_par_iter().for_each(|a| check_row(function, a, &Level::available()));
    }
}

#[test]
fn a_single_wrong_result_is_a_suspect_wherever_it_stands() {
    for function in binary_functions() {
        let Reference::Binary(_, check) = function.op.reference else { unreachable!() };
        for (level, (start, len)) in
            Level::available().into_iter().flat_map(|level| [(level, (0, 96)), (level, (5, 40))])
        {
            let first = function.input(&[function.format.round(1.5), function.format.round(2.0)]) + start;
            let right: Vec<u16> =
                (first..first + len).map(|i| function.exact(function.operands(i)).unwrap() as u16).collect();
            let mut want = vec![0; right.len()];
            for place in 0..right.len() {
                let mut got = right.clone();
                got[place] ^= 1;
                assert!(check(level, function.format, Run { first, got: &got, want: &mut want }));
                assert_eq!(want, right);
            }
        }
    }
}
