//! The nightly script, and its form for Slurm.

mod slurm;

use std::fs;
use std::process::Command;

use crate::support::{Ran, Scratch, exact_table, program, repository};

/// An f16 `neg` that kills the whole run, or crashes its own process, if the file `kill` or `crash` is there.
const FRAGILE_NEG: &str = r#"
    #include <signal.h>
    #include <stdint.h>
    #include <unistd.h>
    uint16_t neg(uint16_t a) {
        if (a == 77 && !access("kill", F_OK)) { kill(getppid(), SIGKILL); raise(SIGKILL); }
        if (a == 77 && !access("crash", F_OK)) raise(SIGKILL);
        return a ^ 0x8000;
    }"#;

struct Nights(Scratch);

impl Nights {
    fn new() -> Self {
        let scratch = Scratch::new();
        scratch.library("neg.so", FRAGILE_NEG, &[]);
        let sweep = |op, subject| format!("[[sweep]]\nop = '{op}'\nformat = 'f16'\n{subject}\n");
        scratch.write("suite.toml", sweep("exp", "table = 'exp.bin'") + &sweep("neg", "lib = './neg.so:neg'"));
        Self(scratch)
    }

    fn script(&self, arguments: &[&str]) -> Ran {
        let mut command = Command::new(repository("scripts/nightly.sh"));
        Ran::from(command.current_dir(self.0.path("")).env("ULPSWEEP", program()).args(arguments).output().unwrap())
    }

    /// A night on which one result is this many steps off. Gives its report's folder.
    #[track_caller]
    fn night(&self, steps: u16, code: i32) -> String {
        let mut table = exact_table("exp", "f16");
        table[0x3c00] += steps;
        self.0.write_table("exp.bin", &table);
        let before = self.reports();
        self.script(&["my nights", "--suite", "suite.toml"]).exits(code);
        self.reports().into_iter().find(|report| !before.contains(report)).unwrap()
    }

    fn reports(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path("my nights")).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.path().is_dir());
        folders.map(|entry| format!("my nights/{}", entry.file_name().display())).collect()
    }

    fn last_good(&self) -> Option<String> {
        Some(format!("my nights/{}", fs::read_to_string(self.0.path("my nights/last-good")).ok()?.trim_end()))
    }
}

#[test]
fn a_regression_fails_every_night_until_it_is_accepted() {
    let nights = Nights::new();
    let first = nights.night(0, 0);
    let second = nights.night(0, 0);
    assert!(first != second && nights.last_good().as_ref() == Some(&second));
    nights.night(1, 1);
    let regressed = nights.night(1, 1);
    assert_eq!(nights.last_good(), Some(second));
    for file in ["report.html", "junit.xml", "diff.html", "diff/changes.parquet"] {
        assert!(nights.0.path(&regressed).join(file).is_file(), "{file}");
    }
    nights.script(&["--compare", &regressed]).exits(1).prints("1 new").complains("--accept");
    nights.script(&["--accept", &regressed]).exits(0);
    nights.night(1, 0);
    // A fix moves the baseline, so the fault cannot come back unseen.
    nights.night(0, 0);
    nights.night(1, 1);
}

#[test]
fn a_first_night_that_fails_needs_accepting() {
    let nights = Nights::new();
    let failed = nights.night(9, 1);
    assert_eq!(nights.last_good(), None);
    nights.script(&["--accept", &format!("{failed}/")]).exits(0);
    nights.night(9, 0);
}

#[test]
fn a_night_that_is_killed_or_has_errors_never_becomes_the_baseline() {
    let nights = Nights::new();
    for good_night_before in [false, true] {
        let good = good_night_before.then(|| nights.night(0, 0));
        for fault in ["kill", "crash"] {
            nights.0.write(fault, "");
            let broken = nights.night(0, 3);
            nights.script(&["--accept", &broken]).exits(3).complains("cannot be a baseline");
            assert_eq!(nights.last_good(), good);
            fs::remove_file(nights.0.path(fault)).unwrap();
        }
    }
}

#[test]
fn a_lost_baseline_and_bad_usage_are_not_a_pass() {
    let nights = Nights::new();
    fs::remove_dir_all(nights.0.path(nights.night(0, 0))).unwrap();
    nights.night(0, 2);
    nights.script(&["--op", "epx"]).exits(2).complains("did you mean");
    nights.script(&["--shard=1/2"]).exits(2).complains("--shard");
    nights.script(&["--accept", "my nights"]).exits(2).complains("run.parquet");
    nights.0.sweep("--suite suite.toml --shard 1/2 --out part", 0);
    nights.script(&["--accept", "part"]).exits(2).complains("one shard");
}

#[test]
fn a_fault_around_the_program_is_not_a_regression() {
    let nights = Nights::new();
    let good = nights.night(0, 0);
    nights.0.write_script("wrapper", &format!("[ $1 = diff ] && exit 1\nexec '{}' \"$@\"", program().display()));
    let mut command = Command::new(repository("scripts/nightly.sh"));
    command.current_dir(nights.0.path("")).env("ULPSWEEP", "./wrapper").args(["--compare", &good]);
    Ran::from(command.output().unwrap()).exits(3).complains("could not compare");

    nights.0.write("file", "");
    nights.script(&["file/nights", "--suite", "suite.toml"]).exits(3);
}
