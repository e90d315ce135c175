//! A diff as text: what changed in the environment first, then regressions, then improvements.

use indicatif::HumanCount;

use super::text;
use crate::diff::{Change, Diff, Scope, SweepDiff};
use crate::report::{Difference, SweepResult};
use crate::sweep::Mismatch;

/// For each sweep.
const CHANGES_SHOWN: usize = 3;

pub fn table(diff: &Diff) -> String {
    let context = context(diff);
    let mut lines = vec![format!("environment: {}", if context.is_empty() { "the same" } else { "changed" })];
    lines.extend(context.iter().map(|line| format!("  {line}")));
    for regression in [true, false] {
        for sweep in diff.changed().filter(|sweep| sweep.is_regression() == regression) {
            lines.push(format!(
                "{:<11}{}: {}",
                if regression { "regression" } else { "improved" },
                sweep.label.sweep,
                summary(sweep)
            ));
            let mut parts: Vec<&Change> =
                sweep.changes.iter().filter(|change| !matches!(change.scope, Scope::Sweep)).collect();
            parts.sort_by_key(|change| change.kind);
            lines.extend(parts.iter().take(CHANGES_SHOWN).map(|part| format!("{:<11}{}", "", change(sweep, part))));
        }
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

/// What changed in the environment and in how sweeps ran. A change that several sweeps share is one line.
pub fn context(diff: &Diff) -> Vec<String> {
    let mut groups: Vec<(String, Vec<&str>)> = Vec::new();
    for sweep in &diff.sweeps {
        for difference in &sweep.setup {
            let text = if difference.what == "code hash" { "code hash changed".into() } else { difference.to_string() };
            match groups.iter_mut().find(|group| group.0 == text) {
                Some(group) => group.1.push(&sweep.label.sweep),
                None => groups.push((text, vec![&sweep.label.sweep])),
            }
        }
    }
    let grouped = groups.into_iter().map(|(text, sweeps)| match sweeps[..] {
        [only] => format!("{text} (in {only})"),
        _ => format!("{text} (in {} sweeps)", sweeps.len()),
    });
    diff.environment.iter().map(Difference::to_string).chain(grouped).collect()
}

/// A sweep's changes, counted by kind.
pub fn summary(sweep: &SweepDiff) -> String {
    let whole = sweep.changes.iter().filter(|part| matches!(part.scope, Scope::Sweep)).map(|part| change(sweep, part));
    let inputs = sweep.input_counts().into_iter().map(|(kind, count)| format!("{} {kind}", HumanCount(count)));
    let ranges = sweep.changes.iter().filter(|change| matches!(change.scope, Scope::Range { .. })).count();
    whole
        .chain(inputs)
        .chain((ranges > 0).then(|| format!("changes in {ranges} range(s) of inputs")))
        .collect::<Vec<_>>()
        .join(", ")
}

pub fn change(sweep: &SweepDiff, Change { kind, scope }: &Change) -> String {
    let label = sweep.label;
    match scope {
        Scope::Sweep => {
            let state = |side: Option<&SweepResult>| match side {
                None => "absent".into(),
                Some(side) if side.status().is_judged() => format!("{}: {}", side.status(), text::counts(side)),
                Some(side) => format!("{}: {}", side.status(), side.reason()),
            };
            format!("{kind} (was {}; is {})", state(sweep.old), state(sweep.new))
        }
        Scope::Input { old, new } => {
            let Some(row) = new.or(*old) else { return kind.to_string() };
            let result =
                |side: Option<&Mismatch>| side.map_or("right".into(), |side| side.describe_got(label.signature));
            let want = row.describe_want(label.signature);
            format!(
                "{kind}: {}: was {}, is {}, want {want}",
                row.describe_place(label.signature),
                result(*old),
                result(*new)
            )
        }
        Scope::Range { inputs, old_differing, new_differing } => {
            let first = inputs.start();
            let last = inputs.end();
            let old = HumanCount(*old_differing);
            let new = HumanCount(*new_differing);
            format!("{kind}: inputs {first:#x}..{last:#x}, where {old} differed and {new} differ")
        }
    }
}
