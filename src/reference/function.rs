//! An op on a format, and its right results.

use std::fmt;

use super::op::Basic;
use super::simd::LANES;
use super::single::several;
use super::vector::driver::RowPart;
use super::{Fit, Level, Method, Numbering, Op, OperandBits, Signature, Truth, Width, single};
use crate::float::{BOOL, Bits, Direction, F32, Format, OpenAnswers, Rounding};
use crate::{Error, Result};

/// An op, with the formats and the rounding that give each input one right result.
#[derive(Clone, Copy)]
pub struct Function {
    pub op: &'static Op,
    /// The format of the operands, unless the op's interface lists them.
    pub format: Format,
    /// The format of the result.
    pub to: Format,
    pub rounding: Rounding,
    /// How its inputs are numbered to suit a range.
    pub fit: Fit,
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
        let to = if op.predicate { BOOL } else { format };
        Self { op, format, to, rounding: Rounding::default(), fit: Fit::default() }
    }

    pub fn named(op: &str, format: &str) -> Result<Self> {
        Ok(Self::new(Op::named(op)?, Format::named(format)?))
    }

    /// The same function, with its op as a formula if the op's own reference lacks this result or this rounding.
    pub fn with_formula_if_needed(self) -> Result<Self> {
        let is_needed = !self.op.converts() && (self.has_target() || self.is_stochastic());
        Ok(if is_needed { Self { op: self.op.as_formula()?, ..self } } else { self })
    }

    /// Whether there is a reference for it.
    pub fn exists(self) -> bool {
        let Rounding { direction, saturate } = self.rounding;
        if self.is_stochastic() {
            let nearest = Self { rounding: Rounding { direction: Direction::Nearest, saturate }, ..self };
            let has_any_result = self.op.converts() || self.op.formula().is_some();
            return has_any_result
                && self.format.bits < 64
                && self.to.is_small()
                && !self.to.is_scale()
                && nearest.exists();
        }
        match self.op.converts() {
            true if [self.format, self.to].iter().any(|own| !own.is_float() && own.bits == 8) => false,
            true if self.to.is_small() => self.format != self.to,
            true => self.format.is_small() && self.to.bits < 64 && !saturate,
            false if self.op.formula().is_some() => {
                let from = match self.op.interface.operands {
                    [] => self.format.has_ops() || self.format == F32,
                    listed => listed.iter().all(|operand| operand.format.is_operand()),
                };
                let to = self.to.is_result();
                from && to && direction == Direction::Nearest && (!saturate || self.to.is_small())
            }
            false if self.is_single() => self.rounding == Rounding::default(),
            false => self.format.has_ops() && direction == Direction::Nearest && (!saturate || self.format.bits < 16),
        }
    }

    #[inline(always)]
    pub fn is_stochastic(self) -> bool {
        self.rounding.direction == Direction::Stochastic
    }

    /// Whether it is an op in f32, as opposed to a conversion from f32 or an op in a small format.
    #[inline(always)]
    pub fn is_single(self) -> bool {
        self.format.bits == F32.bits && self.format.is_float() && !self.op.converts()
    }

    /// Whether its result has another format than the op gives by itself.
    pub fn has_target(self) -> bool {
        self.op.converts() || self.to != Self::new(self.op, self.format).to
    }

    /// Whether it is a formula whose result is cast to a format that is shorter or coarser than the operands'.
    pub fn is_scaled_cast(self) -> bool {
        let Self { op, format, to, .. } = self;
        op.formula().is_some()
            && to.is_float()
            && (to.bits < format.bits || to.mantissa_bits() < format.mantissa_bits())
    }

    #[inline(always)]
    pub fn signature(self) -> Signature {
        Signature { operand: self.format, result: self.to, arity: self.op.arity(), interface: self.op.interface }
    }

    #[inline(always)]
    pub fn numbering(self) -> Numbering {
        Numbering { signature: self.signature(), fit: self.fit }
    }

    /// The same function, with its inputs numbered in this way.
    pub fn numbered(self, numbering: Numbering) -> Self {
        Self { fit: numbering.fit, ..self }
    }

    /// The operands of an input.
    #[inline(always)]
    pub fn operands(self, input: u64) -> OperandBits {
        self.numbering().operands(input)
    }

    /// The width of the cells that hold its results.
    pub fn width(self) -> Width {
        Width::of(self.to)
    }

    /// The size of an element of an operand's array, if the signature is not mixed.
    pub fn operand_bytes(self) -> usize {
        self.format.bits.div_ceil(8) as usize
    }

    /// The size of an element of an array of results. A predicate's is a `bool`.
    pub fn result_bytes(self) -> usize {
        if self.op.predicate { 1 } else { self.to.bits.div_ceil(8) as usize }
    }

    /// What the plain reference knows of the unrounded result.
    #[inline(always)]
    pub fn truth(self, operands: OperandBits) -> Truth {
        let [a, b, c, ..] = operands;
        let value = |bits| self.format.decode(bits);
        match self.op.reference {
            Method::Unary(truth) if self.is_single() => single::truth(self.op, value(a), truth(value(a))),
            Method::Unary(truth) => truth(value(a)),
            Method::Binary { in_f32, .. } if self.is_single() => several::truth(self.op, in_f32, value(a), value(b)),
            Method::Binary { plain, .. } => plain(value(a), value(b), self.format),
            Method::Ternary { plain, .. } => plain(value(a), value(b), value(c)),
            Method::Convert => Truth::exact(if self.to.is_scale() { value(a).abs() } else { value(a) }),
            Method::Defined(definition) => definition.truth(self, operands),
        }
    }

    /// Whether any operands have [`Function::open_answers`].
    #[inline(always)]
    pub fn has_open_cases(self) -> bool {
        self.to.has_open_cases() || self.to.leaves_infinity_open(self.rounding)
    }

    /// The results that are right beside the reference's, if the result is left open at these operands.
    #[inline(always)]
    pub fn open_answers(self, operands: OperandBits) -> Option<OpenAnswers> {
        if !self.has_open_cases() {
            return None;
        }
        let value = match self.op.converts() {
            // The true value of a conversion to a scale has lost its sign.
            true => self.format.decode(operands[0]),
            false => Self::before_cast(self.truth(operands).known()?),
        };
        self.to.open_answers(self.rounding, value)
    }

    /// An op's true value as a subject's last cast may get it. One that works in f32 has an infinity where f32 overflows.
    #[inline(always)]
    pub fn before_cast(true_value: f64) -> f64 {
        if (true_value as f32).is_infinite() { f64::INFINITY.copysign(true_value) } else { true_value }
    }

    /// Whether [`Truth::either_zero`] may hold. It takes operands that are all zeros or, in a formula, one that is -0.
    #[inline(always)]
    pub fn may_take_either_zero(self, operands: &OperandBits) -> bool {
        if self.op.formula().is_some() {
            return self.signature().any(operands, Format::is_negative_zero);
        }
        !self.signature().any(operands, |format, bits| format.magnitude(bits) != 0)
    }

    /// These operands, with each choice of their subnormals read as zero. The first has none, and the last has all.
    pub fn flushed_readings(self, operands: OperandBits) -> impl Iterator<Item = OperandBits> {
        let signature = self.signature();
        let is_subnormal = |&place: &usize| signature.format(place).is_subnormal(operands[place]);
        // A choice has a bit for each operand that is read as zero.
        let subnormal = signature.places().filter(is_subnormal).fold(0u32, |all, place| all | 1 << place);
        (0..=subnormal).filter(move |choice| choice & !subnormal == 0).map(move |choice| {
            let flushed = |place: usize| signature.format(place).flushed(operands[place]);
            std::array::from_fn(|place| if choice >> place & 1 == 1 { flushed(place) } else { operands[place] })
        })
    }

    /// Fills in the unrounded results of the inputs from `first` on, which is a multiple of [`LANES`]. Returns false,
    /// having done nothing, unless the op is simple enough for vectors.
    #[inline(always)]
    pub fn fill_true_values(self, first: u64, values: &mut [f64; LANES]) -> bool {
        #[inline(always)]
        fn change(values: &mut [f64; LANES], op: impl Fn(f64) -> f64) {
            values.iter_mut().for_each(|value| *value = op(*value));
        }
        let is_simple = match self.op.reference {
            Method::Binary { .. } | Method::Ternary { .. } => self.op.basic.is_some(),
            Method::Convert => true,
            Method::Defined(definition) => return definition.fill_true_values(self, first, values),
            Method::Unary(_) => false,
        };
        if !is_simple || self.numbering().has_sampled_operands() {
            return false;
        }
        let operands = self.operands(first);
        self.fill_last_operands(first, values);
        let [a, b] = [self.format.decode(operands[0]), self.format.decode(operands[1])];
        match self.op.basic {
            Some(Basic::Add) => change(values, |b| a + b),
            Some(Basic::Sub) => change(values, |b| a - b),
            Some(Basic::Mul) => change(values, |b| a * b),
            Some(Basic::Div) => change(values, |b| a / b),
            Some(Basic::Fma) => change(values, |c| super::plain::binary::fma(a, b, c).value),
            // The true value of a conversion is its operand, whose sign a scale drops.
            None if self.to.is_scale() => change(values, f64::abs),
            None => {}
        }
        true
    }

    /// Fills in the values of the last operand of the inputs from `first` on, which is a multiple of [`LANES`].
    #[inline(always)]
    pub fn fill_last_operands(self, first: u64, values: &mut [f64; LANES]) {
        let format = self.numbering().last_format();
        let last_of = |input: u64| self.operands(input)[self.op.arity() as usize - 1];
        if self.numbering().has_sampled_operands() {
            return (0..LANES).for_each(|lane| values[lane] = format.decode(last_of(first + lane as u64)));
        }
        let last = last_of(first);
        let stride = self.numbering().code_stride(first);
        let bits = |lane: usize| last + lane as u64 * stride;
        // An aligned run of integers is evenly spaced, and so is one of finite floats that lies in one binade.
        let is_in_one_binade = (last ^ bits(LANES - 1)) >> format.mantissa_bits() == 0;
        let start = format.decode(last);
        if start.is_finite() && (is_in_one_binade || !format.is_float()) {
            let spacing = format.decode(bits(1)) - start;
            (0..LANES).for_each(|lane| values[lane] = start + f64::from(lane as i32) * spacing);
        } else {
            (0..LANES).for_each(|lane| values[lane] = format.decode(bits(lane)));
        }
    }

    /// [`Cell::check`](super::Cell::check) for results of up to 16 bits.
    pub fn check(self, level: Level, part: RowPart) -> Result<bool> {
        match self.op.reference {
            Method::Binary { vector, .. } | Method::Ternary { vector, .. } if self.format.bits == 16 => {
                // A vector form reads the operands from the input's number.
                let in_order = self.numbering().scattered(None);
                let first = in_order.input_with_codes(&self.numbering().codes(part.first)[..self.op.arity() as usize]);
                let plain = |input| Ok(self.exact(in_order.operands(input))? as u16);
                vector(level, self.format, RowPart { first, ..part }, &plain)
            }
            _ => self.fill_exact(part.first, part.want).map(|()| true),
        }
    }

    /// Fills in the right results of the inputs from `first` on, without a vector reference.
    pub(super) fn fill_exact<Cell: Bits>(self, first: u64, results: &mut [Cell]) -> Result<()> {
        let plain = |input| Ok(Cell::truncate(self.exact(self.operands(input))?));
        if let Some(definition) = self.op.formula() {
            let undecided = definition.fill(self, Level::best(), first, results);
            return undecided.into_iter().try_for_each(|position| plain(first + position as u64).map(drop));
        }
        if self.numbering().has_sampled_operands() {
            return several::fill(self, first, results);
        }
        if (self.op.converts() || self.op.predicate) && self.format.bits > 16 {
            return fill_monotonic(first, results, &plain);
        }
        if self.is_single() {
            return single::fill(self.op, first, results, &plain);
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
                self.signature().operands().zip(operands).map(|(own, bits)| own.format.hex(bits)).collect();
            Error::Unfinished(format!("the reference cannot decide {self} at {}", shown.join(" ")))
        })
    }

    /// The bits of a result, unless its error bound straddles a rounding boundary.
    #[inline]
    pub fn decide(self, truth: Truth) -> Option<u64> {
        truth.decide(|value| self.to.round_by(self.rounding, value))
    }
}

/// Fills in the results of a conversion or a predicate on a wide format, by bisection.
///
/// Rounding is monotonic, and a run of wide operands has one sign, with any infinity at its start and any NaNs at its
/// end. So where two results agree, so do all between them.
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
