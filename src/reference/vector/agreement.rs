//! Holds the fast forms of the exact reference to its plain one. Only tests use this.
//!
//! The tests on sample rows are unit tests, so that `scripts/check-arm.sh` can run them without the program.

use std::ops::Range;

use super::driver::RowPart;
use super::screen::Screen;
use crate::float::HALVES;
use crate::reference::simd::Level;
use crate::reference::{CATALOGUE, Function};

/// Every op that takes this many operands, in f16 and in bf16.
pub fn functions(arity: u32) -> impl Iterator<Item = Function> {
    let ops = CATALOGUE.iter().filter(move |op| op.arity() == arity);
    ops.flat_map(|op| HALVES.map(|format| Function::new(op, format)))
}

/// Panics unless the fast reference gives the plain one's results at each level. The inputs must lie in one row.
pub fn assert_agrees(function: Function, inputs: Range<u64>, levels: &[Level]) {
    let first = inputs.start;
    let plain: Vec<u16> = inputs.map(|input| function.exact(function.operands(input)).unwrap() as u16).collect();
    let screen = Screen::new(function.to, true);
    for &level in levels {
        let mut fast = vec![0; plain.len()];
        let suspect = function.check(level, RowPart { first, got: &plain, want: &mut fast }).unwrap();
        if plain.iter().zip(&fast).fold(false, |any, (&plain, &fast)| any | screen.suspects(plain, fast)) {
            let i = (0..plain.len()).find(|&i| screen.suspects(plain[i], fast[i])).unwrap();
            panic!("{function} at {:#x} on {}: {:#x}, not {:#x}", first + i as u64, level.name(), fast[i], plain[i]);
        }
        // Conversions and formulas leave the screening to their caller.
        let screens = !function.op.converts() && function.op.formula().is_none();
        assert!(!suspect || !screens, "{function} at {first:#x} on {}", level.name());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::float::Format;
    use crate::hash::mix;
    use crate::reference::directed;
    use crate::reference::simd::LANES;

    const ROW: u64 = 1 << 16;
    const RUN: u64 = LANES as u64;
    /// The quick tests take one run of lanes in this many. It is odd, so that they meet every part of a binade.
    const QUICK_STRIDE: u64 = 13;

    /// Zero, the ends of the subnormals, 1 and its neighbours, the greatest value, infinity and NaN, in both signs.
    fn specials(format: Format) -> Vec<u64> {
        let one = format.round(1.0);
        let normal = 1 << format.mantissa_bits();
        let magnitudes =
            [0, 1, 3, normal - 1, normal, one - 1, one, one + 1, format.max_finite(), format.infinity(), format.nan()];
        magnitudes.into_iter().flat_map(|bits| [bits, bits | format.sign_bit()]).collect()
    }

    /// Checks each row's runs that hold a special value, and one in `stride` of the others. Successive rows take
    /// different ones.
    fn check_rows(function: Function, rows: impl Iterator<Item = u64>, stride: u64) {
        let levels = Level::available();
        let special_runs: Vec<u64> = specials(function.format).into_iter().map(|bits| bits / RUN).collect();
        for (turn, row) in (0..).zip(rows) {
            for run in (0..ROW / RUN).filter(|run| run % stride == turn % stride || special_runs.contains(run)) {
                let first = row * ROW + run * RUN;
                assert_agrees(function, first..first + RUN, &levels);
            }
        }
    }

    fn check_special_and_seeded_rows(stride: u64) {
        for function in functions(2) {
            let seeded = (1..=30).map(|seed| mix(seed) % ROW);
            check_rows(function, specials(function.format).into_iter().chain(seeded), stride);
        }
    }

    fn check_directed_fma_rows(stride: u64) {
        let rows_per_tile = directed::TILE_INPUTS / ROW;
        for function in functions(3) {
            let tiles = directed::triple_tiles(function.numbering(), &[0..ROW; 1], &[0..ROW; 1]);
            assert_eq!(tiles.len() as u64 * directed::TILE_INPUTS, 1 << 32);
            let rows = tiles.into_iter().step_by(23).map(|tile| tile * rows_per_tile + mix(tile) % rows_per_tile);
            check_rows(function, rows, stride);
        }
    }

    #[test]
    fn vector_references_equal_the_plain_one_on_parts_of_sample_rows() {
        check_special_and_seeded_rows(QUICK_STRIDE);
        check_directed_fma_rows(QUICK_STRIDE);
    }

    #[test]
    #[ignore = "is slow"]
    fn vector_references_equal_the_plain_one_on_whole_sample_rows() {
        check_special_and_seeded_rows(1);
        check_directed_fma_rows(1);
    }

    #[test]
    fn ties_and_near_ties_give_mpfrs_results_in_plain_and_vector_form() {
        let hex = |text: &str| u64::from_str_radix(text, 16).unwrap();
        let cases = std::fs::read_to_string("golden/hard-cases.tsv").unwrap();
        assert!(cases.lines().count() > 1000 && cases.contains("atan2\tbf16\t3a5b,7980\t006d"));
        for case in cases.lines().filter(|line| !line.starts_with('#')) {
            let [op, format, operands, result] = case.split('\t').collect::<Vec<_>>()[..] else { panic!("{case}") };
            let function = Function::named(op, format).unwrap();
            let first = function.numbering().input(&operands.split(',').map(hex).collect::<Vec<_>>());
            assert_eq!(function.exact(function.operands(first)).unwrap(), hex(result), "{case}");
            for level in Level::available() {
                let mut want = [0];
                function.check(level, RowPart { first, got: &[0], want: &mut want }).unwrap();
                assert_eq!(u64::from(want[0]), hex(result), "{case} on {}", level.name());
            }
        }
    }
}
