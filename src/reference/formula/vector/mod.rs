//! The fast path of a formula. It gives the results of [`Formula::evaluate`], and leaves to that what it cannot decide.
//!
//! | file | job |
//! | --- | --- |
//! | this one | chooses the quickest way for a formula and its formats |
//! | `product` | finds the formulas that are a product of two tables |
//! | `runs` | encloses a run of inputs, or one, from tables and operands |
//! | `tables` | holds the parts that depend on one operand of a small format, which have few values |
//! | `lanes`, `calls` | evaluate the rest, on a run of inputs at once |
//! | `span` | rounds a `Lane`, and multiplies two tabulated parts with no more than that |

mod calls;
mod lanes;
mod product;
mod runs;
mod span;
mod tables;
#[cfg(test)]
mod tests;

use std::ops::Range;

use rayon::prelude::*;

use self::lanes::at_level;
use self::product::Product;
use self::runs::Middle;
use self::span::{OPEN, Rounder};
use self::tables::{Cache, Table};
use super::goal::Goal;
use super::graph::Formula;
use crate::float::{Bits, Format};
use crate::reference::simd::LANES;
use crate::reference::{Function, Level, OperandBits};

/// A formula on one pair of formats, with the values that have been worked out so far.
pub struct Rounded {
    pub formula: Formula,
    goal: Goal,
    /// The place of the last operand, which is the one that changes within a run of inputs.
    last: usize,
    product: Option<Product>,
    level: Level,
    rounder: Rounder,
    /// There is one for each node, and only those of parts are ever filled.
    tables: Vec<Table>,
    /// The value at each input, if there is one operand of a small format.
    values: Cache<Option<f64>>,
}

impl Rounded {
    pub fn new(formula: Formula, arity: u32, goal: Goal) -> Self {
        let Formula { graph, root } = &formula;
        let last = arity as usize - 1;
        let product = Product::of(graph, *root, last).filter(|_| graph.format.is_small());
        let tables = (0..graph.size()).map(|_| Table::default()).collect();
        let rounder = Rounder::new(goal, false);
        Self { formula, goal, last, product, level: Level::best(), rounder, tables, values: Cache::default() }
    }

    fn format(&self) -> Format {
        self.formula.graph.format
    }

    /// Whether its parts of one operand come from tables.
    fn is_tabulated(&self) -> bool {
        self.format().is_small() && self.last > 0
    }

    fn has_few_inputs(&self) -> bool {
        self.format().is_small() && self.last == 0
    }

    /// Works out on every thread what all threads would otherwise wait for, given the last operand's patterns.
    pub fn prepare(&self, function: Function, patterns: &[Range<u64>]) {
        if self.is_tabulated() {
            let parts = self.formula.graph.parts(self.formula.root, self.last);
            let patterns = patterns.par_iter().cloned().flatten();
            patterns.for_each(|bits| parts.iter().for_each(|&part| _ = self.entry(part, bits)));
        } else if self.has_few_inputs() {
            // They are one tile, which one thread judges.
            let starts = |run: &Range<u64>| run.clone().step_by(LANES).map(|first| first..run.end).collect::<Vec<_>>();
            patterns.par_iter().flat_map(starts).for_each(|Range { start, end }| {
                self.fill(function, self.level, start, &mut [0u32; LANES][..LANES.min((end - start) as usize)]);
            });
        }
    }

    /// What [`Formula::evaluate`] promises.
    pub fn value(&self, operands: OperandBits) -> Option<f64> {
        let work_out = || {
            let span = self.span(operands);
            if self.rounder.is_sharp(span) {
                return Some(span.middle());
            }
            self.plain_value(operands).or((self.rounder.round(span) != OPEN).then(|| span.middle()))
        };
        if self.has_few_inputs() { self.values.get(operands[0], work_out) } else { work_out() }
    }

    fn plain_value(&self, operands: OperandBits) -> Option<f64> {
        self.formula.evaluate(operands.map(|bits| self.format().decode(bits)), self.goal)
    }

    /// Fills in the results of the inputs from `first` on. Returns the positions of those that cannot be decided.
    pub fn fill<Cell: Bits>(&self, function: Function, level: Level, first: u64, results: &mut [Cell]) -> Vec<usize> {
        self.finish_each(function, level, first, results, Rounder::new(self.goal, function.rounding.saturate));

        let open = Cell::truncate(OPEN);
        let mut undecided = Vec::new();
        if at_level!(level, results.iter().fold(false, |any, &bits| any | (bits == open))) {
            for (position, result) in results.iter_mut().enumerate().filter(|(_, bits)| **bits == open) {
                let operands = function.operands(first + position as u64);
                match if self.has_few_inputs() { self.value(operands) } else { self.plain_value(operands) } {
                    Some(value) => *result = Cell::truncate(function.to.round_by(function.rounding, value)),
                    None => undecided.push(position),
                }
            }
        }
        undecided
    }

    /// Fills in [`Rounded::value`] of an aligned run of inputs. Returns false, having done nothing, if any needs the
    /// plain reference.
    pub fn fill_values(&self, function: Function, first: u64, values: &mut [f64; LANES]) -> bool {
        let mut own = [0.0; LANES];
        self.finish_each(function, self.level, first, &mut own, Middle(self.rounder));
        let is_complete = !own.contains(&Middle::DULL);
        if is_complete {
            *values = own;
        }
        is_complete
    }
}
