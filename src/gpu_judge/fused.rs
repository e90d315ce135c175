//! All 2^48 inputs of fma. They can have no digests, and their results are too many even to store.
//!
//! So the screen is compiled together with the subject, and its reference is checked before the sweep and during it. Its
//! suspects are counted as those of any other sweep are.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::accumulator::{Accumulator, Listed, ListedTile, Purpose};
use super::counting::Counting;
use super::kernels::LIST_HEADERS;
use super::shortlist::Shortlist;
use super::tiles::scattered;
use super::wire::*;
use super::workspace::Workspace;
use super::{GpuJudge, Resident, distrust, random};
use crate::backend::cuda::{Build, Grid, Kernel, Program, Stream};
use crate::reference::Function;
use crate::reference::directed::{self, TILE_INPUTS};
use crate::sweep::{self, Domain, Engine, Judge, PerSubject, Progress, Tally};
use crate::{Error, Result};

/// A row is one `a` and one `b`, with every `c`.
const ROW: u64 = 1 << 16;
/// This many blocks for each lane share a row. Each such group takes one of `B_PARTS` parts of a launch's rows.
const C_PARTS: u32 = 16;
const B_PARTS: u32 = 16;

/// The kernels of `kernels/judge/fused_fma.cu`.
pub struct FusedFma {
    subject: Kernel,
    /// A subject that has one known fault in each row.
    planted: Kernel,
}

/// Rows of one `a`, which all belong to one tile of the report.
#[derive(Clone)]
struct Rows {
    a: u64,
    b: Range<u64>,
    tile: Range<u64>,
}

/// One thread of the sweep, which screens rows and counts their suspects.
struct RowRunner<'a> {
    counting: &'a Counting<'a>,
    kernel: &'a Kernel,
    workspace: &'a mut Workspace,
    stream: &'a Stream,
    shortlist: &'a Mutex<Shortlist>,
}

impl FusedFma {
    /// The kernel that gives the screen's reference as a subject's results.
    pub const REFERENCE: &str = "ulpsweep_fused_reference";

    /// Adds the screen to the build of a subject.
    pub fn build(mut subject: Build) -> Build {
        let screen = include_str!("../../kernels/judge/fused_fma.cu");
        let includes = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n#include \"ulpsweep/judge/suspects.cuh\"\n";
        subject.source = format!("{includes}{}{screen}", subject.source);
        subject.headers.extend(LIST_HEADERS.map(|(name, text)| (name.into(), text.into())));
        subject
    }

    pub fn of(program: &Program) -> Result<Self> {
        Ok(Self {
            subject: program.kernel("ulpsweep_fused_subject")?,
            planted: program.kernel("ulpsweep_fused_planted")?,
        })
    }

    /// Checks the screen's reference against the CPU's on directed tiles, and checks that planted faults are counted.
    pub fn check(&self, gpu_judge: &GpuJudge, function: Function, reference: &dyn Resident) -> Result<()> {
        let judge = Judge { function, rule: sweep::Rule::default(), waivers: Vec::new() };
        // The screen numbers its inputs in order, so each tile has only one of the directed set's pairs.
        let all = Domain::whole(function.op.name, function.numbering(), None, ROW * ROW)?;
        let directed = all.only(directed::triple_tiles(function.numbering(), all.axis(0), all.axis(1)), TILE_INPUTS);
        let on_directed = Engine::new(&judge, &directed, reference);
        if let Some(row) =
            gpu_judge.run(&on_directed, PerSubject::alone(reference), 0..directed.tiles(), &|_| ())?.tally.worst()
        {
            return Err(distrust(format!(
                "its reference is {:#x}, not {:#x}, at {:#x?}",
                row.got, row.want, row.operands
            )));
        }
        let one = function.format.round(1.0);
        let found =
            count_alone(gpu_judge, &self.planted, &Engine { domain: &all.only(vec![one], ROW * ROW), ..on_directed })?;
        let is_planted = |row: &sweep::Mismatch| row.operands[1] == row.operands[2];
        match found.counts.differing == ROW && found.rows.iter().all(is_planted) {
            true => Ok(()),
            false => Err(distrust("it miscounts planted faults")),
        }
    }

    /// Gives the same tally as [`Engine::run`]. A tile of the domain must be one `a`, and no `c` may be out of range.
    pub fn run(&self, gpu_judge: &GpuJudge, engine: &Engine, tiles: Range<u64>, progress: Progress) -> Result<Tally> {
        let domain = engine.domain;
        let counting = Counting::new(gpu_judge, engine);
        let shortlist = Mutex::new(counting.shortlist());
        let occupied: Vec<u64> = tiles.filter(|&tile| domain.count_in(&(tile..tile + 1)) > 0).collect();
        let order: Vec<u64> = scattered(occupied.len()).map(|place| occupied[place]).collect();
        let next = AtomicUsize::new(0);
        let parts = Workspace::with_all(gpu_judge.cuda, |workspace, stream, failed| {
            let claimed = std::iter::from_fn(|| order.get(next.fetch_add(1, Relaxed)).copied());
            let runner =
                RowRunner { counting: &counting, kernel: &self.subject, workspace, stream, shortlist: &shortlist };
            runner.count_tiles(claimed.take_while(|_| !failed.load(Relaxed)), progress)
        })?;
        let tally = counting.with_rows(parts, shortlist)?;

        let any_b = domain.axis(1).iter().cloned().flatten().cycle().nth(random() as usize % ROW as usize);
        let any_a = order.get(random() as usize % order.len().max(1));
        let any_input = any_a.zip(any_b).map(|(&a, b)| (a * ROW + b) * ROW);
        let any_row = tally.rows.get(random() as usize % tally.rows.len().max(1));
        for input in any_input.into_iter().chain(any_row.or(tally.worst()).map(|row| row.input)) {
            self.confirm(gpu_judge, engine, input)?;
        }
        Ok(tally)
    }

