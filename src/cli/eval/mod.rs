//! `ulpsweep eval` gives the right result for single inputs, and judges a subject's.

mod answer;
mod negatives;
mod operands;

use std::io;

use answer::Evaluated;
pub use negatives::protect_negative_operands;
use operands::{Notation, OperandReader};

use super::Output;
use crate::modules::not_one_function;
use crate::plan::{Arguments, Planned, Request};
use crate::run::{Resources, Supervisor};
use crate::sweep::Evaluation;
use crate::sweep::shaped::RowInput;
use crate::{Error, Exit, Result};

#[derive(clap::Args)]
pub struct Args {
    /// Hex bits (0x3e00), decimal values (1.5) or hex floats (0x1.8p0); with none, one input a line is read from
    /// standard input. A row is one word, such as 1,2.5,0*14
    #[arg(value_name = "OPERAND")]
    words: Vec<String>,
    /// For rows, products and attention: the input of this number in the sweep, as the report's column `input` has it
    #[arg(long, value_name = "NUMBER", conflicts_with = "words")]
    input: Option<u64>,
    /// Read every operand as hex bits, with or without 0x
    #[arg(long)]
    bits: bool,
    #[command(flatten)]
    sweep: Arguments,
    #[command(flatten)]
    resources: Resources,
}

impl Args {
    pub fn run(self, output: Output) -> Result<Exit> {
        let request = Request::single(self.sweep.clone());
        let entry = &request.entries[0];
        let matrices = entry.matrices()?;
        let has_subject = !matrices[0].named_subjects.is_empty();
        if !has_subject && matrices[0].against.is_some() {
            return Err(Error::Usage("--against needs a subject to compare with it".into()));
        }
        let plan = if has_subject { request.plan()? } else { Vec::new() };
        let modules = entry.modules()?;
        let is_one_module = modules.iter().all(|module| module.name == modules[0].name);
        let choose_evaluator = modules[0].evaluator.filter(|_| is_one_module).ok_or_else(not_one_function)?;
        let evaluators = choose_evaluator(&matrices)?;
        // A module may follow the sweep of a result with others that share its run.
        let results = plan.iter().map(|planned| planned.sweep.label().signature.map(|own| own.interface.result));
        let position_of = |result| results.clone().position(|own| own == Some(result)).unwrap_or(0) as u64;
        let is_first = |planned: &&Planned| {
            !planned.sweep.shares_previous_run()
                && planned.sweep.label().signature.is_none_or(|own| own.interface.result == 0)
        };
        if plan.iter().filter(is_first).count() > 1 {
            return Err(not_one_function());
        }

        let mut supervisor = has_subject.then(|| Supervisor::new(&request, &plan, self.resources));
        let formats = std::array::from_fn(|place| evaluators[0].operand_format(place));
        let mut reader = OperandReader { formats, notation: self.notation() };
        self.answer_all(output, |line| {
            let operands = match (self.input, evaluators[0].takes_rows()) {
                (Some(input), true) => Some(RowInput::Numbered(input).encoded()),
                (Some(_), false) => {
                    return Err(Error::Usage(
                        "--input is for rows, products and attention; give the operands themselves".into(),
                    ));
                }
                (None, true) => reader.read_rows(line)?.map(|rows| RowInput::Given(rows).encoded()),
                (None, false) => reader.read(line)?,
            };
            let Some(operands) = operands else { return Ok(Vec::new()) };
            let answer = |result: usize| {
                let evaluator = &evaluators[result];
                let question = evaluator.question(&operands)?;
                let evaluation = match &mut supervisor {
                    Some(supervisor) => supervisor.evaluate(position_of(result), operands.clone())?,
                    None => Evaluation { want: evaluator.exact(&operands)?, got: None, mismatch: None },
                };
                Ok(Evaluated { question, operands: operands.clone(), evaluation })
            };
            (0..evaluators.len()).map(answer).collect()
        })
    }

    /// Prints the answers to each input. `answers_of` gives one for each result, and none for a blank line.
    fn answer_all(&self, output: Output, mut answers_of: impl FnMut(&str) -> Result<Vec<Evaluated>>) -> Result<Exit> {
        // It stays `None` until an input has been evaluated, so that no input at all is not a pass.
        let mut exit = None;
        let mut answer_line = |line: &str| {
            answers_of(line)?.iter().try_for_each(|answer| {
                exit = exit.max(Some(if answer.fails() { Exit::Failed } else { Exit::Clean }));
                output.print(|| answer.as_text(), || answer.as_json())
            })
        };
        if self.words.is_empty() && self.input.is_none() {
            for_each_line_of_stdin(answer_line)?;
        } else {
            answer_line(&self.words.join(" "))?;
        }
        let fix = "give the operands as arguments, or one input a line on standard input";
        exit.ok_or_else(|| Error::Usage(format!("there is no input to evaluate; {fix}")))
    }

    fn notation(&self) -> Notation {
        if self.bits {
            Notation::Bits
        } else if self.words.is_empty() {
            Notation::Unknown
        } else {
            Notation::Values
        }
    }
}

/// Calls `answer` with each line, less its comment. An error in the usage is given the line's number.
fn for_each_line_of_stdin(mut answer: impl FnMut(&str) -> Result<()>) -> Result<()> {
    for (line, number) in io::stdin().lines().zip(1u64..) {
        let at_line = |cause: String| Error::BadFile { path: format!("standard input, line {number}"), cause };
        let line = line.map_err(|cause| at_line(format!("{cause}; save the input as UTF-8 text")))?;
        // A lone carriage return ends a line too, so a comment must not reach past it.
        for part in line.split('\r') {
            match answer(part.split('#').next().unwrap_or_default()) {
                Err(Error::Usage(cause)) => return Err(at_line(cause)),
                other => other?,
            }
        }
    }
    Ok(())
}
