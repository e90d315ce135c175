//! Self-contained pages.

use crate::diff::Diff;
use crate::report::Report;

pub fn report_page(report: &Report) -> String {
    super::text::headline(report)
}

pub fn diff_page(diff: &Diff) -> String {
    super::diff_text::headline(diff)
}
