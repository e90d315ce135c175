//! Judges the results of a call, row by row, and counts each input once, by the worst of its results.

use super::Part;
use super::judges::{Judged, Judges, PartJudge};
use super::pairs::Pairs;
use super::pattern::{Block, Pattern};
use crate::hash::mix;
use crate::subject::quantiser::{Quantised, magnitude};
use crate::sweep::{Class, Difference, Recorder, Verdict, only_in};

/// Codes are screened this many at a time, in one vector. It divides the length of every block.
const LANES: usize = 16;

/// The `detail` of a scale that is wrong when the greatest element is in this position.
pub fn position_name(position: usize) -> String {
    format!("position {position}")
}

/// The results for the row of one greatest element, with one code in each byte.
pub struct Row<'a> {
    pub greatest: u16,
    pub scales: &'a [u8],
    pub codes: &'a [u8],
    /// The array that the subject wrote outside of. Only a call's last row tells of it.
    overran: Option<&'static str>,
}

impl<'a> Row<'a> {
    /// Packed codes are unpacked into `room`.
    pub fn of(pattern: &Pattern, results: Quantised<'a>, index: usize, room: &'a mut Vec<u8>) -> Self {
        let part = |bytes: &'a [u8], len: usize| &bytes[index * len..][..len];
        let width = pattern.blocks.width();
        let codes = if results.is_packed {
            room.resize(width, 0);
            for (two, byte) in room.as_chunks_mut().0.iter_mut().zip(part(results.codes, width / 2)) {
                *two = [byte & 15, byte >> 4];
            }
            room
        } else {
            part(results.codes, width)
        };
        let greatest = &pattern.blocks.greatest;
        let overran = results.overran.filter(|_| index + 1 == greatest.len());
        Self { greatest: greatest[index], scales: part(results.scales, pattern.positions.len()), codes, overran }
    }
}

/// One result that differs.
#[derive(Clone, Copy)]
struct Wrong {
    element: u16,
    block: Block,
    /// The position of `element` in the block.
    position: usize,
    judged: Judged,
}

/// The differing results of one input.
struct Wrongs<'a>(&'a [Wrong]);

impl Wrongs<'_> {
    /// The first of the worst.
    fn worst(&self) -> Wrong {
        *self.0.iter().rev().max_by_key(|wrong| wrong.judged.verdict.severity()).expect("something differs")
    }

    /// In how many positions the input was wrong.
    fn positions(&self) -> usize {
        self.0.iter().fold(0u32, |mask, wrong| mask | 1 << wrong.position).count_ones() as usize
    }

    fn record(
        &self,
        recorder: &mut Recorder,
        judge: &PartJudge,
        input: u64,
        uneven: bool,
        detail: impl FnOnce() -> String,
    ) {
        let Judged { got, want, verdict, waiver } = self.worst().judged;
        let digest = self.0.iter().fold(0, |digest, Wrong { position, judged, .. }| {
            mix(digest) ^ (judged.got | judged.want << 8 | (*position as u64 + 1) << 16)
        });
        recorder.record_difference(
            judge.function,
            Difference { input, got, want, verdict, uneven, digest, waiver },
            detail,
        );
    }
}

/// One thread's tallies, and its room to work in.
pub struct Checker<'a> {
    judges: &'a Judges,
    pairs: &'a Pairs,
    pub scales: Recorder,
    pub codes: Recorder,
    /// For each scale that the present call has had, the right codes of its pattern's elements. The rest are empty.
    wants: Vec<Vec<u8>>,
    wrongs: Vec<Wrong>,
}

impl<'a> Checker<'a> {
    /// `planned` gives the whole sweep's count of inputs.
    pub fn new(judges: &'a Judges, pairs: &'a Pairs, planned: impl Fn(Part) -> u64) -> Self {
        let [scales, codes] = Part::BOTH.map(|part| Recorder::new(planned(part)));
        Self { judges, pairs, scales, codes, wants: vec![Vec::new(); 256], wrongs: Vec::new() }
    }

    /// What follows is of another call, which belongs to this tile.
    pub fn enter_call(&mut self, tile: u64) {
        self.scales.enter_tile(self.pairs.inputs(Part::Scales, tile));
        self.codes.enter_tile(self.pairs.inputs(Part::Codes, tile));
        self.wants.iter_mut().for_each(Vec::clear);
    }

