//! Leaves a kernel's results on the GPU, for the judge there.

use super::KernelSource;
use super::source::Params;
use crate::Result;
use crate::gpu_judge::{Axes, BATCH_INPUTS, Batch, Resident};
use crate::reference::directed::TILE_INPUTS;

impl Resident for KernelSource {
    /// Tiles that follow one another share a launch. Our own kernel stores the results, so nothing can be overrun.
    fn compute(&self, batch: &Batch) -> Result<Vec<u64>> {
        // A cell holds one result. A packed subject has two lanes, and each has its own run of cells.
        let cell_bytes = self.width.bytes();
        let lane_bytes = BATCH_INPUTS * cell_bytes;
        let used_bytes = (self.lanes - 1) * lane_bytes + batch.tiles.len() * TILE_INPUTS as usize * cell_bytes;
        batch.stream.fill(batch.out, used_bytes / size_of::<u32>(), batch.fill)?;

        let first_inputs: Vec<u64> = batch.tiles.iter().map(|&tile| batch.domain.tile(tile).start).collect();
        let mut out = batch.out.address();
        for run in first_inputs.chunk_by(|earlier, later| later - earlier == TILE_INPUTS) {
            let count = run.len() * TILE_INPUTS as usize;
            let params = Params {
                out,
                first: run[0],
                count: count as u32,
                lanes: self.lanes as u32,
                second_lane: out + lane_bytes as u64,
                lanes_agree: 0,
                is_ranged: batch.is_ranged.into(),
                range: Axes::of(batch.domain),
            };
            // SAFETY: the kernel writes only what has just been filled, and the judge keeps the buffer until the stream is idle.
            unsafe { self.launch(batch.stream, &params)? };
            out += (count * cell_bytes) as u64;
        }
        Ok(Vec::new())
    }
}
