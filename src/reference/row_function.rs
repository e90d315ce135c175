//! A formula of whole rows on given formats, and the results that it may have when it is worked out in a compute type.

use std::fmt;

use super::computation::least_normal;
use super::formula::graph::{Extent, Node, RowOp};
use super::formula::{Backward, Flush, Formula, Grouped, Reduced, Roundoff, RowSteps, RowValues};
use super::{ComputeType, Declared, Interface, MOST_OPERANDS, OperandBits, Parameters, Possible, Signature, Variable};
use crate::float::{Format, Rounding};
use crate::{Error, Result};

/// What a backward pass calls its incoming gradient, which is its last operand.
const INCOMING: &str = "dy";

/// What the user says of a function of rows.
#[derive(Clone)]
pub struct RowDefinition {
    /// It is the name of a row op, unless there is a formula.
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

/// One result of a [`RowDefinition`].
pub struct RowFunction {
    pub definition: RowDefinition,
    /// That of a call of the subject. The operands of a backward pass end with its incoming gradient.
    pub signature: Signature,
    /// There is one for each of [`Signature::arrays`].
    pub extents: Vec<Extent>,
    /// The place of the operand that it is differentiated by.
    pub gradient: Option<usize>,
    pub rounding: Rounding,
    pub steps: RowSteps,
}

/// The operands of one row.
#[derive(Clone, Default)]
pub struct Row {
    pub columns: Grouped,
    /// The operands of each group of columns.
    pub values: Vec<OperandBits>,
}

fn refuse<T>(cause: impl Into<String>) -> Result<T> {
    Err(Error::Usage(cause.into()))
}

impl RowDefinition {
    /// A function for each result.
    pub fn functions(&self) -> Result<Vec<RowFunction>> {
        let text = self.text()?;
        let names: Vec<&str> = self.operands.iter().map(|own| own.name.as_str()).collect();
        // An error's column must count in the text that the user wrote.
        let count = Formula::of_rows(&text, &names, &self.parameters.names())?.1.len();
        if count > MOST_OPERANDS || !self.results.is_empty() && self.results.len() != count {
            let named = self.results.len();
            return refuse(format!(
                "the formula has {count} result(s), of at most {MOST_OPERANDS}; --results names {named}"
            ));
        }
        if self.gradient.is_some() && (count > 1 || !self.results.is_empty()) {
            return refuse("--grad needs one result, and takes no --results");
        }
        (0..count).map(|result| self.function(&(self.parameters.steps() + &text), &names, result)).collect()
    }

    fn text(&self) -> Result<String> {
        let unknown = || Error::unknown("row op", &self.name, super::ROW_OPS.iter().map(|op| op.name));
        let op = || RowOp::named(&self.name).ok_or_else(unknown);
        match (&self.formula, &self.operands[..]) {
            (Some(formula), _) => Ok(formula.clone()),
            (None, []) => Ok(format!("{}(x)", op()?.name)),
            (None, [only]) => Ok(format!("{}({})", op()?.name, only.name)),
            _ => refuse(format!(
                "{0} has one operand; for a weight, give a formula, as in --define '{0}(x) * w'",
                self.name
            )),
        }
    }

    fn function(&self, text: &str, names: &[&str], result: usize) -> Result<RowFunction> {
        let (mut graph, roots) = Formula::of_rows(text, names, &[])?;
        let is_named = |place: &usize| graph.nodes().any(|node| *node == Node::Operand(*place));
        let by_default = Declared::by_default((0..MOST_OPERANDS).rfind(is_named).unwrap_or(0) + 1);
        let listed = if names.is_empty() { &by_default } else { &self.operands };
        let mut operands: Vec<Declared> = listed.iter().map(|own| own.or_format(self.format)).collect();
        let mut extents = self.extents_of(&operands)?;
        let mut results = self.results_of(&operands, roots.len())?;
        let mut result_extents: Vec<Extent> = roots.iter().map(|&root| graph.extent(root)).collect();
        let mut to = results.get(result).and_then(|own| own.format).or(self.target).unwrap_or(self.format);
        let mut root = roots[result];

        let gradient =
            self.gradient.as_deref().map(|name| self.differentiated(name, &operands, &extents)).transpose()?;
        if let Some(by) = gradient {
            root = graph.backward(root, Backward { by, incoming: operands.len(), saved_in: to })?;
            operands.push(Declared { name: INCOMING.into(), format: Some(to) });
            extents.push(std::mem::replace(&mut result_extents[0], Extent::PerElement));
            to = operands[by].format.unwrap_or(to);
            results.clear();
        }
        if graph.has_too_many_row_values() {
            return refuse("the formula has too many calls of row ops");
        }

        let interface = Interface::new(&operands, &results, result)?;
        let signature = Signature { operand: self.format, result: to, arity: operands.len() as u32, interface };
        let steps = RowSteps::new(&Formula { graph, root }, &extents);
        for (place, extent) in signature.result_arrays().into_iter().zip(result_extents) {
            match extents.get(place) {
                None => extents.push(extent),
                Some(&own) if own == extent => {}
                Some(_) => {
                    return refuse(format!(
                        "the result `{}` has another shape than that operand",
                        signature.name(place)
                    ));
                }
            }
        }
        check_formats(signature)?;
        let rounding = Rounding { saturate: self.saturate && to.is_small(), ..Rounding::default() };
        Ok(RowFunction { definition: self.clone(), signature, extents, gradient, rounding, steps })
    }

