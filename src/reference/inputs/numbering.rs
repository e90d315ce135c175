//! How a sweep's inputs are numbered. That depends on their formats, and not on what is computed.
//!
//! An *input* is one number that holds a *code* for each operand, with `a` in its highest bits. A code is the operand's
//! bit pattern, except where an op in f32 has several operands. There it has 16 bits, and chooses one of the values of
//! [`f32_operands`]. A directed set of triples also has a [`Scatter`], which reorders the pairs of `a` and `b`.
//!
//! A mixed signature of more than 32 bits is different. Its inputs are places in a list of [`Groups`], and its codes are
//! bit patterns.

use std::ops::Range;

use super::directed::Groups;
use super::f32_operands::{self, Window};
use crate::float::{Bits, F32, Format};
use crate::reference::{OperandBits, Signature, operand_bits};

/// An f64 input is its bits, rotated left by this many. Consecutive inputs then share their low 40 bits, and
/// step through every rounding boundary of the small formats.
pub const F64_ROTATION: u32 = 24;

/// Gives each input of a signature its operands, and the other way round.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Numbering {
    pub signature: Signature,
    pub fit: Fit,
}

/// What a sweep may choose about the numbering, to suit its range. The default numbers the inputs in order.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Fit {
    /// The values of each operand, where an op in f32 has several.
    pub windows: [Window; 3],
    pub scatter: Option<Scatter>,
    pub groups: Option<&'static Groups>,
}

/// A reordering of the pairs of `a` and `b`, which moves the 16 pairs of a tile apart.
///
/// In order, a tile has one `a` and 16 consecutive `b`. Scattered, it has 16 evenly spaced codes of each operand, which
/// are paired as the first 16 points of Sobol's sequence are.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Scatter {
    /// The codes of `a` in one tile are 2 to this power apart.
    pub a_stride_bits: u8,
    pub b_stride_bits: u8,
}

impl Scatter {
    /// A tile has 2 to this power pairs, which are its rows.
    pub const ROW_BITS: u32 = 4;
    /// The hex digit in place `row`, counted from the right, has the bits that the row flips in `a`.
    const FLIPS: u64 = 0x1eb4_d278_963c_5af0;

    #[inline(always)]
    fn flips(self, row: u64) -> u64 {
        (Self::FLIPS >> (4 * row) & 15) << self.a_stride_bits
    }

    /// The codes of the input that, in order, would have these. The last four bits of `b` move up by its stride.
    #[inline(always)]
    fn apply(self, [a, b, c]: [u64; 3]) -> [u64; 3] {
        let row = b & 15;
        let block = b & !((16 << self.b_stride_bits) - 1);
        [a ^ self.flips(row), block | row << self.b_stride_bits | (b - block) >> Self::ROW_BITS, c]
    }

    fn undo(self, [a, b, c]: [u64; 3]) -> [u64; 3] {
        let row = b >> self.b_stride_bits & 15;
        let block = b & !((16 << self.b_stride_bits) - 1);
        let offset = b & ((1 << self.b_stride_bits) - 1);
        [a ^ self.flips(row), block | offset << Self::ROW_BITS | row, c]
    }
}

impl Fit {
    /// The compiler options that give it to `kernels/numbering.h`.
    pub fn definitions(self) -> Vec<String> {
        let define = |name: &str, value: u32| format!("-DULPSWEEP_{name}={value}");
        let Scatter { a_stride_bits, b_stride_bits } =
            self.scatter.unwrap_or(Scatter { a_stride_bits: 0, b_stride_bits: 0 });
        let mut options = vec![
            define("F64_ROTATION", F64_ROTATION),
            define("SCATTERED", self.scatter.is_some().into()),
            define("STRIDE_A", a_stride_bits.into()),
            define("STRIDE_B", b_stride_bits.into()),
        ];
        for (window, name) in self.windows.into_iter().zip(["A", "B", "C"]) {
            options.push(define(&format!("START_{name}"), window.start));
            options.push(define(&format!("SPACING_{name}"), window.spacing_bits.into()));
        }
        options
    }
}

impl Numbering {
    pub fn in_order(signature: Signature) -> Self {
        Self { signature, fit: Fit::default() }
    }

