//! Enters one differing input in every part of a tally.

use super::profile::{Batch, Binades};
use super::{Corner, Mismatch, Recorder, Region, Verdict, WaiverHits};
use crate::reference::Function;

/// The worst result of an input that has been judged.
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

impl Recorder {
    /// `detail` is called only if the row may be kept.
    #[inline(always)]
    pub fn record_difference(&mut self, function: Function, difference: Difference, detail: impl FnOnce() -> String) {
        let Difference { input, got, want, verdict, uneven, digest, waiver } = difference;
        let operands = function.operands(input);
        let row = || Mismatch { input, operands, got, want, verdict, uneven, detail: detail() };
        self.record(input, digest, verdict, uneven, row);
        self.record_batch(Binades::of(function, &operands), Batch::of_one(function.to, operands, verdict, got, want));
        self.record_region(Corner::of(function, input), Region { differing: 1, failing: verdict.fails().into() });
        if let Some(index) = waiver {
            self.record_waiver(index, WaiverHits { count: 1, steps: verdict.steps });
        }
    }
}
