//! Single inputs of an elementwise function, for `ulpsweep eval`.

use super::functions;
use crate::float::{Direction, Format, Rounding};
use crate::modules::{Evaluator, Matrix, Question, not_one_function};
use crate::reference::{Function, Leeway, OperandBits, operand_bits};
use crate::sweep::Judge;
use crate::{Error, Result};

pub fn evaluator(matrices: &[Matrix]) -> Result<Vec<Box<dyn Evaluator>>> {
    let functions = functions(&matrices[0])?;
    let is_one_call = functions.iter().filter(|function| function.op.interface.result == 0).count() == 1;
    let ([matrix], true) = (matrices, is_one_call) else { return Err(not_one_function()) };
    let of_result = |function: Function| -> Result<Box<dyn Evaluator>> {
        let rule = matrix.rule.rest.with_tolerance(None, function).fitting(function)?;
        Ok(Box::new(Elementwise(Judge { function, rule, waivers: Vec::new() })))
    };
    functions.into_iter().map(of_result).collect()
}

struct Elementwise(Judge);

impl Elementwise {
    /// Which results are right beside the reference's, if any.
    fn also_right(&self, operands: &OperandBits) -> Option<String> {
        let Function { to, rounding, .. } = self.0.function;
        let show = |value: f64| to.show(to.round_by(rounding, value));
        if self.0.function.is_stochastic() {
            let possible = self.0.unrounded().possible(operands);
            let toward = |direction, value| to.show(to.round_by(Rounding { direction, ..rounding }, value));
            let [low, high] = [toward(Direction::Down, possible.low), toward(Direction::Up, possible.high)];
            return (low != high).then(|| format!("a stochastic rounding could give {low} to {high}"));
        }
        if let Some((computation, name)) = self.0.computation().zip(self.0.rule.compute_type) {
            let possible = computation.possible(operands);
            let [low, high] = [possible.low, possible.high].map(show);
            let numbers = if low == high { low } else { format!("{low} to {high}") };
            let or_nan = if possible.may_be_nan && !possible.is_nan() { ", or NaN" } else { "" };
            let weak = if computation.is_unconstrained(possible) { ", so the input is unconstrained" } else { "" };
            return Some(format!("--compute-type {name} could give {numbers}{or_nan}{weak}"));
        }
        Some(match self.0.function.leeway(operands)? {
            Leeway::Any if !to.is_float() => "the value is a NaN, so any integer matches the exact reference".into(),
            Leeway::Any => "there is no derivative, so anything matches the exact reference".into(),
            Leeway::Between { low, high } => format!("at this kink, {} to {} match", show(low), show(high)),
        })
    }
}

impl Evaluator for Elementwise {
    fn operand_format(&self, place: usize) -> Format {
        self.0.function.signature().format(place)
    }

    fn question(&self, operands: &[u64]) -> Result<Question> {
        let function @ Function { op, format, to, .. } = self.0.function;
        if operands.len() != op.arity() as usize {
            return Err(Error::Usage(format!("{} takes {} operand(s), not {}", op.name, op.arity(), operands.len())));
        }
        let target = if function.has_target() { format!(" to {}", to.name) } else { String::new() };
        let gradient =
            op.differentiated_by().map(|by| format!("d/d{} ", function.signature().name(by))).unwrap_or_default();
        let also_right = self.also_right(&operand_bits(operands));
        let result = op.interface.result_name().map(|name| format!("{name} of ")).unwrap_or_default();
        let title = format!("{result}{gradient}{} {}{target}", op.name, format.name);
        Ok(Question { op: op.name.into(), signature: function.signature(), title, input: None, also_right })
    }

    fn exact(&self, operands: &[u64]) -> Result<u64> {
        self.0.function.exact(operand_bits(operands))
    }
}
