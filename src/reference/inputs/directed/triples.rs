//! The directed set of an op of three operands, for whatever range the sweep has.
//!
//! A tile is 16 pairs of `a` and `b`, each with every `c`. That alone meets all cancellation and every sticky addend,
//! so it remains to choose the pairs. A *cell* is a block of consecutive codes of `a` with one of `b`, and a block is a
//! binade unless the range is narrower. [`Scatter`] spreads the 16 pairs of each tile evenly over one cell.
//!
//! | tiles, in the order in which they are chosen | how many, without a range |
//! | --- | --- |
//! | special values and the ends of the range, with each other | under 300 |
//! | 0, 1, infinity and NaN of each sign, with each block of magnitudes from 2^-4 to 2^4 | 256 |
//! | products that are ties, that are subnormal, and that just overflow | 192 |
//! | both magnitudes from 2^-4 to 2^4 | 6 in each cell |
//! | both magnitudes from 2^-8 to 2^8 | 1 in each other cell |
//! | one magnitude from 2^-4 to 2^4, and the other from 2^-16 to 2^16 | 1 in every second cell that is left |
//! | cells all over the range | the rest, which meet each binade of each operand |
//!
//! The last four steps are repeated until the set is full. So a narrower range is covered more densely.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::sobol::{Point, part_of};
use super::{MODERATE, ORDINARY, TILE_INPUTS};
use crate::float::power_of_two;
use crate::hash::mix;
use crate::reference::{Numbering, Scatter};

/// How many tiles the set has, unless its range holds fewer.
pub const TRIPLE_TILES: usize = 4096;
const TILES_PER_AIM: usize = 64;
/// A range may hold no product of some kind, so the search for each kind ends after this many pairs.
const TRIES_PER_AIM: u64 = 1 << 17;

const VISITS_PER_ORDINARY_CELL: usize = 6;
const NEARLY_ORDINARY: Range<f64> = power_of_two(-8)..power_of_two(8);
const VISITS_ANYWHERE: u32 = 1024;
/// Some visits find no tile that is new and in range, so the rounds of visits need an end of their own.
const MOST_ROUNDS: u32 = 256;

/// The runs of codes that an operand has in range.
type Runs = [Range<u64>];

/// The scatter whose cells suit these runs of `a` and of `b`.
pub fn scatter_for(numbering: Numbering, a: &Runs, b: &Runs) -> Scatter {
    let binade_bits =
        numbering.signature.operand.mantissa_bits() - (numbering.signature.operand.bits - numbering.code_bits());
    let stride_bits = |runs: &Runs| {
        let longest = runs.iter().map(|run| run.end - run.start).fold(1, u64::max);
        longest.ilog2().min(binade_bits).saturating_sub(Scatter::ROW_BITS) as u8
    };
    Scatter { a_stride_bits: stride_bits(a), b_stride_bits: stride_bits(b) }
}

/// The numbers of the set's tiles, in rising order. Neither operand's runs may be empty.
pub fn triple_tiles(numbering: Numbering, a: &Runs, b: &Runs) -> Vec<u64> {
    let Scatter { a_stride_bits, b_stride_bits } = scatter_for(numbering, a, b);
    let a = Axis { numbering, operand: 0, runs: a, block_len: 1 << Scatter::ROW_BITS << a_stride_bits };
    let b = Axis { numbering, operand: 1, runs: b, block_len: 1 << Scatter::ROW_BITS << b_stride_bits };
    let is_in_range = |tile: u64| {
        let rows = (tile * TILE_INPUTS..(tile + 1) * TILE_INPUTS).step_by(numbering.codes_per_operand() as usize);
        rows.map(|input| numbering.codes(input)).any(|codes| a.holds(codes[0]) && b.holds(codes[1]))
    };
    let mut tiles = BTreeSet::new();
    for pair in special_pairs(a, b).into_iter().chain(aimed_pairs(a, b)).chain(even_pairs(a, b)) {
        let tile = numbering.input_with_codes(&[pair.a, pair.b, 0]) / TILE_INPUTS;
        if is_in_range(tile) && tiles.insert(tile) && tiles.len() == TRIPLE_TILES {
            break;
        }
    }
    tiles.into_iter().collect()
}

/// A code of `a` and one of `b`. A cell is named by its first pair.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Pair {
    a: u64,
    b: u64,
}

impl Pair {
    fn all(a: &[u64], b: &[u64]) -> Vec<Self> {
        a.iter().flat_map(|&a| b.iter().map(move |&b| Self { a, b })).collect()
    }
}

/// The codes that one operand has in range.
#[derive(Clone, Copy)]
struct Axis<'a> {
    numbering: Numbering,
    operand: usize,
    runs: &'a Runs,
    block_len: u64,
}

