//! A subject that takes whole blocks, and gives a scale for each block and a code for each element.

use std::ops::Range;

use crate::Result;

/// The most elements that one call may have.
pub const MAX_CALL_ELEMENTS: usize = 1 << 23;

/// The bits of an f16 or a bf16 without its sign.
#[inline(always)]
pub fn magnitude(bits: u16) -> i16 {
    (bits & 0x7fff) as i16
}

/// The array of one call, in a form that is small enough to send and quick to expand on a device.
///
/// It has one *row* of whole blocks for each greatest element. All rows follow one pattern of *slots*: a slot holds its
/// own element if the greatest's magnitude is over the slot's bar, and the greatest itself if not.
#[derive(Default)]
pub struct Blocks {
    pub greatest: Vec<u16>,
    pub elements: Vec<u16>,
    pub bars: Vec<i16>,
    /// What the arrays of results hold before the call, so that one which is never written shows as a wrong one.
    pub scale_fill: u8,
    pub code_fill: u8,
}

impl Blocks {
    /// How many slots a row has.
    pub fn width(&self) -> usize {
        self.elements.len()
    }

    /// How many elements the array has.
    pub fn count(&self) -> usize {
        self.greatest.len() * self.width()
    }

    /// The element in one slot of the row of `greatest`. `_blocks.py` does the same on the device.
    #[inline(always)]
    pub fn element(&self, greatest: u16, slot: usize) -> u16 {
        if self.bars[slot] < magnitude(greatest) { self.elements[slot] } else { greatest }
    }

    /// Writes the whole array.
    pub fn expand(&self, array: &mut [u16]) {
        for (row, &greatest) in array.chunks_mut(self.width()).zip(&self.greatest) {
            row.iter_mut().enumerate().for_each(|(slot, element)| *element = self.element(greatest, slot));
        }
    }
}

/// What a subject gave for one call. Either array may be longer than `len` needs.
#[derive(Clone, Copy)]
pub struct Quantised<'a> {
    /// How many elements the subject got. Any beyond the rows are padding: whole copies of the last row, and then as much
    /// of that row's end as fits.
    pub len: usize,
    pub scales: &'a [u8],
    pub codes: &'a [u8],
    /// Whether each byte of `codes` holds two, the earlier one in its low half.
    pub is_packed: bool,
    /// The name of an array that the subject wrote outside of.
    pub overran: Option<&'static str>,
    /// The length of a block that the number of written scales suggests, if that is not the recipe's. It is only a hint.
    pub other_block_len: Option<usize>,
}

impl<'a> Quantised<'a> {
    /// The codes of some whole blocks, with one in each byte. Packed codes are unpacked into `room`.
    pub fn codes_of(self, elements: Range<usize>, room: &'a mut Vec<u8>) -> &'a [u8] {
        if !self.is_packed {
            return &self.codes[elements];
        }
        room.resize(elements.len(), 0);
        for (two, byte) in room.as_chunks_mut().0.iter_mut().zip(&self.codes[elements.start / 2..elements.end / 2]) {
            *two = [byte & 15, byte >> 4];
        }
        room
    }
}

pub trait Quantiser: Send + Sync {
    /// A hash of the code that runs.
    fn code_hash(&self) -> String;

    /// The most elements to ask for at once.
    fn capacity(&self) -> usize {
        MAX_CALL_ELEMENTS
    }

    /// Calls the subject once, and lends its results to `read`. Several threads may do this at once.
    fn quantise(&self, blocks: &Blocks, read: &mut dyn FnMut(Quantised)) -> Result<()>;
}
