//! What a subject must do to be judged on the GPU.

use crate::Result;
use crate::backend::cuda::{Cuda, DeviceBuffer, Stream};
use crate::sweep::{Domain, Source};

/// Where a subject leaves its results.
#[derive(Clone, Copy)]
pub enum Residence {
    Host,
    /// On the GPU, where the judge can read this many results for each input.
    Gpu {
        lanes: usize,
    },
    /// On the GPU, but the judge cannot take them, for this reason.
    Unreachable(&'static str),
}

/// A subject that can leave its results on the GPU.
pub trait Resident: Send + Sync {
    /// The same subject, for inputs that are judged on the CPU. Its placements are its lanes.
    fn source(&self) -> &dyn Source;

    /// Fails if it is known that the subject cannot share this GPU with the judge.
    fn check_reach(&self, _cuda: &'static Cuda) -> Result<()> {
        Ok(())
    }

    /// Computes a batch, so that its results are there for the next work on `stream`. Gives the inputs at those ends of
    /// an array beyond which the subject wrote.
    fn compute(&self, stream: &Stream, batch: &Batch) -> Result<Vec<u64>>;
}

/// Some tiles whose results are wanted.
pub struct Batch<'a> {
    pub domain: &'a Domain,
    /// The indices of the tiles, in rising order. Those of a one-operand function are wholly in range.
    pub tiles: &'a [u64],
    /// Whether some of their inputs are out of range. The user's code must not see those, and their cells are not read.
    pub is_ranged: bool,
    /// It takes a cell of the function's width for each input, tile after tile. The second lane's begin after
    /// [`BATCH_INPUTS`](super::BATCH_INPUTS) cells.
    pub out: &'a DeviceBuffer<u32>,
    /// What a cell must hold if the subject does not write it.
    pub fill: u32,
}
