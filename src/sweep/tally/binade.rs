//! The bins that a histogram sorts operands and distances into.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::float::{Format, exponent_of, power_of_two};

/// The values of one sign from a power of two up to the next. Each zero, each infinity, and the NaNs of each sign have
/// a bin of their own. Bins are ordered by value, with the NaNs outermost.
///
/// The number is 0 for +0, and rises with the magnitude. A negative bin has the bitwise complement of the
/// number of the positive bin of the same magnitude.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Binade(i16);

/// Adding this to an exponent gives the number of its bin. The subnormals of f64 all have the exponent -1023.
const EXPONENT_OFFSET: i32 = 1024;
const INFINITY: i16 = 2048;
const NAN: i16 = 2049;

impl Binade {
    #[inline(always)]
    pub fn of(format: Format, bits: u64) -> Self {
        let value = format.decode(bits);
        let magnitude = match value {
            0.0 => 0,
            _ if value.is_nan() => NAN,
            _ => (exponent_of(value) + EXPONENT_OFFSET) as i16,
        };
        Self(if value.is_sign_negative() { !magnitude } else { magnitude })
    }

    fn magnitude(self) -> i16 {
        self.0.max(!self.0)
    }

    /// A small number that differs between binades that are near each other, and between the two signs.
    #[inline(always)]
    pub(crate) fn hash(self) -> usize {
        self.magnitude() as usize * 2 + usize::from(self.is_negative())
    }

    pub fn is_negative(self) -> bool {
        self.0 < 0
    }

    pub fn is_nan(self) -> bool {
        self.magnitude() == NAN
    }

    pub fn is_finite(self) -> bool {
        self.magnitude() < INFINITY
    }

    /// The exponent of its values, unless it is that of a zero, an infinity or the NaNs.
    pub fn exponent(self) -> Option<i32> {
        (1..INFINITY).contains(&self.magnitude()).then(|| i32::from(self.magnitude()) - EXPONENT_OFFSET)
    }

    /// Its ends in rising order. The one that is further from zero belongs to the next bin.
    pub fn ends(self) -> RangeInclusive<f64> {
        let [near, far] = match self.exponent() {
            Some(-1023) => [f64::from_bits(1), f64::MIN_POSITIVE],
            Some(exponent) => [power_of_two(exponent), 2.0 * power_of_two(exponent)],
            None if self.is_nan() => [f64::NAN; 2],
            None if self.is_finite() => [0.0; 2],
            None => [f64::INFINITY; 2],
        };
        if self.is_negative() { -far..=-near } else { near..=far }
    }

    /// Whether `next` holds the values of `format` that come straight after this bin's. Nothing adjoins the NaNs.
    pub fn adjoins(self, next: Self, format: Format) -> bool {
        let place = |binade: Self| {
            let least = Self::of(format, 1).magnitude();
            let greatest = if format.is_float() { Self::of(format, format.max_finite()).magnitude() } else { INFINITY };
            let from_zero = match binade.magnitude() {
                0 => 0,
                magnitude => magnitude.min(greatest + 1) - least + 1,
            };
            // Not every format has a negative zero.
            if binade.is_negative() { -from_zero - i16::from(format.has_negative_zero()) } else { from_zero }
        };
        !self.is_nan() && !next.is_nan() && place(self) + 1 == place(next)
    }
}

/// A bin of distances in steps. Each distance up to [`StepBucket::EXACT`] has its own, and the rest double in width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StepBucket(pub(crate) u8);

impl StepBucket {
    pub const EXACT: i64 = 15;
    /// The length in bits of 16, which is the least distance that has no bucket of its own.
    const FIRST_BITS: u32 = 5;

    /// `steps` is -1 where there is no distance, as between a NaN and a number.
    #[inline(always)]
    pub fn of(steps: i64) -> Self {
        let bits = u32::BITS - (steps as u32).leading_zeros();
        Self(if steps <= Self::EXACT { steps + 1 } else { Self::EXACT + 2 + i64::from(bits - Self::FIRST_BITS) } as u8)
    }

    pub fn steps(self) -> RangeInclusive<i64> {
        match i64::from(self.0) - 1 {
            steps @ ..=Self::EXACT => steps..=steps,
            later => {
                let least = (Self::EXACT + 1) << (later - Self::EXACT - 1);
                least..=2 * least - 1
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::float::FORMATS;

    #[test]
    fn each_value_lies_in_its_binade_and_neighbours_adjoin() {
        for &format in FORMATS.iter().filter(|format| format.bits <= 16) {
            let mut numbers: Vec<u64> = (0..format.patterns()).filter(|&bits| !format.decode(bits).is_nan()).collect();
            numbers.sort_by(|&x, &y| format.decode(x).total_cmp(&format.decode(y)));
            assert!(numbers.iter().all(|&bits| Binade::of(format, bits).ends().contains(&format.decode(bits))));
            let mut binades: Vec<Binade> = numbers.iter().map(|&bits| Binade::of(format, bits)).collect();
            binades.dedup();
            assert!(binades.windows(2).all(|pair| pair[0] < pair[1] && pair[0].adjoins(pair[1], format)), "{format:?}");
            assert!(binades.windows(3).all(|three| !three[0].adjoins(three[2], format)), "{format:?}");
        }
    }

    #[test]
    fn each_distance_lies_in_its_bucket() {
        for steps in (-1..70_000).chain([u32::MAX.into()]) {
            assert!(StepBucket::of(steps).steps().contains(&steps), "{steps}");
        }
        assert_eq!([15, 16, 32].map(|steps| StepBucket::of(steps).steps()), [15..=15, 16..=31, 32..=63]);
    }
}
