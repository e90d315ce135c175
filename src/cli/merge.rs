//! `ulpsweep merge`

use std::path::PathBuf;

use super::{Output, show};
use crate::report::claim_folder;
use crate::{Exit, Result};

#[derive(clap::Args)]
pub struct Args {
    /// The report of every shard
    #[arg(value_name = "SHARD_DIR", required = true)]
    shards: Vec<PathBuf>,
    /// The merged report's folder, which must be new or empty
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

impl Args {
    pub fn run(self, output: Output, command: String) -> Result<Exit> {
        let report = crate::run::merge(&self.shards, command)?;
        let _lock = claim_folder(&self.out, false)?;
        report.write(&self.out)?;
        show::print(output, &report, &self.out, false)
    }
}
