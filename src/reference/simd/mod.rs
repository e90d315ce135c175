//! Fixed-width lanes, and the instruction sets that they are compiled for.
//!
//! Vector code is written once, as branch-free loops over [`LANES`] elements, and inlined into one
//! function per instruction set. Only the f16 conversions name their instructions.

#[cfg(target_arch = "aarch64")]
mod arm;
mod half_format;
mod level;
mod portable;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use half_format::{Bf16, F16, HalfFormat, MAGNITUDE, SIGN};
pub use level::Level;

/// How many values are worked on at once. It is the size of a binade of bf16, so an aligned run of this many bit
/// patterns shares its sign and its exponent.
pub const LANES: usize = 128;

/// `array::from_fn`, in a form that is always inlined into its caller's instruction set.
#[inline(always)]
pub fn each_lane<T: Copy + Default>(lane: impl Fn(usize) -> T) -> [T; LANES] {
    let mut out = [T::default(); LANES];
    for (i, out) in out.iter_mut().enumerate() {
        *out = lane(i);
    }
    out
}

/// An instruction set. A value of such a type exists only if this CPU has it.
pub trait Isa: Copy {
    /// Converts f16 patterns to f32, which is exact.
    fn widen_f16(self, bits: [u16; LANES]) -> [f32; LANES];

    /// Rounds to f16 patterns, to nearest with ties to even.
    fn narrow_f16(self, values: [f32; LANES]) -> [u16; LANES];

    /// `x * y + z`, fused where that is quick.
    #[inline(always)]
    fn mul_add(self, x: f32, y: f32, z: f32) -> f32 {
        x * y + z
    }
}

/// Work that is compiled once per instruction set. Mark `run` as `#[inline(always)]`.
pub trait Vectorised {
    type Output;
    fn run(self, isa: impl Isa) -> Self::Output;
}
