//! A reference given as a formula in `a`, `b` and `c`, such as `silu(a) * b`.
//!
//! The value is enclosed, first in f64 and then at rising precisions, until all of the enclosure rounds to one result.
//! An input that no precision settles is reported, never guessed.
//!
//! Each of these three groups uses only itself and those above it.
//!
//! | numbers | job |
//! | --- | --- |
//! | `endpoint`, `interval` | do arithmetic that rounds outward |
//! | `precise` | bounds a few functions at any precision |
//! | `forms` | says where another formula for a function holds |
//! | `goal` | tells when an enclosure is narrow enough |
//!
//! The second group is recursive, since a formula calls functions and most functions are formulas.
//!
//! | formulas and functions | job |
//! | --- | --- |
//! | `parse`, `names`, `graph` | turn text into a graph of operations |
//! | `rewrite` | replaces patterns that would cancel |
//! | `functions`, `pairs` | are what the catalogue's rows tell formulas of each op |
//! | `split`, `lane` | keep an exact head and a small tail apart, at any precision and in f64 |
//! | `operations`, `enclose` | enclose the values of operations and of functions |
//! | `special` | encloses the gamma, Bessel and inverse error functions at any precision |
//! | `scalar` | evaluates a graph at one input and one precision, which defines a formula's value |
//! | `limit` | finds limits at infinity, from asymptotic series |
//!
//! | uses of a formula | job |
//! | --- | --- |
//! | `regroup` | sorts a product's factors by their operands |
//! | `derivative` | differentiates a graph |
//! | `vector` | gives the same results as `scalar` far more quickly, for runs of inputs |
//!
//! Throughout, `bits` is the precision of the pass, and `up` asks for an upper bound in place of a lower one.

mod derivative;
mod enclose;
mod endpoint;
pub(super) mod forms;
pub(super) mod functions;
mod goal;
mod graph;
mod interval;
mod lane;
mod limit;
pub(super) mod names;
pub(super) mod operations;
pub(super) mod pairs;
mod parse;
pub(super) mod precise;
mod regroup;
mod rewrite;
mod scalar;
pub(super) mod special;
mod split;
#[cfg(test)]
mod tests;
mod vector;

pub use self::derivative::{Derivative, Side};
use self::functions::OwnCode;
pub use self::goal::Goal;
use self::goal::{closeness, settle};
pub use self::graph::Formula;
use self::graph::{Graph, Node};
use self::interval::F64Ends;
use self::operations::Binary;
use self::parse::Author;
use self::split::Split;
pub use self::vector::Rounded;
use super::Op;
use crate::Result;
use crate::float::{F32, Format, power_of_two};

impl Formula {
    /// Parses a formula whose operands are in `format`.
    pub fn parse(text: &str, format: Format) -> Result<Self> {
        let mut graph = Graph::new(format);
        let whole = graph.read_whole(text, Author::User)?;
        let root = graph.regrouped(whole);
        Ok(Self { graph, root })
    }

    /// A formula of which no value is known.
    pub fn unknown(format: Format) -> Self {
        let mut graph = Graph::new(format);
        let root = graph.push(Node::Unknown);
        Self { graph, root }
    }

    /// An f64 near the true value that rounds to the same result; NaN where the formula is undefined; or `None` if
    /// that cannot be decided.
    pub fn evaluate(&self, operands: [f64; 3], goal: Goal) -> Option<f64> {
        let operands = operands.map(Split::from);
        settle(|bits| self.split(&operands, bits)?.whole(bits), |value| goal.key(value), closeness(goal.format))
    }

    /// The value of a formula of one operand to within 2^-40 of itself, if the first pass tells that much. A value far
    /// beyond the range of f32 is first moved to nearer that range.
    pub fn estimate(&self, x: f64) -> Option<f64> {
        let F64Ends { low, high } = self.value(&x.into(), endpoint::QUICK)?.f64_ends();
        let [low, high] = [low, high].map(|end| end.abs().clamp(power_of_two(-200), power_of_two(200)).copysign(end));
        (low.is_nan() || high - low <= low.abs() * power_of_two(-40)).then(|| low.midpoint(high))
    }

    /// Whether it takes a least or a greatest value anywhere, which of +0 and -0 may be either.
    pub fn chooses_between_zeros(&self) -> bool {
        self.graph.nodes().any(|node| match node {
            Node::Binary(op, ..) => matches!(op, Binary::Extreme { .. }),
            Node::Call(function, _) if function.own_code != Some(OwnCode::Abs) && !function.text.is_empty() => {
                function.formula().chooses_between_zeros()
            }
            _ => false,
        })
    }
}

/// [`Formula::evaluate`] for a one-operand op of the catalogue, at an argument where its value is finite.
pub(super) fn evaluate_op(op: &Op, x: f64, round: impl Fn(f64) -> u64) -> Option<f64> {
    let function = op.callee.as_ref()?.unary()?;
    settle(|bits| function.apply(&x.into(), bits), round, closeness(F32))
}
