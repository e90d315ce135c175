//! A formula as a list of steps, each of which a kernel may round.

use super::compute_type::Roundoff;
use super::functions::{call, fmod, nextafter, of_enclosure, pow};
use super::possible::{Possible, PossibleLanes};
use crate::float::Format;
use crate::reference::Level;
use crate::reference::formula::arithmetic::Arithmetic::{Add, Div, Mul};
use crate::reference::formula::arithmetic::QUICK;
use crate::reference::formula::graph::{
    Binary, Formula, Graph, HandCoded, Id, Method, Node, Reduction, RowCall, RowMethod, RowValue, UnaryFunction,
};

/// The error of a fast division, such as CUDA's `__fdividef` and Triton's `/`.
const DIVISION_ULP: f64 = 2.0;
/// CUDA's `expf`, `erfcf`, `tanf` and `powf` are all within this.
const FUNCTION_ULP: f64 = 4.0;
/// A fast `exp` is `exp2` of a rounded product.
const EXP_ARGUMENT_ULP: f64 = 1.25;

/// In the steps of a matrix product, the operand in this place stands for an element of the product.
pub(super) const PRODUCT: usize = 0;

/// The place of a step in its list.
pub(super) type StepId = usize;

pub(super) enum Operation {
    Constant(Possible),
    /// A node whose children are steps. If it is a call, its function is not a formula.
    Node(Node),
    /// A function that is a formula, and whose steps give `value`. At some arguments it has an exact result instead.
    Defined {
        function: &'static UnaryFunction,
        argument: StepId,
        value: StepId,
    },
    /// The length of a row. Only [`RowSteps`](super::RowSteps) takes this step and the next.
    Length,
    Reduce(Reduction, StepId),
}

struct Step {
    operation: Operation,
    /// Whether it depends on the last operand, which is the only one that changes along a run of inputs.
    varies: bool,
}

/// The last step is the result.
pub struct Steps {
    steps: Vec<Step>,
    last_operand: usize,
}

impl Steps {
    pub fn new(formula: &Formula, arity: usize) -> Self {
        let mut own = Self { steps: Vec::new(), last_operand: arity - 1 };
        let result = own.add_formula(formula, None);
        own.steps.truncate(result + 1);
        own
    }

    pub(super) fn into_operations(self) -> Vec<Operation> {
        self.steps.into_iter().map(|step| step.operation).collect()
    }

    /// Adds the steps of a formula. If it is a function's, `argument` stands for its operand.
    fn add_formula(&mut self, Formula { graph, root }: &Formula, argument: Option<StepId>) -> StepId {
        self.add_node(graph, *root, argument, &mut vec![None; graph.size()])
    }

    fn add_node(&mut self, graph: &Graph, id: Id, argument: Option<StepId>, added: &mut [Option<StepId>]) -> StepId {
        let node = graph.node(id);
        if let Some(step) = added[id].or(argument.filter(|_| matches!(node, Node::Operand(_)))) {
            return step;
        }
        let row_value = if let Node::Operand(place) = *node { graph.row_value(place) } else { None };
        let step = if let Some(value) = row_value {
            let mut step_of = |id| self.add_node(graph, id, None, added);
            let operation = match value {
                RowValue::Length => Operation::Length,
                RowValue::Product => Operation::Node(Node::Operand(PRODUCT)),
                RowValue::Call(RowCall { op, argument, body, .. }) => match op.method {
                    RowMethod::Reduces(reduction) => Operation::Reduce(reduction, step_of(argument)),
                    RowMethod::Defined(_) => return step_of(body.expect("the parser has read its formula")),
                },
            };
            Step { operation, varies: true }
        } else if is_literal(graph, node) {
            let value = graph.value(id, &[], QUICK).and_then(|value| value.whole(QUICK));
            let value = value.map_or(Possible::ANYTHING, |value| of_enclosure(&value));
            Step { operation: Operation::Constant(value), varies: false }
        } else {
            let node = node.with_children(|child| self.add_node(graph, child, argument, added));
            let varies = node == Node::Operand(self.last_operand) || node.children().any(|own| self.steps[own].varies);
            Step { operation: self.operation(node), varies }
        };
        self.steps.push(step);
        *added[id].insert(self.steps.len() - 1)
    }

