//! Seeded formulas that are worked out in f32, as a kernel would work them out.

use ulpsweep::float::{F32, Format};
use ulpsweep::hash::mix;
use ulpsweep::reference::{Function, OPERAND_NAMES, Op, OperandBits};
use ulpsweep::sweep::{Judge, Rule};

const FORMULAS: u64 = 400;
const INPUTS_EACH: u64 = 150;

struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 += 1;
        mix(self.0)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.next() as usize % choices.len()]
    }

    fn formula(&mut self, depth: u32) -> Term {
        let mut child = || Box::new(Random(self.next() >> 1).formula(depth.saturating_sub(1)));
        let [x, y] = [(); 2].map(|()| (depth > 0).then(&mut child));
        match (x.zip(y), self.next() % 12) {
            (None, 0..3) => Term::Constant(self.pick(&["0.9", "0.1", "1", "2", "0.044715", "1e-6", "3"])),
            (None, _) | (_, 0) => Term::Operand(self.pick(&[0, 1, 2])),
            (Some((x, _)), 1..4) => Term::Call(self.pick(&FUNCTIONS), x),
            (Some((x, y)), _) => Term::Binary(self.pick(&["+", "+", "-", "-", "*", "*", "*", "/", "min"]), x, y),
        }
    }

    /// Half of the operands are ordinary, and the others are any bit pattern, a special value or near the one before.
    fn operand(&mut self, format: Format, before: u64) -> u64 {
        let mask = (1 << format.bits) - 1;
        match self.next() % 8 {
            0 | 1 => self.next() & mask,
            2 => format.round(self.pick(&[0.0, -0.0, 1.0, -1.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN])),
            3 => (before ^ self.pick(&[0, 1, format.sign_bit(), format.sign_bit() | 1])) & mask,
            _ => format.round((self.next() % (1 << 24)) as f64 / f64::from(1 << 21) - 4.0),
        }
    }
}

#[derive(Clone, Copy)]
struct Call {
    name: &'static str,
    in_f32: fn(f32) -> f32,
}

const FUNCTIONS: [Call; 9] = [
    Call { name: "exp", in_f32: f32::exp },
    Call { name: "log", in_f32: f32::ln },
    Call { name: "sqrt", in_f32: f32::sqrt },
    Call { name: "rsqrt", in_f32: |x| 1.0 / x.sqrt() },
    Call { name: "tanh", in_f32: f32::tanh },
    Call { name: "sin", in_f32: f32::sin },
    Call { name: "abs", in_f32: f32::abs },
    Call { name: "floor", in_f32: f32::floor },
    Call { name: "sigmoid", in_f32: |x| 1.0 / (1.0 + (-x).exp()) },
];

enum Term {
    Operand(usize),
    Constant(&'static str),
    Call(Call, Box<Term>),
    Binary(&'static str, Box<Term>, Box<Term>),
}

/// How a kernel takes the steps.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Arithmetic {
    Plain,
    /// A product that is added is not rounded.
    Fused,
    /// Each product is rounded to bf16, which is a fault.
    Narrow,
}

impl Term {
    fn text(&self) -> String {
        match self {
            Self::Operand(place) => OPERAND_NAMES[*place].into(),
            Self::Constant(text) => (*text).into(),
            Self::Call(call, x) => format!("{}({})", call.name, x.text()),
            Self::Binary("min", x, y) => format!("min({}, {})", x.text(), y.text()),
            Self::Binary(op, x, y) => format!("({} {op} {})", x.text(), y.text()),
        }
    }

    fn value(&self, operands: [f32; 3], arithmetic: Arithmetic) -> f32 {
        let value = |term: &Self| term.value(operands, arithmetic);
        let (op, x, y) = match self {
            Self::Operand(place) => return operands[*place],
            Self::Constant(text) => return text.parse().unwrap(),
            Self::Call(call, x) => return (call.in_f32)(value(x)),
            Self::Binary(op, x, y) => (*op, &**x, &**y),
        };
        let sign = if op == "-" { -1.0 } else { 1.0 };
        let fuses = arithmetic == Arithmetic::Fused;
        match (op, x, y) {
            ("+" | "-", Self::Binary("*", p, q), _) if fuses => value(p).mul_add(value(q), sign * value(y)),
            ("+" | "-", _, Self::Binary("*", p, q)) if fuses => (sign * value(p)).mul_add(value(q), value(x)),
            ("+" | "-", ..) => value(x) + sign * value(y),
            ("*", ..) if arithmetic == Arithmetic::Narrow => half::bf16::from_f32(value(x) * value(y)).to_f32(),
            ("*", ..) => value(x) * value(y),
            ("/", ..) => value(x) / value(y),
            _ => value(x).min(value(y)),
        }
    }
}

/// Describes the first failure of each seeded formula that has one.
fn failures(arithmetic: Arithmetic, compute_type: Option<&str>) -> Vec<String> {
    let first_failure = |seed: u64| {
        let mut random = Random(seed << 32);
        let term = random.formula(3);
        // A formula that has no operand is refused.
        let op = Op::defined(Op::UNNAMED, &term.text()).ok()?;
        let format = random.pick(&[F32, F32, Format::named("bf16").unwrap(), Format::named("f16").unwrap()]);
        let function = Function::new(op, format);
        let rule = Rule { compute_type: compute_type.map(|name| name.parse().unwrap()), ..Rule::default() };
        let judge = Judge { function, rule, waivers: Vec::new() };
        (0..INPUTS_EACH).find_map(|_| {
            let mut operands = OperandBits::default();
            for place in 0..op.arity() as usize {
                operands[place] = random.operand(format, operands[place.saturating_sub(1)]);
            }
            let got = format
                .round(term.value([0, 1, 2].map(|place| format.decode(operands[place]) as f32), arithmetic).into());
            let verdict = judge.verdict(&operands, got, function.exact(operands).ok()?)?;
            verdict.fails().then(|| format!("{} in {} at {operands:x?} gave {got:x}", term.text(), format.name))
        })
    };
    (0..FORMULAS).filter_map(first_failure).collect()
}

#[test]
fn working_a_formula_out_in_f32_always_passes_with_no_step_of_tolerance() {
    for arithmetic in [Arithmetic::Plain, Arithmetic::Fused] {
        assert_eq!(failures(arithmetic, Some("f32")), [""; 0], "{arithmetic:?}");
    }
}

#[test]
fn the_seeded_formulas_fail_without_it_or_with_narrow_products() {
    assert!(failures(Arithmetic::Plain, None).len() as u64 > FORMULAS / 2);
    assert!(failures(Arithmetic::Narrow, Some("f32")).len() as u64 > FORMULAS / 3);
    assert_eq!(failures(Arithmetic::Narrow, Some("bf16")), [""; 0]);
}
