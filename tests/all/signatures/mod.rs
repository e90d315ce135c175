//! Named operands of mixed formats, integers, and several results.

mod reference;

use std::fs;

use half::{bf16, f16};
use ulpsweep::diff::{Diff, Gate};
use ulpsweep::report::{Report, Status};
use ulpsweep::view::html;
use ulpsweep::{Check, verify};

use crate::places::assert_replays_fail;
use crate::support::{Scratch, repository, timeless};

const INT8: &str = "--define 'q * scale' --operands q:i8,scale:f16";
const QUANTISE: &str = "--define 'clamp(x * 16, -127, 127)' --format f16 --to i8";
const ROPE: &str =
    "--define 'x * cos - y * sin, y * cos + x * sin' --operands x,y,cos,sin --format bf16 --compute-type f32";
/// This range is swept whole, in a few tiles.
const NARROW: &str = "--range x=1..1.5,y=-1.25..-1,cos=0.5..0.53,sin=0.25..1";
const ROTATED_X: &str = "float(x) * float(cos) - float(y) * float(sin)";
const ROTATED_Y: &str = "float(y) * float(cos) + float(x) * float(sin)";

fn statuses(report: &Report) -> Vec<bool> {
    report.sweeps.iter().map(|sweep| sweep.status() == Status::Fail).collect()
}

#[test]
fn up_to_32_bits_of_mixed_operands_are_swept_whole_and_a_failure_names_them() {
    let scratch = Scratch::new();
    let sound = scratch.sweep(&format!("{INT8} --ulp 0 --cpp 'q * float(scale)'"), 0);
    let label = &sound.sweeps[0].label;
    assert_eq!((label.planned, label.domain, label.is_sampled()), (1 << 24, 1 << 24, false));

    let clamps = format!("{INT8} --cpp '(q < -127 ? -127 : q) * float(scale)'");
    scratch
        .run(&format!("run {clamps} --out clamps"))
        .exits(1)
        .prints("for q = -128, and scale")
        .prints("q = 0x80 (-128), scale = ");
    assert_replays_fail(&scratch, &scratch.report("clamps"));
    scratch.sweep(&format!("{clamps} --range q=-127..127"), 0);
    scratch.sweep(&format!("{clamps} --waive ulp:q=-128 --waive inf:q=-128"), 0);
    scratch.sweep(&format!("{clamps} --waive ulp:q=-127 --waive inf:q=-128"), 1);
}

#[test]
fn an_integer_result_is_rounded_and_saturated_and_may_be_anything_for_a_nan() {
    let scratch = Scratch::new();
    let clamped = "fminf(fmaxf(16 * float(a), -127), 127)";
    for options in ["", "--compute-type f32", "--ftz", "--preset ml"] {
        let report = scratch.sweep(&format!("{QUANTISE} {options} --cpp 'rintf({clamped})'"), 0);
        let nans = if options.contains("ml") { 0 } else { 2046 };
        assert_eq!(report.sweeps[0].findings.tally.counts.unconstrained, nans);
        for wrong in [clamped, &format!("roundf({clamped})"), "int(rintf(fminf(16 * float(a), 127)))"] {
            scratch.sweep(&format!("{QUANTISE} {options} --cpp '{wrong}'"), 1);
        }
    }
    scratch.sweep(&format!("{QUANTISE} --range 0x7e00..0x7e10 --cpp 5"), 3);
    // Every pattern of the result occurs, even the one that outputs are filled with.
    scratch.sweep("--define 'q + z' --operands q:i16,z:u8 --to i16 --cpp 'q + z > 32767 ? 32767 : q + z'", 0);
    scratch.sweep("--define 'q + z' --operands q:i16,z:u8 --to i16 --cpp 'q + z'", 1);
    scratch.sweep("--define 'mod(a, 16)' --format i8 --cpp 'a & 15'", 0);
    scratch.sweep("--define 'q * z' --operands q:i8,z:i8 --to f32 --cpp 'q * z'", 0);
    let divides =
        "run --define a/s --operands a:f16,s:f32 --to i8 --range a=1..2,s=0.02..0.020001 --cpp 'rintf(float(a) / s)'";
    scratch.run(divides).exits(1).prints("would pass with: --compute-type f32");
}

