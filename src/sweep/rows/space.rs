//! The calls that a sweep of rows makes. Each call is a tile, and all its rows have one length.
//!
//! An input is a row. Its number has the length in its high half, and counts the rows of that length in its low half.
//! Stored reports are compared input by input, so any change to the rows must change [`RowSpace::INPUT_SET`].

use std::ops::Range;

use super::patterns::{Patterns, Series};
use crate::Result;
use crate::hash::mix;
use crate::reference::{Extent, Numbering, RowFunction, Variable};
use crate::sweep::shaped::{Lengths, MOST_CALL_BYTES, SHORT, describe_coverage, whole_lengths};
use crate::sweep::{InputRange, Space};

pub const LENGTH_SHIFT: u32 = 32;
/// A call has about this many elements at most, so that its arrays stay in a processor's cache.
const CALL_ELEMENTS: usize = 1 << 20;
/// This is more than a CUDA grid has blocks in its second dimension.
const MOST_ROWS: usize = 70_000;
/// A length's sample has about this many elements, but no fewer rows and no more than [`SAMPLED_ROWS`] says.
const SAMPLED_ELEMENTS: usize = 1 << 21;
const SAMPLED_ROWS: Range<usize> = 96..384;
/// If no length gets every value, the samples grow to about this many elements in all.
const ELEMENTS_IF_NONE_IS_WHOLE: usize = 1 << 27;
/// The calls of a sampled length all have one seeded number of rows, since a subject may compile for each shape.
const ROWS_OF_A_CALL: Range<usize> = 100..200;

#[derive(Clone)]
pub struct Call {
    pub series: Series,
    pub length: usize,
    pub rows: usize,
    /// The number of its first row.
    pub first_input: u64,
    /// How many rows the earlier calls of its series have.
    pub skipped: u64,
}

impl Call {
    pub fn inputs(&self) -> Range<u64> {
        self.first_input..self.first_input + self.rows as u64
    }
}

pub struct RowSpace {
    pub(super) patterns: Patterns,
    pub lengths: Vec<usize>,
    /// The lengths at which every value is tried in every pattern.
    whole: Vec<usize>,
    calls: Vec<Call>,
    /// What a report has in place of a row's operands: the two values of its pattern, and its length.
    pub reported: Numbering,
}

/// Lists the calls of one length.
struct CallList<'a> {
    calls: &'a mut Vec<Call>,
    length: usize,
    next_input: u64,
    multiple_of: usize,
    most_rows: usize,
}

impl CallList<'_> {
    /// Adds calls of about `each` rows, until they have at least `rows` in all.
    fn add(&mut self, series: Series, rows: usize, each: usize) {
        let each = each.next_multiple_of(self.multiple_of).min(self.most_rows);
        for skipped in (0..rows as u64).step_by(each) {
            self.calls.push(Call { series, length: self.length, rows: each, first_input: self.next_input, skipped });
            self.next_input += each as u64;
        }
    }
}

impl RowSpace {
    pub const INPUT_SET: &str = "rows-1";

    pub fn new(function: &RowFunction, chosen: &Lengths, range: Option<&InputRange>) -> Result<Self> {
        let patterns = Patterns::new(function, range)?;
        let multiple_of = chosen.multiple_of;
        let lengths = chosen.fitting(|length| rows_that_fit(function, length) >= multiple_of)?;
        let whole = whole_lengths(&lengths);
        let sampled_rows = |length: usize| (SAMPLED_ELEMENTS / length).clamp(SAMPLED_ROWS.start, SAMPLED_ROWS.end);
        let sampled_elements: usize = lengths.iter().map(|&length| length * sampled_rows(length)).sum();
        let growth = if whole.is_empty() { ELEMENTS_IF_NONE_IS_WHOLE.div_ceil(sampled_elements.max(1)) } else { 1 };

        let mut calls = Vec::new();
        for &length in &lengths {
            let most_rows = rows_that_fit(function, length).min((CALL_ELEMENTS / length).clamp(multiple_of, MOST_ROWS));
            let most_rows = most_rows - most_rows % multiple_of;
            let next_input = (length as u64) << LENGTH_SHIFT;
            let mut list = CallList { calls: &mut calls, length, next_input, multiple_of, most_rows };
            let each = ROWS_OF_A_CALL.start + mix(length as u64) as usize % ROWS_OF_A_CALL.len();
            list.add(Series::Ordinary, 1, each);
            list.add(Series::Sampled, Patterns::position_rows(length) + growth * sampled_rows(length), each);
            let is_whole = whole.contains(&length);
            // Libraries have other kernels for a few rows, which split a long row among many blocks.
            let few = if is_whole { 3 } else { usize::from(length > SHORT) };
            for rows in 1..=few {
                list.add(Series::Ordinary, 2 * rows, rows);
                list.add(Series::Few, Patterns::FEW_ROWS, rows);
            }
            if is_whole {
                let rows = patterns.whole_rows(length);
                list.add(Series::Whole, rows, rows.div_ceil(rows.div_ceil(most_rows)));
            }
        }
        let format = function.signature.format(function.swept_operand());
        let reported = function.shaped().reported(["a", "b"].map(|name| Variable { name, format }))?;
        Ok(Self { patterns, lengths, whole, calls, reported })
    }

    /// The call that has this input, if it is one of the sweep's.
    pub fn call_of(&self, input: u64) -> Option<&Call> {
        let call = self.calls.get(self.calls.partition_point(|call| call.inputs().end <= input))?;
        call.inputs().contains(&input).then_some(call)
    }

    /// Says where every value was tried, and where only a sample.
    pub fn describe(&self) -> String {
        describe_coverage(&format!("{} in every pattern", self.patterns.describe_values()), &self.whole, &self.lengths)
    }
}

fn rows_that_fit(function: &RowFunction, length: usize) -> usize {
    let arrays = function.signature.arrays();
    let bytes_of = |extent| -> usize {
        arrays.iter().zip(&function.extents).filter(|&(_, &own)| own == extent).map(|(array, _)| array.bytes()).sum()
    };
    let row_bytes = length * bytes_of(Extent::PerElement) + bytes_of(Extent::PerRow);
    MOST_CALL_BYTES.saturating_sub(length * bytes_of(Extent::PerColumn)) / row_bytes
}

impl Space for RowSpace {
    type Call = Call;

    fn tiles(&self) -> u64 {
        self.calls.len() as u64
    }

    /// A row's result may depend on its call, so the calls are the same for every subject.
    fn calls(&self, tile: u64, _: usize) -> impl Iterator<Item = Call> {
        std::iter::once(self.calls[tile as usize].clone())
    }

    fn counts_in(&self, tiles: &Range<u64>) -> Vec<u64> {
        vec![self.calls[tiles.start as usize..tiles.end as usize].iter().map(|call| call.rows as u64).sum()]
    }
}
