//! Encloses the value of a one-operand function over an interval, by the [`Method`] that its row names.

use super::endpoint::Arithmetic::Add;
use super::endpoint::Endpoint::{Big, Small};
use super::endpoint::QUICK;
use super::functions::{Method, Monotone, OwnCode, UnaryFunction};
use super::interval::{F64Ends, Interval, Ratio};
use super::precise::{self, Bound, F64Function, SLACK, widened};
use super::special::Special;
use crate::float::power_of_two;

impl UnaryFunction {
    /// Encloses its value at every point of `x`.
    pub fn apply(&self, x: &Interval, bits: usize) -> Option<Interval> {
        if x.is_nan() {
            return Some(x.clone());
        }
        if let Some(y) = x.exact().and_then(|x| self.exactly(x)) {
            return Some(y.into());
        }
        if let Some(y) = x.ratio().and_then(|x| self.exactly_at_fraction(x, bits)) {
            return Some(y);
        }
        match self.method {
            Method::Defined => self.formula().value(x, bits),
            Method::Monotone(monotone) => self.monotone(monotone, x, bits),
            Method::Wave { plain, bound } => wave(plain, bound, x, bits),
            Method::Step(plain) => step(plain, x, bits),
            Method::Special(special) => special.enclose(x, bits),
        }
    }

    /// Its value at `x`, if that is known to be an f64.
    pub fn exactly(&self, x: f64) -> Option<f64> {
        match self.method {
            Method::Step(plain) => Some(plain(x)),
            // At these arguments a result is an integer, infinite, undefined, or nowhere near an integer.
            Method::Monotone(Monotone { plain, .. })
            | Method::Wave { plain, .. }
            | Method::Special(Special { plain, .. })
                if [0.0, 1.0, f64::INFINITY].contains(&x.abs()) =>
            {
                Some(plain(x)).filter(|y| y.fract() == 0.0 || !y.is_finite())
            }
            _ => (self.exact)(x),
        }
    }

    /// Its value at a fraction, if that is rational too, as the square root and the decimal logarithm of 1e-6 are.
    fn exactly_at_fraction(&self, Ratio { numerator, denominator }: &Ratio, bits: usize) -> Option<Interval> {
        let exactly = |x: Interval| Some(x).filter(Interval::is_point).and_then(|x| self.apply(&x, bits));
        let root =
            |degree: i32| exactly(numerator.mul(&denominator.powi(degree - 1, bits)?, bits)?)?.div(denominator, bits);
        match self.own_code? {
            OwnCode::Sqrt => root(2),
            OwnCode::Cbrt => root(3),
            OwnCode::Log10 => exactly(denominator.div(numerator, bits)?).map(|y| y.neg()),
            _ => None,
        }
        .filter(Interval::is_exact)
    }

    fn monotone(&self, Monotone { plain, domain, bound }: Monotone, x: &Interval, bits: usize) -> Option<Interval> {
        let [least, most] = domain.map(Small);
        if x.low < least || x.high > most {
            let is_wholly_outside = x.high <= least || x.low >= most;
            return is_wholly_outside.then(|| f64::NAN.into());
        }
        if bits > QUICK && bound.is_none() {
            return self.formula().value(x, bits);
        }
        let [at_least, at_most] = domain.map(plain);
        let rises = at_least < at_most;
        Interval::enclosing(|up| {
            let rightward = up == rises;
            let end = if bits == QUICK { &Small(x.end(rightward).to_f64(rightward)) } else { x.end(rightward) };
            if let Small(end) = end
                && let Some(y) = self.exactly(*end)
            {
                return Some(Small(y));
            }
            if bits > QUICK {
                return bound?(end, up, bits);
            }
            let estimate = Some(plain(end.to_f64(rightward))).filter(|y| !y.is_nan())?;
            let y = widened(estimate, up);
            // The bound must not pass an asymptote, or 1 - tanh(x) would lose its sign.
            let edge = if rightward { at_most } else { at_least };
            let passes_edge = edge.fract() == 0.0 && (y > edge) == up;
            Some(Small(if passes_edge { edge } else { y }))
        })
    }
}

/// A slope of at most 1 keeps every value within the interval's width of the value at its start.
fn wave(plain: F64Function, bound: Bound, x: &Interval, bits: usize) -> Option<Interval> {
    let start = match bits {
        QUICK => Small(x.low.to_f64(false)),
        _ => precise::tamed(&x.low, 2 * bits as isize, false, bits),
    };
    let width = x.high.apply(Add, &start.neg(), true, bits)?;
    if width > Small(1.0) {
        return Some(Interval::within(Small(1.0 + SLACK)));
    }
    let at_start = Interval::enclosing(|up| match &start {
        Big(_) => bound(&start, up, bits),
        Small(start) if *start == 0.0 => Some(Small(plain(0.0))),
        Small(start) => Some(Small(widened(plain(*start), up))),
    })?;
    if width == Small(0.0) { Some(at_start) } else { at_start.add(&Interval::within(width), bits) }
}

/// If both ends round to one integer, that is the value. Otherwise the value is known only to be within 1 of `x`.
fn step(plain: F64Function, x: &Interval, bits: usize) -> Option<Interval> {
    let F64Ends { low, high } = x.f64_ends();
    let ends_agree = plain(low).to_bits() == plain(high).to_bits();
    // The f64 ends speak only for roundings to at most 51 bits.
    match ends_agree && low.abs() < power_of_two(50) {
        true => Some(plain(low).into()),
        false => x.add(&Interval::within(Small(1.0)), bits),
    }
}
