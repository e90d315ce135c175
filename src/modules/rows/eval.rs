//! Single rows, for `ulpsweep eval`.

use super::plan::{definitions, judge, lengths};
use crate::Result;
use crate::float::Format;
use crate::modules::{Evaluator, Matrix, Question, not_one_function};
use crate::sweep::rows::{RowInput, RowJudge, RowSpace};

pub fn evaluator(matrices: &[Matrix]) -> Result<Vec<Box<dyn Evaluator>>> {
    let matrix = &matrices[0];
    let ([definition], [_]) = (&definitions(matrix)?[..], matrices) else { return Err(not_one_function()) };
    let of_result = |function| -> Result<Box<dyn Evaluator>> {
        let space = RowSpace::new(&function, &lengths(matrix)?, matrix.range.as_ref())?;
        Ok(Box::new(OneRow { judge: judge(matrix, function)?, space }))
    };
    definition.functions()?.into_iter().map(of_result).collect()
}

struct OneRow {
    judge: RowJudge,
    space: RowSpace,
}

impl Evaluator for OneRow {
    fn operand_format(&self, place: usize) -> Format {
        self.judge.function.signature.format(place)
    }

    fn takes_rows(&self) -> bool {
        true
    }

    fn question(&self, operands: &[u64]) -> Result<Question> {
        let Self { judge, space } = self;
        let function = &judge.function;
        let found = RowInput::decoded(operands).find(function, space)?;
        let mut computation = judge.computation();
        computation.take(&found.row);
        let allowed = |group, column| {
            let possible = computation.possible(group, column);
            let [low, high] =
                [possible.low, possible.high].map(|end| function.signature.result.decimal(judge.rounded(end)));
            let or_nan = if possible.may_be_nan && !possible.is_nan() { " or NaN" } else { "" };
            match () {
                _ if computation.may_overflow() || judge.allows_anything(possible) => "anything".into(),
                _ if low == high => format!("{low}{or_nan}"),
                _ => format!("({low} to {high}{or_nan})"),
            }
        };
        let allowed = found.describe_elements(function.extents[function.result_array()], allowed);
        Ok(Question {
            op: function.definition.name.clone(),
            signature: function.signature,
            title: function.to_string(),
            input: Some(found.describe(function)),
            also_right: Some(format!("in {} the row could give {allowed}", judge.compute_type())),
        })
    }

    /// The result in the row's first column.
    fn exact(&self, operands: &[u64]) -> Result<u64> {
        let row = RowInput::decoded(operands).find(&self.judge.function, &self.space)?.row;
        Ok(self.judge.exact(&row)[0])
    }
}
