//! The page of a diff.

use std::cmp::Reverse;

use indicatif::HumanCount;
use serde_json::json;

use super::chart::{self, Chart, Grid, Point, Series};
use super::{Badge, Page, SweepLine, Table, Tone, run_facts, setup, shortlist, unjudged_warning};
use crate::diff::{Change, Comparison, Diff, InputChange, SweepDiff};
use crate::report::{Label, SweepResult};
use crate::sweep::Mismatch;
use crate::view::diff_text;
use crate::{Exit, Result};

pub fn diff_page(diff: &Diff) -> Result<String> {
    let sharers = diff.changed().count().max(1);
    // Sweeps are fetched in the order in which they are stored, and only their lines are sorted.
    let mut lines = Vec::new();
    for sweep in &diff.sweeps {
        let comparison = sweep.is_changed().then(|| diff.comparison(sweep)).transpose()?;
        lines.push((sweep, sweep_line(sweep, comparison.as_ref(), sharers)));
    }
    lines.sort_by_key(|(sweep, _)| (Reverse(sweep.changes.rank), sweep.new.map(SweepResult::status)));

    let unjudged = unjudged_warning(diff.sweeps.iter().filter_map(|sweep| Some(sweep.new?.status())));
    let context = diff_text::context(diff);
    let context = if context.is_empty() { vec!["nothing".into()] } else { context };
    let runs = run_facts(diff.old_run())
        .into_iter()
        .zip(run_facts(diff.new_run()))
        .filter(|(old, new)| !old.value.is_empty() || !new.value.is_empty())
        .map(|(old, new)| vec![old.name, old.value, new.value]);
    let page = Page {
        headline: diff_text::headline(diff),
        tone: match (diff.exit(), &unjudged) {
            (Exit::Clean, None) => Tone::Good,
            (Exit::Failed, _) => Tone::Bad,
            _ => Tone::Unsure,
        },
        warnings: unjudged.into_iter().chain(diff_text::same_code(diff)).collect(),
        before: vec![Table::new("What changed in the environment", &[], context.into_iter().map(|line| vec![line]))],
        after: vec![Table::new("The runs", &["", "old", "new"], runs)],
        columns: &["change", "sweep", "was", "is", "differed", "differ"],
        sweeps: lines.into_iter().map(|(_, line)| line).collect(),
        nights: Vec::new(),
    };
    Ok(page.render())
}

/// A sweep that did not change needs no comparison.
fn sweep_line(sweep: &SweepDiff, comparison: Option<&Comparison>, sharers: usize) -> SweepLine {
    let label = sweep.label;
    let status = |side: Option<&SweepResult>| side.map(|side| Badge::from(side.status()));
    let differing = |side: Option<&SweepResult>| {
        side.filter(|side| side.status().is_judged()).map(|side| side.findings.tally.counts.differing)
    };
    let changes = comparison.map_or(&[][..], |comparison| &comparison.changes);
    let mut ranked: Vec<&Change> = changes.iter().collect();
    ranked.sort_by_cached_key(|change| Reverse(change.rank()));
    let worst = ranked.iter().find_map(|change| change.input()).map(InputChange::latest);
    let renamed = sweep.old.map(|old| &old.label.sweep).filter(|&name| *name != label.sweep);
    SweepLine {
        badge: match sweep.changes.gravest {
            None => Badge { text: "unchanged".into(), tone: Tone::Plain },
            Some(kind) if sweep.is_regression() => Badge { text: kind.to_string(), tone: Tone::Bad },
            Some(kind) if kind.is_for_the_worse() => Badge { text: "let through".into(), tone: Tone::Mild },
            Some(kind) => Badge { text: kind.to_string(), tone: Tone::Good },
        },
        cells: json!([label.sweep, status(sweep.old), status(sweep.new), differing(sweep.old), differing(sweep.new)]),
        remark: match sweep.new {
            Some(new) if !sweep.is_changed() => new.reason().into(),
            _ => diff_text::summary(sweep),
        },
        notes: (renamed.map(|name| format!("compared with {name}")).into_iter())
            .chain(sweep.setup.iter().map(ToString::to_string))
            .collect(),
        chart: comparison
            .and_then(|comparison| map(label, comparison, sharers))
            .or_else(|| scatter(label, changes, worst?, sharers)),
        tables: tables(label, ranked, sharers),
        replay: worst.map(|row| label.replay_of(row)).unwrap_or_default(),
        setup: setup(label),
    }
}

