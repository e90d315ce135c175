//! An operand's bit patterns laid out in order of value, each as wide as any other. For a float that is
//! close to a logarithmic scale on each side of zero, with the NaNs at the ends.

use crate::float::Format;

#[derive(Clone, Copy)]
pub struct Axis {
    pub format: Format,
    first_rank: u64,
    last_rank: u64,
}

impl Axis {
    pub fn whole(format: Format) -> Self {
        Self { format, first_rank: 0, last_rank: u64::MAX >> (64 - format.bits) }
    }

    /// Narrows the axis to the part that holds these patterns.
    pub fn around(self, patterns: impl Iterator<Item = u64> + Clone) -> Self {
        let ranks = patterns.map(|bits| self.rank(bits));
        Self {
            first_rank: ranks.clone().min().unwrap_or(self.first_rank),
            last_rank: ranks.max().unwrap_or(self.last_rank),
            ..self
        }
    }

    /// Whether the patterns with a sign bit lie before the others, in falling order.
    fn is_mirrored(self) -> bool {
        self.format.is_float() && !self.format.is_scale()
    }

    /// A pattern's place in the order of values.
    fn rank(self, bits: u64) -> u64 {
        let sign = self.format.sign_bit();
        let magnitude = self.format.magnitude(bits);
        match (self.is_mirrored(), bits & sign != 0) {
            (false, _) => bits,
            (true, true) => sign - 1 - magnitude,
            (true, false) => sign + magnitude,
        }
    }

    fn bits(self, rank: u64) -> u64 {
        let sign = self.format.sign_bit();
        match (self.is_mirrored(), rank < sign) {
            (false, _) => rank,
            (true, true) => sign | (sign - 1 - rank),
            (true, false) => rank - sign,
        }
    }

    fn len(self) -> u128 {
        u128::from(self.last_rank - self.first_rank) + 1
    }

    /// Which of `parts` equal parts holds the middle of a pattern.
    pub fn part(self, bits: u64, parts: usize) -> usize {
        let offset = u128::from(self.rank(bits).clamp(self.first_rank, self.last_rank) - self.first_rank);
        ((2 * offset + 1) * parts as u128 / (2 * self.len())) as usize
    }

    /// The pattern at which each of `parts` equal parts begins, and then the last one.
    pub fn edges(self, parts: usize) -> impl Iterator<Item = u64> {
        let offset = move |part: usize| (self.len() * part as u128 / parts as u128).min(self.len() - 1) as u64;
        (0..=parts).map(move |part| self.bits(self.first_rank + offset(part)))
    }

    /// Values to label, each with its place among `parts`.
    pub fn ticks(self, parts: usize) -> Vec<(usize, String)> {
        let format = self.format;
        let mut patterns: Vec<u64> = self.edges(4).collect();
        if format.is_float() && self.len() == 1u128 << format.bits {
            let one = format.round(1.0) >> format.mantissa_bits();
            let top = format.max_number() >> format.mantissa_bits();
            let magnitudes = [one / 2, one, (one + top) / 2, top].map(|binade| binade << format.mantissa_bits());
            patterns = magnitudes.iter().flat_map(|&bits| [bits, bits | format.sign_bit()]).chain([0]).collect();
            // In the narrowest formats some of these are the same, or are the place of -0.
            patterns.retain(|&bits| bits == 0 || format.magnitude(bits) != 0);
            patterns.sort_by_key(|&bits| self.rank(bits));
        }
        patterns.dedup();
        patterns.into_iter().map(|bits| (self.part(bits, parts), self.label(bits))).collect()
    }

    pub fn label(self, bits: u64) -> String {
        match self.format.decode(bits) {
            value if value == 0.0 || (1e-3..1e5).contains(&value.abs()) => shortened(value).to_string(),
            value => format!("{value:.1e}"),
        }
    }
}

/// Rounds to four significant digits.
pub fn shortened(value: f64) -> f64 {
    format!("{value:.3e}").parse().unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::float::{BF16, F16};

    #[test]
    fn patterns_lie_in_order_of_value() {
        for format in [F16, BF16] {
            let axis = Axis::whole(format);
            let patterns: Vec<u64> = axis.edges(1 << 16).take(1 << 16).collect();
            assert!(patterns.iter().enumerate().all(|(i, &bits)| axis.part(bits, 1 << 16) == i));
            assert!(patterns.iter().map(|&bits| format.decode(bits)).filter(|value| !value.is_nan()).is_sorted());
        }
    }

    #[test]
    fn a_single_input_lies_in_the_middle() {
        assert_eq!(Axis::whole(F16).around([0xbc00].into_iter()).ticks(100), [(50, "-1".to_owned())]);
    }
}
