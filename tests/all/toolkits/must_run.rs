//! A subject of the user's own that did not run keeps a run from exit 0, unless its entry is optional.

use std::fs;

use ulpsweep::backend::cuda::Version;
use ulpsweep::plan::suite;
use ulpsweep::report::Status;

use super::machines::Machine;
use crate::support::{Scratch, arguments};

/// It passes anywhere, so that a run has verified something.
const SOUND: &str = "[[sweep]]\nop = 'neg'\nformat = 'f16'\non = 'cpu'\n";
const LAUNCHER: &str = "[[sweep]]\nop = 'neg'\nformat = 'f16'\ncuda_launch = 'f(out, a, n)'\n";
const FROM_DEVICE: &str = "op = 'neg'\ncuda = '-a'\nlaunch = 'device'";

/// Its toolkit has no device runtime, no CCCL and no nvcc.
fn machine() -> Machine {
    Machine::new(Version::new(12, 6), 90).with_toolkit("cuda", Version::new(12, 6))
}

fn write_suite(scratch: &Scratch, keys: &str) {
    scratch.write("s.toml", format!("{SOUND}[[sweep]]\nformat = 'f16'\n{keys}\n"));
}

#[test]
fn own_code_that_the_toolkit_cannot_build_is_an_error_unless_it_is_optional() {
    let machine = machine();
    for keys in [
        FROM_DEVICE,
        "op = 'neg'\ncuda_packed = '-a'\nlaunch = 'device'",
        "op = 'neg'\non = 'cuda:-a'\nlaunch = 'device'",
        "op = 'neg'\nagainst = 'cuda:-a'\nlaunch = 'device'",
        "module = 'atomics'\nop = 'add'\natomic = 'atomicAdd(p, b)'\nlaunch = 'device'",
        "op = 'exp'\ncuda = 'cuda::std::exp(a)'\ninclude = 'cuda/std/cmath'",
    ] {
        write_suite(&machine.0, keys);
        machine.run("run --suite s.toml").exits(3).prints("skipped only if its entry in a suite is `optional`");
        write_suite(&machine.0, &format!("{keys}\noptional = true"));
        machine.run("run --suite s.toml").exits(0).prints("skipped");
    }
    // A built-in subject is still skipped.
    write_suite(&machine.0, "op = 'neg'\non = 'cuda'\nlaunch = 'device'");
    machine.run("run --suite s.toml").exits(0).prints("skipped");
}

#[test]
fn every_reader_of_such_a_report_gives_the_runs_verdict() {
    let machine = machine();
    write_suite(&machine.0, &format!("{FROM_DEVICE}\noptional = true"));
    machine.run("run --suite s.toml --out optional").exits(0);
    machine.run("nightly nights --suite s.toml").exits(0);

    write_suite(&machine.0, FROM_DEVICE);
    machine.run("run --suite s.toml --out out").exits(3);
    machine.run("show out --junit junit.xml").exits(3);
    assert!(fs::read_to_string(machine.0.path("junit.xml")).unwrap().contains("<error"));
    for gate in ["changes", "failures"] {
        machine.run(&format!("diff optional out --gate {gate}")).exits(1);
        machine.run(&format!("run --suite s.toml --baseline optional --gate {gate}")).exits(3);
    }
    machine.run("diff out out").exits(1);
    machine.run("nightly nights --suite s.toml").exits(3);
    let shards = [1, 2].map(|shard| machine.run(&format!("run --suite s.toml --shard {shard}/2 --out part{shard}")));
    assert!(shards.iter().any(|shard| shard.code == Some(3)));
    machine.run("merge part1 part2 --out merged").exits(3);
    // The skip was right only while the entry was optional.
    machine.run("run --suite s.toml --out optional --resume").exits(3);
}

#[test]
fn an_own_reference_must_run_though_no_subject_is_named() {
    let scratch = Scratch::new();
    let run = |keys: &str| {
        write_suite(&scratch, &format!("op = 'neg'\nagainst = 'cpp:-a'\n{keys}"));
        scratch.command("run --suite s.toml").env("CXX", "./no-compiler").output().unwrap().status.code()
    };
    assert_eq!(run(""), Some(3));
    assert_eq!(run("optional = true"), Some(0));
    // Where there is no GPU, `cpu` alone meets it.
    write_suite(&scratch, "op = 'neg'\nagainst = 'cpp:-a'");
    scratch.sweep("--suite s.toml", 0);
}

#[test]
fn a_launcher_is_run_once_whatever_the_launch_modes_are() {
    let machine = machine();
    // The toolkit has no tanh, so the launcher is all that is left to keep this from passing.
    machine.0.write("s.toml", format!("{SOUND}{LAUNCHER}[[sweep]]\nop = 'tanh'\nformat = 'f16'\non = 'cuda'\n"));
    machine.run("run --suite s.toml --launch graph").exits(3).prints("needs nvcc");

    let path = machine.0.path("s.toml");
    let plan = suite::load(path.to_str().unwrap(), arguments("--launch device,graph")).unwrap().plan().unwrap();
    assert_eq!(
        Vec::from_iter(plan.iter().map(|planned| &*planned.sweep.label().launch)),
        ["", "host", "device", "graph"]
    );

    machine.0.write("s.toml", format!("{SOUND}{LAUNCHER}"));
    machine.run("run --suite s.toml --launch graph").exits(2).complains("no sweep of this suite takes --launch graph");
}

#[test]
fn a_shard_that_skips_a_sweep_does_not_hide_its_failures_in_another() {
    let scratch = Scratch::new();
    for (expression, of_shard, of_both) in [("a - b", 1, 3), ("a + b", 0, 0)] {
        let keys = format!("op = 'add'\ncpp = '{expression}'\nrange = 'a=1..1.1,b=1..1.1'\noptional = true");
        write_suite(&scratch, &keys);
        let shard = |index: u32| format!("run --suite s.toml --shard {index}/2 --out {of_both}-{index}");
        scratch.run(&shard(1)).exits(of_shard);
        assert!(scratch.command(&shard(2)).env("CXX", "./no-compiler").output().unwrap().status.success());
        assert_eq!(scratch.report(&format!("{of_both}-2")).count(Status::Skipped), 1);
        scratch.run(&format!("merge {of_both}-1 {of_both}-2 --out {of_both}")).exits(of_both);
    }
}
