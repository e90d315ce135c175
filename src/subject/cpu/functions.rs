//! The `cpu` subject's functions that `std` lacks: C's, or an f32 formula as a careful programmer writes it.

use std::f32::consts::PI;
use std::ffi::c_int;

// SAFETY: these are the signatures in <math.h>, and the functions take any value.
unsafe extern "C" {
    pub safe fn erff(x: f32) -> f32;
    pub safe fn erfcf(x: f32) -> f32;
    pub safe fn tgammaf(x: f32) -> f32;
    pub safe fn fdimf(x: f32, y: f32) -> f32;
    pub safe fn remainderf(x: f32, y: f32) -> f32;
    pub safe fn nextafterf(x: f32, y: f32) -> f32;
    pub safe fn lgammaf_r(x: f32, sign: &mut c_int) -> f32;
}

/// `f32::asinh` overflows on the way for bf16's top binade, so this takes `std`'s f64 form.
pub fn asinh(x: f32) -> f32 {
    f64::from(x).asinh() as f32
}

/// This avoids overflow in the way that [`asinh`] does.
pub fn acosh(x: f32) -> f32 {
    f64::from(x).acosh() as f32
}

pub fn sinpi(x: f32) -> f32 {
    let whole = x.round();
    match x - whole {
        0.0 => 0f32.copysign(x),
        part if whole % 2.0 == 0.0 => (PI * part).sin(),
        part => -(PI * part).sin(),
    }
}

pub fn cospi(x: f32) -> f32 {
    let turn = x.abs() % 2.0;
    (PI * (0.5 - turn.min(2.0 - turn))).sin()
}

pub fn sinc(x: f32) -> f32 {
    match x.abs() {
        size if size < 1e-5 => 1.0,
        size if size == size.round() => 0.0,
        size => sinpi(size) / (PI * size),
    }
}

pub fn sigmoid(x: f32) -> f32 {
    let tail = (-x.abs()).exp();
    if x < 0.0 { tail / (1.0 + tail) } else { 1.0 / (1.0 + tail) }
}

pub fn softplus(x: f32) -> f32 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

pub fn hardsigmoid(x: f32) -> f32 {
    (x + 3.0).clamp(0.0, 6.0) / 6.0
}

/// This works in f64, since the sum cancels where the result is near zero.
pub fn logaddexp(a: f32, b: f32) -> f32 {
    let distance = if a == b { 0.0 } else { (f64::from(a) - f64::from(b)).abs() };
    (f64::from(a.max(b)) + (-distance).exp().ln_1p()) as f32
}

pub fn floored_mod(a: f32, b: f32) -> f32 {
    match a % b {
        0.0 => 0f32.copysign(b),
        rest if rest.is_sign_negative() != b.is_sign_negative() => rest + b,
        rest => rest,
    }
}

/// This works in f64, since f32 rounds some quotients up to an integer.
pub fn floor_divide(a: f32, b: f32) -> f32 {
    let divisor = if a.is_finite() { f64::from(b).clamp(-1e200, 1e200) } else { b.into() };
    (f64::from(a) / divisor).floor() as f32
}

pub fn minimum(a: f32, b: f32) -> f32 {
    match a.partial_cmp(&b) {
        None => f32::NAN,
        Some(std::cmp::Ordering::Equal) => f32::from_bits(a.to_bits() | b.to_bits()),
        Some(_) => a.min(b),
    }
}

/// Takes each operand as its bits and its value.
pub fn nextafter(a_bits: u16, a: f32, b_bits: u16, b: f32) -> u16 {
    match () {
        _ if a.is_nan() || b.is_nan() => 0x7fff,
        _ if a == b => b_bits,
        _ if a == 0.0 => b_bits & 0x8000 | 1,
        _ if (b > a) == (a > 0.0) => a_bits + 1,
        _ => a_bits - 1,
    }
}

/// Clamping keeps -inf times zero from becoming NaN.
pub fn gated(x: f32, gate: f32) -> f32 {
    x.clamp(f32::MIN, f32::INFINITY) * gate
}
