//! Makes the queries, the keys and the values of one head.
//!
//! The keys fall into a few *groups*, each with one key and one value. A query has its value `a` in one dimension, and
//! zeros in the others. In that dimension a key is a multiple of the *unit*, which is about `1 / scale`. So a score is
//! that multiple of `a`.

use std::fmt;

use super::space::{Call, Series};
use crate::Result;
use crate::float::{Bits, power_of_two};
use crate::hash::mix;
use crate::reference::Attention;
use crate::reference::directed::Pool;
use crate::sweep::InputRange;
use crate::sweep::arrays::with_element;
use crate::sweep::shaped::values::{self, Seeded, factor, nearest, sampled, visited_column};
use crate::sweep::shaped::{SHORT, ShapedArrays};

const GROUPS: usize = 16;
/// The first half of the groups lies in one run of keys, and the second half in the other.
const HALF: usize = GROUPS / 2;
/// A key that is far below has this multiple. At an ordinary `a`, its weight underflows f32.
const FAR_BELOW: f64 = -4096.0;
/// The multiple of the keys that do not stand apart.
const BESIDE_ONE_APART: [f64; 4] = [0.0, 0.0, 0.5, -1.0];
const SPREADS: [f64; 4] = [1.0, 1.0, 4.0, 0.25];

#[derive(Clone, Copy, PartialEq)]
pub enum Pattern {
    Equal,
    /// Each group but the first is one key, which stands apart in a dimension of its own.
    OneApart,
    Rising,
    FarBelow {
        is_first: bool,
    },
    /// The keys of one run are -inf.
    Masked {
        is_first: bool,
    },
    /// Every dimension of the queries and the keys has a seeded value.
    Ordinary,
}

impl Pattern {
    pub const WHOLE: [Self; 4] = [Self::Equal, Self::OneApart, Self::Rising, Self::FarBelow { is_first: true }];
    pub const SAMPLED: [Self; 8] = [
        Self::OneApart,
        Self::Ordinary,
        Self::Equal,
        Self::Masked { is_first: true },
        Self::Rising,
        Self::FarBelow { is_first: true },
        Self::Masked { is_first: false },
        Self::FarBelow { is_first: false },
    ];
}

/// Its lists have the bits of `dim` elements for each query, or for each group.
#[derive(Clone)]
pub struct Head {
    pub pattern: Pattern,
    pub queries: Vec<u32>,
    pub keys: Vec<u32>,
    pub values: Vec<u32>,
    /// The group of each key.
    pub group_of: Vec<u8>,
    /// The dimension that has each query's value.
    pub dimension_of: Vec<usize>,
}

pub struct Heads {
    /// There is one for each operand.
    pub pools: Vec<Pool>,
    dim: usize,
    unit: f64,
}

impl Heads {
    pub fn new(function: &Attention, range: Option<&InputRange>) -> Result<Self> {
        let signature = function.shaped.signature;
        let axes = range.cloned().unwrap_or_default().axes(&function.shaped.definition.name, signature)?;
        let unit = power_of_two(-function.scale.abs().log2().round().clamp(-100.0, 100.0) as i32);
        Ok(Self { pools: values::pools(signature, &axes)?, dim: function.dim, unit })
    }

