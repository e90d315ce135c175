//! Evaluates a graph on `N` inputs at once, one node at a time.
//!
//! Each lane's value depends on that lane alone, so one input gives the same enclosure by itself as in a group.

use std::cell::OnceCell;
use std::rc::Rc;

use pxfm::f_pow;

use super::functions::{Selected, abs, exp, select, sinusoid, step};
use super::lanes::{LaneArray, LaneVector, at_level, lanes};
use super::operations::{binary, discrete};
use super::tight::constant_lane;
use crate::reference::Level;
use crate::reference::formula::arithmetic::Arithmetic::{Div, Mul};
use crate::reference::formula::arithmetic::Endpoint::Small;
use crate::reference::formula::arithmetic::{Enclosure, HeadTail, Interval, QUICK, power_by_squaring};
use crate::reference::formula::evaluation::small_integer;
use crate::reference::formula::graph::{Binary, Formula, Graph, HandCoded, Id, Method, Node, UnaryFunction};

/// The values of a graph's nodes, each of which is worked out when it is first needed.
pub struct VectorEvaluator<'a, const N: usize> {
    level: Level,
    graph: &'a Graph,
    /// Gives the values of the operands, and of any other nodes that are known already.
    given: &'a dyn Fn(Id) -> Option<LaneVector<N>>,
    values: Vec<OnceCell<LaneVector<N>>>,
}

impl<'a, const N: usize> VectorEvaluator<'a, N> {
    pub fn new(level: Level, graph: &'a Graph, given: &'a dyn Fn(Id) -> Option<LaneVector<N>>) -> Self {
        Self { level, graph, given, values: vec![OnceCell::new(); graph.size()] }
    }

    pub fn value(&self, id: Id) -> &LaneVector<N> {
        self.values[id].get_or_init(|| {
            self.constant(id).map(|lane| self.all(lane)).or_else(|| (self.given)(id)).unwrap_or_else(|| self.step(id))
        })
    }

    fn constant(&self, id: Id) -> Option<Enclosure> {
        constant_lane(self.graph, id)
    }

    fn all(&self, lane: Enclosure) -> LaneVector<N> {
        lanes!(self.level, |_at| lane)
    }

    fn step(&self, id: Id) -> LaneVector<N> {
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
                    None => pow(level, self.value(a), self.value(b)),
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
    fn choose(&self, test: &LaneArray<N>, yes: Id, no: Id) -> LaneVector<N> {
        let level = self.level;
        let zeros = at_level!(level, test.count(|lane| lane.head == 0.0));
        let unsigned = at_level!(level, test.count(|lane| !lane.is_signed()));
        if unsigned == 0 && (zeros == 0 || zeros == N) {
            return self.value(if zeros == 0 { yes } else { no }).clone();
        }
        let [yes, no] = [&**self.value(yes), &**self.value(no)];
        lanes!(level, |at| {
            let taken = Enclosure::choose(test.at(at).head == 0.0, no.at(at), yes.at(at));
            Enclosure::choose(test.at(at).is_signed(), taken, Enclosure::UNKNOWN)
        })
    }

    /// An integer power, by repeated squaring.
    fn powi(&self, base: &LaneVector<N>, n: i32) -> LaneVector<N> {
        let apply = |op, a: &LaneArray<N>, b: &LaneArray<N>| binary(self.level, Binary::Arithmetic(op), a, b);
        match n {
            ..0 => apply(Div, &self.all(Enclosure::exact(1.0)), &self.powi(base, -n)),
            0 => self.all(Enclosure::exact(1.0)),
            _ => power_by_squaring(base, n, &|a, b| Some(apply(Mul, a, b))).expect("no product fails"),
        }
    }
}

/// The value of a node that has one operand.
pub fn enclosure_at(graph: &Graph, id: Id, operand: Enclosure) -> Enclosure {
    let given = |id| matches!(graph.node(id), Node::Operand(_)).then(|| LaneArray::<1>::shared(|_| operand));
    VectorEvaluator::new(Level::best(), graph, &given).value(id).at(0)
}

impl Formula {
    /// The value of a built-in formula, at lanes that are not infinite.
    fn apply_lanes<const N: usize>(&self, level: Level, x: &LaneVector<N>) -> LaneVector<N> {
        let operand = |id| (*self.graph.node(id) == Node::Operand(0)).then(|| x.clone());
        VectorEvaluator::new(level, &self.graph, &operand).value(self.root).clone()
    }
}

impl UnaryFunction {
    /// Each local formula computes the lanes in its subdomain. Its other lanes are set to NaN, which is the cheapest.
    fn apply_lanes<const N: usize>(&self, level: Level, x: &LaneVector<N>) -> LaneVector<N> {
        match self.hand_coded {
            Some(HandCoded::Sqrt) => return lanes!(level, |at| x.at(at).sqrt()),
            Some(HandCoded::Exp) => return exp(level, x),
            Some(HandCoded::Abs) => return abs(level, x),
            _ => {}
        }
        let mut rest = x.clone();
        let mut parts = Vec::new();
        for local in self.local_formulas() {
            let Some(Selected { argument, taken }) = select(level, local.subdomain, &rest) else { continue };
            let value = local.formula.apply_lanes(level, &argument);
            if !taken.contains(&false) {
                return value;
            }
            rest = lanes!(level, |at| Enclosure::choose(taken[at], Enclosure::NAN, rest.at(at)));
            parts.push((taken, value));
        }
        let direct = self.apply_directly(level, &rest);
        parts.iter().fold(direct, |all, (taken, value)| {
            lanes!(level, |at| Enclosure::choose(taken[at], value.at(at), all.at(at)))
        })
    }

