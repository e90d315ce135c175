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
    assert_eq!(exp_with(&scratch, "mended", &[(0x3400, 1)]), [0, 0]);
    assert_eq!(exp_with(&scratch, "traded", &[(0x3c00, 1)]), [1, 1]);
}

/// Runs each pair of subjects under `sweep`, and gives the exit code of `--gate failures` for the second.
fn gate_between(sweep: &str, subjects: [String; 2]) -> i32 {
    let scratch = Scratch::new();
    for (name, subject) in ["old", "new"].into_iter().zip(subjects) {
        let ran = scratch.run(&format!("run {sweep} --cpp '{subject}' --out {name}"));
        assert!(matches!(ran.code, Some(0 | 1)), "{ran:?}");
    }
    scratch.run("diff old new --gate failures").code.unwrap()
}

#[test]
fn a_known_nan_does_not_hide_that_the_other_errors_grew() {
    let silu = |factor: &str| format!("a / (1 + expf(-a)) * (a > 1 && a < 2 ? {factor} : 1)");
    for rule in ["--ulp 4 --waive nan:-inf", "--ulp 4"] {
        let sweep = format!("--op silu --format f16 {rule}");
        assert_eq!(gate_between(&sweep, [silu("1"), silu("1.002f")]), 1);
        assert_eq!(gate_between(&sweep, [silu("1.002f"), silu("1")]), 0);
    }
}

#[test]
fn no_known_error_hides_the_growth_of_others_whether_rows_are_cut_or_not() {
    // Each has a known error where the last operand is negative, and a lesser one where it lies between 1 and 2.
    let cases = [
        ("--ulp 4 --waive nan", "NAN", ["1.0005f", "1.002f"]),
        ("--ulp 4 --waive inf", "INFINITY", ["1", "1.0005f"]),
        ("--ulp 4 --waive ulp", "9 * r", ["1", "1.0005f"]),
        ("--ulp 4 --rtol 10", "9 * r", ["1", "1.002f"]),
        ("--ulp 4", "9 * r", ["1.0005f", "1.002f"]),
        ("--waive ulp", "9 * r", ["1.004f", "1.04f"]),
        ("", "9 * r", ["1.004f", "1.04f"]),
    ];
    let sweeps = [("--op neg", "-float(a)", "a"), ("--op mul --range a=1..1.003", "float(a) * float(b)", "b")];
    for ((rule, known, [less, more]), (op, right, last)) in
        cases.into_iter().flat_map(|case| sweeps.map(|own| (case, own)))
    {
        let subject = |factor: &str| {
            let is_known = format!("{last} < -1e-3f && {last} > -1e3f");
            format!("{is_known} ? {known} : r * ({last} > 1 && {last} < 2 ? {factor} : 1)")
                .replace(" r ", &format!(" ({right}) "))
        };
        let sweep = format!("{op} --format f16 {rule}");
        assert_eq!(gate_between(&sweep, [subject(less), subject(more)]), 1, "{sweep}");
    }
}

#[test]
fn mending_a_known_error_is_no_regression_whether_rows_are_cut_or_not() {
    let mul = |known: &str| format!("float(a) * float(b) * (b < -1e-3f && b > -1e3f ? {known} : 1)");
    for range in ["a=1.5", "a=1..1.003"] {
        for (rule, known) in [("--waive nan", "NAN"), ("", "NAN"), ("--waive ulp", "9"), ("", "9")] {
            let sweep = format!("--op mul --format f16 --range {range} --ulp 4 {rule}");
            assert_eq!(gate_between(&sweep, [mul(known), mul("1.0015f")]), 0, "{sweep}");
        }
    }
}

#[test]
fn every_form_of_a_diff_says_when_both_runs_ran_the_same_code() {
    let scratch = Scratch::new();
    let note = "both runs ran the same code";
    exp_with(&scratch, "old", &[]);
    scratch.run("run --op exp --format f16 --table t.bin --baseline old --out same").exits(0).prints(note);
    exp_with(&scratch, "other", &[(0x3c00, 1)]);
    for (new, is_same) in [("same", true), ("other", false)] {
        let shown = scratch.run(&format!("diff old {new} --markdown d.md --html d.html")).stdout;
        let pages = ["d.md", "d.html"].map(|page| fs::read_to_string(scratch.path(page)).unwrap());
        assert!(pages.iter().chain([&shown]).all(|text| text.contains(note) == is_same), "{new}");
        let json = scratch.run(&format!("diff old {new} --json")).json();
        assert_eq!(json["same_code"].as_array().unwrap().len(), usize::from(is_same));
    }
    scratch.sweep("--op exp --format f16 --on cpu --out built-in", 0);
    assert!(!scratch.run("diff built-in built-in").exits(0).stdout.contains(note));
}
