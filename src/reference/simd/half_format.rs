//! f16 and bf16 as types, with conversions that need no branch.

use super::{Isa, LANES, each_lane};
use crate::float::{self, Format, power_of_two};

/// The sign bit of a 16-bit pattern.
pub const SIGN: u16 = 0x8000;
/// All of a 16-bit pattern but its sign.
pub const MAGNITUDE: u16 = 0x7fff;

/// A 16-bit format as a type, so that its constants fold into vector code.
pub trait HalfFormat {
    const FORMAT: Format;
    /// Whether its exponents are f32's, as bf16's are. Arithmetic on it in f32 can then overflow or underflow.
    const HAS_F32_RANGE: bool = Self::FORMAT.min_exponent() == -126;
    /// The bit pattern of 1.
    const ONE: u16 = ((1 - Self::FORMAT.min_exponent()) as u16) << Self::FORMAT.mantissa_bits();

    /// The exponent field, or 1 for a subnormal, which is spaced as that binade is.
    #[inline(always)]
    fn binade(bits: u16) -> i32 {
        (i32::from(bits & MAGNITUDE) >> Self::FORMAT.mantissa_bits()).max(1)
    }

    /// Converts bit patterns to f32, which is exact.
    fn widen(isa: impl Isa, bits: [u16; LANES]) -> [f32; LANES];

    /// Rounds to nearest. A NaN must be the default one, or have come from [`HalfFormat::widen`].
    fn narrow(isa: impl Isa, values: [f32; LANES]) -> [u16; LANES];

    /// [`Format::round`] without branches, except that a NaN keeps its sign.
    ///
    /// Let `magic` be the power of two whose last place in f64 is one step of the format at the value. Adding it makes
    /// the hardware round the value to a whole number of steps, ties to even, and leaves that number in the low bits of
    /// the sum. The number includes the hidden bit, so adding it to the binade's offset gives the pattern, even where
    /// the rounding carries into the next binade.
    #[inline(always)]
    fn round(value: f64) -> u16 {
        const F64_EXPONENT_FIELD: u64 = 0x7ff << 52;
        let format = Self::FORMAT;
        let dropped_bits = 52 - format.mantissa_bits();
        let min_normal = power_of_two(format.min_exponent());
        let overflow = power_of_two(2 - format.min_exponent());

        let magnitude = if value.abs() < overflow { value.abs() } else { overflow };
        let binade = if magnitude < min_normal { min_normal } else { magnitude }.to_bits() & F64_EXPONENT_FIELD;
        let magic = f64::from_bits(binade + (u64::from(dropped_bits) << 52));
        let steps = (magnitude + magic).to_bits() & 0xffff;
        let binade_offset = (binade - min_normal.to_bits()) >> dropped_bits;

        let unsigned = if value.is_nan() { format.nan() } else { binade_offset + steps };
        let sign = value.to_bits() >> 48 & u64::from(SIGN);
        (unsigned | sign) as u16
    }
}

pub struct F16;
pub struct Bf16;

impl HalfFormat for F16 {
    const FORMAT: Format = float::F16;

    #[inline(always)]
    fn widen(isa: impl Isa, bits: [u16; LANES]) -> [f32; LANES] {
        isa.widen_f16(bits)
    }

    #[inline(always)]
    fn narrow(isa: impl Isa, values: [f32; LANES]) -> [u16; LANES] {
        isa.narrow_f16(values)
    }
}

impl HalfFormat for Bf16 {
    const FORMAT: Format = float::BF16;

    #[inline(always)]
    fn widen(_: impl Isa, bits: [u16; LANES]) -> [f32; LANES] {
        each_lane(|i| f32::from_bits(u32::from(bits[i]) << 16))
    }

    #[inline(always)]
    fn narrow(_: impl Isa, values: [f32; LANES]) -> [u16; LANES] {
        each_lane(|i| {
            let bits = values[i].to_bits();
            // The low half carries if it is over half a step, or if it is exactly half and the high half is odd.
            let is_odd = bits >> 16 & 1;
            (bits.wrapping_add(0x7fff + is_odd) >> 16) as u16
        })
    }
}
