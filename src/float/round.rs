//! The one rounder. Every reference result passes through it, or is tested equal to it.

use serde::{Deserialize, Serialize};

use super::{Format, exponent_of, power_of_two};

/// Which way a value is rounded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[cfg_attr(feature = "full", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Direction {
    /// Ties go to even
    #[default]
    Nearest,
    /// Toward zero
    Zero,
    /// Toward positive infinity
    Up,
    /// Toward negative infinity
    Down,
    /// To either neighbour at random, and more often to the nearer
    Stochastic,
}

/// How a value is brought into a format.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rounding {
    pub direction: Direction,
    /// Whether all that lies beyond the greatest finite value, infinity too, becomes that value.
    pub saturate: bool,
}

impl Direction {
    #[inline(always)]
    fn to_integer(self, value: f64) -> f64 {
        match self {
            // The likelier neighbour stands for both.
            Self::Nearest | Self::Stochastic => value.round_ties_even(),
            Self::Zero => value.trunc(),
            Self::Up => value.ceil(),
            Self::Down => value.floor(),
        }
    }
}

impl Format {
    /// The bits of `value` rounded to nearest, ties to even.
    #[inline]
    pub fn round(self, value: f64) -> u64 {
        self.round_by(Rounding::default(), value)
    }

    /// The bits of `value`, rounded once. Every NaN becomes [`Format::nan`]. An integer format clamps to its range, and
    /// takes a NaN as 0. A format with neither infinity nor NaN always saturates. A scale drops the sign first, and
    /// gives its least value for all below that.
    #[inline]
    pub fn round_by(self, Rounding { direction, saturate }: Rounding, value: f64) -> u64 {
        if !self.is_float() {
            let range = self.integer_range();
            let integer = direction.to_integer(value).clamp(*range.start(), *range.end()) as i64;
            return integer as u64 & (self.patterns() - 1);
        }
        if value.is_nan() {
            return self.nan();
        }
        if self.bits == 64 {
            return value.to_bits();
        }
        let value = if self.is_scale() { value.abs().max(power_of_two(self.min_exponent())) } else { value };
        let exponent = exponent_of(value).clamp(self.min_exponent(), self.max_exponent() + 1);
        // Scaling by a power of two is exact, so this is the only rounding. A significand that rounds up
        // to the next power of two carries into the exponent field.
        let significand = direction.to_integer(value * power_of_two(self.mantissa_bits() as i32 - exponent)).abs();
        let binade_offset = ((exponent - self.min_exponent()) as u64) << self.mantissa_bits();
        // The hidden bit counts the binade of the subnormals, which a scale does not have.
        let magnitude = binade_offset.saturating_add(significand as u64) - u64::from(self.is_scale());
        let has_sign = value.is_sign_negative() && (magnitude != 0 || self.has_negative_zero());
        let sign = if has_sign { self.sign_bit() } else { 0 };
        if magnitude <= self.max_finite() {
            return sign | magnitude;
        }
        // A finite value that is rounded toward zero never overflows. The direction is tried on 0.75 of the same sign.
        let is_toward_zero = direction.to_integer(0.75f64.copysign(value)) == 0.0;
        if saturate || !self.has_nan() || value.is_finite() && is_toward_zero {
            sign | self.max_finite()
        } else if self.has_infinity() {
            sign | self.infinity()
        } else {
            self.nan()
        }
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
    fn overflow_follows_the_direction_the_format_and_saturation() {
        use super::Direction::*;
        use super::{Format, Rounding};
        let cases = [
            ("f16", Zero, false, 1e300, 0x7bff),
            ("f16", Zero, false, f64::INFINITY, 0x7c00),
            ("f16", Up, false, 65504.5, 0x7c00),
            ("f16", Up, false, -1e9, 0xfbff),
            ("f16", Down, false, -5e-324, 0x8001),
            ("f16", Nearest, true, f64::NEG_INFINITY, 0xfbff),
            ("e4m3", Nearest, false, 464.0, 0x7e),
            ("e4m3", Nearest, false, -464.5, 0x7f),
            ("e4m3", Zero, false, 500.0, 0x7e),
            ("e4m3", Nearest, true, f64::NAN, 0x7f),
            ("e4m3fnuz", Nearest, false, -248.0, 0x80),
            ("e4m3fnuz", Nearest, true, -248.0, 0xff),
            ("e5m2fnuz", Up, false, -1e-9, 0),
            ("e2m1", Nearest, false, f64::NEG_INFINITY, 0xf),
            ("e2m1", Down, false, -f64::NAN, 0x7),
            ("e8m0", Nearest, false, 3.0, 0x81),
            ("e8m0", Up, false, -1.25, 0x80),
            ("e8m0", Zero, false, 1e-300, 0),
            ("e8m0", Up, false, 2e38, 0xff),
            ("e8m0", Up, true, 2e38, 0xfe),
            ("i16", Nearest, false, -2.5, 0xfffe),
            ("i16", Up, false, -1e9, 0x8000),
            ("u32", Down, false, -0.5, 0),
            ("u32", Zero, false, f64::INFINITY, 0xffff_ffff),
            ("i32", Zero, false, f64::NAN, 0),
        ];
        for (format, direction, saturate, value, want) in cases {
            let got = Format::named(format).unwrap().round_by(Rounding { direction, saturate }, value);
            assert_eq!(got, want, "{format} {direction} {saturate} {value}");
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
