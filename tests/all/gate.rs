//! `--gate failures`, and the forms of a diff that a pull request shows.

use std::fs;

use crate::support::{Scratch, exact_table};

/// A bf16 multiply that is two steps off at every even input, which fails, and one step off at multiples of `MILD`.
/// The inputs `FLIP` and `FLOP` do the opposite. `WORSE` is three steps off.
const MUL: &str = r"
    #include <stddef.h>
    #include <stdint.h>
    #include <string.h>
    static inline float widen(uint16_t x) { uint32_t u = (uint32_t)x << 16; float f; memcpy(&f, &u, 4); return f; }
    void mul(const uint16_t *restrict a, const uint16_t *restrict b, uint16_t *restrict out, size_t n) {
        for (size_t i = 0; i < n; i++) {
            float f = widen(a[i]) * widen(b[i]);
            uint32_t u, input = (uint32_t)a[i] << 16 | b[i];
            memcpy(&u, &f, 4);
            int fails = (input % 2 == 0) ^ (input == FLIP) ^ (input == FLOP);
            out[i] = ((u + 0x7fff + (u >> 16 & 1)) >> 16) + (input == WORSE ? 3 : fails ? 2 : input % MILD == 0);
        }
    }";

struct Builds {
    scratch: Scratch,
    range: &'static str,
}

impl Builds {
    fn new(range: &'static str) -> Self {
        let builds = Self { scratch: Scratch::new(), range };
        builds.build("old", "");
        builds
    }

    fn build(&self, name: &str, changes: &str) {
        let defaults = ["FLIP=0", "FLOP=0", "WORSE=0", "MILD=7"].into_iter().filter(|own| !changes.contains(&own[..4]));
        let flags: Vec<String> = defaults.chain(changes.split_whitespace()).map(|text| format!("-D{text}")).collect();
        self.scratch.library("mul.so", MUL, &flags.iter().map(String::as_str).chain(["-O3"]).collect::<Vec<_>>());
        let sweep = "--op mul --format bf16 --lib ./mul.so:mul:batch --layouts whole";
        self.scratch.sweep(&format!("{sweep} --range {} --out {name}", self.range), 1);
    }

    fn gate(&self, name: &str, changes: &str) -> crate::support::Ran {
        self.build(name, changes);
        self.scratch.run(&format!("diff old {name}")).exits(1);
        self.scratch.run(&format!("diff old {name} --gate failures"))
    }
}

#[test]
fn among_many_known_failures_only_a_new_one_or_a_greater_error_regresses() {
    let builds = Builds::new("a=0x3f80..0x3fbf,b=0x3000..0x4fff");
    builds.gate("mild", "MILD=5").exits(0).prints("changed ").prints("NO REGRESSION");
    builds.gate("added", "FLIP=0x3fa04001").exits(1).prints("some for the first time");
    builds.gate("swapped", "FLIP=0x3fa04001 FLOP=0x3fa04002").exits(1).prints("65,536 failed and 65,536 fail");
    builds.gate("fewer", "FLIP=0x3fa04002").exits(1).prints("too few rows were kept to rule out a new failure");
    builds.gate("worse", "WORSE=0x3fa04002").exits(1).prints("a greater maximum error");
}

#[test]
#[ignore = "is slow"]
fn one_swapped_failure_among_a_billion_regresses() {
    let builds = Builds::new("a=0x0000..0x7fff");
    assert!(builds.scratch.report("old").sweeps[0].findings.tally.counts.failing > 1_000_000_000);
    builds.gate("swapped", "FLIP=0x3fa04001 FLOP=0x3fa04002").exits(1).prints("some for the first time");
}

/// Runs f16 `exp` with these results put in, and gives the exit codes of the two gates against the report `old`.
fn exp_with(scratch: &Scratch, name: &str, errors: &[(usize, u16)]) -> [i32; 2] {
    let mut table = exact_table("exp", "f16");
    errors.iter().for_each(|&(input, steps)| table[input] += steps);
    scratch.write_table("t.bin", &table);
    scratch.run(&format!("run --op exp --format f16 --table t.bin --out {name}"));
    ["changes", "failures"].map(|gate| scratch.run(&format!("diff old {name} --gate {gate}")).code.unwrap())
}

