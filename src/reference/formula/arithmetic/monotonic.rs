//! Encloses a monotone function over an interval, from its values at the two ends.

use super::endpoint::Endpoint::Small;
use super::endpoint::QUICK;
use super::interval::Interval;
use super::precise::{Bound, F64Function, widened};

/// A function that is strictly monotone on a closed domain.
#[derive(Clone, Copy)]
pub struct Monotone {
    pub plain: F64Function,
    /// The least and the greatest argument.
    pub domain: [f64; 2],
    /// What serves the precise passes. Without it, the function's formula does.
    pub bound: Option<Bound>,
}

impl Monotone {
    /// Whether its domain holds all of `x`.
    pub fn is_defined_on(self, x: &Interval) -> bool {
        x.low >= Small(self.domain[0]) && x.high <= Small(self.domain[1])
    }

    /// `x` is not NaN. `exactly` gives the function's value where that is known to be an f64.
    pub fn enclose(self, x: &Interval, bits: usize, exactly: impl Fn(f64) -> Option<f64>) -> Option<Interval> {
        let Self { plain, domain, bound } = self;
        if !self.is_defined_on(x) {
            let is_wholly_outside = x.high <= Small(domain[0]) || x.low >= Small(domain[1]);
            return is_wholly_outside.then(|| f64::NAN.into());
        }
        let [at_least, at_most] = domain.map(plain);
        let rises = at_least < at_most;
        Interval::enclosing(|up| {
            let rightward = up == rises;
            let end = if bits == QUICK { &Small(x.end(rightward).to_f64(rightward)) } else { x.end(rightward) };
            if let Small(end) = end
                && let Some(y) = exactly(*end)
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

/// Encloses the exponential of a value that is not NaN, to f64's precision.
pub fn exp_in_f64(x: &Interval) -> Option<Interval> {
    let exp = Monotone { plain: pxfm::f_exp, domain: [f64::NEG_INFINITY, f64::INFINITY], bound: None };
    exp.enclose(x, QUICK, |x| (x == 0.0 || x.is_infinite()).then(|| x.exp()))
}
