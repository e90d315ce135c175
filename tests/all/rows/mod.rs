//! Functions that act along a row. `tests/python/test_rows.py` has those of Python, and each diagnosis.

mod reference;

use std::fs;

use half::{bf16, f16};
use ulpsweep::diff::{Diff, Gate};
use ulpsweep::report::Report;
use ulpsweep::view::html;
use ulpsweep::{Check, verify};

use crate::places::assert_replays_fail;
use crate::support::{Scratch, repository, timeless};

const KERNELS: &str = "tests/cases/subjects/rows.c";
const FEW: &str = "--format bf16 --range 1..4 --lengths 1..9,40";
const NORM: &str = "--define 'rms_norm(x) * w' --operands x,w --per-column w";

fn with_kernels(fault: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.library("k.so", &fs::read_to_string(repository(KERNELS)).unwrap(), &["-lm", &format!("-D{fault}")]);
    scratch
}

#[test]
fn sound_kernels_pass_and_the_output_says_what_was_whole() {
    let scratch = with_kernels("SOUND");
    scratch.sweep(&format!("{NORM} {FEW} --ulp 0 --lib k.so:rms_norm:batch"), 0);
    scratch.sweep(&format!("--op cumsum {FEW} --ulp 0 --lib k.so:cumsum:batch"), 0);
    scratch
        .run("run --op sum --format bf16 --range 1..1.1 --lib k.so:sum:batch")
        .exits(0)
        .prints("every value in every pattern at the lengths 5, 33, 128, and a sample at 555 lengths of up to 131073")
        .prints("not exhaustive");
}

#[test]
fn each_fault_of_places_fails_and_replays() {
    for (fault, shown) in [
        ("END=n/4*4", "unwritten"),
        ("END=n+(row==rows-1)", "overrun"),
        ("WEIGHT=w[i%32]", "length 40"),
        ("ROW=row%7", "row "),
        ("ROW=rows==1?0:row-(row==rows-1)", "row "),
        ("SKIPPED=n==40&&i==17", "length 40"),
        ("SKIPPED=rows==1&&i==2", "of 1 "),
    ] {
        let scratch = with_kernels(fault);
        scratch.run(&format!("run {NORM} {FEW} --lib k.so:rms_norm:batch --out out")).exits(1).prints(shown);
        assert_replays_fail(&scratch, &scratch.report("out"));
    }
    // A kernel for a few long rows has a tail of its own.
    with_kernels("SKIPPED=rows<4&&n>999&&i>=n/8*8")
        .sweep("--op sum --format bf16 --lengths 2,1024,1025 --lib k.so:sum:batch", 1);
    // A weight need not fit in f16.
    with_kernels("WEIGHT=(w[i]&0x7fff)<0x3300?0:w[i]")
        .sweep(&format!("{NORM} --format bf16 --lengths 1..40 --range x=1..2 --lib k.so:rms_norm:batch"), 1);
    // A CUDA grid has at most 65,535 blocks in its second dimension.
    with_kernels("ROW=row%65535").sweep("--op sum --format bf16 --lengths 2 --lib k.so:sum:batch", 1);
    with_kernels("SKIPPED=i==90")
        .sweep("--op cumsum --format bf16 --lengths 300 --range 1..2 --lib k.so:cumsum:batch", 1);
}

#[test]
fn a_kernel_that_needs_whole_vectors_passes_with_multiple_of() {
    let scratch = with_kernels("END=rows%4?0:n/4*4");
    let options = format!("{NORM} {FEW} --lib k.so:rms_norm:batch");
    scratch.sweep(&format!("{options} --multiple-of 4"), 0);
    scratch.sweep(&format!("{options} --multiple-of 2"), 1);
}

#[test]
fn waivers_shards_and_both_gates_work() {
    let scratch = with_kernels("SKIPPED=n==7&&i==6");
    let options = format!("--op sum {FEW} --lib k.so:sum:batch");
    scratch.sweep(&format!("{options} --waive ulp:length=7"), 0);
    scratch.sweep(&format!("{options} --waive ulp:length=8"), 1);
    let whole = scratch.sweep(&format!("{options} --out old"), 1);
    assert!(
        whole.sweeps[0].diagnosis.ends_with("it fails at length 7")
            && html::report_page(&whole).unwrap().contains("row ")
    );
    for shard in 1..=2 {
        scratch.run(&format!("run {options} --shard {shard}/2 --out shard{shard}"));
    }
    scratch.run("merge shard1 shard2 --out merged").exits(1);
    assert!(timeless(scratch.report("merged")) == timeless(whole));

    let worse = with_kernels("SKIPPED=n>6&&i==6");
    worse.sweep(&format!("{options} --out {:?}", scratch.path("new")), 1);
    for gate in ["changes", "failures"] {
        scratch.run(&format!("diff old merged --gate {gate}")).exits(0);
        scratch.run(&format!("diff old new --gate {gate}")).exits(1);
    }
}

