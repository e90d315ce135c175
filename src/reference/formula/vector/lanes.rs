//! Evaluates a graph on `N` inputs at once, one node at a time.
//!
//! Each lane's value depends on that lane alone, so one input gives the same enclosure by itself as in a group.

use std::cell::OnceCell;
use std::cmp::Ordering;
use std::rc::Rc;

use super::super::endpoint::Arithmetic::{Add, Div, Mul};
use super::super::graph::{Graph, Id, Node};
use super::super::interval::F64Ends;
use super::super::lane::Lane;
use super::super::operations::{Binary, Discrete, rounded, small_integer};
use super::span::Span;
use super::tables::sharpest;
use crate::reference::plain::binary::nextafter;
use crate::reference::{Isa, Level, Vectorised};

/// `N` lanes, with each of their parts in an array of its own.
#[derive(Clone)]
pub struct Lanes<const N: usize> {
    heads: [f64; N],
    lows: [f64; N],
    highs: [f64; N],
}

/// The value of a node. It is shared, since copying it would cost as much as a step of arithmetic.
pub type Value<const N: usize> = Rc<Lanes<N>>;

/// Evaluates an expression in a copy of its code that is compiled for a [`Level`]. Only what is inlined into it gains.
macro_rules! at_level {
    ($level:expr, $work:expr) => {
        $crate::reference::formula::vector::lanes::run(
            $level,
            #[inline(always)]
            || $work,
        )
    };
}
pub(super) use at_level;

/// A [`Value`] from an expression for each lane, which is compiled for a [`Level`].
macro_rules! lanes {
    ($level:expr, |$lane:ident| $value:expr) => {
        $crate::reference::formula::vector::lanes::at_level!(
            $level,
            $crate::reference::formula::vector::lanes::Lanes::shared(
                #[inline(always)]
                |$lane| $value
            )
        )
    };
}
pub(super) use lanes;

#[inline(never)]
pub fn run<T>(level: Level, work: impl FnOnce() -> T) -> T {
    struct Work<F>(F);
    impl<T, F: FnOnce() -> T> Vectorised for Work<F> {
        type Output = T;

        #[inline(always)]
        fn run(self, _: impl Isa) -> T {
            self.0()
        }
    }
    level.run(Work(work))
}

impl<const N: usize> Lanes<N> {
    /// The lanes are written where they stay, since clearing or copying them would cost as much as computing them.
    #[inline(always)]
    pub fn shared(lane: impl Fn(usize) -> Lane) -> Value<N> {
        let mut room = Rc::<Self>::new_uninit();
        let all = Rc::get_mut(&mut room).expect("it is new").as_mut_ptr();
        for at in 0..N {
            let Lane { head, low, high } = lane(at);
            // SAFETY: `all` points to room for a `Lanes` that nothing else refers to, and an assignment reads nothing.
            unsafe { ((*all).heads[at], (*all).lows[at], (*all).highs[at]) = (head, low, high) };
        }
        // SAFETY: the loop has written every element of every field.
        unsafe { room.assume_init() }
    }

    #[inline(always)]
    pub fn at(&self, at: usize) -> Lane {
        Lane { head: self.heads[at], low: self.lows[at], high: self.highs[at] }
    }

    #[inline(always)]
    pub fn set(&mut self, at: usize, lane: Lane) {
        self.heads[at] = lane.head;
        self.lows[at] = lane.low;
        self.highs[at] = lane.high;
    }

    /// How many lanes pass a test.
    #[inline(always)]
    pub fn count(&self, test: impl Fn(Lane) -> bool) -> usize {
        let mut count = 0;
        for at in 0..N {
            count += usize::from(test(self.at(at)));
        }
        count
    }
}

/// The values of a graph's nodes, each of which is worked out when it is first needed.
pub struct Evaluation<'a, const N: usize> {
    level: Level,
    graph: &'a Graph,
    /// Gives the values of the operands, and of any other nodes that are known already.
    given: &'a dyn Fn(Id) -> Option<Value<N>>,
    values: Vec<OnceCell<Value<N>>>,
}

impl<'a, const N: usize> Evaluation<'a, N> {
    pub fn new(level: Level, graph: &'a Graph, given: &'a dyn Fn(Id) -> Option<Value<N>>) -> Self {
        Self { level, graph, given, values: vec![OnceCell::new(); graph.size()] }
    }

    pub fn value(&self, id: Id) -> &Value<N> {
        self.values[id].get_or_init(|| {
            self.constant(id).map(|lane| self.all(lane)).or_else(|| (self.given)(id)).unwrap_or_else(|| self.step(id))
        })
    }

    fn constant(&self, id: Id) -> Option<Lane> {
        Some(*self.graph.constant(id)?.lane.get_or_init(|| sharpest(self.graph, id, &[])))
    }

    fn all(&self, lane: Lane) -> Value<N> {
        lanes!(self.level, |_at| lane)
    }

