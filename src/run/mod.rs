//! Carries out a plan: in a supervised worker process, with a journal, whole or as one shard.

mod environment;
mod journal;
mod loaded;
mod merge;
mod process;
mod progress;
mod resume;
mod save;
mod shard;
mod supervisor;
mod worker;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use environment::probe;
use journal::Journal;
pub use merge::merge;
use progress::Progress;
use rayon::prelude::*;
use resume::Start;
use serde_json::json;
pub use shard::Shard;
pub use supervisor::Supervisor;
pub use worker::serve;

use crate::backend::{Backend, Needs, Setup};
use crate::modules::MODULES;
use crate::modules::WaiverEntry;
use crate::plan::{Necessity, Planned, Request};
use crate::report::{
    Findings, Label, LoadedSet, Report, Run, SCHEMA_VERSION, Status, SweepResult, WaiverUse, claim_folder, new_run_id,
};
use crate::{Error, Exit, Result, hash};

/// Longer sweeps are run, timed and journalled in parts of this many tiles.
const PART_TILES: u64 = 4096;

/// How a worker process runs. None of it changes a result.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize, clap::Args)]
#[command(next_help_heading = "Running")]
pub struct Resources {
    /// The GPU to use, counted from 0
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub gpu: u32,
    /// CPU threads [default: all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    pub threads: Option<u16>,
    /// How long one sweep may take before it becomes an error
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = seconds)]
    pub timeout: Duration,
}

fn seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a positive number of seconds")
}

pub struct Job {
    pub request: Request,
    pub resources: Resources,
    pub shard: Shard,
    /// The report's folder, which is a new one under `reports/` by default.
    pub out: Option<PathBuf>,
    pub resume: bool,
    pub command: String,
}

impl Job {
    /// Runs the sweeps and writes the report. Returns it, with its folder.
    pub fn run(&self) -> Result<(Report, PathBuf)> {
        let started = Instant::now();
        let plan = self.request.plan()?;
        let time = chrono::Utc::now();
        let run_id = new_run_id(time);
        let folder = self.out.clone().unwrap_or_else(|| Path::new("reports").join(&run_id));
        let existed = folder.exists();
        let _lock = claim_folder(&folder, self.resume)?;

        let mut supervisor = Supervisor::new(&self.request, &plan, self.resources);
        let run = Run {
            run_id,
            schema_version: SCHEMA_VERSION,
            time,
            command: self.command.clone(),
            shard: self.shard.index,
            shards: self.shard.count,
            plan_hash: plan_hash(plan.iter().map(|planned| planned.sweep.label()), &self.request.all_waivers()?),
            plan_sweeps: plan.len() as u64,
            ..Run::default()
        };
        let mut report = self.prepare(&plan, run, &mut supervisor).inspect_err(|_| {
            if !existed {
                std::fs::remove_dir(&folder).ok();
            }
        })?;
        let mut journal = match resume::start(&folder, &report, &mut supervisor)? {
            Start::Finished(stored) => return Ok((*stored, folder)),
            Start::Running(journal) => journal,
        };
        report.run = journal.state.run.clone();
        // Until it is replaced, this report says of each sweep that it did not finish.
        report.write(&folder)?;

        let mut progress = Progress::new(report.sweeps.len());
        for sweep in &mut report.sweeps {
            if let Some(earlier) = journal.recall(sweep) {
                *sweep = earlier;
            } else if sweep.status() != Status::Skipped {
                progress.begin(sweep);
                *sweep = run_in_parts(sweep, &mut supervisor, &mut journal, &mut progress)?;
            }
            progress.end(sweep);
        }
        drop(progress);
        // The worker ends while the report is written, and is waited for when this function returns.
        let _ending_worker = supervisor.dismiss();
        report.sweeps = report.sweeps.into_par_iter().map(diagnosed).collect();

        for (waiver, earlier) in report.waivers.iter_mut().zip(&journal.carried.waivers) {
            waiver.add(earlier.hits());
        }
        let is_carried = |sweep: &SweepResult| journal.carried.sweeps.iter().any(|old| old.position == sweep.position);
        for sweep in report.sweeps.iter().filter(|sweep| !is_carried(sweep)) {
            WaiverUse::credit(&mut report.waivers, sweep);
        }
        report.loaded = journal.state.loaded.clone();
        report.run.complete = true;
        report.run.seconds += started.elapsed().as_secs_f64();
        report.write(&folder)?;
        journal.close()?;
        Ok((report, folder))
    }

