//! The ranges of operands that `--range` and waivers name.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::float::Format;
use crate::reference::{Op, Signature, first_where};
use crate::{Error, Result};

/// Limits on the operands, as the user wrote them: `-10..10`, `0x3c00..0x3fff`, `a=0..,b=1..2`, `finite`.
///
/// Both ends are included. Decimal ends bound the value, and leave out NaNs; hex ends bound the bit
/// pattern. A limit that names no operand holds for each.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct InputRange {
    text: String,
    /// The limit of each operand, if it has one.
    limits: [Option<Limit>; 3],
    /// The place of the last operand that it names, or 0.
    last_named: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Limit {
    Values(f64, f64),
    Bits(u64, u64),
}

impl Limit {
    fn parse(text: &str) -> Option<Self> {
        if text.trim().eq_ignore_ascii_case("finite") {
            return Some(Self::Values(f64::MIN, f64::MAX));
        }
        let (low, high) = text.split_once("..=").or_else(|| text.split_once("..")).unwrap_or((text, text));
        let low = low.trim().to_lowercase();
        let high = high.trim().to_lowercase();
        if low.starts_with("0x") || high.starts_with("0x") {
            let bits = |end: &str, open| match end {
                "" => Some(open),
                _ => u64::from_str_radix(end.strip_prefix("0x")?, 16).ok(),
            };
            let low = bits(&low, 0)?;
            let high = bits(&high, u64::MAX)?;
            return (low <= high).then_some(Self::Bits(low, high));
        }
        let value = |end: &str, open| if end.is_empty() { Some(open) } else { end.parse().ok() };
        let low = value(&low, f64::NEG_INFINITY)?;
        let high = value(&high, f64::INFINITY)?;
        (low <= high && !text.trim().is_empty() && !text.contains("...")).then_some(Self::Values(low, high))
    }

    /// The patterns that it allows, in rising runs.
    fn runs(self, format: Format) -> Vec<Range<u64>> {
        let runs = match self {
            Self::Bits(low, high) => vec![low..high.saturating_add(1).min(format.patterns()); 1],
            Self::Values(low, high) => {
                let part_in_range = |run: Range<u64>| {
                    let falls = format.is_float() && run.start > 0;
                    let (sign, low, high) = if falls { (-1.0, -high, -low) } else { (1.0, low, high) };
                    let start = first_where(run.clone(), |bits| sign * format.decode(bits) >= low);
                    start..first_where(run, |bits| sign * format.decode(bits) > high)
                };
                format.number_runs().map(part_in_range).collect()
            }
        };
        runs.into_iter().filter(|run| !run.is_empty()).collect()
    }
}

impl InputRange {
    /// For each operand, the patterns that it allows, in rising runs. `op` is the name to use in an error.
    pub(crate) fn axes(&self, op: &str, signature: Signature) -> Result<Vec<Vec<Range<u64>>>> {
        let arity = signature.arity as usize;
        if self.last_named >= arity {
            return Err(Error::Usage(format!("the range names an operand that {op} does not have")));
        }
        Ok((0..arity).map(|operand| self.runs(signature.operand, operand)).collect())
    }

    /// The patterns that it allows for one operand, in rising runs.
    pub(crate) fn runs(&self, format: Format, operand: usize) -> Vec<Range<u64>> {
        self.limits[operand].map_or_else(|| vec![0..format.patterns(); 1], |limit| limit.runs(format))
    }

    /// The part of [`InputRange::runs`] whose values have these magnitudes.
    pub(crate) fn runs_within(&self, magnitudes: Range<f64>, format: Format, operand: usize) -> Vec<Range<u64>> {
        let (least, greatest) = (magnitudes.start, magnitudes.end.next_down());
        let of_each_sign = [Limit::Values(least, greatest), Limit::Values(-greatest, -least)];
        let allowed = self.runs(format, operand);
        let overlaps = |run: Range<u64>| allowed.iter().map(move |own| own.start.max(run.start)..own.end.min(run.end));
        let runs = of_each_sign.into_iter().flat_map(|limit| limit.runs(format));
        runs.flat_map(overlaps).filter(|run| !run.is_empty()).collect()
    }

    /// How many inputs it allows, whether or not a sweep could try them all.
    pub fn inputs(&self, Signature { operand: format, arity, .. }: Signature) -> u128 {
        let patterns = |operand| self.runs(format, operand).iter().map(|run| u128::from(run.end - run.start)).sum();
        (0..arity as usize).map(patterns).fold(1, u128::saturating_mul)
    }
}

impl std::str::FromStr for InputRange {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let forms = "`finite`, or LOW..HIGH in decimal or in hex bits, or one for each operand, as in a=0..1,b=2..4";
        let refusal = || Error::Usage(format!("`{text}` is not a range; write {forms}"));
        let mut range = Self { text: text.replace(' ', ""), ..Self::default() };
        for part in text.split(',') {
            // An `=` may also belong to `..=`.
            let (name, rest) = part.split_once('=').unwrap_or_default();
            let named = Op::OPERANDS.iter().position(|&operand| operand == name.trim());
            let (operands, limit) = named.map_or((0..3, part), |place| (place..place + 1, rest));
            // Two limits on one operand could mean their union or their overlap, so they are refused.
            let is_first = range.limits[operands.clone()].iter().all(Option::is_none);
            let limit = Limit::parse(limit).filter(|_| is_first).ok_or_else(refusal)?;
            range.last_named = range.last_named.max(operands.start);
            range.limits[operands].fill(Some(limit));
        }
        Ok(range)
    }
}

impl TryFrom<String> for InputRange {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<InputRange> for String {
    fn from(range: InputRange) -> Self {
        range.text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_hold_exactly_the_values_in_range() {
        for format in crate::float::FORMATS.iter().filter(|format| format.bits <= 16) {
            for (low, high) in [(-3.0, 7.5), (0.0, 0.0), (f64::NEG_INFINITY, -1.0), (40_000.0, f64::INFINITY)] {
                let wanted = (0..format.patterns()).filter(|&bits| (low..=high).contains(&format.decode(bits)));
                assert!(Limit::Values(low, high).runs(*format).into_iter().flatten().eq(wanted), "{format:?} {low}");
            }
        }
    }

    #[test]
    fn unclear_ranges_are_refused() {
        for text in ["", "2..1", "0x10..5", "nan..1", "x=1..2", "0..1,2..3", "a=0..1,a=2..3", "1...5", "0,5..1"] {
            assert!(text.parse::<InputRange>().is_err(), "{text}");
        }
    }
}
