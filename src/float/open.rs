//! The conversions whose results the specifications leave open, and the answers that libraries give for them.
//!
//! The rounder gives CUDA's answer. This file has the others, which are those of ml_dtypes and of AMD.

use super::{Format, Rounding, Specials};

/// The results that are right for one value, whatever the rounder gives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OpenAnswers(pub [u64; 2]);

impl Format {
    /// Whether some value has [`Format::open_answers`] however it is rounded.
    #[inline(always)]
    pub const fn has_open_cases(self) -> bool {
        matches!(self.specials(), Some(Specials::AllFinite | Specials::PowersOfTwo))
    }

    /// Whether an infinity may become NaN although the cast saturates. AMD's own cast to its fp8 formats does that.
    #[inline(always)]
    pub const fn leaves_infinity_open(self, rounding: Rounding) -> bool {
        rounding.saturate && matches!(self.specials(), Some(Specials::NanForMinusZero))
    }

    /// What else a conversion of `value` to this format may give, if the result is left open.
    pub fn open_answers(self, rounding: Rounding, value: f64) -> Option<OpenAnswers> {
        let minus_zero = self.sign_bit();
        Some(OpenAnswers(match self.specials()? {
            // ml_dtypes gives -0, but +0 for a NaN that has its sign bit set.
            Specials::AllFinite if value.is_nan() && value.is_sign_negative() => [minus_zero, 0],
            Specials::AllFinite if value.is_nan() => [minus_zero; 2],
            Specials::PowersOfTwo if value.is_infinite() => [self.nan(), self.max_finite()],
            Specials::PowersOfTwo if value <= 0.0 => [self.nan(); 2],
            _ if value.is_infinite() && self.leaves_infinity_open(rounding) => [self.nan(); 2],
            _ => return None,
        }))
    }
}
