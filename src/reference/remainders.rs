//! Vector forms of fmod, remainder, mod and floor_divide.
//!
//! With integer significands, |a| / |b| is A 2^gap / B. Taking 2^gap modulo 2B from a table keeps the quotient's
//! fraction and parity, and leaves a dividend that f32 holds exactly, however wide the gap.

use std::sync::OnceLock;

use super::arithmetic::Add;
use super::rows::{DEFERRED, Operands, RowOp};
use super::simd::{Isa, LANES, Small, each_lane};
use crate::float::power_of_two;

pub struct Fmod;
pub struct Remainder;
pub struct Mod;
pub struct FloorDivide;

/// Below this gap, |a| is under half of |b|.
const LEAST_GAP: i32 = -1;

impl RowOp for Fmod {
    const DEFERS: bool = true;

    #[inline(always)]
    fn lanes<F: Small>(isa: impl Isa, x: &Operands) -> [u16; LANES] {
        if x.gap::<F>() < LEAST_GAP {
            return [x.a_bits; LANES];
        }
        let rests = reduced::<F>(isa, x, |dividend, divisor| dividend - (dividend / divisor).floor() * divisor);
        each_lane(|i| rests[i] ^ x.a_bits & 0x8000)
    }
}

impl RowOp for Remainder {
    const DEFERS: bool = true;

    #[inline(always)]
    fn lanes<F: Small>(isa: impl Isa, x: &Operands) -> [u16; LANES] {
        if x.gap::<F>() < LEAST_GAP {
            return [x.a_bits; LANES];
        }
        let rests =
            reduced::<F>(isa, x, |dividend, divisor| dividend - (dividend / divisor).round_ties_even() * divisor);
        each_lane(|i| rests[i] ^ x.a_bits & 0x8000)
    }
}

impl RowOp for Mod {
    const DEFERS: bool = true;

    #[inline(always)]
    fn lanes<F: Small>(isa: impl Isa, x: &Operands) -> [u16; LANES] {
        let opposed = (x.a_bits ^ x.b_bits[0]) >= 0x8000;
        if x.gap::<F>() < LEAST_GAP {
            return if opposed { Add::lanes::<F>(isa, x) } else { [x.a_bits; LANES] };
        }
        let sign = if opposed { -1.0 } else { 1.0 };
        let rests =
            reduced::<F>(isa, x, |dividend, divisor| sign * dividend - (sign * dividend / divisor).floor() * divisor);
        each_lane(|i| rests[i] & 0x7fff | x.b_bits[0] & 0x8000)
    }
}

impl RowOp for FloorDivide {
    const DEFERS: bool = true;

    #[inline(always)]
    fn lanes<F: Small>(isa: impl Isa, x: &Operands) -> [u16; LANES] {
        if x.gap::<F>() < LEAST_GAP {
            return [if (x.a_bits ^ x.b_bits[0]) >= 0x8000 { F::ONE | 0x8000 } else { 0 }; LANES];
        }
        // From 2^(24 - p) on, f32 may round a quotient onto an integer. From 2^(2p + 2) on, that cannot matter:
        // the result is infinite, or no quotient is within 2 of a tie.
        let precision = F::FORMAT.mantissa_bits() as i32 + 1;
        let top = (2 * precision + 2).min(F::FORMAT.max_exponent() + 1);
        let low = power_of_two(24 - precision) as f32;
        let high = power_of_two(top) as f32;
        let quotients = each_lane(|i| x.a / x.b[i]);
        let results = F::narrow(isa, each_lane(|i| quotients[i].floor()));
        each_lane(|i| match quotients[i] {
            q if (q == q.floor()) & (q.abs() >= low) & (q.abs() < high) => DEFERRED,
            _ => results[i],
        })
    }
}

/// `rest(dividend, B)`, scaled back and rounded. The quotient is under 2^12 and at least 2^-12 from any integer or
/// half that it is not, so f32's division never rounds it onto one.
#[inline(always)]
fn reduced<F: Small>(isa: impl Isa, x: &Operands, rest: impl Fn(f32, f32) -> f32) -> [u16; LANES] {
    let format = F::FORMAT;
    let binade = F::binade(x.b_bits[0]);
    let significand = |bits: u16| i32::from(bits & 0x7fff) - ((F::binade(bits) - 1) << format.mantissa_bits());
    let dividend = significand(x.a_bits) as f32;
    let first = significand(x.b_bits[0]);
    let row = ((x.gap::<F>() - LEAST_GAP) as usize) << (format.mantissa_bits() + 1);
    let powers = &powers::<F>()[row + first as usize..][..LANES];
    let unit = power_of_two(binade - 1 + format.min_exponent() - format.mantissa_bits() as i32) as f32;
    F::narrow(isa, each_lane(|i| rest(dividend * powers[i], (first + i as i32) as f32) * unit))
}

/// 2^gap modulo 2B, for each gap from [`LEAST_GAP`] and then each B.
#[inline(always)]
fn powers<F: Small>() -> &'static [f32] {
    static TABLES: [OnceLock<Vec<f32>>; 2] = [OnceLock::new(), OnceLock::new()];
    TABLES[usize::from(F::HAS_F32_RANGE)].get_or_init(|| {
        let divisors = 2 << F::FORMAT.mantissa_bits();
        let mut table = vec![0.5; divisors];
        for i in 0..divisors * F::binade(F::FORMAT.max_finite() as u16) as usize {
            table.push(table[i] * 2.0 % (2 * (i % divisors).max(1)) as f32);
        }
        table
    })
}
