//! Vector forms of the ops that choose or compare, which need only the operands' bits.
//!
//! Patterns of one sign are ordered as their magnitudes are, so these forms are integer arithmetic, and exact.

use super::driver::{LaneOperands, VectorForm, vector_form};
use crate::reference::simd::{HalfFormat, Isa, LANES, MAGNITUDE, SIGN, each_lane};

/// Defines a vector form from a function of `a`'s bits and one `b`'s.
macro_rules! on_bits {
    ($name:ident, $($flag:ident,)* |$a:ident, $b:ident| $body:expr) => {
        vector_form!($name, $($flag,)* |_, x| each_lane(|i| {
            let $a = x.a_bits;
            let $b = x.b_bits[i];
            u16::from($body)
        }));
    };
}

on_bits!(Fmin, |a, b| if is_nan::<F>(b) | !is_nan::<F>(a) & (total_rank(a) < total_rank(b)) { a } else { b });
on_bits!(Fmax, |a, b| if is_nan::<F>(b) | !is_nan::<F>(a) & (total_rank(a) > total_rank(b)) { a } else { b });
on_bits!(Minimum, |a, b| if is_nan::<F>(a) | !is_nan::<F>(b) & (total_rank(a) < total_rank(b)) { a } else { b });
on_bits!(Maximum, |a, b| if is_nan::<F>(a) | !is_nan::<F>(b) & (total_rank(a) > total_rank(b)) { a } else { b });
on_bits!(Copysign, |a, b| a & MAGNITUDE | b & SIGN);
on_bits!(Nextafter, |a, b| match () {
    _ if !neither_is_nan::<F>(a, b) => F::FORMAT.nan() as u16,
    _ if rank(a) == rank(b) => b,
    _ if rank(a) == 0 => 1 | b & SIGN,
    _ if (rank(a) < rank(b)) == (a < SIGN) => a.wrapping_add(1),
    _ => a.wrapping_sub(1),
});

on_bits!(Equal, PREDICATE, |a, b| neither_is_nan::<F>(a, b) & (rank(a) == rank(b)));
on_bits!(Unequal, PREDICATE, |a, b| !neither_is_nan::<F>(a, b) | (rank(a) != rank(b)));
on_bits!(Less, PREDICATE, |a, b| neither_is_nan::<F>(a, b) & (rank(a) < rank(b)));
on_bits!(AtMost, PREDICATE, |a, b| neither_is_nan::<F>(a, b) & (rank(a) <= rank(b)));
on_bits!(Greater, PREDICATE, |a, b| neither_is_nan::<F>(a, b) & (rank(a) > rank(b)));
on_bits!(AtLeast, PREDICATE, |a, b| neither_is_nan::<F>(a, b) & (rank(a) >= rank(b)));

#[inline(always)]
fn neither_is_nan<F: HalfFormat>(a: u16, b: u16) -> bool {
    !is_nan::<F>(a) & !is_nan::<F>(b)
}

/// An integer that rises with the value, and is the same for both zeros.
#[inline(always)]
fn rank(bits: u16) -> i16 {
    total_rank(bits) + (bits >> 15) as i16
}

#[inline(always)]
fn is_nan<F: HalfFormat>(bits: u16) -> bool {
    bits & MAGNITUDE > F::FORMAT.infinity() as u16
}

/// An integer that rises with the value, and puts -0 just below +0. A negative pattern has its magnitude inverted.
#[inline(always)]
fn total_rank(bits: u16) -> i16 {
    let signed = bits as i16;
    signed ^ (signed >> 15 & i16::MAX)
}
