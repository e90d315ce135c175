//! The unsigned types that results are held in while they are judged.

use super::vector::driver::RowPart;
use super::{Function, Level};
use crate::Result;
use crate::float::{Bits, Format};

/// Which [`Cell`] holds a function's results. A result of one byte is extended with zeros.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Width {
    U16,
    U32,
}

impl Width {
    pub fn of(result: Format) -> Self {
        if result.bits <= 16 { Self::U16 } else { Self::U32 }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::U16 => 2,
            Self::U32 => 4,
        }
    }
}

/// An unsigned type that holds one result.
pub trait Cell: Bits {
    /// Fills `want` with the right results of the inputs from `first` on, which must not cross a multiple of 4,096.
    /// Returns false only if it has seen on the way that none of `got` is a suspect.
    fn check(function: Function, _: Level, first: u64, _got: &[Self], want: &mut [Self]) -> Result<bool> {
        function.fill_exact(first, want).map(|()| true)
    }
}

impl Cell for u16 {
    fn check(function: Function, level: Level, first: u64, got: &[Self], want: &mut [Self]) -> Result<bool> {
        function.check(level, RowPart { first, got, want })
    }
}

/// No function with results this wide has a reference that screens them on the way.
impl Cell for u32 {}

/// What outputs are filled with before a subject runs. A narrower output takes the low bits.
///
/// In f16, bf16 and f32 it is a signalling NaN. Arithmetic never returns one, so honest results rarely look unwritten.
pub const fn poison(result: Format) -> u32 {
    if result.is_float() && result.bits == 32 {
        return 0x7f9a_7c1a;
    }
    let exponent = if result.is_float() && result.bits == 16 { result.infinity() as u32 } else { 0x7c00 };
    (exponent | 0x1a) * 0x1_0001
}
