//! Sets of lanes, and the loops over a group's lanes that the compiler turns into vector code.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Deref, DerefMut, Not, Range};

use crate::reference::Level;
use crate::reference::simd::LANES;
use crate::reference::vector::screen::packed;

/// One value for each lane of a group. It is aligned so that no vector straddles two cache lines.
#[repr(align(64))]
pub struct Lanes<T>(pub [T; LANES]);

impl<T: Copy + Default> Default for Lanes<T> {
    fn default() -> Self {
        Self([T::default(); _])
    }
}

impl<T> Deref for Lanes<T> {
    type Target = [T; LANES];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T> DerefMut for Lanes<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// One bit for each lane of a group.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Mask(u128);

impl Mask {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u128::MAX);

    /// The lanes that pass a test, which should have no branch. [`lanes_where`] is the way to call it.
    #[inline(always)]
    pub fn of(test: impl Fn(usize) -> bool) -> Self {
        let mut flags = [0; LANES];
        for (lane, flag) in flags.iter_mut().enumerate() {
            *flag = if test(lane) { u8::MAX } else { 0 };
        }
        let halves = flags.as_chunks().0;
        Self::from_words([packed(&halves[0]), packed(&halves[1])])
    }

    /// Every lane or none.
    #[inline(always)]
    pub fn all_if(condition: bool) -> Self {
        if condition { Self::ALL } else { Self::NONE }
    }

    /// The lanes of a range, which may reach past the last lane.
    #[inline(always)]
    pub fn span(lanes: Range<usize>) -> Self {
        let from = |lane: usize| if lane < LANES { u128::MAX << lane } else { 0 };
        Self(from(lanes.start) & !from(lanes.end))
    }

    #[inline(always)]
    pub fn from_words([low, high]: [u64; 2]) -> Self {
        Self(u128::from(high) << 64 | u128::from(low))
    }

    #[inline(always)]
    pub fn words(self) -> [u64; 2] {
        [self.0 as u64, (self.0 >> 64) as u64]
    }

    /// Those of its lanes that pass a test, which is made for each in turn.
    pub fn filter(self, test: impl Fn(usize) -> bool) -> Self {
        Self(self.lanes().fold(0, |kept, lane| kept | u128::from(test(lane)) << lane))
    }

    /// The lanes from `count` on, numbered from 0.
    #[inline(always)]
    pub fn without_first(self, count: usize) -> Self {
        Self(self.0 >> count)
    }

    #[inline(always)]
    pub fn any(self) -> bool {
        self.0 != 0
    }

    #[inline(always)]
    pub fn count(self) -> u64 {
        self.0.count_ones().into()
    }

    #[inline(always)]
    pub fn has(self, lane: usize) -> bool {
        self.0 >> lane & 1 == 1
    }

    /// The lowest lane of a mask that is not empty.
    #[inline(always)]
    pub fn first(self) -> usize {
        self.0.trailing_zeros() as usize % LANES
    }

    /// The highest lane of a mask that is not empty.
    #[inline(always)]
    pub fn last(self) -> usize {
        self.0.ilog2() as usize
    }

    /// Its lanes in rising order.
    #[inline(always)]
    pub fn lanes(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let lane = self.any().then(|| self.first())?;
            self.0 &= self.0 - 1;
            Some(lane)
        })
    }

    /// Removes those of its lanes that `other` has too, and returns them.
    #[inline(always)]
    pub fn take(&mut self, other: Self) -> Self {
        let taken = *self & other;
        *self &= !other;
        taken
    }

    /// Calls `visit` for every lane of the group, with a word that is all ones if the mask has the lane and else zero.
    #[inline(always)]
    pub fn visit_all(self, mut visit: impl FnMut(usize, u64)) {
        for (half, word) in self.words().into_iter().enumerate() {
            for bit in 0..64 {
                visit(half * 64 + bit, if word & 1 << bit != 0 { u64::MAX } else { 0 });
            }
        }
    }

    /// The wrapping sum of a term over its lanes.
    #[inline(always)]
    pub fn sum(self, term: impl Fn(usize) -> u64) -> u64 {
        let mut sum = 0u64;
        self.visit_all(
            #[inline(always)]
            |lane, kept| sum = sum.wrapping_add(term(lane) & kept),
        );
        sum
    }

    /// The greatest of some sizes over its lanes, or 0. A size is never negative, so its bits are ordered as it is.
    #[inline(always)]
    pub fn greatest(self, size: impl Fn(usize) -> f64) -> f64 {
        let mut greatest = 0;
        self.visit_all(
            #[inline(always)]
            |lane, kept| greatest = i64::max(greatest, (size(lane).to_bits() & kept) as i64),
        );
        f64::from_bits(greatest as u64)
    }
}

macro_rules! operator {
    ($name:ident $method:ident, $assigning_name:ident $assigning_method:ident) => {
        impl $name for Mask {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }

        impl $assigning_name for Mask {
            #[inline(always)]
            fn $assigning_method(&mut self, other: Self) {
                self.0.$assigning_method(other.0);
            }
        }
    };
}
operator!(BitAnd bitand, BitAndAssign bitand_assign);
operator!(BitOr bitor, BitOrAssign bitor_assign);

impl Not for Mask {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

/// [`Mask::of`] with a test that is sure to be inlined. One that is not would be called for each lane.
macro_rules! lanes_where {
    (|$lane:ident| $test:expr) => {
        Mask::of(
            #[inline(always)]
            |$lane| $test,
        )
    };
}
pub(in crate::sweep::elementwise) use lanes_where;

/// Evaluates an expression in a copy of its code that is compiled for a [`Level`]. Only what is inlined into it gains.
macro_rules! vectorised {
    ($level:expr, $work:expr) => {
        $crate::sweep::elementwise::bulk::mask::run_at(
            $level,
            #[inline(always)]
            || $work,
        )
    };
}
pub(in crate::sweep::elementwise) use vectorised;

#[inline(always)]
pub fn run_at<T>(level: Level, mut work: impl FnMut() -> T) -> T {
    dispatch(level, &mut work)
}

/// It borrows the closure, because copying one that has just been written stalls the processor.
#[inline(never)]
#[expect(clippy::redundant_closure, reason = "a call through the reference itself need not be inlined")]
fn dispatch<T>(level: Level, work: &mut impl FnMut() -> T) -> T {
    level.call(
        #[inline(always)]
        || work(),
    )
}
