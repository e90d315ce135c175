//! Formulas of several operands, scaled casts and `--arity`, as a user meets them.

mod golden;
mod gradients;
mod ordinary;

use ulpsweep::report::{Report, Status};
use ulpsweep::sweep::Counts;

use crate::support::Scratch;

/// Some rows of ordinary pairs.
const PAIRS: &str = "--range a=-3.01..-3,b=-1e4..1e4";
const SILU: &str = "(float(a) / (1 + exp(-double(float(a)))))";

fn counts(report: &Report) -> Counts {
    report.sweeps[0].findings.tally.counts
}

/// Finds the row of an input, and tells what was wanted and what came.
fn want_and_got(report: &Report, operands: [u64; 3]) -> [u64; 2] {
    let row = report.sweeps[0].findings.tally.rows.iter().find(|row| row.operands[..3] == operands).unwrap();
    [row.want, row.got]
}

#[test]
fn a_gradient_of_tanh_that_cancels_is_caught() {
    let scratch = Scratch::new();
    for reference in ["--define '1 - tanh(x)^2'", "--op tanh --grad a"] {
        let options = format!("{reference} --format bf16");
        let faulty = scratch.sweep(&format!("{options} --cpp '1 - powf(T(tanhf(a)), 2)'"), 1);
        assert_eq!(want_and_got(&faulty, [0x4080, 0, 0]), [0x3ab0, 0]);
        scratch.sweep(&format!("{options} --cpp 'pow(cosh(double(float(a))), -2)' --ulp 0"), 0);
    }
}

#[test]
fn a_fused_activation_that_leaves_out_its_clamp_is_caught() {
    let scratch = Scratch::new();
    let options = "--define 'silu(min(a, 10)) * clamp(b, -10, 10)' --format bf16 --range a=8..16,b=0.5..16";
    let faulty = scratch.sweep(&format!("{options} --cpp '{SILU} * fminf(b, 10)'"), 1);
    assert_eq!(want_and_got(&faulty, [0x4180, 0x3f80, 0]), [0x4120, 0x4180]);
    let sound = "fminf(a, 10) / (1 + exp(-double(fminf(a, 10)))) * fminf(b, 10)";
    scratch.sweep(&format!("{options} --cpp '{sound}' --ulp 0"), 0);
}

/// In f64 these are ties, which go to even. The true values lie a hair to one side.
#[test]
fn products_a_hair_from_a_tie_round_to_their_side() {
    let scratch = Scratch::new();
    for (operands, want) in [
        ("0x0dc0 0x3f83", "0x0d45"),
        ("0x8dc0 0x3f81", "0x8d41"),
        ("0x70c0 0x3f81", "0x70c1"),
        ("0xf0c0 inf", "0xff80"),
    ] {
        for op in ["swiglu", "geglu"] {
            scratch.run(&format!("eval --op {op} --format bf16 {operands}")).exits(0).prints(&format!("want {want}"));
        }
    }
    let options = "--op swiglu --format bf16 --range a=0x0dc0,b=1..2 --ulp 0";
    assert_eq!(counts(&scratch.sweep(&format!("{options} --cpp '{SILU} * float(b)'"), 1)).failing, 21);
}

#[test]
fn a_rounding_in_the_middle_is_part_of_the_reference() {
    let scratch = Scratch::new();
    for (formula, code) in [("f16(silu(a)) * b", 0), ("silu(a) * b", 1)] {
        let subject = format!("float(T({SILU})) * float(b)");
        scratch.sweep(&format!("--define '{formula}' --format f16 {PAIRS} --cpp '{subject}' --ulp 0"), code);
    }
}

#[test]
fn a_scaled_cast_has_a_target_and_may_saturate() {
    let scratch = Scratch::new();
    let options = format!("--define 'a / b' --format f16 --to e4m3 {PAIRS} --ulp 0");
    let clamped = "fmin(fmax(double(float(a)) / float(b), -448.), 448.)";
    let sound = scratch.sweep(&format!("{options} --saturate --cpp '{clamped}'"), 0);
    assert!(sound.sweeps[0].label.variant.starts_with("to-e4m3,saturate"));
    let faulty = scratch.sweep(&format!("{options} --cpp '{clamped}'"), 1).sweeps.remove(0);
    assert!(faulty.diagnosis.starts_with("saturates"), "{}", faulty.diagnosis);
    let replay = faulty.label.replay_of(faulty.findings.tally.worst().unwrap());
    scratch.run(replay.strip_prefix("ulpsweep ").unwrap()).exits(1).prints("to e4m3");
    scratch.sweep(&format!("--define 'a * b' --format f16 --to f32 {PAIRS} --cpp 'float(a) * float(b)' --ulp 0"), 0);
}

