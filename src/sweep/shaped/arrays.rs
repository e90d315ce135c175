//! A subject whose arrays have shapes of their own, and the arrays that it is given.

use crate::float::Bits;
use crate::reference::{Signature, Variable, poison};
use crate::sweep::PerSubject;
use crate::sweep::arrays::{Arguments, Guarded, Overrun, with_element};
use crate::{Error, Result};

/// The most bytes that the arrays of one call have together, without their guards.
pub const MOST_CALL_BYTES: usize = 12 << 20;

/// The shape of one call.
pub struct Shape {
    /// The value of each of [`ShapedFunction::counts`](crate::reference::ShapedFunction::counts).
    pub counts: Vec<usize>,
    /// The dimensions of each of [`Signature::arrays`], with the contiguous one last.
    pub arrays: Vec<Vec<usize>>,
}

impl Shape {
    pub fn elements(&self, array: usize) -> usize {
        self.arrays[array].iter().product()
    }

    /// The bytes of all its arrays.
    pub fn bytes(&self, signature: Signature) -> usize {
        signature.arrays().iter().enumerate().map(|(array, own)| self.elements(array) * own.bytes()).sum()
    }

    pub fn check_fits(&self, signature: Signature) -> Result<()> {
        let too_large =
            || Error::Usage(format!("the arrays take over the {} MiB that a call may have", MOST_CALL_BYTES >> 20));
        (self.bytes(signature) <= MOST_CALL_BYTES).then_some(()).ok_or_else(too_large)
    }
}

pub trait ShapedSubject: Send + Sync {
    /// Calls it once. Several threads may do this at once.
    fn call(&self, arguments: &mut Arguments, shape: &Shape) -> Result<()>;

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

pub type Subjects<'a> = PerSubject<&'a dyn ShapedSubject>;

/// The arrays of one call, in the order of [`Signature::arrays`].
pub struct ShapedArrays {
    pub variables: Vec<Variable>,
    operands: usize,
    pub arguments: Arguments,
}

impl ShapedArrays {
    pub fn new(signature: Signature) -> Self {
        let variables = signature.arrays();
        let arguments = Arguments { arrays: variables.iter().map(|_| Guarded::default()).collect(), length: 0 };
        Self { variables, operands: signature.arity as usize, arguments }
    }

    /// Makes room for the operands, and marks each result as unwritten.
    pub fn reset(&mut self, shape: &Shape) {
        for (place, (array, variable)) in self.arguments.arrays.iter_mut().zip(&self.variables).enumerate() {
            // Each array's guards differ from the others', so that copying one does not restore another. Half of
            // their elements are huge in any float, so a read past an end shows too.
            array.reset(shape.elements(place) * variable.bytes(), 0, 0x78 + place as u8);
            if place >= self.operands {
                let fill = poison(variable.format).into();
                with_element!(variable.bytes(), |Element| array.elements_mut().fill(Element::truncate(fill)));
            }
        }
    }

    /// The bits of one element.
    #[inline(always)]
    pub fn get(&self, array: usize, index: usize) -> u64 {
        let elements = &self.arguments.arrays[array];
        with_element!(self.variables[array].bytes(), |Element| Into::<u64>::into(elements.elements::<Element>()[index]))
    }

    /// The ends at which the subject wrote outside any array.
    pub fn overrun(&self) -> Overrun {
        self.arguments.arrays.iter().map(Guarded::overrun).fold(Overrun::default(), Overrun::or)
    }
}

impl Subjects<'_> {
    /// The arrays of each subject after one call, whose operands `fill` writes. It uses the `spare` ones if there are any.
    pub fn called(
        self,
        signature: Signature,
        spare: Option<PerSubject<ShapedArrays>>,
        shape: &Shape,
        mut fill: impl FnMut(&mut ShapedArrays),
    ) -> Result<PerSubject<ShapedArrays>> {
        let mut slot = spare.unwrap_or_else(|| self.map(|_| ShapedArrays::new(signature)));
        for (subject, arrays) in self.iter().zip(slot.iter_mut()) {
            arrays.reset(shape);
            fill(arrays);
            subject.call(&mut arrays.arguments, shape)?;
        }
        Ok(slot)
    }
}
