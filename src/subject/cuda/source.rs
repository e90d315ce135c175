//! Subjects that are a CUDA expression, and the pinned buffers that their results stream through.

mod features;

use std::ops::Range;
use std::sync::Mutex;

use bytemuck::{Pod, Zeroable};

pub use features::built_in_features;

use super::expression::Expression;
use super::{Options, Subject};
use crate::cuda::{Build, DeviceBuffer, Gpu, Grid, HostBuffer, Kernel, Launch, Stream};
use crate::ops::{Function, Spelling};
use crate::sweep::{Results, Slot, Source};
use crate::{Error, Result};

/// 2 MiB: enough to fill the link, and little enough to be read while it is still in the CPU's cache.
const BUFFER_LEN: usize = 1 << 20;
/// More threads than this would pin memory without making a sweep faster.
const MAX_THREADS: usize = 64;
const BLOCK_THREADS: u32 = 256;
/// Words before the results, which keep them aligned. The kernel clears the last if its lanes ever differ.
const HEADER_LEN: usize = 64;

/// The source and options of a subject's kernel.
pub fn build(subject: &Subject, function: Function, options: &Options) -> Result<Build> {
    let name = format!("{} for {function}", subject.name());
    let spelling = subject.spelling(function).ok_or_else(|| Error::Usage(format!("there is no {name}")))?;
    let expression = Expression { function, spelling };
    // Headers are most of a kernel's compile time, so a built-in one gets only those that it needs.
    let needed = |prefix: &str| {
        subject.is_custom() || [function.format, function.to].iter().any(|format| format.c_types[0].starts_with(prefix))
    };
    let types =
        [("__half", "fp16"), ("__nv_bfloat16", "bf16"), ("__nv_fp8", "fp8")].into_iter().filter(|row| needed(row.0));
    let includes: String = types.map(|(_, header)| format!("#include <cuda_{header}.h>\n")).collect();
    let mut headers = expression.headers(match subject.is_custom() {
        true => includes + &options.include_lines()?,
        false => includes + "#include \"ulpsweep/functions.cuh\"\n",
    });
    headers.push(("ulpsweep/functions.cuh".into(), include_str!("../../kernels/functions.cuh").into()));
    let features = built_in_features(subject, function, options);
    Ok(Build {
        name,
        source: include_str!("../../kernels/numeric.cu").into(),
        headers,
        options: expression.definitions(),
        flags: options.compiler_options(),
        arch: Gpu::arch_or_own(options.arch.as_deref())?,
        launch: options.launch,
        link_arch: None,
        built_in: features.is_some(),
        features: features.unwrap_or_default(),
    })
}

/// A kernel that writes one result for each input and placement, and takes [`Params`].
pub struct Cuda {
    kernel: Kernel,
    lanes: usize,
    /// Of each result.
    words: usize,
    code_hash: String,
}

/// `ulpsweep_numeric::Params` in `kernels/numeric.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Params {
    out: u64,
    first: u64,
    count: u32,
    lanes: u32,
}

impl Cuda {
    pub fn open(subject: &Subject, function: Function, options: &Options) -> Result<Self> {
        let lanes = if matches!(subject.spelling(function), Some(Spelling::Packed(_))) { 2 } else { 1 };
        let image = build(subject, function, options)?.compile()?;
        let kernel = Gpu::get()?.load(&image).and_then(|program| program.kernel("ulpsweep_sweep"));
        let kernel =
            kernel.map_err(|cause| Error::Unfinished(format!("this GPU cannot run the compiled kernel: {cause}")))?;
        if function.inputs() > BUFFER_LEN as u64 {
            Buffers::reserve(2 * rayon::current_num_threads().min(MAX_THREADS))?;
        }
        Ok(Self { kernel, lanes, words: function.result_words(), code_hash: image.hash() })
    }

    /// `kernel` gets one thread for each 16-bit result, rounded up to whole blocks of 256.
    pub fn from_kernel(kernel: Kernel, code_hash: String) -> Self {
        Self { kernel, lanes: 1, words: 1, code_hash }
    }
}

impl Source for Cuda {
    fn code_hash(&self) -> String {
        self.code_hash.clone()
    }

    fn block_len(&self) -> usize {
        BUFFER_LEN / self.words
    }

    fn threads(&self) -> usize {
        MAX_THREADS
    }

