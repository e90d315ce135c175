//! The arrays of some calls in the GPU's memory, between their guards. The kernels are in `kernels/arrays.cu`.

use bytemuck::{Pod, Zeroable};

use crate::Result;
use crate::backend::Launch;
use crate::backend::cuda::{Build, DeviceBuffer, Gpu, Grid, HostBuffer, Image, Kernel, Stream};
use crate::gpu_judge::Axes;
use crate::reference::Function;
use crate::subject::cuda::{build_of, include_lines, users_code};
use crate::subject::expression::{Expression, Operands};
use crate::subject::{GpuOptions, Opening, Options};
use crate::sweep::arrays::{Geometry, MAX_LENGTH, Overrun};

/// The most calls, and the most runs of inputs, that one job may have.
pub const MAX_CALLS: usize = 4096;
pub const MAX_RUNS: usize = MAX_LENGTH;
/// The least guard on each side of an array, in elements. Rows start at a multiple of it.
const GUARD: usize = 256;
/// Spare memory around each buffer, so that an overrun that goes on past the guards harms nothing else.
const SLACK_BYTES: usize = 4 << 20;
const BLOCK_THREADS: usize = 256;
const THREAD_ELEMENTS: usize = 8;
/// The output's place among the four buffers.
const OUT: usize = 3;

/// Some calls of one geometry, and the inputs that fill their arrays one after another.
pub struct Job<'a> {
    /// The first input of each run of consecutive inputs.
    pub starts: &'a [u64],
    /// The length of each run, which is a power of two.
    pub run_length: usize,
    pub geometry: Geometry,
    pub narrowing: Option<Narrowing>,
    /// The address of a cell for each input, on the GPU.
    pub cells: u64,
    /// What the cell of an unwritten result gets.
    pub fill: u32,
}

/// Keeps inputs that are out of range from the subject.
#[derive(Clone, Copy)]
pub struct Narrowing {
    pub range: Axes,
    /// An input in the range, which takes their places.
    pub stand_in: u64,
}

/// `ulpsweep_arrays::Params`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Params {
    /// The addresses of the buffers of a, b, c and out.
    buffers: [u64; 4],
    /// The elements of each buffer's rows that come before the array.
    leads: [u32; 4],
    starts: u64,
    cells: u64,
    /// Two flags for each call, which tell of a write before an array and of one after it.
    overruns: u64,
    stand_in: u64,
    is_ranged: u32,
    run_bits: u32,
    length: u32,
    /// The elements from one row to the next.
    pitch: u32,
    blocks_per_row: u32,
    /// What the output holds before the call.
    pub out_fill: u32,
    cell_fill: u32,
    pub is_second_run: u32,
    range: Axes,
}

pub struct GuardedArrays {
    gpu: &'static Gpu,
    function: Function,
    lay_out: Kernel,
    read_back: Kernel,
    /// It holds all four buffers, and grows with the jobs.
    room: DeviceBuffer<u8>,
    starts: DeviceBuffer<u64>,
    overruns: HostBuffer<[u32; 2]>,
}

impl Job<'_> {
    pub fn calls(&self) -> usize {
        self.starts.len() * self.run_length / self.geometry.length
    }
}

impl GuardedArrays {
    /// The kernels take the subject's architecture, and none of its flags.
    pub fn build(opening: Opening) -> Result<Build> {
        let function = opening.function;
        let expression = Expression { function, operands: Operands::Native, text: "0.0f".into() };
        let includes = include_lines(function.signature(), false);
        // A launch mode can only be meant for the other side of the sweep.
        let gpu = GpuOptions { launch: Launch::Host, ..opening.options.gpu.clone() };
        let options = Options { gpu, ..Options::default() };
        let mut build = build_of(&expression, includes, Some(Vec::new()), Opening { options: &options, ..opening })?;
        build.name = format!("the arrays of {function}");
        build.source += include_str!("../../../../kernels/arrays.cu");
        build.source += include_str!("../../../../kernels/huge.cu");
        build.options.push(format!("-DULPSWEEP_THREAD_ELEMENTS={THREAD_ELEMENTS}"));
        // NVRTC takes a generic lambda for host code otherwise.
        build.options.push(users_code::ALL_ON_DEVICE.into());
        Ok(build)
    }

