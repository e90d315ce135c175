//! `ulpsweep show`

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Output, save};
use crate::report::{ReportSource, StoredReport};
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
    /// Write Markdown, sized for a pull request's comment or a job summary
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
}

impl Args {
    pub fn run(self, output: Output) -> Result<Exit> {
        let report = StoredReport::open(&self.folder)?;
        if let Some(path) = &self.html {
            let page = html::report_page(&report)?;
            save(Some(path), || page)?;
        }
        save(self.junit.as_deref(), || junit::report(report.outline()))?;
        save(self.markdown.as_deref(), || text::listing(report.outline(), self.all).markdown())?;
        print(output, &report, &self.folder, self.all)
    }
}

/// Prints the closing table, and gives the report's exit code.
pub fn print(output: Output, report: &dyn ReportSource, folder: &Path, all: bool) -> Result<Exit> {
    output.print(|| as_text(report, folder, all), || as_json(report, folder))?;
    Ok(report.outline().conclusion().exit())
}

fn as_text(report: &dyn ReportSource, folder: &Path, all: bool) -> String {
    format!("{}\nreport: {}", text::closing_table(report.outline(), all), folder.display())
}

pub fn as_json(report: &dyn ReportSource, folder: &Path) -> Value {
    let outline = report.outline();
    json!({
        "verdict": outline.conclusion().to_string(),
        "headline": text::headline(outline),
        "report": folder.to_string_lossy(),
        "run": outline.run,
        "sweeps": report.summary_rows(),
        "waivers": outline.waivers,
    })
}
