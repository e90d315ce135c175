//! Vector forms of pow, atan2, hypot and logaddexp: an f32 estimate with an error bound, which decides the result
//! unless a rounding boundary lies within it.
//!
//! Bounds are in units of the estimate's last place, and hold with or without fused multiply-adds. The
//! polynomials are minimax fits in relative error. All keep clear of f32's subnormals, which are slow.

use std::f32::consts::{FRAC_PI_2, LOG2_E, PI};

use super::rows::{DEFERRED, Operands, RowOp};
use super::simd::{Isa, LANES, Small, each_lane};

pub struct Pow;
pub struct Atan2;
pub struct Hypot;
pub struct Logaddexp;

/// 2^x for |x| <= 0.53, within 2^-25.3.
const EXP2: [f32; 7] = [1.0, 0.69314724, 0.24022645, 0.055503074, 0.009618583, 0.0013408086, 0.0001533869];
/// atan(x) / x in powers of x^2, for |x| <= 1, within 2^-22.9.
const ATAN: [f32; 8] =
    [0.9999999, -0.3333199, 0.19969724, -0.1401948, 0.09914291, -0.059486367, 0.024252385, -0.0046932707];
/// 2 atanh(x) / x in powers of x^2, for |x| <= 1/3, within 2^-26.9.
const TWO_ATANH: [f32; 5] = [2.0, 0.66666317, 0.4002491, 0.279606, 0.28178334];
/// Adding it rounds a small number to an integer, which is then the low bits of the sum.
const TO_INTEGER: f32 = 12_582_912.0;

impl RowOp for Pow {
    const DEFERS: bool = true;

    /// log2 |a|, in a part whose product with any `b` is exact in f32, and the rest.
    fn constants<F: Small>(input: u64) -> [f64; 2] {
        let log = pxfm::f_log2(F::FORMAT.decode(input >> 16).abs());
        let head = f64::from_bits(log.to_bits() & u64::MAX << 40);
        [head, log - head]
    }

    #[inline(always)]
    fn lanes<F: Small>(isa: impl Isa, x: &Operands) -> [u16; LANES] {
        let format = F::FORMAT;
        let [head, tail] = [x.constants[0] as f32, x.constants[1] as f32];
        // A run's first `b` is its least, and |log2 a| is under 2^8.
        let exponent = F::binade(x.b_bits[0]) + format.min_exponent() - 1;
        let log = if exponent < -24 { 0.0 } else { x.b[0] * head };
        let least = format.min_exponent() - format.mantissa_bits() as i32;
        let overflows = format.max_exponent() + 1;
        let magnitudes = match log {
            _ if exponent < -24 || head == 0.0 => [F::ONE; LANES],
            _ if log >= overflows as f32 => [format.infinity() as u16; LANES],
            _ if log < (least - 1) as f32 => [0; LANES],
            _ => {
                // The fraction is within 2^-24.9, which with the polynomial's roundings makes less than 4 units.
                let shifted = each_lane(|i| clamped(x.b[i] * head, -125.0, 127.0) + TO_INTEGER);
                let fraction = each_lane(|i| isa.mul_add(x.b[i], tail, x.b[i] * head - (shifted[i] - TO_INTEGER)));
                let results = decide::<F>(isa, each_lane(|i| exp2(isa, shifted[i], fraction[i])), 4);
                // A fraction that is out of range belongs to a result at an end of f32's range.
                each_lane(|i| if F::HAS_F32_RANGE && fraction[i].abs() > 0.53 { DEFERRED } else { results[i] })
            }
        };
        if x.a > 0.0 {
            return magnitudes;
        }
        // Only integer powers of a negative number exist, and the odd ones are negative.
        let units = format.mantissa_bits() as i32 - exponent;
        let (fraction, odd) = match units {
            ..0 => (0, 0),
            _ if exponent < 0 => return [format.nan() as u16; LANES],
            _ => ((1 << units) - 1, 1 << units),
        };
        each_lane(|i| match x.b_bits[i] | 1 << format.mantissa_bits() {
            bits if bits & fraction != 0 => format.nan() as u16,
            bits if bits & odd != 0 => magnitudes[i] | 0x8000,
            _ => magnitudes[i],
        })
    }
}

