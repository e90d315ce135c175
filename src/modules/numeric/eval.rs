//! Single inputs of an elementwise function, for `ulpsweep eval`.

use super::functions;
use crate::float::Format;
use crate::modules::{Evaluator, Matrix, not_one_function};
use crate::reference::{Function, OperandBits};
use crate::{Error, Result};

pub fn evaluator(matrices: &[Matrix]) -> Result<Box<dyn Evaluator>> {
    match (&functions(&matrices[0])?[..], matrices) {
        (&[function], [_]) => Ok(Box::new(Elementwise(function))),
        _ => Err(not_one_function()),
    }
}

struct Elementwise(Function);

impl Evaluator for Elementwise {
    fn operand_format(&self) -> Format {
        self.0.format
    }

    fn function_of(&self, operands: &[u64]) -> Result<Function> {
        let op = self.0.op;
        if operands.len() != op.arity() as usize {
            return Err(Error::Usage(format!("{} takes {} operand(s), not {}", op.name, op.arity(), operands.len())));
        }
        Ok(self.0)
    }

    fn exact(&self, operands: &[u64]) -> Result<u64> {
        let mut padded = OperandBits::default();
        padded[..operands.len()].copy_from_slice(operands);
        self.0.exact(padded)
    }
}
