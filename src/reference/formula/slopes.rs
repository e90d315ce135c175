//! The derivatives of the functions that a formula may call, one row each.
//!
//! A function that is a formula needs no row, unless the derivative of that formula would cancel.

/// The derivative of a function of one operand.
#[derive(Clone, Copy)]
pub enum Slope {
    /// A formula in `x`.
    Plain(&'static str),
    /// For `x` times a gate that rises symmetrically from 0 to 1. The formula serves up to 2, and 1 less its value at
    /// `-x` serves beyond. That keeps the tail's sign, however small the tail is.
    Gate(&'static str),
}
use Slope::{Gate, Plain};

#[rustfmt::skip]
const SLOPES: &[(&str, Slope)] = &[
    ("sqrt",  Plain("1 / (2 * sqrt(x))")),
    ("rsqrt", Plain("-rsqrt(x) / (2 * x)")),
    ("cbrt",  Plain("1 / (3 * cbrt(x)^2)")),

    ("exp",     Plain("exp(x)")),
    ("expm1",   Plain("exp(x)")),
    ("exp2",    Plain("log(2) * exp2(x)")),
    ("exp2m1",  Plain("log(2) * exp2(x)")),
    ("exp10",   Plain("log(10) * exp10(x)")),
    ("exp10m1", Plain("log(10) * exp10(x)")),
    ("log",     Plain("1 / x")),
    ("log1p",   Plain("1 / (1 + x)")),
    ("log2",    Plain("1 / (x * log(2))")),
    ("log2p1",  Plain("1 / ((1 + x) * log(2))")),
    ("log10",   Plain("1 / (x * log(10))")),
    ("log10p1", Plain("1 / ((1 + x) * log(10))")),

    ("sin",   Plain("cos(x)")),
    ("cos",   Plain("-sin(x)")),
    ("tan",   Plain("1 / cos(x)^2")),
    ("sinpi", Plain("pi * cospi(x)")),
    ("cospi", Plain("-pi * sinpi(x)")),
    ("tanpi", Plain("pi / cospi(x)^2")),
    ("sinc",  Plain("where((x == 0) + isinf(x), 0, (cospi(x) - sinc(x)) / x)")),
    ("asin",  Plain("1 / sqrt((1 - x) * (1 + x))")),
    ("acos",  Plain("-1 / sqrt((1 - x) * (1 + x))")),
    ("atan",  Plain("1 / (1 + x^2)")),

    ("sinh",  Plain("cosh(x)")),
    ("cosh",  Plain("sinh(x)")),
    ("tanh",  Plain("1 / cosh(x)^2")),
    ("asinh", Plain("1 / sqrt(1 + x^2)")),
    ("acosh", Plain("1 / sqrt((x - 1) * (x + 1))")),
    ("atanh", Plain("1 / ((1 - x) * (1 + x))")),

    ("erf",      Plain("2 / sqrt(pi) * exp(-x^2)")),
    ("erfc",     Plain("-2 / sqrt(pi) * exp(-x^2)")),
    ("erfinv",   Plain("sqrt(pi) / 2 * exp(erfinv(x)^2)")),
    ("erfcinv",  Plain("-sqrt(pi) / 2 * exp(erfcinv(x)^2)")),
    ("log_ndtr", Plain("sqrt(2 / pi) / erfcx(-x / sqrt(2))")),
    // The difference cancels far out. There, the series of Abramowitz and Stegun's 7.1.23 is short of the value by less
    // than its next term.
    ("erfcx",    Plain("where(x < 128, 2 * x * erfcx(x) - 2 / sqrt(pi), where(isinf(x), 0, \
        -(1 + (-3/2 + (15/4 + (-105/8 + (945/16 + (-10395/32 + 2112 * unit / x^2) / x^2) / x^2) / x^2) / x^2) / x^2) \
        / (sqrt(pi) * x^2)))")),

    ("lgamma",  Plain("digamma(x)")),
    ("tgamma",  Plain("tgamma(x) * digamma(x)")),
    ("digamma", Plain("trigamma(x)")),
    ("i0",      Plain("i1(x)")),
    ("i1",      Plain("where(x == 0, 1/2, where(isinf(x), inf, i0(x) - i1(x) / x))")),

    ("sigmoid",    Plain("sigmoid(x) * sigmoid(-x)")),
    ("softplus",   Plain("sigmoid(x)")),
    ("softsign",   Plain("1 / (1 + abs(x))^2")),
    ("logit",      Plain("1 / (x * (1 - x))")),
    ("mish",       Plain("where(isinf(x), x > 0, tanh(softplus(x)) + x * sigmoid(x) / cosh(softplus(x))^2)")),
    ("silu",       Gate("sigmoid(x) * (1 + x * sigmoid(-x))")),
    ("quick_gelu", Gate("sigmoid(1.702 * x) * (1 + 1.702 * x * sigmoid(-1.702 * x))")),
    ("gelu",       Gate("where(x > -2, erfc(-x / sqrt(2)) / 2 + x * exp(-x^2 / 2) / sqrt(2 * pi), \
        exp(-x^2 / 2) * (erfcx(-x / sqrt(2)) / 2 + x / sqrt(2 * pi)))")),
    ("gelu_tanh",  Gate("sigmoid(sqrt(8 / pi) * (x + 0.044715 * x^3)) \
        * (1 + sqrt(8 / pi) * (x + 0.134145 * x^3) * sigmoid(-(sqrt(8 / pi) * (x + 0.044715 * x^3))))")),
];

/// The columns are the name, the derivative by `a` and that by `b`.
#[rustfmt::skip]
const PAIR_SLOPES: &[(&str, [&str; 2])] = &[
    // b - 1 would lose a tiny b. Every b beyond 1e9 is even.
    ("^",         ["where(b == 0, 0, where((a == 0) + isinf(a), \
                        b * where(abs(b) > 1e9, copysign(abs(a)^(b - 1), a), a^(b - 1)), b * a^b / a))",
                   "where(a == 0, where(b > 0, 0, nan), a^b * log(a))"]),
    ("atan2",     ["b / (a^2 + b^2)", "-a / (a^2 + b^2)"]),
    ("logaddexp", ["sigmoid(a - b)", "sigmoid(b - a)"]),
    ("fmod",      ["1", "-trunc(a / b)"]),
    ("mod",       ["1", "-floor_divide(a, b)"]),
    ("remainder", ["1", "-rint(a / b)"]),
    ("nextafter", ["1", "0"]),
];

pub fn slope(name: &str) -> Option<Slope> {
    SLOPES.iter().find(|row| row.0 == name).map(|row| row.1)
}

pub fn pair_slopes(name: &str) -> Option<[&'static str; 2]> {
    PAIR_SLOPES.iter().find(|row| row.0 == name).map(|row| row.1)
}