    fn operation(&mut self, node: Node) -> Operation {
        match node {
            Node::Call(function, argument) if matches!(function.method, Method::Defined) && !is_abs(function) => {
                Operation::Defined { function, argument, value: self.add_formula(function.formula(), Some(argument)) }
            }
            node => Operation::Node(node),
        }
    }

    /// The values of the result, where the operands are in `format` and have these values.
    pub fn take(&self, roundoff: Roundoff, format: Format, operands: &[Possible]) -> Possible {
        let mut values: Vec<Possible> = Vec::with_capacity(self.steps.len());
        for Step { operation, .. } in &self.steps {
            values.push(operation.apply(roundoff, format, |step| values[step], |place| operands[place]));
        }
        values[self.steps.len() - 1]
    }

    /// [`Steps::take`] for a run of inputs, whose last operand has the values `last`. `room` is kept between calls.
    pub fn take_lanes<'a, const N: usize>(
        &self,
        level: Level,
        roundoff: Roundoff,
        format: Format,
        operands: &[Possible],
        last: &PossibleLanes<N>,
        room: &'a mut Vec<PossibleLanes<N>>,
    ) -> &'a mut PossibleLanes<N> {
        room.resize(self.steps.len(), PossibleLanes::ZERO);
        for (id, Step { operation, varies }) in self.steps.iter().enumerate() {
            let (earlier, [values, ..]) = room.split_at_mut(id) else { unreachable!("each step has room") };
            if *varies {
                operation.apply_lanes(level, roundoff, format, earlier, |_| last, values);
            } else {
                let value = operation.apply(roundoff, format, |step| earlier[step].at(0), |place| operands[place]);
                level.call(
                    #[inline(always)]
                    || values.fill(|_| value),
                );
            }
        }
        &mut room[self.steps.len() - 1]
    }
}

/// Whether a kernel would hold it as one constant. A decimal is a quotient of two numbers.
fn is_literal(graph: &Graph, node: &Node) -> bool {
    let is_number = |id| matches!(graph.node(id), Node::Number(_));
    match *node {
        Node::Pi | Node::Number(_) => true,
        Node::Binary(Binary::Arithmetic(Div), x, y) => is_number(x) && is_number(y),
        _ => false,
    }
}

fn is_abs(function: &UnaryFunction) -> bool {
    function.hand_coded == Some(HandCoded::Abs)
}

#[inline(always)]
fn product(roundoff: Roundoff, x: Possible, y: Possible) -> Possible {
    roundoff.rounded(roundoff.stored(x).times(roundoff.stored(y)))
}

/// Even a fast division is exact if its divisor is a power of two.
#[inline(always)]
fn quotient(roundoff: Roundoff, x: Possible, y: Possible) -> Possible {
    let [x, y] = [roundoff.stored(x), roundoff.stored(y)];
    let is_power_of_two = (y.low == y.high) & (y.low.to_bits() << 12 == 0);
    let exact = x.over(y);
    Possible::choose(is_power_of_two, roundoff.rounded(exact), roundoff.approximated(exact, DIVISION_ULP))
}

