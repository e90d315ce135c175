//! The memory that one thread needs to judge on the GPU, and the threads that hold it.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::Pod;

use super::wire::*;
use crate::Result;
use crate::backend::cuda::{Cuda, DeviceBuffer, Grid, HostBuffer, Stream};
use crate::sweep::PerSubject;

/// This many threads each keep a batch in flight, so that the GPU has work while some of them are busy on the CPU.
const THREADS: usize = 4;
/// A sweep runs about 2^18 inputs in other placements too, and one batch may hold them all.
const MOST_GATHERED: usize = 1 << 19;

/// One thread's buffers. They take 349 MiB of GPU memory and are slow to allocate, so the backend keeps them for reuse.
pub struct Workspace {
    /// The second subject has its own only once a sweep has needed them.
    pub outputs: PerSubject<Outputs>,
    entries: DeviceBuffer<u64>,
    extras: DeviceBuffer<u32>,
    pub piece_counts: DeviceBuffer<u32>,
    pub certificates: DeviceBuffer<Certificate>,
    pub undecided: DeviceBuffer<Suspect>,
    pub fused_sums: DeviceBuffer<FusedSums>,
    pub batch_sums: DeviceBuffer<BatchSums>,
    pub candidates: DeviceBuffer<Candidate>,
    /// One is for the sweep, and one for a sampled tile.
    pub counters: [DeviceBuffer<Counters>; 2],
    /// The gather kernel reads positions in the batch from this, and overwrites each with the result at that position.
    pub gathered: HostBuffer<u32>,
    pub staging: Staging,
}

/// Two lanes of 16-bit results or one of 32-bit ones, from the first run of a batch and from a second.
pub struct Outputs {
    pub results: DeviceBuffer<u32>,
    pub again: DeviceBuffer<u32>,
}

impl Outputs {
    pub fn new(cuda: &'static Cuda) -> Result<Self> {
        let gpu = cuda.gpu()?;
        Ok(Self { results: gpu.device_buffer(BATCH_INPUTS)?, again: gpu.device_buffer(BATCH_INPUTS)? })
    }
}

/// The pinned buffer for all copies to the host. It has the size of [`Counters`], which is the largest of them.
pub struct Staging(HostBuffer<u64>);

impl Staging {
    /// Waits for the stream's work, and gives some elements of a buffer.
    pub fn read<T: Pod>(&mut self, stream: &Stream, buffer: &DeviceBuffer<T>, part: Range<usize>) -> Result<&[T]> {
        let bytes = part.len() * size_of::<T>();
        assert!(part.end <= buffer.elements() && bytes <= size_of_val(self.0.as_slice()));
        // SAFETY: both ranges lie in their buffers, and the staging stays borrowed until the wait is over.
        unsafe { stream.copy(self.0.address(), buffer.address() + (part.start * size_of::<T>()) as u64, bytes)? };
        stream.wait()?;
        Ok(bytemuck::cast_slice(&bytemuck::cast_slice::<_, u8>(self.0.as_slice())[..bytes]))
    }
}

impl Workspace {
    fn new(cuda: &'static Cuda) -> Result<Self> {
        let gpu = cuda.gpu()?;
        Ok(Self {
            outputs: PerSubject::alone(Outputs::new(cuda)?),
            entries: gpu.device_buffer(BATCH_INPUTS)?,
            extras: gpu.device_buffer(BATCH_INPUTS)?,
            piece_counts: gpu.device_buffer(BATCH_INPUTS / PIECE_INPUTS)?,
            certificates: gpu.device_buffer(BATCH_TILES)?,
            undecided: gpu.device_buffer(BATCH_TILES * MOST_UNDECIDED)?,
            fused_sums: gpu.device_buffer(1)?,
            batch_sums: gpu.device_buffer(1)?,
            candidates: gpu.device_buffer(POOL_CANDIDATES)?,
            counters: [gpu.device_buffer(1)?, gpu.device_buffer(1)?],
            gathered: gpu.pinned_buffer(MOST_GATHERED)?,
            staging: Staging(gpu.pinned_buffer(size_of::<Counters>() / size_of::<u64>())?),
        })
    }

    /// Makes the workspaces ahead of time, while other kernels are still compiling.
    pub fn reserve(cuda: &'static Cuda) -> Result<()> {
        cuda.spares.reserve(THREADS, || Self::new(cuda))
    }

    /// The list of suspects, which has room for a whole batch.
    pub fn list(&self, has_extras: bool) -> SuspectList {
        SuspectList { entries: self.entries.address(), extras: if has_extras { self.extras.address() } else { 0 } }
    }

    /// Runs `work` on this thread, with a workspace and a stream.
    pub fn with_one<T>(cuda: &'static Cuda, work: impl FnOnce(&mut Self, &Stream) -> Result<T>) -> Result<T> {
        let mut workspace = cuda.spares.take().map_or_else(|| Self::new(cuda), Ok)?;
        // The stream is dropped first, and waits for its work.
        let done = work(&mut workspace, &cuda.gpu()?.stream()?);
        cuda.spares.give(workspace);
        done
    }

    /// Runs `work` on several threads at once, each with its own workspace. The flag is set once any of them has
    /// failed.
    pub fn with_all<T: Send>(
        cuda: &'static Cuda,
        work: impl Fn(&mut Self, &Stream, &AtomicBool) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let failed = AtomicBool::new(false);
        let at_one = || Self::with_one(cuda, |workspace, stream| work(workspace, stream, &failed));
        let watched = || at_one().inspect_err(|_| failed.store(true, Relaxed));
        // These mostly wait for the GPU, so they take no thread from rayon.
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..THREADS).map(|_| scope.spawn(watched)).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        })
    }
}

/// The grid that has one warp for each [`PIECE_INPUTS`] inputs or suspects.
pub fn warp_for_each_piece(inputs: usize) -> Grid {
    let pieces_per_block = BLOCK_THREADS as usize / 32;
    Grid { blocks: inputs.div_ceil(PIECE_INPUTS * pieces_per_block) as u32, threads: BLOCK_THREADS }
}
