//! All that one side of a sweep gave for a few thousand consecutive inputs.

use std::ops::Range;

use super::placements::Placed;
use crate::float::Bits;
use crate::sweep::{Answer, Judge, LayoutResults, Results};

/// The inputs that are screened at once. Their results and references stay in the first-level cache.
pub const CHUNK_INPUTS: usize = 4096;

/// One bit for each input of a chunk.
pub struct Marks(pub [u64; CHUNK_INPUTS / 64]);

impl Marks {
    pub const NONE: Self = Self([0; _]);

    pub fn set(&mut self, position: usize) {
        self.0[position / 64] |= 1 << (position % 64);
    }

    pub fn has(&self, position: usize) -> bool {
        self.0[position / 64] >> (position % 64) & 1 == 1
    }

    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own |= other);
    }

    pub fn remove(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own &= !other);
    }

    /// The marked positions, in rising order.
    #[inline(always)]
    pub fn positions(&self) -> impl Iterator<Item = usize> {
        let mut next_word = 0;
        let mut rest = 0u64;
        std::iter::from_fn(move || {
            while rest == 0 {
                rest = *self.0.get(next_word)?;
                next_word += 1;
            }
            let bit = rest.trailing_zeros() as usize;
            rest &= rest - 1;
            Some((next_word - 1) * 64 + bit)
        })
    }
}

/// One side's results for a whole block. A plane is the results of one placement.
#[derive(Clone, Copy)]
pub struct BlockCells<'a, Cell> {
    pub block: &'a Range<u64>,
    pub results: Results<'a>,
    /// The cells from a second run, over another fill.
    pub again: Option<&'a [Cell]>,
    pub layouts: &'a LayoutResults,
    /// What the output was filled with for the first run.
    pub poison: Cell,
}

impl<Cell> BlockCells<'_, Cell> {
    pub fn plane_len(&self) -> usize {
        (self.block.end - self.block.start) as usize
    }
}

pub struct Chunk<'a, Cell> {
    pub inputs: Range<u64>,
    pub of: BlockCells<'a, Cell>,
}

impl<'a, Cell: Bits> Chunk<'a, Cell> {
    fn positions(&self) -> Range<usize> {
        (self.inputs.start - self.of.block.start) as usize..(self.inputs.end - self.of.block.start) as usize
    }

    pub fn first_plane(&self) -> &'a [Cell] {
        &self.of.results.cells()[self.positions()]
    }

    pub fn planes(&self) -> impl Iterator<Item = &'a [Cell]> {
        self.of.results.cells().chunks(self.of.plane_len()).map(|plane| &plane[self.positions()])
    }

    /// Marks the inputs that overran, or that have another answer in another layout. Returns whether there are any.
    pub fn mark_disagreements(&self, marks: &mut Marks) -> bool {
        let layouts = self.of.layouts;
        let disagrees = |&index: &usize| !layouts.agrees(index, self.answer(0, layouts.inputs[index]));
        let disagreeing = layouts.indices(&self.inputs).filter(disagrees).map(|index| layouts.inputs[index]);
        let overran = self.of.results.overran.iter().copied().filter(|input| self.inputs.contains(input));
        let mut any = false;
        for input in disagreeing.chain(overran) {
            marks.set((input - self.inputs.start) as usize);
            any = true;
        }
        any
    }

    /// Marks the inputs that have an answer in another layout.
    pub fn mark_laid_out(&self, marks: &mut Marks) {
        let layouts = self.of.layouts;
        for input in &layouts.inputs[layouts.indices(&self.inputs)] {
            marks.set((input - self.inputs.start) as usize);
        }
    }

    /// Marks the inputs at which some plane holds the poison.
    pub fn mark_poison(&self, marks: &mut Marks) {
        for plane in self.planes() {
            (0..plane.len()).filter(|&at| plane[at] == self.of.poison).for_each(|at| marks.set(at));
        }
    }

    /// Marks the inputs at which the planes do not all hold the same bits.
    pub fn mark_uneven(&self, marks: &mut Marks) {
        let first = self.first_plane();
        for plane in self.planes().skip(1).filter(|&plane| plane != first) {
            (0..plane.len()).filter(|&at| plane[at] != first[at]).for_each(|at| marks.set(at));
        }
    }

    /// A cell is unwritten if it holds the poison and the second run's does not.
    fn answer(&self, plane: usize, input: u64) -> Answer {
        let BlockCells { block, results, again, poison, .. } = self.of;
        let at = plane * self.of.plane_len() + (input - block.start) as usize;
        // The second run may have fewer planes, where its placements agreed.
        let follows_the_fill = || again.is_some_and(|again| again[at % again.len()] != poison);
        let cell: Cell = results.cells()[at];
        if results.overran.contains(&input) {
            Answer::Overran
        } else if cell == poison && follows_the_fill() {
            Answer::Unwritten
        } else {
            Answer::Written(cell.into() as u32)
        }
    }

    /// Every answer for one input. The other layouts are numbered from `first_layout`.
    pub fn answers(&self, input: u64, first_layout: usize, judge: &Judge) -> Vec<Placed> {
        let planes = 0..self.planes().count();
        let mut answers: Vec<Placed> =
            planes.map(|place| Placed { place, answer: self.answer(place, input) }).collect();
        let Ok(index) = self.of.layouts.inputs.binary_search(&input) else { return answers };
        for (placement, place) in self.of.layouts.placements.iter().zip(first_layout..) {
            let Some(answer) = placement.answers[index] else { continue };
            if !placement.shuffled || !answers.iter().any(|earlier| judge.alike(earlier.answer, answer)) {
                answers.push(Placed { place, answer });
            }
        }
        answers
    }
}
