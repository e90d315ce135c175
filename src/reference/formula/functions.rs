//! The one-operand functions that a formula may call, one row each.

use std::sync::OnceLock;

use pxfm::*;

use super::Formula;
use super::endpoint::QUICK;
use super::interval::Interval;
use super::precise::{self, Bound};
use super::special::{Special, bessel, gamma, normal};
use crate::float::power_of_two;
use crate::reference::special as in_f64;

const INF: f64 = f64::INFINITY;
const REALS: [f64; 2] = [-INF, INF];

/// A function's value to f64's precision, which serves the first pass.
pub type F64Function = fn(f64) -> f64;

pub struct UnaryFunction {
    pub name: &'static str,
    pub method: Method,
    /// Gives its exact results at ordinary arguments. An enclosure could never decide one that is a tie.
    pub exact: fn(f64) -> Option<f64>,
    /// Its formula in terms of other rows. It is empty if the method needs none.
    pub text: &'static str,
    formula: OnceLock<Formula>,
}

/// How a function's value over an interval is enclosed.
#[derive(Clone, Copy)]
pub enum Method {
    /// Its formula is evaluated.
    Defined,
    /// It is evaluated at the two ends.
    Monotone(Monotone),
    /// Its slope is at most 1, so it is evaluated at one end and widened by the interval's width.
    Wave { plain: F64Function, bound: Bound },
    /// It rounds to an integer.
    Step(F64Function),
    /// Its series is summed over the interval.
    Special(Special),
}

/// A function that is strictly monotone on a closed domain.
#[derive(Clone, Copy)]
pub struct Monotone {
    pub plain: F64Function,
    /// The least and the greatest argument.
    pub domain: [f64; 2],
    /// What serves the precise passes. Without it, the function's formula does.
    pub bound: Option<Bound>,
}

