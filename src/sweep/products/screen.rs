//! Tells quickly which results of a grid are the correctly rounded product. Any other goes to the plain path.

use super::blocks::BLOCK_SIDE;
use crate::float::{Bits, power_of_two};
use crate::reference::Level;
use crate::reference::formula::{DotBound, Factor, Sums};
use crate::sweep::shaped::Verdicts;

const F64_MANTISSA_BITS: u32 = 52;
const F64_EXPONENT_MASK: u64 = 0x7ff << F64_MANTISSA_BITS;

/// What holds for every element of a block, as far as the extremes of its factors tell.
#[derive(Clone, Copy, PartialEq)]
pub enum Regime {
    Constrained,
    /// Any result that has been written passes.
    Open,
    Mixed,
}

impl Regime {
    /// Each element is the sum of `count` equal terms.
    pub fn of(bound: DotBound, left: &[Factor], right: &[Factor], count: f64) -> Self {
        let extreme = |all: &[Factor], pick: fn(f64, f64) -> f64| {
            let of = |part: fn(&Factor) -> f64| all.iter().map(part).reduce(pick).unwrap_or(0.0);
            Factor { value: of(|own| own.value.abs()), size: of(|own| own.size), reach: of(|own| own.reach) }
        };
        let [least, most] = [f64::min, f64::max].map(|pick| {
            let mut sums = Sums::default();
            sums.add(extreme(left, pick), extreme(right, pick), count);
            sums
        });
        let most_loss = bound.loss(Sums { size: least.size, ..most });
        let relative_loss = || {
            let doubt = |all: &[Factor]| all.iter().map(|own| own.reach / own.size).fold(1.0, f64::max);
            bound.loss(Sums { size: most.reach / (doubt(left) * doubt(right)), ..most })
        };
        let is_narrow = most_loss < 0.5 || relative_loss() < least.value / 2.0;
        match () {
            _ if bound.allowed(Sums { size: least.reach, ..least }).is_open => Self::Open,
            _ if is_narrow && !bound.allowed(Sums { size: least.size, ..most }).is_open => Self::Constrained,
            _ => Self::Mixed,
        }
    }
}

/// The constants of rounding to a result's format.
#[derive(Clone, Copy)]
pub struct Screen {
    level: Level,
    /// The magnitude that all greater ones round as.
    limit: f64,
    least_normal_bits: u64,
    dropped_bits: u32,
    sign_bit: u64,
    max_number: u64,
}

impl Screen {
    /// It is `None` for the formats that it does not serve.
    pub fn new(Verdicts { to, rounding, .. }: Verdicts) -> Option<Self> {
        let last_step = power_of_two(to.max_exponent() - to.mantissa_bits() as i32);
        (to.is_float() && to.has_nan() && to.has_negative_zero()).then(|| Self {
            level: Level::best(),
            limit: to.greatest_value() + if rounding.saturate { 0.0 } else { last_step },
            least_normal_bits: power_of_two(to.min_exponent()).to_bits(),
            dropped_bits: F64_MANTISSA_BITS - to.mantissa_bits(),
            sign_bit: to.sign_bit(),
            max_number: to.max_number(),
        })
    }

    /// Marks each result that is not `left` times its element of `right`, correctly rounded. Returns whether there is any.
    pub fn suspects<Element: Bits>(
        self,
        left: f64,
        right: &[f64],
        results: &[Element],
        suspects: &mut [bool; BLOCK_SIDE],
    ) -> bool {
        self.level.call(
            #[inline(always)]
            || {
                let mut any = false;
                for ((suspect, &right), &got) in suspects.iter_mut().zip(right).zip(results) {
                    *suspect = !self.is_rounded(left * right, got.into());
                    any |= *suspect;
                }
                any
            },
        )
    }

    #[inline(always)]
    fn is_rounded(self, value: f64, got: u64) -> bool {
        let size = if value.abs() < self.limit { value.abs() } else { self.limit };
        let least_normal = f64::from_bits(self.least_normal_bits);
        let binade = (if size > least_normal { size } else { least_normal }).to_bits() & F64_EXPONENT_MASK;
        // The last bit of this number is one step of the result, so adding it rounds, and leaves the count of steps.
        let rounder = binade + (u64::from(self.dropped_bits) << F64_MANTISSA_BITS);
        let steps = (size + f64::from_bits(rounder)).to_bits() - rounder;
        let want = steps + ((binade - self.least_normal_bits) >> self.dropped_bits);
        let magnitude = got & (self.sign_bit - 1);
        let has_its_sign = (want == 0) | (value.is_sign_negative() == (got != magnitude));
        let is_nan = magnitude as i64 > self.max_number as i64;
        value.is_nan() & is_nan | !value.is_nan() & (magnitude == want) & has_its_sign
    }
}
