//! The page of one run.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use indicatif::HumanCount;
use serde_json::json;

use super::axis::shortened;
use super::chart::{self, Chart, Grid, Point, Series};
use super::{Fact, Page, SweepLine, Table, Tone, run_facts, setup, shortlist, unjudged_warning};
use crate::report::{OutcomeCount, ReportSource, SweepResult, WaiverUse};
use crate::sweep::{Bin, Class, Mismatch, Region, Statistics};
use crate::view::{preset, text};
use crate::{Exit, Result};

pub fn report_page(source: &dyn ReportSource) -> Result<String> {
    let report = source.outline();
    let sharers = report.sweeps.iter().filter(|sweep| !sweep.findings.tally.rows.is_empty()).count().max(1);
    // Sweeps are fetched in the order in which they are stored, and only their lines are sorted.
    let mut lines: BTreeMap<_, Vec<SweepLine>> = BTreeMap::new();
    for place in 0..report.sweeps.len() {
        let sweep = source.whole_sweep(place)?;
        lines.entry(sweep.display_order()).or_default().push(sweep_line(&sweep, sharers));
    }
    let warnings = [
        (!report.run.complete).then(|| "The run did not finish; `run --resume` continues it.".into()),
        (report.run.shards > 1).then(|| "This is one shard, and covers only part of its run.".into()),
        unjudged_warning(report.sweeps.iter().map(SweepResult::status)),
    ];
    let warnings: Vec<String> = warnings.into_iter().flatten().collect();
    let versions = report.sweeps.iter().flat_map(|sweep| sweep.findings.version_settings());
    let versions: BTreeSet<_> = versions.map(|(setting, value)| Fact { name: setting.to_string(), value }).collect();
    let facts = run_facts(&report.run).into_iter().chain(versions).filter(|fact| !fact.value.is_empty());
    let page = Page {
        headline: text::headline(report),
        tone: match report.conclusion().exit() {
            Exit::Clean if warnings.is_empty() => Tone::Good,
            Exit::Clean => Tone::Unsure,
            _ => Tone::Bad,
        },
        warnings,
        before: vec![
            Table::new("Environment", &[], facts.map(|fact| vec![fact.name, fact.value])),
            waivers("Stale waivers, which matched nothing", report.stale_waivers()),
            Table::new("Advice", &[], preset::for_run(report).into_iter().map(|line| vec![line])),
        ],
        after: vec![waivers("Waivers in use", report.waivers.iter().filter(|waiver| waiver.matched > 0))],
        columns: &["status", "sweep", "inputs", "differing", "failing", "class", "abs error", "max ULP", "seconds"],
        sweeps: lines.into_values().flatten().collect(),
        nights: Vec::new(),
    };
    Ok(page.render())
}

fn waivers<'a>(title: &str, waivers: impl Iterator<Item = &'a WaiverUse>) -> Table {
    let row = |waiver: &WaiverUse| {
        let greatest = if waiver.matched_steps > 0 { waiver.matched_steps.to_string() } else { String::new() };
        vec![waiver.scope(), HumanCount(waiver.matched).to_string(), greatest, waiver.reason.clone()]
    };
    Table::new(title, &["waiver", "matched", "greatest steps", "reason"], waivers.map(row))
}

fn sweep_line(sweep: &SweepResult, sharers: usize) -> SweepLine {
    let label = &sweep.label;
    let tally = &sweep.findings.tally;
    let judged = sweep.status().is_judged();
    let counts = tally.counts;
    // "0 failing" would read as a pass.
    let [inputs, differing, failing] = [counts.inputs, counts.differing, counts.failing].map(|n| judged.then_some(n));
    let max_ulp = Some(shortened(tally.max_ulp())).filter(|&ulp| ulp > 0.0);
    let outcome = |OutcomeCount { outcome, count, forbidden }: &OutcomeCount| {
        vec![outcome.clone(), HumanCount(*count).to_string(), if *forbidden { "forbidden" } else { "allowed" }.into()]
    };
    let notes = (judged || sweep.has_gap()).then(|| text::counts(sweep)).into_iter();
    let explanation = text::explanation(sweep);
    let fault = sweep.first_fault();
    let class = fault.as_ref().map(|fault| fault.class.to_string());
    let distance = match &fault {
        Some(fault) => fault.worst.distance(label.signature),
        None => tally.stats.as_ref().map(|stats| stats.distances.max_abs),
    };
    let gravity = fault.as_ref().filter(|_| label.signature.is_some()).map(|fault| fault.harm.gravity.to_string());
    SweepLine {
        badge: sweep.status().into(),
        cells: json!([
            label.sweep,
            inputs,
            differing,
            failing,
            class,
            distance.map(shortened),
            max_ulp,
            shortened(sweep.seconds)
        ]),
        remark: gravity.filter(|_| sweep.reason().is_empty()).unwrap_or_else(|| sweep.reason().into()),
        notes: notes.chain((!explanation.is_empty()).then(|| explanation.join("\n"))).collect(),
        chart: if tally.regions.is_empty() { scatter(sweep, sharers) } else { map(sweep, sharers) },
        tables: vec![
            worst_inputs(sweep, sharers),
            Table::new("Outcomes", &["outcome", "count", ""], sweep.findings.outcomes.iter().map(outcome)),
            distances(sweep),
        ],
        replay: match worst(sweep) {
            Some(worst) => label.replay_of(worst),
            None if label.signature.is_none() => label.replay.clone(),
            None => String::new(),
        },
        setup: setup(label),
    }
}

