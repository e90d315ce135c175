//! `ulpsweep nightly`, and its form for Slurm.

mod slurm;

use std::fs;
use std::process::Command;

use crate::support::{Ran, Scratch, exact_table, program};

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

    fn nightly(&self, arguments: &[&str]) -> Ran {
        let mut command = Command::new(program());
        Ran::from(command.current_dir(self.0.path("")).arg("nightly").args(arguments).output().unwrap())
    }

    /// A night on which one result is this many steps off. Gives its report's folder.
    #[track_caller]
    fn night(&self, steps: u16, code: impl Into<Option<i32>>) -> String {
        let mut table = exact_table("exp", "f16");
        table[0x3c00] += steps;
        self.0.write_table("exp.bin", &table);
        let before = self.reports();
        let ran = self.nightly(&["my nights", "--suite", "suite.toml"]);
        assert_eq!(ran.code, code.into(), "{}{}", ran.stdout, ran.stderr);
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
    nights.nightly(&["--compare", &regressed]).exits(1).prints("1 new").complains("--accept");
    nights.nightly(&["--accept", &regressed]).exits(0);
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
    nights.nightly(&["--accept", &format!("{failed}/")]).exits(0);
    nights.night(9, 0);
}

#[test]
fn a_night_that_is_killed_or_has_errors_never_becomes_the_baseline() {
    let nights = Nights::new();
    for good_night_before in [false, true] {
        let good = good_night_before.then(|| nights.night(0, 0));
        for fault in ["kill", "crash"] {
            nights.0.write(fault, "");
            let broken = nights.night(0, (fault == "crash").then_some(3));
            nights.nightly(&["--accept", &broken]).exits(3).complains("cannot be a baseline");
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
    nights.nightly(&["--op", "epx"]).exits(2).complains("did you mean");
    nights.nightly(&["--shard=1/2"]).exits(2).complains("--shard");
    nights.nightly(&["--accept", "my nights"]).exits(2).complains("run.parquet");
    nights.0.sweep("--suite suite.toml --shard 1/2 --out part", 0);
    nights.nightly(&["--accept", "part"]).exits(2).complains("one shard");
}

#[test]
fn without_last_good_no_later_night_becomes_the_baseline_by_itself() {
    // The lost baseline passed, or was accepted with a failure, or has no mark of having been one.
    for (steps, is_marked) in [(0, true), (9, true), (0, false)] {
        let nights = Nights::new();
        let good = nights.night(steps, i32::from(steps > 0));
        nights.nightly(&["--accept", &good]).exits(0);
        fs::remove_file(nights.0.path("my nights/last-good")).unwrap();
        if !is_marked {
            fs::remove_file(nights.0.path(&good).join("was-baseline")).unwrap();
        }
        let bad = nights.night(1, 2);
        nights.nightly(&["--compare", &bad]).exits(2).complains("has had a baseline");
        assert_eq!(nights.last_good(), None);
        nights.nightly(&["--accept", &good]).exits(0);
        nights.night(0, 0);
    }
    // A folder whose nights have all failed has lost nothing.
    let nights = Nights::new();
    nights.night(9, 1);
    let mended = nights.night(0, 0);
    assert_eq!(nights.last_good(), Some(mended));
}

#[test]
fn a_folder_that_cannot_be_written_is_not_a_regression() {
    let nights = Nights::new();
    let good = nights.night(0, 0);
    fs::remove_file(nights.0.path(&good).join("junit.xml")).unwrap();
    fs::create_dir(nights.0.path(&good).join("junit.xml")).unwrap();
    nights.nightly(&["--compare", &good]).exits(3).complains("junit.xml");
    nights.0.write("file", "");
    nights.nightly(&["file/nights", "--suite", "suite.toml"]).exits(2).complains("output folder");
}

#[test]
fn the_index_names_the_night_on_which_a_sweep_changed() {
    let nights = Nights::new();
    nights.night(0, 0);
    let changed = nights.night(1, 1);
    nights.night(1, 1);
    let page = fs::read_to_string(nights.0.path("my nights/index.html")).unwrap();
    let data = page.split_once(r#"type="application/json">"#).unwrap().1.split_once("</script>").unwrap().0;
    let data: serde_json::Value = serde_json::from_str(data).unwrap();
    let cells = |sweep: usize| &data["sweeps"][sweep]["cells"];
    assert_eq!(cells(0)[0], "numeric/exp/f16/table:exp.bin");
    assert_eq!(cells(0)[2], changed.strip_prefix("my nights/").unwrap());
    assert!(cells(1)[2].is_null());
    let verdicts: Vec<_> = data["nights"].as_array().unwrap().iter().map(|night| &night["badge"]["text"]).collect();
    assert_eq!(verdicts, ["regression", "regression", "not compared"]);
}

#[test]
fn a_night_is_accepted_by_its_name_and_only_in_its_own_folder() {
    let nights = Nights::new();
    let failed = nights.night(9, 1);
    fs::create_dir(nights.0.path("other")).unwrap();
    nights.nightly(&["other", "--accept", &failed]).exits(2).complains("is not in other");
    nights.nightly(&["--accept", &failed, "--op", "exp"]).exits(2).complains("run nothing");
    nights.nightly(&["my nights", "--accept", failed.strip_prefix("my nights/").unwrap()]).exits(0);
    assert_eq!(nights.last_good(), Some(failed));
}
