//! Counts ordinary differences in vectors, for subjects that differ on billions of inputs.
//!
//! An ordinary difference is of class `within` or `ulp`, and too mild for its row to be kept. It adds only
//! to counts and to the digest. All else is left marked, for the judge.

use super::recorder::{Bar, Bulk, digest_term, fingerprint};
use super::{Class, Judge, Recorder};
use crate::float::Bits;
use crate::reference::{Isa, Vectorised};

/// With fewer suspects than this in 64 results, the judge alone is quicker.
const DENSE: u32 = 6;

pub struct Ordinary<'a, Cell> {
    pub judge: &'a Judge,
    pub recorder: &'a mut Recorder,
    /// The input of `got[0]`, which must be a multiple of 64.
    pub first: u64,
    pub got: &'a [Cell],
    pub want: &'a [Cell],
    /// One bit for each suspect. Those that are counted here are cleared.
    pub marks: &'a mut [u64],
}

impl<Cell: Bits> Vectorised for Ordinary<'_, Cell> {
    type Output = ();

    #[inline(always)]
    fn run(self, _: impl Isa) {
        let Self { judge, recorder, .. } = self;
        let function = judge.function;
        let format = function.to;
        // `--ftz`, `--atol` and waivers can pass a result of class `ulp`, which only the judge can tell.
        let ulp_is_final = !judge.rule.ftz
            && judge.rule.atol.is_none()
            && judge.waivers.iter().all(|waiver| waiver.class != Class::Ulp);
        let within_bar = recorder.bar(Class::Within);
        let ulp_bar = recorder.bar(Class::Ulp).filter(|_| ulp_is_final);
        if !format.is_float() || within_bar.is_none() && ulp_bar.is_none() {
            return;
        }
        // Every difference is above a bar of zero, so a class that has no bar is left to the judge.
        let within_bar = within_bar.unwrap_or_default();
        let ulp_bar = ulp_bar.unwrap_or_default();
        let max_ulp = recorder.max_ulp();
        let tolerance = i64::from(judge.rule.tolerance);
        let max_finite = format.max_finite();

        let groups = self.got.as_chunks::<64>().0.iter().zip(self.want.as_chunks::<64>().0).zip(self.marks);
        for (((got, want), marks), first) in groups.zip((self.first..).step_by(64)) {
            if marks.count_ones() < DENSE {
                continue;
            }
            let origins = match judge.rule.against_subject {
                true => want.map(|bits| format.decode_finite(bits.into())),
                false => function.true_values(first, *marks),
            };
            // These two have a bit for each result that is counted.
            let mut within = 0u64;
            let mut beyond = 0u64;
            let mut digest = 0u64;
            for i in 0..64 {
                let got: u64 = got[i].into();
                let want: u64 = want[i].into();
                let is_plain = (got != want)
                    & ((got ^ want) & format.sign_bit() == 0)
                    & (format.magnitude(got.max(want)) <= max_finite);
                let steps = got.abs_diff(want) as i64;
                let error = format.ulps(format.decode_finite(got), origins[i]);
                let passes = steps <= tolerance;
                let bar: Bar = if passes { within_bar } else { ulp_bar };
                let is_mild = ((steps < bar.steps) | (steps == bar.steps) & (error <= bar.ulp)) & (error <= max_ulp);
                // A zero that does not pass may be of class `flush`.
                let counted = u64::from(is_plain & is_mild & (passes | (format.magnitude(got) != 0))) & *marks >> i;
                within |= (counted & u64::from(passes)) << i;
                beyond |= (counted & u64::from(!passes)) << i;
                let term = digest_term(first + i as u64, fingerprint(0, got, want));
                digest = digest.wrapping_add(term & counted.wrapping_neg());
            }
            *marks &= !(within | beyond);
            let bulk = Bulk { within: within.count_ones().into(), ulp: beyond.count_ones().into(), digest };
            recorder.record_bulk(bulk, super::Corner::of(function, first));
        }
    }
}
