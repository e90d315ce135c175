//! Sweeps of the ops in f32.

mod bounds;
mod reference;
mod several;

use ulpsweep::backend::Launch;
use ulpsweep::float::F32;
use ulpsweep::gpu_judge::Kernels;
use ulpsweep::plan::Request;
use ulpsweep::reference::{CATALOGUE, Function};
use ulpsweep::subject::Subject;
use ulpsweep::{Check, verify};

use crate::support::{Scratch, arguments, backend, cuda_build, cuda_options, timeless};

/// An `abs` on raw bits that is two steps off at one input, with the plain and the batch signature.
const SPOILED_ABS: &str = r"
    #include <stddef.h>
    #include <stdint.h>
    uint32_t one(uint32_t a) { return (a & 0x7fffffff) + 2 * (a == 0xbf801234); }
    void many(const uint32_t *a, uint32_t *out, size_t n) { for (size_t i = 0; i < n; i++) out[i] = one(a[i]); }
    void no_tail(const uint32_t *a, uint32_t *out, size_t n) { many(a, out, n & ~3); }
    uint16_t blind(uint32_t a) { return (a & 0x7fffffff) > 0x7f800001; }";

fn planned(options: &str) -> Vec<String> {
    let plan = Request::single(arguments(options)).plan().unwrap();
    plan.iter().map(|planned| planned.sweep.label().sweep.clone()).collect()
}

#[test]
fn a_perfect_f64_log_that_is_rounded_again_is_caught() {
    let through_f64 = |x: f32| pxfm::f_log(x.into()) as f32;
    let outcome = verify(Check::op("log").range("9.4..9.5").ulp(0), through_f64);
    assert_eq!(outcome.failing(), 1, "{outcome}");
    assert_eq!(outcome.worst().unwrap().operand_bits, [0x4117_8feb]);
    assert!(outcome.to_string().contains("greatest error: 0.500 ULP at a = 0x41178feb"), "{outcome}");

    let options = "--op log --format f32 --range 9.4..9.5 --cpp 'log(double(a))'";
    let scratch = Scratch::new();
    let sweep = scratch.sweep(&format!("{options} --ulp 0"), 1).sweeps.remove(0);
    assert_eq!(sweep.findings.tally.counts.failing, 1);
    assert!(sweep.diagnosis.starts_with("rounds twice, through f64"), "{}", sweep.diagnosis);
    scratch.sweep(options, 0);
}

#[test]
fn one_wrong_input_is_found_in_each_kind_of_compiled_subject() {
    let scratch = Scratch::new();
    scratch.library("abs.so", SPOILED_ABS, &[]);
    let expression = "--cpp 'fabsf(a) + (a == -0x1.002468p0f ? 0x1p-22f : 0)'";
    for subject in ["--lib abs.so:one", "--lib abs.so:many:batch", expression] {
        let ran = scratch.run(&format!("run --json --op abs --format f32 --range -1.01..-1 {subject}")).exits(1);
        let summary = &ran.json()["sweeps"][0];
        assert_eq!([&summary["failing"], &summary["max_ulp_input"]], [1u32, 0xbf80_1234], "{subject}");
        assert_eq!(summary["max_ulp"], 2.0);
    }
    scratch.run("eval --op abs --format f32 --lib abs.so:one 0xbf801234").exits(1).prints("2.000 ULP");
    scratch.run("eval --op exp --format f32 1").exits(0).prints("want 0x402df854");
}

#[test]
fn layouts_find_a_forgotten_tail() {
    let scratch = Scratch::new();
    scratch.library("abs.so", SPOILED_ABS, &[]);
    let options = "--op abs --format f32 --range 0x3f800000..0x3f83ffff --lib";
    scratch.sweep(&format!("{options} abs.so:many:batch"), 0);
    assert!(scratch.sweep(&format!("{options} abs.so:no_tail:batch"), 1).sweeps[0].findings.tally.counts.unwritten > 0);
}

#[test]
fn a_predicate_that_misses_one_nan_is_caught() {
    let scratch = Scratch::new();
    scratch.library("abs.so", SPOILED_ABS, &[]);
    let options = "--format f32 --range 0x7f7ff000..0x7f80ffff";
    scratch.sweep(&format!("--op isnan,isinf,signbit {options} --on cpu"), 0);
    let report = scratch.sweep(&format!("--op isnan {options} --lib abs.so:blind"), 1);
    let inputs: Vec<u64> = report.sweeps[0].findings.tally.rows.iter().map(|row| row.input).collect();
    assert_eq!(inputs, [0x7f80_0001]);
}

