//! Vector forms of the ops that choose or compare, which need only the operands' bits.

use super::rows::{Operands, RowOp};
use super::simd::{Isa, LANES, Small, each_lane};

/// Defines an op from a function of `a`'s bits and one `b`'s.
macro_rules! on_bits {
    ($($name:ident: |$format:ident, $a:ident, $b:ident| $body:expr;)+) => {$(
        pub struct $name;

        impl RowOp for $name {
            #[inline(always)]
            fn lanes<$format: Small>(_: impl Isa, x: &Operands) -> [u16; LANES] {
                each_lane(|i| {
                    let ($a, $b) = (x.a_bits, x.b_bits[i]);
                    $body
                })
            }
        }
    )+};
}

on_bits! {
    Fmin: |F, a, b| if is_nan::<F>(b) | !is_nan::<F>(a) & (order(a) < order(b)) { a } else { b };
    Fmax: |F, a, b| if is_nan::<F>(b) | !is_nan::<F>(a) & (order(a) > order(b)) { a } else { b };
}

#[inline(always)]
fn is_nan<F: Small>(bits: u16) -> bool {
    bits & 0x7fff > F::FORMAT.infinity() as u16
}

/// Rises with the value, and puts -0 just below +0.
#[inline(always)]
fn order(bits: u16) -> i16 {
    bits as i16 ^ (bits as i16 >> 15 & 0x7fff)
}
