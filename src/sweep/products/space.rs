//! The tiles of a sweep of a product. A tile is one product of one shape.
//!
//! An input is an element of the result. Its number has the length in its high bits, and counts the elements of that
//! length in the others. Stored reports are compared input by input, so any change to the operands must change
//! [`ProductSpace::INPUT_SET`].

use std::ops::Range;

use super::factors::shape_of;
use super::patterns::{Pattern, Patterns, VISITED};
use crate::Result;
use crate::hash::mix;
use crate::reference::ProductFunction;
use crate::sweep::Space;
use crate::sweep::shaped::values::{Seeded, describe_turns, turns};
use crate::sweep::shaped::{MOST_CALL_BYTES, SHORT, Setup, describe_coverage};

pub const LENGTH_SHIFT: u32 = 34;

/// The patterns that every pair is tried in, each at about this length. Both lengths suit tensor cores.
const GRIDS: [(Pattern, usize); 2] = [(Pattern::Single, 8), (Pattern::Constant, 24)];
/// Beyond this length, every pair would take a CPU's kernel hours.
const LONGEST_FOR_PAIRS: usize = 128;
const LONGEST_GRID: usize = 1024;
/// So many pairs are tried even for a formula, or at a greater length.
const FEW_PAIRS: u64 = 1 << 22;
/// A grid's tile has about this many rows and columns.
const GRID_SIDE: usize = 4096;
/// A call whose results go to the host has about this many rows of a grid.
const BAND_ROWS: usize = 256;
/// If not every pair is tried, every value meets this many seeded ones in each tile.
const PARTNERS: usize = 64;
/// A grid of at least this many elements is summed up block by block.
const LEAST_IN_BLOCKS: usize = 1 << 20;

/// The sizes of a sampled product lie on both sides of the edges of common tiles.
const SIZES: [usize; 21] = [15, 16, 17, 24, 31, 32, 33, 40, 48, 63, 64, 65, 96, 100, 127, 128, 129, 136, 255, 256, 257];
const FIRST_OF_MANY_ROWS: usize = 4;
/// Libraries have other kernels for a few rows or columns.
const THIN_SIZES: [usize; 10] = [1, 1, 1, 2, 3, 4, 5, 7, 8, 9];
/// Their fastest kernels need every size to be a multiple of this.
const ALIGNED: usize = 8;
const ALIGNED_SIZES: [usize; 4] = [16, 64, 128, 256];
/// Each is tried at one length. The longest sides are more than a CUDA grid has blocks in its second dimension.
const LARGE: [Sizes; 8] = [
    Sizes { rows: 70_001, columns: 3, length: 16 },
    Sizes { rows: 3, columns: 70_001, length: 16 },
    Sizes { rows: 1025, columns: 1023, length: 64 },
    Sizes { rows: 4097, columns: 40, length: 64 },
    Sizes { rows: 40, columns: 4097, length: 64 },
    Sizes { rows: 512, columns: 512, length: 1024 },
    Sizes { rows: 257, columns: 8, length: 16384 },
    Sizes { rows: 8, columns: 257, length: 16384 },
];
/// Any other sampled product is made smaller, if it can be, until its arrays take no more than this.
const SAMPLED_BYTES: usize = 6 << 20;

#[derive(Clone, Copy, PartialEq)]
pub struct Sizes {
    pub rows: usize,
    pub columns: usize,
    pub length: usize,
}

/// The values of a grid's rows, or of its columns.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Every { first_turn: u64 },
    Seeded,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Series {
    /// Each row and each column is one value in this pattern.
    Grid { pattern: Pattern, sides: [Side; 2] },
    /// The rows have every pattern, and seeded values.
    Sampled,
    /// Each row is a single product of ordinary values, in another place of a long inner dimension.
    Visiting,
}

#[derive(Clone, Copy)]
pub struct Tile {
    pub series: Series,
    pub rows: usize,
    pub columns: usize,
    pub length: usize,
    pub first_input: u64,
}

/// The part of a tile that a subject gets at once.
#[derive(Clone)]
pub struct Call {
    pub tile: Tile,
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

impl Tile {
    pub fn inputs(&self) -> Range<u64> {
        self.first_input..self.input_at(self.rows, 0)
    }

    #[inline(always)]
    pub fn input_at(&self, row: usize, column: usize) -> u64 {
        self.first_input + (row * self.columns + column) as u64
    }

    /// Whether it has every pair of so many values that its elements are summed up block by block.
    pub fn has_blocks(&self) -> bool {
        let has_pairs = matches!(self.series, Series::Grid { sides, .. } if !sides.contains(&Side::Seeded));
        has_pairs && self.rows * self.columns >= LEAST_IN_BLOCKS
    }

