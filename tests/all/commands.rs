//! The commands, as a user meets them.

use std::fs::File;

use ulpsweep::report::Status;

use crate::support::{Ran, Scratch, TRUNCATING_MUL, exact_table, timeless};

#[test]
fn a_shard_of_the_quick_suite_passes() {
    let report = Scratch::new().sweep("--shard 1/200", 0);
    let on = |subject: &'static str| report.sweeps.iter().filter(move |sweep| sweep.label.subject == subject);
    assert_eq!(report.run.plan_sweeps, 2 * 158);
    assert!(on("cpu").count() == 8 && on("cuda").filter(|sweep| sweep.label.arity() == 2).count() == 8);
    assert!(on("cpu").all(|sweep| sweep.status() == Status::Pass && sweep.findings.tally.counts.inputs >= 20 << 20));
    for sweep in on("cuda") {
        let lacks_driver = sweep.status() == Status::Skipped && sweep.reason().contains("no NVIDIA driver");
        assert_eq!(lacks_driver, !crate::support::backend().cuda.driver_present());
    }
}

#[test]
#[ignore = "is slow"]
fn the_quick_suite_passes_on_every_input() {
    let report = Scratch::new().sweep("", 0);
    let on = |subject: &'static str| report.sweeps.iter().filter(move |sweep| sweep.label.subject == subject);
    assert_eq!(on("cpu").count(), 158);
    assert_eq!(on("cuda").count(), 158);
    assert_eq!(on("cpu").map(|sweep| sweep.findings.tally.counts.inputs).sum::<u64>(), (150 << 16) + (8 << 32));
    assert!(on("cpu").filter(|sweep| sweep.label.arity() == 2).all(|sweep| sweep.status() == Status::Pass));
    for sweep in on("cuda") {
        assert_eq!(
            sweep.status() == Status::Skipped && sweep.reason().contains("no NVIDIA driver"),
            !crate::support::backend().cuda.driver_present()
        );
    }
}

#[test]
fn a_gpu_that_was_asked_for_and_is_missing_is_exit_3() {
    let scratch = Scratch::new();
    for arguments in [
        "run --op exp --on cuda --out r",
        "run --op exp --on cpu --against cuda --out r",
        "eval --op exp --format f16 1 --on cuda",
    ] {
        scratch.run(&format!("{arguments} --gpu 999")).exits(3).complains("NVIDIA driver");
        assert!(!scratch.path("r").exists());
    }
}

#[test]
fn bad_usage_names_its_cause() {
    let cases = [
        ("run --op gleu", "did you mean `gelu`?"),
        ("run --op exp,sqtr", "did you mean `sqrt`?"),
        ("run --format bf116", "did you mean `bf16`?"),
        ("run --on cudda", "did you mean `cuda`?"),
        ("run --module numerics", "did you mean `numeric`?"),
        ("run --op exp,erf --on cuda-packed", "has the op `erf`"),
        ("run --on cpu --flag=-O3", "--flag needs a subject that is compiled"),
        ("run --on cpu --sizes 4", "--sizes does not apply"),
        ("run --on cpu --nan bits", "needs --against"),
        ("run --op exp --range 1e9..2e9", "holds no f16 input"),
        ("run --op exp --range b=0..1", "operand that exp does not have"),
        ("run --timeout 0", "positive number"),
        ("run --threads 0", "--threads"),
        ("run --shard 4/3", "K from 1 to N"),
        ("run --op exp --out /proc/none/r", "cannot be used as the output folder"),
        ("eval --op add --format f16 1", "takes 2 operand"),
        ("eval --op exp 1", "one --format"),
        ("eval --op exp --format f16 0x12345", "16 bits"),
        ("show absent", "no such report"),
    ];
    for (arguments, cause) in cases {
        Scratch::new().run(arguments).exits(2).complains(cause);
    }
}

#[test]
fn a_report_is_never_overwritten() {
    let scratch = Scratch::new();
    let first = scratch.sweep("--op exp --on cpu --out r", 0);
    scratch.run("run --op log --on cpu --out r").exits(2).complains("not empty");
    assert_eq!(scratch.report("r"), first);
    scratch.sweep("--op exp --on cpu", 0);
    scratch.sweep("--op exp --on cpu", 0);
    assert_eq!(scratch.path("reports").read_dir().unwrap().count(), 2);
}

#[test]
fn a_failure_comes_first_with_a_command_that_replays_it() {
    let scratch = Scratch::new();
    let mut table = exact_table("exp", "f16");
    table[0x3c00] += 3;
    table[0x4000] += 2;
    scratch.write_table("it's a table", &table);
    let ran = scratch.run("run --op exp --format f16 --on cpu --table \"it's a table\" --out r").exits(1);
    let lines: Vec<&str> = ran.stdout.lines().map(str::trim).collect();
    assert!(lines[0].starts_with("fail") && lines[0].contains("2 of 65,536 inputs fail"), "{lines:?}");
    assert_eq!(lines[1], "ulp: 2 inputs, for a in 1.0..2.0; off by up to 7.81e-3");
    assert_eq!(lines[3], "would pass with: --ulp 3");
    assert_eq!(lines[2], "worst: a = 0x3c00 (1.0): got 0x4173 (2.7246), want 0x4170 (2.7188)");
    scratch
        .run(lines[4].strip_prefix("ulpsweep ").unwrap())
        .exits(1)
        .prints("got 0x4173 (2.7246): fails (ulp, 3.240 ULP)");
    assert_eq!(scratch.run("show r").exits(1).stdout, ran.stdout);
}

