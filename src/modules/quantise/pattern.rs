//! Lays pairs out in blocks.
//!
//! Each greatest element gets a row of blocks, and is in each position of them in turn. First come blocks in which all
//! else is zero, so that only the greatest can give the right scale. Then comes one in which the greatest's negative
//! cancels it, which a subject may take for empty. In the rest, the other positions take the other elements one after
//! another. A row ends with its last elements, so that the very end of an array is judged whatever the range is.
//! A row of long blocks has its greatest element only at the ends of a block and in some seeded positions.
//!
//! The greatest elements of one call are neighbours, and most have the same scale. A subject that mixed up its blocks
//! would pass on those. So *bystanders* stand among them: blocks of some other magnitude, which are not judged. Two in
//! each row are a few binades away, since a narrow range has only one scale. The others come from the range.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Part;
use super::pairs::Pairs;
use super::recipe::SATURATING;
use crate::hash::mix;
use crate::subject::blocks::{Blocks, magnitude};
use crate::sweep::Space;

/// The label's name for these blocks. Change it whenever they change, so that `diff` does not compare rows across that.
pub const INPUT_SET: &str = "blocks-2";

/// About one block in this many is a bystander.
const BYSTANDER_ODDS: u64 = 8;
/// Two bystanders are this many times greater and less than a tile's last row. A tile spans at most two binades.
const FAR: f64 = 16.0;
/// A row has the greatest element among zeros in every position of a block of up to this length.
const LONGEST_SHORT_BLOCK: usize = 128;
/// The fewest blocks of zeros and the greatest element that a row has. The far bystanders stand among the first three.
const FEWEST_LONE_BLOCKS: usize = 3;
/// The position of the greatest element in the first and in the last block of a row.
pub const POSITION_AT_ENDS: usize = 0;
/// What a row's `detail` calls the block in which the greatest element's negative cancels it.
pub const CANCELLING_BLOCK: &str = "a block whose sum is zero";

/// This is a NaN in every format of scales, if each byte has it, and so is wrong even for a block of zeros.
pub const NAN_SCALE: u8 = 0xff;
/// This is wrong for an infinity, for a NaN, and for the great values that share their tile.
pub const TINY_SCALE: u8 = 0x05;
/// Any byte is some element's right code, so calls take turns.
const CODE_FILLS: [u8; 3] = [0x05, 0x0a, 0xc3];

pub fn is_long(block_len: usize) -> bool {
    block_len > LONGEST_SHORT_BLOCK
}

/// Whether every row has its greatest element among zeros in this position.
pub fn is_always_tried(block_len: usize, position: usize) -> bool {
    !is_long(block_len) || position == 0 || position == block_len - 1
}

/// The positions that the greatest element takes in one block after another, without end.
fn positions_in_turn(block_len: usize, seed: u64) -> impl Iterator<Item = usize> {
    (0..).map(move |turn: usize| match turn {
        _ if !is_long(block_len) => turn % block_len,
        0 => 0,
        1 => block_len - 1,
        _ => mix(!seed ^ turn as u64) as usize % block_len,
    })
}

/// The blocks of one call.
#[derive(Default)]
pub struct Pattern {
    pub blocks: Blocks,
    pub block_len: usize,
    /// For each block of a row, the position of its greatest element. A bystander has none.
    pub positions: Vec<Option<usize>>,
    /// How many different positions the greatest element takes among zeros.
    pub lone_positions: usize,
    /// The index of the block whose sum is zero.
    pub cancelling: usize,
    /// For each block of a row, the pairs that it has in the row of the tile's last element.
    fullest: Vec<PairCount>,
}

#[derive(Clone, Copy)]
struct PairCount {
    pairs: u64,
    /// A row has all of those pairs if its greatest element has at least this magnitude.
    magnitude: i16,
}

impl Space for Pairs {
    type Call = Pattern;

    fn tiles(&self) -> u64 {
        self.tiles.len() as u64
    }

