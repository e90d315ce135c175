//! `ulpsweep show`

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Output, save};
use crate::report::Report;
use crate::view::{html, junit, text};
use crate::{Exit, Result};

#[derive(clap::Args)]
pub struct Args {
    /// The report's folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// List every sweep
    #[arg(long)]
    all: bool,
    /// Write one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write JUnit XML, for a CI dashboard
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

impl Args {
    pub fn run(self, output: Output) -> Result<Exit> {
        let report = Report::read(&self.folder)?;
        save(self.html.as_deref(), || html::report_page(&report))?;
        save(self.junit.as_deref(), || junit::report(&report))?;
        print(output, &report, &self.folder, self.all)
    }
}

/// Prints the closing table, and gives the report's exit code.
pub fn print(output: Output, report: &Report, folder: &Path, all: bool) -> Result<Exit> {
    output.print(|| as_text(report, folder, all), || as_json(report, folder))?;
    Ok(report.verdict().1)
}

pub fn as_text(report: &Report, folder: &Path, all: bool) -> String {
    format!("{}\nreport: {}", text::closing_table(report, all), folder.display())
}

pub fn as_json(report: &Report, folder: &Path) -> Value {
    json!({
        "verdict": report.verdict().0,
        "report": folder.to_string_lossy(),
        "run": report.run,
        "sweeps": report.summary().collect::<Vec<_>>(),
        "waivers": report.waivers,
    })
}
