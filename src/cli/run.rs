//! `ulpsweep run`

use std::path::{Path, PathBuf};

use super::{Output, diff, show};
use crate::diff::{Diff, Gate};
use crate::plan::{Arguments, Request, suite};
use crate::report::{ReportSource, StoredReport};
use crate::run::{Job, Resources, Shard};
use crate::view::{diff_text, text};
use crate::{Error, Exit, Result};

#[derive(clap::Args)]
pub struct Args {
    /// A built-in suite or a TOML file; --op, --format, --on and --module narrow it
    #[arg(long, value_name = "NAME|FILE")]
    suite: Option<String>,
    /// The report's folder, which must be new or empty [default: a new one under reports/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Continue the run in --out, or begin it if there is none
    #[arg(long, requires = "out")]
    resume: bool,
    /// Gate on the diff from this report: known failures pass, and regressions do not
    #[arg(long, value_name = "DIR", conflicts_with = "shard")]
    baseline: Option<PathBuf>,
    /// What counts as a regression from the baseline [default: changes]
    #[arg(long, requires = "baseline", value_parser = crate::choice::choice::<Gate>())]
    gate: Option<Gate>,
    /// Do only part K of N, counted from 1; `merge` joins the parts
    #[arg(long, value_name = "K/N", default_value = "1/1", hide_default_value = true)]
    shard: Shard,
    #[command(flatten)]
    sweeps: Arguments,
    #[command(flatten)]
    resources: Resources,
}

impl Args {
    pub fn run(self, output: Output, command: String) -> Result<Exit> {
        let request = match &self.suite {
            Some(name) => suite::load(name, self.sweeps)?,
            None => Request::single(self.sweeps),
        };
        let baseline = self.baseline.as_deref().map(StoredReport::open_complete).transpose()?;
        if baseline.as_ref().is_some_and(|baseline| baseline.outline().run.shards > 1) {
            return Err(Error::Usage("the baseline is one shard of a run; `merge` the shards first".into()));
        }
        let job =
            Job { request, resources: self.resources, shard: self.shard, out: self.out, resume: self.resume, command };
        let (report, folder) = job.run()?;
        let Some(baseline) = baseline else { return show::print(output, &report, &folder, false) };

        print_gate(output, &Diff::new(&baseline, &report, self.gate.unwrap_or_default())?, &report, &folder)
    }
}

/// Prints what changed since a baseline, and gives the gate's exit code. Known failures are only counted.
pub fn print_gate(output: Output, changes: &Diff, report: &dyn ReportSource, folder: &Path) -> Result<Exit> {
    let outline = report.outline();
    let is_unfinished = outline.conclusion().exit() == Exit::Unfinished;
    let as_text = || {
        let table = diff_text::table_with(changes, text::stale_waivers(outline).collect());
        let own = if is_unfinished { text::headline(outline) } else { format!("this run: {}", text::totals(outline)) };
        format!("{table}\n{own}\nreport: {}", folder.display())
    };
    output.print(as_text, || {
        let mut object = show::as_json(report, folder);
        object["diff"] = diff::as_json(changes);
        object
    })?;
    Ok(if is_unfinished { Exit::Unfinished } else { changes.exit() })
}
