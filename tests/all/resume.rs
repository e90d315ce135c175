//! `--resume` keeps a result only while all the native code that made it is the same.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use ulpsweep::report::{LoadedKind, Status};

use crate::support::{Ran, Scratch, repository, timed_out, timeless, with_enough_time};

const NEG: &str = "run --op neg --format f16 --out r --resume";

const RIGHT: &str = "unsigned short inner(unsigned short a) { return a ^ 0x8000; }";
const WRONG: &str = "unsigned short inner(unsigned short a) { return a ^ 0x8001; }";
const LINKS: &str = "unsigned short inner(unsigned short); unsigned short f(unsigned short a) { return inner(a); }";
const LINK_FLAGS: [&str; 3] = ["-L.", "-linner", "-Wl,-rpath,$ORIGIN"];

/// `f` opens `./libinner.so` for one input alone, and `closes` closes it again.
const OPENS: &str = r#"
    #include <dlfcn.h>
    typedef unsigned short bits;
    static bits through_inner(bits a, int close) {
        if (a != 0x1234) return a ^ 0x8000;
        void *library = dlopen("./libinner.so", RTLD_NOW);
        bits result = ((bits (*)(bits))dlsym(library, "inner"))(a);
        if (close) dlclose(library);
        return result;
    }
    bits f(bits a) { return through_inner(a, 0); }
    bits closes(bits a) { return through_inner(a, 1); }"#;

/// `counts` notes each of its sweeps in the file `calls`, and is wrong at 0. While the file `armed` is there, `hangs`
/// hangs and `kills` kills the run.
const TROUBLED: &str = r#"
    #include <signal.h>
    #include <stdio.h>
    #include <unistd.h>
    typedef unsigned short bits;
    bits counts(bits a) { if (a == 1) { FILE *f = fopen("calls", "a"); fputc('x', f); fclose(f); } return a ? a ^ 0x8000 : 0; }
    bits hangs(bits a) { while (a == 1 && !access("armed", F_OK)) pause(); return a ? a ^ 0x8000 : 0; }
    bits kills(bits a) { if (!a && !unlink("armed")) { kill(getppid(), SIGKILL); pause(); } return a ^ 0x8000; }"#;

fn with_inner(outer: &str, flags: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    scratch.library("libinner.so", RIGHT, &[]);
    scratch.library("m.so", outer, flags);
    scratch
}

/// The run passes and resumes, is refused while `libinner.so` is wrong, and resumes once that is built as before.
#[track_caller]
fn follows_inner(scratch: &Scratch, arguments: &str) {
    scratch.run(arguments).exits(0);
    scratch.run(arguments).exits(0);
    scratch.library("libinner.so", WRONG, &[]);
    scratch.run(arguments).exits(2).complains("cannot resume").complains("has changed");
    scratch.library("libinner.so", RIGHT, &[]);
    scratch.run(arguments).exits(0);
}

#[test]
fn a_library_is_held_to_what_it_links_to() {
    follows_inner(&with_inner(LINKS, &LINK_FLAGS), &format!("{NEG} --lib m.so:f"));
}

#[test]
fn a_reference_is_held_to_what_it_links_to_through_another_library() {
    let scratch = with_inner(LINKS, &LINK_FLAGS);
    let top = "unsigned short f(unsigned short); unsigned short g(unsigned short a) { return f(a); }";
    scratch.library("top.so", top, &["-L.", "-l:m.so", "-Wl,-rpath,$ORIGIN"]);
    scratch.library("plain.so", RIGHT, &[]);
    follows_inner(&scratch, &format!("{NEG} --lib plain.so:inner --against lib:top.so:g"));
}

#[test]
fn an_expression_is_held_to_what_it_links_to() {
    let scratch = with_inner(RIGHT, &[]);
    scratch.write("inner.h", "extern \"C\" unsigned short inner(unsigned short);");
    let flags = format!("--flag=-L. --flag=-linner '--flag=-Wl,-rpath,{}'", scratch.path("").display());
    follows_inner(&scratch, &format!("{NEG} --cpp 'inner(*(const unsigned short *)&a)' --include inner.h {flags}"));
}

