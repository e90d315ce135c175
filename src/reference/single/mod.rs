//! The reference for the one-operand ops in f32.
//!
//! Rounding an f64 to f32 is wrong where the true value lies very near a tie. So each op's f64 formula gets an error
//! bound, and an input whose bound holds a rounding boundary is a *hard case*, which interval arithmetic settles.
//!
//! | file | job |
//! | --- | --- |
//! | this one | the plain reference, which takes one input at a time |
//! | `runs` | gives the same results for consecutive inputs, with far fewer calls |
//! | `quartic` | the polynomial that `runs` takes most results from |
//! | `shape` | what `runs` may know of an op |
//! | `several` | the ops of two and three operands |
//!
//! More digits never settle an exact tie, and they are too slow for millions of inputs. Neither case arises:
//!
//! - The only exact ties are exp2(-150) and exp2m1 at 25 and -25, which the f64 formulas give exactly.
//! - Far out, `log_ndtr` lies just below -x^2 / 2, which can be a tie. Its f64 formula gives that side exactly.
//! - Half of a subnormal can be a tie. `silu` and both `gelu`s lie just above x/2, and `unary` gives that side exactly.
//! - Near zero, `mish` is 3x/5, which is at least a tenth of a step from any tie.
//! - Near zero, `sigmoid` is 1/2 + x/4 - x^3/48. The last term is within the bound only below 2^-14, and there a few
//!   hundred inputs put 1/2 + x/4 on a tie.
//!
//! `scripts/find_f32_hard_cases.rs` shows that every input is decided, and `golden/f32-hard-cases.tsv` has its list.

mod quartic;
mod runs;
pub mod several;
pub(super) mod shape;

pub use runs::fill;
pub(super) use runs::fill_formula;

use super::{F64_FORMULA_ERROR, Op, Truth, formula};
use crate::float::{F32, power_of_two};

/// The relative error allowed to an f64 formula that does not magnify the error of an argument.
///
/// In units of 2^-53, a call of `pxfm` is taken to be within 2, and any other operation or constant is within 1:
///
/// ```text
/// one call, a root or a quotient                                      2
/// sigmoid, silu          exp, a sum, a quotient and a product         5
/// ndtr, ndtri, log_ndtr  as counted beside them                       12
/// softplus, mish         exp, log1p, a sum, tanh and a product        8
/// gelu, from -1 on       2 roundings of z, magnified by at most 2     4 + 3
/// gelu_tanh, from -1 on  9 roundings of t, magnified by at most 1.7   16 + 5
/// ```
///
/// Adding the bound to the value costs 1 more, and the bound is 32.
const ERROR: f64 = power_of_two(-48);

/// What is known of an op's unrounded result at an f32. `plain` is what its f64 formula gives there.
#[inline]
pub(super) fn truth(op: &Op, x: f64, plain: Truth) -> Truth {
    let estimate = narrowed(op, x, plain);
    if estimate.decide(round).is_some() { estimate } else { settled(op, x) }
}

/// Whether the f64 formula leaves the result at these bits open.
pub fn is_hard(op: &Op, bits: u64) -> bool {
    let x = F32.decode(bits);
    op.unary().is_some_and(|plain| narrowed(op, x, plain(x)).decide(round).is_none())
}

/// The result of an f64 formula, with the narrow bound wherever that holds.
///
/// The negative tails of the two `gelu`s keep the wide one, which is 2,048 units. They reach a little further in f32
/// than in bf16 before the result rounds to zero:
///
/// ```text
/// gelu       x > -14.5, so erfc(z) magnifies by less than 2 z^2 + 1 < 212:   2 * 212 + 3 units
/// gelu_tanh  x > -10.9, so exp(t) magnifies by |t| < 110:                    9 * 110 + 5 units
/// ```
#[inline]
fn narrowed(op: &Op, x: f64, plain: Truth) -> Truth {
    let magnifies = x < -1.0 && op.magnifies_in_tail;
    if magnifies { plain } else { Truth { error: plain.error * (ERROR / F64_FORMULA_ERROR), ..plain } }
}

#[cold]
fn settled(op: &Op, x: f64) -> Truth {
    formula::evaluate_op(op, x, |value| F32.round(value)).map_or(Truth::UNKNOWN, Truth::exact)
}

/// [`Format::round`](crate::float::Format::round) for f32, by the hardware's conversion.
#[inline(always)]
fn round(value: f64) -> u64 {
    if value.is_nan() { F32.nan() } else { (value as f32).to_bits().into() }
}
