//! Takes the steps that follow an element of a matrix product, such as a bias and an activation.

use super::compute_type::Roundoff;
use super::dot::DotBound;
use super::possible::{Possible, PossibleLanes};
use super::steps::{Operation, PRODUCT, StepId, Steps};
use crate::float::F32;
use crate::reference::Level;
use crate::reference::formula::arithmetic::Arithmetic::{Add, Mul};
use crate::reference::formula::graph::{Binary, Formula, Node};

/// How a step depends on the product.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Dependence {
    Constant,
    /// It depends only on the further operands.
    Free,
    /// It is the product, with factors and terms that do not depend on it.
    Linear,
    Other,
}

struct ProductStep {
    operation: Operation,
    /// The step that this one adds to the product. A kernel may start its accumulator from that.
    addend: Option<StepId>,
    is_constant: bool,
}

/// The last step is the result.
pub struct ProductSteps(Vec<ProductStep>);

impl ProductSteps {
    pub fn new(formula: &Formula, arity: usize) -> Self {
        use Dependence::{Constant, Free, Linear, Other};
        let mut dependences: Vec<Dependence> = Vec::new();
        let step = |operation: Operation| {
            let of = |id: StepId| dependences[id];
            let of_function = |argument: Dependence| if argument == Linear { Other } else { argument };
            let (dependence, addend) = match operation {
                Operation::Node(Node::Operand(place)) => (if place == PRODUCT { Linear } else { Free }, None),
                Operation::Node(Node::Neg(x)) => (of(x), None),
                Operation::Node(Node::Binary(Binary::Arithmetic(op @ (Add | Mul)), x, y))
                    if of(x).max(of(y)) == Linear && of(x) != of(y) =>
                {
                    (Linear, (op == Add).then_some(if of(x) == Linear { y } else { x }))
                }
                Operation::Node(ref node) => (of_function(node.children().map(of).max().unwrap_or(Constant)), None),
                Operation::Defined { argument, .. } => (of_function(of(argument)), None),
                _ => (Constant, None),
            };
            dependences.push(dependence);
            ProductStep { operation, addend, is_constant: dependence == Constant }
        };
        Self(Steps::new(formula, arity).into_operations().into_iter().map(step).collect())
    }

    /// Whether the result is the product itself.
    pub fn are_none(&self) -> bool {
        self.0.len() == 1
    }

    /// The values of the result in each lane. `operands` has the product in its first place, and `terms` says how many
    /// terms that has. `room` starts empty, and keeps the constants for later calls in the same compute type.
    pub fn take<'a, const N: usize>(
        &self,
        level: Level,
        roundoff: Roundoff,
        bound: DotBound,
        terms: &[f64; N],
        operands: &[PossibleLanes<N>],
        room: &'a mut Vec<PossibleLanes<N>>,
    ) -> &'a PossibleLanes<N> {
        let has_constants = !room.is_empty();
        room.resize(self.0.len(), PossibleLanes::ZERO);
        for (id, step) in self.0.iter().enumerate().filter(|(_, step)| !(step.is_constant && has_constants)) {
            let (earlier, [values, ..]) = room.split_at_mut(id) else { unreachable!("each step has room") };
            step.operation.apply_lanes(level, roundoff, F32, earlier, |place| &operands[place], values);
            if let Some(addend) = step.addend {
                let sums = values.clone();
                values.fill(|at| {
                    let (sum, loss) =
                        (sums.at(at), bound.share_of(terms[at]) * earlier[addend].at(at).finite_magnitude());
                    Possible { low: sum.low - loss, high: sum.high + loss, ..sum }
                });
            }
        }
        &room[self.0.len() - 1]
    }
}
