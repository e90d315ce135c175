//! The results for one greatest element, and those among them that are wrong.

use super::judges::Judged;
use crate::hash::mix;
use crate::sweep::Difference;

/// The results for the row of one greatest element, with one code in each byte.
pub struct Row<'a> {
    pub greatest: u16,
    pub scales: &'a [u8],
    pub codes: &'a [u8],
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
    /// It stands for all results of `input` in the digest.
    #[inline(always)]
    pub fn difference(self, input: u64) -> Difference {
        let Judged { got, want, verdict, waiver } = self.judged;
        let digest = got | want << 8 | (self.position as u64 + 1) << 16;
        Difference { input, got, want, verdict, uneven: false, digest, waiver }
    }

    /// The position that [`Wrong::difference`] has put into a digest.
    pub fn position_in(difference: &Difference) -> usize {
        (difference.digest >> 16) as usize - 1
    }
}

/// The differing results of an input that is tried in many places.
#[derive(Default)]
pub struct Wrongs {
    /// The first of the worst.
    pub worst: Option<Wrong>,
    /// It has a bit for each position.
    positions: u32,
    pub count: usize,
    digest: u64,
}

impl Wrongs {
    pub fn add(&mut self, wrong: Wrong) {
        if self.worst.is_none_or(|worst| wrong.judged.verdict.severity() > worst.judged.verdict.severity()) {
            self.worst = Some(wrong);
        }
        self.count += 1;
        self.positions |= 1 << wrong.position;
        self.digest = mix(self.digest) ^ wrong.difference(0).digest;
    }

    /// In how many positions the input was wrong.
    pub fn positions(&self) -> usize {
        self.positions.count_ones() as usize
    }

    /// The input counts once, by the worst of its results.
    pub fn difference(&self, input: u64, uneven: bool) -> Option<Difference> {
        Some(Difference { uneven, digest: self.digest, ..self.worst?.difference(input) })
    }
}
