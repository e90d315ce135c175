//! The values of functions and of powers, on lanes.

use std::rc::Rc;

use pxfm::{f_exp, f_pow};

use super::super::endpoint::Arithmetic::Mul;
use super::super::endpoint::Endpoint::Small;
use super::super::endpoint::QUICK;
use super::super::forms::{Region, reach};
use super::super::functions::{Method, Monotone, OwnCode, UnaryFunction};
use super::super::graph::{Formula, Node};
use super::super::interval::Interval;
use super::super::lane::{LEAST_HEAD, Lane, MOST_HEAD, SLACK};
use super::super::operations::Binary;
use super::super::precise::{self, F64Function, widened};
use super::super::split::Split;
use super::lanes::{Evaluation, Lanes, Value, at_level, binary, lanes};
use super::span::Span;
use crate::float::power_of_two;
use crate::reference::Level;

/// From here on, an exponential is beyond the range of a head.
const FAR_EXPONENT: f64 = 292.0;

impl Formula {
    /// A formula of our own tables, at lanes that are not infinite.
    fn apply_lanes<const N: usize>(&self, level: Level, x: &Value<N>) -> Value<N> {
        let operand = |id| (*self.graph.node(id) == Node::Operand(0)).then(|| x.clone());
        Evaluation::new(level, &self.graph, &operand).value(self.root).clone()
    }
}

impl UnaryFunction {
    /// Each form serves the lanes in its region. The lanes that a step does not serve are NaN to it, which costs least.
    pub(super) fn apply_lanes<const N: usize>(&self, level: Level, x: &Value<N>) -> Value<N> {
        match self.own_code {
            Some(OwnCode::Sqrt) => return lanes!(level, |at| x.at(at).sqrt()),
            Some(OwnCode::Exp) => return exp(level, x),
            Some(OwnCode::Abs) => return abs(level, x),
            _ => {}
        }
        let mut rest = x.clone();
        let mut parts = Vec::new();
        for form in self.parsed_forms() {
            let Some(Claim { argument, taken }) = claim(level, form.region, &rest) else { continue };
            let value = form.formula.apply_lanes(level, &argument);
            if !taken.contains(&false) {
                return value;
            }
            rest = lanes!(level, |at| Lane::choose(taken[at], Lane::NAN, rest.at(at)));
            parts.push((taken, value));
        }
        let direct = self.apply_directly(level, &rest);
        parts
            .iter()
            .fold(direct, |all, (taken, value)| lanes!(level, |at| Lane::choose(taken[at], value.at(at), all.at(at))))
    }

    fn apply_directly<const N: usize>(&self, level: Level, x: &Value<N>) -> Value<N> {
        if !matches!(self.method, Method::Defined) {
            return Lanes::shared(|at| self.apply_to_lane(x.at(at)));
        }
        let mut y = self.formula().apply_lanes(level, x);
        if at_level!(level, x.count(Lane::is_exact)) == 0 {
            return y;
        }
        // An exact argument may have an exact result, and an infinite one may need a limit.
        for at in (0..N).filter(|&at| x.at(at).is_exact() && !x.at(at).head.is_nan()) {
            let head = x.at(at).head;
            if let Some(exact) = self.exactly(head) {
                Rc::make_mut(&mut y).set(at, Lane::exact(exact));
            } else if head.is_infinite() {
                Rc::make_mut(&mut y).set(at, self.apply_plainly(x.at(at)));
            }
        }
        y
    }

    fn apply_to_lane(&self, x: Lane) -> Lane {
        if x.head.is_nan() || !x.is_known() {
            return x;
        }
        if let Some(exact) = x.is_exact().then(|| self.exactly(x.head)).flatten() {
            return Lane::exact(exact);
        }
        let quick = match self.method {
            Method::Monotone(monotone) => monotone.apply_to_lane(x),
            Method::Wave { plain, .. } => wave(plain, x),
            Method::Step(plain) => Some(step(plain, x)),
            _ => None,
        };
        quick.unwrap_or_else(|| self.apply_plainly(x))
    }

    /// By the first pass of the plain reference.
    fn apply_plainly(&self, x: Lane) -> Lane {
        let [low, high] = x.bounds();
        let x = if x.is_exact() { x.head.into() } else { Interval::between(Small(low), Small(high)) };
        let Some(y) = self.apply_split(&Split::from(x), QUICK).and_then(|y| y.whole(QUICK)) else {
            return Lane::UNKNOWN;
        };
        y.exact().map_or_else(|| Lane::between(y.low.to_f64(false), y.high.to_f64(true)), Lane::exact)
    }
}

/// The lanes that lie in a form's region, and its argument, which is NaN in the others.
struct Claim<const N: usize> {
    argument: Value<N>,
    taken: [bool; N],
}

fn claim<const N: usize>(level: Level, region: Region, x: &Value<N>) -> Option<Claim<N>> {
    const REACH: f64 = reach(QUICK);
    let [least, most] = match region {
        Region::Near(centre) => [centre - REACH, centre + REACH],
        Region::Above(edge) => [edge, f64::INFINITY],
        Region::Below(edge) => [f64::NEG_INFINITY, edge],
    };
    let centre = if let Region::Near(centre) = region { centre } else { 0.0 };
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
            lanes!(level, |at| Lane::choose(taken[at], x.at(at).add(Lane::exact(-centre)), Lane::NAN))
        }
        _ if taken.contains(&false) => lanes!(level, |at| Lane::choose(taken[at], x.at(at), Lane::NAN)),
        _ => x.clone(),
    };
    Some(Claim { argument, taken })
}

