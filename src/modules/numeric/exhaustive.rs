//! All 2^48 inputs of fma. Their results cannot cross the link, so a reference on the GPU finds the rows that hold
//! a suspect, and the usual engine judges those rows on the CPU.

use std::ops::Range;
use std::sync::OnceLock;

use bytemuck::{Pod, Zeroable};

use crate::cuda::{DeviceBuffer, Gpu, Grid, Kernel, Stream};
use crate::ops::Function;
use crate::plan::Progress;
use crate::subject::cuda::{Cuda, build};
use crate::subject::{Options, Subject};
use crate::sweep::{Domain, Engine, InputRange, Judge, Rule, Tally, Tile};
use crate::{Error, Result};

/// The `reference` column of such a sweep.
pub const REFERENCE: &str = "gpu-filter+exact";

/// One `a` and `b`, with every `c`.
const ROW: u64 = 1 << 16;
/// One `a`.
const TILE: u64 = 1 << 32;
/// Tiles in one launch, and the blocks that `kernels/fma_filter.cu` needs for each.
const BATCH: u64 = 32;
const BLOCKS_PER_TILE: u32 = 256;

pub fn domain(function: Function, range: Option<&InputRange>) -> Result<Domain> {
    let domain = Domain::whole(function, range, TILE)?;
    match domain.axis(2).first() == Some(&(0..ROW)) {
        true => Ok(domain),
        false => Err(Error::Usage("with --exhaustive, the range may limit a and b but not c, as in a=1..2".into())),
    }
}

pub struct Filter {
    function: Function,
    subject: Kernel,
    planted: Kernel,
    reference: Cuda,
    checked: OnceLock<Result<()>>,
    pub code_hash: String,
}

/// `ulpsweep_filter::Params` in `kernels/fma_filter.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Params {
    totals: u64,
    suspects: u64,
    first_a: u32,
    unused: u32,
}

/// The subject's kernel, with the filter's after it.
pub fn filter_build(subject: &Subject, function: Function, options: &Options) -> Result<crate::cuda::Build> {
    let mut build = build(subject, function, options)?;
    build.source = format!(
        "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n{}{}",
        build.source,
        include_str!("../../kernels/fma_filter.cu")
    );
    Ok(build)
}

impl Filter {
    pub fn open(subject: &Subject, function: Function, options: &Options) -> Result<Self> {
        let image = filter_build(subject, function, options)?.compile()?;
        let program = Gpu::get()?.load(&image)?;
        Ok(Self {
            function,
            subject: program.kernel("ulpsweep_filter_subject")?,
            planted: program.kernel("ulpsweep_filter_planted")?,
            reference: Cuda::from_kernel(program.kernel("ulpsweep_filter_reference")?, image.hash()),
            checked: OnceLock::new(),
            code_hash: image.hash(),
        })
    }

    /// Holds the GPU's reference to the CPU's on the directed set, and sees that planted faults are counted.
    fn check(&self) -> Result<()> {
        let (function, distrust) =
            (self.function, |why: String| Error::Unfinished(format!("the GPU's filter is wrong: {why}")));
        let (judge, domain) =
            (Judge { function, rule: Rule::default(), waivers: Vec::new() }, Domain::new(function, None)?);
        let engine = Engine { judge: &judge, domain: &domain, subject: &self.reference, against: None };
        if let Some(row) = engine.run(0..domain.tiles(), &|_| ())?.worst() {
            return Err(distrust(format!("it gives {:#x}, not {:#x}, at {:#x?}", row.got, row.want, row.operands)));
        }
        let one = function.format.round(1.0);
        let found = Counter::new()?.suspects(&self.planted, one..one + 2)?;
        match found.into_iter().eq((one * ROW..(one + 2) * ROW).map(|row| (row, 1))) {
            true => Ok(()),
            false => Err(distrust("it miscounts planted faults".into())),
        }
    }