impl Axis<'_> {
    fn holds(self, code: u64) -> bool {
        self.runs.iter().any(|run| run.contains(&code))
    }

    fn value(self, code: u64) -> f64 {
        self.numbering.signature.operand.decode(self.numbering.operand_with_code(self.operand, code))
    }

    fn codes(self) -> Vec<u64> {
        self.runs.iter().cloned().flatten().collect()
    }

    /// The first code of each block that reaches into the range.
    fn blocks(self) -> Vec<u64> {
        let of_run = |run: &Range<u64>| run.start / self.block_len..run.end.div_ceil(self.block_len);
        self.runs.iter().flat_map(of_run).map(|block| block * self.block_len).collect()
    }

    fn blocks_within(self, magnitudes: &Range<f64>) -> Vec<u64> {
        self.blocks().into_iter().filter(|&first| self.is_within(magnitudes, first)).collect()
    }

    fn is_within(self, magnitudes: &Range<f64>, code: u64) -> bool {
        magnitudes.contains(&self.value(code).abs())
    }

    /// The codes of those of these bit patterns that are in range.
    fn codes_of(self, patterns: &[u64]) -> Vec<u64> {
        let codes = patterns.iter().map(|&bits| self.numbering.code_at_most(self.operand, bits));
        codes.filter(|&code| self.holds(code)).collect()
    }

    fn special_codes(self) -> Vec<u64> {
        let ends = self.runs.iter().flat_map(|run| [run.start, run.end - 1]);
        self.codes_of(&self.numbering.signature.operand.special_values()).into_iter().chain(ends).collect()
    }

    /// One seeded code from each block of ordinary magnitudes.
    fn ordinary_codes(self) -> Vec<u64> {
        self.blocks_within(&ORDINARY).into_iter().map(|first| first + mix(first) % self.block_len).collect()
    }
}

fn special_pairs(a: Axis, b: Axis) -> Vec<Pair> {
    let format = a.numbering.signature.operand;
    let shortcuts =
        [0, format.round(1.0), format.infinity(), format.nan()].map(|bits| [bits, bits | format.sign_bit()]);
    let shortcuts = shortcuts.as_flattened();
    let pairs = [
        Pair::all(&a.special_codes(), &b.special_codes()),
        Pair::all(&a.codes_of(shortcuts), &b.ordinary_codes()),
        Pair::all(&a.ordinary_codes(), &b.codes_of(shortcuts)),
        // Real libraries have rounded the sums of this product of two f16 values twice.
        vec![Pair { a: 0x520b, b: 0x00e9 }],
    ];
    pairs.concat()
}

/// Seeded pairs whose products are of each kind that is hard to get right.
fn aimed_pairs(a: Axis, b: Axis) -> Vec<Pair> {
    let a_codes = a.codes();
    let b_codes = b.codes();
    let seeded = |seed: u64| Pair { a: pick(&a_codes, (mix(seed) >> 32) as u32), b: pick(&b_codes, mix(seed) as u32) };
    let format = a.numbering.signature.operand;
    let binade = |bits: u64| bits >> format.mantissa_bits();
    let is_tie = |product: f64| product != 0.0 && format.round(product.next_down()) != format.round(product.next_up());
    let is_subnormal = |product| format.is_subnormal(format.round(product));
    // It overflows, but by so little that an addend can bring it back.
    let just_overflows = |product| binade(format.round(product / 2.0)) == binade(format.max_finite());
    let with_aim = |aim: &dyn Fn(f64) -> bool| {
        let is_met = |pair: &Pair| aim((a.value(pair.a) * b.value(pair.b)).abs());
        (1..=TRIES_PER_AIM).map(seeded).filter(is_met).take(TILES_PER_AIM).collect::<Vec<_>>()
    };
    [with_aim(&is_tie), with_aim(&is_subnormal), with_aim(&just_overflows)].concat()
}

/// One pair for each visit to a cell. With the other pairs of their tiles, they continue Sobol's sequence in each cell.
fn even_pairs(a: Axis, b: Axis) -> impl Iterator<Item = Pair> {
    let mut visits: HashMap<Pair, u32> = HashMap::new();
    visited_cells(a, b).map(move |cell| {
        let visit = visits.entry(cell).or_default();
        let point = Point::nth(*visit << Scatter::ROW_BITS, mix(cell.a << 16 | cell.b));
        *visit += 1;
        Pair { a: cell.a + part_of(point.a, a.block_len), b: cell.b + part_of(point.b, b.block_len) }
    })
}

fn visited_cells(a: Axis, b: Axis) -> impl Iterator<Item = Pair> {
    let cells_within = |magnitudes| Pair::all(&a.blocks_within(magnitudes), &b.blocks_within(magnitudes));
    let ordinary = cells_within(&ORDINARY);
    let is_within = |magnitudes, cell: &Pair| a.is_within(magnitudes, cell.a) && b.is_within(magnitudes, cell.b);
    let mut nearly_ordinary = cells_within(&NEARLY_ORDINARY);
    nearly_ordinary.retain(|cell| !is_within(&ORDINARY, cell));
    let mut half_ordinary = cells_within(&MODERATE);
    half_ordinary.retain(|cell| a.is_within(&ORDINARY, cell.a) || b.is_within(&ORDINARY, cell.b));
    // These lie as the black squares of a chessboard do, so of any two neighbours one is visited.
    half_ordinary.retain(|cell| (cell.a / a.block_len + cell.b / b.block_len).is_multiple_of(2));
    half_ordinary.retain(|cell| !is_within(&NEARLY_ORDINARY, cell));
    // Every cell gets its first visit before any gets its second.
    let later_visits = ordinary.repeat(VISITS_PER_ORDINARY_CELL - 1);
    let of_each_round = [ordinary, nearly_ordinary, half_ordinary, later_visits].concat();

    let a_blocks = a.blocks();
    let b_blocks = b.blocks();
    (0..MOST_ROUNDS).flat_map(move |round| {
        let places = round * VISITS_ANYWHERE..(round + 1) * VISITS_ANYWHERE;
        let points = places.map(|place| Point::nth(place, mix(1)));
        let anywhere = points.map(|point| Pair { a: pick(&a_blocks, point.a), b: pick(&b_blocks, point.b) });
        of_each_round.iter().copied().chain(anywhere).collect::<Vec<_>>()
    })
}

/// The item that lies this fraction of the way along a list.
fn pick(items: &[u64], fraction: u32) -> u64 {
    items[part_of(fraction, items.len() as u64) as usize]
}
