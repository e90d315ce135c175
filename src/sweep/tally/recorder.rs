//! Builds one thread's tally.

use std::ops::Range;

use super::histogram::{BinBatch, Binades, StatisticsBuilder};
use super::kept::{Thresholds, sample_key};
use super::shortlist::Shortlists;
use crate::hash::mix;
use crate::sweep::verdict::Size;
use crate::sweep::{Class, Corner, Distances, Mismatch, Quota, Region, Tally, Tile, Verdict, WaiverHits};

/// One placement's result, for the digest.
#[inline(always)]
pub(crate) fn fingerprint(place: usize, got: u64, want: u64) -> u64 {
    (want << 32 ^ got).wrapping_add(mix(place as u64))
}

/// What an input adds to its tile's digest. For one input, no two results add the same.
#[inline(always)]
pub fn digest_term(input: u64, results: u64) -> u64 {
    mix(input.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ results)
}

/// What an input that fails adds to its tile's digest of failures.
#[inline(always)]
pub(crate) fn failing_term(input: u64) -> u64 {
    mix(!input)
}

/// What some differences of one region add up to, whatever their classes.
pub(crate) struct Totals {
    pub differing: u64,
    pub failing: u64,
    pub uneven: u64,
    pub digest: u64,
    pub failing_digest: u64,
}

/// Inputs must come in rising order.
pub struct Recorder {
    tally: Tally,
    tile: Tile,
    planned: u64,
    pub(crate) quota: Quota,
    thresholds: Thresholds,
    max_ulp: f64,
    trim_at: usize,
    /// The counts of every region by its index, or empty until one has any.
    regions: Vec<Region>,
    stats: Option<StatisticsBuilder>,
}

impl Recorder {
    /// `planned` is the whole sweep's count of inputs.
    pub fn new(planned: u64) -> Self {
        Self::with_quota(planned, Quota::of(planned))
    }

    /// A recorder that keeps only `quota` rows of each class.
    pub(crate) fn with_quota(planned: u64, quota: Quota) -> Self {
        Self {
            tally: Tally::default(),
            tile: Tile::default(),
            planned,
            quota,
            thresholds: Thresholds::OPEN,
            max_ulp: -1.0,
            trim_at: 2 * quota.worst,
            regions: Vec::new(),
            stats: None,
        }
    }

    /// What follows belongs to the tile of these inputs.
    pub fn enter_tile(&mut self, inputs: Range<u64>) {
        if (self.tile.first_input, self.tile.last_input) != (inputs.start, inputs.end - 1) {
            self.leave_tile();
            self.tile = Tile { first_input: inputs.start, last_input: inputs.end - 1, ..Tile::default() };
        }
    }

    fn leave_tile(&mut self) {
        if self.tile.differing > 0 {
            self.tally.tiles.push(std::mem::take(&mut self.tile));
        }
    }

    /// Counts inputs that were checked, whatever came of it.
    pub fn count_inputs(&mut self, inputs: u64) {
        self.tally.counts.inputs += inputs;
    }

    /// Counts inputs at which any result matches.
    pub fn count_unconstrained(&mut self, inputs: u64) {
        self.tally.counts.unconstrained += inputs;
    }

    /// Counts inputs that the reference cannot decide. Returns how many there have been.
    pub(crate) fn count_undecided(&mut self, inputs: &[u64]) -> u64 {
        let Tally { counts, undecided, .. } = &mut self.tally;
        undecided.extend(inputs.iter().take(Tally::UNDECIDED_KEPT - undecided.len()));
        counts.undecided += inputs.len() as u64;
        counts.undecided
    }

    /// Counts a differing input. `results` stands for its results in the digest; `row` is called only if
    /// the row may be kept.
    #[inline(always)]
    pub fn record(&mut self, input: u64, results: u64, verdict: Verdict, uneven: bool, row: impl FnOnce() -> Mismatch) {
        let (failing, failing_digest) = if verdict.fails() { (1, failing_term(input)) } else { (0, 0) };
        let digest = digest_term(input, results);
        self.record_totals(Totals { differing: 1, failing, uneven: uneven.into(), digest, failing_digest }, None);
        self.count_class(verdict.class, verdict.waived, 1);
        self.offer(input, verdict, row);
    }

    /// Whether a row may be kept of some differences that have the class of `verdict`, and these extremes.
    #[inline(always)]
    pub(crate) fn may_keep(&self, verdict: &Verdict, least_sample_key: u64, greatest: Size, greatest_ulp: f64) -> bool {
        greatest_ulp > self.max_ulp || self.thresholds.admit(verdict, least_sample_key, greatest)
    }

    /// Keeps the row of a difference that has been counted, if it is among the worst or the sampled so far.
    #[inline(always)]
    pub(crate) fn offer(&mut self, input: u64, verdict: Verdict, row: impl FnOnce() -> Mismatch) {
        let loosest = verdict.ulp > self.max_ulp && verdict.ulp.is_finite();
        if loosest {
            self.max_ulp = verdict.ulp;
        }
        if loosest || self.thresholds.admit(&verdict, sample_key(input), verdict.size()) {
            self.keep(row());
        }
    }

    #[inline(always)]
    pub(crate) fn record_batch(&mut self, binades: Binades, batch: BinBatch) {
        self.stats.get_or_insert_default().record(binades, batch);
    }

    #[inline(always)]
    pub(crate) fn record_distances(&mut self, distances: Distances) {
        self.stats.get_or_insert_default().distances.add(distances);
    }

