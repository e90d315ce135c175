//! A one-operand reference given as a formula, such as `x * sigmoid(1.702 * x)`.
//!
//! The value is enclosed in an interval, first in f64 and then at rising precisions, until the whole
//! interval rounds to one result. An input that no precision settles is reported, never guessed.

mod functions;
mod interval;
mod limit;
mod number;
mod parse;
mod precise;
#[cfg(test)]
mod tests;
mod tree;

use crate::Result;
use crate::float::power_of_two;

/// In bits. The third resolves a gate at bf16's least input, which lies 2^-133 of its value from a tie.
const PRECISIONS: [usize; 4] = [number::QUICK, 128, 384, 1024];
/// How narrow an enclosure should be, relative to its value, for errors in ULPs to be measured from it.
const CLOSE: f64 = power_of_two(-30);

pub struct Formula {
    root: tree::Node,
}

impl Formula {
    pub fn parse(text: &str) -> Result<Self> {
        let mut root = parse::parse(text)?;
        parse::rewrite(&mut root);
        Ok(Self { root })
    }

    /// An f64 near the true value at `x` that `round` takes to the same result; NaN where the formula is
    /// undefined; or `None` if that cannot be decided. `round` is monotone, to a format of at most 51 bits.
    pub fn evaluate(&self, x: f64, round: impl Fn(f64) -> u64) -> Option<f64> {
        let mut decided = None;
        for bits in PRECISIONS {
            let Some((low, high)) = self.root.value(&x.into(), bits).map(|value| value.f64_ends()) else { continue };
            if low.is_nan() {
                return Some(f64::NAN);
            }
            if round(low) == round(high) {
                decided = Some(low.midpoint(high));
                let width = (high - low) / CLOSE;
                let out_of_range = round(low.abs()) == round(f64::INFINITY) || round(width) == round(0.0);
                if width <= low.abs() || out_of_range {
                    break;
                }
            }
        }
        decided
    }
}
