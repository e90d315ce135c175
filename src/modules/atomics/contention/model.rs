//! What each op does to a cell of each type, and the operands that it is tried with. Values are bits.

use crate::float::{BF16, F16};
use crate::hash::mix;

/// The size of what a pointer points to.
pub const ELEMENT_BYTES: u64 = 24;
/// With at most this many steps on a cell, bf16 sums are exact, and 8-bit tokens are distinct.
pub const NARROW_STEPS: usize = 128;
/// With at most this many steps on a cell, f32 and f64 sums are exact.
pub const WIDE_STEPS: usize = 1 << 16;
/// The value at which inc and dec wrap.
const LIMIT: u64 = 37;

/// An atomic operation. Its `Debug` form is its name in `kernels/atomics/`.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum AtomicOp {
    Add,
    Sub,
    And,
    Or,
    Xor,
    Min,
    Max,
    Exchange,
    /// A loop of weak compare-and-swaps that adds to the cell's bits.
    CasWeak,
    /// A loop of strong compare-and-swaps that does the same.
    CasStrong,
    Inc,
    Dec,
    /// A store, and then a load, whose value the step returns.
    LoadStore,
}

/// The type of a cell. Its `Debug` form is its name in `kernels/atomics/`.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum CellType {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    Bf16,
    F32,
    F64,
    Ptr,
}

impl AtomicOp {
    pub fn is_cas(self) -> bool {
        matches!(self, Self::CasWeak | Self::CasStrong)
    }

    /// Whether the last step decides the final value, so that the host can know it only within a set.
    pub fn overwrites(self) -> bool {
        matches!(self, Self::Exchange | Self::LoadStore)
    }
}

impl CellType {
    pub fn bytes(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::Ptr => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    pub fn is_integer(self) -> bool {
        !self.is_float() && self != Self::Ptr
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - 8 * self.bytes())
    }

