//! The one rounder. Every reference result passes through it, or is tested equal to it.

use super::{Format, exponent_of, power_of_two};

impl Format {
    /// The bits of `value` rounded to nearest, ties to even. Every NaN becomes [`Format::nan`].
    #[inline]
    pub fn round(self, value: f64) -> u64 {
        if !self.is_float() {
            return value as u64;
        }
        if value.is_nan() {
            return self.nan();
        }
        let sign = if value.is_sign_negative() { self.sign_bit() } else { 0 };
        let exponent = exponent_of(value).max(self.min_exponent());
        if exponent > 1 - self.min_exponent() {
            return sign | self.infinity();
        }
        // Scaling by a power of two is exact, so this is the only rounding. A significand that rounds up
        // to the next power of two carries into the exponent field, and from the top binade to infinity.
        let significand = (value.abs() * power_of_two(self.mantissa_bits as i32 - exponent)).round_ties_even();
        sign | ((((exponent - self.min_exponent()) as u64) << self.mantissa_bits) + significand as u64)
    }
}

#[cfg(test)]
mod tests {
    use crate::float::{BF16, F16};

    #[test]
    fn every_boundary_rounds_to_even_and_its_neighbours_to_their_side() {
        for format in [F16, BF16] {
            for below in 0..format.infinity() {
                let low = format.decode(below);
                let gap = match below + 1 == format.infinity() {
                    true => low - format.decode(below - 1),
                    false => format.decode(below + 1) - low,
                };
                let tie = low + gap / 2.0;
                let cases =
                    [(low, below), (tie.next_down(), below), (tie, below + below % 2), (tie.next_up(), below + 1)];
                for (value, want) in cases {
                    assert_eq!(format.round(value), want, "{} {value:e}", format.name);
                    assert_eq!(format.round(-value), want | 0x8000, "{} -{value:e}", format.name);
                }
            }
        }
    }

    #[test]
    fn extremes() {
        let cases = [(f64::MAX, 0x7c00), (f64::NEG_INFINITY, 0xfc00), (-5e-324, 0x8000), (-f64::NAN, 0x7e00)];
        for (value, want) in cases {
            assert_eq!(F16.round(value), want);
        }
    }
}
