//! The files that break a sweep's counts down: by tile, by region, and by outcome.

use arrow_schema::Field;
use serde::{Deserialize, Serialize};

use super::DetailRow;
use crate::report::{Label, OutcomeCount, Row, SweepResult};
use crate::sweep::{Corner, REGION_BITS, Region, Tile};

#[derive(Serialize, Deserialize)]
pub struct TileRow {
    run_id: String,
    sweep: String,
    first_input: i64,
    last_input: i64,
    differing: u64,
    failing: u64,
    digest: i64,
    #[serde(default)]
    failing_digest: Option<i64>,
}

impl Row for TileRow {
    const FILE: &str = "tiles.parquet";

    fn fields() -> Vec<Field> {
        Self::fields_of::<Self>()
    }
}

impl TileRow {
    pub fn new(run_id: &str, label: &Label, tile: &Tile) -> Self {
        Self {
            run_id: run_id.into(),
            sweep: label.sweep.clone(),
            first_input: tile.first_input as i64,
            last_input: tile.last_input as i64,
            differing: tile.differing,
            failing: tile.failing,
            digest: tile.digest as i64,
            failing_digest: tile.failing_digest.map(|digest| digest as i64),
        }
    }
}

impl DetailRow for TileRow {
    fn add_to(self, sweep: &mut SweepResult) {
        let Self { first_input, last_input, differing, failing, digest, .. } = self;
        let first_input = first_input as u64;
        let last_input = last_input as u64;
        let digest = digest as u64;
        let failing_digest = self.failing_digest.map(|digest| digest as u64);
        sweep.findings.tally.tiles.push(Tile { first_input, last_input, differing, failing, digest, failing_digest });
    }
}

#[derive(Serialize, Deserialize)]
pub struct RegionRow {
    run_id: String,
    sweep: String,
    a_first: u64,
    b_first: u64,
    side: u64,
    differing: u64,
    failing: u64,
}

impl Row for RegionRow {
    const FILE: &str = "regions.parquet";

    fn fields() -> Vec<Field> {
        Self::fields_of::<Self>()
    }
}

impl RegionRow {
    pub fn new(run_id: &str, label: &Label, corner: &Corner, region: &Region) -> Self {
        Self {
            run_id: run_id.into(),
            sweep: label.sweep.clone(),
            a_first: corner.a,
            b_first: corner.b,
            side: 1 << REGION_BITS,
            differing: region.differing,
            failing: region.failing,
        }
    }
}

impl DetailRow for RegionRow {
    fn agrees_with(&self, _: &Label) -> bool {
        self.side == 1 << REGION_BITS
    }

    fn add_to(self, sweep: &mut SweepResult) {
        sweep.findings.tally.regions.insert(
            Corner { a: self.a_first, b: self.b_first },
            Region { differing: self.differing, failing: self.failing },
        );
    }
}

#[derive(Serialize, Deserialize)]
pub struct OutcomeRow {
    run_id: String,
    sweep: String,
    outcome: String,
    count: u64,
    forbidden: bool,
}

impl Row for OutcomeRow {
    const FILE: &str = "outcomes.parquet";

    fn fields() -> Vec<Field> {
        Self::fields_of::<Self>()
    }
}

impl OutcomeRow {
    pub fn new(run_id: &str, label: &Label, outcome: &OutcomeCount) -> Self {
        let OutcomeCount { outcome, count, forbidden } = outcome.clone();
        Self { run_id: run_id.into(), sweep: label.sweep.clone(), outcome, count, forbidden }
    }
}

impl DetailRow for OutcomeRow {
    fn add_to(self, sweep: &mut SweepResult) {
        sweep.findings.outcomes.push(OutcomeCount {
            outcome: self.outcome,
            count: self.count,
            forbidden: self.forbidden,
        });
    }
}
