//! Vector forms of the ops that choose or compare, which need only the operands' bits.

use super::rows::{Operands, RowOp};
use super::simd::{Isa, LANES, Small, each_lane};

/// Defines an op from a function of `a`'s bits and one `b`'s.
macro_rules! on_bits {
    ($predicate:literal, $($name:ident: |$format:ident, $a:ident, $b:ident| $body:expr;)+) => {$(
        pub struct $name;

        impl RowOp for $name {
            const PREDICATE: bool = $predicate;

            #[inline(always)]
            fn lanes<$format: Small>(_: impl Isa, x: &Operands) -> [u16; LANES] {
                each_lane(|i| {
                    let $a = x.a_bits;
let $b = x.b_bits[i];
                    u16::from($body)
                })
            }
        }
    )+};
}

on_bits! {
    false,
    Fmin: |F, a, b| if is_nan::<F>(b) | !is_nan::<F>(a) & (order(a) < order(b)) { a } else { b };
    Fmax: |F, a, b| if is_nan::<F>(b) | !is_nan::<F>(a) & (order(a) > order(b)) { a } else { b };
    Minimum: |F, a, b| if is_nan::<F>(a) | !is_nan::<F>(b) & (order(a) < order(b)) { a } else { b };
    Maximum: |F, a, b| if is_nan::<F>(a) | !is_nan::<F>(b) & (order(a) > order(b)) { a } else { b };
    Copysign: |F, a, b| a & 0x7fff | b & 0x8000;
    Nextafter: |F, a, b| match () {
        _ if !ordered::<F>(a, b) => F::FORMAT.nan() as u16,
        _ if value(a) == value(b) => b,
        _ if value(a) == 0 => 1 | b & 0x8000,
        _ if (value(a) < value(b)) == (a < 0x8000) => a.wrapping_add(1),
        _ => a.wrapping_sub(1),
    };
}

on_bits! {
    true,
    Equal: |F, a, b| ordered::<F>(a, b) & (value(a) == value(b));
    Unequal: |F, a, b| !ordered::<F>(a, b) | (value(a) != value(b));
    Less: |F, a, b| ordered::<F>(a, b) & (value(a) < value(b));
    AtMost: |F, a, b| ordered::<F>(a, b) & (value(a) <= value(b));
    Greater: |F, a, b| ordered::<F>(a, b) & (value(a) > value(b));
    AtLeast: |F, a, b| ordered::<F>(a, b) & (value(a) >= value(b));
}

#[inline(always)]
fn ordered<F: Small>(a: u16, b: u16) -> bool {
    !is_nan::<F>(a) & !is_nan::<F>(b)
}

/// Rises with the value, and is the same for both zeros.
#[inline(always)]
fn value(bits: u16) -> i16 {
    order(bits) + (bits >> 15) as i16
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
