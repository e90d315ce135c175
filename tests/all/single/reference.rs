//! The f32 reference against MPFR's answers. `scripts/make_golden_f32.py` makes the same inputs.

use std::ops::Range;

use rayon::prelude::*;
use ulpsweep::float::F32;
use ulpsweep::hash::mix;
use ulpsweep::reference::{CATALOGUE, Cell, Function, Level, operand_bits, single};

use crate::golden::digest;
use crate::support::{hex, tsv};

const BINADE: u64 = 1 << F32.mantissa_bits();
const SIGNS: [u64; 2] = [0, F32.sign_bit()];
/// A sweep asks for the results of at most this many aligned inputs at once.
const CHUNK: u64 = 4096;

fn functions() -> Vec<Function> {
    CATALOGUE.iter().filter(|op| op.arity() == 1 && !op.converts()).map(|op| Function::new(op, F32)).collect()
}

fn plain(function: Function, input: u64) -> u32 {
    function.exact(operand_bits(&[input])).unwrap() as u32
}

/// The results that a sweep takes for right.
fn swept(function: Function, inputs: &Range<u64>) -> Vec<u32> {
    let mut results = vec![0; (inputs.end - inputs.start) as usize];
    u32::check(function, Level::Portable, inputs.start, &[], &mut results).unwrap();
    results
}

/// The aligned run of `len` inputs that holds this one.
fn around(input: u64, len: u64) -> Range<u64> {
    input / len * len..(input / len + 1) * len
}

fn special_inputs() -> impl Iterator<Item = u64> {
    let binades = (0..F32.sign_bit()).step_by(BINADE as usize);
    let centres = binades.chain((1..=400).map(|halves| F32.round(f64::from(halves) / 2.0)));
    let signed = centres.flat_map(|centre| SIGNS.map(|sign| centre | sign));
    signed.flat_map(|centre| [-1, 0, 1].map(|step| (centre as u32).wrapping_add_signed(step).into()))
}

fn seeded_input(seed: u64) -> u64 {
    let bits = mix(seed) % F32.patterns();
    let moderate = F32.round(2f64.powi(-24)) + bits % (32 * BINADE);
    if seed % 2 == 1 { bits } else { bits & F32.sign_bit() | moderate }
}

