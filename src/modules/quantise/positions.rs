//! Tries a greatest element in every position of a long block.
//!
//! That takes as many blocks as a block has elements, which is too many for every row. So each row of long blocks has
//! only a few positions, and a few greatest elements of each sign, the *scouts*, share all positions among them.

use std::ops::Range;

use super::pattern::{NAN_SCALE, is_long};
use super::recipe::Scheme;
use super::row::scales_in;
use crate::Result;
use crate::float::Format;
use crate::subject::blocks::{BlockSubject, Blocks, MAX_SLOTS, SIGN};

/// Each sign has up to this many scouts. They are in different tiles, so their calls are made side by side.
const SCOUTS_OF_A_SIGN: usize = 8;
/// The scouts are near this magnitude, where no waiver of tiny or huge blocks is likely to hide what they find.
const ORDINARY: f64 = 16.0;

pub struct Scout {
    pub greatest: u16,
    positions: Range<usize>,
}

/// The scale of a block that has a scout in one position, and zeros in the others.
pub struct Scouted {
    pub position: usize,
    pub scale: u32,
}

/// The scouts among the greatest elements of these tiles.
pub fn scouts(scheme: Scheme, format: Format, tiles: &[Vec<u16>]) -> Vec<Scout> {
    if !is_long(scheme.block_len) {
        return Vec::new();
    }
    // Only an element that sets its block's scale can show that it was left out.
    let sets_scale = |&bits: &u16| {
        let value = format.decode(bits.into());
        value.is_finite() && scheme.scale(value) > scheme.floor_scale()
    };
    let of_sign = |sign: u16| {
        let candidates = tiles.iter().filter_map(|rows| rows.iter().copied().rfind(sets_scale));
        let mut chosen: Vec<u16> = candidates.filter(|bits| bits & SIGN == sign).collect();
        chosen.sort_by_key(|&bits| format.magnitude(bits.into()).abs_diff(format.round(ORDINARY)));
        chosen.truncate(SCOUTS_OF_A_SIGN);
        let count = chosen.len();
        let start = move |index: usize| scheme.block_len * index / count;
        let scout = move |(index, greatest)| Scout { greatest, positions: start(index)..start(index + 1) };
        chosen.into_iter().enumerate().map(scout)
    };
    [0, SIGN].into_iter().flat_map(of_sign).collect()
}

impl Scout {
    /// Calls the subject with this element in each of its positions.
    pub fn try_positions(&self, quantiser: &dyn BlockSubject, scheme: Scheme) -> Result<Vec<Scouted>> {
        let positions = Vec::from_iter(self.positions.clone());
        let mut found = Vec::new();
        for positions in positions.chunks(MAX_SLOTS / scheme.block_len) {
            let mut blocks = Blocks { greatest: vec![self.greatest], per_block_fill: NAN_SCALE, ..Blocks::default() };
            for &position in positions {
                blocks.push_constant(0, position);
                blocks.push_greatest();
                blocks.push_constant(0, scheme.block_len - 1 - position);
            }
            quantiser.call(&blocks, &mut |results| {
                let scales = scales_in(results, scheme, 0..positions.len());
                found.extend(positions.iter().zip(scales).map(|(&position, scale)| Scouted { position, scale }));
            })?;
        }
        Ok(found)
    }
}
