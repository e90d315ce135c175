//! How the `cpu` subject computes each op. An op that has no line here has no `cpu` subject.

use std::f32::consts::{FRAC_1_SQRT_2, PI};
use std::f64::consts::{LN_2, LN_10};

use super::functions::*;
use super::special;
use crate::reference::Op;

/// An op in f32, on operands that were widened by `half`.
#[derive(Clone, Copy)]
pub enum Spelling {
    Unary(fn(f32) -> f32),
    /// Takes `a` and each `b`, and fills in the results.
    Binary(fn(f32, &[f32], &mut [f32])),
    /// `f32::mul_add`.
    Fma,
    /// It steps through bit patterns, so it is not done in f32.
    Nextafter,
}

/// A [`Spelling::Binary`] whose loop is compiled together with its body.
macro_rules! along_row {
    (|$a:ident, $b:ident| $body:expr) => {
        Spelling::Binary(|$a, row, results| {
            for (result, &$b) in results.iter_mut().zip(row) {
                *result = $body;
            }
        })
    };
}

/// A [`Spelling::Unary`] that works in f64.
macro_rules! widened {
    ($function:expr) => {
        Spelling::Unary(|x| special::narrowed($function(f64::from(x))))
    };
}

/// A [`Spelling::Binary`] that works in f64, and works out `once` a single time for each `a`.
macro_rules! widened_row {
    (|$a:ident, $b:ident| let $once:ident = $of_a:expr; $body:expr) => {
        Spelling::Binary(|a, row, results| {
            let $a = f64::from(a);
            let $once = $of_a;
            for (result, $b) in results.iter_mut().zip(row.iter().copied().map(f64::from)) {
                *result = special::narrowed($body);
            }
        })
    };
}

/// How it computes an op in f32. That is `std`'s own function wherever there is one, faults and all.
pub fn in_f32(op: &Op) -> Option<Spelling> {
    match op.name {
        "asinh" => Some(Spelling::Unary(f32::asinh)),
        "acosh" => Some(Spelling::Unary(f32::acosh)),
        _ => of(op),
    }
}

