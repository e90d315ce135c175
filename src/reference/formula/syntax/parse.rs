//! Turns the text of a formula into nodes of a graph, by recursive descent.
//!
//! ```text
//! whole   = {name "=" formula ";"} formula {"," formula}
//! formula = sum [("<" | "<=" | ">" | ">=" | "==" | "!=") sum]
//! sum     = product {("+" | "-") product}
//! product = factor {("*" | "/") factor}
//! factor  = ("+" | "-") factor | atom [("^" | "**") factor]
//! atom    = literal | name | "(" formula ")" | name "(" formula {"," formula} ")"
//! ```

use dashu_float::Repr;

use super::libraries;
use super::names::{CALLEES, Callee};
use super::steps::Steps;
use crate::float::F32;
use crate::reference::ROW_OPS;
use crate::reference::formula::arithmetic::Arithmetic::{Add, Div, Mul};
use crate::reference::formula::arithmetic::{Arithmetic, Endpoint};
use crate::reference::formula::graph::{
    Binary, Discrete, Formula, Graph, Id, LocalFormula, Lowering, Node, PairCall, Relation, RowCall, RowMethod, RowOp,
    RowValue, UnaryFunction,
};
use crate::{Error, Result};

/// The most bytes of text, once each name that the formula defines is replaced by its definition. With [`MAX_DEPTH`], it
/// bounds the depth of every recursion over a graph.
const MAX_LENGTH: usize = 1000;
/// The deepest nesting of brackets, signs and powers.
const MAX_DEPTH: usize = 50;
/// The largest exponent that a literal may be written with.
const MAX_EXPONENT: i32 = 400;
/// Every f32 can be written exactly with this many decimal places.
const F32_DECIMALS: usize = 149;
/// Longer tokens come before their prefixes, so `<=` is tried before `<`.
const COMPARISONS: [&str; 6] = ["<=", ">=", "==", "!=", "<", ">"];

const DEFAULT_NAMES: [&str; 4] = ["x", "a", "b", "c"];

/// Who wrote a formula.
#[derive(Clone, Copy)]
pub enum Author {
    /// Each new node is passed to `rewrite`, which may replace it.
    User { rewrite: fn(&mut Graph, Id) -> Id },
    /// The formula is of whole rows. It is not rewritten.
    UserOfRows,
    /// The formula is of a matrix product. It is not rewritten.
    UserOfProduct,
    /// It is not rewritten. It may name `unit`, an unknown number between -1 and 1 for the terms that a series leaves out.
    BuiltIn,
}

/// Parses a built-in formula, as it stands.
pub fn parse(text: &str) -> Result<Formula> {
    let mut graph = Graph::new(F32);
    let root = graph.read_whole(text, Author::BuiltIn, &[], &[])?[0];
    Ok(Formula { graph, root })
}

impl UnaryFunction {
    pub fn formula(&self) -> &Formula {
        self.parsed.get_or_init(|| parse(self.text).expect("the catalogue's formulas parse"))
    }

    pub fn local_formulas(&self) -> &[LocalFormula] {
        let parsed = |&(subdomain, text)| LocalFormula {
            subdomain,
            formula: parse(text).expect("the catalogue's formulas parse"),
        };
        self.parsed_local.get_or_init(|| self.local.iter().map(parsed).collect())
    }
}

impl Graph {
    /// Adds a formula in the graph's own operands. Gives its results.
    ///
    /// `names` are those of the operands, unless they are `a`, `b` and `c`. The text must use each of `parameters`. They
    /// are listed only when a text is checked, where their values do not matter, so each stands for 1.
    pub fn read_whole(&mut self, text: &str, author: Author, names: &[&str], parameters: &[&str]) -> Result<Vec<Id>> {
        if text.len() > MAX_LENGTH {
            return Err(Error::Usage(format!("the formula is {} bytes long; the most is {MAX_LENGTH}", text.len())));
        }
        let mut parser = Parser { names, ..Parser::new(self, None, author, text) };
        parameters.iter().for_each(|name| parser.steps.define(name, parser.graph.number(1.0), name.len()));
        parser.whole()
    }