    /// Judges these tiles of `engine`'s domain.
    pub fn run(&self, engine: &Engine, tiles: Range<u64>, progress: Progress) -> Result<Tally> {
        self.checked.get_or_init(|| self.check()).clone()?;
        let (counter, domain, mut all) = (Counter::new()?, engine.domain, Tally::default());
        let runs = domain.axis(0).iter().map(|run| run.start.max(tiles.start)..run.end.min(tiles.end));
        for batch in runs.flat_map(|run| run.clone().step_by(BATCH as usize).map(move |a| a..run.end.min(a + BATCH))) {
            let mut suspects = counter.suspects(&self.subject, batch.clone())?;
            suspects.retain(|&(row, _)| domain.contains(&self.function.operands(row * ROW)));
            if !suspects.is_empty() {
                let rows = domain.only(suspects.iter().map(|&(row, _)| row).collect(), ROW);
                let mut judged = Engine { domain: &rows, ..*engine }.run(0..rows.tiles(), &|_| ())?;
                let found = judged.tiles.iter().map(|tile| (tile.first_input / ROW, tile.differing));
                if !found.eq(suspects) {
                    return Err(Error::Unfinished(format!(
                        "the GPU's filter and the CPU count other differences where a is {batch:#x?}; \
                         the subject may not always give the same result"
                    )));
                }
                (judged.tiles, judged.counts.inputs) = (joined(&judged.tiles), 0);
                all = Tally::merged([all, judged], TILE);
            }
            all.counts.inputs += domain.count_in(&batch);
            progress(domain.count_in(&batch));
        }
        Ok(all)
    }
}

/// The tiles that hold these rows.
fn joined(rows: &[Tile]) -> Vec<Tile> {
    let join = |rows: &[Tile]| Tile {
        first_input: rows[0].first_input & !(TILE - 1),
        last_input: rows[0].first_input | (TILE - 1),
        differing: rows.iter().map(|row| row.differing).sum(),
        failing: rows.iter().map(|row| row.failing).sum(),
        digest: rows.iter().map(|row| row.digest).fold(0, u64::wrapping_add),
    };
    rows.chunk_by(|x, y| x.first_input / TILE == y.first_input / TILE).map(join).collect()
}

struct Counter {
    stream: Stream,
    totals: DeviceBuffer<u64>,
    suspects: DeviceBuffer<u32>,
}

impl Counter {
    fn new() -> Result<Self> {
        let gpu = Gpu::get()?;
        Ok(Self {
            stream: gpu.stream()?,
            totals: gpu.device_buffer(2)?,
            suspects: gpu.device_buffer((BATCH * ROW) as usize)?,
        })
    }

    /// Each row of these tiles that has suspects, with their count.
    fn suspects(&self, kernel: &Kernel, tiles: Range<u64>) -> Result<Vec<(u64, u64)>> {
        let count = tiles.end - tiles.start;
        assert!(count <= BATCH);
        let params = Params {
            totals: self.totals.address(),
            suspects: self.suspects.address(),
            first_a: tiles.start as u32,
            unused: 0,
        };
        self.stream.submit(kernel.launch_mode(), |stream| {
            stream.fill_bytes(&self.totals, 0)?;
            stream.fill_bytes(&self.suspects, 0)?;
            // SAFETY: `Params` mirrors the kernel's struct, the buffers hold a whole batch, and they outlive the wait.
            unsafe { stream.launch(kernel, Grid { blocks: count as u32 * BLOCKS_PER_TILE, threads: 256 }, &params) }
        })?;
        match self.stream.download(&self.totals)?[..] {
            [compared, _] if compared != count * TILE => Err(Error::Unfinished(format!(
                "the GPU compared {compared} triples, but {} were planned",
                count * TILE
            ))),
            [_, 0] => Ok(Vec::new()),
            _ => {
                let counts = self.stream.download(&self.suspects)?.into_iter().map(u64::from);
                Ok((tiles.start * ROW..).zip(counts).filter(|&(_, count)| count > 0).collect())
            }
        }
    }
}
