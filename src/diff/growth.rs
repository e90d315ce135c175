//! Whether the errors of a sweep have grown, which is a regression under `--gate failures`.
//!
//! A known error must not hide the growth of others. So each error is held only to the old ones of its own [`Grade`],
//! and large errors are also counted.

use std::collections::BTreeMap;

use crate::report::{Label, Reference};
use crate::sweep::{Bin, BinCount, Binade, Class, Mismatch, Quota, Rule, StepBucket, Tally};

/// The groups of errors that are compared apart, from the mildest to the gravest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Grade {
    /// It is within the tolerance in steps.
    Tolerated,
    /// It is further off, and passes by `--atol`, `--rtol`, `--ftz` or `--compute-type`.
    Excused,
    Waived,
    Failing,
    /// It is a wrong infinity, waived or not.
    Infinite,
    /// It has no distance, as a wrong NaN has none.
    Unmeasured,
}

const GRADES: usize = Grade::Unmeasured as usize + 1;

impl Grade {
    fn of(rule: Rule, class: Class, waived: bool, steps: i64) -> Self {
        let most_steps = rule.max_ulp.map_or(rule.tolerance.into(), |ulp| ulp.ceil() as i64).max(1);
        match class {
            _ if class > Class::Inf || class == Class::Within && steps < 0 => Self::Unmeasured,
            Class::Inf => Self::Infinite,
            Class::Within if steps <= most_steps => Self::Tolerated,
            Class::Within => Self::Excused,
            _ if waived => Self::Waived,
            _ => Self::Failing,
        }
    }

    fn of_row(rule: Rule, row: &Mismatch) -> Self {
        Self::of(rule, row.verdict.class, row.verdict.waived, row.verdict.steps)
    }
}

/// An error, or the greatest of some errors by each measure.
#[derive(Clone, Copy, Default)]
struct Magnitude {
    steps: i64,
    ulp: f64,
    distance: f64,
}

impl Magnitude {
    /// A measure that is not finite counts as 0.
    fn of_row(label: &Label, row: &Mismatch) -> Self {
        let result = label.signature.filter(|_| row.verdict.class <= Class::Value).map(|signature| signature.result);
        let distance = result.map_or(0.0, |result| (result.decode(row.got) - result.decode(row.want)).abs());
        let finite = |value: f64| if value.is_finite() { value } else { 0.0 };
        Self { steps: row.verdict.steps, ulp: finite(row.verdict.ulp), distance: finite(distance) }
    }

    fn of_bin(own: &BinCount) -> Self {
        Self { steps: own.max_steps, ulp: 0.0, distance: own.max_abs }
    }

    fn max(self, other: Self) -> Self {
        Self {
            steps: self.steps.max(other.steps),
            ulp: self.ulp.max(other.ulp),
            distance: self.distance.max(other.distance),
        }
    }

    fn exceeds(self, most: Self) -> bool {
        self.steps > most.steps || self.ulp > most.ulp || self.distance > most.distance
    }
}

/// The inputs that have one operand in one binade, and that are all finite or all not.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    operand: u8,
    binade: Binade,
    finite: bool,
}

/// One bin of a histogram.
struct Errors<'a> {
    grade: Grade,
    steps: StepBucket,
    own: &'a BinCount,
}

/// One run's errors.
struct Side<'a> {
    tally: &'a Tally,
    /// It is `None` for a scenario, and for a report of schema version 1.
    histogram: Option<BTreeMap<Place, Vec<Errors<'a>>>>,
}

impl<'a> Side<'a> {
    fn new(tally: &'a Tally, rule: Rule) -> Self {
        let mut places: BTreeMap<Place, Vec<Errors>> = BTreeMap::new();
        for (&Bin { operand, binade, sort }, own) in tally.stats.iter().flat_map(|stats| &stats.histogram) {
            let grade = Grade::of(rule, sort.class, sort.waived, own.max_steps);
            let place = Place { operand, binade, finite: sort.finite };
            places.entry(place).or_default().push(Errors { grade, steps: sort.steps, own });
        }
        Self { tally, histogram: (tally.stats.is_some() || tally.counts.differing == 0).then_some(places) }
    }

