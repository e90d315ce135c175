//! JUnit XML.

use crate::report::Report;

pub fn report(report: &Report) -> String {
    super::text::headline(report)
}