#[test]
fn eval_takes_bits_decimals_and_lines() {
    let scratch = Scratch::new();
    let one = scratch.run("eval --op exp --format f16 0x1f79 --on cpu --json").exits(0).json();
    assert_eq!(one["want_bits"], 0x3c07);
    assert_eq!(one["got_bits"], 0x3c08);
    scratch.run("eval --op sub -1e-1 -inf --format bf16").exits(0).prints("want 0x7f80 (inf)");

    let ran = eval_lines("--op add --format f16 --json", "\u{feff}1 2\r\n\r\n# a note\n0x3c00,\t-1\n1 x\n");
    let ran = ran.exits(2).complains("line 5: `x`");
    let want = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["want_bits"].as_u64().unwrap();
    assert_eq!(ran.stdout.lines().map(want).collect::<Vec<_>>(), [0x4200, 0]);
}

/// Runs `eval` with `lines` on its standard input.
fn eval_lines(arguments: &str, lines: &str) -> Ran {
    let scratch = Scratch::new();
    scratch.write("inputs", lines);
    let inputs = File::open(scratch.path("inputs")).unwrap();
    Ran::from(scratch.command(&format!("eval {arguments}")).stdin(inputs).output().unwrap())
}

#[test]
fn eval_refuses_what_could_be_bits_or_a_value() {
    let add = "--op add --format f16";
    for line in ["3E00 0001", "3e00 1", "1.5 0400", "4000 4200", "3c00 3c00"] {
        eval_lines(add, line).exits(2).complains("line 1").complains("add --bits");
    }
    Scratch::new().run(&format!("eval {add} 1e20 1")).exits(2).complains("0x1e20").complains("1.0e20");
    eval_lines("--op neg --format e4m3", "38").exits(2).complains("0x38").complains("38.0");
    eval_lines("--op neg --format f16", "4000.0").exits(0).prints("(4000.0)");
    eval_lines("--op fma --format f16", "1,5 2").exits(2).complains("with a point");
    eval_lines(add, r#""1,5""#).exits(2).complains("line 1");
    eval_lines(add, r#""1","5""#).exits(0).prints("(6.0)");
    eval_lines("--op fma --format f16", "1, 5, 2").exits(0).prints("(7.0)");

    // Nothing here is ambiguous: a plain decimal comes first, or the integer is on the command line.
    eval_lines(add, "1e3;2\n4000,4200").exits(0).prints("(8200.0)");
    Scratch::new().run(&format!("eval {add} 4000 4200")).exits(0).prints("(8200.0)");
}

#[test]
fn eval_takes_bits_without_a_prefix_when_told_to() {
    let add = "--op add --format f16 --bits";
    eval_lines(add, "3E00 0001").exits(0).prints("a = 0x3e00 (1.5), b = 0x0001");
    Scratch::new().run(&format!("eval {add} 4000 0x1")).exits(0).prints("a = 0x4000 (2.0), b = 0x0001");
    for line in ["1.5 1", "-1 1", "+1 1", "10000 1", "0x1p0 1"] {
        eval_lines(add, line).exits(2).complains("not a bit pattern of f16");
    }
}

#[test]
fn eval_takes_hex_floats() {
    let scratch = Scratch::new();
    scratch.run("eval -0x1.8p-3 --op add 0x1p0 --format f16").exits(0).prints("a = 0xb200 (-0.1875), b = 0x3c00");
    scratch.run("eval --op neg --format f16 -0x1.8").exits(2).complains("a hex float (0x1.8p-3)");
}

#[test]
fn eval_of_no_input_is_not_a_pass() {
    for lines in ["", "\n# a note\n"] {
        eval_lines("--op neg --format f16 --on cpu", lines).exits(2).complains("no input");
    }
    eval_lines("--op neg --format f16 --on cpu", "# a note\r1").exits(0).prints("match");
}

#[test]
fn a_replay_that_compares_nan_bits_replays() {
    let scratch = Scratch::new();
    let mut table = exact_table("neg", "f16");
    scratch.write_table("reference", &table);
    table[0xfe00] ^= 1;
    scratch.write_table("subject", &table);
    let report = scratch.sweep("--op neg --format f16 --table subject --against table:reference --nan bits", 1);
    let replay = report.sweeps[0].label.replay.strip_prefix("ulpsweep ").unwrap();
    scratch.run(&format!("{replay} -nan")).exits(1).prints("fails (nan");
    scratch.run(&format!("{replay} nan")).exits(0).prints("match");
}

#[test]
fn list_and_doctor_speak_text_and_json() {
    let scratch = Scratch::new();
    scratch.run("list").exits(0).prints("gelu_tanh").prints("cuda-packed");
    assert_eq!(scratch.run("list --json").json()["ops"][0]["name"], "neg");
    let doctor = |arguments| Ran::from(scratch.command(arguments).env("CUDA_HOME", "/nowhere").output().unwrap());
    doctor("doctor").prints("CUDA_HOME is /nowhere").prints("pip install nvidia-cuda-nvrtc");
    assert_eq!(doctor("doctor --json").json()["gpu_ready"], false);
}

#[test]
fn a_report_is_the_same_with_one_thread_and_with_many() {
    let scratch = Scratch::new();
    scratch.library("mul.so", TRUNCATING_MUL, &[]);
    let arguments = "--op mul --format bf16 --on cpu --lib mul.so:mul:batch --range a=0x3e00..0x3fff --ulp 0";
    let [one, many] = [1, 7].map(|threads| timeless(scratch.sweep(&format!("{arguments} --threads {threads}"), 1)));
    assert!(one[1].findings.tally.truncated() && one == many);
}
