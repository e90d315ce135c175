//! Runs a litmus test on the GPU.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::{Counts, INVALID, Ordering, TESTS, Test};
use crate::Result;
use crate::backend::cuda::{Cuda, Feature, Grid, Stream, Unit};
use crate::modules::atomics::kernels::{Instance, KernelSet, SourceFile};
use crate::subject::Options;

pub const SCOPES: [&str; 2] = ["device", "system"];
/// The instances of a test in each launch. It must be a power of two.
const INSTANCES: u32 = 1 << 18;
const ROUNDS: u32 = 128;
const GRID: Grid = Grid { blocks: INSTANCES / 256, threads: 256 };

/// `Params` in `kernels/atomics/litmus.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Params {
    memory: u64,
    counts: u64,
    round: u32,
    system: u32,
}

pub fn unit(options: &Options) -> Arc<Unit<KernelSet>> {
    let file = SourceFile {
        name: "litmus.cu",
        text: include_str!("../../../../kernels/atomics/litmus.cu"),
        constants: vec![("INSTANCES", INSTANCES.into())],
        features: vec![Feature::Libcudacxx],
    };
    Unit::new(KernelSet::new(file, TESTS.iter().flat_map(instances).collect(), options))
}

/// A test has a kernel for each of its orderings, and one for its control.
fn instances(test: &Test) -> impl Iterator<Item = Instance> {
    let accesses: Vec<&str> = test.threads.as_flattened().iter().map(|&access| access.into()).collect();
    let accesses = accesses.join(", ");
    let orderings = test.orderings.iter().copied().chain([test.control().ordering]);
    orderings.map(move |ordering| Instance {
        arguments: format!("{}, {ordering:?}, {accesses}", test.name),
        features: Vec::new(),
    })
}

/// Runs the test once in the scope of that index, and counts its outcomes.
pub fn count(
    cuda: &'static Cuda,
    unit: &Unit<KernelSet>,
    test: &Test,
    ordering: Ordering,
    scope: usize,
) -> Result<Counts> {
    let race = unit.kernel(cuda, &format!("{}_{ordering:?}", test.name))?;
    let tally = unit.kernel(cuda, "count_outcomes")?;
    let gpu = cuda.gpu()?;
    let memory = gpu.device_buffer::<u32>(4 * INSTANCES as usize)?;
    let counts = gpu.device_buffer::<Counts>(1)?;
    let stream = gpu.stream()?;
    let work = |stream: &Stream| {
        stream.fill_bytes(&counts, 0)?;
        (0..ROUNDS).try_for_each(|round| {
            let params = Params { memory: memory.address(), counts: counts.address(), round, system: scope as u32 };
            stream.fill_bytes(&memory, 0)?;
            // SAFETY: `Params` mirrors the kernels' struct, the buffers have the sizes that it asks for, and
            // the stream waits before they are dropped.
            unsafe { stream.launch(&race, GRID, &params).and_then(|()| stream.launch(&tally, GRID, &params)) }
        })
    };
    let mut sums = Counts::default();
    for mut counts in stream.submit_and_read(race.launch_mode(), work, || Ok(stream.download(&counts)?[0]))? {
        // The counting uses an atomic too. Whatever it has lost or made up must not pass.
        counts[INVALID] = counts[INVALID].max(u64::from(INSTANCES * ROUNDS).abs_diff(counts[..INVALID].iter().sum()));
        sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
    }
    Ok(sums)
}
