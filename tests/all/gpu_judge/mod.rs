//! Judging on the GPU: the stored digests, the choice of a judge, and on a GPU, the judge itself.

mod fallback;
mod formulas_on_host;
mod gpu;
pub mod on_host;
mod seeded_formulas;

use rayon::prelude::*;
use ulpsweep::gpu_judge::{Kernels, digests};
use ulpsweep::hash::mix;
use ulpsweep::plan::Request;
use ulpsweep::reference::Function;
use ulpsweep::report::JudgedOn;
use ulpsweep::sweep::{Domain, digest_term};

use crate::support::{Scratch, arguments, backend, cuda_builds};

#[test]
fn a_seeded_sample_of_the_stored_digests_is_the_references() {
    digests::stored_functions().into_par_iter().enumerate().for_each(|(seed, function)| {
        let domain = Domain::new(function, None).unwrap();
        let stored = digests::stored(function).unwrap();
        assert!(stored.len() as u64 == domain.tiles() && Kernels::predict(function), "{function}");
        for draw in 0..8 {
            let first = domain.tile(mix((seed as u64) << 8 | draw) % domain.tiles()).start;
            let fresh = digests::of_tile(function, first).unwrap();
            assert_eq!(stored[&first], fresh, "{function} from {first:#x}; scripts/make_digests.rs renews the digests");
        }
    });
}

#[test]
fn a_digest_is_of_the_plain_references_results_in_their_places() {
    // This tile has NaNs of both signs among its operands, and numbers too.
    let function = Function::named("pow", "f16").unwrap();
    let first = 0xc200_0000;
    let result = |offset: u64| function.exact(function.operands(first + offset)).unwrap();
    let four = |place: u64| (0..4).map(|i| result(4 * place + i) << (16 * i)).sum();
    let plain = (0..1 << 18).map(|place| digest_term(place, four(place))).fold(0, u64::wrapping_add);
    assert_eq!(digests::stored(function).unwrap()[&first], plain);
}

#[test]
#[ignore = "needs NVRTC"]
fn the_gpu_judges_where_it_can_and_is_chosen() {
    let cases = [
        ("--op add --on cuda", true),
        ("--op add --on cuda-packed --ftz --waive nan --range b=1", true),
        ("--op convert --format f32 --to e4m3 --on cuda", true),
        ("--module atomics --op add_values --on cuda", true),
        ("--op add --on cuda --judge cpu", false),
        ("--op add --on cuda --range a=1", false),
        ("--op add --on cuda --range a=1 --judge gpu", true),
        ("--op add --on cuda --range a=1 --judge gpu", true),
        ("--op add --cuda a-b --against cuda --nan bits", true),
        ("--op own --arity 2 --cuda a-b --against cuda:a", true),
        ("--op add --cuda a-b --against cuda --ftz", false),
        ("--op add --cuda a-b --against cuda-packed", false),
        ("--op add --on cuda --against cpu --judge gpu", false),
        ("--op add --on cuda --launch graph --judge gpu", false),
        ("--op exp --on cuda --judge gpu", false),
        ("--op exp --format f32 --on cuda", true),
        ("--op pow --format f32 --on cuda", true),
        ("--op exp --format f32 --cuda-packed a --judge gpu", false),
        ("--op exp --define x --format f32 --cuda a", true),
        ("--define gelu(a+b) --format bf16 --grad b --cuda a", true),
        ("--define a/b --format f16 --to e4m3 --cuda a", true),
        ("--define p*q --operands p,q --format f16 --cuda p", true),
        ("--define p*q --operands p,q --results r --format f16 --cuda p --judge gpu", false),
        ("--define a/b --format f16 --to e2m1 --cuda a", false),
        ("--define lgamma(a)*b --format f16 --cuda a --judge gpu", false),
        ("--define a*b --format f16 --compute-type f32 --cuda a --judge gpu", false),
        ("--define a*b --format f16 --range a=1..1.5 --cuda a", false),
        ("--op fma --on cuda --range a=1..1.002,c=1", false),
        ("--op fma --on cuda --exhaustive --launch graph", true),
        ("--op fma --on cuda --exhaustive --judge cpu", false),
    ];
    for (options, is_on_gpu) in cases {
        let plan = Request::single(arguments(&format!("{options} --arch sm_90"))).plan().unwrap();
        let builds = cuda_builds(&plan[0]);
        assert_eq!(builds.iter().any(|build| build.name.contains("judge")), is_on_gpu, "{options}");
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn all_of_fma_compiles_beside_the_names_that_users_have() {
    let scratch = Scratch::new();
    scratch.write("names.cuh", "#define WARP 32\n#define LANES 4\ntypedef unsigned long u64;\nstruct Suspect {};\n");
    let mut options = arguments("--op fma --format f16 --exhaustive --cuda __hfma(a,b,c) --arch sm_90");
    options.compiling.include.push(scratch.path("names.cuh"));
    let builds = cuda_builds(&Request::single(options).plan().unwrap()[0]);
    let fused = builds.iter().find(|build| build.source.contains("ulpsweep_fused_subject")).unwrap();
    backend().cuda.compile(fused).unwrap();
}

#[test]
fn a_subject_on_the_host_is_judged_there_whatever_is_asked() {
    let scratch = Scratch::new();
    scratch.write("suite.toml", "[[sweep]]\nop = 'add'\nformat = 'f16'\non = 'cpu'\nrange = 'a=1'\njudge = 'Card'");
    scratch.write("gpu.toml", "[[sweep]]\nop = 'add'\nformat = 'f16'\non = 'cpu'\nrange = 'a=1'\njudge = 'GPU'");
    assert_eq!(scratch.sweep("--suite gpu.toml", 0).sweeps[0].findings.note, "");
    for beside in ["", "--judge cpu", "--judge gpu", "--judge card"] {
        assert_eq!(
            scratch.sweep(&format!("--suite suite.toml {beside}"), 0).sweeps[0].findings.judged_on,
            JudgedOn::Cpu
        );
    }
    scratch.run("run --op add --judge tpu").exits(2).complains("auto, cpu, gpu");
}
