//! Names as people type them.

use ulpsweep::report::Report;

use crate::support::Scratch;

fn names(report: &Report) -> Vec<&str> {
    report.sweeps.iter().map(|sweep| &*sweep.label.sweep).collect()
}

#[test]
fn any_case_spaces_and_aliases_name_the_same_sweeps() {
    let scratch = Scratch::new();
    let plain = scratch.sweep("--op rcp,silu --format f16,bf16 --on cpu", 0);
    for typed in [
        "--op 'Reciprocal, SWISH' --format 'float16, bfloat16' --on CPU",
        "--op=RCP, silu --format half, torch.bfloat16 --on ' host' --module Numeric --against Exact",
    ] {
        assert_eq!(names(&scratch.sweep(typed, 0)), names(&plain));
    }
    scratch.write("s.toml", "[[sweep]]\nop = 'reciprocal, Swish'\nformat = ['FP16', 'BF16']\non = 'Cpu'");
    assert_eq!(names(&scratch.sweep("--suite s.toml", 0)), names(&plain));
    assert_eq!(names(&scratch.sweep("--suite s.toml --op SWISH --format Half", 0)), ["numeric/silu/f16/cpu"]);

    let eval = "eval --op Cast --format FP32 --to float8_e4m3fn --rounding ' Up' 1.01";
    scratch.run(eval).exits(0).prints("want 0x39");
    let gpu = scratch.run("run --op neg --format f16 --on GPU");
    assert!((gpu.stdout + &gpu.stderr).contains("numeric/neg/f16/cuda") || gpu.code == Some(0));
}

#[test]
fn a_waiver_takes_aliases_and_a_template_keeps_the_typed_name() {
    let scratch = Scratch::new();
    scratch.write("my.h", "float reciprocal(float x) { return -1 / x; }");
    let sweep = "[[sweep]]\nop = 'reciprocal'\nformat = 'half'\ncpp = '{op}(a)'\ninclude = 'my.h'\nrange = '1..2'";
    let waiver = "op = 'Reciprocal'\nformat = 'FP16'\nsubject = 'cpp:{op}(a)'\nclass = 'Sign'\nreason = 'known'";
    scratch.write("s.toml", format!("{sweep}\n[[waiver]]\n{waiver}"));
    assert_eq!(names(&scratch.sweep("--suite s.toml", 0)), ["numeric/rcp/f16/1..2/cpp:reciprocal(a)"]);
}

#[test]
fn only_a_slip_gets_a_suggestion() {
    let scratch = Scratch::new();
    for (typed, meant) in [("sigmod", "sigmoid"), ("sqtr", "sqrt"), ("expp", "exp"), ("gelu-tanh", "gelu_tanh")] {
        scratch.run(&format!("run --op {typed}")).exits(2).complains(&format!("did you mean `{meant}`"));
    }
    let ops = "sind cot coth celu glu reglu erfi erfcinv cotpi i1 i0e xlog1py prelu hardtanh softmin";
    let others =
        ["--format e4m3b11fnuz", "--format e3m4", "--format float8_e4m3", "--format f8", "--on tpu", "--on npu"];
    for option in ops.split(' ').map(|op| format!("--op {op}")).chain(others.map(String::from)) {
        let refused = scratch.run(&format!("run {option}")).exits(2).complains("unknown");
        assert!(!refused.stderr.contains("did you mean"), "{}", refused.stderr);
        assert_eq!(refused.stderr.contains("--define"), option.starts_with("--op"));
    }
}

#[test]
fn a_subject_that_computes_another_op_is_told_which() {
    let scratch = Scratch::new();
    let cases = [
        ("round", "rintf(a)", "", "rint"),
        ("exp", "exp2f(a)", "", "exp2"),
        ("remainder", "fmodf(a, b)", "--range a=3..3.2", "fmod"),
        ("lt", "float(a) <= float(b)", "--range a=3..3.2", "le"),
    ];
    for (op, expression, range, computed) in cases {
        let report = scratch.sweep(&format!("--op {op} --format f16 --cpp '{expression}' {range}"), 1);
        assert!(
            report.sweeps[0].diagnosis.starts_with(&format!("computes {computed} ")),
            "{}",
            report.sweeps[0].diagnosis
        );
    }
    for expression in ["0.0f", "expf(a) * 1.01f"] {
        let report = scratch.sweep(&format!("--op exp --format f16 --cpp '{expression}' --range 0..0.9"), 1);
        assert!(!report.sweeps[0].diagnosis.contains("computes"), "{}", report.sweeps[0].diagnosis);
    }
}
