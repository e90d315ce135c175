//! A folder of nightly reports: its baseline, and each sweep's history across the nights.

use std::collections::BTreeMap;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::report::{Brief, Conclusion, ReportSource, Row, Run, Status, StoredReport, SummaryRow};
use crate::{Error, Result};

/// This file holds the name of the baseline. A link would put one report twice into `DIR/*/summary.parquet`.
const LAST_GOOD: &str = "last-good";
/// A night that has been the baseline has an empty file of this name.
const WAS_BASELINE: &str = "was-baseline";
/// A history has at most this many nights, which are the latest.
const NIGHTS_KEPT: usize = 90;

pub struct Nights {
    pub folder: PathBuf,
}

pub struct History {
    /// The earliest comes first.
    pub nights: Vec<Night>,
    /// How many earlier nights are left out.
    pub left_out: usize,
    /// For each sweep by name, its record in each of the nights that has it.
    pub sweeps: BTreeMap<String, Vec<Option<Record>>>,
}

pub struct Night {
    /// The name of its folder.
    pub name: String,
    /// Its run, or why that cannot be read.
    pub run: Result<Run>,
    /// Whether its comparison with the baseline found a regression, if it was compared.
    pub regressed: Option<bool>,
    pub is_baseline: bool,
    /// The names of the pages that its folder has.
    pub pages: Vec<&'static str>,
}

/// One sweep in one night. Two records are equal only if all their results are.
#[derive(Clone, Copy, PartialEq)]
pub struct Record {
    pub status: Status,
    pub differing: u64,
    pub failing: u64,
    digest: Option<i64>,
}

impl Nights {
    /// What a night's folder holds beside its report.
    pub const REPORT_PAGE: &str = "report.html";
    pub const DIFF_PAGE: &str = "diff.html";
    pub const DIFF_FOLDER: &str = "diff";

    /// The report that `night` is compared with, if there has been one. A baseline that was lost is an error.
    pub fn baseline_for(&self, night: &Path) -> Result<Option<PathBuf>> {
        let baseline = self.baseline()?;
        if baseline.is_some() {
            return Ok(baseline);
        }
        // A night that passed on its own verdict became the baseline, even where it has no mark of that.
        let has_passed = |report: &Path| {
            report.join(Self::REPORT_PAGE).exists()
                && StoredReport::open(report).is_ok_and(|own| own.outline().conclusion() == Conclusion::Pass)
        };
        let shows_a_baseline = |report: &PathBuf| {
            let is_another = report.file_name() != night.file_name();
            report.join(Self::DIFF_FOLDER).exists()
                || is_another && (report.join(WAS_BASELINE).exists() || has_passed(report))
        };
        if !self.reports()?.iter().any(shows_a_baseline) {
            return Ok(None);
        }
        let cause = "it is missing, though this folder has had a baseline; name a good night with `nightly --accept`";
        Err(Error::bad_file(&self.folder.join(LAST_GOOD), cause))
    }

    /// The report that the file `last-good` names.
    fn baseline(&self) -> Result<Option<PathBuf>> {
        let path = self.folder.join(LAST_GOOD);
        match fs::read_to_string(&path) {
            Ok(name) => Ok(Some(self.folder.join(name.trim_start_matches('\u{feff}').trim()))),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(Error::bad_file(&path, cause)),
        }
    }

    /// Makes a report of this folder the baseline.
    pub fn promote(&self, report: &Path) -> Result<()> {
        let mark = report.join(WAS_BASELINE);
        fs::write(&mark, "").map_err(|cause| Error::write(mark, cause))?;
        self.replace(LAST_GOOD, &format!("{}\n", report.file_name().unwrap_or_default().display()))
    }

    /// Replaces one of the folder's own files in one step.
    pub fn replace(&self, name: &str, text: &str) -> Result<()> {
        let path = self.folder.join(name);
        let draft = self.folder.join(format!(".{name}.{}", std::process::id()));
        let written = fs::File::create(&draft).and_then(|mut file| file.write_all(text.as_bytes()));
        written.and_then(|()| fs::rename(&draft, &path)).map_err(|cause| Error::write(path, cause))
    }

    fn reports(&self) -> Result<Vec<PathBuf>> {
        let entries = fs::read_dir(&self.folder).map_err(|cause| Error::bad_file(&self.folder, cause))?;
        Ok(entries.flatten().map(|entry| entry.path()).filter(|report| report.join(Run::FILE).exists()).collect())
    }

    pub fn history(&self) -> Result<History> {
        let mut reports = self.reports()?;
        // A report that was named by hand has its place too. One that cannot be read comes first.
        let began = |report: &Path| Some(crate::report::read_table::<Run>(&report.join(Run::FILE)).ok()?.pop()?.time);
        reports.sort_by_cached_key(|report| (began(report), report.clone()));
        let left_out = reports.len().saturating_sub(NIGHTS_KEPT);
        let reports = &reports[left_out..];

        let baseline = self.baseline()?;
        let briefs: Vec<Result<Brief>> = reports.par_iter().map(|report| Brief::read(report)).collect();
        let mut history = History { nights: Vec::new(), left_out, sweeps: BTreeMap::new() };
        for (place, (report, brief)) in reports.iter().zip(briefs).enumerate() {
            for Brief { summary, digests, .. } in brief.iter() {
                for SummaryRow { label, counts, measures, .. } in summary {
                    let digest = digests.get(&label.sweep).copied();
                    let record = Record {
                        status: measures.status,
                        differing: counts.differing,
                        failing: counts.failing,
                        digest,
                    };
                    history.sweeps.entry(label.sweep.clone()).or_insert_with(|| vec![None; reports.len()])[place] =
                        Some(record);
                }
            }
            history.nights.push(Night {
                name: report.file_name().unwrap_or_default().to_string_lossy().into(),
                run: brief.map(|brief| brief.run),
                regressed: super::rows::any_regression(&report.join(Self::DIFF_FOLDER)).ok(),
                is_baseline: baseline.as_ref() == Some(report),
                pages: [Self::REPORT_PAGE, Self::DIFF_PAGE]
                    .into_iter()
                    .filter(|page| report.join(page).exists())
                    .collect(),
            });
        }
        Ok(history)
    }
}

impl History {
    /// The places of the nights on which a sweep's record was not that of the night before. A night that did not finish,
    /// or that cannot be read, is passed over.
    pub fn changes(&self, records: &[Option<Record>]) -> Vec<usize> {
        let finished = |&place: &usize| self.nights[place].run.as_ref().is_ok_and(|run| run.complete);
        let places: Vec<usize> = (0..self.nights.len()).filter(finished).collect();
        places.windows(2).filter(|pair| records[pair[0]] != records[pair[1]]).map(|pair| pair[1]).collect()
    }
}
