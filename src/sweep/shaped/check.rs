//! What the program and the Rust API need of a sweep of rows, of a matrix product or of attention.

use std::ops::Range;

use super::{Lengths, RowInput, ShapedSubject, Subjects};
use crate::Result;
use crate::reference::{Numbering, ShapedDefinition, ShapedFunction};
use crate::sweep::products::ProductCheck;
use crate::sweep::{Evaluation, InputRange, Progress, Rule, Space, Tally, Waiver};

/// One kind of shaped function.
pub struct Family {
    /// The name of its module.
    pub name: &'static str,
    /// The word for its inputs.
    pub unit: &'static str,
    pub ops: fn() -> Vec<String>,
    /// How many operands each of those has.
    pub operands_of_op: usize,
    /// Whether it reads [`Setup::is_exhaustive`].
    pub has_pairs: bool,
    pub checks: fn(&Setup) -> Result<Checks>,
}

/// There is one for each result of a function.
pub type Checks = Vec<Box<dyn ShapedCheck>>;

/// All that decides a sweep's inputs and its rule.
#[derive(Clone)]
pub struct Setup {
    pub definition: ShapedDefinition,
    pub lengths: Lengths,
    pub range: Option<InputRange>,
    /// The check fills in its tolerance and its other defaults.
    pub rule: Rule,
    /// The tolerance in steps, if one was given.
    pub steps: Option<u32>,
    /// Whether a formula of a product gets every pair.
    pub is_exhaustive: bool,
}

/// The inputs that a check tries.
pub struct Coverage {
    /// It changes whenever a release tries other inputs.
    pub input_set: &'static str,
    pub inputs: u64,
    pub tiles: u64,
    /// What a report has in place of an input's operands: two values and a length.
    pub reported: Numbering,
    /// Says where every value was tried, and where only a sample.
    pub description: String,
}

impl Coverage {
    pub fn new(space: &impl Space, input_set: &'static str, reported: Numbering, description: String) -> Self {
        let tiles = space.tiles();
        Self { input_set, inputs: space.counts_in(&(0..tiles))[0], tiles, reported, description }
    }
}

/// What `ulpsweep eval` says of one input, with no subject.
pub struct Explained {
    pub operands: String,
    /// The results that the compute type could give.
    pub allowed: String,
    /// The right result, or the first of them.
    pub exact: u64,
}

/// Who takes part in a run.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub subjects: Subjects<'a>,
    pub waivers: &'a [Waiver],
}

/// A function with its inputs and its rule.
pub trait ShapedCheck: Send + Sync {
    fn function(&self) -> &ShapedFunction;

    fn rule(&self) -> Rule;

    fn coverage(&self) -> Coverage;

    fn run(&self, trial: Trial, tiles: Range<u64>, progress: Progress) -> Result<Tally>;

    /// Judges one input. If it is one of the sweep's, the subject gets the call that has it.
    fn evaluate(&self, trial: Trial, input: &RowInput) -> Result<Evaluation>;

    fn explain(&self, input: &RowInput) -> Result<Explained>;

    /// Finds out how a subject adds. The text is empty if that cannot be told.
    fn measure_accumulation(&self, _subject: &dyn ShapedSubject) -> Result<String> {
        Ok(String::new())
    }

    /// The fault that fits the failures of a whole sweep, if any does, and the lengths that fail.
    fn diagnose(&self, tally: &Tally, accumulation: &str) -> String;

    /// Only a product may be judged where its results are.
    fn as_product(&self) -> Option<&ProductCheck> {
        None
    }
}
