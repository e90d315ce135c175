//! Limits at infinity, by following each subformula's leading term.

use super::endpoint::Arithmetic::{Add, Div, Mul};
use super::endpoint::Endpoint::Small;
use super::functions::{Method, UnaryFunction};
use super::graph::{Graph, Id, Node};
use super::interval::Interval;
use super::operations::{Binary, Discrete, small_integer};
use super::scalar::Evaluation;
use super::split::Split;
use crate::float::power_of_two;

const INF: f64 = f64::INFINITY;

/// How a subformula behaves far out: as `lead` times |x| to the power `order`.
#[derive(Clone)]
struct Tail {
    /// It is zero only for the constant 0. Where `order` is infinite, only its sign has meaning. That sign is known,
    /// unless `order` is minus infinity.
    lead: Interval,
    /// It is infinite for what grows or vanishes faster than every power.
    order: f64,
    /// Whether `order` is 0 and the distance to `lead` vanishes faster than every power.
    settles: bool,
    /// Holds every value that it takes far out. It gives the sign of what a cancellation leaves.
    range: Option<Interval>,
}

/// The limit of a node of one operand as that goes to infinity, or to minus infinity. A limit of zero has the sign of
/// the side that it is approached from.
pub fn limit(graph: &Graph, id: Id, negative: bool, bits: usize) -> Option<Interval> {
    let range = Interval::between(Small(power_of_two(100)), Small(INF)).negated_if(negative);
    let x = Tail::new(Interval::from(1.0).negated_if(negative), 1.0, false, Some(range))?;
    let tail = tail(graph, id, &x, bits)?;
    if tail.lead.is_negative().is_some() {
        return tail.limit();
    }
    // Terms of both signs vanish faster than every power. The limit is zero, and takes the sign that the value has
    // just beyond the range of every format.
    let far: [Split; 3] = std::array::from_fn(|_| power_of_two(128).copysign(if negative { -1.0 } else { 1.0 }).into());
    Some(Interval::from(0.0).negated_if(Evaluation::new(graph, &far, bits).value(id)?.whole(bits)?.is_negative()?))
}

/// The tail of a node, given the tail of its operand.
fn tail(graph: &Graph, id: Id, x: &Tail, bits: usize) -> Option<Tail> {
    // Nodes come after their children, so one pass in order needs no recursion.
    let mut needed = vec![false; id + 1];
    needed[id] = true;
    for id in (0..=id).rev() {
        if needed[id] && !graph.uses(id).is_constant() {
            graph.node(id).children().for_each(|child| needed[child] = true);
        }
    }
    let mut tails: Vec<Option<Tail>> = Vec::new();
    for (id, is_needed) in needed.into_iter().enumerate() {
        tails.push(if is_needed { step(graph, id, x, &tails, bits) } else { None });
    }
    tails.pop()?
}

/// The tail of one node, given those of the nodes before it.
fn step(graph: &Graph, id: Id, x: &Tail, tails: &[Option<Tail>], bits: usize) -> Option<Tail> {
    let of = |child: Id| tails[child].as_ref();
    match *graph.node(id) {
        Node::Operand(_) => Some(x.clone()),
        _ if graph.uses(id).is_constant() => Tail::constant(Evaluation::new(graph, &[], bits).value(id)?.whole(bits)?),
        Node::Neg(a) => Some(of(a)?.neg()),
        Node::Call(function, a) => of(a)?.through(function, bits),
        Node::Binary(op, a, b) => of(a)?.with(op, of(b)?, bits),
        // What has a tail is finite all the way.
        Node::Discrete(Discrete::IsNan | Discrete::IsInf, a) => of(a).and_then(|_| Tail::constant(0.0.into())),
        Node::Discrete(Discrete::SignBit, a) => Tail::constant(f64::from(of(a)?.lead.is_negative()?).into()),
        Node::Where { test, yes, no } => of(if of(test)?.lead.order(&0.0.into())?.is_eq() { no } else { yes }).cloned(),
        _ => None,
    }
}

impl Tail {
    fn new(lead: Interval, order: f64, settles: bool, range: Option<Interval>) -> Option<Self> {
        // Orders are compared for equality, so they must stay where f64 adds them exactly.
        let exact = order.is_infinite() || order.abs() < 1e9 && (order * 1024.0).fract() == 0.0;
        let usable = !lead.is_special() || lead.exact() == Some(0.0) && order == -INF;
        (exact && usable && (order == -INF || lead.is_negative().is_some())).then_some(Self {
            lead,
            order,
            settles,
            range,
        })
    }

