//! The verdict on one element of a product. This is the plain path, which the screen and the GPU's judge are held to.

use super::factors::Factors;
use crate::reference::formula::{Allowed, Factor, Sums};
use crate::reference::{OperandBits, ProductComputation, ProductFunction, operand_bits};
use crate::sweep::Waiver;
use crate::sweep::arrays::Overrun;
use crate::sweep::shaped::worst::Checked;
use crate::sweep::shaped::{Judged, Results, Verdicts};

/// The operands of one call, read for the compute type. Rows and columns count from the first of that call.
pub struct Elements<'a> {
    pub factors: &'a Factors,
    pub verdicts: Verdicts,
    pub waivers: &'a [Waiver],
    pub computation: ProductComputation<'a>,
    left: Vec<Factor>,
    right: Vec<Factor>,
    spikes: Vec<Option<ReadSpike>>,
    /// The first element or the last is blamed for a write beyond that end of any array.
    pub overrun: Overrun,
}

#[derive(Clone, Copy)]
struct ReadSpike {
    /// The group that has one place fewer in its row.
    group: usize,
    factor: Factor,
}

impl<'a> Elements<'a> {
    pub fn new(function: &'a ProductFunction, verdicts: Verdicts, factors: &'a Factors) -> Self {
        let computation = ProductComputation::new(function, verdicts.compute_type(), verdicts.rule.ftz);
        let read = |place: usize, all: &[u64]| all.iter().map(|&bits| computation.factor(place, bits)).collect();
        let (left, right) = (read(0, &factors.left), read(1, &factors.right));
        let spikes = factors.spikes.iter().map(|spike| {
            spike.map(|own| ReadSpike {
                group: factors.inner.group_of[own.place] as usize,
                factor: computation.factor(0, own.bits),
            })
        });
        let spikes = spikes.collect();
        Self { factors, verdicts, waivers: &[], computation, left, right, spikes, overrun: Overrun::default() }
    }

    /// The factor of each row in the first group, and then that of each column.
    pub fn first_group(&self) -> [Vec<Factor>; 2] {
        [&self.left, &self.right].map(|all| all.iter().step_by(self.factors.groups()).copied().collect())
    }

    #[inline(always)]
    pub fn sums(&self, row: usize, column: usize) -> Sums {
        let counts = &self.factors.inner.counts;
        let left = &self.left[row * counts.len()..][..counts.len()];
        let right = &self.right[column * counts.len()..][..counts.len()];
        let spike = self.spikes[row];
        let mut sums = Sums::default();
        for (group, &count) in counts.iter().enumerate() {
            let count = count - f64::from(spike.is_some_and(|own| own.group == group));
            if count > 0.0 {
                sums.add(left[group], right[group], count);
            }
        }
        if let Some(ReadSpike { group, factor }) = spike {
            sums.add(factor, right[group], 1.0);
        }
        sums
    }

    #[inline(always)]
    pub fn allowed(&mut self, row: usize, column: usize) -> Allowed {
        self.computation.allowed(self.sums(row, column), &self.factors.further_at(row, column))
    }

    /// What the elements from this place on may be, row after row. The last of the call fills any lanes that are left.
    pub fn allowed_from(&mut self, first: usize) -> [Allowed; ProductFunction::LANES] {
        let [rows, columns] = [self.factors.rows(), self.factors.columns()];
        let places: [usize; ProductFunction::LANES] =
            std::array::from_fn(|lane| (first + lane).min(rows * columns - 1));
        let places = places.map(|index| [index / columns, index % columns]);
        let sums = places.map(|[row, column]| self.sums(row, column));
        self.computation.allowed_of_many(&sums, &places.map(|[row, column]| self.factors.further_at(row, column)))
    }

    /// The operands that a report has for an element.
    #[inline(always)]
    pub fn reported(&self, row: usize, column: usize) -> OperandBits {
        let factors = self.factors;
        operand_bits(&[factors.value_of_row(row), factors.value_of_column(column), factors.length() as u64])
    }

    #[inline(always)]
    pub fn is_blamed(&self, row: usize, column: usize) -> bool {
        let is_last = || [row + 1, column + 1] == [self.factors.rows(), self.factors.columns()];
        self.overrun.before && [row, column] == [0, 0] || self.overrun.after && is_last()
    }

    #[inline(always)]
    pub fn check(&mut self, row: usize, column: usize, results: Results) -> Checked {
        let allowed = self.allowed(row, column);
        self.check_for(allowed, row, column, results)
    }

    /// As [`Elements::check`], where it is known what the element may be.
    #[inline(always)]
    pub fn check_for(&self, allowed: Allowed, row: usize, column: usize, results: Results) -> Checked {
        let mut checked = Checked { is_unconstrained: self.verdicts.is_weak(allowed), ..Checked::default() };
        if self.is_blamed(row, column) {
            checked.add(Judged::OVERRUN, 0);
        } else if let Some(judged) = self.verdicts.judge_results(allowed, results, || allowed.possible.may_be_nan) {
            let is_waivable = !self.waivers.is_empty();
            checked
                .add(if is_waivable { judged.waived_by(self.waivers, &self.reported(row, column)) } else { judged }, 0);
        }
        checked
    }
}
