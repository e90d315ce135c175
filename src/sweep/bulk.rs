//! Counts ordinary differences in vectors, for subjects that differ on billions of inputs.
//!
//! An ordinary difference is of class `within` or `ulp`, and too mild for its row to be kept. It adds only
//! to counts and to the digest. All else is left marked, for the judge.

use super::recorder::{Bulk, digest_term, fingerprint};
use super::{Class, Judge, Recorder};
use crate::oracle::simd::{Isa, Vectorised};

/// With fewer suspects than this in 64 results, the judge alone is quicker.
const DENSE: u32 = 6;

pub struct Ordinary<'a> {
    pub judge: &'a Judge,
    pub recorder: &'a mut Recorder,
    /// The input of `got[0]`: a multiple of 64.
    pub first: u64,
    pub got: &'a [u16],
    pub want: &'a [u16],
    /// The suspects. Those that are counted here are cleared.
    pub marks: &'a mut [u64],
}

impl Vectorised for Ordinary<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self, _: impl Isa) {
        let Self { judge, recorder, .. } = self;
        let (function, format) = (judge.function, judge.function.to);
        // `--ftz`, `--atol` and waivers can pass a result of class `ulp`, which only the judge can tell.
        let ulp_is_final = !judge.rule.ftz
            && judge.rule.atol.is_none()
            && judge.waivers.iter().all(|waiver| waiver.class != Class::Ulp);
        let (within_bar, ulp_bar) = (recorder.bar(Class::Within), recorder.bar(Class::Ulp).filter(|_| ulp_is_final));
        if !format.is_float() || within_bar.is_none() && ulp_bar.is_none() {
            return;
        }
        let ([within_bar, ulp_bar], max_ulp) =
            ([within_bar, ulp_bar].map(|bar| bar.unwrap_or((0, 0.0))), recorder.max_ulp());
        let (tolerance, finite) = (i64::from(judge.rule.tolerance), format.max_finite());

        let groups = self.got.as_chunks::<64>().0.iter().zip(self.want.as_chunks::<64>().0).zip(self.marks);
        for (((got, want), marks), first) in groups.zip((self.first..).step_by(64)) {
            if marks.count_ones() < DENSE {
                continue;
            }
            let truths = match judge.rule.against_subject {
                true => want.map(|bits| format.decode_finite(bits.into())),
                false => function.true_values(first, *marks),
            };
            let (mut within, mut ulp, mut digest) = (0u64, 0u64, 0u64);
            for i in 0..64 {
                let (got, want) = (u64::from(got[i]), u64::from(want[i]));
                let plain = (got != want)
                    & ((got ^ want) & format.sign_bit() == 0)
                    & (format.magnitude(got.max(want)) <= finite);
                let (steps, error) = (got.abs_diff(want) as i64, format.ulps(format.decode_finite(got), truths[i]));
                let passes = steps <= tolerance;
                let bar = if passes { within_bar } else { ulp_bar };
                let mild = ((steps < bar.0) | (steps == bar.0) & (error <= bar.1)) & (error <= max_ulp);
                let counted = u64::from(plain & mild & (passes | (format.magnitude(got) != 0))) & *marks >> i;
                within |= (counted & u64::from(passes)) << i;
                ulp |= (counted & u64::from(!passes)) << i;
                digest = digest
                    .wrapping_add(digest_term(first + i as u64, fingerprint(0, got, want)) & counted.wrapping_neg());
            }
            *marks &= !(within | ulp);
            let bulk = Bulk { within: within.count_ones().into(), ulp: ulp.count_ones().into(), digest };
            recorder.record_bulk(bulk, function.region(first));
        }
    }
}
