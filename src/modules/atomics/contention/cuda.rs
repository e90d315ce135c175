//! Contention on the GPU, through CUDA's intrinsics and through `cuda::atomic_ref`.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::gpu_cases::{Case, Interface, MAX_BLOCK_THREADS, Spread};
use super::history::{self, History};
use super::model::{CellType, ELEMENT_BYTES, TypedOp};
use super::{MAX_TRIES, SPARE_CELLS, keep_failures, label, report, typed_ops};
use crate::Result;
use crate::backend::cuda::{Attribute, Cuda, DeviceBuffer, Feature, HostBuffer, Stream, Unit};
use crate::backend::{Backend, DeviceCode, Needs};
use crate::modules::Sweep;
use crate::modules::atomics::kernels::{Code, Instance, KernelSet, Part, SourceFile};
use crate::modules::atomics::{Site, Sweeps};
use crate::report::{Findings, Label};
use crate::subject::Options;
use crate::sweep::Progress;

/// What `kernels/atomics/contention.cuh` needs to be told.
pub const CONSTANTS: [(&str, u64); 4] = [
    ("ELEMENT_BYTES", ELEMENT_BYTES),
    ("MAX_TRIES", MAX_TRIES),
    ("MAX_BLOCK_THREADS", MAX_BLOCK_THREADS as u64),
    ("SPARE_CELLS", SPARE_CELLS as u64),
];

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

/// The ops and types whose kernels share a translation unit.
struct Group {
    interface: Interface,
    /// The sizes of its types.
    bytes: Range<usize>,
}

/// One unit for all of `atomic_ref` would make a narrow selection wait for the whole matrix, and one for each type
/// would read libcu++ 13 times.
const GROUPS: [Group; 5] = [
    Group { interface: Interface::Intrinsic, bytes: 1..9 },
    Group { interface: Interface::AtomicRef, bytes: 1..2 },
    Group { interface: Interface::AtomicRef, bytes: 2..3 },
    Group { interface: Interface::AtomicRef, bytes: 4..5 },
    Group { interface: Interface::AtomicRef, bytes: 8..9 },
];

impl Group {
    fn members(&self) -> impl Iterator<Item = TypedOp> {
        typed_ops().filter(|&typed_op| self.interface.has(typed_op) && self.bytes.contains(&typed_op.of.bytes()))
    }

    fn file(&self) -> SourceFile {
        let constants = CONSTANTS.into();
        match self.interface {
            Interface::Intrinsic => SourceFile {
                name: "intrinsics.cu",
                text: include_str!("../../../../kernels/atomics/intrinsics.cu"),
                constants,
                features: Vec::new(),
            },
            Interface::AtomicRef => {
                let small = (self.bytes.start < 4).then_some(Feature::SmallAtomicRef);
                SourceFile {
                    name: "atomic_ref.cu",
                    text: include_str!("../../../../kernels/atomics/atomic_ref.cu"),
                    constants,
                    features: small.into_iter().chain([Feature::Libcudacxx]).collect(),
                }
            }
        }
    }

    fn unit(&self, options: &Options) -> Arc<Unit<KernelSet>> {
        let instances = self.members().map(|typed_op| instance(self.interface, typed_op)).collect();
        Unit::new(KernelSet::new(self.file(), instances, options))
    }
}

fn instance(interface: Interface, TypedOp { op, of }: TypedOp) -> Instance {
    let features = match (interface, of) {
        (Interface::Intrinsic, CellType::Bf16) => vec![Feature::Bf16Intrinsics],
        (Interface::AtomicRef, CellType::F32 | CellType::F64) if op.is_cas() => vec![Feature::BitwiseFloatSwap],
        _ => Vec::new(),
    };
    Instance { arguments: format!("{op:?}, {of:?}"), features }
}

pub fn units(options: &Options) -> [Arc<Unit<KernelSet>>; GROUPS.len()] {
    GROUPS.map(|group| group.unit(options))
}

pub fn plan(site: &Site, options: &Options) -> Sweeps {
    let mut sweeps = Sweeps::new();
    for group in &GROUPS {
        let unit = group.unit(options);
        for typed_op in group.members() {
            let cases = group.interface.cases(typed_op);
            let label = label(site, typed_op, &group.interface.to_string(), cases.len());
            let code = Arc::new(Part::new(&unit, instance(group.interface, typed_op)));
            let kernel = format!("contend_{:?}_{:?}", typed_op.op, typed_op.of);
            sweeps.push(Box::new(Contention { label, typed_op, cases, code, kernel, lanes: 1, runs: 1 }));
        }
    }
    sweeps
}

pub(super) struct Contention {
    pub label: Label,
    pub typed_op: TypedOp,
    pub cases: Vec<Case>,
    pub code: Arc<dyn Code>,
    pub kernel: String,
    /// How many cells of `typed_op` one step works on. Each has its own operands, and is judged apart.
    pub lanes: usize,
    /// How many times all cases are run.
    pub runs: usize,
}

/// A row's memory, with a copy of it on the host.
struct Arena {
    device: DeviceBuffer<u64>,
    host: HostBuffer<u64>,
}

