//! Matrix products and attention. `tests/python/test_products.py` has those of Python, and each diagnosis.

mod gpu;
mod on_host;
mod reference;

use std::fs;

use half::f16;
use ulpsweep::diff::{Diff, Gate};
use ulpsweep::plan::Request;
use ulpsweep::report::Report;
use ulpsweep::{Check, ProductShape, verify};

use crate::places::assert_replays_fail;
use crate::support::{Scratch, arguments, backend, cuda_builds, repository, timeless};

const MATMUL: &str = "--op matmul --format bf16 --lib k.so:matmul:batch";
const ATTENTION: &str = "--op attention --format bf16 --param dim=4 --lib k.so:attention:batch";

fn with_kernels(fault: &str) -> Scratch {
    let scratch = Scratch::new();
    let source = fs::read_to_string(repository("tests/cases/subjects/products.c")).unwrap();
    scratch.library("k.so", &source, &format!("-O2 -lm -D{fault}").split(' ').collect::<Vec<_>>());
    scratch
}

#[test]
fn sound_kernels_pass_and_the_output_says_what_was_whole_and_how_they_add() {
    let scratch = with_kernels("SOUND");
    scratch
        .run(&format!("run {MATMUL} --range 0.25..64 --lengths 1..9,24,64"))
        .exits(0)
        .prints("every value of a with every value of b at the lengths 8, 24, and a sample at 9 lengths of up to 64")
        .prints("it adds with 23 fraction bits, and rounds to nearest");
    scratch
        .run(&format!("run {ATTENTION} --lengths 1..6"))
        .exits(0)
        .prints("every value as a score at the lengths 5, 6");
}

#[test]
fn each_fault_of_places_fails_and_replays() {
    for (options, fault, shown) in [
        (MATMUL, "WRITTEN=m*n-(m==1)", "unwritten"),
        (MATMUL, "WRITTEN=m*n+(n==1)", "overrun"),
        (MATMUL, "SKIPPED=k==20&&t==13", "it fails at length 20"),
        (MATMUL, "SKIPPED=i>=m/32*32", "only the rows of m after the last multiple of 32"),
        (MATMUL, "SKIPPED=i>65535", "of 70001"),
        (MATMUL, "SKIPPED=a[i*k+t]==0x4011&&b[t*n+j]==0x4155", "a = 0x4011"),
        (ATTENTION, "MASKED=n==20&&t==13", "it fails at length 20"),
        (ATTENTION, "MASKED=queries==1&&t==0", "of 1, in head"),
    ] {
        let scratch = with_kernels(fault);
        scratch.run(&format!("run {options} --range 0.25..64 --lengths 2,20 --out out")).exits(1).prints(shown);
        assert_replays_fail(&scratch, &scratch.report("out"));
    }
}

#[test]
fn one_lost_product_shows_at_any_place_of_a_short_length_and_at_the_ends_of_a_long_one() {
    for (length, place) in [(500, 317), (50_257, 50_256), (50_257, 0)] {
        let scratch = with_kernels(&format!("SKIPPED=t=={place}&&k=={length}"));
        scratch.sweep(&format!("{MATMUL} --range 0.5..2 --lengths 1..30,1024,{length}"), 1);
    }
}

#[test]
fn a_kernel_that_needs_whole_tiles_passes_with_multiple_of() {
    let scratch = with_kernels("WRITTEN=(m|n|k)%4?0:m*n");
    let options = format!("{MATMUL} --range 1..2 --lengths 1..12");
    scratch.sweep(&format!("{options} --multiple-of 4"), 0);
    scratch.sweep(&format!("{options} --multiple-of 2"), 1);
}

