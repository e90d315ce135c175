//! The ranges of operands that `--range` and waivers name.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::float::Format;
use crate::reference::{Signature, runs};
use crate::{Error, Result};

/// Limits on the operands, as the user wrote them: `-10..10`, `0x3c00..0x3fff`, `a=0..,b=1..2`, `finite`.
///
/// Both ends are included. Decimal ends bound the value, and leave out NaNs; hex ends bound the bit
/// pattern. A limit that names no operand holds for each that has none of its own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct InputRange {
    text: String,
    /// The limits by the names of their operands. The one that names none has the empty name.
    limits: BTreeMap<String, Limit>,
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
        match self {
            Self::Bits(low, high) => {
                let run = low..high.saturating_add(1).min(format.patterns());
                Some(run).filter(|run| !run.is_empty()).into_iter().collect()
            }
            Self::Values(low, high) => runs::between(format, low, high),
        }
    }
}

impl InputRange {
    /// The text that gives each operand its limit.
    pub(crate) fn text_of(signature: Signature, limits: impl Iterator<Item = String>) -> String {
        let mut limits: Vec<String> = limits.collect();
        if limits.iter().all(|own| *own == limits[0]) {
            return limits.swap_remove(0);
        }
        let named = signature.operands().zip(limits).map(|(operand, limit)| format!("{}={limit}", operand.name));
        named.collect::<Vec<_>>().join(",")
    }

    /// For each operand, the patterns that it allows, in rising runs. `op` is the name to use in an error.
    pub(crate) fn axes(&self, op: &str, signature: Signature) -> Result<Vec<Vec<Range<u64>>>> {
        if let Some(name) = self.limits.keys().find(|name| !name.is_empty() && signature.place_of(name).is_none()) {
            let known: Vec<&str> = signature.operands().map(|operand| operand.name).collect();
            return Err(Error::Usage(format!(
                "the range names an operand that {op} does not have: `{name}` is not among {}",
                known.join(", ")
            )));
        }
        Ok(signature.places().map(|place| self.runs(signature, place)).collect())
    }

    /// Whether it has a limit of this operand's own.
    pub(crate) fn names(&self, operand: &str) -> bool {
        self.limits.contains_key(operand)
    }

    /// The patterns that it allows for the operand in this place, in rising runs.
    pub(crate) fn runs(&self, signature: Signature, place: usize) -> Vec<Range<u64>> {
        let format = signature.format(place);
        let limit = self.limits.get(signature.name(place)).or(self.limits.get(""));
        limit.map_or_else(|| vec![0..format.patterns(); 1], |limit| limit.runs(format))
    }

    /// The part of [`InputRange::runs`] whose values have these magnitudes.
    pub(crate) fn runs_within(&self, magnitudes: Range<f64>, signature: Signature, place: usize) -> Vec<Range<u64>> {
        runs::within(&self.runs(signature, place), signature.format(place), magnitudes)
    }

    /// How many inputs it allows, whether or not a sweep could try them all.
    pub fn inputs(&self, signature: Signature) -> u128 {
        signature.places().map(|place| runs::count(&self.runs(signature, place)).into()).fold(1, u128::saturating_mul)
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
            let (name, limit) = part.split_once('=').filter(|(name, _)| !name.contains('.')).unwrap_or(("", part));
            let limit = Limit::parse(limit).ok_or_else(refusal)?;
            // Two limits on one operand could mean their union or their overlap, so they are refused.
            if range.limits.insert(name.trim().into(), limit).is_some() {
                return Err(refusal());
            }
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
        for text in ["", "2..1", "0x10..5", "nan..1", "0..1,2..3", "a=0..1,a=2..3", "1...5", "0,5..1"] {
            assert!(text.parse::<InputRange>().is_err(), "{text}");
        }
    }
}