impl RowOp for Atan2 {
    const DEFERS: bool = true;

    #[inline(always)]
    fn lanes<F: Small>(isa: impl Isa, x: &Operands) -> [u16; LANES] {
        let a = x.a.abs();
        let backward = x.b_bits[0] >= 0x8000;
        let magnitudes = match x.gap::<F>() {
            21.. => [F::round(FRAC_PI_2.into()); LANES],
            gap if gap < -20 && backward => [F::round(PI.into()); LANES],
            ..-135 => [0; LANES],
            // The arc tangent is less than the quotient by at most 2^-39 of it, which only breaks a tie.
            -135..-110 => each_lane(|i| F::round(f64::from(a) / f64::from(x.b[i]) * (1.0 - 1e-12))),
            // A quotient that is a normal number is never a tie.
            -110..-20 if F::HAS_F32_RANGE => F::narrow(isa, each_lane(|i| a / x.b[i])),
            // f16 has pi and its half near a tie, so the bounds beside them are tight: the constant and the last
            // rounding make 0.87 units, and the small angle's error shrinks with the gap.
            gap @ 5..=20 => {
                let angles = small_angles(isa, each_lane(|i| x.b[i] / a));
                decide::<F>(isa, each_lane(|i| FRAC_PI_2 - angles[i]), if gap < 8 { 2 } else { 1 })
            }
            gap if gap <= -5 => {
                let angles = small_angles(isa, each_lane(|i| a / x.b[i]));
                let start = if backward { PI } else { 0.0 };
                decide::<F>(isa, each_lane(|i| start + angles[i]), if backward && gap <= -8 { 1 } else { 4 })
            }
            _ => {
                let steep = |i: usize| a > x.b[i].abs();
                let ratios = each_lane(|i| if steep(i) { x.b[i].abs() / a } else { a / x.b[i].abs() });
                let angles = each_lane(|i| ratios[i] * polynomial(isa, ratios[i] * ratios[i], ATAN));
                let angles = each_lane(|i| if steep(i) { FRAC_PI_2 - angles[i] } else { angles[i] });
                // The fit is within 2.2 units, and the roundings add less than 5.
                decide::<F>(isa, each_lane(|i| if backward { PI - angles[i] } else { angles[i] }), 8)
            }
        };
        each_lane(|i| magnitudes[i] | x.a_bits & 0x8000)
    }
}

/// The arc tangents of ratios under 2^-4, within 3 units with the ratio's own rounding.
#[inline(always)]
fn small_angles(isa: impl Isa, ratios: [f32; LANES]) -> [f32; LANES] {
    each_lane(|i| ratios[i] * polynomial(isa, ratios[i] * ratios[i], [1.0, -1.0 / 3.0, 0.2]))
}

impl RowOp for Hypot {
    const DEFERS: bool = true;

    #[inline(always)]
    fn lanes<F: Small>(isa: impl Isa, x: &Operands) -> [u16; LANES] {
        match x.gap::<F>().abs() {
            // The lesser operand adds under 2^-15 of the greater.
            8.. => each_lane(|i| (x.a_bits & 0x7fff).max(x.b_bits[i] & 0x7fff)),
            _ if F::HAS_F32_RANGE => each_lane(|i| {
                F::round((f64::from(x.a) * f64::from(x.a) + f64::from(x.b[i]) * f64::from(x.b[i])).sqrt())
            }),
            // The squares are exact, so two roundings make at most 1 unit.
            _ => decide::<F>(isa, each_lane(|i| (x.a * x.a + x.b[i] * x.b[i]).sqrt()), 2),
        }
    }
}