#[test]
fn waivers_shards_and_both_gates_work() {
    let scratch = with_kernels("SKIPPED=k==3&&t==1&&a[i*k+t]==0x4011");
    let options = format!("{MATMUL} --range 0.25..64 --lengths 3");
    let waivers = |range: &str| ["ulp", "flush", "sign"].map(|class| format!("--waive {class}:{range}")).join(" ");
    scratch.sweep(&format!("{options} {}", waivers("length=3")), 0);
    scratch.sweep(&format!("{options} {}", waivers("b=1..8")), 1);
    let whole = scratch.sweep(&format!("{options} --out old"), 1);
    for shard in 1..=2 {
        scratch.run(&format!("run {options} --shard {shard}/2 --out shard{shard}"));
    }
    scratch.run("merge shard1 shard2 --out merged").exits(1);
    assert!(timeless(scratch.report("merged")) == timeless(whole));

    let worse = with_kernels("SKIPPED=k==3&&t==1&&a[i*k+t]/2==0x2008");
    worse.sweep(&format!("{options} --out {:?}", scratch.path("new")), 1);
    for gate in ["changes", "failures"] {
        scratch.run(&format!("diff old merged --gate {gate}")).exits(0);
        scratch.run(&format!("diff old new --gate {gate}")).exits(1);
    }
}

#[test]
fn another_adder_shows_in_a_diff_though_both_pass() {
    let options = format!("{MATMUL} --range 1..1.1 --lengths 8");
    let scratch = with_kernels("SOUND");
    scratch.sweep(&format!("{options} --out old"), 0);
    with_kernels("SUM=double").sweep(&format!("{options} --out {:?}", scratch.path("new")), 0);
    scratch.run("diff old new").exits(1).prints("23 fraction bits").prints("at least 30 fraction bits");
    scratch.run("diff old new --gate failures").exits(0);
}

#[test]
fn two_subjects_may_add_in_different_types_and_no_more() {
    let scratch = with_kernels("SOUND");
    for (fault, code) in [("SUM=double", 0), ("SKIPPED=t==2", 1)] {
        let other = with_kernels(fault);
        fs::copy(other.path("k.so"), scratch.path("other.so")).unwrap();
        scratch
            .sweep(&format!("{MATMUL} --range 0.25..64 --lengths 3 --ulp 0 --against lib:other.so:matmul:batch"), code);
    }
}

#[test]
fn eval_takes_a_row_and_a_column_that_are_written_out() {
    let scratch = with_kernels("SKIPPED=t==1");
    scratch
        .run("eval --op matmul --format f16 1,2*3 0.5")
        .exits(0)
        .prints("a = [1.0, 2.0*3], b = [0.5*4]: want 0x4300");
    scratch.run("eval --define 'relu(dot(a, b) + c)' --format f16 1,2 3,4 -12").exits(0).prints("want 0x0000");
    scratch.run(&format!("eval {MATMUL} 1,0,2 1,1,1")).exits(0);
    scratch.run(&format!("eval {MATMUL} --multiple-of 4 1,4,2,0 1")).exits(1).prints("got 0x4040 (3.0)");
    for (options, cause) in [
        ("--op matmul 1,2 1,2,3", "of one length"),
        ("--op matmul 1", "a row of a and a column of b"),
        ("--op matmul --input 3", "no input 3"),
        ("--op attention 1 1 1", "with --input"),
    ] {
        scratch.run(&format!("eval --format f16 {options}")).exits(2).complains(cause);
    }
}

#[test]
fn a_mistake_is_named() {
    let scratch = Scratch::new();
    for (options, cause) in [
        ("--op matmul --cpp a", "--on cuda has the GPU's own"),
        ("--op attention", "--python, --cuda-launch, or --lib with :batch"),
        ("--define 'dot(a, b) + c' --on cuda", "--python, --cuda-launch, or --lib with :batch"),
        ("--op matmul --on cuda --to f16", "no sweep of this selection has the target `f16`"),
        ("--op exp --on cuda-mma", "no sweep"),
        ("--define 'dot(b, a)' --python m:f", "the first two operands, in order"),
        ("--define 'dot(a, b * c)' --python m:f", "as they are"),
        ("--define 'dot(a, b) + a' --python m:f", "nowhere else"),
        ("--define 'dot(a, b), c' --python m:f", "one result"),
        ("--define 'softmax(dot(a, b))' --python m:f", "acts along a row"),
        ("--define 'dot(a, b)' --module numeric --python m:f", "not one of products"),
        ("--define 'dot(a, b) + k' --operands a,b,k --python m:f", "`k` is a scalar"),
        ("--op matmul --per-column b --python m:f", "follows the product"),
        ("--op matmul --results a --python m:f", "another shape"),
        ("--op matmul --grad a --python m:f", "another product"),
        ("--op matmul --lengths 262144 --multiple-of 64 --python m:f", "12 MiB"),
        ("--op attention --param dim=0.5 --python m:f", "a whole number"),
        ("--op attention --param eps=1 --python m:f", "it has dim and scale"),
        ("--op attention --format i8 --python m:f", "float operands"),
        ("--op attention --exhaustive --python m:f", "--exhaustive does not apply"),
        ("--op attention --lengths 100000 --python m:f", "12 MiB"),
    ] {
        scratch.run(&format!("run {options}")).exits(2).complains(cause);
    }
}

