//! The rows of each file. Their fields are the public columns: add to them, and never change one.
//!
//! [`Row`] ties a type to its file. A [`DetailRow`] also belongs to one sweep of the summary.

mod counts;
mod histogram;
mod mismatch;
mod run;
mod summary;

use arrow_schema::{DataType, Field};
use serde::de::DeserializeOwned;

pub(super) use counts::{OutcomeRow, RegionRow, TileRow};
pub(super) use histogram::HistogramRow;
pub(super) use mismatch::MismatchRow;
pub use mismatch::OperandColumns;
pub(super) use run::{LoadedRow, WaiverRow};
pub use summary::SummaryRow;

use super::{Label, Row, SweepResult};

/// What a bits column holds where there is no such operand or result.
pub const ABSENT: i64 = -1;

/// A row that belongs to one sweep of the summary. Its file has the columns `run_id` and `sweep`.
pub(super) trait DetailRow: Row + DeserializeOwned {
    /// The files to suspect when such a row disagrees with its sweep.
    const WITH_SUMMARY: &[&str] = &[Self::FILE, SummaryRow::FILE];

    /// Whether the columns that reading drops, since they follow from others, do follow from them.
    fn agrees_with(&self, _: &Label) -> bool {
        true
    }

    fn add_to(self, sweep: &mut SweepResult);
}

fn text_column(name: &str) -> Field {
    Field::new(name, DataType::Utf8, false)
}
