//! Runs a launcher on guarded arrays, one job at a time.
//!
//! The operands are ready before each call, and the whole GPU is waited for after it. So the results never depend on
//! which stream the launcher uses. Whether it keeps to the one that it is given is checked apart, once.

use std::sync::Mutex;

use super::arrays::{GuardedArrays, Job, Params};
use super::huge::HugeArrays;
use super::launcher::Launcher;
use super::stream_check::{Watched, check_stream};
use crate::backend::cuda::{Cuda, Image, Stream};
use crate::backend::locked;
use crate::reference::Function;
use crate::sweep::arrays::{Huge, Overrun};
use crate::{Error, Result};

/// The two fills of an output of bytes.
const BYTE_FILLS: [u32; 2] = [0x1a, 0xe5];

pub struct LaunchRunner {
    pub cuda: &'static Cuda,
    pub function: Function,
    pub launcher: Launcher,
    /// The kernels of [`GuardedArrays`].
    image: Image,
    /// It is `None` until the first job is done. The lock also keeps the launcher to one thread at a time.
    buffers: Mutex<Option<GuardedArrays>>,
}

impl LaunchRunner {
    pub fn new(cuda: &'static Cuda, function: Function, launcher: Launcher, image: Image) -> Self {
        Self { cuda, function, launcher, image, buffers: Mutex::default() }
    }

    /// Fills the job's cells, and gives what each call overran. `layout` is the name to use in an error.
    ///
    /// # Safety
    /// The job's cells must have room for every result.
    pub unsafe fn run(&self, job: &Job, layout: &str, stream: &Stream) -> Result<Vec<Overrun>> {
        let mut kept = locked(&self.buffers);
        let is_first = kept.is_none();
        let mut buffers =
            kept.take().map_or_else(|| GuardedArrays::load(self.cuda.gpu()?, self.function, &self.image), Ok)?;
        let mut params = buffers.begin(job, stream)?;
        let fills = if self.function.result_bytes() == 1 { &BYTE_FILLS[..] } else { &[job.fill] };
        let mut overruns = Vec::new();
        for (run, &fill) in (0..).zip(fills) {
            params.out_fill = fill;
            params.is_second_run = run;
            buffers.lay_out(&params, job.calls(), stream)?;
            let called = self.call_all(&buffers, &params, job, stream);
            called.map_err(|error| in_layout(error, job.geometry.length, layout))?;
            // SAFETY: the caller vouches for the cells.
            overruns = unsafe { buffers.read_back(&params, job.calls(), stream)? };
        }
        if is_first && self.launcher.takes_stream {
            self.check_stream(&buffers, &params, job.geometry.length, stream)?;
        }
        *kept = Some(buffers);
        Ok(overruns)
    }

    /// Makes the one call of the layout `huge`, and gives the extremes of its results.
    pub fn run_huge(&self, inputs: &[u64], huge: Huge, fill: u32) -> Result<Vec<u32>> {
        let _one_thread = locked(&self.buffers);
        let gpu = self.cuda.gpu()?;
        let stream = gpu.stream()?;
        let arrays = HugeArrays::lay_out(gpu, self.function, &self.image, inputs, huge, fill)?;
        // SAFETY: each array has this length, and the GPU is waited for whether or not the call fails.
        let called = unsafe { self.launcher.call(&arrays.addresses(), huge.length(), &stream) };
        called.and(gpu.wait()).map_err(|error| in_layout(error, huge.length(), "huge"))?;
        arrays.extremes()
    }

    fn call_all(&self, buffers: &GuardedArrays, params: &Params, job: &Job, stream: &Stream) -> Result<()> {
        // SAFETY: each array has this length, and the GPU is waited for whether or not a call fails.
        let call = |call| unsafe { self.launcher.call(&buffers.arrays(params, call), job.geometry.length, stream) };
        let called = (0..job.calls()).try_for_each(call);
        let waited = self.cuda.gpu()?.wait();
        called.and(waited)
    }

    fn check_stream(&self, buffers: &GuardedArrays, params: &Params, length: usize, stream: &Stream) -> Result<()> {
        let arrays = buffers.arrays(params, 0);
        let start = arrays[arrays.len() - 1];
        let out = Watched { name: "out", addresses: start..start + (length * self.function.result_bytes()) as u64 };
        buffers.lay_out(params, 1, stream)?;
        // SAFETY: the arrays have this length, and lie in the buffers, which are borrowed until the check has returned.
        unsafe { check_stream(self.cuda.gpu()?, stream, &[out], || self.launcher.call(&arrays, length, stream)) }
    }
}

pub fn in_layout(error: Error, length: usize, layout: &str) -> Error {
    let cause = match error {
        Error::Cuda { cause, .. } => cause,
        other => return other,
    };
    let place =
        if layout == "whole" { String::new() } else { format!(", in the layout `{layout}` (--layouts chooses them)") };
    Error::Unfinished(format!("the launcher failed with n = {length}{place}: {cause}"))
}
