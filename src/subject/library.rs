//! A C function on raw bits, from a shared library. `docs/subjects.md` has the signatures.

use std::mem::transmute;

use bytemuck::Pod;

use crate::Result;
use crate::ops::Function;
use crate::shared_library::SharedLibrary;
use crate::sweep::{Direct, Slot, Source};

/// It divides a row of 16-bit operands, so only the last one changes in a block.
const BLOCK_LEN: usize = 1 << 14;

pub struct Library {
    function: Function,
    library: SharedLibrary,
    address: usize,
    batch: bool,
}

/// The unsigned type that holds a format's bits.
trait Bits: Pod + Into<u64> {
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

impl Library {
    pub fn new(library: SharedLibrary, symbol: &str, batch: bool, function: Function) -> Result<Self> {
        Ok(Self { function, address: library.symbol(symbol)?, library, batch })
    }

    fn slot_of<I: Bits>(&self) -> Result<Box<dyn Slot + '_>> {
        let (function, mut operands) = (self.function, [const { Vec::<I>::new() }; 3]);
        let arity = function.op.arity() as usize;
        Direct::slot(function.result_words(), move |first, out| {
            let inputs = first..first + (out.len() / function.result_words()) as u64;
            for (which, operand) in operands.iter_mut().enumerate().take(arity) {
                operand.clear();
                match function.format.bits {
                    16 | 32 if which + 1 == arity => operand.extend(inputs.clone().map(I::truncate)),
                    16 => operand.resize(inputs.clone().count(), I::truncate(function.operands(first)[which])),
                    _ => operand.extend(inputs.clone().map(|input| I::truncate(function.operands(input)[which]))),
                }
            }
            match function.to.bits {
                8 => self.call_for_bytes(&operands, out),
                16 => self.call(&operands, out),
                _ => {
                    let mut wide: Vec<u32> = bytemuck::pod_collect_to_vec(out);
                    self.call(&operands, &mut wide);
                    out.copy_from_slice(bytemuck::cast_slice(&wide));
                }
            }
            Ok(())
        })
    }

    /// Every byte is some input's right result, so one that equals the fill is asked for again over another.
    /// One that follows the fill both times was never written, and is left so.
    fn call_for_bytes<I: Bits>(&self, operands: &[Vec<I>; 3], out: &mut [u16]) {
        for fill in [0x1a, 0xe5] {
            let mut bytes = vec![fill; out.len()];
            self.call::<I, u8>(operands, &mut bytes);
            out.iter_mut().zip(&bytes).for_each(|(out, &byte)| *out = if byte == fill { *out } else { byte.into() });
            if !bytes.contains(&fill) {
                break;
            }
        }
    }

    fn call<I: Bits, O: Bits>(&self, [a, b, c]: &[Vec<I>; 3], out: &mut [O]) {
        let (arity, len, results) = (self.function.op.arity() as usize, out.len(), out.as_mut_ptr());
        assert!([a, b, c][..arity].iter().all(|operand| operand.len() == len));
        macro_rules! call {
            ($($operand:ident: $type:ty),+) => {
                if self.batch {
                    let function = transmute::<usize, extern "C" fn($(*const $type,)+ *mut O, usize)>(self.address);
                    function($($operand.as_ptr(),)+ results, len)
                } else {
                    let function = transmute::<usize, extern "C" fn($($type),+) -> O>(self.address);
                    out.iter_mut().enumerate().for_each(|(i, out)| *out = function($($operand[i]),+))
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
        self.library.hash()
    }

    fn block_len(&self) -> usize {
        BLOCK_LEN
    }

    fn slot(&self) -> Result<Box<dyn Slot + '_>> {
        match self.function.format.bits {
            8 => self.slot_of::<u8>(),
            16 => self.slot_of::<u16>(),
            32 => self.slot_of::<u32>(),
            _ => self.slot_of::<u64>(),
        }
    }
}
