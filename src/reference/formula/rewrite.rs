//! Replaces the parts of a formula that cancel, overflow or hide an exact result.

use std::sync::LazyLock;

use super::endpoint::Arithmetic::{Add, Mul};
use super::functions::REWRITES;
use super::parse::parse;
use super::tree::{Binary, Node};

/// Replaces each pattern of [`REWRITES`] by a call of its better formula.
pub fn rewrite(node: &mut Node) {
    static PATTERNS: LazyLock<Vec<Node>> =
        LazyLock::new(|| REWRITES.iter().map(|row| parse(row.name).expect("the patterns parse")).collect());
    for (pattern, better) in PATTERNS.iter().zip(&REWRITES) {
        if let Some(Match { x: Some(x) }) = matched(pattern, node) {
            *node = Node::Call(better, x.clone().into());
            break;
        }
    }
    match node {
        Node::Neg(a) | Node::Call(_, a) => rewrite(a),
        Node::Binary(_, a, b) => {
            rewrite(a);
            rewrite(b);
        }
        Node::X | Node::Pi | Node::Integer(_) => {}
    }
}

/// A node has the shape of a pattern.
struct Match<'a> {
    /// What stands for the pattern's x, if it has one. No pattern has two.
    x: Option<&'a Node>,
}

fn matched<'a>(pattern: &Node, node: &'a Node) -> Option<Match<'a>> {
    match (pattern, node) {
        (Node::X, _) => Some(Match { x: Some(node) }),
        (Node::Pi, Node::Pi) => Some(Match { x: None }),
        (Node::Integer(wanted), Node::Integer(found)) if wanted == found => Some(Match { x: None }),
        (Node::Neg(inner), Node::Neg(a)) => matched(inner, a),
        (Node::Call(wanted, inner), Node::Call(found, a)) if wanted.name == found.name => matched(inner, a),
        (Node::Binary(wanted, left, right), Node::Binary(found, a, b)) if wanted == found => {
            let in_order = |a, b| Some(Match { x: matched(left, a)?.x.or(matched(right, b)?.x) });
            let commutes = matches!(found, Binary::Arithmetic(Add | Mul));
            in_order(a, b).or_else(|| if commutes { in_order(b, a) } else { None })
        }
        _ => None,
    }
}
