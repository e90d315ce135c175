//! The reference for the ops of several operands in f32.
//!
//! Most plain references serve f32 as they are. Three take shortcuts that hold only for narrower formats, and have
//! another form here. Whatever an error bound leaves open goes to interval arithmetic.

use pxfm::f_atan2;

use super::round;
use crate::Result;
use crate::float::{Bits, F32, Format, power_of_two};
use crate::reference::{Evaluator, Function, Op, Truth, binary};

type Pair = fn(f64, f64, Format) -> Truth;

/// What is known of the unrounded result of an op of two operands. `plain` is its reference for the small formats.
pub fn truth(op: &Op, plain: Pair, a: f64, b: f64) -> Truth {
    let estimate = in_f32(op, plain)(a, b, F32);
    if estimate.decide(round).is_some() { estimate } else { settled(op, a, b) }
}

/// Fills in the right results of the inputs from `first` on, which must differ only in their last operand.
pub fn fill<Cell: Bits>(function: Function, first: u64, results: &mut [Cell]) -> Result<()> {
    let [a, b, _] = function.operands(first).map(|bits| F32.decode(bits));
    match function.op.reference {
        Evaluator::Binary { plain, .. } => {
            let estimate = in_f32(function.op, plain);
            along_row(function, first, results, |b| estimate(a, b, F32))
        }
        Evaluator::Ternary { plain, .. } => along_row(function, first, results, |c| plain(a, b, c)),
        _ => along_row(function, first, results, |_| Truth::UNKNOWN),
    }
}

fn along_row<Cell: Bits>(
    function: Function,
    first: u64,
    results: &mut [Cell],
    estimate: impl Fn(f64) -> Truth,
) -> Result<()> {
    let last = function.op.arity() as usize - 1;
    let first_code = function.codes(first)[last];
    for (result, offset) in results.iter_mut().zip(0..) {
        let truth = estimate(f32::from_bits(function.operand_with_code(last, first_code + offset) as u32).into());
        let decided = if function.op.predicate { Some((truth.value != 0.0).into()) } else { truth.decide(round) };
        *result = Cell::truncate(decided.map_or_else(|| function.exact(function.operands(first + offset)), Ok)?);
    }
    Ok(())
}

fn in_f32(op: &Op, plain: Pair) -> Pair {
    match op.name {
        "atan2" => |a, b, _| atan2(a, b),
        "hypot" => |a, b, _| hypot(a, b),
        "floor_divide" => |a, b, _| floor_divide(a, b),
        _ => plain,
    }
}

#[cold]
fn settled(op: &Op, a: f64, b: f64) -> Truth {
    let formula = Op::defined(op.name, &format!("{}(a, b)", op.name)).expect("a formula can call any op");
    Function::new(formula, F32).truth([round(a), round(b), 0])
}

/// A quotient of two f32 values is a tie, or else at least 2^-49 of itself from one. Below 2^-26 its arctangent is
/// less by under 2^-53, so the shortcut of the small formats holds there.
fn atan2(a: f64, b: f64) -> Truth {
    if (a / b).abs() < power_of_two(-26) { binary::atan2(a, b) } else { binary::one_call(f_atan2(a, b)) }
}

/// The squares are exact, and the root of their rounded sum is less than one step of f64 from the true value. So only a
/// root that is itself a tie can round wrongly, and the sign of what was lost says which way to move it.
fn hypot(a: f64, b: f64) -> Truth {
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
fn floor_divide(a: f64, b: f64) -> Truth {
    let floor = binary::floor_divide(a, b).value;
    let is_too_high = floor.mul_add(-b, a) * b < 0.0;
    Truth::exact(if is_too_high { floor - 1.0 } else { floor })
}
