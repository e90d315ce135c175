//! The fast path of a formula. It gives the results of [`Formula::evaluate`], and leaves to that what it cannot decide.
//!
//! | file | job |
//! | --- | --- |
//! | this one | chooses the quickest way for a formula and its formats |
//! | `runs` | encloses a run of inputs, or one, from tables and operands |
//! | `tables` | holds the parts that depend on one operand of a small format, which have few values |
//! | `lanes`, `calls` | evaluate the rest, on a run of inputs at once |
//! | `lane` | the enclosure that they compute with |
//! | `span` | rounds it, and multiplies two tabulated parts with no more than that |

mod calls;
mod lane;
mod lanes;
mod runs;
mod span;
mod tables;
#[cfg(test)]
mod tests;

use std::ops::Range;

use rayon::prelude::*;

pub(super) use self::lane::Lane;
use self::lanes::at_level;
use self::runs::{Middle, Row};
use self::span::{OPEN, Rounder, Span};
use self::tables::{Cache, Factors, Table};
use super::endpoint::Arithmetic::Mul;
use super::graph::{Id, Node};
use super::tree::Binary;
use super::{Formula, Goal};
use crate::float::{Bits, Format};
use crate::reference::simd::LANES;
use crate::reference::{Function, Level, OperandBits};

/// A formula on one pair of formats, with the values that have been worked out so far.
pub struct Rounded {
    formula: Formula,
    goal: Goal,
    way: Way,
    /// The place of the last operand, which is the one that changes within a run of inputs.
    last: usize,
    level: Level,
    /// There is one for each node, and only those of parts are ever filled.
    tables: Vec<Table>,
}

enum Way {
    /// There are few inputs, and the plain reference's value at each is kept.
    Whole(Cache<Option<f64>>),
    /// It is the product of a part that has only the last operand, and a node that lacks that.
    Product {
        of_row: Id,
        of_column: Id,
    },
    Lanes,
}

impl Rounded {
    pub fn new(formula: Formula, arity: u32, goal: Goal) -> Self {
        let Formula { graph, root } = &formula;
        let last = arity as usize - 1;
        let way = match *graph.node(*root) {
            _ if !graph.format.is_small() => Way::Lanes,
            _ if arity == 1 => Way::Whole(Cache::default()),
            Node::Binary(Binary::Arithmetic(Mul), of_row, of_column)
                if graph.uses(*root).is_mixed()
                    && !graph.uses(of_row).has(last)
                    && graph.uses(of_column).only() == Some(last) =>
            {
                Way::Product { of_row, of_column }
            }
            _ => Way::Lanes,
        };
        let tables = (0..graph.size()).map(|_| Table::default()).collect();
        Self { formula, goal, way, last, level: Level::best(), tables }
    }

    fn format(&self) -> Format {
        self.formula.graph.format
    }

    /// Works out on every thread what all threads would otherwise wait for, given the last operand's patterns.
    pub fn prepare(&self, patterns: &[Range<u64>]) {
        if !self.format().is_small() {
            return;
        }
        let patterns = patterns.par_iter().cloned().flatten();
        if let Way::Whole(_) = self.way {
            return patterns.for_each(|bits| _ = self.value([bits, 0, 0]));
        }
        let parts = self.formula.graph.parts(self.formula.root, self.last);
        patterns.for_each(|bits| parts.iter().for_each(|&part| _ = self.entry(part, bits)));
    }

    /// What [`Formula::evaluate`] promises.
    pub fn value(&self, operands: OperandBits) -> Option<f64> {
        let span = match self.way {
            Way::Whole(ref cache) => return cache.get(operands[0], || self.plain_value(operands)),
            Way::Product { of_row, of_column } => {
                let last = operands[self.last] as usize;
                let Factors { inner, outer } = self.factors(of_column, operands);
                self.factor(of_row, operands).times(Span { inner: inner[last % LANES], outer: outer[last % LANES] })
            }
            Way::Lanes => Span::of(self.alone(self.formula.root, operands), self.goal.zero_has_sign),
        };
        let rounder = Rounder::new(self.goal, false);
        if rounder.is_sharp(span) {
            return Some(span.middle());
        }
        self.plain_value(operands).or((rounder.round(span) != OPEN).then(|| span.middle()))
    }

    fn plain_value(&self, operands: OperandBits) -> Option<f64> {
        self.formula.evaluate(operands.map(|bits| self.format().decode(bits)), self.goal)
    }

    /// Fills in the results of the inputs from `first` on. Returns the positions of those that cannot be decided.
    pub fn fill<Cell: Bits>(&self, function: Function, level: Level, first: u64, results: &mut [Cell]) -> Vec<usize> {
        let rounder = Rounder::new(self.goal, function.rounding.saturate);
        let open = Cell::truncate(OPEN);
        let mut row = Row::default();
        let mut done = 0;
        while done < results.len() {
            let skipped = ((first + done as u64) % LANES as u64) as usize;
            let len = (LANES - skipped).min(results.len() - done);
            let start = first + done as u64 - skipped as u64;
            match results[done..].first_chunk_mut().filter(|_| skipped == 0) {
                Some(run) => self.run(function, level, start, &mut row, run, rounder),
                None => {
                    let mut run = [open; LANES];
                    self.run(function, level, start, &mut row, &mut run, rounder);
                    results[done..done + len].copy_from_slice(&run[skipped..skipped + len]);
                }
            }
            done += len;
        }

        let mut undecided = Vec::new();
        if at_level!(level, results.iter().fold(false, |any, &bits| any | (bits == open))) {
            for (position, result) in results.iter_mut().enumerate().filter(|(_, bits)| **bits == open) {
                let operands = function.operands(first + position as u64);
                match if let Way::Whole(_) = self.way { self.value(operands) } else { self.plain_value(operands) } {
                    Some(value) => *result = Cell::truncate(function.to.round_by(function.rounding, value)),
                    None => undecided.push(position),
                }
            }
        }
        undecided
    }

    /// Fills in [`Rounded::value`] of an aligned run of inputs. Returns false if any needs the plain reference.
    pub fn fill_values(&self, function: Function, first: u64, values: &mut [f64; LANES]) -> bool {
        let middle = Middle(Rounder::new(self.goal, false));
        let mut own = [0.0; LANES];
        self.run(function, self.level, first, &mut Row::default(), &mut own, middle);
        let is_complete = !own.contains(&Middle::DULL);
        if is_complete {
            *values = own;
        }
        is_complete
    }
}
