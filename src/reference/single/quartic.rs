//! Estimates an op along a run of f32 inputs by the polynomial through five of its values.
//!
//! A run spans at most 2^-11 of its operands, so a smooth op is very nearly a polynomial there. The run is mapped to
//! t from -1 to 1, and the nodes are the multiples of 1/2. The polynomial is then off by
//!
//! ```text
//! t (t^2 - 1/4) (t^2 - 1) f'''''(s) / 120,   for some s in the run
//! ```
//!
//! The factor in t peaks near each end. The polynomial is used only if it is within 2^-44 of the op at both peaks,
//! and the budget allows 16 times as much. That is a test and no proof: it takes the fifth derivative to have no narrow
//! peak inside the run, which is what [`Shape`](super::shape::Shape) vouches for.
//!
//! In units of 2^-40 of the op's value, an estimate's error is at most:
//!
//! ```text
//! 3.0  the values at the nodes: 1 each, times 2.3 for interpolating, times 9/7 for how much they may differ
//! 1.0  the polynomial's distance from the op
//! 0.1  the roundings of the coefficients and of Horner's rule
//! ```

use crate::float::power_of_two;

const NODES: [f64; 5] = [-1.0, -0.5, 0.0, 0.5, 1.0];
/// The error peaks at 0.822. This is near it, and short enough to give an exact operand.
const PEAK: f64 = 13.0 / 16.0;
const TOLERANCE: f64 = power_of_two(-44);
/// How far the value at a node may be from that at the middle, relative to it. This keeps clear of zeros and poles.
const SPREAD: f64 = 1.0 / 8.0;

/// The coefficients, with the constant first.
#[derive(Clone, Copy)]
pub struct Quartic([f64; 5]);

impl Quartic {
    /// The polynomial that follows `op` for t from -1 to 1, if there is one.
    pub fn following(op: impl Fn(f64) -> f64) -> Option<Self> {
        let values = NODES.map(&op);
        let [left, inner_left, middle, inner_right, right] = values;
        if !values.iter().all(|value| (value - middle).abs() < SPREAD * middle.abs()) {
            return None;
        }
        let even = left.midpoint(right) - middle;
        let inner_even = inner_left.midpoint(inner_right) - middle;
        let odd = (right - left) / 2.0;
        let inner_odd = (inner_right - inner_left) / 2.0;
        let cubic = (odd - 2.0 * inner_odd) * (4.0 / 3.0);
        let quartic = (even - 4.0 * inner_even) * (4.0 / 3.0);
        let fit = Self([middle, odd - cubic, even - quartic, cubic, quartic]);
        [-PEAK, PEAK].iter().all(|&t| (fit.at(t) - op(t)).abs() < TOLERANCE * middle.abs()).then_some(fit)
    }

    #[inline(always)]
    pub fn at(self, t: f64) -> f64 {
        let Self([constant, linear, square, cubic, quartic]) = self;
        constant + t * (linear + t * (square + t * (cubic + t * quartic)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The poles come nearer and nearer, from beyond either end and from beside the middle.
    #[test]
    fn a_fit_is_refused_before_it_leaves_its_budget() {
        let mut accepted = Vec::new();
        for distance in (1..400).map(|step| 1.05f64.powi(step)) {
            let ops: [&dyn Fn(f64) -> f64; 4] =
                [&|t| 1.0 / (distance + t), &|t| (distance - t).ln(), &|t| 1.0 / (distance * distance + t * t), &|t| {
                    (t / distance).exp()
                }];
            for op in ops {
                let fit = Quartic::following(op);
                let points = (-100..=100).map(|step| f64::from(step) / 100.0);
                let is_close = |fit: Quartic| points.clone().all(|t| (fit.at(t) / op(t) - 1.0).abs() < 2.0 * TOLERANCE);
                assert!(fit.is_none_or(is_close), "{distance}");
                accepted.push(fit.is_some());
            }
        }
        assert!(accepted[..200].iter().all(|&is| !is) && accepted[800..].iter().all(|&is| is));
    }
}
