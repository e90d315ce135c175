//! The candidates for a sweep's kept rows, and the thresholds that a suspect must reach for the GPU to return it.
//!
//! `src/sweep/tally/kept.rs` keeps the worst rows, a random sample, and the row with the greatest finite error. Each
//! threshold is the rank of a real row with enough others before it, so no row below it could be kept. The CPU judges
//! the remaining candidates again, and `Tally::merged` makes the final choice.

use std::cmp::Ordering;

use rayon::prelude::*;

use super::distrust;
use super::wire::{BUCKETS, CLASSES, Candidate, Rank, Suspect, Threshold, Thresholds};
use crate::Result;
use crate::reference::Function;
use crate::sweep::{Answered, Class, Engine, Mismatch, Quota, sample_key};

/// The CPU judges this many candidates at a time, which is few enough for a tally to keep all of their rows.
pub const JUDGED_TOGETHER: usize = 256;
/// So many candidates of a bucket may wait for worse ones, which spare the CPU their true values.
const MOST_WAITING: usize = 1 << 19;

pub struct Shortlist {
    function: Function,
    lanes: usize,
    quota: Quota,
    buckets: [Bucket; BUCKETS],
    pub thresholds: Thresholds,
}

#[derive(Default)]
struct Bucket {
    candidates: Vec<Candidate>,
    /// How many of them came after it was last pruned.
    unpruned: usize,
}

impl Rank {
    /// Orders rows from the first to be dropped to the last.
    fn order(&self, other: &Self) -> Ordering {
        self.steps.cmp(&other.steps).then(self.ulp.total_cmp(&other.ulp)).then(other.input.cmp(&self.input))
    }

    fn raise_to(&mut self, other: Self) {
        *self = std::cmp::max_by(*self, other, Self::order);
    }

    fn without_steps(self) -> Self {
        Self { steps: 0, ..self }
    }
}

impl Candidate {
    /// The GPU may know only two bounds of an error. This is the rank that the lower bound gives.
    fn least_rank(&self) -> Rank {
        Rank { steps: self.steps, ulp: self.least_ulp, input: self.input }
    }

    fn may_reach(&self, threshold: &Threshold, loosest: &Rank) -> bool {
        let best = Rank { ulp: self.most_ulp, ..self.least_rank() };
        let is_loosest = self.most_ulp.is_finite() && best.without_steps().order(loosest).is_ge();
        is_loosest || best.order(&threshold.worst).is_ge() || sample_key(self.input) <= threshold.sample_key
    }

    pub fn is_referred(&self) -> bool {
        self.bucket as usize >= BUCKETS
    }

    /// It is `None` if the GPU found that the results match.
    fn class(&self) -> Option<Class> {
        CLASSES.get(self.bucket as usize / 2).copied()
    }

    pub fn answered(&self, lanes: usize) -> Answered {
        Suspect { offset: 0, want: self.want, got: self.got, unwritten: self.unwritten.into() }
            .answered(self.input, lanes)
    }

    /// Whether the GPU's verdict equals the CPU's `row`, which is `None` for a match.
    fn agrees_with(&self, row: Option<&Mismatch>) -> bool {
        let Some(Mismatch { verdict, want, .. }) = row else { return self.class().is_none() };
        self.class() == Some(verdict.class)
            && (self.bucket % 2 == 1) == verdict.waived
            && self.steps == verdict.steps
            && u64::from(self.want) == *want
    }
}

impl Shortlist {
    /// `planned` is the whole sweep's count of inputs.
    pub fn new(function: Function, lanes: usize, planned: u64) -> Self {
        let lowest = Rank { steps: i64::MIN, ulp: 0.0, input: 0 };
        let thresholds =
            Thresholds { of_buckets: [Threshold { worst: lowest, sample_key: u64::MAX }; _], loosest: lowest };
        Self { function, lanes, quota: Quota::of(planned), buckets: Default::default(), thresholds }
    }

    /// A shortlist that takes no candidates.
    pub fn closed(mut self) -> Self {
        let highest = Rank { steps: i64::MAX, ulp: f64::INFINITY, input: 0 };
        self.thresholds = Thresholds { of_buckets: [Threshold { worst: highest, sample_key: 0 }; _], loosest: highest };
        self
    }