    fn errors(&self) -> impl Iterator<Item = &Errors<'a>> {
        self.places().flat_map(|(_, errors)| errors)
    }

    /// The places of the first operand, which hold each error once.
    fn places(&self) -> impl Iterator<Item = (&Place, &Vec<Errors<'a>>)> {
        self.histogram.iter().flatten().filter(|(place, _)| place.operand == 0)
    }

    fn count_at(&self, place: Place, is_counted: impl Fn(&Errors) -> bool) -> u64 {
        let errors = self.histogram.as_ref().and_then(|places| places.get(&place));
        count(errors.into_iter().flatten().filter(|errors| is_counted(errors)))
    }
}

fn count<'a>(errors: impl Iterator<Item = &'a Errors<'a>>) -> u64 {
    errors.map(|errors| errors.own.count).sum()
}

/// Whether the new run has more errors that have no size, an error above the old ones of its grade, or more large errors.
pub(super) fn has_greater_error(label: &Label, old: &Tally, new: &Tally) -> bool {
    let at_least = |tally: &Tally, least: Class| -> u64 {
        tally.counts.classes().iter().filter(|(class, _)| *class >= least).map(|(_, count)| count).sum()
    };
    if [Class::Inf, Class::Nan, Class::Unwritten].into_iter().any(|least| at_least(new, least) > at_least(old, least)) {
        return true;
    }
    let growth = Growth::new(label, old, new);
    let have_histograms = growth.old.histogram.is_some() && growth.new.histogram.is_some();
    new.rows.iter().any(|row| growth.row_has_grown(row))
        || have_histograms && (growth.has_more_large_errors() || new.truncated() && growth.some_bin_has_grown())
}

struct Growth<'a> {
    label: &'a Label,
    old: Side<'a>,
    new: Side<'a>,
    /// For each grade, the greatest error that is no growth.
    ceilings: [Magnitude; GRADES],
}

impl<'a> Growth<'a> {
    fn new(label: &'a Label, old: &'a Tally, new: &'a Tally) -> Self {
        let [old, new] = [old, new].map(|tally| Side::new(tally, label.rule()));
        let mut ceilings = ceilings(label, &old);
        // Against another subject, version 1 measured ULP from another origin.
        if matches!(label.reference, Reference::Subject(_)) && old.histogram.is_some() != new.histogram.is_some() {
            ceilings.iter_mut().for_each(|ceiling| ceiling.ulp = f64::INFINITY);
        }
        Self { label, old, new, ceilings }
    }

    fn row_has_grown(&self, row: &Mismatch) -> bool {
        let old = self.old.tally;
        let grade = Grade::of_row(self.label.rule(), row);
        let magnitude = Magnitude::of_row(self.label, row);
        let is_large = grade >= Grade::Infinite || magnitude.exceeds(self.ceilings[grade as usize]);
        // The error in ULP is not exact, so it decides only where results changed.
        if !is_large || digest_at(old, row.input) == digest_at(self.new.tally, row.input) {
            return false;
        }
        let exceeds = magnitude.exceeds(self.ceilings[grade as usize]);
        match old.rows.binary_search_by_key(&row.input, |row| row.input).map(|at| &old.rows[at]) {
            Ok(before) if before.verdict.size().gravity < row.verdict.size().gravity => true,
            Ok(before) => exceeds && before.got != row.got && before.verdict.size() <= row.verdict.size(),
            Err(_) if !old.truncated() => true,
            // The old row may have been cut. If the histogram lost a graver error nearby, this may be that one.
            Err(_) => {
                exceeds && !self.places_of(row).is_some_and(|own| own.iter().all(|&at| self.mended(at, grade) > 0))
            }
        }
    }

    /// The place of each operand of a row, unless it is a scenario's.
    fn places_of(&self, row: &Mismatch) -> Option<Vec<Place>> {
        let signature = self.label.signature?;
        let binades = signature.operands().zip(row.operands).map(|(operand, bits)| Binade::of(operand.format, bits));
        let finite = binades.clone().all(Binade::is_finite);
        Some(binades.zip(0..).map(|(binade, operand)| Place { operand, binade, finite }).collect())
    }

