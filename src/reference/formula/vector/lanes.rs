//! An array of enclosures, one for each lane of a vector, and the macros that compile a loop over it for a [`Level`].

use std::rc::Rc;

use crate::reference::Level;
use crate::reference::formula::arithmetic::Enclosure;

/// `N` lanes, with each of their parts in an array of its own.
#[derive(Clone)]
pub struct LaneArray<const N: usize> {
    heads: [f64; N],
    lows: [f64; N],
    highs: [f64; N],
}

/// The value of a node. It is shared, since copying it would cost as much as a step of arithmetic.
pub type LaneVector<const N: usize> = Rc<LaneArray<N>>;

/// Evaluates an expression in a copy of its code that is compiled for a [`Level`]. Only what is inlined into it gains.
macro_rules! at_level {
    ($level:expr, $work:expr) => {
        $crate::reference::formula::vector::lanes::run(
            $level,
            #[inline(always)]
            || $work,
        )
    };
}
pub(super) use at_level;

/// A [`LaneVector`] from an expression for each lane, which is compiled for a [`Level`].
macro_rules! lanes {
    ($level:expr, |$lane:ident| $value:expr) => {
        $crate::reference::formula::vector::lanes::at_level!(
            $level,
            $crate::reference::formula::vector::lanes::LaneArray::shared(
                #[inline(always)]
                |$lane| $value
            )
        )
    };
}
pub(super) use lanes;

#[inline(never)]
pub fn run<T>(level: Level, work: impl FnOnce() -> T) -> T {
    level.call(work)
}

impl<const N: usize> LaneArray<N> {
    /// The lanes are written where they stay, since clearing or copying them would cost as much as computing them.
    #[inline(always)]
    pub fn shared(lane: impl Fn(usize) -> Enclosure) -> LaneVector<N> {
        let mut room = Rc::<Self>::new_uninit();
        let all = Rc::get_mut(&mut room).expect("it is new").as_mut_ptr();
        for at in 0..N {
            let Enclosure { head, low, high } = lane(at);
            // SAFETY: `all` points to room for a `LaneArray` that nothing else refers to, and an assignment reads
            // nothing.
            unsafe { ((*all).heads[at], (*all).lows[at], (*all).highs[at]) = (head, low, high) };
        }
        // SAFETY: the loop has written every element of every field.
        unsafe { room.assume_init() }
    }

    #[inline(always)]
    pub fn at(&self, at: usize) -> Enclosure {
        Enclosure { head: self.heads[at], low: self.lows[at], high: self.highs[at] }
    }

    #[inline(always)]
    pub fn set(&mut self, at: usize, lane: Enclosure) {
        self.heads[at] = lane.head;
        self.lows[at] = lane.low;
        self.highs[at] = lane.high;
    }

    /// How many lanes pass a test.
    #[inline(always)]
    pub fn count(&self, test: impl Fn(Enclosure) -> bool) -> usize {
        let mut count = 0;
        for at in 0..N {
            count += usize::from(test(self.at(at)));
        }
        count
    }
}