    pub fn of(&self, call: &Call, head: usize) -> Head {
        let Self { ref pools, dim, .. } = *self;
        let seeded = &mut Seeded(mix(!call.input_at(head, 0)));
        let pattern = match call.series {
            Series::Whole(pattern) => pattern,
            Series::Sampled => Pattern::SAMPLED[(call.skipped + head) % Pattern::SAMPLED.len()],
        };
        let mut group_of = groups_of_keys(pattern, call.length, seeded);
        let order = renumbered(&mut group_of);
        let first_dimension = seeded.below(dim);
        let dimension_of_group =
            |group: usize| (first_dimension + if pattern == Pattern::OneApart { group } else { 0 }) % dim;

        let mut keys: Vec<u32> =
            (0..order.len() * dim).map(|_| nearest(&pools[1], seeded.normal(), seeded) as u32).collect();
        let beside = seeded.one_of(&BESIDE_ONE_APART);
        for (key, &group) in keys.chunks_exact_mut(dim).zip(&order) {
            if pattern == Pattern::OneApart {
                order.iter().for_each(|&other| key[dimension_of_group(other)] = self.key(beside, seeded));
            }
            if let Some(multiple) = pattern.multiple(group) {
                key[dimension_of_group(group)] = self.key(multiple, seeded);
            }
        }
        let values = (0..keys.len()).map(|at| self.value(at % dim, seeded)).collect();

        let mut queries = vec![0; call.queries * dim];
        let apart: Vec<usize> = order.iter().copied().filter(|&group| group > 0 || order.len() == 1).collect();
        // The last key stands apart for the first query, since a lost tail is the likeliest fault.
        let first_apart = apart.iter().position(|&own| own == order[group_of[call.length - 1] as usize]).unwrap_or(0);
        let dimension_of: Vec<usize> =
            (0..call.queries).map(|query| dimension_of_group(apart[(first_apart + query) % apart.len()])).collect();
        for (index, query) in queries.chunks_exact_mut(dim).enumerate() {
            if pattern == Pattern::Ordinary {
                let spread = seeded.one_of(&SPREADS);
                query.fill_with(|| nearest(&pools[0], spread * seeded.normal(), seeded) as u32);
            } else {
                query[dimension_of[index]] =
                    self.score(call, pattern, (call.skipped + head) * call.queries + index, seeded);
            }
        }
        Head { pattern, queries, keys, values, group_of, dimension_of }
    }

    fn key(&self, multiple: f64, seeded: &mut Seeded) -> u32 {
        let pool = &self.pools[1];
        let mask = pool.format.round(multiple);
        let is_masked = multiple.is_infinite() && pool.format.has_infinity();
        (if is_masked { pool.or_ordinary(mask, seeded.next()) } else { nearest(pool, multiple * self.unit, seeded) })
            as u32
    }

    /// One dimension in four has values of any size, and the others are ordinary.
    fn value(&self, dimension: usize, seeded: &mut Seeded) -> u32 {
        let pool = &self.pools[2];
        (if dimension % 4 == 3 { factor(pool, seeded) } else { nearest(pool, seeded.normal(), seeded) }) as u32
    }

    fn score(&self, call: &Call, pattern: Pattern, turn: usize, seeded: &mut Seeded) -> u32 {
        let pool = &self.pools[0];
        let turns = values::turns(pool);
        let bits = match (call.series, pattern) {
            (Series::Whole(_), _) => pool.in_turn(turn as u64 % turns, turns, seeded.next()),
            // Only a positive value leaves a mask as it is.
            (_, Pattern::Masked { .. }) => {
                nearest(pool, pool.format.decode(pool.pick(&pool.ordinary, seeded.next())).abs(), seeded)
            }
            // Such a score outweighs all other keys, or lets a key of zeros outweigh them.
            _ if turn.is_multiple_of(2) => {
                let sign = if pattern == Pattern::OneApart { 1.0 } else { seeded.one_of(&[1.0, -1.0]) };
                nearest(pool, sign * (12.0 + 4.0 * seeded.normal().abs()), seeded)
            }
            _ => sampled(pool, seeded),
        };
        bits as u32
    }
}

impl Pattern {
    /// The multiple of the unit that a group's key has in its dimension, unless it is seeded.
    fn multiple(self, group: usize) -> Option<f64> {
        Some(match self {
            Self::Ordinary => return None,
            Self::OneApart if group == 0 => return None,
            Self::Rising => (group + 1) as f64 / GROUPS as f64,
            Self::FarBelow { is_first } if (group < HALF) == is_first => FAR_BELOW,
            Self::Masked { is_first } if (group < HALF) == is_first => f64::NEG_INFINITY,
            _ => 1.0,
        })
    }
}

