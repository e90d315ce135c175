//! Subjects and machines that misbehave.

use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use ulpsweep::report::Status;

use crate::support::{FLUSHING, Ran, Scratch, TRUNCATING_MUL, timed_out, with_enough_time};

const MISBEHAVING: &str = r#"
    #include <stdio.h>
    #include <stdlib.h>
    #include <unistd.h>
    typedef unsigned short bits;
    bits crashes(bits a) { if (a == 0x5000) *(volatile int *)0 = 0; return a ^ 0x8000; }
    bits exits(bits a) { exit(0); }
    bits hangs(bits a) { FILE *f = fopen("pid", "w"); fprintf(f, "%d\n", getpid()); fclose(f); for (;;) pause(); }
    bits chatters(bits a) { if (a == 1) { puts("chatter"); getchar(); } return a ^ 0x8000; }
    bits forks(bits a) {
        if (a != 500) return a ^ 0x8000;
        int child = fork();
        if (!child) { sleep(100); fclose(fopen("outlived", "w")); _exit(0); }
        FILE *f = fopen("child", "w"); fprintf(f, "%d\n", child); fclose(f);
        return a ^ 0x8000;
    }
    bits forks_and_crashes(bits a) { forks(a); return crashes(a); }
    bits forks_and_hangs(bits a) { return hangs(forks(500)); }
"#;

fn misbehaving() -> Scratch {
    let scratch = Scratch::new();
    scratch.library("m.so", MISBEHAVING, &[]);
    scratch
}

fn eventually(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn has_ended(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())).map_or(true, |stat| stat.contains(") Z"))
}

#[test]
fn a_child_that_a_subject_leaves_holds_nothing_open() {
    let scratch = misbehaving();
    scratch.sweep("--op neg --format f16 --lib m.so:forks", 0);
    let crashed = scratch.sweep("--op neg --format f16 --lib m.so:forks_and_crashes", 3);
    assert!(crashed.sweeps[0].reason().contains("SIGSEGV"), "{}", crashed.sweeps[0].reason());
    assert!(!scratch.path("outlived").exists());
}

#[test]
fn a_child_that_a_subject_leaves_ends_with_a_killed_run() {
    let scratch = misbehaving();
    let mut run = scratch.command("run --op neg --format f16 --lib m.so:forks_and_hangs").spawn().unwrap();
    let child = || std::fs::read_to_string(scratch.path("child")).unwrap_or_default();
    eventually(|| child().ends_with('\n'));
    run.kill().unwrap();
    run.wait().unwrap();
    eventually(|| has_ended(&child()));
    assert!(!scratch.path("outlived").exists());
}

#[test]
fn a_crash_is_a_row_and_the_other_sweeps_run() {
    let scratch = misbehaving();
    let subjects = "lib:m.so:crashes,lib:m.so:exits,lib:m.so:chatters";
    let ran = scratch.run(&format!("run --json --op neg --format f16 --on {subjects} --out r"));
    assert_eq!(ran.exits(3).complains("chatter").json()["verdict"], "error");
    let sweeps = scratch.report("r").sweeps;
    for (sweep, cause) in sweeps.iter().zip(["SIGSEGV", "exit status: 0"]) {
        assert!(sweep.status() == Status::Error && sweep.reason().contains(cause), "{}", sweep.reason());
    }
    assert_eq!(sweeps[2].status(), Status::Pass);
}

#[test]
fn a_hang_is_a_row_and_the_next_sweep_runs() {
    let scratch = misbehaving();
    let next = with_enough_time(|limit| {
        let arguments = format!("--op neg --format f16 --on lib:m.so:hangs,lib:m.so:chatters --timeout {limit}");
        let [hung, next] = &scratch.sweep(&arguments, 3).sweeps[..] else { panic!("there must be two sweeps") };
        assert_eq!(hung.status(), Status::Error);
        assert!(hung.reason().contains(&format!("timed out after {limit} s")), "{}", hung.reason());
        (!timed_out(next)).then(|| next.status())
    });
    assert_eq!(next, Status::Pass);
}

#[test]
fn a_library_that_crashes_as_it_loads_takes_only_its_own_sweep() {
    let scratch = Scratch::new();
    scratch.library("m.so", "__attribute__((constructor)) void f(void) { __builtin_trap(); }", &[]);
    let report = scratch.sweep("--op neg --format f16 --on lib:m.so:f,cpu", 3);
    assert_eq!(report.sweeps.iter().map(|sweep| sweep.status()).collect::<Vec<_>>(), [Status::Error, Status::Pass]);
}

#[test]
fn a_missing_symbol_is_refused_before_work_starts() {
    misbehaving().run("run --op neg --format f16 --lib m.so:absent").exits(2).complains("undefined symbol: absent");
}

#[test]
fn an_interrupted_run_never_reads_as_complete_and_leaves_no_worker() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGKILL] {
        let scratch = misbehaving();
        let mut command = scratch.command("run --op neg --format f16 --on cpu,lib:m.so:hangs --out r");
        // SAFETY: `signal` may be called between fork and exec. A shell's background job ignores SIGINT.
        unsafe {
            command.pre_exec(move || {
                libc::signal(signal, libc::SIG_DFL);
                Ok(())
            })
        };
        let mut run = command.stdout(Stdio::null()).spawn().unwrap();
        let worker = || std::fs::read_to_string(scratch.path("pid")).unwrap_or_default();
        eventually(|| worker().ends_with('\n'));
        scratch.run("run --op neg --format f16 --on cpu --out r --resume").exits(2).complains("another ulpsweep");
        // SAFETY: it only sends a signal, to our own child.
        unsafe { libc::kill(run.id() as i32, signal) };
        run.wait().unwrap();
        eventually(|| has_ended(&worker()));

        let report = scratch.report("r");
        assert!(!report.run.complete && report.sweeps.iter().all(|sweep| sweep.status() == Status::Error));
        scratch.run("show r").exits(3).prints("INCOMPLETE");
    }
}

#[test]
fn a_full_disk_never_leaves_a_report_that_reads_as_complete() {
    let scratch = Scratch::new();
    scratch.library("mul.so", TRUNCATING_MUL, &[]);
    for limit in [100, 1_000, 40_000] {
        let mut command = scratch
            .command(&format!("run --op mul --format bf16 --lib mul.so:mul:batch --range a=1..1.1 --out r{limit}"));
        // SAFETY: both calls may be made between fork and exec. Writes past the limit then fail, as on a full disk.
        unsafe {
            command.pre_exec(move || {
                libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
                libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: limit, rlim_max: limit });
                Ok(())
            })
        };
        Ran::from(command.output().unwrap()).exits(3).complains("cannot write");
        assert!(scratch.run(&format!("show r{limit}")).code >= Some(2));
    }
}

#[test]
fn a_subjects_flush_to_zero_mode_does_not_reach_the_reference() {
    let scratch = Scratch::new();
    scratch.library("mul.so", &format!("{FLUSHING}\n{TRUNCATING_MUL}"), &[]);
    for threads in [1, 4] {
        let arguments =
            format!("--op mul --format bf16 --on lib:mul.so:mul:batch,cpu --range a=0x3f80 --threads {threads}");
        let sweeps = scratch.sweep(&arguments, 1).sweeps;
        assert_eq!((sweeps[0].findings.tally.counts.differing, sweeps[1].status()), (254, Status::Pass));
    }
}