impl Operation {
    /// [`Operation::apply`] in every lane.
    #[inline]
    pub(super) fn apply_lanes<'a, const N: usize>(
        &self,
        level: Level,
        roundoff: Roundoff,
        format: Format,
        earlier: &[PossibleLanes<N>],
        operand: impl Fn(usize) -> &'a PossibleLanes<N>,
        values: &mut PossibleLanes<N>,
    ) {
        macro_rules! fill {
            (|$at:ident| $value:expr) => {
                level.call(
                    #[inline(always)]
                    || {
                        values.fill(
                            #[inline(always)]
                            |$at| $value,
                        )
                    },
                )
            };
        }
        match *self {
            Self::Node(Node::Operand(place)) => {
                let operand = operand(place);
                fill!(|at| roundoff.rounded(operand.at(at)));
            }
            Self::Node(Node::Neg(x)) => {
                let x = &earlier[x];
                fill!(|at| x.at(at).negated());
            }
            Self::Node(Node::Binary(Binary::Arithmetic(op), x, y)) => {
                let [x, y] = [&earlier[x], &earlier[y]];
                match op {
                    Add => fill!(|at| roundoff.rounded(x.at(at).plus(y.at(at)))),
                    Mul => fill!(|at| product(roundoff, x.at(at), y.at(at))),
                    Div => fill!(|at| quotient(roundoff, x.at(at), y.at(at))),
                }
            }
            _ => values
                .fill(|at| self.apply(roundoff, format, |step| earlier[step].at(at), |place| operand(place).at(at))),
        }
    }

    /// Its values, given those of the earlier steps and of the operands.
    #[inline]
    pub(super) fn apply(
        &self,
        roundoff: Roundoff,
        format: Format,
        fused: impl Fn(StepId) -> Possible,
        operand: impl Fn(usize) -> Possible,
    ) -> Possible {
        let step = |id| roundoff.stored(fused(id));
        let node = match *self {
            Self::Constant(value) => return roundoff.rounded(value),
            Self::Defined { function, argument, value } => {
                let exact = step(argument).single().filter(|x| !x.is_nan()).and_then(|x| function.exactly(x));
                // Where the formula has no value, as that of `sinc` has none at 0, a kernel must have a special case.
                let by_steps = Some(step(value)).filter(|own| !own.may_be_nan);
                return exact
                    .map_or(step(value), |y| by_steps.map_or(Possible::only(y), |own| own.or(Possible::only(y))));
            }
            Self::Length | Self::Reduce(..) => return Possible::ANYTHING,
            Self::Node(ref node) => node,
        };
        match *node {
            Node::Operand(place) => roundoff.rounded(operand(place)),
            Node::Pi | Node::Number(_) | Node::Unit | Node::Unknown => Possible::ANYTHING,
            Node::Neg(x) => fused(x).negated(),
            Node::Call(function, x) => match function.method {
                _ if is_abs(function) => step(x).abs(),
                Method::Step(_) => call(function, step(x)),
                _ if function.hand_coded == Some(HandCoded::Exp) => {
                    roundoff.approximated(call(function, roundoff.perturbed(step(x), EXP_ARGUMENT_ULP)), FUNCTION_ULP)
                }
                _ => roundoff.approximated(call(function, step(x)), FUNCTION_ULP),
            },
            Node::Discrete(op, x) => step(x).discrete(op),
            Node::Where { test, yes, no } => step(test).select(step(yes), step(no)),
            Node::Binary(op, left, right) => {
                let [x, y] = [step(left), step(right)];
                match op {
                    Binary::Arithmetic(Add) => roundoff.rounded(fused(left).plus(fused(right))),
                    Binary::Arithmetic(Mul) => product(roundoff, x, y),
                    Binary::Arithmetic(Div) => quotient(roundoff, x, y),
                    Binary::Pow => roundoff.approximated(pow(x, y), FUNCTION_ULP),
                    Binary::Extreme { least: false, skips_nan } => x.maximum(y, skips_nan),
                    Binary::Extreme { least: true, skips_nan } => x.negated().maximum(y.negated(), skips_nan).negated(),
                    Binary::Compare(relation) => x.compared(relation, y),
                    Binary::Fmod => fmod(x, y),
                    Binary::Nextafter(_) => nextafter(x, y, format),
                }
            }
        }
    }
}
