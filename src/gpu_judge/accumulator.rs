//! Runs the tally kernel on lists of suspects, checks that its counts add up, and makes a [`Tally`] of them.

use std::collections::BTreeMap;
use std::mem::offset_of;
use std::ops::Range;
use std::sync::Mutex;

use rayon::prelude::*;

use super::counting::Counting;
use super::distrust;
use super::shortlist::{JUDGED_TOGETHER, Shortlist};
use super::wire::*;
use super::workspace::{Workspace, warp_for_each_piece};
use crate::Result;
use crate::backend::cuda::Stream;
use crate::backend::locked;
use crate::sweep::{
    self, Answered, BinCount, Binade, Corner, Counts, Distances, Region, Statistics, Tally, Tile, WaiverHits,
};

/// Each input hashes to a number below this. A range of those numbers selects a random share of the candidates.
const NUMBERS: u64 = 1 << 32;
/// The CPU is quicker with the whole tiles of a batch than with this many of its suspects.
const FLOOD_CANDIDATES: u64 = 8 * POOL_CANDIDATES as u64;
/// The GPU *refers* a suspect to the CPU if its verdict is too close to call. They wait until there are this many.
const REFERRED_TOGETHER: usize = 8192;

/// In a sampled tile, and in a sweep of up to this many inputs, the CPU ranks all errors that are too close for the GPU's
/// bounds. In a larger sweep the GPU works out the CPU's own values where it can.
const RANKED_ON_CPU: u64 = 1 << 21;

/// A list of suspects that a screen kernel has written to a workspace.
pub struct Listed<'a> {
    pub list: SuspectList,
    /// The inputs that the suspects' offsets count from, for each place in the batch.
    pub first_inputs: [u64; BATCH_TILES],
    /// Whether the suspects are contiguous and of one tile. Otherwise each warp has written its own part of the list.
    pub is_gapless: bool,
    /// The tiles that are to be counted.
    pub tiles: &'a [ListedTile],
}

#[derive(Clone)]
pub struct ListedTile {
    pub place: usize,
    /// The inputs of the tile, as the report gives them.
    pub inputs: Range<u64>,
    pub suspects: u64,
    pub checksum: u64,
}

/// What the screen found in a certified tile, beside its suspects.
pub struct ScreenedTile {
    /// How many are in range.
    pub inputs: u64,
    pub unconstrained: u64,
    /// The inputs at which the GPU could not decide a formula.
    pub undecided: Vec<Answered>,
}

/// Whether the shortlist has been given every candidate of a list.
#[derive(Clone, Copy, PartialEq)]
pub enum Candidates {
    Complete,
    /// Only the CPU can rank them, as where a subject is wrong in one way all along a flat part of its function.
    TooMany,
}

/// Which of a workspace's two [`Counters`] an accumulator uses.
#[derive(Clone, Copy)]
pub enum Purpose {
    Sweep,
    Sample,
}

/// The counts that one thread has collected. The rows are collected separately, in a [`Shortlist`].
pub struct Accumulator<'a> {
    counting: &'a Counting<'a>,
    purpose: Purpose,
    tiles: Vec<Tile>,
    uneven: u64,
    distances: Distances,
    inputs: u64,
    unconstrained: u64,
    /// What the GPU could not judge, and the CPU has not yet.
    waiting: Vec<Answered>,
    /// The CPU's tally of the rest of that.
    referred: Tally,
}

impl<'a> Accumulator<'a> {
    pub fn new(counting: &'a Counting<'a>, purpose: Purpose) -> Self {
        Self {
            counting,
            purpose,
            tiles: Vec::new(),
            uneven: 0,
            distances: Distances::default(),
            inputs: 0,
            unconstrained: 0,
            waiting: Vec::new(),
            referred: Tally::default(),
        }
    }

    pub fn take_in(&mut self, tile: ScreenedTile) {
        self.inputs += tile.inputs;
        self.unconstrained += tile.unconstrained;
        self.waiting.extend(tile.undecided);
    }

