//! `--preset ml`: the range and the tolerances that suit a kernel which computes in f32 and rounds once.

use std::ops::Range;

use super::explain::advice::{most_atol, step_at_one};
use super::rule::least_max_ulp;
use super::{Bin, BinCount, Class, InputRange, Mismatch, Rule, Tally};
use crate::float::{F32, Format};
use crate::reference::Function;

/// A kernel may be off by a tenth of a ULP before it rounds. One that truncates, or computes in 16 bits, is further off.
const MAX_ULP: f64 = 0.6;
/// CUDA's `__expf` may be 105 steps off just before it overflows.
const STEPS_IN_F32: u32 = 128;
/// Where terms near 1 cancel in f32, as in the tail of `x * (1 + erf(x))`, PyTorch's results are up to 2e-6 off.
const ATOL: f64 = 4e-6;
/// A product of operands stays below 10 to this power, so that small constants cannot make it overflow f32.
const PRODUCT_EXPONENT: u32 = 37;
/// PyTorch works out the gradients of these ops from a result or a buffer that it has already rounded.
const GRADIENTS_FROM_RESULT: [&str; 3] = ["sigmoid", "tanh", "logsigmoid"];

/// The preset for one function.
#[derive(Clone, Copy)]
pub struct MlPreset(pub Function);

impl MlPreset {
    /// The value of `--layouts`.
    pub const LAYOUTS: &str = "sampled";

    /// Infinities and NaNs are much of what a conversion or a predicate is for, so neither is given any slack.
    fn is_unchanged(self) -> bool {
        self.0.op.converts() || self.0.op.predicate
    }

    /// Whether the op only selects an operand or rounds it to an integer.
    fn is_exact(self) -> bool {
        self.0.op.tolerance == 0
    }

    pub fn range(self) -> Option<InputRange> {
        if self.is_unchanged() {
            return None;
        }
        let op = self.0.op;
        // A derivative often has the square of an operand.
        let factors = op.arity() + u32::from(op.differentiated_by().is_some());
        let exponent = PRODUCT_EXPONENT / factors;
        let limit = |format: Format| match format.greatest_value() < 10f64.powi(exponent as i32) {
            false if format.is_float() && !self.is_exact() => format!("-1e{exponent}..1e{exponent}"),
            _ => "finite".into(),
        };
        let signature = self.0.signature();
        InputRange::text_of(signature, signature.operands().map(|operand| limit(operand.format))).parse().ok()
    }

    /// Gives `rule` the preset's tolerances in place of its own, for a sweep of `range`.
    pub fn rule(self, rule: Rule, range: Option<&InputRange>) -> Rule {
        let function = self.0;
        let rule = Rule { tolerance: 0, max_ulp: None, atol: None, rtol: None, ..rule };
        let inexact = || match self.atol(range) {
            None => Rule { zero_any: true, ..rule },
            atol => Rule { atol, ..rule },
        };
        match () {
            _ if self.is_unchanged() || !function.to.is_float() => rule,
            _ if self.is_exact() => Rule { zero_any: true, ..rule },
            _ if function.is_stochastic() => inexact(),
            _ if function.to == F32 => Rule { tolerance: STEPS_IN_F32, ..inexact() },
            // Two sound kernels may round to either side of the true value.
            _ if rule.against_subject => Rule { tolerance: 1, ..inexact() },
            _ => Rule { max_ulp: Some(MAX_ULP), ..inexact() },
        }
    }

    /// It shrinks where the results are so small that it would leave them unchecked. So there is none if their size is
    /// not known.
    fn atol(self, range: Option<&InputRange>) -> Option<f64> {
        let Function { op, to, .. } = self.0;
        let is_from_result = op.differentiated_by().is_some() && GRADIENTS_FROM_RESULT.contains(&op.name);
        let atol = if is_from_result { ATOL.max(step_at_one(to)) } else { ATOL };
        most_atol(self.0, range).map(|most| most.min(atol))
    }

    /// Whether the tally proves that the preset passes every result of a sweep that had this rule and range.
    pub fn passes(self, tally: &Tally, rule: Rule, range: Option<&InputRange>) -> bool {
        let counts = tally.counts;
        // An input's row has only its worst result, so a waived one may hide another that the preset fails.
        if counts.undecided + counts.unwritten + counts.overrun > 0 || counts.uneven > 0 && counts.waived > 0 {
            return false;
        }
        if counts.differing == 0 {
            return true;
        }
        let own_range = self.range().filter(|_| range.is_none());
        let recheck = Recheck {
            rule: self.rule(rule, range.or(own_range.as_ref())),
            result: self.0.to,
            is_finite_only: own_range.is_some(),
            runs: own_range.unwrap_or_default().axes(self.0.op.name, self.0.signature()).unwrap_or_default(),
        };
        let arity = self.0.op.arity() as usize;
        if !tally.truncated() {
            return tally.rows.iter().all(|row| recheck.passes_row(row, arity));
        }
        // Each difference is in one bin of every operand, so the bins of any one operand are proof enough.
        let Some(stats) = &tally.stats else { return false };
        let bins = |operand| stats.histogram.iter().filter(move |(bin, _)| usize::from(bin.operand) == operand);
        (0..arity).any(|operand| bins(operand).all(|(bin, count)| recheck.passes_bin(bin, count)))
    }
}

/// Judges recorded differences again, by the preset.
struct Recheck {
    rule: Rule,
    result: Format,
    /// Whether the range leaves out every input that has an infinity or a NaN.
    is_finite_only: bool,
    /// The patterns that the range allows for each operand.
    runs: Vec<Vec<Range<u64>>>,
}

impl Recheck {
    fn leaves_out(&self, operand: usize, first_bits: u64, last_bits: u64) -> bool {
        self.runs[operand].iter().all(|run| last_bits < run.start || run.end <= first_bits)
    }

    fn passes_row(&self, row: &Mismatch, arity: usize) -> bool {
        let Mismatch { got, want, verdict, .. } = *row;
        if verdict.waived || (0..arity).any(|place| self.leaves_out(place, row.operands[place], row.operands[place])) {
            return true;
        }
        let is_exact = verdict.ulp == self.result.ulps(self.result.decode(got), self.result.decode(want));
        let is_near = |most| least_max_ulp(verdict.ulp, verdict.steps, is_exact) <= most;
        match self.rule.classify(self.result, got, want) {
            None | Some(Class::Within) => true,
            Some(class) => class <= Class::Flush && self.rule.max_ulp.is_some_and(is_near),
        }
    }

    /// A bin does not tell the error in ULP, so only its steps and its distance can pass it.
    fn passes_bin(&self, &Bin { operand, sort, .. }: &Bin, count: &BinCount) -> bool {
        let is_left_out =
            self.is_finite_only && !sort.finite || self.leaves_out(operand.into(), count.first_bits, count.last_bits);
        let is_close = sort.class <= Class::Sign && self.rule.atol.is_some_and(|atol| count.max_abs <= atol);
        let is_near = sort.class <= Class::Flush && (1..=self.rule.tolerance.into()).contains(&count.max_steps);
        // `--ftz` may have passed a NaN or an infinity, whose distance a bin does not hold.
        sort.waived || is_left_out || (is_close || is_near) && !self.rule.ftz
    }
}
