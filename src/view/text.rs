//! The closing table: failures first, each with its worst input and the command that replays it.

use std::collections::BTreeMap;

use indicatif::HumanCount;

use crate::report::{Report, Status, SweepResult};

/// Sweeps that pass with differences are listed up to this many, unless all are asked for.
const MILD_SHOWN: usize = 8;
/// More sweeps than this that lack a verdict for one reason share a line, unless all are asked for.
const UNJUDGED_SHOWN: usize = 3;

/// The report may be [an outline](crate::report::ReportSource::outline).
pub fn closing_table(report: &Report, all: bool) -> String {
    let mut lines = Vec::new();
    for (status, sweeps) in by_status(report) {
        let list = if status.is_judged() { judged_lines } else { unjudged_lines };
        lines.extend(list(status, &sweeps, all));
    }
    for waiver in report.stale_waivers() {
        lines.push(format!("stale   the waiver for {} matched nothing: {}", waiver.scope(), waiver.reason));
    }
    if !lines.is_empty() {
        lines.push(String::new());
    }
    lines.push(headline(report));
    lines.join("\n")
}

fn by_status(report: &Report) -> BTreeMap<Status, Vec<&SweepResult>> {
    let mut groups: BTreeMap<Status, Vec<&SweepResult>> = BTreeMap::new();
    for sweep in &report.sweeps {
        groups.entry(sweep.status()).or_default().push(sweep);
    }
    groups
}

fn line(status: Status, name: &str, text: &str) -> String {
    format!("{:<7} {name}: {}", status.to_string(), text.replace('\n', "\n        "))
}

fn unjudged_lines(status: Status, sweeps: &[&SweepResult], all: bool) -> Vec<String> {
    let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for sweep in sweeps {
        by_reason.entry(sweep.reason()).or_default().push(&sweep.label.sweep);
    }
    let mut lines = Vec::new();
    for (reason, names) in by_reason {
        if all || names.len() <= UNJUDGED_SHOWN {
            lines.extend(names.iter().map(|name| line(status, name, reason)));
        } else {
            lines.push(line(status, &format!("{} and {} more", names[0], names.len() - 1), reason));
        }
    }
    lines
}

fn judged_lines(status: Status, sweeps: &[&SweepResult], all: bool) -> Vec<String> {
    let limit = match status {
        _ if all => usize::MAX,
        Status::Fail => usize::MAX,
        Status::Pass => return Vec::new(),
        _ => MILD_SHOWN,
    };
    let mut lines = Vec::new();
    for sweep in sweeps.iter().take(limit) {
        let mut text = vec![counts(sweep)];
        match status {
            Status::Fail => text.extend(failure_details(sweep)),
            _ => text.extend(diagnosis(sweep).into_iter().chain(waived(sweep))),
        }
        lines.push(line(status, &sweep.label.sweep, &text.join("\n")));
    }
    if sweeps.len() > limit {
        let unlisted = sweeps.len() - limit;
        lines.push(format!("{:<7} {unlisted} more; `ulpsweep show --all` lists them", status.to_string()));
    }
    lines
}

/// Gives a sweep's status, with its counts or with the reason that it has none.
pub fn state(sweep: &SweepResult) -> String {
    let status = sweep.status();
    let details = if status.is_judged() { counts(sweep) } else { sweep.reason().into() };
    format!("{status}: {details}")
}

/// Gives the verdict, and how many sweeps have each status.
pub fn headline(report: &Report) -> String {
    let statuses: Vec<String> =
        by_status(report).iter().map(|(status, sweeps)| format!("{} {status}", sweeps.len())).collect();
    let inputs = report.sweeps.iter().map(|sweep| sweep.findings.tally.counts.inputs).fold(0, u64::saturating_add);
    let undecided = match report.undecided() {
        0 => String::new(),
        count => format!(", and {} undecided,", HumanCount(count)),
    };
    let run = &report.run;
    let shard = if run.shards > 1 { format!(" (shard {}/{} only)", run.shard, run.shards) } else { String::new() };
    let statuses = if statuses.is_empty() { "no sweeps".into() } else { statuses.join(", ") };
    format!(
        "{}{shard}: {statuses}; {} inputs{undecided} in {:.1} s",
        report.conclusion().to_string().to_uppercase(),
        HumanCount(inputs),
        run.seconds
    )
}

/// How many inputs differ, in what ways, and by how much.
pub fn counts(sweep: &SweepResult) -> String {
    sweep.findings.tally.describe(if sweep.label.signature.is_none() { "checks" } else { "inputs" })
}

/// The greatest error that a waiver let through.
pub fn waived(sweep: &SweepResult) -> Option<String> {
    let row = sweep.findings.tally.worst_waived()?;
    let size = if row.verdict.steps < 0 {
        String::new()
    } else {
        format!("{} steps at ", HumanCount(row.verdict.steps as u64))
    };
    Some(format!("greatest waived: {size}{}", row.describe(sweep.label.signature)))
}

pub fn diagnosis(sweep: &SweepResult) -> Option<String> {
    (!sweep.diagnosis.is_empty()).then(|| format!("diagnosis: {}", sweep.diagnosis))
}

/// The diagnosis, the worst input, and the command that replays it.
pub fn failure_details(sweep: &SweepResult) -> Vec<String> {
    let Some(worst) = sweep.findings.tally.worst() else { return Vec::new() };
    let worst = [format!("worst: {}", worst.describe(sweep.label.signature)), sweep.label.replay_of(worst)];
    let undecided = (!sweep.reason().is_empty()).then(|| format!("undecided: {}", sweep.reason()));
    diagnosis(sweep).into_iter().chain(undecided).chain(waived(sweep)).chain(worst).collect()
}
