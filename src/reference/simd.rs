//! Fixed-width lanes, and the instruction sets that they are compiled for.
//!
//! Vector code is written once, as branch-free loops over [`LANES`] elements, and inlined into one
//! function per instruction set. Only the f16 conversions name their instructions.

use crate::float::{self, Format, power_of_two};

/// Aligned runs of this many bit patterns share their sign and exponent.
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

/// Proof that an instruction set is present.
pub trait Isa: Copy {
    fn widen_f16(self, bits: [u16; LANES]) -> [f32; LANES];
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

/// An instruction set that this CPU has.
#[derive(Clone, Copy, Debug)]
pub enum Level {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(x86::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(x86::Avx512),
    #[cfg(target_arch = "aarch64")]
    Neon,
}

impl Level {
    /// All that this CPU can run, the fastest last.
    pub fn available() -> Vec<Self> {
        #[cfg(target_arch = "x86_64")]
        let vector = [x86::Avx2::detect().map(Self::Avx2), x86::Avx512::detect().map(Self::Avx512)];
        #[cfg(target_arch = "aarch64")]
        let vector = [Some(Self::Neon)];
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        let vector = [None];
        std::iter::once(Self::Portable).chain(vector.into_iter().flatten()).collect()
    }

    pub fn best() -> Self {
        Self::available().pop().unwrap_or(Self::Portable)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2+f16c",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
            #[cfg(target_arch = "aarch64")]
            Self::Neon => "neon",
        }
    }

    #[inline]
    pub fn run<V: Vectorised>(self, work: V) -> V::Output {
        match self {
            Self::Portable => work.run(Portable),
            // SAFETY: an `Avx2` exists only if the CPU has the features that its `run` enables.
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(isa) => unsafe { isa.run(work) },
            // SAFETY: likewise for an `Avx512`.
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(isa) => unsafe { isa.run(work) },
            #[cfg(target_arch = "aarch64")]
            Self::Neon => work.run(arm::Neon),
        }
    }
}

#[derive(Clone, Copy)]
struct Portable;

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

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Isa, LANES, Vectorised};

    macro_rules! instruction_set {
        ($name:ident, [$($feature:tt),+], $widen:ident($half:ty), $narrow:ident($single:ty), $width:literal) => {
            #[derive(Clone, Copy, Debug)]
            pub struct $name(());

            impl $name {
                pub fn detect() -> Option<Self> {
                    ($(is_x86_feature_detected!($feature))&&+).then_some(Self(()))
                }

                $(#[target_feature(enable = $feature)])+
                pub fn run<V: Vectorised>(self, work: V) -> V::Output {
                    work.run(self)
                }
            }

            impl Isa for $name {
                #[inline(always)]
                fn mul_add(self, x: f32, y: f32, z: f32) -> f32 {
                    x.mul_add(y, z)
                }

                #[inline(always)]
                fn widen_f16(self, bits: [u16; LANES]) -> [f32; LANES] {
                    let mut out: [$single; LANES / $width] = bytemuck::Zeroable::zeroed();
                    for (out, bits) in out.iter_mut().zip(cast::<_, [$half; LANES / $width]>(bits)) {
                        // SAFETY: `self` proves that the CPU has the instruction.
                        *out = unsafe { $widen(bits) };
                    }
                    cast(out)
                }

                #[inline(always)]
                fn narrow_f16(self, values: [f32; LANES]) -> [u16; LANES] {
                    let mut out: [$half; LANES / $width] = bytemuck::Zeroable::zeroed();
                    for (out, values) in out.iter_mut().zip(cast::<_, [$single; LANES / $width]>(values)) {
                        // SAFETY: `self` proves that the CPU has the instruction.
                        *out = unsafe { $narrow::<_MM_FROUND_TO_NEAREST_INT>(values) };
                    }
                    cast(out)
                }
            }
        };
    }

    instruction_set!(Avx2, ["avx2", "f16c", "fma"], _mm256_cvtph_ps(__m128i), _mm256_cvtps_ph(__m256), 8);
    instruction_set!(
        Avx512,
        ["avx512f", "avx512bw", "avx512dq", "avx512vl"],
        _mm512_cvtph_ps(__m256i),
        _mm512_cvtps_ph(__m512),
        16
    );
}

