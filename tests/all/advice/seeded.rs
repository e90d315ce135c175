//! Advice for seeded subjects, through the Rust API: it always passes the subject, and still fails its mutants.

use half::{bf16, f16};
use ulpsweep::hash::mix;
use ulpsweep::reference::Function;
use ulpsweep::reference::operand_bits;
use ulpsweep::{Check, Class, Number, Outcome, verify};

#[derive(Clone, Copy)]
struct E5m2(u8);

impl Number for E5m2 {
    const FORMAT: &str = "e5m2";
    type Bits = u8;

    fn from_bits(bits: u8) -> Self {
        Self(bits)
    }

    fn to_bits(self) -> u8 {
        self.0
    }
}

/// A subject that takes and gives bit patterns.
type Subject<'a> = &'a (dyn Fn([u64; 3]) -> u64 + Sync);

struct Sweep {
    op: &'static str,
    formats: [&'static str; 2],
    range: Option<&'static str>,
    /// Verifies a subject through a closure of the right types.
    verify: fn(Check, Subject) -> Outcome,
}

macro_rules! sweep {
    ($op:literal, $range:expr, |$($operand:ident),+| $from:ident => $to:ident) => {
        Sweep {
            op: $op,
            formats: [$from::FORMAT, $to::FORMAT],
            range: $range,
            verify: |check, subject| {
                verify(check, |$($operand: $from),+| {
                    let given = [$(u64::from(Number::to_bits($operand))),+];
                    let result = subject(std::array::from_fn(|at| given.get(at).copied().unwrap_or(0)));
                    <$to as Number>::from_bits(result as _)
                })
            },
        }
    };
}

/// Those that have a range are too large to keep every row.
const SWEEPS: [Sweep; 8] = [
    sweep!("cbrt", None, |a| f16 => f16),
    sweep!("asinh", None, |a| bf16 => bf16),
    sweep!("convert", None, |a| bf16 => f16),
    sweep!("hypot", None, |a, b| E5m2 => E5m2),
    sweep!("mul", Some("a=1.5..1.51"), |a, b| bf16 => bf16),
    sweep!("add", Some("a=1.5..1.501"), |a, b| f16 => f16),
    sweep!("fma", Some("a=1.5,b=0.75..0.755"), |a, b, c| bf16 => bf16),
    sweep!("sqrt", Some("15.9..16.1"), |a| f32 => f32),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    // A nearly sound subject has one of these.
    NanAtInfinity,
    SignOfZero,
    Flush,
    Overflow,
    FewSteps,
    // The advice for these must pass, if there is any.
    NanAtSomeInputs,
    NoiseAtSmallInputs,
    ManySteps,
    // These are mutants, which go wrong where the last operand is ordinary.
    NanInBox,
    ZeroInBox,
    TooGreat,
    WrongSign,
}

use Flaw::*;

const MILD: [Flaw; 5] = [NanAtInfinity, SignOfZero, Flush, Overflow, FewSteps];
const ANY: [Flaw; 9] =
    [NanAtInfinity, SignOfZero, Flush, Overflow, FewSteps, NanAtSomeInputs, NoiseAtSmallInputs, ManySteps, ZeroInBox];

impl Sweep {
    fn check(&self) -> Check {
        self.range.into_iter().fold(Check::op(self.op), Check::range)
    }

