//! Draws the values that rows, matrices and keys are made of, and the places of those that stand apart.

use std::ops::Range;

use super::lengths::SHORT;
use crate::float::power_of_two;
use crate::hash::mix;
use crate::reference::Signature;
use crate::reference::directed::Pool;
use crate::reference::runs::count;
use crate::{Error, Result};

/// Kernels order their products differently, so an operand that is not swept keeps to magnitudes that cannot overflow.
const GREATEST_UNSWEPT: f64 = 1e18;
/// A factor's exponent reaches this far on both sides, which is well beyond the range of f16.
const FACTOR_EXPONENT: usize = 32;

/// An operand of 32 bits gets this many evenly spaced values in place of all.
const MOST_VALUES: u64 = 1 << 16;

/// A pool for each operand, whose values in range are those of its axis.
pub fn pools(signature: Signature, axes: &[Vec<Range<u64>>]) -> Result<Vec<Pool>> {
    if let Some(place) = axes.iter().position(Vec::is_empty) {
        return Err(Error::Usage(format!("the range holds no value of `{}`", signature.interface.operands[place])));
    }
    Ok(signature.operands().zip(axes).map(|(own, runs)| Pool::new(own.format, runs)).collect())
}

/// How many values stand for all of a pool's.
pub fn turns(pool: &Pool) -> u64 {
    count(&pool.all).min(MOST_VALUES)
}

pub fn describe_turns(pool: &Pool) -> &'static str {
    if count(&pool.all) <= MOST_VALUES { "every value" } else { "65,536 evenly spaced values" }
}

/// The nearest finite value of the pool's format, or an ordinary one if that is out of range.
pub fn nearest(pool: &Pool, value: f64, seeded: &mut Seeded) -> u64 {
    let most = pool.format.greatest_value();
    pool.or_ordinary(pool.format.round(value.clamp(-most, most)), seeded.next())
}

/// A stream of seeded numbers.
pub struct Seeded(pub u64);

impl Seeded {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        mix(self.0)
    }

    pub fn below(&mut self, end: usize) -> usize {
        (self.next() % end as u64) as usize
    }

    pub fn one_of<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.below(all.len())]
    }

    /// It is nearly normal, with a variance of 1.
    pub fn normal(&mut self) -> f64 {
        let quarters = bytemuck::cast::<u64, [u16; 4]>(self.next());
        (quarters.into_iter().map(f64::from).sum::<f64>() / 65536.0 - 2.0) * 3f64.sqrt()
    }
}

/// What `b` is, beside `a`.
#[derive(Clone, Copy)]
pub enum Partner {
    Zero,
    /// It is so many steps from `a`, or from `-a`.
    Near {
        is_negated: bool,
        steps: i64,
    },
    Swamped,
    EightLess,
    Masked,
    Seeded,
}

pub const PARTNERS: [Partner; 10] = [
    Partner::Zero,
    Partner::Near { is_negated: true, steps: 0 },
    Partner::Near { is_negated: false, steps: 1 },
    Partner::Near { is_negated: false, steps: -1 },
    Partner::Near { is_negated: true, steps: 1 },
    Partner::Near { is_negated: true, steps: -1 },
    Partner::Swamped,
    Partner::EightLess,
    Partner::Masked,
    Partner::Seeded,
];

impl Partner {
    /// One that is out of range gives way to an ordinary value.
    pub fn beside(self, pool: &Pool, a: u64, seeded: &mut Seeded) -> u64 {
        let format = pool.format;
        let value = format.decode(a);
        let bits = match self {
            Self::Zero => 0,
            Self::Near { is_negated, steps } => {
                format.round(if is_negated { -value } else { value }).wrapping_add_signed(steps)
            }
            Self::Swamped => format.round(value / 512.0),
            Self::EightLess => format.round(value - 8.0),
            Self::Masked if format.has_infinity() => format.round(f64::NEG_INFINITY),
            Self::Masked => format.round(-format.greatest_value()),
            Self::Seeded => sampled(pool, seeded),
        };
        pool.or_ordinary(bits, seeded.next())
    }
}

/// Half of the values are ordinary.
pub fn sampled(pool: &Pool, seeded: &mut Seeded) -> u64 {
    match seeded.below(8) {
        0 => pool.special(seeded.next()),
        1 => pool.pick(&pool.all, seeded.next()),
        2 | 3 => pool.pick(&pool.moderate, seeded.next()),
        _ => pool.pick(&pool.ordinary, seeded.next()),
    }
}

/// A value for an operand that is not swept, where the swept one has this value.
pub fn beside(pool: &Pool, swept: f64, seeded: &mut Seeded) -> u64 {
    let bits = match seeded.below(16) {
        0 => pool.near(swept, seeded.next()),
        1..5 => sampled(pool, seeded),
        _ => return pool.pick(&pool.ordinary, seeded.next()),
    };
    let size = pool.format.decode(bits).abs();
    if size.is_finite() && size > GREATEST_UNSWEPT { pool.pick(&pool.ordinary, seeded.next()) } else { bits }
}

/// A weight or an incoming gradient. It is never infinite or NaN, since that would spoil whole rows.
pub fn factor(pool: &Pool, seeded: &mut Seeded) -> u64 {
    match seeded.below(16) {
        0 => pool.or_ordinary(0, seeded.next()),
        1 => {
            let magnitude = power_of_two(seeded.below(2 * FACTOR_EXPONENT) as i32 - FACTOR_EXPONENT as i32);
            nearest(pool, magnitude * seeded.normal(), seeded)
        }
        2..4 => pool.pick(&pool.moderate, seeded.next()),
        _ => pool.pick(&pool.ordinary, seeded.next()),
    }
}

/// The ends of a long row come first, and then the columns on both sides of where a tile may end.
pub fn visited_column(length: usize, visit: usize, seeded: &mut Seeded) -> usize {
    match visit {
        _ if length <= SHORT => visit,
        0..2 => visit,
        2..4 => length + 1 - visit,
        4..12 => {
            let tile = [32, 256, 1024, 4096][visit / 2 - 2];
            ((length - 1) / tile * tile).max(1) - visit % 2
        }
        _ => seeded.below(length),
    }
}
