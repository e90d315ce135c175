//! Replaces the parts of a formula that cancel, that overflow, or whose exact values interval arithmetic cannot prove.

use std::sync::LazyLock;

use super::parse::parse;
use crate::reference::formula::arithmetic::Arithmetic::{Add, Mul};
use crate::reference::formula::graph::{Binary, Formula, Graph, Id, Node, SlopeRule, UnaryFunction, defined};

/// Each pattern, with a formula of the very same value. A `+ 0` or a `0 -` makes a zero +0, as it is in the pattern.
#[rustfmt::skip]
pub static REWRITES: [UnaryFunction; 12] = [
    rewrite("log(1 + exp(x))", "softplus(x)"),
    rewrite("log1p(exp(x))",   "softplus(x)"),
    rewrite("log(sigmoid(x))", "0 - softplus(-x)"),
    rewrite("log(1 + x)",      "log1p(x) + 0"),
    rewrite("exp(x) - 1",      "expm1(x) + 0"),
    rewrite("1 - exp(x)",      "0 - expm1(x)"),
    rewrite("1 + erf(x)",      "erfc(-x)"),
    rewrite("1 - erf(x)",      "erfc(x)"),
    rewrite("1 + tanh(x)",     "2 * sigmoid(2 * x)"),
    rewrite("sin(pi * x)",     "sinpi(x)"),
    rewrite("cos(pi * x)",     "cospi(x)"),
    rewrite("e ^ x",           "exp(x)"),
];

const fn rewrite(pattern: &'static str, better: &'static str) -> UnaryFunction {
    defined(better, SlopeRule::Derived).with_name(pattern)
}

/// The node itself, or if it is a pattern of [`REWRITES`], a call of that row's better formula.
pub fn rewritten(graph: &mut Graph, id: Id) -> Id {
    static PATTERNS: LazyLock<Vec<Formula>> =
        LazyLock::new(|| REWRITES.iter().map(|row| parse(row.name).expect("the patterns parse")).collect());
    for (pattern, better) in PATTERNS.iter().zip(&REWRITES) {
        if let Some(Match { x: Some(x) }) = (Matcher { pattern: &pattern.graph, graph }).matched(pattern.root, id) {
            return graph.push(Node::Call(better, x));
        }
    }
    id
}

/// A node has the shape of a pattern.
struct Match {
    /// What stands for the pattern's x, if it has one. No pattern has two.
    x: Option<Id>,
}

struct Matcher<'a> {
    pattern: &'a Graph,
    graph: &'a Graph,
}

impl Matcher<'_> {
    fn matched(&self, wanted: Id, found: Id) -> Option<Match> {
        match (self.pattern.node(wanted), self.graph.node(found)) {
            (Node::Operand(_), _) => Some(Match { x: Some(found) }),
            (Node::Pi, Node::Pi) => Some(Match { x: None }),
            (Node::Number(wanted), Node::Number(found)) if wanted == found => Some(Match { x: None }),
            (&Node::Neg(inner), &Node::Neg(a)) => self.matched(inner, a),
            (&Node::Call(wanted, inner), &Node::Call(found, a)) if wanted == found => self.matched(inner, a),
            (&Node::Binary(wanted, left, right), &Node::Binary(found, a, b)) if wanted == found => {
                let in_order = |a, b| Some(Match { x: self.matched(left, a)?.x.or(self.matched(right, b)?.x) });
                let commutes = matches!(found, Binary::Arithmetic(Add | Mul));
                in_order(a, b).or_else(|| if commutes { in_order(b, a) } else { None })
            }
            _ => None,
        }
    }
}