    /// Checks that the GPU's tally of the 2^20 inputs around `input` equals the CPU's, which runs the subject unfused.
    fn confirm(&self, gpu_judge: &GpuJudge, engine: &Engine, input: u64) -> Result<()> {
        let engine = Engine { domain: &engine.domain.only(vec![input / TILE_INPUTS], TILE_INPUTS), ..*engine };
        match count_alone(gpu_judge, &self.subject, &engine)? == engine.run(0..1, &|_| ())? {
            true => Ok(()),
            false => Err(Error::Unfinished(format!(
                "the GPU and the CPU count other differences near the input {input:#x}; \
                 the subject may not always give the same result"
            ))),
        }
    }
}

/// The GPU's tally of a domain that has one tile.
fn count_alone(gpu_judge: &GpuJudge, kernel: &Kernel, engine: &Engine) -> Result<Tally> {
    let counting = Counting::new(gpu_judge, engine);
    let shortlist = Mutex::new(counting.shortlist());
    let counted = Workspace::with_one(gpu_judge.cuda, |workspace, stream| {
        RowRunner { counting: &counting, kernel, workspace, stream, shortlist: &shortlist }.count_tiles(0..1, &|_| ())
    })?;
    counting.with_rows(vec![counted], shortlist)
}

impl RowRunner<'_> {
    fn count_tiles(mut self, tiles: impl Iterator<Item = u64>, progress: Progress) -> Result<Tally> {
        let domain = self.counting.engine.domain;
        let mut accumulator = Accumulator::new(self.counting, Purpose::Sweep);
        let mut inputs = 0;
        for index in tiles {
            let tile = domain.tile(index);
            let of_tile = tile.start / ROW % ROW..(tile.end - 1) / ROW % ROW + 1;
            let runs = domain.axis(1).iter().map(|run| run.start.max(of_tile.start)..run.end.min(of_tile.end));
            for b in runs.filter(|run| !run.is_empty()) {
                let rows = Rows { a: tile.start / ROW / ROW, b, tile: tile.clone() };
                self.count(&rows, &mut accumulator)?;
                inputs += rows.inputs();
                progress(rows.inputs());
            }
        }
        let mut tally = accumulator.finish(self.workspace, self.stream)?;
        tally.counts.inputs = inputs;
        Ok(tally)
    }

    /// Rows that have more suspects than the list holds are screened again in parts.
    fn count(&mut self, rows: &Rows, accumulator: &mut Accumulator) -> Result<()> {
        let FusedSums { compared, suspects, checksum } = self.screen(rows)?;
        if compared != rows.inputs() || suspects > compared {
            return Err(Error::Unfinished(format!(
                "the GPU compared {compared} triples, but {} were planned",
                rows.inputs()
            )));
        }
        if suspects > BATCH_INPUTS as u64 {
            let rows_per_part =
                ((rows.b.end - rows.b.start) * BATCH_INPUTS as u64 / suspects / 2).max(BATCH_INPUTS as u64 / ROW);
            let mut parts =
                rows.b.clone().step_by(rows_per_part as usize).map(|b| b..rows.b.end.min(b + rows_per_part));
            return parts.try_for_each(|b| self.count(&Rows { b, ..rows.clone() }, accumulator));
        }
        let own = (suspects > 0).then(|| ListedTile { place: 0, inputs: rows.tile.clone(), suspects, checksum });
        let listed = Listed {
            list: self.list(),
            first_inputs: [rows.a * ROW * ROW; _],
            is_gapless: true,
            tiles: own.as_slice(),
        };
        accumulator.count(self.workspace, self.stream, &listed, self.shortlist).map(drop)
    }

    fn list(&self) -> SuspectList {
        self.workspace.list(self.counting.lanes > 1)
    }

    fn screen(&mut self, rows: &Rows) -> Result<FusedSums> {
        let params = FusedParams {
            list: self.list(),
            sums: self.workspace.fused_sums.address(),
            capacity: BATCH_INPUTS as u32,
            a: rows.a as u32,
            first_b: rows.b.start as u32,
            end_b: rows.b.end as u32,
            b_per_block: (rows.b.end - rows.b.start).div_ceil(B_PARTS.into()),
        };
        let grid = Grid { blocks: C_PARTS * self.counting.lanes as u32 * B_PARTS, threads: 256 };
        self.stream.submit(self.kernel.launch_mode(), |stream| {
            stream.fill_bytes(&self.workspace.fused_sums, 0)?;
            // SAFETY: the params mirror the kernel's struct, the list has that capacity, and the workspace outlives the stream.
            unsafe { stream.launch(self.kernel, grid, &params) }
        })?;
        Ok(self.workspace.staging.read(self.stream, &self.workspace.fused_sums, 0..1)?[0])
    }
}

impl Rows {
    fn inputs(&self) -> u64 {
        (self.b.end - self.b.start) * ROW
    }
}
