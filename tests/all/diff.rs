//! `diff` and `--baseline`.

use serde_json::{Value, json};
use ulpsweep::diff::{ChangeKind, Diff, Gate, Scope};
use ulpsweep::report::{Report, ReportSource, Status, StoredReport};

use crate::support::{Scratch, TRUNCATING_MUL, exact_table};

/// Runs f16 exp on a table that is right but for these (input, steps).
fn exp_run(scratch: &Scratch, out: &str, faults: &[(usize, i16)], options: &str) -> Option<i32> {
    let mut table = exact_table("exp", "f16");
    faults.iter().for_each(|&(input, steps)| table[input] = table[input].wrapping_add_signed(steps));
    scratch.write_table("exp.bin", &table);
    scratch.run(&format!("run --op exp --format f16 --table exp.bin --out {out} {options}")).code
}

/// The changes from one report to another: the kind, and the inputs unless it is the whole sweep's.
fn changes(old: &dyn ReportSource, new: &dyn ReportSource) -> Vec<(ChangeKind, Option<(u64, u64)>)> {
    let diff = Diff::new(old, new, Gate::Changes).unwrap();
    let inputs = |scope: &Scope| match scope {
        Scope::Sweep => None,
        Scope::Input(input) => Some((input.latest().input, input.latest().input)),
        Scope::Range(range) => Some((*range.inputs.start(), *range.inputs.end())),
    };
    let changes = diff.sweeps.iter().flat_map(|sweep| diff.comparison(sweep).unwrap().changes);
    changes.map(|change| (change.kind, inputs(&change.scope))).collect()
}

fn change_rows(scratch: &Scratch, folder: &str) -> Vec<Value> {
    ulpsweep::report::read_table(&scratch.path(folder).join("changes.parquet")).unwrap()
}

#[test]
fn one_input_going_from_exact_to_one_step_is_a_regression() {
    let scratch = Scratch::new();
    assert_eq!([exp_run(&scratch, "a", &[], ""), exp_run(&scratch, "b", &[(0x3c00, 1)], "")], [Some(0); 2]);
    let ran = scratch.run("diff a b --out d").exits(1).prints("new: a = 0x3c00 (1.0): was right, is 0x4171");
    assert!(ran.stdout.starts_with("environment: changed\n  code hash changed"));
    let rows = change_rows(&scratch, "d");
    let row = ["change", "a_bits", "b_bits", "old_bits", "new_bits"].map(|column| &rows[0][column]);
    assert_eq!((rows.len(), json!(row)), (1, json!(["new", 0x3c00, -1, 0x4170, 0x4171])));
    assert_eq!(scratch.run("diff b a --json").exits(0).json()["sweeps"][0]["inputs"], json!({"fixed": 1}));
    scratch.run("diff a b --out d").exits(2).complains("not empty");
}

#[test]
fn identical_runs_give_exit_0_and_no_rows() {
    let scratch = Scratch::new();
    for out in ["a", "b"] {
        scratch.sweep(&format!("--op exp,cbrt --ulp 0 --out {out}"), 1);
    }
    scratch.run("diff a b --out d").exits(0).prints("environment: the same").prints("8 unchanged");
    assert_eq!(change_rows(&scratch, "d").len(), 0);
}

#[test]
fn each_kind_of_change_is_told_apart_whatever_the_tolerance() {
    let scratch = Scratch::new();
    // exp(0) is exactly 1, so one step up is twice the error of one step down. exp(-inf) is exactly 0.
    exp_run(&scratch, "a", &[(0, -1), (1, 1), (2, 5), (3, 5), (5, 4), (0xfc00, 0x7fff)], "");
    exp_run(&scratch, "b", &[(0, 1), (2, 6), (3, 2), (4, 1), (5, 4), (0xfc00, 0x7e00)], "--ulp 9");
    let kinds = [ChangeKind::Worse, ChangeKind::Fixed, ChangeKind::Worse, ChangeKind::Better, ChangeKind::New];
    let wanted: Vec<_> = (0..).zip(kinds).map(|(input, kind)| (kind, Some((input, input)))).collect();
    assert_eq!(changes(&scratch.report("a"), &scratch.report("b")), wanted);
    // The same results under a tighter tolerance are new failures.
    assert!(changes(&scratch.report("b"), &scratch.report("a")).contains(&(ChangeKind::Worse, Some((5, 5)))));
}

