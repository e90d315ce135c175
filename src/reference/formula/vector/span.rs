//! The last step of the vector path: it rounds both ends of an enclosure, and takes the result if they agree.

use super::lanes::{LaneArray, at_level};
use crate::float::{Bits, F32, Format, power_of_two};
use crate::reference::Level;
use crate::reference::formula::arithmetic::enclosure::{SLACK, greater, lesser};
use crate::reference::formula::arithmetic::{Enclosure, Goal, closeness};

/// What [`Rounder::round`] gives where the ends do not agree. Truncated to any width, it is still no valid result.
pub const UNDECIDED: u64 = u64::MAX;

/// Two f64s of the value's sign, such that it rounds between their roundings in any format of at most 32 bits.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub inner: f64,
    pub outer: f64,
}

impl Span {
    /// Rounding boundaries have even significands, so an open end at the head may step inward to an odd one.
    #[inline(always)]
    pub fn of(value: Enclosure, zero_has_sign: bool) -> Self {
        let bits = value.head.abs().to_bits();
        let [least, most] = [value.least_size(), value.most_size()];
        let inner = if value.low >= 0.0 { greater(least, f64::from_bits(bits | 1)) } else { least };
        let outer = if value.high <= 0.0 { lesser(most, f64::from_bits(bits.wrapping_sub(1) | 1)) } else { most };
        Self::finished(value, value.is_exact(), inner, outer, zero_has_sign)
    }

    /// Gives `finish` the span of each lane.
    pub fn finish_all<T: Copy + Default, const N: usize>(
        level: Level,
        value: &LaneArray<N>,
        zero_has_sign: bool,
        finish: impl Finish<T>,
    ) -> [T; N] {
        at_level!(level, {
            let mut run = [T::default(); N];
            for (at, result) in run.iter_mut().enumerate() {
                *result = finish.finish(Self::of(value.at(at), zero_has_sign));
            }
            run
        })
    }

    /// A span such that [`Span::times`] of two gives a span of their product.
    ///
    /// An end is widened by 2^-48, which covers the product's rounding and the other factor's nudge. But the product of
    /// two heads of 22 bits is exact, and is a rounding boundary or at least 2^-44 from one. So an end at such a head
    /// stays there if the value is exact, and otherwise is nudged by 2^-50 toward the value.
    pub fn factor(value: Enclosure, zero_has_sign: bool) -> Self {
        let size = value.head.abs();
        let is_short = size.to_bits().trailing_zeros() >= 53 - 22;
        let mut inner = value.least_size() * (1.0 - 4.0 * SLACK);
        let mut outer = value.most_size() * (1.0 + 4.0 * SLACK);
        if is_short && value.low >= 0.0 {
            inner = inner.max(size * (1.0 + SLACK));
        }
        if is_short && value.high <= 0.0 {
            outer = outer.min(size * (1.0 - SLACK));
        }
        Self::finished(value, is_short && value.is_exact(), inner, outer, zero_has_sign)
    }

    /// A value that is unknown, or whose sign is unknown and matters, spans all magnitudes.
    #[inline(always)]
    fn finished(value: Enclosure, is_head: bool, inner: f64, outer: f64, zero_has_sign: bool) -> Self {
        let is_bounded = value.is_signed() | value.is_known() & !zero_has_sign;
        let inner = if value.is_signed() { inner.copysign(value.head) } else { 0.0 };
        let outer = if is_bounded { outer.copysign(value.head) } else { f64::INFINITY };
        Self { inner: if is_head { value.head } else { inner }, outer: if is_head { value.head } else { outer } }
    }

    /// If just one end is 0 times infinity, the product is left undecided.
    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        Self { inner: self.inner * other.inner, outer: self.outer * other.outer }
    }

    /// A value in it, for errors to be measured from.
    #[inline(always)]
    pub fn middle(self) -> f64 {
        if self.outer.is_finite() { 0.5 * (self.inner + self.outer) } else { self.inner }
    }
}

/// Rounds to nearest as `Format::round_by` does, without branches, for a format that is chosen at run time and is not
/// e8m0.
///
/// It adds a magic number as [`HalfFormat::round`](crate::reference::simd::HalfFormat::round) does.
#[derive(Clone, Copy)]
pub struct Rounder {
    min_normal: f64,
    overflow: f64,
    dropped_bits: u64,
    /// What all greater magnitudes become.
    most: u64,
    /// Magnitudes above this are NaN.
    max_number: u64,
    nan: u64,
    sign_bit: u64,
    /// The least magnitude that has a sign. It is 1 in a format that has no -0.
    least_signed: i64,
    closeness: f64,
    least_step: f64,
    /// It is there only for an integer format. The other fields are then those of f32, and serve [`Rounder::is_tight`].
    integers: Option<Integers>,
}

