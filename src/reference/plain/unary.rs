//! One-operand references that need more than one library call.
//!
//! No error bound can decide a tie, so a result that can be one is given exactly. The budget of the other results
//! stands beside `F64_FORMULA_ERROR`.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, SQRT_2};

use pxfm::{f_erfc, f_exp, f_exp2, f_exp10, f_log1p, f_log2, f_tanh, f_tgamma};

use crate::float::power_of_two;
use crate::reference::Truth;

/// Half the smallest subnormal is a tie, so integer powers are given exactly.
pub fn exp2(x: f64) -> Truth {
    match x.fract() == 0.0 && x.abs() < 1000.0 {
        true => Truth::exact(power_of_two(x as i32)),
        false => Truth::near(f_exp2(x)),
    }
}

/// An integer can be a tie in fp8, so the logarithms of powers of two are given exactly.
pub fn log2(x: f64) -> Truth {
    if x.to_bits().trailing_zeros() >= 52 { Truth::exact(f_log2(x)) } else { Truth::near(f_log2(x)) }
}

/// Small powers of ten can be ties.
pub fn exp10(x: f64) -> Truth {
    match x.fract() == 0.0 && (0.0..=15.0).contains(&x) {
        true => Truth::exact(10u64.pow(x as u32) as f64),
        false => Truth::near(f_exp10(x)),
    }
}

/// Small factorials can be ties: 7! is one in bf16.
pub fn tgamma(x: f64) -> Truth {
    match x.fract() == 0.0 && (1.0..=18.0).contains(&x) {
        true => Truth::exact((1..x as u64).product::<u64>() as f64),
        false => Truth::near(f_tgamma(x)),
    }
}

pub fn sigmoid(x: f64) -> Truth {
    Truth::near(logistic(x))
}

pub fn softplus(x: f64) -> Truth {
    Truth::near(log_one_plus_exp(x))
}

pub fn silu(x: f64) -> Truth {
    gated_by_half(x, logistic(x))
}

/// x (1 + erf(x / sqrt 2)) / 2, written with erfc, which does not cancel in the negative tail.
pub fn gelu(x: f64) -> Truth {
    gated_by_half(x, f_erfc(-x * FRAC_1_SQRT_2) / 2.0)
}

/// (1 + tanh u) / 2 is the logistic function of 2u, which does not cancel in the negative tail.
pub fn gelu_tanh(x: f64) -> Truth {
    gated_by_half(x, logistic(FRAC_2_SQRT_PI * SQRT_2 * (x + 0.044715 * x * x * x)))
}

pub fn mish(x: f64) -> Truth {
    gated(x, f_tanh(log_one_plus_exp(x)))
}

/// The greater of x and +0, which at -0 may be either zero.
pub fn relu(x: f64) -> Truth {
    Truth { either_zero: x == 0.0 && x.is_sign_negative(), ..Truth::exact(if x <= 0.0 { 0.0 } else { x }) }
}

fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + f_exp(-x))
}

/// log(1 + e^x) = log1p(e^-|x|) + max(x, 0), which neither overflows nor cancels.
fn log_one_plus_exp(x: f64) -> f64 {
    f_log1p(f_exp(-x.abs())) + if x > 0.0 { x } else { 0.0 }
}

/// x times a gate that falls to zero faster than x falls to -inf.
fn gated(x: f64, gate: f64) -> Truth {
    Truth::near(if x == f64::NEG_INFINITY { -0.0 } else { x * gate })
}

/// [`gated`], for a gate that rises through 1/2 at zero. For tiny x the product is x/2 plus a positive
/// term that f64 loses, and x/2 can be a tie.
fn gated_by_half(x: f64, gate: f64) -> Truth {
    match x != 0.0 && x.abs() < power_of_two(-40) {
        true => Truth::exact((x / 2.0).next_up()),
        false => gated(x, gate),
    }
}
