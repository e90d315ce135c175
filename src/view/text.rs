//! The closing table: failures first, each with its worst input and the command that replays it.

use std::collections::BTreeMap;

use indicatif::HumanCount;

use super::listing::{Item, Listing};
use super::preset;
use crate::report::{Findings, Report, Status, SweepResult, WaiverUse};
use crate::shell;
use crate::sweep::Counts;

/// If more sweeps than this pass with differences, only the most telling are listed, unless all are asked for.
const MILD_SHOWN: usize = 2;
/// More sweeps than this that lack a verdict for one reason share a line, unless all are asked for.
const UNJUDGED_SHOWN: usize = 3;
const TAG_WIDTH: usize = 7;

/// The report may be [an outline](crate::report::ReportSource::outline).
pub fn closing_table(report: &Report, all: bool) -> String {
    listing(report, all).text(TAG_WIDTH)
}

pub fn listing(report: &Report, all: bool) -> Listing {
    let mut items = Vec::new();
    for (status, mut sweeps) in by_status(report) {
        sweeps.sort_by_cached_key(|sweep| sweep.display_order());
        let list = if status.is_judged() { judged_items } else { unjudged_items };
        items.extend(list(status, &sweeps, all));
    }
    items.extend(notes(report, "note", |findings| &findings.note));
    items.extend(notes(report, "adds", |findings| &findings.accumulation));
    items.extend(stale_waivers(report));
    let gate = preset::for_run(report);
    items.extend((!gate.is_empty()).then(|| item("advice", "", gate)));
    Listing { headline: headline(report), items }
}

/// A line for each text of this kind, with the first of the sweeps that have it.
fn notes(report: &Report, tag: &'static str, text: fn(&Findings) -> &String) -> impl Iterator<Item = Item> {
    let mut by_note: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for sweep in report.sweeps.iter().filter(|sweep| !text(&sweep.findings).is_empty()) {
        by_note.entry(text(&sweep.findings)).or_default().push(&sweep.label.sweep);
    }
    by_note.into_iter().map(move |(note, names)| match names.len() - 1 {
        0 => item(tag, names[0], vec![note.into()]),
        more => item(tag, &format!("{} and {more} more", names[0]), vec![note.into()]),
    })
}

pub fn stale_waivers(report: &Report) -> impl Iterator<Item = Item> {
    let line = |waiver: &WaiverUse| format!("the waiver for {} matched nothing: {}", waiver.scope(), waiver.reason);
    report.stale_waivers().map(move |waiver| item("stale", "", vec![line(waiver)]))
}

fn by_status(report: &Report) -> BTreeMap<Status, Vec<&SweepResult>> {
    let mut groups: BTreeMap<Status, Vec<&SweepResult>> = BTreeMap::new();
    for sweep in &report.sweeps {
        groups.entry(sweep.status()).or_default().push(sweep);
    }
    groups
}

fn item(tag: impl ToString, name: &str, lines: Vec<String>) -> Item {
    Item { tag: tag.to_string(), name: name.into(), lines }
}

fn unjudged_items(status: Status, sweeps: &[&SweepResult], all: bool) -> Vec<Item> {
    let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for sweep in sweeps {
        by_reason.entry(sweep.reason()).or_default().push(&sweep.label.sweep);
    }
    let mut items = Vec::new();
    for (reason, names) in by_reason {
        if all || names.len() <= UNJUDGED_SHOWN {
            items.extend(names.iter().map(|name| item(status, name, vec![reason.into()])));
        } else {
            items.push(item(status, &format!("{} and {} more", names[0], names.len() - 1), vec![reason.into()]));
        }
    }
    items
}

fn judged_items(status: Status, sweeps: &[&SweepResult], all: bool) -> Vec<Item> {
    let describe =
        |sweep: &&SweepResult| item(status, &sweep.label.sweep, [vec![counts(sweep)], details(sweep)].concat());
    match status {
        Status::Pass if !all => return Vec::new(),
        Status::Within | Status::Waived if !all && sweeps.len() > MILD_SHOWN => {}
        _ => return sweeps.iter().map(describe).collect(),
    }
    // The telling ones have the greatest waived error, or else a systematic one at the greatest share of their inputs.
    let weight = |sweep: &SweepResult| {
        let tally = &sweep.findings.tally;
        match tally.worst_waived() {
            Some(row) => Some(1.0 + row.verdict.steps.max(0) as f64),
            None => tally
                .describe_bias(sweep.label.rule())
                .map(|_| tally.counts.within as f64 / tally.counts.compared() as f64),
        }
    };
    let mut telling: Vec<(f64, &SweepResult)> =
        sweeps.iter().filter_map(|&sweep| Some((weight(sweep)?, sweep))).collect();
    telling.sort_by(|(x, _), (y, _)| y.total_cmp(x));
    let mut items: Vec<Item> = telling.iter().take(MILD_SHOWN).map(|(_, sweep)| describe(sweep)).collect();
    let rest = format!("{} {}sweeps", sweeps.len() - items.len(), if items.is_empty() { "" } else { "more " });
    let summary = match telling.len() - items.len() {
        _ if status == Status::Waived => format!("{rest} have waived failures"),
        0 => format!("{rest} differ only inside the tolerance"),
        systematic => format!("{rest} differ only inside the tolerance, {systematic} of them systematically"),
    };
    items.push(item(status, "", vec![format!("{summary}; `ulpsweep show --all` lists them")]));
    items
}

