//! Judges the codes of a row. Whole blocks are screened in vectors, and only the suspects meet the rule.
//!
//! A subject may be wrong on a billion pairs. But a verdict does not depend on the greatest element, so each is worked out
//! once and serves many rows.

use super::judges::Judges;
use super::pairs::Pairs;
use super::pattern::{Block, Pattern};
use super::row::{Row, Wrong, Wrongs};
use crate::subject::quantiser::magnitude;
use crate::sweep::{Difference, Recorder, Verdict};

/// Codes are screened this many at a time, in one vector. It divides the length of every block.
const LANES: usize = 16;

/// One thread's room for judging codes.
pub struct CodeChecker {
    /// For each scale that the present call has had, the right codes of its pattern's elements. The rest are empty.
    wants: Vec<Vec<u8>>,
    /// The last verdict on each element, by its bits.
    verdicts: Vec<Option<Remembered>>,
    /// The differences of the present row, in rising order, and the slot of each.
    differences: Vec<Difference>,
    slots: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Remembered {
    scale: u8,
    got: u8,
    verdict: Option<Verdict>,
}

impl CodeChecker {
    pub fn new() -> Self {
        Self { wants: vec![Vec::new(); 256], verdicts: vec![None; 1 << 16], differences: Vec::new(), slots: Vec::new() }
    }

    /// What follows has another pattern.
    pub fn enter_call(&mut self) {
        self.wants.iter_mut().for_each(Vec::clear);
    }

    pub fn check(&mut self, judges: &Judges, pairs: &Pairs, pattern: &Pattern, row: &Row, recorder: &mut Recorder) {
        let block_len = pattern.block_len;
        let input = |element: u16| u64::from(row.greatest) << u16::BITS | u64::from(element);
        // Only these two elements are in more than one slot, and they are in every position. The others come in order.
        let repeated = [0, row.greatest];
        let mut of_repeated = repeated.map(|_| Wrongs::default());
        self.differences.clear();
        self.slots.clear();
        for block in pattern.judged() {
            if self.is_plainly_right(judges, pattern, row, block) {
                continue;
            }
            let scale = row.scales[block.index];
            let table = judges.table(scale);
            for (position, slot) in (block.index * block_len..).take(block_len).enumerate() {
                let element = pattern.blocks.element(row.greatest, slot);
                let got = row.codes[slot];
                let want = table.map(|table| table[usize::from(element)]);
                if want == Some(got) {
                    continue;
                }
                let Some(verdict) = self.verdict(judges, pairs, element, scale, got) else { continue };
                let judged = judges.codes.waive([row.greatest, element], got.into(), want.unwrap_or(0).into(), verdict);
                let wrong = Wrong { block: block.index, position, judged };
                if let Some(index) = repeated.iter().position(|&own| own == element) {
                    of_repeated[index].add(wrong);
                } else {
                    self.differences.push(wrong.difference(input(element)));
                    self.slots.push(slot);
                }
            }
        }
        for (element, wrongs) in repeated.into_iter().zip(of_repeated) {
            if let Some((worst, difference)) =
                wrongs.worst.zip(wrongs.difference(input(element), wrongs.positions() < block_len))
            {
                let place = self.differences.partition_point(|other| other.input < difference.input);
                self.differences.insert(place, difference);
                self.slots.insert(place, worst.block * block_len + worst.position);
            }
        }
        recorder.record_pairs(judges.codes.function, &self.differences, |index| {
            let block = self.slots[index] / block_len;
            let position = self.slots[index] % block_len;
            let of_greatest = pattern.positions[block].expect("the block was judged");
            let scale = judges.scales.function.to.show(row.scales[block].into());
            format!("position {position}, with a in position {of_greatest} and the scale {scale}")
        });
    }

    /// The fast test: whether each code of a block is the very one that the table of its scale has.
    fn is_plainly_right(&mut self, judges: &Judges, pattern: &Pattern, row: &Row, block: Block) -> bool {
        let slots = block.index * pattern.block_len..(block.index + 1) * pattern.block_len;
        let codes = &row.codes[slots.clone()];
        let scale = row.scales[block.index];
        let Some(table) = judges.table(scale) else {
            return !judges.scheme.element.is_stray(codes.iter().fold(0, |all, code| all | code).into());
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

    /// It is `None` for a code that matches, and for an element that is out of range.
    #[inline(always)]
    fn verdict(&mut self, judges: &Judges, pairs: &Pairs, element: u16, scale: u8, got: u8) -> Option<Verdict> {
        let remembered = &mut self.verdicts[usize::from(element)];
        if let Some(last) = remembered.filter(|last| last.scale == scale && last.got == got) {
            return last.verdict;
        }
        let verdict = judges.code(element, scale, got).filter(|_| pairs.has_element(element));
        remembered.insert(Remembered { scale, got, verdict }).verdict
    }
}
