//! The results of one formula are a sweep each, and those share one run.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::findings;
use super::sweep::NumericSweep;
use crate::Result;
use crate::backend::{Backend, DeviceCode, Needs, locked};
use crate::modules::{Sweep, Sweeps};
use crate::report::{Findings, Label};
use crate::sweep::{Evaluation, Judge, Progress, Tally};

struct ResultSweep {
    place: usize,
    shared: Arc<Shared>,
}

struct Shared {
    /// There is one for each result. A run opens only the subject of the first.
    sweeps: Vec<NumericSweep>,
    /// The tallies that have not been asked for yet, by their result's place and their tiles.
    waiting: Mutex<HashMap<(usize, Range<u64>), Tally>>,
}

pub fn sweeps(sweeps: Vec<NumericSweep>) -> Sweeps {
    let shared = Arc::new(Shared { sweeps, waiting: Mutex::default() });
    let of_result = |place| -> Box<dyn Sweep> { Box::new(ResultSweep { place, shared: shared.clone() }) };
    (0..shared.sweeps.len()).map(of_result).collect()
}

impl ResultSweep {
    fn first(&self) -> &NumericSweep {
        &self.shared.sweeps[0]
    }
}

impl Sweep for ResultSweep {
    fn label(&self) -> &Label {
        &self.shared.sweeps[self.place].label
    }

    fn needs(&self) -> Needs {
        self.first().needs()
    }

    fn prepare(&self, backend: &'static Backend) -> Result<String> {
        self.first().prepare(backend)
    }

    fn prepare_and_release(&self, backend: &'static Backend) -> Result<String> {
        self.first().prepare_and_release(backend)
    }

    fn run(&self, backend: &'static Backend, tiles: Range<u64>, progress: Progress) -> Result<Findings> {
        let Shared { sweeps, waiting } = &*self.shared;
        let take = || locked(waiting).remove(&(self.place, tiles.clone()));
        let mut tally = take();
        if tally.is_none() {
            let judges: Vec<&Judge> = sweeps.iter().map(|sweep| &sweep.judge).collect();
            let tallies = self.first().engine(backend)?.run_together(&judges, tiles.clone(), progress)?;
            locked(waiting).extend(tallies.into_iter().enumerate().map(|(place, own)| ((place, tiles.clone()), own)));
            tally = take();
        }
        self.first().with_notes(findings(&self.first().domain, tally.expect("each result has a tally")), backend)
    }

    fn shares_previous_run(&self) -> bool {
        self.place > 0
    }

    fn evaluate(&self, backend: &'static Backend, operands: &[u64]) -> Result<Evaluation> {
        self.shared.sweeps[self.place].evaluate(backend, operands)
    }

    fn opens_gpu(&self, backend: &'static Backend) -> bool {
        self.first().opens_gpu(backend)
    }

    fn flags_reach_gpu(&self) -> bool {
        self.first().flags_reach_gpu()
    }

    fn linkages(&self) -> Vec<String> {
        self.first().linkages()
    }

    fn builds(&self, backend: &'static Backend) -> Result<Vec<DeviceCode>> {
        self.first().builds(backend)
    }
}
