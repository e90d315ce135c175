//! Contention on the GPU, through CUDA's intrinsics and through `cuda::atomic_ref`.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;
use strum::VariantArray;

use super::history::{self, History};
use super::model::{ELEMENT_BYTES, Model, NARROW_STEPS, Op, Type, WIDE_STEPS};
use super::{MAX_TRIES, Order, SPARE_CELLS, keep_failures, label, models, report};
use crate::Result;
use crate::backend::cuda::{Attribute, Build, DeviceBuffer, Feature, Gpu, Grid, HostBuffer, Stream};
use crate::backend::{Backend, Needs};
use crate::modules::Sweep;
use crate::modules::atomics::unit::{Entry, Part, SourceFile, Unit};
use crate::modules::atomics::{Site, Sweeps};
use crate::report::{Findings, Label};
use crate::subject::Options;
use crate::sweep::Progress;

const MAX_BLOCK_THREADS: u32 = 128;

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
enum Interface {
    Intrinsic,
    AtomicRef,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
enum Scope {
    Thread,
    Block,
    Device,
    System,
}

#[derive(Clone, Copy, PartialEq, strum::Display, strum::VariantArray)]
enum Shape {
    #[strum(to_string = "1x1")]
    Lone,
    #[strum(to_string = "4x32")]
    Small,
    /// A block for each multiprocessor.
    #[strum(to_string = "whole chip")]
    Chip,
    #[strum(to_string = "whole chip on one cell")]
    OneCell,
}

impl Interface {
    fn has(self, Model { op, of }: Model) -> bool {
        use Type::*;
        match (self, op) {
            (Self::Intrinsic, Op::Add) => matches!(of, I32 | U32 | U64) || of.is_float(),
            (Self::Intrinsic, Op::Sub) => matches!(of, I32 | U32),
            (Self::Intrinsic, Op::And | Op::Or | Op::Xor | Op::Min | Op::Max) => matches!(of, I32 | U32 | I64 | U64),
            (Self::Intrinsic, Op::Exchange) => matches!(of, I32 | U32 | U64 | F32),
            (Self::Intrinsic, Op::CasStrong) => matches!(of, U16 | I32 | U32 | U64),
            (Self::Intrinsic, Op::Inc | Op::Dec) => of == U32,
            (Self::Intrinsic, Op::CasWeak | Op::LoadStore) | (Self::AtomicRef, Op::Inc | Op::Dec) => false,
            (Self::AtomicRef, Op::Add | Op::Sub) => !matches!(of, F16 | Bf16),
            (Self::AtomicRef, Op::And | Op::Or | Op::Xor) => of.is_integer(),
            (Self::AtomicRef, Op::Min | Op::Max) => of != Ptr,
            (Self::AtomicRef, Op::Exchange | Op::CasWeak | Op::CasStrong | Op::LoadStore) => true,
        }
    }

    fn cases(self, Model { op, of }: Model) -> Vec<Case> {
        let (scopes, orders) = match self {
            Self::Intrinsic if of.bytes() == 2 => (&[Scope::Device][..], &[Order::Relaxed][..]),
            Self::Intrinsic => (&Scope::VARIANTS[1..], &[Order::Relaxed][..]),
            Self::AtomicRef => (Scope::VARIANTS, Order::VARIANTS),
        };
        // What is a compare-and-swap loop underneath takes time with the square of a cell's sharers.
        let loops = of.bytes() < 4 || op.is_cas() || of.is_float() && matches!(op, Op::Min | Op::Max);
        let mut cases = Vec::new();
        for &shape in Shape::VARIANTS {
            for (shared, &scope) in [false, true].into_iter().flat_map(|shared| scopes.iter().map(move |s| (shared, s)))
            {
                let wanted = match shape {
                    Shape::Lone | Shape::Small => true,
                    Shape::Chip => scope > Scope::Thread,
                    Shape::OneCell => scope > Scope::Block && !shared && !loops,
                };
                cases.extend(orders.iter().filter(|_| wanted).map(|&order| Case { shape, shared, scope, order }));
            }
        }
        cases
    }
}

/// One launch.
#[derive(Clone, Copy)]
struct Case {
    shape: Shape,
    shared: bool,
    scope: Scope,
    order: Order,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let space = if self.shared { "shared" } else { "global" };
        write!(f, "{}, {space} memory, {} scope, {}", self.shape, self.scope, self.order)
    }
}

/// `Params` in `kernels/atomics/contention.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Params {
    cells: u64,
    operands: u64,
    returned: u64,
    broken: u64,
    team: u32,
    sharers: u32,
    rounds: u32,
    shared: u32,
    scope: u32,
    order: u32,
}

/// How a case spreads its threads over cells.
struct Layout {
    grid: Grid,
    team: u32,
    sharers: u32,
    rounds: u32,
}

