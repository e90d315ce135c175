//! The fast test that spares plainly right results the full rule.

use crate::float::{Bits, Format};
use crate::reference::simd::Level;

/// Tells results that match the reference from suspects, which the rule then looks at one by one.
#[derive(Clone, Copy, Debug)]
pub struct Screen<Cell> {
    /// Magnitudes above this are NaNs that match one another.
    nan_above: Cell,
    /// Magnitudes below this are zeros that match one another.
    zero_below: Cell,
    magnitude_mask: Cell,
    /// What output buffers are filled with before a subject runs. It is always a suspect.
    pub poison: Cell,
}

impl<Cell: Bits> Screen<Cell> {
    /// Makes the screen for results of `format`. If `nans_match`, any NaN is as good as any other.
    #[inline(always)]
    pub fn new(format: Format, nans_match: bool) -> Self {
        Self {
            nan_above: Cell::truncate(if format.is_float() && nans_match { format.max_number() } else { u64::MAX }),
            zero_below: Cell::truncate(0),
            magnitude_mask: Cell::truncate(format.magnitude(u64::MAX)),
            poison: Cell::truncate(crate::reference::poison(format).into()),
        }
    }

    /// The same screen, under which +0 and -0 match if `zeros_match`. The format must then have both.
    pub fn with_zeros(self, zeros_match: bool) -> Self {
        Self { zero_below: Cell::truncate(zeros_match.into()), ..self }
    }

    /// Whether `got` needs the full rule: it does not match `want`, or it looks unwritten.
    #[inline(always)]
    pub fn suspects(self, got: Cell, want: Cell) -> bool {
        let both_nan = (got & self.magnitude_mask).min(want & self.magnitude_mask) > self.nan_above;
        let both_zero = (got & self.magnitude_mask).max(want & self.magnitude_mask) < self.zero_below;
        (got != want) & !both_nan & !both_zero | (got == self.poison)
    }

    /// Sets the bit of each suspect in `marks`, 64 results to a word. Returns whether there is one.
    pub fn mark(self, level: Level, got: &[Cell], want: &[Cell], marks: &mut [u64]) -> bool {
        level.call(
            #[inline(always)]
            move || self.mark_each(got, want, marks),
        )
    }

    #[inline(always)]
    fn mark_each(self, got: &[Cell], want: &[Cell], marks: &mut [u64]) -> bool {
        assert!(got.len() == want.len() && got.len() <= marks.len() * 64);
        let mut any = false;
        for ((got, want), marks) in got.chunks(64).zip(want.chunks(64)).zip(marks) {
            let mut flags = [0u8; 64];
            for ((flag, &got), &want) in flags.iter_mut().zip(got).zip(want) {
                *flag = if self.suspects(got, want) { u8::MAX } else { 0 };
            }
            let word = packed(&flags);
            any |= word != 0;
            *marks |= word;
        }
        any
    }
}

/// Packs flags, each of which is 0 or 255, into one bit each.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn packed(flags: &[u8; 64]) -> u64 {
    let mut word = 0;
    for (i, &sixteen) in flags.as_chunks::<16>().0.iter().enumerate() {
        // SAFETY: this is an instruction of SSE2, which every x86-64 CPU has. It touches no memory.
        let bits = unsafe { std::arch::x86_64::_mm_movemask_epi8(bytemuck::cast(sixteen)) };
        word |= u64::from(bits as u16) << (16 * i);
    }
    word
}

/// Packs flags, each of which is 0 or 255, into one bit each.
#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub(crate) fn packed(flags: &[u8; 64]) -> u64 {
    let mut word = 0;
    for (i, &eight) in flags.as_chunks::<8>().0.iter().enumerate() {
        // The product moves flag k from bit 8k to bit 56 + k. None of its terms share a bit, so nothing carries.
        let bits = (u64::from_le_bytes(eight) & 0x0101_0101_0101_0101).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        word |= bits << (8 * i);
    }
    word
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::float::{BOOL, F16};

    #[test]
    fn only_equal_bits_and_nan_pairs_are_spared() {
        let screen = Screen::<u16>::new(F16, true);
        assert!(!screen.suspects(0x3c00, 0x3c00) && !screen.suspects(0x7fff, 0xfe00));
        assert!(screen.suspects(0x7fff, 0x8000) && screen.suspects(0x7c00, 0x7e00) && screen.suspects(0, 0x8000));
        assert!(screen.suspects(screen.poison, 0x7e00) && screen.suspects(screen.poison, screen.poison));
        assert!(
            Screen::<u16>::new(F16, false).suspects(0x7fff, 0x7e00) && Screen::<u16>::new(BOOL, true).suspects(1, 2)
        );
    }

    #[test]
    fn each_position_is_marked_at_every_level() {
        for level in Level::available() {
            for position in 0..150 {
                let mut got = [0; 150];
                let mut marks = [0; 3];
                let mut expected = [0; 3];
                got[position] = 1;
                expected[position / 64] = 1 << (position % 64);
                assert!(Screen::<u16>::new(F16, true).mark(level, &got, &[0; 150], &mut marks));
                assert_eq!(marks, expected);
            }
        }
    }
}
