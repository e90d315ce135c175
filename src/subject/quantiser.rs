//! A subject that takes whole blocks, and gives a scale for each block and a code for each element.

use std::ops::Range;

use crate::Result;

/// The most elements that one call may have.
pub const MAX_CALL_ELEMENTS: usize = 1 << 23;

/// The sign's bit in an f16 or a bf16.
pub const SIGN: u16 = 0x8000;
/// No magnitude is over this bar, so its slot always holds the row's greatest element.
const NEVER: i16 = i16::MAX;
/// Every magnitude is over this bar.
const ALWAYS: i16 = -1;

/// The bits of an f16 or a bf16 without its sign.
#[inline(always)]
pub fn magnitude(bits: u16) -> i16 {
    (bits & !SIGN) as i16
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
    /// It is [`SIGN`] for a slot that holds the greatest element negated, and 0 for any other.
    pub signs: Vec<u16>,
    /// What the arrays of results hold before the call, so that one which is never written shows as a wrong one.
    pub scale_fill: u8,
    pub code_fill: u8,
}

impl Blocks {
    fn push(&mut self, element: u16, bar: i16, sign: u16) {
        self.elements.push(element);
        self.bars.push(bar);
        self.signs.push(sign);
    }

    /// Adds a slot that holds each row's greatest element.
    pub fn push_greatest(&mut self) {
        self.push(0, NEVER, 0);
    }

    /// Adds a slot that holds the negative of each row's greatest element.
    pub fn push_negated(&mut self) {
        self.push(0, NEVER, SIGN);
    }

    /// Adds a slot that holds `element` in each row whose greatest element is no less in magnitude.
    pub fn push_paired(&mut self, element: u16) {
        self.push(element, magnitude(element) - 1, 0);
    }

    /// Adds slots that hold `element` in every row.
    pub fn push_constant(&mut self, element: u16, slots: usize) {
        (0..slots).for_each(|_| self.push(element, ALWAYS, 0));
    }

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
        held(greatest, self.elements[slot], self.bars[slot], self.signs[slot])
    }

    fn row(&self, greatest: u16) -> impl Iterator<Item = u16> {
        let slots = self.elements.iter().zip(&self.bars).zip(&self.signs);
        slots.map(move |((&element, &bar), &sign)| held(greatest, element, bar, sign))
    }

    /// Writes the whole array.
    pub fn expand(&self, array: &mut [u16]) {
        for (row, &greatest) in array.chunks_mut(self.width()).zip(&self.greatest) {
            row.iter_mut().zip(self.row(greatest)).for_each(|(place, element)| *place = element);
        }
    }

    /// Whether `array` is still what [`Blocks::expand`] wrote.
    pub fn is_intact(&self, array: &[u16]) -> bool {
        array.chunks(self.width()).zip(&self.greatest).all(|(row, &greatest)| {
            row.iter().zip(self.row(greatest)).fold(0, |changes, (is, was)| changes | (is ^ was)) == 0
        })
    }
}

#[inline(always)]
fn held(greatest: u16, element: u16, bar: i16, sign: u16) -> u16 {
    if bar < magnitude(greatest) { element } else { greatest ^ sign }
}

/// A write to memory that is not the subject's to change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StrayWrite {
    /// It is just outside the array of this name.
    Outside(&'static str),
    Input,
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
    pub stray_write: Option<StrayWrite>,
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
