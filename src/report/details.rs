//! Fetches one sweep's rows from the files that hold those of all sweeps.

use std::collections::HashMap;
use std::ops::Range;

use serde::Deserialize;

use super::SweepResult;
use super::decode::Cursor;
use super::files::{Disagreement, ReportFiles};
use super::rows::{DetailRow, HistogramRow, MismatchRow, OutcomeRow, RegionRow, TileRow};
use crate::Result;

/// The files of details, with an index of where each sweep's rows lie.
pub(super) struct Details {
    mismatches: IndexedFile<MismatchRow>,
    tiles: IndexedFile<TileRow>,
    regions: IndexedFile<RegionRow>,
    outcomes: IndexedFile<OutcomeRow>,
    /// Schema version 1 has none.
    histogram: Option<IndexedFile<HistogramRow>>,
}

impl Details {
    /// Refuses a file in which any row is not of this run and of one of `sweeps`.
    pub fn index(files: &ReportFiles, sweeps: &[SweepResult]) -> Result<Self> {
        Ok(Self {
            mismatches: IndexedFile::new(files, sweeps)?,
            tiles: IndexedFile::new(files, sweeps)?,
            regions: IndexedFile::new(files, sweeps)?,
            outcomes: IndexedFile::new(files, sweeps)?,
            histogram: files.has_checksums.then(|| IndexedFile::new(files, sweeps)).transpose()?,
        })
    }

    /// Gives a sweep, which is at `place` in the summary, its rows of each file in place of any that it has.
    pub fn fill(&mut self, files: &ReportFiles, place: usize, sweep: &mut SweepResult) -> Result<()> {
        sweep.drop_details();
        self.mismatches.add_rows(files, place, sweep)?;
        self.tiles.add_rows(files, place, sweep)?;
        self.regions.add_rows(files, place, sweep)?;
        self.histogram.iter_mut().try_for_each(|file| file.add_rows(files, place, sweep))?;
        self.outcomes.add_rows(files, place, sweep)
    }
}

struct IndexedFile<R> {
    cursor: Cursor<R>,
    /// For each sweep, the numbers of its rows. They are one range unless another program has sorted the file.
    ranges: Vec<Vec<Range<usize>>>,
}

/// The columns that say whose a row is.
#[derive(Deserialize)]
struct Owner {
    run_id: String,
    sweep: String,
}

impl<R: DetailRow> IndexedFile<R> {
    fn new(files: &ReportFiles, sweeps: &[SweepResult]) -> Result<Self> {
        let places: HashMap<&str, usize> =
            sweeps.iter().enumerate().map(|(place, sweep)| (sweep.label.sweep.as_str(), place)).collect();
        let file = files.file(R::FILE)?;
        let mut owners = file.cursor::<Owner>()?.only_columns(&["run_id", "sweep"]);
        let mut ranges: Vec<Vec<Range<usize>>> = vec![Vec::new(); sweeps.len()];
        for row in 0.. {
            let Some(owner) = owners.next_row()? else { break };
            files.check_run_id(R::FILE, &owner.run_id)?;
            let Some(&place) = places.get(owner.sweep.as_str()) else {
                return Err(files.refuse(Self::disagreement(format!("whether there is a sweep {}", owner.sweep))));
            };
            match ranges[place].last_mut() {
                Some(last) if last.end == row => last.end += 1,
                _ => ranges[place].push(row..row + 1),
            }
        }
        Ok(Self { cursor: file.cursor()?, ranges })
    }

    fn add_rows(&mut self, files: &ReportFiles, place: usize, sweep: &mut SweepResult) -> Result<()> {
        for range in &self.ranges[place] {
            self.cursor.read(range.clone(), |row| {
                if !files.has_checksums && !row.agrees_with(&sweep.label) {
                    return Err(files.refuse(Self::disagreement(format!("a row of {}", sweep.label.sweep))));
                }
                row.add_to(sweep);
                Ok(())
            })?;
        }
        Ok(())
    }

    fn disagreement(about: String) -> Disagreement {
        Disagreement { files: R::WITH_SUMMARY, about }
    }
}
