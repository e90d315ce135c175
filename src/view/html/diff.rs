//! The page of a diff.

use std::cmp::Reverse;

use indicatif::HumanCount;
use serde_json::json;

use super::chart::{self, Chart, Grid, Point, Series};
use super::{Badge, Entry, Page, Table, Tone, run_facts, setup, shortlist, unjudged_warning};
use crate::diff::{Change, Diff, Kind, Scope, SweepDiff};
use crate::report::SweepResult;
use crate::sweep::Mismatch;
use crate::view::diff_text;

pub fn diff_page(diff: &Diff) -> String {
    let mut sweeps: Vec<&SweepDiff> = diff.sweeps.iter().collect();
    sweeps.sort_by_cached_key(|sweep| (sweep.changes.is_empty(), gravest(sweep), sweep.new.map(SweepResult::status)));
    let sharers = diff.changed().count().max(1);
    let unjudged = unjudged_warning(sweeps.iter().filter_map(|sweep| Some(sweep.new?.status())));
    let context = diff_text::context(diff);
    let context = if context.is_empty() { vec!["nothing".into()] } else { context };
    let runs = run_facts(diff.old).into_iter().zip(run_facts(diff.new));
    let runs = runs.map(|((name, old), (_, new))| vec![name.into(), old, new]);
    let page = Page {
        headline: diff_text::headline(diff),
        tone: match (diff.regressions(), &unjudged) {
            (0, None) => Tone::Good,
            (0, Some(_)) => Tone::Unsure,
            _ => Tone::Bad,
        },
        warnings: unjudged.into_iter().collect(),
        before: vec![Table::new("What changed in the environment", &[], context.into_iter().map(|line| vec![line]))],
        after: vec![Table::new("The runs", &["", "old", "new"], runs.filter(|row| !row[1..].concat().is_empty()))],
        columns: &["change", "sweep", "was", "is", "differed", "differ"],
        sweeps: sweeps.into_iter().map(|sweep| entry(sweep, sharers)).collect(),
    };
    page.render()
}

fn gravest(sweep: &SweepDiff) -> Option<Kind> {
    sweep.changes.iter().map(|change| change.kind).min()
}

/// The rows of a change to one input: the old, the new, and the latest that there is.
fn rows<'a>(change: &Change<'a>) -> Option<(Option<&'a Mismatch>, Option<&'a Mismatch>, &'a Mismatch)> {
    let Scope::Input { old, new } = change.scope else { return None };
    Some((old, new, new.or(old)?))
}

fn entry(sweep: &SweepDiff, sharers: usize) -> Entry {
    let label = sweep.label;
    let sides = [sweep.old, sweep.new];
    let [was, is] = sides.map(|side| side.map(|side| Badge::from(side.status())));
    let [differed, differ] = sides
        .map(|side| side.filter(|side| side.status().is_judged()).map(|side| side.findings.tally.counts.differing));
    // Regressions first, and the largest errors first among them.
    let mut changes: Vec<&Change> = sweep.changes.iter().collect();
    changes.sort_by_key(|change| (!change.kind.is_regression(), Reverse(rows(change).map(|r| r.2.verdict.severity()))));
    let worst = changes.iter().find_map(|change| rows(change)).map(|(.., row)| row);
    let renamed = sweep.old.map(|old| &old.label.sweep).filter(|&name| *name != label.sweep);
    Entry {
        badge: match gravest(sweep) {
            None => Badge { text: "unchanged".into(), tone: Tone::Plain },
            Some(kind) => {
                Badge { text: kind.to_string(), tone: if kind.is_regression() { Tone::Bad } else { Tone::Good } }
            }
        },
        cells: json!([label.sweep, was, is, differed, differ]),
        remark: match sweep.new {
            Some(new) if sweep.changes.is_empty() => new.reason().into(),
            _ => diff_text::summary(sweep),
        },
        notes: (renamed.map(|name| format!("compared with {name}")).into_iter())
            .chain(sweep.setup.iter().map(ToString::to_string))
            .collect(),
        chart: map(sweep, sharers).or_else(|| scatter(sweep, worst?, sharers)),
        tables: tables(sweep, changes, sharers),
        replay: worst.map(|row| label.replay_of(row)).unwrap_or_default(),
        setup: setup(label),
    }
}