#[test]
fn a_library_is_held_to_what_it_opens_for_one_input() {
    follows_inner(&with_inner(OPENS, &["-ldl"]), &format!("{NEG} --lib m.so:f"));
    let scratch = with_inner(OPENS, &["-ldl"]);
    scratch.library("plain.so", RIGHT, &[]);
    follows_inner(&scratch, &format!("{NEG} --lib plain.so:inner --against lib:m.so:f"));
}

#[test]
fn what_was_opened_is_remembered_through_a_kill() {
    let scratch = with_inner(OPENS, &["-ldl"]);
    scratch.library("t.so", TROUBLED, &[]);
    scratch.write("armed", "");
    let arguments = format!("{NEG} --on lib:m.so:f,lib:t.so:kills");
    assert_eq!(scratch.run(&arguments).code, None);
    scratch.library("libinner.so", WRONG, &[]);
    scratch.run(&arguments).exits(2).complains("libinner.so, which the run loaded, has changed");
    fs::remove_file(scratch.path("libinner.so")).unwrap();
    scratch.run(&arguments).exits(2).complains("libinner.so, which the run loaded, is gone");
    scratch.library("libinner.so", RIGHT, &[]);
    scratch.run(&arguments).exits(0);
}

#[test]
fn a_link_that_is_pointed_at_another_library_is_a_change() {
    let scratch = Scratch::new();
    scratch.library("m.so", OPENS, &["-ldl"]);
    scratch.library("right.so", RIGHT, &[]);
    scratch.library("wrong.so", WRONG, &[]);
    for (target, code) in [("right.so", 0), ("wrong.so", 2), ("right.so", 0)] {
        symlink(target, scratch.path("libinner.so")).unwrap();
        scratch.run(&format!("{NEG} --lib m.so:f")).exits(code);
        fs::remove_file(scratch.path("libinner.so")).unwrap();
    }
}

#[test]
fn a_library_that_was_closed_again_is_never_taken_as_unchanged() {
    let scratch = with_inner(OPENS, &["-ldl"]);
    let arguments = format!("{NEG} --lib m.so:closes");
    scratch.run(&arguments).exits(0);
    scratch.run(&arguments).exits(2).complains("no hash of a library that a subject opened and closed again");
}

#[test]
fn a_library_too_large_to_read_whole_is_still_followed() {
    let scratch = with_inner(OPENS, &["-ldl"]);
    let build = |middle: u8| {
        scratch.library("libinner.so", RIGHT, &[]);
        let mut bytes = fs::read(scratch.path("libinner.so")).unwrap();
        bytes.resize(40 << 20, 0);
        bytes[20 << 20] = middle;
        scratch.write("libinner.so", bytes);
    };
    let arguments = format!("{NEG} --lib m.so:f");
    build(0);
    scratch.run(&arguments).exits(0);
    scratch.run(&arguments).exits(0);
    build(1);
    scratch.run(&arguments).exits(2).complains("libinner.so, which the run loaded, has changed");
}

#[test]
fn a_library_that_now_crashes_as_it_loads_is_not_unchanged() {
    let scratch = with_inner(RIGHT, &[]);
    let arguments = format!("{NEG} --lib m.so:inner");
    scratch.run(&arguments).exits(0);
    let crashes = "__attribute__((constructor)) static void crash(void) { __builtin_trap(); }";
    scratch.library("m.so", &format!("{RIGHT} {crashes}"), &[]);
    scratch.run(&arguments).exits(2).complains("lib:m.so:inner can no longer be loaded");
    scratch.library("m.so", RIGHT, &[]);
    scratch.run(&arguments).exits(0);
}

