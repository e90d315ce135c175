//! A diff as text: what changed in the environment first, then regressions, then improvements.

use indicatif::HumanCount;

use super::listing::{Item, Listing};
use super::text;
use crate::Exit;
use crate::diff::{Change, ChangeKind, Diff, Gate, Scope, SweepDiff};
use crate::report::{Label, Setting, SettingChange, SweepResult};
use crate::sweep::Mismatch;

const TAG_WIDTH: usize = 10;

pub fn table(diff: &Diff) -> String {
    table_with(diff, Vec::new())
}

/// The table, with further items after those of the sweeps.
pub fn table_with(diff: &Diff, further: Vec<Item>) -> String {
    let context = context(diff);
    let mut lines = vec![format!("environment: {}", if context.is_empty() { "the same" } else { "changed" })];
    lines.extend(context.iter().map(|line| format!("  {line}")));
    let listing =
        Listing { headline: headline(diff), items: changed_sweeps(diff).chain(further).chain(note(diff)).collect() };
    lines.push(listing.text(TAG_WIDTH));
    lines.join("\n")
}

pub fn listing(diff: &Diff) -> Listing {
    let environment = Item { tag: "environment".into(), name: String::new(), lines: context(diff) };
    let environment = Some(environment).filter(|item| !item.lines.is_empty());
    Listing {
        headline: headline(diff),
        items: note(diff).into_iter().chain(environment).chain(changed_sweeps(diff)).collect(),
    }
}

fn note(diff: &Diff) -> Option<Item> {
    same_code(diff).map(|line| Item { tag: "note".into(), name: String::new(), lines: vec![line] })
}

/// Says so if both runs ran the same code of the user's, since such a comparison cannot show what a change did.
pub fn same_code(diff: &Diff) -> Option<String> {
    let (same, others): (Vec<&SweepDiff>, Vec<_>) = diff.own_sweeps().partition(|sweep| sweep.ran_the_same_code());
    let first = &same.first()?.label.sweep;
    let sweeps = match same.len() {
        _ if others.is_empty() => "every sweep of your own subjects".into(),
        1 => first.clone(),
        count => format!("{first} and {} more", count - 1),
    };
    Some(format!("both runs ran the same code: the code hashes are equal in {sweeps}"))
}

fn changed_sweeps(diff: &Diff) -> impl Iterator<Item = Item> {
    let item = |sweep: &SweepDiff| Item {
        tag: direction(sweep).into(),
        name: sweep.label.sweep.clone(),
        lines: details(sweep),
    };
    diff.worst_first().into_iter().map(item)
}

/// A sweep is `changed` if not all of its changes are for the better, and the gate lets them through.
pub fn direction(sweep: &SweepDiff) -> &'static str {
    match sweep.changes.gravest {
        None => "unchanged",
        Some(_) if sweep.is_regression() => "regression",
        Some(kind) if kind.is_for_the_worse() => "changed",
        Some(ChangeKind::Incomparable) => "unknown",
        Some(ChangeKind::Resampled) => "resampled",
        Some(_) => "improved",
    }
}

/// The summary of a sweep's changes, and then the worst of them.
pub fn details(sweep: &SweepDiff) -> Vec<String> {
    [summary(sweep)].into_iter().chain(sweep.changes.examples.iter().map(|example| describe(sweep, example))).collect()
}

pub fn headline(diff: &Diff) -> String {
    let regressed = diff.regressions();
    let changed = diff.changed().count();
    let verdict = match diff.exit() {
        Exit::Clean => "NO REGRESSION",
        Exit::Failed => "REGRESSION",
        _ => "CANNOT TELL",
    };
    let is_uncompared =
        |sweep: &&SweepDiff| matches!(sweep.changes.gravest, Some(ChangeKind::Incomparable | ChangeKind::Resampled));
    let uncompared = diff.changed().filter(is_uncompared).count();
    let biased = diff.changed().filter(is_uncompared).filter(|sweep| sweep.label.is_of_frequencies()).count();
    let part = |count: usize, why: &str| if count > 0 { format!(", {count} {why}") } else { String::new() };
    let why_uncompared = part(uncompared - biased, "tried other inputs") + &part(biased, "biased in both runs");
    let sweeps = if regressed == 1 { "sweep" } else { "sweeps" };
    let others = match diff.gate {
        Gate::Changes => "improved or added",
        Gate::Failures => "changed with no new failure or greater error",
    };
    format!(
        "{verdict}: {regressed} {sweeps} regressed, {} {others}{why_uncompared}, {} unchanged",
        changed - regressed - uncompared,
        diff.sweeps.len() - changed
    )
}

