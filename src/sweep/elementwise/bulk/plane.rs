//! The vector form of [`Judge::verdict`]: one plane's comparison, with the excuses and the waivers.

use super::comparison::Comparison;
use super::flushing::Flushing;
use super::mask::{Mask, lanes_where, vectorised};
use super::reference::Reference;
use crate::float::Format;
use crate::reference::simd::LANES;
use crate::reference::{ComputedGroups, Function, OperandBits};
use crate::sweep::{Class, Judge, Waiver};

/// The verdicts on one placement's results for a stretch.
pub struct Plane<'a> {
    pub judge: &'a Judge,
    pub comparison: Comparison,
    /// The lanes that each of the judge's waivers is the first to cover.
    pub by_waiver: Vec<Mask>,
    pub waived: Mask,
}

impl<'a> Plane<'a> {
    pub fn new(judge: &'a Judge) -> Self {
        let by_waiver = vec![Mask::NONE; judge.waivers.len()];
        Self { judge, comparison: Comparison::default(), by_waiver, waived: Mask::NONE }
    }

    #[inline(always)]
    pub fn failing(&self) -> Mask {
        self.comparison.differing & !self.comparison.of_class(Class::Within) & !self.waived
    }

    /// Judges some lanes of a stretch. Returns those that only the judge can decide.
    pub fn judge(
        &mut self,
        reference: &mut Reference,
        flushing: Option<&mut Flushing>,
        computed: Option<&mut ComputedGroups>,
        lanes: Mask,
    ) -> Mask {
        let Self { judge, comparison, .. } = self;
        let function = judge.function;
        comparison.classify(&judge.rule, reference, lanes);

        let mut unsure = Mask::NONE;
        // Signalling NaNs have the lower patterns, so a stretch that has one begins with one.
        let operands = function.operands(reference.inputs.at(lanes.first()));
        if function.op.may_signal && function.signature().any(&operands, Format::is_signalling) {
            unsure |= comparison.of_class(Class::Nan);
        }
        if function.may_take_either_zero(&operands) {
            unsure |= comparison.differing & comparison.got.zero & reference.want.zero;
        }
        if function.has_open_cases() {
            unsure |= accept_open_answers(judge, comparison, reference, operands);
        }
        if function.op.differentiated_by().is_some() {
            unsure |= with_leeway(judge, comparison, reference, &operands);
        } else if function.has_leeway() && !judge.rule.against_subject {
            let is_nan = function.nan_lanes(reference.level, reference.inputs.at(0));
            comparison.accept(vectorised!(reference.level, lanes_where!(|lane| is_nan[lane])));
            // A subnormal that is read as zero may give a NaN too.
            let may_flush = judge.rule.ftz && function.signature().any(&operands, Format::is_subnormal);
            unsure |= comparison.differing & Mask::all_if(may_flush);
        }

        let failing = comparison.differing & !comparison.of_class(Class::Within) & !unsure;
        if let Some(flushing) = flushing.filter(|_| failing.any()) {
            let excuses = flushing.excuses(&comparison.got, reference, failing);
            comparison.excuse(excuses.excused);
            unsure |= excuses.unsure;
        }

        if let Some(groups) = computed {
            let failing = failing & !comparison.of_class(Class::Within) & !unsure;
            if failing.any() {
                super::computed::excuse(judge, groups, comparison, reference, failing);
            }
        }

        self.waived = Mask::NONE;
        for (waiver, own) in judge.waivers.iter().zip(&mut self.by_waiver) {
            *own = covered(waiver, comparison, reference) & !self.waived;
            self.waived |= *own;
        }
        unsure
    }

    /// Those of `lanes` in which this plane's difference is of a greater [`Severity`](crate::sweep::Severity) than the
    /// other's. Both planes must differ in all of them.
    #[inline(always)]
    pub fn worse_than(&self, other: &Self, reference: &mut Reference, mut lanes: Mask) -> Mask {
        let [own, theirs] = [&self.comparison, &other.comparison];
        let mut worse = Mask::NONE;
        // Each criterion settles the lanes in which just one plane meets it.
        let mut prefer = |own: Mask, theirs: Mask| {
            worse |= lanes.take(own & !theirs);
            lanes &= !(theirs & !own);
        };
        prefer(self.failing(), other.failing());
        prefer(own.of_class(Class::Nan), theirs.of_class(Class::Nan));
        prefer(own.of_class(Class::Inf), theirs.of_class(Class::Inf));
        prefer(
            !own.nan & (theirs.nan | lanes_where!(|lane| own.steps[lane] > theirs.steps[lane])),
            !theirs.nan & (own.nan | lanes_where!(|lane| theirs.steps[lane] > own.steps[lane])),
        );
        // The error of a lane that is not finite is infinite, and nothing exceeds that.
        lanes &= theirs.finite;
        if lanes.any() {
            reference.fetch(lanes);
            let bounded = lanes_where!(|lane| theirs.finite_ulp(reference, lane) < f64::INFINITY);
            let further = lanes_where!(|lane| own.finite_ulp(reference, lane) > theirs.finite_ulp(reference, lane));
            worse |= lanes & (own.finite & further | !own.finite & bounded);
        }
        worse
    }
}

