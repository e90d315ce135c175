//! Calls the subject of a matrix product, and sums up the blocks of its result on the GPU.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};

use bytemuck::{Pod, Zeroable};

use super::product_wire::*;
use super::wire::Rule;
use super::{ResidentProduct, ResidentResult, distrust, random};
use crate::backend::cuda::{self, Cuda, DeviceBuffer, Gpu, HostBuffer, Kernel, Stream};
use crate::backend::locked;
use crate::reference::poison;
use crate::sweep::products::{BLOCK_SIDE, Grid, RemoteJudge, RemoteResults, Summary};
use crate::sweep::shaped::{ShapedArrays, Verdicts};
use crate::{Error, Result};

/// So many calls may be under way at once, so that the GPU has work while the CPU checks another.
pub const WORKSPACES: usize = 4;
/// Spare memory on each side of a result, which has its guards, and takes an overrun that goes on past them.
const SLACK_BYTES: usize = 1 << 20;
/// A tile has no more rows than this, and no more columns. The greatest `--multiple-of` rounds its side up to that.
const MOST_SIDE: usize = 4608;
/// Each subnormal binade is a run of its own, and each band cuts the runs of rows again.
const MOST_BLOCKS: usize = 1 << 15;

/// The memory of one call. A Python subject keeps it open, so the backend keeps it for the next sweep.
pub struct Workspace {
    results: DeviceBuffer<u32>,
    /// The count of listed sorts, the factors and the blocks.
    given: DeviceBuffer<u64>,
    block_sums: HostBuffer<BlockSums>,
    sort_sums: HostBuffer<SortSums>,
}

impl Workspace {
    fn new(gpu: &'static Gpu) -> Result<Self> {
        Ok(Self {
            results: gpu.device_buffer(MOST_SIDE * MOST_SIDE + 2 * SLACK_BYTES / size_of::<u32>())?,
            given: gpu.device_buffer(1 + 6 * MOST_SIDE + 2 * MOST_BLOCKS)?,
            block_sums: gpu.pinned_buffer(MOST_BLOCKS)?,
            sort_sums: gpu.pinned_buffer(MOST_SORTS)?,
        })
    }
}

pub struct ProductJudge<'a> {
    cuda: &'static Cuda,
    kernel: &'a Kernel,
    subject: &'a dyn ResidentProduct,
    verdicts: Verdicts,
    workspaces: Vec<Mutex<Workspace>>,
    calls: AtomicUsize,
}

impl<'a> ProductJudge<'a> {
    pub fn new(
        cuda: &'static Cuda,
        kernel: &'a Kernel,
        subject: &'a dyn ResidentProduct,
        verdicts: Verdicts,
    ) -> Result<Self> {
        let workspace = |_| cuda.spares.take().map_or_else(|| Workspace::new(cuda.gpu()?), Ok).map(Mutex::new);
        let workspaces = (0..WORKSPACES).map(workspace).collect::<Result<_>>()?;
        Ok(Self { cuda, kernel, subject, verdicts, workspaces, calls: AtomicUsize::new(0) })
    }

    fn launch(&self, workspace: &mut Workspace, grid: &Grid, stream: &Stream) -> Result<()> {
        let blocks = grid.blocks.iter().map(|own| Block {
            first_row: own.rows.start as u32,
            rows: own.rows.len() as u32,
            first_column: own.columns.start as u32,
            columns: own.columns.len() as u32,
        });
        let mut given = vec![0u64];
        let base = workspace.given.address();
        let [left, right] = [0, 1].map(|operand| base + append(&mut given, &grid.factors[operand]));
        let blocks = base + append(&mut given, &blocks.collect::<Vec<_>>());
        stream.upload(&workspace.given, &given)?;
        workspace.block_sums.as_mut_slice()[..grid.blocks.len()].fill(BlockSums::zeroed());
        let params = ProductParams {
            rule: ProductRule { rule: Rule::new(self.verdicts.rule, &[]), bound: grid.bound, count: grid.count },
            results: workspace.results.address() + SLACK_BYTES as u64,
            left,
            right,
            blocks,
            block_sums: workspace.block_sums.address(),
            sort_sums: workspace.sort_sums.address(),
            listed_sorts: base,
            first_input: grid.first_input,
            columns: grid.factors[1].len() as u64,
        };
        let size = cuda::Grid { blocks: grid.blocks.len() as u32, threads: BLOCK_SIDE as u32 };
        // SAFETY: the compile has checked the size of the struct. The blocks lie in the results, each has room for its
        // sums, and the workspace is borrowed until the wait, which comes even after a failure.
        unsafe { stream.launch(self.kernel, size, &params) }.and(stream.wait())
    }
}

/// Gives the offset in bytes at which the items start.
fn append<T: Pod>(words: &mut Vec<u64>, items: &[T]) -> u64 {
    let offset = size_of_val(&words[..]) as u64;
    words.extend(bytemuck::pod_collect_to_vec::<T, u64>(items));
    offset
}

impl Drop for ProductJudge<'_> {
    fn drop(&mut self) {
        self.workspaces.drain(..).flat_map(Mutex::into_inner).for_each(|own| self.cuda.spares.give(own));
    }
}

impl RemoteJudge for ProductJudge<'_> {
    fn judge(&self, arrays: &mut ShapedArrays, grid: &Grid) -> Result<Box<dyn RemoteResults + '_>> {
        assert!(grid.factors.iter().all(|own| own.len() <= MOST_SIDE) && grid.blocks.len() <= MOST_BLOCKS);
        let mut workspace = locked(&self.workspaces[self.calls.fetch_add(1, Relaxed) % WORKSPACES]);
        let element_bytes = self.verdicts.to.storage_bits() as usize / 8;
        let bytes = SLACK_BYTES..SLACK_BYTES + grid.factors[0].len() * grid.factors[1].len() * element_bytes;
        let result = ResidentResult { buffer: &workspace.results, bytes, fill: poison(self.verdicts.to) };
        self.subject.call_resident(&mut arrays.arguments, grid.shape, &result)?;

        let stream = self.cuda.gpu()?.stream()?;
        self.launch(&mut workspace, grid, &stream)?;
        if workspace.block_sums.as_slice().iter().zip(grid.blocks).any(|(sums, block)| sums.judged != block.elements())
        {
            return Err(distrust("it has not judged every element of a product"));
        }
        Ok(Box::new(OnGpu { workspace, stream, element_bytes }))
    }

    fn distrust(&self, why: &str) -> Error {
        distrust(why)
    }

    fn random(&self) -> u64 {
        random()
    }
}

struct OnGpu<'a> {
    workspace: MutexGuard<'a, Workspace>,
    stream: Stream,
    element_bytes: usize,
}

impl RemoteResults for OnGpu<'_> {
    fn summary(&self, block: usize) -> Option<Summary> {
        self.workspace.block_sums.as_slice()[block].summary(self.workspace.sort_sums.as_slice())
    }

    fn download(&self, elements: Range<usize>) -> Result<Vec<u32>> {
        let [start, bytes] = [elements.start, elements.len()].map(|count| count * self.element_bytes);
        let results = &self.workspace.results;
        assert!(SLACK_BYTES + start + bytes <= results.elements() * size_of::<u32>());
        let mut words = vec![0u32; bytes.div_ceil(size_of::<u32>())];
        let [to, from] =
            [words.as_mut_ptr().expose_provenance() as u64, results.address() + (SLACK_BYTES + start) as u64];
        // SAFETY: both ranges lie in their buffers, and the words are not touched until the wait is over.
        unsafe { self.stream.copy(to, from, bytes) }.and(self.stream.wait())?;
        Ok(words)
    }
}
