//! `--grad`, on subjects that are the derivative themselves.

use super::{PAIRS, counts};
use crate::support::Scratch;

const SILU_SLOPE: &str = "1 / (1 + exp(-double(float(a)))) * (1 + float(a) / (1 + exp(double(float(a)))))";

#[test]
fn a_derivative_passes_and_the_op_itself_does_not() {
    let scratch = Scratch::new();
    let options = "--op silu --grad a --format f16 --range finite";
    let report = scratch.sweep(&format!("{options} --cpp '{SILU_SLOPE}' --ulp 0"), 0);
    assert!(report.sweeps[0].label.sweep.starts_with("numeric/silu/f16/grad-a,finite/"));

    let forward = scratch.sweep(&format!("{options} --cpp 'float(a) / (1 + expf(-float(a)))'"), 1).sweeps.remove(0);
    assert!(forward.diagnosis.starts_with("computes silu"), "{}", forward.diagnosis);
    let replay = forward.label.replay_of(forward.findings.tally.worst().unwrap());
    scratch.run(replay.strip_prefix("ulpsweep ").unwrap()).exits(1).prints("d/da silu");
}

#[test]
fn each_operand_has_its_own_gradient() {
    let scratch = Scratch::new();
    let by_a = format!("{SILU_SLOPE} * float(b)");
    for (operand, code) in [("a", 0), ("b", 1)] {
        scratch.sweep(&format!("--op swiglu --grad {operand} --format f16 {PAIRS} --cpp '{by_a}' --ulp 0"), code);
    }
    scratch.run("eval --define 'a * b^2 * c' --grad b --format f32 3 5 7").exits(0).prints("(210.0)");
    scratch.run("eval --op atan2 --grad b --format bf16 1 1").exits(0).prints("(-0.5)");
}

#[test]
fn at_a_kink_all_from_one_side_to_the_other_matches_and_no_more() {
    let scratch = Scratch::new();
    let cases =
        [("0", 0, 0), ("0.25", 0, 0), ("1", 0, 0), ("1.001", 2, 0), ("1.002", 2, 1), ("-0.25", 2, 1), ("NAN", 2, 1)];
    for (at_zero, differing, code) in cases {
        let subject = format!("float(a) == 0 ? float({at_zero}) : float(a) > 0 ? 1.f : -0.f");
        let report = scratch.sweep(&format!("--op relu --grad a --format f16 --cpp '{subject}'"), code);
        assert_eq!(counts(&report).differing, differing, "{at_zero}");
    }
    // One step beside the kink, only that side's derivative is right.
    let late = scratch.sweep("--op relu --grad a --format f16 --cpp 'float(float(a) > 6e-8f)'", 1);
    assert_eq!(counts(&late).failing, 1);
    scratch
        .run("eval --define 'x * (x > 0) + abs(x - 1)' --grad x --format f16 1")
        .prints("0x0000 (0.0) to 0x4000 (2.0)");
}

/// A whole row is a kink here, so the vector tally meets it.
#[test]
fn kinks_of_pairs_match_in_a_subject_and_in_its_reference() {
    let scratch = Scratch::new();
    let options = "--define 'relu(a) * b' --grad a --format bf16 --range a=0x0000..0x0001,b=1..1e9";
    let subject = |at_zero: f32| format!("cpp:float(b) * (float(a) == 0 ? float({at_zero}) : 1.f)");
    assert_eq!(counts(&scratch.sweep(&format!("{options} --on '{}'", subject(0.5)), 0)).differing, 0);
    scratch.sweep(&format!("{options} --on '{}'", subject(1.5)), 1);
    scratch.sweep(&format!("{options} --ftz --cpp 'float(b) * 0.5f'"), 0);
    scratch.sweep(&format!("{options} --cpp 'float(b) * 0.5f'"), 1);

    let options = "--op maximum --grad a --format e4m3";
    let subject = |at_tie: f32| format!("cpp:float(a) == float(b) ? float({at_tie}) : float(float(a) > float(b))");
    scratch.sweep(&format!("{options} --on '{}' --against '{}'", subject(0.5), subject(1.0)), 0);
    scratch.sweep(&format!("{options} --on '{}' --against '{}'", subject(2.0), subject(1.0)), 1);
}

#[test]
fn nothing_is_asked_where_the_op_is_nan() {
    let scratch = Scratch::new();
    scratch.sweep("--op log --grad a --format f16 --cpp '1 / float(a)' --ulp 0", 0);
    scratch.sweep("--op log --grad a --format f16 --cpp 'float(a) == 3 ? NAN : 1 / float(a)'", 1);
    scratch.run("eval --op log --grad a --format f16 -1").exits(0).prints("there is no derivative");
    let options = "--op swiglu --grad a --format f16 --range a=0x0000,b=6e4..inf --cpp";
    scratch.sweep(&format!("{options} 'float(b) > 7e4f ? 0.f : float(b) / 2'"), 0);
}

#[test]
fn two_subjects_must_agree_where_there_is_no_derivative() {
    let options = "--op pow --grad b --format bf16 --range a=-2..-1,b=1..8 --cpp a --against cpp:b";
    let counts = counts(&Scratch::new().sweep(options, 1));
    assert_eq!(counts.failing, counts.inputs);
}

#[test]
fn a_gradient_that_overflows_to_nan_is_no_kink_and_is_still_judged() {
    let scratch = Scratch::new();
    let options = "--define 'relu(a) * b' --grad a --format bf16 --to e4m3";
    scratch.run(&format!("eval {options} 1 1000")).exits(0).prints("want 0x7f (NaN)\n");
    let counts = counts(&scratch.sweep(&format!("{options} --range a=1,b=1e3..1e9 --cpp 0.f"), 1));
    assert_eq!(counts.failing, counts.inputs);
}

