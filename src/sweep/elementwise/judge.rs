//! The verdict on one result: the rule, with the true value, `--ftz`, `--compute-type` and the waivers.

use super::stochastic::neighbours::Grid;
use crate::float::{Format, power_of_two};
use crate::reference::{Computation, Function, Leeway, OperandBits, Possible, Truth};
use crate::sweep::{Answer, Class, Rule, Verdict, Waiver};

#[derive(Clone)]
pub struct Judge {
    pub function: Function,
    pub rule: Rule,
    pub waivers: Vec<Waiver>,
}

impl Judge {
    /// Which NaN came back is no difference, so one NaN stands for all in digests.
    #[inline(always)]
    pub(crate) fn canonical(&self, bits: u64) -> u64 {
        let format = self.function.to;
        if format.is_nan(bits) && !self.rule.nan_bits { format.nan() } else { bits }
    }

    #[inline(always)]
    pub(crate) fn alike(&self, x: Answer, y: Answer) -> bool {
        match (x, y) {
            (Answer::Written(x), Answer::Written(y)) => self.canonical(x.into()) == self.canonical(y.into()),
            _ => x == y,
        }
    }

    /// What `got` is compared with. It is the reference's result, except at a kink, where it is the nearest right one.
    #[inline(always)]
    pub(crate) fn nearest(&self, operands: &OperandBits, got: u64, want: u64) -> u64 {
        if self.function.op.differentiated_by().is_none() || self.rule.against_subject {
            return want;
        }
        match self.function.leeway(operands) {
            Some(Leeway::Between { .. }) => self.function.decide(self.function.truth_nearest(operands, got)),
            _ => None,
        }
        .unwrap_or(want)
    }

    /// Whether an input has several right results, and these are among them.
    fn leeway_admits(&self, operands: &OperandBits, results: [u64; 2]) -> bool {
        let function = self.function;
        let is_right = |bits: u64| {
            let nearest = function.decide(function.truth_nearest(operands, bits));
            nearest.is_some_and(|nearest| function.to.decode(nearest) == function.to.decode(bits))
        };
        match function.leeway(operands) {
            // Two subjects must agree even where there is no derivative.
            Some(Leeway::Any) => !self.rule.against_subject,
            Some(Leeway::Between { .. }) => results.into_iter().all(is_right),
            None => false,
        }
    }

    /// How `got` differs from `want`, or `None` if they match.
    #[inline(always)]
    pub fn verdict(&self, operands: &OperandBits, got: u64, want: u64) -> Option<Verdict> {
        let format = self.function.to;
        let mut class = self.rule.classify(format, got, want)?;
        // The true value is slow to get, and most classes do not need it.
        let truth = || self.function.truth_nearest(operands, got);
        if format.is_zero(got) && format.is_zero(want) && truth().either_zero
            || self.function.has_open_cases() && self.openness_explains(operands, got, want)
            || class == Class::Nan && self.signalling_explains(operands, got, want)
            || self.function.has_leeway() && self.leeway_admits(operands, [got, want])
            || self.function.is_stochastic() && self.is_neighbour(operands, got)
        {
            return None;
        }
        let origin = || if self.rule.against_subject { format.decode(want) } else { truth().value };
        let Verdict { steps, ulp, .. } = Verdict::measured(class, format, got, want, origin);
        if self.rule.is_near_enough(format, class, got, want, origin)
            || self.rule.ftz && class != Class::Within && self.flushing_explains(operands, got, want)
        {
            class = Class::Within;
        }
        if class != Class::Within
            && let Some(computation) = self.computation()
            && self.could_compute(computation, operands, got)
        {
            if computation.is_unconstrained(computation.possible(operands)) {
                return None;
            }
            class = Class::Within;
        }
        let waived = Waiver::first_covering(&self.waivers, operands, class, steps).is_some();
        Some(Verdict { class, steps, ulp, waived })
    }

    /// Whether a stochastic rounding may give this result.
    #[cold]
    fn is_neighbour(&self, operands: &OperandBits, got: u64) -> bool {
        let grid = Grid::new(self.function, self.rule);
        self.unrounded().admits(operands, |possible| grid.is_neighbour(possible, got as u32))
    }

    /// The function in the rule's compute type, if it has one.
    #[inline(always)]
    pub(crate) fn computation(&self) -> Option<Computation> {
        self.rule.compute_type.map(|own| Computation::new(self.function, own, self.rule.ftz))
    }

    /// The arithmetic whose result a stochastic rounding rounds. A conversion's operand is exact.
    pub(crate) fn unrounded(&self) -> Computation {
        self.computation().unwrap_or_else(|| Computation::exact(self.function, self.rule.ftz))
    }