    /// Finds the GPU and compiles everything, so that what cannot work stops the run before it begins.
    /// Gives the report of a run in which no sweep has finished.
    fn prepare(&self, plan: &[Planned], run: Run, supervisor: &mut Supervisor) -> Result<Report> {
        // The choice of a toolkit depends on the GPU.
        let backend = Backend::new(Setup { gpu: self.resources.gpu, compile_in_children: false });
        let mut sweeps = Vec::new();
        let mut needs = Needs::NOTHING;
        let mut turn = 0;
        for (position, planned) in (0..).zip(plan) {
            let stop = match backend.lack(planned.sweep.needs()) {
                Some(error) if planned.necessity == Necessity::Optional => (Status::Skipped, error.to_string()),
                Some(error) => {
                    return Err(Error::Unavailable(format!("cannot run {}: {error}", planned.sweep.label().sweep)));
                }
                None => {
                    needs = needs.union(planned.sweep.needs());
                    (Status::Error, "the run stopped before this sweep finished".into())
                }
            };
            let label = planned.sweep.label().clone();
            turn += u64::from(position > 0 && !planned.sweep.shares_previous_run());
            let tiles = self.shard.share(turn, label.tiles);
            if !tiles.is_empty() {
                let code_hash = String::new();
                let findings = Findings::default();
                sweeps.push(SweepResult {
                    label,
                    position,
                    tiles,
                    stop: Some(stop),
                    code_hash,
                    seconds: 0.0,
                    findings,
                    diagnosis: String::new(),
                });
            }
        }
        let environment = supervisor.probe(needs)?;
        let runnable = sweeps.iter().filter(|sweep| sweep.status() != Status::Skipped);
        let mut hashes = supervisor.prepare(runnable.map(|sweep| sweep.position));
        for sweep in &mut sweeps {
            let Some(hash) = hashes.remove(&sweep.position) else { continue };
            match hash {
                Ok(hash) => sweep.code_hash = hash,
                Err(Error::Unavailable(lack)) if plan[sweep.position as usize].necessity == Necessity::Optional => {
                    sweep.stop = Some((Status::Skipped, lack));
                }
                Err(error) if error.exit() == Exit::BadInput => return Err(error),
                // The sweep meets the error again as it runs, and that makes its row.
                Err(_) => {}
            }
        }
        let mut waivers: Vec<WaiverUse> = self.request.all_waivers()?.iter().map(WaiverUse::from).collect();
        for Planned { sweep, .. } in plan {
            let known = sweep.known_fault().map(|reason| WaiverUse::known_fault(sweep.label(), reason));
            waivers.extend(known.filter(|known| !waivers.contains(known)));
        }
        Ok(Report { run: Run { environment, ..run }, sweeps, waivers, loaded: LoadedSet::new() })
    }
}

fn run_in_parts(
    sweep: &SweepResult,
    supervisor: &mut Supervisor,
    journal: &mut Journal,
    progress: &mut Progress,
) -> Result<SweepResult> {
    let mut parts = Vec::new();
    let mut done = 0;
    for start in sweep.tiles.clone().step_by(PART_TILES as usize) {
        let mut part = SweepResult { tiles: start..sweep.tiles.end.min(start + PART_TILES), ..sweep.clone() };
        if let Some(earlier) = journal.recall(&part) {
            part = earlier;
        } else {
            let is_last = part.tiles.end == sweep.tiles.end;
            let loaded = supervisor.run(&mut part, is_last, &mut |inputs| progress.advance(done + inputs));
            check_count(&mut part);
            journal.record(&part, loaded)?;
        }
        if part.stop.is_some() {
            return Ok(SweepResult { tiles: sweep.tiles.clone(), ..part });
        }
        done += part.findings.tally.counts.settled();
        parts.push(part);
    }
    let mut whole = SweepResult::joined(&parts);
    if parts.iter().any(|part| part.code_hash != whole.code_hash) {
        whole.stop = Some((Status::Error, "its code changed while it ran".into()));
    }
    check_count(&mut whole);
    Ok(whole)
}

/// Makes an error of a whole sweep that did not check what was planned.
fn check_count(sweep: &mut SweepResult) {
    let label = &sweep.label;
    if sweep.stop.is_none() && sweep.tiles == (0..label.tiles) && !sweep.findings.covers(label) {
        let done = sweep.findings.tally.counts.inputs;
        sweep.stop = Some((Status::Error, format!("{done} checks were made, but {} were planned", label.planned)));
    }
}

/// It leaves out the replay commands, whose paths may differ between the machines of one run.
fn plan_hash<'a>(labels: impl IntoIterator<Item = &'a Label>, waivers: &[WaiverEntry]) -> String {
    let labels = labels.into_iter().map(|label| json!(Label { replay: String::new(), ..label.clone() }));
    hash::of(labels.chain([json!(waivers)]).map(|columns| columns.to_string()))
}

/// Only a whole sweep gets a diagnosis: a part cannot tell where nothing differs.
fn diagnosed(mut sweep: SweepResult) -> SweepResult {
    if sweep.stop.is_none() && sweep.tiles == (0..sweep.label.tiles) {
        let module = MODULES.iter().find(|module| module.name == sweep.label.module);
        sweep.diagnosis = module.map(|own| (own.diagnose)(&sweep.label, &sweep.findings)).unwrap_or_default();
    }
    sweep
}
