//! Chooses the directed set of a mixed signature, from the range that the sweep has.
//!
//! Each draw gives every operand a value. Its group then has that value of the last operand, and 127 others near it.
//!
//! | draws | how many |
//! | --- | --- |
//! | one operand takes every value, or 65,536 that are evenly spaced, and the others are ordinary | 65,536 for each operand |
//! | two operands take every pair of special values, and the others are ordinary | up to 400 for each pair |
//! | all operands are special: in every combination, or in seeded ones if those are too many | up to 16,384 |
//! | each operand is special one time in four, and otherwise ordinary | 16,384 |
//! | operands repeat the magnitude of an earlier one, or are a step from it, so that terms cancel | 65,536 |
//! | all are ordinary, which is from 2^-4 to 2^4 in magnitude | 131,072 |
//! | all are from 2^-16 to 2^16 | 65,536 |
//! | all are any pattern | 32,768 |

use std::ops::Range;

use rayon::prelude::*;

use super::groups::{GROUP_INPUTS, Group};
use super::pool::Pool;
use crate::float::Format;
use crate::hash::mix;
use crate::reference::{MOST_OPERANDS, OperandBits};

const EVERY_VALUE: u64 = 1 << 16;
const ALL_SPECIAL: u64 = 1 << 14;
const SOME_SPECIAL: u64 = 1 << 14;
const CANCELLING: u64 = 1 << 16;
const ALL_ORDINARY: u64 = 1 << 17;
const ALL_MODERATE: u64 = 1 << 16;
const ANYWHERE: u64 = 1 << 15;
/// The lanes of a 32-bit operand are at most this far apart, so that a group of f32 spans one binade.
const GREATEST_STRIDE: u64 = (1 << 16) - 1;

/// What one draw aims at.
#[derive(Clone, Copy)]
enum Aim {
    EveryValueOf(usize),
    SpecialPair { first: usize, second: usize },
    AllSpecial,
    SomeSpecial,
    Cancelling,
    Ordinary,
    Moderate,
    Anywhere,
}

/// No operand's runs may be empty.
pub(super) fn drawn_groups(formats: &[Format], patterns: &[Vec<Range<u64>>]) -> Vec<Group> {
    let pools: Vec<Pool> = formats.iter().zip(patterns).map(|(&format, runs)| Pool::new(format, runs)).collect();
    let specials = |place: usize| pools[place].special.len() as u64;
    let mut aims = Vec::new();
    for second in 0..pools.len() {
        aims.push((Aim::EveryValueOf(second), EVERY_VALUE));
        aims.extend((0..second).map(|first| (Aim::SpecialPair { first, second }, specials(first) * specials(second))));
    }
    aims.extend([
        (Aim::AllSpecial, combinations(&pools).min(ALL_SPECIAL)),
        (Aim::SomeSpecial, SOME_SPECIAL),
        (Aim::Cancelling, CANCELLING),
        (Aim::Ordinary, ALL_ORDINARY),
        (Aim::Moderate, ALL_MODERATE),
        (Aim::Anywhere, ANYWHERE),
    ]);
    let mut groups = Vec::new();
    for (&(aim, draws), salt) in aims.iter().zip(1u64..) {
        groups.par_extend((0..draws).into_par_iter().map(|turn| aim.draw(&pools, turn, mix(salt << 32 | turn))));
    }
    groups
}

/// How many ways there are to give each operand a special value.
fn combinations(pools: &[Pool]) -> u64 {
    pools.iter().map(|pool| pool.special.len() as u64).product()
}

impl Aim {
    /// `turn` counts the draws of this aim.
    fn draw(self, pools: &[Pool], turn: u64, seed: u64) -> Group {
        let mut operands = OperandBits::default();
        for (place, pool) in pools.iter().enumerate() {
            let random = mix(seed.wrapping_add(place as u64));
            let chance = mix(random);
            operands[place] = match self {
                Self::EveryValueOf(own) if own == place => pool.in_turn(turn, EVERY_VALUE, random),
                Self::SpecialPair { first, .. } if first == place => pool.special(turn),
                Self::SpecialPair { first, second } if second == place => {
                    pool.special(turn / pools[first].special.len() as u64)
                }
                Self::AllSpecial if combinations(pools) <= ALL_SPECIAL => {
                    pool.special(turn / combinations(&pools[..place]))
                }
                Self::AllSpecial => pool.special(random),
                Self::SomeSpecial if chance.is_multiple_of(4) => pool.special(random),
                Self::Cancelling if place > 0 && chance.is_multiple_of(2) => {
                    let earlier = (chance >> 8) as usize % place;
                    pool.near(pools[earlier].format.decode(operands[earlier]), random)
                }
                Self::Moderate => pool.pick(&pool.moderate, random),
                Self::Anywhere => pool.pick(&pool.all, random),
                _ => pool.pick(&pool.ordinary, random),
            };
        }
        let last = pools.len() - 1;
        // These aim at one value of the last operand, and so take its nearest neighbours.
        let is_close = matches!(self, Self::Cancelling | Self::AllSpecial | Self::SomeSpecial)
            || matches!(self, Self::SpecialPair { second, .. } if second == last);
        pools[last].group_around(operands, last, is_close)
    }
}

impl Pool {
    /// The group that has these operands. This is the pool of the last, which is in this place.
    fn group_around(&self, mut operands: OperandBits, last: usize, is_close: bool) -> Group {
        let bits = operands[last];
        let top_bit = bits & self.format.sign_bit();
        let run = self.all.iter().find(|run| run.contains(&bits)).expect("a drawn value is in range");
        let run = run.start.max(top_bit)..run.end.min(top_bit + self.format.sign_bit());
        let widest = if self.format.bits < 32 || is_close { 1 } else { (run.end - run.start) / GROUP_INPUTS };
        // An odd stride changes the low bits from lane to lane.
        let stride = (widest.saturating_sub(1) | 1).min(GREATEST_STRIDE);
        operands[last] = match stride {
            1 => bits - bits % GROUP_INPUTS,
            _ => {
                let lanes_after = (run.end - 1 - bits) / stride;
                let lane = (GROUP_INPUTS / 2).max((GROUP_INPUTS - 1).saturating_sub(lanes_after));
                bits - lane.min((bits - run.start) / stride) * stride
            }
        };
        Group {
            first: std::array::from_fn::<_, MOST_OPERANDS, _>(|place| operands[place] as u32),
            stride: stride as u32,
        }
    }
}