/// A change of setup in words, and the names of the sweeps that share it.
struct SharedChange<'a> {
    text: String,
    sweeps: Vec<&'a str>,
}

/// Says what changed in the environment and in how sweeps ran. A change that several sweeps share is one line.
pub fn context(diff: &Diff) -> Vec<String> {
    let mut shared: Vec<SharedChange> = Vec::new();
    for sweep in &diff.sweeps {
        for change in &sweep.setup {
            let text = match change.setting {
                Setting::CodeHash => "code hash changed".into(),
                _ => change.to_string(),
            };
            match shared.iter_mut().find(|earlier| earlier.text == text) {
                Some(earlier) => earlier.sweeps.push(&sweep.label.sweep),
                None => shared.push(SharedChange { text, sweeps: vec![&sweep.label.sweep] }),
            }
        }
    }
    let of_sweeps = shared.into_iter().map(|SharedChange { text, sweeps }| match sweeps[..] {
        [only] => format!("{text} (in {only})"),
        _ => format!("{text} (in {} sweeps)", sweeps.len()),
    });
    diff.environment.iter().map(SettingChange::to_string).chain(of_sweeps).collect()
}

/// Counts a sweep's changes by kind.
pub fn summary(sweep: &SweepDiff) -> String {
    let changes = &sweep.changes;
    let mut parts: Vec<String> = changes.whole.iter().map(|change| describe(sweep, change)).collect();
    parts.extend(changes.input_counts.iter().map(|(kind, &count)| format!("{} {kind}", HumanCount(count))));
    if !changes.ranges.is_empty() {
        parts.push(format!("changes in {} range(s) of inputs", changes.ranges.len()));
    }
    parts.join(", ")
}

fn describe(sweep: &SweepDiff, Change { kind, scope, regresses }: &Change) -> String {
    let label = sweep.label;
    match scope {
        Scope::Sweep if *kind == ChangeKind::Worse => {
            format!(
                "a greater maximum error of one kind, or more large errors (was {}; is {})",
                state(sweep.old),
                state(sweep.new)
            )
        }
        Scope::Sweep if *kind == ChangeKind::Incomparable && sweep.label.is_of_frequencies() => {
            "it was biased in both runs, and they cannot show whether that grew; allow a known bias with --random-bits"
                .into()
        }
        Scope::Sweep if *kind == ChangeKind::Incomparable => format!(
            "it fails on other inputs than the old run tried, so its fault may be an old one; record a new baseline (was {}; is {})",
            state(sweep.old),
            state(sweep.new)
        ),
        Scope::Sweep if *kind == ChangeKind::Resampled => format!(
            "the runs tried different inputs, so only their verdicts were compared (was {}; is {})",
            state(sweep.old),
            state(sweep.new)
        ),
        Scope::Sweep => format!("{kind} (was {}; is {})", state(sweep.old), state(sweep.new)),
        Scope::Input(input) => {
            let place = input.latest().describe_place(label.signature);
            let old = result(label, input.old.as_ref());
            let new = result(label, input.new.as_ref());
            let want = input.latest().describe_want(label.signature);
            format!("{kind}: {place}: was {old}, is {new}, want {want}")
        }
        Scope::Range(range) => {
            let first = range.inputs.start();
            let last = range.inputs.end();
            let old = HumanCount(range.old_differing);
            let new = HumanCount(range.new_differing);
            let failing =
                format!("{} failed and {} fail", HumanCount(range.old_failing), HumanCount(range.new_failing));
            let remark = match kind {
                ChangeKind::Unproven => format!("; {failing}, and too few rows were kept to rule out a new failure"),
                ChangeKind::New if *regresses && range.new_failing > 0 => {
                    format!("; {failing}, some for the first time")
                }
                _ if range.old_failing + range.new_failing > 0 => format!("; {failing}"),
                _ => String::new(),
            };
            format!("{kind}: inputs {first:#x}..{last:#x}, where {old} differed and {new} differ{remark}")
        }
    }
}

fn state(side: Option<&SweepResult>) -> String {
    side.map_or("absent".into(), text::state)
}

/// Says what one run gave for an input. It has no row if that was right.
pub(super) fn result(label: &Label, side: Option<&Mismatch>) -> String {
    side.map_or("right".into(), |row| row.describe_got(label.signature))
}