#[test]
fn a_scaled_cast_must_round_to_nearest_unless_a_tolerance_is_chosen() {
    let scratch = Scratch::new();
    let truncated = "floorf(float(a) / float(b) * 8) / 8";
    for format in ["bf16", "f32"] {
        let options = format!("--define 'a / b' --format {format} --to e4m3 --saturate --range a=1.5..1.9,b=1..1.01");
        scratch.sweep(&format!("{options} --cpp 'float(a) / float(b)'"), 0);
        scratch.sweep(&format!("{options} --cpp '{truncated}'"), 1);
        let lenient = scratch.sweep(&format!("{options} --cpp '{truncated}' --ulp 1"), 0).sweeps.remove(0);
        let replay = lenient.label.replay_of(lenient.findings.tally.worst().unwrap());
        scratch.run(replay.strip_prefix("ulpsweep ").unwrap()).exits(0);
    }
}

#[test]
fn formulas_are_swept_in_f32_and_with_three_operands() {
    let scratch = Scratch::new();
    let in_f32 = "--define 'x * sigmoid(1.702 * x)' --format f32 --range 1..1.02 --ulp 0";
    scratch.sweep(&format!("{in_f32} --cpp 'a / (1 + exp(-1.702 * a))'"), 0);
    scratch.sweep(&format!("{in_f32} --cpp 'a / (1 + expf(-1.702f * a))'"), 1);
    let in_f64 = "double(float(a)) * float(b) + float(c)";
    for (format, range, sound) in [
        ("f32", "a=3.1..3.100001,b=5.1..5.100001", "fmaf(a, b, c)"),
        ("f16", "a=3,b=5", in_f64),
        ("e5m2", "a=3", in_f64),
    ] {
        let options = format!("--define 'a * b + c' --format {format} --range {range} --ulp 0");
        scratch.sweep(&format!("{options} --cpp '{sound}'"), 0);
        scratch.sweep(&format!("{options} --cpp 'fmaf(a, c, b)'"), 1);
    }
}

#[test]
fn undecided_pairs_are_counted_and_keep_a_sweep_from_passing() {
    let options = "--define 'sqrt(a)^2 - b' --format bf16 --range a=2..2.04,b=1..3";
    let sweep = Scratch::new().sweep(&format!("{options} --cpp 'float(a) - float(b)'"), 3).sweeps.remove(0);
    let Counts { inputs, undecided, differing, .. } = sweep.findings.tally.counts;
    assert_eq!((sweep.status(), inputs + undecided, undecided, differing), (Status::Inconclusive, 3 * 193, 3, 0));
    assert!(sweep.reason().contains("[0x4000 (2.0), 0x4000 (2.0)]"), "{}", sweep.reason());
}

#[test]
fn with_an_arity_any_name_is_an_op() {
    let scratch = Scratch::new();
    let options = "--op lerp --arity 2 --format e4m3 --against 'cpp:(float(a) + float(b)) / 2'";
    scratch.sweep(&format!("{options} --cpp 'float(a) / 2 + float(b) / 2'"), 0);
    let faulty = scratch.sweep(&format!("{options} --cpp 'float(a) / 2'"), 1).sweeps.remove(0);
    let replay = faulty.label.replay_of(faulty.findings.tally.worst().unwrap());
    scratch.run(replay.strip_prefix("ulpsweep ").unwrap()).exits(1).prints("lerp e4m3");
    scratch.sweep("--op exp --arity 1 --format f16 --cpp 'expf(a)' --against cpu", 0);
}

#[test]
fn bad_formulas_and_arities_are_refused() {
    let scratch = Scratch::new();
    for (options, cause) in [
        ("--define '0 < a < b' --cpp a", "cannot be chained"),
        ("--define 'where(a, b)' --cpp a", "expected `,` in `where(u, v, w)`"),
        ("--define 'unit' --cpp a", "unknown name `unit`"),
        ("--define '' --cpp a", "found the end"),
        ("--define a --to f64 --cpp a", "has at most 32 bits"),
        ("--define a --to f32 --saturate --cpp a", "--saturate needs"),
        ("--define 'a * b * c' --exhaustive --cuda a", "--exhaustive needs --op fma"),
        ("--op swiglu --to e4m3 --cpp a", "--to needs"),
        ("--op mine --arity 2 --cpp a", "--arity needs --against"),
        ("--op mine --arity 4 --cpp a --against cpp:a", "1, 2 or 3"),
        ("--op exp --arity 2 --cpp a --against cpu", "cpu has no op `exp` of that arity"),
        ("--op mine --arity 2 --cpp a --against cpp:a --ftz", "--ftz needs the right results"),
    ] {
        scratch.run(&format!("run {options}")).exits(2).complains(cause);
    }
}
