//! The layout `huge`: one call of more than 2^31 elements, in which a 32-bit offset overflows.
//!
//! Its arrays repeat a short list of inputs. The results stay on the device, and only their extremes come back.

use super::Layout;
use crate::reference::Function;
use crate::{Error, Result};

/// The first index that a signed 32-bit integer cannot hold.
const OVERFLOW: usize = 1 << 31;
/// At least this many elements have such an index.
const BEYOND_OVERFLOW: usize = 1 << 20;

/// The size of the arrays.
#[derive(Clone, Copy, serde::Serialize)]
pub struct Huge {
    /// How often the list of inputs is repeated.
    pub repeats: usize,
    /// The memory to keep free in front of the arrays. An offset that has overflowed points there, so it gives wrong
    /// results and does not stop the GPU.
    pub spare_bytes: usize,
    /// The memory of the arrays and the spare bytes together.
    pub bytes: usize,
}

impl Huge {
    /// The length of the list. It is a prime, so an index that is wrong by a power of two meets another input.
    pub const PERIOD: usize = 66_047;
    /// Each input gives this many of its results: the least and the greatest bits as unsigned integers, and the same as
    /// signed ones. Every other result lies between two of these that have its sign.
    pub const EXTREMES: usize = 4;

    /// The arrays hold whole rows of `row_length`.
    pub fn of(function: Function, row_length: usize) -> Self {
        let repeats = (OVERFLOW + BEYOND_OVERFLOW).div_ceil(Self::PERIOD).next_multiple_of(row_length);
        let spare_bytes = OVERFLOW * function.operand_bytes().max(function.result_bytes());
        let input_bytes = function.op.arity() as usize * function.operand_bytes() + function.result_bytes();
        Self { repeats, spare_bytes, bytes: spare_bytes + repeats * Self::PERIOD * input_bytes }
    }

    /// Refuses the layouts of a signature that is not simple, if this is among them.
    pub fn refuse_among(layouts: &[Layout]) -> Result<()> {
        let cause = "the layout `huge` takes up to three float operands of one format, and one result that has no name";
        if layouts.iter().any(Layout::is_huge) { Err(Error::Usage(cause.into())) } else { Ok(()) }
    }

    pub fn length(self) -> usize {
        self.repeats * Self::PERIOD
    }

    /// Whether a GPU with this much memory holds the arrays, and as much again for the subject's own.
    pub fn fits(self, gpu_bytes: usize) -> bool {
        2 * self.bytes <= gpu_bytes
    }
}
