//! An op: a mathematical operation that has one right answer for each input.

use std::sync::OnceLock;

use super::defined::Definition;
use super::formula::Steps;
use super::formula::syntax::Callee;
use super::parameters::Parametrised;
use super::single::shape::{Shape, ShapeAt};
use super::vector::driver::RowCheck;
use super::{CATALOGUE, Interface, Truth};
use crate::float::Format;
use crate::{Error, Result};

/// The plain reference of an op of two operands, which are in this format.
pub type PlainPair = fn(f64, f64, Format) -> Truth;

/// A row of the catalogue, or an op that a formula defines.
pub struct Op {
    pub name: &'static str,
    pub reference: Method,
    /// Only a formula has names of its own for its operands and its results.
    pub interface: &'static Interface,
    /// The default tolerance, in steps.
    pub tolerance: u32,
    /// Whether the result is a boolean.
    pub predicate: bool,
    /// Whether a signalling NaN may give a NaN where a quiet one is ignored.
    pub may_signal: bool,
    /// Whether it is in the quick suite.
    pub quick: bool,
    pub prediction: Prediction,
    /// What a call of it in a formula stands for.
    pub(super) callee: Option<Callee>,
    /// Its shape in each binade, if it has one operand.
    pub(super) shape: ShapeAt,
    /// Given `a`, whether it only rises, or only falls, while its last operand goes from zero to an infinity.
    pub(super) is_monotonic: fn(f64) -> bool,
    /// Whether its f64 formula magnifies the error of an argument below -1, and so keeps a wide error bound in f32.
    pub(super) magnifies_in_tail: bool,
    pub(super) basic: Option<Basic>,
    pub(super) parametrised: Option<Parametrised>,
    /// They are listed when a compute type first needs them.
    pub(super) steps: OnceLock<Steps>,
}

/// Whether `kernels/judge/` has a struct `op_NAME` that predicts an op's results, so that the GPU can judge it.
/// A formula needs none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Prediction {
    Gpu,
    NoGpu,
}

/// A basic operation of IEEE 754, whose true values are computed a vector at a time.
#[derive(Clone, Copy)]
pub(super) enum Basic {
    Add,
    Sub,
    Mul,
    Div,
    Fma,
}

/// How an op's right results are computed.
///
/// Where there are two forms, the plain one defines the op, and the vector one is tested equal to it.
#[derive(Clone, Copy)]
pub enum Method {
    Unary(fn(f64) -> Truth),
    Binary {
        plain: PlainPair,
        /// What serves f32 in place of `plain`. For most ops it is the same.
        in_f32: PlainPair,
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

    pub(super) const fn new(
        name: &'static str,
        prediction: Prediction,
        reference: Method,
        callee: Option<Callee>,
    ) -> Self {
        Self {
            name,
            reference,
            interface: Interface::UNNAMED,
            tolerance: 1,
            predicate: false,
            may_signal: false,
            quick: true,
            prediction,
            callee,
            shape: |_| Shape::Unknown,
            is_monotonic: |_| false,
            magnifies_in_tail: false,
            basic: None,
            parametrised: None,
            steps: OnceLock::new(),
        }
    }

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
            Method::Unary(_) | Method::Convert => 1,
            Method::Defined(definition) => definition.arity(),
            Method::Binary { .. } => 2,
            Method::Ternary { .. } => 3,
        }
    }

    /// Its f64 formula, if it is a one-operand function of the catalogue.
    pub fn unary(&self) -> Option<fn(f64) -> Truth> {
        match self.reference {
            Method::Unary(formula) => Some(formula),
            _ => None,
        }
    }

    /// Whether this is the op `convert`.
    pub fn converts(&self) -> bool {
        matches!(self.reference, Method::Convert)
    }
}
