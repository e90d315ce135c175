//! The verdict on one result that may have any value of an interval.
//!
//! A result matches if the compute type's arithmetic could give it. Any other is compared, by the usual rule, with the
//! nearest that it could give.

use crate::float::{F32, F64, Format, Rounding};
use crate::reference::formula::Allowed;
use crate::reference::{ComputeType, Possible, ShapedFunction, Signature, poison};
use crate::sweep::{Class, Rule, Verdict};

/// A rule, with what it must know of the results.
#[derive(Clone, Copy)]
pub struct Verdicts {
    pub rule: Rule,
    pub to: Format,
    pub rounding: Rounding,
    /// Whether there is no right result where it may be NaN. That is so of an integer, and of a gradient.
    is_open_at_nan: bool,
    /// The bits that mark a result as unwritten, if no number has them.
    pub unwritten: Option<u64>,
    pub greatest_result: f64,
}

/// The results of both subjects in one place. Without a second subject, `other` is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Results {
    pub got: u64,
    pub other: u64,
}

/// A result that differs.
#[derive(Clone, Copy)]
pub struct Judged {
    pub got: u64,
    pub want: u64,
    pub verdict: Verdict,
}

impl Judged {
    pub const OVERRUN: Self = Self { got: 0, want: 0, verdict: Verdict::unmeasured(Class::Overrun) };
}

/// Fills in the defaults of a rule. `chosen` is the tolerance in steps, if one was given. The swept operand is in `from`.
pub fn rule_for(signature: Signature, from: Format, rule: Rule, chosen: Option<u32>) -> Rule {
    let to = signature.result;
    // Integers are added exactly, as they are in f64.
    let has_floats = signature.arrays().iter().any(|array| array.format.is_float());
    let narrows = to.bits < from.bits && to.bits < 16;
    let usual = u32::from(!narrows && rule.max_ulp.is_none());
    Rule {
        tolerance: if to.is_float() { chosen.unwrap_or(usual) } else { 0 },
        compute_type: rule.compute_type.or(Some(ComputeType::Format(if has_floats { F32 } else { F64 }))),
        // The sign of a zero depends on what a sum starts from.
        zero_any: true,
        ..rule
    }
}

impl Verdicts {
    pub fn new(function: &ShapedFunction, rule: Rule) -> Self {
        let to = function.signature.result;
        Self {
            rule,
            to,
            rounding: function.rounding(),
            is_open_at_nan: !to.is_float() || function.gradient.is_some(),
            unwritten: Some(u64::from(poison(to)) % to.patterns()).filter(|&bits| to.is_nan(bits)),
            greatest_result: to.greatest_value(),
        }
    }

    pub fn with(self, rule: Rule) -> Self {
        Self { rule, ..self }
    }

    pub fn compute_type(&self) -> ComputeType {
        self.rule.compute_type.unwrap_or(ComputeType::Format(F32))
    }

    /// Whether any result will do.
    #[inline(always)]
    pub fn allows_anything(&self, possible: Possible) -> bool {
        possible.may_be_nan && self.is_open_at_nan
    }

    /// Whether nearly any result would pass.
    #[inline(always)]
    pub fn is_weak(&self, Allowed { possible, is_open }: Allowed) -> bool {
        is_open || self.allows_anything(possible) || possible.holds_nearly_anything(self.greatest_result)
    }

    #[inline(always)]
    pub fn rounded(&self, value: f64) -> u64 {
        self.to.round_by(self.rounding, value)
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

    /// The results that match, in words.
    pub fn describe(&self, Allowed { possible, is_open }: Allowed) -> String {
        let [low, high] = [possible.low, possible.high].map(|end| self.to.decimal(self.rounded(end)));
        let or_nan = if possible.may_be_nan && !possible.is_nan() { " or NaN" } else { "" };
        match () {
            _ if is_open || self.allows_anything(possible) => "anything".into(),
            _ if low == high => format!("{low}{or_nan}"),
            _ => format!("({low} to {high}{or_nan})"),
        }
    }

    /// How the subject's result differs, or `None` if it matches. If `may_copy_nan`, an operand may be the very NaN that
    /// marks an unwritten result.
    #[inline(always)]
    pub fn judge_results(&self, allowed: Allowed, results: Results, may_copy_nan: impl Fn() -> bool) -> Option<Judged> {
        let Results { got, other } = results;
        match () {
            _ if Some(got) == self.unwritten && !may_copy_nan() => Some(Judged {
                got,
                want: self.typical(allowed.possible),
                verdict: Verdict::unmeasured(Class::Unwritten),
            }),
            _ if allowed.is_open => None,
            _ if self.rule.against_subject => self.judge_against(allowed.possible, got, other),
            _ => self.judge(allowed.possible, got),
        }
    }

    /// How a result differs from these values, or `None` if it is one of them.
    #[inline(always)]
    pub fn judge(&self, possible: Possible, got: u64) -> Option<Judged> {
        let to = self.to;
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
    fn judge_against(&self, possible: Possible, got: u64, other: u64) -> Option<Judged> {
        let mut judged = self.compare(got, other, self.to.decode(other))?;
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
        let to = self.to;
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
