//! The verdict on one scale or one code.
//!
//! Each is a true value that is rounded to a small format. So the judge of a conversion from f64 gives the verdict, with
//! the rule that every other sweep has.

use std::ops::Range;

use super::recipe::{Recipe, SATURATING, Scheme};
use crate::float::{F64, Format, exponent_of, power_of_two};
use crate::reference::{Function, Numbering, Op, operand_bits};
use crate::subject::blocks::magnitude;
use crate::sweep::{Class, Judge, Rule, Verdict, Waiver};

/// How a result differs.
#[derive(Clone, Copy)]
pub struct Judged {
    pub got: u64,
    pub want: u64,
    pub verdict: Verdict,
    /// The index of the waiver that covers it.
    pub waiver: Option<usize>,
}

/// Judges the results of one part.
pub struct PartJudge {
    /// How the part's inputs are numbered.
    pub numbering: Numbering,
    conversion: Judge,
    /// The same without NVFP4's allowance for near ties.
    strict_conversion: Judge,
    /// Their ranges are of pairs.
    waivers: Vec<Waiver>,
}

impl PartJudge {
    pub fn new(numbering: Numbering, rule: Rule, waivers: Vec<Waiver>) -> Self {
        let convert = Op::named("convert").expect("the catalogue has it");
        let from_f64 = Function { to: numbering.signature.result, rounding: SATURATING, ..Function::new(convert, F64) };
        let conversion = |rule| Judge { function: from_f64, rule, waivers: Vec::new() };
        let is_beyond_near_ties = |&ulp: &f64| Some(ulp) > Recipe::Nvfp4.near_tie();
        Self {
            numbering,
            conversion: conversion(rule),
            strict_conversion: conversion(Rule { max_ulp: rule.max_ulp.filter(is_beyond_near_ties), ..rule }),
            waivers,
        }
    }

    #[inline]
    fn verdict(&self, true_value: f64, is_strict: bool, got: u64, want: u64) -> Option<Verdict> {
        let conversion = if is_strict { &self.strict_conversion } else { &self.conversion };
        let verdict = conversion.verdict(&operand_bits(&[true_value.to_bits()]), got, want)?;
        Some(if conversion.function.to.is_float() { verdict } else { self.of_integer(verdict, true_value, got, want) })
    }

    /// The rule takes any wrong integer for a wrong value. But a code is a rounded quotient, so the tolerances apply.
    fn of_integer(&self, verdict: Verdict, true_value: f64, got: u64, want: u64) -> Verdict {
        let Judge { function: Function { to, .. }, rule, .. } = self.conversion;
        let ulp = to.ulps(to.decode(got), true_value);
        let is_within = verdict.steps <= rule.tolerance.into()
            || rule.max_ulp.is_some_and(|most| ulp <= most)
            || rule.is_close(to.decode(got), to.decode(want));
        Verdict { class: if is_within { Class::Within } else { verdict.class }, ulp, ..verdict }
    }

    /// For each waiver, whether its range has this greatest element.
    pub fn waivers_in_reach(&self, greatest: u16) -> Vec<bool> {
        let reaches = |waiver: &Waiver| waiver.inputs.axis(0).iter().any(|run| run.contains(&greatest.into()));
        self.waivers.iter().map(reaches).collect()
    }

    /// Whether the waivers treat alike all of these elements beside any one greatest element.
    pub fn waives_alike(&self, elements: Range<u64>) -> bool {
        let is_inside = |edge: u64| elements.start < edge && edge < elements.end;
        self.waivers
            .iter()
            .flat_map(|waiver| waiver.inputs.axis(1))
            .all(|run| !is_inside(run.start) && !is_inside(run.end))
    }

    /// Applies the first waiver that covers a verdict on this pair.
    #[inline(always)]
    pub fn waive(&self, [a, b]: [u16; 2], got: u64, want: u64, verdict: Verdict) -> Judged {
        let waiver =
            Waiver::first_covering(&self.waivers, &operand_bits(&[a.into(), b.into()]), verdict.class, verdict.steps);
        Judged { got, want, verdict: Verdict { waived: waiver.is_some(), ..verdict }, waiver }
    }
}

pub struct Judges {
    pub scheme: Scheme,
    pub format: Format,
    pub scales: PartJudge,
    pub codes: PartJudge,
}

/// What a block's scale means for its codes.
#[derive(Clone, Copy)]
pub enum Scaling {
    /// Each element is divided by this.
    By(f64),
    /// The block holds only zeros, and its scale is zero or subnormal. Any code matches but a NaN or an infinity.
    OfZeros,
    /// Any code matches.
    Open,
}

impl Judges {
    pub fn new(scheme: Scheme, scales: PartJudge, codes: PartJudge) -> Self {
        Self { scheme, format: codes.numbering.signature.operand, scales, codes }
    }

    pub fn scaling(&self, greatest: u16, scale: u32) -> Scaling {
        let may_become_nan = self.scheme.recipe == Recipe::Absmax && self.scheme.element.has_nan();
        match self.scheme.divisor(scale.into()) {
            Some(divisor) => Scaling::By(divisor),
            None if may_become_nan && magnitude(greatest) == 0 && f32::from_bits(scale).is_finite() => Scaling::OfZeros,
            None => Scaling::Open,
        }
    }

