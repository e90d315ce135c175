//! The map of a sweep of pairs: squares of operands, each with its counts.

use serde::{Deserialize, Serialize};

use crate::reference::{Numbering, Signature};

/// A region is the pairs of 16-bit operands that agree but for this many low bits of each.
pub const REGION_BITS: u32 = 9;
const REGIONS_PER_SIDE: usize = 1 << (16 - REGION_BITS);

/// The first `a` and the first `b` of a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Corner {
    pub a: u64,
    pub b: u64,
}

/// The counts of one region.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Region {
    pub differing: u64,
    pub failing: u64,
}

impl Corner {
    pub const COUNT: usize = REGIONS_PER_SIDE * REGIONS_PER_SIDE;

    /// Whether a function has a map, which takes two floats of one 16-bit format.
    #[inline(always)]
    pub fn are_counted(signature: Signature) -> bool {
        signature.arity == 2 && signature.operand.bits == 16 && !signature.is_mixed()
    }

    /// The corner of the region that holds an input, if the function has a map.
    #[inline(always)]
    pub fn of(numbering: Numbering, input: u64) -> Option<Self> {
        let first = |operand: u64| operand >> REGION_BITS << REGION_BITS;
        Self::are_counted(numbering.signature).then(|| Self { a: first(input >> 16), b: first(input & 0xffff) })
    }

    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        (self.a >> REGION_BITS) as usize * REGIONS_PER_SIDE + (self.b >> REGION_BITS) as usize
    }

    pub fn at(index: usize) -> Self {
        let first = |region: usize| (region as u64) << REGION_BITS;
        Self { a: first(index / REGIONS_PER_SIDE), b: first(index % REGIONS_PER_SIDE) }
    }
}

impl Region {
    #[inline(always)]
    pub(crate) fn add(&mut self, other: Self) {
        self.differing += other.differing;
        self.failing += other.failing;
    }
}
