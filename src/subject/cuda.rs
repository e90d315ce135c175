//! Subjects that are a CUDA expression, and the pinned buffers that their results stream through.

use std::ops::Range;
use std::sync::Mutex;

use bytemuck::{Pod, Zeroable};

use super::expression::Expression;
use super::{Options, Subject};
use crate::cuda::{Build, DeviceBuffer, Gpu, Grid, HostBuffer, Kernel, Stream};
use crate::ops::{Function, Spelling};
use crate::sweep::{Slot, Source};
use crate::{Error, Result};

/// 2 MiB: enough to fill the link, and little enough to be read while it is still in the CPU's cache.
const BUFFER_LEN: usize = 1 << 20;
/// More threads than this would pin memory without making a sweep faster.
const MAX_THREADS: usize = 64;
const BLOCK_THREADS: u32 = 256;

/// The source and options of a subject's kernel.
pub fn build(subject: &Subject, function: Function, options: &Options) -> Result<Build> {
    let name = format!("{} for {} in {}", subject.name(), function.op.name, function.format.name);
    let spelling = subject.spelling(function).ok_or_else(|| Error::Usage(format!("there is no {name}")))?;
    let expression = Expression::new(function, spelling);
    let mut headers = expression.headers(match subject.is_custom() {
        true => format!("#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n{}", options.include_lines()?),
        false => format!("#include <{}>\n#include \"ulpsweep/functions.cuh\"\n", expression.header),
    });
    headers.push(("ulpsweep/functions.cuh".into(), include_str!("../../kernels/functions.cuh").into()));
    Ok(Build {
        name,
        source: include_str!("../../kernels/numeric.cu").into(),
        headers,
        options: expression.definitions(),
        flags: options.compiler_options(),
        arch: Gpu::arch_or_own(options.arch.as_deref())?,
        launch: options.launch,
    })
}

/// A kernel that writes one result for each input and placement, and takes [`Params`].
pub struct Cuda {
    kernel: Kernel,
    placements: Vec<String>,
    code_hash: String,
}

/// `ulpsweep_numeric::Params` in `kernels/numeric.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Params {
    out: u64,
    first: u64,
    count: u32,
    unused: u32,
}

impl Cuda {
    pub fn open(subject: &Subject, function: Function, options: &Options) -> Result<Self> {
        let placements = match subject.spelling(function) {
            Some(Spelling::Packed(_)) => vec!["lane 0".into(), "lane 1".into()],
            _ => vec![String::new()],
        };
        let image = build(subject, function, options)?.compile()?;
        let kernel = Gpu::get()?.load(&image).and_then(|program| program.kernel("ulpsweep_sweep"));
        let kernel =
            kernel.map_err(|cause| Error::Unavailable(format!("this GPU cannot run the compiled kernel: {cause}")))?;
        if function.inputs() > BUFFER_LEN as u64 {
            Buffers::reserve(2 * rayon::current_num_threads().min(MAX_THREADS))?;
        }
        Ok(Self::from_kernel(kernel, placements, image.hash()))
    }

    /// `kernel` gets one thread for each result, rounded up to whole blocks of 256.
    pub fn from_kernel(kernel: Kernel, placements: Vec<String>, code_hash: String) -> Self {
        Self { kernel, placements, code_hash }
    }
}

impl Source for Cuda {
    fn code_hash(&self) -> String {
        self.code_hash.clone()
    }

    fn block_len(&self) -> usize {
        BUFFER_LEN / self.placements.len().next_power_of_two()
    }

    fn threads(&self) -> usize {
        MAX_THREADS
    }

    fn placements(&self) -> Vec<String> {
        self.placements.clone()
    }

    fn slot(&self) -> Result<Box<dyn Slot + '_>> {
        Ok(Box::new(CudaSlot { subject: self, stream: Gpu::get()?.stream()?, buffers: Some(Buffers::take()?), len: 0 }))
    }
}

struct Buffers {
    device: DeviceBuffer<u16>,
    host: HostBuffer<u16>,
}

/// Pinning memory is slow, so sweeps hand their buffers on.
static SPARE: Mutex<Vec<Buffers>> = Mutex::new(Vec::new());

impl Buffers {
    fn new() -> Result<Self> {
        let gpu = Gpu::get()?;
        Ok(Self { device: gpu.device_buffer(BUFFER_LEN)?, host: gpu.pinned_buffer(BUFFER_LEN)? })
    }

    /// Makes them ahead of time, while other kernels are still compiling.
    fn reserve(count: usize) -> Result<()> {
        if let Ok(mut spare) = SPARE.try_lock() {
            while spare.len() < count {
                spare.push(Self::new()?);
            }
        }
        Ok(())
    }

    fn take() -> Result<Self> {
        SPARE.lock().ok().and_then(|mut spare| spare.pop()).map_or_else(Self::new, Ok)
    }
}

struct CudaSlot<'a> {
    subject: &'a Cuda,
    stream: Stream,
    /// `None` only while it is dropped.
    buffers: Option<Buffers>,
    len: usize,
}

impl Slot for CudaSlot<'_> {
    fn start(&mut self, inputs: Range<u64>, fill: u16) -> Result<()> {
        let Buffers { device, host } = self.buffers.as_ref().expect("a live slot has buffers");
        let (kernel, count) = (&self.subject.kernel, (inputs.end - inputs.start) as u32);
        self.len = count as usize * self.subject.placements.len();
        let params = Params { out: device.address(), first: inputs.start, count, unused: 0 };
        let grid = Grid { blocks: (self.len as u32).div_ceil(BLOCK_THREADS), threads: BLOCK_THREADS };
        self.stream.submit(kernel.launch_mode(), |stream| {
            stream.fill(device, self.len, fill)?;
            // SAFETY: `Params` mirrors the kernel's struct, and `fill` has checked that `len` results fit.
            // The host buffer is lent out only by `finish`, which waits, and `drop` waits too.
            unsafe {
                stream.launch(kernel, grid, &params)?;
                stream.copy(host.address(), device.address(), self.len * size_of::<u16>())
            }
        })
    }

    fn finish(&mut self) -> Result<&[u16]> {
        self.stream.wait()?;
        Ok(&self.buffers.as_ref().expect("a live slot has buffers").host.as_slice()[..self.len])
    }
}

impl Drop for CudaSlot<'_> {
    fn drop(&mut self) {
        if let (Ok(()), Ok(mut spare)) = (self.stream.wait(), SPARE.lock()) {
            spare.extend(self.buffers.take());
        }
    }
}