fn tables(sweep: &SweepDiff, changes: Vec<&Change>, sharers: usize) -> Vec<Table> {
    let label = sweep.label;
    let result = |side: Option<&Mismatch>| side.map_or("right".into(), |row| row.describe_got(label.signature));
    let listed = shortlist(changes, sharers, |change| (change.kind, rows(change).is_some()));
    let inputs = listed.iter().filter_map(|change| {
        let (old, new, row) = rows(change)?;
        let want = row.describe_want(label.signature);
        Some(vec![change.kind.to_string(), row.describe_place(label.signature), result(old), result(new), want])
    });
    let ranges = listed.iter().filter_map(|change| {
        let Scope::Range { inputs, old_differing, new_differing } = &change.scope else { return None };
        let [old, new] = [old_differing, new_differing].map(|count| HumanCount(*count).to_string());
        Some(vec![change.kind.to_string(), format!("{:#x}..{:#x}", inputs.start(), inputs.end()), old, new])
    });
    vec![
        Table::new("The largest changes", &["change", "input", "was", "is", "want"], inputs),
        Table::new("The first ranges whose digest changed", &["change", "inputs", "differed", "differ"], ranges),
    ]
}

fn scatter(sweep: &SweepDiff, worst: &Mismatch, sharers: usize) -> Option<Chart> {
    const SERIES: &[Series] = &[("was", Tone::Plain), ("improved", Tone::Good), ("regressed", Tone::Bad)];
    let mut points = Vec::new();
    let mut ringed = None;
    for change in &sweep.changes {
        let Some((old, new, row)) = rows(change) else { continue };
        let point = |side: Option<&Mismatch>, series| Point {
            a: row.operands[0],
            ulp: side.map_or(0.0, |row| row.verdict.ulp),
            series,
        };
        let now = point(new, 1 + usize::from(change.kind.is_regression()));
        points.extend([point(old, 0), now]);
        ringed = ringed.or((row.input == worst.input).then_some(now));
    }
    let caption = "Only inputs that are known to have changed are drawn. A result that matches the reference is at 0.";
    chart::scatter(sweep.label, SERIES, (points, ringed?), sharers, caption)
}

fn map(sweep: &SweepDiff, sharers: usize) -> Option<Chart> {
    const SERIES: &[Series] =
        &[("improved", Tone::Good), ("a change at this a, for some b", Tone::Unsure), ("regressed", Tone::Bad)];
    let [improved, somewhere, regressed] = [0, 1, 2].map(Some);
    sweep.changes.iter().find(|change| !matches!(change.scope, Scope::Sweep))?;
    let mut grid = Grid::<Option<usize>>::new(sweep.label, sharers)?;
    let mark = |cell: &mut Option<usize>, series| *cell = (*cell).max(series);
    let old = &sweep.old?.findings.tally.regions;
    let new = &sweep.new?.findings.tally.regions;
    for corner in old.keys().chain(new.keys()) {
        let [was, is] = [old, new].map(|regions| regions.get(corner).copied().unwrap_or_default());
        if is.differing > was.differing || is.failing > was.failing {
            mark(grid.at(corner.a, corner.b), regressed);
        } else if is.differing < was.differing {
            mark(grid.at(corner.a, corner.b), improved);
        }
    }
    for change in &sweep.changes {
        if let Some((.., Mismatch { operands: [a, b, _], .. })) = rows(change) {
            mark(grid.at(*a, *b), if change.kind.is_regression() { regressed } else { improved });
        } else if let Scope::Range { inputs, .. } = &change.scope
            && change.kind.is_regression()
        {
            grid.columns(inputs).for_each(|cell| mark(cell, somewhere));
        }
    }
    let caption = format!(
        "A cell is {} pairs, and shows the worst that happened among them. Where the reports kept too few rows, \
         counts place a change in a cell, and digests only in a column.",
        HumanCount(grid.inputs_in_cell())
    );
    Some(grid.chart(SERIES, |&cell| cell, caption))
}
