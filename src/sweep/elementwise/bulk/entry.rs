//! Enters one plane's differences in the recorder: their counts, their statistics, and their candidates for rows.

use super::comparison::CLASSES;
use super::mask::{Mask, lanes_where, vectorised};
use super::plane::Plane;
use super::reference::Reference;
use crate::float::{Bits, power_of_two};
use crate::reference::simd::LANES;
use crate::sweep::tally::histogram::{BinBatch, Binades};
use crate::sweep::tally::kept::sample_key;
use crate::sweep::tally::shortlist::{Candidate, Detail, Shortlists};
use crate::sweep::{Class, Distances, Recorder, StepBucket, WaiverHits};

/// The differences of a stretch for which one plane has the worst result.
pub struct Entry<'a, Cell> {
    pub reference: &'a mut Reference,
    pub plane: &'a Plane<'a>,
    /// The plane's number.
    pub place: u8,
    /// The plane's results as they were written.
    pub cells: &'a [Cell; LANES],
    /// The input of the group's first lane.
    pub first: u64,
    pub lanes: Mask,
    /// The lanes in which the planes' results differ from each other.
    pub uneven: Mask,
    /// The lanes in which both planes are wrong.
    pub both_wrong: Mask,
    /// The greatest finite error before this stretch.
    pub max_ulp: f64,
}

/// Differences of one class that are all waived, or of which none is.
#[derive(Clone, Copy)]
struct ClassLanes {
    class: Class,
    waived: bool,
    lanes: Mask,
}

