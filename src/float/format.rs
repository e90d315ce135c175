//! What a format is, and how its bit patterns are read.

use super::{exponent_of, power_of_two};
use crate::{Error, Result};

/// A binary format: sign, exponent and mantissa fields, or a plain integer.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub name: &'static str,
    pub bits: u32,
    /// The stored mantissa bits, without the hidden one.
    pub mantissa_bits: u32,
    kind: Kind,
    /// Its type in C++, and the type of two of them.
    pub c_types: [&'static str; 2],
    /// The name that NumPy with ml_dtypes, PyTorch and JAX all give it.
    pub dtype: &'static str,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    /// The top exponent holds the infinities and the NaNs.
    Ieee,
    /// There is no infinity, and only the greatest magnitude is a NaN.
    Finite,
    Signed,
    Unsigned,
}

pub const F16: Format = Format::new("f16", 16, 10, Kind::Ieee, ["__half", "__half2"], "float16");
pub const BF16: Format = Format::new("bf16", 16, 7, Kind::Ieee, ["__nv_bfloat16", "__nv_bfloat162"], "bfloat16");
pub const F32: Format = Format::new("f32", 32, 23, Kind::Ieee, ["float", "float2"], "float32");
pub const F64: Format = Format::new("f64", 64, 52, Kind::Ieee, ["double", "double2"], "float64");
/// The result of a predicate: 0 or 1.
pub const BOOL: Format = Format::new("bool", 16, 0, Kind::Unsigned, ["bool", ""], "bool");

/// Every format that `--format` and `--to` take.
pub const FORMATS: &[Format] = &[
    F16,
    BF16,
    Format::new("e4m3", 8, 3, Kind::Finite, ["__nv_fp8_e4m3", "__nv_fp8x2_e4m3"], "float8_e4m3fn"),
    Format::new("e5m2", 8, 2, Kind::Ieee, ["__nv_fp8_e5m2", "__nv_fp8x2_e5m2"], "float8_e5m2"),
    F32,
    F64,
    Format::new("i16", 16, 0, Kind::Signed, ["short", "short2"], "int16"),
    Format::new("u16", 16, 0, Kind::Unsigned, ["unsigned short", "ushort2"], "uint16"),
    Format::new("i32", 32, 0, Kind::Signed, ["int", "int2"], "int32"),
    Format::new("u32", 32, 0, Kind::Unsigned, ["unsigned", "uint2"], "uint32"),
];

