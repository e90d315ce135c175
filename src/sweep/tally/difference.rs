//! Enters differing inputs in every part of a tally.

use super::histogram::{BinBatch, Binades};
use crate::reference::{Numbering, OperandBits};
use crate::sweep::{Corner, Distances, Mismatch, Recorder, Region, Verdict, WaiverHits};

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
    pub(crate) fn row(&self, numbering: Numbering, detail: String) -> Mismatch {
        let Self { input, got, want, verdict, uneven, .. } = *self;
        Mismatch { input, operands: numbering.operands(input), got, want, verdict, uneven, detail }
    }
}

impl Recorder {
    /// `detail` is called only if the row may be kept.
    #[inline(always)]
    pub fn record_difference(&mut self, numbering: Numbering, difference: Difference, detail: impl FnOnce() -> String) {
        let Difference { input, verdict, uneven, digest, .. } = difference;
        self.record(input, digest, verdict, uneven, || difference.row(numbering, detail()));
        self.record_region(Corner::of(numbering, input), Region { differing: 1, failing: verdict.fails().into() });
        self.record_alike(numbering, &difference, input, 1);
    }

    /// As [`Recorder::record_difference`], for an input whose number does not tell its operands.
    pub fn record_at(
        &mut self,
        numbering: Numbering,
        operands: OperandBits,
        difference: Difference,
        detail: impl FnOnce() -> String,
    ) {
        let Difference { input, got, want, verdict, uneven, digest, .. } = difference;
        self.record(input, digest, verdict, uneven, || Mismatch {
            input,
            operands,
            got,
            want,
            verdict,
            uneven,
            detail: detail(),
        });
        self.record_in_bins(numbering, &difference, [operands; 2], 1);
    }

    /// Enters `count` differences in the histogram and the waivers' counts. They share their bins with `first`.
    #[inline(always)]
    pub(crate) fn record_alike(&mut self, numbering: Numbering, first: &Difference, last_input: u64, count: u64) {
        self.record_in_bins(numbering, first, [numbering.operands(first.input), numbering.operands(last_input)], count);
    }

    #[inline(always)]
    fn record_in_bins(
        &mut self,
        numbering: Numbering,
        first: &Difference,
        [operands, last]: [OperandBits; 2],
        count: u64,
    ) {
        let Difference { got, want, verdict, waiver, .. } = *first;
        let Verdict { class, waived, steps: max_steps, .. } = verdict;
        let value = |bits| numbering.signature.result.decode(bits);
        let one = if class.has_result() { Distances::between(value(got), value(want)) } else { Distances::default() };
        let distances = Distances { above: one.above * count, below: one.below * count, ..one };
        let batch = BinBatch { class, waived, count, first: operands, last, max_steps, distances };
        self.record_batch(Binades::of(numbering, &operands), batch);
        if let Some(index) = waiver {
            self.record_waiver(index, WaiverHits { count, steps: verdict.steps });
        }
    }
}
