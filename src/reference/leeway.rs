//! The inputs that have more than one right result, in a gradient or in a formula whose result is an integer.

use std::collections::BTreeSet;

use super::formula::{Goal, Rounded};
use super::simd::LANES;
use super::{Function, Level, OperandBits, Truth};
use crate::float::{Bits, F32, Format, Rounding};

/// Which results are right at an input that has several.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Leeway {
    /// There is no derivative, or the value is a NaN that no integer stands for, so nothing is asked.
    Any,
    /// It is a kink. These are its one-sided derivatives, and all from the one to the other is right.
    Between { low: f64, high: f64 },
}

impl Function {
    /// Whether any of its inputs may have some.
    #[inline(always)]
    pub fn has_leeway(self) -> bool {
        self.op.formula().is_some() && (self.op.differentiated_by().is_some() || !self.to.is_float())
    }

    /// It is `None` wherever there is just one right result.
    #[inline(always)]
    pub fn leeway(self, operands: &OperandBits) -> Option<Leeway> {
        if self.has_leeway() { self.find_leeway(*operands) } else { None }
    }

    fn find_leeway(self, operands: OperandBits) -> Option<Leeway> {
        let prepared = self.op.formula()?.prepared(self);
        let right = prepared.own.value(operands)?;
        if right.is_nan() {
            return Some(Leeway::Any);
        }
        let left = prepared.left.as_ref()?.value(operands).filter(|left| !left.is_nan())?;
        let rounded = |value| self.to.decode(self.to.round_by(self.rounding, value));
        // In e4m3, an overflow rounds to NaN.
        let overflow_alike = rounded(left).is_nan() && rounded(right).is_nan() && left.signum() == right.signum();
        let sides_agree = rounded(left) == rounded(right) || overflow_alike;
        (!sides_agree).then_some(Leeway::Between { low: left.min(right), high: left.max(right) })
    }

    /// [`Function::truth`], but at a kink it is the right value that lies nearest to a result.
    #[inline(always)]
    pub fn truth_nearest(self, operands: &OperandBits, result: u64) -> Truth {
        match self.leeway(operands) {
            Some(Leeway::Between { low, high }) if !self.to.is_nan(result) => {
                Truth::exact(self.to.decode(result).clamp(low, high))
            }
            _ => self.truth(*operands),
        }
    }

    /// The limit of a gradient of one operand at a zero, from that zero's side. The rules of differentiation may find no
    /// value there although the limit exists, as for `x * sqrt(x)`.
    pub fn gradient_toward_zero(self, operands: &OperandBits) -> Option<Truth> {
        let applies = self.op.differentiated_by().is_some() && self.op.arity() == 1 && self.format.is_zero(operands[0]);
        let formula = &self.op.formula().filter(|_| applies)?.prepared(self).own.formula;
        let goal = Goal { format: self.to, zero_has_sign: false };
        formula.limit_at_zero(self.format.decode(operands[0]).signum(), goal).map(Truth::exact)
    }

    /// How many of the inputs from `first` on have [`Leeway::Any`], given their exact results and those that have none.
    pub fn count_unconstrained<Cell: Bits>(self, level: Level, first: u64, exact: &[Cell], undecided: &[u64]) -> u64 {
        let Some(definition) = self.op.formula().filter(|_| self.has_leeway()) else { return 0 };
        if !self.to.is_infinite(self.to.round(f64::INFINITY)) {
            // A format with no infinity gives a NaN the same result as some numbers, so f32 must tell them apart.
            let in_f32 = Self { to: F32, rounding: Rounding::default(), ..self };
            let mut results = vec![0u32; exact.len()];
            let positions = definition.fill(in_f32, level, first, &mut results);
            let undecided: Vec<u64> = positions.iter().map(|&at| first + at as u64).chain(undecided.to_vec()).collect();
            return count_nans(F32, first, &results, &undecided);
        }
        count_nans(self.to, first, exact, undecided)
    }

    /// Which inputs of an aligned run of a formula have a NaN for their value.
    pub fn nan_lanes(self, level: Level, first: u64) -> [bool; LANES] {
        let in_f32 = Self { to: F32, rounding: Rounding::default(), ..self };
        let mut results = [0u32; LANES];
        let undecided = self.op.formula().expect("it is a formula").fill(in_f32, level, first, &mut results);
        undecided.into_iter().for_each(|lane| results[lane] = 0);
        results.map(|bits| F32.is_nan(bits.into()))
    }

    /// Which inputs of an aligned run of a gradient may be kinks, or if `with_nan`, may have no derivative either.
    pub fn possible_leeway(self, level: Level, first: u64, with_nan: bool) -> [bool; LANES] {
        let prepared = self.op.formula().expect("a gradient is a formula").prepared(self);
        if prepared.left.is_none() && !with_nan {
            return [false; LANES];
        }
        let results = |side: &Rounded| {
            let mut results = [0u32; LANES];
            side.fill(self, level, first, &mut results);
            results
        };
        let right = results(&prepared.own);
        let left = prepared.left.as_ref().map_or(right, results);
        std::array::from_fn(|lane| left[lane] != right[lane] || with_nan && self.to.is_nan(right[lane].into()))
    }
}

/// Counts the NaNs among the results of the inputs from `first` on, but for those of the `undecided` inputs.
fn count_nans<Cell: Bits>(format: Format, first: u64, results: &[Cell], undecided: &[u64]) -> u64 {
    let magnitude = Cell::truncate(format.magnitude(u64::MAX));
    let infinity = Cell::truncate(format.infinity());
    let is_nan = |bits: Cell| bits & magnitude > infinity;
    let all = results.iter().map(|&bits| u32::from(is_nan(bits))).sum::<u32>();
    let left_out: BTreeSet<&u64> =
        undecided.iter().filter(|&input| is_nan(results[(input - first) as usize])).collect();
    u64::from(all) - left_out.len() as u64
}
