//! A reference given as a formula in `a`, `b` and `c`, such as `silu(a) * b`.
//!
//! The value is enclosed, first in f64 and then at rising precisions, until all of the enclosure rounds to one result.
//! An input that no precision settles is reported, never guessed.
//!
//! | file | job |
//! | --- | --- |
//! | `parse`, `names`, `graph` | turn text into a graph of operations |
//! | `rewrite`, `regroup` | replace patterns that would cancel, and sort a product's factors by their operands |
//! | `functions`, `pairs`, `forms` | are what the catalogue's rows tell formulas of each op |
//! | `scalar` | evaluates a graph at one input and one precision, which defines a formula's value |
//! | `split` | keeps an exact head and a small tail apart |
//! | `operations`, `enclose` | enclose the values of operations and of functions |
//! | `interval`, `endpoint` | do arithmetic that rounds outward |
//! | `precise` | bounds a few functions at any precision |
//! | `special` | encloses the gamma, Bessel and inverse error functions at any precision |
//! | `derivative` | differentiates a graph |
//! | `vector` | gives the same results far more quickly, for runs of inputs |
//! | `limit` | finds limits at infinity, from asymptotic series |
//!
//! Throughout, `bits` is the precision of the pass, and `up` asks for an upper bound in place of a lower one.

mod derivative;
mod enclose;
mod endpoint;
pub(super) mod forms;
pub(super) mod functions;
mod graph;
mod interval;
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
use self::graph::{Graph, Id, Node};
use self::interval::{F64Ends, Interval};
use self::operations::Binary;
use self::parse::Author;
use self::scalar::Evaluation;
use self::split::Split;
pub use self::vector::Rounded;
use super::Op;
use crate::Result;
use crate::float::{F32, Format, power_of_two};

/// The precision of each pass, in bits. The third tells apart the exponents of `erfc(x / sqrt(2))` and of
/// `exp(-x^2 / 2)` at bf16's greatest input.
const PRECISIONS: [usize; 4] = [endpoint::QUICK, 128, 384, 1024];

/// A parsed formula.
pub struct Formula {
    graph: Graph,
    root: Id,
}

/// What a formula's value is needed for.
#[derive(Clone, Copy)]
pub struct Goal {
    /// The format that it is rounded to, which has at most 32 bits.
    pub format: Format,
    /// Whether +0 and -0 are different results.
    pub zero_has_sign: bool,
}

impl Goal {
    /// Two values give the same result if they have the same key. What is decided so is decided under saturation too.
    fn key(self, value: f64) -> u64 {
        let bits = self.format.round(value);
        if self.format.is_zero(bits) && !(self.zero_has_sign && self.format.has_negative_zero()) {
            return 0;
        }
        // In e4m3 both overflows round to one NaN. Keeping the sign stops an interval that reaches from one overflow
        // to the other from looking decided. It is kept above the pattern, since e8m0 has no sign bit.
        bits | u64::from(value < 0.0 || self.format.is_negative_zero(bits)) << 32
    }
}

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

    fn split(&self, operands: &[Split], bits: usize) -> Option<Split> {
        Evaluation::new(&self.graph, operands, bits).value(self.root)
    }

    /// Encloses a formula of one operand at every point of `x`.
    fn value(&self, x: &Interval, bits: usize) -> Option<Interval> {
        self.split(&[x.clone().into()], bits)?.whole(bits)
    }
}

/// [`Formula::evaluate`] for a one-operand op of the catalogue, at an argument where its value is finite.
pub(super) fn evaluate_op(op: &Op, x: f64, round: impl Fn(f64) -> u64) -> Option<f64> {
    let function = op.callee.as_ref()?.unary()?;
    settle(|bits| function.apply(&x.into(), bits), round, closeness(F32))
}

/// How narrow an enclosure should be, relative to its value, for errors in ULPs of a format to be measured from it.
fn closeness(format: Format) -> f64 {
    power_of_two(-(format.mantissa_bits() as i32) - 14)
}

/// Encloses a value at rising precisions, until its rounding is decided.
fn settle(enclose: impl Fn(usize) -> Option<Interval>, round: impl Fn(f64) -> u64, closeness: f64) -> Option<f64> {
    let mut decided = None;
    for bits in PRECISIONS {
        let Some(enclosure) = enclose(bits) else { continue };
        let F64Ends { low, high } = enclosure.f64_ends();
        if low.is_nan() {
            return Some(f64::NAN);
        }
        if round(low) != round(high) {
            continue;
        }
        decided = Some(low.midpoint(high));
        // The result is settled. A further pass can only sharpen the value that errors are measured from.
        let scaled_width = (high - low) / closeness;
        let is_close = scaled_width <= low.abs();
        let overflows = round(low.abs()) == round(f64::INFINITY);
        let is_width_negligible = round(scaled_width) == round(0.0);
        if is_close || overflows || is_width_negligible {
            break;
        }
    }
    decided
}