    /// How many errors above this grade a place has lost. As many errors of this grade may be what became of them.
    fn mended(&self, place: Place, grade: Grade) -> u64 {
        let graver = |side: &Side| side.count_at(place, |errors| errors.grade > grade);
        if self.new.histogram.is_none() { 0 } else { graver(&self.old).saturating_sub(graver(&self.new)) }
    }

    /// Whether the histogram shows growth among the rows that were cut.
    fn some_bin_has_grown(&self) -> bool {
        let has_grown = |place: Place, grade: Grade| {
            let exceeds =
                |own: &Errors| own.grade == grade && Magnitude::of_bin(own.own).exceeds(self.ceilings[grade as usize]);
            // What became of a wrong NaN could hide a failure that grew, so a failure gets no such allowance.
            let allowed = if grade == Grade::Failing { 0 } else { self.mended(place, grade) };
            let as_grave = |side: &Side| side.count_at(place, |errors| errors.grade >= grade);
            self.new.count_at(place, exceeds) > allowed
                || grade >= Grade::Infinite && as_grave(&self.new) > as_grave(&self.old)
        };
        let mut places = self.new.histogram.iter().flatten();
        places.any(|(&place, errors)| errors.iter().any(|errors| has_grown(place, errors.grade)))
    }

    /// Whether, for some N, more errors exceed 2N steps than exceeded N before. No single known error can hide that.
    fn has_more_large_errors(&self) -> bool {
        let has_size = |errors: &&Errors| errors.grade <= Grade::Failing;
        let has_more_above = |steps: i64| {
            let before = count(self.old.errors().filter(has_size).filter(|errors| errors.own.max_steps > steps));
            let is_large = |errors: &&Errors| *errors.steps.steps().start() > (2 * steps).max(1);
            let now = self.new.places().map(|(&place, errors)| {
                count(errors.iter().filter(has_size).filter(is_large))
                    .saturating_sub(self.mended(place, Grade::Failing))
            });
            now.sum::<u64>() > before
        };
        // The histogram is exact at these distances, which are the ends of its buckets.
        (0..=StepBucket::EXACT).chain((5..32).map(|bits| (1 << bits) - 1)).any(has_more_above)
    }
}

/// For each grade, the greatest error of the old run in that grade or within the tolerance.
fn ceilings(label: &Label, old: &Side) -> [Magnitude; GRADES] {
    let rule = label.rule();
    let tally = old.tally;
    let mut ceilings = [Magnitude::default(); GRADES];
    let of_rows = tally.rows.iter().map(|row| (Grade::of_row(rule, row), Magnitude::of_row(label, row)));
    for (grade, magnitude) in of_rows.chain(old.errors().map(|errors| (errors.grade, Magnitude::of_bin(errors.own)))) {
        ceilings[grade as usize] = ceilings[grade as usize].max(magnitude);
    }

    if tally.truncated() {
        // Rows are kept by their steps, so the greatest error in ULP may be lost. The tolerated errors are small enough
        // for the two orders to agree, but they share their quota with the excused ones.
        let excused = tally.rows.iter().filter(|row| Grade::of_row(rule, row) == Grade::Excused).count();
        let knows_tolerated = excused < Quota::of(label.planned).worst;
        let greatest_ulp = tally.max_ulp();
        ceilings.iter_mut().skip(knows_tolerated.into()).for_each(|ceiling| ceiling.ulp = greatest_ulp);
        if old.histogram.is_none() {
            ceilings.iter_mut().for_each(|ceiling| ceiling.distance = f64::INFINITY);
            ceilings[Grade::Tolerated as usize].steps = if knows_tolerated { ceilings[0].steps } else { i64::MAX };
        }
    }

    // The distance of a result that passes by a relative tolerance tells only how large the result is.
    let tolerated = Magnitude { distance: 0.0, ..ceilings[Grade::Tolerated as usize] };
    ceilings[Grade::Tolerated as usize].distance = f64::INFINITY;
    if rule.rtol.is_some() || rule.compute_type.is_some() {
        ceilings[Grade::Excused as usize].distance = f64::INFINITY;
    }
    ceilings.map(|ceiling| ceiling.max(tolerated))
}

fn digest_at(tally: &Tally, input: u64) -> Option<u64> {
    let tile = tally.tiles.get(tally.tiles.partition_point(|tile| tile.last_input < input))?;
    (tile.first_input <= input).then_some(tile.digest)
}
