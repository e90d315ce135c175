//! Correctly rounded results, computed on the CPU.
//!
//! A reference function gives a [`Truth`]: an f64 and a bound on its error. The result is decided only
//! if the whole interval rounds to one value. Exact ties would never be decided so, and each function recognises its own.
//! An input of a catalogue op that stayed undecided would stop its sweep with an error.
//!
//! | to find | read |
//! | --- | --- |
//! | all that is known of each op | `catalogue` |
//! | what an op means | `plain` |
//! | an op on a format | [`Function`] |
//! | the names and formats of operands and results | [`Signature`] |
//! | how inputs are numbered, and which are swept | [`inputs`] |
//! | the vector forms of the ops, and the instruction sets that they are compiled for | [`vector`] and [`simd`] |
//! | the ops in f32 | [`single`] |
//! | formulas and gradients | [`formula`] and [`Leeway`] |
//! | what a kernel that rounds each step may give | [`Computation`] |
//! | the same for a formula of whole rows, a matrix product and attention | [`RowFunction`], [`ProductFunction`] and [`Attention`] |

mod attention;
mod catalogue;
mod cell;
mod computation;
mod defined;
pub mod formula;
mod function;
pub mod inputs;
mod leeway;
mod op;
mod parameters;
mod plain;
mod product;
mod row_function;
mod shaped;
mod signature;
pub mod simd;
pub mod single;
pub mod vector;

pub use attention::{Attention, AttentionComputation, AttentionForm, KeyGroups};
pub use catalogue::{CATALOGUE, ROW_OPS};
pub use cell::{Cell, Width, poison};
pub use computation::{Computation, ComputedGroups};
pub use defined::{ForGpu, arity_of};
pub use formula::graph::{Extent, Reduction, RowOp};
pub use formula::{ComputeType, Possible, PossibleLanes};
pub use function::Function;
pub use inputs::directed;
pub use inputs::numbering::{F64_ROTATION, Fit, Numbering, Scatter};
pub use inputs::runs;
pub use leeway::Leeway;
pub use op::{Method, Op, Prediction};
pub use parameters::{Parameter, Parameters};
pub use product::{ProductComputation, ProductFunction};
pub use row_function::{Row, RowComputation, RowFunction};
pub use shaped::{ShapedDefinition, ShapedFunction};
pub use signature::{
    Declared, Interface, MOST_OPERANDS, OPERAND_NAMES, OperandBits, Signature, Variable, operand_bits, usual_format,
};
pub use simd::{Isa, Level, Vectorised};
pub use vector::screen::Screen;

use crate::float::power_of_two;

/// The relative error allowed to an f64 formula.
///
/// A call of the maths crate `pxfm` is taken to be within 2^-52, and each other operation or constant is within 2^-53. The formulas do
/// not cancel, so these add up to a few times 2^-52, except where a function magnifies the error of its argument. That
/// is worst in the negative tails of these two, just before the result rounds to zero in bf16:
///
/// ```text
/// gelu       erfc(z) magnifies by about 2 z^2 < 200, and z has 2 roundings:   400 * 2^-53 < 2^-44
/// gelu_tanh  exp(t) magnifies by |t| < 96, and t has 9 roundings:             864 * 2^-53 < 2^-43
/// ```
///
/// `pxfm`'s accuracy is not proved here. A test compares every result of each one-operand op with MPFR's.
const F64_FORMULA_ERROR: f64 = power_of_two(-42);

/// What is known of an op's unrounded result.
#[derive(Clone, Copy, Debug)]
pub struct Truth {
    pub value: f64,
    /// A bound on the absolute error of `value`; 0 if it rounds just as the true value does.
    pub error: f64,
    /// Whether a zero of either sign is right.
    pub either_zero: bool,
}

impl Truth {
    /// The truth about a value that could not be worked out. It is never decided.
    pub const UNKNOWN: Self = Self { value: 0.0, error: f64::INFINITY, either_zero: false };

    /// A value that is the true one, or that rounds to every format just as the true one does.
    #[inline]
    pub fn exact(value: f64) -> Self {
        Self { value, error: 0.0, either_zero: false }
    }

    /// The result of an f64 formula.
    #[inline]
    pub fn near(value: f64) -> Self {
        let error = if value.is_finite() { value.abs() * F64_FORMULA_ERROR } else { 0.0 };
        Self { error, ..Self::exact(value) }
    }

    pub fn boolean(value: bool) -> Self {
        Self::exact(value.into())
    }

    /// The value, unless it could not be worked out.
    #[inline]
    pub fn known(self) -> Option<f64> {
        (self.error != f64::INFINITY).then_some(self.value)
    }

    /// The correctly rounded bits, unless the error bound straddles a rounding boundary.
    #[inline]
    pub fn decide(self, round: impl Fn(f64) -> u64) -> Option<u64> {
        if self.error == 0.0 {
            return Some(round(self.value));
        }
        // In e4m3 both infinities round to a NaN, and there the ends of an unknown value would agree.
        let value = self.known()?;
        let low = round(value - self.error);
        let high = round(value + self.error);
        (low == high).then_some(low)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::float::F16;

    #[test]
    fn an_estimate_on_a_tie_is_not_decided() {
        let tie = 1.0 + power_of_two(-11);
        assert_eq!(Truth::near(tie).decide(|value| F16.round(value)), None);
        assert_eq!(Truth::exact(tie).decide(|value| F16.round(value)), Some(0x3c00));
        assert_eq!(Truth::near(tie + power_of_two(-30)).decide(|value| F16.round(value)), Some(0x3c01));
    }
}
