//! Judges the padding of an array, which `--shape` and JAX need.
//!
//! The padding is copies of the last row, and an input counts once. So where a block's copies have different results, the
//! worst of them stands for that block in the last row.

use std::ops::Range;

use super::judges::Judges;
use super::pairs::Pairs;
use super::pattern::{Block, Pattern};
use super::row::{Row, scales_in};
use crate::subject::blocks::BlockResults;

/// Reads the rows of one call.
pub struct Rows<'a> {
    pub judges: &'a Judges,
    pub pairs: &'a Pairs,
    pub pattern: &'a Pattern,
    pub results: BlockResults<'a>,
}

/// Holds the results of a row that cannot be read in place.
#[derive(Default)]
pub struct Scratch {
    scales: Vec<u32>,
    codes: Vec<u8>,
}

/// How bad a block's results are. An earlier field weighs more.
#[derive(PartialEq, PartialOrd)]
struct Badness {
    scale_fails: bool,
    code_fails: bool,
    differs: bool,
}

impl Rows<'_> {
    pub fn get<'b>(&'b self, index: usize, scratch: &'b mut Scratch) -> Row<'b> {
        let Self { judges, pattern, results, .. } = *self;
        let greatest = pattern.blocks.greatest[index];
        let width = pattern.blocks.width();
        let slots = index * width..(index + 1) * width;
        let scales_of = |slots: &Range<usize>| {
            scales_in(results, judges.scheme, slots.start / pattern.block_len..slots.end / pattern.block_len)
        };
        scratch.scales.clear();
        scratch.scales.extend(scales_of(&slots));
        if slots.end < pattern.blocks.count() || slots.end == results.len {
            return Row { greatest, scales: &scratch.scales, codes: results.of_elements(slots, &mut scratch.codes) };
        }
        let mut unpacked = Vec::new();
        results.of_elements(slots, &mut unpacked).clone_into(&mut scratch.codes);
        for start in (pattern.blocks.count()..results.len).step_by(width) {
            let copy = start..results.len.min(start + width);
            let scales = Vec::from_iter(scales_of(&copy));
            self.keep_worse(greatest, &scales, results.of_elements(copy, &mut unpacked), scratch);
        }
        Row { greatest, scales: &scratch.scales, codes: &scratch.codes }
    }

    /// `scales` and `codes` are the results for one copy of the row, or of its end.
    fn keep_worse(&self, greatest: u16, scales: &[u32], codes: &[u8], kept: &mut Scratch) {
        if kept.scales.ends_with(scales) && kept.codes.ends_with(codes) {
            return;
        }
        let block_len = self.pattern.block_len;
        let first = kept.scales.len() - scales.len();
        for block in self.pattern.judged().filter(|block| block.index >= first) {
            let scale = scales[block.index - first];
            let codes = &codes[(block.index - first) * block_len..][..block_len];
            let kept_scale = &mut kept.scales[block.index];
            let kept_codes = &mut kept.codes[block.index * block_len..][..block_len];
            let badness = |scale, codes: &[u8]| self.badness(greatest, block, scale, codes);
            let differs = scale != *kept_scale || codes != kept_codes;
            if differs && badness(scale, codes) > badness(*kept_scale, kept_codes) {
                *kept_scale = scale;
                kept_codes.copy_from_slice(codes);
            }
        }
    }

    fn badness(&self, greatest: u16, block: Block, scale: u32, codes: &[u8]) -> Badness {
        let Self { judges, pairs, pattern, .. } = *self;
        let of_scale = judges.scale(greatest, scale).filter(|_| !judges.keeps_nan(greatest, codes[block.position]));
        let mut badness = Badness {
            scale_fails: of_scale.is_some_and(|judged| judged.verdict.fails()),
            code_fails: false,
            differs: of_scale.is_some(),
        };
        let scaling = judges.scaling(greatest, scale);
        for (slot, &got) in (block.index * pattern.block_len..).zip(codes) {
            let element = pattern.blocks.element(greatest, slot);
            if let Some(verdict) = judges.code(element, scaling, got).filter(|_| pairs.has_element(element)) {
                badness.differs = true;
                badness.code_fails |= judges.codes.waive([greatest, element], got.into(), 0, verdict).verdict.fails();
            }
        }
        badness
    }
}
