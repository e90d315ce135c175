//! Two hundred seeded formulas and their gradients, which both judges must judge alike under every rule.

use std::process::Command;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;
use ulpsweep::Result;
use ulpsweep::backend::cuda::Image;
use ulpsweep::float::{Bits, Format};
use ulpsweep::gpu_judge::{Basis, Batch, GpuJudge, Kernels, Resident};
use ulpsweep::hash::mix;
use ulpsweep::reference::{Function, Level, Op, Width};
use ulpsweep::sweep::{Direct, Domain, Engine, PerSubject, Slot, Source};

use crate::gpu_judge::on_host::judges;
use crate::gpu_judge::seeded_formulas::seeded_formula;
use crate::support::backend;

/// That leaves 200 formulas, without those that take the CPU's plain reference minutes at these inputs.
const SEEDS: usize = 210;
const SLOW_SEEDS: [usize; 10] = [10, 17, 34, 61, 111, 167, 175, 189, 194, 197];
/// A copy of this test that has this variable only compiles. It says which share of the judges.
const SHARE: &str = "ULPSWEEP_TEST_SHARE";

/// The function of a seed, as a narrow sweep numbers it, and that sweep's domain.
fn case(seed: usize, is_gradient: bool) -> (Function, Domain) {
    let arity = [2, 2, 3, 2, 2, 2, 3, 2, 2, 2, 1][seed % 11];
    let format = if arity == 1 { "f32" } else { ["f16", "bf16", "bf16", "f32"][seed % 4] };
    let op = Op::defined(Op::UNNAMED, &seeded_formula(seed as u64, arity)).unwrap();
    let op = if is_gradient { op.gradient(seed / 2 % arity).unwrap() } else { op };
    let function = Function::new(op, Format::named(format).unwrap());
    let domain = Domain::new(function, Some(&range(seed, format, arity).parse().unwrap())).unwrap();
    (function.numbered(domain.numbering()), domain)
}

fn compiled(function: Function) -> Image {
    let cuda = &backend().cuda;
    let arch = cuda.arch_or_own(None).unwrap();
    cuda.compile_cached(&Kernels::build(Basis::Enclosure, function, 1, arch)).unwrap()
}

/// The first operand takes turns: it is tiny, near one, negative, and huge. The last of several takes every value.
fn range(seed: usize, format: &str, arity: usize) -> String {
    let places: [u64; 4] = match format {
        "f16" => [0x0000, 0x3c00, 0xc533, 0x7bff],
        "bf16" => [0x0000, 0x3f80, 0xbc97, 0x7f7f],
        _ => [0x3300_0000, 0x3f80_0000, 0xc0a0_0000, 0x42c0_0000],
    };
    let first = places[seed / 5 % 4];
    match (arity, format) {
        (1, _) => format!("{first:#x}..{:#x}", first + 0xf_ffff),
        (2, "f32") => format!("a={first:#x}"),
        (2, _) => format!("a={first:#x}..{:#x}", first + 1),
        _ => format!("a={:#x},b={:#x}", first + 1, places[1 + seed % 2]),
    }
}

/// The results of one tile, which are made on the host. It is `None` where the subject writes nothing.
struct Recorded {
    first: u64,
    width: Width,
    results: Vec<Option<u32>>,
}

impl Recorded {
    /// A sound subject is a step off now and then. A faulty one is wrong in every way that the rule tells apart.
    fn new(function: Function, first: u64, right: &[u32], is_faulty: bool) -> Self {
        let to = function.to;
        let sign = to.sign_bit() as u32;
        let result = |(&bits, input): (&u32, u64)| {
            let random = mix(input);
            let may_step = to.decode(bits.into()).abs() < to.greatest_value();
            let faults = [bits.wrapping_sub(2), bits + 20, bits ^ sign, bits & sign, 0, (random >> 32) as u32];
            let result = match random as usize % 32 {
                0 if may_step => bits + 1,
                1 if is_faulty && random % 4096 == 1 => return None,
                place @ 2..8 if is_faulty => faults[place - 2],
                _ => bits,
            };
            Some(result & (to.patterns() - 1) as u32)
        };
        Self { first, width: function.width(), results: right.iter().zip(first..).map(result).collect() }
    }

    fn write<Cell: Bits>(&self, first: u64, cells: &mut [Cell]) -> Result<()> {
        for (cell, result) in cells.iter_mut().zip(&self.results[(first - self.first) as usize..]) {
            *cell = result.map_or(*cell, |bits| Cell::truncate(bits.into()));
        }
        Ok(())
    }

    fn upload<Cell: Bits>(&self, batch: &Batch) -> Result<()> {
        let mut words = vec![batch.fill; self.results.len() * size_of::<Cell>() / size_of::<u32>()];
        self.write::<Cell>(self.first, bytemuck::cast_slice_mut(&mut words))?;
        batch.stream.upload(batch.out, &words)
    }
}

