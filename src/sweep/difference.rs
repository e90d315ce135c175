//! Enters differing inputs in every part of a tally.

use super::profile::{Batch, Binades};
use super::{Corner, Distances, Mismatch, Recorder, Region, Verdict, WaiverHits};
use crate::reference::Function;

/// The worst result of an input that has been judged.
#[derive(Clone, Copy)]
pub struct Difference {
    pub input: u64,
    pub got: u64,
    pub want: u64,
    pub verdict: Verdict,
    /// Whether the result depends on where the input was placed.
    pub uneven: bool,
    /// What stands for all of its results in the tile's digest.
    pub digest: u64,
    /// The index of the waiver that covers it.
    pub waiver: Option<usize>,
}

impl Difference {
    #[inline(always)]
    pub(super) fn row(&self, function: Function, detail: String) -> Mismatch {
        let Self { input, got, want, verdict, uneven, .. } = *self;
        Mismatch { input, operands: function.operands(input), got, want, verdict, uneven, detail }
    }
}

impl Recorder {
    /// `detail` is called only if the row may be kept.
    #[inline(always)]
    pub fn record_difference(&mut self, function: Function, difference: Difference, detail: impl FnOnce() -> String) {
        let Difference { input, verdict, uneven, digest, .. } = difference;
        self.record(input, digest, verdict, uneven, || difference.row(function, detail()));
        self.record_region(Corner::of(function, input), Region { differing: 1, failing: verdict.fails().into() });
        self.record_alike(function, &difference, input, 1);
    }

    /// Enters `count` differences in the histogram and the waivers' counts. They share their bins with `first`.
    #[inline(always)]
    pub(super) fn record_alike(&mut self, function: Function, first: &Difference, last_input: u64, count: u64) {
        let Difference { input, got, want, verdict, waiver, .. } = *first;
        let operands = function.operands(input);
        let one = Batch::of_one(function.to, operands, verdict, got, want);
        let distances =
            Distances { above: one.distances.above * count, below: one.distances.below * count, ..one.distances };
        let last = function.operands(last_input);
        self.record_batch(Binades::of(function, &operands), Batch { count, last, distances, ..one });
        if let Some(index) = waiver {
            self.record_waiver(index, WaiverHits { count, steps: verdict.steps });
        }
    }
}
