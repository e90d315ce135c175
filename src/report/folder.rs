//! A report as a folder: claiming one, and writing it so that a break shows.

use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use rayon::prelude::*;

use super::parquet::Draft;
use super::rows::{HistogramRow, LoadedRow, MismatchRow, OutcomeRow, RegionRow, TileRow, WaiverRow};
use super::{Report, Row, Run, SummaryRow, write_table};
use crate::{Error, Result};

/// Makes an id that sorts by time, and can serve as a folder's name.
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
        // An earlier report here must stop reading as complete before any of its files is replaced.
        if !self.run.complete && folder.join(Run::FILE).exists() {
            write_table(folder, [self.run.clone()])?;
        }
        // A small file takes most of its time to set up its columns and to reach the disk, so all are written at once.
        let (details, (summary, run)) = rayon::join(
            || self.write_details(folder),
            || {
                rayon::join(
                    || Draft::write(folder, self.summary().map(Ok)),
                    || Draft::write(folder, std::iter::once(Ok(self.run.clone()))),
                )
            },
        );
        details?;
        summary?.publish()?;
        run?.publish()
    }

    /// Writes every file but the summary and the run.
    fn write_details(&self, folder: &Path) -> Result<()> {
        let id = &self.run.run_id;
        let sweeps = || self.sweeps.iter();
        let tiles = sweeps()
            .flat_map(|sweep| sweep.findings.tally.tiles.iter().map(|tile| TileRow::new(id, &sweep.label, tile)));
        let regions = sweeps().flat_map(|sweep| {
            sweep.findings.tally.regions.iter().map(|(corner, region)| RegionRow::new(id, &sweep.label, corner, region))
        });
        let outcomes = sweeps()
            .flat_map(|sweep| sweep.findings.outcomes.iter().map(|outcome| OutcomeRow::new(id, &sweep.label, outcome)));
        let waivers = self.waivers.iter().map(|waiver| WaiverRow { run_id: id.clone(), waiver: waiver.clone() });
        let loaded = self.loaded.iter().map(|loaded| LoadedRow { run_id: id.clone(), loaded: loaded.clone() });
        let writers: [Box<dyn FnOnce() -> Result<()> + Send>; _] = [
            Box::new(|| write_table(folder, sweeps().flat_map(|sweep| MismatchRow::of_sweep(id, sweep)))),
            Box::new(|| write_table(folder, tiles)),
            Box::new(|| write_table(folder, regions)),
            Box::new(|| write_table(folder, outcomes)),
            Box::new(|| write_table(folder, sweeps().flat_map(|sweep| HistogramRow::of_sweep(id, sweep)))),
            Box::new(|| write_table(folder, waivers)),
            Box::new(|| write_table(folder, loaded)),
        ];
        // If several fail, the error is that of the first in this list, whichever thread was quicker.
        let written: Vec<Result<()>> = writers.into_par_iter().map(|write| write()).collect();
        written.into_iter().collect()
    }

    pub fn summary(&self) -> impl Iterator<Item = SummaryRow> {
        self.sweeps.iter().map(|sweep| SummaryRow::new(&self.run.run_id, sweep))
    }
}
