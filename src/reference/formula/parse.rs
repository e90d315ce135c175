//! From text to a tree.

use std::sync::LazyLock;

use dashu_float::Repr;

use super::functions::{FUNCTIONS, Function, REWRITES};
use super::number::Arithmetic::{Add, Div, Mul};
use super::number::{Arithmetic, Number};
use super::tree::{Binary, Node};
use crate::{Error, Result};

/// These two bound the depth of every recursion over a tree.
const MAX_LENGTH: usize = 1000;
const MAX_DEPTH: usize = 50;
/// The largest exponent that a literal may be written with.
const MAX_EXPONENT: i32 = 400;

const BINARY: [(&str, Binary); 8] = [
    ("pow", Binary::Pow),
    ("hypot", Binary::Hypot),
    ("min", Binary::Extreme { least: true, skips_nan: true }),
    ("max", Binary::Extreme { least: false, skips_nan: true }),
    ("fmin", Binary::Extreme { least: true, skips_nan: true }),
    ("fmax", Binary::Extreme { least: false, skips_nan: true }),
    ("minimum", Binary::Extreme { least: true, skips_nan: false }),
    ("maximum", Binary::Extreme { least: false, skips_nan: false }),
];

pub fn parse(text: &str) -> Result<Node> {
    if text.len() > MAX_LENGTH {
        return Err(Error::Usage(format!("the formula is {} bytes long; the most is {MAX_LENGTH}", text.len())));
    }
    let mut parser = Parser { text, rest: text.trim_start(), depth: 0 };
    let node = parser.sum()?;
    if parser.rest.is_empty() { Ok(node) } else { Err(parser.expected("an operator")) }
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    depth: usize,
}

fn arithmetic(op: Arithmetic, a: Node, b: Node) -> Node {
    Node::Binary(Binary::Arithmetic(op), a.into(), b.into())
}

impl<'a> Parser<'a> {
    fn sum(&mut self) -> Result<Node> {
        let mut node = self.product()?;
        loop {
            node = match self.eat(&["+", "-"]) {
                Some("+") => arithmetic(Add, node, self.product()?),
                Some(_) => arithmetic(Add, node, Node::Neg(self.product()?.into())),
                None => return Ok(node),
            };
        }
    }

    fn product(&mut self) -> Result<Node> {
        let mut node = self.factor()?;
        while let Some(sign) = self.eat(&["*", "/"]) {
            node = arithmetic(if sign == "*" { Mul } else { Div }, node, self.factor()?);
        }
        Ok(node)
    }