#[test]
fn single_inputs_are_gated_exactly() {
    let scratch = Scratch::new();
    let nan = 0x7e00 - exact_table("exp", "f16")[0x3400];
    exp_with(&scratch, "old", &[(0x3c00, 9), (0x3800, 3), (0x3400, nan), (0x3000, 1)]);
    assert_eq!(exp_with(&scratch, "moved", &[(0x3c00, 9), (0x3800, 5), (0x3001, 1)]), [1, 0]);
    assert_eq!(exp_with(&scratch, "mended", &[(0x3400, 90)]), [0, 0]);
    assert_eq!(exp_with(&scratch, "another", &[(0x3801, 2)]), [1, 1]);
    assert_eq!(exp_with(&scratch, "greater", &[(0x3800, 10)]), [1, 1]);
    scratch.run("run --op log --format f16 --on cpu --out lost").exits(0);
    scratch.run("diff old lost --gate failures").exits(1).prints("vanished");
}

#[test]
fn the_worst_change_comes_first_and_a_passing_gate_does_not_say_fail() {
    let scratch = Scratch::new();
    exp_with(&scratch, "old", &[(0x3c00, 9)]);
    let passed = scratch.run("run --op exp --format f16 --table t.bin --baseline old --gate failures").exits(0).stdout;
    assert!(!passed.contains("FAIL") && !passed.starts_with("fail") && passed.contains("this run: 1 fail"), "{passed}");

    exp_with(&scratch, "new", &[(0x1000, 1), (0x1001, 1), (0x1002, 1), (0x1003, 2), (0x3c00, 9), (0x4000, 50)]);
    let shown = scratch.run("diff old new").exits(1).stdout;
    assert!(shown.find("a = 0x4000").unwrap() < shown.find("a = 0x1003").unwrap(), "{shown}");
}

#[test]
fn in_a_diffs_junit_only_a_regression_fails() {
    let scratch = Scratch::new();
    exp_with(&scratch, "old", &[(0x3c00, 9)]);
    exp_with(&scratch, "new", &[(0x3c00, 9), (0x3c01, 9)]);
    for (new, code) in [("old", 0), ("new", 1)] {
        scratch.run(&format!("diff old {new} --junit d.xml")).exits(code);
        let xml = fs::read_to_string(scratch.path("d.xml")).unwrap();
        assert_eq!([xml.matches("<testcase").count(), xml.matches("<failure").count()], [1, code as usize], "{xml}");
    }
}

#[test]
fn markdown_stays_within_a_comments_size_and_says_what_it_left_out() {
    let scratch = Scratch::new();
    scratch.write_table("t.bin", &[0; 1 << 16]);
    let entry = |i| format!("[[sweep]]\nop = 'exp'\nformat = 'f16'\ntable = 't.bin'\nrange = '{i:#x}'\n");
    scratch.write("s.toml", (0..300).map(entry).collect::<String>());
    scratch.sweep("--suite s.toml --out r", 1);
    scratch.run("show r --markdown r.md").exits(1);
    let page = fs::read_to_string(scratch.path("r.md")).unwrap();
    assert!(
        page.starts_with("### ulpsweep: FAIL: 300 fail") && page.len() < 65_536 && page.ends_with("lack of room.\n")
    );
}

#[test]
fn one_known_extreme_does_not_hide_that_other_failures_grew() {
    let scratch = Scratch::new();
    let table = exact_table("exp", "f16");
    let nan_at = |input: usize| (input, 0x7e00 - table[input]);
    // At -10, the result is so small that many steps are a tiny distance.
    let tiny = (0xc900, 900);
    exp_with(&scratch, "old", &[nan_at(0x3400), tiny, (0x3c00, 2)]);
    assert_eq!(exp_with(&scratch, "more", &[nan_at(0x3400), tiny, nan_at(0x3c00)]), [1, 1]);
    assert_eq!(exp_with(&scratch, "moved", &[tiny, nan_at(0x3c00)]), [1, 1]);
    assert_eq!(exp_with(&scratch, "further", &[nan_at(0x3400), tiny, (0x3c00, 500)]), [1, 1]);

    let scratch = Scratch::new();
    exp_with(&scratch, "old", &[nan_at(0x3400)]);
    assert_eq!(exp_with(&scratch, "mended", &[(0x3c00, 1)]), [1, 0]);
}
