//! What the vector forms of pow, atan2, hypot and their like share. Each computes an f32 estimate with an error bound.
//! The estimate decides the result unless a rounding boundary lies within the bound; such a lane is deferred.
//!
//! # How errors are counted
//!
//! A *unit* is one in the last place of an f32 estimate, and u is 2^-24. One rounding to f32 costs at most half a unit
//! of its own result, or u of its value. A relative error of k u is at most k units. The budgets assume that
//! multiply-adds are not fused, which is the worse case. All forms keep clear of f32's subnormals, which are slow.
//!
//! # What is derived, and what is tested
//!
//! The errors of the fitted polynomials are measured by `the_fits_are_as_close_as_the_budgets_say`. A budget says where
//! a term of it is not derived. Whether derived or not, each form is held to its plain reference on all 2^32 pairs by
//! `every_pair_of_the_vector_references_equals_the_plain_one`, which `scripts/check-references.sh` runs.

mod atan2;
mod compound;
mod hypot;
mod logaddexp;
mod pow;

pub use atan2::{Atan2, Atan2pi};
pub use compound::Compound;
pub use hypot::Hypot;
pub use logaddexp::Logaddexp;
pub use pow::Pow;

use super::driver::DEFERRED;
use crate::reference::simd::{HalfFormat, Isa, LANES, each_lane};

/// A minimax fit of 2^x for |x| <= [`EXP2_REACH`], with a relative error of 2^-25.3.
const EXP2: [f32; 7] = [1.0, 0.69314724, 0.24022645, 0.055503074, 0.009618583, 0.0013408086, 0.0001533869];
const EXP2_REACH: f32 = 0.53;

/// 1.5 * 2^23. Adding it rounds a small number to an integer, which is then in the low bits of the sum.
const TO_INTEGER: f32 = 12_582_912.0;

/// 2^(n + `fraction`), where `shifted` is the integer n plus [`TO_INTEGER`].
///
/// The polynomial is 1 + x q(x), and lies between 0.69 and 1.45, so its unit is at least u. In units:
///
/// ```text
/// 0.41  the fit
/// 0.46  the roundings in q, under 0.85 u, times |x| <= 0.53
/// 0.25  the rounding of x q, which is under 1/2
/// 0.50  the rounding of the last sum
/// 1.62  in all; adding n to the exponent field is exact
/// ```
#[inline(always)]
fn exp2(isa: impl Isa, shifted: f32, fraction: f32) -> f32 {
    let exponent = shifted.to_bits() << 23;
    f32::from_bits(polynomial(isa, fraction, EXP2).to_bits().wrapping_add(exponent))
}

/// Horner's rule. The constant term comes first.
#[inline(always)]
fn polynomial<const N: usize>(isa: impl Isa, x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[N - 1];
    for i in (0..N - 1).rev() {
        sum = isa.mul_add(sum, x, coefficients[i]);
    }
    sum
}

/// Clamps in two instructions. `f32::clamp` takes more, because it must keep a NaN.
#[inline(always)]
fn clamped(x: f32, low: f32, high: f32) -> f32 {
    let x = if x > low { x } else { low };
    if x < high { x } else { high }
}

/// Moves a value away from zero by some units of its last place.
#[inline(always)]
fn nudged(value: f32, units: i32) -> f32 {
    f32::from_bits(value.to_bits().wrapping_add_signed(units))
}

/// Rounds estimates that are within `units` of their true values, and defers those that lie too near a boundary.
#[inline(always)]
fn decide<F: HalfFormat>(isa: impl Isa, estimates: [f32; LANES], units: i32) -> [u16; LANES] {
    let inner = each_lane(|i| nudged(estimates[i], -units));
    let outer = each_lane(|i| nudged(estimates[i], units));
    agreed::<F>(isa, inner, outer)
}

/// Rounding is monotonic, so where both bounds round alike the true value does too. Other lanes are deferred.
#[inline(always)]
fn agreed<F: HalfFormat>(isa: impl Isa, inner: [f32; LANES], outer: [f32; LANES]) -> [u16; LANES] {
    let inner = F::narrow(isa, inner);
    let outer = F::narrow(isa, outer);
    each_lane(|i| if inner[i] == outer[i] { inner[i] } else { DEFERRED })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evaluated(coefficients: &[f32], x: f64) -> f64 {
        coefficients.iter().rev().fold(0.0, |sum, &coefficient| sum * x + f64::from(coefficient))
    }

    /// Checks log2 of the greatest relative error over (0, `reach`], to the one decimal that the comments give.
    #[track_caller]
    fn assert_fit(reach: f64, stated: f64, fit_over_truth: impl Fn(f64) -> f64) {
        let points = (1..=10_000).map(|i| reach * f64::from(i) / 10_000.0);
        let worst = points.map(|x| (fit_over_truth(x) - 1.0).abs()).fold(0.0, f64::max).log2();
        assert!(worst < stated + 0.05, "2^{worst}");
    }

    #[test]
    fn the_fits_are_as_close_as_the_budgets_say() {
        for reach in [-EXP2_REACH, EXP2_REACH] {
            assert_fit(reach.into(), -25.3, |x| evaluated(&EXP2, x) / x.exp2());
        }
        assert_fit(1.0, -22.9, |x| x * evaluated(&atan2::ATAN, x * x) / x.atan());
        assert_fit(1.0 / 3.0, -26.9, |x| x * evaluated(&logaddexp::TWO_ATANH, x * x) / (2.0 * x.atanh()));
    }
}
