//! Counts the checks of a scenario, which is a sweep of one tile.

use crate::hash::mix;
use crate::report::{Findings, Label};
use crate::sweep::{Class, Mismatch, Recorder, Verdict};

/// Check number i is the sweep's input i, so the checks must come in the same order in every run.
pub struct Checks {
    recorder: Recorder,
    next: u64,
}

impl Checks {
    pub fn new(label: &Label) -> Self {
        let mut recorder = Recorder::new(label.planned);
        recorder.enter_tile(0..label.planned.max(1));
        Self { recorder, next: 0 }
    }

    /// One check. If `got` is not `want`, it fails with class `value`, and `what` says what was checked.
    pub fn equal(&mut self, got: u64, want: u64, what: impl FnOnce() -> String) {
        self.equal_or_waived(got, want, false, what);
    }

    /// As [`Checks::equal`], but if `waived`, a difference is counted without failing.
    pub fn equal_or_waived(&mut self, got: u64, want: u64, waived: bool, what: impl FnOnce() -> String) {
        let input = self.next;
        self.next += 1;
        self.recorder.count_inputs(1);
        if got != want {
            let verdict = Verdict { waived, ..Verdict::unmeasured(Class::Value) };
            let row = || Mismatch { input, operands: [0; _], got, want, verdict, uneven: false, detail: what() };
            self.recorder.record(input, mix(got) ^ want, verdict, false, row);
        }
    }

    pub fn finish(self) -> Findings {
        self.recorder.finish().into()
    }
}