#[test]
fn each_result_has_a_row_and_all_come_from_one_pass() {
    let scratch = Scratch::new();
    let counter = "#include <atomic>\n#include <cstdio>\n#include <utility>\ninline std::atomic<long> calls;\n\
                   inline float counted(float x) { if (++calls == 6000000) puts(\"a second pass\"); return x; }";
    scratch.write("count.h", counter);
    let sound = format!("run {ROPE} {NARROW} --include count.h --cpp 'counted({ROTATED_X}), {ROTATED_Y}' --out sound");
    assert!(!scratch.run(&sound).exits(0).stderr.contains("a second pass"));
    assert!((3_000_000..6_000_000).contains(&scratch.report("sound").sweeps[1].label.planned));

    let pair = format!("{ROPE} {NARROW} --results left,right:f32 --include count.h --cpp");
    scratch.sweep(&format!("{pair} 'std::pair({ROTATED_X}, {ROTATED_Y})'"), 0);
    let wrong = scratch.sweep(&format!("{pair} 'std::pair({ROTATED_X}, float(T({ROTATED_Y})))'"), 1);
    assert_eq!(statuses(&wrong), [false, true]);
    assert!(wrong.sweeps[1].label.sweep.contains("result-right"));
    let failing = &wrong.sweeps[1];
    let replay = failing.label.replay_of(failing.findings.tally.worst().unwrap());
    scratch
        .run(replay.strip_prefix("ulpsweep ").unwrap())
        .exits(1)
        .prints("left of defined")
        .prints("right of defined");
}

#[test]
fn shards_and_both_gates_work_for_several_results() {
    let scratch = Scratch::new();
    let rope = |y: &str| format!("{ROPE} {NARROW} --include y.h --cpp '{ROTATED_X}, {y}'");
    scratch.write("y.h", "#define FACTOR 1.01f");
    let subject = rope(&format!("FACTOR * ({ROTATED_Y})"));
    let whole = scratch.sweep(&format!("{subject} --out old"), 1);
    for shard in 1..=2 {
        scratch.sweep(&format!("{subject} --shard {shard}/2 --out shard{shard}"), 1);
    }
    scratch.run("merge shard1 shard2 --out merged").exits(1);
    assert!(timeless(scratch.report("merged")) == timeless(whole.clone()));
    assert!(html::report_page(&whole).unwrap().contains("cos = "));

    scratch.write("y.h", "#define FACTOR 1.05f");
    scratch.sweep(&format!("{subject} --out new"), 1);
    for gate in ["changes", "failures"] {
        scratch.run(&format!("diff old merged --gate {gate}")).exits(0);
        scratch.run(&format!("diff old new --gate {gate} --out {gate}")).exits(1).prints("1 sweep");
    }
}

#[test]
fn a_fault_in_a_box_of_the_directed_set_is_found() {
    let scratch = Scratch::new();
    let scaled = "--define 'x * s' --operands x:bf16,s:f32";
    let sound = scratch.sweep(&format!("{scaled} --cpp 'float(x) * s'"), 0);
    assert!(sound.sweeps[0].label.is_sampled() && !sound.sweeps[0].label.input_set.is_empty());
    let wrong =
        scratch.sweep(&format!("{scaled} --cpp 'x > 2 && x < 2.1f && s < -0.3f && s > -0.31f ? 0 : float(x) * s'"), 1);
    assert_replays_fail(&scratch, &wrong);
}

#[test]
fn eval_gives_every_result_and_reads_each_operand_in_its_format() {
    let scratch = Scratch::new();
    let int4 = "--define 'mod(q, 16) * s, floor(q / 16) * s' --operands q:u8,s:f16 --results low,high";
    let ran = scratch.run(&format!("eval {int4} 0x53 0.5")).exits(0);
    ran.prints("low of defined f16 at q = 0x53 (83), s = 0x3800 (0.5): want 0x3e00 (1.5)").prints("want 0x4100 (2.5)");
    scratch.run(&format!("eval {int4} 300 0.5")).exits(2).complains("not a value of u8");
    let step = "--define 'm = 0.5 * m + g; p - m, m' --operands p:f32,g:bf16,m:bf16 --results p,m";
    scratch.run(&format!("eval {step} 8 1 4")).exits(0).prints("0x40a00000 (5.0)").prints("0x4040 (3.0)");
}

#[test]
fn a_mistake_in_a_signature_is_named() {
    let scratch = Scratch::new();
    for (options, cause) in [
        ("--define x --operands a,b,c,d,e,f,g,h,x", "at most 8"),
        ("--define x --operands x,x", "`x` is given twice"),
        ("--define x --operands x,n", "an identifier other than out, n"),
        ("--define x --operands x:i7", "unknown format `i7`"),
        ("--define x --operands x:e2m1,y:f16", "`x:e2m1` cannot be an operand"),
        ("--define 'x * b' --operands x,w", "unknown name `b`"),
        ("--define 'x * w' --operands x,w --param w=1", "`w` is a parameter"),
        ("--define 'x * w' --operands x,w --range b=1", "`b` is not among x, w"),
        ("--define 'x * w' --operands x:f16,w:f32 --format bf16", "--to gives the result's"),
        ("--define 'a + b, a - b' --results sum", "has 2 result(s), and --results names 1"),
        ("--define 'a + b, a - b' --results a:f32,d", "must have that format"),
        ("--define 'a + b, a - b' --grad a", "--grad needs one result"),
        ("--define 'q * s' --operands q:i8,s --grad q", "`q` is an integer"),
        ("--define 'q >> 4' --operands q:u8", "floor(q / 16)"),
        ("--define 'q & 15' --operands q:u8", "mod(q, 16)"),
        ("--op add --operands x,y,z", "has 2 operand(s), and --operands names 3"),
        ("--op convert --format f16 --to i8", "write the conversion as a formula"),
        ("--define 'x + y, x - y' --operands x,y --format f16", "compiled for (x:f16, y:f16) -> out0:f16, out1:f16"),
    ] {
        scratch.run(&format!("run {options} --cpp 0")).exits(2).complains(cause);
    }
    scratch
        .run(&format!("run {INT8} --lib missing.so:f --format f16"))
        .exits(2)
        .complains("cannot take (q:i8, scale:f16)");
    scratch.run("run --op add --operands x,y --on cpu").exits(2).complains("needs your own subject");
}

