//! The arrays of the layout `huge` in the GPU's memory. The kernels are in `kernels/huge.cu`.

use bytemuck::{Pod, Zeroable};

use crate::backend::cuda::{DeviceBuffer, Gpu, Grid, Image, Program, Stream};
use crate::reference::Function;
use crate::sweep::arrays::Huge;
use crate::{Error, Result};

/// The memory after each array, so that an overrun harms nothing. It also keeps the arrays aligned.
const GAP_BYTES: usize = 4 << 20;
const BLOCK_THREADS: usize = 128;

/// `ulpsweep_huge::Params`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Params {
    /// The addresses of a, b and c.
    operands: [u64; 3],
    out: u64,
    /// The address of one period of inputs.
    inputs: u64,
    /// The address of a period of results for each extreme.
    extremes: u64,
    period: u64,
    repeats: u32,
    /// What the output holds before the call.
    out_fill: u32,
}

pub struct HugeArrays {
    program: Program,
    stream: Stream,
    arity: usize,
    params: Params,
    extremes: DeviceBuffer<u32>,
    _inputs: DeviceBuffer<u64>,
    /// It holds the spare bytes, and then each array.
    _room: DeviceBuffer<u8>,
}

impl HugeArrays {
    /// Writes the operands and the fill, and waits. `image` is of `GuardedArrays::build`, for the same function.
    pub fn lay_out(
        gpu: &'static Gpu,
        function: Function,
        image: &Image,
        inputs: &[u64],
        huge: Huge,
        fill: u32,
    ) -> Result<Self> {
        assert_eq!(inputs.len(), Huge::PERIOD);
        let arity = function.op.arity() as usize;
        let operand_pitch = (huge.length() * function.operand_bytes() + GAP_BYTES).next_multiple_of(GAP_BYTES);
        let out_start = huge.spare_bytes + arity * operand_pitch;
        let bytes = out_start + huge.length() * function.result_bytes() + GAP_BYTES;
        let room = gpu.device_buffer(bytes).map_err(|cause| {
            Error::Unfinished(format!("the layout `huge` needs {} GiB on the GPU: {cause}", bytes.div_ceil(1 << 30)))
        })?;

        let stream = gpu.stream()?;
        let uploaded = gpu.device_buffer(inputs.len())?;
        stream.upload(&uploaded, inputs)?;
        let extremes = gpu.device_buffer(Huge::EXTREMES * Huge::PERIOD)?;
        let params = Params {
            operands: [0, 1, 2].map(|place| room.address() + (huge.spare_bytes + place * operand_pitch) as u64),
            out: room.address() + out_start as u64,
            inputs: uploaded.address(),
            extremes: extremes.address(),
            period: Huge::PERIOD as u64,
            repeats: huge.repeats as u32,
            out_fill: fill,
        };
        let arrays =
            Self { program: gpu.load(image)?, stream, arity, params, extremes, _inputs: uploaded, _room: room };
        arrays.run("ulpsweep_repeat")?;
        Ok(arrays)
    }

    /// The addresses of the operands, and last that of the output.
    pub fn addresses(&self) -> Vec<u64> {
        [&self.params.operands[..self.arity], &[self.params.out]].concat()
    }

    pub fn extremes(&self) -> Result<Vec<u32>> {
        self.run("ulpsweep_find_extremes")?;
        self.stream.download(&self.extremes)
    }

    fn run(&self, kernel: &str) -> Result<()> {
        let grid = Grid { blocks: Huge::PERIOD.div_ceil(BLOCK_THREADS) as u32, threads: BLOCK_THREADS as u32 };
        // SAFETY: the params mirror the kernel's struct, and `self` keeps their buffers until the wait is over.
        unsafe { self.stream.launch(&self.program.kernel(kernel)?, grid, &self.params)? };
        self.stream.wait()
    }
}
