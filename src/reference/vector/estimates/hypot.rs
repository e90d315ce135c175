//! The vector form of hypot, as sqrt(a^2 + b^2).

use super::decide;
use crate::reference::simd::{HalfFormat, Isa, LANES, MAGNITUDE, each_lane};
use crate::reference::vector::driver::{LaneOperands, VectorForm, vector_form};

vector_form!(Hypot, DEFERS, |isa, x| match x.gap::<F>().abs() {
    // The operands' ratio r is under 2^-7, so the result exceeds the greater by under r^2 / 2 = 2^-15 of it.
    // Half a step is over 2^-12 of it.
    8.. => each_lane(|i| (x.a_bits & MAGNITUDE).max(x.b_bits[i] & MAGNITUDE)),
    // The squares of bf16 can leave f32's range, so this is the plain reference's own f64 formula.
    _ if F::HAS_F32_RANGE => each_lane(|i| {
        let a = f64::from(x.a);
        let b = f64::from(x.b[i]);
        F::round((a * a + b * b).sqrt())
    }),
    // The squares have 22 bits, and are exact. The root halves the sum's rounding to 0.5 units, and adds 0.5
    // of its own. That makes 1 unit, and 2 are allowed.
    _ => decide::<F>(isa, each_lane(|i| (x.a * x.a + x.b[i] * x.b[i]).sqrt()), 2),
});
