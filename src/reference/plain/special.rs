//! The f64 formulas of the special functions, and of C23's additions, where one library call does not do.
//!
//! Errors are counted as in [`single`](crate::reference::single), in units of 2^-53, of which a call of `pxfm` costs 2.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, SQRT_2};

use pxfm::{f_erfc, f_erfcinv, f_erfcx, f_exp, f_exp2m1, f_exp10m1, f_log, f_log1p, f_sincpi, f_trigamma};

use super::binary;
use crate::float::power_of_two;
use crate::reference::Truth;

/// What `FRAC_1_SQRT_2` lacks of the true value.
const FRAC_1_SQRT_2_REST: f64 = -4.833646656726457e-17;

/// From here on, the first term of an asymptotic series is all that f64 can hold.
const HUGE: f64 = 1e100;

/// 2^n - 1 is a tie where it has one bit too many, so integer powers are given exactly.
pub fn exp2m1(x: f64) -> Truth {
    match x.fract() == 0.0 && x != 0.0 && x.abs() <= 53.0 {
        true => Truth::exact(power_of_two(x as i32) - 1.0),
        false => Truth::near(f_exp2m1(x)),
    }
}

/// 9 is a tie in e5m2.
pub fn exp10m1(x: f64) -> Truth {
    match x.fract() == 0.0 && (1.0..=15.0).contains(&x) {
        true => Truth::exact((10u64.pow(x as u32) - 1) as f64),
        false => Truth::near(f_exp10m1(x)),
    }
}

/// sin(pi x) / (pi x), with its limits at zero and at infinity. It is even, so every zero of it is +0.
pub fn sinc(x: f64) -> f64 {
    if x.is_infinite() { 0.0 } else { f_sincpi(x.abs()) }
}

/// `pxfm`'s gives NaN just before it overflows, where erfc is 2 to f64's precision, and at the greatest arguments.
pub fn erfcx(x: f64) -> f64 {
    match x {
        -27.0..-26.0 => 2.0 * f_exp(x * x) * (1.0 + x.mul_add(x, -(x * x))),
        HUGE.. => FRAC_2_SQRT_PI / 2.0 / x,
        _ => f_erfcx(x),
    }
}

/// `pxfm`'s gives NaN at the greatest arguments.
pub fn trigamma(x: f64) -> f64 {
    if x >= HUGE { 1.0 / x } else { f_trigamma(x) }
}

/// erfc(z) / 2, where z = -x / sqrt 2. It is within 6 units.
///
/// In the tail, erfc would magnify the rounding of z. So what that rounding lost is put back, by the slope of
/// log erfc. The slope is -2z to within 1.2 / (1 + z), which leaves 2 units of the loss.
pub fn ndtr(x: f64) -> f64 {
    let z = -x * FRAC_1_SQRT_2;
    let lost = (-x).mul_add(FRAC_1_SQRT_2, -z) - x * FRAC_1_SQRT_2_REST;
    let correction = if z > 0.0 && z < 30.0 { 1.0 - 2.0 * z * lost } else { 1.0 };
    f_erfc(z) * correction / 2.0
}

/// The inverse of [`ndtr`]. Subtracting from zero makes it +0 at one half.
pub fn ndtri(x: f64) -> f64 {
    0.0 - SQRT_2 * f_erfcinv(2.0 * x)
}

/// It is within 12 units. The two terms of the negative side have one sign, and log1p magnifies by less than 1.5.
pub fn log_ndtr(x: f64) -> f64 {
    if x < 0.0 { log_of_scaled_tail(x) - x / 2.0 * x } else { f_log1p(-ndtr(-x)) }
}

/// Far out, [`log_ndtr`] is -x^2 / 2, which can be a tie, and a little more that the error bound would hide. So there
/// the sum is rounded to odd. If that gives one f64 for both ends of the small term, it rounds as the true value does.
pub fn log_ndtr_truth(x: f64) -> Truth {
    if x < -power_of_two(16) && x.is_finite() {
        let small = Truth::near(log_of_scaled_tail(x));
        let [low, high] = [-small.error, small.error].map(|error| binary::fma(x, -x / 2.0, small.value + error));
        if low.value == high.value {
            return low;
        }
    }
    Truth::near(log_ndtr(x))
}

/// log_ndtr(x) + x^2 / 2, for a negative x.
fn log_of_scaled_tail(x: f64) -> f64 {
    f_log(erfcx(-x * FRAC_1_SQRT_2) / 2.0)
}