/// Rust's 64-bit Arm targets for Linux all assume NEON, with its fused multiply-add and f16 conversions, so there is
/// nothing to detect. The conversions are assembly because their intrinsics need a newer Rust than this crate does.
#[cfg(target_arch = "aarch64")]
mod arm {
    use std::arch::aarch64::{float32x4_t, uint16x8_t};
    use std::arch::asm;
    use std::mem::transmute;

    use super::{Isa, LANES};

    /// How many f16 values one register holds. As f32 they fill two.
    const WIDTH: usize = 8;

    #[derive(Clone, Copy)]
    pub struct Neon;

    impl Isa for Neon {
        #[inline(always)]
        fn mul_add(self, x: f32, y: f32, z: f32) -> f32 {
            x.mul_add(y, z)
        }

        #[inline(always)]
        fn widen_f16(self, bits: [u16; LANES]) -> [f32; LANES] {
            let mut out = [0.0; LANES];
            for (out, &bits) in out.as_chunks_mut().0.iter_mut().zip(bits.as_chunks().0) {
                *out = widen(bits);
            }
            out
        }

        #[inline(always)]
        fn narrow_f16(self, values: [f32; LANES]) -> [u16; LANES] {
            let mut out = [0; LANES];
            for (out, &values) in out.as_chunks_mut().0.iter_mut().zip(values.as_chunks().0) {
                *out = narrow(values);
            }
            out
        }
    }

    #[inline(always)]
    fn widen(bits: [u16; WIDTH]) -> [f32; WIDTH] {
        let low: float32x4_t;
        let high: float32x4_t;
        // SAFETY: every CPU of this target has both instructions, and they change only their outputs and status flags.
        // A register and its array have one size, and every bit pattern is valid in both.
        unsafe {
            asm!(
                "fcvtl {low:v}.4s, {bits:v}.4h",
                "fcvtl2 {high:v}.4s, {bits:v}.8h",
                bits = in(vreg) transmute::<[u16; WIDTH], uint16x8_t>(bits),
                low = out(vreg) low,
                high = lateout(vreg) high,
                options(pure, nomem, nostack),
            );
            transmute::<[float32x4_t; 2], [f32; WIDTH]>([low, high])
        }
    }

    /// Rounds in the thread's mode, which is to nearest wherever Rust code runs.
    #[inline(always)]
    fn narrow(values: [f32; WIDTH]) -> [u16; WIDTH] {
        let bits: uint16x8_t;
        // SAFETY: every CPU of this target has both instructions, and they change only their output and status flags.
        // A register and its array have one size, and every bit pattern is valid in both.
        unsafe {
            let [low, high] = transmute::<[f32; WIDTH], [float32x4_t; 2]>(values);
            asm!(
                "fcvtn {bits:v}.4h, {low:v}.4s",
                "fcvtn2 {bits:v}.8h, {high:v}.4s",
                low = in(vreg) low,
                high = in(vreg) high,
                bits = out(vreg) bits,
                options(pure, nomem, nostack),
            );
            transmute::<uint16x8_t, [u16; WIDTH]>(bits)
        }
    }
}

/// A 16-bit format as a type, so that its constants fold into vector code.
pub trait Small {
    const FORMAT: Format;
    const HAS_F32_RANGE: bool = Self::FORMAT.min_exponent() == -126;
    const ONE: u16 = ((1 - Self::FORMAT.min_exponent()) as u16) << Self::FORMAT.mantissa_bits();

    /// The exponent field, or 1 for a subnormal, which is spaced as that binade is.
    #[inline(always)]
    fn binade(bits: u16) -> i32 {
        (i32::from(bits & 0x7fff) >> Self::FORMAT.mantissa_bits()).max(1)
    }

    fn widen(isa: impl Isa, bits: [u16; LANES]) -> [f32; LANES];
    /// Rounds to nearest. A NaN must be the default one, or have come from [`Small::widen`].
    fn narrow(isa: impl Isa, values: [f32; LANES]) -> [u16; LANES];

