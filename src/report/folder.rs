//! A report as a folder: claiming one, writing it so that a break shows, and reading it back whole.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::parquet::read_table;
use super::rows::{MismatchRow, OutcomeRow, RegionRow, TileRow, WaiverRow};
use super::{Report, Row, Run, SCHEMA_VERSION, SummaryRow, SweepResult, write_table};
use crate::{Error, Result};

/// It sorts by time, and serves as a folder's name.
pub fn new_run_id(time: chrono::DateTime<chrono::Utc>) -> String {
    format!("{}-{:06x}", time.format("%Y%m%dT%H%M%SZ"), RandomState::new().hash_one(time) & 0xff_ffff)
}

/// Makes `folder` if need be, and locks it for as long as the returned file lives. Unless `may_hold_files`,
/// it must be empty.
pub fn claim_folder(folder: &Path, may_hold_files: bool) -> Result<File> {
    let unusable = |cause| Error::bad_file(folder, format!("cannot be used as the output folder: {cause}"));
    let lock = fs::create_dir_all(folder).and_then(|()| File::open(folder)).map_err(unusable)?;
    // Some network file systems have no locks. That is no reason to refuse to run on them.
    if let Err(TryLockError::WouldBlock) = lock.try_lock() {
        return Err(Error::bad_file(folder, "another ulpsweep is writing to this folder"));
    }
    if !may_hold_files && fs::read_dir(folder).map_err(unusable)?.next().is_some() {
        return Err(Error::bad_file(folder, "the folder is not empty, and ulpsweep never overwrites a report"));
    }
    tempfile::tempfile_in(folder).map_err(unusable)?;
    Ok(lock)
}

