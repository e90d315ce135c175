//! The kinds of row in the catalogue. What an op must have is an argument, so a row that lacks it does not compile.
//! What only some ops have is a method.
//!
//! Every row begins with the op's name and, unless it is a formula, with whether the GPU has a [`Prediction`] of it.

use crate::reference::formula::graph::{Discrete, PairFunction, UnaryFunction};
use crate::reference::formula::syntax::Callee;
use crate::reference::op::{Basic, PlainPair, Prediction};
use crate::reference::parameters::Parametrised;
use crate::reference::single::shape::ShapeAt;
use crate::reference::vector::driver::{self, VectorForm};
use crate::reference::{Method, Op, Truth};

macro_rules! catalogue {
    ($($row:expr,)+) => {
        pub static CATALOGUE: [Op; [$(stringify!($row)),+].len()] = [$($row),+];
    };
}

/// An op that is only a formula. One in `x` also has a shape and a slope, and one in `a` and `b` has neither.
/// The GPU encloses it as it does any formula.
macro_rules! formula {
    ($name:literal, $text:literal $(, $shape:expr, $slope:expr)?) => {{
        static DEFINITION: Definition = Definition::new($text);
        formula!(@row $name, DEFINITION, $text $(, $shape, $slope)?)
    }};
    (@row $name:literal, $definition:ident, $text:literal, $shape:expr, $slope:expr) => {{
        assert!(arity_of($text) == 1, "only a formula of one operand has a shape and a slope");
        one_operand($name, NoGpu, Method::Defined(&$definition), $shape, defined($text, $slope))
    }};
    (@row $name:literal, $definition:ident, $text:literal) => {{
        assert!(arity_of($text) > 1, "a formula of one operand needs a shape and a slope");
        several_operands($name, NoGpu, Method::Defined(&$definition), NEVER, expands($text))
    }};
}

/// Given `a`, whether an op only rises, or only falls, while its last operand goes from zero to an infinity.
type IsMonotonic = fn(f64) -> bool;
pub const ALWAYS: IsMonotonic = |_| true;
pub const NEVER: IsMonotonic = |_| false;

/// An op of one operand. `plain` gives its value in f64, `shape` spares calls of that in f32, and `function` gives its
/// value at any precision and its derivative.
pub const fn unary(
    name: &'static str,
    prediction: Prediction,
    plain: fn(f64) -> Truth,
    shape: ShapeAt,
    function: UnaryFunction,
) -> Op {
    one_operand(name, prediction, Method::Unary(plain), shape, function)
}

/// An op that tells whether its operand is of some class. `test` is the same test in a formula.
pub const fn class_test(name: &'static str, prediction: Prediction, plain: fn(f64) -> Truth, test: Discrete) -> Op {
    Op::new(name, prediction, Method::Unary(plain), Some(Callee::Discrete(test))).predicate()
}

/// An op of two operands. `plain` defines it, `Vector` is tested equal to that, and `function` is the op in a formula.
pub const fn binary<Vector: VectorForm>(
    name: &'static str,
    prediction: Prediction,
    plain: PlainPair,
    is_monotonic: IsMonotonic,
    function: PairFunction,
) -> Op {
    let reference = Method::Binary { plain, in_f32: plain, vector: driver::check::<Vector> };
    several_operands(name, prediction, reference, is_monotonic, function)
}

/// [`binary`] for three operands.
pub const fn ternary<Vector: VectorForm>(
    name: &'static str,
    prediction: Prediction,
    plain: fn(f64, f64, f64) -> Truth,
    is_monotonic: IsMonotonic,
    function: PairFunction,
) -> Op {
    let reference = Method::Ternary { plain, vector: driver::check::<Vector> };
    several_operands(name, prediction, reference, is_monotonic, function)
}

pub const fn one_operand(
    name: &'static str,
    prediction: Prediction,
    reference: Method,
    shape: ShapeAt,
    function: UnaryFunction,
) -> Op {
    let mut op = Op::new(name, prediction, reference, Some(Callee::Unary(function.with_name(name))));
    op.shape = shape;
    op
}

pub const fn several_operands(
    name: &'static str,
    prediction: Prediction,
    reference: Method,
    is_monotonic: IsMonotonic,
    function: PairFunction,
) -> Op {
    let mut op = Op::new(name, prediction, reference, Some(Callee::Pair(function)));
    op.is_monotonic = is_monotonic;
    op
}

/// A function of one operand that is not an op.
pub const fn callee(name: &'static str, function: UnaryFunction) -> (&'static str, Callee) {
    (name, Callee::Unary(function.with_name(name)))
}

impl Op {
    /// Allows no error. For an op that selects, or rounds to an integer, a neighbour is simply another answer.
    pub(super) const fn strict(mut self) -> Self {
        self.tolerance = 0;
        self
    }

    /// Lets a signalling NaN give a NaN where a quiet one is ignored.
    pub(super) const fn may_signal(mut self) -> Self {
        self.may_signal = true;
        self
    }

    /// Leaves it out of the quick suite.
    pub(super) const fn slow(mut self) -> Self {
        self.quick = false;
        self
    }

    /// Makes the result a boolean.
    pub(super) const fn predicate(mut self) -> Self {
        self.predicate = true;
        self.strict()
    }

    pub(super) const fn magnifies_in_tail(mut self) -> Self {
        self.magnifies_in_tail = true;
        self
    }

    pub(super) const fn basic(mut self, basic: Basic) -> Self {
        self.basic = Some(basic);
        self
    }

    /// Gives it PyTorch's parameters, each with its default, and the formula that it is when `--param` sets any.
    pub(super) const fn parameters(mut self, defaults: &'static [&'static str], formula: &'static str) -> Self {
        self.parametrised = Some(Parametrised { defaults, formula });
        self
    }

    /// Gives it another plain reference in f32, since its own takes a shortcut that holds only for narrower formats.
    pub(super) const fn in_f32(mut self, plain: PlainPair) -> Self {
        let Method::Binary { in_f32, .. } = &mut self.reference else { panic!("the op must have two operands") };
        *in_f32 = plain;
        self
    }
}
