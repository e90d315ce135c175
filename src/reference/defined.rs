//! Ops that a formula defines: the user's own, some rows of the catalogue, and every gradient.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, OnceLock, PoisonError};

use super::formula::generated::{Generated, Lacking};
use super::formula::{Derivative, Formula, Goal, OneSided, Reading, Rounded, Steps};
use super::simd::LANES;
use super::{Function, Interface, Level, Method, OPERAND_NAMES, Op, OperandBits, Prediction, Truth};
use crate::float::{Bits, F32, FORMATS, Format};
use crate::{Error, Result};

/// The text of a formula, and what has been worked out of it so far.
pub struct Definition {
    recipe: Recipe<&'static str>,
    /// There is one for each row of [`FORMATS`] as the operands' format, and each as the result's.
    prepared: ByFormat<ByFormat<Prepared>>,
}

type ByFormat<T> = [OnceLock<Box<T>>; FORMATS.len()];

/// All that decides what a defined op means.
#[derive(Clone, Copy)]
struct Recipe<Text> {
    /// It is empty for an opaque op.
    text: Text,
    arity: u32,
    origin: Origin,
    /// The place of the operand that it is differentiated by.
    by: Option<usize>,
    interface: &'static Interface,
}

/// Where a formula's text comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Origin {
    /// The op's name says what it is.
    Name,
    /// It is an op of the catalogue, at some values of its parameters.
    Parameters,
    /// The user wrote it. Only such a text has the names of the interface, where the others have `a`, `b` and `c`.
    User,
}

/// A definition on one pair of formats.
pub(super) struct Prepared {
    /// Of a gradient, it is the derivative from the right.
    pub own: Rounded,
    /// The derivative from the left, if that can differ.
    pub left: Option<Rounded>,
    chooses_between_zeros: bool,
    for_gpu: OnceLock<std::result::Result<ForGpu, Lacking>>,
}

/// A definition on one pair of formats, as the GPU encloses it.
pub struct ForGpu {
    /// It has the struct `Formula`, and `FromLeft` too if there may be kinks.
    pub code: Generated,
    pub has_kinks: bool,
    pub chooses_between_zeros: bool,
}

