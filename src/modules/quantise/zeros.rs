//! Finds out whether a subject writes the scale of a block of zeros.
//!
//! Such a block may have nearly any scale, so one that was never written can pass for a right one. It does whenever the
//! memory happens to be uniform, as fresh pages are. So zeros and ordinary blocks are mixed in an array, and then change
//! places in the next. What one call leaves in memory shows in the other as scales that vary.

use std::collections::BTreeSet;

use super::judges::Judges;
use super::pattern::{NAN_SCALE, TINY_SCALE};
use super::row::scales_in;
use crate::Result;
use crate::hash::mix;
use crate::subject::blocks::{BlockSubject, Blocks, MAX_SLOTS};

/// Allocators treat small and large arrays differently, so there is a pair of calls with each of these many blocks.
const BLOCK_COUNTS: [usize; 2] = [255, 4095];
/// Each ordinary block is full of one whole number, from 1 to this.
const GREATEST_ORDINARY: u64 = 256;

/// Every scale that the subject gives to blocks that are full of `zero`, which has either sign.
pub fn scales_of_zeros(quantiser: &dyn BlockSubject, judges: &Judges, zero: u16) -> Result<BTreeSet<u32>> {
    let Judges { format, scheme, .. } = *judges;
    let block_len = scheme.block_len;
    let mut scales = BTreeSet::new();
    for count in BLOCK_COUNTS.map(|count| count.min(MAX_SLOTS / block_len)) {
        for (turn, per_block_fill) in [(0, NAN_SCALE), (1, TINY_SCALE)] {
            let is_zero = |block: usize| mix(block as u64) % 2 == turn;
            let ordinary = |block: usize| format.round((1 + mix(block as u64) / 2 % GREATEST_ORDINARY) as f64) as u16;
            let mut blocks = Blocks { greatest: vec![zero], per_block_fill, ..Blocks::default() };
            for block in 0..count {
                blocks.push_constant(if is_zero(block) { zero } else { ordinary(block) }, block_len);
            }
            quantiser.call(&blocks, &mut |results| {
                let all = scales_in(results, scheme, 0..count).enumerate();
                scales.extend(all.filter(|&(block, _)| is_zero(block)).map(|(_, scale)| scale));
            })?;
        }
    }
    Ok(scales)
}
