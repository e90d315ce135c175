//! Turns the text of a formula into a tree, by recursive descent.
//!
//! ```text
//! sum     = product {("+" | "-") product}
//! product = factor {("*" | "/") factor}
//! factor  = ("+" | "-") factor | atom [("^" | "**") factor]
//! atom    = literal | name | "(" sum ")" | name "(" sum ["," sum] ")"
//! ```

use dashu_float::Repr;

use super::endpoint::Arithmetic::{Add, Div, Mul};
use super::endpoint::{Arithmetic, Endpoint};
use super::functions::{FUNCTIONS, UnaryFunction};
use super::tree::{Binary, Node};
use crate::{Error, Result};

/// The most bytes of text. With [`MAX_DEPTH`], it bounds the depth of every recursion over a tree.
const MAX_LENGTH: usize = 1000;
/// The deepest nesting of brackets, signs and powers.
const MAX_DEPTH: usize = 50;
/// The largest exponent that a literal may be written with.
const MAX_EXPONENT: i32 = 400;

/// A two-operand function that a formula may call.
struct BinaryFunction {
    name: &'static str,
    op: Binary,
}

const BINARY_FUNCTIONS: [BinaryFunction; 8] = [
    BinaryFunction { name: "pow", op: Binary::Pow },
    BinaryFunction { name: "hypot", op: Binary::Hypot },
    BinaryFunction { name: "min", op: Binary::Extreme { least: true, skips_nan: true } },
    BinaryFunction { name: "max", op: Binary::Extreme { least: false, skips_nan: true } },
    BinaryFunction { name: "fmin", op: Binary::Extreme { least: true, skips_nan: true } },
    BinaryFunction { name: "fmax", op: Binary::Extreme { least: false, skips_nan: true } },
    BinaryFunction { name: "minimum", op: Binary::Extreme { least: true, skips_nan: false } },
    BinaryFunction { name: "maximum", op: Binary::Extreme { least: false, skips_nan: false } },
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
    /// What is still to be read. It never starts with a space.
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
            None => {
                let base = self.atom()?;
                match self.eat(&["^", "**"]) {
                    Some(_) => Node::Binary(Binary::Pow, base.into(), self.factor()?.into()),
                    None => base,
                }
            }
        };
        self.depth -= 1;
        Ok(node)
    }

    fn atom(&mut self) -> Result<Node> {
        let start = self.rest;
        if start.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            return self.literal();
        }
        let name_length = start.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(start.len());
        match self.take(name_length) {
            "x" | "a" => Ok(Node::X),
            "pi" => Ok(Node::Pi),
            "e" => {
                let exp = UnaryFunction::named("exp").expect("exp is in the table");
                Ok(Node::Call(exp, Node::Integer(Endpoint::Small(1.0)).into()))
            }
            "" if start.starts_with('(') => self.operands("").map(|[inner]| inner),
            "" => Err(self.expected("a number, a name or `(`")),
            name => self.call(name, start),
        }
    }

    /// Reads the operands of the function `name`. An error points at `start`, where the name began.
    fn call(&mut self, name: &str, start: &str) -> Result<Node> {
        if let Some(function) = UnaryFunction::named(name) {
            let [a] = self.operands(name)?;
            return Ok(Node::Call(function, a.into()));
        }
        if let Some(function) = BINARY_FUNCTIONS.iter().find(|function| function.name == name) {
            let [a, b] = self.operands(name)?;
            return Ok(Node::Binary(function.op, a.into(), b.into()));
        }
        if self.rest.starts_with('(') {
            let unary = FUNCTIONS.iter().map(|function| function.name);
            let binary = BINARY_FUNCTIONS.map(|function| function.name);
            return Err(self.error(start, Error::unknown("function", name, unary.chain(binary))));
        }
        Err(self.error(start, Error::unknown("name", name, ["x", "a", "pi", "e"])))
    }

    /// Reads one or two operands in brackets. `name` is empty for brackets that only group.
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
        // Without its trailing zeros, 1.0 matches the 1 in a pattern that is rewritten.
        let fraction = fraction.trim_end_matches('0');
        let scale: i32 = exponent - fraction.len() as i32;
        let integer = |digits: &str, zeros: i32| {
            let digits = format!("{digits}{}", "0".repeat(zeros.max(0) as usize));
            Node::Integer(Endpoint::new(Repr::new(digits.parse().expect("only digits remain"), 0)))
        };
        let numerator = integer(&format!("0{whole}{fraction}"), scale);
        Ok(if scale < 0 { arithmetic(Div, numerator, integer("1", -scale)) } else { numerator })
    }

    /// Consumes `length` bytes, and the spaces after them.
    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    /// Consumes the first of `tokens` that comes next, if one does.
    fn eat(&mut self, tokens: &[&str]) -> Option<&'a str> {
        let token = tokens.iter().find(|token| self.rest.starts_with(**token))?;
        Some(self.take(token.len()))
    }

    fn expected(&self, what: &str) -> Error {
        let found = self.rest.chars().next().map_or("the end".to_owned(), |c| format!("`{}`", c.escape_debug()));
        self.error(self.rest, format!("expected {what}, found {found}"))
    }

    /// An error at the column where `rest` begins.
    fn error(&self, rest: &str, cause: impl std::fmt::Display) -> Error {
        let column = self.text[..self.text.len() - rest.len()].chars().count() + 1;
        Error::Usage(format!("column {column} of the formula: {cause}"))
    }
}