impl Source for Recorded {
    fn code_hash(&self) -> String {
        String::new()
    }

    fn block_len(&self) -> usize {
        1 << 16
    }

    fn slot<'a>(&'a self, _: &'a Domain) -> Result<Box<dyn Slot + 'a>> {
        Ok(match self.width {
            Width::U16 => Direct::slot(1, |first, cells| self.write::<u16>(first, cells)),
            Width::U32 => Direct::slot(1, |first, cells| self.write::<u32>(first, cells)),
        })
    }
}

impl Resident for Recorded {
    fn compute(&self, batch: &Batch) -> Result<Vec<u64>> {
        if self.width == Width::U16 { self.upload::<u16>(batch) } else { self.upload::<u32>(batch) }
            .map(|()| Vec::new())
    }
}

/// Describes how the judges differ on one tile of a function, for a sound subject and a faulty one. Each takes the next rule.
fn differences(seed: usize, function: Function, domain: &Domain) -> Vec<String> {
    let definition = function.op.formula().unwrap();
    let index = seed as u64 % domain.tiles();
    let tile = domain.tile(index);
    let mut right = vec![0u32; (tile.end - tile.start) as usize];
    for span in domain.spans(index) {
        let places = (span.start - tile.start) as usize..(span.end - tile.start) as usize;
        definition.fill(function, Level::best(), span.start, &mut right[places]);
    }

    let gpu_judge = GpuJudge::open(&backend().cuda, Basis::Enclosure, function, 1, &compiled(function));
    let gpu_judge = gpu_judge.unwrap().without_samples();
    let judges = judges(function);
    let difference = |is_faulty: bool| {
        let judge = &judges[(seed + usize::from(is_faulty)) % judges.len()];
        let subject = Recorded::new(function, tile.start, &right, is_faulty);
        let engine = Engine::new(judge, domain, &subject);
        let on_cpu = engine.run(index..index + 1, &|_| ()).map_err(|error| error.to_string());
        let judged = gpu_judge.run(&engine, PerSubject::alone(&subject), index..index + 1, &|_| ());
        let on_gpu = judged.map(|judged| judged.tally).map_err(|error| error.to_string());
        let what = match (&on_gpu, &on_cpu) {
            (Err(_), Err(_)) => return None,
            (Ok(own), Ok(other)) if own == other => return None,
            (Ok(own), Ok(other)) if own.counts != other.counts => format!("{:?}, {:?}", own.counts, other.counts),
            (Ok(own), Ok(other)) if own.tiles != other.tiles || own.stats != other.stats => "digests or bins".into(),
            (Ok(own), Ok(other)) => format!("{:x?}", own.rows.iter().zip(&other.rows).find(|(x, y)| x != y)),
            _ => format!("{:?}", [on_gpu.err(), on_cpu.err()]),
        };
        let by = function.op.differentiated_by();
        Some(format!(
            "seed {seed}, {} in {} by {by:?}, {:?}: {what}",
            definition.text(),
            function.format.name,
            judge.rule.options()
        ))
    };
    [false, true].into_iter().filter_map(difference).collect()
}

#[test]
#[ignore = "needs a GPU"]
fn two_hundred_seeded_formulas_and_their_gradients_are_judged_alike() {
    let seeds = (0..SEEDS).filter(|seed| !SLOW_SEEDS.contains(seed));
    let cases: Vec<(usize, (Function, Domain))> =
        seeds.flat_map(|seed| [false, true].map(|is_gradient| (seed, case(seed, is_gradient)))).collect();
    // NVRTC compiles one program at a time in a process, so several processes fill the cache.
    let shares = rayon::current_num_threads();
    if let Ok(share) = std::env::var(SHARE) {
        let own = cases.iter().skip(share.parse().unwrap()).step_by(shares);
        return own.for_each(|(_, (function, _))| drop(compiled(*function)));
    }
    let name = std::thread::current().name().unwrap().to_owned();
    (0..shares).into_par_iter().with_max_len(1).for_each(|share| {
        let mut copy = Command::new(std::env::current_exe().unwrap());
        let output = copy.args(["--ignored", "--exact", &name]).env(SHARE, share.to_string()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    });
    println!("The judges are compiled.");

    let next = AtomicUsize::new(0);
    let work = || {
        let own = std::iter::from_fn(|| cases.get(next.fetch_add(1, Relaxed)));
        let found = own.flat_map(|(seed, (function, domain))| differences(*seed, *function, domain));
        found.inspect(|own| println!("{own}")).count()
    };
    // Each of these threads holds 1.4 GiB of the GPU's memory. They wait for rayon, and so cannot be its own.
    let differing: usize = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..shares.min(12)).map(|_| scope.spawn(work)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    assert_eq!(differing, 0);
}
