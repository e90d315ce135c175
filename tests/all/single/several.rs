//! The ops of two and three operands in f32.

use rayon::prelude::*;
use ulpsweep::float::F32;
use ulpsweep::hash::mix;
use ulpsweep::reference::inputs::f32_operands::Window;
use ulpsweep::reference::{CATALOGUE, Cell, Function, Level, Op, Width, operand_bits};
use ulpsweep::sweep::Domain;
use ulpsweep::{Check, verify};

use crate::golden::digest;
use crate::support::{Scratch, tsv};

fn functions() -> Vec<Function> {
    CATALOGUE.iter().filter(|op| op.arity() > 1).map(|op| Function::new(op, F32)).collect()
}

/// `scripts/make_golden_f32_pairs.py` makes the same inputs, from its own copy of the directed values.
#[test]
fn special_and_seeded_inputs_give_mpfrs_results() {
    let golden = tsv("golden/f32-pair-samples.tsv");
    assert_eq!(golden.len(), functions().len());
    let codes = [0, 1, 0x7f, 0x80, 0x3f00, 0x3f7f, 0x3f80, 0x3f81, 0x4000, 0x4040, 0x7f7f, 0x7f80, 0x7fc0];
    let specials: Vec<u64> = codes.into_iter().flat_map(|code| [code, code | 0x8000]).collect();
    let row = |function: Function| {
        let arity = function.op.arity();
        let digit = |number: usize, place: u32| specials[number / specials.len().pow(place) % specials.len()];
        let grid = (0..specials.len().pow(arity)).map(|number| [0, 1, 2].map(|place| digit(number, place)));
        // Every other input has operands from 2^-15 to 2^17, where few results are trivial.
        let moderate = |seed: u64, code: u64| if seed % 2 == 1 { code } else { (code & 0x8fff) + 0x3800 };
        let seeded = (1..=20_000).map(|seed| [0, 16, 32].map(|shift| moderate(seed, mix(seed) >> shift & 0xffff)));
        let results = grid
            .chain(seeded)
            .map(|codes| function.exact(operand_bits(&codes.map(|code| Window::WHOLE.bits(code)))).unwrap() as u32);
        vec![function.op.name.to_owned(), digest(&results.collect::<Vec<_>>())]
    };
    let wrong: Vec<_> = functions().into_par_iter().map(row).filter(|row| !golden.contains(row)).collect();
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
fn ties_and_near_ties_give_mpfrs_results() {
    let cases = tsv("golden/f32-pair-hard-cases.tsv");
    assert!(cases.len() > 500);
    cases.into_par_iter().for_each(|case| {
        let hex = |text: &str| u64::from_str_radix(text, 16).unwrap();
        let function = Function::new(Op::named(&case[0]).unwrap(), F32);
        let mut operands = [0; 3];
        operands.iter_mut().zip(case[1].split(',')).for_each(|(bits, text)| *bits = hex(text));
        assert_eq!(function.exact(operand_bits(&operands)).unwrap(), hex(&case[2]), "{case:?}");
    });
}

#[test]
fn runs_have_the_results_of_single_inputs() {
    fn run<C: Cell>(function: Function, first: u64) -> Vec<u64> {
        let mut results = [C::default(); 1024];
        C::check(function, Level::best(), first, &[C::default(); 1024], &mut results).unwrap();
        results.map(C::into).into()
    }
    functions().into_par_iter().for_each(|function| {
        for first in (0..150).map(|seed| mix(seed) % function.numbering().inputs() / 1024 * 1024) {
            let run = if function.width() == Width::U16 { run::<u16> } else { run::<u32> };
            let plain = (first..first + 1024).map(|input| function.exact(function.operands(input)).unwrap());
            assert!(run(function, first).into_iter().eq(plain), "{function} from {first:#x}");
        }
    });
}

#[test]
fn the_directed_sets_have_two_to_the_32_inputs_and_never_change() {
    for function in functions() {
        assert_eq!(Domain::new(function, None).unwrap().count(), 1 << 32, "{function}");
    }
    let triples = Domain::new(Function::named("fma", "f32").unwrap(), None).unwrap();
    let tiles = (0..triples.tiles()).map(|tile| triples.tile(tile).start);
    let all: Vec<u64> = (0..1 << 16).map(|code| Window::WHOLE.bits(code)).chain(tiles).collect();
    assert_eq!(digest(&all), "497975c20f60a2d016896f90de87839a");
}

#[test]
fn an_fma_that_rounds_twice_and_a_quotient_by_the_reciprocal_are_caught() {
    let through_f64 = |a: f32, b: f32, c: f32| (f64::from(a) * f64::from(b) + f64::from(c)) as f32;
    let fma = || Check::op("fma").range("a=1..1.000002,b=1.1..1.100002").ulp(0);
    assert!(verify(fma(), f32::mul_add).is_ok() && verify(fma(), through_f64).failing() > 0);
    let div = || Check::op("div").range("a=1.03..1.030001").ulp(0);
    assert!(
        verify(div(), |a: f32, b: f32| a / b).is_ok() && verify(div(), |a: f32, b: f32| a * b.recip()).failing() > 0
    );
    let is_skipped = |b: f32| (0x100..0x200).contains(&b.to_bits());
    assert!(verify(div(), |a: f32, b: f32| if is_skipped(b) { 0.0 } else { a / b }).failing() > 0);
    assert!(verify("add", |a: f32| a).to_string().contains("takes 2 operand"));
}

#[test]
fn the_cpu_has_every_op_and_no_sweep_is_called_exhaustive() {
    let scratch = Scratch::new();
    let pairs: Vec<&str> = CATALOGUE.iter().filter(|op| op.arity() == 2).map(|op| op.name).collect();
    let options =
        format!("--op {} --format f32 --on cpu --range a=0.75..0.7500001,b=-4..4 --ulp 64 --out all", pairs.join(","));
    let report = scratch.sweep(&options, 0);
    assert!(report.sweeps.len() == pairs.len() && report.sweeps.iter().all(|sweep| sweep.label.domain == 0));
    scratch.run("show all --html all.html").exits(0);
}

#[test]
fn eval_takes_operands_that_are_not_in_the_directed_set() {
    let scratch = Scratch::new();
    let subject = "--op fma --format f32 --cpp 'a == 1.2345679f && c == 0.1f ? b : fmaf(a, b, c)'";
    scratch.run(&format!("eval {subject} 1.2345679 2.7182817 0.1")).exits(1).prints("got 0x402df854");
    scratch.run(&format!("eval {subject} 1.2345678 2.7182817 0.1")).exits(0).prints("match");
}