impl<Cell: Bits> Entry<'_, Cell> {
    #[inline(always)]
    pub fn record(&mut self, recorder: &mut Recorder, shortlists: &mut Shortlists) {
        let least_sample_key = (0..LANES).map(|lane| sample_key(self.input(lane))).fold(u64::MAX, u64::min);
        let function = self.plane.judge.function;
        let binades = Binades::of(function.numbering(), &function.operands(self.input(self.lanes.first())));
        let mut may_be_loosest = self.lanes & self.plane.comparison.finite;
        for class in CLASSES {
            let mut rest = self.lanes & self.plane.comparison.of_class(class);
            while rest.any() {
                let waived = self.plane.waived.has(rest.first());
                let lanes = rest.take(if waived { self.plane.waived } else { !self.plane.waived });
                let kind = ClassLanes { class, waived, lanes };
                recorder.count_class(class, waived, lanes.count());
                let max_steps = self.record_batches(recorder, binades, kind);
                may_be_loosest &= !self.offer_worst(shortlists, kind, max_steps);
                self.offer_sample(shortlists, kind, least_sample_key);
            }
        }
        self.record_distances(recorder);
        self.record_waivers(recorder);
        self.offer_loosest(shortlists, may_be_loosest);
    }

    #[inline(always)]
    fn input(&self, lane: usize) -> u64 {
        self.first + lane as u64
    }

    /// The distance between the two sides of a finite lane.
    #[inline(always)]
    fn distance(&self, lane: usize) -> f64 {
        (self.plane.comparison.got.values[lane] - self.reference.want.values[lane]).abs()
    }

    /// The most steps among some lanes, or -1 if each has a NaN.
    #[inline(always)]
    fn max_steps(&self, lanes: Mask) -> i64 {
        let comparison = &self.plane.comparison;
        let measured = lanes & !comparison.nan;
        let mut most = 0;
        measured.visit_all(|lane, kept| most = u32::max(most, comparison.steps[lane] & kept as u32));
        if measured.any() { most.into() } else { -1 }
    }

    /// Adds a batch to the histogram for each bucket of steps. Returns the most steps of all.
    #[inline(always)]
    fn record_batches(&self, recorder: &mut Recorder, binades: Binades, kind: ClassLanes) -> i64 {
        let ClassLanes { class, waived, lanes: mut rest } = kind;
        let function = self.plane.judge.function;
        let comparison = &self.plane.comparison;
        let mut most = -1;
        while rest.any() {
            let (members, max_steps) = if comparison.nan.has(rest.first()) {
                (rest.take(comparison.nan), -1)
            } else {
                let bucket = StepBucket::of(comparison.steps[rest.first()].into()).steps();
                let least = *bucket.start() as u32;
                let width = *bucket.end() as u32 - least;
                let in_bucket = lanes_where!(|lane| comparison.steps[lane].wrapping_sub(least) <= width);
                let members = rest.take(in_bucket & !comparison.nan);
                (members, if width == 0 { least.into() } else { self.max_steps(members) })
            };
            let finite = members & comparison.finite;
            let max_abs = if finite.any() { finite.greatest(|lane| self.distance(lane)) } else { 0.0 };
            let batch = BinBatch {
                class,
                waived,
                count: members.count(),
                first: function.operands(self.input(members.first())),
                last: function.operands(self.input(members.last())),
                max_steps,
                distances: Distances { max_abs, ..Distances::default() },
            };
            recorder.record_batch(binades, batch);
            most = most.max(max_steps);
        }
        most
    }

    /// Records what the batches leave out of the distances of the statistics.
    #[inline(always)]
    fn record_distances(&self, recorder: &mut Recorder) {
        let finite = self.lanes & self.plane.comparison.finite;
        if !finite.any() {
            return;
        }
        let got = |lane: usize| self.plane.comparison.got.values[lane].abs();
        let want = |lane: usize| self.reference.want.values[lane].abs();
        // Division is slow, so it is done only where a product shows that the greatest share may grow.
        let nearly_max_rel = recorder.max_rel() * (1.0 - power_of_two(-40));
        let may_grow =
            finite & lanes_where!(|lane| (self.distance(lane) > nearly_max_rel * want(lane)) & (want(lane) > 0.0));
        recorder.record_distances(Distances {
            above: (finite & lanes_where!(|lane| got(lane) > want(lane))).count(),
            below: (finite & lanes_where!(|lane| got(lane) < want(lane))).count(),
            max_abs: 0.0,
            max_rel: if may_grow.any() { may_grow.greatest(|lane| self.distance(lane) / want(lane)) } else { 0.0 },
        });
    }

    #[inline(always)]
    fn record_waivers(&self, recorder: &mut Recorder) {
        for (waiver, &covered) in self.plane.judge.waivers.iter().zip(&self.plane.by_waiver) {
            let lanes = self.lanes & covered;
            if lanes.any() {
                recorder.record_waiver(waiver.index, WaiverHits { count: lanes.count(), steps: self.max_steps(lanes) });
            }
        }
    }

    /// Puts forward the differences that are greater than the threshold of their class.
    ///
    /// Returns the lanes that it has found on the way to have no greater error than an earlier input.
    #[inline(always)]
    fn offer_worst(&mut self, shortlists: &mut Shortlists, kind: ClassLanes, max_steps: i64) -> Mask {
        let comparison = &self.plane.comparison;
        let mut mild = Mask::NONE;
        let lanes = match &shortlists.of(kind.class, kind.waived).worst.threshold {
            None => kind.lanes,
            Some(threshold) if max_steps < threshold.steps => Mask::NONE,
            // Every difference that has no steps has the same size.
            Some(threshold) if threshold.steps < 0 => kind.lanes & !comparison.nan,
            Some(threshold) => {
                let measured = kind.lanes & !comparison.nan;
                let level = measured & lanes_where!(|lane| comparison.steps[lane] == threshold.steps as u32);
                let further = measured & lanes_where!(|lane| comparison.steps[lane] > threshold.steps as u32);
                let above = comparison.ulp_above(self.reference, level, threshold.ulp);
                mild = level & !above & Mask::all_if(threshold.ulp <= self.max_ulp);
                further | above
            }
        };
        if lanes.any() {
            shortlists.add_worst(kind.class, kind.waived, self.candidates(ClassLanes { lanes, ..kind }));
        }
        mild
    }

    /// Puts forward the differences whose sample keys the sample of their class may take.
    #[inline(always)]
    fn offer_sample(&mut self, shortlists: &mut Shortlists, kind: ClassLanes, least_sample_key: u64) {
        let last_taken = shortlists.of(kind.class, kind.waived).sample.threshold.as_ref();
        let threshold = last_taken.map_or(u64::MAX, |last| sample_key(last.input));
        if least_sample_key <= threshold {
            let lanes = kind.lanes & lanes_where!(|lane| sample_key(self.input(lane)) <= threshold);
            shortlists.add_sampled(kind.class, kind.waived, self.candidates(ClassLanes { lanes, ..kind }));
        }
    }

    /// Puts forward the first difference that has the greatest finite error, if that exceeds all earlier ones.
    #[inline(always)]
    fn offer_loosest(&mut self, shortlists: &mut Shortlists, lanes: Mask) {
        let comparison = &self.plane.comparison;
        let looser = comparison.ulp_above(self.reference, lanes, self.max_ulp);
        if !looser.any() {
            return;
        }
        let ulp = |lane: usize| comparison.finite_ulp(self.reference, lane);
        let loosest = vectorised!(self.reference.level, {
            let looser = looser & lanes_where!(|lane| ulp(lane) < f64::INFINITY);
            let greatest = looser.greatest(ulp);
            looser & lanes_where!(|lane| ulp(lane) == greatest)
        });
        let Some(lane) = loosest.lanes().next() else { return };
        for class in CLASSES.into_iter().filter(|&class| comparison.of_class(class).has(lane)) {
            let kind = ClassLanes { class, waived: self.plane.waived.has(lane), lanes: Mask::span(lane..lane + 1) };
            self.candidates(kind).for_each(|candidate| shortlists.add_loose(candidate));
        }
    }

    #[inline(always)]
    fn candidates(&mut self, ClassLanes { class, waived, lanes }: ClassLanes) -> impl Iterator<Item = Candidate> {
        let Self { plane: Plane { comparison, .. }, place, cells, first, uneven, both_wrong, .. } = *self;
        self.reference.fetch(lanes & comparison.finite);
        let reference = &*self.reference;
        lanes.lanes().map(move |lane| Candidate {
            input: first + lane as u64,
            steps: if comparison.nan.has(lane) { -1 } else { comparison.steps[lane].into() },
            ulp: if comparison.finite.has(lane) { comparison.finite_ulp(reference, lane) } else { f64::INFINITY },
            got: cells[lane].into() as u32,
            want: reference.want.bits[lane],
            class,
            waived,
            detail: match () {
                _ if !uneven.has(lane) => Detail::Even,
                _ if both_wrong.has(lane) => Detail::WorstIn(place),
                _ => Detail::OnlyIn(place),
            },
        })
    }
}