    /// Whether a result is within the tolerance of one that the computation could give.
    pub(crate) fn could_compute(&self, computation: Computation, operands: &OperandBits, got: u64) -> bool {
        computation.admits(operands, |possible| self.is_near_any(possible, got))
    }

    /// Whether a result is within the tolerance of one of these values.
    pub(super) fn is_near_any(&self, possible: Possible, got: u64) -> bool {
        let Function { to, rounding, .. } = self.function;
        let is_near = |value: f64| self.is_allowed(got, to.round_by(rounding, value), value);
        match () {
            _ if to.is_stray(got) => false,
            // No integer stands for a NaN, so a kernel may give any.
            _ if !to.is_float() && possible.may_be_nan => true,
            // In e4m3, an overflow rounds to NaN.
            _ if to.is_nan(got) => possible.may_be_nan || is_near(possible.low) || is_near(possible.high),
            _ => !possible.is_nan() && is_near(possible.nearest(to.decode(got))),
        }
    }

    /// Whether the tolerance lets `got` pass for a true value that rounds to `want`. Any two NaNs match.
    fn is_allowed(&self, got: u64, want: u64, true_value: f64) -> bool {
        let passes = |class| {
            class == Class::Within || self.rule.is_near_enough(self.function.to, class, got, want, || true_value)
        };
        Rule { nan_bits: false, ..self.rule }.classify(self.function.to, got, want).is_none_or(passes)
    }

    /// Whether the result is left open here, and each side gives one of the documented answers.
    fn openness_explains(&self, operands: &OperandBits, got: u64, want: u64) -> bool {
        let exact = || self.function.decide(self.function.truth(*operands));
        [got, want].into_iter().all(|bits| self.is_open_answer(*operands, bits) || exact() == Some(bits))
    }

    fn is_open_answer(&self, operands: OperandBits, bits: u64) -> bool {
        let matches = |&answer: &u64| self.rule.classify(self.function.to, bits, answer).is_none();
        self.function.open_answers(operands).is_some_and(|answers| answers.0.iter().any(matches))
    }

    /// An op that ignores a NaN may still give one if it is signalling: IEEE 754 asks for that, and C leaves it open.
    fn signalling_explains(&self, operands: &OperandBits, got: u64, want: u64) -> bool {
        let Function { op, to, .. } = self.function;
        let right = |bits| self.function.decide(self.function.truth(*operands)) == Some(bits);
        op.may_signal
            && !self.rule.nan_bits
            && self.function.signature().any(operands, Format::is_signalling)
            && (to.is_nan(got) && !to.is_nan(want) && right(want) || to.is_nan(want) && !to.is_nan(got) && right(got))
    }

    /// Whether one side is right only by flushing, and the other is right in either way. When the
    /// reference is another subject, it may be the side that flushed.
    #[cold]
    fn flushing_explains(&self, operands: &OperandBits, got: u64, want: u64) -> bool {
        let plainly = |bits| self.passes(*operands, bits);
        let flushed = |bits| self.passes_by_flushing(operands, bits);
        // A wide tolerance may pass a flushed zero plainly too, and that must not take its excuse away.
        let is_flushed_zero = |bits| self.function.to.is_zero(bits) && flushed(bits);
        let one_flushed = !plainly(got) || !plainly(want) || is_flushed_zero(got) || is_flushed_zero(want);
        (flushed(got) || plainly(got)) && (flushed(want) || plainly(want)) && one_flushed
    }

    fn passes(&self, operands: OperandBits, bits: u64) -> bool {
        self.passes_beside(self.function.truth_nearest(&operands, bits), operands, bits)
    }

    fn passes_beside(&self, truth: Truth, operands: OperandBits, bits: u64) -> bool {
        truth.either_zero && self.function.to.is_zero(bits)
            || self.is_open_answer(operands, bits)
            || self.function.decide(truth).is_some_and(|want| self.is_allowed(bits, want, truth.value))
    }

    /// Tries each choice of which subnormal operands were read as zero, with the result flushed or not.
    fn passes_by_flushing(&self, operands: &OperandBits, bits: u64) -> bool {
        let result = self.function.to;
        self.function.flushed_readings(*operands).any(|read| {
            let truth = self.function.truth(read);
            if truth.known().is_none() || self.function.leeway(&read) == Some(Leeway::Any) {
                return read != *operands && self.may_lack_derivative(operands, &read, bits);
            }
            let value = truth.value;
            let tiny = result.is_float() && value.abs() < power_of_two(result.min_exponent());
            let is_its_zero = bits == result.round(0f64.copysign(value)) || self.rule.zero_any && result.is_zero(bits);
            tiny && is_its_zero || read != *operands && self.passes(read, bits)
        })
    }

