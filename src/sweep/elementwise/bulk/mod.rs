//! Judges differences in vectors, for subjects that differ on billions of inputs.
//!
//! This is a fast path. `Places::judge` defines the tally, and `tests.rs` holds this equal to it. A lane that the
//! vectors cannot decide, or that has too few others beside it, is left to that judge.
//!
//! A *group* is [`LANES`] aligned inputs, one in each lane. A *stretch* is the lanes of a group whose operands share
//! their binades, and so their bins of the histogram. Most groups are one stretch.
//!
//! | file | its plain form |
//! | --- | --- |
//! | `comparison` | `Rule::classify`, and `--max-ulp` |
//! | `flushing` | `--ftz` |
//! | `computed` | `--compute-type` |
//! | `plane` | `Judge::verdict`, and the waivers |
//! | this one, and `entry` | `Places::judge` |
//! | `shortlist` | the rows that a `Recorder` keeps |

mod comparison;
pub(super) mod computed;
mod decoded;
mod entry;
mod flushing;
pub(super) mod mask;
mod plane;
mod reference;
#[cfg(test)]
mod tests;

use entry::Entry;
use flushing::Flushing;
use mask::{Mask, lanes_where, vectorised};
use plane::Plane;
use reference::{Inputs, Origin, Reference};

use crate::float::Bits;
use crate::hash::mix;
use crate::reference::simd::LANES;
use crate::reference::{ComputedGroups, Function, Level};
use crate::sweep::elementwise::chunk::Marks;
use crate::sweep::tally::recorder::{Totals, digest_term, failing_term, fingerprint};
use crate::sweep::tally::shortlist::Shortlists;
use crate::sweep::{Binade, Corner, Judge, Recorder};

/// With fewer suspects than this in a stretch, the judge alone is quicker.
const DENSE: u64 = 5;

/// The results for consecutive inputs, all of which were written.
pub struct Written<'a, Cells: ?Sized> {
    /// The first input.
    pub first: u64,
    pub got: &'a Cells,
    /// The results of the subject's second plane, if it has one.
    pub second: Option<&'a Cells>,
    pub want: &'a Cells,
}

/// The part of some results that is one group.
type Group<'a, Cell> = Written<'a, [Cell; LANES]>;

/// One thread's room for judging in vectors.
pub struct Bulk<'a> {
    judge: &'a Judge,
    reference: Reference,
    planes: [Plane<'a>; 2],
    /// It is there only under `--ftz`.
    flushing: Option<Flushing>,
    /// It is there only under `--compute-type`.
    pub computed: Option<ComputedGroups>,
    pub shortlists: Shortlists,
}

impl<'a> Bulk<'a> {
    /// `is_exact` tells whether the reference's results will be the correctly rounded ones.
    pub fn new(judge: &'a Judge, level: Level, is_exact: bool, shortlists: Shortlists) -> Self {
        let origin = match () {
            _ if judge.rule.against_subject => Origin::Want,
            _ if is_exact => Origin::NearWant,
            _ => Origin::Truth,
        };
        Self {
            judge,
            reference: Reference::new(level, judge.function, origin),
            planes: [Plane::new(judge), Plane::new(judge)],
            flushing: judge.rule.ftz.then(|| Flushing::new(level, judge.function, judge.rule)),
            computed: judge.computation().map(|computation| ComputedGroups::new(computation, level)),
            shortlists,
        }
    }

    /// Judges as many of the marked inputs as it can, and clears their marks.
    pub fn judge<Cell: Bits>(&mut self, recorder: &mut Recorder, results: &Written<[Cell]>, marks: &mut Marks) {
        let is_dense = |words: &[u64; 2]| Mask::from_words(*words).count() >= DENSE;
        let words = marks.0.as_chunks_mut().0;
        if !results.first.is_multiple_of(LANES as u64) || !words.iter().any(is_dense) {
            return;
        }
        for (words, start) in words.iter_mut().zip((0..).step_by(LANES)).filter(|(words, _)| is_dense(words)) {
            let mut padded = [None; 3];
            let [for_got, for_second, for_want] = &mut padded;
            let group = Group {
                first: results.first + start as u64,
                got: whole_group(&results.got[start..], for_got),
                second: results.second.map(|cells| whole_group(&cells[start..], for_second)),
                want: whole_group(&results.want[start..], for_want),
            };
            *words = self.group(recorder, &group, Mask::from_words(*words)).words();
        }
    }

    /// Returns the suspects that it has left to the judge.
    fn group<Cell: Bits>(&mut self, recorder: &mut Recorder, group: &Group<Cell>, mut suspects: Mask) -> Mask {
        let level = self.reference.level;
        let format = self.judge.function.to;
        let nan_bits = self.judge.rule.nan_bits;
        self.reference.enter(Inputs::From(group.first));
        self.reference.want.read(level, format, nan_bits, group.want);
        for (plane, cells) in self.planes.iter_mut().zip(std::iter::once(group.got).chain(group.second)) {
            plane.comparison.got.read(level, format, nan_bits, cells);
        }

        let mut left = Mask::NONE;
        if (format.bits as usize) < 8 * size_of::<Cell>() {
            // A cell that has stray bits above its result is no pattern of the format.
            let second = group.second.unwrap_or(group.got);
            let greatest = |lane: usize| group.got[lane].max(second[lane]).max(group.want[lane]);
            let limit = Cell::truncate(format.patterns());
            left = suspects.take(vectorised!(level, lanes_where!(|lane| greatest(lane) >= limit)));
        }
        while suspects.any() {
            let stretch = suspects.take(first_stretch(self.judge.function, group.first, suspects));
            left |= if stretch.count() < DENSE { stretch } else { self.stretch(recorder, group, stretch) };
        }
        left
    }