impl Op {
    /// The op that a formula defines.
    pub fn defined(name: &str, text: &str) -> Result<&'static Self> {
        Self::of_text(name, text, Origin::User, Interface::UNNAMED)
    }

    pub(super) fn of_text(
        name: &str,
        text: &str,
        origin: Origin,
        interface: &'static Interface,
    ) -> Result<&'static Self> {
        let arity = if interface.operands.is_empty() { arity_of(text) } else { interface.operands.len() as u32 };
        Self::of_recipe(name, Recipe { text: text.into(), arity, origin, by: None, interface })
    }

    /// An op of which only the name and the arity are known, so that only another subject can be its reference.
    pub fn opaque(name: &str, arity: u32, interface: &'static Interface) -> Result<&'static Self> {
        Self::of_recipe(name, Recipe { text: String::new(), arity, origin: Origin::Name, by: None, interface })
    }

    /// An op of the catalogue, with these names and formats. It is then a formula.
    pub fn with_interface(&'static self, interface: &'static Interface) -> Result<&'static Self> {
        let arity = self.arity() as usize;
        let refusal = match interface.operands.len() {
            _ if interface == Interface::UNNAMED => return Ok(self),
            _ if self.predicate || self.converts() => "takes neither --operands nor --results".into(),
            _ if interface.results.len() > 1 => "has one result, and --results names more".into(),
            count if count != 0 && count != arity => format!("has {arity} operand(s), and --operands names {count}"),
            _ => {
                let Recipe { text, origin, .. } = self.recipe();
                return Self::of_text(self.name, &text, origin, interface);
            }
        };
        Err(Error::Usage(format!("{} {refusal}; write it as a formula, with --define", self.name)))
    }

    /// Whether it is an op of the catalogue that has been given parameters.
    pub fn has_parameters(&self) -> bool {
        self.formula().is_some_and(|definition| definition.recipe.origin == Origin::Parameters)
    }

    pub fn is_opaque(&self) -> bool {
        self.formula().is_some_and(|definition| definition.text().is_empty())
    }

    /// The same op as a formula, whose result may have any format.
    pub fn as_formula(&'static self) -> Result<&'static Self> {
        match self.formula() {
            Some(_) => Ok(self),
            None => Self::of_text(self.name, &self.call(), Origin::Name, Interface::UNNAMED),
        }
    }

    /// The steps of its formula, as that is written. It must not be opaque or a gradient.
    pub(super) fn steps(&self) -> &Steps {
        self.steps.get_or_init(|| {
            let mut recipe = self.recipe();
            match self.formula() {
                Some(definition) => recipe.text = definition.text().into(),
                None if self.converts() => recipe.text = OPERAND_NAMES[0].into(),
                None => {}
            }
            let formula = Formula::as_written(&recipe.text, &recipe.reading()).expect("a definition has been checked");
            Steps::new(&formula, self.arity() as usize)
        })
    }

    /// The formula that calls it on its operands.
    fn call(&self) -> String {
        format!("{}({})", self.name, OPERAND_NAMES[..self.arity() as usize].join(", "))
    }

    /// It as a formula. An op whose name says what it is becomes a call of that name.
    fn recipe(&self) -> Recipe<String> {
        let (text, origin) = match self.formula().filter(|own| own.recipe.origin != Origin::Name || self.is_opaque()) {
            Some(definition) => (definition.text().into(), definition.recipe.origin),
            None => (self.call(), Origin::Name),
        };
        Recipe { text, arity: self.arity(), origin, by: None, interface: self.interface }
    }

    /// The op's derivative by the operand in this place. It has the op's name.
    pub fn gradient(&self, by: usize) -> Result<&'static Self> {
        if self.predicate || self.converts() {
            return Err(Error::Usage(format!("{} has no gradient", self.name)));
        }
        if by >= self.arity() as usize {
            return Err(Error::Usage(format!("{} has no operand {}", self.name, OPERAND_NAMES[by])));
        }
        Self::of_recipe(self.name, Recipe { by: Some(by), ..self.recipe() })
    }

    /// Like the catalogue's ops it lives as long as the process, so the same name and recipe always give the same op,
    /// and asking again costs no memory.
    fn of_recipe(name: &str, recipe: Recipe<String>) -> Result<&'static Self> {
        static DEFINED: Mutex<BTreeMap<String, &'static Op>> = Mutex::new(BTreeMap::new());

        // A panic cannot leave the map half changed, so a poisoned lock is as good as any.
        let mut defined = DEFINED.lock().unwrap_or_else(PoisonError::into_inner);
        let Recipe { ref text, arity, origin, by, interface } = recipe;
        let key = format!("{name:?} {text:?} {arity} {origin:?} {by:?} {interface:?}");
        if let Some(op) = defined.get(&key) {
            return Ok(op);
        }
        recipe.formula(F32, OneSided::Right)?;
        let recipe = Recipe { text: &*recipe.text.leak(), arity, origin, by, interface };
        let definition = Box::leak(Box::new(Definition { recipe, ..Definition::new("") }));
        let name = name.to_owned().leak();
        let op = Self { interface, ..Self::new(name, Prediction::NoGpu, Method::Defined(definition), None) };
        let op = Box::leak(Box::new(op));
        defined.insert(key, op);
        Ok(op)
    }

    /// Its definition, if it is a formula or a gradient.
    #[inline(always)]
    pub fn formula(&self) -> Option<&'static Definition> {
        match self.reference {
            Method::Defined(definition) => Some(definition),
            _ => None,
        }
    }

    /// The place of the operand that it is the derivative by, if it is a gradient.
    #[inline(always)]
    pub fn differentiated_by(&self) -> Option<usize> {
        self.formula()?.recipe.by
    }
}

impl<Text: AsRef<str>> Recipe<Text> {
    fn reading(&self) -> Reading {
        let operands = if self.origin == Origin::User { self.interface.operand_names() } else { Vec::new() };
        Reading { operands, result: self.interface.result }
    }

    fn formula(&self, format: Format, side: OneSided) -> Result<Formula> {
        let formula = match self.text.as_ref() {
            "" if self.origin == Origin::Name => Formula::unknown(format),
            text => Formula::parse_as(text, format, &self.reading())?,
        };
        match self.by {
            Some(by) => formula.differentiated(Derivative { by, side, trusts_nan: self.origin != Origin::User }),
            None => Ok(formula),
        }
    }
}

impl Definition {
    /// A row of the catalogue. `text` must parse.
    pub(super) const fn new(text: &'static str) -> Self {
        let recipe =
            Recipe { text, arity: arity_of(text), origin: Origin::Name, by: None, interface: Interface::UNNAMED };
        Self { recipe, prepared: [const { OnceLock::new() }; _] }
    }

