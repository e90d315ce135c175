//! What a format is, and how its bit patterns are read.

use super::{exponent_of, power_of_two};
use crate::{Error, Result};

/// A binary format: sign, exponent and mantissa fields, or a plain integer if it has no exponent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub name: &'static str,
    pub bits: u32,
    /// The stored mantissa bits, without the hidden one.
    pub mantissa_bits: u32,
    exponent_bits: u32,
}

pub const F16: Format = Format::ieee("f16", 5, 10);
pub const BF16: Format = Format::ieee("bf16", 8, 7);
/// The result of a predicate: 0 or 1.
pub const BOOL: Format = Format { name: "bool", bits: 16, mantissa_bits: 0, exponent_bits: 0 };

/// The formats that operands can have.
pub const FORMATS: [Format; 2] = [F16, BF16];

impl Format {
    const fn ieee(name: &'static str, exponent_bits: u32, mantissa_bits: u32) -> Self {
        Self { name, bits: 1 + exponent_bits + mantissa_bits, mantissa_bits, exponent_bits }
    }

    pub fn named(name: &str) -> Result<Self> {
        let found = FORMATS.into_iter().find(|format| format.name == name);
        found.ok_or_else(|| Error::unknown("format", name, FORMATS.map(|format| format.name)))
    }

    /// The format that a report's column names, if it is one: scenarios also have types of their own.
    pub fn stored(name: &str) -> Option<Self> {
        FORMATS.into_iter().chain([BOOL]).find(|format| format.name == name)
    }

    /// How many bit patterns there are.
    pub const fn patterns(self) -> u64 {
        1 << self.bits
    }

    #[inline(always)]
    pub const fn is_float(self) -> bool {
        self.exponent_bits != 0
    }

    #[inline(always)]
    pub const fn sign_bit(self) -> u64 {
        1 << (self.bits - 1)
    }

    #[inline(always)]
    pub const fn magnitude(self, bits: u64) -> u64 {
        bits & (self.sign_bit() - 1)
    }

    #[inline(always)]
    pub const fn infinity(self) -> u64 {
        ((1 << self.exponent_bits) - 1) << self.mantissa_bits
    }

    #[inline(always)]
    pub const fn max_finite(self) -> u64 {
        self.infinity() - 1
    }

    /// The quiet NaN that stands for all of them in a reference.
    #[inline(always)]
    pub const fn nan(self) -> u64 {
        self.infinity() | 1 << (self.mantissa_bits - 1)
    }

    /// The exponent of the smallest normal value.
    #[inline(always)]
    pub const fn min_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1))
    }

    #[inline(always)]
    pub const fn is_nan(self, bits: u64) -> bool {
        self.is_float() && self.magnitude(bits) > self.infinity()
    }

    #[inline(always)]
    pub const fn is_infinite(self, bits: u64) -> bool {
        self.is_float() && self.magnitude(bits) == self.infinity()
    }

    #[inline(always)]
    pub const fn is_subnormal(self, bits: u64) -> bool {
        self.is_float() && self.magnitude(bits) != 0 && self.magnitude(bits) >> self.mantissa_bits == 0
    }

    /// The exact value of a bit pattern. A NaN keeps its sign.
    #[inline(always)]
    pub fn decode(self, bits: u64) -> f64 {
        if !self.is_float() {
            return bits as f64;
        }
        match self.magnitude(bits) <= self.max_finite() {
            true => self.decode_finite(bits),
            false => self.signed_as(bits, if self.is_nan(bits) { f64::NAN } else { f64::INFINITY }),
        }
    }

    /// [`Format::decode`] for the finite values of a float format, without a branch.
    #[inline(always)]
    pub fn decode_finite(self, bits: u64) -> f64 {
        // The subnormals are spaced like the lowest binade, and lack only its hidden bit.
        let binade = (self.magnitude(bits) >> self.mantissa_bits).saturating_sub(1);
        let significand = self.magnitude(bits) - (binade << self.mantissa_bits);
        let step = power_of_two(self.min_exponent() + binade as i32 - self.mantissa_bits as i32);
        self.signed_as(bits, f64::from(significand as i32) * step)
    }

    #[inline(always)]
    fn signed_as(self, bits: u64, magnitude: f64) -> f64 {
        f64::from_bits(magnitude.to_bits() | (bits & self.sign_bit()) << (64 - self.bits))
    }

    /// How many representable values apart two patterns are, neither a NaN. The zeros count as one value.
    #[inline(always)]
    pub fn steps(self, x: u64, y: u64) -> u64 {
        if self.is_float() && (x ^ y) & self.sign_bit() != 0 {
            self.magnitude(x) + self.magnitude(y)
        } else {
            x.abs_diff(y)
        }
    }

    /// The distance from `value` to `truth`, in units of this format's spacing at `truth`.
    #[inline(always)]
    pub fn ulps(self, value: f64, truth: f64) -> f64 {
        let spacing = match self.is_float() {
            true => {
                exponent_of(truth).max(self.min_exponent()).min(1 - self.min_exponent()) - self.mantissa_bits as i32
            }
            false => 0,
        };
        let error = (value - truth).abs() * power_of_two(-spacing);
        if error.is_nan() { f64::INFINITY } else { error }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_decodes_as_the_half_crate_reads_it() {
        for bits in 0..=u16::MAX {
            let theirs = [half::f16::from_bits(bits).to_f64(), half::bf16::from_bits(bits).to_f64()];
            for (format, want) in [F16, BF16].into_iter().zip(theirs) {
                let got = format.decode(bits.into());
                assert!(got == want || got.is_nan() && want.is_nan(), "{} {bits:#x}", format.name);
                assert_eq!(got.is_sign_negative(), bits >= 0x8000);
            }
        }
    }

    #[test]
    fn steps_cross_zero_and_binades() {
        assert_eq!(F16.steps(0x3bff, 0x3c00), 1);
        assert_eq!(F16.steps(0x8002, 0x0003), 5);
        assert_eq!(F16.steps(0x8000, 0x0000), 0);
    }

    #[test]
    fn ulps_use_the_spacing_at_the_true_value() {
        assert_eq!(F16.ulps(1.0, 1.0 - power_of_two(-12)), 0.5);
        assert_eq!(F16.ulps(1.0, 1.0 + power_of_two(-12)), 0.25);
        assert_eq!(F16.ulps(0.0, power_of_two(-26)), 0.25);
        assert_eq!(F16.ulps(1.0, f64::NAN), f64::INFINITY);
    }
}
