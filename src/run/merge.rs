//! Joins the shards of a run, and proves that together they cover each input once.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::report::{Loaded, LoadedSet, Report, Row, Run, SCHEMA_VERSION, Status, SweepResult, new_run_id};
use crate::{Error, Result};

/// A refusal names at most this many missing shards.
const MISSING_NAMED: usize = 20;

struct ShardReport<'a> {
    folder: &'a Path,
    report: Report,
}

/// Reads the shards of one run, and gives them by their numbers. It refuses a foreign or doubled one.
fn read_shards(folders: &[PathBuf]) -> Result<BTreeMap<u64, ShardReport<'_>>> {
    let mut shards: BTreeMap<u64, ShardReport> = BTreeMap::new();
    for folder in folders {
        let refuse = |cause: String| Err(Error::Unfinished(format!("{}: {cause}", folder.display())));
        if !folder.join(Run::FILE).exists() {
            return refuse("a shard is missing: there is no report here".into());
        }
        let report = Report::read_complete(folder)?;
        if let Some(cause) = shards.values().next().and_then(|first| why_foreign(&report.run, first)) {
            return refuse(format!("a foreign shard: {cause}"));
        }
        let index = report.run.shard;
        if let Some(other) = shards.insert(index, ShardReport { folder, report }) {
            return refuse(format!("shard {index} is doubled: {} has it too", other.folder.display()));
        }
    }
    Ok(shards)
}

/// Says why a shard cannot be of the same run as `other`, if it cannot.
fn why_foreign(run: &Run, other: &ShardReport) -> Option<String> {
    let other_run = &other.report.run;
    let other_folder = other.folder.display();
    if run.plan_hash != other_run.plan_hash || run.shards != other_run.shards {
        return Some(format!("its plan or count of shards is not that of {other_folder}"));
    }
    let change = other_run.environment.conflict(&run.environment)?;
    Some(format!("it ran in another environment than {other_folder} ({change})"))
}

pub fn merge(folders: &[PathBuf], command: String) -> Result<Report> {
    let shards = read_shards(folders)?;
    let Some(ShardReport { report: first, .. }) = shards.values().next() else {
        return Err(Error::Usage("there are no shards to merge".into()));
    };
    let missing = (1..=first.run.shards).filter(|index| !shards.contains_key(index));
    let missing: Vec<String> = missing.take(MISSING_NAMED).map(|index| index.to_string()).collect();
    if !missing.is_empty() {
        return Err(Error::Unfinished(format!("missing shard {} of {}", missing.join(", "), first.run.shards)));
    }

    let mut merged = Report {
        run: Run {
            run_id: new_run_id(chrono::Utc::now()),
            schema_version: SCHEMA_VERSION,
            command,
            shard: 1,
            shards: 1,
            seconds: 0.0,
            ..first.run.clone()
        },
        sweeps: Vec::new(),
        waivers: first.waivers.clone(),
        loaded: LoadedSet::new(),
    };
    merged.waivers.iter_mut().for_each(|waiver| waiver.matched = 0);
    let mut parts: BTreeMap<u64, Vec<SweepResult>> = BTreeMap::new();
    let mut conflict = None;
    for ShardReport { folder, report: shard } in shards.into_values() {
        if let Some(file) = file_that_differs(&merged.loaded, &shard.loaded) {
            conflict = Some(format!("{}: a foreign shard: it loaded another {file} than the others", folder.display()));
        }
        merged.loaded.extend(shard.loaded);
        if shard.run.schema_version == 1 {
            merged.loaded.insert(Loaded::unknown("what a shard of schema version 1 loaded"));
        }
        merged.run.seconds += shard.run.seconds;
        for (all, part) in merged.waivers.iter_mut().zip(&shard.waivers) {
            all.add(part.hits());
        }
        for sweep in shard.sweeps {
            parts.entry(sweep.position).or_default().push(sweep);
        }
    }
    if !parts.keys().copied().eq(0..merged.run.plan_sweeps) {
        return Err(Error::Unfinished(format!(
            "the shards hold {} of the plan's {} sweeps",
            parts.len(),
            merged.run.plan_sweeps
        )));
    }
    merged.sweeps = parts.into_values().map(join).collect::<Result<_>>()?;
    // A difference in code hashes names the sweep, so it is told first.
    conflict.map_or(Ok(merged), |cause| Err(Error::Unfinished(cause)))
}

/// Finds a file of the user's that both loaded, with different contents. Shards meet different inputs, so one may
/// well load a file that another does not.
fn file_that_differs<'a>(earlier: &LoadedSet, shard: &'a LoadedSet) -> Option<&'a str> {
    let hashes: BTreeMap<&str, &String> =
        earlier.iter().filter_map(|file| Some((file.shared_name()?, &file.hash))).collect();
    shard.iter().find_map(|file| {
        let name = file.shared_name()?;
        (**hashes.get(name)? != file.hash).then_some(name)
    })
}

fn join(mut parts: Vec<SweepResult>) -> Result<SweepResult> {
    parts.sort_by_key(|part| part.tiles.start);
    let label = parts[0].label.clone();
    let refuse = |cause: &str| Err(Error::Unfinished(format!("{}: {cause}", label.sweep)));
    if parts.iter().try_fold(0, |end, part| (part.tiles.start == end).then_some(part.tiles.end)) != Some(label.tiles) {
        return refuse("the shards do not cover each tile exactly once");
    }
    let mut sweep = SweepResult::joined(&parts);
    // A skip would hide the failures of the shards that did run it.
    if sweep.status() == Status::Skipped && parts.iter().any(|part| part.status() == Status::Fail) {
        sweep.stop =
            Some((Status::Error, format!("it failed in one shard, and another skipped it: {}", sweep.reason())));
    }
    if parts.iter().any(|part| part.stop.is_none() && part.code_hash != sweep.code_hash) {
        return refuse("a foreign shard: the shards ran different code or tables");
    }
    if sweep.stop.is_none() && !sweep.findings.covers(&label) {
        let inputs = sweep.findings.tally.counts.inputs;
        return refuse(&format!("the shards checked {inputs} inputs, but {} were planned", label.planned));
    }
    Ok(super::diagnosed(sweep))
}
