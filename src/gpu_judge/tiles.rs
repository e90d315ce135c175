//! Judges the tiles of a sweep on the GPU. It groups them into batches, which several threads take from one queue.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use rayon::prelude::*;

use super::batches::{BatchRunner, SharedWork, TileToJudge};
use super::counting::Counting;
use super::cpu_tiles::CpuTiles;
use super::digests::{self, Digests};
use super::wire::BATCH_TILES;
use super::workspace::{Outputs, Workspace};
use super::{Basis, Kernels, Resident, random};
use crate::Result;
use crate::backend::cuda::{Cuda, Image};
use crate::backend::locked;
use crate::reference::Function;
use crate::reference::directed::TILE_INPUTS;
use crate::sweep::{Engine, PerSubject, Progress, Tally};

/// Up to this many random tiles of each sweep are judged by the CPU too. So is the first tile that has suspects.
const SAMPLED_TILES: usize = 3;

/// The judge of one function, ready to run.
pub struct GpuJudge {
    pub(super) cuda: &'static Cuda,
    pub(super) kernels: Kernels,
    pub(super) lanes: usize,
    pub digests: Digests,
    samples_tiles: bool,
}

pub struct Judged {
    pub tally: Tally,
    /// The indices of the tiles that the CPU had to judge, because their certificates did not hold.
    pub uncertified_tiles: Vec<u64>,
}

impl GpuJudge {
    /// `image` is of [`Kernels::build`], for the same basis, function and lanes.
    pub fn open(cuda: &'static Cuda, basis: Basis, function: Function, lanes: usize, image: &Image) -> Result<Self> {
        let kernels = Kernels::load(cuda, basis, image)?;
        Workspace::reserve(cuda)?;
        let digests = if basis == Basis::Prediction { digests::stored(function)? } else { Digests::new() };
        Ok(Self { cuda, kernels, lanes, digests, samples_tiles: true })
    }

    /// The same judge, but the CPU judges no tile a second time. So a test sees the GPU's own tally of a single tile.
    pub fn without_samples(self) -> Self {
        Self { samples_tiles: false, ..self }
    }

    /// Gives the same tally as [`Engine::run`]. The engine's sources must be `residents`.
    pub fn run(
        &self,
        engine: &Engine,
        residents: PerSubject<&dyn Resident>,
        tiles: Range<u64>,
        progress: Progress,
    ) -> Result<Judged> {
        let domain = engine.domain;
        let layouts = engine.run_layouts()?;
        let tiles = self.describe(engine, tiles)?;
        // The few tiles at the ends of a one-operand range are left to the CPU.
        let is_edge = |tile: &TileToJudge| domain.numbering().signature.arity == 1 && tile.inputs < TILE_INPUTS;
        let (edges, tiles): (Vec<_>, Vec<_>) = tiles.into_iter().partition(is_edge);
        let counting = Counting::new(self, engine);
        let shortlist = Mutex::new(counting.shortlist());
        let batches: Vec<&[TileToJudge]> = tiles.chunks(BATCH_TILES).collect();
        let mut order: Vec<&[TileToJudge]> = scattered(batches.len()).map(|place| batches[place]).collect();
        bring_samples_forward(&mut order);
        let cpu_tiles = CpuTiles::new(&counting, &layouts);
        let sweep = SharedWork {
            counting: &counting,
            residents,
            layouts: &layouts,
            shortlist: &shortlist,
            cpu_tiles: &cpu_tiles,
            order,
            next_batch: AtomicUsize::new(0),
            sampled_a_suspect: AtomicBool::new(!self.samples_tiles),
            uncertified_tiles: Mutex::default(),
            seed: random(),
            progress,
        };
        let mut parts = rayon::in_place_scope(|tasks| {
            Workspace::with_all(self.cuda, |workspace, stream, failed| {
                if residents.against.is_some() && workspace.outputs.against.is_none() {
                    workspace.outputs.against = Some(Outputs::new(self.cuda)?);
                }
                BatchRunner { sweep: &sweep, workspace, stream, tasks }.work(failed)
            })
        })?;
        let uncertified_tiles = std::mem::take(&mut *locked(&sweep.uncertified_tiles));
        parts.extend(cpu_tiles.finish()?);
        let edges = edges.iter().map(|edge| engine.run_with(&layouts, edge.index..edge.index + 1, progress));
        parts.extend(edges.collect::<Result<Vec<_>>>()?);
        Ok(Judged { tally: counting.with_rows(parts, shortlist)?, uncertified_tiles })
    }

    fn describe(&self, engine: &Engine, tiles: Range<u64>) -> Result<Vec<TileToJudge>> {
        let domain = engine.domain;
        let sampled = [(); SAMPLED_TILES].map(|()| tiles.start + random() % (tiles.end - tiles.start).max(1));
        let describe = |index: u64| {
            let first_input = domain.tile(index).start;
            let stored =
                if self.kernels.basis != Basis::Prediction { Some(0) } else { self.digests.get(&first_input).copied() };
            Ok(TileToJudge {
                index,
                first_input,
                inputs: domain.count_in(&(index..index + 1)),
                digest: stored.map_or_else(|| digests::of_tile(engine.judge.function, first_input), Ok)?,
                is_sampled: self.samples_tiles && sampled.contains(&index),
            })
        };
        tiles.into_par_iter().map(describe).collect()
    }
}

/// Sampled tiles come early, so that the CPU judges them while the GPU is busy with the rest. They come some batches
/// apart, since each holds up its thread.
fn bring_samples_forward(order: &mut [&[TileToJudge]]) {
    const APART: usize = 16;
    let mut place = APART;
    for later in APART..order.len() {
        if later >= place && order[later].iter().any(|tile| tile.is_sampled) {
            order.swap(place, later);
            place += APART;
        }
    }
}

/// The numbers below `count`, in bit-reversed order. Errors often grow with the input, so this order meets large ones
/// early. That raises the thresholds, and later batches return few candidates.
pub(super) fn scattered(count: usize) -> impl Iterator<Item = usize> {
    let mut places: Vec<usize> = (0..count).collect();
    places.sort_unstable_by_key(|place| place.reverse_bits());
    places.into_iter()
}
