//! A C function on raw bits, from a shared library. `docs/subjects.md` has the signatures.

use std::mem::transmute;
use std::ops::{Not, Range};

use bytemuck::Pod;

use super::Options;
use super::arrays::{ArrayFunction, Called, LaidOut};
use super::guarded::{Guarded, Overrun};
use super::layout::{self, Geometry, Layout};
use crate::ops::Function;
use crate::shared_library::SharedLibrary;
use crate::sweep::{Results, Slot, Source};
use crate::{Error, Result};

/// Must divide 65,536, so that only the last of several 16-bit operands changes within a block.
const BLOCK_LEN: usize = 1 << 14;

pub struct Library {
    function: Function,
    library: SharedLibrary,
    address: usize,
    batch: bool,
    code_hash: String,
}

/// The unsigned type that holds a format's bits.
trait Bits: Pod + Default + PartialEq + Not<Output = Self> + Into<u64> {
    fn truncate(bits: u64) -> Self;
}

macro_rules! bits {
    ($($type:ty),+) => {$(
        impl Bits for $type {
            #[inline(always)]
            fn truncate(bits: u64) -> Self {
                bits as Self
            }
        }
    )+};
}
bits!(u8, u16, u32, u64);

/// Calls a method that is generic over the types of the operands and of the result.
macro_rules! with_types {
    ($library:ident.$method:ident$arguments:tt) => {
        match $library.function.to.bits {
            8 => with_types!($library.$method$arguments to u8),
            16 => with_types!($library.$method$arguments to u16),
            _ => with_types!($library.$method$arguments to u32),
        }
    };
    ($library:ident.$method:ident$arguments:tt to $result:ty) => {
        match $library.function.format.bits {
            8 => $library.$method::<u8, $result>$arguments,
            16 => $library.$method::<u16, $result>$arguments,
            32 => $library.$method::<u32, $result>$arguments,
            _ => $library.$method::<u64, $result>$arguments,
        }
    };
}

/// The arguments of one call.
#[derive(Default)]
struct Arrays<I, O> {
    operands: [Guarded<I>; 3],
    out: Guarded<O>,
}

impl Library {
    pub fn new(library: SharedLibrary, symbol: &str, batch: bool, function: Function) -> Result<Self> {
        Ok(Self { function, address: library.symbol(symbol)?, code_hash: library.hash(), library, batch })
    }

    /// Ends the code hash with a note of what it was built against.
    pub fn noting(self, note: &str) -> Self {
        Self { code_hash: format!("{}+{note}", self.code_hash), ..self }
    }

    /// For a batch function whose loop is the user's own.
    pub fn laid_out(self, options: &Options) -> Result<Box<dyn Source>> {
        let layouts = Layout::list(options.layouts.as_deref().unwrap_or(layout::DEFAULT))?;
        if layouts.iter().any(|layout| layout.strided) {
            return Err(Error::Usage("a batch function is told no stride; leave `strided` out of --layouts".into()));
        }
        Ok(Box::new(LaidOut { function: self.function, subject: self, layouts, row_length: 1 }))
    }

    fn slot_of<I: Bits, O: Bits>(&self) -> Box<dyn Slot + '_> {
        let arrays = Arrays::<I, O>::default();
        Box::new(LibrarySlot { library: self, arrays, inputs: 0..0, fill: 0, widened: Vec::new(), overran: Vec::new() })
    }

    fn call_each<I: Bits, O: Bits>(&self, inputs: &[u64], geometry: Geometry, fill: u32) -> Called {
        let Geometry { length, offsets, out_offset, .. } = geometry;
        let arity = self.function.op.arity() as usize;
        let mut arrays = Arrays::<I, O>::default();
        let mut called = Called { results: Vec::with_capacity(inputs.len()), overruns: Vec::new() };
        for inputs in inputs.chunks(length) {
            for (which, operand) in arrays.operands.iter_mut().enumerate().take(arity) {
                for (element, &input) in
                    operand.reset(length, offsets[which], I::truncate(fill.into())).iter_mut().zip(inputs)
                {
                    *element = I::truncate(self.function.operands(input)[which]);
                }
            }
            arrays.out.reset(length, out_offset, O::truncate(fill.into()));
            self.call_once(&mut arrays);
            called.results.extend(arrays.out.elements().iter().map(|&bits| bits.into() as u32));
            called
                .overruns
                .push(arrays.operands[..arity].iter().map(Guarded::overrun).fold(arrays.out.overrun(), Overrun::or));
        }
        called
    }

    fn call_once<I: Bits, O: Bits>(&self, Arrays { operands, out }: &mut Arrays<I, O>) {
        let arity = self.function.op.arity() as usize;
        let len = out.elements().len();
        assert!(operands[..arity].iter().all(|operand| operand.elements().len() == len));
        let [a, b, c] = operands.each_mut().map(|operand| operand.pointer().cast_const());
        let results = out.pointer();
        macro_rules! call {
            ($($operand:ident: $type:ty),+) => {
                if self.batch {
                    let function = transmute::<usize, extern "C" fn($(*const $type,)+ *mut O, usize)>(self.address);
                    function($($operand,)+ results, len)
                } else {
                    let function = transmute::<usize, extern "C" fn($($type),+) -> O>(self.address);
                    (0..len).for_each(|i| *results.add(i) = function($(*$operand.add(i)),+))
                }
            };
        }
        // SAFETY: all the arrays have one length, and the user named this function as one with the documented
        // signature. If it has another, it harms only this worker process, whose crash becomes an error row.
        self.library.enter(|| unsafe {
            match arity {
                1 => call!(a: I),
                2 => call!(a: I, b: I),
                _ => call!(a: I, b: I, c: I),
            }
        });
    }
}