    /// Counts the suspects of some tiles, and adds their candidates to the shortlist.
    ///
    /// While the thresholds are low, there may be more candidates than the GPU can hand back. It is then asked for a random
    /// share of them, which raises the thresholds for the rest. If that hardly helps, it gives them up, unless the list is gapless.
    pub fn count(
        &mut self,
        workspace: &mut Workspace,
        stream: &Stream,
        listed: &Listed,
        shortlist: &Mutex<Shortlist>,
    ) -> Result<Candidates> {
        self.judge_referred(REFERRED_TOGETHER)?;
        if listed.tiles.is_empty() {
            return Ok(Candidates::Complete);
        }
        if self.tiles.is_empty() {
            stream.fill_bytes(&workspace.counters[self.purpose as usize], 0)?;
        }
        let mut numbers = 0..NUMBERS;
        let mut batch_sums = self.launch(workspace, stream, listed, shortlist, &numbers, true)?;
        let referred_count = self.add_sums(listed, &batch_sums)?;
        let mut referred_so_far = 0;
        let mut remained = u64::MAX;
        let may_give_up = referred_count == 0 && !listed.is_gapless && matches!(self.purpose, Purpose::Sweep);
        if referred_count > FLOOD_CANDIDATES {
            self.counting.declare_flood();
        }
        loop {
            if numbers.end == NUMBERS {
                let has_shrunk = batch_sums.candidate_count <= FLOOD_CANDIDATES.max(remained / 2);
                if may_give_up && !has_shrunk {
                    return Ok(Candidates::TooMany);
                }
                remained = batch_sums.candidate_count;
            }
            if batch_sums.candidate_count > POOL_CANDIDATES as u64 {
                let share = (numbers.end - numbers.start) * (POOL_CANDIDATES as u64 / 2) / batch_sums.candidate_count;
                if share == 0 {
                    return Err(distrust("it has more candidates than suspects"));
                }
                numbers.end = numbers.start + share;
            } else {
                if batch_sums.candidate_count > 0 {
                    let candidates = workspace.staging.read(
                        stream,
                        &workspace.candidates,
                        0..batch_sums.candidate_count as usize,
                    )?;
                    locked(shortlist).add(candidates.iter().filter(|candidate| !candidate.is_referred()));
                    for referred in candidates.iter().filter(|candidate| candidate.is_referred()) {
                        referred_so_far += 1;
                        self.waiting.push(referred.answered(self.counting.lanes));
                    }
                    self.judge_referred(REFERRED_TOGETHER)?;
                }
                numbers = numbers.end..NUMBERS;
            }
            if numbers.is_empty() {
                break;
            }
            batch_sums = self.launch(workspace, stream, listed, shortlist, &numbers, false)?;
        }
        if referred_so_far != referred_count {
            return Err(distrust("it lost suspects that it could not judge"));
        }
        Ok(Candidates::Complete)
    }

    /// Runs the tally kernel. It returns only candidates whose inputs hash into `numbers`, and counts only if `counts`.
    fn launch(
        &self,
        workspace: &mut Workspace,
        stream: &Stream,
        listed: &Listed,
        shortlist: &Mutex<Shortlist>,
        numbers: &Range<u64>,
        counts: bool,
    ) -> Result<BatchSums> {
        let last = listed.tiles.last().expect("there is a tile to count");
        let params = TallyParams {
            first_inputs: listed.first_inputs,
            tiles: listed.tiles.iter().map(|tile| 1 << tile.place).sum(),
            list: listed.list,
            piece_counts: if listed.is_gapless { 0 } else { workspace.piece_counts.address() },
            gapless_count: last.suspects,
            counters: if counts { workspace.counters[self.purpose as usize].address() } else { 0 },
            sums: workspace.batch_sums.address(),
            candidate_count: workspace.batch_sums.address() + offset_of!(BatchSums, candidate_count) as u64,
            candidates: workspace.candidates.address(),
            first_number: numbers.start as u32,
            last_number: (numbers.end - 1) as u32,
            ranks_as_cpu: (matches!(self.purpose, Purpose::Sweep) && self.counting.planned > RANKED_ON_CPU).into(),
            thresholds: locked(shortlist).thresholds,
            rule: self.counting.rule,
        };
        let extent =
            if listed.is_gapless { last.suspects as usize } else { (last.place + 1) * (BATCH_INPUTS / BATCH_TILES) };
        assert!(extent <= BATCH_INPUTS);
        stream.fill_bytes(&workspace.batch_sums, 0)?;
        // SAFETY: the params mirror the kernel's struct. The list has room for `extent` suspects, the kernel keeps within
        // the other buffers, and the workspace outlives the stream.
        unsafe { stream.launch(&self.counting.kernels.tally, warp_for_each_piece(extent), &params)? };
        Ok(workspace.staging.read(stream, &workspace.batch_sums, 0..1)?[0])
    }

