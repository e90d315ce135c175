//! Differentiates a graph by one operand, from one side.
//!
//! The two sides differ only where the operands of a comparison, a least or a greatest value are equal, and where a
//! rounding to an integer steps. There, the operands' derivatives tell what holds just beside the input.

use std::collections::HashMap;

use super::arithmetic::Arithmetic::{Add, Div, Mul};
use super::graph::{
    Binary, Discrete, FMOD_SLOPES, Formula, Graph, Id, NEXTAFTER_SLOPES, Node, POW_SLOPES, PairCall, Relation,
    SlopeRule, Slopes, UnaryFunction,
};
use crate::reference::MOST_OPERANDS;
use crate::{Error, Result};

/// The side of an input that a derivative is taken from.
#[derive(Clone, Copy, PartialEq)]
pub enum OneSided {
    Left,
    Right,
}

/// Which derivative of a formula is wanted.
#[derive(Clone, Copy)]
pub struct Derivative {
    /// The place of the operand.
    pub by: usize,
    pub side: OneSided,
    /// Whether the rules of differentiation give NaN only where there is no derivative. That is tested for the
    /// catalogue. In another formula, such an input is left undecided: `x * sqrt(x)` has a derivative at 0.
    pub trusts_nan: bool,
}

impl Formula {
    /// The derivative, which is NaN where the formula is.
    pub fn differentiated(mut self, derivative: Derivative) -> Result<Self> {
        let root = Differentiator { graph: &mut self.graph, derivative, known: HashMap::new() }.whole(self.root)?;
        Ok(Self { root, ..self })
    }

    /// Whether two derivatives of one formula have the same nodes, and so the same value everywhere.
    pub fn is_same(&self, other: &Self) -> bool {
        let mut pairs = self.graph.nodes().zip(other.graph.nodes());
        self.root == other.root && self.graph.size() == other.graph.size() && pairs.all(|(a, b)| a.is_like(b))
    }
}

impl Graph {
    /// The derivative of a node by the operand in this place, unless it is zero everywhere. At a kink it has no known
    /// value, but its steps may give anything between the two one-sided derivatives.
    pub(super) fn either_slope(&mut self, id: Id, by: usize) -> Result<Option<Id>> {
        let mut slope_from = |side| {
            let derivative = Derivative { by, side, trusts_nan: true };
            Differentiator { graph: self, derivative, known: HashMap::new() }.beside(id).map(|own| own.slope)
        };
        Ok(match (slope_from(OneSided::Left)?, slope_from(OneSided::Right)?) {
            (Some(left), Some(right)) if left != right => Some(self.read("where(unit, a, b)", &[left, right])),
            (left, right) => left.or(right),
        })
    }
}

/// A node's value and its derivative, in the limit as the input is approached from one side.
#[derive(Clone, Copy)]
struct Beside {
    value: Id,
    /// It is `None` if it is zero everywhere.
    slope: Option<Id>,
}

struct Differentiator<'a> {
    graph: &'a mut Graph,
    derivative: Derivative,
    known: HashMap<Id, Beside>,
}