    /// The greatest distance so far, as a share of the reference.
    #[inline(always)]
    pub(crate) fn max_rel(&self) -> f64 {
        self.stats.as_ref().map_or(0.0, |stats| stats.distances.max_rel)
    }

    /// Counts differences that [`Recorder::count_class`] must also be told of.
    #[inline(always)]
    pub(crate) fn record_totals(&mut self, totals: Totals, corner: Option<Corner>) {
        let Totals { differing, failing, uneven, digest, failing_digest } = totals;
        let counts = &mut self.tally.counts;
        counts.differing += differing;
        counts.failing += failing;
        counts.uneven += uneven;
        self.tile.differing += differing;
        self.tile.failing += failing;
        self.tile.digest = self.tile.digest.wrapping_add(digest);
        self.tile.failing_digest = Some(self.tile.failing_digest.unwrap_or(0).wrapping_add(failing_digest));
        self.record_region(corner, Region { differing, failing });
    }

    #[inline(always)]
    pub(crate) fn count_class(&mut self, class: Class, waived: bool, count: u64) {
        *self.tally.counts.of_class(class) += count;
        self.tally.counts.waived += if waived { count } else { 0 };
    }

    /// `corner` is `None` if the sweep has no regions.
    #[inline(always)]
    pub(crate) fn record_region(&mut self, corner: Option<Corner>, counts: Region) {
        let Some(corner) = corner else { return };
        if self.regions.is_empty() {
            self.regions = vec![Region::default(); Corner::COUNT];
        }
        self.regions[corner.index()].add(counts);
    }

    pub fn record_waiver(&mut self, index: usize, hits: WaiverHits) {
        self.tally.waiver_hits.entry(index).or_default().add(hits);
    }

    #[inline(never)]
    fn keep(&mut self, row: Mismatch) {
        self.tally.rows.push(row);
        if self.tally.rows.len() >= self.trim_at {
            self.thresholds = self.quota.trim(&mut self.tally.rows);
            self.trim_at = 2 * self.tally.rows.len();
        }
    }

    /// Finishes it with the rows that the vector path has put forward too.
    pub(crate) fn finish_with(mut self, shortlists: Shortlists) -> Tally {
        self.tally.rows = shortlists.into_rows(self.tally.rows);
        self.finish()
    }

    pub fn finish(mut self) -> Tally {
        self.leave_tile();
        let mut rows = std::mem::take(&mut self.tally.rows);
        rows.sort_unstable_by_key(|row| row.input);
        self.quota.trim(&mut rows);
        let regions = self.regions.into_iter().enumerate().filter(|(_, region)| region.differing > 0);
        self.tally.regions = regions.map(|(index, region)| (Corner::at(index), region)).collect();
        self.tally.stats = self.stats.map(StatisticsBuilder::finish);
        Tally { rows, ..Tally::merged([self.tally], self.planned) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sweep::tally::kept::loosest;

    const INPUTS: u64 = 200_000;

    fn seeded(input: u64) -> Mismatch {
        let random = mix(input + 7);
        let class = if input % 50_000 == 1 { Class::Sign } else { [Class::Within, Class::Ulp][random as usize % 2] };
        let verdict =
            Verdict { class, steps: (random >> 8) as i64 % 5, ulp: (random >> 16 & 0xfff) as f64, waived: false };
        Mismatch { input, operands: [0; _], got: random >> 48, want: 0, verdict, uneven: false, detail: String::new() }
    }

    fn tally(tiles: impl Iterator<Item = u64>) -> Tally {
        let mut recorder = Recorder::new(INPUTS);
        for inputs in tiles.map(|tile| tile * 1000..tile * 1000 + 1000) {
            recorder.enter_tile(inputs.clone());
            for row in inputs.map(seeded) {
                recorder.record(row.input, row.got, row.verdict, false, || row.clone());
            }
        }
        recorder.finish()
    }

    #[test]
    fn any_split_merges_to_the_same_tally() {
        let whole = tally(0..200);
        for parts in [2, 3, 7] {
            let split = (0..parts).rev().map(|part| tally((0..200).filter(|tile| tile % parts == part)));
            assert!(Tally::merged(split, INPUTS) == whole, "{parts} parts");
        }
    }

    #[test]
    fn cut_rows_hold_every_class_and_the_extremes() {
        let whole = tally(0..200);
        let all = (0..INPUTS).map(seeded).collect::<Vec<_>>();
        assert!(whole.truncated() && whole.rows.len() <= 2 * (8192 + 2048) + 5);
        assert_eq!(whole.counts.differing, INPUTS);
        assert_eq!(whole.rows.iter().filter(|row| row.verdict.class == Class::Sign).count(), 4);
        assert_eq!(whole.worst(), all.iter().max_by_key(|row| row.rank()));
        assert_eq!(whole.rows[loosest(&whole.rows).unwrap()], all[loosest(&all).unwrap()]);
    }

    #[test]
    fn the_sample_is_spread_over_the_inputs() {
        let whole = tally(0..200);
        let reasons = Quota::of(INPUTS).reasons(&whole.rows);
        let mut tenths = [0; 10];
        for (row, _) in
            whole.rows.iter().zip(reasons).filter(|(row, why)| why.sampled && row.verdict.class == Class::Ulp)
        {
            tenths[(row.input * 10 / INPUTS) as usize] += 1;
        }
        assert!(
            tenths.iter().sum::<u32>() == 2048 && tenths.iter().all(|count| (170..240).contains(count)),
            "{tenths:?}"
        );
    }
}
