//! Number formats as data, the one rounder, and the text forms of values.

mod bits;
mod format;
mod open;
mod patterns;
mod round;
mod table;
mod text;

pub use bits::Bits;
pub use format::Format;
pub use open::OpenAnswers;
pub use patterns::Specials;
pub use round::{Direction, Rounding};
pub use table::{BF16, BOOL, F16, F32, F64, FORMATS, HALVES, row};

/// 2 to the power `exponent`, which must lie in f64's normal range.
#[inline(always)]
pub const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The exponent of `value`'s leading bit; -1023 for zeros and f64's subnormals.
#[inline(always)]
pub const fn exponent_of(value: f64) -> i32 {
    (value.to_bits() >> 52 & 0x7ff) as i32 - 1023
}
