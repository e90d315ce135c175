//! Tables of the parts of a formula that depend on one operand of a small format, filled in as they are used.

use std::sync::OnceLock;

use super::super::endpoint::PRECISIONS;
use super::super::graph::{Graph, Id};
use super::super::lane::{LEAST_HEAD, Lane, MOST_HEAD};
use super::super::scalar::Evaluation;
use super::super::split::Split;
use super::lanes::Lanes;
use super::span::Span;
use crate::float::power_of_two;
use crate::reference::simd::LANES;

/// An entry of this relative width leaves about one product in 2^27 open in f16.
const SHARP: f64 = power_of_two(-38);

/// Whether an enclosure is as good as an entry need be. It must be narrow, and must not hold a number of 24 bits, whose
/// products could be ties. Beyond the range of a head, only its sign matters.
pub fn is_sharp(lane: Lane) -> bool {
    let underflows = lane.head.abs() == LEAST_HEAD && lane.high < 1.0;
    let overflows = lane.head.abs() == MOST_HEAD && lane.low > -0.5;
    let Span { inner, outer } = Span::of(lane, true);
    let is_narrow = lane.high - lane.low <= SHARP && inner.to_bits() >> 29 == outer.to_bits() >> 29;
    lane.is_signed() && (is_narrow || underflows || overflows)
}

/// Encloses a node by the plain reference, at the first precision that makes it sharp.
pub fn sharpest(graph: &Graph, id: Id, operands: &[Split]) -> Lane {
    let mut best = Lane::UNKNOWN;
    for bits in PRECISIONS {
        let value = Evaluation::new(graph, operands, bits).value(id);
        best = value.and_then(|value| Lane::enclosing(&value, bits)).unwrap_or(best);
        if is_sharp(best) {
            break;
        }
    }
    best
}

/// The values of one part.
#[derive(Default)]
pub struct Table {
    pub entries: Cache<Lane>,
    /// The entries again, for each aligned run of [`LANES`] patterns, if the part has the last operand.
    pub runs: LazyArray<OnceLock<Box<Lanes<LANES>>>, RUNS>,
    /// The same as factors, for each aligned [`FACTORS`] patterns, if the formula is a product.
    pub factors: LazyArray<OnceLock<Factors>, { (1 << 16) / FACTORS }>,
}

const RUNS: usize = (1 << 16) / LANES;
/// How many factors are worked out at once, unless the format has fewer patterns.
pub const FACTORS: usize = 4096;

/// What [`Span::factor`] gives for consecutive patterns, with each end in an array of its own.
pub struct Factors {
    pub inner: Vec<f64>,
    pub outer: Vec<f64>,
}

impl FromIterator<Span> for Factors {
    fn from_iter<Spans: IntoIterator<Item = Span>>(spans: Spans) -> Self {
        let (inner, outer) = spans.into_iter().map(|span| (span.inner, span.outer)).unzip();
        Self { inner, outer }
    }
}

const PAGE_SLOTS: usize = 64;
const BRANCHES: usize = 32;
const _: () = assert!(BRANCHES * BRANCHES * PAGE_SLOTS == 1 << 16);

/// A value for each 16-bit pattern, in a tree of three levels that is allocated as it is used.
///
/// It is never freed, so a sweep must pay only for its own inputs: a few neighbours cost 3 KB, and all cost 2 MB.
#[derive(Default)]
pub struct Cache<T>(LazyArray<LazyArray<Page<T>, BRANCHES>, BRANCHES>);

type Page<T> = LazyArray<OnceLock<T>, PAGE_SLOTS>;

impl<T: Copy> Cache<T> {
    #[inline]
    pub fn get(&self, bits: u64, work_out: impl FnOnce() -> T) -> T {
        let page = bits as usize / PAGE_SLOTS;
        *self.0.get(page / BRANCHES).get(page % BRANCHES).get(bits as usize % PAGE_SLOTS).get_or_init(work_out)
    }
}

/// An array that is allocated when an element is first asked for.
#[derive(Default)]
pub struct LazyArray<T, const N: usize>(OnceLock<Box<[T; N]>>);

impl<T: Default, const N: usize> LazyArray<T, N> {
    #[inline]
    pub fn get(&self, index: usize) -> &T {
        &self.0.get_or_init(|| Box::new(std::array::from_fn(|_| T::default())))[index]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl<T, const N: usize> LazyArray<T, N> {
        fn allocated(&self) -> impl Iterator<Item = &T> {
            self.0.get().into_iter().flat_map(|elements| elements.iter())
        }
    }

    #[test]
    fn a_few_inputs_allocate_one_page() {
        let cache = Cache::default();
        for bits in 0x3c00..0x3c08 {
            cache.get(bits, || bits);
        }
        let slots = cache.0.allocated().flat_map(LazyArray::allocated).flat_map(LazyArray::allocated);
        assert_eq!(slots.count(), PAGE_SLOTS);
    }

    #[test]
    fn each_pattern_has_its_own_slot() {
        let cache = Cache::default();
        assert!((0..1 << 16).all(|bits| cache.get(bits, || bits) == bits));
    }
}
