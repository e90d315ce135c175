//! The commands, as a user meets them.

use std::fs::File;

use ulpsweep::cuda::Gpu;
use ulpsweep::report::Status;

use crate::support::{Ran, Scratch, TRUNCATING_MUL, exact_table, timeless};

#[test]
fn the_quick_suite_passes_on_every_input() {
    let report = Scratch::new().sweep("", 0);
    let on = |subject: &'static str| report.sweeps.iter().filter(move |sweep| sweep.label.subject == subject);
    assert_eq!((on("cpu").count(), on("cuda").count()), (102, 102));
    assert_eq!(on("cpu").map(|sweep| sweep.findings.tally.counts.inputs).sum::<u64>(), (94 << 16) + (8 << 32));
    assert!(on("cpu").filter(|sweep| sweep.label.arity == 2).all(|sweep| sweep.status() == Status::Pass));
    for sweep in on("cuda") {
        assert_eq!(
            sweep.status() == Status::Skipped && sweep.reason().contains("no NVIDIA driver"),
            !Gpu::driver_present()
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
        ("run --op exp,sqr", "did you mean `sqrt`?"),
        ("run --format fp16", "did you mean `f16`?"),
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
    assert_eq!(lines[1], "worst: a = 0x3c00 (1.0): got 0x4173 (2.7246), want 0x4170 (2.7188)");
    scratch
        .run(lines[2].strip_prefix("ulpsweep ").unwrap())
        .exits(1)
        .prints("got 0x4173 (2.7246): fails (ulp, 3.240 ULP)");
    assert_eq!(scratch.run("show r").exits(1).stdout, ran.stdout);
}

#[test]
fn eval_takes_bits_decimals_and_lines() {
    let scratch = Scratch::new();
    let one = scratch.run("eval --op exp --format f16 0x1f79 --on cpu --json").exits(0).json();
    assert_eq!((&one["want_bits"], &one["got_bits"]), (&0x3c07.into(), &0x3c08.into()));
    scratch.run("eval --op sub -1e-1 -inf --format bf16").exits(0).prints("want 0x7f80 (inf)");

    scratch.write("inputs", "\u{feff}1 2\r\n\r\n# a note\n0x3c00,\t-1\n1 x\n");
    let mut command = scratch.command("eval --op add --format f16 --json");
    let ran = Ran::from(command.stdin(File::open(scratch.path("inputs")).unwrap()).output().unwrap());
    let ran = ran.exits(2).complains("line 5: `x`");
    let want = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["want_bits"].as_u64().unwrap();
    assert_eq!(ran.stdout.lines().map(want).collect::<Vec<_>>(), [0x4200, 0]);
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
