//! The `cpu` subject for the ops in f32.

use bytemuck::{cast_slice, cast_slice_mut};

use super::spellings::Spelling;
use super::{each, functions};
use crate::reference::Function;
use crate::sweep::Source;
use crate::sweep::arrays::{Arguments, Guarded, Native};

pub fn source(function: Function, code_hash: String, spelling: Spelling) -> Box<dyn Source> {
    let call = move |Arguments { arrays, length }: &mut Arguments| {
        let (out, operands) = arrays.split_last_mut().expect("an op has a result");
        if !function.op.predicate {
            return compute(spelling, operands, cast_slice_mut(out.elements_mut::<u32>()));
        }
        let mut values = vec![0.0; *length];
        compute(spelling, operands, &mut values);
        each(&values, out.elements_mut::<u16>(), |value| (value != 0.0).into());
    };
    Box::new(Native::new(function, code_hash, call))
}

/// Only the last operand changes within a block.
fn compute(spelling: Spelling, operands: &[Guarded], results: &mut [f32]) {
    let operand = |place: usize| cast_slice::<u32, f32>(operands[place].elements());
    let a = operand(0)[0];
    match spelling {
        Spelling::Unary(op) => each(operand(0), results, op),
        Spelling::Binary(op) => op(a, operand(1), results),
        Spelling::Nextafter => each(operand(1), results, |b| functions::nextafterf(a, b)),
        Spelling::Fma => {
            let b = operand(1)[0];
            each(operand(2), results, |c| a.mul_add(b, c));
        }
    }
}