    fn run(&self, check: Check, flaws: &[Flaw], seed: u64) -> Outcome {
        let [from, to] = self.formats;
        let to = ulpsweep::float::Format::named(to).unwrap();
        let function = Function { to, ..Function::named(self.op, from).unwrap() };
        let subject = |operands: [u64; 3]| {
            let values = operands.map(|bits| function.format.decode(bits));
            let values = &values[..function.op.arity() as usize];
            let last = values[values.len() - 1];
            let random = mix(seed ^ mix(operands[0] << 32 | operands[1] << 16 | operands[2]));
            let is_in_box = (1.0..=1.25).contains(&last) || (15.95..15.96).contains(&last);
            let with_flaw = |bits: u64, flaw: &Flaw| {
                let value = to.decode(bits);
                let is_movable = value != 0.0 && to.magnitude(bits) + 40 < to.max_finite();
                match flaw {
                    NanAtInfinity if values.iter().any(|own| own.is_infinite()) => to.nan(),
                    SignOfZero if value == 0.0 => bits ^ to.sign_bit(),
                    Flush => to.flushed(bits),
                    Overflow if last.abs() > 3000.0 && value.is_finite() => to.round(f64::INFINITY.copysign(value)),
                    FewSteps if is_movable && to.bits > 8 => bits + random % 4,
                    NanAtSomeInputs if random.is_multiple_of(9000) => to.nan(),
                    NoiseAtSmallInputs if last.abs() < 1e-3 => to.round(value + (random % 9) as f64 * 1e-6),
                    ManySteps if is_movable && last > 12.0 => bits + random % 40,
                    NanInBox if is_in_box => to.nan(),
                    ZeroInBox if is_in_box => 0,
                    TooGreat => to.round(value * if to.bits > 8 { 1.05 } else { 1.5 }),
                    WrongSign if is_in_box => bits ^ to.sign_bit(),
                    _ => bits,
                }
            };
            flaws.iter().fold(function.exact(operand_bits(&operands)).unwrap(), with_flaw)
        };
        let outcome = (self.verify)(check, &subject);
        assert!(outcome.error().is_none(), "{outcome}");
        outcome
    }
}

/// The check with the options that the outcome suggests, if it suggests any.
fn advised(check: Check, outcome: &Outcome) -> Option<Check> {
    let shown = outcome.to_string();
    let Some(options) = shown.lines().find_map(|line| line.strip_prefix("would pass with: ")) else {
        assert!(shown.contains("no options are suggested"), "{shown}");
        return None;
    };
    let with_option = |check: Check, option: &str| match option.split_once('=').unwrap() {
        ("--range", range) => check.range(range),
        ("--ulp", steps) => check.ulp(steps.parse().unwrap()),
        ("--max-ulp", ulp) => check.max_ulp(ulp.parse().unwrap()),
        ("--atol", distance) => check.atol(distance.parse().unwrap()),
        ("--zero", "any") => check.any_zero(),
        ("--waive", waiver) => {
            let (class, range) = waiver.split_once(':').expect("a waiver has a range");
            check.waive(serde_json::from_value::<Class>(class.into()).unwrap(), range)
        }
        _ => panic!("{option} is unknown"),
    };
    Some(options.split(' ').fold(check, with_option))
}

#[test]
fn advice_always_passes() {
    let mut suggested = 0;
    for seed in 0..160 {
        let sweep = &SWEEPS[seed as usize % SWEEPS.len()];
        let random = |draw: u64| mix(seed << 8 | draw) as usize;
        let flaws: Vec<Flaw> = (0..1 + random(0) as u64 % 3).map(|draw| ANY[random(2 + draw) % ANY.len()]).collect();
        let rules: [fn(Check) -> Check; 7] = [
            |check| check,
            |check| check.ulp(0),
            |check| check.max_ulp(0.6),
            |check| check.atol(1e-7).rtol(1e-7),
            |check| check.ftz(),
            |check| check.any_zero().ulp(2),
            |check| check.waive(Class::Sign, "0x0..").waive(Class::Nan, "inf"),
        ];
        let check = rules[random(1) % rules.len()](sweep.check());
        let outcome = sweep.run(check.clone(), &flaws, seed);
        if let Some(check) = (!outcome.is_ok()).then(|| advised(check, &outcome)).flatten() {
            let again = sweep.run(check, &flaws, seed);
            assert!(again.is_ok(), "seed {seed}, {flaws:?}:\n{outcome}\n{again}");
            suggested += 1;
        }
    }
    assert!(suggested > 60, "only {suggested} subjects got advice");
}

#[test]
fn a_nearly_sound_subject_gets_advice_that_still_fails_its_mutants() {
    for sweep in &SWEEPS {
        for flaws in MILD.chunks(1).chain([&MILD[..]]) {
            let outcome = sweep.run(sweep.check(), flaws, 1);
            if outcome.is_ok() {
                continue;
            }
            let check = advised(sweep.check(), &outcome).unwrap_or_else(|| panic!("{flaws:?}: {outcome}"));
            sweep.run(check.clone(), flaws, 1).assert_ok();
            for mutation in [NanInBox, ZeroInBox, TooGreat, WrongSign] {
                let mutant = sweep.run(check.clone(), &[flaws, &[mutation]].concat(), 1);
                assert!(!mutant.is_ok(), "{mutation:?} passes the advice for {flaws:?}:\n{outcome}");
            }
        }
    }
}

#[test]
fn where_either_operand_overflows_the_bounds_come_from_a_sample_and_say_so() {
    let check = Check::op("add").range("a=8..3e6,b=8..3e6");
    let add = |a: bf16, b: bf16| if a.max(b).to_f32() > 1e6 { bf16::INFINITY } else { a + b };
    let outcome = verify(check.clone(), add);
    assert!(outcome.to_string().ends_with("(this comes from a sample of the failures)"), "{outcome}");
    let check = advised(check, &outcome).unwrap();
    verify(check.clone(), add).assert_ok();
    assert!(!verify(check, |a: bf16, b: bf16| if a == b { bf16::INFINITY } else { add(a, b) }).is_ok());
}
