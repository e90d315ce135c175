//! The values that a step may have, and exact operations on them. The arithmetic has no branches, so it vectorises.

use crate::float::{Format, Rounding};
use crate::reference::formula::graph::{Discrete, Relation};

/// The numbers from `low` to `high`, where -0 is less than +0. Both ends are NaN if there are no numbers.
#[derive(Clone, Copy, Debug)]
pub struct Possible {
    pub low: f64,
    pub high: f64,
    pub may_be_nan: bool,
}

/// The lesser of two values, where -0 is less than +0 and a NaN is ignored.
#[inline(always)]
fn least(x: f64, y: f64) -> f64 {
    let tie = f64::from_bits(x.to_bits() | y.to_bits());
    let lesser = if (x < y) | y.is_nan() { x } else { y };
    if x == y { tie } else { lesser }
}

#[inline(always)]
fn greatest(x: f64, y: f64) -> f64 {
    -least(-x, -y)
}

impl Possible {
    pub const NAN: Self = Self { low: f64::NAN, high: f64::NAN, may_be_nan: true };
    pub const ANYTHING: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY, may_be_nan: true };

    #[inline(always)]
    pub fn only(value: f64) -> Self {
        Self { low: value, high: value, may_be_nan: value.is_nan() }
    }

    /// These two values, and all between them.
    #[inline(always)]
    pub fn between(x: f64, y: f64) -> Self {
        Self::only(x).or(Self::only(y))
    }

    /// The least interval that holds both.
    #[inline(always)]
    pub fn or(self, other: Self) -> Self {
        let may_be_nan = self.may_be_nan | other.may_be_nan;
        Self { low: least(self.low, other.low), high: greatest(self.high, other.high), may_be_nan }
    }

    #[inline(always)]
    pub fn or_nan_if(self, condition: bool) -> Self {
        Self { may_be_nan: self.may_be_nan | condition, ..self }
    }

    #[inline(always)]
    pub fn choose(condition: bool, yes: Self, no: Self) -> Self {
        Self {
            low: if condition { yes.low } else { no.low },
            high: if condition { yes.high } else { no.high },
            may_be_nan: condition & yes.may_be_nan | !condition & no.may_be_nan,
        }
    }

    /// Its value, if it has only one. That may be NaN.
    pub fn single(self) -> Option<f64> {
        (self.is_nan() || self.low.to_bits() == self.high.to_bits() && !self.may_be_nan).then_some(self.low)
    }

    /// Whether it has no number.
    #[inline(always)]
    pub fn is_nan(self) -> bool {
        self.low.is_nan()
    }

    #[inline(always)]
    pub fn has_zero(self) -> bool {
        (self.low <= 0.0) & (self.high >= 0.0)
    }

    #[inline(always)]
    pub fn has_infinity(self) -> bool {
        (self.low == f64::NEG_INFINITY) | (self.high == f64::INFINITY)
    }

    #[inline(always)]
    fn has_both_signs(self) -> bool {
        !self.is_nan() & self.low.is_sign_negative() & self.high.is_sign_positive()
    }

    /// Its number that is nearest to `value`. It must have some.
    #[inline(always)]
    pub fn nearest(self, value: f64) -> f64 {
        least(greatest(value, self.low), self.high)
    }

    /// Whether it is too wide to count as a check of a result in this format. That is so if it reaches from a finite
    /// result to an infinity, or if it holds zero and is as wide as the values of a sine.
    #[inline(always)]
    pub fn holds_nearly_anything(self, max_finite: f64) -> bool {
        let rises_to_infinity = (self.high == f64::INFINITY) & (self.low < max_finite);
        let falls_to_infinity = (self.low == f64::NEG_INFINITY) & (self.high > -max_finite);
        rises_to_infinity | falls_to_infinity | self.has_zero() & (self.high - self.low >= 2.0)
    }

    #[inline(always)]
    pub fn negated(self) -> Self {
        Self { low: -self.high, high: -self.low, ..self }
    }

    pub fn abs(self) -> Self {
        let ends = Self::between(self.low.abs(), self.high.abs()).or_nan_if(self.may_be_nan);
        if self.has_zero() { ends.or(Self::only(0.0)) } else { ends }
    }

    pub fn squared(self) -> Self {
        let Self { low, high, may_be_nan } = self.abs();
        Self { low: low * low, high: high * high, may_be_nan }
    }

    /// The magnitude of its greater finite end, or zero if it has none.
    #[inline(always)]
    pub fn finite_magnitude(self) -> f64 {
        let of_end = |end: f64| if end.is_finite() { end.abs() } else { 0.0 };
        of_end(self.low).max(of_end(self.high))
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        let infinities_meet = (self.low + other.high).is_nan() | (self.high + other.low).is_nan();
        let ends = Self::between(self.low + other.low, self.high + other.high);
        ends.or_nan_if(self.may_be_nan | other.may_be_nan | infinities_meet)
    }

    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        let is_indeterminate = self.has_zero() & other.has_infinity() | self.has_infinity() & other.has_zero();
        self.at_corners(other, |x, y| x * y).or_nan_if(is_indeterminate).or_zeros_of_whole_line(self, other)
    }

    #[inline(always)]
    pub fn over(self, other: Self) -> Self {
        let quotient = self.at_corners(other, |x, y| x / y).or_zeros_of_whole_line(self, other);
        let whole_line = Self { may_be_nan: quotient.may_be_nan, ..Self::ANYTHING };
        let is_indeterminate = self.has_zero() & other.has_zero() | self.has_infinity() & other.has_infinity();
        Self::choose(other.has_both_signs() & !self.is_nan(), whole_line, quotient).or_nan_if(is_indeterminate)
    }

    /// The values of an operation that is monotonic in each operand.
    #[inline(always)]
    pub fn at_corners(self, other: Self, operation: impl Fn(f64, f64) -> f64) -> Self {
        let along = |x: f64| Self::between(operation(x, other.low), operation(x, other.high));
        along(self.low).or(along(self.high)).or_nan_if(self.may_be_nan | other.may_be_nan)
    }

    /// The whole line times zero, or over infinity, is NaN at every corner. Its finite numbers still give zeros.
    #[inline(always)]
    fn or_zeros_of_whole_line(self, x: Self, y: Self) -> Self {
        let is_whole = |own: Self| (own.low == f64::NEG_INFINITY) & (own.high == f64::INFINITY);
        let lacks_zeros = self.is_nan() & (is_whole(x) & !y.is_nan() | is_whole(y) & !x.is_nan());
        Self::choose(lacks_zeros, Self { low: -0.0, high: 0.0, may_be_nan: true }, self)
    }

    /// The greater of two. Of +0 and -0 that may be either.
    pub fn maximum(self, other: Self, skips_nan: bool) -> Self {
        let has_negative_zero = |own: Self| own.has_zero() && own.low.is_sign_negative();
        let low = greatest(self.low, other.low);
        let low = if low == 0.0 && (has_negative_zero(self) || has_negative_zero(other)) { -0.0 } else { low };
        let numbers = Self { low, high: greatest(self.high, other.high), may_be_nan: false };
        match skips_nan {
            false if self.is_nan() || other.is_nan() => Self::NAN,
            false => numbers.or_nan_if(self.may_be_nan || other.may_be_nan),
            true => {
                let numbers = if self.may_be_nan { numbers.or(other) } else { numbers };
                let numbers = if other.may_be_nan { numbers.or(self) } else { numbers };
                Self { may_be_nan: self.may_be_nan && other.may_be_nan, ..numbers }
            }
        }
    }

    pub fn compared(self, relation: Relation, other: Self) -> Self {
        let holds = |x: f64, y: f64| x.partial_cmp(&y).is_some_and(|order| relation.holds(order));
        let always = holds(self.high, other.low) && holds(self.low, other.high);
        let sometimes = match relation {
            Relation::Equal => self.low <= other.high && other.low <= self.high,
            Relation::Less | Relation::AtMost => holds(self.low, other.high),
        };
        Self::truth(always && !self.may_be_nan && !other.may_be_nan, sometimes)
    }

    /// The values of `where(self, yes, no)`.
    pub fn select(self, yes: Self, no: Self) -> Self {
        match () {
            _ if !self.has_zero() => yes,
            _ if self.low == self.high && !self.may_be_nan => no,
            _ => yes.or(no),
        }
    }

    pub fn discrete(self, op: Discrete) -> Self {
        match op {
            Discrete::IsNan => Self::truth(self.is_nan(), self.may_be_nan),
            Discrete::IsInf => Self::truth(self.single().is_some_and(f64::is_infinite), self.has_infinity()),
            Discrete::SignBit if self.may_be_nan => Self::truth(false, true),
            Discrete::SignBit => Self::truth(self.high.is_sign_negative(), self.low.is_sign_negative()),
            Discrete::Round(format) => self.cast(format),
        }
    }

    fn cast(self, format: Format) -> Self {
        if self.is_nan() {
            return self;
        }
        if format.is_scale() && self.low < 0.0 {
            return self.abs().cast(format);
        }
        let rounded = |rounding, value| format.decode(format.round_by(rounding, value));
        let saturated = |value| rounded(Rounding { saturate: true, ..Rounding::default() }, value);
        let [low, high] = [self.low, self.high].map(|end| rounded(Rounding::default(), end));
        // In e4m3 an overflow is NaN, and the numbers before it reach the greatest finite value.
        if low.is_nan() && high.is_nan() && !self.has_zero() {
            return Self::NAN;
        }
        let numbers = Self::between(saturated(self.low), saturated(self.high));
        let ends = Self::between(low, high);
        (if ends.may_be_nan { ends.or(numbers) } else { ends }).or_nan_if(self.may_be_nan)
    }

    /// The values of a test, which are 0 and 1.
    fn truth(always: bool, sometimes: bool) -> Self {
        Self { low: always.into(), high: sometimes.into(), may_be_nan: false }
    }
}

/// The values of `N` inputs, with each part in an array of its own.
#[derive(Clone)]
pub struct PossibleLanes<const N: usize> {
    lows: [f64; N],
    highs: [f64; N],
    may_be_nan: [bool; N],
}

impl<const N: usize> PossibleLanes<N> {
    pub const ZERO: Self = Self { lows: [0.0; N], highs: [0.0; N], may_be_nan: [false; N] };

    #[inline(always)]
    pub fn fill(&mut self, lane: impl Fn(usize) -> Possible) {
        for at in 0..N {
            let Possible { low, high, may_be_nan } = lane(at);
            self.lows[at] = low;
            self.highs[at] = high;
            self.may_be_nan[at] = may_be_nan;
        }
    }

    #[inline(always)]
    pub fn at(&self, at: usize) -> Possible {
        Possible { low: self.lows[at], high: self.highs[at], may_be_nan: self.may_be_nan[at] }
    }
}
