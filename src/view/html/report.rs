//! The page of one run.

use std::cmp::Reverse;

use indicatif::HumanCount;
use serde_json::json;

use super::axis::shortened;
use super::chart::{self, Chart, Grid, Point, Series};
use super::{Entry, Page, Table, Tone, run_facts, setup, shortlist, unjudged_warning};
use crate::Exit;
use crate::report::{Outcome, Report, SweepResult, WaiverUse};
use crate::sweep::{Corner, Mismatch, Region};
use crate::view::text;

pub fn report_page(report: &Report) -> String {
    let mut sweeps: Vec<&SweepResult> = report.sweeps.iter().collect();
    sweeps.sort_by_key(|sweep| sweep.status());
    let sharers = sweeps.iter().filter(|sweep| !sweep.findings.tally.rows.is_empty()).count().max(1);
    let warnings = [
        (!report.run.complete).then(|| "The run did not finish; `run --resume` continues it.".into()),
        (report.run.shards > 1).then(|| "This is one shard, and covers only part of its run.".into()),
        unjudged_warning(sweeps.iter().map(|sweep| sweep.status())),
    ];
    let warnings: Vec<String> = warnings.into_iter().flatten().collect();
    let facts = run_facts(&report.run).into_iter().filter(|(_, value)| !value.is_empty());
    let page = Page {
        headline: text::headline(report),
        tone: match report.verdict().1 {
            Exit::Clean if warnings.is_empty() => Tone::Good,
            Exit::Clean => Tone::Unsure,
            _ => Tone::Bad,
        },
        warnings,
        before: vec![
            Table::new("Environment", &[], facts.map(|(name, value)| vec![name.into(), value])),
            waivers("Stale waivers, which matched nothing", report.stale_waivers()),
        ],
        after: vec![waivers("Waivers in use", report.waivers.iter().filter(|waiver| waiver.matched > 0))],
        columns: &["status", "sweep", "inputs", "differing", "failing", "max ULP", "seconds"],
        sweeps: sweeps.into_iter().map(|sweep| entry(sweep, sharers)).collect(),
    };
    page.render()
}

fn waivers<'a>(title: &str, waivers: impl Iterator<Item = &'a WaiverUse>) -> Table {
    let row = |waiver: &WaiverUse| {
        let greatest = if waiver.matched_steps > 0 { waiver.matched_steps.to_string() } else { String::new() };
        vec![waiver.scope(), HumanCount(waiver.matched).to_string(), greatest, waiver.reason.clone()]
    };
    Table::new(title, &["waiver", "matched", "greatest steps", "reason"], waivers.map(row))
}

fn entry(sweep: &SweepResult, sharers: usize) -> Entry {
    let label = &sweep.label;
    let tally = &sweep.findings.tally;
    let judged = sweep.status().is_judged();
    let counts = tally.counts;
    // "0 failing" would read as a pass.
    let [inputs, differing, failing] = [counts.inputs, counts.differing, counts.failing].map(|n| judged.then_some(n));
    let max_ulp = Some(shortened(tally.max_ulp())).filter(|&ulp| ulp > 0.0);
    let outcome = |Outcome { outcome, count, forbidden }: &Outcome| {
        vec![outcome.clone(), HumanCount(*count).to_string(), if *forbidden { "forbidden" } else { "allowed" }.into()]
    };
    Entry {
        badge: sweep.status().into(),
        cells: json!([label.sweep, inputs, differing, failing, max_ulp, shortened(sweep.seconds)]),
        remark: sweep.reason().into(),
        notes: [
            (judged || counts.undecided > 0).then(|| text::counts(sweep)),
            text::diagnosis(sweep),
            text::waived(sweep),
        ]
        .into_iter()
        .flatten()
        .collect(),
        chart: if tally.regions.is_empty() { scatter(sweep, sharers) } else { map(sweep, sharers) },
        tables: vec![
            worst_inputs(sweep, sharers),
            Table::new("Outcomes", &["outcome", "count", ""], sweep.findings.outcomes.iter().map(outcome)),
        ],
        replay: match tally.worst() {
            Some(worst) => label.replay_of(worst),
            None if label.arity() == 0 => label.replay.clone(),
            None => String::new(),
        },
        setup: setup(label),
    }
}

