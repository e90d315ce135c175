//! `ulpsweep run`

use std::path::PathBuf;

use super::{Output, show};
use crate::plan::{Request, Selection, suite};
use crate::run::{Job, Resources, Shard};
use crate::{Exit, Result};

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
    /// Do only part K of N, counted from 1; `merge` joins the parts
    #[arg(long, value_name = "K/N", default_value = "1/1", hide_default_value = true)]
    shard: Shard,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    resources: Resources,
}

impl Args {
    pub fn run(self, output: Output, command: String) -> Result<Exit> {
        let request = match &self.suite {
            Some(name) => suite::load(name, &self.selection)?,
            None => Request::single(self.selection),
        };
        let job =
            Job { request, resources: self.resources, shard: self.shard, out: self.out, resume: self.resume, command };
        let (report, folder) = job.run()?;
        show::print(output, &report, &folder, false)
    }
}
