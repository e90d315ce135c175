//! The `cpu` subject's special functions and gated units. Their textbook formulas cancel or underflow in f32, so
//! they work in f64.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, PI, SQRT_2};

// SAFETY: these are the signatures in <math.h>, and the functions take any value.
unsafe extern "C" {
    safe fn erf(x: f64) -> f64;
    safe fn erfc(x: f64) -> f64;
}

/// Newton's method is given this many steps. It doubles the right digits with each, from about two.
const NEWTON_STEPS: usize = 4;

pub fn erfcx(x: f64) -> f64 {
    if x < 25.0 {
        return (x * x).exp() * erfc(x);
    }
    let step = 0.5 / (x * x);
    FRAC_2_SQRT_PI / (2.0 * x) * (1.0 - step * (1.0 - 3.0 * step))
}

pub fn ndtr(x: f64) -> f64 {
    erfc(-x * FRAC_1_SQRT_2) / 2.0
}

pub fn log_ndtr(x: f64) -> f64 {
    if x < 0.0 { (erfcx(-x * FRAC_1_SQRT_2) / 2.0).ln() - x * x / 2.0 } else { (-ndtr(-x)).ln_1p() }
}

pub fn erfinv(x: f64) -> f64 {
    match x.abs() {
        size if size < 1e-5 => x / FRAC_2_SQRT_PI,
        size if size < 0.5 => (0..NEWTON_STEPS).fold(x, |t, _| t - (erf(t) - x) * (t * t).exp() / FRAC_2_SQRT_PI),
        size => erfcinv(1.0 - size).copysign(x),
    }
}

pub fn ndtri(x: f64) -> f64 {
    if x < 0.25 { -SQRT_2 * erfcinv(2.0 * x) } else { SQRT_2 * erfinv(2.0 * x - 1.0) }
}

/// Solves log erfc(t) = log y, for a y of at most one half.
fn erfcinv(y: f64) -> f64 {
    let start = (-y.ln()).sqrt();
    if !start.is_finite() {
        return start;
    }
    (0..NEWTON_STEPS).fold(start, |t, _| t + (erfc(t) / y).ln() * erfcx(t) / FRAC_2_SQRT_PI)
}

/// Reflects a negative argument, shifts a small one up, and sums the asymptotic series.
pub fn digamma(mut x: f64) -> f64 {
    if x < 0.0 {
        let part = x - x.round();
        return if part == 0.0 { f64::NAN } else { digamma(1.0 - x) - PI / (PI * part).tan() };
    }
    let mut shifts = 0.0;
    while x < 16.0 {
        shifts += 1.0 / x;
        x += 1.0;
    }
    let step = 1.0 / (x * x);
    let series = [132.0, 240.0, 252.0, 120.0, 12.0].iter().fold(0.0, |rest, divisor| step * (1.0 / divisor - rest));
    x.ln() - 0.5 / x - series - shifts
}

/// Sums the power series. It overflows f32 before 100.
pub fn i0(x: f64) -> f64 {
    if x.abs() > 100.0 {
        return f64::INFINITY;
    }
    let terms = 12 + x.abs() as u32;
    (1..=terms).rev().fold(1.0, |rest, n| 1.0 + rest * x * x / f64::from(4 * n * n))
}

/// What multiplies `b` in SwiGLU.
pub fn swiglu_factor(a: f64) -> f64 {
    factor(a, |a| 1.0 / (1.0 + (-a).exp()))
}

/// What multiplies `b` in GeGLU.
pub fn geglu_factor(a: f64) -> f64 {
    factor(a, ndtr)
}

/// A gate that reached 0 would make a NaN of an infinite `b`, and one that reached 1 would let a tie overflow.
fn factor(a: f64, gate: fn(f64) -> f64) -> f64 {
    if a == f64::NEG_INFINITY { -0.0 } else { a * gate(a).clamp(1e-200, 1.0 - 1e-15) }
}

pub fn xlogy(a: f64, b: f64) -> f64 {
    if a == 0.0 && !b.is_nan() { 0.0 } else { a * b.ln() }
}

/// (1 + a)^b, given log(1 + a).
pub fn compound(a: f64, log: f64, b: f64) -> f64 {
    let is_one = a == 0.0 || b == 0.0 && (a >= -1.0 || a.is_nan());
    if is_one { 1.0 } else { (b * log).exp() }
}

/// Rounds to f32, but keeps below the point at which f16 or bf16 overflows if the value does.
pub fn narrowed(value: f64) -> f32 {
    const OVERFLOWS: [f32; 2] = [65520.0, f32::from_bits(0x7f7f_8000)];
    let rounded = value as f32;
    let is_raised = OVERFLOWS.contains(&rounded.abs()) && value.abs() < f64::from(rounded.abs());
    f32::from_bits(rounded.to_bits() - u32::from(is_raised))
}