fn worst_inputs(sweep: &SweepResult, sharers: usize) -> Table {
    let label = &sweep.label;
    let mut rows: Vec<&Mismatch> = sweep.findings.tally.rows.iter().collect();
    rows.sort_by_key(|row| Reverse(row.verdict.severity()));
    let rows = shortlist(rows, sharers, |row| (row.verdict.class, row.verdict.waived)).into_iter();
    let results = |row: &Mismatch| {
        let class = format!("{}{}", row.verdict.class, if row.verdict.waived { ", waived" } else { "" });
        vec![
            row.describe_place(label.signature),
            row.describe_got(label.signature),
            row.describe_want(label.signature),
            class,
        ]
    };
    if label.arity() == 0 {
        return Table::new("Failed checks", &["check", "got", "want", "class"], rows.map(results));
    }
    let steps = |row: &Mismatch| u64::try_from(row.verdict.steps).map_or(String::new(), |n| HumanCount(n).to_string());
    let ulp = |row: &Mismatch| match shortened(row.verdict.ulp) {
        ulp if ulp < 1e5 => ulp.to_string(),
        ulp if ulp.is_finite() => format!("{ulp:e}"),
        _ => String::new(),
    };
    let rows = rows.map(|row| [results(row), vec![steps(row), ulp(row)]].concat());
    Table::new(
        "The worst inputs, and the worst of each class",
        &["input", "got", "want", "class", "steps", "ULP"],
        rows,
    )
}

fn scatter(sweep: &SweepResult, sharers: usize) -> Option<Chart> {
    const SERIES: &[Series] = &[("within the tolerance", Tone::Mild), ("waived", Tone::Waived), ("fails", Tone::Bad)];
    let tally = &sweep.findings.tally;
    let point = |row: &Mismatch| Point {
        a: row.operands[0],
        ulp: row.verdict.ulp,
        series: if row.verdict.fails() { 2 } else { row.verdict.waived.into() },
    };
    let caption = match tally.truncated() {
        true => "The report kept only the worst inputs of each class, so others differ where nothing is drawn.",
        false => "Inputs that match the reference are not drawn.",
    };
    let points = (tally.rows.iter().map(point).collect(), point(tally.worst()?));
    chart::scatter(&sweep.label, SERIES, points, sharers, caption)
}

fn map(sweep: &SweepResult, sharers: usize) -> Option<Chart> {
    const SERIES: &[Series] = &[
        ("under 1% differ", Tone::Mild),
        ("1 to 25% differ", Tone::Mild),
        ("25 to 75% differ", Tone::Mild),
        ("over 75% differ", Tone::Mild),
        ("under 1% fail", Tone::Bad),
        ("1 to 25% fail", Tone::Bad),
        ("25 to 75% fail", Tone::Bad),
        ("over 75% fail", Tone::Bad),
    ];
    let label = &sweep.label;
    let mut grid = Grid::<(u64, u64)>::new(label, sharers)?;
    for (&Corner { a, b }, &Region { differing, failing }) in &sweep.findings.tally.regions {
        let cell = grid.at(a, b);
        *cell = (cell.0 + differing, cell.1 + failing);
    }
    let inputs = grid.inputs_in_cell();
    let shade = |count: u64| [1, 25, 75].iter().filter(|&&percent| count * 100 >= percent * inputs).count();
    let series = |cell: &(u64, u64)| match *cell {
        (0, _) => None,
        (differing, 0) => Some(shade(differing)),
        (_, failing) => Some(SERIES.len() / 2 + shade(failing)),
    };
    let partial = label.planned < label.domain || sweep.tiles != (0..label.tiles);
    let caption = format!(
        "A cell is {} pairs, and one failure among them turns it red. In a blank one nothing differs{}.",
        HumanCount(inputs),
        if partial { ", or nothing was swept" } else { "" }
    );
    Some(grid.chart(SERIES, series, caption))
}
