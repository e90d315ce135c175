//! The vector form of logaddexp. With the distance d = |a - b| and p = e^-d,
//!
//! ```text
//! log(e^a + e^b) = max(a, b) + excess,   excess = log(1 + p) = 2 atanh(p / (2 + p))
//! ```
//!
//! The sum can cancel, so the bound is put on the excess before it is added. Its relative error has two parts:
//!
//! - p is 2^(-d log2 e). That exponent carries the roundings of d (u), of log2 e (0.23 u) and of their product (u),
//!   which change p by 2.23 d u of itself. log(1 + p) does not magnify that. [`ERROR_PER_DISTANCE`] allows 2.5 d u.
//! - [`exp2`], the quotient, the fit and its roundings do not grow with d. [`FIXED_ERROR`] allows them 8.4 u. That is
//!   not derived: `every_pair_of_the_vector_references_equals_the_plain_one` shows that it is enough.
//!
//! Each end of the sum is then moved outward by one unit, for the sum's own rounding.

use std::f32::consts::LOG2_E;

use super::{TO_INTEGER, agreed, clamped, exp2, nudged, polynomial};
use crate::reference::simd::{HalfFormat, Isa, LANES, each_lane};
use crate::reference::vector::driver::{LaneOperands, VectorForm, vector_form};

/// A minimax fit of 2 atanh(x) / x in powers of x^2, for |x| <= 1/3, with a relative error of 2^-26.9.
pub(super) const TWO_ATANH: [f32; 5] = [2.0, 0.66666317, 0.4002491, 0.279606, 0.28178334];

const ERROR_PER_DISTANCE: f32 = 1.5e-7;
const FIXED_ERROR: f32 = 5e-7;

/// A greater distance is clamped to this, to keep p a normal f32. The true excess is then between 0 and the estimate.
const MAX_DISTANCE: f32 = 60.0;
/// A smaller distance or ratio is raised to this, to keep its powers normal. The change is far below u.
const NEGLIGIBLE: f32 = 1e-9;

vector_form!(Logaddexp, DEFERS, |isa, x| {
    // The excess is under e^-d. Beyond this distance that is under a quarter of the least subnormal, because
    // e^-94 < 2^-135 and e^-19 < 2^-26, and so the result is the greater operand.
    let far = if F::HAS_F32_RANGE { 94.0 } else { 19.0 };
    let first_lead = x.b[0] - x.a;
    let last_lead = x.b[LANES - 1] - x.a;
    if first_lead > far && last_lead > far {
        return x.b_bits;
    }
    if first_lead < -far && last_lead < -far {
        return [x.a_bits; LANES];
    }

    let greater = each_lane(|i| if x.a > x.b[i] { x.a } else { x.b[i] });
    let distance = each_lane(|i| (x.a - x.b[i]).abs());
    let logs = each_lane(|i| -LOG2_E * clamped(distance[i], NEGLIGIBLE, MAX_DISTANCE));
    let powers = each_lane(|i| {
        let shifted = logs[i] + TO_INTEGER;
        exp2(isa, shifted, logs[i] - (shifted - TO_INTEGER))
    });
    let ratios = each_lane(|i| powers[i] / (2.0 + powers[i]));
    let excess = each_lane(|i| ratios[i] * polynomial(isa, clamped(ratios[i], NEGLIGIBLE, 1.0).powi(2), TWO_ATANH));

    // The error takes the sum's sign, so that adding it moves the sum away from zero.
    let error = each_lane(|i| {
        let size = match distance[i] < MAX_DISTANCE {
            true => excess[i] * isa.mul_add(distance[i], ERROR_PER_DISTANCE, FIXED_ERROR),
            false => excess[i],
        };
        size.copysign(greater[i] + excess[i])
    });
    let inner = each_lane(|i| nudged(greater[i] + (excess[i] - error[i]), -1));
    let outer = each_lane(|i| nudged(greater[i] + (excess[i] + error[i]), 1));
    agreed::<F>(isa, inner, outer)
});
