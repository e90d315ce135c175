//! Long and wide runs: `--resume`, `--shard` and `merge`.

use std::process::Stdio;
use std::time::Instant;

use ulpsweep::hash::mix;

use crate::support::{Scratch, TRUNCATING_MUL, timeless};

/// Small and large sweeps, rows that are cut, and a waiver.
const SUITE: &str = r#"
    [[sweep]]
    on = "cpu"
    op = ["exp", "cbrt", "erf", "gelu", "sin", "log"]
    range = "0..0.01"
    ulp = 0

    [[sweep]]
    on = ["cpu", "lib:mul.so:mul:batch"]
    op = "mul"
    format = "bf16"
    range = "a=0x7f00..0x7f7f,b=0x3d00..0x3fff"

    [[waiver]]
    op = "mul"
    class = "inf"
    range = "a=0x7f00..0x7f3f"
    reason = "truncation never overflows"
"#;

fn prepared() -> Scratch {
    let scratch = Scratch::new();
    scratch.library("mul.so", TRUNCATING_MUL, &[]);
    scratch.write("s.toml", SUITE);
    scratch
}

#[test]
fn merged_shards_equal_an_unbroken_run() {
    let scratch = prepared();
    let whole = scratch.sweep("--suite s.toml", 1);
    assert!(whole.waivers[0].matched > 0 && whole.sweeps[13].findings.tally.truncated());
    for count in [1, 3, 7] {
        let shards: Vec<String> = (1..=count).rev().map(|k| format!("s{count}-{k}")).collect();
        for k in 1..=count {
            assert!(scratch.run(&format!("run --suite s.toml --shard {k}/{count} --out s{count}-{k}")).code <= Some(1));
        }
        scratch.run(&format!("merge {} --out m{count}", shards.join(" "))).exits(1);
        let merged = scratch.report(&format!("m{count}"));
        assert_eq!(merged.waivers, whole.waivers);
        assert!(timeless(merged) == timeless(whole.clone()), "{count} shards");
    }
}

#[test]
fn merge_refuses_a_missing_doubled_or_foreign_shard() {
    let scratch = prepared();
    let shard = |options: &str| {
        scratch.run(&format!("run --op mul --format bf16 --lib mul.so:mul:batch --range b=1 {options}")).exits(0)
    };
    shard("--shard 1/2 --out one").prints("shard 1/2 only");
    shard("--shard 2/2 --out two");
    shard("--shard 2/2 --out again");
    shard("--shard 2/3 --out thirds");
    shard("--shard 2/2 --out strict --ulp 0");
    scratch.library("mul.so", TRUNCATING_MUL, &["-DPLANT=5"]);
    shard("--shard 2/2 --out rebuilt");
    let mut forged = scratch.report("two");
    forged.sweeps[0].tiles.start += 1;
    std::fs::create_dir(scratch.path("gap")).unwrap();
    forged.write(&scratch.path("gap")).unwrap();

    let cases = [
        ("one", "missing shard 2 of 2"),
        ("one absent", "a shard is missing"),
        ("one two again", "shard 2 is doubled"),
        ("one thirds", "foreign"),
        ("one strict", "foreign"),
        ("one rebuilt", "different code"),
        ("one gap", "each tile exactly once"),
    ];
    for (shards, cause) in cases {
        scratch.run(&format!("merge {shards} --out m")).exits(3).complains(cause);
        assert!(!scratch.path("m").exists());
    }
    scratch.run("merge one two --out m").exits(0);
    scratch.run("diff m one").exits(3).complains("`merge` the shards");
}

#[test]
fn killed_at_20_moments_and_resumed_a_run_equals_an_unbroken_one() {
    let scratch = prepared();
    let started = Instant::now();
    let whole = scratch.sweep("--suite s.toml", 1);
    let mut duration = started.elapsed();
    let mut broken = 0;
    let mut attempt = 0;
    while broken < 20 {
        attempt += 1;
        assert!(attempt < 200, "the runs end before they can be killed");
        let arguments = format!("--suite s.toml --resume --out r{attempt}");
        for kill in 0..2 {
            let mut run = scratch
                .command(&format!("run {arguments}"))
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap();
            std::thread::sleep(duration.mul_f64((mix(2 * attempt + kill) % 1000) as f64 / 1000.0));
            run.kill().unwrap();
            let was_killed = run.wait().unwrap().code().is_none();
            broken += usize::from(was_killed);
            if kill == 0 && !was_killed {
                // The machine is less busy than when the unbroken run was timed.
                duration = duration.mul_f64(0.7);
            }
        }
        let resumed = scratch.sweep(&arguments, 1);
        assert_eq!(resumed.waivers, whole.waivers);
        assert!(resumed.run.complete && timeless(resumed) == timeless(whole.clone()));
    }
}

#[test]
fn resuming_repeats_no_finished_sweep_and_refuses_another_plan() {
    let scratch = Scratch::new();
    // `second` kills the run the first time that it is called.
    let source = r#"
        #include <signal.h>
        #include <stdio.h>
        #include <unistd.h>
        unsigned short first(unsigned short a) { if (!a) { FILE *f = fopen("calls", "a"); fputc('x', f); fclose(f); } return a ^ 0x8000; }
        unsigned short second(unsigned short a) { if (!a && !unlink("armed")) { kill(getppid(), SIGKILL); pause(); } return a ^ 0x8000; }"#;
    scratch.library("m.so", source, &[]);
    scratch.write("armed", "");
    let arguments = "run --op neg --format f16 --range 0..1 --on lib:m.so:first,lib:m.so:second --out r --resume";
    assert_eq!(scratch.run(arguments).code, None);
    scratch.run("diff r r").exits(3).complains("did not finish");
    scratch.run(&format!("{arguments} --ulp 3")).exits(2).complains("different plan");
    scratch.library("m.so", source, &["-O0"]);
    scratch.run(arguments).exits(2).complains("code or table of numeric/neg/f16/0..1/lib:m.so:first has changed");
    scratch.library("m.so", source, &[]);
    scratch.run(arguments).exits(0);
    scratch.run(arguments).exits(0);
    assert_eq!(std::fs::read_to_string(scratch.path("calls")).unwrap(), "x");

    let mut elsewhere = scratch.report("r");
    elsewhere.run.environment.driver = "1.0".into();
    elsewhere.write(&scratch.path("r")).unwrap();
    scratch.run(arguments).exits(2).complains("environment has changed (driver: 1.0 -> (none))");
    scratch.write("mine/notes.txt", "keep");
    scratch.run("run --op neg --on cpu --out mine --resume").exits(2).complains("holds no run");
}

#[test]
fn shards_of_a_range_are_even() {
    let scratch = Scratch::new();
    for k in 1..=4 {
        let shard = scratch.sweep(&format!("--op add --format f16 --on cpu --range a=0x3c00..0x3c7f --shard {k}/4"), 0);
        assert_eq!(shard.sweeps[0].findings.tally.counts.inputs, 32 << 16);
    }
}
