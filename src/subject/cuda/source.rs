//! Streams a kernel's results to the engine through pinned buffers.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::Result;
use crate::backend::Launch;
use crate::backend::cuda::{Cuda, DeviceBuffer, Grid, HostBuffer, Kernel, Stream};
use crate::gpu_judge::Axes;
use crate::reference::{Function, Width};
use crate::sweep::{Domain, Results, Slot, Source, lane_name};

/// The results of one lane of one block. It is enough to fill PCIe, and little enough to be read while it is still
/// in the CPU's cache.
pub(super) const BLOCK_BYTES: usize = 2 << 20;
/// More threads than this would pin memory without making a sweep faster.
pub(super) const MAX_THREADS: usize = 64;
const BLOCK_THREADS: u32 = 256;
/// This comes before the results, and keeps them aligned. The kernel clears its last cell if its lanes ever differ.
const HEADER_BYTES: usize = 128;

/// A kernel that takes [`Params`], gets a thread for each input, and writes one result for each input and lane.
pub struct KernelSource {
    pub cuda: &'static Cuda,
    pub kernel: Kernel,
    pub lanes: usize,
    pub width: Width,
    pub code_hash: String,
}

/// `ulpsweep_numeric::Params` in `kernels/numeric.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Params {
    pub out: u64,
    pub first: u64,
    pub count: u32,
    pub lanes: u32,
    pub second_lane: u64,
    pub lanes_agree: u64,
    pub is_ranged: u64,
    pub range: Axes,
}

/// Pinning memory is slow, so sweeps hand these on through the backend.
pub(super) struct Buffers {
    pub device: DeviceBuffer<u32>,
    pub host: HostBuffer<u32>,
}

impl Buffers {
    /// Makes the buffers of a large sweep ahead of time, while other kernels are still compiling.
    pub fn reserve(cuda: &'static Cuda, function: Function) -> Result<()> {
        let is_large = function.numbering().inputs() > (BLOCK_BYTES / function.width().bytes()) as u64;
        let slots = if is_large { 2 * rayon::current_num_threads().min(MAX_THREADS) } else { 0 };
        cuda.spares.reserve(slots, || Self::new(cuda))
    }

    fn new(cuda: &'static Cuda) -> Result<Self> {
        let gpu = cuda.gpu()?;
        Ok(Self {
            device: gpu.device_buffer((HEADER_BYTES + 2 * BLOCK_BYTES) / size_of::<u32>())?,
            host: gpu.pinned_buffer((HEADER_BYTES + BLOCK_BYTES) / size_of::<u32>())?,
        })
    }
}

/// A stream with its buffers, which are handed on when its work has ended well.
pub(super) struct Transfer {
    cuda: &'static Cuda,
    pub stream: Stream,
    /// It is `None` only while the transfer is dropped.
    buffers: Option<Buffers>,
}

impl Transfer {
    pub fn new(cuda: &'static Cuda) -> Result<Self> {
        let stream = cuda.gpu()?.stream()?;
        Ok(Self { cuda, stream, buffers: Some(cuda.spares.take().map_or_else(|| Buffers::new(cuda), Ok)?) })
    }

    pub fn buffers(&self) -> &Buffers {
        self.buffers.as_ref().expect("a live transfer has buffers")
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        if let Some(buffers) = self.buffers.take().filter(|_| self.stream.wait().is_ok()) {
            self.cuda.spares.give(buffers);
        }
    }
}

impl KernelSource {
    /// # Safety
    /// The memory that `params` names must have room for the results, and stay allocated until the stream has been
    /// waited for.
    pub(super) unsafe fn launch(&self, stream: &Stream, params: &Params) -> Result<()> {
        let grid = Grid { blocks: params.count.div_ceil(BLOCK_THREADS), threads: BLOCK_THREADS };
        // SAFETY: `Params` mirrors the kernel's struct, or begins with it. The caller vouches for the memory.
        unsafe { stream.launch(&self.kernel, grid, params) }
    }
}

impl Source for KernelSource {
    fn code_hash(&self) -> String {
        self.code_hash.clone()
    }

    fn block_len(&self) -> usize {
        BLOCK_BYTES / self.width.bytes()
    }

    fn threads(&self) -> usize {
        MAX_THREADS
    }

