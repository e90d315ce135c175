//! Every op, one row each: its name, what it means, and how much error it allows.

use pxfm::*;

use super::arithmetic::*;
use super::defined::Definition;
use super::estimates::*;
use super::remainders::*;
use super::rows::{self, RowOp};
use super::selection::*;
use super::{Evaluator, Op, Truth, binary as pairs, special, unary as exact};
use crate::float::Format;

/// A row that is only a formula, in `a` and perhaps `b`.
macro_rules! formula {
    ($name:literal, $text:literal) => {{
        static DEFINITION: Definition = Definition::new($text);
        Op::new($name, Evaluator::Defined(&DEFINITION))
    }};
}

#[rustfmt::skip]
pub static CATALOGUE: &[Op] = &[
    unary("neg", |x| Truth::exact(-x)).strict(),
    unary("abs", |x| Truth::exact(x.abs())).strict(),
    unary("sqrt", |x| Truth::near(x.sqrt())),
    unary("rsqrt", |x| Truth::near(1.0 / x.sqrt())),
    unary("rcp", |x| Truth::near(1.0 / x)),
    unary("cbrt", |x| Truth::near(f_cbrt(x))),

    unary("ceil", |x| Truth::exact(x.ceil())).strict(),
    unary("floor", |x| Truth::exact(x.floor())).strict(),
    unary("trunc", |x| Truth::exact(x.trunc())).strict(),
    unary("rint", |x| Truth::exact(x.round_ties_even())).strict(),
    unary("round", |x| Truth::exact(x.round())).strict(),

    unary("exp", |x| Truth::near(f_exp(x))),
    unary("exp2", exact::exp2),
    unary("exp10", exact::exp10),
    unary("expm1", |x| Truth::near(f_expm1(x))),
    unary("log", |x| Truth::near(f_log(x))),
    unary("log2", exact::log2),
    unary("log10", |x| Truth::near(f_log10(x))),
    unary("log1p", |x| Truth::near(f_log1p(x))),
    unary("exp2m1", special::exp2m1),
    unary("exp10m1", special::exp10m1),
    unary("log2p1", |x| Truth::near(f_log2p1(x))),
    unary("log10p1", |x| Truth::near(f_log10p1(x))),

    unary("sin", |x| Truth::near(f_sin(x))),
    unary("cos", |x| Truth::near(f_cos(x))),
    unary("tan", |x| Truth::near(f_tan(x))),
    unary("asin", |x| Truth::near(f_asin(x))),
    unary("acos", |x| Truth::near(f_acos(x))),
    unary("atan", |x| Truth::near(f_atan(x))),
    unary("sinpi", |x| Truth::near(f_sinpi(x))),
    unary("cospi", |x| Truth::near(f_cospi(x))),
    unary("tanpi", |x| Truth::near(f_tanpi(x))),
    unary("asinpi", |x| Truth::near(f_asinpi(x))),
    unary("acospi", |x| Truth::near(f_acospi(x))),
    unary("atanpi", |x| Truth::near(f_atanpi(x))),
    unary("sinc", |x| Truth::near(special::sinc(x))),

    unary("sinh", |x| Truth::near(f_sinh(x))),
    unary("cosh", |x| Truth::near(f_cosh(x))),
    unary("tanh", |x| Truth::near(f_tanh(x))),
    unary("asinh", |x| Truth::near(f_asinh(x))),
    unary("acosh", |x| Truth::near(f_acosh(x))),
    unary("atanh", |x| Truth::near(f_atanh(x))),

    unary("erf", |x| Truth::near(f_erf(x))),
    unary("erfc", |x| Truth::near(f_erfc(x))),
    unary("lgamma", |x| Truth::near(f_lgamma(x))),
    unary("tgamma", exact::tgamma),
    unary("digamma", |x| Truth::near(f_digamma(x))),
    unary("erfinv", |x| Truth::near(f_erfinv(x))),
    unary("erfcx", |x| Truth::near(special::erfcx(x))),
    unary("ndtr", |x| Truth::near(special::ndtr(x))),
    unary("ndtri", |x| Truth::near(special::ndtri(x))),
    unary("log_ndtr", special::log_ndtr_truth),
    unary("i0", |x| Truth::near(f_i0(x))),

    unary("sigmoid", exact::sigmoid),
    unary("silu", exact::silu),
    unary("gelu", exact::gelu),
    unary("gelu_tanh", exact::gelu_tanh),
    unary("softplus", exact::softplus),
    unary("mish", exact::mish),
    unary("relu", exact::relu).strict(),

    formula!("relu6", "clamp(x, 0, 6)").strict(),
    formula!("leaky_relu", "where(x > 0, x, x / 100)"),
    formula!("elu", "where(x > 0, x, expm1(x))"),
    formula!("selu", "1.0507009873554804934193349852946 * where(x > 0, x, 1.6732632423543772848170429916717 * expm1(x))"),
    formula!("hardsigmoid", "clamp(x + 3, 0, 6) / 6"),
    formula!("hardswish", "where(x <= -3, -0, where(x >= 3, x, x * (x + 3) / 6))"),
    formula!("logsigmoid", "-softplus(-x)"),
    formula!("softsign", "x / (1 + abs(x))"),
    formula!("quick_gelu", "x * sigmoid(1.702 * x)"),
    formula!("sign", "where(x > 0, 1, where(x < 0, -1, maximum(x, 0)))").strict(),
    formula!("square", "x * x"),
    formula!("logit", "where(isinf(x), nan, log(x / (1 - x)))"),

    unary("isnan", |x| Truth::boolean(x.is_nan())).predicate(),
    unary("isinf", |x| Truth::boolean(x.is_infinite())).predicate(),
    unary("signbit", |x| Truth::boolean(x.is_sign_negative())).predicate(),

    // f64 has more than 2p + 2 bits, so its rounding of these four never changes the final one.
    binary::<Add>("add", |a, b, _| Truth::exact(a + b)),
    binary::<Sub>("sub", |a, b, _| Truth::exact(a - b)),
    binary::<Mul>("mul", |a, b, _| Truth::exact(a * b)),
    binary::<Div>("div", |a, b, _| Truth::exact(a / b)),

    // The pairs of these would make the quick suite slow on a small CPU.
    binary::<Pow>("pow", |a, b, _| pairs::pow(a, b)).may_signal().slow(),
    binary::<Atan2>("atan2", |a, b, _| pairs::atan2(a, b)).slow(),
    binary::<Atan2pi>("atan2pi", |a, b, _| pairs::atan2pi(a, b)).slow(),
    binary::<Compound>("compound", |a, b, _| pairs::compound(a, b)).may_signal().slow(),
    binary::<Hypot>("hypot", |a, b, _| pairs::hypot(a, b)).may_signal().slow(),
    binary::<Logaddexp>("logaddexp", |a, b, _| pairs::logaddexp(a, b)).slow(),
    binary::<Fdim>("fdim", |a, b, _| pairs::fdim(a, b)).slow(),

    binary::<Fmod>("fmod", |a, b, _| Truth::exact(a % b)).slow(),
    binary::<Remainder>("remainder", |a, b, _| pairs::remainder(a, b)).slow(),
    binary::<Mod>("mod", |a, b, _| pairs::floored_mod(a, b)).slow(),
    binary::<FloorDivide>("floor_divide", |a, b, _| pairs::floor_divide(a, b)).strict().slow(),

    binary::<Fmin>("fmin", |a, b, _| pairs::fmin(a, b)).may_signal().strict().slow(),
    binary::<Fmax>("fmax", |a, b, _| pairs::fmax(a, b)).may_signal().strict().slow(),
    binary::<Minimum>("minimum", |a, b, _| pairs::minimum(a, b)).strict().slow(),
    binary::<Maximum>("maximum", |a, b, _| pairs::maximum(a, b)).strict().slow(),
    binary::<Copysign>("copysign", |a, b, _| Truth::exact(a.copysign(b))).strict().slow(),
    binary::<Nextafter>("nextafter", pairs::nextafter).strict().slow(),

    binary::<Equal>("eq", |a, b, _| Truth::boolean(a == b)).predicate().slow(),
    binary::<Unequal>("ne", |a, b, _| Truth::boolean(a != b)).predicate().slow(),
    binary::<Less>("lt", |a, b, _| Truth::boolean(a < b)).predicate().slow(),
    binary::<AtMost>("le", |a, b, _| Truth::boolean(a <= b)).predicate().slow(),
    binary::<Greater>("gt", |a, b, _| Truth::boolean(a > b)).predicate().slow(),
    binary::<AtLeast>("ge", |a, b, _| Truth::boolean(a >= b)).predicate().slow(),

    formula!("swiglu", "silu(a) * b").slow(),
    formula!("geglu", "gelu(a) * b").slow(),
    formula!("xlogy", "where((a == 0) * (b == b), 0, a * log(b))").slow(),

    Op::new("fma", Evaluator::Ternary { plain: pairs::fma, vector: rows::check::<Fma> }).slow(),

    Op::new("convert", Evaluator::Convert).strict().slow(),
];

const fn unary(name: &'static str, truth: fn(f64) -> Truth) -> Op {
    Op::new(name, Evaluator::Unary(truth))
}

const fn binary<Vector: RowOp>(name: &'static str, plain: fn(f64, f64, Format) -> Truth) -> Op {
    Op::new(name, Evaluator::Binary { plain, vector: rows::check::<Vector> })
}

impl Op {
    pub(super) const fn new(name: &'static str, reference: Evaluator) -> Self {
        Self { name, reference, tolerance: 1, predicate: false, may_signal: false, quick: true }
    }

    /// Allows no error. For an op that selects, or rounds to an integer, a neighbour is simply another answer.
    const fn strict(self) -> Self {
        Self { tolerance: 0, ..self }
    }

    /// Lets a signalling NaN give a NaN where a quiet one is ignored.
    const fn may_signal(self) -> Self {
        Self { may_signal: true, ..self }
    }

    /// Leaves it out of the quick suite.
    const fn slow(self) -> Self {
        Self { quick: false, ..self }
    }

    /// Makes the result a boolean.
    const fn predicate(self) -> Self {
        Self { predicate: true, ..self.strict() }
    }
}