impl Arena {
    /// Pinning memory takes longer than a row does, so rows hand theirs on. A spare that is too small is freed.
    fn take(cuda: &'static Cuda, words: usize) -> Result<Self> {
        let gpu = cuda.gpu()?;
        match cuda.spares.take::<Self>() {
            Some(arena) if arena.device.elements() >= words => Ok(arena),
            _ => Ok(Self { device: gpu.device_buffer(words)?, host: gpu.pinned_buffer(words)? }),
        }
    }
}

/// How a row uses its arena: first what the host writes, and after it the values that the steps return.
struct Arrangement {
    /// What the host writes, which is the operands and then each case's flag and cells.
    setup: Vec<u64>,
    places: Vec<CaseWords>,
}

/// A case's words of the arena.
struct CaseWords {
    spread: Spread,
    broken: usize,
    cells: Range<usize>,
    returned: Range<usize>,
}

impl Contention {
    fn arrange(&self, multiprocessors: u32) -> Arrangement {
        let spreads: Vec<Spread> = self.cases.iter().map(|case| case.spread(multiprocessors)).collect();
        let steps = spreads.iter().map(Spread::steps).max().unwrap_or(0) * self.lanes;
        let mut setup: Vec<u64> = (0..steps).map(|step| self.typed_op.operand(step)).collect();
        let width = self.typed_op.of.bytes();
        let mut places = Vec::new();
        for spread in spreads {
            let broken = setup.len();
            let used = spread.cells() * self.lanes;
            setup.resize(broken + 1 + ((used + SPARE_CELLS * self.lanes) * width).div_ceil(8), 0);
            for (cell, bytes) in bytemuck::cast_slice_mut(&mut setup[broken + 1..]).chunks_mut(width).enumerate() {
                bytes.copy_from_slice(&history::initial(self.typed_op, cell, used).to_le_bytes()[..width]);
            }
            places.push(CaseWords { spread, broken, cells: broken + 1..setup.len(), returned: 0..0 });
        }
        let mut end = setup.len();
        for place in &mut places {
            place.returned = end..end + place.spread.steps() * self.lanes;
            end = place.returned.end;
        }
        Arrangement { setup, places }
    }

    fn history<'a>(&self, words: &'a [u64], operands: &'a [u64], place: &CaseWords) -> History<'a> {
        let cells = bytemuck::cast_slice::<_, u8>(&words[place.cells.clone()]).chunks(self.typed_op.of.bytes());
        History {
            typed_op: self.typed_op,
            steps: (place.spread.sharers * place.spread.rounds) as usize,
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
        Needs::CUDA_GPU
    }

    fn builds(&self, backend: &'static Backend) -> Result<Vec<DeviceCode>> {
        Ok(vec![DeviceCode::Cuda(self.code.build(&backend.cuda)?)])
    }

    fn prepare(&self, backend: &'static Backend) -> Result<String> {
        self.code.prepare(&backend.cuda)
    }

    fn run(&self, backend: &'static Backend, _: Range<u64>, _: Progress) -> Result<Findings> {
        let cuda = &backend.cuda;
        let gpu = cuda.gpu()?;
        let kernel = self.code.kernel(cuda, &self.kernel)?;
        let multiprocessors = gpu.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u32;
        let Arrangement { setup, places } = self.arrange(multiprocessors);
        let words = places.last().map_or(0, |place| place.returned.end);
        // The setup lies after the host's copy of the results, so that a graph's second replay finds it whole.
        let mut arena = Arena::take(cuda, words + setup.len())?;
        arena.host.as_mut_slice()[words..][..setup.len()].copy_from_slice(&setup);
        let device = arena.device.address();
        let host = arena.host.address();
        let at = |word: usize| device + 8 * word as u64;

        let stream = gpu.stream()?;
        let work = |stream: &Stream| {
            // A step that records nothing leaves a value that fits no order.
            stream.fill_bytes(&arena.device, 0xa5)?;
            // SAFETY: `Params` mirrors the kernel's struct, and `arrange` has given each case room for its
            // spread within `words`. The stream waits before the arena is read or dropped.
            unsafe {
                stream.copy(device, host + 8 * words as u64, 8 * setup.len())?;
                for (case, CaseWords { spread, broken, cells, returned }) in self.cases.iter().zip(&places) {
                    let params = Params {
                        cells: at(cells.start),
                        operands: device,
                        returned: at(returned.start),
                        broken: at(*broken),
                        team: spread.team,
                        sharers: spread.sharers,
                        rounds: spread.rounds,
                        shared: case.shared.into(),
                        scope: case.scope as u32,
                        order: case.order as u32,
                    };
                    stream.launch(&kernel, spread.grid, &params)?;
                }
                stream.copy(host, device, 8 * words)
            }
        };
        let mut findings = vec![Vec::new(); places.len()];
        let mut judge = || {
            let results = arena.host.as_slice();
            findings.par_iter_mut().zip(&places).with_max_len(1).for_each(|(kept, place)| {
                keep_failures(kept, self.history(results, &setup, place).judge());
            });
            Ok(())
        };
        for _ in 0..self.runs {
            stream.submit_and_read(kernel.launch_mode(), work, &mut judge)?;
        }
        cuda.spares.give(arena);
        Ok(report(&self.label, self.cases.iter().zip(findings)))
    }
}
