//! Tells the reader of a failing run where `--preset ml` would pass.

use crate::report::{Report, Status, SweepResult};

const PRESET: &str = "--preset ml in place of the tolerances";
/// At most this many of the sweeps that the preset may fail are named.
const NAMED: usize = 3;

/// The line for a sweep that fails, if the preset would pass it.
pub fn for_sweep(sweep: &SweepResult) -> Option<String> {
    (sweep.status() == Status::Fail && sweep.passes_preset()).then(|| format!("it passes with {PRESET}"))
}

/// The lines that suggest one gate for a run, if the preset would pass several of its failing sweeps.
pub fn for_run(report: &Report) -> Vec<String> {
    let failing = report.count(Status::Fail);
    if failing < 2 {
        return Vec::new();
    }
    // The preset is in some ways stricter than the default rule, so a sweep that passes now may be among the others.
    let judged = report.sweeps.iter().filter(|sweep| sweep.status().is_judged());
    let (passed, mut others): (Vec<&SweepResult>, Vec<_>) = judged.partition(|sweep| sweep.passes_preset());
    let mended = passed.iter().filter(|sweep| sweep.status() == Status::Fail).count();
    if mended < 2 {
        return Vec::new();
    }
    if others.is_empty() {
        return vec![format!("one gate for all: every sweep passes with {PRESET}")];
    }
    others.sort_by_cached_key(|sweep| sweep.display_order());
    let mut lines = vec![format!("one gate for most: {mended} of the {failing} failing sweeps pass with {PRESET}")];
    lines.extend(others.iter().take(NAMED).map(|sweep| format!("it may fail {}", sweep.label.sweep)));
    lines.extend((others.len() > NAMED).then(|| format!("and {} more", others.len() - NAMED)));
    lines
}
