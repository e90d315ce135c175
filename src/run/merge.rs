//! Joins the shards of a run, and proves that together they cover each input once.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::report::{Loaded, LoadedSet, Report, Run, SCHEMA_VERSION, SweepResult, new_run_id};
use crate::{Error, Result};

pub fn merge(folders: &[PathBuf], command: String) -> Result<Report> {
    let mut shards: BTreeMap<u64, (&PathBuf, Report)> = BTreeMap::new();
    for folder in folders {
        let refuse = |cause: String| Err(Error::Unfinished(format!("{}: {cause}", folder.display())));
        if !folder.join("run.parquet").exists() {
            return refuse("a shard is missing: there is no report here".into());
        }
        let shard = Report::read_complete(folder)?;
        if let Some((first, Report { run, .. })) = shards.values().next() {
            if (&run.plan_hash, run.shards) != (&shard.run.plan_hash, shard.run.shards) {
                return refuse(format!(
                    "a foreign shard: its plan or count of shards is not that of {}",
                    first.display()
                ));
            }
            if let Some(difference) = run.environment.conflict(&shard.run.environment) {
                return refuse(format!(
                    "a foreign shard: it ran in another environment than {} ({difference})",
                    first.display()
                ));
            }
        }
        let index = shard.run.shard;
        if let Some((other, _)) = shards.insert(index, (folder, shard)) {
            return refuse(format!("shard {index} is doubled: {} has it too", other.display()));
        }
    }
    let Some((_, first)) = shards.values().next() else {
        return Err(Error::Usage("there are no shards to merge".into()));
    };
    let missing: Vec<String> =
        (1..=first.run.shards).filter(|k| !shards.contains_key(k)).take(20).map(|k| k.to_string()).collect();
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
    for (folder, shard) in shards.into_values() {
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
        shard.sweeps.into_iter().for_each(|sweep| parts.entry(sweep.position).or_default().push(sweep));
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

/// A file of the user's that both loaded, with different contents. Shards meet different inputs, so one may well
/// load a file that another does not.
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
    let sweep = SweepResult::joined(&parts);
    if parts.iter().any(|part| part.stop.is_none() && part.code_hash != sweep.code_hash) {
        return refuse("a foreign shard: the shards ran different code or tables");
    }
    if sweep.stop.is_none() && !sweep.findings.covers(&label) {
        let inputs = sweep.findings.tally.counts.inputs;
        return refuse(&format!("the shards checked {inputs} inputs, but {} were planned", label.planned));
    }
    Ok(super::diagnosed(sweep))
}
