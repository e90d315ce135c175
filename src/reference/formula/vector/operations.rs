//! The values of operations on lanes.

use std::cmp::Ordering;

use super::lanes::{LaneArray, LaneVector, at_level, lanes};
use super::span::Span;
use crate::reference::Level;
use crate::reference::formula::arithmetic::Arithmetic::{Add, Div, Mul};
use crate::reference::formula::arithmetic::{Enclosure, F64Ends};
use crate::reference::formula::evaluation::rounded;
use crate::reference::formula::graph::{Binary, Discrete};
use crate::reference::plain::binary::nextafter;

#[inline(always)]
fn boolean(value: bool, is_known: bool) -> Enclosure {
    Enclosure { head: if value { 1.0 } else { 0.0 }, low: 0.0, high: 0.0 }.only_if(is_known)
}

pub fn discrete<const N: usize>(level: Level, op: Discrete, x: &LaneArray<N>) -> LaneVector<N> {
    match op {
        Discrete::IsNan => lanes!(level, |at| boolean(x.at(at).head.is_nan(), x.at(at).is_known())),
        Discrete::IsInf => lanes!(level, |at| boolean(x.at(at).head.is_infinite(), x.at(at).is_known())),
        Discrete::SignBit => lanes!(level, |at| boolean(x.at(at).head.is_sign_negative(), x.at(at).is_signed())),
        Discrete::Round(format) => lanes!(level, |at| {
            let Span { inner, outer } = Span::of(x.at(at), true);
            rounded(format, F64Ends { low: inner, high: outer }).map_or(Enclosure::UNKNOWN, Enclosure::exact)
        }),
    }
}

pub fn binary<const N: usize>(level: Level, op: Binary, a: &LaneArray<N>, b: &LaneArray<N>) -> LaneVector<N> {
    match op {
        Binary::Arithmetic(Add) => lanes!(level, |at| a.at(at).add(b.at(at))),
        Binary::Arithmetic(Mul) => lanes!(level, |at| a.at(at).mul(b.at(at))),
        Binary::Arithmetic(Div) => lanes!(level, |at| a.at(at).div(b.at(at))),
        Binary::Compare(comparison) => {
            let [if_less, if_equal] = [Ordering::Less, Ordering::Equal].map(|order| comparison.holds(order));
            let excess = &*excess(level, a, b);
            lanes!(level, |at| {
                let excess = excess.at(at);
                boolean((excess.head < 0.0) & if_less | (excess.head == 0.0) & if_equal, excess.is_signed())
            })
        }
        Binary::Extreme { least, skips_nan } => {
            let excess = &*excess(level, a, b);
            lanes!(level, |at| {
                let [a, b, excess] = [a.at(at), b.at(at), excess.at(at)];
                let is_less = (excess.head < 0.0) | (excess.head == 0.0) & a.head.is_sign_negative();
                let is_nan = excess.head.is_nan();
                let takes_a = is_nan & (a.head.is_nan() != skips_nan) | !is_nan & (is_less == least);
                Enclosure::choose(excess.is_signed(), Enclosure::choose(takes_a, a, b), Enclosure::UNKNOWN)
            })
        }
        Binary::Fmod => of_exact(a, b, |a, b| a % b),
        Binary::Nextafter(format) => of_exact(a, b, |a, b| nextafter(a, b, format).value),
        Binary::Pow => unreachable!("the evaluator has the powers, which call functions"),
    }
}

/// A value with the sign of `a - b`, which is zero if they are equal and NaN if they are unordered.
fn excess<const N: usize>(level: Level, a: &LaneArray<N>, b: &LaneArray<N>) -> LaneVector<N> {
    if at_level!(level, a.count(Enclosure::is_exact) + b.count(Enclosure::is_exact)) == 2 * N {
        return lanes!(level, |at| {
            let [a, b] = [a.at(at).head, b.at(at).head];
            Enclosure { head: if a == b { 0.0 } else { a - b }, low: 0.0, high: 0.0 }
        });
    }
    let difference = &*binary(level, Binary::Arithmetic(Add), a, &lanes!(level, |at| b.at(at).neg()));
    // Equal infinities have no difference.
    lanes!(level, |at| {
        let are_equal = (a.at(at).head == b.at(at).head) & a.at(at).head.is_infinite();
        Enclosure::choose(are_equal, Enclosure::default(), difference.at(at))
    })
}

/// An operation whose result is exact, and is known only if its operands are exact.
fn of_exact<const N: usize>(a: &LaneArray<N>, b: &LaneArray<N>, op: impl Fn(f64, f64) -> f64) -> LaneVector<N> {
    LaneArray::shared(|at| {
        let [a, b] = [a.at(at), b.at(at)];
        if a.is_exact() && b.is_exact() { Enclosure::exact(op(a.head, b.head)) } else { Enclosure::UNKNOWN }
    })
}
