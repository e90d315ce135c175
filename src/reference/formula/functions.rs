//! The one-operand functions, one row each, and how each kind is enclosed.

use std::sync::OnceLock;

use pxfm::*;

use super::interval::Interval;
use super::number::Arithmetic::Add;
use super::number::Number::{self, Small};
use super::number::QUICK;
use super::precise::{self, Bound};
use super::tree::Node;
use crate::float::power_of_two;

/// The relative error allowed to `pxfm`, sixteen times what it promises.
const SLACK: f64 = power_of_two(-48);
const INF: f64 = f64::INFINITY;
const REALS: [f64; 2] = [-INF, INF];

type Plain = fn(f64) -> f64;

pub struct Function {
    pub name: &'static str,
    pub kind: Kind,
    /// For a monotone function, whether it grows, or nears its asymptotes, faster than any power.
    pub exponential: bool,
    /// Its exact results at ordinary arguments. An enclosure could never decide one that is a tie.
    exact: fn(f64) -> Option<f64>,
    text: &'static str,
    formula: OnceLock<Node>,
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// Nothing but its formula.
    Defined,
    /// Strictly monotone on a closed domain. Without a [`Bound`], its formula serves the precise passes.
    Monotone(Plain, [f64; 2], Option<Bound>),
    /// Its slope is at most 1.
    Wave(Plain, Bound),
    /// It rounds to an integer.
    Step(Plain),
    /// Known only to f64's precision.
    Gamma(Plain),
}

#[rustfmt::skip]
pub static FUNCTIONS: [Function; 44] = [
    defined("neg",   "-x"),
    defined("abs",   "max(x, -x)"),
    direct("sqrt",   f64::sqrt, [0.0, INF], precise::SQRT).exact(|x| root(x, x.sqrt(), 2)),
    defined("rsqrt", "1 / sqrt(x)"),
    defined("rcp",   "1 / x"),
    direct("cbrt",   f_cbrt, REALS, precise::CBRT).exact(|x| root(x, f_cbrt(x), 3)),

    row("ceil",  Kind::Step(f64::ceil), ""),
    row("floor", Kind::Step(f64::floor), ""),
    row("trunc", Kind::Step(f64::trunc), ""),
    row("rint",  Kind::Step(f64::round_ties_even), ""),
    row("round", Kind::Step(f64::round), ""),

    direct("exp",     f_exp,   REALS,       precise::exp).exponential(),
    monotone("exp2",  f_exp2,  REALS,       "2 ^ x").exponential().exact(two_to_the),
    monotone("exp10", f_exp10, REALS,       "10 ^ x").exponential().exact(ten_to_the),
    monotone("expm1", f_expm1, REALS,       "exp(x) - 1").exponential(),
    direct("log",     f_log,   [0.0, INF],  precise::LOG),
    monotone("log2",  f_log2,  [0.0, INF],  "log(x) / log(2)").exact(|x| logarithm(x, f_log2(x), two_to_the)),
    monotone("log10", f_log10, [0.0, INF],  "log(x) / log(10)").exact(|x| logarithm(x, f_log10(x), ten_to_the)),
    monotone("log1p", f_log1p, [-1.0, INF], "log(1 + x)"),

    row("sin",       Kind::Wave(f_sin, precise::SIN), ""),
    row("cos",       Kind::Wave(f_cos, precise::COS), ""),
    defined("tan",   "sin(x) / cos(x)"),
    monotone("asin", f_asin, [-1.0, 1.0], "2 * atan(x / (1 + sqrt(1 - x * x)))"),
    monotone("acos", f_acos, [-1.0, 1.0], "2 * atan(sqrt((1 - x) / (1 + x)))"),
    direct("atan",   f_atan, REALS,       precise::atan),
    defined("sinpi", "sin(pi * x)").exact(|x| ((2.0 * x).fract() == 0.0).then(|| f_sinpi(x).round())),
    defined("cospi", "cos(pi * x)").exact(|x| ((2.0 * x).fract() == 0.0).then(|| f_cospi(x).round())),

    monotone("sinh",  f_sinh,  REALS,       "(exp(x) - exp(-x)) / 2").exponential(),
    defined("cosh",   "(exp(x) + exp(-x)) / 2"),
    monotone("tanh",  f_tanh,  REALS,       "1 - 2 / (exp(2 * x) + 1)").exponential(),
    monotone("asinh", f_asinh, REALS,       "log(x + sqrt(x * x + 1))"),
    monotone("acosh", f_acosh, [1.0, INF],  "log(x + sqrt(x * x - 1))"),
    monotone("atanh", f_atanh, [-1.0, 1.0], "log((1 + x) / (1 - x)) / 2"),

    monotone("erf", f_erf,  REALS, "1 - erfc(x)").exponential(),
    direct("erfc",  f_erfc, REALS, precise::erfc).exponential(),
    row("lgamma",   Kind::Gamma(f_lgamma), "").exact(|x| (x.fract() == 0.0 && x <= 2.0).then(|| f_lgamma(x))),
    row("tgamma",   Kind::Gamma(f_tgamma), "").exact(|x| (x.fract() == 0.0 && x <= 18.0).then(|| f_tgamma(x).round())),

    defined("sigmoid",   "1 / (1 + exp(-x))"),
    defined("silu",      "x * sigmoid(x)"),
    defined("gelu",      "x * erfc(-x / sqrt(2)) / 2"),
    defined("gelu_tanh", "x * sigmoid(sqrt(8 / pi) * (x + 0.044715 * x ^ 3))"),
    defined("softplus",  "relu(x) + log1p(exp(-abs(x)))"),
    defined("mish",      "x * tanh(softplus(x))"),
    defined("relu",      "maximum(x, 0)"),
];

