//! How the `cpu` subject computes each op. An op that has no line here has no `cpu` subject.

use super::functions;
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
        "sinpi" => Unary(functions::sinpi),
        "cospi" => Unary(functions::cospi),
        "sinh" => Unary(f32::sinh),
        "cosh" => Unary(f32::cosh),
        "tanh" => Unary(f32::tanh),
        "asinh" => Unary(functions::asinh),
        "acosh" => Unary(functions::acosh),
        "atanh" => Unary(f32::atanh),
        "erf" => Unary(|x| functions::erff(x)),
        "erfc" => Unary(|x| functions::erfcf(x)),
        "lgamma" => Unary(functions::lgamma),
        "tgamma" => Unary(|x| functions::tgammaf(x)),
        "sigmoid" => Unary(functions::sigmoid),
        "silu" => Unary(functions::silu),
        "gelu" => Unary(functions::gelu),
        "gelu_tanh" => Unary(functions::gelu_tanh),
        "softplus" => Unary(functions::softplus),
        "mish" => Unary(functions::mish),
        "relu" => Unary(functions::relu),
        "isnan" => Unary(|x| x.is_nan().into()),
        "isinf" => Unary(|x| x.is_infinite().into()),
        "signbit" => Unary(|x| x.is_sign_negative().into()),
        "add" => along_row!(|a, b| a + b),
        "sub" => along_row!(|a, b| a - b),
        "mul" => along_row!(|a, b| a * b),
        "div" => along_row!(|a, b| a / b),
        "pow" => along_row!(|a, b| a.powf(b)),
        "atan2" => along_row!(|a, b| a.atan2(b)),
        "hypot" => along_row!(|a, b| a.hypot(b)),
        "logaddexp" => along_row!(|a, b| functions::logaddexp(a, b)),
        "fdim" => along_row!(|a, b| functions::fdimf(a, b)),
        "fmod" => along_row!(|a, b| a % b),
        "remainder" => along_row!(|a, b| functions::remainderf(a, b)),
        "mod" => along_row!(|a, b| functions::floored_mod(a, b)),
        "floor_divide" => along_row!(|a, b| functions::floor_divide(a, b)),
        "fmin" => along_row!(|a, b| a.min(b)),
        "fmax" => along_row!(|a, b| a.max(b)),
        "minimum" => along_row!(|a, b| functions::minimum(a, b)),
        "maximum" => along_row!(|a, b| -functions::minimum(-a, -b)),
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