    /// Rows must come in rising order.
    pub fn check(&mut self, pattern: &Pattern, row: &Row) {
        self.check_scales(pattern, row);
        self.check_codes(pattern, row);
        self.scales.count_inputs(1);
        self.codes.count_inputs(self.pairs.count(Part::Codes, &[row.greatest]));
    }

    fn check_scales(&mut self, pattern: &Pattern, row: &Row) {
        let judges = self.judges;
        let first = row.scales[0];
        let of_first = judges.scale(row.greatest, first);
        let mut uneven = false;
        self.wrongs.clear();
        for block in pattern.judged() {
            let got = row.scales[block.index];
            uneven |= got != first;
            if let Some(judged) = if got == first { of_first } else { judges.scale(row.greatest, got) } {
                self.wrongs.push(Wrong { element: row.greatest, block, position: block.position, judged });
            }
        }
        if row.overran.is_some() {
            let want = judges.scheme.scale(judges.format.decode(row.greatest.into()));
            let judged = Judged { got: first.into(), want, verdict: Verdict::unmeasured(Class::Overrun), waiver: None };
            self.wrongs.push(Wrong {
                element: row.greatest,
                block: Block { index: 0, position: 0 },
                position: 0,
                judged,
            });
        }
        if self.wrongs.is_empty() {
            return;
        }
        let wrongs = Wrongs(&self.wrongs);
        wrongs.record(&mut self.scales, &judges.scales, row.greatest.into(), uneven, || match row.overran {
            Some(array) => format!("the array `{array}`"),
            None if !uneven => String::new(),
            None if wrongs.positions() == 1 => only_in(&position_name(wrongs.worst().position)),
            None => position_name(wrongs.worst().position),
        });
    }

    fn check_codes(&mut self, pattern: &Pattern, row: &Row) {
        let judges = self.judges;
        self.wrongs.clear();
        for block in pattern.judged() {
            if !self.is_plainly_right(pattern, row, block) {
                self.judge_block(pattern, row, block);
            }
        }
        self.wrongs.sort_by_key(|wrong| wrong.element);
        for wrongs in self.wrongs.chunk_by(|x, y| x.element == y.element).map(Wrongs) {
            let Wrong { element, block, position, .. } = wrongs.worst();
            // Only these two are in more than one slot, and they are in every position.
            let uneven = [0, row.greatest].contains(&element) && wrongs.positions() < pattern.block_len;
            let input = u64::from(row.greatest) << u16::BITS | u64::from(element);
            wrongs.record(&mut self.codes, &judges.codes, input, uneven, || {
                let scale = judges.scales.function.to.show(row.scales[block.index].into());
                format!("position {position}, with a in position {} and the scale {scale}", block.position)
            });
        }
    }

    /// The fast test: whether each code of a block is the very one that the table of its scale has.
    fn is_plainly_right(&mut self, pattern: &Pattern, row: &Row, block: Block) -> bool {
        let slots = block.index * pattern.block_len..(block.index + 1) * pattern.block_len;
        let codes = &row.codes[slots.clone()];
        let scale = row.scales[block.index];
        let Some(table) = self.judges.table(scale) else {
            return !self.judges.scheme.element.is_stray(codes.iter().fold(0, |all, code| all | code).into());
        };
        let wants = &mut self.wants[usize::from(scale)];
        if wants.is_empty() {
            wants.extend(pattern.blocks.elements.iter().map(|&element| table[usize::from(element)]));
        }
        let of_greatest = table[usize::from(row.greatest)];
        let most = magnitude(row.greatest);
        let wants = wants[slots.clone()].as_chunks::<LANES>().0;
        let bars = pattern.blocks.bars[slots].as_chunks::<LANES>().0;
        codes.as_chunks::<LANES>().0.iter().zip(wants).zip(bars).all(|((codes, wants), bars)| {
            *codes == std::array::from_fn(|lane| if bars[lane] < most { wants[lane] } else { of_greatest })
        })
    }

    fn judge_block(&mut self, pattern: &Pattern, row: &Row, block: Block) {
        let scale = row.scales[block.index];
        let table = self.judges.table(scale);
        for position in 0..pattern.block_len {
            let slot = block.index * pattern.block_len + position;
            let element = pattern.blocks.element(row.greatest, slot);
            let got = row.codes[slot];
            if table.is_none_or(|table| got != table[usize::from(element)])
                && self.pairs.has_element(element)
                && let Some(judged) = self.judges.code(row.greatest, element, scale, got)
            {
                self.wrongs.push(Wrong { element, block, position, judged });
            }
        }
    }
}
