//! The fast forms of the exact reference against its plain one.

use rayon::prelude::*;
use ulpsweep::float::HALVES;
use ulpsweep::hash::mix;
use ulpsweep::ops::{CATALOGUE, Function, directed};
use ulpsweep::oracle::rows::Run;
use ulpsweep::oracle::screen::Screen;
use ulpsweep::oracle::simd::Level;

fn functions(arity: fn(u32) -> bool) -> impl Iterator<Item = Function> {
    CATALOGUE.iter().filter(move |op| arity(op.arity())).flat_map(|op| HALVES.map(|format| Function::new(op, format)))
}

/// Holds the fast reference for `len` inputs, at each level, to the plain one.
fn check_run(function: Function, first: u64, len: u64, levels: &[Level]) {
    let plain = |input| function.exact(function.operands(input)).unwrap() as u16;
    let plain: Vec<u16> = (first..first + len).map(plain).collect();
    let (screen, mut want) = (Screen::new(function.to, true), vec![0; plain.len()]);
    for &level in levels {
        let suspect = function.check(level, Run { first, got: &plain, want: &mut want }).unwrap();
        if plain.iter().zip(&want).fold(false, |any, (&plain, &want)| any | screen.suspects(plain, want)) {
            let i = (0..plain.len()).find(|&i| screen.suspects(plain[i], want[i])).unwrap();
            panic!("{function} at {:#x} on {}: {:#x}, not {:#x}", first + i as u64, level.name(), want[i], plain[i]);
        }
        assert!(!suspect || function.op.converts(), "{function} at {first:#x} on {}", level.name());
    }
}

#[test]
fn vector_references_equal_the_plain_one_on_special_and_seeded_rows() {
    for function in functions(|arity| arity == 2) {
        let (format, one) = (function.format, function.format.round(1.0));
        let normal = 1 << format.mantissa_bits;
        let special =
            [0, 1, 3, normal - 1, normal, one - 1, one, one + 1, format.max_finite(), format.infinity(), format.nan()];
        let seeded = (0..30).map(|i| mix(i + 1) & 0xffff);
        let rows: Vec<u64> = special.into_iter().flat_map(|a| [a, a | 0x8000]).chain(seeded).collect();
        rows.into_par_iter().for_each(|a| check_run(function, a << 16, 1 << 16, &Level::available()));
    }
}

#[test]
fn the_vector_fma_equals_the_plain_one_on_rows_of_the_directed_set() {
    for function in functions(|arity| arity == 3) {
        let tiles = directed::tiles(function).unwrap();
        assert_eq!(tiles.len() as u64 * directed::TILE_INPUTS, 1 << 32);
        let rows = tiles.into_par_iter().step_by(23).map(|tile| (tile * 16 + mix(tile) % 16) << 16);
        rows.for_each(|first| check_run(function, first, 1 << 16, &Level::available()));
    }
}

#[test]
fn bisection_gives_each_result_of_a_wide_conversion() {
    for function in crate::golden::conversions().filter(|function| function.format.bits > 16) {
        let (format, to) = (function.format, function.to);
        let ends = [1, to.max_finite()].map(|bits| to.decode(bits));
        let values = [0.0, ends[0] / 2.0, ends[0], 1.0, 300.0, 70_000.0, ends[1], f64::INFINITY];
        for value in values.into_iter().flat_map(|value| [value, -value]) {
            let first = function.input(&[format.round(value)]) & !4095;
            check_run(function, first, 4096, &[Level::best()]);
        }
    }
}

#[test]
fn every_pair_of_fp8_is_decided() {
    for op in CATALOGUE.iter().filter(|op| op.arity() == 2) {
        for format in ["e4m3", "e5m2"] {
            assert_eq!(crate::support::exact_table(op.name, format).len(), 1 << 16);
        }
    }
}

/// `scripts/check-references.sh` runs this. `OPS` names the ops, if not all are wanted.
#[test]
#[ignore = "takes an hour of one core"]
fn every_pair_of_the_vector_references_equals_the_plain_one() {
    let (chosen, levels) = (std::env::var("OPS").unwrap_or_default(), Level::available());
    let wanted = |function: &Function| chosen.is_empty() || chosen.split(',').any(|name| name == function.op.name);
    let functions: Vec<_> = functions(|arity| arity == 2).filter(wanted).collect();
    assert!(!functions.is_empty(), "OPS names no two-operand op");
    for function in functions {
        let (started, levels) = (std::time::Instant::now(), &levels[usize::from(levels.len() > 1)..]);
        (0..1 << 16).into_par_iter().for_each(|a| check_run(function, a << 16, 1 << 16, levels));
        let names: Vec<_> = levels.iter().map(|level| level.name()).collect();
        println!("{function}: all pairs agree on {} ({:.0?})", names.join(" and "), started.elapsed());
    }
}

#[test]
fn a_single_wrong_result_is_a_suspect_wherever_it_stands() {
    for function in functions(|arity| arity > 1) {
        for (level, (start, len)) in
            Level::available().into_iter().flat_map(|level| [(level, (0, 256)), (level, (5, 40))])
        {
            let operands = [0.75, 1.5, 2.0].map(|value| function.format.round(value));
            let first = function.input(&operands[3 - function.op.arity() as usize..]) + start;
            let right: Vec<u16> =
                (first..first + len).map(|i| function.exact(function.operands(i)).unwrap() as u16).collect();
            let mut want = vec![0; right.len()];
            for place in 0..right.len() {
                let mut got = right.clone();
                got[place] ^= 1;
                assert!(function.check(level, Run { first, got: &got, want: &mut want }).unwrap());
                assert_eq!(want, right);
            }
        }
    }
}
