//! What a formula needs to know of a function of one operand. The catalogue's rows are written with these.

use std::sync::OnceLock;

use super::endpoint::QUICK;
use super::forms::Region;
use super::graph::Formula;
use super::interval::Interval;
use super::parse::parse;
use super::precise::{Bound, F64Function};
use super::special::Special;
use crate::float::power_of_two;

pub const INF: f64 = f64::INFINITY;
pub const REALS: [f64; 2] = [-INF, INF];

pub struct UnaryFunction {
    /// The row that holds the function fills this in.
    pub name: &'static str,
    pub method: Method,
    pub slope: SlopeRule,
    /// Gives its exact results at ordinary arguments. An enclosure could never decide one that is a tie.
    pub exact: fn(f64) -> Option<f64>,
    /// Its formula in terms of other rows. It is empty if the method needs none.
    pub text: &'static str,
    pub own_code: Option<OwnCode>,
    /// A formula that holds as the argument goes to either infinity. Limits need it if there is no `text`.
    pub at_infinity: Option<&'static str>,
    forms: &'static [(Region, &'static str)],
    parsed: OnceLock<Formula>,
    parsed_forms: OnceLock<Vec<Form>>,
}

/// Another formula for a function, parsed.
pub struct Form {
    pub region: Region,
    pub formula: Formula,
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

/// How a function is differentiated.
#[derive(Clone, Copy)]
pub enum SlopeRule {
    /// Its derivative is this formula in `x`.
    Slope(&'static str),
    /// For `x` times a gate that rises symmetrically from 0 to 1. The formula serves up to 2, and 1 less its value at
    /// `-x` serves beyond. That keeps the tail's sign, however small the tail is.
    GateSlope(&'static str),
    /// The function's own formula is differentiated. That will not do if the result would cancel.
    Derived,
    /// It rounds to an integer. The formula gives its value just beside `a`, on the side of `c`'s sign. `b` is its
    /// value at `a`.
    Jumps(&'static str),
    /// A formula that calls it has no gradient.
    UnknownSlope,
}

/// The formula of [`SlopeRule::Jumps`] for a rounding to the nearest integer.
pub const JUMPS_AT_HALVES: &str = "where(abs(a - b) == 1/2, where((a - b) * c > 0, 2 * a - b, b), b)";

/// The functions for which some evaluator has code of its own, beside their [`Method`].
#[derive(Clone, Copy, PartialEq)]
pub enum OwnCode {
    Abs,
    Sqrt,
    Cbrt,
    Exp,
    Log,
    Log10,
    Erfc,
}

const fn new(method: Method, text: &'static str, slope: SlopeRule) -> UnaryFunction {
    assert!(matches!(method, Method::Defined) || !matches!(slope, SlopeRule::Derived), "the function needs a slope");
    UnaryFunction {
        name: "",
        method,
        slope,
        text,
        exact: |_| None,
        own_code: None,
        at_infinity: None,
        forms: &[],
        parsed: OnceLock::new(),
        parsed_forms: OnceLock::new(),
    }
}

/// A function that is a formula in other functions.
pub const fn defined(text: &'static str, slope: SlopeRule) -> UnaryFunction {
    new(Method::Defined, text, slope)
}

/// A monotone function whose formula serves the precise passes.
pub const fn monotone(plain: F64Function, domain: [f64; 2], text: &'static str, slope: SlopeRule) -> UnaryFunction {
    new(Method::Monotone(Monotone { plain, domain, bound: None }), text, slope)
}

/// A monotone function that is bounded directly at any precision.
pub const fn direct(plain: F64Function, domain: [f64; 2], bound: Bound, slope: SlopeRule) -> UnaryFunction {
    new(Method::Monotone(Monotone { plain, domain, bound: Some(bound) }), "", slope)
}

pub const fn special(special: Special, slope: SlopeRule) -> UnaryFunction {
    new(Method::Special(special), "", slope)
}

pub const fn wave(plain: F64Function, bound: Bound, slope: SlopeRule) -> UnaryFunction {
    new(Method::Wave { plain, bound }, "", slope)
}

pub const fn step(plain: F64Function, jumps: &'static str) -> UnaryFunction {
    new(Method::Step(plain), "", SlopeRule::Jumps(jumps))
}

/// 2^x, if x is an integer that keeps it a normal f64.
pub fn two_to_the(x: f64) -> Option<f64> {
    (x.fract() == 0.0 && x.abs() < 1000.0).then(|| power_of_two(x as i32))
}

/// 10^x, if f64 holds it exactly.
pub fn ten_to_the(x: f64) -> Option<f64> {
    (x.fract() == 0.0 && (0.0..=22.0).contains(&x)).then(|| 10u128.pow(x as u32) as f64)
}

/// `power` - 1, if f64 holds that exactly.
pub fn less_one(power: f64) -> Option<f64> {
    Interval::from(power).add(&(-1.0).into(), QUICK)?.exact()
}

/// The integer nearest to `estimate`, if `power` takes it exactly to x.
pub fn logarithm(x: f64, estimate: f64, power: fn(f64) -> Option<f64>) -> Option<f64> {
    (power(estimate.round())? == x).then_some(estimate.round())
}

/// `estimate`, if its power of this degree is exactly x.
pub fn root(x: f64, estimate: f64, degree: i32) -> Option<f64> {
    (Interval::from(estimate).powi(degree, QUICK)?.exact()? == x).then_some(estimate)
}

impl UnaryFunction {
    pub const fn with_name(mut self, name: &'static str) -> Self {
        self.name = name;
        self
    }

    pub const fn exact(mut self, exact: fn(f64) -> Option<f64>) -> Self {
        self.exact = exact;
        self
    }

    pub const fn own_code(mut self, own_code: OwnCode) -> Self {
        self.own_code = Some(own_code);
        self
    }

    pub const fn at_infinity(mut self, text: &'static str) -> Self {
        self.at_infinity = Some(text);
        self
    }

    /// Gives it other formulas, each for a region. The first whose region holds an argument is used.
    pub const fn forms(mut self, forms: &'static [(Region, &'static str)]) -> Self {
        self.forms = forms;
        self
    }

    pub fn formula(&self) -> &Formula {
        self.parsed.get_or_init(|| parse(self.text).expect("the table's formulas parse"))
    }

    pub fn parsed_forms(&self) -> &[Form] {
        let parsed = |&(region, text)| Form { region, formula: parse(text).expect("the forms parse") };
        self.parsed_forms.get_or_init(|| self.forms.iter().map(parsed).collect())
    }
}
