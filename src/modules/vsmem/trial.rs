//! Runs the algorithm once, as a caller of CUB does, and keeps all that can be seen of it.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::Decision;
use crate::Result;
use crate::backend::cuda::{DeviceBuffer, Gpu, Grid, Image, Kernel, Stream};

/// What the dispatch says. It and the next three structs mirror those in `kernels/vsmem/tiles.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct DispatchAnswer {
    /// A `cudaError_t`.
    pub status: u64,
    pub storage_bytes: u64,
    pub blocks: u64,
    pub threads: u64,
    pub slices: u64,
    pub slices_bytes: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Question {
    answer: u64,
    storage: u64,
    storage_bytes: u64,
    count: u64,
}

/// What a block says of itself. One that never ran leaves zeros.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct BlockReport {
    pub decision: Decision,
    pub blocks: u32,
    pub threads: u32,
    pub in_shared: u32,
    /// The sum of the bytes where the tile should be in its slice.
    pub staged_sum: u32,
    pub storage: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Params {
    input: u64,
    output: u64,
    slices: u64,
    reports: u64,
    count: u64,
}

/// How the temporary storage is handed over.
#[derive(Clone, Copy)]
pub struct Placement {
    /// Its distance from an address that is a multiple of 256.
    pub offset: usize,
    /// The byte that it, the output and their guards are filled with.
    pub poison: u8,
}

/// An allocation after the run.
pub struct Snapshot {
    pub bytes: Vec<u8>,
    /// The part that the kernel may write.
    pub inside: Range<usize>,
}

pub struct Trial {
    /// The answers to no storage, to one byte less than was asked for, and to just enough.
    pub asked: DispatchAnswer,
    pub short: DispatchAnswer,
    pub enough: DispatchAnswer,
    /// Whether the slices lie in the storage. If they do not, nothing is launched.
    pub slices_fit: bool,
    pub reports: Vec<BlockReport>,
    pub output: Snapshot,
    pub storage: Snapshot,
}

/// The kernels and the buffers that every case of a sweep uses.
pub struct Fixture {
    gpu: &'static Gpu,
    stream: Stream,
    dispatch: Kernel,
    tiles: Kernel,
    answer: DeviceBuffer<DispatchAnswer>,
    guard: usize,
}

impl Fixture {
    /// Guards hold at least `tile_bytes`, so that a whole tile out of place fails a check and does not fault.
    pub fn new(gpu: &'static Gpu, image: &Image, tile_bytes: usize) -> Result<Self> {
        let program = gpu.load(image)?;
        Ok(Self {
            gpu,
            stream: gpu.stream()?,
            dispatch: program.kernel("ulpsweep_dispatch")?,
            tiles: program.kernel("ulpsweep_tiles")?,
            answer: gpu.device_buffer(1)?,
            guard: tile_bytes.next_multiple_of(4096),
        })
    }

    /// It has no guards, so that compute-sanitizer sees a read past its end.
    pub fn input(&self, bytes: &[u8]) -> Result<DeviceBuffer<u8>> {
        let buffer = self.gpu.device_buffer(bytes.len())?;
        if !bytes.is_empty() {
            self.stream.upload(&buffer, bytes)?;
        }
        Ok(buffer)
    }

    /// `input` holds `count` items of the size that the image was built for. A graph gives a trial for each
    /// replay; the launch follows the answers of the first.
    pub fn run(&self, input: &DeviceBuffer<u8>, count: usize, placement: Placement) -> Result<Vec<Trial>> {
        let all_asked = self.ask(0, 0, count)?;
        let asked = all_asked[0];
        let front = self.guard + placement.offset;
        let storage = self.gpu.device_buffer::<u8>(front + asked.storage_bytes as usize + self.guard)?;
        let given = storage.address() + front as u64;
        let all_short = self.ask(given, asked.storage_bytes.saturating_sub(1), count)?;
        let all_enough = self.ask(given, asked.storage_bytes, count)?;
        let enough = all_enough[0];
        let slices_fit =
            given <= enough.slices && enough.slices.saturating_add(enough.slices_bytes) <= given + asked.storage_bytes;
        let (slices_start, slices_bytes, blocks) = match slices_fit {
            true => ((enough.slices - storage.address()) as usize, enough.slices_bytes as usize, enough.blocks as u32),
            false => (front, 0, 0),
        };

        let output = self.gpu.device_buffer::<u8>(input.elements() + 2 * self.guard)?;
        let reports = self.gpu.device_buffer(blocks.max(1) as usize)?;
        let params = Params {
            input: input.address(),
            output: output.address() + self.guard as u64,
            slices: enough.slices,
            reports: reports.address(),
            count: count as u64,
        };
        let work = |stream: &Stream| {
            stream.fill_bytes(&storage, placement.poison)?;
            stream.fill_bytes(&output, placement.poison)?;
            stream.fill_bytes(&reports, 0)?;
            if blocks == 0 {
                return Ok(());
            }
            // SAFETY: `Params` mirrors the kernel's struct. It names only device memory, and freeing that waits.
            unsafe { stream.launch(&self.tiles, Grid { blocks, threads: enough.threads as u32 }, &params) }
        };
        let guarded = |buffer, start, len| {
            self.stream.download(buffer).map(|bytes| Snapshot { bytes, inside: start..start + len })
        };
        let mut replays = 0..;
        self.stream.submit_and_read(self.tiles.launch_mode(), work, || {
            let replay = replays.next().unwrap_or_default();
            Ok(Trial {
                asked: all_asked[replay],
                short: all_short[replay],
                enough: all_enough[replay],
                slices_fit,
                reports: self.stream.download(&reports)?,
                output: guarded(&output, self.guard, input.elements())?,
                storage: guarded(&storage, slices_start, slices_bytes)?,
            })
        })
    }

    /// One answer for each run of the dispatch.
    fn ask(&self, storage: u64, storage_bytes: u64, count: usize) -> Result<Vec<DispatchAnswer>> {
        let question = Question { answer: self.answer.address(), storage, storage_bytes, count: count as u64 };
        let work = |stream: &Stream| {
            // A dispatch that does not run must not leave the last answer standing.
            stream.fill_bytes(&self.answer, 0)?;
            // SAFETY: `Question` mirrors the kernel's struct, and the kernel touches only the answer.
            unsafe { stream.launch(&self.dispatch, Grid { blocks: 1, threads: 1 }, &question) }
        };
        self.stream.submit_and_read(self.dispatch.launch_mode(), work, || Ok(self.stream.download(&self.answer)?[0]))
    }
}
