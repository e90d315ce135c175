//! The backward pass of a formula of whole rows, as one more such formula.
//!
//! The calls of row ops cut a formula into elementwise *stages*: its result, and the argument of each call. Each stage
//! passes its incoming gradient on to the calls and the operands that it uses, and each op has its own backward pass.

use super::arithmetic::Arithmetic::{Add, Mul};
use super::graph::{Discrete, Extent, Graph, Id, Node, RowValue};
use crate::Result;
use crate::float::Format;

struct Stage {
    value: Id,
    incoming: Id,
    extent: Extent,
}

/// Which gradient is wanted.
pub struct Backward {
    /// The place of the operand.
    pub by: usize,
    /// The place of the operand that holds the incoming gradient.
    pub incoming: usize,
    /// The format that the forward pass may have saved its results in.
    pub saved_in: Format,
}

impl Graph {
    /// Whether a node has a value for each element, or only one for each row.
    pub fn extent(&self, id: Id) -> Extent {
        let varies = |place| self.uses(id).has(place) && self.extent_of_place(place) == Extent::PerElement;
        if (0..self.places()).any(varies) { Extent::PerElement } else { Extent::PerRow }
    }

    fn extent_of_place(&self, place: usize) -> Extent {
        match self.row_value(place) {
            None => Extent::PerElement,
            Some(RowValue::Length | RowValue::Product) => Extent::PerRow,
            Some(RowValue::Call(call)) => call.op.gives,
        }
    }

    pub fn backward(&mut self, result: Id, Backward { by, incoming, saved_in }: Backward) -> Result<Id> {
        let incoming = self.push(Node::Operand(incoming));
        let mut stages = vec![Stage { value: result, incoming, extent: self.extent(result) }];
        for place in (0..self.places()).rev() {
            let Some(RowValue::Call(call)) = self.row_value(place) else { continue };
            let Some(incoming) = self.incoming_at(place, &stages)? else { continue };
            let exact = self.push(Node::Operand(place));
            let rounded = self.push(Node::Discrete(Discrete::Round(saved_in), exact));
            let saved = self.read("where(unit, a, b)", &[rounded, exact]);
            let incoming = self.read_for_row_op(call.op.gradient, call, &[("y", saved), ("dy", incoming)]);
            stages.push(Stage { value: call.argument, incoming, extent: Extent::PerElement });
        }
        let gradient = self.incoming_at(by, &stages)?.unwrap_or_else(|| self.number(0.0));
        Ok(self.read("where(isnan(a), nan, b)", &[result, gradient]))
    }

    /// The sum of what the stages pass on to the operand in this place, if any uses it.
    fn incoming_at(&mut self, place: usize, stages: &[Stage]) -> Result<Option<Id>> {
        let mut total = None;
        for stage in stages {
            let Some(slope) = self.either_slope(stage.value, place)? else { continue };
            let is_one = slope == self.number(1.0);
            let mut term = if is_one { stage.incoming } else { self.arithmetic(Mul, stage.incoming, slope) };
            if stage.extent == Extent::PerElement && self.extent_of_place(place) == Extent::PerRow {
                term = self.read("sum(a)", &[term]);
            }
            total = Some(total.map_or(term, |earlier| self.arithmetic(Add, earlier, term)));
        }
        Ok(total)
    }
}