    /// With the default names, `x` is `a`.
    fn place_of(&self, name: &str, operands: &[Declared]) -> Result<usize> {
        let name = if self.operands.is_empty() && name == "x" { "a" } else { name };
        let names = || operands.iter().map(|own| own.name.as_str());
        names().position(|own| own == name).ok_or_else(|| Error::unknown("operand", name, names()))
    }

    fn extents_of(&self, operands: &[Declared]) -> Result<Vec<Extent>> {
        let mut extents = vec![Extent::PerElement; operands.len()];
        for name in &self.per_column {
            extents[self.place_of(name, operands)?] = Extent::PerColumn;
        }
        if let Some(own) =
            operands.iter().chain(&self.results).find(|own| own.name == "rows" || self.parameters.has(&own.name))
        {
            return refuse(format!("`{}` is a scalar, so it cannot name an operand or a result too", own.name));
        }
        match extents.contains(&Extent::PerElement) {
            true => Ok(extents),
            false => refuse("--per-column must leave one operand that has a value for each element"),
        }
    }

    /// It is empty for one result that has no name.
    fn results_of(&self, operands: &[Declared], count: usize) -> Result<Vec<Declared>> {
        let by_default = (0..count).map(|place| Declared { name: format!("out{place}"), format: None });
        let listed = if self.results.is_empty() && count > 1 { by_default.collect() } else { self.results.clone() };
        listed.iter().map(|result| result.as_result(operands, self.target.unwrap_or(self.format))).collect()
    }

    fn differentiated(&self, name: &str, operands: &[Declared], extents: &[Extent]) -> Result<usize> {
        let place = self.place_of(name, operands)?;
        match () {
            _ if extents[place] == Extent::PerColumn => refuse(format!(
                "the gradient of `{name}` is a sum down each column, which a sweep of rows cannot judge"
            )),
            _ if operands[place].format.is_some_and(|own| !own.is_float())
                || self.target.is_some_and(|own| !own.is_float()) =>
            {
                refuse("an integer has no gradient")
            }
            _ if operands.len() == MOST_OPERANDS || operands.iter().any(|own| own.name == INCOMING) => {
                refuse(format!("--grad adds the operand `{INCOMING}`, so leave that name and one place free"))
            }
            _ => Ok(place),
        }
    }
}

fn check_formats(signature: Signature) -> Result<()> {
    let unfit = |own: &Variable| !own.format.is_operand() || own.format.is_scale();
    match signature.arrays().into_iter().find(unfit) {
        Some(own) => {
            refuse(format!("`{own}` cannot be part of a row, which takes floats and integers of 8, 16 or 32 bits"))
        }
        None => Ok(()),
    }
}

impl RowFunction {
    /// The place in [`Signature::arrays`] of the result that it is.
    pub fn result_array(&self) -> usize {
        self.signature.result_arrays()[self.signature.interface.result]
    }

    /// The place of the operand that takes every value, which is the first that has one for each element.
    pub fn swept_operand(&self) -> usize {
        self.extents.iter().position(|&extent| extent == Extent::PerElement).expect("that has been checked")
    }

    /// How many elements the array in this place has.
    pub fn elements(&self, array: usize, rows: usize, length: usize) -> usize {
        match self.extents[array] {
            Extent::PerElement => rows * length,
            Extent::PerRow => rows,
            Extent::PerColumn => length,
        }
    }
}

impl fmt::Display for RowFunction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let result = self.signature.interface.result_name().map(|name| format!("{name} of ")).unwrap_or_default();
        let gradient = self.gradient.map(|by| format!("d/d{} ", self.signature.name(by))).unwrap_or_default();
        write!(f, "{result}{gradient}{} {}", self.definition.name, self.definition.format.name)
    }
}

/// One thread's room for working a function out on rows.
pub struct RowComputation<'a> {
    function: &'a RowFunction,
    roundoff: Roundoff,
    flush: Flush,
    values: RowValues,
}

impl<'a> RowComputation<'a> {
    /// If it `flushes`, a subnormal operand, step or result may become zero.
    pub fn new(function: &'a RowFunction, compute_type: ComputeType, flushes: bool) -> Self {
        let flush = if flushes { Flush::Maybe } else { Flush::Never };
        Self { function, roundoff: Roundoff::new(compute_type, flushes), flush, values: RowValues::default() }
    }

    pub fn take(&mut self, row: &Row) {
        self.take_with(row, |reduced| reduced.possible);
    }

    /// As [`RowComputation::take`], in a kernel whose reductions have the values that `reduce` gives.
    pub fn take_with(&mut self, row: &Row, reduce: impl Fn(Reduced) -> Possible) {
        let Self { function, roundoff, flush, ref mut values } = *self;
        let operand = |group: usize, place: usize| {
            let format = function.signature.format(place);
            flush.apply(Possible::only(format.decode(row.values[group][place])), least_normal(format))
        };
        function.steps.take(roundoff, &row.columns, operand, reduce, values);
    }

    /// Whether the last row may overflow the compute type. Kernels then differ too much for any result to be wrong.
    pub fn may_overflow(&self) -> bool {
        self.values.may_overflow
    }

    /// The values that the last row's result may have in one column of this group, before they are rounded.
    #[inline(always)]
    pub fn possible(&self, group: usize, column: usize) -> Possible {
        let possible = self.values.result(group, column);
        match self.flush {
            Flush::Never => possible,
            flush => flush.apply(possible, least_normal(self.function.signature.result)),
        }
    }
}
