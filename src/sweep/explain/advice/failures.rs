//! What a tally shows of where its failures lie, and which of them a tolerance can pass.
//!
//! Where all rows of a sort were kept, each failure is known. Otherwise the histogram gives the binades of each operand,
//! but not which of them occur together.

use std::collections::{BTreeMap, BTreeSet};

use super::AdviceContext;
use super::patch::{Patch, Zone, most_singled_out};
use super::tolerance::{GreatestError, Group, Limits};
use crate::reference::runs::count;
use crate::reference::{MOST_OPERANDS, Signature};
use crate::sweep::rule::least_max_ulp;
use crate::sweep::{Binade, Class, InputRange, Interval, Mismatch, Quota, Sort, Statistics, StepBucket, Tally};

/// The sets of zones that may explain failures to which no one operand leads, with the narrowest first.
const EXPLANATIONS: [&[Zone]; 5] = {
    use Zone::*;
    [
        &[LargePositive],
        &[LargeNegative],
        &[LargePositive, LargeNegative, Nan],
        &[Small],
        &[LargePositive, LargeNegative, Nan, Small],
    ]
};
/// A sample may miss the failures that are nearest to the ordinary inputs, so its least exponent is scaled by this.
const SAMPLE_MARGIN: f64 = 0.75;
/// Failures at ordinary inputs may be waived where one operand has at most this many values among them.
const FEW_VALUES: usize = 4;
/// That operand's range must have at least this many times as many values.
const RANGE_TO_VALUES: u64 = 4;

/// Failures that are beyond the limits of a tolerance.
#[derive(Clone, Copy)]
pub struct Beyond {
    pub patch: Patch,
    pub cause: Cause,
}

/// What sets some failures apart from the ordinary inputs that pass.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// The operand in this place is not ordinary.
    Extreme(usize),
    /// The operand in this place has one particular value.
    Value(usize),
    /// Nothing does: it is a single ordinary input.
    Unknown,
}

#[derive(Default)]
pub struct Split {
    pub tolerated: Vec<Group>,
    pub beyond: Vec<Beyond>,
    pub rests_on_sample: bool,
}

/// The failures of one sort, of which only some rows were kept.
struct CutSort {
    /// All of them together.
    whole: Group,
    /// The bins of each operand. In the other operands, each is as wide as `whole`.
    bins: [Vec<Group>; MOST_OPERANDS],
    sample: Vec<Group>,
}

/// The failures of one class at finite inputs, or those at the other inputs.
#[derive(Default)]
struct Family {
    inputs: Vec<Group>,
    cut: Vec<CutSort>,
}

pub struct Failures<'a> {
    stats: &'a Statistics,
    signature: Signature,
    range: InputRange,
    /// The key is the class, and whether the inputs are finite.
    families: BTreeMap<(Class, bool), Family>,
}

impl<'a> Failures<'a> {
    pub fn new(tally: &Tally, stats: &'a Statistics, AdviceContext { signature, range, .. }: AdviceContext) -> Self {
        let mut counts: BTreeMap<Sort, u64> = BTreeMap::new();
        for (bin, own) in stats.once_each().filter(|(bin, _)| bin.sort.fails()) {
            *counts.entry(bin.sort).or_default() += own.count;
        }
        let mut kept: BTreeMap<Sort, Vec<Group>> = BTreeMap::new();
        for group in tally.rows.iter().filter(|row| row.verdict.fails()).map(|row| Group::of_row(row, signature)) {
            let Patch { class, finite, .. } = group.patch;
            let sort = Sort { class, waived: false, finite, steps: StepBucket::of(group.size.steps) };
            kept.entry(sort).or_default().push(group);
        }
        let greatest_ulp = tally.max_ulp();
        let mut families: BTreeMap<(Class, bool), Family> = BTreeMap::new();
        for (&sort, &count) in &counts {
            let family = families.entry((sort.class, sort.finite)).or_default();
            let rows = kept.remove(&sort).unwrap_or_default();
            if rows.len() as u64 == count {
                family.inputs.extend(rows);
                continue;
            }
            // The worst rows of a class are kept by their steps, and among equal steps by their error in ULP.
            let rivals = counts.iter().filter(|(own, _)| own.class == sort.class && own.steps >= sort.steps);
            let ahead: u64 = rivals.filter(|(own, _)| **own != sort).map(|(_, count)| count).sum();
            let has_its_worst =
                ahead < Quota::of(u64::MAX).worst as u64 && *sort.steps.steps().end() <= StepBucket::EXACT;
            let worst_kept = rows.iter().map(|row| row.size.max_ulp).reduce(f64::max).filter(|_| has_its_worst);
            let max_ulp = |steps: i64| match worst_kept {
                Some(ulp) if steps == 1 => ulp,
                Some(ulp) => ulp.max(steps as f64),
                // Just above a power of two, a step is two ULP of a true value below it.
                None => greatest_ulp.min(2.0 * steps as f64 + 0.5).max(steps as f64),
            };
            family.cut.extend(CutSort::new(stats, sort, signature, max_ulp, rows));
        }
        Self { stats, signature, range: range.cloned().unwrap_or_default(), families }
    }