    /// As in Python, -x^2 is -(x^2), and powers group from the right.
    fn factor(&mut self) -> Result<Node> {
        if self.depth > MAX_DEPTH {
            return Err(self.error(self.rest, format!("nested more than {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        let node = match self.eat(&["-", "+"]) {
            Some("-") => Node::Neg(self.factor()?.into()),
            Some(_) => self.factor()?,
            None => match (self.atom()?, self.eat(&["^", "**"])) {
                (base, Some(_)) => Node::Binary(Binary::Pow, base.into(), self.factor()?.into()),
                (atom, None) => atom,
            },
        };
        self.depth -= 1;
        Ok(node)
    }

    fn atom(&mut self) -> Result<Node> {
        let start = self.rest;
        if start.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            return self.literal();
        }
        let name = self.take(start.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(start.len()));
        let exp = Function::named("exp").expect("exp is in the table");
        match (name, Function::named(name), BINARY.iter().find(|(known, _)| *known == name)) {
            ("x" | "a", ..) => Ok(Node::X),
            ("pi", ..) => Ok(Node::Pi),
            ("e", ..) => Ok(Node::Call(exp, Node::Integer(Number::Small(1.0)).into())),
            ("", ..) if !start.starts_with('(') => Err(self.expected("a number, a name or `(`")),
            ("", ..) => self.operands(name).map(|[a]| a),
            (_, Some(function), _) => self.operands(name).map(|[a]| Node::Call(function, a.into())),
            (_, _, Some((_, op))) => self.operands(name).map(|[a, b]| Node::Binary(*op, a.into(), b.into())),
            _ if self.rest.starts_with('(') => {
                let known = FUNCTIONS.iter().map(|function| function.name).chain(BINARY.map(|(name, _)| name));
                Err(self.error(start, Error::unknown("function", name, known)))
            }
            _ => Err(self.error(start, Error::unknown("name", name, ["x", "a", "pi", "e"]))),
        }
    }

    fn operands<const N: usize>(&mut self, name: &str) -> Result<[Node; N]> {
        let mut operands = [const { Node::X }; N];
        let hint = if name.is_empty() { String::new() } else { format!(" in `{name}({})`", ["u", "u, v"][N - 1]) };
        for (operand, opener) in operands.iter_mut().zip(["(", ","]) {
            self.eat(&[opener]).ok_or_else(|| self.expected(&format!("`{opener}`{hint}")))?;
            *operand = self.sum()?;
        }
        self.eat(&[")"]).ok_or_else(|| self.expected(&format!("`)`{hint}")))?;
        Ok(operands)
    }

    /// A decimal is an integer, or an integer over a power of ten, and so is exact.
    fn literal(&mut self) -> Result<Node> {
        let start = self.rest;
        let ends = |&(at, c): &(usize, char)| {
            !(c.is_ascii_alphanumeric() || c == '.' || "+-".contains(c) && start[..at].ends_with(['e', 'E']))
        };
        let text = self.take(start.char_indices().find(ends).map_or(start.len(), |(at, _)| at));
        if text.parse::<f64>().is_err() {
            return Err(self.error(start, format!("`{text}` is not a decimal number")));
        }
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let Some(exponent) = exponent.parse().ok().filter(|n| (-MAX_EXPONENT..=MAX_EXPONENT).contains(n)) else {
            return Err(self.error(start, format!("the exponent of `{text}` is beyond {MAX_EXPONENT}")));
        };
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        // So that 1.0 is the 1 of a pattern.
        let fraction = fraction.trim_end_matches('0');
        let scale: i32 = exponent - fraction.len() as i32;
        let integer = |digits: &str, zeros: i32| {
            let digits = format!("{digits}{}", "0".repeat(zeros.max(0) as usize));
            Node::Integer(Number::new(Repr::new(digits.parse().expect("only digits remain"), 0)))
        };
        let top = integer(&format!("0{whole}{fraction}"), scale);
        Ok(if scale < 0 { arithmetic(Div, top, integer("1", -scale)) } else { top })
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    fn eat(&mut self, tokens: &[&str]) -> Option<&'a str> {
        let token = tokens.iter().find(|token| self.rest.starts_with(**token))?;
        Some(self.take(token.len()))
    }

    fn expected(&self, what: &str) -> Error {
        let found = self.rest.chars().next().map_or("the end".to_owned(), |c| format!("`{}`", c.escape_debug()));
        self.error(self.rest, format!("expected {what}, found {found}"))
    }

    fn error(&self, rest: &str, cause: impl std::fmt::Display) -> Error {
        let column = self.text[..self.text.len() - rest.len()].chars().count() + 1;
        Error::Usage(format!("column {column} of the formula: {cause}"))
    }
}

/// Replaces each pattern of [`REWRITES`] by a call of its better formula.
pub fn rewrite(node: &mut Node) {
    static PATTERNS: LazyLock<Vec<Node>> =
        LazyLock::new(|| REWRITES.iter().map(|row| parse(row.name).expect("the patterns parse")).collect());
    for (pattern, better) in PATTERNS.iter().zip(&REWRITES) {
        if let Some(Some(x)) = matched(pattern, node) {
            *node = Node::Call(better, x.clone().into());
            break;
        }
    }
    match node {
        Node::Neg(a) | Node::Call(_, a) => rewrite(a),
        Node::Binary(_, a, b) => [a, b].into_iter().for_each(|operand| rewrite(operand)),
        _ => {}
    }
}

/// If `node` has the pattern's shape: what stands for its x, if it has one. No pattern has two.
fn matched<'a>(pattern: &Node, node: &'a Node) -> Option<Option<&'a Node>> {
    match (pattern, node) {
        (Node::X, _) => Some(Some(node)),
        (Node::Pi, Node::Pi) => Some(None),
        (Node::Integer(m), Node::Integer(n)) if m == n => Some(None),
        (Node::Neg(p), Node::Neg(a)) => matched(p, a),
        (Node::Call(f, p), Node::Call(g, a)) if f.name == g.name => matched(p, a),
        (Node::Binary(wanted, p, q), Node::Binary(op, a, b)) if wanted == op => {
            let both = |a, b| Some(matched(p, a)?.or(matched(q, b)?));
            both(a, b).or_else(|| matches!(op, Binary::Arithmetic(Add | Mul)).then(|| both(b, a))?)
        }
        _ => None,
    }
}
