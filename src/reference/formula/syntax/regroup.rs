//! Regroups a product of several operands, so that the factors of each operand form one part that can be tabulated.
//!
//! `b * a * sigmoid(a)` becomes `(a * sigmoid(a)) * b`. Products and quotients of real numbers, signed zeros,
//! infinities and NaNs are associative, so no value changes. But a new part, such as `exp(a) / a`, takes its limit
//! at an infinite operand, where the product as it was written gave NaN.

use crate::reference::MOST_OPERANDS;
use crate::reference::formula::arithmetic::Arithmetic::{Div, Mul};
use crate::reference::formula::graph::{Binary, Graph, Id, Node};

/// Expanding stops at about this many factors. Shared nodes can make their number exponential in the graph's size.
const MAX_FACTORS: usize = 64;

#[derive(Clone, Copy)]
struct Factor {
    id: Id,
    divides: bool,
}

impl Graph {
    /// A node of the same value. If this is a product of factors that have one operand each, the result is a product or
    /// a quotient whose second child depends only on the last operand, and whose first depends on the others.
    pub fn regrouped(&mut self, id: Id) -> Id {
        let factors = self.factors(id);
        if self.uses(id).is_mixed() && factors.iter().all(|factor| !self.uses(factor.id).is_mixed()) {
            self.product_by_operand(&factors).map_or(id, |product| self.undivided(product))
        } else {
            id
        }
    }

    fn factors(&mut self, id: Id) -> Vec<Factor> {
        let mut factors = Vec::new();
        let mut pending = vec![Factor { id, divides: false }];
        while let Some(factor @ Factor { id, divides }) = pending.pop() {
            match *self.node(id) {
                _ if !self.uses(id).is_mixed() || factors.len() + pending.len() > MAX_FACTORS => factors.push(factor),
                Node::Binary(Binary::Arithmetic(op @ (Mul | Div)), a, b) => {
                    pending.extend([Factor { id: b, divides: divides != (op == Div) }, Factor { id: a, divides }]);
                }
                Node::Neg(a) => pending.extend([Factor { id: a, divides }, Factor { id: self.number(-1.0), divides }]),
                _ => factors.push(factor),
            }
        }
        factors
    }

    /// Constants join the first operand's part.
    fn product_by_operand(&mut self, factors: &[Factor]) -> Option<Factor> {
        let first = factors.iter().filter_map(|factor| self.uses(factor.id).only()).min()?;
        let mut parts = Vec::new();
        for operand in first..MOST_OPERANDS {
            let is_own = |factor: &&Factor| self.uses(factor.id).only().unwrap_or(first) == operand;
            let own: Vec<Factor> = factors.iter().filter(is_own).copied().collect();
            parts.extend(self.product(own));
        }
        self.product(parts)
    }

    fn product(&mut self, factors: Vec<Factor>) -> Option<Factor> {
        factors.into_iter().reduce(|left, right| {
            let left = self.undivided(left);
            Factor { id: self.arithmetic(if right.divides { Div } else { Mul }, left, right.id), divides: false }
        })
    }

    /// The factor's node, or its reciprocal if it is a divisor.
    fn undivided(&mut self, factor: Factor) -> Id {
        if factor.divides { self.read("1 / a", &[factor.id]) } else { factor.id }
    }
}