    /// The formula as it was written.
    pub fn text(&self) -> &'static str {
        self.recipe.text
    }

    pub fn is_users(&self) -> bool {
        self.recipe.origin == Origin::User
    }

    #[inline(always)]
    pub fn arity(&self) -> u32 {
        self.recipe.arity
    }

    pub(super) fn prepared(&self, function: Function) -> &Prepared {
        let Function { format, to, .. } = function;
        // Numbers are quicker to compare than names.
        let shape =
            |format: Format| (format.bits, format.mantissa_bits(), format.min_exponent(), format.is_signed_integer());
        let row = |format: Format| FORMATS.iter().take_while(|&&other| shape(other) != shape(format)).count();
        self.prepared[row(format)].get_or_init(Box::default)[row(to)].get_or_init(|| {
            let Recipe { arity, origin, by, .. } = self.recipe;
            let formula = |side| self.recipe.formula(format, side).expect("a definition has been checked");
            let [left, right] = [OneSided::Left, OneSided::Right].map(formula);
            let goal = Goal { format: to, zero_has_sign: by.is_none() && to.is_float() };
            let rounded = |formula| Rounded::new(formula, function.signature(), goal);
            Box::new(Prepared {
                chooses_between_zeros: origin == Origin::User && arity == 1 || right.chooses_between_zeros(),
                left: (!left.is_same(&right)).then(|| rounded(left)),
                own: rounded(right),
                for_gpu: OnceLock::new(),
            })
        })
    }

    /// Fills the tables that every thread of a sweep needs, given the patterns of its last operand.
    pub fn prepare(&self, function: Function, patterns: &[Range<u64>]) {
        let Prepared { own, left, .. } = self.prepared(function);
        std::iter::once(own).chain(left).for_each(|rounded| rounded.prepare(function, patterns));
    }

    /// The formula as C++ for the GPU's judge, with the facts that `kernels/judge/formula/op.cuh` needs of it.
    pub fn for_gpu(&self, function: Function) -> &std::result::Result<ForGpu, Lacking> {
        let Prepared { own, left, chooses_between_zeros, for_gpu } = self.prepared(function);
        for_gpu.get_or_init(|| {
            let mut code = Generated::default();
            code.add("Formula", own, self.arity() as usize)?;
            if let Some(left) = left {
                code.add("FromLeft", left, self.arity() as usize)?;
            }
            Ok(ForGpu { code, has_kinks: left.is_some(), chooses_between_zeros: *chooses_between_zeros })
        })
    }

    /// What is known of the formula's value.
    pub(super) fn truth(&self, function: Function, operands: OperandBits) -> Truth {
        let Prepared { own, chooses_between_zeros, .. } = self.prepared(function);
        let Some(value) = own.value(operands) else { return Truth::UNKNOWN };
        // The greater of -0 and +0 may be either, and a formula has no way to say so.
        let either_zero = value == 0.0 && *chooses_between_zeros && function.may_take_either_zero(&operands);
        Truth { either_zero, ..Truth::exact(value) }
    }

    /// Fills in the results of the inputs from `first` on. Returns the positions of those that cannot be decided.
    pub fn fill<Cell: Bits>(&self, function: Function, level: Level, first: u64, results: &mut [Cell]) -> Vec<usize> {
        let own = &self.prepared(function).own;
        let Recipe { text, arity, origin, by, .. } = self.recipe;
        let is_row = origin == Origin::Name && by.is_none() && !text.is_empty();
        let has_shape = is_row && arity == 1 && function.is_single() && function.to == function.format;
        if has_shape && super::single::fill_formula(function, first, results, &|x| own.formula.estimate(x)) {
            return Vec::new();
        }
        own.fill(function, level, first, results)
    }

    /// See [`Function::fill_true_values`].
    pub(super) fn fill_true_values(&self, function: Function, first: u64, values: &mut [f64; LANES]) -> bool {
        self.prepared(function).own.fill_values(function, first, values)
    }
}

/// How many operands a formula takes, which the last of `a`, `b` and `c` that it names decides.
pub const fn arity_of(text: &str) -> u32 {
    const fn is_in_name(bytes: &[u8], at: usize) -> bool {
        at < bytes.len() && (bytes[at].is_ascii_alphanumeric() || bytes[at] == b'_')
    }
    let bytes = text.as_bytes();
    let mut arity = 1;
    let mut at = 0;
    while at < bytes.len() {
        let stands_alone = !is_in_name(bytes, at.wrapping_sub(1)) && !is_in_name(bytes, at + 1);
        match bytes[at] {
            b'b' if stands_alone => arity = 2,
            b'c' if stands_alone => return 3,
            _ => {}
        }
        at += 1;
    }
    arity
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_name_and_text_give_the_same_op() {
        let op = Op::defined("twice", "2 * x").unwrap();
        assert!(std::ptr::eq(op, Op::defined("twice", "2 * x").unwrap()));
        assert_eq!(Op::defined("double", "2 * x").unwrap().name, "double");
        assert!(!std::ptr::eq(op, Op::defined("twice", "x + x").unwrap()));
        assert!(!std::ptr::eq(op, op.gradient(0).unwrap()));
    }

    #[test]
    fn the_last_operand_that_is_named_decides_the_arity() {
        assert_eq!(["1", "cbrt(abs(bf16(x)))", "b", "sub(a,b)", "c*b"].map(arity_of), [1, 1, 2, 2, 3]);
    }
}
