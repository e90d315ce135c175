//! One thread's work in a sweep: it runs the subject on a batch, screens the results, and counts the suspects. A tile
//! that the GPU cannot settle is copied to the host, where the CPU judges it.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::accumulator::{Accumulator, Candidates, Listed, ListedTile, Purpose, ScreenedTile};
use super::counting::Counting;
use super::cpu_tiles::{CpuTiles, Wanted};
use super::shortlist::Shortlist;
use super::wire::*;
use super::workspace::{Workspace, warp_for_each_piece};
use super::{Batch, Resident, formula};
use crate::backend::cuda::{DeviceBuffer, Grid, Stream};
use crate::backend::locked;
use crate::reference::directed::TILE_INPUTS;
use crate::reference::{Width, poison};
use crate::sweep::{Answer, OtherLayouts, Progress, Recording, Tally};
use crate::{Error, Result};

const TILE_CELLS: usize = TILE_INPUTS as usize;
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
    pub resident: &'a dyn Resident,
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

/// What the screen kernel found in a batch. The results and the list of suspects are still in the workspace.
struct Screened {
    certificates: Vec<Certificate>,
    overran: Vec<u64>,
    /// The inputs whose result differed in another placement, such as another array layout. The CPU judges their tiles.
    disagreeing: Vec<u64>,
    /// Whether the subject was run a second time, over another fill.
    ran_again: bool,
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
        let placed_apart = [&screened.disagreeing[..], &screened.overran].concat();