/// The default formats, and the ones that have vector references.
pub const HALVES: [Format; 2] = [F16, BF16];

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Format {
    const fn new(
        name: &'static str,
        bits: u32,
        mantissa_bits: u32,
        kind: Kind,
        c_types: [&'static str; 2],
        dtype: &'static str,
    ) -> Self {
        Self { name, bits, mantissa_bits, kind, c_types, dtype }
    }

    pub fn named(name: &str) -> Result<Self> {
        let found = FORMATS.iter().find(|format| format.name == name).copied();
        found.ok_or_else(|| Error::unknown("format", name, FORMATS.iter().map(|format| format.name)))
    }

    /// The format that a report's column names, if it is one: scenarios also have types of their own.
    pub fn stored(name: &str) -> Option<Self> {
        FORMATS.iter().chain(&[BOOL]).find(|format| format.name == name).copied()
    }

    /// How many bit patterns there are. For f64 it is one short, which leaves out one NaN.
    #[inline(always)]
    pub const fn patterns(self) -> u64 {
        self.sign_bit().saturating_mul(2)
    }

    #[inline(always)]
    pub const fn is_float(self) -> bool {
        matches!(self.kind, Kind::Ieee | Kind::Finite)
    }

    /// Whether it has the catalogue's ops. The others serve only conversions.
    pub const fn is_small(self) -> bool {
        self.is_float() && self.bits <= 16
    }

    #[inline(always)]
    pub const fn sign_bit(self) -> u64 {
        1 << (self.bits - 1)
    }

    #[inline(always)]
    pub const fn magnitude(self, bits: u64) -> u64 {
        bits & (self.sign_bit() - 1)
    }

    /// The pattern after the greatest finite one: a NaN, in a format that has no infinity.
    #[inline(always)]
    pub const fn infinity(self) -> u64 {
        self.sign_bit() - if matches!(self.kind, Kind::Ieee) { 1 << self.mantissa_bits } else { 1 }
    }

    #[inline(always)]
    pub const fn max_finite(self) -> u64 {
        self.infinity() - 1
    }

    /// The greatest magnitude that is not a NaN.
    #[inline(always)]
    pub const fn max_number(self) -> u64 {
        if matches!(self.kind, Kind::Ieee) { self.infinity() } else { self.max_finite() }
    }

    /// The quiet NaN that stands for all of them in a reference.
    #[inline(always)]
    pub const fn nan(self) -> u64 {
        self.infinity() | 1 << (self.mantissa_bits - 1)
    }

    /// The exponent of the smallest normal value.
    #[inline(always)]
    pub const fn min_exponent(self) -> i32 {
        2 - (1 << (self.bits - self.mantissa_bits - 2))
    }

    /// The exponent of the greatest finite value.
    #[inline(always)]
    pub const fn max_exponent(self) -> i32 {
        self.min_exponent() + (self.max_finite() >> self.mantissa_bits) as i32 - 1
    }

    /// The least and the greatest value of an integer format.
    pub(super) fn integer_limits(self) -> (f64, f64) {
        let least = if matches!(self.kind, Kind::Signed) { -(self.sign_bit() as f64) } else { 0.0 };
        (least, least + (self.patterns() - 1) as f64)
    }

    #[inline(always)]
    pub const fn is_nan(self, bits: u64) -> bool {
        self.is_float() && self.magnitude(bits) > self.max_number()
    }

    #[inline(always)]
    pub const fn is_signalling(self, bits: u64) -> bool {
        self.is_nan(bits) && bits >> (self.mantissa_bits - 1) & 1 == 0
    }

    #[inline(always)]
    pub const fn is_infinite(self, bits: u64) -> bool {
        matches!(self.kind, Kind::Ieee) && self.magnitude(bits) == self.infinity()
    }

    #[inline(always)]
    pub const fn is_subnormal(self, bits: u64) -> bool {
        self.is_float() && self.magnitude(bits) != 0 && self.magnitude(bits) >> self.mantissa_bits == 0
    }

    /// The exact value of a bit pattern. A NaN keeps its sign.
    #[inline(always)]
    pub fn decode(self, bits: u64) -> f64 {
        match self.kind {
            Kind::Unsigned => bits as f64,
            Kind::Signed => ((bits ^ self.sign_bit()) as i64 - self.sign_bit() as i64) as f64,
            _ if self.is_nan(bits) => self.signed_as(bits, f64::NAN),
            _ if self.bits == 64 => f64::from_bits(bits),
            _ if self.is_infinite(bits) => self.signed_as(bits, f64::INFINITY),
            _ => self.decode_finite(bits),
        }
    }

    /// [`Format::decode`] for the finite values of a float format narrower than f64, without a branch.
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
        match self.kind {
            Kind::Signed => (x ^ self.sign_bit()).abs_diff(y ^ self.sign_bit()),
            Kind::Ieee | Kind::Finite if (x ^ y) & self.sign_bit() != 0 => self.magnitude(x) + self.magnitude(y),
            _ => x.abs_diff(y),
        }
    }

    /// The distance from `value` to `truth`, in units of this format's spacing at `truth`.
    #[inline(always)]
    pub fn ulps(self, value: f64, truth: f64) -> f64 {
        let spacing = match self.is_float() {
            true => exponent_of(truth).max(self.min_exponent()).min(self.max_exponent()) - self.mantissa_bits as i32,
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
    fn the_other_formats_have_their_published_limits() {
        let value = |name, bits| Format::named(name).unwrap().decode(bits);
        assert_eq!([value("e4m3", 0x7e), value("e4m3", 0x78), value("e4m3", 0x81)], [448.0, 256.0, -0.001953125]);
        assert_eq!([value("e5m2", 0x7b), value("e5m2", 0xfc)], [57344.0, f64::NEG_INFINITY]);
        assert!(value("e4m3", 0xff).is_nan() && value("e5m2", 0x7d).is_nan());
        assert_eq!([value("i16", 0x8000), value("u16", 0x8000), value("i32", 0xffff_ffff)], [-32768.0, 32768.0, -1.0]);
        assert_eq!([value("f32", 1), value("f64", 1)], [f32::from_bits(1).into(), 5e-324]);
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
