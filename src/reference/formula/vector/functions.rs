//! The values of those functions on lanes that need no formula.

use pxfm::f_exp;

use super::lanes::{LaneArray, LaneVector, at_level, lanes};
use super::span::Span;
use crate::float::power_of_two;
use crate::reference::Level;
use crate::reference::formula::arithmetic::enclosure::{LEAST_HEAD, MOST_HEAD, SLACK};
use crate::reference::formula::arithmetic::precise::{self, F64Function, hull};
use crate::reference::formula::arithmetic::{Enclosure, Monotone, QUICK};
use crate::reference::formula::graph::{Subdomain, reach};

/// From here on, an exponential is beyond the range of a head.
const FAR_EXPONENT: f64 = 292.0;

/// The lanes that lie in a local formula's subdomain, and that formula's argument, which is NaN in the others.
pub struct Selected<const N: usize> {
    pub argument: LaneVector<N>,
    pub taken: [bool; N],
}

pub fn select<const N: usize>(level: Level, subdomain: Subdomain, x: &LaneVector<N>) -> Option<Selected<N>> {
    const REACH: f64 = reach(QUICK);
    let [least, most] = match subdomain {
        Subdomain::Near(centre) => [centre - REACH, centre + REACH],
        Subdomain::Above(edge) => [edge, f64::INFINITY],
        Subdomain::Below(edge) => [f64::NEG_INFINITY, edge],
    };
    let centre = if let Subdomain::Near(centre) = subdomain { centre } else { 0.0 };
    let mut taken = [false; N];
    at_level!(level, {
        for (at, taken) in taken.iter_mut().enumerate() {
            let lane = x.at(at);
            let [low, high] = lane.bounds();
            let is_centre = lane.is_exact() & (lane.head == centre);
            *taken = (low >= least) & (high <= most) & lane.is_known() & !lane.is_special() & !is_centre;
        }
    });
    if !taken.contains(&true) {
        return None;
    }
    let argument = match () {
        _ if centre != 0.0 => {
            lanes!(level, |at| Enclosure::choose(taken[at], x.at(at).add(Enclosure::exact(-centre)), Enclosure::NAN))
        }
        _ if taken.contains(&false) => lanes!(level, |at| Enclosure::choose(taken[at], x.at(at), Enclosure::NAN)),
        _ => x.clone(),
    };
    Some(Selected { argument, taken })
}

pub fn abs<const N: usize>(level: Level, x: &LaneArray<N>) -> LaneVector<N> {
    lanes!(level, |at| Enclosure { head: x.at(at).head.abs(), ..x.at(at) })
}

/// Nearly every activation has an exponential, so it has code of its own.
///
/// ```text
/// near zero   exp(x) - 1 rises, and is x + x^2/2 + x^3/6 + x^4/24 to within 2^-58 of itself
/// far out     only a bound is known
/// between     exp(low + d) = exp(low) exp(d), and for d up to 2^-10, exp(d) is below 1 + d (1 + 2^-9)
/// ```
pub fn exp<const N: usize>(level: Level, x: &LaneArray<N>) -> LaneVector<N> {
    const REACH: f64 = reach(QUICK);
    #[inline(always)]
    fn series(x: f64, outward: f64) -> f64 {
        let sum = x * x.mul_add(x.mul_add(x.mul_add(1.0 / 24.0, 1.0 / 6.0), 0.5), 1.0);
        sum.abs().mul_add(outward, sum)
    }
    let mut at_low = [1.0; N];
    if at_level!(level, x.count(|x| (x.most_size() > REACH) & (x.least_size() <= FAR_EXPONENT))) > 0 {
        at_level!(level, (0..N).for_each(|at| at_low[at] = x.at(at).bounds()[0]));
        at_low.iter_mut().for_each(|low| *low = f_exp(*low));
    }
    lanes!(level, |at| {
        let x = x.at(at);
        let [low, high] = x.bounds();
        let is_near = x.most_size() <= REACH;
        let between = (high - low).mul_add(1.0 + power_of_two(-9), precise::SLACK);
        let [head, low_end, high_end] = if is_near {
            [1.0, series(low, -SLACK), series(high, SLACK)]
        } else {
            [at_low[at], -precise::SLACK, between]
        };
        let is_narrow = (high - low <= power_of_two(-10)) & x.is_known();
        let ordinary = Enclosure::choose(is_narrow, Enclosure::new(head, low_end, high_end, true), Enclosure::UNKNOWN);

        let huge = Enclosure { head: MOST_HEAD, low: 0.0, high: f64::INFINITY };
        let tiny = Enclosure { head: LEAST_HEAD, low: -1.0, high: 0.0 };
        let is_far = x.is_signed() & (x.least_size() > FAR_EXPONENT);
        let finite = Enclosure::choose(is_far, Enclosure::choose(x.head > 0.0, huge, tiny), ordinary);
        let special = Enclosure { head: if x.head < 0.0 { 0.0 } else { x.head }, low: 0.0, high: 0.0 };
        Enclosure::choose(x.head.is_finite(), finite, special)
    })
}

impl Monotone {
    /// It leaves what reaches across an edge of its domain to the plain reference.
    pub fn apply_to_lane(self, x: Enclosure) -> Option<Enclosure> {
        let [low, high] = x.bounds();
        let [least, most] = self.domain;
        if high < least || low > most {
            return Some(Enclosure::NAN);
        }
        if low < least || high > most {
            return None;
        }
        let at_low = (self.plain)(low);
        let at_high = if x.is_exact() { at_low } else { (self.plain)(high) };
        hull([at_low, at_high]).map(|[low, high]| Enclosure::between(low, high))
    }
}

/// A slope of at most 1 keeps every value within the enclosure's width of the value at its start.
pub fn sinusoid(plain: F64Function, x: Enclosure) -> Option<Enclosure> {
    let [low, high] = x.bounds();
    let y = Some(plain(low)).filter(|y| y.is_normal())?;
    let error = (high - low) / y.abs() * (1.0 + 4.0 * precise::SLACK) + precise::SLACK;
    (error < 0.5).then(|| Enclosure::new(y, -error, error, true))
}

/// If both ends round to one integer, that is the value. Otherwise the value is known only to be within 1 of `x`.
pub fn step(plain: F64Function, x: Enclosure) -> Enclosure {
    const LARGE: f64 = power_of_two(40);
    let Span { inner, outer } = Span::of(x, true);
    // An end of zero is open, so it stands for the numbers beside it.
    let inner = if inner == 0.0 { f64::MIN_POSITIVE.copysign(outer) } else { inner };
    if outer.abs() < 1024.0 * LARGE && plain(inner) == plain(outer) {
        return Enclosure::exact(plain(inner));
    }
    let error = (1.0 + x.low.abs().max(x.high.abs())) * (1.0 / x.head.abs() + SLACK) * 2.0;
    Enclosure::new(x.head, x.low - error, x.high + error, true).only_if(x.is_signed() && inner.abs() > LARGE)
}
