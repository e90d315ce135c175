//! Builds one thread's tally.

use std::ops::Range;

use super::tally::{Bars, row_limit, trim};
use super::{Class, Corner, Mismatch, Region, Tally, Tile, Verdict, WaiverHits};
use crate::hash::mix;

/// One placement's result, for the digest.
#[inline(always)]
pub(super) fn fingerprint(place: usize, got: u64, want: u64) -> u64 {
    (want << 32 ^ got).wrapping_add(mix(place as u64))
}

/// What an input adds to its tile's digest. For one input, no two results add the same.
#[inline(always)]
pub(super) fn digest_term(input: u64, results: u64) -> u64 {
    mix(input.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ results)
}

/// Differences whose rows would not be kept.
pub(super) struct Bulk {
    pub within: u64,
    pub ulp: u64,
    pub digest: u64,
}

/// What a difference must exceed for its row to be kept.
#[derive(Clone, Copy, Default)]
pub(super) struct Bar {
    pub steps: i64,
    pub ulp: f64,
}

/// Inputs must come in rising order.
pub struct Recorder {
    tally: Tally,
    tile: Tile,
    planned: u64,
    bars: Bars,
    max_ulp: f64,
    trim_at: usize,
    /// The counts of every region by its index, or empty until one has any.
    regions: Vec<Region>,
}

impl Recorder {
    /// `planned` is the whole sweep's count of inputs.
    pub fn new(planned: u64) -> Self {
        Self {
            tally: Tally::default(),
            tile: Tile::default(),
            planned,
            bars: Bars::default(),
            max_ulp: -1.0,
            trim_at: 2 * row_limit(planned),
            regions: Vec::new(),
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

    /// Counts a differing input. `results` stands for its results in the digest; `row` is called only if
    /// the row may be kept.
    #[inline(always)]
    pub fn record(&mut self, input: u64, results: u64, verdict: Verdict, uneven: bool, row: impl FnOnce() -> Mismatch) {
        let counts = &mut self.tally.counts;
        counts.differing += 1;
        counts.failing += u64::from(verdict.fails());
        counts.waived += u64::from(verdict.waived);
        counts.uneven += u64::from(uneven);
        *counts.of_class(verdict.class) += 1;
        self.tile.differing += 1;
        self.tile.failing += u64::from(verdict.fails());
        self.tile.digest = self.tile.digest.wrapping_add(digest_term(input, results));

        let loosest = verdict.ulp > self.max_ulp && verdict.ulp.is_finite();
        if loosest {
            self.max_ulp = verdict.ulp;
        }
        if loosest || self.bars[verdict.bucket()].is_none_or(|bar| verdict.size() > bar) {
            self.keep(row());
        }
    }

    /// A class has no bar until it has as many rows as are kept.
    pub(super) fn bar(&self, class: Class) -> Option<Bar> {
        let size = self.bars[Verdict::unmeasured(class).bucket()]?;
        Some(Bar { steps: size.steps, ulp: f64::from_bits(size.ulp_bits) })
    }

    /// A difference with a greater ULP is kept, whatever its class's bar.
    pub(super) fn max_ulp(&self) -> f64 {
        self.max_ulp
    }

    #[inline(always)]
    pub(super) fn record_bulk(&mut self, Bulk { within, ulp, digest }: Bulk, corner: Option<Corner>) {
        let counts = &mut self.tally.counts;
        counts.differing += within + ulp;
        counts.failing += ulp;
        counts.within += within;
        counts.ulp += ulp;
        self.tile.differing += within + ulp;
        self.tile.failing += ulp;
        self.tile.digest = self.tile.digest.wrapping_add(digest);
        self.record_region(corner, Region { differing: within + ulp, failing: ulp });
    }

    /// `corner` is `None` if the sweep has no regions.
    #[inline(always)]
    pub(super) fn record_region(&mut self, corner: Option<Corner>, counts: Region) {
        let Some(corner) = corner else { return };
        if self.regions.is_empty() {
            self.regions = vec![Region::default(); Corner::COUNT];
        }
        self.regions[corner.index()].add(counts);
    }

    pub fn record_waiver(&mut self, index: usize, steps: i64) {
        self.tally.waiver_hits.entry(index).or_default().add(WaiverHits { count: 1, steps });
    }

    #[inline(never)]
    fn keep(&mut self, row: Mismatch) {
        self.tally.rows.push(row);
        if self.tally.rows.len() >= self.trim_at {
            self.bars = trim(&mut self.tally.rows, row_limit(self.planned));
            self.trim_at = 2 * self.tally.rows.len();
        }
    }

    pub fn finish(mut self) -> Tally {
        self.leave_tile();
        let regions = self.regions.into_iter().enumerate().filter(|(_, region)| region.differing > 0);
        self.tally.regions = regions.map(|(index, region)| (Corner::at(index), region)).collect();
        Tally::merged([self.tally], self.planned)
    }
}

#[cfg(test)]
mod tests {
    use super::super::tally::{ROWS_PER_CLASS, loosest};
    use super::*;

    const INPUTS: u64 = 200_000;

    fn seeded(input: u64) -> Mismatch {
        let random = mix(input + 7);
        let class = if input % 50_000 == 1 { Class::Sign } else { [Class::Within, Class::Ulp][random as usize % 2] };
        let verdict =
            Verdict { class, steps: (random >> 8) as i64 % 5, ulp: (random >> 16 & 0xfff) as f64, waived: false };
        Mismatch { input, operands: [0; 3], got: random >> 48, want: 0, verdict, uneven: false, detail: String::new() }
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
        assert!(whole.truncated() && whole.rows.len() <= 2 * ROWS_PER_CLASS + 5);
        assert_eq!(whole.counts.differing, INPUTS);
        assert_eq!(whole.rows.iter().filter(|row| row.verdict.class == Class::Sign).count(), 4);
        assert_eq!(whole.worst(), all.iter().max_by_key(|row| row.rank()));
        assert_eq!(loosest(&whole.rows), loosest(&all));
    }
}
