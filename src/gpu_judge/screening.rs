//! Runs the subjects on a batch, screens their results, and copies those of a tile to the host.

use super::Batch;
use super::batches::{BatchRunner, TileToJudge};
use super::counting::Counting;
use super::wire::*;
use super::workspace::{Outputs, Workspace, warp_for_each_piece};
use crate::backend::cuda::{DeviceBuffer, Grid, Kernel};
use crate::reference::directed::TILE_INPUTS;
use crate::reference::{Width, poison};
use crate::sweep::{Answer, LayoutResults, PerSubject, Recording};
use crate::{Error, Result};

const TILE_CELLS: usize = TILE_INPUTS as usize;

/// What the screen kernel found in a batch. The results and the list of suspects are still in the workspace.
pub struct Screened {
    pub certificates: Vec<Certificate>,
    pub list: SuspectList,
    /// The inputs at which a subject wrote beyond an array, or gave another result in another layout. The CPU judges
    /// their tiles.
    pub placed_apart: Vec<u64>,
    overran: PerSubject<Vec<u64>>,
    /// Whether the subjects were run a second time, over another fill.
    ran_again: bool,
}

impl BatchRunner<'_, '_> {
    /// The output is first filled with a poison value, and a result that equals it may be real or unwritten. A second run
    /// with another fill tells which. The first run's results are the ones judged.
    pub(super) fn screen(&mut self, tiles: &[TileToJudge]) -> Result<Screened> {
        let layouts = self.sweep.layouts;
        let fill = poison(self.sweep.counting.engine.judge.function.to);
        let overran = self.compute(tiles, |outputs| &outputs.results, fill)?;
        let mut placed_apart: Vec<u64> = overran.iter().flatten().copied().collect();
        if let Some((outputs, layouts)) = self.workspace.outputs.against.as_ref().zip(layouts.against.as_ref()) {
            let gathered = self.start_gathering(tiles, outputs.results.address(), layouts)?;
            if !gathered.is_empty() {
                self.stream.wait()?;
                placed_apart.extend(self.disagreeing(gathered, layouts));
            }
        }
        let gathered =
            self.start_gathering(tiles, self.workspace.outputs.subject.results.address(), &layouts.subject)?;
        let mut certificates = self.certify(tiles, false)?;
        placed_apart.extend(self.disagreeing(gathered, &layouts.subject));
        let ran_again = certificates.iter().any(|certificate| certificate.poisoned > 0);
        if ran_again {
            self.compute(tiles, |outputs| &outputs.again, !fill)?;
            certificates = self.certify(tiles, true)?;
        }
        Ok(Screened { certificates, list: self.list(ran_again), placed_apart, overran, ran_again })
    }

    /// Gives the inputs at which each subject wrote beyond an array.
    fn compute(
        &self,
        tiles: &[TileToJudge],
        out: fn(&Outputs) -> &DeviceBuffer<u32>,
        fill: u32,
    ) -> Result<PerSubject<Vec<u64>>> {
        let indices: Vec<u64> = tiles.iter().map(|tile| tile.index).collect();
        let domain = self.sweep.counting.engine.domain;
        let batch =
            |out| Batch { stream: self.stream, domain, tiles: &indices, is_ranged: is_ranged(tiles), out, fill };
        let sides = self.sweep.residents.with(&self.workspace.outputs, |&resident, outputs| (resident, out(outputs)));
        sides.try_map(|&(resident, out)| resident.compute(&batch(out)))
    }

    fn list(&self, ran_again: bool) -> SuspectList {
        self.workspace.list(ran_again || self.sweep.counting.lanes > 1 || self.width() == Width::U32)
    }

    fn width(&self) -> Width {
        self.sweep.counting.engine.judge.function.width()
    }

