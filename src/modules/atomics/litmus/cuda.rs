//! Runs a litmus test on the GPU.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::{Counts, Ordering, TESTS, Test};
use crate::Result;
use crate::backend::cuda::{Feature, Gpu, Grid, Stream};
use crate::modules::atomics::unit::{Entry, SourceFile, Unit};
use crate::subject::Options;

pub const SCOPES: [&str; 2] = ["device", "system"];
/// In each launch. It must be a power of two.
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

pub fn unit(options: &Options) -> Arc<Unit> {
    let scenarios = TESTS.iter().flat_map(|test @ &Test { name, threads: [[a1, a2], [b1, b2]], orderings, .. }| {
        let all = orderings.iter().copied().chain([test.control().0]);
        all.map(move |ordering| format!("{name}, {ordering:?}, {a1:?}, {a2:?}, {b1:?}, {b2:?}"))
    });
    let file = SourceFile {
        name: "litmus.cu",
        text: include_str!("../../../../kernels/atomics/litmus.cu"),
        constants: vec![("INSTANCES", INSTANCES.into())],
        features: vec![Feature::Libcudacxx],
    };
    Unit::new(file, scenarios.map(|arguments| Entry { arguments, features: Vec::new() }).collect(), options)
}

pub fn count(unit: &Unit, test: &Test, ordering: Ordering, scope: usize) -> Result<Counts> {
    let race = unit.kernel(&format!("{}_{ordering:?}", test.name))?;
    let tally = unit.kernel("count_outcomes")?;
    let gpu = Gpu::get()?;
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
        counts[4] = counts[4].max(u64::from(INSTANCES * ROUNDS).abs_diff(counts[..4].iter().sum()));
        sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
    }
    Ok(sums)
}
