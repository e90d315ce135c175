//! Writes the nodes of a graph as C++ statements. The value of a node is the variable `v` with its number.

use std::cmp::Ordering;

use super::calls::Definitions;
use super::constants::constant;
use super::{Lacking, type_of};
use crate::reference::MOST_OPERANDS;
use crate::reference::formula::arithmetic::Arithmetic::{Add, Div, Mul};
use crate::reference::formula::arithmetic::{Enclosure, HeadTail};
use crate::reference::formula::evaluation::small_integer;
use crate::reference::formula::graph::{Binary, Discrete, Graph, Id, Node, UnaryFunction};
use crate::reference::formula::vector::{Product, constant_lane, tightest};

pub struct Statements<'a> {
    pub graph: &'a Graph,
    /// The variables that hold the operands.
    pub operands: &'a [&'a str],
    /// The nodes of one operand that take their limits where it is infinite.
    pub parts: &'a [Id],
    /// The two factors, if the CPU takes the formula for a product of tables.
    pub product: Option<Product>,
    pub definitions: &'a mut Definitions,
}

/// One of the two branches of a `where`.
#[derive(Clone, Copy, PartialEq)]
struct Branch {
    of: Id,
    is_yes: bool,
}

/// The branches that a statement lies in, from the outermost on.
type Scope = Vec<Branch>;

