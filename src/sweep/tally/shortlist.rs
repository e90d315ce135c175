//! The differences that the vector path puts forward as rows.
//!
//! Where errors grow with the input, nearly every difference is among the worst so far. So a candidate is small and
//! quick to drop, and becomes a row only if it is left at the end.

use std::cmp::Reverse;

use super::kept::sample_key;
use crate::reference::Numbering;
use crate::sweep::{Class, Mismatch, Quota, Verdict, only_in};

#[derive(Clone, Copy)]
pub struct Candidate {
    pub input: u64,
    pub steps: i64,
    pub ulp: f64,
    pub got: u32,
    pub want: u32,
    pub class: Class,
    pub waived: bool,
    pub detail: Detail,
}

/// Which planes gave a difference.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// All planes gave the same result.
    Even,
    /// This plane is wrong, and the other is right.
    OnlyIn(u8),
    /// Both planes are wrong, and this one is the worse.
    WorstIn(u8),
}

impl Candidate {
    /// Orders the candidates of one class as `Mismatch::rank` orders their rows.
    #[inline(always)]
    fn rank(&self) -> impl Ord + Copy + use<> {
        (self.steps, self.ulp.to_bits(), Reverse(self.input))
    }

    #[inline(always)]
    fn sample_rank(&self) -> impl Ord + Copy + use<> {
        Reverse(sample_key(self.input))
    }
}

/// Holds the candidates that come first in some order, and some that do not.
#[derive(Default)]
pub struct Shortlist {
    pub candidates: Vec<Candidate>,
    /// A candidate that does not beat this one will not be kept.
    pub threshold: Option<Candidate>,
}

impl Shortlist {
    /// Drops candidates that are not among the `quota` greatest, and raises the threshold.
    #[inline(never)]
    fn prune<Rank: Ord>(&mut self, quota: usize, rank: impl Fn(&Candidate) -> Rank) {
        let Some(older) = self.candidates.len().checked_sub(quota) else { return };
        // Where errors grow, the newest candidates are the greatest, and no search is needed.
        let (old, new) = self.candidates.split_at(older);
        if new.is_sorted_by_key(&rank) && old.iter().all(|candidate| rank(candidate) < rank(&new[0])) {
            self.threshold = Some(new[0]);
            self.candidates.drain(..older);
            return;
        }
        self.threshold = Some(*self.candidates.select_nth_unstable_by_key(quota - 1, |own| Reverse(rank(own))).1);
        self.candidates.truncate(quota);
    }
}

/// The candidates of one class, either waived or not.
#[derive(Default)]
pub struct Lists {
    pub worst: Shortlist,
    pub sample: Shortlist,
}

pub struct Shortlists {
    numbering: Numbering,
    /// The name of each plane's placement.
    names: Vec<String>,
    quota: Quota,
    /// The lists of each class: first those of the differences that are not waived, and then those of the rest.
    lists: [[Lists; 2]; Class::COUNT],
    /// The candidate that has the greatest finite error.
    loosest: Option<Candidate>,
    /// Whether some list has grown to twice its quota.
    is_due: bool,
}

impl Shortlists {
    pub fn new(numbering: Numbering, names: Vec<String>, quota: Quota) -> Self {
        Self { numbering, names, quota, lists: Default::default(), loosest: None, is_due: false }
    }

    #[inline(always)]
    pub fn of(&self, class: Class, waived: bool) -> &Lists {
        &self.lists[class as usize][usize::from(waived)]
    }

    /// Adds candidates for the worst rows of a class.
    #[inline(always)]
    pub fn add_worst(&mut self, class: Class, waived: bool, new: impl Iterator<Item = Candidate>) {
        let candidates = &mut self.lists[class as usize][usize::from(waived)].worst.candidates;
        new.for_each(|candidate| candidates.push(candidate));
        self.is_due |= candidates.len() >= 2 * self.quota.worst;
    }

    /// Adds candidates for the sample of a class.
    #[inline(always)]
    pub fn add_sampled(&mut self, class: Class, waived: bool, new: impl Iterator<Item = Candidate>) {
        let candidates = &mut self.lists[class as usize][usize::from(waived)].sample.candidates;
        new.for_each(|candidate| candidates.push(candidate));
        self.is_due |= candidates.len() >= 2 * self.quota.sampled;
    }

    /// The greatest finite error so far, or -1.
    #[inline(always)]
    pub fn max_ulp(&self) -> f64 {
        self.loosest.map_or(-1.0, |candidate| candidate.ulp)
    }

    /// Adds a candidate for the row that has the greatest finite error.
    pub fn add_loose(&mut self, candidate: Candidate) {
        let looseness = |own: Candidate| (own.ulp.to_bits(), Reverse(own.input));
        if self.loosest.is_none_or(|own| looseness(candidate) > looseness(own)) {
            self.loosest = Some(candidate);
        }
    }

    /// Prunes the lists that have grown long. A tie with a threshold loses, so all later candidates must have later inputs.
    #[inline(always)]
    pub fn prune_if_due(&mut self) {
        if std::mem::take(&mut self.is_due) {
            self.prune(2);
        }
    }

    /// Prunes the lists that hold at least `times` their quota.
    fn prune(&mut self, times: usize) {
        for Lists { worst, sample } in self.lists.as_flattened_mut() {
            if worst.candidates.len() >= times * self.quota.worst {
                worst.prune(self.quota.worst, Candidate::rank);
            }
            if sample.candidates.len() >= times * self.quota.sampled {
                sample.prune(self.quota.sampled, Candidate::sample_rank);
            }
        }
    }

    /// Joins the rows of the candidates that are left to `others`, by input.
    pub fn into_rows(mut self, mut others: Vec<Mismatch>) -> Vec<Mismatch> {
        self.prune(1);
        let lists = self.lists.as_flattened().iter().flat_map(|lists| [&lists.worst, &lists.sample]);
        let mut candidates: Vec<&Candidate> = lists.flat_map(|list| &list.candidates).chain(&self.loosest).collect();
        candidates.sort_by_key(|candidate| candidate.input);
        candidates.dedup_by_key(|candidate| candidate.input);
        others.sort_unstable_by_key(|row| row.input);

        // Rows are large, so each is put straight into its place.
        let mut rows = Vec::with_capacity(candidates.len() + others.len());
        let mut others = others.into_iter().peekable();
        for candidate in candidates {
            rows.extend(std::iter::from_fn(|| others.next_if(|row| row.input < candidate.input)));
            rows.push(self.row(candidate));
        }
        rows.extend(others);
        rows
    }

    fn row(&self, &Candidate { input, steps, ulp, got, want, class, waived, detail }: &Candidate) -> Mismatch {
        Mismatch {
            input,
            operands: self.numbering.operands(input),
            got: got.into(),
            want: want.into(),
            verdict: Verdict { class, steps, ulp, waived },
            uneven: detail != Detail::Even,
            detail: match detail {
                Detail::Even => String::new(),
                Detail::OnlyIn(plane) => only_in(&self.names[usize::from(plane)]),
                Detail::WorstIn(plane) => self.names[usize::from(plane)].clone(),
            },
        }
    }
}
