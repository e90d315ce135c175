//! Single inputs, for `ulpsweep eval`.

use super::plan::setups;
use crate::Result;
use crate::float::Format;
use crate::modules::{Evaluator, Matrix, Question, not_one_function};
use crate::sweep::shaped::{Explained, Family, RowInput, ShapedCheck};

pub fn evaluator(family: &Family, matrices: &[Matrix]) -> Result<Vec<Box<dyn Evaluator>>> {
    let matrix = &matrices[0];
    let setups = setups(family, matrix, matrix.named_subjects.first())?;
    let ([setup], [_]) = (&setups[..], matrices) else { return Err(not_one_function()) };
    Ok((family.checks)(setup)?.into_iter().map(|check| Box::new(OneInput(check)) as _).collect())
}

struct OneInput(Box<dyn ShapedCheck>);

impl Evaluator for OneInput {
    fn operand_format(&self, place: usize) -> Format {
        self.0.function().signature.format(place)
    }

    fn takes_rows(&self) -> bool {
        true
    }

    fn question(&self, operands: &[u64]) -> Result<Question> {
        let function = self.0.function();
        let Explained { operands, allowed, .. } = self.0.explain(&RowInput::decoded(operands))?;
        Ok(Question {
            op: function.definition.name.clone(),
            signature: function.signature,
            title: function.to_string(),
            input: Some(operands),
            also_right: self.0.rule().compute_type.map(|own| format!("in {own} {allowed}")),
        })
    }

    fn exact(&self, operands: &[u64]) -> Result<u64> {
        Ok(self.0.explain(&RowInput::decoded(operands))?.exact)
    }
}
