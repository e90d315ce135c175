//! A formula as a list of nodes, in which each node comes after its operands and no two nodes are alike.

use std::sync::OnceLock;

use super::methods::{HandCoded, Method, SlopeRule, Subdomain};
use super::operations::{Binary, Discrete};
use super::pairs::PairFunction;
use super::row_ops::RowOp;
use crate::float::Format;
use crate::reference::MOST_OPERANDS;
use crate::reference::formula::arithmetic::Endpoint::Small;
use crate::reference::formula::arithmetic::{Arithmetic, Enclosure, Endpoint, HeadTail, PRECISIONS};

/// A parsed formula.
pub struct Formula {
    pub graph: Graph,
    pub root: Id,
}

/// The place of a node in its graph.
pub type Id = usize;

/// One step of a formula. A decimal with a fraction is a quotient of two integers.
#[derive(Clone, PartialEq)]
pub enum Node {
    /// The operand in this place, counted from 0. The places from [`MOST_OPERANDS`] on stand for [`RowValue`]s.
    Operand(usize),
    Pi,
    /// An integer, an infinity or NaN.
    Number(Endpoint),
    /// Some number between -1 and 1, which stands for the terms that a series leaves out.
    Unit,
    /// A value that is never decided.
    Unknown,
    Neg(Id),
    Call(&'static UnaryFunction, Id),
    Discrete(Discrete, Id),
    Binary(Binary, Id, Id),
    /// It is `no` if `test` is zero, and otherwise `yes`. The other branch is never evaluated.
    Where {
        test: Id,
        yes: Id,
        no: Id,
    },
}

/// A function of one operand. A node may call it, and it may be a formula itself, so these types share a file.
pub struct UnaryFunction {
    /// The function's row of the catalogue fills this in.
    pub name: &'static str,
    pub method: Method,
    pub slope: SlopeRule,
    /// Gives its exact results at ordinary arguments. An enclosure could never decide one that is a tie.
    pub exact: fn(f64) -> Option<f64>,
    /// Its formula in terms of other functions. It is empty if the method needs none.
    pub text: &'static str,
    pub hand_coded: Option<HandCoded>,
    /// A formula that holds as the argument goes to either infinity. Limits need it if there is no `text`.
    pub at_infinity: Option<&'static str>,
    pub local: &'static [(Subdomain, &'static str)],
    /// `text` and `local` are parsed when they are first needed.
    pub parsed: OnceLock<Formula>,
    pub parsed_local: OnceLock<Vec<LocalFormula>>,
}

/// A formula for a function that holds in only part of its domain.
pub struct LocalFormula {
    pub subdomain: Subdomain,
    pub formula: Formula,
}

impl PartialEq for UnaryFunction {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Node {
    /// Equality, except that the number NaN is like itself.
    pub fn is_like(&self, other: &Self) -> bool {
        self == other || matches!((self, other), (Self::Number(a), Self::Number(b)) if a.is_nan() && b.is_nan())
    }

    /// The nodes that it is made of.
    pub fn children(&self) -> impl Iterator<Item = Id> + use<> {
        let slots = match *self {
            Self::Operand(_) | Self::Pi | Self::Number(_) | Self::Unit | Self::Unknown => [None; 3],
            Self::Neg(a) | Self::Call(_, a) | Self::Discrete(_, a) => [Some(a), None, None],
            Self::Binary(_, a, b) => [Some(a), Some(b), None],
            Self::Where { test, yes, no } => [Some(test), Some(yes), Some(no)],
        };
        slots.into_iter().flatten()
    }

    /// The same operation on other children.
    pub fn with_children(&self, mut new: impl FnMut(Id) -> Id) -> Self {
        match *self {
            Self::Operand(_) | Self::Pi | Self::Number(_) | Self::Unit | Self::Unknown => self.clone(),
            Self::Neg(a) => Self::Neg(new(a)),
            Self::Call(function, a) => Self::Call(function, new(a)),
            Self::Discrete(op, a) => Self::Discrete(op, new(a)),
            Self::Binary(op, a, b) => Self::Binary(op, new(a), new(b)),
            Self::Where { test, yes, no } => Self::Where { test: new(test), yes: new(yes), no: new(no) },
        }
    }
}

/// A set of operands, with a bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Uses(u128);

impl Uses {
    pub fn is_constant(self) -> bool {
        self.0 == 0
    }

    /// Whether there are several.
    pub fn is_mixed(self) -> bool {
        self.0.count_ones() > 1
    }

    /// The operand, if there is just one.
    pub fn only(self) -> Option<usize> {
        self.last().filter(|_| !self.is_mixed())
    }

    pub fn last(self) -> Option<usize> {
        self.0.checked_ilog2().map(|operand| operand as usize)
    }

