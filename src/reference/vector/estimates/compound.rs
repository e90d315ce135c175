//! The vector form of compound, which is [`pow`](super::pow)'s with log2(1 + a) for its logarithm.
//!
//! That logarithm can be far smaller than any of pow's, and in bf16 its tail would underflow f32. So a tiny one is
//! multiplied by [`SCALE`], and `b` is divided by it. Both steps are exact, so pow's error budget holds as it is.

use super::pow::{SplitLogarithm, magnitudes};
use crate::float::power_of_two;
use crate::reference::simd::{HalfFormat, Isa, LANES, each_lane};
use crate::reference::vector::driver::{DEFERRED, LaneOperands, VectorForm};

const SCALE: f64 = power_of_two(64);
/// 2 to a power below this rounds to 1, because the nearest tie is 2^-12 from 1.
const NEGLIGIBLE_POWER: f32 = power_of_two(-16) as f32;

pub struct Compound;

#[derive(Clone, Copy, Default)]
pub struct Growth {
    /// log2(1 + a), divided by `b_factor`.
    log: SplitLogarithm,
    b_factor: f32,
    /// A `b` of less magnitude gives 1.
    least_b: f32,
}

impl VectorForm for Compound {
    const DEFERS: bool = true;
    type Constants = Growth;

    fn constants<F: HalfFormat>(input: u64) -> Growth {
        let log = pxfm::f_log2p1(F::FORMAT.decode(input >> 16));
        let scale = if log.abs() * SCALE < 1.0 { SCALE } else { 1.0 };
        Growth {
            log: SplitLogarithm::of(log * scale),
            b_factor: scale.recip() as f32,
            least_b: NEGLIGIBLE_POWER / log.abs() as f32,
        }
    }

    #[inline(always)]
    fn lanes<F: HalfFormat>(isa: impl Isa, x: &LaneOperands, growth: Growth) -> [u16; LANES] {
        match () {
            _ if x.a < -1.0 => [F::FORMAT.nan() as u16; LANES],
            _ if x.a == -1.0 => [DEFERRED; LANES],
            _ if x.b[LANES - 1].abs() < growth.least_b => [F::ONE; LANES],
            _ => magnitudes::<F>(isa, &each_lane(|i| x.b[i] * growth.b_factor), growth.log),
        }
    }
}
