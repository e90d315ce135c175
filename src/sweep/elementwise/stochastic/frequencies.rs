//! How often results were rounded away from zero, in groups that should each come out right.

use std::collections::BTreeMap;

use super::neighbours::{Draw, Side};
use crate::float::power_of_two;

/// Chances are summed as integers, in units of this.
pub const CHANCE_UNIT: f64 = power_of_two(-30);

/// The fractions are grouped by their distance from the nearer neighbour, with this many groups in each of its binades.
pub const GROUPS_IN_BINADE: usize = 16;
/// The distances have this many binades below one half. Smaller ones join the last.
const DISTANCE_BINADES: usize = 24;
pub const FRACTION_GROUPS: usize = GROUPS_IN_BINADE * DISTANCE_BINADES;
/// The bits of an f64 above this one hold its binade and its group in that.
const GROUP_SHIFT: u32 = 52 - GROUPS_IN_BINADE.ilog2();
const LEAST_DISTANCE: f64 = power_of_two(-1 - DISTANCE_BINADES as i32);

/// The true values are grouped by their binade, from this exponent to 127.
const LEAST_EXPONENT: i32 = -160;
const BINADES: usize = (128 - LEAST_EXPONENT) as usize;

/// A second call would give the same choices by chance at most once in e to the power of this.
const LEAST_RANDOMNESS: f64 = 128.0;

/// Every group is counted apart for each [`Side`], and for even and odd neighbours. A final rounding to even errs in
/// opposite directions at the two.
pub const KINDS: usize = 2 * Side::ALL.len();
pub type ByKind = [Choices; KINDS];

/// Some results that were each a choice between neighbours.
#[derive(Clone, Copy, Default)]
pub struct Choices {
    pub count: u64,
    /// How many were rounded away from zero.
    pub away: u64,
    /// The bounds on the sum of their chances of that, in [`CHANCE_UNIT`]s.
    pub least: u64,
    pub most: u64,
}

impl Choices {
    #[inline(always)]
    pub fn of(draw: Draw) -> Self {
        // Adding this rounds a number to an integer, and leaves that in the low bits.
        const SHIFTER: f64 = power_of_two(52);
        let kept = if draw.is_choice { u64::from(u32::MAX) } else { 0 };
        let units = |chance: f64| (chance / CHANCE_UNIT + SHIFTER).to_bits() & kept;
        Self {
            count: 1 & kept,
            away: u64::from(draw.is_away) & kept,
            least: units(draw.least_chance),
            most: units(draw.most_chance),
        }
    }

    #[inline(always)]
    pub fn add(&mut self, other: Self) {
        self.count += other.count;
        self.away += other.away;
        self.least += other.least;
        self.most += other.most;
    }
}

/// The place of a draw in a [`ByKind`].
#[inline(always)]
pub fn kind_of(draw: Draw) -> usize {
    2 * draw.side as usize + usize::from(draw.is_odd)
}

#[inline(always)]
pub fn fraction_group(draw: Draw) -> usize {
    let fraction = (draw.least_chance + draw.most_chance) / 2.0;
    let distance = if fraction < 0.5 { fraction } else { 1.0 - fraction };
    let distance = if draw.side == Side::NearlyExact { draw.most_chance } else { distance };
    let group = (distance.to_bits() >> GROUP_SHIFT).saturating_sub(LEAST_DISTANCE.to_bits() >> GROUP_SHIFT);
    (group as usize).min(FRACTION_GROUPS - 1)
}

/// The distance from the nearer neighbour at which a group of [`fraction_group`] begins.
pub fn distance_of(group: usize) -> f64 {
    if group == 0 { 0.0 } else { f64::from_bits(LEAST_DISTANCE.to_bits() + ((group as u64) << GROUP_SHIFT)) }
}

/// Each binade of each sign is a group.
#[inline(always)]
pub fn binade_group(value: f64) -> usize {
    let exponent = (value.to_bits() >> 52 & 0x7ff) as i64 - 1023;
    let binade = (exponent - i64::from(LEAST_EXPONENT)).clamp(0, BINADES as i64 - 1) as usize;
    usize::from(value.is_sign_negative()) * BINADES + binade
}

/// The value nearest to zero in a group of [`binade_group`].
pub fn binade_start(group: usize) -> f64 {
    let size = power_of_two((group % BINADES) as i32 + LEAST_EXPONENT);
    if group < BINADES { size } else { -size }
}

/// The choices that were made in one tile.
#[derive(Clone, Copy, Default)]
pub struct TileChoices {
    /// It tells which inputs were rounded away from zero.
    pub digest: u64,
    /// A lower bound on the sum of the chances of the less likely neighbours, in [`CHANCE_UNIT`]s.
    pub randomness: u64,
}

pub struct Frequencies {
    /// One for each [`fraction_group`].
    pub fractions: Vec<ByKind>,
    /// One for each [`binade_group`].
    pub binades: Vec<ByKind>,
    /// One for each lane or layout, by its name.
    pub places: BTreeMap<String, ByKind>,
    pub tiles: BTreeMap<u64, TileChoices>,
}

impl Default for Frequencies {
    fn default() -> Self {
        Self {
            fractions: vec![ByKind::default(); FRACTION_GROUPS],
            binades: vec![ByKind::default(); 2 * BINADES],
            places: BTreeMap::new(),
            tiles: BTreeMap::new(),
        }
    }
}

pub fn add_each(own: &mut [Choices], others: &[Choices]) {
    own.iter_mut().zip(others).for_each(|(own, &other)| own.add(other));
}

impl Frequencies {
    pub fn add(&mut self, other: Self) {
        add_each(self.fractions.as_flattened_mut(), other.fractions.as_flattened());
        add_each(self.binades.as_flattened_mut(), other.binades.as_flattened());
        other.places.iter().for_each(|(name, choices)| self.add_in_place(name, choices));
        self.tiles.extend(other.tiles);
    }

    pub fn add_in_place(&mut self, name: &str, choices: &ByKind) {
        add_each(self.places.entry(name.into()).or_default(), choices);
    }

    /// The tile whose choices are least likely to come twice, unless that could still happen by chance.
    pub fn most_random_tile(&self) -> Option<(u64, TileChoices)> {
        let (&tile, &choices) = self.tiles.iter().max_by_key(|(_, choices)| choices.randomness)?;
        (choices.randomness as f64 * CHANCE_UNIT >= LEAST_RANDOMNESS).then_some((tile, choices))
    }
}