    /// How many failures are more than so many steps off, or have no distance. Wrong signs of zero are not counted.
    pub fn count_beyond(&self, steps: i64) -> u64 {
        let is_beyond = |class: Class, most: i64| match class {
            Class::Ulp | Class::Flush => most > steps,
            Class::Sign => most > 0,
            _ => true,
        };
        let bins =
            self.stats.once_each().filter(|(bin, own)| bin.sort.fails() && is_beyond(bin.sort.class, own.max_steps));
        bins.map(|(_, own)| own.count).sum()
    }

    pub fn has_waived_signs(&self) -> bool {
        self.stats.once_each().any(|(bin, _)| bin.sort.waived && bin.sort.class == Class::Sign)
    }

    /// The failures of the class `flush`, which [`Failures::split`] leaves out.
    pub fn flushes(&self) -> impl Iterator<Item = Group> {
        let families = self.families.iter().filter(|((class, _), _)| *class == Class::Flush);
        families.flat_map(|(_, own)| own.inputs.iter().copied().chain(own.cut.iter().map(|sort| sort.whole)))
    }

    /// It is `None` if many failures beyond the limits may be at ordinary inputs.
    pub fn split(&self, limits: Limits) -> Option<Split> {
        let mut split = Split::default();
        for (_, family) in self.families.iter().filter(|((class, _), _)| *class != Class::Flush) {
            let slabs = self.split_cut(&family.cut, limits, &mut split)?;
            let (tolerated, mut beyond): (Vec<Group>, _) = family.inputs.iter().partition(|own| limits.allow(own.size));
            split.tolerated.extend(tolerated);
            beyond.retain(|own| !slabs.iter().any(|slab| slab.patch.holds(&own.patch, self.signature)));
            split.beyond.extend(slabs);
            split.beyond.extend(self.with_causes(&beyond));
        }
        Some(split)
    }

