//! The gamma functions, by Stirling's series and its derivatives (Abramowitz and Stegun, 6.1.40, 6.3.18 and 6.4.12).
//! With c(n) = B(2n) / 2n for the Bernoulli numbers B, and sums over n from 1:
//!
//! ```text
//! lgamma z   ~ (z - 1/2) log z - z + log(2 pi) / 2 + z sum of c(n) / z^2n / (2n - 1)
//! digamma z  ~ log z - 1 / 2z - sum of c(n) / z^2n
//! trigamma z ~ (1 + 1 / 2z + sum of 2n c(n) / z^2n) / z
//! ```
//!
//! For a positive z, the terms left out add up to less than the first of them. A negative argument is reflected, and a
//! small one is shifted up, by tgamma(x + 1) = x tgamma(x).

use std::sync::LazyLock;

use pxfm::{f_digamma, f_lgamma, f_tgamma};

use crate::reference::formula::arithmetic::{Interval, Real};
use crate::reference::formula::graph::Special;
use crate::reference::plain::special;

/// A term of the series is about (n / (e pi z))^2n. So from z = `bits` / 4 on, each gains over 8 bits on average,
/// until `bits` are reached. This many serve 1,024 bits.
const MOST_TERMS: usize = 128;
const COEFFICIENT_BITS: usize = 1088;

/// lgamma and tgamma turn at 1.4616, and between every two negative integers.
const BESIDE_THE_MINIMUM: &[[f64; 2]] = &[[0.0, 1.46], [1.47, f64::INFINITY]];
const POSITIVE: &[[f64; 2]] = &[[0.0, f64::INFINITY]];

pub const LGAMMA: Special = Special { plain: f_lgamma, monotone: BESIDE_THE_MINIMUM, series: lgamma };
pub const TGAMMA: Special = Special { plain: f_tgamma, monotone: BESIDE_THE_MINIMUM, series: tgamma };
pub const DIGAMMA: Special = Special { plain: f_digamma, monotone: POSITIVE, series: digamma };
pub const TRIGAMMA: Special = Special { plain: special::trigamma, monotone: POSITIVE, series: trigamma };

/// c(n) = +-T(n) / (4^n (4^n - 1)), for the tangent numbers T. Brent and Harvey's recurrence for those only adds
/// and multiplies positive numbers, so it loses no precision.
static COEFFICIENTS: LazyLock<Vec<Real>> = LazyLock::new(|| {
    let one = Real::new(1.0.into(), COEFFICIENT_BITS);
    let mut tangents = vec![one.clone()];
    for n in 1..MOST_TERMS {
        tangents.push(&tangents[n - 1] * n as f64);
    }
    for round in 1..MOST_TERMS {
        for n in round..MOST_TERMS {
            let steps = (n - round) as f64;
            tangents[n] = &tangents[n - 1] * steps + &tangents[n] * (steps + 2.0);
        }
    }
    let coefficient = |(n, tangent): (i32, Real)| {
        let power = one.constant(4f64.powi(n));
        let size = tangent / (&power * (&power - 1.0));
        if n % 2 == 1 { size } else { -size }
    };
    (1..).zip(tangents).map(coefficient).collect()
});

/// It reflects by tgamma(x) tgamma(1 - x) = pi / sin(pi x).
fn lgamma(x: &Real) -> Option<Interval> {
    if x.is_negative()? {
        let reflected = Real::new(lgamma(&(-x + 1.0))?, x.bits);
        let sine = x.call("sinpi");
        let sine_size = if sine.is_negative()? { -sine } else { sine };
        return ((x.pi() / sine_size).call("log") - reflected).enclosure;
    }
    let Shifted { z, passed } = Shifted::from(x)?;
    let product = passed.iter().fold(x.constant(1.0), |product, factor| product * factor);
    let leading = (&z - 0.5) * z.call("log") - &z + (x.pi() * 2.0).call("log") * 0.5;
    let sum = series(&z, |term, n| term / (2.0 * n - 1.0))?;
    (leading + sum * z - product.call("log")).enclosure
}

fn tgamma(x: &Real) -> Option<Interval> {
    let is_negative = x.is_negative()? && x.call("sinpi").is_negative()?;
    Some(Real::new(lgamma(x)?, x.bits).call("exp").enclosure?.negated_if(is_negative))
}

fn digamma(x: &Real) -> Option<Interval> {
    if x.is_negative()? {
        let reflected = Real::new(digamma(&(-x + 1.0))?, x.bits);
        return (reflected - x.pi() * x.call("cospi") / x.call("sinpi")).enclosure;
    }
    let Shifted { z, passed } = Shifted::from(x)?;
    let at_z = z.call("log") - z.reciprocal() * 0.5 - series(&z, |term, _| term)?;
    passed.iter().fold(at_z, |sum, x| sum - x.reciprocal()).enclosure
}

fn trigamma(x: &Real) -> Option<Interval> {
    if x.is_negative()? {
        let reflected = Real::new(trigamma(&(-x + 1.0))?, x.bits);
        return ((x.pi() / x.call("sinpi")).square() - reflected).enclosure;
    }
    let Shifted { z, passed } = Shifted::from(x)?;
    let at_z = (z.reciprocal() * 0.5 + series(&z, |term, n| term * (2.0 * n))? + 1.0) / z;
    passed.iter().fold(at_z, |sum, x| sum + x.square().reciprocal()).enclosure
}

/// A positive argument, raised in steps of 1 until the series reaches its precision.
struct Shifted {
    z: Real,
    /// The argument itself and each step after it, up to z - 1.
    passed: Vec<Real>,
}

impl Shifted {
    fn from(x: &Real) -> Option<Self> {
        let shortfall = x.bits as f64 / 4.0 - x.end(false)?.to_f64(false);
        let steps = shortfall.ceil().max(0.0) as u32;
        Some(Self { z: x + f64::from(steps), passed: (0..steps).map(|step| x + f64::from(step)).collect() })
    }
}

/// The sum of c(n) / z^2n, where `weighted` takes each term and its n, and gives what is summed in its place.
fn series(z: &Real, weighted: fn(Real, f64) -> Real) -> Option<Real> {
    let ratio = z.square().reciprocal();
    let mut power = z.constant(1.0);
    let mut sum = z.constant(0.0);
    let mut n = 1;
    loop {
        power = power * &ratio;
        let term = weighted(&power * &COEFFICIENTS[n - 1], n as f64);
        if n == MOST_TERMS || term.is_negligible_beside(&z.constant(1.0))? {
            return Some(sum + term.plus_or_minus());
        }
        sum = sum + term;
        n += 1;
    }
}
