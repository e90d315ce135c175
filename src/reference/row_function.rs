//! A formula of whole rows on given formats, and the results that it may have when it is worked out in a compute type.

use std::fmt;

use super::computation::least_normal;
use super::formula::graph::{Extent, Node, RowOp};
use super::formula::{Backward, Flush, Formula, Grouped, Reduced, Roundoff, RowSteps, RowValues};
use super::shaped::{check_formats, refuse};
use super::{
    ComputeType, Declared, Interface, MOST_OPERANDS, OperandBits, Possible, ShapedDefinition, ShapedFunction, Signature,
};
use crate::float::Rounding;
use crate::{Error, Result};

/// What a backward pass calls its incoming gradient, which is its last operand.
const INCOMING: &str = "dy";
const COUNTS: &[&str] = &["rows", "n"];

/// One result of a [`ShapedDefinition`].
pub struct RowFunction {
    pub definition: ShapedDefinition,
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

impl ShapedDefinition {
    /// A function of rows for each result.
    pub fn row_functions(&self) -> Result<Vec<RowFunction>> {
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
        self.check_names(&operands, COUNTS)?;
        let mut extents = self.extents_of(&operands)?;
        if !extents.contains(&Extent::PerElement) {
            return refuse("--per-column must leave one operand that has a value for each element");
        }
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
        Ok(RowFunction { definition: self.clone(), signature, extents, gradient, rounding: self.rounding(to), steps })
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

impl RowFunction {
    pub fn shaped(&self) -> ShapedFunction {
        let usual = ShapedFunction::new(&self.definition, self.signature, COUNTS);
        ShapedFunction { title: self.to_string(), gradient: self.gradient, ..usual }
    }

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
