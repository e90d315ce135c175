//! Compares one sweep of the old run with its partner in the new one.

use super::{Change, ChangeKind, Gate, Scope, growth, inputs};
use crate::report::{Label, Setting, SettingChange, Status, SweepResult};

/// Lists the changes to the whole sweep, if any, and then those of its inputs in rising order.
pub fn compare(label: &Label, old: Option<&SweepResult>, new: Option<&SweepResult>, gate: Gate) -> Vec<Change> {
    let of_whole = |kind: ChangeKind| Change { kind, scope: Scope::Sweep, regresses: kind.is_for_the_worse() };
    let mut changes: Vec<Change> = status_change(old, new).map(of_whole).into_iter().collect();
    // A formula that leaves some inputs undecided has still judged the rest.
    let judged = |sweep: &&SweepResult| sweep.status().is_judged() || sweep.stop.is_none() && label.signature.is_some();
    if let (Some(old), Some(new)) = (old.filter(judged), new.filter(judged)) {
        if old.label.input_set != new.label.input_set {
            changes.push(of_whole(change_of_verdict(old, new)));
            return changes;
        }
        // The rows of a bias are random counts of whichever group was the worst, so they cannot show whether it grew.
        if label.is_of_frequencies() && [old, new].iter().all(|sweep| sweep.status() == Status::Fail) {
            changes.push(of_whole(ChangeKind::Incomparable));
            return changes;
        }
        // Fewer checks is lost coverage, and with more, the old ones' numbers may have moved.
        if new.findings.tally.counts.settled() < old.findings.tally.counts.settled() {
            changes.insert(0, of_whole(ChangeKind::Vanished));
        }
        // A sound product has no differences, so nothing else would show that its adder has changed.
        if old.findings.accumulation != new.findings.accumulation {
            changes.push(Change { regresses: gate == Gate::Changes, ..of_whole(ChangeKind::Changed) });
        }
        if gate == Gate::Failures && growth::has_greater_error(label, &old.findings.tally, &new.findings.tally) {
            changes.push(of_whole(ChangeKind::Worse));
        }
        changes.extend(inputs::compare(label, &old.findings.tally, &new.findings.tally, gate));
    }
    changes
}

/// All that can be said of two sweeps that tried different inputs.
fn change_of_verdict(old: &SweepResult, new: &SweepResult) -> ChangeKind {
    match [old, new].map(|sweep| sweep.status() == Status::Fail) {
        // The same code cannot have regressed. The old inputs only missed its fault.
        [false, true] if !new.ran_the_code_of(old) => ChangeKind::New,
        [_, true] => ChangeKind::Incomparable,
        [_, false] => ChangeKind::Resampled,
    }
}

fn status_change(old: Option<&SweepResult>, new: Option<&SweepResult>) -> Option<ChangeKind> {
    let was = old.map(SweepResult::status);
    let is = new.map(SweepResult::status);
    match is {
        None if was == Some(Status::Skipped) => None,
        None => Some(ChangeKind::Vanished),
        // An error proves nothing about today's results, even if yesterday had the same one.
        Some(Status::Error) => Some(ChangeKind::Error),
        // The same holds for inputs that were not judged.
        _ if new.is_some_and(SweepResult::has_gap) => Some(ChangeKind::Undecided),
        Some(Status::Skipped | Status::Inconclusive) if was.is_none_or(|was| was == Status::Skipped) || was == is => {
            None
        }
        Some(Status::Skipped) => Some(ChangeKind::Skipped),
        Some(Status::Inconclusive) => Some(ChangeKind::Inconclusive),
        _ if was.is_some_and(Status::is_judged) => None,
        Some(Status::Fail) => Some(ChangeKind::New),
        _ => Some(ChangeKind::Added),
    }
}

pub fn setup_changes(old: &SweepResult, new: &SweepResult) -> Vec<SettingChange> {
    let settings = |sweep: &SweepResult| {
        let label = &sweep.label;
        [
            (Setting::Subject, label.subject.clone()),
            (Setting::Reference, label.reference.to_string()),
            (Setting::Flags, label.flags.clone()),
            (Setting::Launch, label.launch.clone()),
            (Setting::Tolerance, label.rule().tolerance.to_string()),
            (Setting::Rule, label.rule().options().join(" ")),
            (Setting::Inputs, label.planned.to_string()),
            (Setting::InputSet, label.input_set.clone()),
            (Setting::CodeHash, sweep.code_hash.clone()),
            (Setting::Accumulation, sweep.findings.accumulation.clone()),
        ]
    };
    let mut changes = SettingChange::between(old.findings.version_settings(), new.findings.version_settings());
    // A sweep that did not run, or that an earlier release ran, has recorded no versions.
    changes.retain(|_| !old.findings.versions.is_empty() && !new.findings.versions.is_empty());
    changes.extend(SettingChange::between(settings(old), settings(new)));
    changes
}