    /// Returns the lanes that it has left to the judge.
    fn stretch<Cell: Bits>(&mut self, recorder: &mut Recorder, group: &Group<Cell>, lanes: Mask) -> Mask {
        let Self { reference, planes: [first, second], flushing, computed, .. } = self;
        let level = reference.level;
        let mut unsure = first.judge(reference, flushing.as_mut(), computed.as_mut(), lanes);

        // Planes that agree count as one, so the second is judged only where they do not.
        let mut uneven = Mask::NONE;
        if group.second.is_some() {
            let [first, second] = [&first.comparison.got.bits, &second.comparison.got.bits];
            uneven = lanes & vectorised!(level, lanes_where!(|lane| first[lane] != second[lane]));
        }
        if uneven.any() {
            unsure |= second.judge(reference, flushing.as_mut(), computed.as_mut(), uneven);
        }
        let first_wrong = first.comparison.differing & !unsure;
        let second_wrong = second.comparison.differing & uneven & !unsure;
        let differing = first_wrong | second_wrong;
        if !differing.any() {
            return unsure;
        }
        let both_wrong = first_wrong & second_wrong;
        let mut second_worst = second_wrong & !first_wrong;
        if both_wrong.any() {
            second_worst |= vectorised!(level, second.worse_than(first, reference, both_wrong));
        }
        let first_worst = differing & !second_worst;

        let failing = first_worst & first.failing() | second_worst & second.failing();
        let totals = Totals {
            differing: differing.count(),
            failing: failing.count(),
            uneven: (differing & uneven).count(),
            digest: self.digest(group.first, first_wrong, second_wrong),
            failing_digest: match failing.any() {
                true => vectorised!(level, failing.sum(|lane| failing_term(group.first + lane as u64))),
                false => 0,
            },
        };
        recorder.record_totals(totals, Corner::of(self.judge.function.numbering(), group.first));

        let max_ulp = self.shortlists.max_ulp();
        let shares = [(first_worst, group.got), (second_worst, group.second.unwrap_or(group.got))];
        for ((plane, place), (lanes, cells)) in self.planes.iter().zip(0..).zip(shares) {
            if lanes.any() {
                let Self { reference, shortlists, .. } = self;
                let first = group.first;
                let mut entry = Entry { reference, plane, place, cells, first, lanes, uneven, both_wrong, max_ulp };
                vectorised!(level, entry.record(recorder, shortlists));
            }
        }
        self.shortlists.prune_if_due();
        unsure
    }

    /// What a group adds to its tile's digest, given the lanes in which each plane is wrong.
    fn digest(&self, first: u64, first_wrong: Mask, second_wrong: Mask) -> u64 {
        let level = self.reference.level;
        let want = &self.reference.want.bits;
        let result = |place: usize, lane: usize| {
            fingerprint(place, self.planes[place].comparison.got.bits[lane].into(), want[lane].into())
        };
        let term = |lane: usize, results: u64| digest_term(first + lane as u64, results);
        if !second_wrong.any() {
            return vectorised!(level, first_wrong.sum(|lane| term(lane, result(0, lane))));
        }
        vectorised!(level, {
            let mut results = [0; LANES];
            first_wrong.visit_all(|lane, kept| results[lane] = result(0, lane) & kept);
            second_wrong.visit_all(|lane, kept| {
                results[lane] = (mix(results[lane]) ^ result(1, lane)) & kept | results[lane] & !kept;
            });
            (first_wrong | second_wrong).sum(|lane| term(lane, results[lane]))
        })
    }
}

/// The first group of `cells`. If they are too few, they are padded in `room`.
fn whole_group<'a, Cell: Bits>(cells: &'a [Cell], room: &'a mut Option<[Cell; LANES]>) -> &'a [Cell; LANES] {
    cells.first_chunk().unwrap_or_else(|| {
        let padded = room.insert([Cell::default(); LANES]);
        padded[..cells.len()].copy_from_slice(cells);
        padded
    })
}

/// The stretch that holds the first of `lanes`, from that lane on.
///
/// Only the last operand changes within a group, and its bits rise. So if two lanes share a binade, all between do.
fn first_stretch(function: Function, first: u64, lanes: Mask) -> Mask {
    let numbering = function.numbering();
    let last = numbering.signature.last();
    let least = numbering.codes(first)[last];
    let bits = |lane: usize| numbering.operand_with_code(last, least + lane as u64 * numbering.code_stride(first));
    let binade = |lane: usize| Binade::of(numbering.last_format(), bits(lane));
    let own = binade(lanes.first());
    if own == binade(lanes.last()) {
        return lanes;
    }
    let end = lanes.lanes().find(|&lane| binade(lane) != own).unwrap_or(LANES);
    Mask::span(lanes.first()..end)
}