    fn placements(&self) -> Vec<String> {
        let lanes = (0..self.lanes).map(lane_name);
        match self.kernel.launch_mode() {
            Launch::Graph if self.lanes == 1 => vec!["the second replay".into(), "the first replay".into()],
            Launch::Graph => lanes.clone().chain(lanes.map(|lane| format!("the first replay of {lane}"))).collect(),
            _ => lanes.collect(),
        }
    }

    fn slot(&self, _: &Domain) -> Result<Box<dyn Slot + '_>> {
        let transfer = Transfer::new(self.cuda)?;
        Ok(Box::new(KernelSlot { source: self, transfer, lane_bytes: 0, planes: Vec::new(), planes_bytes: 0 }))
    }
}

struct KernelSlot<'a> {
    source: &'a KernelSource,
    transfer: Transfer,
    /// The size of one lane's results for the block in flight.
    lane_bytes: usize,
    /// Results that are not read from the pinned buffer: those of both lanes, or of both replays of a graph.
    planes: Vec<u32>,
    /// How much of `planes` is results. Its elements are wider than some cells, to keep every kind aligned.
    planes_bytes: usize,
}

impl Slot for KernelSlot<'_> {
    fn start(&mut self, inputs: &Range<u64>, fill: u32) -> Result<()> {
        let KernelSource { kernel, lanes, width, .. } = self.source;
        let count = (inputs.end - inputs.start) as u32;
        self.lane_bytes = count as usize * width.bytes();
        assert!(self.lane_bytes <= BLOCK_BYTES);
        let Buffers { device, host } = self.transfer.buffers();
        let out = device.address() + HEADER_BYTES as u64;
        let params = Params {
            out,
            first: inputs.start,
            count,
            lanes: *lanes as u32,
            second_lane: out + self.lane_bytes as u64,
            lanes_agree: out - width.bytes() as u64,
            ..Params::zeroed()
        };
        let work = |stream: &Stream| {
            stream.fill(device, (HEADER_BYTES + self.lane_bytes * lanes).div_ceil(size_of::<u32>()), fill)?;
            // SAFETY: the results fit, as checked. The host buffer is read after a wait, and dropping a `Transfer` waits.
            unsafe {
                self.source.launch(stream, &params)?;
                stream.copy(host.address(), device.address(), HEADER_BYTES + self.lane_bytes)
            }
        };
        if kernel.launch_mode() != Launch::Graph {
            return self.transfer.stream.submit(kernel.launch_mode(), work);
        }

        let read = || Ok(self.both_lanes()?.unwrap_or_else(|| self.first_lane().to_vec()));
        let mut replays = self.transfer.stream.submit_and_read(Launch::Graph, work, read)?;
        replays.dedup();
        if replays.len() > 1 {
            // Each replay then needs a plane for every lane, or the planes would not line up with their names.
            replays.iter_mut().for_each(|planes| *planes = planes.repeat(self.lane_bytes * lanes / planes.len()));
        }
        replays.reverse();
        self.keep(&replays.concat());
        Ok(())
    }

    fn finish(&mut self, _: &Range<u64>, _: u32) -> Result<Results<'_>> {
        if self.source.kernel.launch_mode() != Launch::Graph {
            self.transfer.stream.wait()?;
            let Some(planes) = self.both_lanes()? else { return Ok(Results::of(self.first_lane())) };
            self.keep(&planes);
        }
        Ok(Results::of(&bytemuck::cast_slice::<_, u8>(&self.planes)[..self.planes_bytes]))
    }
}

impl KernelSlot<'_> {
    /// The header and the first lane. The stream must have been waited for.
    fn copied(&self) -> &[u8] {
        &bytemuck::cast_slice(self.transfer.buffers().host.as_slice())[..HEADER_BYTES + self.lane_bytes]
    }

    fn first_lane(&self) -> &[u8] {
        &self.copied()[HEADER_BYTES..]
    }

    /// The second lane crosses PCIe only if it differs from the first.
    fn both_lanes(&self) -> Result<Option<Vec<u8>>> {
        if self.copied()[HEADER_BYTES - 2..HEADER_BYTES] != [0, 0] {
            return Ok(None);
        }
        let all = self.transfer.stream.download(&self.transfer.buffers().device)?;
        Ok(Some(bytemuck::cast_slice(&all)[HEADER_BYTES..][..self.lane_bytes * self.source.lanes].to_vec()))
    }

    fn keep(&mut self, planes: &[u8]) {
        self.planes = bytemuck::pod_collect_to_vec(planes);
        self.planes_bytes = planes.len();
    }
}
