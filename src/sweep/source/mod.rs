//! Where results come from, as the engine sees it: a [`Source`] gives each thread [`Slot`]s, which give [`Results`].

pub mod layout_results;
pub mod per_subject;

use std::ops::Range;

use crate::Result;
use crate::float::Bits;
use crate::reference::Function;
use crate::sweep::{Domain, LayoutResults};

/// A subject, ready to run.
pub trait Source: Send + Sync {
    /// A hash of the code that runs, or of the recorded results.
    fn code_hash(&self) -> String;

    /// The packages that it runs on, each as its name, a space and its version.
    fn versions(&self) -> &[String] {
        &[]
    }

    /// The names of the sweep's parameters that it is known not to be given.
    fn unread_parameters(&self) -> &[String] {
        &[]
    }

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

    /// Evaluates some or all inputs of `domain` in other layouts than the long, aligned arrays of its slots.
    fn run_layouts(&self, _domain: &Domain) -> Result<LayoutResults> {
        Ok(LayoutResults::default())
    }

    /// A source for each result of the formula that it was opened for, in order. They share their calls if each is asked
    /// for the same inputs in turn. Only a subject that takes any signature has them.
    fn of_each_result(&self, _functions: &[Function]) -> Vec<Box<dyn Source + '_>> {
        Vec::new()
    }

    /// A buffer for one block in flight. A thread holds two, so that one fills while it checks the other.
    /// It will be asked only for inputs of `domain`, tile by tile, and so may compute ahead.
    fn slot<'a>(&'a self, domain: &'a Domain) -> Result<Box<dyn Slot + 'a>>;
}

pub trait Slot {
    /// Comes before each [`Slot::finish`], with the same arguments, so that a subject can work in the background.
    fn start(&mut self, _inputs: &Range<u64>, _fill: u32) -> Result<()> {
        Ok(())
    }

    /// Gives the results for `inputs`, in an output whose cells were first filled with the low bits of `fill`.
    fn finish(&mut self, inputs: &Range<u64>, fill: u32) -> Result<Results<'_>>;
}

/// What a subject gave for one block.
#[derive(Clone, Copy)]
pub struct Results<'a> {
    /// One cell for each result, aligned as its [`Width`](crate::reference::Width) needs. All of the first placement's
    /// results come first, and then all of the next one's. Later placements may be left out where they repeat the
    /// earlier ones.
    pub bytes: &'a [u8],
    /// The inputs at those ends of an array beyond which the subject wrote.
    pub overran: &'a [u64],
}

impl<'a> Results<'a> {
    pub fn of<Cell: Bits>(cells: &'a [Cell]) -> Self {
        Self { bytes: bytemuck::cast_slice(cells), overran: &[] }
    }

    pub(crate) fn cells<Cell: Bits>(self) -> &'a [Cell] {
        bytemuck::cast_slice(self.bytes)
    }
}

/// The slot of a source that computes on the calling thread.
pub struct Direct<Cell, F> {
    compute: F,
    placements: usize,
    cells: Vec<Cell>,
}

impl<'a, Cell: Bits, F: FnMut(u64, &mut [Cell]) -> Result<()> + 'a> Direct<Cell, F> {
    /// `compute` gets the block's first input, and the cells of every placement.
    pub fn slot(placements: usize, compute: F) -> Box<dyn Slot + 'a> {
        Box::new(Self { compute, placements, cells: Vec::new() })
    }
}

impl<Cell: Bits, F: FnMut(u64, &mut [Cell]) -> Result<()>> Slot for Direct<Cell, F> {
    fn finish(&mut self, inputs: &Range<u64>, fill: u32) -> Result<Results<'_>> {
        self.cells.clear();
        self.cells.resize((inputs.end - inputs.start) as usize * self.placements, Cell::truncate(fill.into()));
        (self.compute)(inputs.start, &mut self.cells)?;
        Ok(Results::of(&self.cells))
    }
}
