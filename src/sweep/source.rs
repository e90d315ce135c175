//! Where results come from, as the engine sees it.

use std::ops::Range;

use crate::Result;

/// A subject, ready to run.
pub trait Source: Send + Sync {
    /// A hash of the code that runs, or of the recorded results.
    fn code_hash(&self) -> String;

    /// The most inputs to ask for at once.
    fn block_len(&self) -> usize;

    /// The most threads that may hold slots at once.
    fn threads(&self) -> usize {
        usize::MAX
    }

    /// The names of the places where each input is evaluated, such as the lanes of a packed op.
    fn placements(&self) -> Vec<String> {
        vec![String::new()]
    }

    /// Room for one block in flight. A thread holds two, so that one fills while it checks the other.
    fn slot(&self) -> Result<Box<dyn Slot + '_>>;
}

pub trait Slot {
    /// Fills the output with `fill`, and begins to compute `inputs` into it.
    fn start(&mut self, inputs: Range<u64>, fill: u16) -> Result<()>;

    /// Waits for the results: all of the first placement's, then all of the next one's. Where all the
    /// placements agree, the first's will do. A 32-bit result is two words, the low one first.
    fn finish(&mut self) -> Result<&[u16]>;
}

/// The slot of a source that computes on the calling thread: `compute(first_input, results)`.
pub struct Direct<F> {
    compute: F,
    /// For each input, in all placements together.
    words: usize,
    pending: (Range<u64>, u16),
    results: Vec<u16>,
}

impl<'a, F: FnMut(u64, &mut [u16]) -> Result<()> + 'a> Direct<F> {
    pub fn slot(words: usize, compute: F) -> Result<Box<dyn Slot + 'a>> {
        Ok(Box::new(Self { compute, words, pending: (0..0, 0), results: Vec::new() }))
    }
}

impl<F: FnMut(u64, &mut [u16]) -> Result<()>> Slot for Direct<F> {
    fn start(&mut self, inputs: Range<u64>, fill: u16) -> Result<()> {
        self.pending = (inputs, fill);
        Ok(())
    }

    fn finish(&mut self) -> Result<&[u16]> {
        let (inputs, fill) = &self.pending;
        self.results.clear();
        self.results.resize((inputs.end - inputs.start) as usize * self.words, *fill);
        (self.compute)(inputs.start, &mut self.results)?;
        Ok(&self.results)
    }
}