/// Accepts the documented answers where the result is left open. Returns the lanes that only the judge can decide.
fn accept_open_answers(
    judge: &Judge,
    comparison: &mut Comparison,
    reference: &mut Reference,
    operands: OperandBits,
) -> Mask {
    let function = judge.function;
    if !function.op.converts() {
        return match function.to.leaves_infinity_open(function.rounding) && reference.is_exact() {
            true => accept_nans_for_infinities(judge, comparison, reference),
            false => comparison.differing,
        };
    }
    // Operands that share a binade are all open in the same way, or none of them is.
    let Some(answers) = function.open_answers(operands) else {
        // A subnormal that is read as zero may be open.
        return comparison.differing & Mask::all_if(judge.rule.ftz && function.format.is_subnormal(operands[0]));
    };
    if !reference.is_exact() {
        return comparison.differing;
    }
    let zero_has_sign = judge.rule.zero_has_sign(function.to);
    let accepted = vectorised!(reference.level, comparison.got.among(answers, function.to, zero_has_sign));
    comparison.accept(accepted);
    Mask::NONE
}

/// Accepts a NaN where an op's saturating cast gets an infinity. Returns the lanes that only the judge can decide.
fn accept_nans_for_infinities(judge: &Judge, comparison: &mut Comparison, reference: &mut Reference) -> Mask {
    let nans = comparison.differing & comparison.got.nan;
    reference.fetch(nans);
    let true_values = reference.origins();
    let infinite =
        vectorised!(reference.level, lanes_where!(|lane| Function::before_cast(true_values[lane]).is_infinite()));
    comparison.accept(nans & infinite);
    // A subnormal that is read as zero may give an infinity too.
    nans & !infinite & Mask::all_if(judge.rule.ftz)
}

/// Takes as matches the lanes in which the exact gradient is NaN. Returns the others that may have some leeway, at their
/// own operands or at those that `--ftz` reads as zero.
fn with_leeway(judge: &Judge, comparison: &mut Comparison, reference: &Reference, operands: &OperandBits) -> Mask {
    let function = judge.function;
    // In such a format, only the judge can tell a gradient that overflows from one that is NaN.
    let overflows_to_nan = function.to.is_nan(function.to.round_by(function.rounding, f64::INFINITY));
    if !judge.rule.against_subject && !overflows_to_nan {
        comparison.accept(reference.want.nan);
    }
    if !comparison.differing.any() || judge.rule.ftz && function.signature().any(operands, Format::is_subnormal) {
        return comparison.differing;
    }
    let possible = function.possible_leeway(reference.level, reference.inputs.at(0), overflows_to_nan);
    comparison.differing & vectorised!(reference.level, lanes_where!(|lane| possible[lane]))
}

/// The differences that a waiver covers.
fn covered(waiver: &Waiver, comparison: &Comparison, reference: &Reference) -> Mask {
    let mut lanes = comparison.of_class(waiver.class);
    if lanes.any() {
        lanes &= in_range(waiver, reference);
    }
    if let Some(most) = waiver.max_steps.filter(|_| lanes.any()) {
        let most = u32::try_from(most).unwrap_or(u32::MAX);
        lanes &= !comparison.nan & vectorised!(reference.level, lanes_where!(|lane| comparison.steps[lane] <= most));
    }
    lanes
}

/// The lanes whose operands are in a waiver's range.
fn in_range(waiver: &Waiver, reference: &Reference) -> Mask {
    let function = reference.function;
    let last = function.op.arity() as usize - 1;
    let codes = function.numbering().codes(reference.inputs.at(0));
    let is_in_range = |operand: usize| waiver.inputs.axis(operand).iter().any(|run| run.contains(&codes[operand]));
    if !(0..last).all(is_in_range) {
        return Mask::NONE;
    }
    let stride = function.numbering().code_stride(reference.inputs.at(0));
    let lanes_below = |code: u64| code.saturating_sub(codes[last]).div_ceil(stride).min(LANES as u64) as usize;
    let runs = waiver.inputs.axis(last).iter();
    runs.fold(Mask::NONE, |lanes, run| lanes | Mask::span(lanes_below(run.start)..lanes_below(run.end)))
}
