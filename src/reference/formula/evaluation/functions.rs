//! Encloses the value of a one-operand function over an interval, by the [`Method`] that its row names.

use crate::float::power_of_two;
use crate::reference::formula::arithmetic::Arithmetic::Add;
use crate::reference::formula::arithmetic::Endpoint::{Big, Small};
use crate::reference::formula::arithmetic::precise::{self, Bound, F64Function, SLACK, hull, widened};
use crate::reference::formula::arithmetic::{F64Ends, Interval, Monotone, QUICK, Ratio, Real};
use crate::reference::formula::graph::{HandCoded, Method, Special, UnaryFunction};

/// Encloses the value of the one-operand function that has this name.
pub fn call(name: &str, x: &Interval, bits: usize) -> Option<Interval> {
    UnaryFunction::named(name)?.apply(x, bits)
}

impl UnaryFunction {
    /// Encloses its value at every point of `x`.
    pub fn apply(&self, x: &Interval, bits: usize) -> Option<Interval> {
        if x.is_nan() {
            return Some(x.clone());
        }
        if let Some(y) = x.exact().and_then(|x| self.exactly(x)) {
            return Some(y.into());
        }
        if let Some(y) = x.ratio().and_then(|x| self.exactly_at_fraction(x, bits)) {
            return Some(y);
        }
        match self.method {
            Method::Defined => self.formula().enclose(x, bits),
            Method::Monotone(own) if bits > QUICK && own.bound.is_none() && own.is_defined_on(x) => {
                self.formula().enclose(x, bits)
            }
            Method::Monotone(monotone) => monotone.enclose(x, bits, |x| self.exactly(x)),
            Method::Sinusoid { plain, bound } => sinusoid(plain, bound, x, bits),
            Method::Step(plain) => step(plain, x, bits),
            Method::Special(special) => special.enclose(x, bits),
        }
    }

    /// Its value at `x`, if that is known to be an f64.
    pub fn exactly(&self, x: f64) -> Option<f64> {
        match self.method {
            Method::Step(plain) => Some(plain(x)),
            // At these arguments a result is an integer, infinite, undefined, or nowhere near an integer.
            Method::Monotone(Monotone { plain, .. })
            | Method::Sinusoid { plain, .. }
            | Method::Special(Special { plain, .. })
                if [0.0, 1.0, f64::INFINITY].contains(&x.abs()) =>
            {
                Some(plain(x)).filter(|y| y.fract() == 0.0 || !y.is_finite())
            }
            _ => (self.exact)(x),
        }
    }

    /// Its value at a fraction, if that is rational too, as the square root and the decimal logarithm of 1e-6 are.
    fn exactly_at_fraction(&self, Ratio { numerator, denominator }: &Ratio, bits: usize) -> Option<Interval> {
        let exactly = |x: Interval| Some(x).filter(Interval::is_point).and_then(|x| self.apply(&x, bits));
        let root =
            |degree: i32| exactly(numerator.mul(&denominator.powi(degree - 1, bits)?, bits)?)?.div(denominator, bits);
        match self.hand_coded? {
            HandCoded::Sqrt => root(2),
            HandCoded::Cbrt => root(3),
            HandCoded::Log10 => exactly(denominator.div(numerator, bits)?).map(|y| y.neg()),
            _ => None,
        }
        .filter(Interval::is_exact)
    }
}

/// A slope of at most 1 keeps every value within the interval's width of the value at its start.
fn sinusoid(plain: F64Function, bound: Bound, x: &Interval, bits: usize) -> Option<Interval> {
    let start = match bits {
        QUICK => Small(x.low.to_f64(false)),
        _ => precise::moderated(&x.low, 2 * bits as isize, false, bits),
    };
    let width = x.high.apply(Add, &start.neg(), true, bits)?;
    if width > Small(1.0) {
        return Some(Interval::within(Small(1.0 + SLACK)));
    }
    let at_start = Interval::enclosing(|up| match &start {
        Big(_) => bound(&start, up, bits),
        Small(start) if *start == 0.0 => Some(Small(plain(0.0))),
        Small(start) => Some(Small(widened(plain(*start), up))),
    })?;
    if width == Small(0.0) { Some(at_start) } else { at_start.add(&Interval::within(width), bits) }
}

/// If both ends round to one integer, that is the value. Otherwise the value is known only to be within 1 of `x`.
fn step(plain: F64Function, x: &Interval, bits: usize) -> Option<Interval> {
    let F64Ends { low, high } = x.f64_ends();
    let ends_agree = plain(low).to_bits() == plain(high).to_bits();
    // The f64 ends are valid only for roundings to at most 51 bits.
    match ends_agree && low.abs() < power_of_two(50) {
        true => Some(plain(low).into()),
        false => x.add(&Interval::within(Small(1.0)), bits),
    }
}

impl Special {
    fn enclose(self, x: &Interval, bits: usize) -> Option<Interval> {
        let ends = [x.low.to_f64(false), x.high.to_f64(true)];
        let is_finite = ends.iter().all(|end| end.is_finite());
        let is_monotone = self.monotone.iter().any(|&[least, most]| least <= ends[0] && ends[1] <= most);
        if (bits == QUICK || !is_finite) && (is_monotone || x.exact().is_some()) {
            return hull(ends.map(self.plain)).map(|[low, high]| Interval::between(Small(low), Small(high)));
        }
        is_finite.then(|| (self.series)(&Real::new(x.clone(), bits)))?
    }
}
