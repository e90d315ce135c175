//! NEON.
//!
//! Rust's 64-bit Arm targets for Linux all assume NEON, with its fused multiply-add and f16 conversions, so there is
//! nothing to detect. The conversions are assembly because their intrinsics need a newer Rust than this crate does.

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
