//! Counts ordinary differences in vectors, for subjects that differ on billions of inputs.
//!
//! An ordinary difference is of class `within`, `ulp` or `nan`, and its row would not be kept. It adds only to counts, maxima and
//! digests. All else is left marked, for the judge.

use super::judge::least_max_ulp;
use super::kept::ticket;
use super::profile::Batch;
use super::recorder::{Bulk, Threshold, digest_term, failing_term, fingerprint};
use super::{Binade, Class, Corner, Distances, Judge, Recorder, StepBucket};
use crate::float::Bits;
use crate::reference::{Function, Isa, Vectorised};

/// With fewer suspects than this in a group, the judge alone is quicker.
const DENSE: u32 = 6;
/// The inputs of a group, each of which has one bit of a mask.
const GROUP: usize = 64;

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

/// How each result of a group differs. The masks mean something only for results that are counted.
struct Measures {
    steps: [u32; GROUP],
    /// The bits of two distances. A distance is never negative, so its bits are ordered as it is.
    absolute: [u64; GROUP],
    relative: [u64; GROUP],
    /// The results that are greater in magnitude than the reference's.
    above: u64,
}

impl<Cell: Bits> Vectorised for Ordinary<'_, Cell> {
    type Output = ();

    #[inline(always)]
    fn run(mut self, _: impl Isa) {
        self.count_nans();
        self.count_near_misses();
    }
}

impl<Cell: Bits> Ordinary<'_, Cell> {
    /// A wrong NaN has no size. So once enough of them have been kept, only the sample takes any more.
    #[inline(always)]
    fn count_nans(&mut self) {
        let Self { judge, recorder, .. } = self;
        let function = judge.function;
        let format = function.to;
        let is_final =
            !judge.rule.ftz && !judge.rule.nan_bits && judge.waivers.iter().all(|waiver| waiver.class != Class::Nan);
        let Some(bar) = recorder.threshold(Class::Nan).filter(|_| is_final) else { return };

        let groups = self.got.as_chunks::<GROUP>().0.iter().zip(self.want.as_chunks::<GROUP>().0).zip(&mut *self.marks);
        for (((got, want), marks), first) in groups.zip((self.first..).step_by(GROUP)) {
            // A signalling operand may excuse a NaN.
            let may_be_excused =
                || function.op.may_signal && function.operands(first).iter().any(|&bits| function.format.is_nan(bits));
            if marks.count_ones() < DENSE || !shares_binades(function, first) || may_be_excused() {
                continue;
            }
            let mut members = 0u64;
            let mut bulk = Bulk::default();
            for i in 0..GROUP {
                let input = first + i as u64;
                let got = judge.canonical(got[i].into());
                let want = judge.canonical(want[i].into());
                let counted =
                    u64::from((format.is_nan(got) != format.is_nan(want)) & (ticket(input) > bar.ticket)) & *marks >> i;
                members |= counted << i;
                bulk.digest =
                    bulk.digest.wrapping_add(digest_term(input, fingerprint(0, got, want)) & counted.wrapping_neg());
                bulk.failing_digest = bulk.failing_digest.wrapping_add(failing_term(input) & counted.wrapping_neg());
            }
            if members != 0 {
                *marks &= !members;
                recorder.record_bulk(Bulk { nan: members.count_ones().into(), ..bulk }, Corner::of(function, first));
                recorder.record_batch(function, unmeasured_batch(function, first, Class::Nan, members));
            }
        }
    }

    #[inline(always)]
    fn count_near_misses(self) {
        let Self { judge, recorder, .. } = self;
        let function = judge.function;
        let format = function.to;
        // Some rules and waivers can pass a result of class `ulp`, which only the judge can tell.
        let ulp_is_final =
            judge.rule.is_only_by_size() && judge.waivers.iter().all(|waiver| waiver.class != Class::Ulp);
        let within_bar = recorder.threshold(Class::Within);
        let ulp_bar = recorder.threshold(Class::Ulp).filter(|_| ulp_is_final);
        if !format.is_float() || within_bar.is_none() && ulp_bar.is_none() {
            return;
        }
        // Every difference is above a threshold of zero, so a class that has none is left to the judge.
        let within_bar = within_bar.unwrap_or_default();
        let ulp_bar = ulp_bar.unwrap_or_default();
        let max_ulp = recorder.max_ulp();
        let allowed_steps = i64::from(judge.rule.tolerance);
        let allowed_ulp = judge.rule.max_ulp.unwrap_or(-1.0);
        let max_finite = format.max_finite();

        let groups = self.got.as_chunks::<GROUP>().0.iter().zip(self.want.as_chunks::<GROUP>().0).zip(self.marks);
        for (((got, want), marks), first) in groups.zip((self.first..).step_by(GROUP)) {
            if marks.count_ones() < DENSE || !shares_binades(function, first) {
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
            let mut measures = Measures { steps: [0; _], absolute: [0; _], relative: [0; _], above: 0 };
            for i in 0..GROUP {
                let input = first + i as u64;
                let got: u64 = got[i].into();
                let want: u64 = want[i].into();
                let is_plain = (got != want)
                    & ((got ^ want) & format.sign_bit() == 0)
                    & (format.magnitude(got.max(want)) <= max_finite);
                let steps = got.abs_diff(want) as i64;
                let [got_value, want_value] = [format.decode_finite(got), format.decode_finite(want)];
                let error = format.ulps(got_value, origins[i]);
                let passes =
                    (steps <= allowed_steps) | (least_max_ulp(error, steps, origins[i] == want_value) <= allowed_ulp);
                let bar: Threshold = if passes { within_bar } else { ulp_bar };
                let is_mild = ((steps < bar.steps) | (steps == bar.steps) & (error <= bar.ulp)) & (error <= max_ulp);
                let is_dropped = is_mild & (ticket(input) > bar.ticket);
                // A zero that does not pass may be of class `flush`.
                let counted = u64::from(is_plain & is_dropped & (passes | (format.magnitude(got) != 0))) & *marks >> i;
                within |= (counted & u64::from(passes)) << i;
                beyond |= (counted & u64::from(!passes)) << i;
                digest = digest.wrapping_add(digest_term(input, fingerprint(0, got, want)) & counted.wrapping_neg());

                let distance = (got_value - want_value).abs();
                measures.steps[i] = steps as u32;
                measures.absolute[i] = distance.to_bits();
                measures.relative[i] = if want_value == 0.0 { 0 } else { (distance / want_value.abs()).to_bits() };
                measures.above |= u64::from(got > want) << i;
            }
            *marks &= !(within | beyond);
            let failing_digest = match beyond {
                0 => 0,
                _ => (0..GROUP).fold(0u64, |sum, i| sum.wrapping_add(failing_term(first + i as u64) & lane(beyond, i))),
            };
            let bulk = Bulk {
                within: within.count_ones().into(),
                ulp: beyond.count_ones().into(),
                nan: 0,
                digest,
                failing_digest,
            };
            recorder.record_bulk(bulk, Corner::of(function, first));
            measures.record(recorder, function, first, Class::Within, within);
            measures.record(recorder, function, first, Class::Ulp, beyond);
        }
    }
}

