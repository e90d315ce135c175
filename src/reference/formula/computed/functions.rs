//! The true values of functions over intervals, to the precision of f64.

use pxfm::f_pow;

use super::possible::Possible;
use crate::float::Format;
use crate::reference::formula::arithmetic::Endpoint::Small;
use crate::reference::formula::arithmetic::precise::F64Function;
use crate::reference::formula::arithmetic::{F64Ends, Interval, Monotone, QUICK};
use crate::reference::formula::graph::{Method, UnaryFunction};
use crate::reference::plain::binary;

/// The values of a function that is not [`Method::Defined`].
pub fn call(function: &UnaryFunction, x: Possible) -> Possible {
    let at_ends = |plain: F64Function, low: f64, high: f64| match low.to_bits() == high.to_bits() {
        true => Possible::only(plain(low)),
        false => Possible::between(plain(low), plain(high)),
    };
    let numbers = match function.method {
        _ if x.is_nan() => x,
        Method::Monotone(Monotone { domain: [least, most], .. }) if x.high < least || x.low > most => Possible::NAN,
        Method::Monotone(Monotone { plain, domain: [least, most], .. }) => {
            // The square root of -0 is -0, so a domain that starts at zero has both zeros.
            let low = if x.low < least { if least == 0.0 { -0.0 } else { least } } else { x.low };
            at_ends(plain, low, if x.high > most { most } else { x.high }).or_nan_if(x.low < least || x.high > most)
        }
        Method::Step(plain) => at_ends(plain, x.low, x.high),
        Method::Sinusoid { plain, .. } => sinusoid(plain, x),
        Method::Special(special) if x.low == x.high => at_ends(special.plain, x.low, x.high),
        Method::Special(_) | Method::Defined => {
            let enclosure = function.apply(&Interval::between(Small(x.low), Small(x.high)), QUICK);
            enclosure.map_or(Possible::ANYTHING, |y| of_enclosure(&y))
        }
    };
    numbers.or_nan_if(x.may_be_nan)
}

pub fn of_enclosure(enclosure: &Interval) -> Possible {
    let F64Ends { low, high } = enclosure.f64_ends();
    Possible::between(low, high)
}

/// A slope of at most 1 keeps every value within half of the interval's width of the value at its middle.
fn sinusoid(plain: F64Function, x: Possible) -> Possible {
    if x.low == x.high {
        return Possible::between(plain(x.low), plain(x.high));
    }
    let radius = (x.high - x.low) / 2.0;
    if radius >= 2.0 {
        return Possible::between(-1.0, 1.0).or_nan_if(x.has_infinity());
    }
    let middle = plain(x.low + radius);
    Possible::between((middle - radius).max(-1.0), (middle + radius).min(1.0))
}

/// The values of C's `pow`.
pub fn pow(base: Possible, power: Possible) -> Possible {
    if power.single() == Some(2.0) {
        return base.squared();
    }
    if let (Some(base), Some(power)) = (base.single(), power.single()) {
        return Possible::only(f_pow(base, power));
    }
    let mut size = base.abs().at_corners(power, f_pow);
    // A power of 0 and a base of 1 both give 1, even beside a NaN.
    if power.has_zero() || base.low <= 1.0 && 1.0 <= base.high {
        size = size.or(Possible::only(1.0));
    }
    if base.is_nan() || base.low.is_sign_positive() {
        return size;
    }
    let has_integer = power.low.ceil() <= power.high;
    match power.single().filter(|_| has_integer) {
        Some(integer) if integer.is_infinite() || integer % 2.0 == 0.0 => size,
        Some(_) if base.high.is_sign_negative() => size.negated(),
        Some(_) => size.or(size.negated()),
        None if has_integer => size.or(size.negated()).or_nan_if(true),
        None if base.high < 0.0 && !base.has_infinity() => Possible::NAN,
        None => size.or_nan_if(base.low < 0.0),
    }
}

/// The values of C's `fmod`, which is exact.
pub fn fmod(x: Possible, y: Possible) -> Possible {
    if x.is_nan() || y.is_nan() {
        return Possible::NAN;
    }
    let [dividend, divisor] = [x.abs(), y.abs()];
    let quotient = dividend.over(divisor);
    let [least, most] = [dividend.low % divisor.high, dividend.high % divisor.low];
    // Within one quotient, the remainder rises with the dividend and falls with the divisor.
    let has_one_quotient = quotient.low.next_down().max(0.0).trunc() == quotient.high.next_up().trunc();
    let size = match has_one_quotient || dividend.single().and(divisor.single()).is_some() {
        true => Possible::between(least, most),
        false => Possible::between(0.0, dividend.high.min(divisor.high)),
    };
    let signed = match () {
        _ if x.low.is_sign_positive() => size,
        _ if x.high.is_sign_negative() => size.negated(),
        _ => size.or(size.negated()),
    };
    signed.or_nan_if(x.may_be_nan || y.may_be_nan || x.has_infinity() || y.has_zero())
}

pub fn nextafter(x: Possible, y: Possible, format: Format) -> Possible {
    let operands = x.single().zip(y.single());
    operands.map_or(Possible::ANYTHING, |(x, y)| Possible::only(binary::nextafter(x, y, format).value))
}
