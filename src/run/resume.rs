//! Decides what an output folder still vouches for. A result is kept only if all that made it is known to be the same.

use std::fs;
use std::path::Path;

use rayon::prelude::*;

use super::Supervisor;
use super::journal::{self, Carried, Journal, State};
use crate::report::{Loaded, Report, Row, Run, SCHEMA_VERSION, Status, SweepResult};
use crate::{Error, Result};

pub enum Start {
    /// The folder's report is complete and still true, and no sweep of it is to be run again.
    Finished(Box<Report>),
    /// There is work to do, and the journal holds any that is done.
    Running(Box<Journal>),
}

/// `prepared` is the report of the run that was asked for, in which no sweep has finished.
pub fn start(folder: &Path, prepared: &Report, supervisor: &mut Supervisor) -> Result<Start> {
    let mut resuming = Resuming { folder, prepared, supervisor };
    let stored = folder.join(Run::FILE).exists().then(|| Report::read(folder)).transpose()?;
    if stored.as_ref().is_some_and(|stored| stored.run.schema_version < SCHEMA_VERSION) {
        return Err(resuming.refusal("an earlier ulpsweep wrote it, and did not record all the code that ran"));
    }
    if let Some(stored) = stored.filter(|stored| stored.run.complete) {
        return resuming.after_complete(stored);
    }
    let journal = match Journal::find(folder) {
        Some(journal) => {
            resuming.check(&journal.state, journal.results())?;
            journal
        }
        None if fs::read_dir(folder)?.flatten().any(|entry| entry.file_name() != journal::FOLDER) => {
            return Err(Error::bad_file(folder, "the folder is not empty, and holds no run that can be resumed"));
        }
        None => Journal::begin(folder, State::of(prepared), Carried::default())?,
    };
    Ok(Start::Running(journal.into()))
}

struct Resuming<'a, 'plan> {
    folder: &'a Path,
    prepared: &'a Report,
    supervisor: &'a mut Supervisor<'plan>,
}

impl Resuming<'_, '_> {
    fn after_complete(&mut self, stored: Report) -> Result<Start> {
        let has_verdict = |sweep: &SweepResult| sweep.stop.is_none();
        let mut state = State::of(&stored);
        self.check(&state, stored.sweeps.iter().filter(|sweep| has_verdict(sweep)))?;

        // A sweep that was skipped for something that the machine lacked has a code hash once that is there.
        let is_settled = |(then, now): (&SweepResult, &SweepResult)| match then.status() {
            Status::Error => false,
            Status::Skipped => then.code_hash == now.code_hash && self.supervisor.may_skip(now),
            _ => true,
        };
        if stored.sweeps.iter().zip(&self.prepared.sweeps).all(is_settled) {
            Journal::discard(self.folder);
            return Ok(Start::Finished(stored.into()));
        }

        let (kept, again): (Vec<_>, Vec<_>) = stored.sweeps.into_iter().partition(has_verdict);
        // A merged sweep may have stopped in one shard only. What the others waived cannot be taken out of the totals.
        let separable = again.iter().all(|sweep| sweep.findings.tally.counts.waived == 0);
        let carried = if separable { Carried { sweeps: kept, waivers: stored.waivers } } else { Carried::default() };
        state.run.complete = false;
        Ok(Start::Running(Journal::begin(self.folder, state, carried)?.into()))
    }

    /// Refuses to go on unless the plan, the machine and the code are those that gave `results`.
    fn check<'r>(&mut self, earlier: &State, results: impl Iterator<Item = &'r SweepResult>) -> Result<()> {
        let then = &earlier.run;
        let now = &self.prepared.run;
        if then.plan_hash != now.plan_hash || then.shard != now.shard || then.shards != now.shards {
            return Err(self.refusal(format!("it holds a different plan, begun by `{}`", then.command)));
        }
        if let Some(difference) = then.environment.conflict(&now.environment) {
            return Err(self.refusal(format!("the environment has changed ({difference})")));
        }
        for (old_hash, sweep) in earlier.code_hashes.iter().zip(&self.prepared.sweeps) {
            if !old_hash.is_empty() && !sweep.code_hash.is_empty() && *old_hash != sweep.code_hash {
                return Err(self.changed(sweep));
            }
        }
        for result in results {
            if self.present_hash(result)? != result.code_hash {
                return Err(self.changed(result));
            }
        }
        match earlier.loaded.par_iter().find_map_first(Loaded::doubt) {
            Some(doubt) => Err(self.refusal(doubt)),
            None => Ok(()),
        }
    }

    /// The code hash that the sweep of an earlier result has now.
    fn present_hash(&mut self, result: &SweepResult) -> Result<String> {
        let prepared = self.prepared.sweeps.iter().find(|sweep| sweep.position == result.position);
        let hash = match prepared.map(|sweep| sweep.code_hash.clone()) {
            Some(hash) if !hash.is_empty() => Ok(hash),
            // Sweeps are prepared together, so another's crash may have cost this one its hash.
            Some(_) => self.supervisor.prepare_alone(result.position),
            None => Err(Error::Unfinished("it is not in the plan".into())),
        };
        let sweep = &result.label.sweep;
        hash.map_err(|cause| self.refusal(format!("the code of {sweep} can no longer be loaded ({cause})")))
    }

    fn changed(&self, sweep: &SweepResult) -> Error {
        self.refusal(format!("the code or table of {} has changed", sweep.label.sweep))
    }

    fn refusal(&self, cause: impl AsRef<str>) -> Error {
        Error::bad_file(self.folder, format!("cannot resume: {}; a new --out starts afresh", cause.as_ref()))
    }
}
