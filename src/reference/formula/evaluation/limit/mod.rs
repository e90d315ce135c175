//! Limits at infinity, from the asymptotic series of each subformula. This file walks a graph and reads the limit off
//! its series, `calls` gives the series of functions and of powers, and `series` does arithmetic on them.

mod calls;
mod series;

use std::rc::Rc;

use self::series::{Expansion, GrowthRate, SeriesTerm};
use crate::float::power_of_two;
use crate::reference::MOST_OPERANDS;
use crate::reference::formula::arithmetic::Arithmetic::{Add, Div, Mul};
use crate::reference::formula::arithmetic::Endpoint::Small;
use crate::reference::formula::arithmetic::{Goal, HeadTail, Interval, closeness, refine};
use crate::reference::formula::graph::{Binary, Discrete, Formula, Graph, Id, Node};

/// The limit of a node of one operand as that goes to infinity, or to minus infinity. A limit of zero has the sign of
/// the side that it is approached from.
pub fn limit(graph: &Graph, id: Id, negative: bool, bits: usize) -> Option<Interval> {
    let sign = if negative { -1.0 } else { 1.0 };
    let x = Rc::new(SeriesTerm { coefficient: sign.into(), growth: GrowthRate::LINEAR }.into());
    let series = series(graph, id, &x, bits)?;
    let limit = series.limit(bits)?;
    if limit.exact() != Some(0.0) {
        return Some(limit);
    }
    // If the series does not tell the side, the zero takes the sign that the value has just beyond every format's
    // range.
    let is_negative_far_out = || {
        let far: [HeadTail; MOST_OPERANDS] = std::array::from_fn(|_| (sign * power_of_two(128)).into());
        graph.value(id, &far, bits)?.whole(bits)?.is_negative()
    };
    let side = series.sign().filter(|side| side.is_ne());
    Some(match side.map(|side| side.is_lt()).or_else(is_negative_far_out) {
        Some(is_negative) => limit.negated_if(is_negative),
        // This still decides a gradient, whose zero has no sign.
        None => Interval::within(Small(f64::MIN_POSITIVE)),
    })
}

impl Formula {
    /// [`Formula::evaluate`] for a formula of one operand, in the limit as that goes to zero from the side of `sign`.
    pub fn limit_at_zero(&self, sign: f64, goal: Goal) -> Option<f64> {
        let far_out = Expansion::from(SeriesTerm { coefficient: sign.into(), growth: GrowthRate::LINEAR });
        let enclose = |bits| self.series(&Rc::new(far_out.reciprocal(bits)?), bits)?.limit(bits);
        refine(enclose, |value| goal.key(value), closeness(goal.format))
    }

    /// The series of a formula of one operand, given the series of that operand.
    fn series(&self, x: &Rc<Expansion>, bits: usize) -> Option<Rc<Expansion>> {
        series(&self.graph, self.root, x, bits)
    }
}

/// The series of a node, given the series of its operand.
fn series(graph: &Graph, id: Id, x: &Rc<Expansion>, bits: usize) -> Option<Rc<Expansion>> {
    // A list of the nodes that wait for a child takes the place of recursion, which a long chain would overflow.
    let mut known: Vec<Option<Rc<Expansion>>> = vec![None; id + 1];
    let mut waiting = vec![id];
    while let Some(&id) = waiting.last() {
        let needed: Vec<Id> = match *graph.node(id) {
            _ if graph.uses(id).is_constant() => Vec::new(),
            // The branch that is not taken may have no series.
            Node::Where { test, yes, no } => match &known[test] {
                Some(test) => vec![if test.sign()?.is_eq() { no } else { yes }],
                None => vec![test],
            },
            ref node => node.children().collect(),
        };
        match needed.iter().find(|&&child| known[child].is_none()) {
            Some(&child) => waiting.push(child),
            None => {
                let children: Vec<_> = needed.iter().filter_map(|&child| known[child].clone()).collect();
                known[id] = Some(step(graph, id, x, &children, bits)?);
                waiting.pop();
            }
        }
    }
    known.pop()?
}

/// The series of one node, given those of its children. The only child of a `where` is the branch that it takes.
fn step(graph: &Graph, id: Id, x: &Rc<Expansion>, children: &[Rc<Expansion>], bits: usize) -> Option<Rc<Expansion>> {
    let constant = |value: Interval| Expansion::constant(value).map(Rc::new);
    match (graph.node(id), children) {
        (Node::Operand(_), _) => Some(x.clone()),
        _ if graph.uses(id).is_constant() => constant(graph.value(id, &[], bits)?.whole(bits)?),
        (Node::Neg(_), [a]) => Some(Rc::new(a.neg())),
        (Node::Call(function, _), [a]) => function.series(a, bits),
        (&Node::Binary(op, ..), [a, b]) => binary(op, a, b, bits),
        // What has a series is finite all the way.
        (Node::Discrete(Discrete::IsNan | Discrete::IsInf, _), _) => constant(0.0.into()),
        (Node::Discrete(Discrete::SignBit, _), [a]) => {
            constant(f64::from(a.sign().filter(|sign| sign.is_ne())?.is_lt()).into())
        }
        (Node::Where { .. }, [taken]) => Some(taken.clone()),
        _ => None,
    }
}

fn binary(op: Binary, a: &Rc<Expansion>, b: &Rc<Expansion>, bits: usize) -> Option<Rc<Expansion>> {
    let order = || a.add(&b.neg(), bits)?.sign();
    if !matches!(op, Binary::Arithmetic(_))
        && let Some((a, b)) = a.as_constant(bits).zip(b.as_constant(bits))
    {
        return Expansion::constant(op.apply(&a, &b, bits)?).map(Rc::new);
    }
    Some(Rc::new(match op {
        Binary::Arithmetic(Add) => a.add(b, bits)?,
        Binary::Arithmetic(Mul) => a.mul(b, bits)?,
        Binary::Arithmetic(Div) => a.mul(&b.reciprocal(bits)?, bits)?,
        Binary::Pow => calls::pow(a, b, bits)?,
        Binary::Compare(comparison) => Expansion::constant(f64::from(comparison.holds(order()?)).into())?,
        Binary::Extreme { least, .. } => return Some(if order()?.is_lt() == least { a } else { b }.clone()),
        Binary::Fmod | Binary::Nextafter(_) => return None,
    }))
}
