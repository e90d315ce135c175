//! Gradients and random formulas against MPFR's answers, which `scripts/make_golden_formulas.py` writes.

use rayon::prelude::*;
use ulpsweep::float::{Format, HALVES};
use ulpsweep::reference::{CATALOGUE, Function, Level, Op, operand_bits};

use crate::golden::digest;
use crate::support::{hex, tsv};

fn signless(format: Format, bits: u64) -> u64 {
    if format.magnitude(bits) == 0 { 0 } else { bits }
}

fn check_gradients(is_chosen: impl Fn(&Op) -> bool) {
    let golden = tsv("golden/gradients.tsv");
    let ops = || CATALOGUE.iter().filter(|op| op.arity() == 1 && !op.predicate && !op.converts());
    assert_eq!(golden.len(), ops().count() * HALVES.len());
    let functions = ops().filter(|op| is_chosen(op)).flat_map(|op| HALVES.map(|format| (op, format)));
    let row = |(op, format): (&Op, Format)| {
        let function = Function::new(op.gradient(0).unwrap(), format);
        let result = |bits| signless(format, function.exact(operand_bits(&[bits])).unwrap()) as u16;
        let results: Vec<u16> = (0..function.numbering().inputs()).into_par_iter().map(result).collect();
        vec![op.name.into(), format.name.into(), digest(&results)]
    };
    let wrong: Vec<Vec<String>> = functions.map(row).filter(|row| !golden.contains(row)).collect();
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
#[ignore = "is slow"]
fn every_one_operand_gradient_is_mpfrs() {
    check_gradients(|_| true);
}

#[test]
fn the_gradients_of_some_activations_are_mpfrs() {
    check_gradients(|op| ["gelu", "tanh", "hardswish"].contains(&op.name));
}

/// Each case is given to the reference by itself, and as part of a sweep.
#[test]
fn random_formulas_and_their_derivatives_are_mpfrs() {
    let check = |row: Vec<String>| {
        let [text, format, by, cases] = &row[..] else { panic!("{row:?}") };
        let op = Op::defined(Op::UNNAMED, text).unwrap();
        // A formula need not name each operand that it was drawn with.
        let Ok(op) = by.parse().map_or(Ok(op), |by| op.gradient(by)) else { return Vec::new() };
        let format = Format::named(format).unwrap();
        let is_right = |case: &str| {
            let numbers: Vec<u64> = case.split(',').map(hex).collect();
            let operands = &numbers[..op.arity() as usize];
            let function = Function::new(op, format);
            let function = function.numbered(function.numbering().reaching(operands));
            let input = function.numbering().input(operands);
            let mut in_sweep = [0u32];
            if !op.formula().unwrap().fill(function, Level::best(), input, &mut in_sweep).is_empty() {
                return None;
            }
            let truth = function.truth(function.operands(input));
            let may_be_either = by != "-" || truth.either_zero;
            let canonical = |bits| if may_be_either { signless(format, bits) } else { bits };
            let got = [in_sweep[0].into(), function.decide(truth).unwrap()];
            Some(got.map(canonical) == [canonical(numbers[numbers.len() - 1]); 2])
        };
        cases.split(' ').map(|case| (format!("{text} by {by} in {} at {case}", format.name), is_right(case))).collect()
    };
    let outcomes: Vec<(String, Option<bool>)> = tsv("golden/formulas.tsv").into_par_iter().flat_map(check).collect();
    let with = |wanted| outcomes.iter().filter(move |(_, outcome)| *outcome == wanted).map(|(case, _)| case);
    let wrong: Vec<_> = with(Some(false)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
    // Some are exact only by way of irrationals, as `sin(a) / sin(a)` is, and may be left open.
    let undecided: Vec<_> = with(None).collect();
    assert!(outcomes.len() > 9000 && undecided.len() * 100 < outcomes.len(), "{} {undecided:#?}", outcomes.len());
}
