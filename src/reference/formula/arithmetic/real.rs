//! Interval arithmetic with operators, so that a series reads as it does in a book.

use std::ops::{Add, Div, Mul, Neg, Sub};

use dashu_float::Repr;

use super::endpoint::Endpoint::{self, Big};
use super::interval::Interval;
use super::precise;

/// An enclosure of a real number, with the precision that work on it is done at.
#[derive(Clone)]
pub struct Real {
    /// It is `None` once any step could not be enclosed.
    pub enclosure: Option<Interval>,
    pub bits: usize,
}

impl Real {
    pub fn new(enclosure: Interval, bits: usize) -> Self {
        Self { enclosure: Some(enclosure), bits }
    }

    pub fn point(value: &Endpoint, bits: usize) -> Self {
        Self::new(Interval::point(value.clone()), bits)
    }

    /// A constant at this one's precision.
    pub fn constant(&self, value: f64) -> Self {
        Self::new(value.into(), self.bits)
    }

    /// Pi at this one's precision.
    pub fn pi(&self) -> Self {
        Self::new(precise::pi(self.bits), self.bits)
    }

    pub fn square(&self) -> Self {
        self * self
    }

    pub fn reciprocal(&self) -> Self {
        self.constant(1.0) / self
    }

    /// The values that are no further from zero than this one may be. It stands for the rest of a series.
    pub fn plus_or_minus(&self) -> Self {
        self.map(|x| Some(Interval::within(x.magnitude())))
    }

    pub fn end(&self, up: bool) -> Option<Endpoint> {
        Some(self.enclosure.as_ref()?.end(up).clone())
    }

    /// An f64 that is no less than its magnitude.
    pub fn size(&self) -> Option<f64> {
        Some(self.enclosure.as_ref()?.magnitude().to_f64(true))
    }

    pub fn is_negative(&self) -> Option<bool> {
        self.enclosure.as_ref()?.is_negative()
    }

    /// Whether it is lost in the precision of `sum`.
    pub fn is_negligible_beside(&self, sum: &Self) -> Option<bool> {
        let unit = Self::point(&Big(Repr::new(1.into(), -(self.bits as isize))), self.bits);
        Some(self.enclosure.as_ref()?.magnitude() <= (sum * unit).enclosure?.magnitude())
    }

    pub fn map(&self, step: impl FnOnce(&Interval) -> Option<Interval>) -> Self {
        Self { enclosure: self.enclosure.as_ref().and_then(step), bits: self.bits }
    }
}

/// What may stand on the right of an operator.
pub trait IntoEnclosure {
    fn enclosure(self) -> Option<Interval>;
}

impl IntoEnclosure for f64 {
    fn enclosure(self) -> Option<Interval> {
        Some(self.into())
    }
}

impl IntoEnclosure for Real {
    fn enclosure(self) -> Option<Interval> {
        self.enclosure
    }
}

impl IntoEnclosure for &Real {
    fn enclosure(self) -> Option<Interval> {
        self.enclosure.clone()
    }
}

macro_rules! operators {
    ($($left:ty),*) => {$(
        operator!($left, Add, add, |a: &Interval, b: Interval, bits| a.add(&b, bits));
        operator!($left, Sub, sub, |a: &Interval, b: Interval, bits| a.add(&b.neg(), bits));
        operator!($left, Mul, mul, |a: &Interval, b: Interval, bits| a.mul(&b, bits));
        operator!($left, Div, div, |a: &Interval, b: Interval, bits| a.div(&b, bits));

        impl Neg for $left {
            type Output = Real;
            fn neg(self) -> Real {
                self.map(|x| Some(x.neg()))
            }
        }
    )*};
}

macro_rules! operator {
    ($left:ty, $operator:ident, $method:ident, $step:expr) => {
        impl<Right: IntoEnclosure> $operator<Right> for $left {
            type Output = Real;
            fn $method(self, right: Right) -> Real {
                self.map(|left| $step(left, right.enclosure()?, self.bits))
            }
        }
    };
}

operators!(Real, &Real);
