//! A subject that is native code in this process, and is called on arrays of raw bits.
//!
//! `I` is the unsigned type of its operands, and `O` that of its results.

use std::ops::Range;

use super::{ArrayFunction, Called, Geometry, Guarded, LaidOut, Layout, Overrun};
use crate::Result;
use crate::float::Bits;
use crate::reference::Function;
use crate::sweep::{Domain, Results, Slot, Source};

/// Must divide 65,536, so that only the last of several operands changes within a block.
const BLOCK_LEN: usize = 1 << 14;

/// The arguments of one call. The operands that the op has, and the output, are all of one length.
#[derive(Default)]
pub struct Arguments<I, O> {
    pub operands: [Guarded<I>; 3],
    pub out: Guarded<O>,
}

pub struct Native<'a, I, O> {
    function: Function,
    code_hash: String,
    call: Box<Call<'a, I, O>>,
}

type Call<'a, I, O> = dyn Fn(&mut Arguments<I, O>) + Send + Sync + 'a;

impl<'a, I: Bits, O: Bits> Native<'a, I, O> {
    pub fn new(function: Function, code_hash: String, call: impl Fn(&mut Arguments<I, O>) + Send + Sync + 'a) -> Self {
        Self { function, code_hash, call: Box::new(call) }
    }

    /// `layouts` are for code that has a loop of its own, which they can find faults in.
    pub fn into_source(self, layouts: Option<Vec<Layout>>) -> Box<dyn Source + 'a> {
        let Some(layouts) = layouts else { return Box::new(self) };
        let function = self.function;
        Box::new(LaidOut::<dyn ArrayFunction> { subject: Box::new(self), function, layouts, row_length: 1 })
    }
}

impl<I: Bits, O: Bits> Source for Native<'_, I, O> {
    fn code_hash(&self) -> String {
        self.code_hash.clone()
    }

    fn block_len(&self) -> usize {
        BLOCK_LEN
    }

    fn slot(&self, _: &Domain) -> Result<Box<dyn Slot + '_>> {
        let arguments = Arguments::default();
        Ok(Box::new(NativeSlot { native: self, arguments, widened: Vec::new(), overran: Vec::new() }))
    }
}

impl<I: Bits, O: Bits> ArrayFunction for Native<'_, I, O> {
    fn call(&self, inputs: &[u64], geometry: Geometry, _: &str, fill: u32) -> Result<Called> {
        let Geometry { length, offsets, out_offset, .. } = geometry;
        let arity = self.function.op.arity() as usize;
        let mut arguments = Arguments::default();
        let mut called = Called { results: Vec::with_capacity(inputs.len()), overruns: Vec::new() };
        for inputs in inputs.chunks(length) {
            for (which, operand) in arguments.operands.iter_mut().enumerate().take(arity) {
                let elements = operand.reset(length, offsets[which], I::truncate(fill.into()));
                for (element, &input) in elements.iter_mut().zip(inputs) {
                    *element = I::truncate(self.function.operands(input)[which]);
                }
            }
            arguments.out.reset(length, out_offset, O::truncate(fill.into()));
            (self.call)(&mut arguments);
            called.results.extend(arguments.out.elements().iter().map(|&bits| bits.into() as u32));
            let of_operands = arguments.operands[..arity].iter().map(Guarded::overrun);
            called.overruns.push(of_operands.fold(arguments.out.overrun(), Overrun::or));
        }
        Ok(called)
    }
}

struct NativeSlot<'a, I, O> {
    native: &'a Native<'a, I, O>,
    arguments: Arguments<I, O>,
    /// Results of one byte, in the cells that the engine reads.
    widened: Vec<u16>,
    overran: Vec<u64>,
}

impl<I: Bits, O: Bits> NativeSlot<'_, I, O> {
    /// Calls the function on a block, into an output that is filled with the low bits of `fill`.
    fn call(&mut self, inputs: &Range<u64>, fill: u32) -> &[O] {
        let function = self.native.function;
        let arity = function.op.arity() as usize;
        let len = (inputs.end - inputs.start) as usize;
        let first = function.operands(inputs.start);
        // The operands are written afresh for each call, since a function may overwrite them.
        for (which, operand) in self.arguments.operands.iter_mut().enumerate().take(arity) {
            let elements = operand.reset(len, 0, I::truncate(first[which])).iter_mut().zip(inputs.clone());
            match function.format.bits {
                16 | 32 if which + 1 < arity => {}
                16 | 32 if !function.numbering().has_sampled_operands() => {
                    elements.for_each(|(element, input)| *element = I::truncate(input))
                }
                _ => elements.for_each(|(element, input)| *element = I::truncate(function.operands(input)[which])),
            }
        }
        self.arguments.out.reset(len, 0, O::truncate(fill.into()));
        (self.native.call)(&mut self.arguments);
        self.overran.extend(self.arguments.out.overrun().inputs(inputs));
        self.arguments.out.elements()
    }

    /// Every byte is some input's right result, so one that equals the fill is asked for again over another.
    /// One that follows the fill both times was never written, and its cell gets `unwritten`.
    fn call_for_bytes(&mut self, inputs: &Range<u64>, unwritten: u16) {
        const FILL: u8 = 0x1a;
        let mut cells = std::mem::take(&mut self.widened);
        let first: &[u8] = bytemuck::cast_slice(self.call(inputs, FILL.into()));
        cells.clear();
        cells.extend(first.iter().copied().map(u16::from));
        if first.contains(&FILL) {
            let second: &[u8] = bytemuck::cast_slice(self.call(inputs, (!FILL).into()));
            for (cell, &byte) in cells.iter_mut().zip(second) {
                *cell = if (*cell == u16::from(FILL)) & (byte == !FILL) { unwritten } else { *cell };
            }
        }
        self.widened = cells;
    }
}

impl<I: Bits, O: Bits> Slot for NativeSlot<'_, I, O> {
    fn finish(&mut self, inputs: &Range<u64>, fill: u32) -> Result<Results<'_>> {
        self.overran.clear();
        let results = if size_of::<O>() == 1 {
            self.call_for_bytes(inputs, fill as u16);
            Results::of(&self.widened)
        } else {
            self.call(inputs, fill);
            Results::of(self.arguments.out.elements())
        };
        Ok(Results { overran: &self.overran, ..results })
    }
}
