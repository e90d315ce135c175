//! What functions of rows, matrix products and attention have in common. Their arrays have shapes of their own, so
//! they are called *shaped*.

use std::fmt;

use super::{Declared, Extent, Interface, Numbering, Parameters, Signature, Variable};
use crate::float::{Format, Rounding};
use crate::{Error, Result};

/// What the user says of a function whose arrays have shapes of their own.
#[derive(Clone)]
pub struct ShapedDefinition {
    /// It is the name of an op, unless there is a formula.
    pub name: String,
    pub formula: Option<String>,
    /// The format of the operands that have none.
    pub format: Format,
    /// It is empty if they are `a`, `b` and `c`.
    pub operands: Vec<Declared>,
    /// The names of the operands that have one value for each column.
    pub per_column: Vec<String>,
    /// It is empty if they have the default names.
    pub results: Vec<Declared>,
    /// The format of the results that have none.
    pub target: Option<Format>,
    pub saturate: bool,
    pub parameters: Parameters,
    /// The name of the operand that it is differentiated by.
    pub gradient: Option<String>,
}

/// What a subject must know of the function that it computes.
#[derive(Clone)]
pub struct ShapedFunction {
    pub definition: ShapedDefinition,
    /// The op with its format, such as `softmax f16`.
    pub title: String,
    pub signature: Signature,
    /// The place of the operand that it is differentiated by.
    pub gradient: Option<usize>,
    /// The names of the integers that give a call's shape, in the order in which compiled code gets them. One is `n`.
    pub counts: &'static [&'static str],
    /// The scalars that a subject gets, which may be more than the user has given.
    pub parameters: Parameters,
}

pub(super) fn refuse<T>(cause: impl Into<String>) -> Result<T> {
    Err(Error::Usage(cause.into()))
}

impl ShapedDefinition {
    pub fn rounding(&self, to: Format) -> Rounding {
        Rounding { saturate: self.saturate && to.is_small(), ..Rounding::default() }
    }

    /// Refuses a name that would stand for two things in a launcher.
    pub(super) fn check_names(&self, operands: &[Declared], counts: &[&str]) -> Result<()> {
        let is_scalar = |name: &str| counts.contains(&name) || self.parameters.has(name);
        match operands.iter().chain(&self.results).find(|own| is_scalar(&own.name)) {
            Some(own) => refuse(format!("`{}` is a scalar, so it cannot name an operand or a result too", own.name)),
            None => Ok(()),
        }
    }

    /// With the default names, `x` is `a`.
    pub(super) fn place_of(&self, name: &str, operands: &[Declared]) -> Result<usize> {
        let name = if self.operands.is_empty() && name == "x" { "a" } else { name };
        let names = || operands.iter().map(|own| own.name.as_str());
        names().position(|own| own == name).ok_or_else(|| Error::unknown("operand", name, names()))
    }

    pub(super) fn extents_of(&self, operands: &[Declared]) -> Result<Vec<Extent>> {
        let mut extents = vec![Extent::PerElement; operands.len()];
        for name in &self.per_column {
            extents[self.place_of(name, operands)?] = Extent::PerColumn;
        }
        Ok(extents)
    }

    /// It is empty for one result that has no name.
    pub(super) fn results_of(&self, operands: &[Declared], count: usize) -> Result<Vec<Declared>> {
        let by_default = (0..count).map(|place| Declared { name: format!("out{place}"), format: None });
        let listed = if self.results.is_empty() && count > 1 { by_default.collect() } else { self.results.clone() };
        listed.iter().map(|result| result.as_result(operands, self.target.unwrap_or(self.format))).collect()
    }
}

pub(super) fn check_formats(signature: Signature) -> Result<()> {
    let unfit = |own: &Variable| !own.format.is_operand() || own.format.is_scale();
    match signature.arrays().into_iter().find(unfit) {
        Some(own) => {
            refuse(format!("`{own}` cannot be part of a row, which takes floats and integers of 8, 16 or 32 bits"))
        }
        None => Ok(()),
    }
}

impl ShapedFunction {
    pub(super) fn new(definition: &ShapedDefinition, signature: Signature, counts: &'static [&'static str]) -> Self {
        Self {
            title: format!("{} {}", definition.name, definition.format.name),
            parameters: definition.parameters.clone(),
            definition: definition.clone(),
            signature,
            gradient: None,
            counts,
        }
    }

    pub fn rounding(&self) -> Rounding {
        self.definition.rounding(self.signature.result)
    }

    /// The place in [`Signature::arrays`] of the result that it is.
    pub fn result_array(&self) -> usize {
        self.signature.result_arrays()[self.signature.interface.result]
    }

    /// What a report has in place of its operands: these two values, and a length.
    pub fn reported(&self, values: [Variable; 2]) -> Result<Numbering> {
        let signature = self.signature;
        let operands = Declared::list("the report", &format!("{},length:u32", Variable::text(&values)))?;
        let results = signature.interface.results.iter().map(|&own| own.into()).collect::<Vec<Declared>>();
        let interface = Interface::new(&operands, &results, signature.interface.result)?;
        Ok(Numbering::in_order(Signature { arity: operands.len() as u32, interface, ..signature }))
    }
}

impl fmt::Display for ShapedFunction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.title)
    }
}
