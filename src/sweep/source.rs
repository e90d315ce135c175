//! Where results come from, as the engine sees it.

use std::ops::Range;

use super::{Domain, Further};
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

    /// Evaluates some or all inputs of `domain` in other places than its slots put them.
    fn further(&self, _domain: &Domain) -> Result<Further> {
        Ok(Further::default())
    }

    /// Room for one block in flight. A thread holds two, so that one fills while it checks the other.
    fn slot(&self) -> Result<Box<dyn Slot + '_>>;
}

pub trait Slot {
    /// Fills the output with `fill`, and begins to compute `inputs` into it.
    fn start(&mut self, inputs: Range<u64>, fill: u16) -> Result<()>;

    /// Waits for the results.
    fn finish(&mut self) -> Result<Results<'_>>;
}

/// What a subject gave for one block.
#[derive(Clone, Copy)]
pub struct Results<'a> {
    /// All of the first placement's results, then all of the next one's. Later placements may be left out where they
    /// repeat the earlier ones. A 32-bit result is two words, the low one first.
    pub words: &'a [u16],
    /// The inputs at those ends of an array beyond which the subject wrote.
    pub overran: &'a [u64],
}

impl<'a> From<&'a [u16]> for Results<'a> {
    fn from(words: &'a [u16]) -> Self {
        Self { words, overran: &[] }
    }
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

    fn finish(&mut self) -> Result<Results<'_>> {
        let (inputs, fill) = &self.pending;
        self.results.clear();
        self.results.resize((inputs.end - inputs.start) as usize * self.words, *fill);
        (self.compute)(inputs.start, &mut self.results)?;
        Ok(self.results[..].into())
    }
}