#[test]
fn two_subjects_may_add_in_different_orders_and_no_more() {
    let scratch = with_kernels("SKIPPED=0");
    let against = |other: &str| {
        format!(
            "--op sum --format bf16 --to f32 --lengths 9 --ulp 0 --lib k.so:wide_sum:batch --against lib:k.so:{other}:batch"
        )
    };
    assert!(scratch.sweep(&against("reversed_sum"), 0).sweeps[0].findings.tally.counts.within > 0);
    scratch.sweep(&against("narrow_sum"), 1);
}

#[test]
fn eval_takes_a_row_that_is_written_out() {
    let scratch = with_kernels("SKIPPED=i==1");
    let softmax = scratch.run("eval --op softmax --format f16 -inf*3,1,1").exits(0);
    softmax.prints("a = [-inf*3, 1.0*2]").prints("[0.0*3, 0.5*2]");
    scratch.run(&format!("eval {NORM} --format f16 2*4 1,2,3,4")).exits(0).prints("[1.0, 2.0, 3.0, 4.0]");
    scratch.run("eval --op sum --format bf16 --lib k.so:sum:batch 1,0,2").exits(0).prints("want 0x4040 (3.0)");
    scratch.run("eval --op sum --format bf16 --lib k.so:sum:batch 1,4,2").exits(1).prints("got 0x4040 (3.0)");
    for (row, cause) in [
        ("1 2", "takes a row for each of a"),
        ("1*0", "VALUE*COPIES"),
        ("1*999999", "1 to 262144"),
        ("--input 3", "no input 3"),
    ] {
        scratch.run(&format!("eval --op sum --format f16 {row}")).exits(2).complains(cause);
    }
}

#[test]
fn a_mistake_is_named() {
    let scratch = Scratch::new();
    for (options, cause) in [
        ("--op softmax --cpp a", "--python, --cuda-launch, or --lib with :batch"),
        ("--op softmax", "--python, --cuda-launch, or --lib with :batch"),
        ("--op softmax --lib k.so:f:batch", "which one format"),
        ("--op softmax,sum --python m:f", "which one op"),
        ("--op softmax --layouts whole --python m:f", "--layouts does not apply"),
        ("--op softmax --preset ml --python m:f", "--preset does not apply"),
        ("--op softmax --param eps=1 --python m:f", "never uses `eps`"),
        ("--op softmax --format f64 --python m:f", "f64"),
        ("--op exp --lengths 8 --python m:f", "--lengths does not apply"),
        ("--op rms_norm --operands x,w --python m:f", "--define 'rms_norm(x) * w'"),
        ("--op sum --lengths 1..x --python m:f", "as in 1..512,4096"),
        ("--op sum --lengths 262144 --multiple-of 512 --python m:f", "12 MiB"),
        ("--op sum --range 1e9..1e10 --format f16 --python m:f", "no value of `a:f16`"),
        ("--define 'sum(x, 1)' --python m:f", "expected `)` in `sum(u)`"),
        ("--define 'sum(x)' --per-column x --python m:f", "must leave one operand"),
        ("--define 'sum(x)' --per-column w --python m:f", "unknown operand `w`"),
        ("--define 'sum(x)' --results a --python m:f", "another shape"),
        ("--define 'sum(a * b)' --per-column b --grad b --python m:f", "sum down each column"),
        ("--define 'torch.var(x) + n' --python m:f", "unknown function"),
        ("--define 'sum(x)' --module numeric --python m:f", "`sum` acts along a row"),
    ] {
        scratch.run(&format!("run {options}")).exits(2).complains(cause);
    }
    // These stay elementwise.
    scratch.sweep("--define 'n = 2 * x; sum = n + 1; sum' --op mean --format f16 --cpp '2 * float(a) + 1'", 0);
}

#[test]
fn a_fault_that_no_model_has_gets_no_model() {
    let only_lengths =
        |outcome: ulpsweep::Outcome| assert!(outcome.to_string().contains("diagnosis: it fails at"), "{outcome}");
    let check = |op: &str| Check::op(op).lengths("2,3,4096");
    let from_zero = |x: &[f16], out: &mut [f16]| out[0] = x.iter().fold(f16::ZERO, |most, &x| most.max(x));
    only_lengths(verify(check("amax").range("-2..2"), from_zero));
    let slightly_great = |x: &[f16], out: &mut [f32]| out[0] = 1.00002 * x.iter().map(|x| x.to_f32()).sum::<f32>();
    only_lengths(verify(check("sum").range("1..2"), slightly_great));
    let overflows_early = |x: &[bf16], out: &mut [bf16]| {
        out[0] = bf16::from_f32((x.iter().map(|x| (16.0 * x.to_f32()).powi(2)).sum::<f32>() / 256.0).sqrt());
    };
    only_lengths(verify(check("l2_norm").range("1..1e19"), overflows_early));
    let off_by_one = |x: &[i8], out: &mut [i32]| out[0] = x.iter().map(|&x| i32::from(x)).sum::<i32>() | 1;
    only_lengths(verify(Check::op("sum").lengths("4096").range("100..127"), off_by_one));
}

