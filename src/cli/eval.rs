//! `ulpsweep eval`

use std::ffi::OsString;
use std::io;

use serde_json::{Value, json};

use super::Output;
use crate::numeric::{self, Evaluation};
use crate::ops::Function;
use crate::plan::{Request, Selection};
use crate::run::{Resources, Supervisor};
use crate::sweep::Class;
use crate::{Error, Exit, Result};

/// A true minus sign, which the parser does not take for the start of an option.
const MINUS: char = '\u{2212}';

#[derive(clap::Args)]
pub struct Args {
    /// Hex bits or decimal values; with none, one input a line is read from standard input
    #[arg(value_name = "OPERAND")]
    operands: Vec<String>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    resources: Resources,
}

/// Lets `-inf` and `-1e-3` stand as operands among the options. The value of an option is left alone.
pub fn protect_negative_operands(mut arguments: Vec<OsString>) -> Vec<OsString> {
    if arguments.iter().skip(1).find(|word| *word != "--json").is_some_and(|command| command == "eval") {
        for i in 2..arguments.len() {
            let takes_text = ["--range", "--cuda", "--cuda-packed", "--cpp", "--flag", "--define", "--atol"]
                .iter()
                .any(|option| arguments[i - 1] == *option);
            let number = arguments[i]
                .to_str()
                .and_then(|word| word.strip_prefix('-'))
                .filter(|rest| rest.parse::<f64>().is_ok());
            if let Some(number) = number.filter(|_| !takes_text) {
                arguments[i] = format!("{MINUS}{number}").into();
            }
        }
    }
    arguments
}

impl Args {
    pub fn run(self, output: Output) -> Result<Exit> {
        let selection = &self.selection;
        let request = Request { selections: selection.for_each_op(), ..Request::default() };
        let has_subject = !selection.subjects()?.is_empty();
        if !has_subject && selection.against.is_some() {
            return Err(Error::Usage("--against needs a subject to compare with it".into()));
        }
        selection.check_options(&selection.modules()?)?;
        let functions = numeric::functions(selection)?;
        let plan = if has_subject { request.plan()? } else { Vec::new() };
        let (&[function], 0 | 1, true) =
            (&functions[..], plan.len(), selection.module.iter().all(|name| name == "numeric"))
        else {
            let one = "one numeric --op, one --format that has it, for convert one --to, and at most one subject";
            return Err(Error::Usage(format!("eval takes {one}")));
        };

        let mut supervisor = has_subject.then(|| Supervisor::new(&request, &plan, self.resources));
        let mut exit = Exit::Clean;
        let mut evaluate = |words: &[&str]| {
            let (name, arity) = (function.op.name, function.op.arity());
            if words.len() != arity as usize {
                return Err(Error::Usage(format!("{name} takes {arity} operand(s), not {}", words.len())));
            }
            let operands = words
                .iter()
                .map(|word| function.format.parse(&word.replace(MINUS, "-")))
                .collect::<Result<Vec<_>>>()?;
            let evaluation = match &mut supervisor {
                Some(supervisor) => supervisor.evaluate(operands.clone())?,
                None => Evaluation { want: function.exact(padded(&operands))?, got: None, mismatch: None },
            };
            if evaluation.mismatch.as_ref().is_some_and(|row| row.verdict.fails()) {
                exit = Exit::Failed;
            }
            output.print(|| as_text(function, &operands, &evaluation), || as_json(function, &operands, &evaluation))
        };

        if self.operands.is_empty() {
            for (line, number) in io::stdin().lines().zip(1..) {
                let at_line = |cause: String| Error::BadFile { path: format!("standard input, line {number}"), cause };
                let line = line.map_err(|cause| at_line(cause.to_string()))?;
                match &words(line.split('#').next().unwrap_or_default())[..] {
                    [] => {}
                    words => evaluate(words)
                        .map_err(|error| if let Error::Usage(cause) = error { at_line(cause) } else { error })?,
                }
            }
        } else {
            evaluate(&words(&self.operands.join(" ")))?;
        }
        Ok(exit)
    }
}

fn words(line: &str) -> Vec<&str> {
    line.split([' ', '\t', '\r', ',', '\u{feff}']).filter(|word| !word.is_empty()).collect()
}

fn padded(operands: &[u64]) -> [u64; 3] {
    std::array::from_fn(|i| operands.get(i).copied().unwrap_or_default())
}

fn as_text(function: Function, operands: &[u64], evaluation: &Evaluation) -> String {
    let (Function { op, format, to, .. }, value) = (function, |bits| function.to.show(bits));
    let named: Vec<String> =
        ["a", "b", "c"].iter().zip(operands).map(|(name, &bits)| format!("{name} = {}", format.show(bits))).collect();
    let target = if op.converts() { format!(" to {}", to.name) } else { String::new() };
    let mut line =
        format!("{} {}{target} at {}: want {}", op.name, format.name, named.join(", "), value(evaluation.want));
    match (&evaluation.mismatch, evaluation.got) {
        (Some(row), _) if row.verdict.class == Class::Unwritten => line += ", got nothing: fails (unwritten)",
        (Some(row), _) => {
            let place = if row.detail.is_empty() { String::new() } else { format!(" in {}", row.detail) };
            let verdict = if row.verdict.fails() { "fails" } else { "passes" };
            let size =
                if row.verdict.ulp.is_finite() { format!(", {:.3} ULP", row.verdict.ulp) } else { String::new() };
            line += &format!(", got {}{place}: {verdict} ({}{size})", value(row.got), row.verdict.class);
        }
        (None, Some(got)) => line += &format!(", got {}: match", value(got)),
        (None, None) => {}
    }
    line
}

/// JSON has no NaN or infinity, so such values are null; the bits always tell.
fn as_json(function: Function, operands: &[u64], evaluation: &Evaluation) -> Value {
    let mut object = json!({"op": function.op.name, "format": function.format.name});
    let inputs = ["a", "b", "c"].into_iter().zip(operands).map(|(name, &bits)| (name, function.format, bits));
    let results = [("want", Some(evaluation.want)), ("got", evaluation.got)];
    for (name, format, bits) in
        inputs.chain(results.into_iter().filter_map(|(name, bits)| Some((name, function.to, bits?))))
    {
        object[format!("{name}_bits")] = bits.into();
        object[name] = format.decode(bits).into();
    }
    if evaluation.got.is_some() {
        let verdict = evaluation.mismatch.as_ref().map(|row| row.verdict);
        object["class"] = verdict.map_or("match".into(), |verdict| verdict.class.to_string()).into();
        object["fails"] = verdict.is_some_and(|verdict| verdict.fails()).into();
        object["steps"] = verdict.map_or(0, |verdict| verdict.steps).into();
        object["ulp"] = verdict.map(|verdict| verdict.ulp).into();
    }
    object
}