/// Patterns that cancel, overflow or hide an exact result, each with a formula of the very same value.
/// Adding 0 keeps the sign that a zero had.
#[rustfmt::skip]
pub static REWRITES: [Function; 12] = [
    defined("log(1 + exp(x))", "softplus(x)"),
    defined("log1p(exp(x))",   "softplus(x)"),
    defined("log(sigmoid(x))", "0 - softplus(-x)"),
    defined("log(1 + x)",      "log1p(x) + 0"),
    defined("exp(x) - 1",      "expm1(x) + 0"),
    defined("1 - exp(x)",      "0 - expm1(x)"),
    defined("1 + erf(x)",      "erfc(-x)"),
    defined("1 - erf(x)",      "erfc(x)"),
    defined("1 + tanh(x)",     "2 * sigmoid(2 * x)"),
    defined("sin(pi * x)",     "sinpi(x)"),
    defined("cos(pi * x)",     "cospi(x)"),
    defined("e ^ x",           "exp(x)"),
];

const fn row(name: &'static str, kind: Kind, text: &'static str) -> Function {
    Function { name, kind, exponential: false, exact: |_| None, text, formula: OnceLock::new() }
}

const fn defined(name: &'static str, text: &'static str) -> Function {
    row(name, Kind::Defined, text)
}

const fn monotone(name: &'static str, plain: Plain, domain: [f64; 2], text: &'static str) -> Function {
    row(name, Kind::Monotone(plain, domain, None), text)
}

const fn direct(name: &'static str, plain: Plain, domain: [f64; 2], bound: Bound) -> Function {
    row(name, Kind::Monotone(plain, domain, Some(bound)), "")
}

fn two_to_the(x: f64) -> Option<f64> {
    (x.fract() == 0.0 && x.abs() < 1000.0).then(|| power_of_two(x as i32))
}

fn ten_to_the(x: f64) -> Option<f64> {
    (x.fract() == 0.0 && (0.0..=22.0).contains(&x)).then(|| 10u128.pow(x as u32) as f64)
}

fn logarithm(x: f64, estimate: f64, power: fn(f64) -> Option<f64>) -> Option<f64> {
    (power(estimate.round())? == x).then_some(estimate.round())
}

fn root(x: f64, estimate: f64, degree: i32) -> Option<f64> {
    (Interval::from(estimate).powi(degree, QUICK)?.exact()? == x).then_some(estimate)
}

/// A bound on the true value behind `pxfm`'s `y`, which keeps its sign even where it underflows.
fn widened(y: f64, up: bool) -> f64 {
    let size = match up == y.is_sign_positive() {
        true => y.abs() * (1.0 + SLACK) + f64::MIN_POSITIVE,
        false => (y.abs().min(f64::MAX) * (1.0 - SLACK) - f64::MIN_POSITIVE).max(0.0),
    };
    size.copysign(y)
}

impl Function {
    const fn exact(mut self, exact: fn(f64) -> Option<f64>) -> Self {
        self.exact = exact;
        self
    }