    /// Whether a gradient could come out so, where its operands are `read` as some that have no known derivative. It is
    /// then a NaN, the infinity on the side of the true gradient, or the gradient's limit. An integer may be anything
    /// where its formula gives a NaN.
    fn may_lack_derivative(&self, operands: &OperandBits, read: &OperandBits, bits: u64) -> bool {
        let function = self.function;
        let infinity =
            || function.to.round_by(function.rounding, f64::INFINITY.copysign(function.truth(*operands).value));
        let is_its_limit =
            || function.gradient_toward_zero(read).is_some_and(|limit| self.passes_beside(limit, *read, bits));
        match function.op.differentiated_by() {
            Some(_) => function.to.is_nan(bits) || bits == infinity() || is_its_limit(),
            None => function.leeway(read) == Some(Leeway::Any),
        }
    }

    /// Whether these results are different values, although the input is a kink and so both may be right.
    pub(crate) fn differ_at_kink(&self, operands: &OperandBits, x: u64, y: u64) -> bool {
        let is_kink = || matches!(self.function.leeway(operands), Some(Leeway::Between { .. }));
        self.function.to.decode(x) != self.function.to.decode(y) && is_kink()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reference::operand_bits;

    fn class(op: &str, format: &str, ftz: bool, operands: [u64; 3], got: u64) -> Option<Class> {
        let operands = operand_bits(&operands);
        let function = Function::named(op, format).unwrap();
        let judge = Judge { function, rule: Rule { tolerance: 1, ftz, ..Rule::default() }, waivers: Vec::new() };
        judge.verdict(&operands, got, function.exact(operands).unwrap()).map(|verdict| verdict.class)
    }

    #[test]
    fn ftz_accepts_flushed_inputs_and_results_and_nothing_else() {
        let cases = [
            ("log", [0x0001, 0, 0], 0xff80, Class::Inf, Class::Within),
            ("log", [0x0080, 0, 0], 0xff80, Class::Inf, Class::Inf),
            ("log", [0x0001, 0, 0], 0x0000, Class::Sign, Class::Sign),
            ("mul", [0x0080, 0x3f00, 0], 0x0000, Class::Flush, Class::Within),
            ("mul", [0x0080, 0x3f00, 0], 0x8000, Class::Sign, Class::Sign),
            ("mul", [0x0080, 0x3f80, 0], 0x0000, Class::Ulp, Class::Ulp),
            ("mul", [0x7f00, 0x0001, 0], 0x0000, Class::Ulp, Class::Within),
            ("div", [0x0001, 0x0001, 0], 0x7fff, Class::Nan, Class::Within),
        ];
        for (op, operands, got, strict, relaxed) in cases {
            assert_eq!(class(op, "bf16", false, operands, got), Some(strict), "{op} {operands:x?}");
            assert_eq!(class(op, "bf16", true, operands, got), Some(relaxed), "{op} {operands:x?}");
        }
    }

    #[test]
    fn only_a_signalling_nan_may_come_through_an_op_that_ignores_nans() {
        for (op, other) in [("fmin", 0x3c00), ("fmax", 0x3c00), ("pow", 0x3c00), ("hypot", 0x7c00)] {
            let classes = [(0x7c01, 0x7e00), (0x7c01, other), (0x7e01, 0x7e00), (0x7c01, 0x8000)]
                .map(|(nan, got)| class(op, "f16", false, [other, nan, 0], got).is_some());
            assert_eq!(classes, [false, false, true, true], "{op}");
        }
        let function = Function::named("fmin", "f16").unwrap();
        let rule = Rule { nan_bits: true, ..Rule::default() };
        assert!(
            Judge { function, rule, waivers: Vec::new() }
                .verdict(&operand_bits(&[0x7c01, 0x3c00]), 0x7e00, 0x3c00)
                .is_some()
        );
        assert_eq!(class("copysign", "f16", false, [0x3c00, 0x7c01, 0], 0x7e00), Some(Class::Nan));
        assert_eq!(class("fmin", "e4m3", false, [0x38, 0x7f, 0], 0x7f), Some(Class::Nan));
    }

    #[test]
    fn relu_takes_either_zero_at_minus_zero_alone() {
        assert_eq!(class("relu", "f16", false, [0x8000, 0, 0], 0x8000), None);
        assert_eq!(class("relu", "f16", false, [0xbc00, 0, 0], 0x8000), Some(Class::Sign));
        assert_eq!(class("relu", "f16", false, [0x0000, 0, 0], 0x8000), Some(Class::Sign));
    }
}
