//! The verdict on one result of a row.
//!
//! A result matches if the compute type's arithmetic could give it. Any other is compared, by the usual rule, with the
//! nearest that it could give.

use crate::float::{F32, F64};
use crate::reference::{ComputeType, Possible, Row, RowComputation, RowFunction};
use crate::sweep::{Class, Rule, Verdict, Waiver};

pub struct RowJudge {
    pub function: RowFunction,
    pub rule: Rule,
    pub waivers: Vec<Waiver>,
}

/// A result that differs.
#[derive(Clone, Copy)]
pub struct Judged {
    pub got: u64,
    pub want: u64,
    pub verdict: Verdict,
}

impl RowJudge {
    /// Fills in the defaults of a rule. `chosen` is the tolerance in steps, if one was given.
    pub fn rule_for(function: &RowFunction, rule: Rule, chosen: Option<u32>) -> Rule {
        let to = function.signature.result;
        let from = function.signature.format(function.swept_operand());
        let selects = function.definition.formula.is_none() && ["amax", "amin"].contains(&&*function.definition.name);
        // Integers are added exactly, as they are in f64.
        let has_floats = function.signature.arrays().iter().any(|array| array.format.is_float());
        let narrows = to.bits < from.bits && to.bits < 16;
        let usual = u32::from(!selects && !narrows && rule.max_ulp.is_none());
        Rule {
            tolerance: if to.is_float() { chosen.unwrap_or(usual) } else { 0 },
            compute_type: rule.compute_type.or(Some(ComputeType::Format(if has_floats { F32 } else { F64 }))),
            // The sign of a zero depends on what a sum starts from.
            zero_any: true,
            ..rule
        }
    }

    pub fn compute_type(&self) -> ComputeType {
        self.rule.compute_type.unwrap_or(ComputeType::Format(F32))
    }

    pub fn computation(&self) -> RowComputation<'_> {
        RowComputation::new(&self.function, self.compute_type(), self.rule.ftz)
    }

    /// Whether any result will do. No integer stands for a NaN, and a gradient that may be NaN does not exist.
    #[inline(always)]
    pub fn allows_anything(&self, possible: Possible) -> bool {
        possible.may_be_nan && (!self.function.signature.result.is_float() || self.function.gradient.is_some())
    }

    #[inline(always)]
    pub fn rounded(&self, value: f64) -> u64 {
        self.function.signature.result.round_by(self.function.rounding, value)
    }

    /// The result that stands for all of these values.
    pub fn typical(&self, possible: Possible) -> u64 {
        let middle = possible.low.midpoint(possible.high);
        self.rounded(match () {
            _ if middle.is_finite() => middle,
            _ if possible.may_be_nan => f64::NAN,
            _ => possible.nearest(0.0),
        })
    }

    /// The results of a row, as f64 gives them. Unless terms cancel to far below its precision, they are correctly rounded.
    pub fn exact(&self, row: &Row) -> Vec<u64> {
        let function = &self.function;
        let mut computation = RowComputation::new(function, ComputeType::Format(F64), false);
        computation.take(row);
        let places = row.columns.runs.iter().flat_map(|run| run.columns.clone().map(|column| (run.group, column)));
        let count = function.elements(function.result_array(), 1, row.columns.length);
        places.take(count).map(|(group, column)| self.typical(computation.possible(group, column))).collect()
    }

    /// How a result differs from these values, or `None` if it is one of them.
    #[inline(always)]
    pub fn judge(&self, possible: Possible, got: u64) -> Option<Judged> {
        let to = self.function.signature.result;
        if self.allows_anything(possible) {
            return None;
        }
        if to.is_nan(got) {
            // In e4m3, an overflow rounds to NaN.
            let may_be_nan =
                possible.may_be_nan || [possible.low, possible.high].iter().any(|&end| to.is_nan(self.rounded(end)));
            return if may_be_nan { None } else { self.compare(got, self.typical(possible), f64::NAN) };
        }
        let nearest = if possible.is_nan() { f64::NAN } else { possible.nearest(to.decode(got)) };
        self.compare(got, self.rounded(nearest), nearest)
    }

    /// How a result differs from that of another subject. Two sound kernels may add in different orders, so it passes if
    /// both pass for these values.
    pub fn judge_against(&self, possible: Possible, got: u64, other: u64) -> Option<Judged> {
        let mut judged = self.compare(got, other, self.function.signature.result.decode(other))?;
        if [got, other].into_iter().all(|bits| self.passes(possible, bits)) && !self.rule.nan_bits {
            judged.verdict.class = Class::Within;
        }
        Some(judged)
    }

    pub fn passes(&self, possible: Possible, got: u64) -> bool {
        self.judge(possible, got).is_none_or(|judged| !judged.verdict.fails())
    }

    /// `origin` is the value that rounds to `want`.
    #[inline(always)]
    fn compare(&self, got: u64, want: u64, origin: f64) -> Option<Judged> {
        let to = self.function.signature.result;
        let class = self.rule.classify(to, got, want)?;
        let mut verdict = Verdict::measured(class, to, got, want, || origin);
        if self.rule.is_near_enough(to, class, got, want, || origin) {
            verdict.class = Class::Within;
        }
        // Which NaN came back is no difference.
        let got = if to.is_nan(got) && !self.rule.nan_bits { to.nan() } else { got };
        Some(Judged { got, want, verdict })
    }
}