fn groups_of_keys(pattern: Pattern, length: usize, seeded: &mut Seeded) -> Vec<u8> {
    let groups: Vec<usize> = match pattern {
        Pattern::Equal | Pattern::Ordinary => (0..length).map(|_| seeded.below(GROUPS)).collect(),
        Pattern::Rising => (0..length).map(|key| ((key + 1) * GROUPS - 1) / length).collect(),
        Pattern::FarBelow { is_first } | Pattern::Masked { is_first } => {
            // Half of the time, only one key is not below. A whole tile is then masked, whatever its size.
            let above = if seeded.below(2) == 0 { 1 } else { 1 + seeded.below(length) };
            let split = if is_first { length - above } else { above };
            (0..length).map(|key| seeded.below(HALF) + if key < split { 0 } else { HALF }).collect()
        }
        Pattern::OneApart => {
            let mut groups = vec![0; length];
            for group in (1..GROUPS).rev() {
                let key = match group {
                    _ if length > SHORT => visited_column(length, group - 1, seeded),
                    1 => length - 1,
                    2 => 0,
                    _ => seeded.below(length),
                };
                groups[key] = group;
            }
            groups
        }
    };
    groups.into_iter().map(|group| group as u8).collect()
}

/// Numbers only the groups that have keys. Gives the first number of each.
fn renumbered(group_of: &mut [u8]) -> Vec<usize> {
    let mut is_used = [false; GROUPS];
    group_of.iter().for_each(|&group| is_used[group as usize] = true);
    let order: Vec<usize> = (0..GROUPS).filter(|&group| is_used[group]).collect();
    let numbers: [u8; GROUPS] = std::array::from_fn(|group| order.partition_point(|&own| own < group) as u8);
    group_of.iter_mut().for_each(|group| *group = numbers[*group as usize]);
    order
}

impl Head {
    pub fn dim(&self) -> usize {
        self.queries.len() / self.dimension_of.len()
    }

    pub fn query(&self, index: usize) -> &[u32] {
        &self.queries[index * self.dim()..][..self.dim()]
    }

    /// How many of the first so many keys each group has.
    pub fn counts(&self, keys: usize) -> Vec<f64> {
        let mut counts = vec![0.0; self.keys.len() / self.dim()];
        self.group_of[..keys].iter().for_each(|&group| counts[group as usize] += 1.0);
        counts
    }

    /// The element of a key that a query's value meets.
    pub fn key_for(&self, query: usize, key: usize) -> u64 {
        self.keys[self.group_of[key] as usize * self.dim() + self.dimension_of[query]].into()
    }

    /// Puts it in this place among the heads.
    pub fn write(&self, ShapedArrays { variables, arguments, .. }: &mut ShapedArrays, head: usize) {
        let dim = self.dim();
        for (place, all) in [&self.queries, &self.keys, &self.values].into_iter().enumerate() {
            with_element!(variables[place].bytes(), |Element| {
                let all: Vec<Element> = all.iter().map(|&bits| Element::truncate(bits.into())).collect();
                let elements: &mut [Element] = arguments.arrays[place].elements_mut();
                if place == 0 {
                    elements[head * all.len()..][..all.len()].copy_from_slice(&all);
                    continue;
                }
                let rows = elements[head * self.group_of.len() * dim..].chunks_exact_mut(dim);
                rows.zip(&self.group_of)
                    .for_each(|(row, &group)| row.copy_from_slice(&all[group as usize * dim..][..dim]));
            });
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let run = |is_first: bool| if is_first { "first" } else { "last" };
        match *self {
            Self::Equal => f.write_str("equal keys"),
            Self::OneApart => f.write_str("one key apart from the rest"),
            Self::Rising => f.write_str("rising keys"),
            Self::FarBelow { is_first } => write!(f, "the {} keys far below", run(is_first)),
            Self::Masked { is_first } => write!(f, "the {} keys masked", run(is_first)),
            Self::Ordinary => f.write_str("ordinary queries and keys"),
        }
    }
}
