//! The calls that a sweep of rows makes. Each call is a tile, and all its rows have one length.
//!
//! An input is a row. Its number has the length in its high half, and counts the rows of that length in its low half.
//! Stored reports are compared input by input, so any change to the rows must change [`RowSpace::INPUT_SET`].

use std::ops::Range;

use super::arrays::MOST_CALL_BYTES;
use super::lengths::{Lengths, SHORT};
use super::patterns::{Patterns, Series};
use crate::hash::mix;
use crate::reference::{Declared, Extent, Interface, Numbering, RowFunction, Signature};
use crate::sweep::{InputRange, Space};
use crate::{Error, Result};

const LENGTH_SHIFT: u32 = 32;
/// A call has about this many elements at most, so that its arrays stay in a processor's cache.
const CALL_ELEMENTS: usize = 1 << 20;
/// This is more than a CUDA grid has blocks in its second dimension.
const MOST_ROWS: usize = 70_000;
/// Every value is tried at about these lengths: less than a vector, a warp and a tail, and whole vectors.
const WHOLE_LENGTHS: [usize; 3] = [5, 33, 128];
/// Beyond this length, every value would take minutes.
const LONGEST_WHOLE: usize = 1024;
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
    pub chosen: Lengths,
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
        let mut lengths = chosen.all();
        let fits = |&length: &usize| rows_that_fit(function, length) >= multiple_of;
        if let Some(length) = lengths.iter().find(|length| !fits(length)).filter(|_| !chosen.are_default()) {
            let most = MOST_CALL_BYTES >> 20;
            return Err(Error::Usage(format!(
                "{multiple_of} row(s) of {length} take over the {most} MiB that a call may have"
            )));
        }
        lengths.retain(fits);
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
        Ok(Self { patterns, chosen: chosen.clone(), lengths, whole, calls, reported: reported(function)? })
    }

    pub fn length_of(input: u64) -> usize {
        (input >> LENGTH_SHIFT) as usize
    }

    pub fn inputs(&self) -> u64 {
        self.counts_in(&(0..self.tiles()))[0]
    }

    /// The call that has this input, if it is one of the sweep's.
    pub fn call_of(&self, input: u64) -> Option<&Call> {
        let call = self.calls.get(self.calls.partition_point(|call| call.inputs().end <= input))?;
        call.inputs().contains(&input).then_some(call)
    }

    /// Says where every value was tried, and where only a sample.
    pub fn describe(&self) -> String {
        let lengths = |count: usize| if count == 1 { "length" } else { "lengths" };
        let values = if self.patterns.has_every_value() { "every value" } else { "65,536 evenly spaced values" };
        let listed: Vec<String> = self.whole.iter().map(usize::to_string).collect();
        let whole = format!("{values} in every pattern at the {} {}", lengths(listed.len()), listed.join(", "));
        let others: Vec<usize> = self.lengths.iter().copied().filter(|own| !self.whole.contains(own)).collect();
        let sampled = others
            .last()
            .map(|longest| format!("a sample at {} {} of up to {longest}", others.len(), lengths(others.len())));
        let parts: Vec<String> = (!listed.is_empty()).then_some(whole).into_iter().chain(sampled).collect();
        format!("tried {}", parts.join(", and "))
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

/// The first that reaches each of [`WHOLE_LENGTHS`], or else the last. Only the shortest may be far longer than those.
fn whole_lengths(lengths: &[usize]) -> Vec<usize> {
    let nearest = |wanted: usize| lengths.iter().find(|&&own| own >= wanted).or(lengths.last()).copied();
    let mut whole: Vec<usize> = WHOLE_LENGTHS.into_iter().flat_map(nearest).collect();
    whole.dedup();
    whole.retain(|&length| length < 3 * WHOLE_LENGTHS[2] / 2);
    whole.extend(lengths.first().filter(|&&shortest| whole.is_empty() && shortest <= LONGEST_WHOLE));
    whole
}

fn reported(function: &RowFunction) -> Result<Numbering> {
    let signature = function.signature;
    let format = signature.format(function.swept_operand());
    let operands = Declared::list("the report", &format!("a:{0},b:{0},length:u32", format.name))?;
    let results = signature.interface.results.iter().map(|&own| own.into()).collect::<Vec<Declared>>();
    let interface = Interface::new(&operands, &results, signature.interface.result)?;
    Ok(Numbering::in_order(Signature { arity: operands.len() as u32, interface, ..signature }))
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
