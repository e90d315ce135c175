//! An op on a format: how its inputs are numbered, and its right results.

use std::fmt;

use super::rows::RowPart;
use super::{Evaluator, Level, Op, OperandBits, Truth, Width};
use crate::float::{BOOL, Bits, Direction, Format, Rounding};
use crate::{Error, Result};

/// An f64 input is its bits, rotated left by this many. Consecutive inputs then share their low 40 bits, and
/// step through every rounding boundary of the small formats.
pub const F64_ROTATION: u32 = 24;

/// An op, with the formats and the rounding that give each input one right result.
///
/// An *input* is one number that holds the bits of all the operands.
#[derive(Clone, Copy)]
pub struct Function {
    pub op: &'static Op,
    /// The format of the operands.
    pub format: Format,
    /// The format of the result.
    pub to: Format,
    pub rounding: Rounding,
}

/// The formats that a function takes and gives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Signature {
    pub operand: Format,
    pub result: Format,
    pub arity: u32,
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.op.converts() {
            true => write!(f, "{} to {}", self.format.name, self.to.name),
            false => write!(f, "{} in {}", self.op.name, self.format.name),
        }
    }
}

impl Function {
    pub fn new(op: &'static Op, format: Format) -> Self {
        Self { op, format, to: if op.predicate { BOOL } else { format }, rounding: Rounding::default() }
    }

    pub fn named(op: &str, format: &str) -> Result<Self> {
        Ok(Self::new(Op::named(op)?, Format::named(format)?))
    }

    /// Whether there is a reference for it.
    pub fn exists(self) -> bool {
        let Rounding { direction, saturate } = self.rounding;
        match self.op.converts() {
            true if self.to.is_small() => self.format != self.to,
            true => self.format.is_small() && self.to.bits < 64 && !saturate,
            false => self.format.is_small() && direction == Direction::Nearest && (!saturate || self.format.bits < 16),
        }
    }

    /// How many inputs there are.
    pub fn inputs(self) -> u64 {
        self.format.patterns().pow(self.op.arity())
    }

    pub fn signature(self) -> Signature {
        Signature { operand: self.format, result: self.to, arity: self.op.arity() }
    }

    /// The width of the cells that hold its results.
    pub fn width(self) -> Width {
        if self.to.bits <= 16 { Width::U16 } else { Width::U32 }
    }

    /// The operands of an input: `a` is in its highest bits.
    #[inline(always)]
    pub fn operands(self, input: u64) -> OperandBits {
        let operand = |place: u32| input >> (place * self.format.bits) & (self.format.patterns() - 1);
        match self.op.arity() {
            1 if self.format.bits == 64 => [input.rotate_right(F64_ROTATION), 0, 0],
            1 => [input, 0, 0],
            2 => [operand(1), operand(0), 0],
            _ => [operand(2), operand(1), operand(0)],
        }
    }

    /// The input that has these operands.
    pub fn input(self, operands: &[u64]) -> u64 {
        match self.format.bits {
            64 => operands[0].rotate_left(F64_ROTATION),
            bits => operands.iter().fold(0, |input, operand| input << bits | operand),
        }
    }

    /// What the plain reference knows of the unrounded result.
    #[inline(always)]
    pub fn truth(self, [a, b, c]: OperandBits) -> Truth {
        let value = |bits| self.format.decode(bits);
        match self.op.reference {
            Evaluator::Unary(truth) => truth(value(a)),
            Evaluator::Binary { plain, .. } => plain(value(a), value(b), self.format),
            Evaluator::Ternary { plain, .. } => plain(value(a), value(b), value(c)),
            Evaluator::Convert => Truth::exact(value(a)),
            Evaluator::Defined(definition) => definition.truth(self.format, a),
        }
    }

    /// The unrounded results of the 64 inputs from `first`, which is a multiple of 64. Only those whose bit is set in
    /// `wanted` have a meaning.
    #[inline(always)]
    pub fn true_values(self, first: u64, mut wanted: u64) -> [f64; 64] {
        let [a, b, _] = self.operands(first);
        let mut values = [0.0; 64];
        // Decoding is much of a simple op's cost, so it is done in vectors.
        let fixed = self.format.decode(a);
        let first_varying = if self.op.arity() == 1 { a } else { b };
        // Consecutive inputs are one pattern apart, except in f64, whose inputs are rotated.
        let step = self.operands(1)[0].max(1);
        for (i, value) in values.iter_mut().enumerate() {
            *value = self.format.decode(first_varying + i as u64 * step);
        }
        // The true value of a conversion is its operand, which is already in place.
        while wanted != 0 && !self.op.converts() {
            let i = wanted.trailing_zeros() as usize % 64;
            values[i] = match self.op.reference {
                Evaluator::Binary { plain, .. } => plain(fixed, values[i], self.format).value,
                _ => self.truth(self.operands(first + i as u64)).value,
            };
            wanted &= wanted - 1;
        }
        values
    }

    /// [`Cell::check`](super::Cell::check) for results of up to 16 bits.
    pub fn check(self, level: Level, part: RowPart) -> Result<bool> {
        match self.op.reference {
            Evaluator::Binary { vector, .. } | Evaluator::Ternary { vector, .. } if self.format.bits == 16 => {
                vector(level, self.format, part, &|input| Ok(self.exact(self.operands(input))? as u16))
            }
            _ => self.fill_exact(part.first, part.want).map(|()| true),
        }
    }

    /// Fills in the right results of the inputs from `first` on, without a vector reference.
    pub(super) fn fill_exact<Cell: Bits>(self, first: u64, results: &mut [Cell]) -> Result<()> {
        let plain = |input| Ok(Cell::truncate(self.exact(self.operands(input))?));
        if self.op.converts() && self.format.bits > 16 {
            return fill_monotonic(first, results, &plain);
        }
        for (result, input) in results.iter_mut().zip(first..) {
            *result = plain(input)?;
        }
        Ok(())
    }

    /// The correctly rounded result.
    #[inline]
    pub fn exact(self, operands: OperandBits) -> Result<u64> {
        self.decide(self.truth(operands)).ok_or_else(|| {
            let shown: Vec<_> =
                operands[..self.op.arity() as usize].iter().map(|&bits| self.format.hex(bits)).collect();
            Error::Unfinished(format!("the reference cannot decide {self} at {}", shown.join(" ")))
        })
    }

    /// The bits of a result, unless its error bound straddles a rounding boundary.
    #[inline]
    pub fn decide(self, truth: Truth) -> Option<u64> {
        truth.decide(|value| self.to.round_by(self.rounding, value))
    }
}

/// Fills in the results of a conversion from a wide format, by bisection.
///
/// Rounding is monotonic, and a run of wide operands has one sign with any NaNs at its end. So where two
/// results agree, so do all between them.
fn fill_monotonic<Cell: Bits>(first: u64, results: &mut [Cell], plain: &impl Fn(u64) -> Result<Cell>) -> Result<()> {
    let low = plain(first)?;
    if low == plain(first + results.len() as u64 - 1)? {
        results.fill(low);
        return Ok(());
    }
    let (left, right) = results.split_at_mut(results.len() / 2);
    fill_monotonic(first + left.len() as u64, right, plain)?;
    fill_monotonic(first, left, plain)
}
