//! Decides whether a subject's frequencies could have come by chance.
//!
//! ```text
//! a group of n results, whose mean chance is p, has a share q or one further off    exp(-n * KL(q, p)), by Hoeffding
//! the same, if up to 4 results at a time share their random bits                    the fourth root of that, by Janson
//! a group fails below                                                               exp(-30)
//! fewer than 16,384 groups, in two directions                                       under 4e-9 for a sweep
//! ```

use std::ops::Range;

use super::frequencies::{
    ByKind, CHANCE_UNIT, Choices, FRACTION_GROUPS, Frequencies, GROUPS_IN_BINADE, add_each, binade_start, distance_of,
};
use super::neighbours::Side;
use crate::float::power_of_two;
use crate::names::grouped;
use crate::sweep::Rule;

/// A group fails if its surprise, which is `n * KL(q, p)`, is above this.
const MOST_SURPRISE: f64 = 4.0 * 30.0;
/// With fewer random bits allowed, a chance could be off by more than 4%, and ordinary faults would pass.
const FEWEST_SUGGESTED_BITS: u32 = 5;
const ANY_DISTANCE: [f64; 2] = [0.0, 0.5];

/// A group of results that were rounded away from zero too often or too seldom.
#[derive(Clone, Debug)]
pub struct Bias {
    /// Which results they are, and how many.
    pub group: String,
    /// How many were rounded away from zero.
    pub got: u64,
    /// How many should have been, on average.
    pub want: u64,
}

/// The verdict on how often each neighbour came.
#[derive(Clone, Debug, Default)]
pub struct FrequencyVerdict {
    /// The worst group that fails among the fractions, among the binades and among the places, and then whether a second
    /// call repeated the first.
    pub checks: [Option<Bias>; Self::CHECKS],
    /// The fault that explains the failures, if one does.
    pub cause: Option<String>,
    /// Whether so few results had a choice that even rounding to nearest or toward zero would have passed.
    pub proves_nothing: bool,
}

impl FrequencyVerdict {
    pub const CHECKS: usize = 4;
    pub const WHY_NOTHING_IS_PROVED: &str = "too few inputs lie between two results to tell how often each is chosen";

    pub(super) fn of(frequencies: &Frequencies, rule: Rule, is_repeated: bool) -> Self {
        let bits = rule.random_bits.unwrap_or(Rule::DEFAULT_RANDOM_BITS);
        let families = [by_fraction(frequencies), by_binade(frequencies), by_place(frequencies)];
        let [fraction, binade, place] = families.each_ref().map(|groups| worst(groups, bits));
        let same = "calls that gave other choices than the first call on the same inputs";
        let checks = [fraction, binade, place, is_repeated.then(|| Bias { group: same.into(), got: 0, want: 1 })];

        let all = total(&frequencies.fractions);
        let [lower, upper] = [Side::Lower, Side::Upper].map(|side| of_side(&all, side)[0]);
        let passes_with = |bits: &u32| families.iter().all(|groups| worst(groups, *bits).is_none());
        // Too few random bits show most plainly by the fraction. A fault that shows more plainly elsewhere has another cause.
        let is_of_fractions = |bits: &u32| worst(&families[0], bits + 1).is_some();
        let cause = match () {
            _ if checks.iter().all(Option::is_none) => None,
            _ if lower.away + upper.away == 0 && upper.count > 0 => Some("it always rounds toward zero".into()),
            _ if is_repeated => Some("it is not random, or it takes the same seed in every call".into()),
            _ => (FEWEST_SUGGESTED_BITS..bits).rev().find(passes_with).filter(is_of_fractions).map(|bits| {
                format!("it has few random bits, or rounds a step on the way; it would pass with --random-bits {bits}")
            }),
        };
        let never_far = [Choices { away: 0, ..lower }, Choices { away: upper.count, ..upper }];
        let proves_nothing = never_far.into_iter().all(|choices| surprise(choices, bits) <= MOST_SURPRISE);
        Self { checks, cause, proves_nothing }
    }

    pub fn biases(&self) -> impl Iterator<Item = &Bias> {
        self.checks.iter().flatten()
    }

    /// A line for each failure, and one for their cause or for the lack of proof.
    pub fn describe(&self) -> impl Iterator<Item = String> {
        let line =
            |Bias { group, got, want }: &Bias| format!("{group}: got {}, want {}", grouped(*got), grouped(*want));
        let doubt = self.proves_nothing.then(|| Self::WHY_NOTHING_IS_PROVED.into());
        self.biases().map(line).chain(self.cause.clone().or(doubt))
    }
}