    /// [`Format::round`] without branches; the sign of a NaN is kept.
    #[inline(always)]
    fn round(value: f64) -> u16 {
        let format = Self::FORMAT;
        let dropped = 52 - format.mantissa_bits();
        let min_normal = power_of_two(format.min_exponent());
        let overflow = power_of_two(2 - format.min_exponent());
        let magnitude = if value.abs() < overflow { value.abs() } else { overflow };
        // Adding a power of two whose last place is one step of the format rounds to a count of steps.
        let binade = if magnitude < min_normal { min_normal } else { magnitude }.to_bits() & 0x7ff << 52;
        let steps = (magnitude + f64::from_bits(binade + (u64::from(dropped) << 52))).to_bits() & 0xffff;
        let bits = ((binade - min_normal.to_bits()) >> dropped) + steps;
        (if value.is_nan() { format.nan() } else { bits } | value.to_bits() >> 48 & 0x8000) as u16
    }
}

pub struct F16;
pub struct Bf16;

impl Small for F16 {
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

impl Small for Bf16 {
    const FORMAT: Format = float::BF16;

    #[inline(always)]
    fn widen(_: impl Isa, bits: [u16; LANES]) -> [f32; LANES] {
        each_lane(|i| f32::from_bits(u32::from(bits[i]) << 16))
    }

    #[inline(always)]
    fn narrow(_: impl Isa, values: [f32; LANES]) -> [u16; LANES] {
        each_lane(|i| {
            let bits = values[i].to_bits();
            (bits.wrapping_add(0x7fff + (bits >> 16 & 1)) >> 16) as u16
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agrees_with_the_one_rounder<F: Small>() {
        let format = F::FORMAT;
        for below in 0..format.infinity() {
            let low = format.decode(below);
            let high = format.decode(below + 1);
            let tie = if high.is_finite() { (low + high) / 2.0 } else { low + (low - format.decode(below - 1)) / 2.0 };
            for value in [low, tie.next_down(), tie, tie.next_up(), high, 1e300, 1e-300] {
                assert_eq!(u64::from(F::round(value)), format.round(value), "{value:e}");
                assert_eq!(u64::from(F::round(-value)), format.round(-value), "-{value:e}");
            }
        }
        assert!(format.is_nan(F::round(f64::NAN).into()));
    }

    /// Checks an instruction set's conversions at every f16 value, at every tie, and on each side of the tie.
    struct Conversions;

    impl Vectorised for Conversions {
        type Output = ();

        #[inline(always)]
        fn run(self, isa: impl Isa) {
            let format = F16::FORMAT;
            for first in (0..=u16::MAX).step_by(LANES) {
                let bits = each_lane(|i| first + i as u16);
                let values = isa.widen_f16(bits);
                for (value, bits) in values.into_iter().zip(bits) {
                    let want = format.decode(bits.into()) as f32;
                    assert!(value.to_bits() == want.to_bits() || value.is_nan() && want.is_nan(), "{bits:#x}");
                }
                let half_step =
                    power_of_two(F16::binade(first) - 2 + format.min_exponent() - format.mantissa_bits() as i32) as f32;
                let ties = values.map(|value| value + half_step.copysign(value));
                for values in [values, ties, ties.map(f32::next_down), ties.map(f32::next_up)] {
                    for (got, value) in isa.narrow_f16(values).into_iter().zip(values) {
                        let both_nan = format.is_nan(got.into()) && value.is_nan();
                        assert!(both_nan || u64::from(got) == format.round(value.into()), "{value:e}");
                    }
                }
            }
        }
    }

    #[test]
    fn f16_conversions_agree_with_the_one_rounder_at_every_level() {
        Level::available().into_iter().for_each(|level| level.run(Conversions));
    }

    #[test]
    #[cfg(target_arch = "aarch64")]
    fn an_arm_host_uses_neon() {
        assert_eq!(Level::best().name(), "neon");
    }

    #[test]
    fn branch_free_rounding_agrees_at_every_boundary() {
        agrees_with_the_one_rounder::<F16>();
        agrees_with_the_one_rounder::<Bf16>();
    }
}
