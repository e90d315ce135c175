//! Every op, one row each, with all that the reference knows of it. `row` says what each column means.
//!
//! The ops that act along a row of an array are in `along_rows`.

mod along_rows;
#[macro_use]
mod row;

use pxfm::*;

pub use self::along_rows::ROW_OPS;
use self::row::*;
use super::defined::{Definition, arity_of};
use super::formula::arithmetic::precise;
use super::formula::graph::SlopeRule::{Derived, GateSlope, Slope, UnknownSlope};
use super::formula::graph::Subdomain::{Above, Below, Near};
use super::formula::graph::*;
use super::formula::special::{bessel, gamma, normal};
use super::formula::syntax::Callee;
use super::op::Basic;
use super::op::Prediction::*;
use super::plain::{binary, special, unary};
use super::single::several;
use super::single::shape::Shape::{Turning, Unknown};
use super::single::shape::*;
use super::vector::arithmetic::*;
use super::vector::estimates::*;
use super::vector::remainders::*;
use super::vector::selection::*;
use super::{Method, Op, Truth};
use crate::float::power_of_two;

#[rustfmt::skip]
catalogue![
    unary("neg", Gpu, |x| Truth::exact(-x), MONOTONIC, defined("-x", Derived)).strict(),
    unary("abs", Gpu, |x| Truth::exact(x.abs()), MONOTONIC, defined("max(x, -x)", Derived).hand_coded(HandCoded::Abs)).strict(),
    unary("sqrt", Gpu, |x| Truth::near(x.sqrt()), MONOTONIC,
        direct(f64::sqrt, [0.0, INF], precise::SQRT, Slope("1 / (2 * sqrt(x))")).hand_coded(HandCoded::Sqrt)
            .exact(|x| root(x, x.sqrt(), 2))
            .local(&[(Near(1.0), "1 + x * (1/2 + x * (-1/8 + x * (1/16 + x * unit / 16)))")])),
    unary("rsqrt", Gpu, |x| Truth::near(1.0 / x.sqrt()), MONOTONIC, defined("1 / sqrt(x)", Slope("-rsqrt(x) / (2 * x)"))),
    unary("rcp", Gpu, |x| Truth::near(1.0 / x), MONOTONIC, defined("1 / x", Derived)),
    unary("cbrt", Gpu, |x| Truth::near(f_cbrt(x)), MONOTONIC,
        direct(f_cbrt, REALS, precise::CBRT, Slope("1 / (3 * cbrt(x)^2)")).hand_coded(HandCoded::Cbrt)
            .exact(|x| root(x, f_cbrt(x), 3)).at_infinity("where(x > 0, 1, -1) * abs(x)^(1/3)")),

    unary("ceil", Gpu, |x| Truth::exact(x.ceil()), STEPS, step(f64::ceil, "where(a == b, b + (c > 0), b)")).strict(),
    unary("floor", Gpu, |x| Truth::exact(x.floor()), STEPS, step(f64::floor, "where(a == b, b - (c < 0), b)")).strict(),
    unary("trunc", Gpu, |x| Truth::exact(x.trunc()), STEPS,
        step(f64::trunc, "where(a == b, where(a * c < 0, b - copysign(1, a), b), b)")).strict(),
    unary("rint", Gpu, |x| Truth::exact(x.round_ties_even()), STEPS, step(f64::round_ties_even, JUMPS_AT_HALVES)).strict(),
    unary("round", Gpu, |x| Truth::exact(x.round()), STEPS, step(f64::round, JUMPS_AT_HALVES)).strict(),

    unary("exp", Gpu, |x| Truth::near(f_exp(x)), MONOTONIC,
        direct(f_exp, REALS, precise::exp, Slope("exp(x)")).hand_coded(HandCoded::Exp)
            .local(&[(Near(0.0), "1 + x * (1 + x * (1/2 + x * (1/6 + x * (unit / 16))))")])),
    unary("exp2", Gpu, unary::exp2, MONOTONIC,
        monotone(f_exp2, REALS, "2 ^ x", Slope("log(2) * exp2(x)")).exact(two_to_the)
            .local(&[(Near(0.0), "exp(x * log(2))"), (Above(FAR), "exp(x * log(2))"),
                     (Below(-FAR), "exp(x * log(2))")])),
    unary("exp10", Gpu, unary::exp10, MONOTONIC,
        monotone(f_exp10, REALS, "10 ^ x", Slope("log(10) * exp10(x)")).exact(ten_to_the)
            .local(&[(Near(0.0), "exp(x * log(10))"), (Above(FAR), "exp(x * log(10))"),
                     (Below(-FAR), "exp(x * log(10))")])),
    unary("expm1", Gpu, |x| Truth::near(f_expm1(x)), MONOTONIC,
        monotone(f_expm1, REALS, "exp(x) - 1", Slope("exp(x)"))
            .local(&[(Near(0.0), "x * (1 + x * (1/2 + x * (1/6 + x * (1/24 + x * unit / 64))))"),
                     (Below(-4.0), "exp(x) - 1"), (Above(FAR), "exp(x) - 1")])),
    unary("log", Gpu, |x| Truth::near(f_log(x)), MONOTONIC,
        direct(f_log, [0.0, INF], precise::LOG, Slope("1 / x")).hand_coded(HandCoded::Log).local(&[(Near(1.0), LOG1P)])),
    unary("log2", Gpu, unary::log2, MONOTONIC,
        monotone(f_log2, [0.0, INF], "log(x) / log(2)", Slope("1 / (x * log(2))"))
            .exact(|x| logarithm(x, f_log2(x), two_to_the))),
    unary("log10", Gpu, |x| Truth::near(f_log10(x)), MONOTONIC,
        monotone(f_log10, [0.0, INF], "log(x) / log(10)", Slope("1 / (x * log(10))")).hand_coded(HandCoded::Log10)
            .exact(|x| logarithm(x, f_log10(x), ten_to_the))),
    unary("log1p", Gpu, |x| Truth::near(f_log1p(x)), MONOTONIC,
        monotone(f_log1p, [-1.0, INF], "log(1 + x)", Slope("1 / (1 + x)"))
            .local(&[(Near(0.0), LOG1P), (Below(-0.5), "log(1 + x)")])),
    unary("exp2m1", Gpu, special::exp2m1, MONOTONIC,
        monotone(f_exp2m1, REALS, "exp2(x) - 1", Slope("log(2) * exp2(x)")).exact(|x| less_one(two_to_the(x)?))
            .local(&[(Above(FAR), "exp2(x) - 1")])),
    unary("exp10m1", Gpu, special::exp10m1, MONOTONIC,
        monotone(f_exp10m1, REALS, "exp10(x) - 1", Slope("log(10) * exp10(x)")).exact(|x| less_one(ten_to_the(x)?))
            .local(&[(Above(FAR), "exp10(x) - 1")])),
    unary("log2p1", Gpu, |x| Truth::near(f_log2p1(x)), MONOTONIC,
        monotone(f_log2p1, [-1.0, INF], "log2(1 + x)", Slope("1 / ((1 + x) * log(2))"))
            .exact(|x| logarithm(x, f_log2p1(x), |n| less_one(two_to_the(n)?)))),
    unary("log10p1", Gpu, |x| Truth::near(f_log10p1(x)), MONOTONIC,
        monotone(f_log10p1, [-1.0, INF], "log10(1 + x)", Slope("1 / ((1 + x) * log(10))"))
            .exact(|x| logarithm(x, f_log10p1(x), |n| less_one(ten_to_the(n)?)))),

    unary("sin", Gpu, |x| Truth::near(f_sin(x)), |x| circular(x, Circular::Sine),
        sinusoid(f_sin, precise::SIN, Slope("cos(x)")).local(&[(Near(0.0), "x * (1 + x^2 * (-1/6 + x^2 * unit / 64))")])),
    unary("cos", Gpu, |x| Truth::near(f_cos(x)), |x| circular(x, Circular::Cosine),
        sinusoid(f_cos, precise::COS, Slope("-sin(x)"))
            .local(&[(Near(0.0), "1 + x^2 * (-1/2 + x^2 * (1/24 + x^2 * unit))")])),
    unary("tan", Gpu, |x| Truth::near(f_tan(x)), |x| circular(x, Circular::Tangent),
        defined("sin(x) / cos(x)", Slope("1 / cos(x)^2"))),
    unary("asin", Gpu, |x| Truth::near(f_asin(x)), MONOTONIC,
        monotone(f_asin, [-1.0, 1.0], "2 * atan(x / (1 + sqrt(1 - x * x)))", Slope("1 / sqrt((1 - x) * (1 + x))"))
            .local(&[(Near(0.0), "x * (1 + x^2 * (1/6 + x^2 * unit / 8))")])),
    unary("acos", Gpu, |x| Truth::near(f_acos(x)), MONOTONIC,
        monotone(f_acos, [-1.0, 1.0], "2 * atan(sqrt((1 - x) / (1 + x)))", Slope("-1 / sqrt((1 - x) * (1 + x))"))),
    unary("atan", Gpu, |x| Truth::near(f_atan(x)), MONOTONIC,
        direct(f_atan, REALS, precise::atan, Slope("1 / (1 + x^2)"))
            .at_infinity("where(x > 0, pi, -pi) / 2 - atan(1 / x)")
            .local(&[(Near(0.0), "x * (1 + x^2 * (-1/3 + x^2 * unit / 4))")])),
    unary("sinpi", Gpu, |x| Truth::near(f_sinpi(x)), LIKE_SINPI,
        defined("sin(pi * x)", Slope("pi * cospi(x)"))
            .exact(|x| ((2.0 * x).fract() == 0.0).then(|| f_sinpi(x).round()))),
    unary("cospi", Gpu, |x| Truth::near(f_cospi(x)), LIKE_SINPI,
        defined("cos(pi * x)", Slope("-pi * sinpi(x)"))
            .exact(|x| ((2.0 * x).fract() == 0.0).then(|| f_cospi(x).round()))),
    unary("tanpi", Gpu, |x| Truth::near(f_tanpi(x)), LIKE_SINPI,
        defined("sinpi(x) / cospi(x)", Slope("pi / cospi(x)^2"))
            .exact(|x| ((4.0 * x).fract() == 0.0).then(|| f_tanpi(x).round()))),
    unary("asinpi", Gpu, |x| Truth::near(f_asinpi(x)), MONOTONIC,
        defined("asin(x) / pi", Derived).exact(|x| (x.abs() == 1.0).then_some(x / 2.0))),
    unary("acospi", Gpu, |x| Truth::near(f_acospi(x)), MONOTONIC,
        defined("acos(x) / pi", Derived).exact(|x| (x == 0.0 || x == -1.0).then_some((1.0 - x) / 2.0))),
    unary("atanpi", Gpu, |x| Truth::near(f_atanpi(x)), MONOTONIC,
        defined("atan(x) / pi", Derived).exact(|x| [1.0, INF].contains(&x.abs()).then(|| f_atanpi(x)))),
    unary("sinc", Gpu, |x| Truth::near(special::sinc(x)), LIKE_SINPI,
        defined("sinpi(x) / (pi * x)", Slope("where((x == 0) + isinf(x), 0, (cospi(x) - sinc(x)) / x)"))
            .exact(|x| (x == 0.0 || x.is_infinite()).then(|| special::sinc(x)))
            .local(&[(Near(0.0), "1 + (pi * x)^2 * (-1/6 + (pi * x)^2 * (1/120 + x^2 * unit / 64))")])),

    unary("sinh", Gpu, |x| Truth::near(f_sinh(x)), MONOTONIC,
        monotone(f_sinh, REALS, "(exp(x) - exp(-x)) / 2", Slope("cosh(x)"))
            .local(&[(Near(0.0), "x * (1 + x^2 * (1/6 + x^2 * unit / 64))"), (Above(FAR), "(exp(x) - exp(-x)) / 2"),
                     (Below(-FAR), "(exp(x) - exp(-x)) / 2")])),
    unary("cosh", Gpu, |x| Truth::near(f_cosh(x)), MONOTONIC,
        defined("(exp(x) + exp(-x)) / 2", Slope("sinh(x)"))
            .local(&[(Near(0.0), "1 + x^2 * (1/2 + x^2 * (1/24 + x^2 * unit))")])),
    unary("tanh", Gpu, |x| Truth::near(f_tanh(x)), MONOTONIC,
        monotone(f_tanh, REALS, "1 - 2 / (exp(2 * x) + 1)", Slope("1 / cosh(x)^2"))
            .local(&[(Near(0.0), "x * (1 + x^2 * (-1/3 + x^2 * unit / 4))"),
                     (Above(2.0), "1 - 2 / (1 + exp(2 * x))"), (Below(-2.0), "2 / (1 + exp(-2 * x)) - 1")])),
    unary("asinh", Gpu, |x| Truth::near(f_asinh(x)), MONOTONIC,
        monotone(f_asinh, REALS, "log(x + sqrt(x * x + 1))", Slope("1 / sqrt(1 + x^2)"))
            .local(&[(Near(0.0), "x * (1 + x^2 * (-1/6 + x^2 * unit / 8))")])),
    unary("acosh", Gpu, |x| Truth::near(f_acosh(x)), MONOTONIC,
        monotone(f_acosh, [1.0, INF], "log(x + sqrt(x * x - 1))", Slope("1 / sqrt((x - 1) * (x + 1))"))),
    unary("atanh", Gpu, |x| Truth::near(f_atanh(x)), MONOTONIC,
        monotone(f_atanh, [-1.0, 1.0], "log((1 + x) / (1 - x)) / 2", Slope("1 / ((1 - x) * (1 + x))"))
            .local(&[(Near(0.0), "x * (1 + x^2 * (1/3 + x^2 * unit / 4))")])),

    unary("erf", Gpu, |x| Truth::near(f_erf(x)), MONOTONIC,
        monotone(f_erf, REALS, "1 - erfc(x)", Slope("2 / sqrt(pi) * exp(-x^2)"))
            .local(&[(Near(0.0), "2 / sqrt(pi) * x * (1 + x^2 * (-1/3 + x^2 * unit / 8))"),
                     (Above(2.0), "1 - erfc(x)"), (Below(-2.0), "erfc(-x) - 1")])),
    unary("erfc", Gpu, |x| Truth::near(f_erfc(x)), MONOTONIC,
        direct(f_erfc, REALS, precise::erfc, Slope("-2 / sqrt(pi) * exp(-x^2)")).hand_coded(HandCoded::Erfc)
            .at_infinity("where(x > 0, exp(-x^2) * erfcx(x), 2 - erfc(-x))")
            .local(&[(Near(0.0), "1 - erf(x)"), (Below(-2.0), "2 - erfc(-x)")])),
    // The decimal is zeta(3) / 3.
    unary("lgamma", Gpu, |x| Truth::near(f_lgamma(x)), LIKE_GAMMA,
        special(gamma::LGAMMA, Slope("digamma(x)")).exact(|x| (x.fract() == 0.0 && x <= 2.0).then(|| f_lgamma(x)))
            .local(&[(Near(1.0), "x * (digamma(1) + x * (pi^2 / 12 + x * (unit / 1e28 - 0.40068563438653142846657938717 + x * (pi^4 / 360 + x * unit / 4))))")])),
    unary("tgamma", Gpu, unary::tgamma, LIKE_GAMMA,
        special(gamma::TGAMMA, Slope("tgamma(x) * digamma(x)"))
            .exact(|x| (x.fract() == 0.0 && x <= 18.0).then(|| f_tgamma(x).round()))),
    unary("digamma", Gpu, |x| Truth::near(f_digamma(x)), LIKE_GAMMA,
        special(gamma::DIGAMMA, Slope("trigamma(x)")).exact(|x| (x.fract() == 0.0 && x < 0.0).then_some(f64::NAN))),
    unary("erfinv", Gpu, |x| Truth::near(f_erfinv(x)), MONOTONIC,
        monotone(f_erfinv, [-1.0, 1.0], "erfcinv(1 - x)", Slope("sqrt(pi) / 2 * exp(erfinv(x)^2)"))),
    // Both series are Abramowitz and Stegun's 7.1.23, which is short of the value by less than its next term. The slope
    // needs one because its difference cancels far out.
    unary("erfcx", Gpu, |x| Truth::near(special::erfcx(x)), MONOTONIC,
        direct(special::erfcx, REALS, normal::erfcx,
            Slope("where(x < 128, 2 * x * erfcx(x) - 2 / sqrt(pi), where(isinf(x), 0, \
            -(1 + (-3/2 + (15/4 + (-105/8 + (945/16 + (-10395/32 + 2112 * unit / x^2) / x^2) / x^2) / x^2) / x^2) / x^2) \
            / (sqrt(pi) * x^2)))"))
            .at_infinity("where(x > 0, (1 + (-1/2 + unit / x^2) / x^2) / (sqrt(pi) * x), exp(x^2) * erfc(x))")),
    unary("ndtr", Gpu, |x| Truth::near(special::ndtr(x)), MONOTONIC, defined("erfc(-x / sqrt(2)) / 2", Derived)),
    unary("ndtri", Gpu, |x| Truth::near(special::ndtri(x)), MONOTONIC, defined("0 - sqrt(2) * erfcinv(2 * x)", Derived)),
    unary("log_ndtr", Gpu, special::log_ndtr_truth, MONOTONIC,
        direct(special::log_ndtr, REALS, normal::log_ndtr, Slope("sqrt(2 / pi) / erfcx(-x / sqrt(2))"))
            .at_infinity("log(ndtr(x))")),
    unary("i0", Gpu, |x| Truth::near(f_i0(x)), MONOTONIC, special(bessel::I0, Slope("i1(x)"))),

    unary("sigmoid", Gpu, unary::sigmoid, MONOTONIC, defined("1 / (1 + exp(-x))", Slope("sigmoid(x) * sigmoid(-x)"))),
    unary("silu", Gpu, unary::silu, LIKE_SILU,
        defined("x * sigmoid(x)", GateSlope("sigmoid(x) * (1 + x * sigmoid(-x))"))),
    unary("gelu", Gpu, unary::gelu, LIKE_SILU,
        defined("x * erfc(-x / sqrt(2)) / 2",
            GateSlope("where(x > -2, erfc(-x / sqrt(2)) / 2 + x * exp(-x^2 / 2) / sqrt(2 * pi), \
            exp(-x^2 / 2) * (erfcx(-x / sqrt(2)) / 2 + x / sqrt(2 * pi)))")))
            .magnifies_in_tail(),
    unary("gelu_tanh", Gpu, unary::gelu_tanh, LIKE_SILU,
        defined("x * sigmoid(sqrt(8 / pi) * (x + 0.044715 * x ^ 3))",
            GateSlope("sigmoid(sqrt(8 / pi) * (x + 0.044715 * x^3)) \
            * (1 + sqrt(8 / pi) * (x + 0.134145 * x^3) * sigmoid(-(sqrt(8 / pi) * (x + 0.044715 * x^3))))")))
            .magnifies_in_tail(),
    unary("softplus", Gpu, unary::softplus, MONOTONIC, defined("relu(x) + log1p(exp(-abs(x)))", Slope("sigmoid(x)")))
        .parameters(&["beta=1", "threshold=20"], "where(f32(beta * x) > threshold, x, softplus(beta * x) / beta)"),
    unary("mish", Gpu, unary::mish, LIKE_SILU,
        defined("x * tanh(softplus(x))",
            Slope("where(isinf(x), x > 0, tanh(softplus(x)) + x * sigmoid(x) / cosh(softplus(x))^2)"))
            .local(&[(Near(0.0), "x * (3/5 + x * (8/25 + x * (-2/125 + x * (-86/1875 + x * unit / 64))))")])),
    unary("relu", Gpu, unary::relu, MONOTONIC, defined("maximum(x, 0)", Derived)).strict(),

    // Where the shape of a formula is unknown, the binade holds a kink or millions of ties.
    formula!("relu6", "clamp(x, 0, 6)", |x| within(x, 4.0..8.0, Unknown), Derived).strict(),
    formula!("leaky_relu", "where(x > 0, x, x / 100)", |x| within(x, 0.0..power_of_two(-118), Unknown), Derived)
        .parameters(&["negative_slope=0.01"], "where(x > 0, x, negative_slope * x)"),
    formula!("elu", "where(x > 0, x, expm1(x))", MONOTONIC, Derived)
        .parameters(&["alpha=1"], "where(x > 0, x, alpha * expm1(x))"),
    formula!("selu", "1.0507009873554804934193349852946 * where(x > 0, x, 1.6732632423543772848170429916717 * expm1(x))",
        MONOTONIC, Derived),
    formula!("hardsigmoid", "clamp(x + 3, 0, 6) / 6", |x| within(x, power_of_two(-6)..4.0, Unknown), Derived),
    formula!("hardswish", "where(x <= -3, -0, where(x >= 3, x, x * (x + 3) / 6))",
        |x| if x.abs() < power_of_two(-125) { Unknown } else { within(x, 1.0..4.0, Unknown) }, Derived),
    formula!("logsigmoid", "-softplus(-x)", MONOTONIC, Derived),
    formula!("softsign", "x / (1 + abs(x))", MONOTONIC, Slope("1 / (1 + abs(x))^2")),
    formula!("quick_gelu", "x * sigmoid(1.702 * x)",
        |x| if x.abs() < power_of_two(-125) { Unknown } else { within(x, 0.5..1.0, Turning) },
        GateSlope("sigmoid(1.702 * x) * (1 + 1.702 * x * sigmoid(-1.702 * x))")),
    formula!("sign", "where(x > 0, 1, where(x < 0, -1, maximum(x, 0)))", MONOTONIC, Derived).strict(),
    formula!("square", "x * x", MONOTONIC, Derived),
    formula!("logit", "where(isinf(x), nan, log(x / (1 - x)))", MONOTONIC, Slope("1 / (x * (1 - x))"))
        .parameters(&["eps=0"], "logit(clamp(x, eps, f32(1 - eps)))"),

    class_test("isnan", Gpu, |x| Truth::boolean(x.is_nan()), Discrete::IsNan),
    class_test("isinf", Gpu, |x| Truth::boolean(x.is_infinite()), Discrete::IsInf),
    class_test("signbit", Gpu, |x| Truth::boolean(x.is_sign_negative()), Discrete::SignBit),

    // f64 has more than 2p + 2 bits, so its rounding of these four never changes the final one.
    binary::<Add>("add", Gpu, |a, b, _| Truth::exact(a + b), ALWAYS, expands("a + b")).basic(Basic::Add)
        .parameters(&["alpha=1"], "a + alpha * b"),
    binary::<Sub>("sub", Gpu, |a, b, _| Truth::exact(a - b), ALWAYS, expands("a - b")).basic(Basic::Sub)
        .parameters(&["alpha=1"], "a - alpha * b"),
    binary::<Mul>("mul", Gpu, |a, b, _| Truth::exact(a * b), ALWAYS, expands("a * b")).basic(Basic::Mul),
    binary::<Div>("div", Gpu, |a, b, _| Truth::exact(a / b), ALWAYS, expands("a / b")).basic(Basic::Div),

    // The pairs of these would make the quick suite slow on a small CPU.
    binary::<Pow>("pow", Gpu, |a, b, _| binary::pow(a, b), |a| a > 0.0, expands("a ^ b")).may_signal().slow(),
    // 0/0 and inf/inf have no quotient, and C gives them the angles of 0/1 and 1/1.
    binary::<Atan2>("atan2", Gpu, |a, b, _| binary::atan2(a, b), ALWAYS,
        expands("copysign(abs(pi * signbit(b) - atan(abs(where((a == 0) * (b == 0), 0, where(isinf(a) * isinf(b), 1, a / b))))), a)")
            .slopes(["b / (a^2 + b^2)", "-a / (a^2 + b^2)"])).in_f32(|a, b, _| several::atan2(a, b)).slow(),
    binary::<Atan2pi>("atan2pi", Gpu, |a, b, _| binary::atan2pi(a, b), ALWAYS, expands("atan2(a, b) / pi")).slow(),
    binary::<Compound>("compound", Gpu, |a, b, _| binary::compound(a, b), |a| a != -1.0,
        expands("where(a < -1, nan, (1 + a) ^ b)")).may_signal().slow(),
    // Two infinities take the general branch, since the slope there depends on how they are approached.
    binary::<Hypot>("hypot", Gpu, |a, b, _| binary::hypot(a, b), ALWAYS,
        expands("where(isinf(a) != isinf(b), max(abs(a), abs(b)), where(b == 0, abs(a), where(a == 0, abs(b), sqrt(a^2 + b^2))))")
            .norm()).in_f32(|a, b, _| several::hypot(a, b)).may_signal().slow(),
    binary::<Logaddexp>("logaddexp", Gpu, |a, b, _| binary::logaddexp(a, b), ALWAYS,
        expands("maximum(a, b) + where(isinf(maximum(a, b)), 0, log1p(exp(-abs(a - b))))")
            .slopes(["sigmoid(a - b)", "sigmoid(b - a)"])).slow(),
    binary::<Fdim>("fdim", Gpu, |a, b, _| binary::fdim(a, b), ALWAYS, expands("where(a <= b, 0, a - b)")).slow(),

    binary::<Fmod>("fmod", Gpu, |a, b, _| Truth::exact(a % b), NEVER, primitive(|_| Binary::Fmod).slopes(FMOD_SLOPES)).slow(),
    // Reducing by 2b keeps the parity of the quotient, which is then 0, 1 or 2.
    binary::<Remainder>("remainder", Gpu, |a, b, _| binary::remainder(a, b), NEVER,
        expands("copysign(1, a) * (abs(fmod(a, 2 * b)) - where(abs(fmod(a, 2 * b)) >= 1.5 * abs(b), 2 * abs(b), where(abs(fmod(a, 2 * b)) > abs(b) / 2, abs(b), 0)))")
            .slopes(["1", "-rint(a / b)"])).slow(),
    binary::<Mod>("mod", Gpu, |a, b, _| binary::floored_mod(a, b), NEVER,
        expands("where((fmod(a, b) != 0) * (signbit(a) != signbit(b)), fmod(a, b) + b, copysign(fmod(a, b), b))")
            .slopes(["1", "-floor_divide(a, b)"])).slow(),
    binary::<FloorDivide>("floor_divide", Gpu, |a, b, _| binary::floor_divide(a, b), ALWAYS,
        expands("where((a / b == 0) * (a != 0) * signbit(a / b), -1, floor(a / b))"))
            .in_f32(|a, b, _| several::floor_divide(a, b)).strict().slow(),

    binary::<Fmin>("fmin", Gpu, |a, b, _| binary::fmin(a, b), ALWAYS, expands("min(a, b)")).may_signal().strict().slow(),
    binary::<Fmax>("fmax", Gpu, |a, b, _| binary::fmax(a, b), ALWAYS, expands("max(a, b)")).may_signal().strict().slow(),
    binary::<Minimum>("minimum", Gpu, |a, b, _| binary::minimum(a, b), ALWAYS,
        primitive(|_| Binary::Extreme { least: true, skips_nan: false })).strict().slow(),
    binary::<Maximum>("maximum", Gpu, |a, b, _| binary::maximum(a, b), ALWAYS,
        primitive(|_| Binary::Extreme { least: false, skips_nan: false })).strict().slow(),
    binary::<Copysign>("copysign", Gpu, |a, b, _| Truth::exact(a.copysign(b)), ALWAYS,
        expands("where(signbit(b), -abs(a), abs(a))")).strict().slow(),
    binary::<Nextafter>("nextafter", Gpu, binary::nextafter, ALWAYS,
        primitive(Binary::Nextafter).slopes(NEXTAFTER_SLOPES)).strict().slow(),

    binary::<Equal>("eq", Gpu, |a, b, _| Truth::boolean(a == b), NEVER, expands("a == b")).predicate().slow(),
    binary::<Unequal>("ne", Gpu, |a, b, _| Truth::boolean(a != b), NEVER, expands("a != b")).predicate().slow(),
    binary::<Less>("lt", Gpu, |a, b, _| Truth::boolean(a < b), ALWAYS, expands("a < b")).predicate().slow(),
    binary::<AtMost>("le", Gpu, |a, b, _| Truth::boolean(a <= b), ALWAYS, expands("a <= b")).predicate().slow(),
    binary::<Greater>("gt", Gpu, |a, b, _| Truth::boolean(a > b), ALWAYS, expands("a > b")).predicate().slow(),
    binary::<AtLeast>("ge", Gpu, |a, b, _| Truth::boolean(a >= b), ALWAYS, expands("a >= b")).predicate().slow(),

    formula!("swiglu", "silu(a) * b").slow(),
    formula!("geglu", "gelu(a) * b").slow(),
    formula!("xlogy", "where((a == 0) * (b == b), 0, a * log(b))").slow(),

    ternary::<Fma>("fma", Gpu, binary::fma, ALWAYS, expands("a * b + c")).basic(Basic::Fma).slow(),

    Op::new("convert", Gpu, Method::Convert, None).strict().slow(),
];

/// The functions that a formula may call although they are not ops.
#[rustfmt::skip]
pub static FORMULA_ONLY: [(&str, Callee); 7] = [
    callee("erfcinv", direct(f_erfcinv, [0.0, 2.0], normal::erfcinv, Slope("-sqrt(pi) / 2 * exp(erfcinv(x)^2)"))
        .exact(|x| (x == 2.0).then_some(-INF))),
    callee("trigamma", special(gamma::TRIGAMMA, UnknownSlope).exact(|x| (x.fract() == 0.0 && x < 0.0).then_some(INF))),
    callee("i1", special(bessel::I1, Slope("where(x == 0, 1/2, where(isinf(x), inf, i0(x) - i1(x) / x))"))),
    ("min", Callee::Pair(primitive(|_| Binary::Extreme { least: true, skips_nan: true }))),
    ("max", Callee::Pair(primitive(|_| Binary::Extreme { least: false, skips_nan: true }))),
    ("clamp", Callee::Pair(expands("minimum(maximum(a, b), c)"))),
    ("where", Callee::Pair(PairFunction::new(Lowering::Where))),
];
