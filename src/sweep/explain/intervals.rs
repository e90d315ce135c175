//! Where in an operand's values the failures of one class lie.

use std::collections::BTreeMap;

use crate::float::Format;
use crate::sweep::{BinCount, Binade, Class, Statistics};

/// Some values of one operand. Its ends are operands that fail; not all between them need to.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    /// The bit patterns of its least and its greatest value.
    pub low: u64,
    pub high: u64,
}

impl Statistics {
    /// The intervals in rising order, with those of NaNs last.
    pub fn intervals(&self, format: Format, operand: u8, class: Class) -> Vec<Interval> {
        let mut binades: BTreeMap<Binade, BinCount> = BTreeMap::new();
        for (bin, &count) in &self.histogram {
            let sort = bin.sort;
            if bin.operand == operand && sort.class == class && sort.fails() {
                binades.entry(bin.binade).and_modify(|own| own.add(count)).or_insert(count);
            }
        }
        let mut intervals: Vec<Interval> = Vec::new();
        for (binade, own) in binades {
            let Interval { low, high } = Interval::of_bin(own, format);
            match intervals.last_mut() {
                Some(last) if Binade::of(format, last.high).adjoins(binade, format) => last.high = high,
                _ => intervals.push(Interval { low, high }),
            }
        }
        intervals.sort_by_key(|interval| interval.is_nan(format));
        intervals
    }
}

impl Interval {
    pub(crate) fn point(bits: u64) -> Self {
        Self { low: bits, high: bits }
    }

    pub(crate) fn of_bin(BinCount { first_bits, last_bits, .. }: BinCount, format: Format) -> Self {
        let falls = position(format, first_bits) > position(format, last_bits);
        if falls { Self { low: last_bits, high: first_bits } } else { Self { low: first_bits, high: last_bits } }
    }

    /// A key that sorts intervals by their least values.
    pub(crate) fn start(self, format: Format) -> impl Ord + use<> {
        position(format, self.low)
    }

    pub(crate) fn holds(self, other: Self, format: Format) -> bool {
        self.start(format) <= other.start(format) && position(format, other.high) <= position(format, self.high)
    }

    /// The least interval that holds both. No interval holds both a NaN and a number, or NaNs of both signs.
    pub(crate) fn with(self, other: Self, format: Format) -> Option<Self> {
        let [own, others] = [self.low, other.low].map(|bits| Binade::of(format, bits));
        (own == others || !own.is_nan() && !others.is_nan()).then(|| Self {
            low: std::cmp::min_by_key(self.low, other.low, |&bits| position(format, bits)),
            high: std::cmp::max_by_key(self.high, other.high, |&bits| position(format, bits)),
        })
    }

    pub fn is_nan(self, format: Format) -> bool {
        format.decode(self.low).is_nan()
    }

    /// The least interval that holds all of these, which are in rising order and are not of NaNs.
    pub fn around(intervals: &[Self]) -> Self {
        Self { low: intervals[0].low, high: intervals[intervals.len() - 1].high }
    }

    /// Its ends as `--range` takes them.
    pub fn limit(self, format: Format) -> String {
        let [low, high] = match self.is_nan(format) {
            true => [self.low, self.high].map(|bits| format.hex(bits)),
            false => [bound(format, self.low, false), bound(format, self.high, true)],
        };
        if low == high { low } else { format!("{low}..{high}") }
    }

    /// It in words, such as `a <= -89`.
    pub fn describe(self, format: Format, operand: &str) -> String {
        let [low, high] = [self.low, self.high].map(|bits| format.decimal(bits));
        let is_outermost = |bits: u64| format.is_float() && format.magnitude(bits) >= format.max_finite();
        let from_the_bottom = is_outermost(self.low) && format.decode(self.low) < 0.0;
        let to_the_top = is_outermost(self.high) && format.decode(self.high) > 0.0;
        match () {
            _ if self.is_nan(format) => format!("{operand} = NaN"),
            _ if self.low == self.high => format!("{operand} = {low}"),
            _ if from_the_bottom && to_the_top => format!("{operand} of any size"),
            _ if from_the_bottom => format!("{operand} <= {high}"),
            _ if to_the_top => format!("{operand} >= {low}"),
            _ => format!("{operand} in {low}..{high}"),
        }
    }
}

/// A key that sorts patterns by their values, and the NaNs of each sign by their bits.
fn position(format: Format, bits: u64) -> (Binade, u64) {
    // A negative float falls as its bits rise.
    let falls = format.is_float() && format.decode(bits) < 0.0;
    (Binade::of(format, bits), if falls { !bits } else { bits })
}

/// A short decimal that bounds the value, and no further value of its format.
pub(crate) fn bound(format: Format, bits: u64, from_above: bool) -> String {
    // So many digits tell apart all values of the format.
    let digits = match format.bits {
        ..=16 => 5,
        32 => 10,
        _ => 17,
    };
    format!("{:?}", rounded_outward(format.decode(bits), digits, from_above))
}

/// The nearest number of so many significant digits that is not below the value, or else not above it.
pub(crate) fn rounded_outward(value: f64, digits: usize, upward: bool) -> f64 {
    let rounded = |value: f64| format!("{value:.*e}", digits - 1).parse::<f64>().unwrap_or(value);
    let nearest = rounded(value);
    if nearest == value || (nearest > value) == upward {
        return nearest;
    }
    let last_place = 10f64.powi(value.abs().log10().floor() as i32 + 1 - digits as i32);
    rounded(if upward { nearest + last_place } else { nearest - last_place })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::float::HALVES;

    #[test]
    fn the_bounds_of_a_value_hold_it_and_no_neighbour() {
        for format in HALVES {
            for bits in (2..format.max_finite()).step_by(3) {
                let [low, high] = [false, true].map(|above| bound(format, bits, above).parse::<f64>().unwrap());
                let held = [bits - 1, bits, bits + 1].map(|bits| (low..=high).contains(&format.decode(bits)));
                assert_eq!(held, [false, true, false], "{bits:#x}");
            }
        }
    }
}
