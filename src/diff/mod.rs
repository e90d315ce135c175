//! What changed between two runs. `docs/diff.md` has the rules.

mod inputs;
mod pairing;
mod rows;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::report::{Difference, Label, Report, Run, Status, SweepResult};
use crate::sweep::Mismatch;
use crate::{Error, Exit, Result};

pub struct Diff<'a> {
    pub old: &'a Run,
    pub new: &'a Run,
    pub environment: Vec<Difference>,
    /// Every sweep of either run, changed or not.
    pub sweeps: Vec<SweepDiff<'a>>,
}

/// One sweep in both runs, or in only one.
pub struct SweepDiff<'a> {
    /// The new run's label, if it has the sweep.
    pub label: &'a Label,
    pub old: Option<&'a SweepResult>,
    pub new: Option<&'a SweepResult>,
    /// What differs in how it ran: flags, subject, tolerance, code.
    pub setup: Vec<Difference>,
    /// The whole sweep's change, if any, and then those of its inputs in rising order.
    pub changes: Vec<Change<'a>>,
}

pub struct Change<'a> {
    pub kind: Kind,
    pub scope: Scope<'a>,
}

/// From the worst to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Vanished,
    Error,
    Skipped,
    Inconclusive,
    /// Some inputs were not judged, so a fault could hide among them.
    Undecided,
    New,
    Worse,
    /// Different, and neither plainly worse nor plainly better.
    Changed,
    /// A sweep that has a verdict now and had none, and does not fail.
    Added,
    Better,
    Fixed,
}

impl Kind {
    pub fn is_regression(self) -> bool {
        self <= Self::Changed
    }
}

pub enum Scope<'a> {
    Sweep,
    /// A side is `None` where the input matched its reference.
    Input {
        old: Option<&'a Mismatch>,
        new: Option<&'a Mismatch>,
    },
    /// Tiles whose digests differ, where rows were cut; with their counts of differing inputs.
    Range {
        inputs: RangeInclusive<u64>,
        old_differing: u64,
        new_differing: u64,
    },
}

impl<'a> Diff<'a> {
    /// Both reports must be complete.
    pub fn new(old: &'a Report, new: &'a Report) -> Result<Self> {
        let share = |run: &Run| (run.shard, run.shards, (run.shards > 1).then(|| run.plan_hash.clone()));
        if share(&old.run) != share(&new.run) {
            return Err(Error::Unfinished(
                "a shard covers only part of its run; `merge` the shards, and diff that".into(),
            ));
        }
        let mut environment = old.run.environment.differences(&new.run.environment);
        environment.retain(|difference| difference.what != "CPU features");
        Ok(Self { old: &old.run, new: &new.run, environment, sweeps: pairing::pair(&old.sweeps, &new.sweeps) })
    }

    pub fn changed(&self) -> impl Iterator<Item = &SweepDiff<'a>> {
        self.sweeps.iter().filter(|sweep| !sweep.changes.is_empty())
    }

    pub fn regressions(&self) -> usize {
        self.sweeps.iter().filter(|sweep| sweep.is_regression()).count()
    }

    pub fn exit(&self) -> Exit {
        if self.regressions() > 0 { Exit::Failed } else { Exit::Clean }
    }
}

impl<'a> SweepDiff<'a> {
    fn new(label: &'a Label, old: Option<&'a SweepResult>, new: Option<&'a SweepResult>) -> Self {
        let was = old.map(SweepResult::status);
        let is = new.map(SweepResult::status);
        // A formula that leaves some inputs undecided has still judged the rest.
        let judged = |sweep: &SweepResult| sweep.status().is_judged() || sweep.stop.is_none() && label.arity() > 0;
        let whole = match is {
            None if was == Some(Status::Skipped) => None,
            None => Some(Kind::Vanished),
            // An error proves nothing about today's results, even if yesterday had the same one.
            Some(Status::Error) => Some(Kind::Error),
            // The same holds for inputs that were not judged.
            _ if new.is_some_and(|new| new.findings.tally.counts.undecided > 0) => Some(Kind::Undecided),
            Some(Status::Skipped | Status::Inconclusive)
                if was.is_none_or(|was| was == Status::Skipped) || was == is =>
            {
                None
            }
            Some(Status::Skipped) => Some(Kind::Skipped),
            Some(Status::Inconclusive) => Some(Kind::Inconclusive),
            _ if was.is_some_and(Status::is_judged) => None,
            Some(Status::Fail) => Some(Kind::New),
            _ => Some(Kind::Added),
        };
        let mut changes: Vec<Change> = whole.map(|kind| Change { kind, scope: Scope::Sweep }).into_iter().collect();
        let mut setup = Vec::new();
        if let (Some(old), Some(new)) = (old, new) {
            if judged(old) && judged(new) {
                changes.extend(inputs::compare(label, &old.findings.tally, &new.findings.tally));
                // Fewer checks is lost coverage, and with more, the old ones' numbers may have moved.
                if new.findings.tally.counts.inputs < old.findings.tally.counts.inputs {
                    changes.insert(0, Change { kind: Kind::Vanished, scope: Scope::Sweep });
                }
            }
            setup = setup_differences(old, new);
        }
        Self { label, old, new, setup, changes }
    }

    pub fn is_regression(&self) -> bool {
        self.changes.iter().any(|change| change.kind.is_regression())
    }

    /// How many single inputs changed in each way.
    pub fn input_counts(&self) -> BTreeMap<Kind, u64> {
        let mut counts = BTreeMap::new();
        for change in self.changes.iter().filter(|change| matches!(change.scope, Scope::Input { .. })) {
            *counts.entry(change.kind).or_default() += 1;
        }
        counts
    }
}

fn setup_differences(old: &SweepResult, new: &SweepResult) -> Vec<Difference> {
    let fields = |sweep: &SweepResult| {
        let Label { subject, reference, flags, launch, planned, .. } = sweep.label.clone();
        [
            ("subject", subject),
            ("reference", reference.to_string()),
            ("flags", flags),
            ("launch", launch),
            ("tolerance", sweep.label.rule().tolerance.to_string()),
            ("rule", sweep.label.rule().options().join(" ")),
            ("inputs", planned.to_string()),
            ("code hash", sweep.code_hash.clone()),
        ]
    };
    let pairs = fields(old).into_iter().zip(fields(new)).filter(|(old, new)| old != new);
    pairs.map(|((what, old), (_, new))| Difference { what: what.into(), old, new }).collect()
}
