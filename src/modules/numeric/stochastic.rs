//! A stochastic rounding is two sweeps that share one run: its results, and how often each neighbour came.
//!
//! Each has one tile, since the frequencies of a part of the inputs cannot be joined from the report.

use std::ops::Range;
use std::sync::Arc;

use super::findings;
use super::sweep::NumericSweep;
use crate::Result;
use crate::backend::{Backend, DeviceCode, Lazy, Needs};
use crate::modules::checks::Checks;
use crate::modules::{Sweep, Sweeps};
use crate::report::{Findings, Label, Reference};
use crate::sweep::{Evaluation, FrequencyVerdict, Progress, Stochastic};

struct StochasticSweep {
    label: Label,
    shared: Arc<Shared>,
}

struct Shared {
    sweep: NumericSweep,
    found: Lazy<Stochastic>,
}

pub fn sweeps(sweep: NumericSweep) -> Sweeps {
    let labels = [Label { tiles: 1, ..sweep.label.clone() }, frequency_label(&sweep.label)];
    let shared = Arc::new(Shared { sweep, found: Lazy::default() });
    labels.map(|label| -> Box<dyn Sweep> { Box::new(StochasticSweep { label, shared: shared.clone() }) }).into()
}

/// The label of the frequencies of the sweep that has this label. They are a list of checks, as a scenario is.
pub fn frequency_label(of_results: &Label) -> Label {
    let label = Label {
        variant: of_results.variant.clone() + Label::FREQUENCIES,
        replay: of_results.replay.replacen("ulpsweep eval", "ulpsweep run", 1),
        planned: FrequencyVerdict::CHECKS as u64,
        domain: 0,
        tiles: 1,
        ..of_results.clone()
    };
    // The name has the formula, which tells two sweeps of one subject apart.
    Label { signature: None, numeric: None, reference: Reference::Model, ..label.named() }
}

pub fn frequency_findings(label: &Label, verdict: &FrequencyVerdict) -> Findings {
    let mut checks = Checks::new(label);
    for check in &verdict.checks {
        match check {
            Some(bias) => checks.equal(bias.got, bias.want, || bias.group.clone()),
            None => checks.equal(0, 0, String::new),
        }
    }
    let mut findings = checks.finish();
    findings.add_note(verdict.cause.clone());
    if verdict.proves_nothing && verdict.biases().next().is_none() {
        findings.leave_undecided(FrequencyVerdict::WHY_NOTHING_IS_PROVED);
    }
    findings
}

impl Sweep for StochasticSweep {
    fn label(&self) -> &Label {
        &self.label
    }

    fn needs(&self) -> Needs {
        self.shared.sweep.needs()
    }

    fn prepare(&self, backend: &'static Backend) -> Result<String> {
        self.shared.sweep.prepare(backend)
    }

    fn prepare_and_release(&self, backend: &'static Backend) -> Result<String> {
        self.shared.sweep.prepare_and_release(backend)
    }

    fn run(&self, backend: &'static Backend, _: Range<u64>, progress: Progress) -> Result<Findings> {
        let Shared { sweep, found } = &*self.shared;
        let progress = if self.label.is_of_frequencies() { &|_| () } else { progress };
        let found = found.get(|| sweep.engine(backend)?.run_stochastic(progress))?;
        match self.label.is_of_frequencies() {
            true => Ok(frequency_findings(&self.label, &found.frequencies)),
            false => sweep.with_notes(findings(&sweep.domain, found.tally.clone()), backend),
        }
    }

    fn shares_previous_run(&self) -> bool {
        self.label.is_of_frequencies()
    }

    fn evaluate(&self, backend: &'static Backend, operands: &[u64]) -> Result<Evaluation> {
        self.shared.sweep.evaluate(backend, operands)
    }

    fn opens_gpu(&self, backend: &'static Backend) -> bool {
        self.shared.sweep.opens_gpu(backend)
    }

    fn flags_reach_gpu(&self) -> bool {
        self.shared.sweep.flags_reach_gpu()
    }

    fn linkages(&self) -> Vec<String> {
        self.shared.sweep.linkages()
    }

    fn builds(&self, backend: &'static Backend) -> Result<Vec<DeviceCode>> {
        self.shared.sweep.builds(backend)
    }
}