    fn calls(&self, tile: u64, capacity: usize) -> impl Iterator<Item = Pattern> {
        let mut rest = &self.tiles[tile as usize][..];
        std::iter::from_fn(move || {
            let mut pattern = Pattern::new(self, *rest.last()?, mix(rest[0].into()));
            let rows;
            (rows, rest) = rest.split_at(rest.len().min(capacity / pattern.blocks.width()));
            pattern.blocks.greatest = rows.to_vec();
            let are_finite = rows.iter().all(|&row| self.format.decode(row.into()).is_finite());
            pattern.blocks.per_block_fill = if are_finite { NAN_SCALE } else { TINY_SCALE };
            pattern.blocks.per_element_fill = CODE_FILLS[usize::from(rows[0]) % CODE_FILLS.len()];
            Some(pattern)
        })
    }

    fn counts_in(&self, tiles: &Range<u64>) -> Vec<u64> {
        let count = |part| tiles.clone().map(|tile| self.count(part, &self.tiles[tile as usize])).sum();
        Part::BOTH.map(count).into()
    }
}

impl Pattern {
    /// A pattern that has every element up to the magnitude of `most`. `seed` decides their positions.
    fn new(pairs: &Pairs, most: u16, seed: u64) -> Self {
        let Pairs { format, block_len, .. } = *pairs;
        let mut pattern = Self { block_len, ..Self::default() };
        let size = format.decode(most.into()).abs().min(format.decode(format.max_finite()));
        let [greater, less] = [size * FAR, size / FAR].map(|value| format.round_by(SATURATING, value) as u16);
        // Long blocks get about as many slots for this as the longest short ones do.
        let lone_blocks = (LONGEST_SHORT_BLOCK.pow(2) / block_len).clamp(FEWEST_LONE_BLOCKS, block_len);
        let mut positions = positions_in_turn(block_len, seed);
        for (turn, position) in positions.by_ref().take(lone_blocks).enumerate() {
            pattern.add_block(position, &mut std::iter::empty());
            // One far bystander has an odd index, and the other an even one.
            match turn {
                0 => pattern.add_bystander(greater),
                1 => {}
                2 => pattern.add_bystander(less),
                _ => pattern.maybe_add_bystander(pairs, seed),
            }
        }
        pattern.lone_positions = BTreeSet::from_iter(pattern.judged().map(|block| block.position)).len();
        pattern.add_cancelling_block();
        let elements: Vec<u16> = pairs.elements_beside(most).flatten().map(|bits| bits as u16).collect();
        let (elements, last) = elements.split_at(elements.len().saturating_sub(block_len - 1));
        let mut elements = std::iter::repeat_n(0, seed as usize % block_len).chain(elements.iter().copied()).peekable();
        while elements.peek().is_some() {
            pattern.add_block(positions.next().expect("they have no end"), &mut elements);
            pattern.maybe_add_bystander(pairs, seed);
        }
        // A row has an odd number of blocks. Then the calls' lengths are not all round, and a kernel's tail is tried too.
        if !pattern.positions.len().is_multiple_of(2) {
            pattern.add_block(block_len - 1, &mut std::iter::empty());
        }
        let zeros = std::iter::repeat_n(0, block_len - 1 - last.len());
        pattern.add_block(POSITION_AT_ENDS, &mut zeros.chain(last.iter().copied()));
        let count = |index| pattern.count_pairs(pairs, index, most);
        Self { fullest: (0..pattern.positions.len()).map(count).collect(), ..pattern }
    }

    /// Adds a block whose other positions take `elements`, and zeros when those run out.
    fn add_block(&mut self, position: usize, elements: &mut impl Iterator<Item = u16>) {
        for own in 0..self.block_len {
            if own == position {
                self.blocks.push_greatest();
            } else {
                self.blocks.push_paired(elements.next().unwrap_or(0));
            }
        }
        self.positions.push(Some(position));
    }

    /// The two elements are neighbours, so the sum is exactly zero in any order, and so is that of each vector.
    fn add_cancelling_block(&mut self) {
        self.blocks.push_greatest();
        self.blocks.push_negated();
        self.blocks.push_constant(0, self.block_len - 2);
        self.cancelling = self.positions.len();
        self.positions.push(Some(0));
    }

    fn maybe_add_bystander(&mut self, pairs: &Pairs, seed: u64) {
        let random = mix(seed ^ self.positions.len() as u64);
        if random.is_multiple_of(BYSTANDER_ODDS) {
            self.add_bystander(pairs.greatest[(random / BYSTANDER_ODDS) as usize % pairs.greatest.len()]);
        }
    }