/// All ones if the mask has bit `i`, and else zero.
#[inline(always)]
fn lane(mask: u64, i: usize) -> u64 {
    (mask >> i & 1).wrapping_neg()
}

/// Only the last operand changes within a group, and its bits rise. So if its ends share a binade, all do.
#[inline(always)]
fn shares_binades(function: Function, first: u64) -> bool {
    let last_operand = function.op.arity() as usize - 1;
    let binade = |input: u64| Binade::of(function.format, function.operands(input)[last_operand]);
    binade(first) == binade(first + GROUP as u64 - 1)
}

/// The batch of the inputs that `members` picks from a group, still without their distances.
#[inline(always)]
fn unmeasured_batch(function: Function, first: u64, class: Class, members: u64) -> Batch {
    Batch {
        class,
        waived: false,
        count: members.count_ones().into(),
        first: function.operands(first + u64::from(members.trailing_zeros())),
        last: function.operands(first + u64::from(members.ilog2())),
        max_steps: -1,
        distances: Distances::default(),
    }
}

impl Measures {
    /// Adds the results that `mask` picks to the profile, in one batch for each bucket of steps.
    #[inline(always)]
    fn record(&self, recorder: &mut Recorder, function: Function, first: u64, class: Class, mut mask: u64) {
        while mask != 0 {
            let bucket = StepBucket::of(self.steps[mask.trailing_zeros() as usize].into()).steps();
            let [least, most] = [*bucket.start() as u32, *bucket.end() as u32];
            let is_in_bucket = |i: usize| (self.steps[i] >= least) & (self.steps[i] <= most);
            let members = mask & (0..GROUP).fold(0, |bits, i| bits | u64::from(is_in_bucket(i)) << i);
            mask &= !members;

            let mut max_steps = 0;
            let mut max_abs = 0;
            let mut max_rel = 0;
            for i in 0..GROUP {
                max_steps = u64::max(max_steps, u64::from(self.steps[i]) & lane(members, i));
                max_abs = u64::max(max_abs, self.absolute[i] & lane(members, i));
                max_rel = u64::max(max_rel, self.relative[i] & lane(members, i));
            }
            let distances = Distances {
                above: (members & self.above).count_ones().into(),
                below: (members & !self.above).count_ones().into(),
                max_abs: f64::from_bits(max_abs),
                max_rel: f64::from_bits(max_rel),
            };
            let batch =
                Batch { max_steps: max_steps as i64, distances, ..unmeasured_batch(function, first, class, members) };
            recorder.record_batch(function, batch);
        }
    }
}