/// The values of an integer format.
#[derive(Clone, Copy)]
struct Integers {
    least: f64,
    greatest: f64,
    mask: u64,
}

impl Integers {
    /// Adding this leaves a value's nearest integer in the low bits, in two's complement.
    const MAGIC: f64 = 1.5 * power_of_two(52);
    /// All greater magnitudes are beyond every integer format.
    const BEYOND: f64 = power_of_two(33);

    fn of(format: Format) -> Self {
        let (least, greatest) = format.integer_range().into_inner();
        Self { least, greatest, mask: format.patterns() - 1 }
    }

    /// The magnitudes are compared before they are clamped, since a span that starts at zero may have either sign.
    #[inline(always)]
    fn round(self, Span { inner, outer }: Span) -> u64 {
        let nearest = |end: f64| lesser(end.abs(), Self::BEYOND) + Self::MAGIC;
        let clamped = lesser(greater(outer, self.least), self.greatest);
        let bits = if inner.is_nan() { 0 } else { (clamped + Self::MAGIC).to_bits() & self.mask };
        let is_clamped = (inner >= self.greatest) | (inner < self.least);
        let ends_agree = (is_clamped | (nearest(inner) == nearest(outer))) & (inner.is_nan() == outer.is_nan());
        if ends_agree { bits } else { UNDECIDED }
    }
}

impl Rounder {
    pub fn new(Goal { format, .. }: Goal, saturate: bool) -> Self {
        let integers = (!format.is_float()).then(|| Integers::of(format));
        let closeness = closeness(format);
        let format = if format.is_float() { format } else { F32 };
        Self {
            integers,
            min_normal: power_of_two(format.min_exponent()),
            overflow: power_of_two(format.max_exponent() + 1),
            dropped_bits: (52 - format.mantissa_bits()).into(),
            most: format.max_finite() + u64::from(!saturate && format.has_nan()),
            max_number: format.max_finite() + u64::from(format.has_infinity()),
            nan: format.nan(),
            sign_bit: format.sign_bit(),
            least_signed: (!format.has_negative_zero()).into(),
            closeness,
            least_step: power_of_two(format.min_exponent() - format.mantissa_bits() as i32),
        }
    }

    /// The bits of the result, or [`UNDECIDED`].
    #[inline(always)]
    pub fn round(self, Span { inner, outer }: Span) -> u64 {
        const F64_EXPONENT_FIELD: u64 = 0x7ff << 52;
        if let Some(integers) = self.integers {
            return integers.round(Span { inner, outer });
        }
        let least = lesser(inner.abs(), self.overflow);
        let most = lesser(outer.abs(), self.overflow);
        let binade = greater(least, self.min_normal).to_bits() & F64_EXPONENT_FIELD;
        let magic = f64::from_bits(binade + (self.dropped_bits << 52));
        let steps = (least + magic).to_bits() - magic.to_bits();
        let magnitude = (((binade - self.min_normal.to_bits()) >> self.dropped_bits) + steps) as i64;
        let magnitude = magnitude.min(self.most as i64);

        let has_sign = outer.is_sign_negative() & (magnitude >= self.least_signed);
        let signed = magnitude as u64 | if has_sign { self.sign_bit } else { 0 };
        let bits = if inner.is_nan() | (magnitude > self.max_number as i64) { self.nan } else { signed };
        let ends_agree = (least + magic == most + magic) & (inner.is_nan() == outer.is_nan());
        if ends_agree { bits } else { UNDECIDED }
    }

    /// Whether a span is decided, and is narrow enough for errors to be measured from its middle.
    #[inline(always)]
    pub fn is_tight(self, span: Span) -> bool {
        let least = span.inner.abs();
        let is_wide = span.outer.abs() - least > greater(least, self.least_step) * self.closeness;
        (self.round(span) != UNDECIDED) & (!is_wide | (least >= self.overflow))
    }
}

/// Turns each span of a run into a result. It is a trait, since a closure is not sure to be inlined.
pub trait Finish<T>: Copy {
    fn finish(self, span: Span) -> T;
}

impl<Cell: Bits> Finish<Cell> for Rounder {
    #[inline(always)]
    fn finish(self, span: Span) -> Cell {
        Cell::truncate(self.round(span))
    }
}

/// Gives the value that errors are measured from.
#[derive(Clone, Copy)]
pub struct Middle(pub Rounder);

impl Middle {
    /// What it gives for a span that is not tight. No span's middle is so small.
    pub const LOOSE: f64 = f64::MIN_POSITIVE;
}

impl Finish<f64> for Middle {
    #[inline(always)]
    fn finish(self, span: Span) -> f64 {
        if self.0.is_tight(span) { span.middle() } else { Self::LOOSE }
    }
}
