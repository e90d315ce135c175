//! The `cpu` subject: widen with `half`, compute in f32, and narrow with `half`. An op in f32 needs only `std`.

mod functions;
mod single;
mod special;
mod spellings;

use std::sync::OnceLock;

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use super::{Kind, Opening, Usage};
use crate::Result;
use crate::float::{BF16, BOOL, F16, F32, F64, Format, HALVES, Rounding, row};
use crate::reference::{Function, Width};
use crate::sweep::{Direct, Domain, Slot, Source};
use spellings::Spelling;

/// Must divide 65,536, so that only the last operand changes within a block.
const BLOCK_LEN: usize = 4096;

const I16: Format = row("i16");
const I32: Format = row("i32");

pub struct Cpu;

impl Kind for Cpu {
    fn usage(&self) -> Usage {
        Usage { name: "cpu", argument: None, about: "what a Rust program gets from `half` and `std`" }
    }

    /// `half` has no fp8, and rounds only to nearest.
    fn implements(&self, function: Function) -> bool {
        let Function { op, format, to, rounding, .. } = function;
        match op.converts() {
            false if function.is_single() => spellings::of(op).is_some(),
            true => format.bits >= 16 && to.bits >= 16 && rounding == Rounding::default(),
            false => spellings::of(op).is_some() && HALVES.contains(&format),
        }
    }

    fn open(&self, Opening { function, backend, .. }: Opening) -> Result<Box<dyn Source>> {
        let code_hash = backend.host.hash_of_linked_program()?;
        if let Some(spelling) = spellings::in_f32(function.op).filter(|_| function.is_single()) {
            return Ok(single::source(function, code_hash, spelling));
        }
        Ok(Box::new(CpuSource { function, spelling: spellings::of(function.op), code_hash, widened: OnceLock::new() }))
    }
}

struct CpuSource {
    function: Function,
    /// A conversion has none.
    spelling: Option<Spelling>,
    code_hash: String,
    /// The value of every pattern of a 16-bit format. It is made only once the sweep runs.
    widened: OnceLock<Vec<f32>>,
}

impl Source for CpuSource {
    fn code_hash(&self) -> String {
        self.code_hash.clone()
    }

    fn block_len(&self) -> usize {
        BLOCK_LEN
    }

    fn slot(&self, _: &Domain) -> Result<Box<dyn Slot + '_>> {
        // This holds the result of each input of a block before it is narrowed.
        let mut scratch = Vec::new();
        Ok(match self.function.width() {
            Width::U16 => Direct::slot(1, move |first, out| {
                self.narrow_results(first, &mut scratch, out);
                Ok(())
            }),
            Width::U32 => Direct::slot(1, move |first, out| {
                self.wide_results(first, out);
                Ok(())
            }),
        })
    }
}

impl CpuSource {
    fn narrow_results(&self, first: u64, scratch: &mut Vec<f32>, out: &mut [u16]) {
        let Function { format, to, .. } = self.function;
        if format.bits > 16 && format != F32 {
            return self.through_f64(first, out);
        }
        scratch.resize(out.len(), 0.0);
        let values = &mut scratch[..];
        let row = || self.last_operands(first, out.len());
        let [a_bits, b_bits, ..] = self.function.operands(first).map(|bits| bits as u16);
        let value = |bits| if format == F16 { f16::from_bits(bits).to_f32() } else { bf16::from_bits(bits).to_f32() };
        let a = value(a_bits);
        match self.spelling {
            None if format == F32 => {
                values.iter_mut().zip(first..).for_each(|(x, input)| *x = f32::from_bits(input as u32))
            }
            None => values.copy_from_slice(row()),
            Some(Spelling::Unary(op)) => each(row(), values, op),
            Some(Spelling::Binary(op)) => op(a, row(), values),
            Some(Spelling::Fma) => {
                let b = value(b_bits);
                each(row(), values, |c| a.mul_add(b, c));
            }
            Some(Spelling::Nextafter) => {
                let row = row();
                for ((out, &b), input) in out.iter_mut().zip(row).zip(first..) {
                    *out = functions::nextafter(a_bits, a, input as u16, b);
                }
                return;
            }
        }
        match () {
            _ if to == F16 => narrow_to_f16(values, bytemuck::cast_slice_mut(out)),
            _ if to == BF16 => each(values, out, |x| bf16::from_f32(x).to_bits()),
            _ if to == BOOL => each(values, out, |x| (x != 0.0).into()),
            _ if to == I16 => each(values, out, |x| x.round_ties_even() as i16 as u16),
            _ => each(values, out, |x| x.round_ties_even() as u16),
        }
    }

    /// Only conversions from 16 bits have results of 32 bits.
    fn wide_results(&self, first: u64, out: &mut [u32]) {
        let to = self.function.to;
        let values = self.last_operands(first, out.len());
        match () {
            _ if to == F32 => each(values, out, f32::to_bits),
            _ if to == I32 => each(values, out, |x| x.round_ties_even() as i32 as u32),
            _ => each(values, out, |x| x.round_ties_even() as u32),
        }
    }

    /// Converts operands that f32 cannot hold.
    fn through_f64(&self, first: u64, out: &mut [u16]) {
        let Function { format, to, .. } = self.function;
        let value: &dyn Fn(u64) -> f64 = match () {
            _ if format == F64 => &|input| f64::from_bits(self.function.operands(input)[0]),
            _ if format == I32 => &|input| (input as i32).into(),
            _ => &|input| (input as u32).into(),
        };
        let narrow = if to == F16 { |x| f16::from_f64(x).to_bits() } else { |x| bf16::from_f64(x).to_bits() };
        out.iter_mut().zip(first..).for_each(|(out, input)| *out = narrow(value(input)));
    }

    /// The last operand of `len` inputs from `first` on, in a format of 16 bits.
    fn last_operands(&self, first: u64, len: usize) -> &[f32] {
        let widened = self.widened.get_or_init(|| widen_all(self.function.format));
        &widened[usize::from(first as u16)..][..len]
    }
}

/// `half` calls a function for every eight values, unless it is inlined into code that is compiled for F16C. That call
/// would take more time than all the rest of a simple op. A second use of the slice form would stop the inlining.
#[cfg(target_arch = "x86_64")]
fn narrow_to_f16(values: &[f32], out: &mut [f16]) {
    #[target_feature(enable = "f16c")]
    fn with_f16c(values: &[f32], out: &mut [f16]) {
        out.convert_from_f32_slice(values);
    }
    if is_x86_feature_detected!("f16c") {
        // SAFETY: the CPU has just been found to have F16C.
        unsafe { with_f16c(values, out) }
    } else {
        each(values, out, f16::from_f32);
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn narrow_to_f16(values: &[f32], out: &mut [f16]) {
    out.convert_from_f32_slice(values);
}

fn widen_all(format: Format) -> Vec<f32> {
    let patterns: Vec<u16> = (0..=u16::MAX).collect();
    let mut values = vec![0.0; patterns.len()];
    match () {
        _ if format == F16 => bytemuck::cast_slice::<_, f16>(&patterns).convert_to_f32_slice(&mut values),
        _ if format == BF16 => each(&patterns, &mut values, |bits| bf16::from_bits(bits).to_f32()),
        _ if format == I16 => each(&patterns, &mut values, |bits| (bits as i16).into()),
        _ => each(&patterns, &mut values, f32::from),
    }
    values
}

fn each<From: Copy, To>(from: &[From], to: &mut [To], convert: impl Fn(From) -> To) {
    to.iter_mut().zip(from).for_each(|(to, &from)| *to = convert(from));
}