    /// Adds the bins that are within the limits to `split`, and gives patches that hold all other failures.
    fn split_cut(&self, sorts: &[CutSort], limits: Limits, split: &mut Split) -> Option<Vec<Beyond>> {
        let signature = self.signature;
        let (mild, grave): (Vec<&CutSort>, Vec<&CutSort>) = sorts.iter().partition(|own| limits.allow(own.whole.size));
        split.tolerated.extend(mild.iter().flat_map(|sort| &sort.bins[0]));
        let Some(hull) = grave.iter().map(|sort| sort.whole.patch).reduce(|all, next| all.with(next, signature)) else {
            return Some(Vec::new());
        };
        let bins = |operand: usize| grave.iter().flat_map(move |sort| &sort.bins[operand]);
        let slab = |operand: usize, bin: &Group| Beyond {
            patch: hull.narrowed(operand, &bin.patch),
            cause: Cause::Extreme(operand),
        };

        let beyond = |operand: usize| bins(operand).filter(move |bin| !limits.allow(bin.size));
        if let Some(cause) = self.sole_cause(beyond) {
            split.tolerated.extend(bins(cause).filter(|bin| limits.allow(bin.size)));
            return Some(beyond(cause).map(|bin| slab(cause, bin)).collect());
        }

        let sample: Vec<Group> = grave.iter().flat_map(|sort| &sort.sample).copied().collect();
        if let Some(FewValues { operand, values }) = self.few_values(&sample).filter(|_| hull.finite) {
            let spans = || bins(operand).filter_map(|bin| bin.patch.spans[operand]);
            if spans().all(|span| values.contains(&span.low) && values.contains(&span.high)) {
                split.rests_on_sample |= spans().any(|span| span.low != span.high);
                let at_value = |&bits: &u64| {
                    let mut patch = hull;
                    patch.spans[operand] = Some(Interval::point(bits));
                    Beyond { patch, cause: Cause::Value(operand) }
                };
                return Some(values.iter().map(at_value).collect());
            }
        }

        // Each failure then needs some operand that is extreme enough. At inputs that are not finite, that is certain.
        let (zones, least) = if hull.finite {
            let zones = self.explanation(&sample)?;
            let least = sample.iter().filter_map(|own| self.most_extreme(own, zones)).map(|own| own.extremity).min()?;
            split.rests_on_sample = true;
            (zones, (f64::from(least) * SAMPLE_MARGIN) as i32)
        } else {
            (EXPLANATIONS[EXPLANATIONS.len() - 1], NOT_FINITE)
        };
        let slabs = self.operands().flat_map(|operand| {
            let is_extreme = move |binade| {
                zones.contains(&Zone::of_operand(signature, operand, binade)) && extremity(binade) >= least
            };
            let extreme = bins(operand).filter(move |bin| bin.patch.binade(operand, signature).is_some_and(is_extreme));
            extreme.map(move |bin| slab(operand, bin))
        });
        Some(slabs.collect())
    }

    /// Finds the cause of each of these single inputs.
    fn with_causes(&self, inputs: &[Group]) -> Vec<Beyond> {
        let sole = self.sole_cause(|_| inputs.iter());
        let finite_zones = self.explanation(inputs).filter(|_| inputs.iter().all(|own| own.patch.finite));
        let zones = finite_zones.unwrap_or(EXPLANATIONS[EXPLANATIONS.len() - 1]);
        let extreme = |own: &Group| sole.or_else(|| Some(self.most_extreme(own, zones)?.operand)).map(Cause::Extreme);
        let has_ordinary = inputs.iter().any(|own| extreme(own).is_none());
        let value = self.few_values(inputs).filter(|_| has_ordinary).map(|few| Cause::Value(few.operand));
        let cause = |own: &Group| value.or_else(|| extreme(own)).unwrap_or(Cause::Unknown);
        inputs.iter().map(|own| Beyond { patch: own.patch, cause: cause(own) }).collect()
    }

    /// The operand that has the fewest values among these single inputs, if those are few and its range has many more.
    fn few_values(&self, inputs: &[Group]) -> Option<FewValues> {
        let of_operand = |operand: usize| {
            let values: BTreeSet<u64> = inputs.iter().filter_map(|own| Some(own.patch.spans[operand]?.low)).collect();
            let in_range = count(&self.range.runs(self.signature, operand));
            let are_few = values.len() <= most_singled_out(in_range, FEW_VALUES)
                && values.len() as u64 * RANGE_TO_VALUES <= in_range;
            are_few.then_some(FewValues { operand, values })
        };
        self.operands().filter_map(of_operand).min_by_key(|few| few.values.len())
    }

    /// An operand that is never ordinary in its groups. One that is never finite is preferred, and then the one that
    /// has the fewest binades.
    fn sole_cause<'g, I: Iterator<Item = &'g Group>>(&self, groups_of: impl Fn(usize) -> I) -> Option<usize> {
        let rank = |operand: usize| {
            let unusual = |own: &Group| {
                let binade = own.patch.binade(operand, self.signature);
                binade.filter(|&own| Zone::of_operand(self.signature, operand, own) != Zone::Ordinary)
            };
            let binades: BTreeSet<Binade> = groups_of(operand).map(unusual).collect::<Option<_>>()?;
            Some((binades.iter().any(|binade| binade.is_finite()), binades.len(), operand))
        };
        self.operands().filter_map(rank).min().map(|(.., operand)| operand)
    }

