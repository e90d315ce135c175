//! Reads a report back whole, and refuses one whose files are damaged or do not belong together.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::parquet::Table;
use super::rows::{DetailRow, LoadedRow, MismatchRow, OutcomeRow, RegionRow, TileRow, WaiverRow};
use super::version1::{self, Disagreement};
use super::{LoadedSet, Report, Row, Run, SCHEMA_VERSION, SummaryRow, SweepResult};
use crate::{Error, Result};

/// The files beside the run and the summary that every schema version has.
const DETAIL_FILES: [&str; 5] = [MismatchRow::FILE, TileRow::FILE, RegionRow::FILE, OutcomeRow::FILE, WaiverRow::FILE];

impl Report {
    /// Reads a report, and checks that its files are whole and belong together.
    pub fn read(folder: &Path) -> Result<Self> {
        let reader = Reader::open(folder)?;
        let summary = reader.rows(|row: &SummaryRow| &row.run_id)?;
        let mut report = Self {
            run: reader.run.clone(),
            sweeps: summary.iter().cloned().map(SummaryRow::into_result).collect(),
            waivers: Vec::new(),
            loaded: LoadedSet::new(),
        };
        // A run that broke off while it wrote may have details that are newer than its summary.
        if !report.run.complete {
            let record = reader.has_checksums.then_some(LoadedRow::FILE);
            DETAIL_FILES.into_iter().chain(record).try_for_each(|file| reader.table(file).map(drop))?;
            return Ok(report);
        }
        reader.join::<MismatchRow>(&mut report.sweeps)?;
        reader.join::<TileRow>(&mut report.sweeps)?;
        reader.join::<RegionRow>(&mut report.sweeps)?;
        reader.join::<OutcomeRow>(&mut report.sweeps)?;
        reader.rows(|row: &WaiverRow| &row.run_id)?.into_iter().for_each(|row| report.waivers.push(row.waiver));
        if reader.has_checksums {
            report.loaded = reader.rows(|row: &LoadedRow| &row.run_id)?.into_iter().map(|row| row.loaded).collect();
        }

        reader.check_row_counts(&report, &summary)?;
        if !reader.has_checksums {
            version1::check(&report, &summary).map_err(|found| reader.refuse(found))?;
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
}

/// A folder whose `run.parquet` has been read. Its other files are held to that one.
struct Reader<'a> {
    folder: &'a Path,
    run: Run,
    /// Either every file has a checksum or none has, so damage to one file cannot turn the checks off.
    has_checksums: bool,
}

impl<'a> Reader<'a> {
    fn open(folder: &'a Path) -> Result<Self> {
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
        let table = Table::open(&path)?;
        // The version is read alone first, since a newer one may have other columns.
        for Version { schema_version } in table.rows()? {
            if schema_version > SCHEMA_VERSION.into() {
                let cause = format!(
                    "its schema version is {schema_version}, and this ulpsweep reads up to {SCHEMA_VERSION}; upgrade it"
                );
                return Err(Error::bad_file(&path, cause));
            }
            if schema_version != 1 && !table.has_checksum {
                return Err(lacks_checksum(&path));
            }
        }
        let [run] = <[Run; 1]>::try_from(table.rows()?)
            .map_err(|rows| Error::bad_file(&path, format!("it has {} rows, not 1", rows.len())))?;
        Ok(Self { folder, run, has_checksums: table.has_checksum })
    }

    fn table(&self, file: &str) -> Result<Table> {
        let path = self.folder.join(file);
        let table = Table::open(&path)?;
        if self.has_checksums && !table.has_checksum {
            return Err(lacks_checksum(&path));
        }
        if table.has_checksum && !self.has_checksums {
            let cause = "it does not belong with the run.parquet beside it, which has no checksum and may be damaged";
            return Err(Error::bad_file(&path, cause));
        }
        Ok(table)
    }

    /// The rows of a file, all of which must be of this run.
    fn rows<R: Row + DeserializeOwned>(&self, run_id: fn(&R) -> &str) -> Result<Vec<R>> {
        let rows: Vec<R> = self.table(R::FILE)?.rows()?;
        if let Some(other) = rows.iter().map(run_id).find(|&id| id != self.run.run_id) {
            let cause = format!("it does not belong with the run.parquet beside it (its run is {other})");
            return Err(Error::bad_file(&self.folder.join(R::FILE), cause));
        }
        Ok(rows)
    }

    /// Hands each row of a file to its sweep.
    fn join<R: DetailRow>(&self, sweeps: &mut [SweepResult]) -> Result<()> {
        let places: HashMap<String, usize> =
            sweeps.iter().enumerate().map(|(place, sweep)| (sweep.label.sweep.clone(), place)).collect();
        let refuse = |about: String| self.refuse(Disagreement { files: R::WITH_SUMMARY, about });
        for row in self.rows(R::run_id)? {
            let Some(&place) = places.get(row.sweep()) else {
                return Err(refuse(format!("whether there is a sweep {}", row.sweep())));
            };
            let sweep = &mut sweeps[place];
            if !self.has_checksums && !row.agrees_with(&sweep.label) {
                return Err(refuse(format!("a row of {}", row.sweep())));
            }
            row.add_to(sweep);
        }
        Ok(())
    }

    fn check_row_counts(&self, report: &Report, summary: &[SummaryRow]) -> Result<()> {
        let lacking = |file: &str, what: String| {
            Err(Error::bad_file(&self.folder.join(file), format!("rows are missing or doubled for {what}")))
        };
        if report.run.shards == 1 && report.sweeps.len() as u64 != report.run.plan_sweeps {
            return lacking(SummaryRow::FILE, format!("the {} sweeps that run.parquet counts", report.run.plan_sweeps));
        }
        for (sweep, stored) in report.sweeps.iter().zip(summary) {
            let tally = &sweep.findings.tally;
            let differing = tally.counts.differing;
            let counted =
                || format!("the {differing} differences that summary.parquet counts in {}", sweep.label.sweep);
            if tally.tiles.iter().map(|tile| u128::from(tile.differing)).sum::<u128>() != differing.into() {
                return lacking(TileRow::FILE, counted());
            }
            let rows = tally.rows.len() as u64;
            let enough = if stored.measures.truncated { rows > 0 } else { rows == differing };
            if !enough {
                return lacking(MismatchRow::FILE, counted());
            }
        }
        Ok(())
    }

    fn refuse(&self, Disagreement { files, about }: Disagreement) -> Error {
        let cause = match files[1..].join(" or ") {
            others if others.is_empty() => format!("damaged: it contradicts itself about {about}"),
            others => format!("it or {others} is damaged: they disagree about {about}"),
        };
        Error::bad_file(&self.folder.join(files[0]), cause)
    }
}

fn lacks_checksum(path: &Path) -> Error {
    Error::bad_file(path, "damaged, or written by another program: it has no checksum")
}
