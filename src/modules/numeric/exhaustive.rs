//! All 2^48 inputs of fma. Their results cannot cross the link, so a reference on the GPU finds the rows that hold
//! a suspect, and the usual engine judges those rows on the CPU.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::sweep::NumericSweep;
use crate::backend::cuda::{Build, Cuda, DeviceBuffer, Grid, Kernel, Stream};
use crate::backend::{Backend, Lazy, Needs};
use crate::modules::Sweep;
use crate::reference::Function;
use crate::report::{Findings, Label};
use crate::subject::cuda::KernelSource;
use crate::sweep::{Domain, Engine, Evaluation, InputRange, Judge, Progress, Rule, Tally, Tile};
use crate::{Error, Result, hash};

/// A row is one `a` and one `b`, with every `c`.
const ROW: u64 = 1 << 16;
/// A tile is one `a`, with every `b` and `c`.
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

pub struct ExhaustiveFma {
    /// The same subject as an ordinary sweep, which judges the rows that hold a suspect.
    rows: NumericSweep,
    filter: Lazy<Filter>,
}

impl ExhaustiveFma {
    pub fn new(rows: NumericSweep) -> Self {
        Self { rows, filter: Lazy::default() }
    }

    /// The subject's kernel, with the filter's after it.
    fn filter_build(&self, backend: &'static Backend) -> Result<Build> {
        let missing = || Error::Usage("--exhaustive needs a CUDA subject".into());
        let mut build = self.rows.builds(backend)?.pop().ok_or_else(missing)?;
        let filter = include_str!("../../../kernels/fma_filter.cu");
        build.source = format!("#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n{}{filter}", build.source);
        Ok(build)
    }

    fn filter(&self, backend: &'static Backend) -> Result<&Filter> {
        self.filter.get(|| Filter::open(&backend.cuda, &self.filter_build(backend)?, self.rows.judge.function))
    }
}

impl Sweep for ExhaustiveFma {
    fn label(&self) -> &Label {
        &self.rows.label
    }

    fn needs(&self) -> Needs {
        Needs::Gpu
    }

    fn prepare(&self, backend: &'static Backend) -> Result<String> {
        Ok(hash::of([&self.rows.prepare(backend)?, &self.filter(backend)?.reference.code_hash]))
    }

    fn run(&self, backend: &'static Backend, tiles: Range<u64>, progress: Progress) -> Result<Findings> {
        Ok(self.filter(backend)?.run(&self.rows.engine(backend)?, tiles, progress)?.into())
    }

    fn evaluate(&self, backend: &'static Backend, operands: &[u64]) -> Result<Evaluation> {
        self.rows.evaluate(backend, operands)
    }

    fn builds(&self, backend: &'static Backend) -> Result<Vec<Build>> {
        Ok([self.rows.builds(backend)?, vec![self.filter_build(backend)?]].concat())
    }
}

/// The kernels of `kernels/fma_filter.cu`.
struct Filter {
    function: Function,
    subject: Kernel,
    /// A subject that has one known fault in each row.
    planted: Kernel,
    reference: KernelSource,
    checked: Lazy<()>,
}

/// A row that has suspects.
#[derive(PartialEq)]
struct SuspectRow {
    /// Its first input, divided by [`ROW`].
    number: u64,
    suspects: u64,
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

impl Filter {
    fn open(cuda: &'static Cuda, build: &Build, function: Function) -> Result<Self> {
        let image = cuda.compile(build)?;
        let program = cuda.gpu()?.load(&image)?;
        let kernel = program.kernel("ulpsweep_filter_reference")?;
        Ok(Self {
            function,
            subject: program.kernel("ulpsweep_filter_subject")?,
            planted: program.kernel("ulpsweep_filter_planted")?,
            reference: KernelSource { cuda, kernel, lanes: 1, width: function.width(), code_hash: image.hash() },
            checked: Lazy::default(),
        })
    }

    /// Holds the GPU's reference to the CPU's on the directed set, and sees that planted faults are counted.
    fn check(&self) -> Result<()> {
        let function = self.function;
        let distrust = |why: String| Error::Unfinished(format!("the GPU's filter is wrong: {why}"));
        let judge = Judge { function, rule: Rule::default(), waivers: Vec::new() };
        let domain = Domain::new(function, None)?;
        let engine = Engine::new(&judge, &domain, &self.reference);
        if let Some(row) = engine.run(0..domain.tiles(), &|_| ())?.worst() {
            return Err(distrust(format!("it gives {:#x}, not {:#x}, at {:#x?}", row.got, row.want, row.operands)));
        }
        let one = function.format.round(1.0);
        let found = Counter::new(self.reference.cuda)?.suspects(&self.planted, one..one + 2)?;
        match found.into_iter().eq((one * ROW..(one + 2) * ROW).map(|number| SuspectRow { number, suspects: 1 })) {
            true => Ok(()),
            false => Err(distrust("it miscounts planted faults".into())),
        }
    }

    /// Judges these tiles of `engine`'s domain.
    fn run(&self, engine: &Engine, tiles: Range<u64>, progress: Progress) -> Result<Tally> {
        self.checked.get(|| self.check())?;
        let counter = Counter::new(self.reference.cuda)?;
        let domain = engine.domain;
        let mut all = Tally::default();
        let runs = domain.axis(0).iter().map(|run| run.start.max(tiles.start)..run.end.min(tiles.end));
        for batch in runs.flat_map(|run| run.clone().step_by(BATCH as usize).map(move |a| a..run.end.min(a + BATCH))) {
            let mut suspects = counter.suspects(&self.subject, batch.clone())?;
            suspects.retain(|row| domain.contains(&self.function.operands(row.number * ROW)));
            if !suspects.is_empty() {
                let rows = domain.only(suspects.iter().map(|row| row.number).collect(), ROW);
                let mut judged = Engine { domain: &rows, ..*engine }.run(0..rows.tiles(), &|_| ())?;
                let found = judged
                    .tiles
                    .iter()
                    .map(|tile| SuspectRow { number: tile.first_input / ROW, suspects: tile.differing });
                if !found.eq(suspects) {
                    return Err(Error::Unfinished(format!(
                        "the GPU's filter and the CPU count other differences where a is {batch:#x?}; \
                         the subject may not always give the same result"
                    )));
                }
                judged.tiles = joined(&judged.tiles);
                // The inputs of these rows are counted below, with all the others.
                judged.counts.inputs = 0;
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
        failing_digest: rows.iter().try_fold(0u64, |sum, row| Some(sum.wrapping_add(row.failing_digest?))),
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
    fn new(cuda: &'static Cuda) -> Result<Self> {
        let gpu = cuda.gpu()?;
        Ok(Self {
            stream: gpu.stream()?,
            totals: gpu.device_buffer(2)?,
            suspects: gpu.device_buffer((BATCH * ROW) as usize)?,
        })
    }

    fn suspects(&self, kernel: &Kernel, tiles: Range<u64>) -> Result<Vec<SuspectRow>> {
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
                let rows = (tiles.start * ROW..).zip(counts).map(|(number, suspects)| SuspectRow { number, suspects });
                Ok(rows.filter(|row| row.suspects > 0).collect())
            }
        }
    }
}
