//! A subject that is called from this process, on arrays of raw bits that the host fills.

use std::ops::Range;

use super::{ArrayFunction, Called, Geometry, Guarded, LaidOut, Layout, Overrun};
use crate::Result;
use crate::float::Bits;
use crate::reference::{Function, Numbering, Variable};
use crate::sweep::{Domain, Results, Slot, Source};

/// Must divide 65,536, so that only the last of several operands changes within a block.
const BLOCK_LEN: usize = 1 << 14;

/// Runs an expression with `$Element` as the unsigned type of so many bytes.
macro_rules! with_element {
    ($bytes:expr, |$Element:ident| $work:expr) => {
        match $bytes {
            1 => with_element!(@ $Element = u8, $work),
            2 => with_element!(@ $Element = u16, $work),
            4 => with_element!(@ $Element = u32, $work),
            _ => with_element!(@ $Element = u64, $work),
        }
    };
    (@ $Element:ident = $type:ty, $work:expr) => {{
        type $Element = $type;
        $work
    }};
}
pub(crate) use with_element;

/// Fills the bytes of an aligned array with the operand in this place of each input.
pub fn fill_operand(numbering: Numbering, place: usize, inputs: &[u64], array: &mut [u8]) {
    with_element!(numbering.signature.format(place).storage_bits() / 8, |Element| {
        numbering.fill_operand::<Element>(place, inputs, bytemuck::cast_slice_mut(array))
    });
}

impl Called {
    /// Adds the results in an aligned array, whose elements have this size.
    pub fn extend(&mut self, array: &[u8], element_bytes: usize) {
        with_element!(element_bytes, |Element| {
            let elements: &[Element] = bytemuck::cast_slice(array);
            self.results.extend(elements.iter().map(|&bits| Into::<u64>::into(bits) as u32));
        });
    }
}

/// The arguments of one call.
pub struct Arguments {
    /// Those of [`Signature::arrays`](crate::reference::Signature::arrays): the operands, and then the results.
    pub arrays: Vec<Guarded>,
    /// The elements of each, or of each of its rows.
    pub length: usize,
}

pub struct Native<'a> {
    function: Function,
    /// What each array holds.
    arrays: Vec<Variable>,
    code_hash: String,
    call: Box<Call<'a>>,
}

/// It also takes the name of the layout, to use in an error.
type Call<'a> = dyn Fn(&mut Arguments, &str) -> Result<()> + Send + Sync + 'a;

impl<'a> Native<'a> {
    pub fn new(function: Function, code_hash: String, call: impl Fn(&mut Arguments) + Send + Sync + 'a) -> Self {
        Self::fallible(function, code_hash, move |arguments, _| {
            call(arguments);
            Ok(())
        })
    }

    pub fn fallible(
        function: Function,
        code_hash: String,
        call: impl Fn(&mut Arguments, &str) -> Result<()> + Send + Sync + 'a,
    ) -> Self {
        Self { function, arrays: function.signature().arrays(), code_hash, call: Box::new(call) }
    }

    /// `layouts` are for code that has a loop of its own, which they can find faults in.
    pub fn into_source(self, layouts: Option<Vec<Layout>>) -> Box<dyn Source + 'a> {
        let function = self.function;
        let layouts = layouts.or_else(|| (!function.signature().is_simple()).then(Layout::only_whole));
        let Some(layouts) = layouts else { return Box::new(self) };
        Box::new(LaidOut::<dyn ArrayFunction>::new(Box::new(self), function, layouts, 1))
    }

    fn no_arguments(&self) -> Arguments {
        Arguments { arrays: self.arrays.iter().map(|_| Guarded::default()).collect(), length: 0 }
    }

    /// Makes room for the operands, and fills the results with the low bits of `fill`.
    fn reset(&self, arguments: &mut Arguments, geometry: Geometry, fill: u32) {
        arguments.length = geometry.length;
        for (place, (array, variable)) in arguments.arrays.iter_mut().zip(&self.arrays).enumerate() {
            let is_operand = place < self.function.op.arity() as usize;
            let offset = if is_operand { geometry.offsets[place] } else { geometry.out_offset };
            // Each array's guards differ from the others', so that copying one does not restore another.
            let guard = (fill as u8).wrapping_add(place as u8);
            array.reset(geometry.length * variable.bytes(), offset * variable.bytes(), guard);
            if !is_operand {
                with_element!(variable.bytes(), |Element| array.elements_mut().fill(Element::truncate(fill.into())));
            }
        }
    }
}

