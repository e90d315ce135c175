//! The calls that a sweep of attention makes. Each call is a tile, and its length is the number of keys.
//!
//! An input is a query. Its number has the length in its high half, and counts the queries of that length in its low
//! half. Stored reports are compared input by input, so any change to the heads must change [`AttentionSpace::INPUT_SET`].

use std::ops::Range;

use super::heads::{Heads, Pattern};
use crate::Result;
use crate::hash::mix;
use crate::reference::{Attention, AttentionForm};
use crate::sweep::Space;
use crate::sweep::shaped::values::{Seeded, describe_turns, turns};
use crate::sweep::shaped::{MOST_CALL_BYTES, SHORT, Setup, Shape, describe_coverage, whole_lengths};

pub const LENGTH_SHIFT: u32 = 32;

/// The work of a square attention grows with the square of its length, so the default lengths end here.
const LONGEST_SQUARE: usize = 4097;
/// The numbers of queries lie on both sides of the edges of common tiles.
const QUERIES: [usize; 9] = [17, 31, 32, 33, 63, 64, 65, 128, 129];
/// Libraries have other kernels for decoding, which split the keys among many blocks.
const FEW_QUERIES: [usize; 5] = [1, 1, 1, 2, 7];
/// Those are tried at each long length, and at one in this many of the others.
const FEW_QUERIES_EVERY: u64 = 8;
/// Several tiles of queries meet several tiles of keys in these shapes, as they do in a prefill. Each is a number of queries
/// and a number of keys.
const PREFILLS: [[usize; 2]; 4] = [[257, 200], [1025, 257], [512, 1024], [257, 4097]];
/// Each pattern of a sampled length gets at least this many queries.
const LEAST_QUERIES: usize = 4;
/// If the list of lengths is short, the samples grow to about this many heads in all.
const LEAST_HEADS: usize = 512;
const QUERIES_OF_WHOLE_HEAD: usize = 256;
/// A call has no more heads than fit in this, unless it has only one. One of a long length has as many as it can hold.
const CALL_BYTES: usize = 4 << 20;

#[derive(Clone, Copy)]
pub enum Series {
    /// The queries have every value in turn.
    Whole(Pattern),
    /// The heads have the patterns in turn, and their queries have seeded values.
    Sampled,
}

#[derive(Clone, Copy)]
pub struct Call {
    pub series: Series,
    pub batch: usize,
    pub heads: usize,
    pub queries: usize,
    pub length: usize,
    pub first_input: u64,
    /// How many heads the earlier calls of its series have.
    pub skipped: usize,
}

impl Call {
    pub fn all_heads(&self) -> usize {
        self.batch * self.heads
    }

    pub fn input_at(&self, head: usize, query: usize) -> u64 {
        self.first_input + (head * self.queries + query) as u64
    }

    pub fn inputs(&self) -> Range<u64> {
        self.first_input..self.input_at(self.all_heads(), 0)
    }

    pub fn shape(&self, dim: usize) -> Shape {
        let Self { batch, heads, queries, length, .. } = *self;
        let arrays = [queries, length, length, queries].map(|own| vec![batch, heads, own, dim]);
        Shape { counts: vec![batch, heads, queries, length, dim], arrays: arrays.into() }
    }
}

pub struct AttentionSpace {
    pub heads: Heads,
    pub lengths: Vec<usize>,
    whole: Vec<usize>,
    calls: Vec<Call>,
}

impl AttentionSpace {
    pub const INPUT_SET: &str = "attention-1";

