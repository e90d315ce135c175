//! The verdict on one scale or one code.
//!
//! Each is a true value that is rounded to a small format. So the judge of a conversion from f64 gives the verdict, with
//! the rule that every other sweep has.

use std::sync::OnceLock;

use super::recipe::{SATURATING, Scheme};
use crate::float::{F64, Format, exponent_of, power_of_two};
use crate::reference::{Function, Numbering, Op, operand_bits};
use crate::sweep::{Class, Judge, Rule, Verdict, Waiver};

/// NVFP4's default `--max-ulp`. Libraries multiply by reciprocals in f32, and five roundings of 2^-24 each move a value
/// of up to 16 ULP by less than 10^-5 ULP. So a value that near to a tie may go either way.
pub const NEAR_TIE: f64 = 0.50001;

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
    /// The same without the allowance of [`NEAR_TIE`].
    strict_conversion: Judge,
    /// Their ranges are of pairs.
    waivers: Vec<Waiver>,
}

impl PartJudge {
    pub fn new(numbering: Numbering, rule: Rule, waivers: Vec<Waiver>) -> Self {
        let convert = Op::named("convert").expect("the catalogue has it");
        let from_f64 = Function { to: numbering.signature.result, rounding: SATURATING, ..Function::new(convert, F64) };
        let conversion = |rule| Judge { function: from_f64, rule, waivers: Vec::new() };
        Self {
            numbering,
            conversion: conversion(rule),
            strict_conversion: conversion(Rule { max_ulp: rule.max_ulp.filter(|&ulp| ulp > NEAR_TIE), ..rule }),
            waivers,
        }
    }

    #[inline]
    fn verdict(&self, true_value: f64, is_strict: bool, got: u64, want: u64) -> Option<Verdict> {
        let conversion = if is_strict { &self.strict_conversion } else { &self.conversion };
        conversion.verdict(&operand_bits(&[true_value.to_bits()]), got, want)
    }

    /// For each waiver, whether its range has this greatest element.
    pub fn waivers_in_reach(&self, greatest: u16) -> Vec<bool> {
        let reaches = |waiver: &Waiver| waiver.inputs.axis(0).iter().any(|run| run.contains(&greatest.into()));
        self.waivers.iter().map(reaches).collect()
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
    /// For each scale that has been met, the right code of every element.
    tables: Vec<OnceLock<Option<Vec<u8>>>>,
}

impl Judges {
    pub fn new(scheme: Scheme, scales: PartJudge, codes: PartJudge) -> Self {
        Self { scheme, format: codes.numbering.signature.operand, scales, codes, tables: vec![OnceLock::new(); 256] }
    }

    /// The right code of every element under this scale, by the element's bits. It is `None` if any code is right.
    pub fn table(&self, scale: u8) -> Option<&[u8]> {
        let table = || {
            let divisor = self.scheme.divisor(scale.into())?;
            let code = |bits| self.scheme.code(self.format.decode(bits), divisor) as u8;
            Some((0..self.format.patterns()).map(code).collect())
        };
        self.tables[usize::from(scale)].get_or_init(table).as_deref()
    }

    /// How a block's scale differs, or `None` if it matches. To a waiver, its input is the pair of `greatest` and itself.
    pub fn scale(&self, greatest: u16, got: u8) -> Option<Judged> {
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
    pub fn code(&self, element: u16, scale: u8, got: u8) -> Option<Verdict> {
        let got = u64::from(got);
        if self.scheme.element.is_stray(got) {
            return Some(Verdict::unmeasured(Class::Value));
        }
        let divisor = self.scheme.divisor(scale.into())?;
        let value = self.format.decode(element.into());
        if self.scheme.is_open_code(value, got) {
            return None;
        }
        // The reciprocal of a power of two is exact, so there a tie has only one right result.
        let is_strict = !self.scheme.recipe.is_mx() && divisor == power_of_two(exponent_of(divisor));
        self.codes.verdict(self.scheme.true_code(value, divisor), is_strict, got, self.scheme.code(value, divisor))
    }
}
