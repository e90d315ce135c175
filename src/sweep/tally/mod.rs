//! What a sweep found. Tallies merge in any order to the same result.
//!
//! A `recorder` builds one thread's tally. It enters each `difference` in the counts, in the `histogram` by `binade`, in the
//! map by `region`, and perhaps among the `kept` rows. `shortlist` and `shared` do the same for many differences at once.

pub mod binade;
pub mod difference;
pub mod histogram;
pub mod kept;
pub mod recorder;
pub mod region;
pub mod shared;
pub mod shortlist;

use std::collections::BTreeMap;

use kept::loosest;
use serde::{Deserialize, Serialize};

use super::{Class, Corner, Mismatch, Quota, Region, Sort, Statistics};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub inputs: u64,
    pub differing: u64,
    pub failing: u64,
    pub within: u64,
    pub nan: u64,
    pub inf: u64,
    pub sign: u64,
    pub flush: u64,
    pub ulp: u64,
    pub value: u64,
    pub unwritten: u64,
    pub waived: u64,
    pub uneven: u64,
    #[serde(default)]
    pub overrun: u64,
    /// Inputs that the reference could not decide, which are not among `inputs`; or checks that prove nothing.
    #[serde(default)]
    pub undecided: u64,
    /// Inputs at which any result matches, as where a gradient does not exist, or nearly any. They are not among `inputs`
    /// either.
    #[serde(default)]
    pub unconstrained: u64,
}

impl Counts {
    /// How many inputs the subject was given and the reference had an answer for, even if that was "anything".
    pub fn settled(self) -> u64 {
        self.inputs.saturating_add(self.unconstrained)
    }

    /// The count that the differences are a share of. Under a compute type, an unconstrained input can differ too.
    pub fn compared(self) -> u64 {
        if self.differing > self.inputs { self.settled() } else { self.inputs }
    }

    #[inline(always)]
    pub(crate) fn of_class(&mut self, class: Class) -> &mut u64 {
        match class {
            Class::Within => &mut self.within,
            Class::Ulp => &mut self.ulp,
            Class::Flush => &mut self.flush,
            Class::Sign => &mut self.sign,
            Class::Value => &mut self.value,
            Class::Inf => &mut self.inf,
            Class::Nan => &mut self.nan,
            Class::Unwritten => &mut self.unwritten,
            Class::Overrun => &mut self.overrun,
        }
    }

    /// Counts so many differences of one sort.
    pub fn add_differences(&mut self, sort: Sort, count: u64) {
        self.differing += count;
        self.failing += if sort.fails() { count } else { 0 };
        self.waived += if sort.waived { count } else { 0 };
        *self.of_class(sort.class) += count;
    }

    /// Each class with its count, the gravest first.
    pub fn classes(mut self) -> [(Class, u64); Class::COUNT] {
        Class::GRAVEST_FIRST.map(|class| (class, *self.of_class(class)))
    }

    fn add(&mut self, other: Self) {
        self.inputs += other.inputs;
        self.differing += other.differing;
        self.failing += other.failing;
        self.waived += other.waived;
        self.uneven += other.uneven;
        self.undecided += other.undecided;
        self.unconstrained += other.unconstrained;
        for (class, count) in other.classes() {
            *self.of_class(class) += count;
        }
    }
}

/// A tile in which something differs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tile {
    pub first_input: u64,
    pub last_input: u64,
    pub differing: u64,
    pub failing: u64,
    /// The wrapping sum of a hash of each differing result, so that their order does not matter.
    pub digest: u64,
    /// The same for the inputs that fail, whatever their results. A report of schema version 1 has none.
    pub failing_digest: Option<u64>,
}

impl Tile {
    /// Takes in what was found among other inputs of the same tile. Returns false if `other` is another tile.
    fn absorb(&mut self, other: &Self) -> bool {
        if self.first_input != other.first_input {
            return false;
        }
        self.differing += other.differing;
        self.failing += other.failing;
        self.digest = self.digest.wrapping_add(other.digest);
        self.failing_digest = self.failing_digest.zip(other.failing_digest).map(|(own, other)| own.wrapping_add(other));
        true
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub counts: Counts,
    /// The kept rows, by input. The worst input, the most steps and the greatest ULP are always among them.
    pub rows: Vec<Mismatch>,
    pub tiles: Vec<Tile>,
    /// The regions in which something differs, if the sweep is of pairs.
    pub regions: BTreeMap<Corner, Region>,
    /// What each waiver covered, by its index.
    pub waiver_hits: BTreeMap<usize, WaiverHits>,
    /// It is `None` for a scenario, for a sweep in which nothing differs, and in a report of schema version 1.
    pub stats: Option<Statistics>,
    /// The first few inputs that a formula could not decide. A sweep's reason names them, and they are not stored.
    #[serde(skip)]
    pub undecided: Vec<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WaiverHits {
    pub count: u64,
    /// The greatest distance among them.
    pub steps: i64,
}

impl WaiverHits {
    pub fn add(&mut self, other: Self) {
        self.count += other.count;
        self.steps = self.steps.max(other.steps);
    }
}

impl Tally {
    /// How many undecided inputs it names.
    pub const UNDECIDED_KEPT: usize = 4;

    /// Joins the tallies of different inputs of a sweep that has `planned` inputs in all.
    pub fn merged(parts: impl IntoIterator<Item = Self>, planned: u64) -> Self {
        let mut all = Self::default();
        let mut has_statistics = true;
        for part in parts {
            match part.stats {
                Some(stats) => all.stats.get_or_insert_default().add(stats),
                None => has_statistics &= part.counts.differing == 0,
            }
            all.counts.add(part.counts);
            all.rows.extend(part.rows);
            all.undecided.extend(part.undecided);
            all.tiles.extend(part.tiles);
            for (corner, region) in part.regions {
                all.regions.entry(corner).or_default().add(region);
            }
            for (index, hits) in part.waiver_hits {
                all.waiver_hits.entry(index).or_default().add(hits);
            }
        }
        all.stats.take_if(|_| !has_statistics);
        Quota::of(planned).trim(&mut all.rows);
        all.rows.sort_unstable_by_key(|row| row.input);
        all.undecided.sort_unstable();
        all.undecided.truncate(Self::UNDECIDED_KEPT);
        all.tiles.sort_unstable_by_key(|tile| tile.first_input);
        all.tiles.dedup_by(|later, earlier| earlier.absorb(later));
        all
    }

    pub fn worst(&self) -> Option<&Mismatch> {
        self.rows.iter().max_by_key(|row| row.rank())
    }

    pub fn max_steps(&self) -> i64 {
        self.rows.iter().map(|row| row.verdict.steps).fold(0, i64::max)
    }

    /// The waived result that is furthest from the reference.
    pub fn worst_waived(&self) -> Option<&Mismatch> {
        self.rows.iter().filter(|row| row.verdict.waived).max_by_key(|row| (row.verdict.steps, row.rank()))
    }

    /// The first difference that has the greatest finite error.
    pub fn loosest(&self) -> Option<&Mismatch> {
        loosest(&self.rows).map(|at| &self.rows[at])
    }

    /// The greatest finite error.
    pub fn max_ulp(&self) -> f64 {
        self.loosest().map_or(0.0, |row| row.verdict.ulp)
    }

    pub fn truncated(&self) -> bool {
        (self.rows.len() as u64) < self.counts.differing
    }
}