#[test]
fn a_closure_may_take_mixed_operands() {
    let check = || Check::formula("(q - zero) * scale").operands("q,zero,scale").range("scale=0.01..0.02").ulp(0);
    let dequantise = |q: u8, zero: u8, scale: bf16| f16::from_f32((f32::from(q) - f32::from(zero)) * scale.to_f32());
    verify(check(), dequantise).assert_ok();
    assert!(!verify(check(), |q: u8, zero: u8, scale: bf16| dequantise(q.wrapping_sub(zero), 0, scale)).is_ok());

    let axpy = || Check::formula("a * x + b * y").operands("a,x,b,y").range("a=2,b=3,1..2").compute_type("f32");
    let in_slices = |step: usize| {
        move |a: &[f32], x: &[bf16], b: &[f32], y: &[bf16], out: &mut [f32]| {
            (0..out.len() / step * step).for_each(|at| out[at] = a[at] * x[at].to_f32() + b[at] * y[at].to_f32());
        }
    };
    verify(axpy(), in_slices(1)).assert_ok();
    assert!(!verify(axpy(), in_slices(4)).is_ok());
    let unnamed = verify(Check::formula("a + b"), in_slices(1));
    assert!(unnamed.to_string().contains("need names"), "{unnamed}");
}

/// The folder was written by a released version, and is never made again.
#[test]
fn a_stored_report_opens_whole_and_its_suite_tries_the_same_inputs() {
    let folder = repository("tests/stored/signatures");
    let stored = Report::read_complete(&folder.join("report")).unwrap();
    let scratch = Scratch::new();
    fs::copy(folder.join("suite.toml"), scratch.path("suite.toml")).unwrap();
    let today = scratch.sweep("--suite suite.toml", 1);
    for (old, new) in stored.sweeps.iter().zip(&today.sweeps) {
        assert!(old.label == new.label && old.findings.tally == new.findings.tally, "{}", old.label.sweep);
    }
    assert_eq!(Diff::new(&stored, &today, Gate::Changes).unwrap().changed().count(), 0);
}

mod gpu {
    use super::*;

    const LAUNCHERS: &str = r#"
        template <class T>
        __global__ void rotate(const T* x, const T* y, const T* cos, const T* sin, T* left, T* right, int64_t n) {
            const int64_t at = blockIdx.x * 256ll + threadIdx.x;
            if (at >= n) return;
            const float a = x[at], b = y[at], c = cos[at], s = sin[at];
            left[at] = a * c - b * s;
            right[at] = b * c + a * s;
        }"#;

    #[test]
    #[ignore = "needs a GPU"]
    fn an_expression_takes_mixed_operands_and_gives_several_results() {
        let scratch = Scratch::new();
        scratch.sweep(&format!("{INT8} --ulp 0 --cuda 'q * float(scale)'"), 0);
        scratch.sweep(&format!("{QUANTISE} --cuda 'rintf(fminf(fmaxf(16 * float(a), -127), 127))'"), 0);
        scratch.sweep("--op mul --operands x,w --format f16 --range x=1..2 --cuda 'x * w'", 0);
        let wrong = scratch.sweep(&format!("{ROPE} --cuda '{ROTATED_X}, float(y * cos) + float(x * sin)'"), 1);
        assert_eq!(statuses(&wrong), [false, true]);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_launcher_has_guards_and_a_stream_and_may_work_in_place() {
        let scratch = Scratch::new();
        scratch.write("rope.cu", LAUNCHERS);
        let launch = |results: &str, stream: &str, n: &str| {
            let call = format!("rotate<<<n / 256 + 1, 256, 0, {stream}>>>(x, y, cos, sin, {results}, {n})");
            format!("{ROPE} {NARROW} --results {results} --include rope.cu --cuda-launch '{call}'")
        };
        scratch.sweep(&launch("x,y", "stream", "n"), 0);
        for (n, class) in [("n / 2 * 2", "unwritten"), ("n + 1", "overrun")] {
            scratch.run(&format!("run {}", launch("left,right", "stream", n))).exits(1).prints(class);
        }
        scratch.run(&format!("run {}", launch("x,y", "(stream, nullptr)", "n"))).exits(3).prints("uses another stream");
    }
}