fn abs<const N: usize>(level: Level, x: &Lanes<N>) -> Value<N> {
    lanes!(level, |at| Lane { head: x.at(at).head.abs(), ..x.at(at) })
}

/// Nearly every activation has an exponential, so it has code of its own.
///
/// ```text
/// near zero   exp(x) - 1 rises, and is x + x^2/2 + x^3/6 + x^4/24 to within 2^-58 of itself
/// far out     only a bound is known
/// between     exp(low + d) = exp(low) exp(d), and for d up to 2^-10, exp(d) is below 1 + d (1 + 2^-9)
/// ```
fn exp<const N: usize>(level: Level, x: &Lanes<N>) -> Value<N> {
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
        let ordinary = Lane::choose(is_narrow, Lane::new(head, low_end, high_end, true), Lane::UNKNOWN);

        let huge = Lane { head: MOST_HEAD, low: 0.0, high: f64::INFINITY };
        let tiny = Lane { head: LEAST_HEAD, low: -1.0, high: 0.0 };
        let is_far = x.is_signed() & (x.least_size() > FAR_EXPONENT);
        let finite = Lane::choose(is_far, Lane::choose(x.head > 0.0, huge, tiny), ordinary);
        let special = Lane { head: if x.head < 0.0 { 0.0 } else { x.head }, low: 0.0, high: 0.0 };
        Lane::choose(x.head.is_finite(), finite, special)
    })
}

impl Monotone {
    /// It leaves what reaches across an edge of its domain to the plain reference.
    fn apply_to_lane(self, x: Lane) -> Option<Lane> {
        let [low, high] = x.bounds();
        let [least, most] = self.domain;
        if high < least || low > most {
            return Some(Lane::NAN);
        }
        if low < least || high > most {
            return None;
        }
        let at_low = (self.plain)(low);
        let at_high = if x.is_exact() { at_low } else { (self.plain)(high) };
        let low = widened(at_low, false).min(widened(at_high, false));
        let high = widened(at_low, true).max(widened(at_high, true));
        (!at_low.is_nan() && !at_high.is_nan()).then(|| Lane::between(low, high))
    }
}

/// A slope of at most 1 keeps every value within the enclosure's width of the value at its start.
fn wave(plain: F64Function, x: Lane) -> Option<Lane> {
    let [low, high] = x.bounds();
    let y = Some(plain(low)).filter(|y| y.is_normal())?;
    let error = (high - low) / y.abs() * (1.0 + 4.0 * precise::SLACK) + precise::SLACK;
    (error < 0.5).then(|| Lane::new(y, -error, error, true))
}

/// If both ends round to one integer, that is the value. Otherwise the value is known only to be within 1 of `x`.
fn step(plain: F64Function, x: Lane) -> Lane {
    const LARGE: f64 = power_of_two(40);
    let Span { inner, outer } = Span::of(x, true);
    // An end of zero is open, so it stands for the numbers beside it.
    let inner = if inner == 0.0 { f64::MIN_POSITIVE.copysign(outer) } else { inner };
    if outer.abs() < 1024.0 * LARGE && plain(inner) == plain(outer) {
        return Lane::exact(plain(inner));
    }
    let error = (1.0 + x.low.abs().max(x.high.abs())) * (1.0 / x.head.abs() + SLACK) * 2.0;
    Lane::new(x.head, x.low - error, x.high + error, true).only_if(x.is_signed() && inner.abs() > LARGE)
}

/// A power is exp(b log|a|). Its sign, and its special cases, are those of C's `pow`.
pub fn pow<const N: usize>(level: Level, base: &Lanes<N>, power: &Lanes<N>) -> Value<N> {
    let call = |name, x: &Value<N>| UnaryFunction::named(name).expect("it is in the table").apply_lanes(level, x);
    let logarithm = call("log", &abs(level, base));
    let size = call("exp", &binary(level, Binary::Arithmetic(Mul), &logarithm, power));
    Lanes::shared(|at| {
        let [a, b, size] = [base.at(at), power.at(at), size.at(at)];
        let is_unit = a.is_exact() && a.head.abs() == 1.0;
        match () {
            _ if !a.is_signed() || !b.is_known() => Lane::UNKNOWN,
            _ if a.is_exact() && b.is_exact() && (is_unit || a.is_special() || b.is_special()) => {
                Lane::exact(f_pow(a.head, b.head))
            }
            _ if b.head == 0.0 => Lane::exact(1.0),
            _ if a.head.is_nan() || a.head.is_sign_positive() || b.is_special() => size,
            _ if !b.is_exact() => Lane::UNKNOWN,
            _ if b.head.fract() != 0.0 => Lane::NAN,
            _ if (0.5 * b.head).fract() != 0.0 => size.neg(),
            _ => size,
        }
    })
}
