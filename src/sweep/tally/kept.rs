//! Which rows a large sweep keeps: of each class the worst, and a sample that is spread over all of its inputs.
//!
//! Both are the first rows in a fixed order, so parts merge in any order to the same rows.

use std::cmp::Reverse;

use crate::sweep::verdict::Size;
use crate::sweep::{Class, Mismatch, Verdict};

/// Sweeps of up to this many inputs keep every row.
const NEVER_CUT_INPUTS: usize = 1 << 16;

/// The rows of a class are kept apart from those of the others, and its waived rows apart from the rest.
const BUCKETS: usize = 2 * Class::COUNT;

#[inline(always)]
fn bucket(verdict: &Verdict) -> usize {
    verdict.class as usize * 2 + usize::from(verdict.waived)
}

/// The sample is the rows that have the least sample keys. Multiples of the golden ratio lie evenly around a circle, so those
/// are spread evenly over any set of inputs.
#[inline(always)]
pub fn sample_key(input: u64) -> u64 {
    input.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// How many rows of each class are kept.
#[derive(Clone, Copy)]
pub struct Quota {
    pub worst: usize,
    pub sampled: usize,
}

/// Why a row is kept. It may be for both reasons.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct KeptAs {
    pub worst: bool,
    pub sampled: bool,
}

/// What a further row of a class must beat to be kept.
#[derive(Clone, Copy)]
struct Threshold {
    /// The size of the mildest of its worst rows, once there are as many as are kept.
    size: Option<Size>,
    /// The greatest sample key that its sample takes.
    sample_key: u64,
}

pub(crate) struct Thresholds([Threshold; BUCKETS]);

impl Thresholds {
    pub const OPEN: Self = Self([Threshold { size: None, sample_key: u64::MAX }; BUCKETS]);

    /// Whether a row of the class of `verdict` would be kept, if it had this sample key and this size.
    #[inline(always)]
    pub fn admit(&self, verdict: &Verdict, sample_key: u64, size: Size) -> bool {
        let threshold = self.0[bucket(verdict)];
        sample_key <= threshold.sample_key || threshold.size.is_none_or(|own| size > own)
    }
}

impl Quota {
    /// `planned` is the whole sweep's count of inputs.
    pub fn of(planned: u64) -> Self {
        match planned <= NEVER_CUT_INPUTS as u64 {
            true => Self { worst: NEVER_CUT_INPUTS, sampled: NEVER_CUT_INPUTS },
            false => Self { worst: 8192, sampled: 2048 },
        }
    }

    /// Why each of `rows` is kept. They must include all that the sweep keeps.
    pub fn reasons(self, rows: &[Mismatch]) -> Vec<KeptAs> {
        self.choose(rows).0
    }

    /// Drops the rows that there is no reason to keep.
    pub(crate) fn trim(self, rows: &mut Vec<Mismatch>) -> Thresholds {
        let (reasons, thresholds) = self.choose(rows);
        let mut reasons = reasons.into_iter();
        rows.retain(|_| reasons.next() != Some(KeptAs::default()));
        thresholds
    }

    fn choose(self, rows: &[Mismatch]) -> (Vec<KeptAs>, Thresholds) {
        let mut reasons = vec![KeptAs::default(); rows.len()];
        let mut thresholds = Thresholds::OPEN;
        let mut buckets: [Vec<usize>; BUCKETS] = Default::default();
        rows.iter().enumerate().for_each(|(at, row)| buckets[bucket(&row.verdict)].push(at));
        for (members, threshold) in buckets.iter_mut().zip(&mut thresholds.0) {
            let last = first_of(members, self.worst, |at| Reverse(rows[at].rank()), |at| reasons[at].worst = true);
            threshold.size = last.map(|at| rows[at].verdict.size());
            let last =
                first_of(members, self.sampled, |at| sample_key(rows[at].input), |at| reasons[at].sampled = true);
            threshold.sample_key = last.map_or(u64::MAX, |at| sample_key(rows[at].input));
        }
        if let Some(at) = loosest(rows) {
            reasons[at].worst = true;
        }
        (reasons, thresholds)
    }
}

/// Marks the `count` members that have the least keys. Gives the last of them, if there are that many.
fn first_of<K: Ord>(
    members: &mut [usize],
    count: usize,
    key: impl Fn(usize) -> K,
    mark: impl FnMut(usize),
) -> Option<usize> {
    let last = (members.len() >= count).then(|| *members.select_nth_unstable_by_key(count - 1, |&at| key(at)).1);
    members.iter().copied().take(count).for_each(mark);
    last
}

/// The position of the row that has the greatest finite error. Rows are ranked by steps, so it need not be the worst.
pub(crate) fn loosest(rows: &[Mismatch]) -> Option<usize> {
    let finite = (0..rows.len()).filter(|&at| rows[at].verdict.ulp.is_finite());
    finite.max_by_key(|&at| (rows[at].verdict.ulp.to_bits(), Reverse(rows[at].input)))
}
