//! A quantiser's pairs, as the driver sees them.

use std::ops::Range;

use super::Part;
use super::pairs::Pairs;
use super::pattern::Pattern;
use crate::sweep::Space;

/// The pairs, laid out in blocks of one length.
pub struct PairsInBlocks<'a> {
    pub pairs: &'a Pairs,
    pub block_len: usize,
}

impl Space for PairsInBlocks<'_> {
    type Call = Pattern;

    fn tiles(&self) -> u64 {
        self.pairs.tiles()
    }

    fn calls(&self, tile: u64, capacity: usize) -> impl Iterator<Item = Pattern> {
        Pattern::of_tile(self.pairs, tile, self.block_len, capacity)
    }

    fn counts_in(&self, tiles: &Range<u64>) -> Vec<u64> {
        let count = |part| tiles.clone().map(|tile| self.pairs.count(part, self.pairs.rows(tile))).sum();
        Part::BOTH.map(count).into()
    }
}
