//! [`ReportSource`] lets a view or a diff take a report's sweeps one at a time, from memory or from its files.

use std::borrow::Cow;

use super::findings::Outlined;
use super::{Report, SummaryRow, SweepResult};
use crate::Result;

pub trait ReportSource {
    /// The report with all its counts and verdicts, but perhaps without its tiles, regions and outcomes.
    ///
    /// Of each sweep's rows it has at least the worst of each class that fails, the worst of all, the worst that was
    /// waived, and those with the most steps and the greatest error. It has the histogram and the advice of a sweep that fails.
    /// That is all that the closing table shows.
    fn outline(&self) -> &Report;

    /// The sweep at this place in the outline, with all that the report holds of it.
    fn whole_sweep(&self, place: usize) -> Result<Cow<'_, SweepResult>>;

    /// The rows of `summary.parquet`. An outline cannot give them, since it cannot tell whether rows were cut.
    fn summary_rows(&self) -> Cow<'_, [SummaryRow]>;
}

impl ReportSource for Report {
    fn outline(&self) -> &Report {
        self
    }

    fn whole_sweep(&self, place: usize) -> Result<Cow<'_, SweepResult>> {
        Ok(Cow::Borrowed(&self.sweeps[place]))
    }

    fn summary_rows(&self) -> Cow<'_, [SummaryRow]> {
        self.summary().collect()
    }
}

impl SweepResult {
    /// Frees all that is not in `summary.parquet`.
    pub(super) fn drop_details(&mut self) {
        self.findings.tally.rows = Vec::new();
        self.findings.outlined = None;
        self.findings.tally.tiles = Vec::new();
        self.findings.tally.regions.clear();
        self.findings.outcomes = Vec::new();
        self.findings.tally.stats.iter_mut().for_each(|stats| stats.histogram.clear());
    }

    /// Keeps only what [`ReportSource::outline`] promises.
    pub(super) fn cut_to_outline(&mut self) {
        let tally = &self.findings.tally;
        let max_steps = tally.max_steps();
        let max_ulp = tally.max_ulp();
        let furthest = tally.rows.iter().find(|row| row.verdict.steps == max_steps);
        let loosest = tally.rows.iter().find(|row| row.verdict.ulp.to_bits() == max_ulp.to_bits());
        let shown = [tally.worst(), tally.worst_waived(), furthest, loosest];
        let of_classes = tally
            .faults(self.label.signature)
            .into_iter()
            .flat_map(|fault| [Some(fault.worst), fault.most_steps])
            .flatten();
        let mut rows: Vec<_> = shown.into_iter().flatten().chain(of_classes).cloned().collect();
        rows.sort_by_key(|row| row.input);
        rows.dedup();
        let stats = tally.stats.clone().filter(|_| tally.counts.failing > 0);
        let outlined =
            Outlined { advice: self.advice(), passes_preset: self.passes_preset(), nearer_side: self.nearer_side() };
        self.drop_details();
        self.findings.outlined = Some(outlined);
        self.findings.tally.rows = rows;
        self.findings.tally.stats = stats.or(self.findings.tally.stats.take());
    }
}