impl Case {
    fn layout(self, multiprocessors: u32) -> Layout {
        let (blocks, threads, rounds) = match self.shape {
            Shape::Lone => (1, 1, NARROW_STEPS as u32),
            Shape::Small => (4, 32, 4),
            Shape::Chip => (multiprocessors, MAX_BLOCK_THREADS, 2),
            Shape::OneCell => (multiprocessors.min(WIDE_STEPS as u32 / MAX_BLOCK_THREADS), MAX_BLOCK_THREADS, 1),
        };
        // Threads share a cell only where its memory and its scope reach them all; anything else is a data race.
        let team = match self.scope {
            Scope::Thread => 1,
            Scope::Device | Scope::System if !self.shared => blocks * threads,
            _ => threads,
        };
        let most = NARROW_STEPS as u32 / rounds;
        let sharers = if self.shape == Shape::OneCell { team } else { 1 << (team / 4).clamp(1, most).ilog2() };
        Layout { grid: Grid { blocks, threads }, team, sharers, rounds }
    }
}

impl Layout {
    fn cells(&self) -> usize {
        (self.grid.blocks * self.grid.threads / self.sharers) as usize
    }

    fn steps(&self) -> usize {
        (self.grid.blocks * self.grid.threads * self.rounds) as usize
    }
}

/// Each translation unit's interface, and the sizes of its types. One unit for all of `atomic_ref` would
/// make a narrow selection wait for the whole matrix, and one for each type would read libcu++ 13 times.
const UNITS: [(Interface, Range<usize>); 5] = [
    (Interface::Intrinsic, 1..9),
    (Interface::AtomicRef, 1..2),
    (Interface::AtomicRef, 2..3),
    (Interface::AtomicRef, 4..5),
    (Interface::AtomicRef, 8..9),
];

fn members((interface, bytes): &(Interface, Range<usize>)) -> impl Iterator<Item = Model> {
    models().filter(|&model| interface.has(model) && bytes.contains(&model.of.bytes()))
}

fn entry(interface: Interface, Model { op, of }: Model) -> Entry {
    let features = match (interface, of) {
        (Interface::Intrinsic, Type::Bf16) => vec![Feature::Bf16Intrinsics],
        (Interface::AtomicRef, Type::F32 | Type::F64) if op.is_cas() => vec![Feature::BitwiseFloatSwap],
        _ => Vec::new(),
    };
    Entry { arguments: format!("{op:?}, {of:?}"), features }
}

pub fn units(options: &Options) -> [Arc<Unit>; UNITS.len()] {
    let constants = [
        ("ELEMENT_BYTES", ELEMENT_BYTES),
        ("MAX_TRIES", MAX_TRIES),
        ("MAX_BLOCK_THREADS", MAX_BLOCK_THREADS.into()),
        ("SPARE_CELLS", SPARE_CELLS as u64),
    ];
    UNITS.each_ref().map(|unit| {
        let (interface, bytes) = unit;
        let (name, text) = match interface {
            Interface::Intrinsic => ("intrinsics.cu", include_str!("../../../../kernels/atomics/intrinsics.cu")),
            Interface::AtomicRef => ("atomic_ref.cu", include_str!("../../../../kernels/atomics/atomic_ref.cu")),
        };
        let features = match interface {
            Interface::Intrinsic => Vec::new(),
            Interface::AtomicRef if bytes.start < 4 => vec![Feature::SmallAtomicRef, Feature::Libcudacxx],
            Interface::AtomicRef => vec![Feature::Libcudacxx],
        };
        let file = SourceFile { name, text, constants: constants.into(), features };
        Unit::new(file, members(unit).map(|model| entry(*interface, model)).collect(), options)
    })
}

pub fn plan(site: &Site, options: &Options) -> Sweeps {
    let mut sweeps = Sweeps::new();
    for (kind, unit) in UNITS.iter().zip(units(options)) {
        for model in members(kind) {
            let cases = kind.0.cases(model);
            let label = label(site, model, &kind.0.to_string(), cases.len());
            sweeps.push(Box::new(Contention { label, model, cases, part: unit.part(entry(kind.0, model)) }));
        }
    }
    sweeps
}

struct Contention {
    label: Label,
    model: Model,
    cases: Vec<Case>,
    part: Part,
}

/// A row's memory, with a copy of it on the host.
struct Arena {
    device: DeviceBuffer<u64>,
    host: HostBuffer<u64>,
}

/// Pinning memory takes longer than a row does, so rows hand theirs on.
static SPARE: Mutex<Option<Arena>> = Mutex::new(None);

impl Arena {
    fn take(gpu: &'static Gpu, words: usize) -> Result<Self> {
        match SPARE.lock().ok().and_then(|mut spare| spare.take()) {
            Some(arena) if arena.device.elements() >= words => Ok(arena),
            _ => Ok(Self { device: gpu.device_buffer(words)?, host: gpu.pinned_buffer(words)? }),
        }
    }
}

/// A case's words of the arena.
struct Place {
    layout: Layout,
    broken: usize,
    cells: Range<usize>,
    returned: Range<usize>,
}

