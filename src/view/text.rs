//! The closing table: failures first, each with its worst input and the command that replays it.

use std::collections::BTreeMap;

use indicatif::HumanCount;

use crate::report::{Report, Status, SweepResult};

/// Sweeps that pass with differences are listed up to this many, unless all are asked for.
const MILD_SHOWN: usize = 8;

pub fn closing_table(report: &Report, all: bool) -> String {
    let mut lines = Vec::new();
    for status in [
        Status::Fail,
        Status::Error,
        Status::Inconclusive,
        Status::Skipped,
        Status::Waived,
        Status::Within,
        Status::Pass,
    ] {
        let sweeps: Vec<&SweepResult> = report.sweeps.iter().filter(|sweep| sweep.status() == status).collect();
        let row =
            |name: &str, text: &str| format!("{:<7} {name}: {}", status.to_string(), text.replace('\n', "\n        "));
        if !status.is_judged() {
            let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
            sweeps.iter().for_each(|sweep| by_reason.entry(sweep.reason()).or_default().push(&sweep.label.sweep));
            for (reason, names) in by_reason {
                match names.len() {
                    count if count > 3 && !all => {
                        lines.push(row(&format!("{} and {} more", names[0], count - 1), reason))
                    }
                    _ => lines.extend(names.iter().map(|name| row(name, reason))),
                }
            }
            continue;
        }
        let limit = match status {
            _ if all => usize::MAX,
            Status::Fail => usize::MAX,
            Status::Pass => 0,
            _ => MILD_SHOWN,
        };
        for sweep in sweeps.iter().take(limit) {
            let details = match status {
                Status::Fail => failure_details(sweep),
                _ => diagnosis(sweep).into_iter().chain(waived(sweep)).collect(),
            };
            lines.push(row(&sweep.label.sweep, &[vec![counts(sweep)], details].concat().join("\n")));
        }
        if limit > 0 && sweeps.len() > limit {
            lines.push(format!(
                "{:<7} {} more; `ulpsweep show --all` lists them",
                status.to_string(),
                sweeps.len() - limit
            ));
        }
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

/// The verdict, and how many sweeps have each status.
pub fn headline(report: &Report) -> String {
    let mut statuses: BTreeMap<Status, usize> = BTreeMap::new();
    report.sweeps.iter().for_each(|sweep| *statuses.entry(sweep.status()).or_default() += 1);
    let statuses: Vec<String> = statuses.iter().map(|(status, count)| format!("{count} {status}")).collect();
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
        report.verdict().0.to_uppercase(),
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