    pub fn new(function: &Attention, setup: &Setup) -> Result<Self> {
        let step = setup.lengths.multiple_of;
        let is_square = function.form != AttentionForm::Cross;
        let one_head = |length: usize, wanted_queries: usize| Call {
            series: Series::Sampled,
            batch: 1,
            heads: 1,
            queries: if is_square { length } else { wanted_queries.next_multiple_of(step) },
            length,
            first_input: 0,
            skipped: 0,
        };
        let bytes = |call: Call| call.shape(function.dim).bytes(function.shaped.signature);
        let mut lengths =
            setup.lengths.fitting(|length| bytes(one_head(length, QUERIES_OF_WHOLE_HEAD)) <= MOST_CALL_BYTES)?;
        lengths.retain(|&length| length <= LONGEST_SQUARE || !is_square || !setup.lengths.are_default());
        let heads = Heads::new(function, setup.range.as_ref())?;
        let mut space = Self { heads, whole: whole_lengths(&lengths), lengths, calls: Vec::new() };

        let rounds = LEAST_HEADS.div_ceil(space.lengths.len() * Pattern::SAMPLED.len());
        for length in space.lengths.clone() {
            let seeded = &mut Seeded(mix(length as u64));
            let many = one_head(length, seeded.one_of(&QUERIES));
            let few = one_head(length, seeded.one_of(&FEW_QUERIES));
            let has_few =
                !is_square && (length > SHORT || rounds > 1 || seeded.next().is_multiple_of(FEW_QUERIES_EVERY));
            for call in [many].into_iter().chain(has_few.then_some(few)) {
                let rounds = if length > SHORT { 1 } else { rounds.max(LEAST_QUERIES.div_ceil(call.queries)) };
                let most_bytes = if length > SHORT { MOST_CALL_BYTES } else { CALL_BYTES };
                space.add(call, rounds * Pattern::SAMPLED.len(), most_bytes / bytes(call));
            }
            let nearest =
                |keys: usize| space.lengths.iter().find(|&&own| own >= keys).or(space.lengths.last()).copied();
            let prefills = PREFILLS.into_iter().filter(|&[_, keys]| !is_square && nearest(keys) == Some(length));
            for call in prefills.map(|[queries, _]| one_head(length, queries)).collect::<Vec<_>>() {
                if bytes(call) <= MOST_CALL_BYTES {
                    space.add(call, Pattern::SAMPLED.len(), MOST_CALL_BYTES / bytes(call));
                }
            }
            for pattern in Pattern::WHOLE.into_iter().filter(|_| space.whole.contains(&length)).collect::<Vec<_>>() {
                let call = Call { series: Series::Whole(pattern), ..one_head(length, QUERIES_OF_WHOLE_HEAD) };
                let heads = (turns(&space.heads.pools[0]) as usize).div_ceil(call.queries);
                space.add(call, heads, CALL_BYTES / bytes(call));
            }
        }
        Ok(space)
    }

    /// Adds calls of one shape, until they have at least so many heads in all.
    fn add(&mut self, one_head: Call, heads: usize, most_in_call: usize) {
        let each = heads.div_ceil(heads.div_ceil(most_in_call.max(1)));
        let divisors: Vec<usize> = (1..=each.min(4)).filter(|&own| each.is_multiple_of(own)).collect();
        let batch = match each {
            // The few calls of a long length must each have several batches and several heads.
            4 | 8 if one_head.length > SHORT => 2,
            _ => Seeded(mix(!(one_head.length as u64))).one_of(&divisors),
        };
        for skipped in (0..heads).step_by(each) {
            let last = self.calls.last().filter(|last| last.length == one_head.length);
            let first_input = last.map_or((one_head.length as u64) << LENGTH_SHIFT, |last| last.inputs().end);
            self.calls.push(Call { batch, heads: each / batch, first_input, skipped, ..one_head });
        }
    }

    /// The call that has this input, if it is one of the sweep's.
    pub fn call_of(&self, input: u64) -> Option<&Call> {
        let call = self.calls.get(self.calls.partition_point(|call| call.inputs().end <= input))?;
        call.inputs().contains(&input).then_some(call)
    }

    /// Says where every value was tried, and where only a sample.
    pub fn describe(&self) -> String {
        describe_coverage(&format!("{} as a score", describe_turns(&self.heads.pools[0])), &self.whole, &self.lengths)
    }
}

impl Space for AttentionSpace {
    type Call = Call;

    fn tiles(&self) -> u64 {
        self.calls.len() as u64
    }

    /// A query's results may depend on its call, so the calls are the same for every subject.
    fn calls(&self, tile: u64, _: usize) -> impl Iterator<Item = Call> {
        std::iter::once(self.calls[tile as usize])
    }

    fn counts_in(&self, tiles: &Range<u64>) -> Vec<u64> {
        let calls = &self.calls[tiles.start as usize..tiles.end as usize];
        vec![calls.iter().map(|call| (call.all_heads() * call.queries) as u64).sum()]
    }
}
