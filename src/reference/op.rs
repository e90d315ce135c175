//! An op: a mathematical operation that has one right answer for each input.

use super::{CATALOGUE, defined};
use crate::float::Format;
use crate::reference::Truth;
use crate::reference::rows::RowCheck;
use crate::{Error, Result};

/// The bits of `a`, `b` and `c`. Those that an op does not take are 0.
pub type OperandBits = [u64; 3];

/// One row of the catalogue.
pub struct Op {
    pub name: &'static str,
    pub reference: Reference,
    /// The default tolerance, in steps.
    pub tolerance: u32,
    /// Whether the result is a boolean.
    pub predicate: bool,
    /// Whether a signalling NaN may give a NaN where a quiet one is ignored.
    pub may_signal: bool,
    /// Whether it is in the quick suite.
    pub quick: bool,
}

#[derive(Clone, Copy)]
pub enum Reference {
    Unary(fn(f64) -> Truth),
    /// The plain scalar form, which defines the op, and the vector form that is tested equal to it.
    Binary(fn(f64, f64, Format) -> Truth, RowCheck),
    Ternary(fn(f64, f64, f64) -> Truth, RowCheck),
    /// The operand itself, rounded to another format.
    Convert,
    Defined(&'static defined::Definition),
}

impl Op {
    /// The name of a formula that the user has given none.
    pub const UNNAMED: &str = "defined";

    /// Our name for an op that was typed in any case, or by an alias.
    pub fn canonical_name(typed: &str) -> String {
        crate::names::Kind::Op.canonical(typed)
    }

    pub fn named(name: &str) -> Result<&'static Self> {
        let found = CATALOGUE.iter().find(|op| op.name == name);
        found.ok_or_else(|| Error::unknown("op", name, CATALOGUE.iter().map(|op| op.name)))
    }

    #[inline(always)]
    pub fn arity(&self) -> u32 {
        match self.reference {
            Reference::Unary(_) | Reference::Convert | Reference::Defined(_) => 1,
            Reference::Binary(..) => 2,
            Reference::Ternary(..) => 3,
        }
    }

    pub fn converts(&self) -> bool {
        matches!(self.reference, Reference::Convert)
    }
}
