//! What changed between two runs. `docs/diff.md` has the rules.
//!
//! A [`Diff`] keeps only a summary of each sweep's changes. [`Diff::comparison`] lists them all, one sweep at a time.

mod change;
mod gate;
mod growth;
mod inputs;
mod nights;
mod pairing;
mod rows;
mod sweep;

use std::borrow::Cow;
use std::cmp::Reverse;

pub use change::{Change, ChangeKind, ChangeSummary, InputChange, RangeChange, Rank, Scope};
pub use gate::Gate;
pub use nights::{History, Night, Nights, Record};
use pairing::Pair;

use crate::report::{Label, ReportSource, Run, Setting, SettingChange, SweepResult};
use crate::{Error, Exit, Result};

pub struct Diff<'a> {
    old: &'a dyn ReportSource,
    new: &'a dyn ReportSource,
    pub gate: Gate,
    pub environment: Vec<SettingChange>,
    /// Every sweep of either run, changed or not.
    pub sweeps: Vec<SweepDiff<'a>>,
}

/// One sweep in both runs, or in only one. Each side is [in outline](ReportSource::outline).
pub struct SweepDiff<'a> {
    /// The new run's label, if it has the sweep.
    pub label: &'a Label,
    pub old: Option<&'a SweepResult>,
    pub new: Option<&'a SweepResult>,
    /// What differs in how it ran: flags, subject, tolerance, code.
    pub setup: Vec<SettingChange>,
    pub changes: ChangeSummary,
    places: Pair<usize>,
}

/// Both sides of one sweep with all their rows, and every change between them.
pub struct Comparison<'a> {
    pub old: Option<Cow<'a, SweepResult>>,
    pub new: Option<Cow<'a, SweepResult>>,
    /// The whole sweep's changes, if any, and then those of its inputs in rising order.
    pub changes: Vec<Change>,
}

impl<'a> Diff<'a> {
    /// Both reports must be complete.
    pub fn new(old: &'a dyn ReportSource, new: &'a dyn ReportSource, gate: Gate) -> Result<Self> {
        let old_run = &old.outline().run;
        let new_run = &new.outline().run;
        if !cover_the_same_share(old_run, new_run) {
            return Err(Error::Unfinished(
                "a shard covers only part of its run; `merge` the shards, and diff that".into(),
            ));
        }
        let mut environment = old_run.environment.changes(&new_run.environment);
        environment.retain(|change| change.setting != Setting::CpuFeatures);
        let mut diff = Self { old, new, gate, environment, sweeps: Vec::new() };
        for places in pairing::pair(&old.outline().sweeps, &new.outline().sweeps) {
            let sweep = diff.summarise(places)?;
            diff.sweeps.push(sweep);
        }
        Ok(diff)
    }

    fn summarise(&self, places: Pair<usize>) -> Result<SweepDiff<'a>> {
        let old = places.old.map(|place| &self.old.outline().sweeps[place]);
        let new = places.new.map(|place| &self.new.outline().sweeps[place]);
        let label = &new.or(old).expect("a pair has at least one side").label;
        let setup = old.zip(new).map(|(old, new)| sweep::setup_changes(old, new)).unwrap_or_default();
        let changes = ChangeSummary::of(&self.compare(label, places)?.changes);
        Ok(SweepDiff { label, old, new, setup, changes, places })
    }

    /// Fetches the rows of one of this diff's sweeps, and compares them again.
    pub fn comparison(&self, sweep: &SweepDiff) -> Result<Comparison<'a>> {
        self.compare(sweep.label, sweep.places)
    }

    fn compare(&self, label: &Label, places: Pair<usize>) -> Result<Comparison<'a>> {
        let old = places.old.map(|place| self.old.whole_sweep(place)).transpose()?;
        let new = places.new.map(|place| self.new.whole_sweep(place)).transpose()?;
        let changes = sweep::compare(label, old.as_deref(), new.as_deref(), self.gate);
        Ok(Comparison { old, new, changes })
    }

    pub fn old_run(&self) -> &'a Run {
        &self.old.outline().run
    }

    pub fn new_run(&self) -> &'a Run {
        &self.new.outline().run
    }

    pub fn changed(&self) -> impl Iterator<Item = &SweepDiff<'a>> {
        self.sweeps.iter().filter(|sweep| sweep.is_changed())
    }

    /// The sweeps that changed, with the worst change first.
    pub fn worst_first(&self) -> Vec<&SweepDiff<'a>> {
        let mut sweeps: Vec<_> = self.changed().collect();
        sweeps.sort_by_key(|sweep| Reverse(sweep.changes.rank));
        sweeps
    }

    /// The sweeps of the user's own subjects that both runs have.
    pub fn own_sweeps(&self) -> impl Iterator<Item = &SweepDiff<'a>> {
        // Only such a subject is named `KIND:ARGUMENT`.
        self.sweeps
            .iter()
            .filter(|sweep| sweep.old.is_some() && sweep.new.is_some() && sweep.label.subject.contains(':'))
    }

    pub fn regressions(&self) -> usize {
        self.sweeps.iter().filter(|sweep| sweep.is_regression()).count()
    }

    pub fn exit(&self) -> Exit {
        match () {
            _ if self.regressions() > 0 => Exit::Failed,
            _ if self.sweeps.iter().any(SweepDiff::is_incomparable) => Exit::Unfinished,
            _ => Exit::Clean,
        }
    }
}

impl SweepDiff<'_> {
    pub fn is_changed(&self) -> bool {
        self.changes.gravest.is_some()
    }

    pub fn ran_the_same_code(&self) -> bool {
        self.old.zip(self.new).is_some_and(|(old, new)| new.ran_the_code_of(old))
    }

    pub fn is_incomparable(&self) -> bool {
        self.changes.gravest == Some(ChangeKind::Incomparable)
    }

    pub fn is_regression(&self) -> bool {
        self.changes.rank.is_some_and(|rank| rank.regresses)
    }
}

/// Whether both are whole runs, or both are the same shard of the same plan.
fn cover_the_same_share(old: &Run, new: &Run) -> bool {
    old.shard == new.shard && old.shards == new.shards && (old.shards <= 1 || old.plan_hash == new.plan_hash)
}
