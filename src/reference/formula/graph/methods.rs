//! The ways in which a function of one operand is evaluated and differentiated.

use crate::reference::formula::arithmetic::precise::{Bound, F64Function};
use crate::reference::formula::arithmetic::{Interval, MAX_POWER, Monotone, Real};

/// How a function's value over an interval is enclosed.
#[derive(Clone, Copy)]
pub enum Method {
    /// Its formula is evaluated.
    Defined,
    /// It is evaluated at the two ends.
    Monotone(Monotone),
    /// Its slope is at most 1, so it is evaluated at one end and widened by the interval's width.
    Sinusoid { plain: F64Function, bound: Bound },
    /// It rounds to an integer.
    Step(F64Function),
    /// Its series is summed over the interval.
    Special(Special),
}

/// A function that has extrema or poles, and has a series that can be summed over an interval.
#[derive(Clone, Copy)]
pub struct Special {
    pub plain: F64Function,
    /// Some closed ranges in which it is monotone.
    pub monotone: &'static [[f64; 2]],
    /// It is given only arguments whose ends are finite.
    pub series: fn(&Real) -> Option<Interval>,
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
    /// It rounds to an integer. The formula gives its limit at `a`: from the right if `c` is positive, and from the
    /// left if `c` is negative. `b` is its value at `a`.
    Jumps(&'static str),
    /// A formula that calls it has no gradient.
    UnknownSlope,
}

/// The formula of [`SlopeRule::Jumps`] for a rounding to the nearest integer.
pub const JUMPS_AT_HALVES: &str = "where(abs(a - b) == 1/2, where((a - b) * c > 0, 2 * a - b, b), b)";

/// The functions for which some evaluator has hand-written code, in addition to their [`Method`].
#[derive(Clone, Copy, PartialEq)]
pub enum HandCoded {
    Abs,
    Sqrt,
    Cbrt,
    Exp,
    Log,
    Log10,
    Erfc,
}

/// The arguments at which a local formula takes a function's place. They never include a zero, an infinity or NaN.
///
/// `tanh(x)` is slightly less than x near zero, and slightly less than 1 for a large x. Its value in f64 cannot show
/// such a difference, but a local formula can.
#[derive(Clone, Copy)]
pub enum Subdomain {
    /// Those within [`reach`] of this number, but for the number itself. The formula's `x` is the argument less the
    /// number.
    Near(f64),
    Above(f64),
    Below(f64),
}

/// Each series leaves out less than x^4 of the value, so within this distance it is as good as a pass of `bits` bits.
pub const fn reach(bits: usize) -> f64 {
    crate::float::power_of_two(-((bits / 4) as i32))
}

/// Up to here, an integer power is exact. Beyond it a local formula goes through `exp`, since only that can hold a
/// value that lies beyond the range of an interval.
pub const FAR: f64 = MAX_POWER;

/// The series of log(1 + x) near zero.
pub const LOG1P: &str = "x * (1 + x * (-1/2 + x * (1/3 + x * (-1/4 + x * unit / 4))))";