/// Gives a sweep's status, with its counts or with the reason that it has none.
pub fn state(sweep: &SweepResult) -> String {
    let status = sweep.status();
    let details = if status.is_judged() { counts(sweep) } else { sweep.reason().into() };
    format!("{status}: {details}")
}

/// Gives the verdict, and how many sweeps have each status.
pub fn headline(report: &Report) -> String {
    let run = &report.run;
    let shard = if run.shards > 1 { format!(" (shard {}/{} only)", run.shard, run.shards) } else { String::new() };
    format!("{}{shard}: {}", report.conclusion().to_string().to_uppercase(), totals(report))
}

/// How many sweeps have each status, and how many inputs they checked in what time.
pub fn totals(report: &Report) -> String {
    let statuses: Vec<String> =
        by_status(report).iter().map(|(status, sweeps)| format!("{} {status}", sweeps.len())).collect();
    let statuses = if statuses.is_empty() { "no sweeps".into() } else { statuses.join(", ") };
    let total = |count: fn(Counts) -> u64| {
        HumanCount(report.sweeps.iter().map(|sweep| count(sweep.findings.tally.counts)).fold(0, u64::saturating_add))
    };
    let unjudged = [("undecided", total(|own| own.undecided)), ("unconstrained", total(|own| own.unconstrained))];
    let unjudged = unjudged.iter().filter(|(_, count)| count.0 > 0);
    let mut unjudged: String = unjudged.map(|(kind, count)| format!(", and {count} {kind}")).collect();
    if !unjudged.is_empty() {
        unjudged.push(',');
    }
    let sampled = match report.sweeps.iter().filter(|sweep| sweep.stop.is_none() && sweep.label.is_sampled()).count() {
        0 => String::new(),
        1 => "; not exhaustive: 1 sweep tried only a directed set".into(),
        sweeps => format!("; not exhaustive: {sweeps} sweeps tried only a directed set"),
    };
    format!("{statuses}; {} inputs{unjudged} in {:.1} s{sampled}", total(|own| own.inputs), report.run.seconds)
}

/// How many inputs differ, in what ways, and by how much.
pub fn counts(sweep: &SweepResult) -> String {
    sweep.findings.tally.describe(if sweep.label.signature.is_none() { "checks" } else { "inputs" })
}

/// The greatest error that a waiver let through.
fn waived(sweep: &SweepResult) -> Option<String> {
    let row = sweep.findings.tally.worst_waived()?;
    let size = if row.verdict.steps < 0 {
        String::new()
    } else {
        format!("{} steps at ", HumanCount(row.verdict.steps as u64))
    };
    Some(format!("greatest waived: {size}{}", row.describe(sweep.label.signature)))
}

/// What there is to say of a sweep beside its counts: the diagnosis, each fault or any bias, and what would pass.
pub fn explanation(sweep: &SweepResult) -> Vec<String> {
    let tally = &sweep.findings.tally;
    let mut lines = Vec::new();
    lines.extend((!sweep.diagnosis.is_empty()).then(|| format!("diagnosis: {}", sweep.diagnosis)));
    lines.extend(
        (sweep.status() == Status::Fail && !sweep.reason().is_empty())
            .then(|| format!("undecided: {}", sweep.reason())),
    );
    lines.extend(tally.describe_loosest(sweep.label.signature));
    lines.extend(waived(sweep));
    lines.extend(tally.describe_faults(sweep.label.signature));
    lines.extend(sweep.nearer_side());
    lines.extend(tally.describe_bias(sweep.label.rule()));
    lines.extend(sweep.advice().iter().flat_map(|advice| advice.describe(|options| shell::options(options.to_vec()))));
    lines.extend(preset::for_sweep(sweep));
    lines
}

/// The explanation, and the command that replays the worst input of the first fault.
pub fn details(sweep: &SweepResult) -> Vec<String> {
    let replay = sweep.first_fault().map(|fault| sweep.label.replay_of(fault.worst));
    explanation(sweep).into_iter().chain(replay.filter(|replay| !replay.is_empty())).collect()
}
