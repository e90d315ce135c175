//! Self-contained pages. A report, a diff and a nightly folder each become a [`Page`], which `page.js` draws. Users' text
//! travels only in that JSON, and the script sets it only as text.

mod axis;
mod chart;
mod diff;
mod index;
mod report;

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use chart::Chart;
pub use diff::diff_page;
pub use index::index_page;
pub use report::report_page;

use super::junit::spelled;
use crate::report::{Label, Run, Status};

/// How many inputs one sweep lists at most.
const LISTED_IN_SWEEP: usize = 12;
/// How many inputs all sweeps list together, besides the first of each kind.
const LISTED_IN_PAGE: usize = 3000;

#[derive(Serialize)]
struct Page {
    headline: String,
    tone: Tone,
    /// What the reader must know before trusting the headline.
    warnings: Vec<String>,
    /// The tables above the sweeps.
    before: Vec<Table>,
    /// The tables below the sweeps.
    after: Vec<Table>,
    /// The headings of the sweeps' table: one for the badge, and one for each cell.
    columns: &'static [&'static str],
    /// The worst sweep comes first.
    sweeps: Vec<SweepLine>,
    /// Only the index of a nightly folder has any. The latest comes first.
    nights: Vec<index::NightLine>,
}

/// A colour's meaning. Only what was verified may be `Good`.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Tone {
    Bad,
    Unsure,
    Waived,
    Mild,
    Good,
    Plain,
}

impl From<Status> for Tone {
    fn from(status: Status) -> Self {
        match status {
            Status::Fail | Status::Error => Self::Bad,
            Status::Inconclusive | Status::Skipped => Self::Unsure,
            Status::Waived => Self::Waived,
            Status::Within => Self::Mild,
            Status::Pass => Self::Good,
        }
    }
}

#[derive(Serialize)]
struct Badge {
    text: String,
    tone: Tone,
}

impl From<Status> for Badge {
    fn from(status: Status) -> Self {
        Self { text: status.to_string(), tone: status.into() }
    }
}

/// A sweep's line in the table, and what opens under it.
#[derive(Serialize)]
struct SweepLine {
    badge: Badge,
    /// An array of texts, numbers, badges and nulls. The first is the sweep's name.
    cells: serde_json::Value,
    /// This is shown under the name even while the line is closed.
    remark: String,
    /// Each note is a paragraph.
    notes: Vec<String>,
    chart: Option<Chart>,
    #[serde(serialize_with = "tables_with_rows")]
    tables: Vec<Table>,
    replay: String,
    setup: String,
}

#[derive(Serialize)]
struct Table {
    title: String,
    head: &'static [&'static str],
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A table that has no rows is not shown. One that has no head is a list of facts.
    fn new(title: impl Into<String>, head: &'static [&'static str], rows: impl Iterator<Item = Vec<String>>) -> Self {
        Self { title: title.into(), head, rows: rows.collect() }
    }
}

/// Leaves out the tables that would not be shown, which keeps a page of many sweeps small.
fn tables_with_rows<S: Serializer>(tables: &[Table], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(tables.iter().filter(|table| !table.rows.is_empty()))
}

impl Page {
    fn render(&self) -> String {
        // Without a `<`, nothing in the data can end its script element.
        let data = serde_json::json!(self).to_string().replace('<', r"\u003c");
        format!(
            include_str!("page.html"),
            headline = spelled(&self.headline).replace('&', "&amp;").replace('<', "&lt;"),
            style = include_str!("page.css"),
            data = data,
            charts = include_str!("charts.js"),
            script = include_str!("page.js"),
        )
    }
}

/// One line of the table that describes a run.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Fact {
    name: String,
    value: String,
}

fn run_facts(run: &Run) -> Vec<Fact> {
    let mut facts = vec![
        Fact { name: "run".into(), value: run.run_id.clone() },
        Fact { name: "began".into(), value: run.time.format("%Y-%m-%d %H:%M:%S UTC").to_string() },
        Fact { name: "command".into(), value: run.command.clone() },
    ];
    facts.extend(run.environment.settings().map(|(setting, value)| Fact { name: setting.to_string(), value }));
    facts
}

/// Says in a line what a sweep was held to.
fn setup(label: &Label) -> String {
    let reference = label.reference.to_string();
    let rule = label.rule().options().join(" ");
    let tolerance = if label.signature.is_some() { format!("{} ULP", label.rule().tolerance) } else { String::new() };
    let facts = [("reference", &reference), ("tolerance", &tolerance), ("rule", &rule), ("source", &label.source)];
    let given = facts.iter().filter(|(_, value)| !value.is_empty());
    given.map(|(name, value)| format!("{name}: {value}")).collect::<Vec<_>>().join(" · ")
}

fn unjudged_warning(statuses: impl Iterator<Item = Status>) -> Option<String> {
    let count = statuses.filter(|status| !status.is_judged()).count();
    (count > 0).then(|| format!("{count} sweep(s) reached no verdict, and prove nothing."))
}

/// Takes the first few of `sorted`, and always the first of each kind. `sharers` is how many sweeps share the page.
fn shortlist<T, K: Ord>(sorted: Vec<T>, sharers: usize, kind: impl Fn(&T) -> K) -> Vec<T> {
    let firsts: BTreeMap<K, usize> = sorted.iter().enumerate().rev().map(|(i, item)| (kind(item), i)).collect();
    let room = (LISTED_IN_PAGE / sharers.max(1)).min(LISTED_IN_SWEEP).saturating_sub(firsts.len());
    let listed = sorted.into_iter().enumerate().filter(|(i, item)| *i <= room || firsts[&kind(item)] == *i);
    listed.map(|(_, item)| item).collect()
}
