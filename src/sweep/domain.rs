//! Which inputs a sweep covers, and how they are cut into tiles.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::float::Format;
use crate::ops::{Function, OperandBits};
use crate::{Error, Result};

/// Part of the report format: tiles of different runs must line up.
const TILE_INPUTS: u64 = 1 << 20;

/// Limits on the operands, as the user wrote them: `-10..10`, `0x3c00..0x3fff`, `a=0..,b=1..2`.
///
/// Both ends are included. Decimal ends bound the value, and leave out NaNs; hex ends bound the bit
/// pattern. A limit that names no operand holds for each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct InputRange {
    text: String,
    limits: Vec<(Option<usize>, Limit)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Limit {
    Values(f64, f64),
    Bits(u64, u64),
}

impl Limit {
    fn parse(text: &str) -> Option<Self> {
        let (low, high) = text.split_once("..=").or_else(|| text.split_once("..")).unwrap_or((text, text));
        let (low, high) = (low.trim().to_lowercase(), high.trim().to_lowercase());
        if low.starts_with("0x") || high.starts_with("0x") {
            let bits = |end: &str, open| match end {
                "" => Some(open),
                _ => u64::from_str_radix(end.strip_prefix("0x")?, 16).ok(),
            };
            let (low, high) = (bits(&low, 0)?, bits(&high, u64::MAX)?);
            return (low <= high).then_some(Self::Bits(low, high));
        }
        let value = |end: &str, open| if end.is_empty() { Some(open) } else { end.parse().ok() };
        let (low, high) = (value(&low, f64::NEG_INFINITY)?, value(&high, f64::INFINITY)?);
        (low <= high && !text.trim().is_empty() && !text.contains("...")).then_some(Self::Values(low, high))
    }

    fn allows(self, format: Format, bits: u64) -> bool {
        match self {
            Self::Values(low, high) => (low..=high).contains(&format.decode(bits)),
            Self::Bits(low, high) => (low..=high).contains(&bits),
        }
    }
}

impl std::str::FromStr for InputRange {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let limit = |part: &str| {
            let named = part.split_once('=').and_then(|(name, rest)| {
                Some((["a", "b", "c"].iter().position(|&operand| operand == name.trim())?, rest))
            });
            Some((named.map(|(operand, _)| operand), Limit::parse(named.map_or(part, |(_, rest)| rest))?))
        };
        let limits: Option<Vec<_>> = text.split(',').map(limit).collect();
        // Two limits on one operand could mean their union or their overlap, so they are refused.
        let distinct = |limits: &Vec<(Option<usize>, Limit)>| {
            (0..3).all(|i| limits.iter().filter(|(operand, _)| operand.is_none_or(|o| o == i)).count() <= 1)
        };
        let limits = limits.filter(distinct).ok_or_else(|| {
            Error::Usage(format!(
                "`{text}` is not a range; write LOW..HIGH in decimal or in hex bits, or one for each operand, as in a=0..1,b=2..4"
            ))
        })?;
        Ok(Self { text: text.replace(' ', ""), limits })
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

/// The inputs of a function that lie in a range.
#[derive(Clone, Debug)]
pub struct Domain {
    format: Format,
    /// For each operand, its runs of bit patterns in rising order.
    axes: Vec<Vec<Range<u64>>>,
}

impl Domain {
    pub fn new(function: Function, range: Option<&InputRange>) -> Result<Self> {
        let (format, arity) = (function.format, function.op.arity() as usize);
        let mut axes = vec![vec![0..format.patterns(); 1]; arity];
        for &(operand, limit) in range.iter().flat_map(|range| &range.limits) {
            if operand.is_some_and(|operand| operand >= arity) {
                return Err(Error::Usage(format!(
                    "the range names an operand that {} does not have",
                    function.op.name
                )));
            }
            let allowed = (0..format.patterns()).filter(|&bits| limit.allows(format, bits));
            let runs = joined(allowed.map(|bits| bits..bits + 1));
            axes[operand.map_or(0..arity, |operand| operand..operand + 1)].fill(runs);
        }
        Ok(Self { format, axes })
    }

    /// The domain of just these operands.
    pub fn single(function: Function, operands: &[u64]) -> Self {
        Self { format: function.format, axes: operands.iter().map(|&bits| vec![bits..bits + 1; 1]).collect() }
    }

