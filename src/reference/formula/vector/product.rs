//! Finds the formulas that are a product of two tabulated parts, which have the quickest path.

use crate::reference::formula::arithmetic::Arithmetic::Mul;
use crate::reference::formula::graph::{Binary, Discrete, Graph, Id, Node};

#[derive(Clone, Copy)]
pub struct Product {
    /// The factor that lacks the last operand.
    pub of_row: Id,
    /// The factor that has only the last operand.
    pub of_column: Id,
    /// The gradient of a product is NaN where that product is zero times infinity. So it is this product only in the
    /// rows where this node, which is the other's `of_row`, is an ordinary number.
    pub guard: Option<Id>,
}

impl Product {
    /// `last` is the place of the last operand.
    pub fn of(graph: &Graph, id: Id, last: usize) -> Option<Self> {
        let Some(NanGuard { tested, value }) = guarded(graph, id) else { return Self::plain(graph, id, last) };
        let tested = Self::plain(graph, tested, last)?;
        let product = Self::plain(graph, value, last)?;
        let keeps_nans = product.of_column == tested.of_column
            || guarded(graph, product.of_column).is_some_and(|column| column.tested == tested.of_column);
        keeps_nans.then_some(Self { guard: Some(tested.of_row), ..product })
    }

    fn plain(graph: &Graph, id: Id, last: usize) -> Option<Self> {
        let Node::Binary(Binary::Arithmetic(Mul), of_row, of_column) = *graph.node(id) else { return None };
        let is_apart = !graph.uses(of_row).has(last) && graph.uses(of_column).only() == Some(last);
        (is_apart && graph.uses(id).is_mixed()).then_some(Self { of_row, of_column, guard: None })
    }
}

/// The parts of `where(isnan(tested), nan, value)`.
struct NanGuard {
    tested: Id,
    value: Id,
}

fn guarded(graph: &Graph, id: Id) -> Option<NanGuard> {
    let Node::Where { test, yes, no } = *graph.node(id) else { return None };
    match (graph.node(test), graph.node(yes)) {
        (&Node::Discrete(Discrete::IsNan, tested), Node::Number(number)) if number.is_nan() => {
            Some(NanGuard { tested, value: no })
        }
        _ => None,
    }
}
