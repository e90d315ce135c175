//! A diff as text: what changed in the environment first, then regressions, then improvements.

use indicatif::HumanCount;

use super::text;
use crate::diff::{Change, Diff, Scope, SweepDiff};
use crate::report::{Label, Setting, SettingChange, SweepResult};
use crate::sweep::Mismatch;

pub fn table(diff: &Diff) -> String {
    let context = context(diff);
    let mut lines = vec![format!("environment: {}", if context.is_empty() { "the same" } else { "changed" })];
    lines.extend(context.iter().map(|line| format!("  {line}")));
    let regressed = diff.changed().filter(|sweep| sweep.is_regression());
    let improved = diff.changed().filter(|sweep| !sweep.is_regression());
    for sweep in regressed.chain(improved) {
        let direction = if sweep.is_regression() { "regression" } else { "improved" };
        lines.push(format!("{direction:<11}{}: {}", sweep.label.sweep, summary(sweep)));
        lines.extend(sweep.changes.examples.iter().map(|example| format!("{:<11}{}", "", describe(sweep, example))));
    }
    lines.push(format!("\n{}", headline(diff)));
    lines.join("\n")
}

pub fn headline(diff: &Diff) -> String {
    let regressed = diff.regressions();
    let changed = diff.changed().count();
    let verdict = if regressed > 0 { "REGRESSION" } else { "NO REGRESSION" };
    format!(
        "{verdict}: {regressed} sweeps regressed, {} improved or added, {} unchanged",
        changed - regressed,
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

fn describe(sweep: &SweepDiff, Change { kind, scope }: &Change) -> String {
    let label = sweep.label;
    match scope {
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
            format!("{kind}: inputs {first:#x}..{last:#x}, where {old} differed and {new} differ")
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