impl Source for Library {
    fn code_hash(&self) -> String {
        self.code_hash.clone()
    }

    fn block_len(&self) -> usize {
        BLOCK_LEN
    }

    fn slot(&self) -> Result<Box<dyn Slot + '_>> {
        Ok(with_types!(self.slot_of()))
    }
}

impl ArrayFunction for Library {
    fn call(&self, inputs: &[u64], geometry: Geometry, _: &str, fill: u32) -> Result<Called> {
        Ok(with_types!(self.call_each(inputs, geometry, fill)))
    }
}

struct LibrarySlot<'a, I, O> {
    library: &'a Library,
    arrays: Arrays<I, O>,
    inputs: Range<u64>,
    fill: u16,
    /// Results of one byte, as words.
    widened: Vec<u16>,
    overran: Vec<u64>,
}

impl<I: Bits, O: Bits> LibrarySlot<'_, I, O> {
    /// Calls the function on the block, into an output that is filled with the low bits of `fill`.
    fn call(&mut self, fill: u64) -> &[O] {
        let function = self.library.function;
        let arity = function.op.arity() as usize;
        let len = (self.inputs.end - self.inputs.start) as usize;
        let first = function.operands(self.inputs.start);
        // They are written afresh for each call, since a function may overwrite them.
        for (which, operand) in self.arrays.operands.iter_mut().enumerate().take(arity) {
            let elements = operand.reset(len, 0, I::truncate(first[which])).iter_mut().zip(self.inputs.clone());
            match function.format.bits {
                16 if which + 1 < arity => {}
                16 | 32 => elements.for_each(|(element, input)| *element = I::truncate(input)),
                _ => elements.for_each(|(element, input)| *element = I::truncate(function.operands(input)[which])),
            }
        }
        self.arrays.out.reset(len, 0, O::truncate(fill));
        self.library.call_once(&mut self.arrays);
        self.overran.extend(self.arrays.out.overrun().inputs(&self.inputs));
        self.arrays.out.elements()
    }

    /// Every byte is some input's right result, so one that equals the fill is asked for again over another.
    /// One that follows the fill both times was never written, and is left so.
    fn call_for_bytes(&mut self) {
        let mut words = std::mem::take(&mut self.widened);
        words.clear();
        words.resize((self.inputs.end - self.inputs.start) as usize, self.fill);
        for fill in [0x1a, 0xe5] {
            let bytes: &[u8] = bytemuck::cast_slice(self.call(fill.into()));
            words
                .iter_mut()
                .zip(bytes)
                .for_each(|(word, &byte)| *word = if byte == fill { *word } else { byte.into() });
            if !bytes.contains(&fill) {
                break;
            }
        }
        self.widened = words;
    }
}

impl<I: Bits, O: Bits> Slot for LibrarySlot<'_, I, O> {
    fn start(&mut self, inputs: Range<u64>, fill: u16) -> Result<()> {
        self.inputs = inputs;
        self.fill = fill;
        Ok(())
    }

    fn finish(&mut self) -> Result<Results<'_>> {
        self.overran.clear();
        let words = if size_of::<O>() == 1 {
            self.call_for_bytes();
            &self.widened
        } else {
            self.call(u64::from(self.fill) * 0x1_0001);
            bytemuck::cast_slice(self.arrays.out.elements())
        };
        Ok(Results { words, overran: &self.overran })
    }
}
