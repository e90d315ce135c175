//! What lets a difference through: waivers, and inputs that are not judged. Neither may hide a fault.

use ulpsweep::report::{Report, Status};

use crate::support::{Scratch, exact_table};

fn statuses(report: &Report) -> Vec<Status> {
    report.sweeps.iter().map(|sweep| sweep.status()).collect()
}

fn suite(scratch: &Scratch, sweep: &str, waiver: &str) {
    scratch.write("s.toml", format!("[[sweep]]\n{sweep}\n[[waiver]]\nreason = 'known'\n{waiver}"));
}

#[test]
fn a_waiver_for_two_steps_does_not_cover_more_and_shows_what_it_let_through() {
    let scratch = Scratch::new();
    let sweep = "op = 'exp'\nformat = 'f16'\ntable = 'exp.bin'\nrange = '0..1'";
    suite(&scratch, sweep, "op = 'exp'\nclass = 'ulp'\nmax_steps = 2");
    let mut table = exact_table("exp", "f16");
    table[0x3800] += 2;
    scratch.write_table("exp.bin", &table);
    scratch.run("run --suite s.toml --out two").exits(0).prints("greatest waived: 2 steps at a = 0x3800");
    assert_eq!(scratch.report("two").waivers[0].matched_steps, 2);

    table[0x3800] += 1;
    for wrong in [table, vec![0; 1 << 16]] {
        scratch.write_table("exp.bin", &wrong);
        scratch.sweep("--suite s.toml", 1);
    }
    suite(&scratch, sweep, "op = 'exp'\nclass = 'ulp'");
    scratch.run("run --suite s.toml").exits(0).prints("greatest waived: 16,752 steps");
    suite(&scratch, sweep, "op = 'exp'\nclass = 'nan'\nmax_steps = 2");
    scratch.run("run --suite s.toml").exits(2).complains("s.toml:10: `max_steps` cannot narrow");
}

#[test]
fn a_waiver_for_one_build_does_not_cover_another() {
    let scratch = Scratch::new();
    let flushes = "op = 'abs'\nformat = 'bf16'\ncpp = 'fabsf(a) < 1e-38f ? 0.0f : fabsf(a)'\n\
        flag_sets = [[], ['-DFTZ', '-O1']]";
    for (flags, expected) in [("'-DFTZ'", [Status::Fail, Status::Waived]), ("[]", [Status::Waived, Status::Fail])] {
        suite(&scratch, flushes, &format!("op = 'abs'\nclass = 'flush'\nflags = {flags}"));
        assert_eq!(statuses(&scratch.sweep("--suite s.toml", 1)), expected);
    }
}

#[test]
fn a_waiver_for_one_rounding_or_reference_does_not_cover_another() {
    let scratch = Scratch::new();
    let nearest = "op = 'convert'\nformat = 'f16'\nto = 'bf16'\ncpp = 'float(a)'\nrange = '1..2'";
    suite(&scratch, &format!("{nearest}\nrounding = ['zero', 'up']"), "op = 'convert'\nclass = 'ulp'\nrounding = 'up'");
    assert_eq!(statuses(&scratch.sweep("--suite s.toml", 1)), [Status::Fail, Status::Waived]);

    let wrong = "op = 'neg'\nformat = 'f16'\ncpp = 'float(a)'\nrange = '1..2'";
    for (against, expected) in [("cpu", [Status::Fail, Status::Waived]), ("exact", [Status::Waived, Status::Fail])] {
        let waiver = format!("op = 'neg'\nclass = 'sign'\nagainst = '{against}'");
        suite(&scratch, &format!("{wrong}\n[[sweep]]\n{wrong}\nagainst = 'cpu'"), &waiver);
        assert_eq!(statuses(&scratch.sweep("--suite s.toml", 1)), expected);
    }
}

#[test]
fn undecided_inputs_are_counted_shown_and_keep_a_run_and_a_gate_from_passing() {
    let scratch = Scratch::new();
    // No precision decides this at 2, where it is exactly zero.
    let formula = "--define 'sqrt(x)^2 - 2' --format bf16 --range 2..2.1";
    let sound = format!("{formula} --cpp 'a - 2.0f'");
    let decided = scratch.sweep(&sound.replace("2..", "2.01.."), 0);
    assert_eq!(decided.undecided(), 0);
    scratch.run(&format!("run {sound} --out open")).exits(3).prints("and 1 undecided");
    assert_eq!(scratch.run("show open --json").json()["sweeps"][0]["undecided"], 1);

    let entry = "[[sweep]]\ndefine = 'sqrt(x)^2 - 2'\nformat = 'bf16'\nrange = '2..2.1'\ncpp = 'a - 2.0f'";
    scratch.write("s.toml", format!("{entry}\n[[sweep]]\nop = 'neg'\non = 'cpu'"));
    scratch.run("run --suite s.toml --out beside").exits(3).prints("INCONCLUSIVE");
    scratch.run("show beside --junit j.xml --html page.html").exits(3);
    assert!(std::fs::read_to_string(scratch.path("j.xml")).unwrap().contains("<error message=\"inconclusive"));
    assert!(std::fs::read_to_string(scratch.path("page.html")).unwrap().contains("1 undecided"));

    // A known failure beside them must not let the gate pass.
    let failing = format!("{formula} --cpp 'float(a) > 2.05f ? 9.0f : a - 2.0f'");
    scratch.run(&format!("run {failing} --out known")).exits(1).prints("; 1 undecided").prints("cannot be decided");
    scratch.run(&format!("run {failing} --baseline known")).exits(1).prints("undecided (was fail");
    scratch.run("diff open open").exits(1);
}

#[test]
fn against_another_subject_errors_are_measured_from_its_results() {
    let scratch = Scratch::new();
    let mut table = exact_table("neg", "bf16");
    scratch.write_table("old.bin", &table);
    table[0x4400..0x4480].iter_mut().for_each(|bits| *bits += 1);
    scratch.write_table("new.bin", &table);
    // The op only names the sweep. Its true values are far from both tables.
    let report = scratch.sweep("--op exp --format bf16 --table new.bin --against table:old.bin", 0);
    assert_eq!(report.sweeps[0].findings.tally.max_ulp(), 1.0);
}

#[test]
fn an_optional_waiver_is_never_stale() {
    let scratch = Scratch::new();
    for optional in [false, true] {
        suite(&scratch, "op = 'neg'\non = 'cpu'", &format!("op = 'neg'\nclass = 'sign'\noptional = {optional}"));
        assert_eq!(scratch.sweep("--suite s.toml", 0).stale_waivers().count(), usize::from(!optional));
    }
}