    /// The narrowest set of zones in which each of these inputs has an operand.
    fn explanation(&self, inputs: &[Group]) -> Option<&'static [Zone]> {
        EXPLANATIONS.into_iter().find(|zones| inputs.iter().all(|own| self.most_extreme(own, zones).is_some()))
    }

    fn most_extreme(&self, input: &Group, zones: &[Zone]) -> Option<Extreme> {
        let extreme = |operand: usize| {
            let binade = input.patch.binade(operand, self.signature)?;
            zones
                .contains(&Zone::of_operand(self.signature, operand, binade))
                .then(|| Extreme { extremity: extremity(binade), operand })
        };
        self.operands().filter_map(extreme).max()
    }

    fn operands(&self) -> std::ops::Range<usize> {
        0..self.signature.arity as usize
    }
}

struct FewValues {
    operand: usize,
    values: BTreeSet<u64>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Extreme {
    extremity: i32,
    operand: usize,
}

/// The extremity of a zero, which stays above that of any exponent when [`SAMPLE_MARGIN`] scales it.
const ZERO: i32 = 2000;
const NOT_FINITE: i32 = ZERO + 1;

/// How many binades lie between this one and 1.
fn extremity(binade: Binade) -> i32 {
    binade.exponent().map_or(if binade.is_finite() { ZERO } else { NOT_FINITE }, i32::abs)
}

impl Group {
    fn of_row(row: &Mismatch, signature: Signature) -> Self {
        let Signature { result, arity, .. } = signature;
        let verdict = row.verdict;
        let class = verdict.class;
        let finite = !signature.any(&row.operands, |format, bits| !format.decode(bits).is_finite());
        let spans = std::array::from_fn(|at| (at < arity as usize).then(|| Interval::point(row.operands[at])));
        let [got, want] = [row.got, row.want].map(|bits| result.decode(bits));
        let max_ulp = least_max_ulp(verdict.ulp, verdict.steps, verdict.ulp == result.ulps(got, want));
        let size = GreatestError { class, steps: verdict.steps, distance: (got - want).abs(), max_ulp };
        Self { patch: Patch { class, finite, spans }, size }
    }
}

impl CutSort {
    /// `max_ulp` bounds the error of a failure of this sort that is so many steps off.
    fn new(
        stats: &Statistics,
        sort: Sort,
        signature: Signature,
        max_ulp: impl Fn(i64) -> f64,
        sample: Vec<Group>,
    ) -> Option<Self> {
        let Sort { class, finite, .. } = sort;
        let mut bins: [Vec<Group>; MOST_OPERANDS] = Default::default();
        for (bin, &own) in stats.histogram.iter().filter(|(bin, _)| bin.sort == sort) {
            let operand = usize::from(bin.operand);
            let spans = std::array::from_fn(|at| (at == operand).then(|| Interval::of_bin(own, signature.format(at))));
            let size =
                GreatestError { class, steps: own.max_steps, distance: own.max_abs, max_ulp: max_ulp(own.max_steps) };
            bins[operand].push(Group { patch: Patch { class, finite, spans }, size });
        }
        let hull = |operand: usize| {
            let patches = bins[operand].iter().map(|bin| bin.patch);
            patches.reduce(|all, next| all.with(next, signature))?.spans[operand]
        };
        let steps = bins[0].iter().map(|bin| bin.size.steps).max()?;
        let distance = bins[0].iter().map(|bin| bin.size.distance).fold(0.0, f64::max);
        let size = GreatestError { class, steps, distance, max_ulp: max_ulp(steps) };
        let whole = Group { patch: Patch { class, finite, spans: std::array::from_fn(hull) }, size };
        for (operand, bins) in bins.iter_mut().enumerate() {
            bins.iter_mut().for_each(|bin| bin.patch = whole.patch.narrowed(operand, &bin.patch));
        }
        Some(Self { whole, bins, sample })
    }
}