pub fn of(op: &Op) -> Option<Spelling> {
    use Spelling::{Fma, Nextafter, Unary};
    Some(match op.name {
        "neg" => Unary(|x| -x),
        "abs" => Unary(f32::abs),
        "sqrt" => Unary(f32::sqrt),
        "rsqrt" => Unary(|x| x.sqrt().recip()),
        "rcp" => Unary(f32::recip),
        "cbrt" => Unary(f32::cbrt),
        "ceil" => Unary(f32::ceil),
        "floor" => Unary(f32::floor),
        "trunc" => Unary(f32::trunc),
        "rint" => Unary(f32::round_ties_even),
        "round" => Unary(f32::round),
        "exp" => Unary(f32::exp),
        "exp2" => Unary(f32::exp2),
        "exp10" => Unary(|x| 10f32.powf(x)),
        "expm1" => Unary(f32::exp_m1),
        "log" => Unary(f32::ln),
        "log2" => Unary(f32::log2),
        "log10" => Unary(f32::log10),
        "log1p" => Unary(f32::ln_1p),
        "sin" => Unary(f32::sin),
        "cos" => Unary(f32::cos),
        "tan" => Unary(f32::tan),
        "asin" => Unary(f32::asin),
        "acos" => Unary(f32::acos),
        "atan" => Unary(f32::atan),
        "sinpi" => Unary(sinpi),
        "cospi" => Unary(cospi),
        "sinh" => Unary(f32::sinh),
        "cosh" => Unary(f32::cosh),
        "tanh" => Unary(f32::tanh),
        "asinh" => Unary(asinh),
        "acosh" => Unary(acosh),
        "atanh" => Unary(f32::atanh),
        "erf" => Unary(|x| erff(x)),
        "erfc" => Unary(|x| erfcf(x)),
        "lgamma" => Unary(|x| lgammaf_r(x, &mut 0)),
        "tgamma" => Unary(|x| tgammaf(x)),
        "sigmoid" => Unary(sigmoid),
        "silu" => Unary(|x| gated(x, sigmoid(x))),
        "gelu" => Unary(|x| gated(x, 0.5 * erfcf(-x * FRAC_1_SQRT_2))),
        "gelu_tanh" => Unary(|x| gated(x, sigmoid((8.0 / PI).sqrt() * (x + 0.044715 * x * x * x)))),
        "softplus" => Unary(softplus),
        "mish" => Unary(|x| gated(x, softplus(x).tanh())),
        "relu" => Unary(|x| if x < 0.0 { 0.0 } else { x }),
        "relu6" => Unary(|x| x.clamp(0.0, 6.0)),
        "leaky_relu" => Unary(|x| if x > 0.0 { x } else { 0.01 * x }),
        "elu" => Unary(|x| if x > 0.0 { x } else { x.exp_m1() }),
        "selu" => Unary(|x| if x > 0.0 { 1.050_701 * x } else { 1.758_099_3 * x.exp_m1() }),
        "hardsigmoid" => Unary(hardsigmoid),
        "hardswish" => Unary(|x| gated(x, hardsigmoid(x))),
        "logsigmoid" => Unary(|x| -softplus(-x)),
        "softsign" => Unary(|x| if x.is_infinite() { x.signum() } else { x / (1.0 + x.abs()) }),
        "quick_gelu" => Unary(|x| gated(x, sigmoid(1.702 * x))),
        "sign" => Unary(|x| if x == 0.0 { 0.0 } else { x.signum() }),
        "square" => Unary(|x| x * x),
        "logit" => widened!(|x: f64| (x / (1.0 - x)).ln()),
        "exp2m1" => widened!(|x: f64| (x * LN_2).exp_m1()),
        "exp10m1" => widened!(|x: f64| (x * LN_10).exp_m1()),
        "log2p1" => widened!(|x: f64| x.ln_1p() / LN_2),
        "log10p1" => widened!(|x: f64| x.ln_1p() / LN_10),
        "tanpi" => Unary(|x| sinpi(x) / cospi(x)),
        "asinpi" => Unary(|x| x.asin() / PI),
        "acospi" => Unary(|x| x.acos() / PI),
        "atanpi" => Unary(|x| x.atan() / PI),
        "sinc" => Unary(sinc),
        "digamma" => widened!(special::digamma),
        "erfinv" => widened!(special::erfinv),
        "erfcx" => widened!(special::erfcx),
        "ndtr" => widened!(special::ndtr),
        "ndtri" => widened!(special::ndtri),
        "log_ndtr" => widened!(special::log_ndtr),
        "i0" => widened!(special::i0),
        "isnan" => Unary(|x| x.is_nan().into()),
        "isinf" => Unary(|x| x.is_infinite().into()),
        "signbit" => Unary(|x| x.is_sign_negative().into()),
        "add" => along_row!(|a, b| a + b),
        "sub" => along_row!(|a, b| a - b),
        "mul" => along_row!(|a, b| a * b),
        "div" => along_row!(|a, b| a / b),
        "pow" => along_row!(|a, b| a.powf(b)),
        "atan2" => along_row!(|a, b| a.atan2(b)),
        "atan2pi" => along_row!(|a, b| a.atan2(b) / PI),
        "compound" => widened_row!(|a, b| let log = a.ln_1p(); special::compound(a, log, b)),
        "swiglu" => widened_row!(|a, b| let factor = special::swiglu_factor(a); factor * b),
        "geglu" => widened_row!(|a, b| let factor = special::geglu_factor(a); factor * b),
        "xlogy" => along_row!(|a, b| special::narrowed(special::xlogy(a.into(), b.into()))),
        "hypot" => along_row!(|a, b| a.hypot(b)),
        "logaddexp" => along_row!(|a, b| logaddexp(a, b)),
        "fdim" => along_row!(|a, b| fdimf(a, b)),
        "fmod" => along_row!(|a, b| a % b),
        "remainder" => along_row!(|a, b| remainderf(a, b)),
        "mod" => along_row!(|a, b| floored_mod(a, b)),
        "floor_divide" => along_row!(|a, b| floor_divide(a, b)),
        "fmin" => along_row!(|a, b| a.min(b)),
        "fmax" => along_row!(|a, b| a.max(b)),
        "minimum" => along_row!(|a, b| minimum(a, b)),
        "maximum" => along_row!(|a, b| -minimum(-a, -b)),
        "copysign" => along_row!(|a, b| a.copysign(b)),
        "nextafter" => Nextafter,
        "eq" => along_row!(|a, b| (a == b).into()),
        "ne" => along_row!(|a, b| (a != b).into()),
        "lt" => along_row!(|a, b| (a < b).into()),
        "le" => along_row!(|a, b| (a <= b).into()),
        "gt" => along_row!(|a, b| (a > b).into()),
        "ge" => along_row!(|a, b| (a >= b).into()),
        "fma" => Fma,
        _ => return None,
    })
}
