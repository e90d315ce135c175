//! The ops: what each one means, and how the built-in subjects spell it.

mod catalogue;
pub mod cpu;

pub use catalogue::CATALOGUE;

use crate::float::{BOOL, Format};
use crate::oracle::Truth;
use crate::oracle::rows::{RowCheck, Run};
use crate::oracle::simd::Level;
use crate::{Error, Result};

/// The bits of `a`, `b` and `c`. Those that an op does not take are 0.
pub type OperandBits = [u64; 3];

/// One row of the catalogue.
pub struct Op {
    pub name: &'static str,
    pub reference: Reference,
    /// The default tolerance, in steps.
    pub tolerance: u32,
    /// Whether the result is a boolean.
    pub predicate: bool,
    /// Whether it is in the quick suite.
    pub quick: bool,
    /// The `cpu` subject.
    pub cpu: cpu::Function,
    /// The `cuda` subject.
    pub cuda: Spelling<'static>,
    /// The `cuda-packed` subject.
    pub packed: Option<Spelling<'static>>,
    /// The `cuda-approx` subject.
    pub approx: Option<Spelling<'static>>,
}

#[derive(Clone, Copy)]
pub enum Reference {
    Unary(fn(f64) -> Truth),
    /// The plain scalar form, which defines the op, and the vector form that is tested equal to it.
    Binary(fn(f64, f64) -> Truth, RowCheck),
}

/// A CUDA expression in `a` and `b`, by the type that they have in it.
#[derive(Clone, Copy, Debug)]
pub enum Spelling<'a> {
    /// `__half` or `__nv_bfloat16`.
    Native(&'a str),
    /// `float`. The result is rounded to nearest.
    Float(&'a str),
    /// `__half2` or `__nv_bfloat162`.
    Packed(&'a str),
}

impl Op {
    pub fn named(name: &str) -> Result<&'static Self> {
        let found = CATALOGUE.iter().find(|op| op.name == name);
        found.ok_or_else(|| Error::unknown("op", name, CATALOGUE.iter().map(|op| op.name)))
    }

    pub fn arity(&self) -> u32 {
        match self.reference {
            Reference::Unary(_) => 1,
            Reference::Binary(..) => 2,
        }
    }
}

/// An op on a format.
#[derive(Clone, Copy)]
pub struct Function {
    pub op: &'static Op,
    pub format: Format,
}

impl Function {
    pub fn named(op: &str, format: &str) -> Result<Self> {
        Ok(Self { op: Op::named(op)?, format: Format::named(format)? })
    }

    #[inline(always)]
    pub fn result_format(self) -> Format {
        if self.op.predicate { BOOL } else { self.format }
    }

    /// How many inputs there are.
    pub fn inputs(self) -> u64 {
        self.format.patterns().pow(self.op.arity())
    }

    /// The operands of an input: `a` is in its highest bits.
    #[inline(always)]
    pub fn operands(self, input: u64) -> OperandBits {
        match self.op.reference {
            Reference::Unary(_) => [input, 0, 0],
            Reference::Binary(..) => [input >> self.format.bits, input & (self.format.patterns() - 1), 0],
        }
    }

    /// The input that has these operands.
    pub fn input(self, operands: &[u64]) -> u64 {
        operands.iter().fold(0, |input, bits| input << self.format.bits | bits)
    }

    #[inline(always)]
    pub fn truth(self, [a, b, _]: OperandBits) -> Truth {
        match self.op.reference {
            Reference::Unary(truth) => truth(self.format.decode(a)),
            Reference::Binary(truth, _) => truth(self.format.decode(a), self.format.decode(b)),
        }
    }

    /// The unrounded results of those of 64 consecutive inputs of a row whose bit is set in `wanted`.
    #[inline(always)]
    pub fn true_values(self, first: u64, mut wanted: u64) -> [f64; 64] {
        let ([a, b, _], mut values) = (self.operands(first), [0.0; 64]);
        let (fixed, last) = (self.format.decode(a), if self.op.arity() == 1 { a } else { b });
        for (i, value) in values.iter_mut().enumerate() {
            *value = self.format.decode(last + i as u64);
        }
        while wanted != 0 {
            let value = &mut values[wanted.trailing_zeros() as usize % 64];
            *value = match self.op.reference {
                Reference::Unary(truth) => truth(*value).value,
                Reference::Binary(truth, _) => truth(fixed, *value).value,
            };
            wanted &= wanted - 1;
        }
        values
    }

    /// An input's place on the map of pairs, if the function has one.
    #[inline(always)]
    pub fn region(self, input: u64) -> Option<(u64, u64)> {
        (self.op.arity() == 2 && self.format.bits == 16).then_some((input >> 16, input & 0xffff))
    }

    /// Fills in a run's right results. Returns false only if it has seen that none of `got` is a suspect.
    pub fn check(self, level: Level, run: Run) -> Result<bool> {
        if let Reference::Binary(_, check) = self.op.reference {
            return Ok(check(level, self.format, run));
        }
        for (want, input) in run.want.iter_mut().zip(run.first..) {
            *want = self.exact(self.operands(input))? as u16;
        }
        Ok(true)
    }

    /// The correctly rounded result.
    pub fn exact(self, operands: OperandBits) -> Result<u64> {
        self.truth(operands).decide(self.result_format()).ok_or_else(|| {
            let (op, format) = (self.op.name, self.format.name);
            Error::Unfinished(format!("the reference cannot decide {op} in {format} at {operands:#06x?}"))
        })
    }
}