    const fn exponential(mut self) -> Self {
        self.exponential = true;
        self
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        FUNCTIONS.iter().find(|function| function.name == name)
    }

    pub fn formula(&self) -> &Node {
        self.formula.get_or_init(|| super::parse::parse(self.text).expect("the table's formulas parse"))
    }

    fn exactly(&self, x: f64) -> Option<f64> {
        match self.kind {
            Kind::Step(plain) => Some(plain(x)),
            // At these arguments a result is an integer, infinite, undefined, or nowhere near an integer.
            Kind::Monotone(plain, ..) | Kind::Wave(plain, _) | Kind::Gamma(plain)
                if [0.0, 1.0, INF].contains(&x.abs()) =>
            {
                Some(plain(x)).filter(|y| y.fract() == 0.0 || !y.is_finite())
            }
            _ => (self.exact)(x),
        }
    }

    pub fn apply(&self, x: &Interval, bits: usize) -> Option<Interval> {
        if x.is_nan() {
            return Some(x.clone());
        }
        if let Some(y) = x.exact().and_then(|x| self.exactly(x)) {
            return Some(y.into());
        }
        match self.kind {
            Kind::Defined => self.formula().value(x, bits),
            Kind::Monotone(plain, domain, bound) => self.monotone(plain, domain, bound, x, bits),
            Kind::Wave(plain, bound) => wave(plain, bound, x, bits),
            Kind::Step(plain) => {
                let (low, high) = x.f64_ends();
                match plain(low).to_bits() == plain(high).to_bits() && low.abs() < power_of_two(50) {
                    true => Some(plain(low).into()),
                    false => x.add(&Interval::within(Small(1.0)), bits),
                }
            }
            Kind::Gamma(plain) => {
                // Both functions turn at 1.4616, and between every two negative integers.
                let low = x.low.to_f64(false);
                let high = x.high.to_f64(true);
                let a = plain(low);
                let b = plain(high);
                let monotone = x.exact().is_some() || low >= 0.0 && high <= 1.46 || low >= 1.47;
                let low = widened(a, false).min(widened(b, false));
                let high = widened(a, true).max(widened(b, true));
                (monotone && !a.is_nan() && !b.is_nan()).then(|| Interval::between(Small(low), Small(high)))
            }
        }
    }

    fn monotone(
        &self,
        plain: Plain,
        domain: [f64; 2],
        bound: Option<Bound>,
        x: &Interval,
        bits: usize,
    ) -> Option<Interval> {
        let [least, most] = domain.map(Small);
        if x.low < least || x.high > most {
            return (x.high <= least || x.low >= most).then(|| f64::NAN.into());
        }
        if bits > QUICK && bound.is_none() {
            return self.formula().value(x, bits);
        }
        let [first, last] = domain.map(plain);
        Interval::enclosing(|up| {
            let rightward = up == (first < last);
            let end = if bits == QUICK { &Small(x.end(rightward).to_f64(rightward)) } else { x.end(rightward) };
            if let Small(end) = end
                && let Some(y) = self.exactly(*end)
            {
                return Some(Small(y));
            }
            if bits > QUICK {
                return bound?(end, up, bits);
            }
            let y = Some(plain(end.to_f64(rightward))).filter(|y| !y.is_nan())?;
            // Never past an asymptote, or 1 - tanh(x) would lose its sign.
            let y = widened(y, up);
            let edge = if rightward { last } else { first };
            Some(Small(if edge.fract() == 0.0 && (y > edge) == up { edge } else { y }))
        })
    }
}

/// The value at one end, give or take the interval's width.
fn wave(plain: Plain, bound: Bound, x: &Interval, bits: usize) -> Option<Interval> {
    let start = match bits {
        QUICK => Small(x.low.to_f64(false)),
        _ => precise::tamed(&x.low, 2 * bits as isize, false, bits),
    };
    let width = x.high.apply(Add, &start.neg(), true, bits)?;
    if width > Small(1.0) {
        return Some(Interval::within(Small(1.0 + SLACK)));
    }
    let at_start = Interval::enclosing(|up| match &start {
        Number::Big(_) => bound(&start, up, bits),
        Small(start) if *start == 0.0 => Some(Small(plain(0.0))),
        Small(start) => Some(Small(widened(plain(*start), up))),
    })?;
    if width == Small(0.0) { Some(at_start) } else { at_start.add(&Interval::within(width), bits) }
}
