//! `eval` for a block quantiser: one operand asks for a block's scale, and two for an element's code.

use super::Args;
use super::answer::Answer;
use super::operands::OperandReader;
use crate::cli::Output;
use crate::modules::Matrix;
use crate::modules::quantise::{self, Part};
use crate::plan::Request;
use crate::run::Supervisor;
use crate::sweep::Evaluation;
use crate::{Error, Exit, Result};

impl Args {
    pub(super) fn run_quantiser(&self, request: &Request, matrices: &[Matrix], output: Output) -> Result<Exit> {
        let matrix = &matrices[0];
        let scheme = quantise::scheme(matrix)?;
        let (&[format], [_], [] | [_]) = (&quantise::formats(matrix)[..], matrices, &matrix.named_subjects[..]) else {
            return Err(Error::Usage("eval takes one --op, one --format, and at most one subject".into()));
        };
        let has_subject = !matrix.named_subjects.is_empty();
        let plan = if has_subject { request.plan()? } else { Vec::new() };
        let mut supervisor = has_subject.then(|| Supervisor::new(request, &plan, self.resources));
        let mut reader = OperandReader { function: Part::Codes.function(scheme, format), notation: self.notation() };
        self.answer_all(output, |line| {
            let Some(operands) = reader.read_any(line)? else { return Ok(None) };
            let part = Part::of(format, &operands)?;
            let evaluation = match &mut supervisor {
                Some(supervisor) => supervisor.evaluate(operands.clone())?,
                None => Evaluation { want: part.exact(scheme, format, &operands), got: None, mismatch: None },
            };
            Ok(Some(Answer { function: part.function(scheme, format), operands, evaluation }))
        })
    }
}
