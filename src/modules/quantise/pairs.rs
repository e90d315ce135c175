//! The pairs of a greatest element and another element that is no greater in magnitude, and their tiles.

use std::ops::Range;

use super::Part;
use super::positions::{Scout, scouts};
use super::recipe::Scheme;
use crate::Result;
use crate::float::Format;
use crate::subject::blocks::{SIGN, magnitude};
use crate::sweep::{Domain, InputRange};

/// A tile is the pairs of this many consecutive greatest elements. They all have one sign.
const TILE_ROWS: u64 = 256;

pub struct Pairs {
    pub format: Format,
    pub block_len: usize,
    /// The bits of the greatest elements that are in range, in rising order.
    pub greatest: Vec<u16>,
    /// The runs of other elements that are in range.
    elements: Vec<Range<u64>>,
    /// The part of `greatest` that each tile has. No tile is empty.
    pub tiles: Vec<Vec<u16>>,
    /// There are some only if the blocks are long.
    pub scouts: Vec<Scout>,
}

impl Pairs {
    pub fn in_range(scheme: Scheme, format: Format, range: Option<&InputRange>) -> Result<Self> {
        let part = Part::Codes;
        Ok(Self::of(scheme, &Domain::whole(part.result_name(), part.numbering(scheme, format), range, u64::MAX)?))
    }

    /// Those in a domain of two operands.
    pub fn of(scheme: Scheme, domain: &Domain) -> Self {
        let greatest: Vec<u16> = domain.axis(0).iter().cloned().flatten().map(|bits| bits as u16).collect();
        let tiles = greatest.chunk_by(|&x, &y| u64::from(x) / TILE_ROWS == u64::from(y) / TILE_ROWS);
        let tiles: Vec<Vec<u16>> = tiles.map(Vec::from).collect();
        let format = domain.numbering().signature.operand;
        let scouts = scouts(scheme, format, &tiles);
        Self { format, block_len: scheme.block_len, greatest, elements: domain.axis(1).to_vec(), tiles, scouts }
    }

    /// The tile that has this greatest element, if it is in range.
    pub fn tile_of(&self, greatest: u16) -> Option<u64> {
        self.tiles.iter().position(|rows| rows.contains(&greatest)).map(|tile| tile as u64)
    }

    /// The inputs of the tile that has this greatest element, whether they are in range or not.
    pub fn inputs_of_tile(part: Part, greatest: u16) -> Range<u64> {
        let first = u64::from(greatest) / TILE_ROWS * TILE_ROWS;
        let shift = if part == Part::Codes { u16::BITS } else { 0 };
        first << shift..(first + TILE_ROWS) << shift
    }

    pub fn has_element(&self, element: u16) -> bool {
        self.elements.iter().any(|run| run.contains(&element.into()))
    }

    /// The runs of elements that are paired with this greatest one, in rising order.
    pub fn elements_beside(&self, greatest: u16) -> impl Iterator<Item = Range<u64>> {
        let end = magnitude(greatest) as u64 + 1;
        let of_sign =
            move |sign: u64| self.elements.iter().map(move |run| run.start.max(sign)..run.end.min(sign + end));
        [0, SIGN.into()].into_iter().flat_map(of_sign).filter(|run| !run.is_empty())
    }

    /// How many inputs these greatest elements have.
    pub fn count(&self, part: Part, rows: &[u16]) -> u64 {
        match part {
            Part::Scales => rows.len() as u64,
            Part::Codes => rows.iter().flat_map(|&row| self.elements_beside(row)).map(|run| run.end - run.start).sum(),
        }
    }
}
