//! The page of a nightly folder: its nights, and each sweep's history.

use std::cmp::Reverse;

use indicatif::HumanCount;
use serde::Serialize;
use serde_json::json;

use super::{Badge, Page, SweepLine, Table, Tone};
use crate::diff::{History, Night, Record};
use crate::report::Status;

/// One line of the table of nights.
#[derive(Serialize)]
pub(super) struct NightLine {
    folder: String,
    badge: Badge,
    remark: String,
    /// The script makes a link to each.
    pages: Vec<&'static str>,
}

pub fn index_page(history: &History) -> String {
    let changes: Vec<Vec<usize>> = history.sweeps.values().map(|records| history.changes(records)).collect();
    let night_line = |place: usize| {
        let changed = changes.iter().filter(|nights| nights.contains(&place)).count();
        night_line(history, place, changed)
    };
    let nights: Vec<NightLine> = (0..history.nights.len()).rev().map(night_line).collect();
    let mut sweeps: Vec<_> = history.sweeps.iter().zip(&changes).collect();
    sweeps
        .sort_by_key(|((_, records), changes)| (Reverse(changes.last()), latest(records).map(|record| record.status)));
    let page = Page {
        headline: match nights.first() {
            Some(latest) => format!("{} night(s); the latest: {}", nights.len(), latest.badge.text),
            None => "no nights yet".into(),
        },
        tone: nights.first().map_or(Tone::Plain, |latest| latest.badge.tone),
        warnings: (history.left_out > 0)
            .then(|| format!("{} earlier nights are left out.", history.left_out))
            .into_iter()
            .collect(),
        before: Vec::new(),
        after: Vec::new(),
        columns: &["latest", "sweep", "history", "last changed", "differing", "failing"],
        sweeps: sweeps
            .into_iter()
            .map(|((name, records), changes)| sweep_line(history, name, records, changes))
            .collect(),
        nights,
    };
    page.render()
}

fn latest(records: &[Option<Record>]) -> Option<Record> {
    *records.last()?
}

fn night_line(history: &History, place: usize, changed: usize) -> NightLine {
    let Night { name, run, regressed, is_baseline, pages } = &history.nights[place];
    let count = |status| {
        history.sweeps.values().filter(|records| records[place].is_some_and(|own| own.status == status)).count()
    };
    let badge = |text: &str, tone| Badge { text: text.into(), tone };
    let mut remarks = vec![format!("{} sweeps fail, {changed} changed", count(Status::Fail))];
    remarks.extend(is_baseline.then(|| "the baseline".into()));
    NightLine {
        folder: name.clone(),
        badge: match (run, regressed) {
            (Err(_), _) => badge("unreadable", Tone::Unsure),
            (Ok(run), _) if !run.complete => badge("unfinished", Tone::Bad),
            _ if count(Status::Error) > 0 => badge("error", Tone::Bad),
            (_, Some(true)) => badge("regression", Tone::Bad),
            (_, Some(false)) => badge("no regression", Tone::Good),
            (_, None) if count(Status::Fail) > 0 => badge("fail", Tone::Bad),
            (_, None) => badge("not compared", Tone::Plain),
        },
        remark: run.as_ref().map_or_else(ToString::to_string, |_| remarks.join("; ")),
        pages: pages.clone(),
    }
}

fn sweep_line(history: &History, name: &str, records: &[Option<Record>], changes: &[usize]) -> SweepLine {
    let night = |place: usize| history.nights[place].name.clone();
    let strip: Vec<_> = records.iter().map(|record| record.map(|record| Tone::from(record.status))).collect();
    let row = |place: usize| match records[place] {
        None => vec![night(place), "absent".into()],
        Some(Record { status, differing, failing, .. }) => {
            vec![night(place), status.to_string(), HumanCount(differing).to_string(), HumanCount(failing).to_string()]
        }
    };
    let shown = changes.iter().rev().copied().chain((!changes.is_empty()).then_some(0));
    let judged = latest(records).filter(|record| record.status.is_judged());
    SweepLine {
        badge: latest(records)
            .map_or(Badge { text: "absent".into(), tone: Tone::Plain }, |record| record.status.into()),
        cells: json!([
            name,
            {"strip": strip, "changes": changes},
            changes.last().map(|&place| night(place)),
            judged.map(|record| record.differing),
            judged.map(|record| record.failing),
        ]),
        remark: String::new(),
        notes: changes.is_empty().then(|| "It has not changed in these nights.".into()).into_iter().collect(),
        chart: None,
        tables: vec![Table::new(
            "Each change, and the first night",
            &["night", "status", "differing", "failing"],
            shown.map(row),
        )],
        replay: String::new(),
        setup: String::new(),
    }
}
