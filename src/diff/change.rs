//! One change in a sweep, and the summary that a diff keeps of them all.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::sweep::{Mismatch, Severity};

/// How many changes of a sweep its summary keeps as examples.
const EXAMPLES_KEPT: usize = 3;

#[derive(Clone)]
pub struct Change {
    pub kind: ChangeKind,
    pub scope: Scope,
    /// Whether the gate fails for it.
    pub regresses: bool,
}

/// Orders changes from the best to the worst, by each field in turn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub regresses: bool,
    lost_verdict: bool,
    /// Whether it has an input that fails and did not.
    new_failure: bool,
    is_for_the_worse: bool,
    /// How wrong a single input is now, or was before it was fixed.
    severity: Option<Severity>,
    kind: Reverse<ChangeKind>,
    /// How many more inputs of a range differ.
    growth: u64,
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
    /// Some inputs of a range fail, and the reports cannot show that all of them did before.
    Unproven,
    /// Different, and neither plainly worse nor plainly better.
    Changed,
    /// A sweep fails on other inputs or random numbers than were tried before, and its fault may well be an old one.
    Incomparable,
    /// A sweep tried other inputs than before, and does not fail.
    Resampled,
    /// A sweep that has a verdict now and had none, and does not fail.
    Added,
    Better,
    Fixed,
}

impl ChangeKind {
    /// Whether it is not plainly for the better, which makes it a regression under the default gate.
    pub fn is_for_the_worse(self) -> bool {
        self <= Self::Changed
    }
}

/// What a change is to.
#[derive(Clone)]
pub enum Scope {
    Sweep,
    Input(Box<InputChange>),
    Range(RangeChange),
}

/// One input's row in each run. A side is `None` where the input matched its reference, which both never did.
#[derive(Clone)]
pub struct InputChange {
    pub old: Option<Mismatch>,
    pub new: Option<Mismatch>,
}

impl InputChange {
    /// Whether it fails, and with an infinity, a NaN or no result where it had something milder.
    pub fn became_graver(&self) -> bool {
        let both = self.old.as_ref().zip(self.new.as_ref());
        both.is_some_and(|(old, new)| new.verdict.fails() && new.verdict.size().gravity > old.verdict.size().gravity)
    }

    pub fn began_to_fail(&self) -> bool {
        let fails = |side: &Option<Mismatch>| side.as_ref().is_some_and(|row| row.verdict.fails());
        fails(&self.new) && !fails(&self.old)
    }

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
    pub old_failing: u64,
    pub new_failing: u64,
}

impl Change {
    pub fn rank(&self) -> Rank {
        Rank {
            regresses: self.regresses,
            lost_verdict: self.kind < ChangeKind::New,
            new_failure: match &self.scope {
                Scope::Sweep => self.kind == ChangeKind::New,
                Scope::Input(input) => input.began_to_fail(),
                Scope::Range(range) => range.new_failing > range.old_failing,
            },
            is_for_the_worse: self.kind.is_for_the_worse(),
            severity: self.input().map(|input| input.latest().verdict.severity()),
            kind: Reverse(self.kind),
            growth: self.range().map_or(0, |range| range.new_differing.saturating_sub(range.old_differing)),
        }
    }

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
    /// The worst few changes to inputs or ranges, with the worst first.
    pub examples: Vec<Change>,
    /// The gravest kind of any change, or `None` if nothing changed.
    pub gravest: Option<ChangeKind>,
    /// The rank of the worst change.
    pub rank: Option<Rank>,
}

impl ChangeSummary {
    pub(super) fn of(changes: &[Change]) -> Self {
        let mut input_counts = BTreeMap::new();
        for change in changes.iter().filter(|change| change.input().is_some()) {
            *input_counts.entry(change.kind).or_default() += 1;
        }
        let mut parts: Vec<&Change> = changes.iter().filter(|change| !change.is_of_whole_sweep()).collect();
        parts.sort_by_cached_key(|change| Reverse(change.rank()));
        Self {
            whole: changes.iter().filter(|change| change.is_of_whole_sweep()).cloned().collect(),
            input_counts,
            ranges: changes.iter().filter(|change| change.range().is_some()).cloned().collect(),
            examples: parts.into_iter().take(EXAMPLES_KEPT).cloned().collect(),
            gravest: changes.iter().map(|change| change.kind).min(),
            rank: changes.iter().map(Change::rank).max(),
        }
    }
}
