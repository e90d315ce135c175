//! What is known of a value, and the arithmetic that keeps it true. `None` always means "cannot tell".

use std::cmp::Ordering;

use super::number::Arithmetic::{self, Add, Div, Mul};
use super::number::Number::{self, Small};
use super::number::QUICK;

/// One exact value (a signed zero, an infinity or NaN included), or a real strictly between two ends.
///
/// The strictness is what gives `1 + erf(-1e38)` a sign, and moves `x * sigmoid(x)` off a tie.
#[derive(Clone, Debug)]
pub struct Interval {
    pub low: Number,
    pub high: Number,
    /// The exact numerator and positive denominator, if known: `0.1 * x` can be a tie.
    ratio: Option<Box<(Self, Self)>>,
}

impl From<f64> for Interval {
    fn from(x: f64) -> Self {
        Self::point(Small(x))
    }
}

impl Interval {
    pub fn point(value: Number) -> Self {
        Self { low: value.clone(), high: value, ratio: None }
    }

    /// An end at zero takes the sign of its side, so that dividing by it gives the right infinity.
    pub fn between(low: Number, high: Number) -> Self {
        let signed = |end: Number, zero| if end == Small(0.0) { Small(zero) } else { end };
        Self { low: signed(low, 0.0), high: signed(high, -0.0), ratio: None }
    }

    /// From a function that gives the upper end for `true`. Ends that meet are the exact value.
    pub fn enclosing(end: impl Fn(bool) -> Option<Number>) -> Option<Self> {
        let low = end(false)?;
        let high = end(true)?;
        match low.partial_cmp(&high) {
            Some(Ordering::Less) => Some(Self::between(low, high)),
            Some(Ordering::Equal) => Some(Self::point(low)),
            _ => [low, high].iter().all(|end| matches!(end, Small(x) if x.is_nan())).then(|| f64::NAN.into()),
        }
    }

    pub fn end(&self, up: bool) -> &Number {
        if up { &self.high } else { &self.low }
    }

    pub fn is_point(&self) -> bool {
        self.low == self.high || self.is_nan()
    }

    pub fn is_nan(&self) -> bool {
        matches!(self.low, Small(x) if x.is_nan())
    }

    pub fn is_special(&self) -> bool {
        self.low.is_special() && self.is_point()
    }

    pub fn is_infinite(&self) -> bool {
        self.exact().is_some_and(f64::is_infinite)
    }

    pub fn exact(&self) -> Option<f64> {
        if let (Small(x), true) = (&self.low, self.is_point()) { Some(*x) } else { None }
    }

    pub fn is_negative(&self) -> Option<bool> {
        (self.low.is_negative() == self.high.is_negative()).then(|| self.low.is_negative())
    }

    /// Two f64s such that the value rounds between their roundings, to any format of at most 51 bits.
    /// Rounding boundaries have even significands, so an open end may step inward to an odd one.
    pub fn f64_ends(&self) -> (f64, f64) {
        if let Some(x) = self.exact() {
            return (x, x);
        }
        let low = self.low.to_f64(false);
        let high = self.high.to_f64(true);
        let inward = |end: f64, next: f64| if end.to_bits() & 1 == 1 || low == high { end } else { next };
        (inward(low, low.next_up()), inward(high, high.next_down()))
    }

    pub fn neg(&self) -> Self {
        let ratio = self.ratio.as_ref().map(|ratio| Box::new((ratio.0.neg(), ratio.1.clone())));
        Self { low: self.high.neg(), high: self.low.neg(), ratio }
    }

    pub fn negated_if(&self, negate: bool) -> Self {
        if negate { self.neg() } else { self.clone() }
    }

    /// A bound on the absolute value.
    pub fn magnitude(&self) -> Number {
        if self.low.neg() > self.high { self.low.neg() } else { self.high.clone() }
    }

    /// The values nearer to zero than `radius`.
    pub fn within(radius: Number) -> Self {
        Self::between(radius.neg(), radius)
    }

    pub fn add(&self, other: &Self, bits: usize) -> Option<Self> {
        self.apply(Add, other, bits)
    }