    /// Whether its operands are only those of [`f32_operands`].
    #[inline(always)]
    pub fn has_sampled_operands(self) -> bool {
        let Signature { operand, arity, .. } = self.signature;
        operand.bits == F32.bits && operand.is_float() && arity > 1 && !self.signature.is_mixed()
    }

    /// The width of the last operand's code, which is that of every code unless the signature is mixed.
    #[inline(always)]
    pub fn code_bits(self) -> u32 {
        if self.has_sampled_operands() { f32_operands::CODE_BITS } else { self.last_format().bits }
    }

    /// How many codes the last operand has.
    #[inline(always)]
    pub fn codes_per_operand(self) -> u64 {
        if self.has_sampled_operands() { 1 << f32_operands::CODE_BITS } else { self.last_format().patterns() }
    }

    #[inline(always)]
    pub fn last_format(self) -> Format {
        self.signature.format(self.signature.last())
    }

    /// How many inputs have a number.
    pub fn inputs(self) -> u64 {
        match self.fit.groups {
            Some(groups) => groups.inputs(),
            None if self.signature.is_mixed() => 2u64.saturating_pow(self.signature.input_bits()),
            None => self.codes_per_operand().pow(self.signature.arity),
        }
    }

    /// Whether a sweep takes only a directed set of its operands, unless it is asked for more.
    pub fn is_directed(self) -> bool {
        self.signature.input_bits() > 32
    }

    /// The codes of an input's operands. Those that the op does not take are 0.
    #[inline(always)]
    pub fn codes(self, input: u64) -> OperandBits {
        if self.signature.is_mixed() {
            return self.mixed_operands(input);
        }
        let code = |place: u32| input >> (place * self.code_bits()) & (self.codes_per_operand() - 1);
        operand_bits(&match self.signature.arity {
            1 if self.signature.operand.bits == 64 => [input.rotate_right(F64_ROTATION), 0, 0],
            1 => [input, 0, 0],
            2 => [code(1), code(0), 0],
            _ => match self.fit.scatter {
                Some(scatter) => scatter.apply([code(2), code(1), code(0)]),
                None => [code(2), code(1), code(0)],
            },
        })
    }

    fn mixed_operands(self, mut input: u64) -> OperandBits {
        if let Some(groups) = self.fit.groups {
            return groups.operands(input);
        }
        let mut operands = OperandBits::default();
        for place in self.signature.places().rev() {
            let bits = self.signature.format(place).bits;
            operands[place] = input & ((1 << bits) - 1);
            input >>= bits;
        }
        operands
    }

    /// The operands of an input.
    #[inline(always)]
    pub fn operands(self, input: u64) -> OperandBits {
        let codes = self.codes(input);
        if !self.has_sampled_operands() {
            return codes;
        }
        let mut operands = OperandBits::default();
        self.signature.places().for_each(|place| operands[place] = self.operand_with_code(place, codes[place]));
        operands
    }

    /// Fills an array with the operand in this place of each input.
    pub fn fill_operand<Element: Bits>(self, place: usize, inputs: &[u64], array: &mut [Element]) {
        let elements = array.iter_mut().zip(inputs);
        if let Some(groups) = self.fit.groups {
            elements.for_each(|(element, &input)| *element = Element::truncate(groups.operand(input, place)));
        } else if self.signature.is_mixed() {
            let later_bits: u32 = self.signature.operands().skip(place + 1).map(|own| own.format.bits).sum();
            elements.for_each(|(element, &input)| *element = Element::truncate(input >> later_bits));
        } else {
            elements.for_each(|(element, &input)| *element = Element::truncate(self.operands(input)[place]));
        }
    }

    /// The bits that a code gives to the operand in this place. They rise with the code.
    #[inline(always)]
    pub fn operand_with_code(self, operand: usize, code: u64) -> u64 {
        if self.has_sampled_operands() { self.fit.windows[operand].bits(code) } else { code }
    }

    /// The last code that gives at most these bits to the operand in this place, or else its first.
    pub fn code_at_most(self, operand: usize, bits: u64) -> u64 {
        match self.has_sampled_operands() {
            true => self.fit.windows[operand].codes_in(&(0..bits + 1)).end.saturating_sub(1),
            false => bits,
        }
    }

