//! An array for native code to use, at a chosen alignment and between guards.

use bytemuck::Pod;

/// The elements on each side that are filled and checked. A vector or a tile that runs over an end meets them first.
const GUARD: usize = 256;
/// Spare elements beyond each guard, so that a long overrun is reported and does not wreck the heap.
const SLACK: usize = 8192;
/// Arrays start at a multiple of this many bytes, plus their offset.
const ALIGNMENT: usize = 256;

/// The ends of an array beyond which a subject wrote.
#[derive(Clone, Copy, Default, serde::Deserialize)]
pub struct Overrun {
    pub before: bool,
    pub after: bool,
}

#[derive(Default)]
pub struct Guarded<T> {
    room: Vec<T>,
    start: usize,
    len: usize,
    fill: T,
}

impl<T: Pod + PartialEq> Guarded<T> {
    /// Makes it `len` elements long, and sets those and the guards to `fill`.
    pub fn reset(&mut self, len: usize, offset: usize, fill: T) -> &mut [T] {
        let margin = SLACK + GUARD;
        self.room.resize(self.room.len().max(margin + ALIGNMENT + offset + len + margin), fill);
        self.start = margin + self.room[margin..].as_ptr().align_offset(ALIGNMENT) + offset;
        self.len = len;
        self.fill = fill;
        self.room[self.start - GUARD..self.start + len + GUARD].fill(fill);
        &mut self.room[self.start..][..len]
    }

    pub fn elements(&self) -> &[T] {
        &self.room[self.start..][..self.len]
    }

    /// The first element's address, through which the guards can be reached too.
    pub fn pointer(&mut self) -> *mut T {
        self.room.as_mut_ptr().wrapping_add(self.start)
    }

    pub fn overrun(&self) -> Overrun {
        let touched = |start: usize| self.room[start..][..GUARD].iter().fold(false, |any, &x| any | (x != self.fill));
        Overrun { before: touched(self.start - GUARD), after: touched(self.start + self.len) }
    }
}
