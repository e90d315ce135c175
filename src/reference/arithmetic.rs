//! Vector forms of add, sub, mul, div, fdim and fma.
//!
//! Rounding twice is harmless for one basic op when the first precision is at least 2p + 2 bits, and f32
//! has 24 against f16's p = 11. So the f32 result, rounded again, is the correctly rounded one.

use super::rows::{Operands, RowOp};
use super::simd::{Isa, LANES, Small, each_lane};

pub struct Add;
pub struct Sub;
pub struct Mul;
pub struct Div;
pub struct Fdim;
pub struct Fma;

impl RowOp for Add {
    #[inline(always)]
    fn lanes<F: Small>(isa: impl Isa, x: &Operands) -> [u16; LANES] {
        F::narrow(isa, each_lane(|i| x.a + x.b[i]))
    }
}

impl RowOp for Sub {
    #[inline(always)]
    fn lanes<F: Small>(isa: impl Isa, x: &Operands) -> [u16; LANES] {
        F::narrow(isa, each_lane(|i| x.a - x.b[i]))
    }
}

impl RowOp for Mul {
    #[inline(always)]
    fn lanes<F: Small>(isa: impl Isa, x: &Operands) -> [u16; LANES] {
        match nears_f32_subnormals::<F>(x, |a, b| a + b - 127) {
            true => each_lane(|i| F::round(f64::from(x.a) * f64::from(x.b[i]))),
            false => F::narrow(isa, each_lane(|i| x.a * x.b[i])),
        }
    }
}

impl RowOp for Div {
    #[inline(always)]
    fn lanes<F: Small>(isa: impl Isa, x: &Operands) -> [u16; LANES] {
        match nears_f32_subnormals::<F>(x, |a, b| a - b + 127) {
            true => each_lane(|i| F::round(f64::from(x.a) / f64::from(x.b[i]))),
            false => F::narrow(isa, each_lane(|i| x.a / x.b[i])),
        }
    }
}

impl RowOp for Fdim {
    #[inline(always)]
    fn lanes<F: Small>(isa: impl Isa, x: &Operands) -> [u16; LANES] {
        F::narrow(isa, each_lane(|i| if x.a <= x.b[i] { 0.0 } else { x.a - x.b[i] }))
    }
}

impl RowOp for Fma {
    fn constants<F: Small>(input: u64) -> [f64; 2] {
        [input >> 32, input >> 16 & 0xffff].map(|bits| F::FORMAT.decode(bits))
    }

    #[inline(always)]
    fn lanes<F: Small>(_: impl Isa, x: &Operands) -> [u16; LANES] {
        each_lane(|i| F::round(super::binary::fma(x.constants[0], x.constants[1], x.b[i].into()).value))
    }
}

/// Whether an operand or the result may underflow f32, given how their exponent fields combine.
/// f32 has fewer bits there, and Intel cores take a microcode assist for each such vector.
#[inline(always)]
fn nears_f32_subnormals<F: Small>(x: &Operands, result: impl Fn(i32, i32) -> i32) -> bool {
    let field = |bits: u16| i32::from(bits >> 7 & 0xff);
    let a = field(x.a_bits);
    let b = field(x.b_bits[0]);
    F::HAS_F32_RANGE && (a == 0 || b == 0 || result(a, b) <= 1)
}
