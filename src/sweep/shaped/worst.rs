//! Counts an input that has several results once, by the worst of them.

use super::verdicts::Judged;
use crate::hash::mix;
use crate::reference::{Numbering, OperandBits};
use crate::sweep::{Class, Difference, Evaluation, Mismatch, Recorder, Verdict, Waiver};

/// A `detail` starts with this and the column, if an input has several results.
pub const COLUMN: &str = "column ";

/// The column that a row of a report is about. It is 0 if an input has one result.
pub fn column_of(row: &Mismatch) -> usize {
    let digits = row.detail.strip_prefix(COLUMN).and_then(|rest| rest.split(' ').next());
    digits.and_then(|digits| digits.parse().ok()).unwrap_or(0)
}

/// The first of an input's worst results.
#[derive(Clone, Copy)]
pub struct Worst {
    pub judged: Judged,
    pub column: usize,
}

/// What has been found among the results of one input.
#[derive(Default)]
pub struct Checked {
    pub worst: Option<Worst>,
    /// It stands for all of the results that differ.
    pub digest: u64,
    /// Whether nearly anything would have passed for one of its results.
    pub is_unconstrained: bool,
}

/// An input as a report names it.
#[derive(Clone, Copy)]
pub struct Reported<'a> {
    pub numbering: Numbering,
    pub waivers: &'a [Waiver],
    pub input: u64,
    pub operands: OperandBits,
}

impl Judged {
    /// The same, with the waivers applied.
    #[inline(always)]
    pub fn waived_by(mut self, waivers: &[Waiver], operands: &OperandBits) -> Self {
        let Verdict { class, steps, .. } = self.verdict;
        self.verdict.waived = Waiver::first_covering(waivers, operands, class, steps).is_some();
        self
    }

    pub fn row(self, input: u64, operands: OperandBits, detail: String) -> Mismatch {
        let Self { got, want, verdict } = self;
        Mismatch { input, operands, got, want, verdict, uneven: false, detail }
    }
}

impl Evaluation {
    /// `got` and `want` are for an input that has no difference.
    pub(crate) fn of(mismatch: Option<Mismatch>, got: u64, want: u64) -> Self {
        let [got, want] = mismatch.as_ref().map_or([got, want], |row| [row.got, row.want]);
        Self { want, got: Some(got), mismatch }
    }
}

impl Checked {
    #[inline(always)]
    pub fn add(&mut self, judged: Judged, column: usize) {
        self.digest = mix(self.digest ^ column as u64) ^ judged.got ^ judged.want << 32;
        if self.worst.is_none_or(|worst| judged.verdict.severity() > worst.judged.verdict.severity()) {
            self.worst = Some(Worst { judged, column });
        }
    }

    /// The worst result, unless it passes and the input does not count as checked.
    #[inline(always)]
    pub fn told(&self) -> Option<Worst> {
        self.worst.filter(|worst| !self.is_unconstrained || worst.judged.verdict.class != Class::Within)
    }

    /// Counts the input. `reported` is called only if it differs, and `detail` with the column if its row may be kept.
    #[inline(always)]
    pub fn record<'a>(
        &self,
        recorder: &mut Recorder,
        reported: impl FnOnce() -> Reported<'a>,
        detail: impl FnOnce(usize) -> String,
    ) {
        if self.is_unconstrained {
            recorder.count_unconstrained(1)
        } else {
            recorder.count_inputs(1)
        }
        if let Some(Worst { judged: Judged { got, want, verdict }, column }) = self.told() {
            let Reported { numbering, waivers, input, operands } = reported();
            let waiver = Waiver::first_covering(waivers, &operands, verdict.class, verdict.steps);
            let difference = Difference { input, got, want, verdict, uneven: false, digest: self.digest, waiver };
            recorder.record_at(numbering, operands, difference, || detail(column));
        }
    }
}
