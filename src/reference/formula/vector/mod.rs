//! The fast path of a formula. It gives the results of `Formula::evaluate`, and leaves to that what it cannot decide.
//!
//! | file | job |
//! | --- | --- |
//! | this one | chooses the quickest way for a formula and its formats |
//! | `runs` | encloses a run of consecutive inputs, or one, from tables and operands |
//! | `product` | finds the formulas that are a product of two tables |
//! | `bins` | remembers the results of a function of one inner value, such as a sum |
//! | `tables`, `tight` | hold the values of each *part*, which is a subformula of one operand of up to 16 bits |
//! | `evaluator`, `functions`, `operations`, `lanes` | evaluate the rest of the formula, on a run of inputs at once |
//! | `span` | rounds an enclosure, and multiplies the enclosures of two parts |

mod bins;
mod evaluator;
mod functions;
mod lanes;
mod operations;
mod product;
mod runs;
mod span;
mod tables;
#[cfg(test)]
mod tests;
mod tight;

use std::ops::Range;

use rayon::prelude::*;

pub use self::evaluator::enclosure_at;
use self::lanes::at_level;
pub use self::product::Product;
pub use self::runs::Rounded;
use self::span::{Middle, Rounder, UNDECIDED};
pub use self::tight::{constant_lane, tightest};
use crate::float::Bits;
use crate::reference::simd::LANES;
use crate::reference::{Function, Level, OperandBits};

/// A judge asks for the value at one input several times in a row, so each thread remembers the last one.
#[derive(Clone, Copy)]
struct LastValue {
    /// The `id` of the formula.
    of: usize,
    operands: OperandBits,
    value: Option<f64>,
}

thread_local! {
    static LAST_VALUE: std::cell::Cell<Option<LastValue>> = const { std::cell::Cell::new(None) };
}

impl Rounded {
    fn has_few_inputs(&self) -> bool {
        self.signature.format(0).bits <= 16 && self.last == 0
    }

    /// Fills the tables for these patterns of the last operand in parallel, so that no thread waits for them later.
    pub fn prepare(&self, function: Function, patterns: &[Range<u64>]) {
        if self.is_tabulated(self.last) {
            let parts = self.formula.graph.parts(self.formula.root, self.last);
            let patterns = patterns.par_iter().cloned().flatten();
            patterns.for_each(|bits| parts.iter().for_each(|&part| _ = self.entry(part, bits)));
        } else if self.has_few_inputs() {
            // All of these inputs fit in one tile, so the sweep itself would use only one thread.
            let starts = |run: &Range<u64>| run.clone().step_by(LANES).map(|first| first..run.end).collect::<Vec<_>>();
            patterns.par_iter().flat_map(starts).for_each(|Range { start, end }| {
                self.fill(function, self.level, start, &mut [0u32; LANES][..LANES.min((end - start) as usize)]);
            });
        }
    }

    /// The value at one input, as [`Formula::evaluate`](super::Formula::evaluate) defines it.
    pub fn value(&self, operands: OperandBits) -> Option<f64> {
        let work_out = || {
            let span = self.span(operands);
            if self.rounder.is_tight(span) {
                return Some(span.middle());
            }
            self.plain_value(operands).or((self.rounder.round(span) != UNDECIDED).then(|| span.middle()))
        };
        if self.has_few_inputs() {
            return self.values.get(operands[0], work_out);
        }
        let is_asked = |last: &LastValue| last.of == self.id && last.operands == operands;
        let value = LAST_VALUE.get().filter(is_asked).map_or_else(work_out, |last| last.value);
        LAST_VALUE.set(Some(LastValue { of: self.id, operands, value }));
        value
    }

    fn plain_value(&self, operands: OperandBits) -> Option<f64> {
        let value = |place| self.signature.format(place).decode(operands[place]);
        self.formula.evaluate(self.signature.places().map(value), self.goal)
    }

    /// Fills in the results of the inputs from `first` on. Returns the positions of those that cannot be decided.
    pub fn fill<Cell: Bits>(&self, function: Function, level: Level, first: u64, results: &mut [Cell]) -> Vec<usize> {
        if !function.to.is_float() && function.to.bits as usize == 8 * size_of::<Cell>() {
            // Every pattern of such a cell is a result, and the mark of an undecided one needs another.
            let mut wide = vec![0u64; results.len()];
            let undecided = self.fill(function, level, first, &mut wide);
            results.iter_mut().zip(wide).for_each(|(result, bits)| *result = Cell::truncate(bits));
            return undecided;
        }
        // Bins are never freed, so a sweep of a few inputs makes none.
        match self.bins.as_ref().filter(|_| results.len() > LANES) {
            Some(bins) => self.round_by_bins(bins, function, level, first, results),
            None => {
                self.finish_each(function, level, first, results, Rounder::new(self.goal, function.rounding.saturate))
            }
        }

        let open = Cell::truncate(UNDECIDED);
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
        let is_complete = !own.contains(&Middle::LOOSE);
        if is_complete {
            *values = own;
        }
        is_complete
    }
}