impl Statements<'_> {
    /// The statements that work out `roots`. Each node lies in the innermost branch that holds all of its uses.
    ///
    /// `is_given` is asked once of each node that is needed. It says whether its variable exists already.
    pub fn write(&mut self, roots: &[Id], is_given: &mut dyn FnMut(Id) -> bool) -> Result<String, Lacking> {
        let mut scopes: Vec<Option<Scope>> = vec![None; self.graph.size()];
        roots.iter().for_each(|&root| scopes[root] = Some(Scope::new()));
        for id in (0..self.graph.size()).rev() {
            scopes[id].take_if(|_| self.graph.uses(id).is_constant() || is_given(id));
            let Some(own) = scopes[id].clone() else { continue };
            let node = self.graph.node(id);
            for (place, child) in node.children().enumerate() {
                let is_branch = matches!(node, Node::Where { .. }) && place > 0;
                let branch = is_branch.then_some(Branch { of: id, is_yes: place == 1 });
                let used_in: Scope = own.iter().copied().chain(branch).collect();
                let scope = scopes[child].get_or_insert_with(|| used_in.clone());
                scope.truncate(scope.iter().zip(&used_in).take_while(|(x, y)| x == y).count());
            }
        }
        self.in_scope(&scopes, &[])
    }

    /// The expression for a node that has been written, or is a number.
    pub fn value(&self, id: Id) -> String {
        constant_lane(self.graph, id).map_or_else(|| format!("v{id}"), |own| format!("V::of({})", constant(own)))
    }

    fn in_scope(&mut self, scopes: &[Option<Scope>], scope: &[Branch]) -> Result<String, Lacking> {
        let mut text = String::new();
        for id in (0..scopes.len()).filter(|&id| scopes[id].as_deref() == Some(scope)) {
            text += &format!("V v{id} = {};\n", self.expression(id)?);
            if let Node::Where { test, yes, no } = *self.graph.node(id) {
                let mut branch = |is_yes, taken| {
                    let statements = self.in_scope(scopes, &[scope, &[Branch { of: id, is_yes }]].concat())?;
                    Ok(format!("{{\n{statements}v{id} = {};\n}}", self.value(taken)))
                };
                let [yes, no] = [branch(true, yes)?, branch(false, no)?];
                let test = self.value(test);
                text += &format!("if ({test}.span().is_zero()) {no} else if ({test}.span().is_signed()) {yes}\n");
            }
            text.extend(self.limits(id));
            if self.parts.contains(&id) {
                text += &format!("factors.see_part(v{id});\n");
            }
            if let Some(Product { of_row, of_column, guard }) = self.product
                && *self.graph.node(id) == Node::Binary(Binary::Arithmetic(Mul), of_row, of_column)
            {
                let condition = guard.map_or("true".into(), |guard| format!("v{guard}.span().is_ordinary()"));
                text += &format!("if ({condition}) factors.keep(v{of_row}, v{of_column});\n");
            }
        }
        Ok(text)
    }

    /// The statement that gives a part its limits.
    fn limits(&self, id: Id) -> Option<String> {
        let is_part = self.parts.contains(&id) && !matches!(self.graph.node(id), Node::Operand(_));
        let operand = self.operands[self.graph.uses(id).only().filter(|_| is_part)?];
        let limit = |x: f64| constant(tightest(self.graph, id, &[x; MOST_OPERANDS].map(HeadTail::from)));
        Some(format!("v{id} = or_limit(v{id}, {operand}, {}, {});\n", limit(f64::INFINITY), limit(f64::NEG_INFINITY)))
    }

    /// A `where` starts unknown, and its branches follow.
    fn expression(&mut self, id: Id) -> Result<String, Lacking> {
        Ok(match *self.graph.node(id) {
            Node::Operand(place) => self.operands[place].into(),
            Node::Neg(x) => format!("-{}", self.value(x)),
            Node::Call(function, x) => self.definitions.call(function, &self.value(x))?,
            Node::Discrete(op, x) => format!("{}({})", self.discrete(op, x)?, self.value(x)),
            Node::Binary(op, x, y) => self.binary(op, x, y)?,
            Node::Where { .. } => "V::unknown()".into(),
            Node::Pi | Node::Number(_) | Node::Unit | Node::Unknown => unreachable!("a number has no statement"),
        })
    }

    fn discrete(&mut self, op: Discrete, x: Id) -> Result<String, Lacking> {
        Ok(match op {
            Discrete::IsNan => "is_nan".into(),
            Discrete::IsInf => "is_infinite".into(),
            Discrete::SignBit => {
                format!("sign_bit<{}>", matches!(self.graph.node(x), Node::Operand(_)) && self.operands != ["x"])
            }
            Discrete::Round(format) if format.is_result() && (format.is_float() || format.bits <= 16) => {
                if !self.definitions.formats.contains(&format) {
                    self.definitions.formats.push(format);
                }
                format!("rounded_to<{}>", type_of(format))
            }
            Discrete::Round(format) => return Err(Lacking(format!("a rounding to {}", format.name))),
        })
    }

    fn binary(&mut self, op: Binary, left: Id, right: Id) -> Result<String, Lacking> {
        let [x, y] = [left, right].map(|id| self.value(id));
        let number = constant_lane(self.graph, right);
        Ok(match op {
            Binary::Arithmetic(Add) => format!("{x} + {y}"),
            Binary::Arithmetic(Mul) => format!("{x} * {y}"),
            Binary::Arithmetic(Div) => match number {
                Some(own) => format!("{x}.over({}, {})", constant(own), constant(Enclosure::exact(1.0).div(own))),
                None => format!("{x} / {y}"),
            },
            Binary::Pow => match number.filter(|own| own.is_exact()).and_then(|own| small_integer(&own.head.into())) {
                Some(n) => format!("whole_power<{n}>({x})"),
                None => {
                    let [exp, log] = ["exp", "log"].map(|name| UnaryFunction::named(name).expect("it is in the table"));
                    let exponent = format!("{} * {y}", self.definitions.call(log, &format!("{x}.abs()"))?);
                    format!("any_power({x}, {y}, {})", self.definitions.call(exp, &exponent)?)
                }
            },
            Binary::Extreme { least, skips_nan } => format!("extreme<{least}, {skips_nan}>({x}, {y})"),
            Binary::Compare(relation) => {
                let [if_less, if_equal] = [Ordering::Less, Ordering::Equal].map(|order| relation.holds(order));
                format!("compared<{if_less}, {if_equal}>({x}, {y})")
            }
            Binary::Fmod => format!("remainder_of({x}, {y})"),
            Binary::Nextafter(_) => return Err(Lacking("nextafter".into())),
        })
    }
}