impl RowOp for Logaddexp {
    const DEFERS: bool = true;

    #[inline(always)]
    fn lanes<F: Small>(isa: impl Isa, x: &Operands) -> [u16; LANES] {
        // Beyond this distance, the lesser operand adds under a quarter of the least subnormal.
        let far = if F::HAS_F32_RANGE { 94.0 } else { 19.0 };
        let first = x.b[0] - x.a;
        let last = x.b[LANES - 1] - x.a;
        if first > far && last > far {
            return x.b_bits;
        }
        if first < -far && last < -far {
            return [x.a_bits; LANES];
        }
        let greater = each_lane(|i| if x.a > x.b[i] { x.a } else { x.b[i] });
        let distance = each_lane(|i| (x.a - x.b[i]).abs());
        let logs = each_lane(|i| -LOG2_E * clamped(distance[i], 1e-9, 60.0));
        let powers = each_lane(|i| exp2(isa, logs[i] + TO_INTEGER, logs[i] - (logs[i] + TO_INTEGER - TO_INTEGER)));
        // log(1 + p) = 2 atanh(p / (2 + p)).
        let ratios = each_lane(|i| powers[i] / (2.0 + powers[i]));
        let excess = each_lane(|i| ratios[i] * polynomial(isa, clamped(ratios[i], 1e-9, 1.0).powi(2), TWO_ATANH));
        // The excess is within 8 + 2.5 distance times 2^-24 of itself, since the logarithm's roundings grow with
        // it. The sum can cancel, so the bound is applied before it. It is all of the excess where that was clamped.
        let error = each_lane(|i| match distance[i] < 60.0 {
            true => (excess[i] * isa.mul_add(distance[i], 1.5e-7, 5e-7)).copysign(greater[i] + excess[i]),
            false => excess[i].copysign(greater[i] + excess[i]),
        });
        let inner = each_lane(|i| nudged(greater[i] + (excess[i] - error[i]), -1));
        let outer = each_lane(|i| nudged(greater[i] + (excess[i] + error[i]), 1));
        agreed::<F>(isa, inner, outer)
    }
}

/// 2 to the power of an integer plus `fraction`. `shifted` is the integer plus [`TO_INTEGER`].
#[inline(always)]
fn exp2(isa: impl Isa, shifted: f32, fraction: f32) -> f32 {
    f32::from_bits(polynomial(isa, fraction, EXP2).to_bits().wrapping_add(shifted.to_bits() << 23))
}

#[inline(always)]
fn polynomial<const N: usize>(isa: impl Isa, x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[N - 1];
    for i in (0..N - 1).rev() {
        sum = isa.mul_add(sum, x, coefficients[i]);
    }
    sum
}

/// Two instructions, where `f32::clamp` takes more.
#[inline(always)]
fn clamped(x: f32, low: f32, high: f32) -> f32 {
    let x = if x > low { x } else { low };
    if x < high { x } else { high }
}

/// Moves a value away from zero by some units of its last place.
#[inline(always)]
fn nudged(value: f32, units: i32) -> f32 {
    f32::from_bits(value.to_bits().wrapping_add_signed(units))
}

#[inline(always)]
fn decide<F: Small>(isa: impl Isa, estimates: [f32; LANES], units: i32) -> [u16; LANES] {
    agreed::<F>(isa, each_lane(|i| nudged(estimates[i], -units)), each_lane(|i| nudged(estimates[i], units)))
}

/// The rounded result of each lane whose bounds round alike.
#[inline(always)]
fn agreed<F: Small>(isa: impl Isa, inner: [f32; LANES], outer: [f32; LANES]) -> [u16; LANES] {
    let inner = F::narrow(isa, inner);
    let outer = F::narrow(isa, outer);
    each_lane(|i| if inner[i] == outer[i] { inner[i] } else { DEFERRED })
}
