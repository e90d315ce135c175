//! Tables of the parts of a formula that depend on one operand of a small format, filled in as they are used.

use std::sync::OnceLock;

use super::lanes::LaneArray;
use super::span::Span;
use crate::reference::formula::arithmetic::Enclosure;
use crate::reference::simd::LANES;

/// The values of one part.
#[derive(Default)]
pub struct PartTable {
    pub entries: Cache<Enclosure>,
    /// The entries again, for each aligned run of [`LANES`] patterns, if the part has the last operand.
    pub runs: LazyArray<OnceLock<Box<LaneArray<LANES>>>, RUNS>,
    /// The same as factors, for each aligned [`FACTORS`] patterns, if the formula is a product.
    pub factors: LazyArray<OnceLock<FactorBlock>, { (1 << 16) / FACTORS }>,
}

const RUNS: usize = (1 << 16) / LANES;
/// How many factors are worked out at once, unless the format has fewer patterns.
pub const FACTORS: usize = 4096;

/// What [`Span::factor`] gives for consecutive patterns, with each end in an array of its own.
pub struct FactorBlock {
    pub inner: Vec<f64>,
    pub outer: Vec<f64>,
}

impl FromIterator<Span> for FactorBlock {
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
pub struct Cache<T>(LazyArray<LazyArray<CacheLeaf<T>, BRANCHES>, BRANCHES>);

type CacheLeaf<T> = LazyArray<OnceLock<T>, PAGE_SLOTS>;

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
