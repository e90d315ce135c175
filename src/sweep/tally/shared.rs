//! Differences of a function of two 16-bit operands that are the same for many first operands.
//!
//! They are sorted into runs once. Entering them for one first operand then costs only their digests.

use std::ops::{Range, RangeInclusive};

use super::recorder::{Totals, failing_term};
use crate::float::Format;
use crate::reference::{Level, Numbering};
use crate::sweep::verdict::Size;
use crate::sweep::{Binade, Class, Corner, Difference, REGION_BITS, Recorder, Verdict, digest_term, sample_key};

/// Differences in rising order. The input of each is only its second operand.
#[derive(Default)]
pub struct SharedDifferences {
    /// The error of each difference, in ULP.
    errors: Vec<f64>,
    /// What the digests need of each difference. It is kept apart so that a whole row of them fits in the CPU's cache.
    terms: Vec<Term>,
    runs: Vec<Run>,
}

#[derive(Clone, Copy)]
struct Term {
    second: u32,
    digest: u32,
}

/// Neighbours that have one [`Likeness`].
pub struct Run {
    likeness: Likeness,
    /// The others differ from it only in their terms and their errors.
    first: Difference,
    members: Range<usize>,
    greatest_size: Size,
    /// The greatest finite error among them, or -1 if there is none.
    greatest_ulp: f64,
}

/// Differences that agree in all of this add the same to the histogram, the map and the waivers' counts.
#[derive(Clone, Copy, PartialEq)]
struct Likeness {
    region: u16,
    got: u16,
    want: u16,
    class: Class,
    binade: Binade,
    steps: i64,
    waiver: Option<usize>,
}

impl Run {
    #[inline(always)]
    fn add_member(&mut self, ulp: f64) {
        self.members.end += 1;
        self.greatest_size.ulp_bits = self.greatest_size.ulp_bits.max(ulp.to_bits());
        if ulp > self.greatest_ulp && ulp.is_finite() {
            self.greatest_ulp = ulp;
        }
    }
}

impl SharedDifferences {
    pub fn clear(&mut self) {
        self.errors.clear();
        self.terms.clear();
        self.runs.clear();
    }

    /// The difference's results must fit in 16 bits and its digest in 32, and it must not be uneven.
    pub fn push(&mut self, numbering: Numbering, difference: Difference) {
        let Difference { input, got, want, digest, verdict, waiver, .. } = difference;
        let likeness = Likeness {
            region: (input >> REGION_BITS) as u16,
            got: got as u16,
            want: want as u16,
            class: verdict.class,
            binade: Binade::of(numbering.signature.operand, input),
            steps: verdict.steps,
            waiver,
        };
        if self.runs.last().is_none_or(|run| run.likeness != likeness) {
            let members = self.terms.len()..self.terms.len();
            self.runs.push(Run {
                likeness,
                first: difference,
                members,
                greatest_size: verdict.size(),
                greatest_ulp: -1.0,
            });
        }
        self.runs.last_mut().expect("there is a run").add_member(verdict.ulp);
        self.terms.push(Term { second: input as u32, digest: digest as u32 });
        self.errors.push(verdict.ulp);
    }

    /// The operands that follow this finite one, and are in its binade and its region of the map.
    pub fn neighbours(format: Format, second: u16) -> RangeInclusive<u16> {
        let binade_bits = format.magnitude(second.into()).max(1).ilog2().min(format.mantissa_bits());
        second + 1..=second | ((1 << binade_bits.min(REGION_BITS)) - 1)
    }

    /// Adds differences that are like the last but for these errors, and tells how many there were. They are those of
    /// its first [`SharedDifferences::neighbours`], and each has a digest that is `digest_step` more than the one before.
    #[inline(always)]
    pub fn extend(&mut self, errors: impl Iterator<Item = f64>, digest_step: u32) -> usize {
        let (Some(run), Some(&last)) = (self.runs.last_mut(), self.terms.last()) else { return 0 };
        let start = self.errors.len();
        self.errors.extend(errors);
        let added = &self.errors[start..];
        added.iter().for_each(|&ulp| run.add_member(ulp));
        let term = |at: u32| Term { second: last.second + at, digest: last.digest.wrapping_add(at * digest_step) };
        self.terms.extend((1..added.len() as u32 + 1).map(term));
        added.len()
    }

    fn member(&self, run: &Run, index: usize) -> Difference {
        let Term { second, digest } = self.terms[index];
        let verdict = Verdict { ulp: self.errors[index], ..run.first.verdict };
        Difference { input: second.into(), digest: digest.into(), verdict, ..run.first }
    }

    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// The second operand of a run's first difference.
    pub fn start_of(&self, run: &Run) -> u64 {
        self.terms[run.members.start].second.into()
    }
}

struct Hashes {
    digest: u64,
    failing_digest: u64,
    least_sample_key: u64,
}

/// Hashes the differences of one run.
#[inline(always)]
fn hash(first_input: u64, terms: &[Term]) -> Hashes {
    let mut all = Hashes { digest: 0, failing_digest: 0, least_sample_key: u64::MAX };
    for term in terms {
        let input = first_input | u64::from(term.second);
        all.digest = all.digest.wrapping_add(digest_term(input, term.digest.into()));
        all.failing_digest = all.failing_digest.wrapping_add(failing_term(input));
        all.least_sample_key = all.least_sample_key.min(sample_key(input));
    }
    all
}

