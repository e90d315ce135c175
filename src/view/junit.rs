//! JUnit XML, with one test case for each sweep. It is valid by the schema of Jenkins' xUnit plugin.

use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{diff_text, text};
use crate::Exit;
use crate::diff::{ChangeKind, Diff, SweepDiff};
use crate::report::{Label, Report, Status, SweepResult};

/// It needs only the counts and the worst rows, so [an outline](crate::report::ReportSource::outline) will do.
pub fn report(report: &Report) -> String {
    let run = &report.run;
    let mut suite = TestSuite::new("ulpsweep");
    suite.set_timestamp(run.time).set_time(duration(run.seconds));
    suite.add_test_cases(report.sweeps.iter().map(case));
    // A dashboard reads only the cases, and would show a run that verified nothing as green.
    if report.conclusion().exit() == Exit::Unfinished && suite.errors == 0 {
        let mut whole = TestCase::new("run", problem(NonSuccessKind::Error, &text::headline(report)));
        whole.set_classname("ulpsweep");
        suite.add_test_case(whole);
    }
    suite.add_property(("run", &*spelled(&run.run_id)));
    if !run.command.is_empty() {
        suite.add_property(("command", &*spelled(&run.command)));
    }
    for (setting, value) in run.environment.settings() {
        if !value.is_empty() {
            suite.add_property((setting.to_string(), spelled(&value)));
        }
    }
    suite.set_system_out(spelled(&text::closing_table(report, false)));
    document(suite)
}

/// A case fails only if its sweep regressed, so known failures pass.
pub fn diff(diff: &Diff) -> String {
    let mut suite = TestSuite::new("ulpsweep");
    suite.set_timestamp(diff.new_run().time).set_time(duration(diff.new_run().seconds));
    suite.add_test_cases(diff.sweeps.iter().map(diff_case));
    suite.add_property(("run", &*spelled(&diff.new_run().run_id)));
    suite.add_property(("baseline", &*spelled(&diff.old_run().run_id)));
    suite.set_system_out(spelled(&diff_text::table(diff)));
    document(suite)
}

fn diff_case(sweep: &SweepDiff) -> TestCase {
    let mut case = passing_case(sweep.label, sweep.new.map_or(0.0, |new| new.seconds));
    let state = sweep.new.map_or("absent".into(), text::state);
    if sweep.is_regression() {
        let is_error = matches!(sweep.changes.gravest, Some(ChangeKind::Error | ChangeKind::Undecided));
        let kind = if is_error { NonSuccessKind::Error } else { NonSuccessKind::Failure };
        case.status = problem(kind, &format!("regression: {}", diff_text::summary(sweep)));
        case.status.set_description(spelled(&diff_text::details(sweep).join("\n")));
    } else if sweep.is_incomparable() {
        case.status = problem(NonSuccessKind::Error, &diff_text::summary(sweep));
    } else if sweep.new.is_some_and(|new| new.status().is_judged()) {
        case.set_system_out(spelled(&format!("{}; {state}", diff_text::direction(sweep))));
    } else {
        case.status = TestCaseStatus::skipped();
        case.status.set_message(spelled(&state));
    }
    case
}

fn passing_case(label: &Label, seconds: f64) -> TestCase {
    let mut case = TestCase::new(spelled(&label.sweep), TestCaseStatus::success());
    case.set_classname(spelled(&format!("{}.{}", label.module, label.op))).set_time(duration(seconds));
    case
}

fn document(suite: TestSuite) -> String {
    let mut document = quick_junit::Report::new("ulpsweep");
    document.add_test_suite(suite);
    let xml = document.to_string().expect("writing to a string does not fail");
    // The schema allows this count on a suite, but not on the root, which comes first.
    let xml = xml.replacen(&format!(r#" skipped="{}""#, document.skipped), "", 1);
    // A parser reads a line break in an attribute as a space, and the writer leaves those unescaped.
    let escape_tag = |piece: &str| match piece.split_once('<') {
        Some((text, tag)) => format!("{text}<{}", tag.replace('\n', "&#10;")),
        None => piece.to_owned(),
    };
    xml.split_inclusive('>').map(escape_tag).collect()
}

fn case(sweep: &SweepResult) -> TestCase {
    let status = sweep.status();
    let message = text::state(sweep);
    let mut case = passing_case(&sweep.label, sweep.seconds);
    match status {
        Status::Fail => {
            case.status = problem(NonSuccessKind::Failure, &message);
            case.status.set_description(spelled(&text::details(sweep).join("\n")));
        }
        Status::Error => case.status = problem(NonSuccessKind::Error, &message),
        // A dashboard shows a skipped case as harmless, which undecided inputs are not.
        _ if sweep.has_gap() => case.status = problem(NonSuccessKind::Error, &message),
        Status::Skipped | Status::Inconclusive => {
            case.status = TestCaseStatus::skipped();
            case.status.set_message(spelled(&message));
        }
        Status::Waived | Status::Within | Status::Pass => _ = case.set_system_out(spelled(&message)),
    }
    case
}

fn problem(kind: NonSuccessKind, message: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_message(spelled(message));
    status
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

/// XML has no way to hold most control characters, so they are spelled out.
pub(super) fn spelled(text: &str) -> String {
    let spell = |c: char| match c {
        '\n' => c.to_string(),
        '\0'..' ' | '\u{fffe}' | '\u{ffff}' => c.escape_unicode().to_string(),
        _ => c.to_string(),
    };
    text.chars().map(spell).collect()
}
