//! The vector form of pow: |a|^b = 2^n 2^f, where b log2 |a| = n + f and n is an integer.
//!
//! The logarithm is worked out in f64, once for a row, and split into a head of 13 bits and a tail under 2^-12 of it.
//! `b` has at most 11 bits, so b head is exact in f32. With n the integer nearest to it, so is b head - n. Then
//! f = (b head - n) + b tail, where |b tail| < 2^-5 because |b head| < 2^7. The absolute error of f is:
//!
//! ```text
//! 2^-29    the rounding of the tail to f32, times b
//! 2^-30    the rounding of b tail
//! 2^-25    the rounding of the sum, which is under 1
//! 2^-24.8  in all; the f64 logarithm's own 2^-45 is lost in this
//! ```
//!
//! That changes 2^f by ln 2 times as much of itself, which is 0.40 units. [`exp2`] adds 1.62, so the estimate is within
//! 2.1 units, and [`ERROR_UNITS`] allows 4.

use super::{EXP2_REACH, TO_INTEGER, clamped, decide, exp2};
use crate::reference::simd::{HalfFormat, Isa, LANES, SIGN, each_lane};
use crate::reference::vector::driver::{DEFERRED, LaneOperands, VectorForm};

const ERROR_UNITS: i32 = 4;

/// If `b`'s exponent is below this, |b log2 |a|| < 2^-24 2^8, and the power rounds to 1.
const LEAST_EXPONENT_THAT_MATTERS: i32 = -24;

pub struct Pow;

/// log2 |a|, as `head + tail`.
#[derive(Clone, Copy, Default)]
pub struct SplitLogarithm {
    /// The leading 13 bits, cut toward zero.
    head: f32,
    tail: f32,
}

impl SplitLogarithm {
    pub(super) fn of(log: f64) -> Self {
        let head = f64::from_bits(log.to_bits() & u64::MAX << 40);
        Self { head: head as f32, tail: (log - head) as f32 }
    }
}

impl VectorForm for Pow {
    const DEFERS: bool = true;
    type Constants = SplitLogarithm;

    fn constants<F: HalfFormat>(input: u64) -> SplitLogarithm {
        SplitLogarithm::of(pxfm::f_log2(F::FORMAT.decode(input >> 16).abs()))
    }

    #[inline(always)]
    fn lanes<F: HalfFormat>(isa: impl Isa, x: &LaneOperands, log: SplitLogarithm) -> [u16; LANES] {
        let b_exponent = F::binade(x.b_bits[0]) + F::FORMAT.min_exponent() - 1;
        let magnitudes = match b_exponent < LEAST_EXPONENT_THAT_MATTERS || log.head == 0.0 {
            true => [F::ONE; LANES],
            false => magnitudes::<F>(isa, &x.b, log),
        };
        if x.a > 0.0 { magnitudes } else { of_negative_base::<F>(x, b_exponent, magnitudes) }
    }
}

/// |a|^b for each lane.
#[inline(always)]
pub(super) fn magnitudes<F: HalfFormat>(isa: impl Isa, b: &[f32; LANES], log: SplitLogarithm) -> [u16; LANES] {
    let format = F::FORMAT;
    // A run's first `b` is its least in magnitude, and the head understates the logarithm. So if this power overflows,
    // or is under half of the least subnormal, the same is true of the whole run.
    let mildest_log = b[0] * log.head;
    let least_subnormal_log = format.min_exponent() - format.mantissa_bits() as i32;
    if mildest_log >= (format.max_exponent() + 1) as f32 {
        return [format.infinity() as u16; LANES];
    }
    if mildest_log < (least_subnormal_log - 1) as f32 {
        return [0; LANES];
    }
    let shifted = each_lane(|i| clamped(b[i] * log.head, -125.0, 127.0) + TO_INTEGER);
    let fraction = each_lane(|i| isa.mul_add(b[i], log.tail, b[i] * log.head - (shifted[i] - TO_INTEGER)));
    let estimates = each_lane(|i| exp2(isa, shifted[i], fraction[i]));
    let results = decide::<F>(isa, estimates, ERROR_UNITS);
    // Near the ends of f32's range, which only bf16 reaches, the fraction can lie beyond the polynomial's reach.
    each_lane(|i| if F::HAS_F32_RANGE && fraction[i].abs() > EXP2_REACH { DEFERRED } else { results[i] })
}

/// Only integer powers of a negative number exist, and the odd ones are negative.
#[inline(always)]
fn of_negative_base<F: HalfFormat>(x: &LaneOperands, b_exponent: i32, magnitudes: [u16; LANES]) -> [u16; LANES] {
    let nan = F::FORMAT.nan() as u16;
    if b_exponent < 0 {
        return [nan; LANES];
    }
    // These pick from `b`'s significand the bit that is worth 1, and the bits below it. A large `b` has neither.
    let fraction_bits = F::FORMAT.mantissa_bits() as i32 - b_exponent;
    let odd_bit: u16 = if fraction_bits < 0 { 0 } else { 1 << fraction_bits };
    let fraction_mask = odd_bit.saturating_sub(1);
    let hidden_bit = 1 << F::FORMAT.mantissa_bits();
    each_lane(|i| match x.b_bits[i] | hidden_bit {
        bits if bits & fraction_mask != 0 => nan,
        bits if bits & odd_bit != 0 => magnitudes[i] | SIGN,
        _ => magnitudes[i],
    })
}
