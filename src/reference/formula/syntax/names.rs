//! Finds what a name that is called in a formula stands for. It is an op, a format, or one of a few other functions.

use std::sync::LazyLock;

use crate::float::FORMATS;
use crate::reference::catalogue::{CATALOGUE, FORMULA_ONLY};
use crate::reference::defined::arity_of;
use crate::reference::formula::graph::{Discrete, Lowering, PairFunction, UnaryFunction};

/// Something that a formula may call.
#[expect(clippy::large_enum_variant, reason = "the catalogue builds these at compile time, where nothing can be boxed")]
pub enum Callee {
    Unary(UnaryFunction),
    /// A piecewise constant function of one argument, such as a rounding to a format.
    Discrete(Discrete),
    /// A function of two or three arguments.
    Pair(PairFunction),
}

/// Every name that may be called. The functions of one operand come first, since they are looked up most often.
pub static CALLEES: LazyLock<Vec<(&str, &Callee)>> = LazyLock::new(|| {
    let ops = CATALOGUE.iter().filter_map(|op| Some((op.name, op.callee.as_ref()?)));
    let narrow_floats = FORMATS.iter().filter(|format| format.is_float() && format.bits <= 32);
    let roundings = narrow_floats.map(|&format| (format.name, Callee::Discrete(Discrete::Round(format))));
    let others = FORMULA_ONLY.iter().chain(&*Vec::from_iter(roundings).leak()).map(|(name, callee)| (*name, callee));
    let mut all: Vec<_> = ops.chain(others).collect();
    all.sort_by_key(|(_, callee)| (callee.arity(), callee.unary().is_none()));
    all
});

impl Callee {
    pub fn named(name: &str) -> Option<&'static Self> {
        CALLEES.iter().find(|(own, _)| *own == name).map(|&(_, callee)| callee)
    }

    pub fn unary(&self) -> Option<&UnaryFunction> {
        if let Self::Unary(function) = self { Some(function) } else { None }
    }

    pub fn arity(&self) -> usize {
        match self {
            Self::Unary(_) | Self::Discrete(_) => 1,
            Self::Pair(function) => match function.lowering {
                Lowering::Primitive(_) => 2,
                Lowering::Formula(text) => arity_of(text) as usize,
                Lowering::Where => 3,
            },
        }
    }
}

impl UnaryFunction {
    pub fn named(name: &str) -> Option<&'static Self> {
        Callee::named(name)?.unary()
    }
}