impl Report {
    /// Writes every file. The summary and then the run come last, so that neither speaks for details
    /// that are not there yet.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let id = &self.run.run_id;
        let sweeps = || self.sweeps.iter().map(|sweep| (&sweep.label, &sweep.findings));
        write_table(
            folder,
            sweeps().flat_map(|(label, f)| f.tally.rows.iter().map(|row| MismatchRow::new(id, label, row))),
        )?;
        write_table(
            folder,
            sweeps().flat_map(|(label, f)| f.tally.tiles.iter().map(|tile| TileRow::new(id, label, tile))),
        )?;
        write_table(
            folder,
            sweeps().flat_map(|(label, f)| f.tally.regions.iter().map(|region| RegionRow::new(id, label, region))),
        )?;
        write_table(
            folder,
            sweeps().flat_map(|(label, f)| f.outcomes.iter().map(|outcome| OutcomeRow::new(id, label, outcome))),
        )?;
        write_table(
            folder,
            self.waivers.iter().map(|waiver| WaiverRow { run_id: id.clone(), waiver: waiver.clone() }),
        )?;
        write_table(folder, self.summary())?;
        write_table(folder, [self.run.clone()])
    }

    pub fn summary(&self) -> impl Iterator<Item = SummaryRow> {
        self.sweeps.iter().map(|sweep| SummaryRow::new(&self.run.run_id, sweep))
    }

    /// Reads a report, and checks that its files belong together.
    pub fn read(folder: &Path) -> Result<Self> {
        let run = read_run(folder)?;
        let rows = read_table::<SummaryRow>(&folder.join(SummaryRow::FILE))?;
        let foreign = rows.iter().find(|row| row.run_id != run.run_id);
        if let Some(row) = foreign {
            return Err(other_run(&folder.join(SummaryRow::FILE), &row.run_id));
        }
        let truncated: Vec<bool> = rows.iter().map(|row| row.measures.truncated).collect();
        let mut report =
            Self { run, sweeps: rows.into_iter().map(SummaryRow::into_result).collect(), waivers: Vec::new() };
        // A run that broke off while it wrote may have details that are newer than its summary.
        if !report.run.complete {
            return Ok(report);
        }
        report.join(folder, |row: &MismatchRow| (&row.run_id, &row.sweep), MismatchRow::add_to)?;
        report.join(folder, |row: &TileRow| (&row.run_id, &row.sweep), TileRow::add_to)?;
        report.join(folder, |row: &RegionRow| (&row.run_id, &row.sweep), RegionRow::add_to)?;
        report.join(folder, |row: &OutcomeRow| (&row.run_id, &row.sweep), OutcomeRow::add_to)?;
        report.waivers =
            read_table::<WaiverRow>(&folder.join(WaiverRow::FILE))?.into_iter().map(|row| row.waiver).collect();

        let lacking = |file: &str, what: &str| {
            Err(Error::bad_file(&folder.join(file), format!("rows are missing or doubled for {what}")))
        };
        if report.run.shards == 1 && report.sweeps.len() as u64 != report.run.plan_sweeps {
            return lacking(SummaryRow::FILE, &format!("a run of {} sweeps", report.run.plan_sweeps));
        }
        for (sweep, truncated) in report.sweeps.iter().zip(truncated) {
            let tally = &sweep.findings.tally;
            if tally.tiles.iter().map(|tile| u128::from(tile.differing)).sum::<u128>() != tally.counts.differing.into()
            {
                return lacking(TileRow::FILE, &sweep.label.sweep);
            }
            let rows = tally.rows.len() as u64;
            if if truncated { rows == 0 } else { rows != tally.counts.differing } {
                return lacking(MismatchRow::FILE, &sweep.label.sweep);
            }
        }
        Ok(report)
    }

    /// [`Report::read`], for a report that something is to be concluded from.
    pub fn read_complete(folder: &Path) -> Result<Self> {
        let report = Self::read(folder)?;
        match report.run.complete {
            true => Ok(report),
            false => Err(Error::Unfinished(format!(
                "{}: the run did not finish; `run --resume` continues it",
                folder.display()
            ))),
        }
    }

    /// Hands each row of a table to its sweep. `key` gives a row's run and sweep.
    fn join<R: Row + DeserializeOwned>(
        &mut self,
        folder: &Path,
        key: fn(&R) -> (&String, &String),
        add: fn(R, &mut SweepResult),
    ) -> Result<()> {
        let path = folder.join(R::FILE);
        let places: HashMap<String, usize> =
            self.sweeps.iter().enumerate().map(|(i, sweep)| (sweep.label.sweep.clone(), i)).collect();
        for row in read_table::<R>(&path)? {
            let (run_id, sweep) = key(&row);
            let place =
                places.get(sweep).filter(|_| *run_id == self.run.run_id).ok_or_else(|| other_run(&path, run_id))?;
            add(row, &mut self.sweeps[*place]);
        }
        Ok(())
    }
}

fn other_run(path: &Path, run_id: &str) -> Error {
    Error::bad_file(path, format!("it does not belong with the run.parquet beside it (its run is {run_id})"))
}

fn read_run(folder: &Path) -> Result<Run> {
    #[derive(Deserialize)]
    struct Version {
        schema_version: u64,
    }
    let path = folder.join(Run::FILE);
    if !path.exists() {
        let cause = if folder.is_dir() {
            "not a finished ulpsweep report: it has no run.parquet"
        } else {
            "no such report folder"
        };
        return Err(Error::bad_file(folder, cause));
    }
    // The version is read alone first, since a newer one may have other columns.
    if let Some(newer) = read_table::<Version>(&path)?.iter().find(|row| row.schema_version > SCHEMA_VERSION.into()) {
        let cause = format!(
            "its schema version is {}, and this ulpsweep reads up to {SCHEMA_VERSION}; upgrade it",
            newer.schema_version
        );
        return Err(Error::bad_file(&path, cause));
    }
    let [run] = <[Run; 1]>::try_from(read_table(&path)?)
        .map_err(|rows| Error::bad_file(&path, format!("it has {} rows, not 1", rows.len())))?;
    Ok(run)
}