    fn step(&self, id: Id) -> Value<N> {
        let level = self.level;
        match *self.graph.node(id) {
            Node::Neg(a) => {
                let a = &**self.value(a);
                lanes!(level, |at| a.at(at).neg())
            }
            Node::Call(function, a) => function.apply_lanes(level, self.value(a)),
            Node::Discrete(op, a) => discrete(level, op, self.value(a)),
            Node::Binary(Binary::Pow, a, b) => {
                let whole = self.constant(b).filter(|power| power.is_exact());
                match whole.and_then(|power| small_integer(&power.head.into())) {
                    Some(n) => self.powi(self.value(a), n),
                    None => binary(level, Binary::Pow, self.value(a), self.value(b)),
                }
            }
            Node::Binary(op, a, b) => binary(level, op, self.value(a), self.value(b)),
            Node::Where { test, yes, no } => self.choose(self.value(test), yes, no),
            Node::Operand(_) | Node::Pi | Node::Number(_) | Node::Unit | Node::Unknown => {
                unreachable!("operands are given, and the others are constants")
            }
        }
    }

    /// A branch that no lane takes is not evaluated.
    fn choose(&self, test: &Lanes<N>, yes: Id, no: Id) -> Value<N> {
        let level = self.level;
        let zeros = at_level!(level, test.count(|lane| lane.head == 0.0));
        let doubts = at_level!(level, test.count(|lane| !lane.is_signed()));
        if doubts == 0 && (zeros == 0 || zeros == N) {
            return self.value(if zeros == 0 { yes } else { no }).clone();
        }
        let [yes, no] = [&**self.value(yes), &**self.value(no)];
        lanes!(level, |at| {
            let taken = Lane::choose(test.at(at).head == 0.0, no.at(at), yes.at(at));
            Lane::choose(test.at(at).is_signed(), taken, Lane::UNKNOWN)
        })
    }

    /// An integer power, by repeated squaring.
    fn powi(&self, base: &Value<N>, n: i32) -> Value<N> {
        let apply = |op, a: &Lanes<N>, b: &Lanes<N>| binary(self.level, Binary::Arithmetic(op), a, b);
        match n {
            ..0 => apply(Div, &self.all(Lane::exact(1.0)), &self.powi(base, -n)),
            0 => self.all(Lane::exact(1.0)),
            1 => base.clone(),
            _ => {
                let root = self.powi(base, n / 2);
                let square = apply(Mul, &root, &root);
                if n % 2 == 0 { square } else { apply(Mul, &square, base) }
            }
        }
    }
}

#[inline(always)]
fn boolean(value: bool, is_known: bool) -> Lane {
    Lane { head: if value { 1.0 } else { 0.0 }, low: 0.0, high: 0.0 }.only_if(is_known)
}

fn discrete<const N: usize>(level: Level, op: Discrete, x: &Lanes<N>) -> Value<N> {
    match op {
        Discrete::IsNan => lanes!(level, |at| boolean(x.at(at).head.is_nan(), x.at(at).is_known())),
        Discrete::IsInf => lanes!(level, |at| boolean(x.at(at).head.is_infinite(), x.at(at).is_known())),
        Discrete::SignBit => lanes!(level, |at| boolean(x.at(at).head.is_sign_negative(), x.at(at).is_signed())),
        Discrete::Round(format) => lanes!(level, |at| {
            let Span { inner, outer } = Span::of(x.at(at), true);
            rounded(format, F64Ends { low: inner, high: outer }).map_or(Lane::UNKNOWN, Lane::exact)
        }),
    }
}

pub fn binary<const N: usize>(level: Level, op: Binary, a: &Lanes<N>, b: &Lanes<N>) -> Value<N> {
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
                Lane::choose(excess.is_signed(), Lane::choose(takes_a, a, b), Lane::UNKNOWN)
            })
        }
        Binary::Fmod => of_exact(a, b, |a, b| a % b),
        Binary::Nextafter(format) => of_exact(a, b, |a, b| nextafter(a, b, format).value),
        Binary::Pow => super::calls::pow(level, a, b),
    }
}

/// A value with the sign of `a - b`, which is zero if they are equal and NaN if they are unordered.
fn excess<const N: usize>(level: Level, a: &Lanes<N>, b: &Lanes<N>) -> Value<N> {
    if at_level!(level, a.count(Lane::is_exact) + b.count(Lane::is_exact)) == 2 * N {
        return lanes!(level, |at| {
            let [a, b] = [a.at(at).head, b.at(at).head];
            Lane { head: if a == b { 0.0 } else { a - b }, low: 0.0, high: 0.0 }
        });
    }
    let difference = &*binary(level, Binary::Arithmetic(Add), a, &lanes!(level, |at| b.at(at).neg()));
    // Equal infinities have no difference.
    lanes!(level, |at| {
        let are_equal = (a.at(at).head == b.at(at).head) & a.at(at).head.is_infinite();
        Lane::choose(are_equal, Lane::default(), difference.at(at))
    })
}

/// An operation whose result is exact, and is known only if its operands are exact.
fn of_exact<const N: usize>(a: &Lanes<N>, b: &Lanes<N>, op: impl Fn(f64, f64) -> f64) -> Value<N> {
    Lanes::shared(|at| {
        let [a, b] = [a.at(at), b.at(at)];
        if a.is_exact() && b.is_exact() { Lane::exact(op(a.head, b.head)) } else { Lane::UNKNOWN }
    })
}