    /// Checks each tile's sums against the screen's, and adds them. Gives how many suspects were referred to the CPU.
    fn add_sums(&mut self, listed: &Listed, batch_sums: &BatchSums) -> Result<u64> {
        let mut referred = 0u64;
        for ListedTile { place, inputs, suspects, checksum } in listed.tiles {
            let sums = batch_sums.sums[*place];
            if sums.seen != *suspects || sums.checksum != *checksum {
                return Err(distrust(format!(
                    "it did not judge the suspects that it found from input {:#x}",
                    inputs.start
                )));
            }
            self.tiles.push(Tile {
                first_input: inputs.start,
                last_input: inputs.end - 1,
                differing: sums.differing,
                failing: sums.failing,
                digest: sums.digest,
                failing_digest: Some(sums.failing_digest),
            });
            self.uneven += sums.uneven;
            self.distances.above += sums.above;
            self.distances.below += sums.below;
            self.distances.max_rel = self.distances.max_rel.max(sums.max_rel);
            referred += sums.referred;
        }
        Ok(referred)
    }

    /// Has the CPU judge what is waiting, if that is at least so many inputs.
    fn judge_referred(&mut self, least: usize) -> Result<()> {
        if self.waiting.len() < least {
            return Ok(());
        }
        let Counting { engine, planned, .. } = self.counting;
        let mut waiting = std::mem::take(&mut self.waiting);
        waiting.sort_unstable_by_key(|own| own.input);
        let judge = |some: Vec<Answered>| engine.judge_answers(some.into_iter(), *planned);
        let mut parts = waiting.into_par_iter().chunks(JUDGED_TOGETHER).map(judge).collect::<Result<Vec<_>>>()?;
        parts.push(std::mem::take(&mut self.referred));
        self.referred = Tally::merged(parts, *planned);
        let Tally { counts, undecided, .. } = &self.referred;
        undecided.first().map_or(Ok(()), |&example| engine.judge.tolerate_undecided(counts.undecided, example))
    }

    /// Reads the counters. The tally lacks the rows that are on the shortlist.
    pub fn finish(mut self, workspace: &mut Workspace, stream: &Stream) -> Result<Tally> {
        self.judge_referred(1)?;
        let mut tally = Tally::default();
        if !self.tiles.is_empty() {
            tally =
                self.tally_of(&workspace.staging.read(stream, &workspace.counters[self.purpose as usize], 0..1)?[0])?;
        }
        self.tiles.retain(|tile| tile.differing > 0);
        tally.tiles = self.tiles;
        if !self.counting.adds_up(&tally) {
            return Err(distrust("its counts do not add up"));
        }
        let Counts { unconstrained, undecided, .. } = self.referred.counts;
        tally.counts.unconstrained = self.unconstrained;
        tally.counts.inputs = self.inputs - self.unconstrained - unconstrained - undecided;
        Ok(Tally::merged([tally, self.referred], self.counting.planned))
    }

    fn tally_of(&self, counters: &Counters) -> Result<Tally> {
        let judge = self.counting.engine.judge;
        let mut tally = Tally::default();
        let mut stats = Statistics { distances: self.distances, histogram: BTreeMap::new() };
        for bin in counters.bins.iter().filter(|bin| bin.key != 0) {
            let sort = bin.sort();
            let key =
                sweep::Bin { operand: bin.operand(), binade: Binade::of(judge.function.format, bin.last_bits), sort };
            let Bin { count, inverted_first_bits, last_bits, max_abs, .. } = *bin;
            let counted =
                BinCount { count, first_bits: !inverted_first_bits, last_bits, max_steps: bin.max_steps(), max_abs };
            if stats.histogram.insert(key, counted).is_some() {
                return Err(distrust("it has two bins for one sort of difference"));
            }
            stats.distances.max_abs = stats.distances.max_abs.max(max_abs);
            if key.operand == 0 {
                tally.counts.add_differences(sort, count);
            }
        }
        tally.counts.uneven = self.uneven;
        tally.stats = (tally.counts.differing > 0).then_some(stats);
        let regions = counters.regions.iter().enumerate().filter(|(_, counts)| counts.differing > 0);
        tally.regions = regions
            .map(|(index, &RegionCounts { differing, failing })| (Corner::at(index), Region { differing, failing }))
            .collect();
        let hits = judge.waivers.iter().zip(counters.waivers).filter(|(_, hits)| hits.count > 0);
        tally.waiver_hits =
            hits.map(|(waiver, WaiverCounts { count, steps })| (waiver.index, WaiverHits { count, steps })).collect();
        Ok(tally)
    }
}