#[test]
fn a_diff_of_stored_reports_counts_and_writes_every_change_but_keeps_few() {
    let scratch = Scratch::new();
    let faults = |inputs: std::ops::Range<usize>| Vec::from_iter(inputs.map(|input| (input, 5)));
    exp_run(&scratch, "a", &faults(0..5000), "");
    exp_run(&scratch, "b", &faults(3000..9000), "");
    let old = StoredReport::open(&scratch.path("a")).unwrap();
    let new = StoredReport::open(&scratch.path("b")).unwrap();
    assert_eq!(changes(&old, &new), changes(&scratch.report("a"), &scratch.report("b")));

    let diff = Diff::new(&old, &new, Gate::Changes).unwrap();
    let summary = &diff.sweeps[0].changes;
    assert_eq!(summary.input_counts, [(ChangeKind::New, 4000), (ChangeKind::Fixed, 3000)].into());
    let examples = summary.examples.iter().map(|change| change.input().unwrap().latest().clone());
    let mut new_rows = scratch.report("b").sweeps.remove(0).findings.tally.rows.split_off(2000);
    new_rows.sort_by_key(|row| std::cmp::Reverse(row.verdict.severity()));
    assert_eq!(Vec::from_iter(examples), new_rows[..3]);
    scratch.run("diff a b --out d").exits(1).prints("4,000 new, 3,000 fixed");
    assert_eq!(change_rows(&scratch, "d").len(), 7000);
}

#[test]
fn a_baseline_keeps_known_failures_green_and_new_ones_red() {
    let scratch = Scratch::new();
    assert_eq!(exp_run(&scratch, "known", &[(7, 9)], ""), Some(1));
    assert_eq!(exp_run(&scratch, "same", &[(7, 9)], "--baseline known"), Some(0));
    assert_eq!(exp_run(&scratch, "more", &[(7, 9), (8, 1)], "--baseline known"), Some(1));
    assert_eq!(exp_run(&scratch, "none", &[], "--baseline absent"), Some(2));
    assert!(!scratch.path("none").exists());
}

#[test]
fn a_sweep_that_lost_its_verdict_is_a_regression() {
    let old = Scratch::new().sweep("--op neg,abs --format f16 --on cpu", 0);
    let with = |stop: Option<Status>| {
        let mut new = old.clone();
        match stop {
            Some(status) => new.sweeps[1].stop = Some((status, "a reason".into())),
            None => drop(new.sweeps.pop()),
        }
        new
    };
    let gone = with(None);
    let skipped = with(Some(Status::Skipped));
    let error = with(Some(Status::Error));
    let cases = [
        (&old, &gone, ChangeKind::Vanished),
        (&old, &skipped, ChangeKind::Skipped),
        (&old, &error, ChangeKind::Error),
        (&error, &error, ChangeKind::Error),
    ];
    for (old, new, kind) in cases {
        assert_eq!(changes(old, new), [(kind, None)]);
        assert_eq!(Diff::new(old, new, Gate::Changes).unwrap().regressions(), 1);
    }
    assert_eq!(changes(&skipped, &skipped), []);
    assert_eq!(changes(&gone, &old), [(ChangeKind::Added, None)]);
}

#[test]
fn different_subjects_can_be_compared() {
    let scratch = Scratch::new();
    exp_run(&scratch, "table", &[], "");
    scratch.sweep("--op exp --format f16 --on cpu --out cpu", 0);
    scratch.run("diff table cpu").exits(1).prints("subject: table:exp.bin -> cpu").prints("new: a = 0x1f79");
}

#[test]
fn a_matrix_of_sweeps_is_paired_whichever_settings_changed_throughout() {
    let one = Scratch::new().sweep("--op neg --format f16 --on cpu", 0);
    // Bit i of `changed` gives setting i one value, which is `side`; each other setting has two.
    let matrix = |changed: usize, side: &str| {
        let sweep = |cell: usize| {
            let value = |i: usize| if changed >> i & 1 == 1 { side.into() } else { (cell >> i & 1).to_string() };
            let mut sweep = one.sweeps[0].clone();
            [sweep.label.subject, sweep.label.launch, sweep.label.flags] = [0, 1, 2].map(value);
            sweep.label.sweep = [0, 1, 2].map(value).join("/");
            sweep
        };
        Report { sweeps: (0..8).filter(|cell| cell & changed == 0).map(sweep).collect(), ..one.clone() }
    };
    for changed in 0..8 {
        let old = matrix(changed, "old");
        let mut new = matrix(changed, "new");
        new.sweeps.reverse();
        assert_eq!(changes(&old, &new), [], "{changed:03b}");
        for pair in Diff::new(&old, &new, Gate::Changes).unwrap().sweeps {
            assert_eq!(pair.old.unwrap().label.sweep.replace("old", "new"), pair.new.unwrap().label.sweep);
        }
    }
}

#[test]
fn one_step_is_found_among_a_million_differences_with_equal_counts() {
    find_one_step_among(1_000_000, "--range a=0x3fb0..0x3fdf");
}

