//! Enters differing inputs in every part of a tally.

use super::profile::{Batch, Binades};
use super::{Binade, Corner, Distances, Mismatch, Recorder, Region, Verdict, WaiverHits};
use crate::reference::Function;

/// Pairs that differ only in this many low bits lie in one region, and most such lie in one binade.
const RUN_BITS: u32 = 7;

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
    /// Whether the two add the same to the histogram, if their operands share their binades.
    #[inline(always)]
    fn is_like(&self, other: &Self) -> bool {
        self.input >> RUN_BITS == other.input >> RUN_BITS
            && (self.got, self.want, self.waiver) == (other.got, other.want, other.waiver)
            && (self.verdict.class, self.verdict.steps) == (other.verdict.class, other.verdict.steps)
    }
}

impl Recorder {
    /// `detail` is called only if the row may be kept.
    #[inline(always)]
    pub fn record_difference(&mut self, function: Function, difference: Difference, detail: impl FnOnce() -> String) {
        self.record_row(function, &difference, detail);
        self.record_alike(function, &[difference]);
    }

    /// As [`Recorder::record_difference`] for each, where the function has two operands of 16 bits. It is far quicker
    /// where neighbours differ alike. `detail` takes an index.
    pub fn record_pairs(&mut self, function: Function, differences: &[Difference], detail: impl Fn(usize) -> String) {
        for (index, difference) in differences.iter().enumerate() {
            self.record_row(function, difference, || detail(index));
        }
        let binade = |difference: &Difference| Binade::of(function.format, function.operands(difference.input)[1]);
        for run in differences.chunk_by(Difference::is_like) {
            let is_in_one_binade = binade(&run[0]) == binade(&run[run.len() - 1]);
            run.chunks(if is_in_one_binade { run.len() } else { 1 })
                .for_each(|alike| self.record_alike(function, alike));
        }
    }

    /// Counts and digests it, and keeps its row if that is among the worst or the sampled.
    #[inline(always)]
    fn record_row(&mut self, function: Function, difference: &Difference, detail: impl FnOnce() -> String) {
        let Difference { input, got, want, verdict, uneven, digest, .. } = *difference;
        let row =
            || Mismatch { input, operands: function.operands(input), got, want, verdict, uneven, detail: detail() };
        self.record(input, digest, verdict, uneven, row);
    }

    /// Enters differences that share their bins in the histogram, the map and the waivers' counts.
    #[inline(always)]
    fn record_alike(&mut self, function: Function, alike: &[Difference]) {
        let Difference { input, got, want, verdict, waiver, .. } = alike[0];
        let count = alike.len() as u64;
        let operands = function.operands(input);
        let one = Batch::of_one(function.to, operands, verdict, got, want);
        let distances =
            Distances { above: one.distances.above * count, below: one.distances.below * count, ..one.distances };
        let last = function.operands(alike[alike.len() - 1].input);
        self.record_batch(Binades::of(function, &operands), Batch { count, last, distances, ..one });
        let failing = if verdict.fails() { count } else { 0 };
        self.record_region(Corner::of(function, input), Region { differing: count, failing });
        if let Some(index) = waiver {
            self.record_waiver(index, WaiverHits { count, steps: verdict.steps });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hash::mix;
    use crate::sweep::Class;

    #[test]
    fn pairs_are_tallied_as_they_are_one_by_one() {
        let seeded = |input: u64| {
            let random = mix(input / 50);
            let waiver = random.is_multiple_of(5).then_some(input as usize / 70 % 2);
            let class = [Class::Within, Class::Ulp, Class::Sign][(mix(input / 90) % 3) as usize];
            let verdict = Verdict { class, steps: (random % 3) as i64, ulp: input as f64, waived: waiver.is_some() };
            Difference { input, got: 0x3c00 + random % 3, want: 0x3c01, verdict, uneven: false, digest: random, waiver }
        };
        let inputs = 0x3c00_0000..0x3c01_1000;
        let differences: Vec<Difference> =
            inputs.clone().filter(|&input| !mix(input).is_multiple_of(7)).map(seeded).collect();
        for format in ["f16", "bf16"] {
            let function = Function::named("div", format).unwrap();
            let [mut singly, mut together] = [(); 2].map(|()| Recorder::new(1 << 32));
            singly.enter_tile(inputs.clone());
            together.enter_tile(inputs.clone());
            for (index, &difference) in differences.iter().enumerate() {
                singly.record_difference(function, difference, || index.to_string());
            }
            together.record_pairs(function, &differences, |index| index.to_string());
            assert!(singly.finish() == together.finish(), "{format}");
        }
    }
}