    fn constant(value: Interval) -> Option<Self> {
        let zero = value.exact() == Some(0.0);
        Self::new(value.clone(), if zero { -INF } else { 0.0 }, !zero, Some(value))
    }

    /// The tail of something that has a finite limit. If that is zero, the order is known only if it settles.
    fn tending_to(limit: Interval, settles: bool, range: Option<Interval>) -> Option<Self> {
        match limit.exact() == Some(0.0) && settles {
            true => Self::new(Interval::from(1.0).negated_if(range.as_ref()?.is_negative()?), -INF, false, range),
            false => Self::new(limit, 0.0, settles, range),
        }
    }

    fn limit(&self) -> Option<Interval> {
        let size = Interval::from(if self.order > 0.0 { INF } else { 0.0 });
        Some(if self.order == 0.0 { self.lead.clone() } else { size.negated_if(self.lead.is_negative()?) })
    }

    fn nears_its_limit_fast(&self) -> bool {
        self.settles || self.order == -INF
    }

    fn neg(&self) -> Self {
        Self { lead: self.lead.neg(), range: self.range.as_ref().map(Interval::neg), ..*self }
    }

    /// The tail of `self op other`.
    fn with(&self, op: Binary, other: &Self, bits: usize) -> Option<Self> {
        let range = self.range.as_ref().zip(other.range.as_ref()).and_then(|(a, b)| op.apply(a, b, bits));
        if let Some(value) = range.as_ref().filter(|range| range.is_point()) {
            return Self::constant(value.clone());
        }
        let lead = op.apply(&self.lead, &other.lead, bits);
        let settles = self.settles && other.settles;
        match op {
            Binary::Arithmetic(Mul) => Self::new(lead?, self.order + other.order, settles, range),
            Binary::Arithmetic(Div) => Self::new(lead?, self.order - other.order, settles, range),
            Binary::Arithmetic(Add) if self.order != other.order => {
                let major = if self.order > other.order { self } else { other };
                let minor_order = self.order.min(other.order);
                Self::new(major.lead.clone(), major.order, major.settles && minor_order == -INF, range)
            }
            Binary::Arithmetic(Add) if self.order == 0.0 => Self::tending_to(lead?, settles, range),
            Binary::Arithmetic(Add)
                if self.order.is_finite() || self.lead.is_negative() == other.lead.is_negative() =>
            {
                Self::new(lead?, self.order, false, range)
            }
            Binary::Arithmetic(Add) if self.order == -INF => Self::tending_to(0.0.into(), true, range.clone())
                .or_else(|| Self::new(Interval::within(Small(1.0)), -INF, false, range)),
            Binary::Pow => {
                let n = small_integer(other.range.as_ref()?)?;
                Self::new(self.lead.powi(n, bits)?, self.order * f64::from(n), self.settles, range)
            }
            Binary::Extreme { least, .. } => {
                let gap = self.with(Binary::Arithmetic(Add), &other.neg(), bits)?.lead;
                let winner = if gap.is_negative()? == least { self } else { other };
                (!gap.is_special()).then(|| winner.clone())
            }
            Binary::Compare(_) => {
                let gap = self.with(Binary::Arithmetic(Add), &other.neg(), bits)?.lead;
                Self::constant(op.apply(&gap, &0.0.into(), bits)?)
            }
            _ => None,
        }
    }

    /// The tail of `function(self)`.
    fn through(&self, function: &UnaryFunction, bits: usize) -> Option<Self> {
        let range = self.range.as_ref().and_then(|range| function.apply(range, bits));
        if let Some(value) = range.as_ref().filter(|range| range.is_point()) {
            return Self::constant(value.clone());
        }
        let [least, most] = match function.method {
            Method::Defined => return tail(&function.formula().graph, function.formula().root, self, bits),
            Method::Monotone(monotone) => monotone.domain.map(Small),
            _ => return None,
        };
        if function.name == "sqrt" {
            return Self::new(function.apply(&self.lead, bits)?, self.order / 2.0, self.settles, range);
        }
        let x = self.limit()?;
        let y = function.apply(&x, bits)?;
        match x.is_infinite() {
            true if y.is_infinite() && function.exponential => {
                Self::new(Interval::from(1.0).negated_if(y.is_negative()?), INF, false, range)
            }
            true => Self::tending_to(y, function.exponential, range),
            // Inside its domain a function is continuous, and keeps a fast approach fast.
            false if x.low > least && x.high < most => Self::tending_to(y, self.nears_its_limit_fast(), range),
            false => None,
        }
    }
}
