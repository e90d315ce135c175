//! One change in a sweep, and the summary that a diff keeps of them all.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::sweep::Mismatch;

/// How many changes of a sweep its summary keeps as examples.
const EXAMPLES_KEPT: usize = 3;

#[derive(Clone)]
pub struct Change {
    pub kind: ChangeKind,
    pub scope: Scope,
}

/// The variants run from the worst to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ChangeKind {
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

impl ChangeKind {
    pub fn is_regression(self) -> bool {
        self <= Self::Changed
    }
}

/// What a change is to.
#[derive(Clone)]
pub enum Scope {
    Sweep,
    Input(InputChange),
    Range(RangeChange),
}

/// One input's row in each run. A side is `None` where the input matched its reference, which both never did.
#[derive(Clone)]
pub struct InputChange {
    pub old: Option<Mismatch>,
    pub new: Option<Mismatch>,
}

impl InputChange {
    /// The new row if there is one, and otherwise the old.
    pub fn latest(&self) -> &Mismatch {
        self.new.as_ref().or(self.old.as_ref()).expect("a changed input differs in one of the runs")
    }
}

/// Adjacent tiles whose digests changed, and whose rows cannot say at which inputs.
#[derive(Clone)]
pub struct RangeChange {
    pub inputs: RangeInclusive<u64>,
    pub old_differing: u64,
    pub new_differing: u64,
}

impl Change {
    pub fn input(&self) -> Option<&InputChange> {
        if let Scope::Input(input) = &self.scope { Some(input) } else { None }
    }

    pub fn range(&self) -> Option<&RangeChange> {
        if let Scope::Range(range) = &self.scope { Some(range) } else { None }
    }

    pub fn is_of_whole_sweep(&self) -> bool {
        matches!(self.scope, Scope::Sweep)
    }
}

/// A sweep's changes, in a size that does not grow with the number of inputs that changed.
pub struct ChangeSummary {
    /// The changes to the sweep as a whole.
    pub whole: Vec<Change>,
    /// How many single inputs changed in each way.
    pub input_counts: BTreeMap<ChangeKind, u64>,
    /// The changes to ranges, in rising order. There is at most one for each tile.
    pub ranges: Vec<Change>,
    /// The first few changes to inputs or ranges, with the gravest kind first.
    pub examples: Vec<Change>,
    /// The gravest kind of any change, or `None` if nothing changed.
    pub gravest: Option<ChangeKind>,
}

impl ChangeSummary {
    pub(super) fn of(changes: &[Change]) -> Self {
        let mut input_counts = BTreeMap::new();
        for change in changes.iter().filter(|change| change.input().is_some()) {
            *input_counts.entry(change.kind).or_default() += 1;
        }
        let mut parts: Vec<&Change> = changes.iter().filter(|change| !change.is_of_whole_sweep()).collect();
        parts.sort_by_key(|change| change.kind);
        Self {
            whole: changes.iter().filter(|change| change.is_of_whole_sweep()).cloned().collect(),
            input_counts,
            ranges: changes.iter().filter(|change| change.range().is_some()).cloned().collect(),
            examples: parts.into_iter().take(EXAMPLES_KEPT).cloned().collect(),
            gravest: changes.iter().map(|change| change.kind).min(),
        }
    }
}