    fn add_bystander(&mut self, element: u16) {
        self.blocks.push_constant(element, self.block_len);
        self.positions.push(None);
    }

    /// How many of the range's pairs a judged block has in the row of `greatest`. No two blocks count the same pair.
    #[inline(always)]
    pub fn pairs_in(&self, pairs: &Pairs, block: Block, greatest: u16) -> u64 {
        let fullest = self.fullest[block.index];
        let has_all = magnitude(greatest) >= fullest.magnitude;
        if has_all { fullest.pairs } else { self.count_pairs(pairs, block.index, greatest).pairs }
    }

    /// Each element is the own element of one slot. Only +0 is in many, and it counts in the first block.
    fn count_pairs(&self, pairs: &Pairs, index: usize, greatest: u16) -> PairCount {
        let own = self.blocks.elements[index * self.block_len..][..self.block_len].iter().copied();
        let own = own.filter(|&element| element != 0).chain((index == 0).then_some(0));
        let paired = own.filter(|&element| magnitude(element) <= magnitude(greatest) && pairs.has_element(element));
        PairCount { pairs: paired.clone().count() as u64, magnitude: paired.map(magnitude).max().unwrap_or(0) }
    }

    pub fn slots(&self, block: Block) -> Range<usize> {
        block.index * self.block_len..(block.index + 1) * self.block_len
    }

    /// The blocks of a row that are judged.
    pub fn judged(&self) -> impl Iterator<Item = Block> {
        self.positions.iter().enumerate().filter_map(|(index, &position)| Some(Block { index, position: position? }))
    }
}

/// One block of a row.
#[derive(Clone, Copy)]
pub struct Block {
    pub index: usize,
    /// The position of its greatest element.
    pub position: usize,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::float::{F16, row};
    use crate::modules::quantise::recipe::{Recipe, Scheme};

    fn pairs(range: &str) -> Pairs {
        let scheme = Scheme::plain(Recipe::MxFloor, row("e4m3"));
        Pairs::in_range(scheme, F16, Some(&range.parse().unwrap())).unwrap()
    }

    #[test]
    fn the_judged_blocks_hold_every_pair_and_nothing_greater() {
        for (range, block_len) in [
            ("a=0x00fd..0x0102", 32),
            ("a=0x7ffe..0x8001", 16),
            ("a=-3..-2.99,b=-2.995..0.1", 32),
            ("a=0x0100", 100),
            ("a=0x08fe..0x0901", 1001),
        ] {
            let mut pairs = pairs(range);
            pairs.block_len = block_len;
            let mut rows = Vec::new();
            for pattern in (0..pairs.tiles()).flat_map(|tile| pairs.calls(tile, 100_000)) {
                assert!(pattern.blocks.count() <= 100_000);
                assert_eq!([pattern.positions[0], *pattern.positions.last().unwrap()], [Some(POSITION_AT_ENDS); 2]);
                assert!(pairs.has_element(*pattern.blocks.elements.last().unwrap()));
                for &greatest in &pattern.blocks.greatest {
                    let element =
                        |block: Block, at: usize| pattern.blocks.element(greatest, block.index * block_len + at);
                    assert!(pattern.judged().all(|block| element(block, block.position) == greatest));
                    let tried = BTreeSet::from_iter(pattern.judged().map(|block| block.position));
                    assert!((0..block_len).all(|at| tried.contains(&at) || !is_always_tried(block_len, at)));

                    let held = pattern.judged().flat_map(|block| (0..block_len).map(move |at| element(block, at)));
                    let held = BTreeSet::from_iter(held.filter(|&bits| pairs.has_element(bits)));
                    let is_paired = |&bits: &u16| pairs.has_element(bits) && magnitude(bits) <= magnitude(greatest);
                    assert!(held.iter().copied().eq((0..=u16::MAX).filter(is_paired)), "{range} {greatest:#x}");
                    assert_eq!(held.len() as u64, pairs.count(Part::Codes, &[greatest]));
                    let counted: u64 = pattern.judged().map(|block| pattern.pairs_in(&pairs, block, greatest)).sum();
                    assert_eq!(counted, held.len() as u64);
                    rows.push(greatest);
                }
            }
            assert_eq!(rows, pairs.greatest);
        }
    }
}
