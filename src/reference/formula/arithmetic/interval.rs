//! Intervals, and arithmetic on them that rounds outward. `None` always means "cannot tell".

use std::cmp::Ordering;

use super::endpoint::Arithmetic::{Add, Div, Mul};
use super::endpoint::Endpoint::Small;
use super::endpoint::{Arithmetic, Endpoint, QUICK};

/// A power with a larger exponent goes through the logarithm.
pub const MAX_POWER: f64 = 4096.0;

/// One exact value (a signed zero, an infinity or NaN included), or a real strictly between two ends.
///
/// Since the ends are excluded, `1 + erf(-1e38)` is known to be positive, and `x * sigmoid(x)` is known not to be a
/// tie.
#[derive(Clone, Debug)]
pub struct Interval {
    pub low: Endpoint,
    pub high: Endpoint,
    /// The value as an exact fraction, if that is known. It is what decides `0.1 * x` where that is a tie.
    ratio: Option<Box<Ratio>>,
}

/// An exact fraction. Both parts are points, and the denominator is positive.
#[derive(Clone, Debug)]
pub struct Ratio {
    pub numerator: Interval,
    pub denominator: Interval,
}

/// What [`Interval::f64_ends`] gives.
#[derive(Clone, Copy)]
pub struct F64Ends {
    pub low: f64,
    pub high: f64,
}

impl From<f64> for Interval {
    fn from(x: f64) -> Self {
        Self::point(Small(x))
    }
}

impl Interval {
    pub fn point(value: Endpoint) -> Self {
        Self { low: value.clone(), high: value, ratio: None }
    }

    /// An end at zero takes the sign of its side, so that dividing by it gives the right infinity.
    pub fn between(low: Endpoint, high: Endpoint) -> Self {
        let signed = |end: Endpoint, zero| if end == Small(0.0) { Small(zero) } else { end };
        Self { low: signed(low, 0.0), high: signed(high, -0.0), ratio: None }
    }

    /// Builds an interval from a function that gives its upper end for `true`, and its lower for `false`. Ends that
    /// meet are the exact value.
    pub fn enclosing(end: impl Fn(bool) -> Option<Endpoint>) -> Option<Self> {
        let low = end(false)?;
        let high = end(true)?;
        match low.partial_cmp(&high) {
            Some(Ordering::Less) => Some(Self::between(low, high)),
            Some(Ordering::Equal) => Some(Self::point(low)),
            _ => (low.is_nan() && high.is_nan()).then(|| f64::NAN.into()),
        }
    }

    pub fn end(&self, up: bool) -> &Endpoint {
        if up { &self.high } else { &self.low }
    }

    pub fn is_point(&self) -> bool {
        self.low == self.high || self.is_nan()
    }

    /// Whether it is a point or a known fraction.
    pub fn is_exact(&self) -> bool {
        self.is_point() || self.ratio.is_some()
    }

    /// The value as an exact fraction, if it is known as one and is not a point.
    pub fn ratio(&self) -> Option<&Ratio> {
        self.ratio.as_deref()
    }

    /// How it compares with another value, if that can be told. Neither is NaN.
    pub fn order(&self, other: &Self) -> Option<Ordering> {
        match () {
            _ if self.is_point() && other.is_point() => self.low.partial_cmp(&other.low),
            _ if self.high <= other.low => Some(Ordering::Less),
            _ if self.low >= other.high => Some(Ordering::Greater),
            _ => None,
        }
    }

    pub fn is_nan(&self) -> bool {
        self.low.is_nan()
    }

    /// Whether it is exactly a zero, an infinity or NaN.
    pub fn is_special(&self) -> bool {
        self.low.is_special() && self.is_point()
    }

    pub fn is_infinite(&self) -> bool {
        self.exact().is_some_and(f64::is_infinite)
    }

    /// The value, if it is exactly an f64.
    pub fn exact(&self) -> Option<f64> {
        match self.low {
            Small(x) if self.is_point() => Some(x),
            _ => None,
        }
    }

    /// Its sign, unless the interval reaches across zero.
    pub fn is_negative(&self) -> Option<bool> {
        (self.low.is_negative() == self.high.is_negative()).then(|| self.low.is_negative())
    }

    /// Two f64s such that the value rounds between their roundings, to any format of at most 51 bits.
    /// Rounding boundaries have even significands, so an open end may step inward to an odd one.
    pub fn f64_ends(&self) -> F64Ends {
        if let Some(x) = self.exact() {
            return F64Ends { low: x, high: x };
        }
        let low = self.low.to_f64(false);
        let high = self.high.to_f64(true);
        let inward = |end: f64, next: f64| if end.to_bits() & 1 == 1 || low == high { end } else { next };
        F64Ends { low: inward(low, low.next_up()), high: inward(high, high.next_down()) }
    }

