//! The one input that `ulpsweep eval` is asked for.

use super::lengths::LONGEST;
use crate::Error;

/// A description leaves out the runs beyond this many.
const RUNS_SHOWN: usize = 8;

pub enum RowInput {
    /// The input of the sweep that has this number.
    Numbered(u64),
    /// The elements of each operand. One that has a single element has it in every column.
    Given(Vec<Vec<u64>>),
}

impl RowInput {
    /// The most elements that an operand may be given.
    pub const LONGEST: usize = LONGEST;

    /// The numbers that stand for it where other sweeps have their operands. Each array comes after its length.
    pub fn encoded(&self) -> Vec<u64> {
        match self {
            Self::Numbered(input) => vec![*input],
            Self::Given(arrays) => arrays.iter().flat_map(|own| [&[own.len() as u64], &own[..]].concat()).collect(),
        }
    }

    pub fn decoded(mut numbers: &[u64]) -> Self {
        if let [input] = *numbers {
            return Self::Numbered(input);
        }
        let mut arrays = Vec::new();
        while let Some((&length, rest)) = numbers.split_first() {
            let (array, rest) = rest.split_at(length as usize);
            arrays.push(array.to_vec());
            numbers = rest;
        }
        Self::Given(arrays)
    }

    /// The error for a number that no input of the sweep has.
    pub fn unknown(input: u64) -> Error {
        let fix = "give the --lengths, --multiple-of and --range that its sweep had";
        Error::Usage(format!("there is no input {input}; {fix}"))
    }
}

/// An array as `eval` reads it, such as `[1.0, 0.0*15]`.
pub fn describe_runs(all: &[String]) -> String {
    let shown = |same: &[String]| if same.len() == 1 { same[0].clone() } else { format!("{}*{}", same[0], same.len()) };
    let mut parts: Vec<String> = all.chunk_by(String::eq).take(RUNS_SHOWN + 1).map(shown).collect();
    if parts.len() > RUNS_SHOWN {
        parts[RUNS_SHOWN] = format!("... {} in all", all.len());
    }
    format!("[{}]", parts.join(", "))
}