    pub fn tile_of(&self, input: u64) -> u64 {
        input / TILE_INPUTS
    }

    /// How many inputs there are.
    pub fn count(&self) -> u64 {
        self.axes.iter().map(|runs| count(runs)).product()
    }

    /// How many inputs lie in these tiles. It is worked out apart from [`Domain::spans`], to check it.
    pub fn count_in(&self, tiles: &Range<u64>) -> u64 {
        let row = self.row_len();
        let (low, high) = (tiles.start * TILE_INPUTS / row, tiles.end * TILE_INPUTS / row);
        let rows: u64 = self.axes[0].iter().map(|run| run.end.min(high).saturating_sub(run.start.max(low))).sum();
        rows * self.axes[1..].iter().map(|runs| count(runs)).product::<u64>()
    }

    pub fn contains(&self, operands: &OperandBits) -> bool {
        self.axes.iter().zip(operands).all(|(runs, bits)| runs.iter().any(|run| run.contains(bits)))
    }

    pub fn tiles(&self) -> u64 {
        self.end().div_ceil(TILE_INPUTS)
    }

    /// A tile's inputs, whether they are in range or not.
    pub fn tile(&self, index: u64) -> Range<u64> {
        index * TILE_INPUTS..self.end().min((index + 1) * TILE_INPUTS)
    }

    /// The runs of consecutive inputs of a tile that are in range.
    pub fn spans(&self, index: u64) -> Vec<Range<u64>> {
        let Some(b_runs) = self.axes.get(1) else { return self.axes[0].clone() };
        let (tile, row) = (self.tile(index), self.row_len());
        let rows = (tile.start / row..tile.end / row).filter(|a| self.axes[0].iter().any(|run| run.contains(a)));
        joined(rows.flat_map(|a| b_runs.iter().map(move |run| a * row + run.start..a * row + run.end)))
    }

    /// How many inputs share one value of `a`.
    fn row_len(&self) -> u64 {
        self.format.patterns().pow(self.axes.len() as u32 - 1)
    }

    fn end(&self) -> u64 {
        self.row_len() * self.format.patterns()
    }
}

fn count(runs: &[Range<u64>]) -> u64 {
    runs.iter().map(|run| run.end - run.start).sum()
}

/// Rising runs, with those that touch made one.
fn joined(runs: impl Iterator<Item = Range<u64>>) -> Vec<Range<u64>> {
    let mut out: Vec<Range<u64>> = Vec::new();
    for run in runs {
        match out.last_mut() {
            Some(last) if last.end == run.start => last.end = run.end,
            _ => out.push(run),
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    fn domain(op: &str, range: &str) -> Domain {
        Domain::new(Function::named(op, "f16").unwrap(), Some(&range.parse().unwrap())).unwrap()
    }

    #[test]
    fn ranges_include_both_ends_and_both_zeros() {
        assert_eq!(domain("exp", "-1..1").spans(0), [0..0x3c01, 0x8000..0xbc01]);
        assert_eq!(domain("exp", "0..").count(), 0x7c01 + 1);
        assert_eq!(domain("exp", "0x7c00..").count(), 0x8400);
        assert_eq!(domain("exp", "0x1f79").count(), 1);
        assert_eq!(domain("add", "1 ..= 2").count(), 1025 * 1025);
        assert_eq!(domain("add", "b = 1..2").count(), 65536 * 1025);
    }

    #[test]
    fn spans_hold_exactly_the_inputs_in_range() {
        let domain = domain("add", "a=0x0007..0x0021,b=-1e-6..3e-7");
        for tile in 0..4 {
            let listed: Vec<u64> = domain.spans(tile).into_iter().flatten().collect();
            let wanted: Vec<u64> = domain.tile(tile).filter(|i| domain.contains(&[i >> 16, i & 0xffff, 0])).collect();
            assert_eq!(listed, wanted);
            assert_eq!(domain.count_in(&(tile..tile + 1)), wanted.len() as u64);
        }
        assert_eq!(domain.count_in(&(0..domain.tiles())), domain.count());
    }

    #[test]
    fn unclear_ranges_are_refused() {
        for text in ["", "2..1", "0x10..5", "nan..1", "x=1..2", "0..1,2..3", "a=0..1,a=2..3", "1...5", "0,5..1"] {
            assert!(text.parse::<InputRange>().is_err(), "{text}");
        }
    }
}
