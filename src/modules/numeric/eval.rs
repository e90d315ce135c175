//! Single inputs of an elementwise function, for `ulpsweep eval`.

use super::functions;
use crate::float::Format;
use crate::modules::{Evaluator, Matrix, Question, not_one_function};
use crate::reference::{Function, Leeway, Op, OperandBits};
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

    fn question(&self, operands: &[u64]) -> Result<Question> {
        let Function { op, format, to, rounding, .. } = self.0;
        if operands.len() != op.arity() as usize {
            return Err(Error::Usage(format!("{} takes {} operand(s), not {}", op.name, op.arity(), operands.len())));
        }
        let target = if self.0.has_target() { format!(" to {}", to.name) } else { String::new() };
        let gradient = op.differentiated_by().map(|by| format!("d/d{} ", Op::OPERANDS[by])).unwrap_or_default();
        let also_right = self.0.leeway(&padded(operands)).map(|leeway| match leeway {
            Leeway::Any => "there is no derivative, so anything matches the exact reference".into(),
            Leeway::Between { low, high } => {
                let [low, high] = [low, high].map(|end| to.show(to.round_by(rounding, end)));
                format!("at this kink, {low} to {high} match")
            }
        });
        let title = format!("{gradient}{} {}{target}", op.name, format.name);
        Ok(Question { op: op.name, signature: self.0.signature(), title, also_right })
    }

    fn exact(&self, operands: &[u64]) -> Result<u64> {
        self.0.exact(padded(operands))
    }
}

fn padded(operands: &[u64]) -> OperandBits {
    std::array::from_fn(|place| operands.get(place).copied().unwrap_or(0))
}
