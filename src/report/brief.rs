//! The little of a report that a history of many runs needs, which is quick to read.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;

use super::files::ReportFiles;
use super::rows::TileRow;
use super::{Row, Run, SummaryRow};
use crate::Result;

/// Its files have passed their checksums, but have not been held to each other. Draw no verdict from it.
pub struct Brief {
    pub run: Run,
    pub summary: Vec<SummaryRow>,
    /// For each sweep in which something differs, a hash of all its differing results.
    pub digests: HashMap<String, i64>,
}

#[derive(Deserialize)]
struct TileDigest {
    sweep: String,
    digest: i64,
}

impl Brief {
    pub fn read(folder: &Path) -> Result<Self> {
        let files = ReportFiles::open(folder)?;
        let summary = files.rows(|row: &SummaryRow| &row.run_id)?;
        let mut tiles = files.file(TileRow::FILE)?.cursor()?.only_columns(&["sweep", "digest"]);
        let mut digests: HashMap<String, i64> = HashMap::new();
        while let Some(TileDigest { sweep, digest }) = tiles.next_row()? {
            let sum = digests.entry(sweep).or_default();
            *sum = sum.wrapping_add(digest);
        }
        Ok(Self { run: files.run, summary, digests })
    }
}
