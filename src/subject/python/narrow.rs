//! A range that limits the last operand cuts a tile into many short runs. This asks Python for all of them in one call.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use serde_json::json;

use super::source::{PythonSource, ROW, columns, overruns};
use crate::Result;
use crate::backend::host::SharedBuffer;
use crate::backend::locked;
use crate::sweep::{Domain, Results, Slot};

/// The latest tile of each thread, for each value that outputs are filled with. A thread asks for a tile's runs in
/// order, but its two slots take turns, so they share this cache.
pub type LastTiles = Mutex<HashMap<CacheKey, Arc<TileResults>>>;

#[derive(PartialEq, Eq, Hash)]
pub struct CacheKey {
    thread: ThreadId,
    fill: u32,
}

pub struct TileResults {
    spans: Vec<Range<u64>>,
    /// The cells of the spans, one after another. The elements are wide enough to keep any cell aligned.
    cells: Vec<u32>,
    /// The inputs at those ends of the array beyond which the subject wrote.
    overran: Vec<u64>,
}

/// The slot of a sweep whose range keeps only part of each row. A row is the inputs that differ only in the last operand.
pub struct NarrowSlot<'a> {
    source: &'a PythonSource,
    domain: &'a Domain,
    region: SharedBuffer,
    tile: Option<Arc<TileResults>>,
}

impl<'a> NarrowSlot<'a> {
    /// Whether a domain keeps only part of each row, or is a directed set, whose operands are built most quickly by rows.
    pub fn serves(domain: &Domain) -> bool {
        let numbering = domain.numbering();
        let has_rows = numbering.signature.arity > 1 && numbering.signature.operand.patterns() == ROW;
        numbering.has_sampled_operands() || numbering.fit.scatter.is_some() || has_rows && columns(domain) != [[0, ROW]]
    }

    pub fn new(source: &'a PythonSource, domain: &'a Domain) -> Result<Self> {
        Ok(Self { source, domain, region: source.region()?, tile: None })
    }

    /// Computes the tile that has this input.
    fn compute(&mut self, input: u64, fill: u32) -> Result<TileResults> {
        let tile = self.domain.tile_of(input).expect("a block lies in its domain");
        let spans = self.domain.spans(tile);
        let row_starts = |span: &Range<u64>| (span.start / ROW * ROW..span.end).step_by(ROW as usize);
        let mut rows: Vec<u64> = spans.iter().flat_map(row_starts).collect();
        rows.dedup();
        let request = json!({"spec": self.source.spec, "fill": fill, "rows": rows, "columns": columns(self.domain)});
        self.region.fill(request, &[])?;
        let (reply, bytes) = self.region.wait()?;
        let len = self.domain.count_in(&(tile..tile + 1)) as usize * self.source.width.bytes();
        let all = spans[0].start..spans[spans.len() - 1].end;
        let overran = overruns(reply)?.into_iter().flat_map(|overrun| overrun.inputs(&all)).collect();
        Ok(TileResults { spans, cells: bytemuck::pod_collect_to_vec(&bytes[..len]), overran })
    }
}

impl Slot for NarrowSlot<'_> {
    fn finish(&mut self, inputs: &Range<u64>, fill: u32) -> Result<Results<'_>> {
        let key = CacheKey { thread: thread::current().id(), fill };
        let last = locked(&self.source.last_tiles).get(&key).cloned();
        // A tile's first input always has it computed anew, so nothing is left over from an earlier sweep of it.
        let continues = |tile: &Arc<TileResults>| {
            inputs.start > tile.spans[0].start && tile.spans.iter().any(|span| span.contains(&inputs.start))
        };
        let tile = match last.filter(continues) {
            Some(tile) => tile,
            None => Arc::new(self.compute(inputs.start, fill)?),
        };
        locked(&self.source.last_tiles).insert(key, tile.clone());

        let tile = self.tile.insert(tile);
        let cell_bytes = self.source.width.bytes();
        let before =
            |input: u64| tile.spans.iter().map(|span| span.end.min(input).saturating_sub(span.start)).sum::<u64>();
        let [start, end] = [inputs.start, inputs.end].map(|input| before(input) as usize * cell_bytes);
        Ok(Results { bytes: &bytemuck::cast_slice(&tile.cells)[start..end], overran: &tile.overran })
    }
}