impl Contention {
    /// Lays out what the host writes, which is the operands and then each case's flag and cells, and after
    /// it the returned values. Gives the former, with each case's place.
    fn arrange(&self, multiprocessors: u32) -> (Vec<u64>, Vec<Place>) {
        let layouts: Vec<Layout> = self.cases.iter().map(|case| case.layout(multiprocessors)).collect();
        let steps = layouts.iter().map(Layout::steps).max().unwrap_or(0);
        let mut setup: Vec<u64> = (0..steps).map(|step| self.model.operand(step)).collect();
        let width = self.model.of.bytes();
        let mut places = Vec::new();
        for layout in layouts {
            let broken = setup.len();
            let used = layout.cells();
            setup.resize(broken + 1 + ((used + SPARE_CELLS) * width).div_ceil(8), 0);
            for (cell, bytes) in bytemuck::cast_slice_mut(&mut setup[broken + 1..]).chunks_mut(width).enumerate() {
                bytes.copy_from_slice(&history::initial(self.model, cell, used).to_le_bytes()[..width]);
            }
            places.push(Place { layout, broken, cells: broken + 1..setup.len(), returned: 0..0 });
        }
        let mut end = setup.len();
        for place in &mut places {
            place.returned = end..end + place.layout.steps();
            end = place.returned.end;
        }
        (setup, places)
    }

    fn history<'a>(&self, words: &'a [u64], operands: &'a [u64], place: &Place) -> History<'a> {
        let cells = bytemuck::cast_slice::<_, u8>(&words[place.cells.clone()]).chunks(self.model.of.bytes());
        History {
            model: self.model,
            steps: (place.layout.sharers * place.layout.rounds) as usize,
            operands,
            returned: &words[place.returned.clone()],
            cells: cells.map(|bytes| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))).collect(),
            broken: words[place.broken] != 0,
        }
    }
}

impl Sweep for Contention {
    fn label(&self) -> &Label {
        &self.label
    }

    fn needs(&self) -> Needs {
        Needs::Gpu
    }

    fn builds(&self, _backend: &'static Backend) -> Result<Vec<Build>> {
        Ok(vec![self.part.planned().build()?])
    }

    fn prepare(&self, _backend: &'static Backend) -> Result<String> {
        self.part.unit().code_hash()
    }

    fn run(&self, _backend: &'static Backend, _: Range<u64>, _: Progress) -> Result<Findings> {
        let gpu = Gpu::get()?;
        let Model { op, of } = self.model;
        let kernel = self.part.unit().kernel(&format!("contend_{op:?}_{of:?}"))?;
        let (setup, places) = self.arrange(gpu.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u32);
        let words = places.last().map_or(0, |place| place.returned.end);
        // The setup lies after the host's copy of the results, so that a graph's second replay finds it whole.
        let mut arena = Arena::take(gpu, words + setup.len())?;
        arena.host.as_mut_slice()[words..][..setup.len()].copy_from_slice(&setup);
        let device = arena.device.address();
        let host = arena.host.address();
        let at = |word: usize| device + 8 * word as u64;

        let stream = gpu.stream()?;
        let work = |stream: &Stream| {
            // A step that records nothing leaves a value that fits no order.
            stream.fill_bytes(&arena.device, 0xa5)?;
            // SAFETY: `Params` mirrors the kernel's struct, and `arrange` has given each case room for its
            // layout within `words`. The stream waits before the arena is read or dropped.
            unsafe {
                stream.copy(device, host + 8 * words as u64, 8 * setup.len())?;
                for (case, Place { layout, broken, cells, returned }) in self.cases.iter().zip(&places) {
                    let params = Params {
                        cells: at(cells.start),
                        operands: device,
                        returned: at(returned.start),
                        broken: at(*broken),
                        team: layout.team,
                        sharers: layout.sharers,
                        rounds: layout.rounds,
                        shared: case.shared.into(),
                        scope: case.scope as u32,
                        order: case.order as u32,
                    };
                    stream.launch(&kernel, layout.grid, &params)?;
                }
                stream.copy(host, device, 8 * words)
            }
        };
        let mut findings = vec![Vec::new(); places.len()];
        stream.submit_and_read(kernel.launch_mode(), work, || {
            let results = arena.host.as_slice();
            findings.par_iter_mut().zip(&places).with_max_len(1).for_each(|(kept, place)| {
                keep_failures(kept, self.history(results, &setup, place).judge());
            });
            Ok(())
        })?;
        if let Ok(mut spare) = SPARE.lock() {
            *spare = Some(arena);
        }
        Ok(report(&self.label, self.cases.iter().zip(findings)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_layout_is_one_that_the_kernel_can_take() {
        for case in Interface::AtomicRef.cases(Model { op: Op::Add, of: Type::U32 }) {
            for multiprocessors in [1, 2, 3, 7, 46, 132, 148, 600] {
                let Layout { grid, team, sharers, rounds } = case.layout(multiprocessors);
                assert!(team % sharers == 0 && grid.blocks * grid.threads % team == 0, "{case}");
                assert!(team == 1 || sharers % 2 == 0, "{case}");
                assert!(!case.shared || grid.threads % team == 0, "{case}");
                let most = if case.shape == Shape::OneCell { WIDE_STEPS } else { NARROW_STEPS };
                assert!((sharers * rounds) as usize <= most, "{case}");
            }
        }
    }
}
