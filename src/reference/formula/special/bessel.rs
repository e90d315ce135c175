//! The modified Bessel functions of the first kind, of the orders v = 0 and 1 (Abramowitz and Stegun, 9.6.10):
//!
//! ```text
//! I(x) = (x/2)^v (1 + (x/2)^2 / (1 (1 + v)) + (x/2)^4 / (1 (1 + v) 2 (2 + v)) + ...)
//! ```

use pxfm::{f_i0, f_i1};

use crate::reference::formula::arithmetic::{Interval, Real};
use crate::reference::formula::graph::Special;

const INF: f64 = f64::INFINITY;
/// The series has about as many terms as its argument is large. Beyond this, both functions overflow even f64.
const REACH: f64 = 1024.0;

pub const I0: Special = Special { plain: f_i0, monotone: &[[-INF, 0.0], [0.0, INF]], series: |x| bessel(x, 0.0) };
pub const I1: Special = Special { plain: f_i1, monotone: &[[-INF, INF]], series: |x| bessel(x, 1.0) };

fn bessel(x: &Real, order: f64) -> Option<Interval> {
    let size = x.size()?;
    if size > REACH {
        let is_negative = x.is_negative()?;
        let far = far_out(&if is_negative { -x } else { x.clone() })?;
        return Some(far.negated_if(is_negative && order == 1.0));
    }
    let half = x * 0.5;
    let step = half.square();
    let mut term = if order == 0.0 { x.constant(1.0) } else { half };
    let mut sum = term.clone();
    let mut n = 1.0;
    loop {
        term = term * &step / (n * (n + order));
        sum = sum + &term;
        // From here on each term is at most half of the one before, so the rest is less than the last.
        if n > 0.75 * size && term.is_negligible_beside(&sum)? {
            return (sum + term.plus_or_minus()).enclosure;
        }
        n += 1.0;
    }
}

/// For a large x, each is e^x / sqrt(2 pi x) times 1 + 1 / 8x + ... or 1 - 3 / 8x - ... (9.7.1). Both of those factors
/// are within 1 / x of 1.
fn far_out(x: &Real) -> Option<Interval> {
    if x.end(false)?.to_f64(false) < REACH / 2.0 {
        return None;
    }
    (x.call("exp") / (x.pi() * x * 2.0).call("sqrt") * (x.reciprocal().plus_or_minus() + 1.0)).enclosure
}
