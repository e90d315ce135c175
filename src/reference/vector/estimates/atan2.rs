//! The vector forms of atan2 and atan2pi. Each finds the angle of the point (b, |a|), and gives it the sign of `a`:
//!
//! ```text
//! pi/2 - atan(b / |a|)   if |a| > |b|
//! atan(|a| / b)          otherwise, if b > 0
//! pi + atan(|a| / b)     otherwise
//! ```
//!
//! The gap between the operands' binades picks the method for a whole run, because the lesser operand over the
//! greater is under 2^(1 - |gap|). Each method has its error budget beside it.

use std::f32::consts::{FRAC_1_PI, FRAC_PI_2, PI};

use super::{decide, polynomial};
use crate::reference::simd::{HalfFormat, Isa, LANES, SIGN, each_lane};
use crate::reference::vector::driver::{LaneOperands, VectorForm, vector_form};

/// A minimax fit of atan(x) / x in powers of x^2, for |x| <= 1, with a relative error of 2^-22.9.
pub(super) const ATAN: [f32; 8] =
    [0.9999999, -0.3333199, 0.19969724, -0.1401948, 0.09914291, -0.059486367, 0.024252385, -0.0046932707];

/// The error of [`angles`]. The fit costs 2.2 units, and the ratio's rounding 1. That the other roundings fit in the
/// rest is not derived: `every_pair_of_the_vector_references_equals_the_plain_one` shows that this is enough.
const ANGLE_UNITS: i32 = 8;

vector_form!(Atan2, DEFERS, |isa, x| {
    let a = x.a.abs();
    let backward = x.b_bits[0] >= SIGN;
    let magnitudes = match x.gap::<F>() {
        // The angle is within 2^-20 of pi/2 or of pi, and no tie is within 2^-18 of either.
        21.. => [F::round(FRAC_PI_2.into()); LANES],
        gap if gap < -20 && backward => [F::round(PI.into()); LANES],
        // The angle is under 2^-135, which is less than half of the least subnormal.
        ..-135 => [0; LANES],
        // atan q is less than q by under q^2 / 3 of it, which can only break a tie. The factor breaks it the same
        // way, and moves nothing else: a quotient that is not a tie is over 2^-18 of itself from one.
        -135..-110 => each_lane(|i| F::round(f64::from(a) / f64::from(x.b[i]) * (1.0 - 1e-12))),
        // Here the quotient is a normal number. Such a quotient is never a tie, so atan q rounds as q does.
        -110..-20 if F::HAS_F32_RANGE => F::narrow(isa, each_lane(|i| a / x.b[i])),
        // In f16, pi and its half lie near a tie, so a loose bound beside them would defer many lanes. The
        // constant is off by 0.37 units, and the last rounding adds 0.5. The small angle's 3 units are at most
        // 3 * 2^-|gap| units of the sum, which is under 0.1.
        gap @ 5..=20 => {
            let angles = small_angles(isa, each_lane(|i| x.b[i] / a));
            let units = if gap < 8 { 2 } else { 1 };
            decide::<F>(isa, each_lane(|i| FRAC_PI_2 - angles[i]), units)
        }
        // Beside pi the same budget holds. Beside 0 the error is the small angle's own.
        gap if gap <= -5 => {
            let angles = small_angles(isa, each_lane(|i| a / x.b[i]));
            let start = if backward { PI } else { 0.0 };
            let units = if backward && gap <= -8 { 1 } else { 4 };
            decide::<F>(isa, each_lane(|i| start + angles[i]), units)
        }
        _ => decide::<F>(isa, angles(isa, x), ANGLE_UNITS),
    };
    each_lane(|i| magnitudes[i] | x.a_bits & SIGN)
});

vector_form!(Atan2pi, DEFERS, |isa, x| {
    let a = x.a.abs();
    let backward = x.b_bits[0] >= SIGN;
    let magnitudes = match x.gap::<F>() {
        // The result is within 2^-12 / pi of 1/2 or of 1, and no tie is within 2^-13 of either.
        13.. => [F::round(0.5); LANES],
        ..=-13 if backward => [F::ONE; LANES],
        // The result is under 2^-135, which is less than half of the least subnormal.
        ..-135 => [0; LANES],
        // The quotient may be subnormal in f32. This is within 2^-51, and no result is that near a tie.
        -135..-110 => each_lane(|i| F::round(f64::from(a) / f64::from(x.b[i]) * std::f64::consts::FRAC_1_PI)),
        // atan q is within 0.34 u of q. The quotient, the constant and the product add under 1 u each.
        -110..=-13 => decide::<F>(isa, each_lane(|i| a / x.b[i] * FRAC_1_PI), 4),
        // A unit of the angle is at most 2 of the product, and the constant and the product add 2 more.
        _ => {
            let angles = angles(isa, x);
            decide::<F>(isa, each_lane(|i| angles[i] * FRAC_1_PI), 2 * ANGLE_UNITS + 2)
        }
    };
    each_lane(|i| magnitudes[i] | x.a_bits & SIGN)
});

/// The angles of the points (b, |a|), for operands whose ratio can be squared in f32.
#[inline(always)]
fn angles(isa: impl Isa, x: &LaneOperands) -> [f32; LANES] {
    let a = x.a.abs();
    let backward = x.b_bits[0] >= SIGN;
    let steep = |i: usize| a > x.b[i].abs();
    let ratios = each_lane(|i| if steep(i) { x.b[i].abs() / a } else { a / x.b[i].abs() });
    let to_axis = each_lane(|i| ratios[i] * polynomial(isa, ratios[i] * ratios[i], ATAN));
    let acute = each_lane(|i| if steep(i) { FRAC_PI_2 - to_axis[i] } else { to_axis[i] });
    each_lane(|i| if backward { PI - acute[i] } else { acute[i] })
}

/// The arc tangents of ratios under 2^-4, as r (1 - r^2 / 3 + r^4 / 5). They are within 3 units:
///
/// ```text
/// 1.00  the rounding of r, which atan does not magnify
/// 0.15  the terms left out, under r^6 / 7
/// 0.52  the roundings of the polynomial, whose value is just under 1
/// 0.50  the rounding of the last product
/// ```
#[inline(always)]
fn small_angles(isa: impl Isa, ratios: [f32; LANES]) -> [f32; LANES] {
    each_lane(|i| ratios[i] * polynomial(isa, ratios[i] * ratios[i], [1.0, -1.0 / 3.0, 0.2]))
}
