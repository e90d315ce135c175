//! A value as an exact head and a much smaller tail, and the arithmetic that keeps the two apart.
//!
//! One interval loses whatever lies below its precision. At x = 1e38, `sigmoid(x)` is short of 1 by less than any
//! precision resolves, but here it is the head 1 and the tail -exp(-1e38). So the side of a tie that a product lies on,
//! and what is left when the heads cancel, are both known in the first pass.

use super::endpoint::Arithmetic::{Add, Div, Mul};
use super::endpoint::Endpoint::Small;
use super::endpoint::{Arithmetic, QUICK};
use super::interval::{Interval, power_by_squaring};
use super::monotonic::exp_in_f64;

/// A tail is kept apart only if the head is this many times as large.
const LEAST_DOMINANCE: f64 = 16.0;
/// In f64, the exponential of anything smaller is 1.
const TINY_EXPONENT: f64 = crate::float::power_of_two(-53);

/// `head + tail`. `None` always means "cannot tell".
#[derive(Clone, Debug)]
pub struct HeadTail {
    /// It is exact. It is zero if the value has no such part, and then the tail is all of the value.
    head: Interval,
    tail: Option<Scaled>,
}

/// `factor * exp(exponent)`, which is finite, and may lie far beyond the range of an [`Interval`].
#[derive(Clone, Debug)]
struct Scaled {
    factor: Interval,
    /// There is none for an ordinary number.
    exponent: Option<Interval>,
}

impl From<Interval> for HeadTail {
    fn from(value: Interval) -> Self {
        match value.is_exact() {
            true => Self { head: value, tail: None },
            false => Self { head: 0.0.into(), tail: Some(value.into()) },
        }
    }
}

impl From<f64> for HeadTail {
    fn from(value: f64) -> Self {
        Self { head: value.into(), tail: None }
    }
}

impl HeadTail {
    /// `factor * exp(exponent)`, for a factor that is finite and not zero.
    pub fn scaled(factor: Interval, exponent: Interval) -> Self {
        Self { head: 0.0.into(), tail: Some(Scaled { factor, exponent: Some(exponent) }) }
    }

    /// A finite head and a tail, which are joined unless the head is by far the greater.
    fn new(head: Interval, tail: Option<Scaled>, bits: usize) -> Option<Self> {
        let Some(tail) = tail.filter(|tail| !tail.factor.is_special()) else { return Some(Self { head, tail: None }) };
        if head.is_special() {
            return Some(tail.into());
        }
        let size = |x: &Interval| x.magnitude().to_f64(true);
        match size(&tail.value(QUICK)?) * LEAST_DOMINANCE < size(&head) {
            true => Some(Self { head, tail: Some(tail) }),
            false => Some(Scaled::from(head).add(&tail, bits)?.into()),
        }
    }

    /// The head, unless the tail is all of the value.
    pub fn head(&self) -> Option<&Interval> {
        (self.tail.is_none() || !self.head.is_special()).then_some(&self.head)
    }

    /// Encloses the value in one interval.
    pub fn whole(&self, bits: usize) -> Option<Interval> {
        match &self.tail {
            None => Some(self.head.clone()),
            Some(tail) if self.head.is_special() => tail.value(bits),
            Some(tail) => self.head.add(&tail.value(bits)?, bits),
        }
    }

    /// The value, if it is exactly an f64.
    pub fn exact(&self) -> Option<f64> {
        self.head.exact().filter(|_| self.tail.is_none())
    }

    pub fn is_nan(&self) -> bool {
        self.exact().is_some_and(f64::is_nan)
    }

    /// Whether it is exactly a zero, an infinity or NaN.
    pub fn is_special(&self) -> bool {
        self.tail.is_none() && self.head.is_special()
    }

    /// The logarithm of a positive value that is held as `factor * exp(exponent)`. `log` encloses that of the factor.
    pub fn far_logarithm(&self, log: impl Fn(&Interval) -> Option<Interval>, bits: usize) -> Option<Self> {
        let Scaled { factor, exponent } = self.tail.as_ref().filter(|_| self.head.is_special())?;
        let exponent = Self::from(exponent.clone()?);
        if factor.is_negative()? {
            return None;
        }
        exponent.apply(Add, &log(factor)?.into(), bits)
    }

    pub fn neg(&self) -> Self {
        Self { head: self.head.neg(), tail: self.tail.as_ref().map(Scaled::neg) }
    }

    pub fn apply(&self, op: Arithmetic, other: &Self, bits: usize) -> Option<Self> {
        match (op, self.is_special(), other.is_special()) {
            (Add, false, false) => self.add(other, bits),
            (_, false, false) => self.scale(op, other, bits),
            (Add, true, false) if self.exact() == Some(0.0) => Some(other.clone()),
            (Add, false, true) if other.exact() == Some(0.0) => Some(self.clone()),
            _ => Some(self.whole(bits)?.apply(op, &other.whole(bits)?, bits)?.into()),
        }
    }

    fn add(&self, other: &Self, bits: usize) -> Option<Self> {
        let tails = sum(self.tail.clone(), other.tail.clone(), bits)?;
        let (Some(a), Some(b)) = (self.head(), other.head()) else {
            return Self::new(self.head().or(other.head()).map_or(0.0.into(), Clone::clone), tails, bits);
        };
        let heads = a.add(b, bits)?;
        if heads.is_exact() {
            return Self::new(heads, tails, bits);
        }
        let (greater, lesser) = if a.magnitude() > b.magnitude() { (a, b) } else { (b, a) };
        Self::new(greater.clone(), sum(tails, Some(lesser.clone().into()), bits)?, bits)
    }