/// Enters the runs of one first operand, which must come in rising order. Call [`RowRecorder::flush`] after the last.
pub struct RowRecorder<'a> {
    pub recorder: &'a mut Recorder,
    numbering: Numbering,
    level: Level,
    first_input: u64,
    pending: Option<Pending>,
}

/// Consecutive runs of one likeness, which are counted together.
struct Pending {
    likeness: Likeness,
    first: Difference,
    last_input: u64,
    count: u64,
    digest: u64,
    failing_digest: u64,
}

impl<'a> RowRecorder<'a> {
    pub fn new(recorder: &'a mut Recorder, numbering: Numbering, first_operand: u16) -> Self {
        let first_input = u64::from(first_operand) << u16::BITS;
        Self { recorder, numbering, level: Level::best(), first_input, pending: None }
    }

    /// As [`Recorder::record_difference`] for each member of one of the runs of `shared`.
    pub fn record(&mut self, shared: &SharedDifferences, run: &Run, detail: impl Fn(&Difference) -> String) {
        let Self { first_input, .. } = *self;
        let placed = |difference: &Difference| Difference { input: first_input | difference.input, ..*difference };
        let terms = &shared.terms[run.members.clone()];
        let hashes = self.level.call(
            #[inline(always)]
            move || hash(first_input, terms),
        );

        if self.pending.as_ref().is_some_and(|pending| pending.likeness != run.likeness) {
            self.flush();
        }
        let pending = self.pending.get_or_insert_with(|| {
            let first = placed(&run.first);
            Pending { likeness: run.likeness, first, last_input: 0, count: 0, digest: 0, failing_digest: 0 }
        });
        pending.last_input = first_input | u64::from(terms[terms.len() - 1].second);
        pending.count += terms.len() as u64;
        pending.digest = pending.digest.wrapping_add(hashes.digest);
        pending.failing_digest = pending.failing_digest.wrapping_add(hashes.failing_digest);

        if self.recorder.may_keep(&pending.first.verdict, hashes.least_sample_key, run.greatest_size, run.greatest_ulp)
        {
            for difference in run.members.clone().map(|index| shared.member(run, index)) {
                let own = placed(&difference);
                self.recorder.offer(own.input, own.verdict, || own.row(self.numbering, detail(&difference)));
            }
        }
    }

    /// Counts the runs that are still pending.
    pub fn flush(&mut self) {
        let Some(Pending { first, last_input, count, digest, failing_digest, .. }) = self.pending.take() else {
            return;
        };
        let (failing, failing_digest) = if first.verdict.fails() { (count, failing_digest) } else { (0, 0) };
        let totals = Totals { differing: count, failing, uneven: 0, digest, failing_digest };
        self.recorder.record_totals(totals, Corner::of(self.numbering, first.input));
        self.recorder.count_class(first.verdict.class, first.verdict.waived, count);
        self.recorder.record_alike(self.numbering, &first, last_input, count);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hash::mix;

    fn seeded(second: u64) -> Difference {
        let random = mix(second / 50);
        let waiver = random.is_multiple_of(5).then_some(second as usize / 70 % 2);
        let class = [Class::Within, Class::Ulp, Class::Sign][(mix(second / 90) % 3) as usize];
        let ulp = if second.is_multiple_of(999) { f64::INFINITY } else { (mix(second) % 5000) as f64 };
        let verdict = Verdict { class, steps: (random % 3) as i64, ulp, waived: waiver.is_some() };
        let digest = mix(second) >> 32;
        Difference { input: second, got: 0x3c00 + random % 3, want: 0x3c01, verdict, uneven: false, digest, waiver }
    }

    #[test]
    fn runs_are_tallied_as_their_members_are_one_by_one() {
        let differences: Vec<Difference> =
            (0..1 << 16).filter(|&second| !mix(second).is_multiple_of(7)).map(seeded).collect();
        for format in ["f16", "bf16"] {
            let numbering = crate::reference::Function::named("div", format).unwrap().numbering();
            let mut parts: Vec<SharedDifferences> = Vec::new();
            for some in differences.chunks(31) {
                let mut shared = SharedDifferences::default();
                some.iter().for_each(|&difference| shared.push(numbering, difference));
                parts.push(shared);
            }
            let [mut singly, mut together] = [(); 2].map(|()| Recorder::new(1 << 32));
            singly.enter_tile(0x3b00_0000..0x3d00_0000);
            together.enter_tile(0x3b00_0000..0x3d00_0000);
            for first in 0x3bfc..0x3c04 {
                for difference in &differences {
                    let placed = Difference { input: u64::from(first) << 16 | difference.input, ..*difference };
                    singly.record_difference(numbering, placed, || difference.input.to_string());
                }
                let mut row = RowRecorder::new(&mut together, numbering, first);
                for shared in &parts {
                    shared.runs().iter().for_each(|run| row.record(shared, run, |own| own.input.to_string()));
                }
                row.flush();
            }
            assert!(singly.finish() == together.finish(), "{format}");
        }
    }
}