#[test]
fn the_cpu_has_every_op_and_none_is_far_off() {
    let report = Scratch::new().sweep("--format f32 --on cpu --range 0.75..0.7501 --ulp 4", 0);
    assert_eq!(report.sweeps.len(), CATALOGUE.iter().filter(|op| op.quick).count());
}

#[test]
fn shards_merge_to_the_whole_and_a_diff_sees_a_change() {
    let scratch = Scratch::new();
    let options = "--op exp --format f32 --range 1..1.3 --cpp 'exp2f(a * F)' --ulp 3";
    let whole = scratch.sweep(&format!("{options} -D F=1.44269504f --out whole"), 0);
    assert!(whole.sweeps[0].findings.tally.truncated());
    for shard in 1..=2 {
        scratch.sweep(&format!("{options} -D F=1.44269504f --shard {shard}/2 --out part{shard}"), 0);
    }
    scratch.run("merge part1 part2 --out merged").exits(0).prints("greatest error: ");
    assert!(timeless(scratch.report("merged")) == timeless(whole));
    scratch.run("diff whole merged").exits(0);
    scratch.run("show whole --html whole.html").exits(0);
    scratch.sweep(&format!("{options} -D F=1.4427f --out worse"), 1);
    scratch.run("diff whole worse").exits(1);
}

#[test]
fn flushing_and_another_op_are_diagnosed() {
    let scratch = Scratch::new();
    let diagnosis = |options: &str| scratch.sweep(&format!("--format f32 {options}"), 1).sweeps.remove(0).diagnosis;
    let flushing = "--op sqrt --range 0x007f0000..0x0080ffff --cpp 'a < 0x1p-126f ? 0 : sqrtf(a)'";
    assert!(diagnosis(flushing).starts_with("flushes subnormal inputs"));
    scratch.sweep(&format!("--format f32 {flushing} --ftz"), 0);
    assert!(diagnosis("--op round --range 4194304..4200000 --cpp 'rintf(a)'").starts_with("computes rint"));
}

#[test]
fn what_has_no_reference_in_f32_is_refused() {
    let scratch = Scratch::new();
    let refusals = [
        ("run --op fma --format f32 --on cuda --exhaustive", "needs --op fma in f16 or bf16"),
        ("run --op pow --format f32 --on cpu --range b=3.3", "holds no f32 input"),
        ("run --op exp --format f32 --on cuda-packed", "no sweep"),
    ];
    for (command, cause) in refusals {
        scratch.run(command).exits(2).complains(cause);
    }
}

#[test]
fn f32_is_swept_only_where_it_is_named() {
    assert!(planned("--on cpu,cuda").iter().all(|name| !name.contains("/f32/")));
    assert!(planned("--op convert --format f32").iter().all(|name| name.starts_with("numeric/convert/f32/to-")));
    let with_atomics = planned("--module numeric,atomics --op add --format f16,f32");
    assert!(with_atomics.iter().any(|name| name.starts_with("atomics/add/f32")));
}

#[test]
#[ignore = "needs NVRTC"]
fn expressions_of_the_users_own_compile() {
    let subjects = [
        ("exp", "cuda:__expf(a)"),
        ("isnan", "cuda:a != a"),
        ("neg", "cuda-packed:make_float2(-a.x, -a.y)"),
        ("isnan", "cuda-packed:make_float2(isnan(a.x), isnan(a.y))"),
    ];
    for (op, subject) in subjects {
        let subject: Subject = subject.parse().unwrap();
        let options = cuda_options("sm_90", Launch::Host);
        let build = subject.kind.build(subject.opening(Function::named(op, "f32").unwrap(), &options, backend()));
        backend().cuda.compile(&cuda_build(build.unwrap().unwrap())).unwrap();
    }
}

#[test]
fn the_gpu_can_judge_every_op_in_f32() {
    for op in CATALOGUE.iter().filter(|op| !op.converts()) {
        let is_judged_on_gpu = op.formula().is_some() || Kernels::predict(Function::new(op, F32));
        assert!(is_judged_on_gpu, "{} has no prediction in kernels/judge/", op.name);
    }
}
