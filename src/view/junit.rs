//! JUnit XML: one test case for each sweep.

use super::text;
use crate::Exit;
use crate::report::{Report, Status, SweepResult};

pub fn report(report: &Report) -> String {
    let run = &report.run;
    let mut cases: Vec<String> = report.sweeps.iter().map(case).collect();
    let mut errors = report.sweeps.iter().filter(|sweep| is_error(sweep)).count();
    // A dashboard reads only the cases, and would show a run that verified nothing as green.
    if report.verdict().1 == Exit::Unfinished && errors == 0 {
        let headline = escape(&text::headline(report));
        cases.push(format!(r#"<testcase classname="ulpsweep" name="run"><error message="{headline}"/></testcase>"#));
        errors = 1;
    }
    let totals = format!(
        r#"name="ulpsweep" tests="{}" failures="{}" errors="{errors}" skipped="{}" time="{:.3}""#,
        cases.len(),
        report.count(Status::Fail),
        report.sweeps.iter().filter(|sweep| !sweep.status().is_judged() && !is_error(sweep)).count(),
        run.seconds
    );
    let facts = [("run", &run.run_id), ("command", &run.command)].into_iter().chain(run.environment.fields());
    let properties: String = facts
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| format!("      <property name=\"{name}\" value=\"{}\"/>\n", escape(value)))
        .collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites {totals}>
  <testsuite {totals} timestamp="{}">
    <properties>
{properties}    </properties>
    {}
    <system-out>{}</system-out>
  </testsuite>
</testsuites>
"#,
        run.time.format("%Y-%m-%dT%H:%M:%S"),
        cases.join("\n    "),
        escape(&text::closing_table(report, false))
    )
}

/// A dashboard shows a skipped case as harmless, which undecided inputs are not.
fn is_error(sweep: &SweepResult) -> bool {
    let status = sweep.status();
    status == Status::Error || status == Status::Inconclusive && sweep.findings.tally.counts.undecided > 0
}

fn case(sweep: &SweepResult) -> String {
    let (label, status) = (&sweep.label, sweep.status());
    let message = if status.is_judged() { text::counts(sweep) } else { sweep.reason().into() };
    let message = escape(&format!("{status}: {message}"));
    let body = match status {
        Status::Fail => {
            let details = escape(&text::failure_details(sweep).join("\n"));
            format!(r#"<failure message="{message}">{details}</failure>"#)
        }
        _ if is_error(sweep) => format!(r#"<error message="{message}"/>"#),
        Status::Error | Status::Skipped | Status::Inconclusive => format!(r#"<skipped message="{message}"/>"#),
        Status::Waived | Status::Within | Status::Pass => format!("<system-out>{message}</system-out>"),
    };
    format!(
        r#"<testcase classname="{}.{}" name="{}" time="{:.3}">{body}</testcase>"#,
        escape(&label.module),
        escape(&label.op),
        escape(&label.sweep),
        sweep.seconds
    )
}

/// Text for an element or an attribute. XML has no way to hold most control characters, so they are spelled out.
pub(super) fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '<' | '>' | '&' | '"' | '\t' | '\n' | '\r' => escaped += &format!("&#{};", u32::from(c)),
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => escaped.extend(c.escape_unicode()),
            _ => escaped.push(c),
        }
    }
    escaped
}