#[test]
fn a_derivative_that_the_rules_cannot_find_is_undecided_and_a_flat_branch_is_not() {
    let scratch = Scratch::new();
    let report = scratch.sweep("--define 'x * sqrt(x)' --grad a --format f16 --range 0..9 --cpp '1.5f * sqrtf(a)'", 3);
    assert_eq!(counts(&report).undecided, 2);
    scratch.sweep("--define 'sqrt(relu(x))' --grad a --format f16 --range -9..-1 --cpp '0.f'", 0);
    scratch.sweep("--define 'sqrt(relu(x))' --grad a --format f16 --range -9..-1 --cpp 'NAN'", 1);
}

#[test]
fn a_gradient_is_a_key_of_a_suite_and_a_sweep_of_its_own() {
    let scratch = Scratch::new();
    let entry = "[[sweep]]\nop = 'exp'\nformat = 'f16'\ncpp = 'expf(a)'\n";
    scratch.write("suite.toml", format!("{entry}{entry}grad = 'a'\n"));
    assert_eq!(scratch.sweep("--suite suite.toml", 0).sweeps.len(), 2);
}

#[test]
fn what_has_no_gradient_is_refused() {
    let scratch = Scratch::new();
    for (options, cause) in [
        ("--op exp --grad a", "cpu computes no gradient"),
        ("--op exp --grad a --cpp a --against cpu", "cpu computes no gradient"),
        ("--op exp --grad b --cpp a", "exp has no operand b"),
        ("--op isnan --grad a --cpp a", "isnan has no gradient"),
        ("--op exp --grad d --cpp a", "exp has no operand d"),
        ("--grad a --cpp a", "--grad needs --op or --define"),
        ("--op exp --grad a --zero sign --cpp a", "never counts"),
        ("--op fma --grad a --exhaustive --cuda a", "--exhaustive needs --op fma"),
        ("--module atomics --grad a", "does not apply"),
    ] {
        scratch.run(&format!("run {options}")).exits(2).complains(cause);
    }
}

#[test]
fn inputs_at_which_any_result_matches_are_counted_apart_and_alone_are_no_pass() {
    let scratch = Scratch::new();
    for to in ["", "--to e4m3", "--to e2m1"] {
        let options = format!("--define 'log(x)' --grad a --format f16 {to} --cpp '1 / double(float(a))'");
        let counts = counts(&scratch.sweep(&format!("{options} --range -8..8"), 0));
        // The gradient overflows e4m3 near zero, where it is still asked for. Only the negative numbers are left out.
        assert_eq!((counts.inputs, counts.unconstrained), (0x4800 + 2, 0x4800), "{to}");
    }
    let log = "--op log --grad a --format f16";
    let shown = scratch.run(&format!("run {log} --cpp '1 / float(a)' --out all")).exits(0);
    shown.prints("31,746 inputs, and 33,790 unconstrained");
    assert!(scratch.report("all").summary().all(|row| row.measures.exhaustive));

    // A sound sweep beside it does not make up for it.
    let entry =
        |range: &str, cpp: &str| format!("[[sweep]]\nop = 'log'\ngrad = 'a'\nrange = '{range}'\ncpp = '{cpp}'\n");
    scratch.write("suite.toml", entry("1..8", "1 / float(a)") + &entry("-8..-1", "42.f"));
    scratch.run("run --suite suite.toml --out none").exits(3).prints("every input is unconstrained");
    scratch.run("show none").exits(3).prints("every input is unconstrained");
    scratch.run("diff none none").exits(1).prints("undecided");
    scratch.run("nightly --accept none").exits(3);
}

#[test]
fn ftz_excuses_no_number_where_the_flushed_operand_has_no_known_derivative() {
    let scratch = Scratch::new();
    let x_log_x = "logf(fabsf(a) < 6.1e-5f ? 0.f : float(a)) + 1";
    let cases = [
        ("x * log(x)", "12345.f", 1),
        ("x * log(x)", "0.f", 1),
        ("x * log(x)", "INFINITY", 1),
        ("x * log(x)", x_log_x, 0),
        ("x * log(x)", "logf(a) + 1", 0),
        ("x * sqrt(x)", "0.f", 0),
        ("x * sqrt(x)", "1.f", 1),
        ("x + x * sqrt(x)", "1.f", 0),
        ("x + x * sqrt(x)", "0.f", 1),
        ("x + x * sqrt(x)", "1 + 1.5f * sqrtf(a)", 0),
    ];
    for (formula, subject, code) in cases {
        let options = "--grad a --format f16 --range 0x0001..0x03ff --ftz";
        scratch.sweep(&format!("--define '{formula}' {options} --cpp '{subject}'"), code);
    }
}

#[test]
fn a_body_and_a_tail_that_give_different_slopes_at_a_kink_are_uneven() {
    let scratch = Scratch::new();
    let source = "
        #include <stddef.h>
        void slope(const unsigned short *a, unsigned short *out, size_t n) {
            for (size_t i = 0; i < n; i++)
                out[i] = (a[i] & 0x7fff) == 0 ? (i < n - n % 8 ? 0 : IN_TAIL) : a[i] >> 15 ? 0 : 0x3c00;
        }";
    for (in_tail, uneven) in [("0x3c00", 2), ("0x8000", 0), ("0", 0)] {
        scratch.library("relu.so", source, &[&format!("-DIN_TAIL={in_tail}")]);
        let report = scratch.sweep("--op relu --grad a --format f16 --range -1..1 --lib relu.so:slope:batch", 0);
        assert_eq!((counts(&report).uneven, counts(&report).differing), (uneven, uneven), "{in_tail}");
    }
}
