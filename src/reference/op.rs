//! An op: a mathematical operation that has one right answer for each input.

use super::defined::Definition;
use super::rows::RowCheck;
use super::{CATALOGUE, Truth};
use crate::float::Format;
use crate::{Error, Result};

/// The bits of `a`, `b` and `c`. Those that an op does not take are 0.
pub type OperandBits = [u64; 3];

/// A row of the catalogue, or an op that a formula defines.
pub struct Op {
    pub name: &'static str,
    pub reference: Evaluator,
    /// The default tolerance, in steps.
    pub tolerance: u32,
    /// Whether the result is a boolean.
    pub predicate: bool,
    /// Whether a signalling NaN may give a NaN where a quiet one is ignored.
    pub may_signal: bool,
    /// Whether it is in the quick suite.
    pub quick: bool,
}

/// How an op's right results are computed.
///
/// Where there are two forms, the plain one defines the op, and the vector one is tested equal to it.
#[derive(Clone, Copy)]
pub enum Evaluator {
    Unary(fn(f64) -> Truth),
    Binary {
        plain: fn(f64, f64, Format) -> Truth,
        vector: RowCheck,
    },
    Ternary {
        plain: fn(f64, f64, f64) -> Truth,
        vector: RowCheck,
    },
    /// The result is the operand itself, rounded to another format.
    Convert,
    /// It is a formula, of the user's or of the catalogue's.
    Defined(&'static Definition),
}

impl Op {
    /// The name of a formula that the user has given none.
    pub const UNNAMED: &str = "defined";

    pub const OPERANDS: [&str; 3] = ["a", "b", "c"];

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
            Evaluator::Unary(_) | Evaluator::Convert => 1,
            Evaluator::Defined(definition) => definition.arity(),
            Evaluator::Binary { .. } => 2,
            Evaluator::Ternary { .. } => 3,
        }
    }

    /// Its f64 formula, if it is a one-operand function of the catalogue.
    pub fn unary(&self) -> Option<fn(f64) -> Truth> {
        match self.reference {
            Evaluator::Unary(formula) => Some(formula),
            _ => None,
        }
    }

    /// Whether this is the op `convert`.
    pub fn converts(&self) -> bool {
        matches!(self.reference, Evaluator::Convert)
    }
}
