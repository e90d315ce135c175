//! The `cpu` subject: widen with `half`, compute in f32, narrow with `half`.

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use crate::float::{F16, F32, Format, HALVES, Rounding};
use crate::ops::{Function, cpu};
use crate::sweep::{Direct, Slot, Source};
use crate::{Result, shared_library};

/// It divides a row, so only the last operand changes in a block.
const BLOCK_LEN: usize = 4096;

pub struct Cpu {
    function: Function,
    /// Every 16-bit pattern, widened.
    values: Vec<f32>,
    code_hash: String,
}

impl Cpu {
    /// `half` has no fp8, and rounds only to nearest.
    pub fn implements(Function { op, format, to, rounding }: Function) -> bool {
        match op.converts() {
            true => format.bits >= 16 && to.bits >= 16 && rounding == Rounding::default(),
            false => op.cpu.is_some() && HALVES.contains(&format),
        }
    }

    pub fn new(function: Function) -> Result<Self> {
        let widen = |bits| match function.format.name {
            "f16" => f16::from_bits(bits).to_f32(),
            "i16" => (bits as i16).into(),
            "u16" => bits.into(),
            _ => bf16::from_bits(bits).to_f32(),
        };
        Ok(Self {
            function,
            values: (0..=u16::MAX).map(widen).collect(),
            code_hash: shared_library::hash_of_linked_program()?,
        })
    }

    fn compute(&self, first: u64, wide: &mut Vec<f32>, out: &mut [u16]) {
        let Function { op, format, to, .. } = self.function;
        let inputs = first..first + (out.len() / self.function.result_words()) as u64;
        wide.clear();
        match format.bits {
            16 => wide.extend_from_slice(&self.values[first as usize & 0xffff..][..inputs.clone().count()]),
            _ if format == F32 => wide.extend(inputs.clone().map(|input| f32::from_bits(input as u32))),
            _ => {
                let value = |input| match format.name {
                    "i32" => (input as i32).into(),
                    "u32" => (input as u32).into(),
                    _ => f64::from_bits(self.function.operands(input)[0]),
                };
                for (out, x) in out.iter_mut().zip(inputs.map(value)) {
                    *out = if to == F16 { f16::from_f64(x).to_bits() } else { bf16::from_f64(x).to_bits() };
                }
                return;
            }
        }
        let fixed = |place: u32| self.values[(first >> (16 * place)) as usize & 0xffff];
        match op.cpu {
            None => {}
            Some(cpu::Function::Unary(op)) => wide.iter_mut().for_each(|x| *x = op(*x)),
            Some(cpu::Function::Binary(op)) => op(fixed(1), wide),
            Some(cpu::Function::Fma) => wide.iter_mut().for_each(|c| *c = fixed(2).mul_add(fixed(1), *c)),
            Some(cpu::Function::Nextafter) => {
                for ((out, &b), input) in out.iter_mut().zip(&*wide).zip(inputs) {
                    *out = cpu::nextafter(((input >> 16) as u16, fixed(1)), (input as u16, b));
                }
                return;
            }
        }
        narrow(to, wide, out);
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
        Direct::slot(self.function.result_words(), move |first, out| {
            self.compute(first, &mut wide, out);
            Ok(())
        })
    }
}

fn narrow(format: Format, wide: &[f32], out: &mut [u16]) {
    fn each<const WORDS: usize>(wide: &[f32], out: &mut [u16], bits: impl Fn(f32) -> u32) {
        for (out, &x) in out.as_chunks_mut::<WORDS>().0.iter_mut().zip(wide) {
            *out = std::array::from_fn(|word| (bits(x) >> (16 * word)) as u16);
        }
    }
    match format.name {
        "f16" => bytemuck::cast_slice_mut::<_, f16>(out).convert_from_f32_slice(wide),
        "bf16" => each::<1>(wide, out, |x| bf16::from_f32(x).to_bits().into()),
        "f32" => each::<2>(wide, out, f32::to_bits),
        "i16" => each::<1>(wide, out, |x| x.round_ties_even() as i16 as u32),
        "u16" => each::<1>(wide, out, |x| (x.round_ties_even() as u16).into()),
        "i32" => each::<2>(wide, out, |x| x.round_ties_even() as i32 as u32),
        "u32" => each::<2>(wide, out, |x| x.round_ties_even() as u32),
        _ => each::<1>(wide, out, |x| (x != 0.0).into()),
    }
}
