//! A subject that takes rows, and the arrays that it is given.

use crate::Result;
use crate::float::Bits;
use crate::reference::{Extent, Row, RowFunction, Variable, poison};
use crate::sweep::arrays::{Arguments, Guarded, Overrun, with_element};

/// The most bytes that the arrays of one call have together, without their guards.
pub const MOST_CALL_BYTES: usize = 12 << 20;

pub trait RowSubject: Send + Sync {
    /// Calls it once, on so many rows of the arguments' length. Several threads may do this at once.
    fn call(&self, arguments: &mut Arguments, rows: usize) -> Result<()>;

    /// A hash of the code that runs. It is empty if that is not known.
    fn code_hash(&self) -> String {
        String::new()
    }

    /// The packages that it runs on, each as its name, a space and its version.
    fn versions(&self) -> &[String] {
        &[]
    }

    /// The parameters that it has no keyword for.
    fn unread_parameters(&self) -> &[String] {
        &[]
    }
}

/// The arrays of one call, in the order of [`Signature::arrays`](crate::reference::Signature::arrays).
pub struct RowArrays<'a> {
    function: &'a RowFunction,
    variables: Vec<Variable>,
    pub arguments: Arguments,
}

impl<'a> RowArrays<'a> {
    pub fn new(function: &'a RowFunction) -> Self {
        let variables = function.signature.arrays();
        let arguments = Arguments { arrays: variables.iter().map(|_| Guarded::default()).collect(), length: 0 };
        Self { function, variables, arguments }
    }

    /// Makes room for the operands, and marks each result as unwritten.
    pub fn reset(&mut self, rows: usize, length: usize) {
        self.arguments.length = length;
        for (place, (array, variable)) in self.arguments.arrays.iter_mut().zip(&self.variables).enumerate() {
            // Each array's guards differ from the others', so that copying one does not restore another. Half of
            // their elements are huge in any float, so a read past an end shows too.
            array.reset(self.function.elements(place, rows, length) * variable.bytes(), 0, 0x78 + place as u8);
            if place >= self.function.signature.arity as usize {
                let fill = poison(variable.format).into();
                with_element!(variable.bytes(), |Element| array.elements_mut().fill(Element::truncate(fill)));
            }
        }
    }

    /// Puts a row's operands in this place among the rows.
    pub fn write(&mut self, index: usize, row: &Row) {
        let length = self.arguments.length;
        for place in self.function.signature.places() {
            let array = &mut self.arguments.arrays[place];
            with_element!(self.variables[place].bytes(), |Element| {
                let elements: &mut [Element] = array.elements_mut();
                let start = match self.function.extents[place] {
                    Extent::PerElement => index * length,
                    Extent::PerColumn if index == 0 => 0,
                    Extent::PerColumn => continue,
                    Extent::PerRow => {
                        elements[index] = Element::truncate(row.values[0][place]);
                        continue;
                    }
                };
                for run in &row.columns.runs {
                    elements[start..][run.columns.clone()].fill(Element::truncate(row.values[run.group][place]));
                }
            });
        }
    }

    /// The ends at which the subject wrote outside any array.
    pub fn overrun(&self) -> Overrun {
        self.arguments.arrays.iter().map(Guarded::overrun).fold(Overrun::default(), Overrun::or)
    }
}
