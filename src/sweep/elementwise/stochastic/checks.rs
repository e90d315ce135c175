//! Decides whether a subject's frequencies could have come by chance.
//!
//! ```text
//! a group of n results, whose mean chance is p, has a share q or one further off    exp(-n * KL(q, p)), by Hoeffding
//! the same, if up to 4 results at a time share their random bits                    the fourth root of that, by Janson
//! a group fails below                                                               exp(-28)
//! fewer than 4,096 groups, in two directions                                        under 6e-9 for a sweep
//! ```

use super::frequencies::{
    CHANCE_UNIT, Choices, Frequencies, GROUPS_IN_BINADE, GROUPS_IN_HALF, binade_start, distance_of,
};
use crate::float::power_of_two;
use crate::names::grouped;
use crate::sweep::Rule;

/// A group fails if its surprise, which is `n * KL(q, p)`, is above this.
const MOST_SURPRISE: f64 = 4.0 * 28.0;
const HALVES: [&str; 2] = ["below 1/2", "from 1/2 up"];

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

        let [lower, upper] =
            [0, 1].map(|half| Choices::total(&frequencies.fractions[half * GROUPS_IN_HALF..][..GROUPS_IN_HALF]));
        let passes_with = |bits: &u32| families.iter().all(|groups| worst(groups, *bits).is_none());
        let cause = match () {
            _ if checks.iter().all(Option::is_none) => None,
            _ if lower.away + upper.away == 0 => Some("it always rounds toward zero".into()),
            _ if is_repeated => Some("it is not random, or it takes the same seed in every call".into()),
            _ => (*Rule::RANDOM_BITS.start()..bits).rev().find(passes_with).map(|bits| {
                format!(
                    "its chances are slightly off, as with few random bits; it would pass with --random-bits {bits}"
                )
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
    name: String,
    choices: Choices,
}

/// Each group of fractions, and then all that lie within each power of two of a neighbour.
fn by_fraction(frequencies: &Frequencies) -> Vec<Group> {
    let singles = (0..GROUPS_IN_HALF).map(|group| group..group + 1);
    let ends = (GROUPS_IN_BINADE..=GROUPS_IN_HALF).step_by(GROUPS_IN_BINADE).map(|end| 0..end);
    let mut groups = Vec::new();
    for range in singles.chain(ends) {
        let [near, far] = [range.start, range.end].map(distance_of);
        for (half, [low, high]) in
            frequencies.fractions.chunks(GROUPS_IN_HALF).zip([[near, far], [1.0 - far, 1.0 - near]])
        {
            let name = format!("whose discarded fraction is from {} to {}", low as f32, high as f32);
            groups.push(Group { name, choices: Choices::total(&half[range.clone()]) });
        }
    }
    groups
}

fn by_binade(frequencies: &Frequencies) -> Vec<Group> {
    let group = |(group, &choices): (usize, &Choices)| {
        let start = binade_start(group);
        let name = format!("from {start:.3e} to {:.3e} whose discarded fraction is {}", 2.0 * start, HALVES[group % 2]);
        Group { name, choices }
    };
    frequencies.binades.iter().enumerate().filter(|(_, choices)| choices.count > 0).map(group).collect()
}

fn by_place(frequencies: &Frequencies) -> Vec<Group> {
    let mut groups = Vec::new();
    for (place, halves) in frequencies.places.iter().filter(|(place, _)| !place.is_empty()) {
        let name = |half: &str| format!("in {place} whose discarded fraction is {half}");
        groups.extend(HALVES.into_iter().zip(halves).map(|(half, &choices)| Group { name: name(half), choices }));
    }
    groups
}

fn worst(groups: &[Group], random_bits: u32) -> Option<Bias> {
    let surprise = |group: &Group| surprise(group.choices, random_bits);
    let worst = groups.iter().max_by(|x, y| surprise(x).total_cmp(&surprise(y)));
    let Group { name, choices } = worst.filter(|group| surprise(group) > MOST_SURPRISE)?;
    let expected = (choices.away as f64).clamp(choices.least as f64 * CHANCE_UNIT, choices.most as f64 * CHANCE_UNIT);
    let group = format!("roundings away from zero among {} values {name}", grouped(choices.count));
    Some(Bias { group, got: choices.away, want: expected.round() as u64 })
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
