//! The slot of a subject whose operands the host fills in. A range may cut a tile into many short runs, so the subject is
//! given all of a tile's inputs in a few long arrays, and the runs are served from their results.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, ThreadId};

use super::laid_out::{Answered, ArrayFunction, LaidOut};
use crate::Result;
use crate::reference::Width;
use crate::sweep::{Answer, Domain, Results, Slot};

/// The longest array. Eight operands of this length still fit in a processor's cache, and in Python's shared memory.
const MOST_ELEMENTS: usize = 1 << 18;
/// An array is padded to a multiple of this, so that it takes the path that any long array takes.
const PADDING: usize = 4096;

/// The latest tile of each thread. A thread asks for a tile's runs in order, but its two slots take turns.
pub type LastTiles = Mutex<HashMap<ThreadId, Arc<TileAnswers>>>;

pub struct TileAnswers {
    spans: Vec<Range<u64>>,
    /// Where each span begins in `answers`.
    starts: Vec<usize>,
    answers: Vec<Answer>,
    overran: Vec<u64>,
    /// The fill that the tile was first asked for with.
    fill: u32,
}

pub struct TileSlot<'a, S: ?Sized> {
    source: &'a LaidOut<S>,
    domain: &'a Domain,
    /// The elements are wide enough to keep any cell aligned.
    cells: Vec<u32>,
    overran: Vec<u64>,
}

impl TileAnswers {
    /// The answers for a run of inputs, if the tile has it.
    fn of(&self, inputs: &Range<u64>) -> Option<&[Answer]> {
        let at = self.spans.partition_point(|span| span.end <= inputs.start);
        let skipped = inputs.start.checked_sub(self.spans.get(at)?.start)? as usize;
        Some(&self.answers[self.starts[at] + skipped..][..(inputs.end - inputs.start) as usize])
    }
}

impl<'a, S: ArrayFunction + ?Sized> TileSlot<'a, S> {
    pub fn new(source: &'a LaidOut<S>, domain: &'a Domain) -> Self {
        Self { source, domain, cells: Vec::new(), overran: Vec::new() }
    }

    /// Computes the tile that has this input.
    fn compute(&self, input: u64, fill: u32) -> Result<TileAnswers> {
        let spans = self.domain.spans(self.domain.tile_of(input).expect("a block lies in its domain"));
        let mut inputs = Vec::new();
        let mut starts = Vec::new();
        for span in &spans {
            starts.push(inputs.len());
            inputs.extend(span.clone());
        }
        let count = inputs.len();
        let calls = count.div_ceil(MOST_ELEMENTS);
        let whole = &self.source.layouts[0];
        let geometry = self.source.geometry(whole, count.div_ceil(calls).next_multiple_of(PADDING));
        // The padding repeats inputs, so that the subject sees none outside the range.
        (count..calls * geometry.length).for_each(|at| inputs.push(inputs[at - count]));

        let Answered { answers, overruns } = self.source.answers(&inputs, geometry, whole)?;
        let mut overran = Vec::new();
        for (array, overrun) in inputs.chunks(geometry.length).zip(overruns) {
            overran.extend(overrun.inputs(&(0..array.len() as u64)).map(|end| array[end as usize]));
        }
        Ok(TileAnswers { spans, starts, answers, overran, fill })
    }
}

impl<S: ArrayFunction + ?Sized> Slot for TileSlot<'_, S> {
    fn finish(&mut self, inputs: &Range<u64>, fill: u32) -> Result<Results<'_>> {
        let last_tiles = || self.source.last_tiles.lock().unwrap_or_else(PoisonError::into_inner);
        // A tile's first input has it computed anew, so nothing is left over from an earlier pass. A second run over the
        // other fill needs no call, since the answers already tell which results were not written.
        let continues = |tile: &Arc<TileAnswers>| {
            tile.of(inputs).is_some() && (inputs.start > tile.spans[0].start || fill == !tile.fill)
        };
        let last = last_tiles().get(&thread::current().id()).cloned().filter(continues);
        let tile = last.map_or_else(|| self.compute(inputs.start, fill).map(Arc::new), Ok)?;
        last_tiles().insert(thread::current().id(), tile.clone());

        let answers = tile.of(inputs).expect("it is the tile of these inputs");
        let bits = answers.iter().map(|&answer| if let Answer::Written(bits) = answer { bits } else { fill });
        let width = self.source.function.width();
        self.cells.resize(answers.len(), 0);
        match width {
            Width::U16 => {
                let cells: &mut [u16] = bytemuck::cast_slice_mut(&mut self.cells);
                cells.iter_mut().zip(bits).for_each(|(cell, bits)| *cell = bits as u16);
            }
            Width::U32 => self.cells.iter_mut().zip(bits).for_each(|(cell, bits)| *cell = bits),
        }
        self.overran.clone_from(&tile.overran);
        Ok(Results {
            bytes: &bytemuck::cast_slice(&self.cells)[..answers.len() * width.bytes()],
            overran: &self.overran,
        })
    }
}