    /// Adds a built-in formula, with these nodes for its `a`, `b` and `c`.
    pub fn read(&mut self, text: &'static str, operands: &[Id]) -> Id {
        Parser::new(self, Some(operands), Author::BuiltIn, text).whole().expect("the catalogue's formulas parse")[0]
    }

    /// Adds a formula of a row op, in which these names stand for these nodes. `more` are beside its `x` and its parameter.
    pub fn read_for_row_op(&mut self, text: &'static str, call: RowCall, more: &[(&'static str, Id)]) -> Id {
        let parameter = call.op.parameter.map(|own| own.name).zip(call.parameter);
        let named = [("x", call.argument)].into_iter().chain(parameter).chain(more.iter().copied());
        let (names, nodes): (Vec<&str>, Vec<Id>) = named.unzip();
        let parser = Parser { names: &names, ..Parser::new(self, Some(&nodes), Author::BuiltIn, text) };
        parser.whole().expect("the catalogue's formulas parse")[0]
    }
}

fn default_of_row_parameter(name: &str) -> Option<&'static str> {
    Some(ROW_OPS.iter().flat_map(|op| op.parameter).find(|own| own.name == name)?.default)
}

struct Parser<'a> {
    graph: &'a mut Graph,
    /// What stands for `a`, `b` and `c`, unless they are the graph's own operands.
    operands: Option<&'a [Id]>,
    /// The names of the operands, unless they are `a`, `b` and `c`.
    names: &'a [&'a str],
    author: Author,
    text: &'a str,
    /// What is still to be read. It never starts with a space.
    rest: &'a str,
    depth: usize,
    steps: Steps<'a>,
}

impl<'a> Parser<'a> {
    fn new(graph: &'a mut Graph, operands: Option<&'a [Id]>, author: Author, text: &'a str) -> Self {
        Self { graph, operands, names: &[], author, text, rest: text.trim_start(), depth: 0, steps: Steps::default() }
    }

    fn whole(mut self) -> Result<Vec<Id>> {
        while let Some(name) = self.defined_name()? {
            let (value, length) = self.statement()?;
            self.eat(&[";"]).ok_or_else(|| self.expected("an operator, or `;` and then the result"))?;
            self.steps.define(name, value, length);
        }
        let mut results = vec![self.statement()?.0];
        while self.eat(&[","]).is_some() {
            results.push(self.statement()?.0);
        }
        if !self.rest.is_empty() {
            return Err(self.expected("an operator"));
        }
        match self.steps.unused() {
            Some(name) => Err(Error::Usage(format!("the formula never uses `{name}`"))),
            None => Ok(results),
        }
    }