impl Source for Native<'_> {
    fn code_hash(&self) -> String {
        self.code_hash.clone()
    }

    fn block_len(&self) -> usize {
        BLOCK_LEN
    }

    fn slot(&self, _: &Domain) -> Result<Box<dyn Slot + '_>> {
        Ok(Box::new(NativeSlot {
            native: self,
            arguments: self.no_arguments(),
            widened: Vec::new(),
            overran: Vec::new(),
        }))
    }
}

impl ArrayFunction for Native<'_> {
    fn call(&self, inputs: &[u64], geometry: Geometry, layout: &str, fill: u32) -> Result<Vec<Called>> {
        let numbering = self.function.numbering();
        let result_arrays = numbering.signature.result_arrays();
        let mut arguments = self.no_arguments();
        let mut all = vec![Called::default(); result_arrays.len()];
        for inputs in inputs.chunks(geometry.length) {
            self.reset(&mut arguments, geometry, fill);
            for place in numbering.signature.places() {
                fill_operand(numbering, place, inputs, arguments.arrays[place].elements_mut());
            }
            (self.call)(&mut arguments, layout)?;
            let overruns = || arguments.arrays.iter().map(Guarded::overrun);
            let of_operands = overruns().take(numbering.signature.arity as usize).fold(Overrun::default(), Overrun::or);
            for (called, &place) in all.iter_mut().zip(&result_arrays) {
                let array = &arguments.arrays[place];
                called.extend(array.elements(), self.arrays[place].bytes());
                called.overruns.push(of_operands.or(array.overrun()));
            }
        }
        Ok(all)
    }
}

/// The slot of a simple signature, whose last array is its one result.
struct NativeSlot<'a> {
    native: &'a Native<'a>,
    arguments: Arguments,
    /// Results of one byte, in the cells that the engine reads.
    widened: Vec<u16>,
    overran: Vec<u64>,
}

impl NativeSlot<'_> {
    fn out(&self) -> &Guarded {
        &self.arguments.arrays[self.arguments.arrays.len() - 1]
    }

    /// Calls the function on a block, into an output that is filled with the low bits of `fill`.
    fn call(&mut self, inputs: &Range<u64>, fill: u32) -> Result<&[u8]> {
        let function = self.native.function;
        self.native.reset(&mut self.arguments, Geometry::contiguous((inputs.end - inputs.start) as usize), fill);
        // The operands are written afresh for each call, since a function may overwrite them.
        for place in function.signature().places() {
            let array = &mut self.arguments.arrays[place];
            with_element!(function.operand_bytes(), |Element| {
                fill_from_block::<Element>(function, place, inputs, array.elements_mut())
            });
        }
        (self.native.call)(&mut self.arguments, "whole")?;
        self.overran.extend(self.out().overrun().inputs(inputs));
        Ok(self.out().elements())
    }

    /// Every byte is some input's right result, so one that equals the fill is asked for again over another.
    /// One that follows the fill both times was never written, and its cell gets `unwritten`.
    fn call_for_bytes(&mut self, inputs: &Range<u64>, unwritten: u16) -> Result<()> {
        const FILL: u8 = 0x1a;
        let mut cells = std::mem::take(&mut self.widened);
        let first = self.call(inputs, FILL.into())?;
        cells.clear();
        cells.extend(first.iter().copied().map(u16::from));
        if first.contains(&FILL) {
            for (cell, &byte) in cells.iter_mut().zip(self.call(inputs, (!FILL).into())?) {
                *cell = if (*cell == u16::from(FILL)) & (byte == !FILL) { unwritten } else { *cell };
            }
        }
        self.widened = cells;
        Ok(())
    }
}

/// Fills an array with the operand in this place of each input of a block.
fn fill_from_block<Element: Bits>(function: Function, place: usize, inputs: &Range<u64>, array: &mut [Element]) {
    if matches!(function.format.bits, 16 | 32) && place < function.signature().last() {
        return array.fill(Element::truncate(function.operands(inputs.start)[place]));
    }
    let elements = array.iter_mut().zip(inputs.clone());
    match function.format.bits {
        16 | 32 if !function.numbering().has_sampled_operands() => {
            elements.for_each(|(element, input)| *element = Element::truncate(input))
        }
        _ => elements.for_each(|(element, input)| *element = Element::truncate(function.operands(input)[place])),
    }
}

impl Slot for NativeSlot<'_> {
    fn finish(&mut self, inputs: &Range<u64>, fill: u32) -> Result<Results<'_>> {
        self.overran.clear();
        let results = if self.native.function.to.storage_bits() == 8 {
            self.call_for_bytes(inputs, fill as u16)?;
            Results::of(&self.widened)
        } else {
            self.call(inputs, fill)?;
            Results::of(self.out().elements::<u8>())
        };
        Ok(Results { overran: &self.overran, ..results })
    }
}
