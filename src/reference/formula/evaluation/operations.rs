//! Encloses the values of operations over intervals.

use super::functions::call;
use crate::float::Format;
use crate::reference::formula::arithmetic::{F64Ends, Interval, MAX_POWER};
use crate::reference::formula::graph::{Binary, Discrete};
use crate::reference::plain::binary;

impl Binary {
    pub fn apply(self, a: &Interval, b: &Interval, bits: usize) -> Option<Interval> {
        let has_nan = a.is_nan() || b.is_nan();
        match self {
            Self::Arithmetic(op) => a.apply(op, b, bits),
            Self::Pow => pow(a, b, bits),
            Self::Extreme { skips_nan, .. } if has_nan => Some(if a.is_nan() == skips_nan { b } else { a }.clone()),
            Self::Extreme { least, .. } => Some(a.negated_if(least).max(&b.negated_if(least)).negated_if(least)),
            Self::Compare(comparison) => Some(f64::from(!has_nan && comparison.holds(a.order(b)?)).into()),
            Self::Fmod => fmod(a, b, bits),
            Self::Nextafter(format) => Some(binary::nextafter(a.exact()?, b.exact()?, format).value.into()),
        }
    }
}

impl Discrete {
    pub fn apply(self, x: &Interval) -> Option<f64> {
        match self {
            Self::IsNan => Some(x.is_nan().into()),
            Self::IsInf => Some(x.is_infinite().into()),
            Self::SignBit => x.is_negative().map(f64::from),
            Self::Round(format) => rounded(format, x.f64_ends()),
        }
    }
}

/// The value of a format that both ends round to, if there is one.
#[inline(always)]
pub fn rounded(format: Format, F64Ends { low, high }: F64Ends) -> Option<f64> {
    // A NaN stays one, even where the format has none.
    if low.is_nan() || high.is_nan() {
        return (low.is_nan() && high.is_nan()).then_some(f64::NAN);
    }
    let bits = format.round(low);
    // In e4m3 both overflows round to one NaN, so the signs are compared too.
    let signs_agree = low.is_sign_negative() == high.is_sign_negative() || format.is_zero(bits);
    (bits == format.round(high) && signs_agree).then(|| format.decode(bits))
}

/// C's `fmod`, which is `a - trunc(a / b) * b` with the sign of `a`.
fn fmod(a: &Interval, b: &Interval, bits: usize) -> Option<Interval> {
    if let (Some(a), Some(b)) = (a.exact(), b.exact()) {
        return Some((a % b).into());
    }
    if a.is_nan() || a.is_infinite() || b.is_nan() || b.exact() == Some(0.0) {
        return Some(f64::NAN.into());
    }
    if b.is_infinite() {
        return Some(a.clone());
    }
    let quotient = call("trunc", &a.div(b, bits)?, bits)?.exact()?;
    let rest = a.add(&b.mul(&(-quotient).into(), bits)?, bits)?;
    Some(if rest.is_special() { Interval::from(0.0).negated_if(a.is_negative()?) } else { rest })
}

/// The value, if it is exactly an integer that is small enough for repeated squaring.
pub fn small_integer(x: &Interval) -> Option<i32> {
    x.exact().filter(|n| n.fract() == 0.0 && n.abs() <= MAX_POWER).map(|n| n as i32)
}

/// A positive number to the power of a fraction, if the result is rational, as `32^0.2` is.
pub fn exact_power(base: f64, power: &Interval, bits: usize) -> Option<Interval> {
    /// No operand but 1 has an exact root of a greater degree.
    const MAX_DEGREE: i32 = 149;
    power.ratio().filter(|_| base > 0.0)?;
    // The fraction is not in its lowest terms, so its least denominator is searched for. The estimate spares most
    // tries.
    let estimate = power.low.to_f64(false);
    let is_near_integer = |x: f64| (x - x.round()).abs() < 1e-6;
    let degree = (2..=MAX_DEGREE).find(|&degree| is_near_integer(estimate * f64::from(degree)))?;
    let numerator = small_integer(&power.mul(&f64::from(degree).into(), bits)?)?;
    // An exact root has fewer bits than its power, so f32 holds that of an operand.
    let root = Interval::from(f64::from(base.powf(1.0 / f64::from(degree)) as f32));
    if root.powi(degree, bits)?.exact()? == base { root.powi(numerator, bits) } else { None }
}

/// A power, with the special cases of C's `pow`.
pub fn pow(base: &Interval, power: &Interval, bits: usize) -> Option<Interval> {
    if let Some(n) = small_integer(power) {
        return base.powi(n, bits);
    }
    let negative = base.is_negative()?;
    let size = base.negated_if(negative);
    if base.exact() == Some(1.0) || size.exact() == Some(1.0) && power.is_infinite() {
        return Some(1.0.into());
    }
    if base.is_nan() || power.is_nan() {
        return Some(f64::NAN.into());
    }
    if negative && !power.is_infinite() {
        let whole = call("floor", power, bits)?.exact()?;
        let odd = match power.exact() == Some(whole) {
            true => whole % 2.0 != 0.0,
            false if base.is_special() => false,
            false => return Some(f64::NAN.into()),
        };
        return Some(pow(&size, power, bits)?.negated_if(odd));
    }
    // x^1.5 can be a tie, so a power in sixteenths goes through square roots, which can be exact.
    if power.exact().is_some_and(|power| power.fract() != 0.0 && (16.0 * power).fract() == 0.0) {
        return pow(&call("sqrt", &size, bits)?, &power.mul(&2.0.into(), bits)?, bits);
    }
    // Finer fractions can be exact too, as long as each root is.
    if size.is_exact()
        && power.exact().is_some_and(|power| power.fract() != 0.0 && (MAX_POWER * power).fract() == 0.0)
        && let Some(root) = call("sqrt", &size, bits).filter(Interval::is_exact)
    {
        return pow(&root, &power.mul(&2.0.into(), bits)?, bits);
    }
    call("exp", &call("log", &size, bits)?.mul(power, bits)?, bits)
}