    pub fn has(self, operand: usize) -> bool {
        self.0.unbounded_shr(operand as u32) & 1 == 1
    }
}

/// The cached values of a node that depends on no operand: one for each pass, and one for the vector path.
#[derive(Default)]
pub struct CachedConstant {
    pub in_pass: [OnceLock<Option<HeadTail>>; PRECISIONS.len()],
    pub lane: OnceLock<Enclosure>,
}

/// The cached limits of a node, for each pass, at infinity and at minus infinity.
pub type CachedLimits = [[OnceLock<Option<HeadTail>>; 2]; PRECISIONS.len()];

/// Tells that a node is the value of a function of two operands. The function may know its derivatives.
#[derive(Clone, Copy)]
pub struct PairCall {
    pub function: &'static PairFunction,
    pub operands: [Id; 2],
}

/// A value that depends on a whole row. The rest of a formula takes it for one more operand, and so is elementwise.
#[derive(Clone, Copy, PartialEq)]
pub enum RowValue {
    Length,
    Call(RowCall),
    /// An element of the matrix product of the first two operands.
    Product,
}

#[derive(Clone, Copy, PartialEq)]
pub struct RowCall {
    pub op: &'static RowOp,
    pub argument: Id,
    pub parameter: Option<Id>,
    /// The op's formula at this argument, unless the op is a reduction.
    pub body: Option<Id>,
}

/// A node, and what is known of it.
struct NodeInfo {
    node: Node,
    uses: Uses,
    pair_call: Option<PairCall>,
    constant: Option<Box<CachedConstant>>,
    limits: OnceLock<Box<CachedLimits>>,
}

pub struct Graph {
    entries: Vec<NodeInfo>,
    /// Each comes after those that it depends on.
    row_values: Vec<RowValue>,
    /// The format of the operands, which `nextafter` steps in.
    pub format: Format,
}

impl Graph {
    pub fn new(format: Format) -> Self {
        Self { entries: Vec::new(), row_values: Vec::new(), format }
    }

    pub fn size(&self) -> usize {
        self.entries.len()
    }

    pub fn node(&self, id: Id) -> &Node {
        &self.entries[id].node
    }

    /// The operands that a node depends on.
    pub fn uses(&self, id: Id) -> Uses {
        self.entries[id].uses
    }

    pub fn constant(&self, id: Id) -> Option<&CachedConstant> {
        self.entries[id].constant.as_deref()
    }

    pub fn limits(&self, id: Id) -> &CachedLimits {
        self.entries[id].limits.get_or_init(Box::default)
    }

    pub fn pair_call(&self, id: Id) -> Option<PairCall> {
        self.entries[id].pair_call
    }

    pub fn note_pair_call(&mut self, id: Id, call: PairCall) {
        self.entries[id].pair_call = Some(call);
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.entries.iter().map(|entry| &entry.node)
    }

    /// The largest subformulas of `root` that depend on this operand alone.
    pub fn parts(&self, root: Id, operand: usize) -> Vec<Id> {
        let mut is_reached = vec![false; root + 1];
        is_reached[root] = true;
        for id in (0..=root).rev() {
            if is_reached[id] && self.uses(id).is_mixed() {
                self.node(id).children().for_each(|child| is_reached[child] = true);
            }
        }
        (0..=root).filter(|&id| is_reached[id] && self.uses(id).only() == Some(operand)).collect()
    }

    /// Adds a node, unless it is there already.
    pub fn push(&mut self, node: Node) -> Id {
        // A node comes after its children, so the search may start there.
        let start = node.children().max().unwrap_or(0);
        if let Some(id) = (start..self.size()).find(|&id| self.node(id).is_like(&node)) {
            return id;
        }
        let uses = match node {
            Node::Operand(operand) => Uses(1 << operand),
            _ => Uses(node.children().fold(0, |all, child| all | self.uses(child).0)),
        };
        let constant = uses.is_constant().then(Box::default);
        self.entries.push(NodeInfo { node, uses, pair_call: None, constant, limits: OnceLock::new() });
        self.size() - 1
    }

    /// The operand that stands for a value of the whole row. It is unknown once there are too many of those.
    pub fn push_row_value(&mut self, value: RowValue) -> Id {
        let index = self.row_values.iter().position(|&own| own == value).unwrap_or_else(|| {
            self.row_values.push(value);
            self.row_values.len() - 1
        });
        self.push(if self.has_too_many_row_values() { Node::Unknown } else { Node::Operand(MOST_OPERANDS + index) })
    }

    pub fn has_too_many_row_values(&self) -> bool {
        self.places() > u128::BITS as usize
    }

    /// How many places its operands and its values of a whole row take.
    pub fn places(&self) -> usize {
        MOST_OPERANDS + self.row_values.len()
    }

    /// What the operand in this place stands for, unless it is a real one.
    pub fn row_value(&self, place: usize) -> Option<RowValue> {
        Some(self.row_values[place.checked_sub(MOST_OPERANDS)?])
    }

    pub fn number(&mut self, value: f64) -> Id {
        self.push(Node::Number(Small(value)))
    }

    pub fn arithmetic(&mut self, op: Arithmetic, a: Id, b: Id) -> Id {
        self.push(Node::Binary(Binary::Arithmetic(op), a, b))
    }
}
