//! Finds what a name that is called in a formula stands for. It is an op, a format, or one of a few other functions.

use std::sync::LazyLock;

use pxfm::f_erfcinv;

use super::functions::SlopeRule::{Slope, UnknownSlope};
use super::functions::{INF, UnaryFunction, direct, special};
use super::operations::{Binary, Discrete};
use super::pairs::{Meaning, PairFunction, expands, primitive};
use super::special::{bessel, gamma, normal};
use crate::float::FORMATS;
use crate::reference::CATALOGUE;
use crate::reference::defined::arity_of;

/// Something that a formula may call.
pub enum Callee {
    Unary(UnaryFunction),
    Discrete(Discrete),
    Pair(PairFunction),
}

/// The functions that are not ops.
#[rustfmt::skip]
static OTHERS: [(&str, Callee); 7] = [
    unary("erfcinv", direct(f_erfcinv, [0.0, 2.0], normal::erfcinv, Slope("-sqrt(pi) / 2 * exp(erfcinv(x)^2)"))
        .exact(|x| (x == 2.0).then_some(-INF))),
    unary("trigamma", special(gamma::TRIGAMMA, UnknownSlope).exact(|x| (x.fract() == 0.0 && x < 0.0).then_some(INF))),
    unary("i1", special(bessel::I1, Slope("where(x == 0, 1/2, where(isinf(x), inf, i0(x) - i1(x) / x))"))),
    ("min", Callee::Pair(primitive(|_| Binary::Extreme { least: true, skips_nan: true }))),
    ("max", Callee::Pair(primitive(|_| Binary::Extreme { least: false, skips_nan: true }))),
    ("clamp", Callee::Pair(expands("minimum(maximum(a, b), c)"))),
    ("where", Callee::Pair(PairFunction::new(Meaning::Where))),
];

const fn unary(name: &'static str, function: UnaryFunction) -> (&'static str, Callee) {
    (name, Callee::Unary(function.with_name(name)))
}

/// Every name that may be called. The functions of one operand come first, since they are looked up most often.
pub static CALLEES: LazyLock<Vec<(&str, &Callee)>> = LazyLock::new(|| {
    let ops = CATALOGUE.iter().filter_map(|op| Some((op.name, op.callee.as_ref()?)));
    let narrow_floats = FORMATS.iter().filter(|format| format.is_float() && format.bits <= 32);
    let roundings = narrow_floats.map(|&format| (format.name, Callee::Discrete(Discrete::Round(format))));
    let others = OTHERS.iter().chain(&*Vec::from_iter(roundings).leak()).map(|(name, callee)| (*name, callee));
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
            Self::Pair(function) => match function.meaning {
                Meaning::Primitive(_) => 2,
                Meaning::Formula(text) => arity_of(text) as usize,
                Meaning::Where => 3,
            },
        }
    }
}

impl UnaryFunction {
    pub fn named(name: &str) -> Option<&'static Self> {
        Callee::named(name)?.unary()
    }
}