    fn apply_directly<const N: usize>(&self, level: Level, x: &LaneVector<N>) -> LaneVector<N> {
        if !matches!(self.method, Method::Defined) {
            return LaneArray::shared(|at| self.apply_to_lane(x.at(at)));
        }
        let mut y = self.formula().apply_lanes(level, x);
        if at_level!(level, x.count(Enclosure::is_exact)) == 0 {
            return y;
        }
        // An exact argument may have an exact result, and an infinite one may need a limit.
        for at in (0..N).filter(|&at| x.at(at).is_exact() && !x.at(at).head.is_nan()) {
            let head = x.at(at).head;
            if let Some(exact) = self.exactly(head) {
                Rc::make_mut(&mut y).set(at, Enclosure::exact(exact));
            } else if head.is_infinite() {
                Rc::make_mut(&mut y).set(at, self.apply_plainly(x.at(at)));
            }
        }
        y
    }

    fn apply_to_lane(&self, x: Enclosure) -> Enclosure {
        if x.head.is_nan() || !x.is_known() {
            return x;
        }
        if let Some(exact) = x.is_exact().then(|| self.exactly(x.head)).flatten() {
            return Enclosure::exact(exact);
        }
        let quick = match self.method {
            Method::Monotone(monotone) => monotone.apply_to_lane(x),
            Method::Sinusoid { plain, .. } => sinusoid(plain, x),
            Method::Step(plain) => Some(step(plain, x)),
            _ => None,
        };
        quick.unwrap_or_else(|| self.apply_plainly(x))
    }

    /// Encloses its value by the first pass of the plain reference.
    fn apply_plainly(&self, x: Enclosure) -> Enclosure {
        let [low, high] = x.bounds();
        let x = if x.is_exact() { x.head.into() } else { Interval::between(Small(low), Small(high)) };
        let Some(y) = self.apply_head_tail(&HeadTail::from(x), QUICK).and_then(|y| y.whole(QUICK)) else {
            return Enclosure::UNKNOWN;
        };
        y.exact().map_or_else(|| Enclosure::between(y.low.to_f64(false), y.high.to_f64(true)), Enclosure::exact)
    }
}

/// A power is exp(b log|a|). Its sign, and its special cases, are those of C's `pow`.
fn pow<const N: usize>(level: Level, base: &LaneArray<N>, power: &LaneArray<N>) -> LaneVector<N> {
    let call = |name, x: &LaneVector<N>| UnaryFunction::named(name).expect("it is in the table").apply_lanes(level, x);
    let logarithm = call("log", &abs(level, base));
    let size = call("exp", &binary(level, Binary::Arithmetic(Mul), &logarithm, power));
    LaneArray::shared(|at| {
        let [a, b, size] = [base.at(at), power.at(at), size.at(at)];
        let is_unit = a.is_exact() && a.head.abs() == 1.0;
        match () {
            _ if !a.is_signed() || !b.is_known() => Enclosure::UNKNOWN,
            _ if a.is_exact() && b.is_exact() && (is_unit || a.is_special() || b.is_special()) => {
                Enclosure::exact(f_pow(a.head, b.head))
            }
            _ if b.head == 0.0 => Enclosure::exact(1.0),
            // Even beside a NaN, an exponent of 0 or a base of 1 gives 1.
            _ if a.head.is_nan() && !b.is_signed() => Enclosure::UNKNOWN,
            _ if b.head.is_nan() && a.bounds()[0] < 1.0 && a.bounds()[1] > 1.0 => Enclosure::UNKNOWN,
            _ if a.head.is_nan() || a.head.is_sign_positive() || b.is_special() => size,
            _ if !b.is_exact() => Enclosure::UNKNOWN,
            _ if b.head.fract() != 0.0 => Enclosure::NAN,
            _ if (0.5 * b.head).fract() != 0.0 => size.neg(),
            _ => size,
        }
    })
}
