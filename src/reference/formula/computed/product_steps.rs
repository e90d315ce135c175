//! Takes the steps that follow an element of a matrix product, such as a bias and an activation.

use super::compute_type::Roundoff;
use super::dot::DotBound;
use super::possible::Possible;
use super::steps::{Operation, PRODUCT, StepId, Steps};
use crate::float::F32;
use crate::reference::formula::arithmetic::Arithmetic::{Add, Mul};
use crate::reference::formula::graph::{Binary, Formula, Node};

/// How a step depends on the product.
#[derive(Clone, Copy, PartialEq)]
enum Dependence {
    None,
    /// It is the product, with factors and terms that do not depend on it.
    Linear,
    Other,
}

struct ProductStep {
    operation: Operation,
    /// The step that this one adds to the product. A kernel may start its accumulator from that.
    addend: Option<StepId>,
}

/// The last step is the result.
pub struct ProductSteps(Vec<ProductStep>);

impl ProductSteps {
    pub fn new(formula: &Formula, arity: usize) -> Self {
        use Dependence::{Linear, None as Free, Other};
        let mut dependences: Vec<Dependence> = Vec::new();
        let step = |operation: Operation| {
            let of = |id: StepId| dependences[id];
            let (dependence, addend) = match operation {
                Operation::Node(Node::Operand(PRODUCT)) => (Linear, None),
                Operation::Node(Node::Neg(x)) => (of(x), None),
                Operation::Node(Node::Binary(Binary::Arithmetic(op @ (Add | Mul)), x, y))
                    if matches!([of(x), of(y)], [Linear, Free] | [Free, Linear]) =>
                {
                    (Linear, (op == Add).then_some(if of(x) == Free { x } else { y }))
                }
                Operation::Node(ref node) if node.children().any(|child| of(child) != Free) => (Other, None),
                Operation::Defined { argument, .. } if of(argument) != Free => (Other, None),
                _ => (Free, None),
            };
            dependences.push(dependence);
            ProductStep { operation, addend }
        };
        Self(Steps::new(formula, arity).into_operations().into_iter().map(step).collect())
    }

    /// Whether the result is the product itself.
    pub fn are_none(&self) -> bool {
        self.0.len() == 1
    }

    /// The values of the result. `operands` has the product, of so many `terms`, in its first place. `room` is kept
    /// between calls, to save allocating.
    #[inline]
    pub fn take(
        &self,
        roundoff: Roundoff,
        bound: DotBound,
        terms: f64,
        operands: &[Possible],
        room: &mut Vec<Possible>,
    ) -> Possible {
        room.clear();
        for ProductStep { operation, addend } in &self.0 {
            let mut value = operation.apply(roundoff, F32, |step| room[step], |place| operands[place]);
            if let Some(addend) = *addend {
                let loss = bound.share_of(terms) * room[addend].finite_magnitude();
                value = Possible { low: value.low - loss, high: value.high + loss, ..value };
            }
            room.push(value);
        }
        room[room.len() - 1]
    }
}