    fn placements(&self) -> Vec<String> {
        let lanes = (0..self.lanes).map(|lane| format!("lane {lane}"));
        match self.kernel.launch_mode() {
            Launch::Graph if self.lanes == 1 => vec!["the second replay".into(), "the first replay".into()],
            Launch::Graph => lanes.clone().chain(lanes.map(|lane| format!("the first replay of {lane}"))).collect(),
            _ => lanes.collect(),
        }
    }

    fn slot(&self) -> Result<Box<dyn Slot + '_>> {
        Ok(Box::new(CudaSlot {
            subject: self,
            stream: Gpu::get()?.stream()?,
            buffers: Some(Buffers::take()?),
            len: 0,
            planes: Vec::new(),
        }))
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
        Ok(Self {
            device: gpu.device_buffer(HEADER_LEN + 2 * BUFFER_LEN)?,
            host: gpu.pinned_buffer(HEADER_LEN + BUFFER_LEN)?,
        })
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
    /// The words of one lane.
    len: usize,
    /// Results that are not read from the pinned buffer: those of both lanes, or of both replays of a graph.
    planes: Vec<u16>,
}

impl Slot for CudaSlot<'_> {
    fn start(&mut self, inputs: Range<u64>, fill: u16) -> Result<()> {
        let Buffers { device, host } = self.buffers.as_ref().expect("a live slot has buffers");
        let (Cuda { kernel, lanes, words, .. }, count) = (self.subject, (inputs.end - inputs.start) as u32);
        self.len = count as usize * words;
        assert!(self.len <= BUFFER_LEN);
        let params =
            Params { out: device.address() + bytes(HEADER_LEN), first: inputs.start, count, lanes: *lanes as u32 };
        let grid = Grid { blocks: count.div_ceil(BLOCK_THREADS), threads: BLOCK_THREADS };
        let work = |stream: &Stream| {
            stream.fill(device, HEADER_LEN + self.len * lanes, fill)?;
            // SAFETY: `Params` mirrors the kernel's struct, and it has been checked that the results fit.
            // The host buffer is read only after a wait, and `drop` waits too.
            unsafe {
                stream.launch(kernel, grid, &params)?;
                stream.copy(host.address(), device.address(), bytes(HEADER_LEN + self.len) as usize)
            }
        };
        if kernel.launch_mode() != Launch::Graph {
            return self.stream.submit(kernel.launch_mode(), work);
        }
        let read = || Ok(self.both_lanes()?.unwrap_or_else(|| self.first_lane().to_vec()));
        let mut replays = self.stream.submit_and_read(Launch::Graph, work, read)?;
        replays.dedup();
        if replays.len() > 1 {
            // Each replay then needs a plane for every lane, or the planes would not line up with their names.
            replays.iter_mut().for_each(|planes| *planes = planes.repeat(self.len * lanes / planes.len()));
        }
        replays.reverse();
        self.planes = replays.concat();
        Ok(())
    }

    fn finish(&mut self) -> Result<Results<'_>> {
        if self.subject.kernel.launch_mode() != Launch::Graph {
            self.stream.wait()?;
            let Some(planes) = self.both_lanes()? else { return Ok(self.first_lane().into()) };
            self.planes = planes;
        }
        Ok(self.planes[..].into())
    }
}

/// These read the results of work that has been waited for.
impl CudaSlot<'_> {
    fn first_lane(&self) -> &[u16] {
        let buffers = self.buffers.as_ref().expect("a live slot has buffers");
        &buffers.host.as_slice()[HEADER_LEN..][..self.len]
    }

    /// The second lane crosses the link only if it differs from the first.
    fn both_lanes(&self) -> Result<Option<Vec<u16>>> {
        let Buffers { device, host } = self.buffers.as_ref().expect("a live slot has buffers");
        if host.as_slice()[HEADER_LEN - 1] != 0 {
            return Ok(None);
        }
        Ok(Some(self.stream.download(device)?[HEADER_LEN..][..self.len * self.subject.lanes].to_vec()))
    }
}

fn bytes(words: usize) -> u64 {
    (words * size_of::<u16>()) as u64
}

impl Drop for CudaSlot<'_> {
    fn drop(&mut self) {
        if let (Ok(()), Ok(mut spare)) = (self.stream.wait(), SPARE.lock()) {
            spare.extend(self.buffers.take());
        }
    }
}
