//! Makes the operands that a tile stands for. Each row and each column has its own seed, so any part can be made alone.

use std::fmt;
use std::sync::Arc;

use super::factors::{Factors, Inner, Spike};
use super::space::{Call, Series, Side, Tile};
use crate::Result;
use crate::float::power_of_two;
use crate::hash::mix;
use crate::reference::directed::Pool;
use crate::reference::{Extent, ProductFunction};
use crate::sweep::InputRange;
use crate::sweep::shaped::SHORT;
use crate::sweep::shaped::values::{self, Partner, Seeded, beside, nearest, sampled, visited_column};

/// Each half of a sampled tile's inner dimension has this many groups.
const GROUPS_OF_HALF: usize = 8;
/// The small terms beside a large one are 2 to the power of minus this as large.
const SWAMPED_EXPONENTS: std::ops::Range<usize> = 6..22;
/// A single product visits this many places of a long inner dimension, among them its ends and those of its last tiles.
pub const VISITED: usize = 16;
/// In a sampled tile of at least [`IN_TURN`] rows, so many first ones are visits too.
const VISITS_OF_SAMPLE: usize = 2;

/// How a row of the left matrix is made from its value `a`.
#[derive(Clone, Copy, PartialEq)]
pub enum Pattern {
    Single,
    Constant,
    OneLarge,
    /// The second half is `-a`, or so many steps from it.
    Halves {
        steps: i64,
    },
    Ordinary,
}

/// The rows of a sampled tile have these patterns in turn.
const IN_TURN: [Pattern; 9] = [
    Pattern::Single,
    Pattern::Constant,
    Pattern::OneLarge,
    Pattern::Halves { steps: 1 },
    Pattern::Ordinary,
    Pattern::Single,
    Pattern::Halves { steps: 0 },
    Pattern::Ordinary,
    Pattern::Halves { steps: -1 },
];

pub struct Patterns {
    /// There is one for each operand.
    pub pools: Vec<Pool>,
    extents: Vec<Extent>,
}

impl Tile {
    /// The numbers of one operand's row or column, or of one element of a further operand.
    fn seeded(&self, operand: usize, index: usize) -> Seeded {
        Seeded(mix(mix(self.first_input ^ (operand as u64) << 60) ^ index as u64))
    }

    /// Whether a row is a single product that is sure to show if its place is lost.
    fn is_visit(&self, row: usize) -> bool {
        self.series == Series::Visiting
            || self.series == Series::Sampled && self.rows >= IN_TURN.len() && row < VISITS_OF_SAMPLE
    }

    pub fn pattern_of(&self, row: usize) -> Pattern {
        match self.series {
            _ if self.is_visit(row) => Pattern::Single,
            Series::Sampled | Series::Visiting => {
                IN_TURN[(row + mix(self.first_input) as usize % IN_TURN.len()) % IN_TURN.len()]
            }
            Series::Grid { pattern, .. } => pattern,
        }
    }

    /// In a grid, the first group has the values, and the second is zero.
    pub fn inner(&self) -> Arc<Inner> {
        let mut seeded = Seeded(mix(!self.first_input));
        let length = self.length;
        match self.series {
            Series::Grid { pattern: Pattern::Constant, .. } => Inner::new(vec![0; length], 1),
            Series::Grid { .. } => {
                let single = seeded.below(length);
                Inner::new((0..length).map(|place| u32::from(place != single)).collect(), 2)
            }
            Series::Sampled | Series::Visiting => {
                let mut group = 0;
                let group_at = |place: usize| {
                    // No two neighbours are in one group.
                    let in_half = group;
                    group = (group + 1 + seeded.below(GROUPS_OF_HALF - 1)) % GROUPS_OF_HALF;
                    (in_half + if place < length.div_ceil(2) { 0 } else { GROUPS_OF_HALF }) as u32
                };
                Inner::new((0..length).map(group_at).collect(), 2 * GROUPS_OF_HALF)
            }
        }
    }
}

impl Patterns {
    pub fn new(function: &ProductFunction, range: Option<&InputRange>) -> Result<Self> {
        let signature = function.shaped.signature;
        let axes = range.cloned().unwrap_or_default().axes(&function.shaped.definition.name, signature)?;
        Ok(Self { pools: values::pools(signature, &axes)?, extents: function.extents.clone() })
    }

