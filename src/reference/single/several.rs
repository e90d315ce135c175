//! The reference for the ops of several operands in f32.
//!
//! Most plain references serve f32 as they are. Three take shortcuts that hold only for narrower formats, and have
//! another form here. Whatever an error bound leaves open goes to interval arithmetic.

use pxfm::f_atan2;

use super::round;
use crate::Result;
use crate::float::{Bits, F32, power_of_two};
use crate::reference::op::{Basic, PlainPair};
use crate::reference::plain::binary;
use crate::reference::{Function, Method, Op, Truth, operand_bits};

/// What is known of the unrounded result of an op of two operands. `in_f32` is its plain reference.
pub fn truth(op: &Op, in_f32: PlainPair, a: f64, b: f64) -> Truth {
    let estimate = in_f32(a, b, F32);
    if estimate.decide(round).is_some() { estimate } else { settled(op, a, b) }
}

/// Fills in the right results of the inputs from `first` on, whose last operands must have one sign. Their others must
/// be the same.
pub fn fill<Cell: Bits>(function: Function, first: u64, results: &mut [Cell]) -> Result<()> {
    let last = function.op.arity() as usize - 1;
    let [a, b, ..] = function.operands(first).map(|bits| F32.decode(bits));
    let first_code = function.numbering().codes(first)[last] as usize;
    let lasts = &function.fit.windows[last].values(first_code..first_code + results.len());
    let row = Row { function, is_monotonic: (function.op.is_monotonic)(a) };
    match function.op.reference {
        Method::Binary { in_f32, .. } => row.fill(first, lasts, results, &|b| in_f32(a, b, F32)),
        // A direct call is inlined.
        _ if matches!(function.op.basic, Some(Basic::Fma)) => {
            row.fill(first, lasts, results, &|c| binary::fma(a, b, c))
        }
        Method::Ternary { plain, .. } => row.fill(first, lasts, results, &|c| plain(a, b, c)),
        _ => unreachable!("the op has several operands, and is no formula"),
    }
}

struct Row {
    function: Function,
    is_monotonic: bool,
}

impl Row {
    /// A run is cut no finer than this.
    const LEAST_RUN: usize = 128;

    /// The operands cover so many binades that long runs of them have one result. `lasts` has each input's last operand.
    fn fill<Cell: Bits>(
        &self,
        first: u64,
        lasts: &[f32],
        results: &mut [Cell],
        estimate: &impl Fn(f64) -> Truth,
    ) -> Result<()> {
        let function = self.function;
        let decided = |last: f32| match estimate(last.into()) {
            truth if function.op.predicate && truth.error == 0.0 => Some((truth.value != 0.0).into()),
            truth => truth.decide(round),
        };
        if self.is_monotonic && lasts.len() >= Self::LEAST_RUN {
            // A zero, an infinity or a NaN may have a result of its own.
            let [low, high] =
                [lasts[0], lasts[lasts.len() - 1]].map(|end| decided(end).filter(|_| end != 0.0 && end.is_finite()));
            if let Some(both) = low.filter(|_| low == high) {
                results.fill(Cell::truncate(both));
                return Ok(());
            }
            let middle = lasts.len() / 2;
            self.fill(first, &lasts[..middle], &mut results[..middle], estimate)?;
            return self.fill(first + middle as u64, &lasts[middle..], &mut results[middle..], estimate);
        }
        for ((result, &last), input) in results.iter_mut().zip(lasts).zip(first..) {
            *result = Cell::truncate(match decided(last) {
                Some(bits) => bits,
                None => function.exact(function.operands(input))?,
            });
        }
        Ok(())
    }
}

#[cold]
fn settled(op: &Op, a: f64, b: f64) -> Truth {
    let formula = Op::defined(op.name, &format!("{}(a, b)", op.name)).expect("a formula can call any op");
    Function::new(formula, F32).truth(operand_bits(&[round(a), round(b)]))
}

/// A quotient of two f32 values is a tie, or else at least 2^-49 of itself from one. Below 2^-26 its arctangent is
/// less by under 2^-53, so the shortcut of the small formats holds there.
pub fn atan2(a: f64, b: f64) -> Truth {
    if (a / b).abs() < power_of_two(-26) { binary::atan2(a, b) } else { binary::one_call(f_atan2(a, b)) }
}

/// The squares are exact, and the root of their rounded sum is less than one step of f64 from the true value. So only a
/// root that is itself a tie can round wrongly, and the sign of what was lost says which way to move it.
pub fn hypot(a: f64, b: f64) -> Truth {
    let root = binary::hypot(a, b).value;
    let greater = (a * a).max(b * b);
    let lesser = (a * a).min(b * b);
    let sum = greater + lesser;
    let lost = root.mul_add(-root, sum) + (lesser - (sum - greater));
    Truth::exact(match root.to_bits() % 2 {
        0 if lost > 0.0 => root.next_up(),
        0 if lost < 0.0 => root.next_down(),
        _ => root,
    })
}

/// A quotient above 2^29 may round up to an integer in f64, and the one below that may be a tie in f32.
pub fn floor_divide(a: f64, b: f64) -> Truth {
    let floor = binary::floor_divide(a, b).value;
    let is_too_high = floor.mul_add(-b, a) * b < 0.0;
    Truth::exact(if is_too_high { floor - 1.0 } else { floor })
}
