//! Plain references of two and three operands. They define the ops; the vector forms are tested equal to them.

use pxfm::{f_atan2, f_atan2pi, f_compound, f_exp, f_log1p, f_pow};

use crate::float::{Direction, Format, Rounding, power_of_two};
use crate::reference::Truth;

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

/// C's fdim: a - b where that is positive, and otherwise +0.
pub fn fdim(a: f64, b: f64) -> Truth {
    Truth::exact(if a <= b { 0.0 } else { a - b })
}

/// The format's next value after `a` toward `b`. It is f64's next value, rounded further the same way.
pub fn nextafter(a: f64, b: f64, format: Format) -> Truth {
    let step = |direction, beyond| format.decode(format.round_by(Rounding { direction, saturate: false }, beyond));
    Truth::exact(match a.partial_cmp(&b) {
        None => f64::NAN,
        Some(std::cmp::Ordering::Equal) => b,
        Some(std::cmp::Ordering::Less) => step(Direction::Up, a.next_up()),
        Some(std::cmp::Ordering::Greater) => step(Direction::Down, a.next_down()),
    })
}

/// The result of a single call of `pxfm`, which is within 2^-52 of it. Among 2^32 results some come very close to a
/// tie, so this allows 2^-50 where [`Truth::near`] allows 2^-42.
pub fn one_call(value: f64) -> Truth {
    Truth { error: Truth::near(value).error * power_of_two(-8), ..Truth::exact(value) }
}

/// No error bound can decide a tie, so the powers that could be one are worked out exactly.
pub fn pow(a: f64, b: f64) -> Truth {
    let value = f_pow(a, b);
    let exact = if value.is_normal() && b.is_finite() && a.is_normal() { dyadic_power(a.abs(), b) } else { None };
    exact.map_or_else(|| one_call(value), |magnitude| Truth::exact(magnitude.copysign(value)))
}

/// a^b if it has few enough bits to be a tie. Each square root that b calls for must then be exact.
fn dyadic_power(mut a: f64, mut b: f64) -> Option<f64> {
    let is_short = |x: &f64| x.to_bits().trailing_zeros() >= 40;
    // a^b = sqrt(a)^2b, which is repeated until b is an integer.
    while b != b.trunc() && a != 1.0 {
        a = Some(a.sqrt()).filter(|root| is_short(root) && root * root == a)?;
        b *= 2.0;
    }
    // A power of two can be a tie for any b. Any other base gains a bit with each factor, and 1 / a never ends.
    let is_power_of_two = a.to_bits().trailing_zeros() >= 52;
    let may_be_tie = is_power_of_two && b.abs() <= 200.0 || (0.0..=12.0).contains(&b);
    if !may_be_tie {
        return None;
    }
    // Two factors of at most 13 bits have an exact product.
    let factor = if b < 0.0 { 1.0 / a } else { a };
    (0..b.abs() as u32).try_fold(1.0, |power: f64, _| Some(power * factor).filter(is_short))
}

/// (1 + a)^b. Its ties are [`pow`]'s, with 1 + a for the base.
///
/// For a huge `a`, it is a^b times about 1 + b / a. There a^b can be a tie, and f64 may lose what moves the result off
/// it. So one more step is taken the same way.
pub fn compound(a: f64, b: f64) -> Truth {
    let value = f_compound(a, b);
    if !value.is_normal() || !a.is_normal() || !b.is_normal() {
        return one_call(value);
    }
    let exact = match a >= power_of_two(32) {
        true => dyadic_power(a, b)
            .map(|power| power * (1.0 + b / a))
            .map(|y| if b > 0.0 { y.next_up() } else { y.next_down() }),
        false if (1.0 + a) - 1.0 == a => dyadic_power(1.0 + a, b),
        false => None,
    };
    exact.map_or_else(|| one_call(value), Truth::exact)
}

/// Its only rational values are the multiples of 1/4, and none of them is a tie.
pub fn atan2pi(a: f64, b: f64) -> Truth {
    one_call(f_atan2pi(a, b))
}

/// A small quotient q can be a tie, and atan q = q (1 - q^2 / 3 + ...) is less by a term that f64 may lose. Below 2^-13
/// the terms left out are under 2^-54 of q, and one step toward zero keeps the result on the right side of that tie.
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

/// log(e^a + e^b) = max(a, b) + log1p(e^-d), where d = |a - b|.
///
/// The sum can cancel, so the error is bounded from its terms. exp magnifies the rounding of d by d, and the second
/// term matters only while d < 94. With 2^-52 for each call, that term is within (94 + 4) 2^-53 < 2^-46 of itself. The
/// sum's rounding adds at most 2^-53 of each term.
pub fn logaddexp(a: f64, b: f64) -> Truth {
    let greater = maximum(a, b).value;
    if !greater.is_finite() {
        return Truth::exact(greater);
    }
    let excess = f_log1p(f_exp(-(a - b).abs()));
    let error = excess * power_of_two(-45) + greater.abs() * power_of_two(-51);
    Truth { error, ..Truth::exact(greater + excess) }
}

/// IEEE 754's remainder: the quotient is rounded to nearest, ties to even.
pub fn remainder(a: f64, b: f64) -> Truth {
    // Reducing by 2b is exact, and keeps the parity of the quotient, which is then 0, 1 or 2.
    let rest = (a % (2.0 * b)).abs();
    let divisor = b.abs();
    let nearest_multiple = match () {
        _ if rest >= 1.5 * divisor => 2.0 * divisor,
        _ if rest > 0.5 * divisor => divisor,
        _ => 0.0,
    };
    Truth::exact((rest - nearest_multiple) * 1f64.copysign(a))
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
    let sum = product + c;
    // Knuth's two-sum gives exactly what the sum's rounding lost, or NaN if the sum is not finite.
    let from_c = sum - product;
    let lost = (product - (sum - from_c)) + (c - from_c);
    let rounded_outward = (lost < 0.0) != (sum < 0.0);
    let truncated = sum.to_bits().wrapping_sub(u64::from(rounded_outward));
    Truth::exact(if lost.abs() > 0.0 { f64::from_bits(truncated | 1) } else { sum })
}
