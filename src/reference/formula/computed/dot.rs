//! The values that an element of a matrix product may have. `kernels/judge/product_rule.cuh` has a twin of this file.
//!
//! Tensor cores truncate, so each term may lose twice what a rounding to nearest would. A term that is zero loses
//! nothing. Tensor cores also line the terms up by the exponents of their factors, and the exponent of a subnormal is
//! that of the least normal value. So a subnormal factor counts as that large.

use bytemuck::{Pod, Zeroable};

use super::compute_type::{F64_SLACK, Flush, Roundoff};
use super::possible::Possible;
use crate::float::Format;
use crate::reference::computation::least_normal;

/// The sums are taken in f64, over at most a few dozen groups of equal terms. This covers the error of that.
const SUMS_SLACK: f64 = 8.0 * F64_SLACK;

/// An element of one of the two matrices.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Factor {
    pub value: f64,
    /// Its magnitude as the terms are lined up. It is 0 for a zero, an infinity and a NaN.
    pub size: f64,
    /// Its size, and what reading it into the compute type may change it by.
    pub reach: f64,
}

/// What is added up over the terms of one element.
#[derive(Clone, Copy, Default)]
pub struct Sums {
    pub value: f64,
    pub size: f64,
    pub reach: f64,
    /// How many terms are finite and not zero.
    pub terms: f64,
}

/// The values that a result may have before it is rounded.
#[derive(Clone, Copy)]
pub struct Allowed {
    pub possible: Possible,
    /// Whether any result passes, as where a sum may overflow the compute type.
    pub is_open: bool,
}

/// What a compute type may lose in a product.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct DotBound {
    /// What each term may lose, as a share of the sum of all magnitudes.
    share: f64,
    /// What each term may lose if it underflows.
    underflow: f64,
    slack: f64,
    max_finite: f64,
    /// It is 1 if a small factor may be read as zero, so that its product with an infinity is NaN.
    may_lose_factors: u64,
}

impl Factor {
    #[inline]
    pub fn new(format: Format, bits: u64, roundoff: Roundoff) -> Self {
        let value = format.decode(bits);
        if value == 0.0 || !value.is_finite() {
            return Self { value, size: 0.0, reach: 0.0 };
        }
        let read = roundoff.rounded(roundoff.flush.apply(Possible::only(value), least_normal(format)));
        let size = value.abs().max(least_normal(format));
        Self { value, size, reach: size + (read.high - value).max(value - read.low) }
    }
}

impl Sums {
    /// Adds so many equal terms, which must be at least one.
    #[inline(always)]
    pub fn add(&mut self, left: Factor, right: Factor, count: f64) {
        let size = left.size * right.size;
        self.value += left.value * right.value * count;
        self.size += size * count;
        self.reach += left.reach * right.reach * count;
        self.terms += if size == 0.0 { 0.0 } else { count };
    }
}

impl DotBound {
    pub fn new(roundoff: Roundoff, factors: [Format; 2]) -> Self {
        let flushes = roundoff.flush != Flush::Never;
        let loses_least = |format: Format| roundoff.rounded(Possible::only(format.decode(1))).has_zero();
        Self {
            share: 2.0 * roundoff.unit,
            underflow: roundoff.min_normal * if flushes { 1.0 } else { 2.0 * roundoff.unit },
            slack: SUMS_SLACK,
            max_finite: roundoff.max_finite,
            may_lose_factors: (flushes || factors.into_iter().any(loses_least)).into(),
        }
    }

    /// What adding so many terms may lose of a value that the accumulator starts from.
    pub(super) fn share_of(self, terms: f64) -> f64 {
        terms * self.share
    }

    /// The most that the element may be off by.
    #[inline(always)]
    pub fn loss(self, Sums { size, reach, terms, .. }: Sums) -> f64 {
        (reach - size) + (terms * self.share + self.slack) * reach + terms * self.underflow
    }

    #[inline(always)]
    pub fn allowed(self, sums: Sums) -> Allowed {
        let loss = self.loss(sums);
        let is_in_range = sums.reach + loss <= self.max_finite;
        let possible = match is_in_range && sums.value.is_finite() {
            true => Possible { low: sums.value - loss, high: sums.value + loss, may_be_nan: false },
            false => Possible::only(sums.value).or_nan_if(sums.value.is_infinite() && self.may_lose_factors != 0),
        };
        Allowed { possible, is_open: !is_in_range }
    }
}
