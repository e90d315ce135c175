//! An array for native code to use, at a chosen alignment and between guards.

use std::ops::Range;

use crate::float::Bits;

/// The bytes on each side that are filled and checked. A vector or a tile that runs over an end meets them first.
const GUARD: usize = 1024;
/// Spare bytes beyond each guard, so that an overrun that goes on past the guard does not wreck the heap.
const SLACK: usize = 32 << 10;
/// Arrays start at a multiple of this many bytes, plus their offset.
pub const ALIGNMENT: usize = 256;

/// The ends of an array beyond which a subject wrote.
#[derive(Clone, Copy, Default, PartialEq, serde::Deserialize)]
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

/// Where an array lies in some memory of the host, with a guard of `LEN` elements on each side.
#[derive(Default)]
pub struct Guards<T, const LEN: usize> {
    pub array: Range<usize>,
    pub fill: T,
}

impl<T: Bits, const LEN: usize> Guards<T, LEN> {
    /// Whether each index has an odd number of set bits. Each aligned run of 2, 4, 8 or more is then one half and its
    /// opposite, so the pattern serves a subject's elements of any size.
    const IS_ODD: [bool; LEN] = {
        let mut all = [false; LEN];
        let mut at = 1;
        while at < LEN {
            all[at] = at.count_ones() % 2 == 1;
            at += 1;
        }
        all
    };

    /// What this element of a guard holds. The fill and its complement take turns, so that clearing or setting a bit
    /// changes one of them. Which of them is next to the array depends on its length.
    #[inline(always)]
    pub fn element(&self, at: usize) -> T {
        if Self::IS_ODD[at] == (self.array.len().count_ones() % 2 == 1) { self.fill } else { !self.fill }
    }

    /// The array with both its guards.
    pub fn span(&self) -> Range<usize> {
        self.array.start - LEN..self.array.end + LEN
    }

    pub fn set(&self, memory: &mut [T]) {
        let guard: [T; LEN] = std::array::from_fn(|at| self.element(at));
        memory[self.span().start..][..LEN].copy_from_slice(&guard);
        memory[self.array.end..][..LEN].copy_from_slice(&guard);
    }

    pub fn overrun(&self, memory: &[T]) -> Overrun {
        let guard: [T; LEN] = std::array::from_fn(|at| self.element(at));
        let touched = |start: usize| memory[start..][..LEN] != guard;
        Overrun { before: touched(self.span().start), after: touched(self.array.end) }
    }
}

/// An array of bytes that owns its memory and its guards.
#[derive(Default)]
pub struct Guarded {
    memory: Vec<u8>,
    guards: Guards<u8, GUARD>,
}

impl Guarded {
    /// Makes it `len` bytes long, at `offset` bytes from an aligned address, and sets the guards from `fill`.
    pub fn reset(&mut self, len: usize, offset: usize, fill: u8) -> &mut [u8] {
        let margin = SLACK + GUARD;
        self.memory.resize(self.memory.len().max(margin + ALIGNMENT + offset + len + margin), fill);
        let start = margin + self.memory[margin..].as_ptr().align_offset(ALIGNMENT) + offset;
        self.guards = Guards { array: start..start + len, fill };
        self.guards.set(&mut self.memory);
        self.elements_mut()
    }

    pub fn elements<Element: Bits>(&self) -> &[Element] {
        bytemuck::cast_slice(&self.memory[self.guards.array.clone()])
    }

    pub fn elements_mut<Element: Bits>(&mut self) -> &mut [Element] {
        bytemuck::cast_slice_mut(&mut self.memory[self.guards.array.clone()])
    }

    /// The first element's address, through which the guards can be reached too.
    pub fn pointer(&mut self) -> *mut u8 {
        self.memory.as_mut_ptr().wrapping_add(self.guards.array.start)
    }

    /// The array with both its guards.
    pub fn with_guards(&mut self) -> &mut [u8] {
        &mut self.memory[self.guards.span()]
    }

    pub fn overrun(&self) -> Overrun {
        self.guards.overrun(&self.memory)
    }
}