    /// A product or a quotient. With heads h and k, tails s and t, and q = h / k:
    ///
    /// ```text
    /// (h + s) (k + t) = h k + (s (k + t) + h t)        (h + s) / (k + t) = q + (s - q t) / (k + t)
    /// ```
    fn scale(&self, op: Arithmetic, other: &Self, bits: usize) -> Option<Self> {
        let heads = self.head().zip(other.head()).and_then(|(a, b)| a.apply(op, b, bits));
        if self.tail.is_none() && other.tail.is_none() {
            return heads.map(Self::from);
        }
        let whole_other = other.joined(bits)?;
        let Some(head) = heads.filter(Interval::is_exact) else {
            return Some(self.joined(bits)?.scale(op, &whole_other, bits)?.into());
        };
        let scaled = |tail: &Option<Scaled>, op, by: &Scaled| match tail {
            Some(tail) => tail.scale(op, by, bits).map(Some),
            None => Some(None),
        };
        let tail = if op == Mul {
            sum(scaled(&self.tail, Mul, &whole_other)?, scaled(&other.tail, Mul, &self.head.clone().into())?, bits)?
        } else {
            let excess = sum(self.tail.clone(), scaled(&other.tail, Mul, &head.neg().into())?, bits)?;
            scaled(&excess.filter(|excess| !excess.factor.is_special()), Div, &whole_other)?
        };
        Self::new(head, tail, bits)
    }

    /// The value, which is not special, with its head and its tail joined.
    fn joined(&self, bits: usize) -> Option<Scaled> {
        sum(self.head().cloned().map(Scaled::from), self.tail.clone(), bits)?
    }

    /// An integer power, by repeated squaring.
    pub fn powi(&self, n: i32, bits: usize) -> Option<Self> {
        match n {
            ..0 => Self::from(1.0).apply(Div, &self.powi(-n, bits)?, bits),
            0 => Some(1.0.into()),
            _ => power_by_squaring(self, n, &|a, b| a.apply(Mul, b, bits)),
        }
    }
}

/// The sum of two terms, each of which may be absent. The outer `None` means "cannot tell".
fn sum(a: Option<Scaled>, b: Option<Scaled>, bits: usize) -> Option<Option<Scaled>> {
    match (a, b) {
        (Some(a), Some(b)) => a.add(&b, bits).map(Some),
        (a, b) => Some(a.or(b)),
    }
}

impl From<Interval> for Scaled {
    fn from(factor: Interval) -> Self {
        Self { factor, exponent: None }
    }
}

impl From<Scaled> for HeadTail {
    fn from(value: Scaled) -> Self {
        match value.exponent.is_none() || value.factor.is_special() {
            true => value.factor.into(),
            false => Self { head: 0.0.into(), tail: Some(value) },
        }
    }
}

impl Scaled {
    /// The exponential is taken only to f64's precision, since an exponent is there only where little more than the
    /// sign of the value matters. What is left where two inexact exponents cancel needs more.
    fn value(&self, bits: usize) -> Option<Interval> {
        let Some(exponent) = &self.exponent else { return Some(self.factor.clone()) };
        let exponential = match exponent.magnitude() < Small(TINY_EXPONENT) {
            // Near zero, the slope of exp lies between 1/2 and 2.
            true => exponent
                .mul(&Interval::between(Small(0.5), Small(2.0)), bits)
                .and_then(|excess| excess.add(&1.0.into(), bits)),
            false => exp_in_f64(exponent),
        };
        self.factor.mul(&exponential?, bits)
    }

    fn exponent(&self) -> Interval {
        self.exponent.clone().unwrap_or(0.0.into())
    }

    fn neg(&self) -> Self {
        Self { factor: self.factor.neg(), exponent: self.exponent.clone() }
    }

    /// A product or a quotient.
    fn scale(&self, op: Arithmetic, other: &Self, bits: usize) -> Option<Self> {
        let exponent = match &other.exponent {
            Some(theirs) => Some(self.exponent().add(&theirs.negated_if(op == Div), bits)?),
            None => self.exponent.clone(),
        };
        Some(Self {
            factor: self.factor.apply(op, &other.factor, bits)?,
            exponent: exponent.filter(|e| !e.is_special()),
        })
    }

    /// The sum has the greater of the two exponents.
    fn add(&self, other: &Self, bits: usize) -> Option<Self> {
        if self.exponent.is_none() && other.exponent.is_none() {
            return Some(self.factor.add(&other.factor, bits)?.into());
        }
        let (major, minor) = if self.exponent().high >= other.exponent().high { (self, other) } else { (other, self) };
        let gap = minor.exponent().add(&major.exponent().neg(), bits)?;
        if gap.high.to_f64(true) > 1.0 {
            // The exponents are too vague to be compared.
            return Some(self.value(bits)?.add(&other.value(bits)?, bits)?.into());
        }
        let lowered = Self { factor: minor.factor.clone(), exponent: Some(gap) }.value(bits)?;
        Some(Self { factor: major.factor.add(&lowered, bits)?, exponent: major.exponent.clone() })
    }
}
