//! Encloses the special functions at any precision.
//!
//! | file | functions |
//! | --- | --- |
//! | `bessel` | i0 and i1 |
//! | `gamma` | lgamma, tgamma, digamma and trigamma |
//! | `normal` | erfcx, erfcinv and log_ndtr |
//! | `real` | none: it lets the others write interval arithmetic with operators |

pub mod bessel;
pub mod gamma;
pub mod normal;
mod real;
#[cfg(test)]
mod tests;

use self::real::Real;
use super::endpoint::Endpoint::Small;
use super::endpoint::QUICK;
use super::interval::Interval;
use super::precise::{F64Function, widened};

/// A function that turns or has poles, and has a series that can be summed over an interval.
#[derive(Clone, Copy)]
pub struct Special {
    pub plain: F64Function,
    /// Some closed ranges in which it is monotone.
    monotone: &'static [[f64; 2]],
    /// It is given only arguments whose ends are finite.
    series: fn(&Real) -> Option<Interval>,
}

impl Special {
    pub fn enclose(self, x: &Interval, bits: usize) -> Option<Interval> {
        let ends = [x.low.to_f64(false), x.high.to_f64(true)];
        let is_finite = ends.iter().all(|end| end.is_finite());
        let is_monotone = self.monotone.iter().any(|&[least, most]| least <= ends[0] && ends[1] <= most);
        if (bits == QUICK || !is_finite) && (is_monotone || x.exact().is_some()) {
            return between(ends.map(self.plain));
        }
        is_finite.then(|| (self.series)(&Real::new(x.clone(), bits)))?
    }
}

/// Encloses two true values and all between them, given `pxfm`'s estimates of the two.
fn between([one, other]: [f64; 2]) -> Option<Interval> {
    if one.is_nan() || other.is_nan() {
        return None;
    }
    let low = widened(one, false).min(widened(other, false));
    let high = widened(one, true).max(widened(other, true));
    Some(Interval::between(Small(low), Small(high)))
}