    fn certify(&mut self, tiles: &[TileToJudge], ran_again: bool) -> Result<Vec<Certificate>> {
        let Counting { kernels, engine, .. } = self.sweep.counting;
        let PerSubject { subject, against } = &self.workspace.outputs;
        let params = ScreenParams {
            first_inputs: first_inputs(tiles),
            results: subject.results.address(),
            again: if ran_again { subject.again.address() } else { 0 },
            against: against.as_ref().map_or(0, |outputs| outputs.results.address()),
            list: self.list(ran_again),
            piece_counts: self.workspace.piece_counts.address(),
            certificates: self.workspace.certificates.address(),
            range: Axes::of(engine.domain),
            is_ranged: is_ranged(tiles).into(),
            nan_bits: engine.judge.rule.nan_bits.into(),
            zero_any: engine.judge.rule.zero_any.into(),
            is_screened: 0,
            seed: self.sweep.seed,
            undecided: self.workspace.undecided.address(),
        };
        self.stream.fill_bytes(&self.workspace.certificates, 0)?;
        let launch = |kernel: &Kernel, params: ScreenParams| {
            // SAFETY: the params mirror the kernel's struct, every buffer holds a whole batch, and the workspace outlives the stream.
            unsafe { self.stream.launch(kernel, warp_for_each_piece(tiles.len() * TILE_CELLS), &params) }
        };
        kernels.refine.iter().try_for_each(|refine| launch(refine, params))?;
        launch(&kernels.screen, params)?;
        let afterwards = ScreenParams { is_screened: 1, ..params };
        kernels.refine.iter().try_for_each(|refine| launch(refine, afterwards))?;
        Ok(self.workspace.staging.read(self.stream, &self.workspace.certificates, 0..tiles.len())?.to_vec())
    }

    /// Starts copying to pinned memory the results of the inputs that were also run in other placements. They are ready
    /// after the stream's next wait. Gives those inputs' indices in [`LayoutResults::inputs`]. `results` is the
    /// address of the batch's.
    fn start_gathering(&mut self, tiles: &[TileToJudge], results: u64, layouts: &LayoutResults) -> Result<Vec<usize>> {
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
            let params = GatherParams { results, places: self.workspace.gathered.address(), count };
            let grid = Grid { blocks: count.div_ceil(BLOCK_THREADS.into()) as u32, threads: BLOCK_THREADS };
            // SAFETY: the params mirror the kernel's struct, and each place lies in the batch. The places are not borrowed
            // again before the stream has been waited for, or dropped.
            unsafe { self.stream.launch(&self.sweep.counting.kernels.gather, grid, &params)? };
        }
        Ok(indices)
    }

    /// Those of the gathered inputs that have another result in some other layout.
    fn disagreeing(&self, gathered: Vec<usize>, layouts: &LayoutResults) -> Vec<u64> {
        let results = gathered.into_iter().zip(self.workspace.gathered.as_slice());
        let disagreeing = results.filter(|&(index, &got)| !layouts.agrees(index, Answer::Written(got)));
        disagreeing.map(|(index, _)| layouts.inputs[index]).collect()
    }

    /// Copies a tile's results to the host.
    pub(super) fn record(&mut self, place: usize, screened: &Screened) -> Result<PerSubject<Recording>> {
        let words = |cells: usize| cells * self.width().bytes() / size_of::<u32>();
        let [lane_words, tile_words] = [BATCH_INPUTS, TILE_CELLS].map(words);
        let Workspace { outputs, staging, .. } = &mut *self.workspace;
        let mut lanes_of = |buffer: &DeviceBuffer<u32>, lanes: usize| -> Result<Vec<u32>> {
            let mut cells: Vec<u32> = Vec::new();
            for lane in 0..lanes {
                let first_word = lane * lane_words + place * tile_words;
                let own = staging.read(self.stream, buffer, first_word..first_word + tile_words)?;
                // A lane that repeats the first is left out.
                if cells != own {
                    cells.extend_from_slice(own);
                }
            }
            Ok(cells)
        };
        let mut recording = |Outputs { results, again }: &Outputs, overran: &Vec<u64>, lanes: usize| {
            let cells = lanes_of(results, lanes)?;
            let again = screened.ran_again.then(|| lanes_of(again, lanes)).transpose()?;
            Ok::<_, Error>(Recording { cells, again, overran: overran.clone() })
        };
        let subject = recording(&outputs.subject, &screened.overran.subject, self.sweep.counting.lanes)?;
        let against = outputs.against.as_ref().zip(screened.overran.against.as_ref());
        Ok(PerSubject {
            subject,
            against: against.map(|(outputs, overran)| recording(outputs, overran, 1)).transpose()?,
        })
    }
}

pub fn first_inputs(tiles: &[TileToJudge]) -> [u64; BATCH_TILES] {
    std::array::from_fn(|place| tiles.get(place).map_or(0, |tile| tile.first_input))
}

fn is_ranged(tiles: &[TileToJudge]) -> bool {
    tiles.iter().any(|tile| tile.inputs < TILE_INPUTS)
}
