//! The results that one side gave for a group, in the forms that the vector rule reads.

use super::mask::{Lanes, Mask, lanes_where, vectorised};
use crate::float::{Bits, F32, Format, OpenAnswers, power_of_two};
use crate::reference::Level;
use crate::reference::simd::LANES;

#[derive(Default)]
pub struct Decoded {
    /// The bit patterns, with one NaN standing for all unless the bits of NaNs count.
    pub bits: Lanes<u32>,
    /// The values, which have a meaning only in lanes that are finite.
    pub values: Lanes<f64>,
    pub nan: Mask,
    pub infinite: Mask,
    /// The zeros of a float format. An integer format has none.
    pub zero: Mask,
}

impl Decoded {
    /// Reads a group's cells. Their format has at most 32 bits.
    pub fn read<Cell: Bits>(&mut self, level: Level, format: Format, nan_bits: bool, cells: &[Cell; LANES]) {
        vectorised!(level, {
            let cells = *cells;
            match format.is_float() {
                true => self.read_floats(format, nan_bits, &cells),
                false => self.read_integers(format, &cells),
            }
        })
    }

    #[inline(always)]
    fn read_floats<Cell: Bits>(&mut self, format: Format, nan_bits: bool, cells: &[Cell; LANES]) {
        let bits = |lane: usize| cells[lane].into() as u32;
        let magnitude_mask = format.magnitude(u64::MAX) as u32;
        let magnitude = |lane: usize| bits(lane) & magnitude_mask;
        let max_number = format.max_number() as u32;
        let replaced_above = if nan_bits { u32::MAX } else { max_number };
        let nan = format.nan() as u32;
        for lane in 0..LANES {
            self.bits[lane] = if magnitude(lane) > replaced_above { nan } else { bits(lane) };
        }
        // With its fields moved to where f32 has them, a pattern has its own value but for the bias of the exponent.
        let rebias = power_of_two(format.min_exponent() - F32.min_exponent());
        for lane in 0..LANES {
            let sign = bits(lane) << (32 - format.bits) & F32.sign_bit() as u32;
            let moved = magnitude(lane) << (F32.mantissa_bits() - format.mantissa_bits());
            self.values[lane] = f64::from(f32::from_bits(sign | moved)) * rebias;
        }
        self.nan = lanes_where!(|lane| magnitude(lane) > max_number);
        self.infinite = lanes_where!(|lane| magnitude(lane) > format.max_finite() as u32) & !self.nan;
        self.zero = lanes_where!(|lane| magnitude(lane) == 0);
        if format.is_scale() {
            self.zero = Mask::NONE;
            (0..LANES)
                .for_each(|lane| self.values[lane] = power_of_two(format.min_exponent() + magnitude(lane) as i32));
        } else if !format.has_negative_zero() {
            self.nan = lanes_where!(|lane| bits(lane) == nan);
            self.zero &= !self.nan;
        }
    }

    /// The lanes that hold one of the answers.
    #[inline(always)]
    pub fn among(&self, OpenAnswers(answers): OpenAnswers, format: Format, zero_has_sign: bool) -> Mask {
        let [first, second] = answers.map(|bits| bits as u32);
        let takes_any_zero = !zero_has_sign && answers.iter().any(|&bits| format.is_zero(bits));
        lanes_where!(|lane| (self.bits[lane] == first) | (self.bits[lane] == second))
            | self.zero & Mask::all_if(takes_any_zero)
    }

    #[inline(always)]
    fn read_integers<Cell: Bits>(&mut self, format: Format, cells: &[Cell; LANES]) {
        // Flipping the sign bit of a signed pattern gives its distance from the least value.
        let least = format.decode(format.sign_bit()).min(0.0);
        let flipped = -least as u32;
        for (lane, &cell) in cells.iter().enumerate() {
            self.bits[lane] = cell.into() as u32;
            self.values[lane] = f64::from(cell.into() as u32 ^ flipped) + least;
        }
        self.nan = Mask::NONE;
        self.infinite = Mask::NONE;
        self.zero = Mask::NONE;
    }
}
