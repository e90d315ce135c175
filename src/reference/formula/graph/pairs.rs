//! What a formula needs to know of a function of several operands. The catalogue's rows are written with these.

use super::operations::Binary;
use crate::float::Format;

/// What the parser turns a call of such a function into.
#[derive(Clone, Copy)]
pub enum Lowering {
    Primitive(fn(Format) -> Binary),
    /// A formula in `a`, `b` and `c`, which takes the place of the call.
    Formula(&'static str),
    Where,
}

/// The derivatives by `a` and by `b`.
pub type Slopes = [&'static str; 2];

pub const FMOD_SLOPES: Slopes = ["1", "-trunc(a / b)"];
pub const NEXTAFTER_SLOPES: Slopes = ["1", "0"];
/// It prefers b a^b / a, since b - 1 would round a tiny b away. Every b beyond 1e9 is even, so b - 1 is then odd.
pub const POW_SLOPES: Slopes = [
    "where(b == 0, 0, where((a == 0) + isinf(a), \
        b * where(abs(b) > 1e9, copysign(abs(a)^(b - 1), a), a^(b - 1)), b * a^b / a))",
    "where(a == 0, where(b > 0, 0, nan), a^b * log(a))",
];

#[derive(Clone, Copy)]
pub struct PairFunction {
    pub lowering: Lowering,
    /// Without them, the nodes that a call turns into are differentiated.
    pub slopes: Option<Slopes>,
    /// Whether it is the length of (a, b), which has a kink where both pass through zero.
    pub is_norm: bool,
}

pub const fn expands(text: &'static str) -> PairFunction {
    PairFunction::new(Lowering::Formula(text))
}

pub const fn primitive(op: fn(Format) -> Binary) -> PairFunction {
    PairFunction::new(Lowering::Primitive(op))
}

impl PairFunction {
    pub const fn new(lowering: Lowering) -> Self {
        Self { lowering, slopes: None, is_norm: false }
    }

    pub const fn slopes(self, slopes: Slopes) -> Self {
        Self { slopes: Some(slopes), ..self }
    }

    pub const fn norm(self) -> Self {
        Self { is_norm: true, ..self }
    }
}
