//! The bars that a suspect must reach to be handed back as a candidate for a sweep's kept rows.
//!
//! They follow the three orders of `src/sweep/kept.rs`. A bar is always the standing of a real row that has enough others
//! before it, so nothing below a bar can be kept.

use std::cmp::Ordering;

use super::wire::{Bar, Bars, CLASSES, Candidate, Standing};
use crate::sweep::{Mismatch, Quota, ticket};

impl Standing {
    /// Orders rows from the first to be dropped to the last.
    fn order(&self, other: &Self) -> Ordering {
        self.steps.cmp(&other.steps).then(self.ulp.total_cmp(&other.ulp)).then(other.input.cmp(&self.input))
    }

    pub fn raise_to(&mut self, other: Self) {
        *self = std::cmp::max_by(*self, other, Self::order);
    }

    pub fn without_steps(self) -> Self {
        Self { steps: 0, ..self }
    }
}

impl Bars {
    pub const OPEN: Self = {
        let lowest = Standing { steps: i64::MIN, ulp: 0.0, input: 0 };
        Self { of_buckets: [Bar { worst: lowest, ticket: u64::MAX }; _], loosest: lowest }
    };

    /// Those that the rows of some tiles of the sweep set.
    pub fn of_rows(rows: &[Mismatch], quota: Quota) -> Self {
        let standing = |row: &Mismatch| Standing { steps: row.verdict.steps, ulp: row.verdict.ulp, input: row.input };
        let mut bars = Self::OPEN;
        for (place, bar) in bars.of_buckets.iter_mut().enumerate() {
            let is_own = |row: &&Mismatch| {
                CLASSES.get(place / 2) == Some(&row.verdict.class) && row.verdict.waived == (place % 2 == 1)
            };
            bar.raise_by(rows.iter().filter(is_own).map(standing).collect(), quota);
        }
        let finite = rows.iter().filter(|row| row.verdict.ulp.is_finite());
        finite.for_each(|row| bars.loosest.raise_to(standing(row).without_steps()));
        bars
    }

    pub fn raise_to(&mut self, other: &Self) {
        for (own, other) in self.of_buckets.iter_mut().zip(&other.of_buckets) {
            own.worst.raise_to(other.worst);
            own.ticket = own.ticket.min(other.ticket);
        }
        self.loosest.raise_to(other.loosest);
    }
}

impl Bar {
    /// `standings` are those of different rows of its bucket.
    pub fn raise_by(&mut self, mut standings: Vec<Standing>, quota: Quota) {
        if standings.len() >= quota.worst {
            self.worst.raise_to(*standings.select_nth_unstable_by(quota.worst - 1, |x, y| y.order(x)).1);
        }
        if standings.len() >= quota.sampled {
            let last = standings.select_nth_unstable_by_key(quota.sampled - 1, |own| ticket(own.input)).1;
            self.ticket = self.ticket.min(ticket(last.input));
        }
    }
}

impl Candidate {
    /// The card may know an error only to lie between two bounds. This is the standing by the lower.
    pub fn sure_standing(&self) -> Standing {
        Standing { steps: self.steps, ulp: self.least_ulp, input: self.input }
    }

    pub fn may_reach(&self, bar: &Bar, loosest: &Standing) -> bool {
        let best = Standing { ulp: self.most_ulp, ..self.sure_standing() };
        let is_loosest = self.most_ulp.is_finite() && best.without_steps().order(loosest).is_ge();
        is_loosest || best.order(&bar.worst).is_ge() || ticket(self.input) <= bar.ticket
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hash::mix;
    use crate::sweep::{Class, Tally, Verdict};

    fn seeded(input: u64) -> Mismatch {
        let random = mix(input + 1);
        let class = [Class::Within, Class::Ulp][random as usize % 2];
        let waived = class == Class::Ulp && random & 2 != 0;
        let verdict = Verdict { class, steps: (random >> 8) as i64 % 3, ulp: (random >> 16 & 15) as f64, waived };
        Mismatch { input, operands: [0; 3], got: 0, want: 0, verdict, uneven: false, detail: String::new() }
    }

    fn reaches(bars: &Bars, row: &Mismatch) -> bool {
        let Verdict { class, steps, ulp, waived } = row.verdict;
        let candidate =
            Candidate { input: row.input, least_ulp: ulp, most_ulp: ulp, steps, ..bytemuck::Zeroable::zeroed() };
        candidate.may_reach(&bars.of_buckets[class as usize * 2 + usize::from(waived)], &bars.loosest)
    }

    #[test]
    fn the_bars_that_rows_set_let_just_the_kept_rows_through() {
        const INPUTS: u64 = 200_000;
        let all: Vec<Mismatch> = (0..INPUTS).map(seeded).collect();
        let kept = Tally::merged([Tally { rows: all.clone(), ..Tally::default() }], INPUTS).rows;
        let bars = Bars::of_rows(&kept, Quota::of(INPUTS));
        assert!(kept.len() < all.len() / 2 && all.iter().filter(|row| reaches(&bars, row)).eq(&kept));
    }
}