    /// Takes candidates that are not referred, and raises the thresholds of the buckets that have grown much.
    pub fn add<'a>(&mut self, candidates: impl Iterator<Item = &'a Candidate>) {
        for candidate in candidates {
            let place = candidate.bucket as usize;
            if candidate.may_reach(&self.thresholds.of_buckets[place], &self.thresholds.loosest) {
                if candidate.most_ulp.is_finite() {
                    self.thresholds.loosest.raise_to(candidate.least_rank().without_steps());
                }
                self.buckets[place].candidates.push(*candidate);
                self.buckets[place].unpruned += 1;
            }
        }
        for place in 0..BUCKETS {
            let Bucket { candidates, unpruned } = &self.buckets[place];
            if *unpruned >= self.quota.sampled.max(candidates.len() / 4) {
                self.narrow(place, MOST_WAITING);
            }
        }
    }

    pub fn candidates(&self) -> impl Iterator<Item = &Candidate> {
        self.buckets.iter().flat_map(|bucket| &bucket.candidates)
    }

    /// Prunes a bucket. If more than `most` candidates remain, their errors are too close for the GPU to tell apart, and only
    /// their true values can.
    fn narrow(&mut self, place: usize, most: usize) {
        self.prune(place);
        if self.buckets[place].candidates.len() > most {
            self.settle(place);
            self.prune(place);
        }
    }

    fn prune(&mut self, place: usize) {
        let Bucket { candidates, unpruned } = &mut self.buckets[place];
        let threshold = &mut self.thresholds.of_buckets[place];
        if candidates.len() >= self.quota.worst {
            let worse_first = |x: &Candidate, y: &Candidate| y.least_rank().order(&x.least_rank());
            threshold
                .worst
                .raise_to(candidates.select_nth_unstable_by(self.quota.worst - 1, worse_first).1.least_rank());
        }
        if candidates.len() >= self.quota.sampled {
            let mut sample_keys: Vec<u64> = candidates.iter().map(|candidate| sample_key(candidate.input)).collect();
            threshold.sample_key = threshold.sample_key.min(*sample_keys.select_nth_unstable(self.quota.sampled - 1).1);
        }
        candidates.retain(|candidate| candidate.may_reach(threshold, &self.thresholds.loosest));
        *unpruned = 0;
    }

    /// Replaces the bounds of each error by the error itself.
    fn settle(&mut self, place: usize) {
        let Self { function, lanes, .. } = *self;
        let candidates = &mut self.buckets[place].candidates;
        candidates.par_iter_mut().filter(|own| own.least_ulp < own.most_ulp).for_each(|candidate| {
            let truth = function.truth(function.operands(candidate.input)).value;
            let errors = candidate.got.map(|got| function.to.ulps(function.to.decode(got.into()), truth));
            // The bounds are those of the worse lane.
            let bounds = candidate.least_ulp..=candidate.most_ulp;
            if let Some(error) = errors.into_iter().take(lanes).filter(|error| bounds.contains(error)).reduce(f64::max)
            {
                candidate.least_ulp = error;
                candidate.most_ulp = error;
            }
        });
        for candidate in candidates.iter().filter(|own| own.most_ulp.is_finite()) {
            self.thresholds.loosest.raise_to(candidate.least_rank().without_steps());
        }
    }

    /// Judges every remaining candidate on the CPU, and gives their rows. It fails if the GPU's verdict differs.
    pub fn into_rows(mut self, engine: &Engine, planned: u64) -> Result<Vec<Mismatch>> {
        (0..BUCKETS).for_each(|place| self.narrow(place, 2 * (self.quota.worst + self.quota.sampled)));
        let mut candidates: Vec<Candidate> = self.candidates().copied().collect();
        candidates.par_sort_unstable_by_key(|candidate| candidate.input);
        let judge_again = |some: &[Candidate]| {
            let rows = engine.judge_answers(some.iter().map(|own| own.answered(self.lanes)), planned)?.rows;
            let mut unpaired = rows.iter().peekable();
            match some.iter().find(|own| !own.agrees_with(unpaired.next_if(|row| row.input == own.input))) {
                Some(own) => Err(distrust(format!("the CPU judges the input {:#x} otherwise", own.input))),
                None => Ok(rows),
            }
        };
        let rows = candidates.par_chunks(JUDGED_TOGETHER).map(judge_again).collect::<Result<Vec<_>>>()?;
        Ok(rows.into_iter().flatten().collect())
    }
}
