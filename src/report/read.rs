//! Reads a report back, and refuses one whose files are damaged or do not belong together.
//!
//! There are two ways, and both decode and check every row. [`Report::read`] keeps all rows. [`StoredReport::open`]
//! holds those of one sweep at a time, and decodes them again when they are asked for.

use std::borrow::Cow;
use std::cell::RefCell;
use std::path::Path;

use super::details::Details;
use super::files::ReportFiles;
use super::rows::{HistogramRow, LoadedRow, MismatchRow, OutcomeRow, RegionRow, TileRow, WaiverRow};
use super::{LoadedSet, Report, ReportSource, Row, Run, SummaryRow, SweepResult, version1};
use crate::{Error, Result};

/// The files beside the run and the summary that every schema version has.
const DETAIL_FILES: [&str; 5] = [MismatchRow::FILE, TileRow::FILE, RegionRow::FILE, OutcomeRow::FILE, WaiverRow::FILE];
/// The files that schema version 1 lacks.
const LATER_FILES: [&str; 2] = [LoadedRow::FILE, HistogramRow::FILE];

impl Report {
    /// Reads a report with all its rows, and checks that its files are whole and belong together.
    pub fn read(folder: &Path) -> Result<Self> {
        Ok(StoredReport::load(folder, Keep::AllRows)?.report)
    }

    /// Does what [`Report::read`] does, for a report that something is to be concluded from.
    pub fn read_complete(folder: &Path) -> Result<Self> {
        let report = Self::read(folder)?;
        require_complete(&report.run, folder)?;
        Ok(report)
    }
}

/// A report that has passed every check, and whose rows stay compressed until a sweep is asked for.
pub struct StoredReport {
    files: ReportFiles,
    report: Report,
    summary: Vec<SummaryRow>,
    /// An unfinished run has none that can be trusted.
    details: Option<RefCell<Details>>,
}

/// How much of a sweep stays in memory once it has been checked.
#[derive(Clone, Copy, PartialEq)]
enum Keep {
    AllRows,
    Outline,
}

impl StoredReport {
    pub fn open(folder: &Path) -> Result<Self> {
        Self::load(folder, Keep::Outline)
    }

    /// Does what [`StoredReport::open`] does, for a report that something is to be concluded from.
    pub fn open_complete(folder: &Path) -> Result<Self> {
        let stored = Self::open(folder)?;
        require_complete(&stored.report.run, folder)?;
        Ok(stored)
    }

    fn load(folder: &Path, keep: Keep) -> Result<Self> {
        let files = ReportFiles::open(folder)?;
        let mut summary = files.rows(|row: &SummaryRow| &row.run_id)?;
        let mut report = Report {
            run: files.run.clone(),
            sweeps: summary.iter().cloned().map(SummaryRow::into_result).collect(),
            waivers: Vec::new(),
            loaded: LoadedSet::new(),
        };
        // A run that broke off while it wrote may have details that are newer than its summary.
        if !report.run.complete {
            for name in DETAIL_FILES.into_iter().chain(LATER_FILES.into_iter().filter(|_| files.has_checksums)) {
                files.file(name)?;
            }
            return Ok(Self { files, summary: report.summary().collect(), report, details: None });
        }

        let mut details = Details::index(&files, &report.sweeps)?;
        report.waivers = files.rows(|row: &WaiverRow| &row.run_id)?.into_iter().map(|row| row.waiver).collect();
        if files.has_checksums {
            report.loaded = files.rows(|row: &LoadedRow| &row.run_id)?.into_iter().map(|row| row.loaded).collect();
        }
        check_plan(&files, &report)?;
        for (place, (sweep, summary_row)) in report.sweeps.iter_mut().zip(&mut summary).enumerate() {
            details.fill(&files, place, sweep)?;
            check_sweep(&files, sweep, summary_row)?;
            // What is shown follows from the rows, just as for a report that is in memory.
            *summary_row = SummaryRow::new(&files.run.run_id, sweep);
            if keep == Keep::Outline {
                sweep.cut_to_outline();
            }
        }
        if !files.has_checksums {
            version1::check_waivers(&report).map_err(|found| files.refuse(found))?;
        }
        Ok(Self { files, report, summary, details: Some(RefCell::new(details)) })
    }
}

impl ReportSource for StoredReport {
    fn outline(&self) -> &Report {
        &self.report
    }

    fn whole_sweep(&self, place: usize) -> Result<Cow<'_, SweepResult>> {
        let mut sweep = self.report.sweeps[place].clone();
        if let Some(details) = &self.details {
            details.borrow_mut().fill(&self.files, place, &mut sweep)?;
        }
        Ok(Cow::Owned(sweep))
    }

    fn summary_rows(&self) -> Cow<'_, [SummaryRow]> {
        Cow::Borrowed(&self.summary)
    }
}

fn require_complete(run: &Run, folder: &Path) -> Result<()> {
    if run.complete {
        return Ok(());
    }
    Err(Error::Unfinished(format!("{}: the run did not finish; `run --resume` continues it", folder.display())))
}

/// Holds the list of sweeps to the plan that `run.parquet` describes.
fn check_plan(files: &ReportFiles, report: &Report) -> Result<()> {
    let planned = report.run.plan_sweeps;
    if report.run.shards == 1 && report.sweeps.len() as u64 != planned {
        return Err(files.miscounted(SummaryRow::FILE, &format!("the {planned} sweeps that run.parquet counts")));
    }
    if !files.has_checksums {
        version1::check_plan(report).map_err(|found| files.refuse(found))?;
    }
    Ok(())
}

/// Holds a whole sweep to its row of the summary, as that was stored.
fn check_sweep(files: &ReportFiles, sweep: &SweepResult, stored: &SummaryRow) -> Result<()> {
    let tally = &sweep.findings.tally;
    let differing = tally.counts.differing;
    let counted = || format!("the {differing} differences that summary.parquet counts in {}", sweep.label.sweep);
    if tally.tiles.iter().map(|tile| u128::from(tile.differing)).sum::<u128>() != u128::from(differing) {
        return Err(files.miscounted(TileRow::FILE, &counted()));
    }
    for (stats, operand) in tally.stats.iter().flat_map(|stats| (0..sweep.label.arity()).map(move |at| (stats, at))) {
        let bins = stats.histogram.iter().filter(|(bin, _)| u32::from(bin.operand) == operand);
        if bins.map(|(_, own)| u128::from(own.count)).sum::<u128>() != u128::from(differing) {
            return Err(files.miscounted(HistogramRow::FILE, &counted()));
        }
    }
    let rows = tally.rows.len() as u64;
    let has_its_rows = if stored.measures.truncated { rows > 0 } else { rows == differing };
    if !has_its_rows {
        return Err(files.miscounted(MismatchRow::FILE, &counted()));
    }
    if !files.has_checksums {
        version1::check_sweep(&files.run, sweep, stored).map_err(|found| files.refuse(found))?;
    }
    Ok(())
}
