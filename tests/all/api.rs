//! The Rust API, as the tests of another crate use it.

use half::{bf16, f16};
use ulpsweep::{Check, Class, Direction, verify};

use crate::support::Scratch;

fn exp(x: f16) -> f16 {
    f16::from_f32(x.to_f32().exp())
}

#[test]
fn one_wrong_input_is_found_with_each_number_of_operands() {
    let spoil = |right: f16, is_wrong: bool| if is_wrong { f16::from_bits(right.to_bits() + 2) } else { right };
    let [one, two] = [1.0, 2.0].map(f16::from_f32);
    let fma = |a: f16, b: f16, c: f16| f16::from_f64(a.to_f64().mul_add(b.to_f64(), c.to_f64()));
    let outcomes = [
        verify("exp", |x: f16| spoil(exp(x), x == two)),
        verify(Check::op("mul").range("a=2"), |a: f16, b: f16| spoil(a * b, b == one)),
        verify(Check::op("fma").range("a=2,b=1"), |a: f16, b: f16, c: f16| spoil(fma(a, b, c), c == one)),
    ];
    for (outcome, operands) in outcomes.iter().zip([&[2.0][..], &[2.0, 1.0], &[2.0, 1.0, 1.0]]) {
        assert_eq!((outcome.is_ok(), outcome.failing()), (false, 1), "{outcome}");
        assert_eq!(outcome.worst().unwrap().operands, operands);
    }
}

#[test]
#[should_panic(expected = "worst: a = 0x")]
fn assert_ok_panics_with_the_worst_input() {
    verify("exp2", exp).assert_ok();
}

#[test]
fn a_check_that_cannot_be_made_is_never_ok() {
    let refusals = [
        (verify("expp", exp), "did you mean `exp"),
        (verify("pow", exp), "takes 2 operand(s)"),
        (verify("exp", |x: f16| bf16::from_f32(x.to_f32().exp())), "the closure gives bf16"),
        (verify(Check::op("exp").range("1.0001..1.0002"), exp), "holds no"),
        (verify(Check::op("exp").atol(f64::NAN), exp), "atol"),
        (verify(Check::formula("x +"), exp), "column 4"),
        (verify(Check::op("exp").rounding(Direction::Up), exp), "no reference"),
        (verify("exp", f64::exp), "no reference"),
    ];
    for (outcome, cause) in refusals {
        assert!(
            !outcome.is_ok() && outcome.error().is_some_and(|error| error.to_string().contains(cause)),
            "{outcome}"
        );
    }
}

#[test]
fn tolerances_and_ranges_decide() {
    let off_by = |steps: u16| move |x: f16| f16::from_bits(f16::from_f32(x.to_f32().sqrt()).to_bits() + steps);
    let check = || Check::op("sqrt").range("0.25..0.9");
    verify(check(), off_by(1)).assert_ok();
    verify(check().ulp(3), off_by(3)).assert_ok();
    verify(check().atol(0.0015), off_by(3)).assert_ok();
    assert!(!verify(check().ulp(0), off_by(1)).is_ok());
    assert!(!verify(check().atol(0.0014), off_by(3)).is_ok());
}

#[test]
fn a_function_over_slices_must_write_all_and_read_the_right_element() {
    let check = || Check::op("add").range("a=1");
    let add = |a: &[f16], b: &[f16], out: &mut [f16]| (0..out.len()).for_each(|i| out[i] = a[i] + b[i]);
    verify(check(), add).assert_ok();

    let no_tail = |a: &[f16], b: &[f16], out: &mut [f16]| (0..out.len() / 8 * 8).for_each(|i| out[i] = a[i] + b[i]);
    assert_eq!(verify(check(), no_tail).worst().unwrap().class, Class::Unwritten);

    let first_only = |a: &[f16], b: &[f16], out: &mut [f16]| (0..out.len()).for_each(|i| out[i] = a[0] + b[i]);
    assert!(!verify(Check::op("add").range("a=1..1.01"), first_only).is_ok());
}

#[test]
fn saved_outcomes_are_shown_and_compared_by_the_program() {
    let scratch = Scratch::new();
    for (folder, broken) in [("old", f16::NAN), ("new", f16::ONE)] {
        let outcome = verify("exp", |x: f16| if x == broken { f16::ZERO } else { exp(x) });
        outcome.save(scratch.path(folder)).unwrap();
        assert!(outcome.save(scratch.path(folder)).is_err(), "a report is never overwritten");
    }
    assert_eq!(scratch.run("diff old old").code, Some(0));
    assert_eq!(scratch.run("diff old new").code, Some(1));
    assert!(scratch.run("show new").stdout.contains("1 of 65,536 inputs fail"));
}

/// The part of the mutation test that Python cannot make. `tests/python/mutation` has the rest.
#[test]
fn every_mutant_of_a_closure_fails() {
    type Mutant = fn(&[bf16], [f32; 3], usize) -> f32;
    fn is_in_box([a, b, _]: [f32; 3]) -> bool {
        (2.5..3.0).contains(&a) && (-0.7..-0.6).contains(&b)
    }
    let sound: Mutant = |_, [a, b, c], _| a.mul_add(b, c);
    let mutants: [Mutant; 7] = [
        |_, [a, b, c], _| if is_in_box([a, b, c]) { f32::NAN } else { a.mul_add(b, c) },
        |_, [a, b, c], _| if is_in_box([a, b, c]) { 0.0 } else { a.mul_add(b, c) },
        |_, [a, b, c], _| 1.05 * a.mul_add(b, c),
        |_, [a, b, c], _| -a.mul_add(b, c),
        |_, [a, _, c], _| a + c,
        |all, [_, b, c], i| all[(i + 1) % all.len()].to_f32().mul_add(b, c),
        |all, [a, b, c], i| if i < all.len() / 8 * 8 { a.mul_add(b, c) } else { 0.0 },
    ];
    let check = Check::op("fma").range("a=-1e9..1e9,b=-1e9..1e9,c=3");
    let lenient = check.clone().ulp(2).atol(1e-6).rtol(1e-3).any_zero().ftz().waive(Class::Nan, "inf");
    for check in [check, lenient] {
        let outcome = |mutant: Mutant| {
            verify(check.clone(), move |a: &[bf16], b: &[bf16], c: &[bf16], out: &mut [bf16]| {
                for (i, out) in out.iter_mut().enumerate() {
                    *out = bf16::from_f32(mutant(a, [a[i], b[i], c[i]].map(bf16::to_f32), i));
                }
            })
        };
        outcome(sound).assert_ok();
        assert_eq!(mutants.map(|mutant| outcome(mutant).failing() > 0), [true; 7]);
    }
}
