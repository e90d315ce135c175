//! The type that a kernel computes in, and what rounding to it may lose.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use super::possible::Possible;
use crate::float::{F32, Format, power_of_two};
use crate::{Error, Result};

const FORMAT_NAMES: [&str; 4] = ["f16", "bf16", "f32", "f64"];
const SIGNIFICANT_BITS: RangeInclusive<u32> = 2..=53;
/// The intervals' ends are computed in f64, and this covers the error of that.
pub(super) const F64_SLACK: f64 = power_of_two(-50);

/// What `--compute-type` takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ComputeType {
    Format(Format),
    /// It has this many significant bits, and the range of f32.
    Bits(u32),
}

impl FromStr for ComputeType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = Format::canonical_name(text);
        match name.parse() {
            Ok(bits) if SIGNIFICANT_BITS.contains(&bits) => Ok(Self::Bits(bits)),
            _ if FORMAT_NAMES.contains(&&*name) => Format::named(&name).map(Self::Format),
            _ => Err(Error::Usage(format!(
                "--compute-type is {}, or a number of significant bits from {} to {}, and not `{text}`",
                FORMAT_NAMES.join(", "),
                SIGNIFICANT_BITS.start(),
                SIGNIFICANT_BITS.end()
            ))),
        }
    }
}

impl fmt::Display for ComputeType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Format(format) => f.write_str(format.name),
            Self::Bits(bits) => write!(f, "{bits}"),
        }
    }
}

/// Whether subnormals become zero.
#[derive(Clone, Copy, PartialEq)]
pub enum Flush {
    Never,
    Maybe,
    Always,
}

impl Flush {
    /// The values after that has happened to the magnitudes below `min_normal`.
    #[inline(always)]
    pub fn apply(self, x: Possible, min_normal: f64) -> Possible {
        let end = |value: f64, is_inner: bool| {
            let is_flushed = (self == Self::Always) | (self == Self::Maybe) & is_inner;
            if is_flushed & (value.abs() < min_normal) { 0f64.copysign(value) } else { value }
        };
        Possible { low: end(x.low, x.low > 0.0), high: end(x.high, x.high < 0.0), ..x }
    }
}

/// The constants of a compute type's rounding.
#[derive(Clone, Copy)]
pub struct Roundoff {
    /// The greatest relative error of rounding a normal value to nearest.
    pub unit: f64,
    /// One ULP of a maths library, as a share of the value. A narrower type calls the library of f32.
    pub library_ulp: f64,
    pub min_normal: f64,
    pub max_finite: f64,
    /// A value that has none of these bits of an f64 set is short enough for the type.
    long_bits: u64,
    /// It is never [`Flush::Always`], since a fused product is not flushed.
    pub flush: Flush,
    /// Once it is [stored](Roundoff::stored), a smaller magnitude is zero.
    zero_below: f64,
    /// Once it is stored, a greater magnitude is infinite.
    infinite_above: f64,
}

impl Roundoff {
    /// Each step may or may not overflow, underflow and, if it `flushes`, be flushed.
    pub fn new(compute_type: ComputeType, flushes: bool) -> Self {
        let (range, bits) = match compute_type {
            ComputeType::Format(format) => (format, format.mantissa_bits() + 1),
            ComputeType::Bits(bits) => (F32, bits),
        };
        let f32_bits = F32.mantissa_bits() + 1;
        let unit = power_of_two(-(bits as i32));
        Self {
            unit,
            library_ulp: power_of_two(1 - bits.max(f32_bits) as i32),
            min_normal: power_of_two(range.min_exponent()),
            max_finite: power_of_two(range.max_exponent()) * (2.0 - 2.0 * unit),
            // f64 may have rounded a product of longer values, so none of those counts as exact.
            long_bits: (1 << (f64::MANTISSA_DIGITS - bits.min(f32_bits))) - 1,
            flush: if flushes { Flush::Maybe } else { Flush::Never },
            zero_below: 0.0,
            infinite_above: f64::INFINITY,
        }
    }

    /// The same precision, in which no step leaves the range.
    pub fn unbounded(self) -> Self {
        Self { min_normal: f64::MIN_POSITIVE, max_finite: f64::MAX, flush: Flush::Never, ..self }
    }