    /// The right code of an element. It is `None` if there is not just one.
    #[inline(always)]
    pub fn want(&self, element: u16, scaling: Scaling) -> Option<u8> {
        let Scaling::By(divisor) = scaling else { return None };
        Some(self.scheme.code(self.format.decode(element.into()), divisor) as u8)
    }

    /// How a block's scale differs, or `None` if it matches. To a waiver, its input is the pair of `greatest` and itself.
    pub fn scale(&self, greatest: u16, got: u32) -> Option<Judged> {
        let value = self.format.decode(greatest.into());
        if self.scheme.is_open_scale(value, got.into()) {
            return None;
        }
        let want = self.scheme.scale(value);
        let verdict = self.scales.verdict(self.scheme.true_scale(value), false, got.into(), want)?;
        Some(self.scales.waive([greatest; 2], got.into(), want, verdict))
    }

    /// Whether a block's greatest element is a NaN that survives in its own `code`, so that any scale matches.
    pub fn keeps_nan(&self, greatest: u16, code: u8) -> bool {
        self.format.is_nan(greatest.into()) && self.scheme.element.has_nan() && self.scheme.element.is_nan(code.into())
    }

    /// How an element's code differs from the right one under the block's own scale, or `None` if it matches.
    pub fn code(&self, element: u16, scaling: Scaling, got: u8) -> Option<Verdict> {
        let got = u64::from(got);
        if self.scheme.element.is_stray(got) {
            return Some(Verdict::unmeasured(Class::Value));
        }
        let divisor = match scaling {
            Scaling::By(divisor) => divisor,
            Scaling::OfZeros if !self.scheme.element.decode(got).is_finite() => {
                return self.codes.verdict(0.0, false, got, 0);
            }
            Scaling::OfZeros | Scaling::Open => return None,
        };
        let value = self.format.decode(element.into());
        if self.scheme.is_open_code(value, divisor, got) {
            return None;
        }
        // The reciprocal of a power of two is exact, so there a tie has only one right result.
        let is_strict = self.scheme.recipe == Recipe::Nvfp4 && divisor == power_of_two(exponent_of(divisor));
        self.codes.verdict(self.scheme.true_code(value, divisor), is_strict, got, self.scheme.code(value, divisor))
    }

    /// The errors of the elements that follow `element` in its binade, if they have the same code and the same right
    /// code. Their verdicts are otherwise `verdict`. It ends before an error that may have another class.
    #[inline(always)]
    pub fn errors_after(&self, element: u16, divisor: f64, got: u8, verdict: Verdict) -> impl Iterator<Item = f64> {
        let to = self.scheme.element;
        let [value, next] = [element, element.wrapping_add(1)].map(|bits| self.format.decode(bits.into()));
        // The open cases are at the infinities, and at the least integer.
        let is_plain = next.is_finite() && (to.is_float() || u64::from(got) != to.sign_bit());
        let is_measured = verdict.class != Class::Within && verdict.ulp.is_finite();
        let near = match verdict.class {
            _ if !is_plain || !is_measured => f64::INFINITY,
            // However small its error is, a wrong sign never passes.
            Class::Sign => f64::NEG_INFINITY,
            _ => self.codes.conversion.rule.max_ulp.unwrap_or(0.0),
        };
        let most = self.scheme.greatest_element();
        let got = to.decode(got.into());
        let error =
            move |at: i32| to.ulps(got, ((value + f64::from(at) * (next - value)) / divisor).min(most).max(-most));
        (1..).map(error).take_while(move |&ulp| ulp > near)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::float::{F16, row};
    use crate::modules::quantise::Part;
    use crate::sweep::SharedDifferences;

    #[test]
    fn a_like_difference_gets_the_verdict_that_it_would_get_alone() {
        let near_ties = Rule { max_ulp: Recipe::Absmax.near_tie(), ..Rule::default() };
        let loose = Rule { max_ulp: Some(1.25), rtol: Some(0.02), ..Rule::default() };
        let mut quick_verdicts = 0;
        for (to, rule) in [("e4m3", near_ties), ("e5m2", loose), ("i8", near_ties), ("i8", loose)] {
            let scheme = Scheme::plain(Recipe::Absmax, row(to));
            let judge = |part: Part| PartJudge::new(part.numbering(scheme, F16), rule, Vec::new());
            let judges = Judges::new(scheme, judge(Part::Scales), judge(Part::Codes));
            let scaling = Scaling::By(0.013);
            for change in [1, 0xff, 2, 0x80] {
                for element in (0..0xfc00).step_by(97) {
                    let want = judges.want(element, scaling);
                    let got = want.unwrap().wrapping_add(change);
                    let Some(first) = judges.code(element, scaling, got) else { continue };
                    let alike = SharedDifferences::neighbours(F16, element)
                        .take_while(|&own| judges.want(own, scaling) == want);
                    for (own, ulp) in alike.zip(judges.errors_after(element, 0.013, got, first)) {
                        assert_eq!(
                            Some(Verdict { ulp, ..first }),
                            judges.code(own, scaling, got),
                            "{to} {own:#x} {got:#x}"
                        );
                        quick_verdicts += 1;
                    }
                }
            }
        }
        assert!(quick_verdicts > 100_000);
    }
}