    /// The bits of an integer type's least value. Flipping them makes the order that of unsigned numbers.
    fn least(self) -> u64 {
        if matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64) { self.mask() / 2 + 1 } else { 0 }
    }

    /// A float type holds every whole number up to this one.
    fn exact_up_to(self) -> u64 {
        1 << match self {
            Self::F16 => 11,
            Self::Bf16 => 8,
            Self::F32 => f32::MANTISSA_DIGITS,
            _ => f64::MANTISSA_DIGITS,
        }
    }

    /// An operand of min or max. Each run of four shares some leading bytes, so that any byte may decide.
    fn rival(self, step: usize) -> u64 {
        let run = mix(!(step as u64 / 4));
        let own = self.mask() >> (8 * (mix(run) % self.bytes() as u64));
        let bits = (run & !own | mix(step as u64 + 1) & own) & self.mask();
        // An exponent that begins 01 makes a normal number, on whose order every implementation agrees.
        let sign = self.mask() / 2 + 1;
        if self.is_float() { bits & !(sign >> 1) | sign >> 2 } else { bits }
    }

    /// A guess for a compare-and-swap that differs from `held` in one bit, which `operand` picks.
    pub fn near_miss(self, held: u64, operand: u64) -> u64 {
        held ^ 1 << (operand / 2 % (8 * self.bytes() as u64))
    }

    fn decode(self, bits: u64) -> f64 {
        match self {
            Self::F16 => F16.decode(bits),
            Self::Bf16 => BF16.decode(bits),
            Self::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    fn encode(self, value: f64) -> u64 {
        match self {
            Self::F16 => F16.round(value),
            Self::Bf16 => BF16.round(value),
            Self::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    /// A value that differs from its neighbours in every byte. The multiplier is odd, so tokens repeat only
    /// when the type runs out of values, and odd numbers give odd tokens.
    pub fn token(self, number: usize) -> u64 {
        (number as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) & self.mask()
    }
}

/// An op on cells of one type.
#[derive(Clone, Copy, Debug)]
pub struct TypedOp {
    pub op: AtomicOp,
    pub of: CellType,
}

impl TypedOp {
    /// What a cell that held `old` holds after a step.
    #[inline]
    pub fn apply(self, old: u64, operand: u64) -> u64 {
        let Self { op, of } = self;
        let old = old & of.mask();
        let stride = if of == CellType::Ptr { ELEMENT_BYTES } else { 1 };
        let below = |x: u64, y: u64| match of.is_float() {
            true => of.decode(x) < of.decode(y),
            false => x ^ of.least() < y ^ of.least(),
        };
        let new = match op {
            AtomicOp::Add if of.is_float() => of.encode(of.decode(old) + of.decode(operand)),
            AtomicOp::Sub if of.is_float() => of.encode(of.decode(old) - of.decode(operand)),
            AtomicOp::Add => old.wrapping_add(operand.wrapping_mul(stride)),
            AtomicOp::Sub => old.wrapping_sub(operand.wrapping_mul(stride)),
            AtomicOp::And => old & operand,
            AtomicOp::Or => old | operand,
            AtomicOp::Xor => old ^ operand,
            AtomicOp::Min if below(operand, old) => operand,
            AtomicOp::Max if below(old, operand) => operand,
            AtomicOp::Min | AtomicOp::Max => old,
            AtomicOp::Exchange | AtomicOp::LoadStore => operand,
            AtomicOp::CasWeak | AtomicOp::CasStrong => old.wrapping_add(operand),
            AtomicOp::Inc if old >= operand => 0,
            AtomicOp::Inc => old + 1,
            AtomicOp::Dec if old == 0 || old > operand => operand,
            AtomicOp::Dec => old - 1,
        };
        new & of.mask()
    }

    /// What cell number `cell` begins with.
    pub fn initial(self, cell: usize) -> u64 {
        let Self { op, of } = self;
        // Sums begin with every digit in use, and move towards zero.
        let distance = (of.exact_up_to() - 1 - cell as u64 % 16) as f64;
        match op {
            AtomicOp::Add if of.is_float() => of.encode(-distance),
            AtomicOp::Sub if of.is_float() => of.encode(distance),
            AtomicOp::Min if of.is_float() => of.encode(f64::INFINITY),
            AtomicOp::Max if of.is_float() => of.encode(f64::NEG_INFINITY),
            AtomicOp::Min => of.least() ^ of.mask(),
            AtomicOp::Max => of.least(),
            AtomicOp::And => of.mask(),
            AtomicOp::Or => 0,
            // Some begin above the limit.
            AtomicOp::Inc | AtomicOp::Dec => (cell as u64 * 13 + LIMIT + 1) % (2 * LIMIT),
            _ => of.token(2 * cell + 2),
        }
    }

    /// The operand of step number `step`. Unless the op overwrites, a cell's final value does not depend on
    /// the order of its steps.
    pub fn operand(self, step: usize) -> u64 {
        let Self { op, of } = self;
        let random = mix(step as u64 + 1);
        let bit = 1 << (random % (8 * of.bytes() as u64));
        match op {
            AtomicOp::Add | AtomicOp::Sub if of.is_float() => {
                let steps = if of.bytes() < 4 { NARROW_STEPS } else { WIDE_STEPS };
                of.encode((1 + random % (of.exact_up_to() / steps as u64)) as f64)
            }
            AtomicOp::Min | AtomicOp::Max => of.rival(step),
            AtomicOp::Add | AtomicOp::Sub if of == CellType::Ptr => (random % 2001).wrapping_sub(1000),
            AtomicOp::And => of.mask() ^ bit,
            AtomicOp::Or => bit,
            AtomicOp::Inc | AtomicOp::Dec => LIMIT,
            AtomicOp::Exchange | AtomicOp::LoadStore => of.token(2 * step + 1),
            AtomicOp::Xor => random & of.mask(),
            AtomicOp::Add | AtomicOp::Sub | AtomicOp::CasWeak | AtomicOp::CasStrong => random & of.mask() | 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    #[test]
    fn ops_do_what_cuda_documents() {
        let cases = [
            (AtomicOp::Add, CellType::U8, 0xff, 2, 1),
            (AtomicOp::Min, CellType::I16, 1, 0x8000, 0x8000),
            (AtomicOp::Min, CellType::U16, 1, 0x8000, 1),
            (AtomicOp::Max, CellType::F16, 0xbc00, 0xc000, 0xbc00),
            (AtomicOp::Sub, CellType::Bf16, 0x3f80, 0x4000, 0xbf80),
            (AtomicOp::Add, CellType::Ptr, 100, u64::MAX, 76),
            (AtomicOp::Inc, CellType::U32, 5, 5, 0),
            (AtomicOp::Inc, CellType::U32, 9, 5, 0),
            (AtomicOp::Dec, CellType::U32, 0, 5, 5),
            (AtomicOp::Dec, CellType::U32, 9, 5, 5),
            (AtomicOp::Dec, CellType::U32, 5, 5, 4),
        ];
        for (op, of, old, operand, new) in cases {
            assert_eq!(TypedOp { op, of }.apply(old, operand), new, "{op} {of}");
        }
    }

    #[test]
    fn float_sums_are_exact_in_any_order() {
        for &of in CellType::VARIANTS.iter().filter(|of| of.is_float()) {
            let top = of.exact_up_to() as f64;
            assert_eq!([top - 1.0, top + 1.0].map(|whole| of.decode(of.encode(whole))), [top - 1.0, top], "{of}");
            let steps = if of.bytes() < 4 { NARROW_STEPS } else { WIDE_STEPS };
            for (op, sign) in [(AtomicOp::Add, -1.0), (AtomicOp::Sub, 1.0)] {
                let typed_op = TypedOp { op, of };
                let whole_up_to = |value: f64, most| value.fract() == 0.0 && (1.0..=most).contains(&value);
                assert!((0..steps).all(|step| whole_up_to(of.decode(typed_op.operand(step)), top / steps as f64)));
                assert!((0..16).all(|cell| whole_up_to(sign * of.decode(typed_op.initial(cell)), top)));
            }
        }
    }

    #[test]
    fn float_rivals_are_finite_and_not_zero() {
        for &of in CellType::VARIANTS.iter().filter(|of| of.is_float()) {
            assert!((0..WIDE_STEPS).all(|step| of.decode(of.rival(step)).is_normal()), "{of}");
        }
    }
}
