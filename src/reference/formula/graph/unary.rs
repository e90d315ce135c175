//! The constructors of [`UnaryFunction`], which the catalogue's rows are written with.

use std::sync::OnceLock;

use super::methods::{HandCoded, Method, SlopeRule, Special, Subdomain};
use super::nodes::UnaryFunction;
use crate::float::power_of_two;
use crate::reference::formula::arithmetic::precise::{Bound, F64Function};
use crate::reference::formula::arithmetic::{Interval, Monotone, QUICK};

pub const INF: f64 = f64::INFINITY;
pub const REALS: [f64; 2] = [-INF, INF];

const fn new(method: Method, text: &'static str, slope: SlopeRule) -> UnaryFunction {
    assert!(matches!(method, Method::Defined) || !matches!(slope, SlopeRule::Derived), "the function needs a slope");
    UnaryFunction {
        name: "",
        method,
        slope,
        text,
        exact: |_| None,
        hand_coded: None,
        at_infinity: None,
        local: &[],
        parsed: OnceLock::new(),
        parsed_local: OnceLock::new(),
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

pub const fn sinusoid(plain: F64Function, bound: Bound, slope: SlopeRule) -> UnaryFunction {
    new(Method::Sinusoid { plain, bound }, "", slope)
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

    pub const fn hand_coded(mut self, hand_coded: HandCoded) -> Self {
        self.hand_coded = Some(hand_coded);
        self
    }

    pub const fn at_infinity(mut self, text: &'static str) -> Self {
        self.at_infinity = Some(text);
        self
    }

    /// Gives it local formulas. The first whose subdomain holds an argument is used.
    pub const fn local(mut self, local: &'static [(Subdomain, &'static str)]) -> Self {
        self.local = local;
        self
    }
}
