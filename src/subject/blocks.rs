//! A subject that takes an array of whole blocks, and gives a result for each block, for each element, or both.

use std::fmt;
use std::ops::{Range, RangeInclusive};

use crate::Result;
use crate::float::Format;
use crate::reference::Signature;

/// The most elements that one call may have.
pub const MAX_CALL_ELEMENTS: usize = 1 << 23;
/// The most slots that the pattern of one call may have.
pub const MAX_SLOTS: usize = 1 << 21;
/// The lengths that a block may have.
pub const BLOCK_LENS: RangeInclusive<usize> = 8..=1 << 16;

/// The sign's bit in an f16 or a bf16.
pub const SIGN: u16 = 0x8000;
/// No magnitude is over this threshold, so its slot always holds the row's greatest element.
const NEVER: i16 = i16::MAX;
/// Every magnitude is over this threshold.
const ALWAYS: i16 = -1;

/// What such a subject takes and gives.
#[derive(Clone)]
pub struct BlockFunction {
    pub name: String,
    /// The format of the elements, which has 16 bits.
    pub format: Format,
    pub block_len: usize,
    pub per_block: Option<Output>,
    pub per_element: Option<Output>,
    /// Another length that the subject's blocks may have by mistake.
    pub mistaken: Option<MistakenLength>,
}

/// One array of results.
#[derive(Clone, Copy)]
pub struct Output {
    /// What a message calls its results.
    pub plural: &'static str,
    /// What a launcher calls the array.
    pub array: &'static str,
    pub format: Format,
}

#[derive(Clone, Copy, serde::Serialize)]
pub struct MistakenLength {
    pub block_len: usize,
    /// It ends the sentence "blocks of this length are".
    pub hint: &'static str,
}

impl BlockFunction {
    /// Results come back as raw bits, so the subject's framework or toolkit needs a type only for the elements.
    pub fn signature(&self) -> Signature {
        Signature::new(self.format, self.format, 1)
    }
}

impl fmt::Display for BlockFunction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} in {}", self.name, self.format.name)
    }
}

/// Whether the text of `--block` makes each row of an array one block.
pub fn is_whole_row(block: &str) -> bool {
    block.trim().eq_ignore_ascii_case("row")
}

/// The size of so many results of an output, which is 0 if there is no such output.
pub fn bytes_of(output: Option<Output>, results: usize) -> usize {
    output.map_or(0, |own| results * own.format.bits.div_ceil(8) as usize)
}

/// The bits of an f16 or a bf16 without its sign.
#[inline(always)]
pub fn magnitude(bits: u16) -> i16 {
    (bits & !SIGN) as i16
}

/// The array of one call, in a form that is small enough to send and quick to expand on a device.
///
/// It has one *row* of whole blocks for each greatest element. All rows follow one pattern of *slots*: a slot holds its
/// own element if the greatest's magnitude is over the slot's threshold, and the greatest itself if not.
#[derive(Default)]
pub struct Blocks {
    pub greatest: Vec<u16>,
    pub elements: Vec<u16>,
    pub thresholds: Vec<i16>,
    /// It is [`SIGN`] for a slot that holds the greatest element negated, and 0 for any other.
    pub signs: Vec<u16>,
    /// The bytes that the arrays of results hold before the call, so that one which is never written shows as a wrong one.
    pub per_block_fill: u8,
    pub per_element_fill: u8,
}

impl Blocks {
    fn push(&mut self, element: u16, threshold: i16, sign: u16) {
        self.elements.push(element);
        self.thresholds.push(threshold);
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
        let width = self.width() + slots;
        self.elements.resize(width, element);
        self.thresholds.resize(width, ALWAYS);
        self.signs.resize(width, 0);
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
        held(greatest, self.elements[slot], self.thresholds[slot], self.signs[slot])
    }

    fn row(&self, greatest: u16) -> impl Iterator<Item = u16> {
        let slots = self.elements.iter().zip(&self.thresholds).zip(&self.signs);
        slots.map(move |((&element, &threshold), &sign)| held(greatest, element, threshold, sign))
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
fn held(greatest: u16, element: u16, threshold: i16, sign: u16) -> u16 {
    if threshold < magnitude(greatest) { element } else { greatest ^ sign }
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
pub struct BlockResults<'a> {
    /// How many elements the subject got. Any beyond the rows are padding: whole copies of the last row, and then as much
    /// of that row's end as fits.
    pub len: usize,
    pub per_block: &'a [u8],
    pub per_element: &'a [u8],
    /// Whether each byte of `per_element` holds two results, the earlier one in its low half.
    pub is_packed: bool,
    pub stray_write: Option<StrayWrite>,
    /// The [`MistakenLength`], if the number of written results suggests it. It is only a hint.
    pub other_block_len: Option<usize>,
}

impl<'a> BlockResults<'a> {
    /// The results of one byte or less for the elements of some whole blocks. Packed ones are unpacked into `scratch`.
    pub fn of_elements(self, elements: Range<usize>, scratch: &'a mut Vec<u8>) -> &'a [u8] {
        if !self.is_packed {
            return &self.per_element[elements];
        }
        scratch.resize(elements.len(), 0);
        let bytes = &self.per_element[elements.start / 2..elements.end / 2];
        for (two, byte) in scratch.as_chunks_mut().0.iter_mut().zip(bytes) {
            *two = [byte & 15, byte >> 4];
        }
        scratch
    }
}

pub trait BlockSubject: Send + Sync {
    /// A hash of the code that runs.
    fn code_hash(&self) -> String;

    /// The packages that it runs on, each as its name, a space and its version.
    fn versions(&self) -> &[String] {
        &[]
    }

    /// The most elements to ask for at once.
    fn capacity(&self) -> usize {
        MAX_CALL_ELEMENTS
    }

    /// Calls the subject once, and lends its results to `read`. Several threads may do this at once.
    fn call(&self, blocks: &Blocks, read: &mut dyn FnMut(BlockResults)) -> Result<()>;
}
