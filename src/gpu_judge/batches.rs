//! One thread's work in a sweep: it runs the subject on a batch, screens the results, and counts the suspects. A tile
//! that the GPU cannot settle is copied to the host, where the CPU judges it.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::accumulator::{Accumulator, Candidates, Listed, ListedTile, Purpose, ScreenedTile};
use super::counting::Counting;
use super::cpu_tiles::{CpuTiles, Wanted};
use super::screening::first_inputs;
use super::shortlist::Shortlist;
use super::wire::*;
use super::workspace::Workspace;
use super::{Basis, Resident, formula};
use crate::Result;
use crate::backend::cuda::Stream;
use crate::backend::locked;
use crate::reference::directed::TILE_INPUTS;
use crate::sweep::{OtherLayouts, PerSubject, Progress, Tally};

/// Up to this many suspects cost less to copy and judge one by one than their whole tile does.
const FEW_SUSPECTS: u64 = TILE_INPUTS / 256;

pub struct TileToJudge {
    /// Its index in the domain.
    pub index: u64,
    pub first_input: u64,
    /// How many of its inputs are in range.
    pub inputs: u64,
    pub digest: u64,
    pub is_sampled: bool,
}

/// What the threads of one sweep share.
pub struct SharedWork<'a> {
    pub counting: &'a Counting<'a>,
    pub residents: PerSubject<&'a dyn Resident>,
    pub layouts: &'a OtherLayouts,
    pub shortlist: &'a Mutex<Shortlist>,
    pub cpu_tiles: &'a CpuTiles<'a>,
    pub order: Vec<&'a [TileToJudge]>,
    pub next_batch: AtomicUsize,
    pub sampled_a_suspect: AtomicBool,
    pub uncertified_tiles: Mutex<Vec<u64>>,
    /// It chooses the results of a formula that the CPU checks.
    pub seed: u64,
    pub progress: Progress<'a>,
}

/// One thread of a sweep.
pub struct BatchRunner<'a, 'own> {
    pub sweep: &'a SharedWork<'a>,
    pub workspace: &'own mut Workspace,
    pub stream: &'own Stream,
    pub tasks: &'own rayon::Scope<'a>,
}

impl BatchRunner<'_, '_> {
    pub fn work(mut self, failed: &AtomicBool) -> Result<Tally> {
        let sweep = self.sweep;
        let mut accumulator = Accumulator::new(sweep.counting, Purpose::Sweep);
        while let Some(tiles) =
            sweep.order.get(sweep.next_batch.fetch_add(1, Relaxed)).filter(|_| !failed.load(Relaxed))
        {
            self.judge(tiles, &mut accumulator)?;
            (sweep.progress)(tiles.iter().map(|tile| tile.inputs).sum());
        }
        accumulator.finish(self.workspace, self.stream)
    }

    /// Judges one batch. Each tile is counted by `accumulator`, or goes to the CPU.
    fn judge(&mut self, tiles: &[TileToJudge], accumulator: &mut Accumulator) -> Result<()> {
        let sweep = self.sweep;
        let screened = self.screen(tiles)?;
        let listed = Listed { list: screened.list, first_inputs: first_inputs(tiles), is_gapless: false, tiles: &[] };
        let mut to_count = Vec::new();
        for (place, (tile, certificate)) in tiles.iter().zip(&screened.certificates).enumerate() {
            let all_inputs = tile.first_input..tile.first_input + TILE_INPUTS;
            let is_certified = certificate.proves(tile.inputs, tile.digest);
            let would_flood = certificate.suspects > FEW_SUSPECTS && sweep.counting.is_flooded();
            let is_placed_apart = screened.placed_apart.iter().any(|input| all_inputs.contains(input));
            // The screen cannot tell whether the reference wrote a result that equals the poison.
            let may_lack_reference = certificate.poisoned > 0 && sweep.residents.against.is_some();
            if !is_certified || would_flood || is_placed_apart || may_lack_reference {
                locked(&sweep.uncertified_tiles).extend((!is_certified).then_some(tile.index));
                sweep.cpu_tiles.judge(self.tasks, tile.index, self.record(place, &screened)?, Wanted::Tally);
                continue;
            }
            formula::spot_check(sweep.counting.engine.judge.function, tile.first_input, certificate)?;
            let unjudged = self.unjudged(tile, place, certificate)?;
            let Certificate { suspects, checksum, .. } = *certificate;
            let own = (suspects > 0).then_some(ListedTile { place, inputs: all_inputs, suspects, checksum });
            let is_first_suspect = suspects > 0 && !sweep.sampled_a_suspect.swap(true, Relaxed);
            if tile.is_sampled || is_first_suspect {
                let of_gpu = self.count_apart(&Listed { tiles: own.as_slice(), ..listed }, unjudged)?;
                sweep.cpu_tiles.judge(self.tasks, tile.index, self.record(place, &screened)?, of_gpu);
            } else {
                to_count.extend(own);
                accumulator.take_in(unjudged);
            }
        }
        let listed = Listed { tiles: &to_count, ..listed };
        if accumulator.count(self.workspace, self.stream, &listed, sweep.shortlist)? == Candidates::TooMany {
            for ListedTile { place, .. } in &to_count {
                sweep.cpu_tiles.judge(self.tasks, tiles[*place].index, self.record(*place, &screened)?, Wanted::Rows);
            }
        }
        Ok(())
    }

    /// Copies the inputs of a certified tile that the screen left to the CPU.
    fn unjudged(&mut self, tile: &TileToJudge, place: usize, certificate: &Certificate) -> Result<ScreenedTile> {
        let Certificate { undecided, unconstrained, .. } = *certificate;
        let mut own = ScreenedTile { inputs: tile.inputs, unconstrained, undecided: Vec::new() };
        if undecided > 0 {
            let places = place * MOST_UNDECIDED..place * MOST_UNDECIDED + undecided as usize;
            let suspects = self.workspace.staging.read(self.stream, &self.workspace.undecided, places)?;
            let lanes = self.sweep.counting.lanes;
            own.undecided
                .extend(suspects.iter().map(|own| own.answered(tile.first_input + u64::from(own.offset), lanes)));
        }
        Ok(own)
    }

    /// Counts a sampled tile separately, for comparison with the CPU.
    ///
    /// Its candidates also go to the sweep's shortlist. A formula's rows are slow to judge one by one, so there the CPU's
    /// own rows are taken instead.
    fn count_apart(&mut self, listed: &Listed, tile: ScreenedTile) -> Result<Wanted> {
        let counting = self.sweep.counting;
        let is_formula = counting.kernels.basis == Basis::Enclosure;
        let shortlist = Mutex::new(if is_formula { counting.shortlist().closed() } else { counting.shortlist() });
        let mut accumulator = Accumulator::new(counting, Purpose::Sample);
        accumulator.take_in(tile);
        accumulator.count(self.workspace, self.stream, listed, &shortlist)?;
        let counted = accumulator.finish(self.workspace, self.stream)?;
        if is_formula {
            return Ok(Wanted::SameCounts(counted));
        }
        locked(self.sweep.shortlist).add(locked(&shortlist).candidates());
        Ok(Wanted::SameTally { counted, shortlist: Box::new(shortlist) })
    }
}