#[rustfmt::skip]
pub static FUNCTIONS: [UnaryFunction; 63] = [
    defined("neg",   "-x"),
    defined("abs",   "max(x, -x)"),
    direct("sqrt",   f64::sqrt, [0.0, INF], precise::SQRT).exact(|x| root(x, x.sqrt(), 2)),
    defined("rsqrt", "1 / sqrt(x)"),
    defined("rcp",   "1 / x"),
    direct("cbrt",   f_cbrt, REALS, precise::CBRT).exact(|x| root(x, f_cbrt(x), 3)),

    row("ceil",  Method::Step(f64::ceil), ""),
    row("floor", Method::Step(f64::floor), ""),
    row("trunc", Method::Step(f64::trunc), ""),
    row("rint",  Method::Step(f64::round_ties_even), ""),
    row("round", Method::Step(f64::round), ""),

    direct("exp",     f_exp,   REALS,       precise::exp),
    monotone("exp2",  f_exp2,  REALS,       "2 ^ x").exact(two_to_the),
    monotone("exp10", f_exp10, REALS,       "10 ^ x").exact(ten_to_the),
    monotone("expm1", f_expm1, REALS,       "exp(x) - 1"),
    direct("log",     f_log,   [0.0, INF],  precise::LOG),
    monotone("log2",  f_log2,  [0.0, INF],  "log(x) / log(2)").exact(|x| logarithm(x, f_log2(x), two_to_the)),
    monotone("log10", f_log10, [0.0, INF],  "log(x) / log(10)").exact(|x| logarithm(x, f_log10(x), ten_to_the)),
    monotone("log1p", f_log1p, [-1.0, INF], "log(1 + x)"),

    monotone("exp2m1",  f_exp2m1,  REALS,       "exp2(x) - 1").exact(|x| less_one(two_to_the(x)?)),
    monotone("exp10m1", f_exp10m1, REALS,       "exp10(x) - 1").exact(|x| less_one(ten_to_the(x)?)),
    monotone("log2p1",  f_log2p1,  [-1.0, INF], "log2(1 + x)").exact(|x| logarithm(x, f_log2p1(x), |n| less_one(two_to_the(n)?))),
    monotone("log10p1", f_log10p1, [-1.0, INF], "log10(1 + x)").exact(|x| logarithm(x, f_log10p1(x), |n| less_one(ten_to_the(n)?))),

    wave("sin",      f_sin, precise::SIN),
    wave("cos",      f_cos, precise::COS),
    defined("tan",   "sin(x) / cos(x)"),
    monotone("asin", f_asin, [-1.0, 1.0], "2 * atan(x / (1 + sqrt(1 - x * x)))"),
    monotone("acos", f_acos, [-1.0, 1.0], "2 * atan(sqrt((1 - x) / (1 + x)))"),
    direct("atan",   f_atan, REALS,       precise::atan),
    defined("sinpi", "sin(pi * x)").exact(|x| ((2.0 * x).fract() == 0.0).then(|| f_sinpi(x).round())),
    defined("cospi", "cos(pi * x)").exact(|x| ((2.0 * x).fract() == 0.0).then(|| f_cospi(x).round())),

    defined("tanpi",  "sinpi(x) / cospi(x)").exact(|x| ((4.0 * x).fract() == 0.0).then(|| f_tanpi(x).round())),
    defined("asinpi", "asin(x) / pi").exact(|x| (x.abs() == 1.0).then_some(x / 2.0)),
    defined("acospi", "acos(x) / pi").exact(|x| (x == 0.0 || x == -1.0).then_some((1.0 - x) / 2.0)),
    defined("atanpi", "atan(x) / pi").exact(|x| [1.0, INF].contains(&x.abs()).then(|| f_atanpi(x))),
    defined("sinc",   "sinpi(x) / (pi * x)").exact(|x| (x == 0.0 || x.is_infinite()).then(|| in_f64::sinc(x))),

    monotone("sinh",  f_sinh,  REALS,       "(exp(x) - exp(-x)) / 2"),
    defined("cosh",   "(exp(x) + exp(-x)) / 2"),
    monotone("tanh",  f_tanh,  REALS,       "1 - 2 / (exp(2 * x) + 1)"),
    monotone("asinh", f_asinh, REALS,       "log(x + sqrt(x * x + 1))"),
    monotone("acosh", f_acosh, [1.0, INF],  "log(x + sqrt(x * x - 1))"),
    monotone("atanh", f_atanh, [-1.0, 1.0], "log((1 + x) / (1 - x)) / 2"),

    monotone("erf", f_erf,  REALS, "1 - erfc(x)"),
    direct("erfc",  f_erfc, REALS, precise::erfc),

    direct("erfcx",    in_f64::erfcx,    REALS,       normal::erfcx),
    direct("erfcinv",  f_erfcinv,        [0.0, 2.0],  normal::erfcinv).exact(|x| (x == 2.0).then_some(-INF)),
    monotone("erfinv", f_erfinv,         [-1.0, 1.0], "erfcinv(1 - x)"),
    defined("ndtr",    "erfc(-x / sqrt(2)) / 2"),
    defined("ndtri",   "0 - sqrt(2) * erfcinv(2 * x)"),
    direct("log_ndtr", in_f64::log_ndtr, REALS,       normal::log_ndtr),

    special("lgamma",   gamma::LGAMMA).exact(|x| (x.fract() == 0.0 && x <= 2.0).then(|| f_lgamma(x))),
    special("tgamma",   gamma::TGAMMA).exact(|x| (x.fract() == 0.0 && x <= 18.0).then(|| f_tgamma(x).round())),
    special("digamma",  gamma::DIGAMMA).exact(|x| (x.fract() == 0.0 && x < 0.0).then_some(f64::NAN)),
    special("trigamma", gamma::TRIGAMMA).exact(|x| (x.fract() == 0.0 && x < 0.0).then_some(INF)),
    special("i0",       bessel::I0),
    special("i1",       bessel::I1),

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
pub static REWRITES: [UnaryFunction; 12] = [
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

const fn row(name: &'static str, method: Method, text: &'static str) -> UnaryFunction {
    UnaryFunction { name, method, exact: |_| None, text, formula: OnceLock::new() }
}

pub const fn defined(name: &'static str, text: &'static str) -> UnaryFunction {
    row(name, Method::Defined, text)
}

/// A monotone function whose formula serves the precise passes.
const fn monotone(name: &'static str, plain: F64Function, domain: [f64; 2], text: &'static str) -> UnaryFunction {
    row(name, Method::Monotone(Monotone { plain, domain, bound: None }), text)
}

/// A monotone function that [`precise`] bounds directly.
const fn direct(name: &'static str, plain: F64Function, domain: [f64; 2], bound: Bound) -> UnaryFunction {
    row(name, Method::Monotone(Monotone { plain, domain, bound: Some(bound) }), "")
}

const fn special(name: &'static str, special: Special) -> UnaryFunction {
    row(name, Method::Special(special), "")
}

const fn wave(name: &'static str, plain: F64Function, bound: Bound) -> UnaryFunction {
    row(name, Method::Wave { plain, bound }, "")
}

/// 2^x, if x is an integer that keeps it a normal f64.
fn two_to_the(x: f64) -> Option<f64> {
    (x.fract() == 0.0 && x.abs() < 1000.0).then(|| power_of_two(x as i32))
}

/// 10^x, if f64 holds it exactly.
fn ten_to_the(x: f64) -> Option<f64> {
    (x.fract() == 0.0 && (0.0..=22.0).contains(&x)).then(|| 10u128.pow(x as u32) as f64)
}

/// `power` - 1, if f64 holds that exactly.
fn less_one(power: f64) -> Option<f64> {
    Interval::from(power).add(&(-1.0).into(), QUICK)?.exact()
}

/// The integer nearest to `estimate`, if `power` takes it exactly to x.
fn logarithm(x: f64, estimate: f64, power: fn(f64) -> Option<f64>) -> Option<f64> {
    (power(estimate.round())? == x).then_some(estimate.round())
}

/// `estimate`, if its power of this degree is exactly x.
fn root(x: f64, estimate: f64, degree: i32) -> Option<f64> {
    (Interval::from(estimate).powi(degree, QUICK)?.exact()? == x).then_some(estimate)
}

impl UnaryFunction {
    const fn exact(mut self, exact: fn(f64) -> Option<f64>) -> Self {
        self.exact = exact;
        self
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        FUNCTIONS.iter().find(|function| function.name == name)
    }

    pub fn formula(&self) -> &Formula {
        self.formula.get_or_init(|| super::parse::parse(self.text).expect("the table's formulas parse"))
    }
}