#[test]
#[ignore = "is slow"]
fn one_step_is_found_among_a_billion_differences_with_equal_counts() {
    find_one_step_among(1_000_000_000, "");
}

fn find_one_step_among(differences: u64, range: &str) {
    let scratch = Scratch::new();
    // This product is inexact, so its result differs in both runs; at this tolerance it passes in both.
    let [old, new] = ["-O3", "-DPLANT=0x3fc13fc1u"].map(|flag| {
        scratch.library("mul.so", TRUNCATING_MUL, &["-O3", flag]);
        scratch.sweep(&format!("--op mul --format bf16 --lib mul.so:mul:batch --ulp 2 --timeout 3000 {range}"), 1)
    });
    let was = &old.sweeps[0].findings.tally;
    let is = &new.sweeps[0].findings.tally;
    assert!(was.counts == is.counts && was.counts.differing > differences && was.truncated());
    assert_eq!(changes(&old, &new), [(ChangeKind::Changed, Some((0x3fc0_0000, 0x3fcf_ffff)))]);
    assert_eq!(changes(&old, &old), []);
    let files = scratch.path("reports").join(&old.run.run_id).read_dir().unwrap();
    assert!(files.map(|file| file.unwrap().metadata().unwrap().len()).sum::<u64>() < 20_000_000);
}

#[test]
fn a_large_sweep_with_few_differences_is_compared_input_by_input() {
    let scratch = Scratch::new();
    let [old, new] = ["-O3", "-DPLANT=0x3f803fc1u"].map(|flag| {
        scratch.library("mul.so", TRUNCATING_MUL, &[flag]);
        scratch.sweep("--op mul --format bf16 --lib mul.so:mul:batch --range a=0x3f80,b=1..2", 0)
    });
    assert_eq!(changes(&old, &new), [(ChangeKind::New, Some((0x3f80_3fc1, 0x3f80_3fc1)))]);
}

#[test]
fn a_fix_does_not_hide_another_wrong_number_in_place_of_a_nan() {
    let scratch = Scratch::new();
    exp_run(&scratch, "a", &[(1, 1), (0x7e00, -0x4000)], "");
    exp_run(&scratch, "b", &[(0x7e00, -0x3000)], "");
    let wanted = [(ChangeKind::Fixed, Some((1, 1))), (ChangeKind::Changed, Some((0x7e00, 0x7e00)))];
    assert_eq!(changes(&scratch.report("a"), &scratch.report("b")), wanted);
}

#[test]
fn the_decided_inputs_of_an_inconclusive_sweep_are_compared() {
    let scratch = Scratch::new();
    let [old, new] = ["0", "0.002"].map(|error| {
        let subject = format!("float(a) - floorf(a) + 2 + (float(a) == 1) * {error}");
        scratch.sweep(&format!("--define 'x - floor(x) + 2' --format f16 --range 1.. --cpp '{subject}'"), 3)
    });
    assert_eq!(changes(&old, &new), [(ChangeKind::Undecided, None), (ChangeKind::New, Some((0x3c00, 0x3c00)))]);
}

#[test]
fn sets_of_flags_are_paired_when_each_gains_one() {
    let one = Scratch::new().sweep("--op neg --format f16 --on cpu", 0);
    let with = |sets: [&str; 3]| {
        let mut sweeps = vec![one.sweeps[0].clone(); 3];
        for (sweep, flags) in sweeps.iter_mut().zip(sets) {
            (sweep.label.sweep, sweep.label.flags) = (flags.into(), flags.into());
        }
        Report { sweeps, ..one.clone() }
    };
    let old = with(["", "-O1", "-O2"]);
    let new = with(["-O2 -g", "-g", "-O1 -g"]);
    let pairs = Diff::new(&old, &new, Gate::Changes).unwrap().sweeps;
    assert_eq!(pairs.iter().map(|pair| &pair.old.unwrap().label.flags).collect::<Vec<_>>(), ["-O2", "", "-O1"]);
}

#[test]
fn mending_the_last_failure_beside_undecided_inputs_is_shown_and_does_not_open_the_gate() {
    let scratch = Scratch::new();
    for (out, fault, code) in [("old", 9, 1), ("new", 0, 3)] {
        let mut table = vec![0x3f80; 1 << 16];
        table[0x3f80] += fault;
        scratch.write_table("t", &table);
        let formula = "--define '1 + (x - floor(x)) / 1e9' --format bf16 --range 1..";
        scratch.sweep(&format!("{formula} --table t --out {out}"), code);
    }
    scratch.run("diff old new").exits(1).prints("undecided (was fail").prints("1 fixed");
}
