//! Vector forms of add, sub, mul, div, fdim and fma.
//!
//! The basic ops are done in f32 and rounded again, with no error to allow for. If the operands have p bits, an exact
//! sum, product or quotient that is not a tie of the format lies too far from one for a rounding to 2p + 2 bits to
//! reach it. So the second rounding gives what a single one would. f32 has 24 bits, and p is 11 in f16 and 8 in bf16.
//!
//! That needs all 24 bits, which f32 lacks among its subnormals. Only bf16 reaches them. A sum there is exact, and a
//! product or a quotient is done in f64 instead.

use super::driver::{LaneOperands, VectorForm, vector_form};
use crate::reference::simd::{HalfFormat, Isa, LANES, each_lane};

vector_form!(Add, |isa, x| F::narrow(isa, each_lane(|i| x.a + x.b[i])));
vector_form!(Sub, |isa, x| F::narrow(isa, each_lane(|i| x.a - x.b[i])));

vector_form!(Mul, |isa, x| match nears_f32_subnormals::<F>(x, |a, b| a + b - 127) {
    true => each_lane(|i| F::round(f64::from(x.a) * f64::from(x.b[i]))),
    false => F::narrow(isa, each_lane(|i| x.a * x.b[i])),
});

vector_form!(Div, |isa, x| match nears_f32_subnormals::<F>(x, |a, b| a - b + 127) {
    true => each_lane(|i| F::round(f64::from(x.a) / f64::from(x.b[i]))),
    false => F::narrow(isa, each_lane(|i| x.a / x.b[i])),
});

vector_form!(Fdim, |isa, x| F::narrow(isa, each_lane(|i| if x.a <= x.b[i] { 0.0 } else { x.a - x.b[i] })));

pub struct Fma;

/// The operands of fma that are fixed along a row. The lanes hold the addend.
#[derive(Clone, Copy, Default)]
pub struct Factors {
    a: f64,
    b: f64,
}

/// This is the plain reference itself, which has no branch and so is vectorised as it stands.
impl VectorForm for Fma {
    type Constants = Factors;

    fn constants<F: HalfFormat>(input: u64) -> Factors {
        Factors { a: F::FORMAT.decode(input >> 32), b: F::FORMAT.decode(input >> 16 & 0xffff) }
    }

    #[inline(always)]
    fn lanes<F: HalfFormat>(_: impl Isa, x: &LaneOperands, factors: Factors) -> [u16; LANES] {
        each_lane(|i| F::round(crate::reference::plain::binary::fma(factors.a, factors.b, x.b[i].into()).value))
    }
}

/// Whether an operand or the result may underflow f32, given how their exponent fields combine.
/// f32 has fewer bits there, and Intel cores take a microcode assist for each such vector.
#[inline(always)]
fn nears_f32_subnormals<F: HalfFormat>(x: &LaneOperands, result_field: impl Fn(i32, i32) -> i32) -> bool {
    let field = |bits: u16| i32::from(bits >> 7 & 0xff);
    let a = field(x.a_bits);
    let b = field(x.b_bits[0]);
    F::HAS_F32_RANGE && (a == 0 || b == 0 || result_field(a, b) <= 1)
}
