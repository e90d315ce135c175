//! Where a format keeps its sign, its zeros, its infinities and its NaNs.
//!
//! Not every format has each of them, so other code asks here and does not look at bit fields itself.

use std::ops::Range;

use super::format::{Encoding, Format};

/// Which patterns of a float format are not finite.
#[derive(Clone, Copy, Debug)]
pub enum Specials {
    /// The top exponent holds the infinities and the NaNs.
    Ieee,
    /// There is no infinity, and only the greatest magnitude is a NaN.
    OneNanEachSign,
    /// There is no infinity, and the only NaN has the pattern that -0 would have.
    NanForMinusZero,
    /// There is no infinity and no NaN.
    AllFinite,
    /// There is no sign, no zero and no infinity. Each pattern is a power of two, but the greatest is a NaN.
    PowersOfTwo,
}

impl Format {
    /// The patterns at which code most often has a case of its own, such as the zeros and the ends of the format.
    pub fn special_values(self) -> Vec<u64> {
        let normal = 1 << self.mantissa_bits();
        let magnitudes = match self.is_float() {
            true => vec![0, 1, normal - 1, normal, self.round(1.0), self.max_finite(), self.infinity(), self.nan()],
            false => vec![0, 1, self.sign_bit() - 1],
        };
        magnitudes.into_iter().flat_map(|bits| [bits, bits | self.sign_bit()]).collect()
    }

    /// An integer format has none.
    #[inline(always)]
    pub const fn specials(self) -> Option<Specials> {
        match self.encoding {
            Encoding::Float { specials, .. } => Some(specials),
            Encoding::Integer { .. } => None,
        }
    }

    #[inline(always)]
    pub const fn has_infinity(self) -> bool {
        matches!(self.specials(), Some(Specials::Ieee))
    }

    #[inline(always)]
    pub const fn has_nan(self) -> bool {
        !matches!(self.specials(), None | Some(Specials::AllFinite))
    }

    #[inline(always)]
    pub const fn has_negative_zero(self) -> bool {
        matches!(self.specials(), Some(Specials::Ieee | Specials::OneNanEachSign | Specials::AllFinite))
    }

    /// Whether it holds only positive powers of two, and so has no sign, no zero and no subnormals.
    #[inline(always)]
    pub const fn is_scale(self) -> bool {
        matches!(self.specials(), Some(Specials::PowersOfTwo))
    }

    /// How many bit patterns there are. For f64 it is one short, which leaves out one NaN.
    #[inline(always)]
    pub const fn patterns(self) -> u64 {
        (1u64 << (self.bits - 1)).saturating_mul(2)
    }

    /// The top bit of a pattern, even in an unsigned integer. It is 0 for a [scale](Format::is_scale).
    #[inline(always)]
    pub const fn sign_bit(self) -> u64 {
        (!self.is_scale() as u64) << (self.bits - 1)
    }

    /// A pattern without its sign bit.
    #[inline(always)]
    pub const fn magnitude(self, bits: u64) -> u64 {
        bits & u64::MAX >> (64 - self.bits) & !self.sign_bit()
    }

    /// The magnitude after the greatest finite one. Unless the format has an infinity, that is a NaN or no pattern.
    #[inline(always)]
    pub const fn infinity(self) -> u64 {
        let not_finite = match self.specials() {
            Some(Specials::Ieee) => 1 << self.mantissa_bits(),
            Some(Specials::NanForMinusZero | Specials::AllFinite) => 0,
            _ => 1,
        };
        self.magnitude(u64::MAX) + 1 - not_finite
    }

    /// The pattern of the greatest finite value.
    #[inline(always)]
    pub const fn max_finite(self) -> u64 {
        self.infinity() - 1
    }

    /// The greatest magnitude that is not a NaN.
    #[inline(always)]
    pub const fn max_number(self) -> u64 {
        if self.has_infinity() { self.infinity() } else { self.max_finite() }
    }

    /// The quiet NaN that stands for all of them in a reference. A format with none gives its greatest value instead.
    #[inline(always)]
    pub const fn nan(self) -> u64 {
        match self.specials() {
            Some(Specials::Ieee) => self.infinity() | 1 << (self.mantissa_bits() - 1),
            Some(Specials::AllFinite) => self.max_finite(),
            _ => self.infinity(),
        }
    }

    #[inline(always)]
    pub const fn is_nan(self, bits: u64) -> bool {
        match self.specials() {
            None => false,
            Some(Specials::NanForMinusZero) => bits == self.sign_bit(),
            Some(_) => self.magnitude(bits) > self.max_number(),
        }
    }

    /// Whether a pattern is one of IEEE's NaNs whose top mantissa bit is clear.
    #[inline(always)]
    pub const fn is_signalling(self, bits: u64) -> bool {
        self.has_infinity() && self.is_nan(bits) && bits >> (self.mantissa_bits() - 1) & 1 == 0
    }

    #[inline(always)]
    pub const fn is_infinite(self, bits: u64) -> bool {
        self.has_infinity() && self.magnitude(bits) == self.infinity()
    }

    /// Whether a pattern is a float's zero, of either sign.
    #[inline(always)]
    pub const fn is_zero(self, bits: u64) -> bool {
        self.is_float() && !self.is_scale() && bits == 0 || self.is_negative_zero(bits)
    }

    #[inline(always)]
    pub const fn is_negative_zero(self, bits: u64) -> bool {
        self.has_negative_zero() && bits == self.sign_bit()
    }

    #[inline(always)]
    pub const fn is_subnormal(self, bits: u64) -> bool {
        self.is_float() && self.magnitude(bits) != 0 && self.magnitude(bits) >> self.mantissa_bits() == 0
    }

    /// The zero that a subnormal is flushed to. Any other pattern stays as it is.
    #[inline(always)]
    pub const fn flushed(self, bits: u64) -> u64 {
        match self.is_subnormal(bits) {
            true if self.has_negative_zero() => bits & self.sign_bit(),
            true => 0,
            false => bits,
        }
    }

    /// Whether a byte has bits set above the code of a narrower format. It then stands for no value.
    #[inline(always)]
    pub const fn is_stray(self, bits: u64) -> bool {
        self.bits < 8 && bits >= self.patterns()
    }

    /// The patterns that are not NaNs, in a run for each top bit. Values rise or fall steadily through a run.
    pub fn number_runs(self) -> impl Iterator<Item = Range<u64>> {
        let len = if self.is_float() { self.max_number() + 1 } else { self.sign_bit() };
        let starts = [0, self.sign_bit()].into_iter().take(if self.is_scale() { 1 } else { 2 });
        starts.map(move |start| start + u64::from(self.is_nan(start))..start + len)
    }
}