#[test]
fn a_closure_takes_a_shape_and_its_outcome_is_saved() {
    let with_bias = |taken: fn(usize) -> usize| {
        move |ProductShape { n, k, .. }: ProductShape, a: &[f16], b: &[f16], bias: &[f32], out: &mut [f32]| {
            for (at, out) in out.iter_mut().enumerate() {
                let term = |place: usize| a[at / n * k + place].to_f32() * b[place * n + at % n].to_f32();
                *out = (0..taken(k)).map(term).sum::<f32>() + bias[at % n];
            }
        }
    };
    let check = || Check::formula("dot(a, b) + c").per_column("c").lengths("4,5,7").range("a=1..1.1,b=1..1.1");
    verify(check(), with_bias(|length| length)).assert_ok();
    let scratch = Scratch::new();
    verify(check(), with_bias(|length| length / 4 * 4)).save(scratch.path("out")).unwrap();
    scratch.run("show out").exits(1).prints("after the last multiple of 4 are left out");
    assert!(verify("matmul", |_: &[f16], _: &[f16], _: &mut [f16]| ()).to_string().contains("its shape"));
    assert!(verify("add", |_: ProductShape, _: &[f16], _: &[f16], _: &mut [f16]| ()).to_string().contains("a shape"));
}

/// The folder was written by a released version, and is never made again.
#[test]
fn a_stored_report_opens_whole_and_its_suite_tries_the_same_inputs() {
    let folder = repository("tests/stored/products");
    let stored = Report::read_complete(&folder.join("report")).unwrap();
    let scratch = with_kernels("SKIPPED=t==1&&i%4099==7 -DMASKED=SKIPPED");
    fs::copy(folder.join("suite.toml"), scratch.path("suite.toml")).unwrap();
    let today = scratch.sweep("--suite suite.toml", 1);
    assert!(
        stored.sweeps.iter().zip(&today.sweeps).all(|(old, new)| old.findings.tally.tiles == new.findings.tally.tiles)
    );
    assert_eq!(Diff::new(&stored, &today, Gate::Changes).unwrap().changed().count(), 0);
}

#[test]
#[ignore = "needs NVRTC"]
fn wgmma_compiles_with_every_toolkit() {
    let plan = Request::single(arguments("--op matmul --on cuda --arch sm_90a --judge cpu")).plan().unwrap();
    let builds: Vec<_> = plan.iter().flat_map(cuda_builds).collect();
    assert!(builds.len() == 6 && builds.iter().all(|own| own.options.contains(&"-DULPSWEEP_WGMMA=1".into())));
    builds.iter().for_each(|build| drop(backend().cuda.compile(build).unwrap()));
}

#[test]
#[ignore = "needs NVRTC"]
fn a_launcher_gets_its_sizes_in_a_mock_drivers_memory() {
    let machine = crate::quantise::mock_machine();
    // CUDA's runtime cannot start on the mock, and would report that after each call.
    machine.0.write("mock.h", "#define cudaGetLastError() cudaSuccess\n");
    let options = "--op matmul --format i8 --lengths 2 --include mock.h";
    for (stride, code) in [("n", 0), ("m < n ? m : n", 1)] {
        let element = format!("a[at / n * k] * b[at % n] + a[at / n * k + 1] * b[({stride}) + at % n]");
        machine
            .run(&format!("run {options} --cuda-launch 'for (int64_t at = 0; at < m * n; at++) out[at] = {element}'"))
            .exits(code);
    }
}
