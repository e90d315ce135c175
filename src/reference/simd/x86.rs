//! AVX2 and AVX-512, which are detected at run time.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{Isa, LANES, Vectorised};

/// Defines an [`Isa`] from its name, the features that it needs, its two f16 conversions with the register that each
/// takes, and the number of values in such a register.
macro_rules! instruction_set {
    ($name:ident, [$($feature:tt),+], $widen:ident($half:ty), $narrow:ident($single:ty), $width:literal) => {
        /// The field is private, so only `detect` can make one.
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
                    // SAFETY: `self` came from `detect`, so the CPU has this instruction. It touches no memory.
                    *out = unsafe { $widen(bits) };
                }
                cast(out)
            }

            #[inline(always)]
            fn narrow_f16(self, values: [f32; LANES]) -> [u16; LANES] {
                let mut out: [$half; LANES / $width] = bytemuck::Zeroable::zeroed();
                for (out, values) in out.iter_mut().zip(cast::<_, [$single; LANES / $width]>(values)) {
                    // SAFETY: `self` came from `detect`, so the CPU has this instruction. It touches no memory.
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