    /// An input's operands, as a message names them.
    pub fn show(self, input: u64) -> String {
        let operands = self.signature.operands().zip(self.operands(input));
        let shown: Vec<String> = operands.map(|(operand, bits)| operand.format.show(bits)).collect();
        if shown.len() == 1 { shown.concat() } else { format!("[{}]", shown.join(", ")) }
    }

    /// The input that has these codes. Where groups have none, it is the first input.
    pub fn input_with_codes(self, codes: &[u64]) -> u64 {
        if let Some(groups) = self.fit.groups {
            return groups.input(codes).unwrap_or(0);
        }
        let width =
            |place| if self.signature.is_mixed() { self.signature.format(place).bits } else { self.code_bits() };
        let joined = |codes: &[u64]| (0..codes.len()).fold(0, |input, place| input << width(place) | codes[place]);
        match (self.fit.scatter, codes) {
            _ if self.signature.operand.bits == 64 => codes[0].rotate_left(F64_ROTATION),
            (Some(scatter), &[a, b, c]) => joined(&scatter.undo([a, b, c])),
            _ => joined(codes),
        }
    }

    /// The input that has these operands. If no input has them, it is another, which has nearby ones in f32.
    pub fn input(self, operands: &[u64]) -> u64 {
        let mut codes = OperandBits::default();
        for (operand, &bits) in operands.iter().enumerate() {
            codes[operand] = self.code_at_most(operand, bits);
        }
        self.input_with_codes(&codes[..operands.len()])
    }

    /// Whether some input has just these operands.
    pub fn reaches(self, operands: &[u64]) -> bool {
        self.operands(self.input(operands)).starts_with(operands)
    }

    /// The numbering in order that fills these runs of bit patterns of each operand.
    pub fn filling(self, patterns: &[Vec<Range<u64>>]) -> Self {
        let has_groups = self.signature.is_mixed() && self.is_directed();
        let mut fit = Fit { groups: has_groups.then(|| Groups::filling(self.signature, patterns)), ..Fit::default() };
        for (window, runs) in fit.windows.iter_mut().zip(patterns).filter(|_| self.has_sampled_operands()) {
            *window = Window::filling(runs);
        }
        Self { fit, ..self }
    }

    /// The numbering that [reaches](Numbering::reaches) these operands.
    pub fn reaching(self, operands: &[u64]) -> Self {
        self.filling(&operands.iter().map(|&bits| vec![bits..bits.saturating_add(1); 1]).collect::<Vec<_>>())
    }

    /// The same numbering, with this scatter or with none.
    pub fn scattered(self, scatter: Option<Scatter>) -> Self {
        Self { fit: Fit { scatter, ..self.fit }, ..self }
    }

    /// How far apart the last codes are, in the aligned run of [`LANES`](crate::reference::simd::LANES) that has this input.
    #[inline(always)]
    pub fn code_stride(self, input: u64) -> u64 {
        match self.fit.groups {
            Some(groups) => groups.stride(input),
            None if self.signature.operand.bits == 64 => 1u64.rotate_right(F64_ROTATION),
            None => 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hash::mix;
    use crate::reference::Function;

    #[test]
    fn any_operands_in_f32_can_be_reached() {
        let numbering = Function::named("fma", "f32").unwrap().numbering();
        for seed in 0..1000 {
            let operands = [1, 2, 3].map(|operand| mix(4 * seed + operand) >> 32);
            let reaching = numbering.reaching(&operands);
            assert_eq!(reaching.operands(reaching.input(&operands))[..3], operands);

            let input = mix(seed) >> 16;
            assert_eq!(numbering.input(&numbering.operands(input)[..3]), input);
            assert_eq!(numbering.reaching(&numbering.operands(input)[..3]).fit, Fit::default());
        }
    }

    #[test]
    fn a_scatter_gives_each_input_its_own_operands() {
        for seed in 0..=255 {
            let scatter = Scatter { a_stride_bits: seed % 7, b_stride_bits: seed / 7 % 7 };
            let numbering = Function::named("fma", "f16").unwrap().numbering().scattered(Some(scatter));
            let input = mix(seed.into()) >> 16;
            assert_eq!(numbering.input(&numbering.operands(input)[..3]), input);
        }
    }
}
