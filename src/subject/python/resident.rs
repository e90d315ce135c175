//! Has the runner copy a Python subject's results into the judge's memory on the GPU.

use serde_json::json;

use super::source::{PythonSource, ROW, columns, overruns};
use crate::Result;
use crate::gpu_judge::{Batch, Process, Resident};
use crate::sweep::arrays::LaidOut;

impl Resident for LaidOut<PythonSource> {
    fn process(&self) -> Process {
        if self.subject.is_on_runs_gpu { Process::SameGpu } else { Process::OtherGpu }
    }

    /// The whole batch is one call. Inputs that are in range take the places of those that are not.
    fn compute(&self, batch: &Batch) -> Result<Vec<u64>> {
        let domain = batch.domain;
        let mut rows = Vec::new();
        let mut spans = Vec::new();
        for &tile in batch.tiles {
            let own = domain.spans(tile);
            let is_in_range = |row: u64| own.iter().any(|span| span.start < row + ROW && row < span.end);
            let stand_in = own[0].start / ROW * ROW;
            rows.extend(
                domain.tile(tile).step_by(ROW as usize).map(|row| if is_in_range(row) { row } else { stand_in }),
            );
            spans.extend(own);
        }
        let request = json!({
            "spec": self.subject.spec,
            "fill": batch.fill,
            "rows": rows,
            "columns": batch.is_ranged.then(|| columns(domain)),
            "judge_buffer": batch.out.handle()?.as_slice(),
        });
        batch.stream.wait()?;
        let mut region = self.subject.region()?;
        region.fill(request, &[])?;
        let inputs = spans[0].start..spans[spans.len() - 1].end;
        Ok(overruns(region.wait()?.0)?.into_iter().flat_map(|overrun| overrun.inputs(&inputs)).collect())
    }
}