/// The input that the sweep's line leads with.
fn worst(sweep: &SweepResult) -> Option<&Mismatch> {
    sweep.first_fault().map(|fault| fault.worst).or(sweep.findings.tally.worst())
}

/// How many inputs are how far off. It comes from the histogram, so it is exact however few rows were kept.
fn distances(sweep: &SweepResult) -> Table {
    let tally = &sweep.findings.tally;
    let mut counts: BTreeMap<_, u64> = BTreeMap::new();
    for (Bin { sort, .. }, own) in tally.stats.iter().flat_map(Statistics::once_each) {
        // A few wide buckets tell more than many narrow ones, so each is four times as wide as the last.
        let least = match *sort.steps.steps().start() {
            steps @ ..4 => steps,
            steps => 1 << (steps.ilog2() & !1),
        };
        *counts.entry((sort.class, sort.waived, least)).or_default() += own.count;
    }
    let row = |((class, waived, least), count): ((Class, bool, i64), u64)| {
        let steps = match least {
            ..0 => String::new(),
            0..4 => least.to_string(),
            _ => format!("{} to {}", HumanCount(least as u64), HumanCount(4 * least as u64 - 1)),
        };
        let share = format!("{}%", shortened(100.0 * count as f64 / tally.counts.compared() as f64));
        vec![format!("{class}{}", if waived { ", waived" } else { "" }), steps, HumanCount(count).to_string(), share]
    };
    Table::new("All differing inputs, by distance", &["class", "steps", "inputs", "share"], counts.into_iter().map(row))
}

fn worst_inputs(sweep: &SweepResult, sharers: usize) -> Table {
    let label = &sweep.label;
    let mut rows: Vec<&Mismatch> = sweep.findings.tally.rows.iter().collect();
    let first = worst(sweep);
    let gravity = |row: &Mismatch| row.verdict.fails().then(|| row.gravity(label.signature));
    rows.sort_by_cached_key(|&row| Reverse((Some(row) == first, gravity(row), row.verdict.severity())));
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
    if label.signature.is_none() {
        return Table::new("Failed checks", &["check", "got", "want", "class"], rows.map(results));
    }
    let steps = |row: &Mismatch| u64::try_from(row.verdict.steps).map_or(String::new(), |n| HumanCount(n).to_string());
    let ulp = |row: &Mismatch| match shortened(row.verdict.ulp) {
        ulp if ulp < 1e5 => ulp.to_string(),
        ulp if ulp.is_finite() => format!("{ulp:e}"),
        _ => String::new(),
    };
    let distance = |row: &Mismatch| row.distance(label.signature).map_or(String::new(), |own| format!("{own:.2e}"));
    let rows = rows.map(|row| [results(row), vec![distance(row), steps(row), ulp(row)]].concat());
    Table::new(
        "The worst inputs, and the worst of each class",
        &["input", "got", "want", "class", "abs error", "steps", "ULP"],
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
        true if tally.stats.is_some() => "These are the worst inputs of each class, and an even sample of the others.",
        true => "The report kept only the worst inputs of each class, so others differ where nothing is drawn.",
        false => "Inputs that match the reference are not drawn.",
    };
    let worst = point(worst(sweep)?);
    chart::scatter(&sweep.label, SERIES, tally.rows.iter().map(point).collect(), worst, sharers, caption)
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
    let mut grid = Grid::<Region>::new(label, sharers)?;
    for (corner, region) in &sweep.findings.tally.regions {
        let cell = grid.at(corner.a, corner.b);
        cell.differing += region.differing;
        cell.failing += region.failing;
    }
    let inputs = grid.inputs_in_cell();
    let shade = |count: u64| [1, 25, 75].iter().filter(|&&percent| count * 100 >= percent * inputs).count();
    let series = |cell: &Region| match *cell {
        Region { differing: 0, .. } => None,
        Region { differing, failing: 0 } => Some(shade(differing)),
        Region { failing, .. } => Some(SERIES.len() / 2 + shade(failing)),
    };
    let partial = label.planned < label.domain || sweep.tiles != (0..label.tiles);
    let caption = format!(
        "A cell is {} pairs, and one failure among them turns it red. In a blank one nothing differs{}.",
        HumanCount(inputs),
        if partial { ", or nothing was swept" } else { "" }
    );
    Some(grid.chart(SERIES, series, caption))
}
