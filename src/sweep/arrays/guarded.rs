//! An array for native code to use, at a chosen alignment and between guards.

use std::ops::Range;

use crate::float::Bits;

/// The elements on each side that are filled and checked. A vector or a tile that runs over an end meets them first.
const GUARD: usize = 256;
/// Spare elements beyond each guard, so that an overrun that goes on past the guard does not wreck the heap.
const SLACK: usize = 8192;
/// Arrays start at a multiple of this many bytes, plus their offset.
const ALIGNMENT: usize = 256;

/// The ends of an array beyond which a subject wrote.
#[derive(Clone, Copy, Default, serde::Deserialize)]
pub struct Overrun {
    pub before: bool,
    pub after: bool,
}

impl Overrun {
    pub fn or(self, other: Self) -> Self {
        Self { before: self.before || other.before, after: self.after || other.after }
    }

    /// The inputs that are blamed, where one array held these.
    pub fn inputs(self, array: &Range<u64>) -> impl Iterator<Item = u64> {
        self.before.then_some(array.start).into_iter().chain(self.after.then_some(array.end - 1))
    }
}

#[derive(Default)]
pub struct Guarded<T> {
    room: Vec<T>,
    start: usize,
    len: usize,
    fill: T,
}

impl<T: Bits> Guarded<T> {
    /// Makes it `len` elements long, sets those to `fill`, and sets the guards.
    pub fn reset(&mut self, len: usize, offset: usize, fill: T) -> &mut [T] {
        let margin = SLACK + GUARD;
        self.room.resize(self.room.len().max(margin + ALIGNMENT + offset + len + margin), fill);
        self.start = margin + self.room[margin..].as_ptr().align_offset(ALIGNMENT) + offset;
        self.len = len;
        self.fill = fill;
        let guard = self.guard();
        self.room[self.start - GUARD..][..GUARD].copy_from_slice(&guard);
        self.room[self.start + len..][..GUARD].copy_from_slice(&guard);
        let elements = &mut self.room[self.start..][..len];
        elements.fill(fill);
        elements
    }

    /// The fill and its complement take turns, so that clearing or setting a bit changes one of them. Which of them is
    /// next to the array depends on its length.
    fn guard(&self) -> [T; GUARD] {
        std::array::from_fn(|at| if (self.len + at).is_multiple_of(2) { self.fill } else { !self.fill })
    }

    pub fn elements(&self) -> &[T] {
        &self.room[self.start..][..self.len]
    }

    pub fn elements_mut(&mut self) -> &mut [T] {
        &mut self.room[self.start..][..self.len]
    }

    /// The first element's address, through which the guards can be reached too.
    pub fn pointer(&mut self) -> *mut T {
        self.room.as_mut_ptr().wrapping_add(self.start)
    }

    pub fn overrun(&self) -> Overrun {
        let guard = self.guard();
        let touched = |start: usize| self.room[start..][..GUARD] != guard;
        Overrun { before: touched(self.start - GUARD), after: touched(self.start + self.len) }
    }
}
