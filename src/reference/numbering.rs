//! How a function's inputs are numbered.
//!
//! An *input* is one number that holds a *code* for each operand, with `a` in its highest bits. A code is the operand's
//! bit pattern, except where an op in f32 has several operands. There it has 16 bits, and chooses one of the values of
//! [`spread`].

use super::{Function, OperandBits, spread};

/// An f64 input is its bits, rotated left by this many. Consecutive inputs then share their low 40 bits, and
/// step through every rounding boundary of the small formats.
pub const F64_ROTATION: u32 = 24;

impl Function {
    /// Whether its operands are only those of [`spread`].
    #[inline(always)]
    pub fn is_spread(self) -> bool {
        self.is_single() && self.op.arity() > 1
    }

    /// The width of one operand's code.
    #[inline(always)]
    pub fn code_bits(self) -> u32 {
        if self.is_spread() { spread::CODE_BITS } else { self.format.bits }
    }

    /// How many codes an operand has.
    #[inline(always)]
    pub fn codes_per_operand(self) -> u64 {
        if self.is_spread() { 1 << spread::CODE_BITS } else { self.format.patterns() }
    }

    /// How many inputs have a number.
    pub fn inputs(self) -> u64 {
        self.codes_per_operand().pow(self.op.arity())
    }

    /// Whether a sweep takes only a directed set of its operands, unless it is asked for more.
    pub fn is_directed(self) -> bool {
        self.is_spread() || self.inputs() > 1 << 32
    }

    /// The codes of an input's operands. Those that the op does not take are 0.
    #[inline(always)]
    pub fn codes(self, input: u64) -> OperandBits {
        let code = |place: u32| input >> (place * self.code_bits()) & (self.codes_per_operand() - 1);
        match self.op.arity() {
            1 if self.format.bits == 64 => [input.rotate_right(F64_ROTATION), 0, 0],
            1 => [input, 0, 0],
            2 => [code(1), code(0), 0],
            _ => [code(2), code(1), code(0)],
        }
    }

    /// The operands of an input.
    #[inline(always)]
    pub fn operands(self, input: u64) -> OperandBits {
        let codes = self.codes(input);
        if !self.is_spread() {
            return codes;
        }
        [0, 1, 2].map(|operand| self.operand_with_code(operand, codes[operand]))
    }

    /// The bits that a code gives to the operand in this place. They rise with the code.
    #[inline(always)]
    pub fn operand_with_code(self, operand: usize, code: u64) -> u64 {
        if self.is_spread() { spread::bits(code) + u64::from(self.shifts[operand]) } else { code }
    }

    /// An input's operands, as a message names them.
    pub fn show(self, input: u64) -> String {
        let operands = self.operands(input).map(|bits| self.format.show(bits));
        match self.op.arity() {
            1 => operands[0].clone(),
            arity => format!("[{}]", operands[..arity as usize].join(", ")),
        }
    }

    /// The input that has these codes.
    pub fn input_with_codes(self, codes: &[u64]) -> u64 {
        match self.format.bits {
            64 => codes[0].rotate_left(F64_ROTATION),
            _ => codes.iter().fold(0, |input, code| input << self.code_bits() | code),
        }
    }

    /// The input that has these operands. If no input has them, it is the one with the next lower operands.
    pub fn input(self, operands: &[u64]) -> u64 {
        if !self.is_spread() {
            return self.input_with_codes(operands);
        }
        let code = |(bits, shift): (&u64, u32)| spread::code(bits.saturating_sub(shift.into()));
        self.input_with_codes(&operands.iter().zip(self.shifts).map(code).collect::<Vec<_>>())
    }

    /// The same function, with its operands shifted as far as it takes for one input to have just these.
    pub fn reaching(self, operands: &[u64]) -> Self {
        let mut shifts = [0; 3];
        for (shift, &bits) in shifts.iter_mut().zip(operands).filter(|_| self.is_spread()) {
            *shift = (bits - spread::bits(spread::code(bits))) as u32;
        }
        Self { shifts, ..self }
    }

    /// How far apart the last codes of consecutive inputs are. It is 1 except in f64, whose inputs are rotated.
    #[inline(always)]
    pub fn code_stride(self) -> u64 {
        if self.format.bits == 64 { 1u64.rotate_right(F64_ROTATION) } else { 1 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hash::mix;

    #[test]
    fn any_operands_in_f32_can_be_reached() {
        let function = Function::named("fma", "f32").unwrap();
        for seed in 0..1000 {
            let operands = [1, 2, 3].map(|operand| mix(4 * seed + operand) >> 32);
            let reaching = function.reaching(&operands);
            assert_eq!(reaching.operands(reaching.input(&operands)), operands);

            let input = mix(seed) >> 16;
            assert_eq!(function.input(&function.operands(input)), input);
            assert_eq!(function.reaching(&function.operands(input)).shifts, [0; 3]);
        }
    }
}