    /// `inner` must be that of the call's tile.
    pub fn factors(&self, call: &Call, inner: Arc<Inner>) -> Factors {
        let Call { tile, rows, columns } = call;
        let groups = inner.counts.len();
        let [mut left, mut right] = [rows, columns].map(|own| vec![0; own.len() * groups]);
        let mut spikes = vec![None; rows.len()];
        for ((row, values), spike) in rows.clone().zip(left.chunks_exact_mut(groups)).zip(&mut spikes) {
            match tile.series {
                Series::Grid { sides, .. } => values[0] = self.of_grid(tile, sides, 0, row),
                _ if tile.is_visit(row) => *spike = Some(self.visit(tile, row)),
                _ => *spike = self.sampled_row(tile, row, values),
            }
        }
        for (column, values) in columns.clone().zip(right.chunks_exact_mut(groups)) {
            match tile.series {
                Series::Grid { sides, .. } => values[0] = self.of_grid(tile, sides, 1, column),
                _ => self.sampled_column(tile, column, values),
            }
        }
        let further = |place: usize| {
            let rows = if self.extents[place] == Extent::PerColumn { 0..1 } else { rows.clone() };
            let indices = rows.flat_map(|row| columns.clone().map(move |column| row * tile.columns + column));
            indices.map(|index| beside(&self.pools[place], 1.0, &mut tile.seeded(place, index))).collect()
        };
        let further = (ProductFunction::FIRST_FURTHER..self.pools.len()).map(further).collect();
        Factors { inner, left, right, spikes, further }
    }

    /// A side that has more rows than values ends with copies of its last.
    fn of_grid(&self, tile: &Tile, sides: [Side; 2], operand: usize, index: usize) -> u64 {
        let pool = &self.pools[operand];
        let Side::Every { first_turn } = sides[operand] else { return sampled(pool, &mut tile.seeded(operand, index)) };
        let turns = values::turns(pool);
        let turn = (first_turn + index as u64).min(turns - 1);
        pool.in_turn(turn, turns, mix(turn << 1 | operand as u64))
    }

    /// The first two visit the last place and the first.
    fn visit(&self, tile: &Tile, row: usize) -> Spike {
        let (pool, seeded) = (&self.pools[0], &mut tile.seeded(0, row));
        let place = match row {
            0 => tile.length - 1,
            1 => 0,
            // Those two are the visits 2 and 0 of a row.
            _ => visited_column(tile.length, if row == 2 { 1 } else { row }, seeded),
        };
        Spike { place, bits: pool.pick(&pool.ordinary, seeded.next()) }
    }

    fn sampled_row(&self, tile: &Tile, row: usize, values: &mut [u64]) -> Option<Spike> {
        let pool = &self.pools[0];
        let seeded = &mut tile.seeded(0, row);
        let pattern = tile.pattern_of(row);
        let scaled = |bits: u64, exponent: usize, seeded: &mut Seeded| match pool.format.decode(bits) {
            value if value.is_finite() && pool.format.is_float() => {
                nearest(pool, value * power_of_two(-(exponent as i32)), seeded)
            }
            _ => bits,
        };
        // A long sum of ordinary terms would overflow a narrow result.
        let smaller = if seeded.below(2) == 0 { 0 } else { seeded.below(tile.length.ilog2() as usize + 1) };
        let a = sampled(pool, seeded);
        match pattern {
            Pattern::Single => {}
            Pattern::Constant => values.fill(scaled(a, smaller, seeded)),
            Pattern::OneLarge => {
                let exponent = SWAMPED_EXPONENTS.start + seeded.below(SWAMPED_EXPONENTS.len());
                values.fill(if pool.format.is_float() {
                    scaled(a, exponent, seeded)
                } else {
                    nearest(pool, 1.0, seeded)
                });
            }
            Pattern::Halves { steps } => {
                let a = scaled(a, smaller, seeded);
                values[..GROUPS_OF_HALF].fill(a);
                values[GROUPS_OF_HALF..].fill(Partner::Near { is_negated: true, steps }.beside(pool, a, seeded));
            }
            Pattern::Ordinary => values.fill_with(|| scaled(ordinary(pool, seeded), smaller / 2, seeded)),
        }
        let place = match seeded.below(VISITED) {
            visit if tile.length > SHORT => visited_column(tile.length, visit, seeded),
            0 | 1 => 0,
            2..6 => tile.length - 1,
            _ => seeded.below(tile.length),
        };
        matches!(pattern, Pattern::Single | Pattern::OneLarge).then_some(Spike { place, bits: a })
    }

    /// Half of the columns are constant.
    fn sampled_column(&self, tile: &Tile, column: usize, values: &mut [u64]) {
        let pool = &self.pools[1];
        let seeded = &mut tile.seeded(1, column);
        if seeded.below(2) == 0 {
            values.fill(sampled(pool, seeded))
        } else {
            values.fill_with(|| ordinary(pool, seeded))
        }
    }
}

fn ordinary(pool: &Pool, seeded: &mut Seeded) -> u64 {
    let spread = if pool.format.is_float() { 1.0 } else { 32.0 };
    nearest(pool, spread * seeded.normal(), seeded)
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Single => "a single product: a in one place of the row, and 0 elsewhere",
            Self::Constant => "a constant row",
            Self::OneLarge => "one large product among small ones",
            Self::Halves { steps: 0 } => "halves that cancel",
            Self::Halves { .. } => "halves that nearly cancel",
            Self::Ordinary => "an ordinary row",
        })
    }
}