#[test]
fn special_and_seeded_inputs_give_mpfrs_results() {
    let golden = tsv("golden/f32-samples.tsv");
    assert_eq!(golden.len(), functions().len());
    let inputs: Vec<u64> = special_inputs().chain((1..=20_000).map(seeded_input)).collect();
    let row = |function: Function| {
        let results: Vec<u32> = inputs.iter().map(|&input| plain(function, input)).collect();
        vec![function.op.name.to_owned(), digest(&results)]
    };
    let wrong: Vec<_> = functions().into_par_iter().map(row).filter(|row| !golden.contains(row)).collect();
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
fn some_hard_cases_of_each_op_give_mpfrs_results() {
    let rows = tsv("golden/f32-hard-cases.tsv");
    let of_each_op = rows.chunk_by(|one, other| one[0] == other[0]);
    // Rounding the f64 is right for most hard cases, so those at which it is wrong tell the most.
    let telling = rows.iter().filter(|row| HardCase::of(row).defeats_f64()).take(400);
    let some: Vec<_> =
        of_each_op.flat_map(|rows| rows.iter().step_by(rows.len().div_ceil(16))).chain(telling).collect();
    some.par_iter().for_each(|row| HardCase::of(row).check());
}

#[test]
#[ignore = "is slow"]
fn every_hard_case_gives_mpfrs_result() {
    tsv("golden/f32-hard-cases.tsv").par_iter().for_each(|row| HardCase::of(row).check());
}

struct HardCase {
    function: Function,
    input: u64,
    result: u32,
}

impl HardCase {
    fn of(row: &[String]) -> Self {
        let [op, operand, result] = row else { panic!("{row:?}") };
        Self { function: Function::named(op, "f32").unwrap(), input: hex(operand), result: hex(result) as u32 }
    }

    fn defeats_f64(&self) -> bool {
        let formula = self.function.op.unary().unwrap();
        F32.round(formula(F32.decode(self.input)).value) != u64::from(self.result)
    }

    fn check(&self) {
        let Self { function, input, result } = *self;
        assert!(single::is_hard(function.op, input), "{function} at {input:#x} is listed, but is not hard");
        let inputs = around(input, 64);
        assert_eq!(swept(function, &inputs)[(input - inputs.start) as usize], result, "{function} at {input:#x}");
    }
}

#[track_caller]
fn assert_run_is_plain(function: Function, inputs: Range<u64>) {
    for (result, input) in swept(function, &inputs).into_iter().zip(inputs) {
        assert_eq!(result, plain(function, input), "{function} at {input:#x}");
    }
}

#[test]
fn a_run_in_each_binade_gives_the_plain_results() {
    functions().into_par_iter().for_each(|function| {
        for binade in 0..F32.patterns() / BINADE {
            let chunk = around(binade * BINADE + mix(binade + 1) % BINADE, CHUNK);
            assert_run_is_plain(function, chunk.start + binade % 100..chunk.start + 300);
            assert_run_is_plain(function, binade * BINADE..binade * BINADE + 1 + binade % 5);
        }
    });
}

/// Two inputs on either side of a turn can have one result, and bisection would then miss the turn.
#[test]
fn runs_across_a_turn_or_a_pole_give_the_plain_results() {
    let turns = [
        ("sin", 1_000.5 * std::f64::consts::PI),
        ("cos", 1_000.0 * std::f64::consts::PI),
        ("tan", std::f64::consts::FRAC_PI_2),
        ("sinpi", 4_194_305.5),
        ("cospi", 8_388_709.0),
        ("lgamma", -4_194_305.5),
        ("tgamma", -4_194_305.5),
        ("tgamma", 1.461_632),
        ("tanpi", 1_000.5),
        ("tanpi", 0.5),
        ("sinc", 1.430_297),
        ("sinc", 4_194_305.5),
        ("digamma", 1.461_632),
        ("digamma", -0.504_083),
        ("digamma", -300.0),
        ("tgamma", -30.0),
        ("lgamma", -2.457_025),
        ("erfinv", 0.999_999_9),
        ("ndtri", 0.5),
        ("quick_gelu", -0.751_154),
        ("hardswish", -1.5),
        ("logit", 0.5),
        ("silu", -1.278_465),
        ("gelu", -0.751_792),
        ("gelu_tanh", -0.752_461),
        ("mish", -1.192_431),
    ];
    for (op, x) in turns {
        let function = Function::named(op, "f32").unwrap();
        let turn = F32.round(x);
        let chunk = around(turn, CHUNK);
        for reach in [1, 2, 3, 5, 30, 500, CHUNK] {
            assert_run_is_plain(function, chunk.start.max(turn - reach)..chunk.end.min(turn + reach + 1));
        }
    }
}

/// A sum of angles cancels at these operands, whose sines or cosines are below 2^-28.
#[test]
fn runs_across_a_zero_of_the_sine_or_the_cosine_give_the_plain_results() {
    for (op, zero) in [("cos", 0x6f79_be45), ("tan", 0x6f79_be45), ("sin", 0x6ff9_be45)] {
        let function = Function::named(op, "f32").unwrap();
        for before in 0..64 {
            assert_run_is_plain(function, zero - before..zero + 1);
        }
    }
}

/// It takes one chunk in 1,021 of each op, and fewer of a formula, whose plain reference is slow.
#[test]
#[ignore = "is slow"]
fn runs_all_over_each_op_give_the_plain_results() {
    functions().into_par_iter().for_each(|function| {
        let stride = if function.op.formula().is_some() { 8191 } else { 1021 };
        for first in (0..F32.patterns()).step_by(stride * CHUNK as usize) {
            assert_run_is_plain(function, first..first + CHUNK);
        }
    });
}
