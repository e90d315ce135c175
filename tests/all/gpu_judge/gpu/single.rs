//! The GPU's judge of the ops in f32.

use std::ops::Range;

use rayon::prelude::*;
use ulpsweep::gpu_judge::{Basis, GpuJudge, Kernels, digests};
use ulpsweep::reference::{CATALOGUE, Cell, Function, Level, Width};
use ulpsweep::report::JudgedOn;
use ulpsweep::subject::{Options, Subject};
use ulpsweep::sweep::{Class, Domain, Engine, Judge, PerSubject, Rule};

use super::{OPS, RULES, SpoiledSuite, with_both_judges};
use crate::support::{Scratch, backend};

/// Each has a tile or two: of subnormals, of tiny values, around -1/2 and 1, of large values, and around infinity.
const RANGES: [&str; 6] = [
    "0x80000000..0x800fffff",
    "0x33000000..0x330fffff",
    "0xbef00000..0xbf0fffff",
    "0x3f700000..0x3f8fffff",
    "0xc1400000..0xc14fffff",
    "0x7f700000..0x7f8fffff",
];

#[test]
#[ignore = "needs a GPU"]
fn seeded_faults_in_every_op_of_one_f32_are_judged_alike() {
    let mut suite = SpoiledSuite::default();
    let ops = CATALOGUE.iter().filter(|op| op.arity() == 1 && !op.converts() && !op.predicate);
    for (turn, op) in ops.enumerate() {
        // Few ops have a name in CUDA, and one that is simply wrong has errors of every size.
        let right = if matches!(op.name, "exp" | "log" | "sin" | "tanh" | "erf" | "lgamma") { op.name } else { "sinh" };
        let subject = format!("cuda = 'spoiled({right}f(read(a)), pattern(a))'");
        let range = RANGES[turn % RANGES.len()];
        suite.add(
            &format!("op = '{}'\nformat = 'f32'\nrange = '{range}'\n{subject}", op.name),
            RULES[turn % RULES.len()],
        );
    }
    for (rule, range) in RULES.into_iter().zip(RANGES.iter().cycle()) {
        let subject = "cuda = 'spoiled(tanhf(read(a)), pattern(a))'";
        suite.add(&format!("op = 'tanh'\nformat = 'f32'\nrange = '{range}'\n{subject}"), rule);
    }
    suite.add(&format!("op = 'isinf'\nformat = 'f32'\nrange = '{}'\ncuda = '!isfinite(a)'", RANGES[5]), "");
    suite.check();
}

#[test]
#[ignore = "needs a GPU"]
fn seeded_faults_in_ops_of_several_f32_are_judged_alike() {
    let mut suite = SpoiledSuite::default();
    for (turn, (op, formula)) in OPS.into_iter().enumerate() {
        let range = ["a=0x80000000..0x80000001", "a=0.999999..1.0000002", "a=0x7f7fffff..0x7f800001"][turn % 3];
        let (last, more) = if op == "fma" { ("c", ",b=2.999998..3.000002,c=-9..") } else { ("b", ",b=0x00000001..") };
        let right = format!("[](float x, float y, float z) {{ return {formula}; }}(read(a), read(b), read({last}))");
        let subject = format!("cuda = 'spoiled({right}, (pattern(a) << 32 | pattern(b)) * 3 + pattern({last}))'");
        suite.add(
            &format!("op = '{op}'\nformat = 'f32'\nrange = '{range}{more}'\n{subject}"),
            RULES[turn % RULES.len()],
        );
    }
    suite.add("op = 'lt'\nformat = 'f32'\nrange = 'a=1..1.000001'\ncuda = 'a <= b'", "");
    suite.check();
}

#[test]
#[ignore = "needs a GPU"]
fn cudas_expf_has_its_published_errors() {
    let sweep = with_both_judges(&Scratch::new(), "--op exp --format f32 --on cuda --ulp 2", 0).remove(0);
    let tally = sweep.findings.tally;
    let loosest = tally.loosest().unwrap();
    assert_eq!((tally.counts.differing, loosest.input), (159_912_805, 0xc15e_6398));
    assert_eq!(format!("{:.3}", loosest.verdict.ulp), "1.931");
}