    /// `image` is of [`GuardedArrays::build`], for the same function.
    pub fn load(gpu: &'static Gpu, function: Function, image: &Image) -> Result<Self> {
        let program = gpu.load(image)?;
        Ok(Self {
            gpu,
            function,
            lay_out: program.kernel("ulpsweep_lay_out")?,
            read_back: program.kernel("ulpsweep_read_back")?,
            room: gpu.device_buffer(0)?,
            starts: gpu.device_buffer(MAX_RUNS)?,
            overruns: gpu.pinned_buffer(MAX_CALLS)?,
        })
    }

    /// Makes room for a job, and gives the parameters that the other methods take until the next one.
    pub fn begin(&mut self, job: &Job, stream: &Stream) -> Result<Params> {
        assert!(job.calls() <= MAX_CALLS && job.run_length.is_power_of_two());
        let Geometry { length, offsets: [a, b, c, ..], out_offset, .. } = job.geometry;
        let leads = [a, b, c, out_offset].map(|offset| GUARD + offset);
        let pitch = (leads.into_iter().fold(0, usize::max) + length + GUARD).next_multiple_of(GUARD);
        let mut buffers = [0; 4];
        let mut bytes = SLACK_BYTES;
        for buffer in self.used() {
            buffers[buffer] = bytes as u64;
            bytes += job.calls() * pitch * self.element_bytes(buffer) + SLACK_BYTES;
        }
        if self.room.elements() < bytes {
            self.room = self.gpu.device_buffer(bytes)?;
        }
        self.overruns.as_mut_slice()[..job.calls()].fill([0; 2]);
        stream.upload(&self.starts, job.starts)?;
        Ok(Params {
            buffers: buffers.map(|offset| self.room.address() + offset),
            leads: leads.map(|lead| lead as u32),
            starts: self.starts.address(),
            cells: job.cells,
            overruns: self.overruns.address(),
            stand_in: job.narrowing.map_or(0, |narrowing| narrowing.stand_in),
            is_ranged: job.narrowing.is_some().into(),
            run_bits: job.run_length.ilog2(),
            length: length as u32,
            pitch: pitch as u32,
            blocks_per_row: pitch.div_ceil(BLOCK_THREADS * THREAD_ELEMENTS) as u32,
            out_fill: job.fill,
            cell_fill: job.fill,
            is_second_run: 0,
            range: job.narrowing.map_or(Axes::zeroed(), |narrowing| narrowing.range),
        })
    }

    /// The addresses of one call's operands, and last that of its output.
    pub fn arrays(&self, params: &Params, call: usize) -> Vec<u64> {
        let element = |buffer: usize| call * params.pitch as usize + params.leads[buffer] as usize;
        self.used()
            .map(|buffer| params.buffers[buffer] + (element(buffer) * self.element_bytes(buffer)) as u64)
            .collect()
    }

    /// Writes the operands, the fill and the guards of the job's first calls, and waits.
    pub fn lay_out(&self, params: &Params, calls: usize, stream: &Stream) -> Result<()> {
        // SAFETY: the params mirror the kernel's struct, and `begin` has made room for these calls.
        unsafe { stream.launch(&self.lay_out, grid(params, calls), params)? };
        stream.wait()
    }

    /// Moves the results to their cells, and waits. Gives what each call has overrun since the job began.
    ///
    /// # Safety
    /// The job's cells must have room for every result.
    pub unsafe fn read_back(&self, params: &Params, calls: usize, stream: &Stream) -> Result<Vec<Overrun>> {
        // SAFETY: as in `lay_out`, and the caller vouches for the cells. The flags are borrowed only after the wait.
        unsafe { stream.launch(&self.read_back, grid(params, calls), params)? };
        stream.wait()?;
        let overrun = |&[before, after]: &[u32; 2]| Overrun { before: before != 0, after: after != 0 };
        Ok(self.overruns.as_slice()[..calls].iter().map(overrun).collect())
    }

    fn used(&self) -> impl Iterator<Item = usize> + use<> {
        (0..self.function.op.arity() as usize).chain([OUT])
    }

    fn element_bytes(&self, buffer: usize) -> usize {
        if buffer == OUT { self.function.result_bytes() } else { self.function.operand_bytes() }
    }
}

fn grid(params: &Params, calls: usize) -> Grid {
    Grid { blocks: params.blocks_per_row * calls as u32, threads: BLOCK_THREADS as u32 }
}
