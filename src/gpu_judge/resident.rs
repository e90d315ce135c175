//! What a subject must do to be judged on the GPU.

use std::ops::Range;

use crate::backend::cuda::{Attribute, Cuda, DeviceBuffer, Stream};
use crate::sweep::arrays::Arguments;
use crate::sweep::shaped::{Shape, ShapedSubject};
use crate::sweep::{Domain, Source};
use crate::{Error, Result};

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

/// The process that a subject runs in.
#[derive(Clone, Copy)]
pub enum Process {
    Own,
    /// It is another process, which uses the GPU that `--gpu` names.
    SameGpu,
    OtherGpu,
}

impl Process {
    /// Fails if a subject there cannot share the GPU with the judge. Each process needs a context on it.
    pub(super) fn check_reach(self, cuda: &'static Cuda) -> Result<()> {
        const SHARED: i32 = 0;
        let why = match self {
            Self::OtherGpu => "--device and --gpu name different GPUs",
            Self::SameGpu if cuda.gpu()?.attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)? != SHARED => {
                "its compute mode lets only one process use it"
            }
            _ => return Ok(()),
        };
        Err(Error::Unavailable(format!("the GPU cannot judge, since {why}")))
    }
}

/// A subject that can leave its results on the GPU. Its placements are its lanes.
pub trait Resident: Source {
    fn process(&self) -> Process {
        Process::Own
    }

    /// Computes a batch, so that its results are there for the next work on its stream. Gives the inputs at those ends of
    /// an array beyond which the subject wrote.
    fn compute(&self, batch: &Batch) -> Result<Vec<u64>>;
}

/// Some tiles whose results are wanted.
pub struct Batch<'a> {
    pub stream: &'a Stream,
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

/// A subject that can leave the result of a matrix product on the GPU.
pub trait ResidentProduct: ShapedSubject {
    fn process(&self) -> Process {
        Process::Own
    }

    /// Calls it once, and waits. The last of the arguments has only the guards of the result.
    fn call_resident(&self, arguments: &mut Arguments, shape: &Shape, result: &ResidentResult) -> Result<()>;
}

/// Where the result of a product goes.
pub struct ResidentResult<'a> {
    pub buffer: &'a DeviceBuffer<u32>,
    /// The buffer has room for a guard on each side of these.
    pub bytes: Range<usize>,
    /// What each word must hold if the subject does not write it.
    pub fill: u32,
}
