//! The `cpu` subject: widen with `half`, compute in f32, narrow with `half`.

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use crate::float::{F16, Format};
use crate::ops::{Function, cpu};
use crate::sweep::{Direct, Slot, Source};
use crate::{Result, hash};

/// It divides a row, so `a` is the same throughout a block.
const BLOCK_LEN: usize = 4096;

pub struct Cpu {
    function: Function,
    /// Every bit pattern, widened.
    values: Vec<f32>,
    code_hash: String,
}

impl Cpu {
    pub fn new(function: Function) -> Result<Self> {
        let widen =
            |bits| if function.format == F16 { f16::from_bits(bits).to_f32() } else { bf16::from_bits(bits).to_f32() };
        Ok(Self { function, values: (0..=u16::MAX).map(widen).collect(), code_hash: hash::of_program()? })
    }
}

impl Source for Cpu {
    fn code_hash(&self) -> String {
        self.code_hash.clone()
    }

    fn block_len(&self) -> usize {
        BLOCK_LEN
    }

    fn slot(&self) -> Result<Box<dyn Slot + '_>> {
        let mut wide = Vec::new();
        Direct::slot(1, move |first, out| {
            wide.clear();
            wide.extend_from_slice(&self.values[first as usize & 0xffff..][..out.len()]);
            match self.function.op.cpu {
                cpu::Function::Unary(op) => wide.iter_mut().for_each(|x| *x = op(*x)),
                cpu::Function::Binary(op) => op(self.values[first as usize >> 16], &mut wide),
            }
            narrow(self.function.result_format(), &wide, out);
            Ok(())
        })
    }
}

fn narrow(format: Format, wide: &[f32], out: &mut [u16]) {
    match format {
        F16 => bytemuck::cast_slice_mut::<_, f16>(out).convert_from_f32_slice(wide),
        _ if format.is_float() => out.iter_mut().zip(wide).for_each(|(out, &x)| *out = bf16::from_f32(x).to_bits()),
        _ => out.iter_mut().zip(wide).for_each(|(out, &x)| *out = x as u16),
    }
}
