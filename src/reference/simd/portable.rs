//! The fallback for a CPU that has none of the other instruction sets.

use super::{F16, HalfFormat, Isa, LANES, each_lane};

#[derive(Clone, Copy)]
pub struct Portable;

impl Isa for Portable {
    #[inline(always)]
    fn widen_f16(self, bits: [u16; LANES]) -> [f32; LANES] {
        each_lane(|i| F16::FORMAT.decode(bits[i].into()) as f32)
    }

    #[inline(always)]
    fn narrow_f16(self, values: [f32; LANES]) -> [u16; LANES] {
        each_lane(|i| F16::round(values[i].into()))
    }
}
