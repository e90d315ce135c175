//! Keeps each finished sweep, or part of a long one, while a run is under way, so that `--resume` need not repeat it.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::report::{Report, Row, Run, Status, SweepResult};
use crate::{Error, Result, hash};

const FOLDER: &str = ".journal";
const HEADER: &str = "run";

pub struct Journal {
    folder: PathBuf,
}

/// A run, and the name and code hash of each of its sweeps.
type Header = (Run, Vec<(String, String)>);

fn header(report: &Report) -> Header {
    (
        report.run.clone(),
        report.sweeps.iter().map(|sweep| (sweep.label.sweep.clone(), sweep.code_hash.clone())).collect(),
    )
}

impl Journal {
    /// Begins a journal for `report`, or takes up the one in `folder`, whose run `report` then becomes.
    /// If that run has already finished, `report` becomes its report, and there is no journal.
    pub fn open(folder: &Path, report: &mut Report) -> Result<Option<Self>> {
        let journal = Self { folder: folder.join(FOLDER) };
        let stored = folder.join(Run::FILE).exists().then(|| Report::read(folder)).transpose()?;
        if let Some(stored) = stored.filter(|stored| stored.run.complete) {
            check_same(folder, &header(&stored), report)?;
            *report = stored;
            fs::remove_dir_all(&journal.folder).ok();
            return Ok(None);
        }
        if let Some(earlier) = journal.read::<Header>(HEADER) {
            check_same(folder, &earlier, report)?;
            report.run = earlier.0;
        } else if fs::read_dir(folder)?.flatten().any(|entry| entry.file_name() != FOLDER) {
            return Err(Error::bad_file(folder, "the folder is not empty, and holds no run that can be resumed"));
        } else {
            fs::remove_dir_all(&journal.folder).ok();
            fs::create_dir(&journal.folder).map_err(|cause| Error::write(&journal.folder, cause))?;
            journal.write(HEADER, &header(report))?;
        }
        Ok(Some(journal))
    }

    pub fn recall(&self, sweep: &SweepResult) -> Option<SweepResult> {
        self.read(&entry_name(sweep)).filter(|done: &SweepResult| done.code_hash == sweep.code_hash)
    }

    /// A sweep that ended in an error is left out, so that resuming tries it again.
    pub fn record(&self, sweep: &SweepResult) -> Result<()> {
        if sweep.status() == Status::Error { Ok(()) } else { self.write(&entry_name(sweep), sweep) }
    }

    pub fn close(self) -> Result<()> {
        fs::remove_dir_all(&self.folder).map_err(|cause| Error::write(self.folder, cause))
    }

    /// An entry ends in its own hash. One that was cut short by a kill reads as absent.
    fn write(&self, name: &str, entry: &impl Serialize) -> Result<()> {
        let path = self.folder.join(name);
        let mut bytes = rmp_serde::to_vec_named(entry).map_err(|cause| Error::write(&path, cause))?;
        bytes.extend(hash::of([&bytes]).into_bytes());
        fs::write(&path, bytes).map_err(|cause| Error::write(path, cause))
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let bytes = fs::read(self.folder.join(name)).ok()?;
        let (entry, seal) = bytes.split_last_chunk::<32>()?;
        (hash::of([entry]).as_bytes() == seal).then(|| rmp_serde::from_slice(entry).ok())?
    }
}

fn entry_name(sweep: &SweepResult) -> String {
    format!("{}-{}", sweep.position, sweep.tiles.start)
}

fn check_same(folder: &Path, (run, hashes): &Header, now: &Report) -> Result<()> {
    let refuse = |cause: String| Err(Error::bad_file(folder, format!("cannot resume: {cause}")));
    if (&run.plan_hash, run.shard, run.shards) != (&now.run.plan_hash, now.run.shard, now.run.shards) {
        return refuse(format!("it holds a different plan, begun by `{}`", run.command));
    }
    if let Some(difference) = run.environment.conflict(&now.run.environment) {
        return refuse(format!("the environment has changed ({difference})"));
    }
    let changed = |((_, old), new): &(&(String, String), &SweepResult)| {
        !old.is_empty() && !new.code_hash.is_empty() && *old != new.code_hash
    };
    match hashes.iter().zip(&now.sweeps).find(changed) {
        Some(((sweep, _), _)) => refuse(format!("the code or table of {sweep} has changed")),
        None => Ok(()),
    }
}
