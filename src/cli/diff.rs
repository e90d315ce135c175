//! `ulpsweep diff`

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Output, save};
use crate::diff::{Diff, Gate, SweepDiff};
use crate::report::{StoredReport, claim_folder};
use crate::view::{diff_text, html, junit};
use crate::{Exit, Result};

#[derive(clap::Args)]
pub struct Args {
    /// The earlier report's folder
    old: PathBuf,
    /// The later report's folder
    new: PathBuf,
    /// Write changes.parquet into this folder, which must be new or empty
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write JUnit XML, in which only a regression is a failure
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write Markdown, sized for a pull request's comment or a job summary
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// What counts as a regression [default: changes]
    #[arg(long, value_parser = crate::choice::choice::<Gate>())]
    gate: Option<Gate>,
}

impl Args {
    pub fn run(self, output: Output) -> Result<Exit> {
        let (old, new) =
            rayon::join(|| StoredReport::open_complete(&self.old), || StoredReport::open_complete(&self.new));
        let old = old?;
        let new = new?;
        let diff = Diff::new(&old, &new, self.gate.unwrap_or_default())?;
        if let Some(folder) = &self.out {
            let _lock = claim_folder(folder, false)?;
            diff.write(folder)?;
        }
        if let Some(path) = &self.html {
            let page = html::diff_page(&diff)?;
            save(Some(path), || page)?;
        }
        save(self.junit.as_deref(), || junit::diff(&diff))?;
        save(self.markdown.as_deref(), || diff_text::listing(&diff).markdown())?;
        output.print(|| diff_text::table(&diff), || as_json(&diff))?;
        Ok(diff.exit())
    }
}

pub fn as_json(diff: &Diff) -> Value {
    let sweep = |sweep: &SweepDiff| {
        let ranges = sweep.changes.ranges.iter().filter_map(|change| {
            let inputs = &change.range()?.inputs;
            Some(json!({"change": change.kind, "first_input": inputs.start(), "last_input": inputs.end()}))
        });
        json!({
            "sweep": sweep.label.sweep,
            "old_sweep": sweep.old.map(|old| &old.label.sweep),
            "old_status": sweep.old.map(|old| old.status()),
            "new_status": sweep.new.map(|new| new.status()),
            "regression": sweep.is_regression(),
            "summary": diff_text::summary(sweep),
            "setup": sweep.setup,
            "inputs": sweep.changes.input_counts,
            "ranges": ranges.collect::<Value>(),
        })
    };
    let same_code = diff.own_sweeps().filter(|sweep| sweep.ran_the_same_code()).map(|sweep| sweep.label.sweep.as_str());
    json!({
        "old_run_id": diff.old_run().run_id,
        "new_run_id": diff.new_run().run_id,
        "headline": diff_text::headline(diff),
        "regressions": diff.regressions(),
        "environment": diff_text::context(diff),
        "same_code": same_code.collect::<Value>(),
        "sweeps": diff.worst_first().into_iter().map(sweep).collect::<Value>(),
    })
}
