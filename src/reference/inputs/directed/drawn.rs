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
use super::{MODERATE, ORDINARY};
use crate::float::Format;
use crate::hash::mix;
use crate::reference::inputs::runs::{count, holds, nth, within};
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

/// The values that one operand is drawn from. None of its lists is empty.
struct Pool<'a> {
    format: Format,
    all: &'a [Range<u64>],
    moderate: Vec<Range<u64>>,
    ordinary: Vec<Range<u64>>,
    /// The format's special values, and the ends of the range.
    special: Vec<u64>,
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
                Self::EveryValueOf(own) if own == place => pool.in_turn(turn, random),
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
                Self::Anywhere => pool.pick(pool.all, random),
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

impl<'a> Pool<'a> {
    fn new(format: Format, all: &'a [Range<u64>]) -> Self {
        // Every value of an integer is ordinary. A range that has none of some magnitudes stands in for them.
        let narrowed = |runs: &[Range<u64>], magnitudes| {
            let own = Some(within(runs, format, magnitudes)).filter(|own| format.is_float() && !own.is_empty());
            own.unwrap_or_else(|| runs.to_vec())
        };
        let moderate = narrowed(all, MODERATE);
        let ends = all.iter().flat_map(|run| [run.start, run.end - 1]);
        let mut special: Vec<u64> = format.special_values().into_iter().chain(ends).collect();
        special.retain(|&bits| holds(all, bits));
        special.sort_unstable();
        special.dedup();
        Self { format, all, ordinary: narrowed(&moderate, ORDINARY), moderate, special }
    }

    /// A seeded member of `runs`. Half the values of 32 bits have few digits, as exact results and ties need.
    fn pick(&self, runs: &[Range<u64>], random: u64) -> u64 {
        let bits = nth(runs, random % count(runs)).expect("it is below the count");
        let chance = mix(!random);
        let shortened = match self.format.is_float() {
            _ if self.format.bits < 32 || chance.is_multiple_of(2) => bits,
            true => bits & u64::MAX << ((chance >> 8) % u64::from(self.format.mantissa_bits() + 1)),
            false => self.format.round(self.format.decode(bits) / (1u64 << ((chance >> 8) % 32)) as f64),
        };
        if holds(runs, shortened) { shortened } else { bits }
    }

    fn special(&self, number: u64) -> u64 {
        self.special[(number % self.special.len() as u64) as usize]
    }

    /// In [`EVERY_VALUE`] turns, it gives every value, or one from each of that many equal parts.
    fn in_turn(&self, turn: u64, random: u64) -> u64 {
        let all = count(self.all);
        let position = turn * all / EVERY_VALUE + random % (all / EVERY_VALUE).max(1);
        nth(self.all, position).expect("it is below the count")
    }

    /// A value of either sign that has this magnitude or is a step from it, or an ordinary one if that is out of range.
    fn near(&self, value: f64, random: u64) -> u64 {
        let signed = if random & 1 == 0 { value } else { -value };
        let bits = self.format.round(signed).wrapping_add_signed([0, 0, 1, -1][(random >> 1) as usize % 4]);
        if holds(self.all, bits) { bits } else { self.pick(&self.ordinary, random) }
    }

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
