//! The inputs of a mixed signature of more than 32 bits, as a sorted list of groups.
//!
//! A *group* is [`LANES`] consecutive inputs, which differ only in the last operand. An input's number is its group's
//! place in the list times [`LANES`], plus its lane. `drawn` chooses the groups, unless the range is narrow enough to
//! list them all.

use std::fmt;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::drawn::drawn_groups;
use crate::float::Format;
use crate::reference::inputs::runs::{count, holds, nth};
use crate::reference::simd::LANES;
use crate::reference::{MOST_OPERANDS, OperandBits, Signature};

pub(super) const GROUP_INPUTS: u64 = LANES as u64;
/// A range that needs no more groups than this is swept whole.
const MOST_LISTED: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Group {
    /// The bits of each operand in the first lane.
    pub first: [u32; MOST_OPERANDS],
    /// What each lane adds to the last operand. Its top bit is the same in all lanes. If this is 1, the last operand
    /// starts at a multiple of [`LANES`].
    pub stride: u32,
}

pub struct Groups {
    formats: Vec<Format>,
    /// The runs of patterns that each operand has in range. Only the last operand of a group may lie outside them.
    patterns: Vec<Vec<Range<u64>>>,
    groups: Vec<Group>,
}

impl PartialEq for Groups {
    fn eq(&self, other: &Self) -> bool {
        self.formats == other.formats && self.patterns == other.patterns
    }
}

impl fmt::Debug for Groups {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} groups in {:x?}", self.groups.len(), self.patterns)
    }
}

impl Groups {
    /// The groups that fill these runs of each operand. They are chosen once, and live as long as the process.
    pub fn filling(signature: Signature, patterns: &[Vec<Range<u64>>]) -> &'static Self {
        static ALL: Mutex<Vec<&Groups>> = Mutex::new(Vec::new());

        // The lock is not held while rayon works, since a waiting thread of its pool may take up another call of this.
        let all = || ALL.lock().unwrap_or_else(PoisonError::into_inner);
        let formats = signature.operands().map(|operand| operand.format).collect();
        let mut new = Self { formats, patterns: patterns.to_vec(), groups: Vec::new() };
        if let Some(known) = all().iter().find(|&&known| *known == new) {
            return known;
        }
        new.groups = all_groups(patterns).unwrap_or_else(|| drawn_groups(&new.formats, patterns));
        new.groups.par_sort_unstable();
        new.groups.dedup();
        let new = Box::leak(Box::new(new));
        all().push(new);
        new
    }

    /// How many inputs have a number.
    pub fn inputs(&self) -> u64 {
        self.groups.len() as u64 * GROUP_INPUTS
    }

    #[inline(always)]
    fn group(&self, input: u64) -> &Group {
        &self.groups[(input / GROUP_INPUTS) as usize]
    }

    #[inline(always)]
    pub fn stride(&self, input: u64) -> u64 {
        self.group(input).stride.into()
    }

    #[inline(always)]
    pub fn operand(&self, input: u64, place: usize) -> u64 {
        let steps = if place + 1 == self.formats.len() { input % GROUP_INPUTS } else { 0 };
        u64::from(self.group(input).first[place]) + steps * self.stride(input)
    }

    #[inline(always)]
    pub fn operands(&self, input: u64) -> OperandBits {
        let mut operands = self.group(input).first.map(u64::from);
        operands[self.formats.len() - 1] += input % GROUP_INPUTS * self.stride(input);
        operands
    }

    /// The first input that has these operands.
    pub fn input(&self, operands: &[u64]) -> Option<u64> {
        let (&last, fixed) = operands.split_last()?;
        let order =
            |group: &Group| group.first[..fixed.len()].iter().map(|&bits| u64::from(bits)).cmp(fixed.iter().copied());
        let start = self.groups.partition_point(|group| order(group).is_lt());
        let mut candidates = self.groups[start..].iter().take_while(|group| order(group).is_eq()).zip(start as u64..);
        candidates.find_map(|(group, place)| {
            let distance = last.checked_sub(group.first[fixed.len()].into())?;
            let lane = distance / u64::from(group.stride);
            (distance.is_multiple_of(group.stride.into()) && lane < GROUP_INPUTS).then_some(place * GROUP_INPUTS + lane)
        })
    }

    /// The runs of these inputs, which must be whole groups, whose last operand has one of these runs of patterns.
    pub fn spans(&self, inputs: Range<u64>, last: &[Range<u64>]) -> impl Iterator<Item = Range<u64>> {
        inputs.step_by(LANES).flat_map(move |first| {
            let least = self.operand(first, self.formats.len() - 1);
            let stride = self.stride(first);
            let lanes_below = move |bits: u64| match bits.saturating_sub(least) {
                0 => 0,
                distance if distance >= GROUP_INPUTS * stride => GROUP_INPUTS,
                distance => distance.div_ceil(stride),
            };
            let spans = last.iter().map(move |run| first + lanes_below(run.start)..first + lanes_below(run.end));
            spans.filter(|span| !span.is_empty())
        })
    }

    /// The inputs of which every operand has one of its format's special values.
    pub fn special_inputs(&self) -> Vec<u64> {
        let special: Vec<Vec<u64>> = self.formats.iter().map(|format| format.special_values()).collect();
        let last = self.formats.len() - 1;
        let is_special = |input: u64, place: usize| special[place].contains(&self.operand(input, place));
        let firsts = (0..self.inputs()).step_by(LANES).filter(|&first| (0..last).all(|place| is_special(first, place)));
        let inputs = firsts.flat_map(|first| first..first + GROUP_INPUTS).filter(|&input| is_special(input, last));
        inputs.filter(|&input| holds(&self.patterns[last], self.operand(input, last))).collect()
    }
}

/// The groups of every input in range, unless they are too many.
fn all_groups(patterns: &[Vec<Range<u64>>]) -> Option<Vec<Group>> {
    let (last, fixed) = patterns.split_last()?;
    let mut blocks: Vec<Range<u64>> = Vec::new();
    for run in last {
        // Two runs may meet in one block.
        let start = (run.start / GROUP_INPUTS).max(blocks.last().map_or(0, |earlier| earlier.end));
        blocks.push(start..run.end.div_ceil(GROUP_INPUTS));
    }
    let axes: Vec<&Vec<Range<u64>>> = fixed.iter().chain([&blocks]).collect();
    let total = axes.iter().map(|runs| count(runs)).fold(1, u64::saturating_mul);
    let group = |mut number: u64| {
        let mut first = [0; MOST_OPERANDS];
        for (bits, runs) in first.iter_mut().zip(&axes) {
            *bits = nth(runs, number % count(runs))? as u32;
            number /= count(runs);
        }
        first[fixed.len()] *= GROUP_INPUTS as u32;
        Some(Group { first, stride: 1 })
    };
    (total <= MOST_LISTED).then(|| (0..total).filter_map(group).collect())
}
