//! The operations that a node may apply, other than calls of functions.

use std::cmp::Ordering;

use crate::float::Format;
use crate::reference::formula::arithmetic::Arithmetic;

/// An operation of two operands. A difference is a sum with a negation.
#[derive(Clone, Copy, PartialEq)]
pub enum Binary {
    Arithmetic(Arithmetic),
    Pow,
    /// The lesser or the greater operand. If it `skips_nan`, a NaN loses to a number.
    Extreme {
        least: bool,
        skips_nan: bool,
    },
    /// It gives 1 or 0.
    Compare(Relation),
    Fmod,
    Nextafter(Format),
}

/// The other comparisons are these with their operands swapped, or their result negated.
#[derive(Clone, Copy, PartialEq)]
pub enum Relation {
    Less,
    AtMost,
    Equal,
}

/// An operation of one operand whose result is always exact.
#[derive(Clone, Copy, PartialEq)]
pub enum Discrete {
    IsNan,
    IsInf,
    SignBit,
    /// The nearest value of a format.
    Round(Format),
}

impl Relation {
    #[inline(always)]
    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Equal => order.is_eq(),
        }
    }
}