    pub fn neg(&self) -> Self {
        let ratio = self
            .ratio
            .as_ref()
            .map(|ratio| Box::new(Ratio { numerator: ratio.numerator.neg(), denominator: ratio.denominator.clone() }));
        Self { low: self.high.neg(), high: self.low.neg(), ratio }
    }

    pub fn negated_if(&self, negate: bool) -> Self {
        if negate { self.neg() } else { self.clone() }
    }

    /// A bound on the absolute value.
    pub fn magnitude(&self) -> Endpoint {
        if self.low.neg() > self.high { self.low.neg() } else { self.high.clone() }
    }

    /// The values nearer to zero than `radius`.
    pub fn within(radius: Endpoint) -> Self {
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
        let enclosure = self.apply_to_ends(op, other, bits)?;
        let fractional = op == Div || self.ratio.is_some() || other.ratio.is_some();
        match bits > QUICK && fractional && !enclosure.is_point() {
            true => self.apply_to_ratios(op, other, bits).or(Some(enclosure)),
            false => Some(enclosure),
        }
    }

    /// Ordinary interval arithmetic, with each end rounded outward.
    fn apply_to_ends(&self, op: Arithmetic, other: &Self, bits: usize) -> Option<Self> {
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
        let (Some(a_negative), Some(b_negative)) = (self.is_negative(), other.is_negative()) else {
            return self.scale_across_zero(op, other, bits);
        };
        // Beside a special value only the other's sign counts, and its own ends may be zero or infinite.
        let size = |x: &Self, negative, beside: &Self| match beside.is_special() && !x.is_special() {
            true => 1.0.into(),
            false => x.negated_if(negative),
        };
        let a = size(self, a_negative, other);
        let b = size(other, b_negative, self);
        // A product is greatest at the greatest `b`, and a quotient at the least.
        let result = Self::enclosing(|up| a.end(up).apply(op, b.end(up == (op == Mul)), up, bits))?;
        Some(result.negated_if(a_negative != b_negative))
    }

    /// A product or a quotient of which an operand has no known sign. Only its magnitude can be bounded.
    fn scale_across_zero(&self, op: Arithmetic, other: &Self, bits: usize) -> Option<Self> {
        if self.is_special() || other.is_special() {
            return None;
        }
        let factor = if op == Div { other.negated_if(other.is_negative()?).low } else { other.magnitude() };
        Some(Self::within(self.magnitude().apply(op, &factor, true, bits)?))
    }

    /// The value as an exact fraction, if it is one or is a point.
    fn to_ratio(&self) -> Option<Ratio> {
        let over_one = || Ratio { numerator: self.clone(), denominator: 1.0.into() };
        self.ratio.as_deref().cloned().or_else(|| self.is_point().then(over_one))
    }

    /// Arithmetic on the fractions a / b and c / d. It gives `None` unless `bits` hold both parts of the result
    /// exactly.
    fn apply_to_ratios(&self, op: Arithmetic, other: &Self, bits: usize) -> Option<Self> {
        let Ratio { numerator: a, denominator: b } = self.to_ratio()?;
        let Ratio { numerator: c, denominator: d } = other.to_ratio()?;
        let numerator = match op {
            Add => a.mul(&d, bits)?.add(&c.mul(&b, bits)?, bits)?,
            Mul => a.mul(&c, bits)?,
            Div => a.mul(&d, bits)?,
        };
        let denominator = b.mul(if op == Div { &c } else { &d }, bits)?;
        let flip = denominator.is_negative()?;
        let ratio = Ratio { numerator: numerator.negated_if(flip), denominator: denominator.negated_if(flip) };
        if !ratio.numerator.is_point() || !ratio.denominator.is_point() {
            return None;
        }
        let value = ratio.numerator.apply_to_ends(Div, &ratio.denominator, bits)?;
        Some(Self { ratio: (!value.is_point()).then(|| Box::new(ratio)), ..value })
    }

    /// An integer power, by repeated squaring.
    pub fn powi(&self, n: i32, bits: usize) -> Option<Self> {
        match n {
            ..0 => Self::from(1.0).div(&self.powi(-n, bits)?, bits),
            0 => Some(1.0.into()),
            _ => power_by_squaring(self, n, &|a, b| a.mul(b, bits)),
        }
    }

    /// The greater of two values that are not NaN, with +0 above -0.
    pub fn max(&self, other: &Self) -> Self {
        let greater = |a: &Endpoint, b: &Endpoint| if a > b { a.clone() } else { b.clone() };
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

/// `base` to a positive power `n`, in whatever arithmetic `mul` multiplies in.
pub fn power_by_squaring<T: Clone>(base: &T, n: i32, mul: &impl Fn(&T, &T) -> Option<T>) -> Option<T> {
    if n == 1 {
        return Some(base.clone());
    }
    let root = power_by_squaring(base, n / 2, mul)?;
    let square = mul(&root, &root)?;
    if n % 2 == 0 { Some(square) } else { mul(&square, base) }
}
