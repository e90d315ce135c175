//! What all accumulators of one sweep share, and the checks that their tallies must pass.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::shortlist::Shortlist;
use super::wire::{BUCKETS, Rule};
use super::{GpuJudge, Kernels, distrust};
use crate::Result;
use crate::sweep::{Class, Corner, Engine, Quota, Statistics, Tally};

pub struct Counting<'a> {
    pub kernels: &'a Kernels,
    pub engine: &'a Engine<'a>,
    /// The whole sweep's count of inputs.
    pub planned: u64,
    pub lanes: usize,
    pub rule: Rule,
    flooded: AtomicBool,
}

impl<'a> Counting<'a> {
    pub fn new(gpu_judge: &'a GpuJudge, engine: &'a Engine<'a>) -> Self {
        let planned = engine.domain.count();
        let rule = Rule::of(engine.judge);
        Self {
            kernels: &gpu_judge.kernels,
            engine,
            planned,
            lanes: gpu_judge.lanes,
            rule,
            flooded: AtomicBool::new(false),
        }
    }

    /// Whether a batch has had a million errors that only the CPU can judge. It is then quicker with whole tiles.
    pub fn is_flooded(&self) -> bool {
        self.flooded.load(Relaxed)
    }

    pub fn declare_flood(&self) {
        self.flooded.store(true, Relaxed);
    }

    pub fn shortlist(&self) -> Shortlist {
        Shortlist::new(self.engine.judge.function, self.lanes, self.planned)
    }

    /// Merges the accumulators' tallies, and adds the rows of the shortlist that they filled.
    pub fn with_rows(&self, mut parts: Vec<Tally>, shortlist: Mutex<Shortlist>) -> Result<Tally> {
        let shortlist = shortlist.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner);
        let mut rows = shortlist.into_rows(self.engine, self.planned)?;
        rows.extend(parts.iter_mut().flat_map(|part| std::mem::take(&mut part.rows)));
        // Where the CPU has chosen the rows of a tile that the GPU counted, both may have found one.
        rows.par_sort_unstable_by_key(|row| row.input);
        rows.dedup_by_key(|row| row.input);
        parts.push(Tally { rows, ..Tally::default() });
        let tally = Tally::merged(parts, self.planned);
        self.check_rows(&tally).map(|()| tally)
    }

    /// Every class must have as many rows as its count calls for, and no more than its count.
    fn check_rows(&self, tally: &Tally) -> Result<()> {
        let most = Quota::of(self.planned).worst as u64;
        let mut counted = [0; BUCKETS];
        let mut kept = [0; BUCKETS];
        let bucket = |class: Class, waived: bool| class as usize * 2 + usize::from(waived);
        for (bin, count) in tally.stats.iter().flat_map(Statistics::once_each) {
            counted[bucket(bin.sort.class, bin.sort.waived)] += count.count;
        }
        tally.rows.iter().for_each(|row| kept[bucket(row.verdict.class, row.verdict.waived)] += 1);
        match counted.into_iter().zip(kept).all(|(counted, kept)| (counted.min(most)..=counted).contains(&kept)) {
            true => Ok(()),
            false => Err(distrust("its rows do not fit its counts")),
        }
    }

    /// Whether the totals agree. The GPU counts each difference in its tile, in a bin for each operand, in its region
    /// and for its waiver.
    pub fn adds_up(&self, tally: &Tally) -> bool {
        let function = self.engine.judge.function;
        let counts = tally.counts;
        let bins = || tally.stats.iter().flat_map(|stats| &stats.histogram);
        let in_bins_of =
            |operand| bins().filter(|(bin, _)| bin.operand == operand).map(|(_, bin)| bin.count).sum::<u64>();
        let regions = || tally.regions.values();
        let regions_add_up = regions().map(|region| region.differing).sum::<u64>() == counts.differing
            && regions().map(|region| region.failing).sum::<u64>() == counts.failing;
        tally.tiles.iter().map(|tile| tile.differing).sum::<u64>() == counts.differing
            && tally.tiles.iter().map(|tile| tile.failing).sum::<u64>() == counts.failing
            && tally.waiver_hits.values().map(|hits| hits.count).sum::<u64>() == counts.waived
            && (0..function.op.arity() as u8).all(|operand| in_bins_of(operand) == counts.differing)
            && (regions_add_up || Corner::of(function.numbering(), 0).is_none())
    }
}