    /// A call of just this input, which must be one of its own.
    pub fn element(&self, input: u64) -> Call {
        let index = (input - self.first_input) as usize;
        let [row, column] = [index / self.columns, index % self.columns];
        Call { tile: *self, rows: row..row + 1, columns: column..column + 1 }
    }
}

pub struct ProductSpace {
    pub patterns: Patterns,
    pub lengths: Vec<usize>,
    pub multiple_of: usize,
    tiles: Vec<Tile>,
    has_every_pair: bool,
}

impl ProductSpace {
    pub const INPUT_SET: &str = "products-1";

    pub fn new(function: &ProductFunction, setup: &Setup) -> Result<Self> {
        let patterns = Patterns::new(function, setup.range.as_ref())?;
        let multiple_of = setup.lengths.multiple_of;
        let least = |length| Sizes { rows: multiple_of, columns: multiple_of, length };
        let lengths = setup.lengths.fitting(|length| least(length).bytes(function) <= MOST_CALL_BYTES)?;
        let pairs = turns(&patterns.pools[0]) * turns(&patterns.pools[1]);
        let is_cheap = function.is_plain() && lengths[0] <= LONGEST_FOR_PAIRS;
        let has_every_pair = is_cheap || setup.is_exhaustive || pairs <= FEW_PAIRS;
        let mut space = Self { patterns, lengths, multiple_of, tiles: Vec::new(), has_every_pair };

        for length in space.lengths.clone() {
            for sizes in space.sampled_sizes(length) {
                space.add(Series::Sampled, space.shrunk(function, sizes));
            }
            for large in LARGE {
                if space.length_near(large.length) == length {
                    space.add(Series::Sampled, space.shrunk_to(MOST_CALL_BYTES, function, Sizes { length, ..large }));
                }
            }
            if length > SHORT {
                space.add(Series::Visiting, space.shrunk(function, Sizes { rows: VISITED, columns: ALIGNED, length }));
            }
            for (pattern, wanted) in GRIDS {
                if space.grid_length(wanted) == Some(length) {
                    space.add_grid(function, pattern, length);
                }
            }
        }
        Ok(space)
    }

    /// The first length that reaches this one, or else the last.
    pub fn length_near(&self, wanted: usize) -> usize {
        self.lengths[self.lengths.partition_point(|&own| own < wanted).min(self.lengths.len() - 1)]
    }

    fn grid_length(&self, wanted: usize) -> Option<usize> {
        let short = &self.lengths[..self.lengths.partition_point(|&own| own <= LONGEST_FOR_PAIRS)];
        let nearest = short.iter().find(|&&own| own >= wanted).or(short.last());
        nearest.or(self.lengths.first().filter(|&&own| own <= LONGEST_GRID)).copied()
    }

    fn sampled_sizes(&self, length: usize) -> Vec<Sizes> {
        let seeded = &mut Seeded(mix(length as u64));
        let mut of = |rows: &[usize], columns: &[usize]| Sizes {
            rows: seeded.one_of(rows),
            columns: seeded.one_of(columns),
            length,
        };
        let mut all = vec![of(&SIZES[FIRST_OF_MANY_ROWS..], &SIZES)];
        let thin: [[&[usize]; 2]; 3] = [[&THIN_SIZES, &SIZES], [&SIZES, &THIN_SIZES], [&THIN_SIZES, &THIN_SIZES]];
        // A short list of lengths gets more shapes at each.
        if self.lengths.len() < SIZES.len() {
            all.extend([of(&[1], &SIZES), of(&SIZES, &[1])]);
            all.extend(thin.map(|[rows, columns]| of(rows, columns)));
            all.extend([31, 65, 129, 257].map(|odd| of(&[odd], &[odd])));
        } else {
            let [rows, columns] = thin[mix(!(length as u64)) as usize % thin.len()];
            all.push(of(rows, columns));
        }
        all.extend(length.is_multiple_of(ALIGNED).then(|| of(&ALIGNED_SIZES, &ALIGNED_SIZES)));
        all
    }

    /// These sizes as multiples of what they must be, and made smaller if their arrays are large.
    pub fn shrunk(&self, function: &ProductFunction, wanted: Sizes) -> Sizes {
        self.shrunk_to(SAMPLED_BYTES, function, wanted)
    }

    fn shrunk_to(&self, bytes: usize, function: &ProductFunction, wanted: Sizes) -> Sizes {
        let step = self.multiple_of;
        let [rows, columns] = [wanted.rows, wanted.columns].map(|own| own.next_multiple_of(step));
        let mut sizes = Sizes { rows, columns, ..wanted };
        while sizes.bytes(function) > bytes && sizes.rows.max(sizes.columns) > step {
            let greater = if sizes.rows > sizes.columns { &mut sizes.rows } else { &mut sizes.columns };
            *greater = (*greater / step).div_ceil(2) * step;
        }
        sizes
    }

    fn band_rows(&self) -> usize {
        (BAND_ROWS / self.multiple_of).max(1) * self.multiple_of
    }

