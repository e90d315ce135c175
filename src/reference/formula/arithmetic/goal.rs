//! Tells when an enclosure is narrow enough to decide a result, and raises the precision until it is.

use super::endpoint::PRECISIONS;
use super::interval::{F64Ends, Interval};
use crate::float::{Format, power_of_two};

/// The result that a formula's value is to be rounded to.
#[derive(Clone, Copy)]
pub struct Goal {
    /// The format that it is rounded to, which has at most 32 bits.
    pub format: Format,
    /// Whether +0 and -0 are different results.
    pub zero_has_sign: bool,
}

impl Goal {
    /// Two values give the same result if they have the same key. That holds under saturation too.
    pub fn key(self, value: f64) -> u64 {
        let bits = self.format.round(value);
        if !self.format.is_float() {
            return bits;
        }
        if self.format.is_zero(bits) && !(self.zero_has_sign && self.format.has_negative_zero()) {
            return 0;
        }
        // In e4m3 both overflows round to one NaN. Keeping the sign stops an interval that reaches from one overflow
        // to the other from looking decided. It is kept above the pattern, since e8m0 has no sign bit.
        bits | u64::from(value < 0.0 || self.format.is_negative_zero(bits)) << 32
    }
}

/// How narrow an enclosure should be, relative to its value, for errors in ULPs of a format to be measured from it.
pub fn closeness(format: Format) -> f64 {
    power_of_two(-(format.mantissa_bits() as i32) - 14)
}

/// Encloses a value at rising precisions, until its rounding is decided.
pub fn refine(enclose: impl Fn(usize) -> Option<Interval>, round: impl Fn(f64) -> u64, closeness: f64) -> Option<f64> {
    let mut decided = None;
    for bits in PRECISIONS {
        let Some(enclosure) = enclose(bits) else { continue };
        let F64Ends { low, high } = enclosure.f64_ends();
        if low.is_nan() {
            return Some(f64::NAN);
        }
        if round(low) != round(high) {
            continue;
        }
        decided = Some(low.midpoint(high));
        // The result is settled. A further pass can only refine the value that errors are measured from.
        let scaled_width = (high - low) / closeness;
        let is_close = scaled_width <= low.abs();
        let overflows = round(low.abs()) == round(f64::INFINITY);
        let is_width_negligible = round(scaled_width) == round(0.0);
        if is_close || overflows || is_width_negligible {
            break;
        }
    }
    decided
}
