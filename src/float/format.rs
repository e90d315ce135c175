//! What a format is, and how its bit patterns are read.

use std::ops::RangeInclusive;

use super::{BOOL, FORMATS, Specials, exponent_of, power_of_two};
use crate::names::{Kind, tidy};
use crate::{Error, Result};

/// A number format. `table.rs` has a row for each.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub name: &'static str,
    /// How many bits a pattern has. One that is narrower than a byte sits in a byte's low bits.
    pub bits: u32,
    pub(super) encoding: Encoding,
    pub names: &'static Names,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Encoding {
    /// A sign bit, an exponent field and a mantissa field. A normal value is `1.mantissa * 2^(exponent - bias)`.
    Float { mantissa_bits: u32, bias: i32, specials: Specials },
    /// A signed one is in two's complement.
    Integer { signed: bool },
}

/// What others call a format.
#[derive(Debug)]
pub struct Names {
    /// The name that NumPy with ml_dtypes, PyTorch and JAX give it, if they have it.
    pub dtype: &'static str,
    /// Its type in CUDA C++, or in HIP where CUDA has none.
    pub c_type: &'static str,
    /// The type of two of them.
    pub c_pair: &'static str,
    /// Its part of the names of CUDA's conversions, as in `__float2half`. For a format of one byte, the constant
    /// that selects it, if there is one.
    pub in_cuda: &'static str,
    /// What people type for it, beside its name and its dtype.
    pub aliases: &'static [&'static str],
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Format {
    pub fn named(name: &str) -> Result<Self> {
        let found = FORMATS.iter().find(|format| format.name == name).copied();
        found.ok_or_else(|| Error::unknown("format", name, FORMATS.iter().map(|format| format.name)))
    }

    /// Our name for a format, or for a scenario's type, that was typed in any case or by an alias.
    pub fn canonical_name(typed: &str) -> String {
        let name = Kind::ScenarioType.canonical(tidy(typed).trim_start_matches("torch."));
        let is_meant = |format: &&Self| format.names.dtype == name || format.names.aliases.contains(&&*name);
        FORMATS.iter().find(is_meant).map_or_else(|| name.clone(), |format| format.name.into())
    }

    /// The stored mantissa bits, without the hidden one. An integer has none.
    #[inline(always)]
    pub const fn mantissa_bits(self) -> u32 {
        match self.encoding {
            Encoding::Float { mantissa_bits, .. } => mantissa_bits,
            Encoding::Integer { .. } => 0,
        }
    }

    #[inline(always)]
    pub const fn is_signed_integer(self) -> bool {
        matches!(self.encoding, Encoding::Integer { signed: true })
    }

    /// The format that a report's column names, if it is one: scenarios also have types of their own.
    pub fn stored(name: &str) -> Option<Self> {
        FORMATS.iter().chain(&[BOOL]).find(|format| format.name == name).copied()
    }

    #[inline(always)]
    pub const fn is_float(self) -> bool {
        matches!(self.encoding, Encoding::Float { .. })
    }

    /// Whether it is a float of at most 16 bits. Every conversion has such a format on one side.
    pub const fn is_small(self) -> bool {
        self.is_float() && self.bits <= 16
    }

    /// Whether it is a small format that has the catalogue's ops, whose results may be negative, zero or NaN.
    pub const fn has_ops(self) -> bool {
        self.is_small() && !self.has_open_cases()
    }

    /// Whether a formula's operand may be in it. That takes one, two or four whole bytes.
    pub const fn is_operand(self) -> bool {
        self.bits.is_multiple_of(8) && self.bits <= 32
    }

    /// Whether a formula's result may be in it.
    pub fn is_result(self) -> bool {
        self.bits <= 32 && !self.is_scale() && self != BOOL
    }

    /// The bits that a value takes up in memory.
    #[inline(always)]
    pub const fn storage_bits(self) -> u32 {
        self.bits.next_multiple_of(8)
    }

    /// The exponent of the smallest normal value.
    #[inline(always)]
    pub const fn min_exponent(self) -> i32 {
        match self.encoding {
            Encoding::Float { bias, .. } => self.least_normal_field() - bias,
            Encoding::Integer { .. } => 0,
        }
    }

    /// The exponent of the greatest finite value.
    #[inline(always)]
    pub const fn max_exponent(self) -> i32 {
        self.min_exponent() + (self.max_finite() >> self.mantissa_bits()) as i32 - self.least_normal_field()
    }

    /// The exponent field of the smallest normal value. It is 1 wherever there are subnormals.
    #[inline(always)]
    const fn least_normal_field(self) -> i32 {
        !self.is_scale() as i32
    }

    /// The values of an integer format, from its least to its greatest.
    pub fn integer_range(self) -> RangeInclusive<f64> {
        let least = if self.is_signed_integer() { -(self.sign_bit() as f64) } else { 0.0 };
        least..=least + (self.patterns() - 1) as f64
    }

    /// Its greatest finite value.
    pub fn greatest_value(self) -> f64 {
        if self.is_float() { self.decode(self.max_finite()) } else { *self.integer_range().end() }
    }

    /// The exact value of a bit pattern. A NaN keeps its sign, and a [stray](Format::is_stray) byte gives one too.
    #[inline(always)]
    pub fn decode(self, bits: u64) -> f64 {
        match self.encoding {
            Encoding::Integer { signed: false } => bits as f64,
            Encoding::Integer { signed: true } => ((bits ^ self.sign_bit()) as i64 - self.sign_bit() as i64) as f64,
            _ if self.is_nan(bits) => self.signed_as(bits, f64::NAN),
            _ if self.bits == 64 => f64::from_bits(bits),
            _ if self.is_infinite(bits) => self.signed_as(bits, f64::INFINITY),
            _ if self.is_stray(bits) => f64::NAN,
            _ if self.is_scale() => power_of_two(self.min_exponent() + self.magnitude(bits) as i32),
            _ => self.decode_finite(bits),
        }
    }

    /// [`Format::decode`] for the finite values of a signed float narrower than f64, without a branch.
    #[inline(always)]
    pub fn decode_finite(self, bits: u64) -> f64 {
        // The subnormals are spaced like the lowest binade, and lack only its hidden bit.
        let binade = (self.magnitude(bits) >> self.mantissa_bits()).saturating_sub(1);
        let significand = self.magnitude(bits) - (binade << self.mantissa_bits());
        let step = power_of_two(self.min_exponent() + binade as i32 - self.mantissa_bits() as i32);
        self.signed_as(bits, f64::from(significand as i32) * step)
    }

    /// `magnitude`, with the sign of the pattern `bits`.
    #[inline(always)]
    fn signed_as(self, bits: u64, magnitude: f64) -> f64 {
        f64::from_bits(magnitude.to_bits() | (bits & self.sign_bit()) << (64 - self.bits))
    }

    /// How many representable values apart two patterns are, neither a NaN. The zeros count as one value.
    #[inline(always)]
    pub fn steps(self, x: u64, y: u64) -> u64 {
        match self.encoding {
            // Flipping the sign bit puts two's complement patterns in the order of their values.
            Encoding::Integer { signed: true } => (x ^ self.sign_bit()).abs_diff(y ^ self.sign_bit()),
            _ if self.is_stray(x | y) => x.abs_diff(y),
            Encoding::Float { .. } if (x ^ y) & self.sign_bit() != 0 => self.magnitude(x) + self.magnitude(y),
            _ => x.abs_diff(y),
        }
    }

    /// The distance from `value` to `truth`, in units of this format's spacing at `truth`.
    #[inline(always)]
    pub fn ulps(self, value: f64, truth: f64) -> f64 {
        let spacing_exponent = match self.is_float() {
            true => exponent_of(truth).max(self.min_exponent()).min(self.max_exponent()) - self.mantissa_bits() as i32,
            false => 0,
        };
        let error = (value - truth).abs() * power_of_two(-spacing_exponent);
        if error.is_nan() { f64::INFINITY } else { error }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::float::{BF16, F16};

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
    fn the_other_formats_have_their_published_limits() {
        let value = |name, bits| Format::named(name).unwrap().decode(bits);
        assert_eq!([value("e4m3", 0x7e), value("e4m3", 0x78), value("e4m3", 0x81)], [448.0, 256.0, -0.001953125]);
        assert_eq!([value("e5m2", 0x7b), value("e5m2", 0xfc)], [57344.0, f64::NEG_INFINITY]);
        assert!(value("e4m3", 0xff).is_nan() && value("e5m2", 0x7d).is_nan());
        assert_eq!([value("i16", 0x8000), value("u16", 0x8000), value("i32", 0xffff_ffff)], [-32768.0, 32768.0, -1.0]);
        assert_eq!([value("f32", 1), value("f64", 1)], [f32::from_bits(1).into(), 5e-324]);
    }

    #[test]
    fn the_newer_formats_have_their_published_limits() {
        let limits = [
            ("e2m1", 0.5, 6.0, 0),
            ("e2m3", 0.125, 7.5, 0),
            ("e3m2", 0.0625, 28.0, 0),
            ("e8m0", power_of_two(-127), power_of_two(127), 1),
            ("e4m3fnuz", power_of_two(-10), 240.0, 1),
            ("e5m2fnuz", power_of_two(-17), 57344.0, 1),
        ];
        for (name, least, greatest, nans) in limits {
            let format = Format::named(name).unwrap();
            let values = || (0..format.patterns()).map(|bits| format.decode(bits));
            assert_eq!(values().filter(|&value| value > 0.0).reduce(f64::min), Some(least), "{name}");
            assert_eq!(values().reduce(f64::max), Some(greatest), "{name}");
            assert_eq!(values().filter(|value| value.is_nan()).count(), nans, "{name}");
            assert_eq!(format.max_exponent(), exponent_of(greatest), "{name}");
            assert!(format.number_runs().flatten().all(|bits| format.round(format.decode(bits)) == bits), "{name}");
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
