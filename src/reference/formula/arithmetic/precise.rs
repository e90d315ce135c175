//! The few functions that are computed directly at any precision. The rest are formulas over these.
//!
//! Each gives an upper (`up`) or a lower bound at one number. In the first pass, [`widened`] makes such a bound of any
//! function's value in f64.

use dashu_float::round::mode;
use dashu_float::{Context, Repr};

use super::endpoint::Endpoint::{Big, Small};
use super::endpoint::{Endpoint, QUICK, directed};
use super::interval::Interval;
use crate::float::power_of_two;

/// The relative error allowed to `pxfm`. It is sixteen times the 2^-52 that `pxfm` promises, which also covers the
/// roundings in [`widened`].
pub const SLACK: f64 = power_of_two(-48);

/// A function's value to f64's precision, which serves the first pass.
pub type F64Function = fn(f64) -> f64;

/// Takes an argument, whether the upper bound is wanted, and the precision in bits.
pub type Bound = fn(&Endpoint, bool, usize) -> Option<Endpoint>;

pub const SQRT: Bound = |x, up, bits| Some(Endpoint::new(directed!(up, bits, sqrt(&x.to_big()?))));
pub const CBRT: Bound = |x, up, bits| Some(Endpoint::new(directed!(up, bits, cbrt(&x.to_big()?))));
pub const LOG: Bound = |x, up, bits| Some(Endpoint::new(directed!(up, bits, ln(&x.to_big()?, None))));
pub const SIN: Bound = |x, up, bits| Some(Endpoint::new(directed!(up, bits, sin(&x.to_big()?, None))));
pub const COS: Bound = |x, up, bits| Some(Endpoint::new(directed!(up, bits, cos(&x.to_big()?, None))));

/// A bound on the true value behind `pxfm`'s `y`. It allows [`SLACK`] of `y`, and the least normal f64 for an
/// underflow. It keeps the sign of `y` even then.
pub fn widened(y: f64, up: bool) -> f64 {
    let outward = up == y.is_sign_positive();
    let size = match outward {
        true => y.abs() * (1.0 + SLACK) + f64::MIN_POSITIVE,
        false => (y.abs().min(f64::MAX) * (1.0 - SLACK) - f64::MIN_POSITIVE).max(0.0),
    };
    size.copysign(y)
}

/// A lower and an upper bound on two true values and all between them, given `pxfm`'s estimates of the two.
#[inline]
pub fn hull([one, other]: [f64; 2]) -> Option<[f64; 2]> {
    let low = widened(one, false).min(widened(other, false));
    let high = widened(one, true).max(widened(other, true));
    (!one.is_nan() && !other.is_nan()).then_some([low, high])
}

/// Encloses pi. The f64 nearest to it lies below it.
pub fn pi(bits: usize) -> Interval {
    use std::f64::consts::PI;
    match bits {
        QUICK => Interval::between(Small(PI), Small(PI.next_up())),
        _ => Interval::between(
            Endpoint::new(Context::<mode::Down>::new(bits).pi(None).value().into_repr()),
            Endpoint::new(Context::<mode::Up>::new(bits).pi(None).value().into_repr()),
        ),
    }
}

/// Rounding a function of an extreme argument takes as many bits as its exponent is large, so such an
/// argument is first moved up or down, to below 2^`most` and above what `bits` can resolve.
pub fn moderated(x: &Endpoint, most: isize, up: bool, bits: usize) -> Endpoint {
    match x.to_big() {
        Some(big) if !x.is_special() => Big(big).confined(-2 * bits as isize, most, up),
        _ => x.clone(),
    }
}

pub fn exp(x: &Endpoint, up: bool, bits: usize) -> Option<Endpoint> {
    Some(match moderated(x, 20, up, bits) {
        Small(special) => Small(special.exp()),
        Big(x) => Endpoint::new(directed!(up, bits, exp(&x, None))),
    })
}

pub fn atan(x: &Endpoint, up: bool, bits: usize) -> Option<Endpoint> {
    Some(match moderated(x, 2 * bits as isize, up, bits) {
        Small(0.0) => Small(0.0),
        Small(infinity) => pi(bits).mul(&0.5f64.copysign(infinity).into(), bits)?.end(up).clone(),
        Big(x) => Endpoint::new(directed!(up, bits, atan(&x, None))),
    })
}

pub fn erfc(x: &Endpoint, up: bool, bits: usize) -> Option<Endpoint> {
    let subtracted_from = |constant: f64, y: Interval| Some(y.neg().add(&constant.into(), bits)?.end(up).clone());
    if x.is_negative() {
        return subtracted_from(2.0, Interval::point(erfc(&x.neg(), !up, bits)?));
    }
    let is_far = is_far_in_the_tail(x, bits);
    // Subtracting erf from 1 cancels x^2 log2(e) bits, so those are added first.
    let working_bits = if is_far { bits } else { bits + (1.45 * x.to_f64(true).powi(2)) as usize };
    let square = Interval::point(x.clone()).powi(2, working_bits)?;
    let bell = Interval::enclosing(|up| exp(&square.end(!up).neg(), up, working_bits))?;
    let y = erfc_series(x, is_far, working_bits)?.mul(&bell, working_bits)?;
    if is_far { Some(y.end(up).clone()) } else { subtracted_from(1.0, y) }
}

/// Whether the asymptotic series of erfc reaches this precision. Its terms shrink to about exp(-x^2) of the first
/// before they grow.
pub fn is_far_in_the_tail(x: &Endpoint, bits: usize) -> bool {
    x.to_f64(true) > (0.7 * bits as f64 + 4.0).sqrt()
}

/// Sums Abramowitz and Stegun's 7.1.6, whose terms are positive, or their `asymptotic` 7.1.23, for a positive x:
///
/// ```text
/// exp(x^2) erf x  = 2 / sqrt(pi) * (x + x (2x^2) / 3 + x (2x^2)^2 / (3 * 5) + ...)
/// exp(x^2) erfc x ~ 2 / sqrt(pi) * (1 - 1 / (2x^2) + 1 * 3 / (2x^2)^2 - ...) / 2x
/// ```
///
/// Every step is interval arithmetic, so the only error to allow for is that of the terms left out.
pub fn erfc_series(x: &Endpoint, asymptotic: bool, bits: usize) -> Option<Interval> {
    let x = Interval::point(x.clone());
    let square = x.mul(&x, bits)?;
    let step = square.mul(&2.0.into(), bits)?;
    let rough_square = square.high.to_f64(true);
    let mut term = if asymptotic { Interval::from(0.5).div(&x, bits)? } else { x };
    let negligible = term.mul(&Interval::point(Big(Repr::new(1.into(), -(bits as isize)))), bits)?.high;
    let mut sum = term.clone();
    for n in (1..).map(f64::from) {
        term = match asymptotic {
            true => term.mul(&(1.0 - 2.0 * n).into(), bits)?.div(&step, bits)?,
            false => term.mul(&step, bits)?.div(&(2.0 * n + 1.0).into(), bits)?,
        };
        sum = sum.add(&term, bits)?;
        // The rest is less than the last term: in one series the terms now at least halve, and in the
        // other the partial sums fall on alternate sides of the true value.
        let small = term.magnitude() <= negligible;
        let is_done = if asymptotic { small || n > rough_square } else { small && n > 2.0 * rough_square };
        if is_done {
            break;
        }
    }
    let sum = sum.add(&Interval::within(term.magnitude()), bits)?;
    let root_pi = Interval::enclosing(|up| SQRT(pi(bits).end(up), up, bits))?;
    sum.mul(&2.0.into(), bits)?.div(&root_pi, bits)
}
