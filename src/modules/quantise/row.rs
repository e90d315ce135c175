//! The results for one greatest element, and those among them that are wrong.

use std::ops::Range;

use super::judges::Judged;
use super::recipe::Scheme;
use crate::hash::mix;
use crate::subject::blocks::BlockResults;
use crate::sweep::Difference;

/// The results for the row of one greatest element, with one code in each byte.
pub struct Row<'a> {
    pub greatest: u16,
    pub scales: &'a [u32],
    pub codes: &'a [u8],
}

/// The bits of the scales of some of a call's blocks.
pub fn scales_in(results: BlockResults, scheme: Scheme, blocks: Range<usize>) -> impl Iterator<Item = u32> {
    let size = scheme.recipe.scale_format().storage_bits() as usize / 8;
    let scales = results.per_block[blocks.start * size..blocks.end * size].chunks_exact(size);
    scales.map(|bytes| bytes.try_into().map_or(bytes[0].into(), u32::from_ne_bytes))
}

/// One result that differs.
#[derive(Clone, Copy)]
pub struct Wrong {
    /// The index of its block in the row.
    pub block: usize,
    /// The position of its element in the block. For a scale, that is the greatest element.
    pub position: usize,
    pub judged: Judged,
}

impl Wrong {
    /// What the digest of a code grows by from one position to the next.
    pub const POSITION_STEP: u32 = 1 << 16;

    /// It stands for all results of `input` in the digest.
    #[inline(always)]
    pub fn difference(self, input: u64) -> Difference {
        let Judged { got, want, verdict, waiver } = self.judged;
        let results = if got | want <= 0xff { got | want << 8 } else { mix(got | want << 32) };
        let digest = results ^ ((self.position as u64 + 1) * u64::from(Self::POSITION_STEP));
        Difference { input, got, want, verdict, uneven: false, digest, waiver }
    }

    /// The position that [`Wrong::difference`] has put into the digest of a code, even if that is cut to 32 bits.
    pub fn position_in(difference: &Difference) -> usize {
        ((difference.digest / u64::from(Self::POSITION_STEP)) as u16).wrapping_sub(1).into()
    }
}

/// The differing results of an input that is tried in many places.
#[derive(Default)]
pub struct Wrongs {
    /// The first of the worst.
    pub worst: Option<Wrong>,
    /// It has a bit for each position.
    positions: Vec<u128>,
    pub count: usize,
    digest: u64,
}

impl Wrongs {
    pub fn add(&mut self, wrong: Wrong) {
        if self.worst.is_none_or(|worst| wrong.judged.verdict.severity() > worst.judged.verdict.severity()) {
            self.worst = Some(wrong);
        }
        self.count += 1;
        let word = wrong.position / u128::BITS as usize;
        if word >= self.positions.len() {
            self.positions.resize(word + 1, 0);
        }
        self.positions[word] |= 1 << (wrong.position % u128::BITS as usize);
        self.digest = mix(self.digest) ^ wrong.difference(0).digest;
    }

    /// In how many positions the input was wrong.
    pub fn positions(&self) -> usize {
        self.positions.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// The input counts once, by the worst of its results.
    pub fn difference(&self, input: u64, uneven: bool) -> Option<Difference> {
        Some(Difference { uneven, digest: self.digest, ..self.worst?.difference(input) })
    }
}
