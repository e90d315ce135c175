//! The one row that `ulpsweep eval` is asked for.

use super::patterns::Pattern;
use super::space::{Call, RowSpace};
use crate::reference::formula::Run;
use crate::reference::{Extent, OperandBits, Row, RowFunction};
use crate::sweep::shaped::{RowInput, describe_runs};
use crate::{Error, Result};

/// The row of a [`RowInput`].
pub struct Found<'a> {
    pub row: Row,
    pub pattern: Pattern,
    /// The call that has it, if it is one of the sweep's.
    pub call: Option<&'a Call>,
}

impl RowInput {
    pub fn find<'a>(&self, function: &RowFunction, space: &'a RowSpace) -> Result<Found<'a>> {
        match self {
            &Self::Numbered(input) => {
                let call = space.call_of(input).ok_or_else(|| Self::unknown(input))?;
                let mut rows = space.patterns.of(call);
                let made = rows.row((input - call.first_input) as usize);
                Ok(Found { row: made.row.clone(), pattern: made.pattern, call: Some(call) })
            }
            Self::Given(arrays) => Ok(Found { row: row_of(function, arrays)?, pattern: Pattern::Given, call: None }),
        }
    }
}

fn row_of(function: &RowFunction, arrays: &[Vec<u64>]) -> Result<Row> {
    let signature = function.signature;
    if arrays.len() != signature.arity as usize {
        let names = signature.interface.operand_names().join(", ");
        let form = "write each as one word, such as 1,2.5,0*14, where v*n is n copies of v";
        return Err(Error::Usage(format!("{function} takes a row for each of {names}, not {}; {form}", arrays.len())));
    }
    let length = arrays.iter().map(Vec::len).max().unwrap_or(0);
    let is_unfit = |&place: &usize| ![1, function.elements(place, 1, length)].contains(&arrays[place].len());
    if let Some(place) = signature.places().find(is_unfit) {
        let wanted = function.elements(place, 1, length);
        return Err(Error::Usage(format!(
            "`{}` has {} values, not {wanted}",
            signature.name(place),
            arrays[place].len()
        )));
    }
    let mut row = Row::default();
    for column in 0..length {
        let mut values = OperandBits::default();
        values.iter_mut().zip(arrays).for_each(|(bits, array)| *bits = array[column.min(array.len() - 1)]);
        match row.columns.runs.last_mut() {
            Some(run) if row.values[run.group] == values => run.columns.end += 1,
            _ => {
                row.columns.runs.push(Run { group: row.values.len(), columns: column..column + 1 });
                row.values.push(values);
            }
        }
    }
    row.columns.count(row.values.len());
    Ok(row)
}

impl Found<'_> {
    /// Its operands, as in `x = [1.0, 0.0*15]`.
    pub fn describe(&self, function: &RowFunction) -> String {
        let operand = |place: usize| {
            let format = function.signature.format(place);
            let elements = self
                .describe_elements(function.extents[place], |group, _| format.decimal(self.row.values[group][place]));
            format!("{} = {elements}", function.signature.name(place))
        };
        function.signature.places().map(operand).collect::<Vec<_>>().join(", ")
    }

    /// An array of this extent. `element` is given a group and one of its columns.
    pub fn describe_elements(&self, extent: Extent, element: impl Fn(usize, usize) -> String) -> String {
        let runs = &self.row.columns.runs;
        if extent == Extent::PerRow {
            return element(runs[0].group, 0);
        }
        let all: Vec<String> =
            runs.iter().flat_map(|run| run.columns.clone().map(|column| element(run.group, column))).collect();
        describe_runs(&all)
    }
}