        let listed = Listed {
            list: self.list(screened.ran_again),
            first_inputs: first_inputs(tiles),
            is_gapless: false,
            tiles: &[],
        };
        let mut to_count = Vec::new();
        for (place, (tile, certificate)) in tiles.iter().zip(&screened.certificates).enumerate() {
            let all_inputs = tile.first_input..tile.first_input + TILE_INPUTS;
            let is_certified = certificate.proves(tile.inputs, tile.digest);
            let would_flood = certificate.suspects > FEW_SUSPECTS && sweep.counting.is_flooded();
            if !is_certified || would_flood || placed_apart.iter().any(|input| all_inputs.contains(input)) {
                locked(&sweep.uncertified_tiles).extend((!is_certified).then_some(tile.index));
                sweep.cpu_tiles.judge(self.tasks, self.record(tile, place, &screened)?, Wanted::Tally);
                continue;
            }
            formula::spot_check(sweep.counting.engine.judge.function, tile.first_input, certificate)?;
            let unjudged = self.unjudged(tile, place, certificate)?;
            let Certificate { suspects, checksum, .. } = *certificate;
            let own = (suspects > 0).then_some(ListedTile { place, inputs: all_inputs, suspects, checksum });
            let is_first_suspect = suspects > 0 && !sweep.sampled_a_suspect.swap(true, Relaxed);
            if tile.is_sampled || is_first_suspect {
                let of_gpu = self.count_apart(&Listed { tiles: own.as_slice(), ..listed }, unjudged)?;
                sweep.cpu_tiles.judge(self.tasks, self.record(tile, place, &screened)?, of_gpu);
            } else {
                to_count.extend(own);
                accumulator.take_in(unjudged);
            }
        }
        let listed = Listed { tiles: &to_count, ..listed };
        if accumulator.count(self.workspace, self.stream, &listed, sweep.shortlist)? == Candidates::TooMany {
            for ListedTile { place, inputs, .. } in &to_count {
                locked(sweep.shortlist).forget(inputs);
                sweep.cpu_tiles.judge(self.tasks, self.record(&tiles[*place], *place, &screened)?, Wanted::Rows);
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
        let is_formula = counting.kernels.settle.is_some();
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

    /// Runs the subject and the screen. The output is first filled with a poison value, and a result that equals it may
    /// be real or unwritten. A second run with another fill tells which. The first run's results are the ones judged.
    fn screen(&mut self, tiles: &[TileToJudge]) -> Result<Screened> {
        let fill = poison(self.sweep.counting.engine.judge.function.to);
        let overran = self.compute(tiles, &self.workspace.results, fill)?;
        let gathered = self.start_gathering(tiles)?;
        let mut certificates = self.certify(tiles, false)?;
        let layouts = &self.sweep.layouts.subject;
        let results = gathered.into_iter().zip(self.workspace.gathered.as_slice());
        let disagreeing = results.filter(|&(index, &got)| !layouts.agrees(index, Answer::Written(got)));
        let disagreeing = disagreeing.map(|(index, _)| layouts.inputs[index]).collect();
        let ran_again = certificates.iter().any(|certificate| certificate.poisoned > 0);
        if ran_again {
            self.compute(tiles, &self.workspace.again, !fill)?;
            certificates = self.certify(tiles, true)?;
        }
        Ok(Screened { certificates, overran, disagreeing, ran_again })
    }

    fn compute(&self, tiles: &[TileToJudge], out: &DeviceBuffer<u32>, fill: u32) -> Result<Vec<u64>> {
        let indices: Vec<u64> = tiles.iter().map(|tile| tile.index).collect();
        let domain = self.sweep.counting.engine.domain;
        let batch = Batch { stream: self.stream, domain, tiles: &indices, is_ranged: is_ranged(tiles), out, fill };
        self.sweep.resident.compute(&batch)
    }

    fn list(&self, ran_again: bool) -> SuspectList {
        self.workspace.list(ran_again || self.sweep.counting.lanes > 1 || self.width() == Width::U32)
    }

    fn width(&self) -> Width {
        self.sweep.counting.engine.judge.function.width()
    }

    fn certify(&mut self, tiles: &[TileToJudge], ran_again: bool) -> Result<Vec<Certificate>> {
        let Counting { kernels, engine, .. } = self.sweep.counting;
        let params = ScreenParams {
            first_inputs: first_inputs(tiles),
            results: self.workspace.results.address(),
            again: if ran_again { self.workspace.again.address() } else { 0 },
            list: self.list(ran_again),
            piece_counts: self.workspace.piece_counts.address(),
            certificates: self.workspace.certificates.address(),
            range: Axes::of(engine.domain),
            is_ranged: is_ranged(tiles).into(),
            zero_any: engine.judge.rule.zero_any.into(),
            seed: self.sweep.seed,
            undecided: self.workspace.undecided.address(),
        };
        self.stream.fill_bytes(&self.workspace.certificates, 0)?;
        for kernel in std::iter::once(&kernels.screen).chain(&kernels.settle) {
            // SAFETY: the params mirror the kernel's struct, every buffer holds a whole batch, and the workspace outlives the stream.
            unsafe { self.stream.launch(kernel, warp_for_each_piece(tiles.len() * TILE_CELLS), &params)? };
        }
        Ok(self.workspace.staging.read(self.stream, &self.workspace.certificates, 0..tiles.len())?.to_vec())
    }

    /// Starts copying to pinned memory the results of the inputs that were also run in other placements. They are ready
    /// after the stream's next wait. Gives those inputs' indices in [`LayoutResults::inputs`].
    fn start_gathering(&mut self, tiles: &[TileToJudge]) -> Result<Vec<usize>> {
        let layouts = &self.sweep.layouts.subject;
        let mut indices = Vec::new();
        for (tile, start) in tiles.iter().zip((0..).step_by(TILE_CELLS)) {
            for index in layouts.indices(&(tile.first_input..tile.first_input + TILE_INPUTS)) {
                self.workspace.gathered.as_mut_slice()[indices.len()] =
                    start + (layouts.inputs[index] - tile.first_input) as u32;
                indices.push(index);
            }
        }
        if !indices.is_empty() {
            let count = indices.len() as u64;
            let params = GatherParams {
                results: self.workspace.results.address(),
                places: self.workspace.gathered.address(),
                count,
            };
            let grid = Grid { blocks: count.div_ceil(BLOCK_THREADS.into()) as u32, threads: BLOCK_THREADS };
            // SAFETY: the params mirror the kernel's struct, and each place lies in the batch. The places are not borrowed
            // again before `certify` has waited, or the stream has been dropped.
            unsafe { self.stream.launch(&self.sweep.counting.kernels.gather, grid, &params)? };
        }
        Ok(indices)
    }

    /// Copies a tile's results to the host.
    fn record(&mut self, tile: &TileToJudge, place: usize, screened: &Screened) -> Result<Recording> {
        let words = |cells: usize| cells * self.width().bytes() / size_of::<u32>();
        let [lane_words, tile_words] = [BATCH_INPUTS, TILE_CELLS].map(words);
        let Workspace { results, again, staging, .. } = &mut *self.workspace;
        let mut lanes_of = |buffer: &DeviceBuffer<u32>| -> Result<Vec<u32>> {
            let mut cells: Vec<u32> = Vec::new();
            for lane in 0..self.sweep.counting.lanes {
                let first_word = lane * lane_words + place * tile_words;
                let own = staging.read(self.stream, buffer, first_word..first_word + tile_words)?;
                // A lane that repeats the first is left out.
                if cells != own {
                    cells.extend_from_slice(own);
                }
            }
            Ok::<_, Error>(cells)
        };
        let cells = lanes_of(results)?;
        let again = screened.ran_again.then(|| lanes_of(again)).transpose()?;
        Ok(Recording { tile: tile.index, cells, again, overran: screened.overran.clone() })
    }
}

fn first_inputs(tiles: &[TileToJudge]) -> [u64; BATCH_TILES] {
    std::array::from_fn(|place| tiles.get(place).map_or(0, |tile| tile.first_input))
}

fn is_ranged(tiles: &[TileToJudge]) -> bool {
    tiles.iter().any(|tile| tile.inputs < TILE_INPUTS)
}