    /// The same type, in which every step that is stored keeps to the range, and to the normal values if it `flushes`.
    pub fn bounded(self, flushes: bool) -> Self {
        let (flush, zero_below) = match flushes {
            true => (Flush::Maybe, self.min_normal),
            false => (Flush::Never, 2.0 * self.unit * self.min_normal),
        };
        Self { flush, zero_below, infinite_above: self.max_finite, ..self }
    }

    /// The same losses, in a kernel whose steps overflow and underflow only as f32 does. It is `None` unless f32 is wider.
    pub fn stored_in_f32(self) -> Option<Self> {
        let Self { zero_below, infinite_above, .. } = Self::new(ComputeType::Format(F32), false).bounded(false);
        let own = self.bounded(false);
        (zero_below < own.zero_below).then_some(Self { zero_below, infinite_above, max_finite: infinite_above, ..own })
    }

    /// The values of a step as any operation but a sum finds them. A sum may be fused with it.
    #[inline(always)]
    pub fn stored(self, x: Possible) -> Possible {
        let end = |value: f64| if value.abs() > self.infinite_above { f64::INFINITY.copysign(value) } else { value };
        Flush::Always.apply(Possible { low: end(x.low), high: end(x.high), ..x }, self.zero_below)
    }

    /// The values after a rounding to nearest, or after none.
    #[inline(always)]
    pub fn rounded(self, x: Possible) -> Possible {
        let is_exact = (x.low == x.high) & self.holds(x.low);
        self.flush.apply(Possible::choose(is_exact, x, self.widened(x, self.unit)), self.min_normal)
    }

    /// The values that a library may give, if it is within this many ULP.
    #[inline(always)]
    pub fn approximated(self, x: Possible, ulp: f64) -> Possible {
        self.flush.apply(self.widened(x, self.unit + ulp * self.library_ulp), self.min_normal)
    }

    /// The values that a library may take its argument for.
    pub fn perturbed(self, x: Possible, ulp: f64) -> Possible {
        self.widened(x, ulp * self.library_ulp)
    }

    /// The values of a sum of so many terms, if they are added in any order. `magnitude` is the sum of their magnitudes.
    ///
    /// The error is at most `terms * unit * magnitude`, however many terms there are. A sum of subnormals is
    /// exact, unless it is flushed.
    #[inline(always)]
    pub fn summed(self, exact: Possible, magnitude: f64, terms: f64) -> Possible {
        let flushed = if self.flush == Flush::Never { 0.0 } else { self.min_normal };
        let loss = terms * ((self.unit + F64_SLACK) * magnitude + flushed);
        let [low, high] = [exact.low - loss, exact.high + loss];
        let low = if low < -self.max_finite { f64::NEG_INFINITY } else { low };
        Possible { low, high: if high > self.max_finite { f64::INFINITY } else { high }, ..exact }
    }

    /// Whether a partial sum of such terms may overflow.
    #[inline(always)]
    pub fn sum_may_overflow(self, magnitude: f64, terms: f64) -> bool {
        magnitude * (1.0 + terms * self.unit) > self.max_finite
    }

    /// Whether a value is sure to be one of the type's own.
    #[inline(always)]
    fn holds(self, value: f64) -> bool {
        let size = value.abs();
        // Adding the least normal value lines a subnormal up with the type's last bit.
        let aligned = if size < self.min_normal { size + self.min_normal } else { size };
        let is_kept = (size >= self.min_normal) | (aligned - self.min_normal == size);
        (aligned.to_bits() & self.long_bits == 0) & is_kept & (size <= self.max_finite)
    }

    /// Moves each end outward by this share of itself, or of the least normal value. No end changes its sign.
    #[inline(always)]
    fn widened(self, x: Possible, share: f64) -> Possible {
        let share = share + F64_SLACK;
        let end = |value: f64, is_outward: bool| {
            let size = value.abs();
            let loss = share * size.max(self.min_normal).min(f64::MAX);
            let greater = if size + loss > self.max_finite { f64::INFINITY } else { size + loss };
            let lesser = if size < loss { 0.0 } else { size - loss };
            (if is_outward & (size != 0.0) { greater } else { lesser }).copysign(value)
        };
        Possible { low: end(x.low, x.low.is_sign_negative()), high: end(x.high, x.high.is_sign_positive()), ..x }
    }
}