struct Group {
    /// What was counted, and among how many of which values.
    name: String,
    choices: Choices,
}

fn total(parts: &[ByKind]) -> ByKind {
    let mut total = ByKind::default();
    parts.iter().for_each(|part| add_each(&mut total, part));
    total
}

/// All the choices on one side, and then those of even and of odd neighbours.
fn of_side(choices: &ByKind, side: Side) -> [Choices; 3] {
    let [even, odd] = choices.as_chunks().0[side as usize];
    let mut both = even;
    both.add(odd);
    [both, even, odd]
}

/// The groups among some choices. Their values are `which`, and lie from `near` to `far` steps from the nearer neighbour.
fn groups(choices: &ByKind, which: &str, [near, far]: [f64; 2]) -> Vec<Group> {
    let fraction = |low: f64, high: f64| format!("whose discarded fraction is from {} to {}", low as f32, high as f32);
    let mut groups = Vec::new();
    for side in Side::ALL {
        let (counted, place) = match side {
            Side::Lower => ("roundings away from zero", fraction(near, far)),
            Side::Upper => ("roundings away from zero", fraction(1.0 - far, 1.0 - near)),
            Side::NearlyExact => ("moves to a neighbour", format!("that are within {} steps of a result", far as f32)),
        };
        let parts = of_side(choices, side).into_iter().zip(["", ", at even patterns", ", at odd patterns"]);
        for (choices, parity) in parts.filter(|(choices, _)| choices.count > 0) {
            let name = format!("{counted} among {} values {which}{place}{parity}", grouped(choices.count));
            groups.push(Group { name, choices });
        }
    }
    groups
}

/// Each group of fractions, and then all that lie within each power of two of a neighbour.
fn by_fraction(frequencies: &Frequencies) -> Vec<Group> {
    let singles = (0..FRACTION_GROUPS).map(|group| group..group + 1);
    let ends = (GROUPS_IN_BINADE..=FRACTION_GROUPS).step_by(GROUPS_IN_BINADE).map(|end| 0..end);
    let of_range = |range: Range<usize>| {
        groups(&total(&frequencies.fractions[range.clone()]), "", [range.start, range.end].map(distance_of))
    };
    singles.chain(ends).flat_map(of_range).collect()
}

fn by_binade(frequencies: &Frequencies) -> Vec<Group> {
    let of_binade = |(group, choices)| {
        let start = binade_start(group);
        groups(choices, &format!("from {start:.3e} to {:.3e} ", 2.0 * start), ANY_DISTANCE)
    };
    frequencies.binades.iter().enumerate().flat_map(of_binade).collect()
}

fn by_place(frequencies: &Frequencies) -> Vec<Group> {
    let named = frequencies.places.iter().filter(|(place, _)| !place.is_empty());
    named.flat_map(|(place, choices)| groups(choices, &format!("in {place} "), ANY_DISTANCE)).collect()
}

fn worst(groups: &[Group], random_bits: u32) -> Option<Bias> {
    let surprise = |group: &Group| surprise(group.choices, random_bits);
    let worst = groups.iter().max_by(|x, y| surprise(x).total_cmp(&surprise(y)));
    let Group { name, choices } = worst.filter(|group| surprise(group) > MOST_SURPRISE)?;
    let expected = (choices.away as f64).clamp(choices.least as f64 * CHANCE_UNIT, choices.most as f64 * CHANCE_UNIT);
    Some(Bias { group: name.clone(), got: choices.away, want: expected.round() as u64 })
}

/// The negated logarithm of a bound on the chance of so many or so few roundings away from zero.
fn surprise(choices: Choices, random_bits: u32) -> f64 {
    if choices.count == 0 {
        return 0.0;
    }
    let count = choices.count as f64;
    let slack = power_of_two(-(random_bits as i32));
    let share = choices.away as f64 / count;
    let [least, most] = [choices.least, choices.most].map(|sum| sum as f64 * CHANCE_UNIT / count);
    let chance = share.clamp(least - slack, most + slack);
    let term = |share: f64, chance: f64| if share == 0.0 { 0.0 } else { share * (share / chance).ln() };
    count * (term(share, chance) + term(1.0 - share, 1.0 - chance))
}