    /// Consumes `name =`, if that comes next.
    fn defined_name(&mut self) -> Result<Option<&'a str>> {
        let length = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(self.rest.len());
        let (name, after) = self.rest.split_at(length);
        let is_assigned = after.trim_start().strip_prefix('=').is_some_and(|value| !value.starts_with('='));
        if !is_assigned || !name.starts_with(|c: char| !c.is_ascii_digit()) {
            return Ok(None);
        }
        // Without a list of operands, the names that a text has decide how many there are.
        if self.names.is_empty() && DEFAULT_NAMES.contains(&name) {
            return Err(self.error(self.rest, format!("`{name}` is an operand; give the step another name")));
        }
        self.take(length);
        self.eat(&["="]);
        Ok(Some(name))
    }

    /// Reads a step's value or the result. It also gives the length that it would have with its names written out.
    fn statement(&mut self) -> Result<(Id, usize)> {
        let start = self.rest;
        let value = self.formula()?;
        let length = start.len() - self.rest.len() + self.steps.take_added_length();
        if length > MAX_LENGTH {
            return Err(self.error(start, format!("with its names written out, this is over {MAX_LENGTH} bytes long")));
        }
        Ok((value, length))
    }

    fn push(&mut self, node: Node) -> Id {
        let id = self.graph.push(node);
        if let Author::User { rewrite } = self.author { rewrite(self.graph, id) } else { id }
    }

    fn arithmetic(&mut self, op: Arithmetic, a: Id, b: Id) -> Id {
        self.push(Node::Binary(Binary::Arithmetic(op), a, b))
    }

    fn formula(&mut self) -> Result<Id> {
        let a = self.sum()?;
        let Some(sign) = self.eat(&COMPARISONS) else { return Ok(a) };
        let b = self.sum()?;
        if COMPARISONS.iter().any(|sign| self.rest.starts_with(sign)) {
            return Err(self.error(self.rest, "comparisons cannot be chained; multiply them, as in (0 < x) * (x < 1)"));
        }
        let (comparison, a, b) = match sign {
            "<" => (Relation::Less, a, b),
            ">" => (Relation::Less, b, a),
            "<=" => (Relation::AtMost, a, b),
            ">=" => (Relation::AtMost, b, a),
            _ => (Relation::Equal, a, b),
        };
        let test = match comparison {
            _ if a != b => self.push(Node::Binary(Binary::Compare(comparison), a, b)),
            // Interval arithmetic cannot prove that an inexact value equals itself, so that comparison is simplified here.
            Relation::Less => self.graph.number(0.0),
            Relation::AtMost | Relation::Equal => self.graph.read("1 - isnan(a)", &[a]),
        };
        Ok(if sign == "!=" { self.graph.read("where(a, 0, 1)", &[test]) } else { test })
    }

    fn sum(&mut self) -> Result<Id> {
        let mut sum = self.product()?;
        while let Some(sign) = self.eat(&["+", "-"]) {
            let term = self.product()?;
            let term = if sign == "+" { term } else { self.push(Node::Neg(term)) };
            sum = self.arithmetic(Add, sum, term);
        }
        Ok(sum)
    }

    fn product(&mut self) -> Result<Id> {
        let mut product = self.factor()?;
        while let Some(sign) = self.eat(&["*", "/"]) {
            let factor = self.factor()?;
            product = self.arithmetic(if sign == "*" { Mul } else { Div }, product, factor);
        }
        Ok(product)
    }

    /// As in Python, -x^2 is -(x^2), and powers group from the right.
    fn factor(&mut self) -> Result<Id> {
        if self.depth > MAX_DEPTH {
            return Err(self.error(self.rest, format!("nested more than {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        let factor = match self.eat(&["-", "+"]) {
            Some("-") => {
                let negated = self.factor()?;
                self.push(Node::Neg(negated))
            }
            Some(_) => self.factor()?,
            None => self.power()?,
        };
        self.depth -= 1;
        Ok(factor)
    }

    fn power(&mut self) -> Result<Id> {
        let base = self.atom()?;
        if self.eat(&["^", "**"]).is_none() {
            return Ok(base);
        }
        let power = self.factor()?;
        Ok(self.push(Node::Binary(Binary::Pow, base, power)))
    }

    fn atom(&mut self) -> Result<Id> {
        let start = self.rest;
        if start.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            return self.literal();
        }
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_.:".contains(c);
        let name = start[..start.find(|c| !is_in_name(c)).unwrap_or(start.len())].trim_end_matches(':');
        self.take(name.len());
        if !self.rest.starts_with('(')
            && let Some(step) = self.steps.value_of(name)
        {
            return Ok(step);
        }
        if !self.rest.starts_with('(')
            && let Some(place) = self.names.iter().position(|&own| own == name)
        {
            return Ok(self.operand(place));
        }
        match libraries::without_library(name) {
            "x" | "a" if self.names.is_empty() => Ok(self.operand(0)),
            "b" if self.names.is_empty() => Ok(self.operand(1)),
            "c" if self.names.is_empty() => Ok(self.operand(2)),
            "pi" => Ok(self.push(Node::Pi)),
            "e" => Ok(self.graph.read("exp(1)", &[])),
            "unit" if matches!(self.author, Author::BuiltIn) => Ok(self.push(Node::Unit)),
            "n" if self.is_of_rows() => Ok(self.graph.push_row_value(RowValue::Length)),
            "inf" => Ok(self.graph.number(f64::INFINITY)),
            "nan" => Ok(self.graph.number(f64::NAN)),
            "" if start.starts_with('(') => Ok(self.arguments("", 1)?[0]),
            "" => Err(self.expected("a number, a name or `(`")),
            name => {
                match libraries::c_constant(name).or(default_of_row_parameter(name).filter(|_| self.is_of_rows())) {
                    Some(formula) => Ok(self.graph.read(formula, &[])),
                    None => self.call(name, start),
                }
            }
        }
    }

    fn operand(&mut self, place: usize) -> Id {
        self.operands.map_or_else(|| self.graph.push(Node::Operand(place)), |operands| operands[place])
    }

    fn is_of_rows(&self) -> bool {
        matches!(self.author, Author::UserOfRows | Author::BuiltIn)
    }

    fn row_call(&mut self, op: &'static RowOp, start: &str) -> Result<Id> {
        if !self.is_of_rows() {
            return Err(self.error(start, format!("`{}` acts along a row, and this sweep is not one of rows", op.name)));
        }
        let argument = self.arguments(op.name, 1)?[0];
        let parameter =
            op.parameter.map(|own| self.steps.value_of(own.name).unwrap_or_else(|| self.graph.read(own.default, &[])));
        let mut call = RowCall { op, argument, parameter, body: None };
        if let RowMethod::Defined(text) = op.method {
            call.body = Some(self.graph.read_for_row_op(text, call, &[]));
        }
        Ok(self.graph.push_row_value(RowValue::Call(call)))
    }

    fn dot(&mut self, start: &str) -> Result<Id> {
        if !matches!(self.author, Author::UserOfProduct) {
            return Err(self.error(start, "`dot` is a matrix product, and this sweep is not one of products"));
        }
        let factors = self.arguments("dot", 2)?;
        if factors != [self.operand(0), self.operand(1)] {
            return Err(self.error(start, "`dot` takes the first two operands, in order and as they are"));
        }
        Ok(self.graph.push_row_value(RowValue::Product))
    }

    /// Reads the arguments of the function `name`. An error points at `start`, where the name began.
    fn call(&mut self, name: &str, start: &str) -> Result<Id> {
        if let Some(op) = RowOp::named(name).filter(|_| self.rest.starts_with('(')) {
            return self.row_call(op, start);
        }
        if name == "dot" && self.rest.starts_with('(') {
            return self.dot(start);
        }
        let Some(callee) = libraries::callee(name) else {
            let unknown = match self.rest.starts_with('(') {
                true => Error::unknown("function", name, CALLEES.iter().map(|&(name, _)| name)),
                false => {
                    let operands = if self.names.is_empty() { &DEFAULT_NAMES } else { self.names };
                    let known = operands.iter().copied().chain(["pi", "e", "inf", "nan"]).chain(self.steps.names());
                    let unknown = Error::unknown("name", name, known);
                    Error::Usage(format!("{unknown}\n--operands names the operands, and --param the scalars."))
                }
            };
            return Err(self.error(start, unknown));
        };
        let arguments = self.arguments(name, callee.arity())?;
        let function = match callee {
            Callee::Unary(function) => return Ok(self.push(Node::Call(function, arguments[0]))),
            // The sign of a NaN that arithmetic gives depends on the processor, so it counts only in an operand.
            &Callee::Discrete(op @ Discrete::SignBit) if !matches!(self.graph.node(arguments[0]), Node::Operand(_)) => {
                let sign = self.push(Node::Discrete(op, arguments[0]));
                return Ok(self.graph.read("where(isnan(a), 0, b)", &[arguments[0], sign]));
            }
            &Callee::Discrete(op) => return Ok(self.push(Node::Discrete(op, arguments[0]))),
            Callee::Pair(function) => function,
        };
        let value = match function.lowering {
            Lowering::Primitive(op) => self.push(Node::Binary(op(self.graph.format), arguments[0], arguments[1])),
            Lowering::Formula(text) => self.graph.read(text, &arguments),
            Lowering::Where => self.push(Node::Where { test: arguments[0], yes: arguments[1], no: arguments[2] }),
        };
        if let [a, b] = arguments[..] {
            self.graph.note_pair_call(value, PairCall { function, operands: [a, b] });
        }
        Ok(value)
    }

    /// Reads `count` formulas in brackets, with commas between them. `name` is empty for brackets that only group.
    fn arguments(&mut self, name: &str, count: usize) -> Result<Vec<Id>> {
        let shape = ["u", "u, v", "u, v, w"][count - 1];
        let hint = if name.is_empty() { String::new() } else { format!(" in `{name}({shape})`") };
        let mut arguments = Vec::new();
        for opener in ["(", ",", ","].into_iter().take(count) {
            self.eat(&[opener]).ok_or_else(|| self.expected(&format!("`{opener}`{hint}")))?;
            arguments.push(self.formula()?);
        }
        self.eat(&[")"]).ok_or_else(|| self.expected(&format!("`)`{hint}")))?;
        Ok(arguments)
    }

    /// A decimal is an integer, or an integer over a power of ten, and so is exact.
    fn literal(&mut self) -> Result<Id> {
        let start = self.rest;
        let ends = |&(at, c): &(usize, char)| {
            !(c.is_ascii_alphanumeric() || c == '.' || "+-".contains(c) && start[..at].ends_with(['e', 'E']))
        };
        let text = self.take(start.char_indices().find(ends).map_or(start.len(), |(at, _)| at));
        // As in C, a suffix `f` means the nearest f32.
        let single = text.strip_suffix(['f', 'F']).and_then(|digits| digits.parse::<f32>().ok());
        let exact_digits = single.filter(|value| value.is_finite()).map(|value| format!("{value:.F32_DECIMALS$}"));
        let text = exact_digits.as_deref().unwrap_or(text);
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
        let numerator = self.integer(&format!("0{whole}{fraction}"), scale);
        if scale >= 0 {
            return Ok(numerator);
        }
        let denominator = self.integer("1", -scale);
        Ok(self.arithmetic(Div, numerator, denominator))
    }

    fn integer(&mut self, digits: &str, zeros: i32) -> Id {
        let digits = format!("{digits}{}", "0".repeat(zeros.max(0) as usize));
        self.push(Node::Number(Endpoint::new(Repr::new(digits.parse().expect("only digits remain"), 0))))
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
        if self.rest.starts_with('?') {
            return self.error(self.rest, "for `test ? yes : no`, write `where(test, yes, no)`");
        }
        if self.rest.starts_with(['&', '%']) {
            return self.error(self.rest, "for the low bits of an integer, write `mod(q, 16)` in place of `q & 15`");
        }
        if self.text.contains(">>") && self.rest.starts_with('>') {
            return self.error(self.rest, "for `q >> 4`, write `floor(q / 16)`");
        }
        if self.text.contains("//") && self.rest.starts_with('/') {
            return self.error(self.rest, "for `q // 16`, write `floor(q / 16)`");
        }
        let found = self.rest.chars().next().map_or("the end".to_owned(), |c| format!("`{}`", c.escape_debug()));
        self.error(self.rest, format!("expected {what}, found {found}"))
    }

    /// An error at the column where `rest` begins.
    fn error(&self, rest: &str, cause: impl std::fmt::Display) -> Error {
        let column = self.text[..self.text.len() - rest.len()].chars().count() + 1;
        Error::Usage(format!("column {column} of the formula: {cause}"))
    }
}