#[test]
fn a_closure_gets_one_row_at_a_time() {
    let check = || Check::formula("sum(x * w)").operands("x,w").per_column("w").lengths("1..4,33").range("0.5..2");
    let dot = |count: fn(usize) -> usize| {
        move |x: &[f16], w: &[f32], out: &mut [bf16]| {
            out[0] = bf16::from_f32(x.iter().zip(w).take(count(x.len())).map(|(x, w)| x.to_f32() * w).sum());
        }
    };
    verify(check(), dot(|length| length)).assert_ok();
    let outcome = verify(check(), dot(|length| length.min(32)));
    assert!(
        outcome.to_string().contains("a tail is lost") && outcome.worst().unwrap().operands[2] == 33.0,
        "{outcome}"
    );
    let scratch = Scratch::new();
    outcome.save(scratch.path("out")).unwrap();
    scratch.run("show out").exits(1).prints("a tail is lost");
    assert!(verify("softmax", |x: f16| x).to_string().contains("slices of one row"));
}

/// The folder was written by a released version, and is never made again.
#[test]
fn a_stored_report_opens_whole_and_its_suite_tries_the_same_rows() {
    let folder = repository("tests/stored/rows");
    let stored = Report::read_complete(&folder.join("report")).unwrap();
    let scratch = with_kernels("SKIPPED=n==6&&i==5&&row%8==0");
    fs::copy(folder.join("suite.toml"), scratch.path("suite.toml")).unwrap();
    let today = scratch.sweep("--suite suite.toml", 1);
    assert!(stored.sweeps.iter().zip(&today.sweeps).all(|(old, new)| old.findings.tally == new.findings.tally));
    assert_eq!(Diff::new(&stored, &today, Gate::Changes).unwrap().changed().count(), 0);
}

#[test]
#[ignore = "needs NVRTC"]
fn a_launcher_gets_its_rows_and_its_weights_in_a_mock_drivers_memory() {
    let machine = crate::quantise::mock_machine();
    // CUDA's runtime cannot start on the mock, and would report that after each call.
    machine.0.write("mock.h", "#define cudaGetLastError() cudaSuccess\n");
    let options = format!("--define 'x * w' --operands x,w --per-column w {FEW} --include mock.h");
    for (column, code) in [("at % n", 0), ("at % n % 32", 1)] {
        let statement =
            format!("for (int64_t at = 0; at < rows * n; at++) out[at] = float(x[at]) * float(w[{column}])");
        machine.run(&format!("run {options} --cuda-launch '{statement}'")).exits(code);
    }
}

mod gpu {
    use super::*;

    const SOFTMAX: &str = r#"
        template <class T> __global__ void softmax(const T* x, T* out, int64_t n, int64_t written) {
            x += blockIdx.x * n, out += blockIdx.x * n;
            float greatest = -INFINITY, total = 0;
            for (int64_t at = threadIdx.x; at < n; at += 32) greatest = fmaxf(greatest, x[at]);
            for (int lanes = 16; lanes; lanes /= 2) greatest = fmaxf(greatest, __shfl_xor_sync(~0u, greatest, lanes));
            for (int64_t at = threadIdx.x; at < n; at += 32) total += expf(float(x[at]) - greatest);
            for (int lanes = 16; lanes; lanes /= 2) total += __shfl_xor_sync(~0u, total, lanes);
            for (int64_t at = threadIdx.x; at < written; at += 32) out[at] = expf(float(x[at]) - greatest) / total;
        }"#;

    #[test]
    #[ignore = "needs a GPU"]
    fn a_launcher_takes_rows_and_has_guards() {
        let scratch = Scratch::new();
        scratch.write("softmax.cu", SOFTMAX);
        let launch = |written: &str| {
            format!(
                "run --op softmax --format bf16 --include softmax.cu --cuda-launch 'softmax<<<rows, 32, 0, stream>>>(a, out, n, {written})'"
            )
        };
        println!("{}", scratch.run(&launch("n")).exits(0).stdout);
        for (written, class) in [("n / 2 * 2", "unwritten"), ("n + 1", "overrun")] {
            scratch.run(&format!("{} --lengths 7,40", launch(written))).exits(1).prints(class);
        }
    }
}