    /// The rows of a grid's tile after each of which a call ends, if its results go to the host.
    pub fn bands(&self, tile: &Tile) -> impl Iterator<Item = Range<usize>> + use<> {
        let (rows, each) = (tile.rows, if tile.has_blocks() { self.band_rows() } else { tile.rows });
        (0..rows).step_by(each).map(move |first| first..rows.min(first + each))
    }

    fn add_grid(&mut self, function: &ProductFunction, pattern: Pattern, length: usize) {
        let step = self.multiple_of;
        let turns = [0, 1].map(|operand| turns(&self.patterns.pools[operand]) as usize);
        // Each factor must fit, and so must the largest call that is not cut into bands.
        let fits = |side: usize| {
            let rows = self.band_rows().max(LEAST_IN_BLOCKS.div_ceil(side).min(side));
            let [wide, tall] = [[rows, side], [side, rows]].map(|[rows, columns]| Sizes { rows, columns, length });
            let factors = Sizes { rows: side, columns: side, length }.factor_bytes(function);
            side == step
                || [wide.bytes(function), tall.bytes(function), factors].iter().all(|&own| own <= MOST_CALL_BYTES)
        };
        let sides = (0..).map(|halvings| (GRID_SIDE >> halvings).max(1).next_multiple_of(step));
        let side = sides.into_iter().find(|&side| fits(side)).expect("the least side fits");
        let parts = |operand: usize| -> Vec<(Side, usize)> {
            let part = |first: usize| {
                (Side::Every { first_turn: first as u64 }, side.min((turns[operand] - first).next_multiple_of(step)))
            };
            (0..turns[operand]).step_by(side).map(part).collect()
        };
        let seeded = vec![(Side::Seeded, PARTNERS.next_multiple_of(step).min(side))];
        let crossed = match self.has_every_pair {
            true => vec![[parts(0), parts(1)]],
            false => vec![[parts(0), seeded.clone()], [seeded, parts(1)]],
        };
        for [lefts, rights] in crossed {
            for (&(left, rows), &(right, columns)) in
                lefts.iter().flat_map(|own| rights.iter().map(move |it| (own, it)))
            {
                self.add(Series::Grid { pattern, sides: [left, right] }, Sizes { rows, columns, length });
            }
        }
    }

    fn add(&mut self, series: Series, Sizes { rows, columns, length }: Sizes) {
        let last = self.tiles.last().filter(|last| last.length == length);
        let first_input = last.map_or((length as u64) << LENGTH_SHIFT, |last| last.inputs().end);
        self.tiles.push(Tile { series, rows, columns, length, first_input });
    }

    pub fn all_tiles(&self) -> &[Tile] {
        &self.tiles
    }

    /// The tile that has this input, if it is one of the sweep's.
    pub fn tile_of(&self, input: u64) -> Option<&Tile> {
        let tile = self.tiles.get(self.tiles.partition_point(|tile| tile.inputs().end <= input))?;
        tile.inputs().contains(&input).then_some(tile)
    }

    /// Says where every pair was tried, and where only a sample.
    pub fn describe(&self) -> String {
        let mut whole: Vec<usize> = GRIDS.into_iter().flat_map(|(_, wanted)| self.grid_length(wanted)).collect();
        whole.dedup();
        let [left, right] = [0, 1].map(|operand| describe_turns(&self.patterns.pools[operand]));
        let what = match self.has_every_pair {
            true => format!("{left} of a with {right} of b"),
            false => {
                format!("{left} of a, and {right} of b, with a sample of the other (--exhaustive tries all pairs)")
            }
        };
        describe_coverage(&what, &whole, &self.lengths)
    }
}

impl Sizes {
    pub fn bytes(self, function: &ProductFunction) -> usize {
        shape_of(function, self.rows, self.columns, self.length).bytes(function.shaped.signature)
    }

    fn factor_bytes(self, function: &ProductFunction) -> usize {
        let [left, right] = function.factor_formats().map(|format| format.storage_bits() as usize / 8);
        self.length * (self.rows * left + self.columns * right)
    }
}

impl Space for ProductSpace {
    type Call = Call;

    fn tiles(&self) -> u64 {
        self.tiles.len() as u64
    }

    /// A tile that has more elements than the `capacity` is cut into bands.
    fn calls(&self, tile: u64, capacity: usize) -> impl Iterator<Item = Call> {
        let tile = self.tiles[tile as usize];
        let is_whole = tile.rows * tile.columns <= capacity;
        let bands = self.bands(&tile).filter(move |_| !is_whole).chain(is_whole.then_some(0..tile.rows));
        bands.map(move |rows| Call { tile, rows, columns: 0..tile.columns })
    }

    fn counts_in(&self, tiles: &Range<u64>) -> Vec<u64> {
        let tiles = &self.tiles[tiles.start as usize..tiles.end as usize];
        vec![tiles.iter().map(|tile| (tile.rows * tile.columns) as u64).sum()]
    }
}