/// In most of these places the GPU predicts a whole piece from a few of its inputs.
#[test]
#[ignore = "needs a GPU"]
fn one_wrong_or_unwritten_f32_among_all_is_found() {
    let scratch = Scratch::new();
    let header = "
        __device__ float root(float a) {
            if (__float_as_uint(a) == UNWRITTEN) asm volatile(\"exit;\");
            return __float_as_uint(a) == WRONG ? 77.0f : floorf(a);
        }";
    scratch.write("root.cuh", header);
    for [wrong, unwritten] in [[0, 0xffff_ffff], [0xffff_ffff, 0], [0x6e37_79b9u64, 0x4a80_0003]] {
        let subject = format!("--include root.cuh --cuda 'root(a)' -D WRONG={wrong}u -D UNWRITTEN={unwritten}u");
        let findings = scratch.sweep(&format!("--op floor --format f32 {subject}"), 1).sweeps.remove(0).findings;
        let rows = &findings.tally.rows;
        assert!(findings.judged_on == JudgedOn::Gpu && rows.len() == 2 && findings.tally.counts.failing == 2);
        assert!(rows.iter().any(|row| row.input == wrong && row.got == u64::from(77f32.to_bits())));
        assert!(rows.iter().any(|row| row.input == unwritten && row.verdict.class == Class::Unwritten));
    }
}

/// All these errors lie within the GPU's doubt of one another, and of the bound.
#[test]
#[ignore = "needs a GPU"]
fn a_subject_that_is_wrong_all_along_a_plateau_is_judged_alike() {
    let options = "--op tanh --format f32 --range 1..1e9 --cuda 'fminf(tanhf(a), 0.9999998f)'";
    for rule in ["", "--max-ulp 2"] {
        assert!(
            with_both_judges(&Scratch::new(), &format!("{options} {rule}"), 1)[0].findings.tally.counts.failing
                > 1 << 27
        );
    }
}

/// Holds the reference for runs of inputs to the one for single inputs.
fn assert_runs_are_plain(function: Function, inputs: Range<u64>) {
    fn run<C: Cell>(function: Function, first: u64) -> [u64; RUN] {
        let mut results = [C::default(); RUN];
        C::check(function, Level::best(), first, &[C::default(); RUN], &mut results).unwrap();
        results.map(C::into)
    }
    const RUN: usize = 4096;
    for first in inputs.step_by(RUN) {
        let run = if function.width() == Width::U16 { run::<u16> } else { run::<u32> };
        for (result, input) in run(function, first).into_iter().zip(first..) {
            let plain = function.exact(function.operands(input)).unwrap();
            assert!(
                result == plain || function.to.is_nan(result) && function.to.is_nan(plain),
                "{function} at {input:#x}"
            );
        }
    }
}

/// A wrong prediction costs only time, and so no other test would show it. This also checks the reference's shortcuts
/// on every input: each tile is either the same as CUDA's f64 functions give, or the same as the plain reference gives.
#[test]
#[ignore = "needs a GPU"]
fn the_predictions_of_nearly_all_tiles_of_every_op_are_certified() {
    let cuda = &backend().cuda;
    let subject: Subject = "cuda".parse().unwrap();
    let functions = digests::stored_functions().into_par_iter().filter(|function| !function.op.converts());
    let opened: Vec<_> = functions
        .map(|function| {
            let image = cuda
                .compile_cached(&Kernels::build(Basis::exact(function), function, 1, cuda.arch_or_own(None).unwrap()))
                .unwrap();
            let resident = subject.kind.open_resident(subject.opening(function, &Options::default(), backend()));
            (function, image, resident.unwrap())
        })
        .collect();
    let mut poor = Vec::new();
    for (function, image, resident) in opened {
        let judge = Judge { function, rule: Rule::default(), waivers: Vec::new() };
        let domain = Domain::new(function, None).unwrap();
        let engine = Engine::new(&judge, &domain, &*resident);
        let gpu_judge = GpuJudge::open(cuda, Basis::exact(function), function, 1, &image).unwrap();
        let uncertified = gpu_judge
            .run(&engine, PerSubject::alone(&*resident), 0..domain.tiles(), &|_| ())
            .unwrap()
            .uncertified_tiles;
        println!("{function}: {} tiles are not certified", uncertified.len());
        if uncertified.len() > 64 {
            poor.push(format!("{function}: {} tiles, such as {:?}", uncertified.len(), &uncertified[..8]));
            continue;
        }
        uncertified.into_par_iter().for_each(|tile| assert_runs_are_plain(function, domain.tile(tile)));
    }
    assert!(poor.is_empty(), "{poor:#?}");
}