#[test]
fn cpu_is_held_to_its_libm_and_to_what_is_preloaded() {
    let scratch = Scratch::new();
    let found = Command::new("cc").arg("-print-file-name=libm.so.6").output().unwrap().stdout;
    let mut libm = fs::read(String::from_utf8(found).unwrap().trim()).unwrap();
    scratch.write("lib/libm.so.6", &libm);
    scratch.library("lib/own.so", "float cbrtf(float x) { return x; }", &[]);
    let run = |preload: &str| {
        let mut command = scratch.command(&format!("{NEG} --on cpu"));
        Ran::from(command.env("LD_LIBRARY_PATH", "lib").env("LD_PRELOAD", preload).output().unwrap())
    };
    run("").exits(0);
    run("").exits(0);
    run("own.so").exits(2).complains("the code or table of numeric/neg/f16/cpu has changed");
    libm.push(0);
    scratch.write("lib/libm.so.6", &libm);
    run("").exits(2).complains("the code or table of numeric/neg/f16/cpu has changed");
}

#[test]
fn the_code_hash_depends_on_no_path_and_a_project_may_move() {
    let here = with_inner(LINKS, &LINK_FLAGS);
    let there = with_inner(LINKS, &LINK_FLAGS);
    let arguments = "--op neg --format f16 --lib m.so:f --out r --resume";
    let hash = |scratch: &Scratch| scratch.sweep(arguments, 0).sweeps.remove(0).code_hash;
    assert_eq!(hash(&here), hash(&there));
    fs::remove_dir_all(there.path("r")).unwrap();
    fs::rename(here.path("r"), there.path("r")).unwrap();
    drop(here);
    there.sweep(arguments, 0);
}

#[test]
fn merge_refuses_shards_that_opened_different_libraries() {
    let scratch = with_inner(&format!("{OPENS}\nbits g(bits a) {{ return f(a); }}"), &["-ldl"]);
    let shard =
        |options: &str| scratch.sweep(&format!("--op neg --format f16 --on lib:m.so:f,lib:m.so:g {options}"), 0);
    shard("--shard 1/2 --out one");
    shard("--shard 2/2 --out two");
    scratch.library("libinner.so", RIGHT, &["-O0"]);
    shard("--shard 2/2 --out rebuilt");
    scratch.run("merge one rebuilt --out m").exits(3).complains("a foreign shard").complains("libinner.so");
    scratch.run("merge one two --out m").exits(0);
    let loaded = scratch.report("m").loaded;
    assert!(loaded.iter().any(|file| file.kind == LoadedKind::File && file.relative == "libinner.so"));
}

#[test]
fn a_sweep_that_timed_out_runs_again_and_no_other_does() {
    let scratch = Scratch::new();
    scratch.library("t.so", TROUBLED, &[]);
    let sweeps = "[[sweep]]\nop = 'neg'\nformat = 'f16'\non = ['lib:t.so:counts', 'lib:t.so:hangs']\n";
    scratch.write("s.toml", format!("{sweeps}[[waiver]]\nop = 'neg'\nclass = 'sign'\nreason = 'zero'"));
    let calls = || fs::read_to_string(scratch.path("calls")).unwrap();
    scratch.write("armed", "");
    let hung = with_enough_time(|limit| {
        fs::remove_dir_all(scratch.path("r")).ok();
        let report = scratch.sweep(&format!("--suite s.toml --out r --resume --timeout {limit}"), 3);
        (!timed_out(&report.sweeps[0])).then_some(report)
    });
    assert!(hung.run.complete && hung.sweeps[1].status() == Status::Error && timed_out(&hung.sweeps[1]));
    let calls_before = calls();

    fs::remove_file(scratch.path("armed")).unwrap();
    let resumed = scratch.sweep("--suite s.toml --out r --resume --timeout 600", 0);
    assert_eq!(calls(), calls_before);
    assert_eq!(resumed.run.run_id, hung.run.run_id);
    let unbroken = scratch.sweep("--suite s.toml", 0);
    assert!(resumed.waivers == unbroken.waivers && resumed.waivers[0].matched == 2);
    assert!(timeless(resumed) == timeless(unbroken));
}

#[test]
fn a_report_of_version_1_is_not_resumed() {
    let scratch = Scratch::new();
    for file in fs::read_dir(repository("tests/stored/v1/report")).unwrap().flatten() {
        scratch.write(&format!("r/{}", file.file_name().display()), fs::read(file.path()).unwrap());
    }
    scratch.run(&format!("{NEG} --on cpu")).exits(2).complains("did not record all the code that ran");
    scratch.run("show r").exits(1);
}
