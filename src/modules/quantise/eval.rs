//! `ulpsweep eval` for a block quantiser: one operand asks for a block's scale, and two for an element's code.

use super::options::scheme;
use super::part::Part;
use super::recipe::Scheme;
use crate::float::Format;
use crate::modules::{Evaluator, Matrix, Question};
use crate::{Error, Result};

pub fn evaluator(matrices: &[Matrix]) -> Result<Vec<Box<dyn Evaluator>>> {
    let matrix = &matrices[0];
    let scheme = scheme(matrix)?;
    match (&matrix.halves()[..], matrices, &matrix.named_subjects[..]) {
        (&[format], [_], [] | [_]) => Ok(vec![Box::new(ScalesAndCodes { scheme, format })]),
        _ => Err(Error::Usage("eval takes one --op, one --format, and at most one subject".into())),
    }
}

struct ScalesAndCodes {
    scheme: Scheme,
    format: Format,
}

impl Evaluator for ScalesAndCodes {
    fn operand_format(&self, _: usize) -> Format {
        self.format
    }

    fn question(&self, operands: &[u64]) -> Result<Question> {
        let part = Part::of(self.format, operands)?;
        let signature = part.numbering(self.scheme, self.format).signature;
        let title = format!("{} {} to {}", part.result_name(), self.format.name, signature.result.name);
        Ok(Question { op: part.result_name().into(), signature, title, input: None, also_right: None })
    }

    fn exact(&self, operands: &[u64]) -> Result<u64> {
        Ok(Part::of(self.format, operands)?.exact(self.scheme, self.format, operands))
    }
}
