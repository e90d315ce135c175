//! The ops: what each one means, and how the built-in subjects spell it.

mod catalogue;
pub mod cpu;
mod defined;
pub mod directed;
mod function;

pub use catalogue::CATALOGUE;
pub use function::{F64_ROTATION, Function};

use crate::float::Format;
use crate::oracle::Truth;
use crate::oracle::rows::RowCheck;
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
    /// The `cpu` subject.
    pub cpu: Option<cpu::Function>,
    /// The `cuda` subject.
    pub cuda: Option<Spelling>,
    /// The `cuda-packed` subject.
    pub packed: Option<Spelling>,
    /// The `cuda-approx` subject.
    pub approx: Option<Spelling>,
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

/// A CUDA expression in `a`, `b` and `c`, by the type that they have in it.
#[derive(Clone, Copy, Debug)]
pub enum Spelling<Text = &'static str> {
    /// The format's own, such as `__half`.
    Native(Text),
    /// `float`. The result is rounded to nearest.
    Float(Text),
    /// Two of the format's own, such as `__half2`.
    Packed(Text),
}

impl Spelling {
    pub fn owned(self) -> Spelling<String> {
        match self {
            Self::Native(text) => Spelling::Native(text.into()),
            Self::Float(text) => Spelling::Float(text.into()),
            Self::Packed(text) => Spelling::Packed(text.into()),
        }
    }
}

impl Op {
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