fn tables(label: &Label, ranked: Vec<&Change>, sharers: usize) -> Vec<Table> {
    let listed = shortlist(ranked, sharers, |change| (change.kind, change.input().is_some()));
    let inputs = listed.iter().filter_map(|change| {
        let input = change.input()?;
        Some(vec![
            change.kind.to_string(),
            input.latest().describe_place(label.signature),
            diff_text::result(label, input.old.as_ref()),
            diff_text::result(label, input.new.as_ref()),
            input.latest().describe_want(label.signature),
        ])
    });
    let ranges = listed.iter().filter_map(|change| {
        let range = change.range()?;
        Some(vec![
            change.kind.to_string(),
            format!("{:#x}..{:#x}", range.inputs.start(), range.inputs.end()),
            HumanCount(range.old_differing).to_string(),
            HumanCount(range.new_differing).to_string(),
        ])
    });
    vec![
        Table::new("The largest changes", &["change", "input", "was", "is", "want"], inputs),
        Table::new("The worst ranges whose digest changed", &["change", "inputs", "differed", "differ"], ranges),
    ]
}

fn scatter(label: &Label, changes: &[Change], worst: &Mismatch, sharers: usize) -> Option<Chart> {
    const SERIES: &[Series] = &[("was", Tone::Plain), ("improved", Tone::Good), ("not better", Tone::Bad)];
    let mut points = Vec::new();
    let mut ringed = None;
    for change in changes {
        let Some(input) = change.input() else { continue };
        let row = input.latest();
        let point = |side: Option<&Mismatch>, series| Point {
            a: row.operands[0],
            ulp: side.map_or(0.0, |row| row.verdict.ulp),
            series,
        };
        let now = point(input.new.as_ref(), 1 + usize::from(change.kind.is_for_the_worse()));
        points.extend([point(input.old.as_ref(), 0), now]);
        ringed = ringed.or((row.input == worst.input).then_some(now));
    }
    let caption = "Only inputs that are known to have changed are drawn. A result that matches the reference is at 0.";
    chart::scatter(label, SERIES, points, ringed?, sharers, caption)
}

fn map(label: &Label, comparison: &Comparison, sharers: usize) -> Option<Chart> {
    const SERIES: &[Series] =
        &[("improved", Tone::Good), ("a change at this a, for some b", Tone::Unsure), ("not better", Tone::Bad)];
    let [improved, somewhere, regressed] = [0, 1, 2].map(Some);
    if comparison.changes.iter().all(Change::is_of_whole_sweep) {
        return None;
    }
    let mut grid = Grid::<Option<usize>>::new(label, sharers)?;
    let mark = |cell: &mut Option<usize>, series| *cell = (*cell).max(series);
    let old = &comparison.old.as_ref()?.findings.tally.regions;
    let new = &comparison.new.as_ref()?.findings.tally.regions;
    for corner in old.keys().chain(new.keys()) {
        let [was, is] = [old, new].map(|regions| regions.get(corner).copied().unwrap_or_default());
        if is.differing > was.differing || is.failing > was.failing {
            mark(grid.at(corner.a, corner.b), regressed);
        } else if is.differing < was.differing {
            mark(grid.at(corner.a, corner.b), improved);
        }
    }
    for change in &comparison.changes {
        if let Some(input) = change.input() {
            let [a, b, ..] = input.latest().operands;
            mark(grid.at(a, b), if change.kind.is_for_the_worse() { regressed } else { improved });
        } else if let Some(range) = change.range()
            && change.kind.is_for_the_worse()
        {
            grid.columns(&range.inputs).for_each(|cell| mark(cell, somewhere));
        }
    }
    let caption = format!(
        "A cell is {} pairs, and shows the worst that happened among them. Where the reports kept too few rows, \
         counts place a change in a cell, and digests only in a column.",
        HumanCount(grid.inputs_in_cell())
    );
    Some(grid.chart(SERIES, |&cell| cell, caption))
}
