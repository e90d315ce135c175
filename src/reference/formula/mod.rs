//! A reference given as a formula in `a`, `b` and `c`, such as `silu(a) * b`.
//!
//! The value is enclosed, first in f64 and then at rising precisions, until all of the enclosure rounds to one result.
//! An input that no precision settles is reported, never guessed.
//!
//! Each of these imports only those above it. A function that is called by name is looked up in the catalogue.
//!
//! | module | job |
//! | --- | --- |
//! | `arithmetic` | encloses real numbers, at any precision and in f64 |
//! | `graph` | says what a formula is made of |
//! | `syntax` | turns text into a graph |
//! | `derivative` | differentiates a graph |
//! | `backward` | differentiates a graph of whole rows |
//! | `evaluation` | encloses a graph's value or its limit at one input, which defines a formula's value |
//! | `special` | encloses the gamma, Bessel and inverse error functions |
//! | `computed` | encloses what a kernel may get for a formula, if it rounds each step |
//! | `vector` | gives the same results as `evaluation` far more quickly, for runs of inputs |
//! | `generated` | writes the steps of `vector` as C++, for the GPU |
//!
//! A *pass* is one evaluation at one precision. Throughout, `bits` is that precision, and `up` asks for an upper bound
//! in place of a lower one.

pub(super) mod arithmetic;
mod backward;
mod computed;
mod derivative;
mod evaluation;
pub mod generated;
pub(super) mod graph;
pub(super) mod special;
pub(super) mod syntax;
#[cfg(test)]
mod tests;
mod vector;

pub use self::arithmetic::Goal;
use self::arithmetic::{F64Ends, HeadTail, QUICK, closeness, refine};
pub use self::backward::Backward;
pub use self::computed::{
    Allowed, ComputeType, DotBound, Factor, Flush, Grouped, Possible, PossibleLanes, ProductSteps, Reduced, Roundoff,
    RowSteps, RowValues, Run, Steps, Sums,
};
pub use self::derivative::{Derivative, OneSided};
pub use self::graph::Formula;
use self::graph::{Binary, Graph, HandCoded, Node};
pub use self::syntax::Reading;
pub use self::vector::Rounded;
use crate::float::{F32, Format, power_of_two};
use crate::reference::Op;

impl Formula {
    /// A placeholder whose value is undecided at every input.
    pub fn unknown(format: Format) -> Self {
        let mut graph = Graph::new(format);
        let root = graph.push(Node::Unknown);
        Self { graph, root }
    }

    /// An f64 near the true value that rounds to the same result; NaN where the formula is undefined; or `None` if
    /// that cannot be decided.
    pub fn evaluate(&self, operands: impl IntoIterator<Item = f64>, goal: Goal) -> Option<f64> {
        let operands: Vec<HeadTail> = operands.into_iter().map(HeadTail::from).collect();
        refine(|bits| self.head_tail(&operands, bits)?.whole(bits), |value| goal.key(value), closeness(goal.format))
    }

    /// The value of a formula of one operand with a relative error of at most 2^-40, if the first pass is that accurate.
    /// Its magnitude is first clamped to between 2^-200 and 2^200, which changes no rounding to f32.
    pub fn estimate(&self, x: f64) -> Option<f64> {
        let F64Ends { low, high } = self.enclose(&x.into(), QUICK)?.f64_ends();
        let [low, high] = [low, high].map(|end| end.abs().clamp(power_of_two(-200), power_of_two(200)).copysign(end));
        (low.is_nan() || high - low <= low.abs() * power_of_two(-40)).then(|| low.midpoint(high))
    }

    /// Whether it has a minimum or a maximum anywhere. Given +0 and -0, those may give either.
    pub fn chooses_between_zeros(&self) -> bool {
        self.graph.nodes().any(|node| match node {
            Node::Binary(op, ..) => matches!(op, Binary::Extreme { .. }),
            Node::Call(function, _) if function.hand_coded != Some(HandCoded::Abs) && !function.text.is_empty() => {
                function.formula().chooses_between_zeros()
            }
            _ => false,
        })
    }
}

/// [`Formula::evaluate`] for a one-operand op of the catalogue, at an argument where its value is finite.
pub(super) fn evaluate_op(op: &Op, x: f64, round: impl Fn(f64) -> u64) -> Option<f64> {
    let function = op.callee.as_ref()?.unary()?;
    refine(|bits| function.apply(&x.into(), bits), round, closeness(F32))
}