    pub fn mul(&self, other: &Self, bits: usize) -> Option<Self> {
        self.apply(Mul, other, bits)
    }

    pub fn div(&self, other: &Self, bits: usize) -> Option<Self> {
        self.apply(Div, other, bits)
    }

    pub fn apply(&self, op: Arithmetic, other: &Self, bits: usize) -> Option<Self> {
        let plain = self.plain(op, other, bits)?;
        let fractional = op == Div || self.ratio.is_some() || other.ratio.is_some();
        match bits > QUICK && fractional && !plain.is_point() {
            true => self.as_fractions(op, other, bits).or(Some(plain)),
            false => Some(plain),
        }
    }

    fn plain(&self, op: Arithmetic, other: &Self, bits: usize) -> Option<Self> {
        if self.is_nan() || other.is_nan() {
            return Some(f64::NAN.into());
        }
        if op == Add {
            return match [self, other].map(Self::is_infinite) {
                [true, false] => Some(self.clone()),
                [false, true] => Some(other.clone()),
                _ => Self::enclosing(|up| self.end(up).apply(Add, other.end(up), up, bits)),
            };
        }
        let (Some(first), Some(second)) = (self.is_negative(), other.is_negative()) else {
            if self.is_special() || other.is_special() {
                return None;
            }
            let factor = if op == Div { other.negated_if(other.is_negative()?).low } else { other.magnitude() };
            return Some(Self::within(self.magnitude().apply(op, &factor, true, bits)?));
        };
        // Beside a special value only the other's sign counts, and its own ends may be zero or infinite.
        let size = |x: &Self, negative, beside: &Self| match beside.is_special() && !x.is_special() {
            true => 1.0.into(),
            false => x.negated_if(negative),
        };
        let a = size(self, first, other);
        let b = size(other, second, self);
        let size = Self::enclosing(|up| a.end(up).apply(op, b.end(up == (op == Mul)), up, bits))?;
        Some(size.negated_if(first != second))
    }

    fn as_fractions(&self, op: Arithmetic, other: &Self, bits: usize) -> Option<Self> {
        let parts = |x: &Self| x.ratio.as_deref().cloned().or_else(|| x.is_point().then(|| (x.clone(), 1.0.into())));
        let (a, b) = parts(self)?;
        let (c, d) = parts(other)?;
        let (top, bottom) = match op {
            Add => (a.mul(&d, bits)?.add(&c.mul(&b, bits)?, bits)?, b.mul(&d, bits)?),
            Mul => (a.mul(&c, bits)?, b.mul(&d, bits)?),
            Div => (a.mul(&d, bits)?, b.mul(&c, bits)?),
        };
        let flip = bottom.is_negative()?;
        let top = top.negated_if(flip);
        let bottom = bottom.negated_if(flip);
        let value = (top.is_point() && bottom.is_point()).then(|| top.plain(Div, &bottom, bits))??;
        Some(Self { ratio: (!value.is_point()).then(|| Box::new((top, bottom))), ..value })
    }

    pub fn powi(&self, n: i32, bits: usize) -> Option<Self> {
        match n {
            ..0 => Self::from(1.0).div(&self.powi(-n, bits)?, bits),
            0 => Some(1.0.into()),
            1 => Some(self.clone()),
            _ => {
                let root = self.powi(n / 2, bits)?;
                root.mul(&root, bits)?.mul(&self.powi(n % 2, bits)?, bits)
            }
        }
    }

    /// The greater of two values that are not NaN, with +0 above -0.
    pub fn max(&self, other: &Self) -> Self {
        let greater = |a: &Number, b: &Number| if a > b { a.clone() } else { b.clone() };
        match (self.low >= other.high, other.low >= self.high) {
            (true, true) if self.low.is_negative() => other.clone(),
            (true, _) => self.clone(),
            (_, true) => other.clone(),
            // A point inside the other interval may itself be the result, so it cannot be an open end.
            _ if self.is_point() => Self::between(other.low.clone(), other.high.clone()),
            _ if other.is_point() => Self::between(self.low.clone(), self.high.clone()),
            _ => Self::between(greater(&self.low, &other.low), greater(&self.high, &other.high)),
        }
    }
}
