//! The 65,536 values that each operand takes where an op in f32 has several operands.
//!
//! Each normal binade of each sign has 128, and so have the NaNs. They come in groups of eight:
//!
//! | place in the group | value | what it meets |
//! | --- | --- | --- |
//! | 0 | five significant bits | zeros, infinities, small integers and exact results |
//! | 1 and 7 | one step above that, and one below the next such value | the ends of the format, and cancellation |
//! | 2 and 4 | 12 and 13 significant bits | products and squares that are ties |
//! | 3, 5 and 6 | 24 significant bits | all else |
//!
//! The subnormals share 128: the first eight patterns, and then six from each binade, with both of its ends.
//!
//! A narrow range would hold few of those values, so it gets a [`Window`] of more closely spaced ones.
//!
//! Stored reports are compared input by input, so these values must never change. `kernels/numbering.h` and
//! `src/python/ulpsweep/_numbering.py` have them too.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use super::runs::first_where;

pub const CODE_BITS: u32 = 16;

const MAGNITUDE: u64 = 0x7fff_ffff;
/// A window that is fitted to a range has at least this many values in it, unless the range has fewer.
const LEAST_IN_RANGE: u64 = 4096;

/// The magnitudes that an operand's codes stand for. The top bit of a code is the sign.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Window {
    /// The bits of the least magnitude.
    pub start: u32,
    /// Consecutive codes are about 2 to this power patterns apart.
    pub spacing_bits: u8,
}

impl Default for Window {
    fn default() -> Self {
        Self::WHOLE
    }
}

impl Window {
    /// The window that spans the whole format.
    pub const WHOLE: Self = Self { start: 0, spacing_bits: 16 };

    /// The window that fills these runs of bit patterns.
    pub fn filling(runs: &[Range<u64>]) -> Self {
        let whole_has_all = |run: &Range<u64>| Self::WHOLE.codes_in(run).count() as u64 == run.end - run.start;
        let crosses_signs = |run: &Range<u64>| run.start <= MAGNITUDE && run.end - 1 > MAGNITUDE;
        if runs.iter().all(whole_has_all) || runs.iter().any(crosses_signs) {
            return Self::WHOLE;
        }
        let low = runs.iter().map(|run| run.start & MAGNITUDE).fold(MAGNITUDE, u64::min);
        let high = runs.iter().map(|run| (run.end - 1) & MAGNITUDE).fold(0, u64::max);
        let spacing = 1 << ((high - low) / LEAST_IN_RANGE).max(1).ilog2();
        // The whole window has six values in each subnormal binade, which evenly spaced ones could step over.
        if spacing >= 1 << Self::WHOLE.spacing_bits || spacing > (low / 8).max(1) {
            return Self::WHOLE;
        }
        let last_start = MAGNITUDE + 1 - (spacing << (CODE_BITS - 1));
        Self { start: (low - low % (8 * spacing)).min(last_start) as u32, spacing_bits: spacing.ilog2() as u8 }
    }

    /// The f32 that a code stands for. The bits rise with the code, and both signs have the same magnitudes.
    #[inline(always)]
    pub fn bits(self, code: u64) -> u64 {
        let place = code & 0x7fff;
        let top = u64::from(self.start) + (place << self.spacing_bits);
        let low_bits = (1 << self.spacing_bits) - 1;
        let random = u64::from((place as u32).wrapping_mul(0x9e37_79b1) >> 16);
        let magnitude = match code % 8 {
            _ if place < 0x80 && self == Self::WHOLE => subnormal(place, random),
            0 => top,
            1 => top - low_bits,
            7 => top + low_bits,
            2 => top | (random & 0xf000 | 0x1000) & low_bits,
            4 => top | (random & 0xf800 | 0x0800) & low_bits,
            _ => top | (random | 1) & low_bits,
        };
        (code & 0x8000) << 16 | magnitude
    }

    /// The codes whose values lie in a run of bit patterns.
    pub fn codes_in(self, run: &Range<u64>) -> Range<u64> {
        let first_from = |bits| first_where(0..1 << CODE_BITS, |code| self.bits(code) >= bits);
        first_from(run.start)..first_from(run.end)
    }

    /// The values of these codes.
    pub fn values(self, codes: Range<usize>) -> Cow<'static, [f32]> {
        static OF_WHOLE: LazyLock<Vec<f32>> = LazyLock::new(|| Window::WHOLE.work_out(0..1 << CODE_BITS));
        if self == Self::WHOLE { OF_WHOLE[codes].into() } else { self.work_out(codes).into() }
    }

    fn work_out(self, codes: Range<usize>) -> Vec<f32> {
        codes.map(|code| f32::from_bits(self.bits(code as u64) as u32)).collect()
    }
}

fn subnormal(place: u64, random: u64) -> u64 {
    let Some(later) = place.checked_sub(8) else { return place };
    let eighth = 1 << (later / 6);
    match later % 6 {
        0 => 8 * eighth,
        5 => 16 * eighth - 1,
        inner => (8 + inner + inner / 2) * eighth + random % eighth,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::float::F32;
    use crate::hash::mix;

    #[test]
    fn the_values_rise_and_include_the_special_ones() {
        let bits = |code| Window::WHOLE.bits(code);
        let code = |at_most: u64| Window::WHOLE.codes_in(&(0..at_most + 1)).end - 1;
        assert!((0..0xffff).all(|own| bits(own) < bits(own + 1) && code(bits(own + 1) - 1) == own));
        assert!((0..23).all(|binade| bits(code(1 << binade)) == 1 << binade));
        let one = F32.round(1.0);
        let ends = [0, 1, 0x007f_ffff, 0x0080_0000, F32.max_finite(), F32.infinity(), F32.infinity() + 1, F32.nan()];
        for special in ends.into_iter().chain([one - 1, one, one + 1, F32.round(31.0)]) {
            assert!([special, special | F32.sign_bit()].iter().all(|&own| bits(code(own)) == own), "{special:#x}");
        }
    }

    #[test]
    fn a_window_rises_and_fills_its_range() {
        for seed in 0..200 {
            let first = (mix(seed) >> 32 | 1 << 23).min(u32::MAX.into());
            let run = first..(first + 1 + (mix(!seed) >> (36 + seed % 28))).min((first | MAGNITUDE) + 1);
            let window = Window::filling(std::slice::from_ref(&run));
            assert!((0..0xffff).all(|code| window.bits(code) < window.bits(code + 1)), "{run:#x?}");
            assert!(window.codes_in(&run).count() as u64 >= (run.end - run.start).min(LEAST_IN_RANGE - 2), "{run:#x?}");
        }
    }
}
