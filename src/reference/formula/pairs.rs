//! The functions of several operands that a formula may call, one row each. Most are formulas themselves.

use super::operations::Binary;
use crate::float::Format;

/// What a call of such a function stands for.
#[derive(Clone, Copy)]
pub enum Meaning {
    Primitive(fn(Format) -> Binary),
    /// A formula in `a`, `b` and `c`, which takes the place of the call.
    Formula(&'static str),
    Where,
}
use Meaning::{Formula, Primitive};

#[derive(Clone, Copy)]
pub struct PairFunction {
    pub name: &'static str,
    pub arity: usize,
    pub meaning: Meaning,
}

const fn pair(name: &'static str, meaning: Meaning) -> PairFunction {
    PairFunction { name, arity: 2, meaning }
}

const fn triple(name: &'static str, meaning: Meaning) -> PairFunction {
    PairFunction { name, arity: 3, meaning }
}

#[rustfmt::skip]
pub const PAIR_FUNCTIONS: &[PairFunction] = &[
    pair("add", Formula("a + b")),
    pair("sub", Formula("a - b")),
    pair("mul", Formula("a * b")),
    pair("div", Formula("a / b")),
    pair("pow", Formula("a ^ b")),

    // Two infinities take the general branch, since the slope there depends on how they are approached.
    pair("hypot",     Formula("where(isinf(a) != isinf(b), max(abs(a), abs(b)), where(b == 0, abs(a), where(a == 0, abs(b), sqrt(a^2 + b^2))))")),
    pair("logaddexp", Formula("maximum(a, b) + where(isinf(maximum(a, b)), 0, log1p(exp(-abs(a - b))))")),
    pair("fdim",      Formula("where(a <= b, 0, a - b)")),
    // 0/0 and inf/inf have no quotient, and C gives them the angles of 0/1 and 1/1.
    pair("atan2",     Formula("copysign(abs(pi * signbit(b) - atan(abs(where((a == 0) * (b == 0), 0, where(isinf(a) * isinf(b), 1, a / b))))), a)")),
    pair("atan2pi",   Formula("atan2(a, b) / pi")),
    pair("compound",  Formula("where(a < -1, nan, (1 + a) ^ b)")),

    pair("fmod",         Primitive(|_| Binary::Fmod)),
    pair("mod",          Formula("where((fmod(a, b) != 0) * (signbit(a) != signbit(b)), fmod(a, b) + b, copysign(fmod(a, b), b))")),
    // Reducing by 2b keeps the parity of the quotient, which is then 0, 1 or 2.
    pair("remainder",    Formula("copysign(1, a) * (abs(fmod(a, 2 * b)) - where(abs(fmod(a, 2 * b)) >= 1.5 * abs(b), 2 * abs(b), where(abs(fmod(a, 2 * b)) > abs(b) / 2, abs(b), 0)))")),
    pair("floor_divide", Formula("where((a / b == 0) * (a != 0) * signbit(a / b), -1, floor(a / b))")),

    pair("min",       Primitive(|_| Binary::Extreme { least: true, skips_nan: true })),
    pair("max",       Primitive(|_| Binary::Extreme { least: false, skips_nan: true })),
    pair("fmin",      Formula("min(a, b)")),
    pair("fmax",      Formula("max(a, b)")),
    pair("minimum",   Primitive(|_| Binary::Extreme { least: true, skips_nan: false })),
    pair("maximum",   Primitive(|_| Binary::Extreme { least: false, skips_nan: false })),
    pair("copysign",  Formula("where(signbit(b), -abs(a), abs(a))")),
    pair("nextafter", Primitive(Binary::Nextafter)),

    pair("eq", Formula("a == b")),
    pair("ne", Formula("a != b")),
    pair("lt", Formula("a < b")),
    pair("le", Formula("a <= b")),
    pair("gt", Formula("a > b")),
    pair("ge", Formula("a >= b")),

    triple("fma",   Formula("a * b + c")),
    triple("clamp", Formula("minimum(maximum(a, b), c)")),
    triple("where", Meaning::Where),
];
