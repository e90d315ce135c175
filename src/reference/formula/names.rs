//! Finds what a name that is called in a formula stands for.

use std::sync::LazyLock;

use super::functions::{FUNCTIONS, UnaryFunction, defined};
use super::operations::Discrete;
use super::pairs::{Meaning, PAIR_FUNCTIONS, PairFunction};
use crate::float::FORMATS;
use crate::reference::{CATALOGUE, Op};

/// Something that a formula may call.
#[derive(Clone, Copy)]
pub enum Callee {
    Unary(&'static UnaryFunction),
    Discrete(&'static str, Discrete),
    Pair(PairFunction),
}

/// The catalogue's rows of one operand that are only a formula.
static UNARY_ROWS: LazyLock<Vec<UnaryFunction>> = LazyLock::new(|| {
    let function = |op: &Op| Some(defined(op.name, op.formula()?.text()));
    CATALOGUE.iter().filter(|op| op.arity() == 1).filter_map(function).collect()
});

static CALLEES: LazyLock<Vec<Callee>> = LazyLock::new(|| {
    let unary = FUNCTIONS.iter().chain(&*UNARY_ROWS).map(Callee::Unary);
    let tests = [("isnan", Discrete::IsNan), ("isinf", Discrete::IsInf), ("signbit", Discrete::SignBit)];
    let narrow_floats = FORMATS.iter().filter(|format| format.is_float() && format.bits <= 32);
    let roundings = narrow_floats.map(|&format| (format.name, Discrete::Round(format)));
    let discrete = tests.into_iter().chain(roundings).map(|(name, op)| Callee::Discrete(name, op));
    let pair_rows = CATALOGUE.iter().filter(|op| op.arity() > 1).filter_map(|op| {
        let meaning = Meaning::Formula(op.formula()?.text());
        Some(PairFunction { name: op.name, arity: op.arity() as usize, meaning })
    });
    unary.chain(discrete).chain(PAIR_FUNCTIONS.iter().copied().chain(pair_rows).map(Callee::Pair)).collect()
});

impl Callee {
    pub fn named(name: &str) -> Option<Self> {
        CALLEES.iter().copied().find(|callee| callee.name() == name)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        CALLEES.iter().map(|callee| callee.name())
    }

    fn name(self) -> &'static str {
        match self {
            Self::Unary(function) => function.name,
            Self::Discrete(name, _) => name,
            Self::Pair(function) => function.name,
        }
    }

    pub fn arity(self) -> usize {
        match self {
            Self::Unary(_) | Self::Discrete(..) => 1,
            Self::Pair(function) => function.arity,
        }
    }
}
