//! A function of rows, with the rule that its results are held to.

use crate::float::F64;
use crate::reference::{ComputeType, Row, RowComputation, RowFunction};
use crate::sweep::Rule;
use crate::sweep::shaped::{Verdicts, rule_for};

pub struct RowJudge {
    pub function: RowFunction,
    pub verdicts: Verdicts,
}

impl RowJudge {
    /// `chosen` is the tolerance in steps, if one was given.
    pub fn new(function: RowFunction, rule: Rule, chosen: Option<u32>) -> Self {
        let from = function.signature.format(function.swept_operand());
        let selects = function.definition.formula.is_none() && ["amax", "amin"].contains(&&*function.definition.name);
        let rule = rule_for(function.signature, from, rule, chosen.or(selects.then_some(0)));
        Self { verdicts: Verdicts::new(&function.shaped(), rule), function }
    }

    pub fn computation(&self) -> RowComputation<'_> {
        RowComputation::new(&self.function, self.verdicts.compute_type(), self.verdicts.rule.ftz)
    }

    /// The results of a row, as f64 gives them. Unless terms cancel to far below its precision, they are correctly rounded.
    pub fn exact(&self, row: &Row) -> Vec<u64> {
        let function = &self.function;
        let mut computation = RowComputation::new(function, ComputeType::Format(F64), false);
        computation.take(row);
        let places = row.columns.runs.iter().flat_map(|run| run.columns.clone().map(|column| (run.group, column)));
        let count = function.elements(function.result_array(), 1, row.columns.length);
        places.take(count).map(|(group, column)| self.verdicts.typical(computation.possible(group, column))).collect()
    }
}
