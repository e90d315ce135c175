//! Plain references of two and three operands. They define the ops; the vector forms are tested equal to them.

use pxfm::{f_atan2, f_exp, f_log1p, f_pow};

use super::Truth;
use crate::float::{Direction, Format, Rounding, power_of_two};

/// IEEE 754's minimum: a NaN wins, and -0 is less than +0.
pub fn minimum(a: f64, b: f64) -> Truth {
    Truth::exact(if a.is_nan() || b.is_nan() { f64::NAN } else { std::cmp::min_by(a, b, f64::total_cmp) })
}

pub fn maximum(a: f64, b: f64) -> Truth {
    Truth::exact(-minimum(-a, -b).value)
}

/// C's fmin: a NaN loses, and of +0 and -0 either will do.
pub fn fmin(a: f64, b: f64) -> Truth {
    let either_zero = a == 0.0 && b == 0.0 && a.is_sign_negative() != b.is_sign_negative();
    Truth { either_zero, ..minimum(if a.is_nan() { b } else { a }, if b.is_nan() { a } else { b }) }
}

pub fn fmax(a: f64, b: f64) -> Truth {
    let mirrored = fmin(-a, -b);
    Truth { value: -mirrored.value, ..mirrored }
}

pub fn fdim(a: f64, b: f64) -> Truth {
    Truth::exact(if a <= b { 0.0 } else { a - b })
}

pub fn nextafter(a: f64, b: f64, format: Format) -> Truth {
    let step = |direction, beyond| format.decode(format.round_by(Rounding { direction, saturate: false }, beyond));
    Truth::exact(match a.partial_cmp(&b) {
        None => f64::NAN,
        Some(std::cmp::Ordering::Equal) => b,
        Some(std::cmp::Ordering::Less) => step(Direction::Up, a.next_up()),
        Some(std::cmp::Ordering::Greater) => step(Direction::Down, a.next_down()),
    })
}

/// `pxfm` is within one unit of f64's last place. Of 2^32 results some come very close to a tie, so a single
/// call gets a bound to match.
fn one_call(value: f64) -> Truth {
    Truth { error: Truth::near(value).error * power_of_two(-8), ..Truth::exact(value) }
}

pub fn pow(a: f64, b: f64) -> Truth {
    let value = f_pow(a, b);
    let exact = if value.is_normal() && b.is_finite() && a.is_normal() { dyadic_power(a.abs(), b) } else { None };
    exact.map_or_else(|| one_call(value), |magnitude| Truth::exact(magnitude.copysign(value)))
}

/// a^b if it has few enough bits to be a tie. Each square root that b calls for must then be exact.
fn dyadic_power(mut a: f64, mut b: f64) -> Option<f64> {
    while b != b.trunc() && a != 1.0 {
        (a, b) = (Some(a.sqrt()).filter(|root| root.to_bits().trailing_zeros() >= 40 && root * root == a)?, 2.0 * b);
    }
    // A power of two can be a tie for any b. Any other base gains a bit with each factor, and 1 / a never ends.
    (a.to_bits().trailing_zeros() >= 52 && b.abs() <= 200.0 || (0.0..=12.0).contains(&b)).then_some(())?;
    let factor = if b < 0.0 { 1.0 / a } else { a };
    (0..b.abs() as u32)
        .try_fold(1.0, |power: f64, _| Some(power * factor).filter(|x| x.to_bits().trailing_zeros() >= 40))
}

/// A small quotient can be a tie, and its arc tangent is less by a term that f64 may lose.
pub fn atan2(a: f64, b: f64) -> Truth {
    match a / b {
        q if b > 0.0 && q != 0.0 && q.abs() < power_of_two(-13) => {
            Truth::exact((q * (1.0 - q * q / 3.0)).abs().next_down().copysign(q))
        }
        _ => one_call(f_atan2(a, b)),
    }
}

/// The sum of squares is exact unless one operand dwarfs the other, and then the result is far from a tie.
pub fn hypot(a: f64, b: f64) -> Truth {
    Truth::exact(if a.is_infinite() || b.is_infinite() { f64::INFINITY } else { (a * a + b * b).sqrt() })
}

pub fn logaddexp(a: f64, b: f64) -> Truth {
    let greater = maximum(a, b).value;
    if !greater.is_finite() {
        return Truth::exact(greater);
    }
    // The sum can cancel, so the error follows its terms. The distance's rounding is magnified by up to 94.
    let excess = f_log1p(f_exp(-(a - b).abs()));
    Truth { error: excess * power_of_two(-45) + greater.abs() * power_of_two(-51), ..Truth::exact(greater + excess) }
}

/// IEEE 754's remainder: the quotient is rounded to nearest, ties to even.
pub fn remainder(a: f64, b: f64) -> Truth {
    let rest = (a % (2.0 * b)).abs();
    let divisor = b.abs();
    let quotient = match () {
        _ if rest >= 1.5 * divisor => 2.0 * divisor,
        _ if rest > 0.5 * divisor => divisor,
        _ => 0.0,
    };
    Truth::exact((rest - quotient) * 1f64.copysign(a))
}

/// The remainder of the floored quotient, with the divisor's sign. The sum is one addition of two operands of the
/// format, which f64 never misrounds.
pub fn floored_mod(a: f64, b: f64) -> Truth {
    let rest = a % b;
    Truth::exact(if rest != 0.0 && (rest < 0.0) != (b < 0.0) { rest + b } else { rest.copysign(b) })
}

/// f64 tells a quotient from an integer up to 2^41, far beyond where the floor can change the rounding.
/// An infinite divisor gives the limit, so that -1 // inf is -1.
pub fn floor_divide(a: f64, b: f64) -> Truth {
    let quotient = a / b;
    Truth::exact(if quotient == 0.0 && a != 0.0 && quotient.is_sign_negative() { -1.0 } else { quotient.floor() })
}

/// The product is exact. The sum is rounded to odd, which any narrower format then rounds as it would the exact one.
#[inline(always)]
pub fn fma(a: f64, b: f64, c: f64) -> Truth {
    let product = a * b;
    let sum = a * b + c;
    // Knuth's two-sum. It is NaN if the sum is not finite.
    let from_c = sum - product;
    let lost = (product - (sum - from_c)) + (c - from_c);
    let truncated = sum.to_bits().wrapping_sub(u64::from((lost < 0.0) != (sum < 0.0)));
    Truth::exact(if lost.abs() > 0.0 { f64::from_bits(truncated | 1) } else { sum })
}