impl Differentiator<'_> {
    /// The derivative of a node, which is NaN where the node is.
    fn whole(&mut self, id: Id) -> Result<Id> {
        let slope = self.unguarded(id)?;
        Ok(self.graph.read("where(isnan(a), nan, b)", &[id, slope]))
    }

    /// A factor that lacks the operand is kept as it is, so that a product of tables stays one.
    fn unguarded(&mut self, id: Id) -> Result<Id> {
        let has_operand = |id| self.graph.uses(id).has(self.derivative.by);
        let may_split = self.graph.uses(id).is_mixed() && self.partials(id).is_none();
        match *self.graph.node(id) {
            Node::Binary(Binary::Arithmetic(op @ (Mul | Div)), a, b) if may_split => {
                match (has_operand(a), has_operand(b)) {
                    (true, false) => return self.whole(a).map(|a| self.graph.arithmetic(op, a, b)),
                    (false, true) if op == Mul => return self.whole(b).map(|b| self.graph.arithmetic(op, a, b)),
                    _ => {}
                }
            }
            _ => {}
        }
        let slope = self.beside(id)?.slope;
        let slope = self.or_zero(slope);
        Ok(if self.derivative.trusts_nan { slope } else { self.unknown_if_nan(id, slope) })
    }

    /// The slope, but unknown where it is NaN although the value and the operands are finite.
    fn unknown_if_nan(&mut self, value: Id, slope: Id) -> Id {
        let mut are_finite = self.graph.read("1 - isinf(a)", &[value]);
        for place in 0..MOST_OPERANDS {
            if self.graph.uses(value).has(place) {
                let operand = self.graph.push(Node::Operand(place));
                are_finite = self.graph.read("where(abs(a) < inf, b, 0)", &[operand, are_finite]);
            }
        }
        let unknown = self.graph.push(Node::Unknown);
        self.graph.read("where(isnan(a), where(b, c, nan), a)", &[slope, are_finite, unknown])
    }

    /// The call that a node is the value of, if its function has its own partial derivatives.
    fn partials(&self, id: Id) -> Option<(PairCall, Slopes)> {
        self.graph.pair_call(id).and_then(|call| Some((call, call.function.slopes?)))
    }

    fn beside(&mut self, id: Id) -> Result<Beside> {
        if !self.graph.uses(id).has(self.derivative.by) {
            return Ok(Beside { value: id, slope: None });
        }
        if let Some(&known) = self.known.get(&id) {
            return Ok(known);
        }
        let beside = match self.partials(id) {
            Some((PairCall { operands: [a, b], .. }, texts)) => {
                let operands = [self.beside(a)?, self.beside(b)?];
                Beside { value: id, slope: self.by_partials(texts, operands) }
            }
            None => {
                let children = self.graph.node(id).children().map(|child| self.beside(child));
                let children: Vec<Beside> = children.collect::<Result<_>>()?;
                let beside = self.step(id, &children)?;
                Beside { slope: self.with_origin_of_hypot(id, beside.slope)?, ..beside }
            }
        };
        self.known.insert(id, beside);
        Ok(beside)
    }

    /// The slope of a node, with the kink that `hypot` has where both of its operands pass through zero.
    #[inline(never)]
    fn with_origin_of_hypot(&mut self, id: Id, slope: Option<Id>) -> Result<Option<Id>> {
        let norm = self.graph.pair_call(id).filter(|call| call.function.is_norm);
        let Some(PairCall { operands: [a, b], .. }) = norm else { return Ok(slope) };
        let (Some(of_a), Some(of_b)) = (self.beside(a)?.slope, self.beside(b)?.slope) else { return Ok(slope) };
        let text = if self.derivative.side == OneSided::Right { "hypot(a, b)" } else { "-hypot(a, b)" };
        let at_origin = self.graph.read(text, &[of_a, of_b]);
        let is_origin = self.graph.read("(a == 0) * (b == 0)", &[a, b]);
        Ok(self.choose(is_origin, Some(at_origin), slope))
    }

    #[inline(never)]
    fn step(&mut self, id: Id, children: &[Beside]) -> Result<Beside> {
        let mut values = children.iter().map(|child| child.value);
        let node = self.graph.node(id).with_children(|_| values.next().expect("there is one for each child"));
        let value = self.graph.push(node.clone());
        let slope = match (node, children) {
            (Node::Operand(_), _) => Some(self.graph.number(1.0)),
            (Node::Neg(_), &[a]) => a.slope.map(|slope| self.graph.push(Node::Neg(slope))),
            // A rounding passes the gradient through, as the casts of PyTorch and JAX do.
            (Node::Discrete(Discrete::Round(_), _), &[a]) => a.slope,
            (Node::Call(function, _), &[a]) => return self.call(function, value, a),
            (Node::Binary(Binary::Compare(comparison), ..), &[a, b]) => {
                return Ok(Beside { value: self.compare(comparison, a, b), slope: None });
            }
            (Node::Binary(op, ..), &[a, b]) => self.binary(op, a, b),
            (Node::Where { test, .. }, &[_, yes, no]) => self.choose(test, yes.slope, no.slope),
            _ => None,
        };
        Ok(Beside { value, slope })
    }

    fn call(&mut self, function: &'static UnaryFunction, value: Id, x: Beside) -> Result<Beside> {
        let outer = match function.slope {
            SlopeRule::Slope(text) => self.graph.read(text, &[x.value]),
            SlopeRule::GateSlope(text) => {
                let mirrored = self.graph.push(Node::Neg(x.value));
                let [left, right] = [x.value, mirrored].map(|x| self.graph.read(text, &[x]));
                self.graph.read("where(isinf(a), a > 0, where(a > 2, 1 - c, b))", &[x.value, left, right])
            }
            SlopeRule::Jumps(text) => return Ok(Beside { value: self.stepped(text, value, x), slope: None }),
            SlopeRule::Derived => {
                // The body is read at a node that is known to be `x`. It may have jumps, so its value counts too.
                self.known.insert(x.value, x);
                let body = self.graph.read(function.text, &[x.value]);
                let beside = self.beside(body)?;
                return Ok(Beside { value: if beside.value == body { value } else { beside.value }, ..beside });
            }
            SlopeRule::UnknownSlope => {
                return Err(Error::Usage(format!("the derivative of {} is not known", function.name)));
            }
        };
        Ok(Beside { value, slope: self.times(outer, x.slope) })
    }

    /// A rounding to an integer, just beside the input. A step from a huge value is too small to count.
    fn stepped(&mut self, text: &'static str, value: Id, x: Beside) -> Id {
        let Some(slope) = x.slope else { return value };
        let drift = if self.derivative.side == OneSided::Right { slope } else { self.graph.push(Node::Neg(slope)) };
        let beside = self.graph.read(text, &[x.value, value, drift]);
        self.graph.read("where(abs(a) < 2^40, b, a)", &[value, beside])
    }

    fn binary(&mut self, op: Binary, a: Beside, b: Beside) -> Option<Id> {
        let texts = match op {
            Binary::Arithmetic(Add) => return self.sum(a.slope, b.slope),
            Binary::Extreme { least, skips_nan } => {
                let (lesser, greater) = if least { (a, b) } else { (b, a) };
                let mut takes_a = self.compare(Relation::Less, lesser, greater);
                if skips_nan {
                    takes_a = self.graph.read("where(isnan(a), 1, b)", &[b.value, takes_a]);
                }
                return self.choose(takes_a, a.slope, b.slope);
            }
            Binary::Arithmetic(Mul) => ["b", "a"],
            Binary::Arithmetic(Div) => ["1 / b", "-(a / b) / b"],
            Binary::Pow if self.graph.uses(b.value).is_constant() => ["where(b == 0, 0, b * a^(b - 1))", "0"],
            Binary::Pow => POW_SLOPES,
            Binary::Fmod => FMOD_SLOPES,
            Binary::Nextafter(_) => NEXTAFTER_SLOPES,
            Binary::Compare(_) => return None,
        };
        self.by_partials(texts, [a, b])
    }

    /// The chain rule, given the partial derivatives of a function of two operands.
    fn by_partials(&mut self, texts: Slopes, operands: [Beside; 2]) -> Option<Id> {
        // A slope that both operands share is applied last, so that an irrational one takes no part in a cancellation.
        if operands[0].slope.is_some() && operands[0].slope == operands[1].slope {
            let [by_a, by_b] = texts.map(|text| self.graph.read(text, &operands.map(|operand| operand.value)));
            let outer = self.graph.arithmetic(Add, by_a, by_b);
            return self.times(outer, operands[0].slope);
        }
        let [by_a, by_b] = [0, 1].map(|place| {
            let inner = operands[place].slope?;
            let outer = self.graph.read(texts[place], &operands.map(|operand| operand.value));
            self.times(outer, Some(inner))
        });
        self.sum(by_a, by_b)
    }

    /// A comparison just beside the input.
    fn compare(&mut self, comparison: Relation, a: Beside, b: Beside) -> Id {
        let plain = self.graph.push(Node::Binary(Binary::Compare(comparison), a.value, b.value));
        let negated = b.slope.map(|slope| self.graph.push(Node::Neg(slope)));
        let Some(drift) = self.sum(a.slope, negated) else { return plain };
        let when_equal = match (comparison, self.derivative.side) {
            (Relation::Equal, _) => "where(a == 0, b, 0)",
            (_, OneSided::Right) => "where(a == 0, b, a < 0)",
            (_, OneSided::Left) => "where(a == 0, b, a > 0)",
        };
        let when_equal = self.graph.read(when_equal, &[drift, plain]);
        // Two values that are both infinite tie like any others, but no step beside the input passes an infinite
        // constant.
        let has_constant = [a, b].iter().any(|side| self.graph.uses(side.value).is_constant());
        let ties = if has_constant { "where(isinf(a), 0, a == b)" } else { "a == b" };
        let test = self.graph.read(ties, &[a.value, b.value]);
        self.graph.push(Node::Where { test, yes: when_equal, no: plain })
    }

    fn choose(&mut self, test: Id, yes: Option<Id>, no: Option<Id>) -> Option<Id> {
        yes.or(no)?;
        let node = Node::Where { test, yes: self.or_zero(yes), no: self.or_zero(no) };
        Some(self.graph.push(node))
    }

    /// The product is zero wherever the slope is that of a constant branch, even if the factor is infinite there.
    fn times(&mut self, factor: Id, slope: Option<Id>) -> Option<Id> {
        let [zero, one] = [0.0, 1.0].map(|value| self.graph.number(value));
        match *self.graph.node(slope?) {
            _ if slope == Some(zero) => None,
            _ if slope == Some(one) => Some(factor),
            Node::Where { test, yes, no } if yes == zero || no == zero => {
                let [yes, no] = [yes, no].map(|branch| self.times(factor, Some(branch)));
                self.choose(test, yes, no)
            }
            _ => Some(self.graph.arithmetic(Mul, factor, slope?)),
        }
    }

    fn sum(&mut self, a: Option<Id>, b: Option<Id>) -> Option<Id> {
        a.zip(b).map(|(a, b)| self.graph.arithmetic(Add, a, b)).or(a).or(b)
    }

    fn or_zero(&mut self, slope: Option<Id>) -> Id {
        slope.unwrap_or_else(|| self.graph.number(0.0))
    }
}
