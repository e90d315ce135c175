//! The values that one operand of a directed set is drawn from.

use std::ops::Range;

use super::{MODERATE, ORDINARY};
use crate::float::Format;
use crate::hash::mix;
use crate::reference::inputs::runs::{count, holds, nth, within};

/// Each list holds only values that are in range, and none is empty.
pub struct Pool {
    pub format: Format,
    pub all: Vec<Range<u64>>,
    pub moderate: Vec<Range<u64>>,
    pub ordinary: Vec<Range<u64>>,
    /// The format's special values, and the ends of the range.
    pub special: Vec<u64>,
}

impl Pool {
    pub fn new(format: Format, all: &[Range<u64>]) -> Self {
        // Every value of an integer is ordinary. A range that has none of some magnitudes stands in for them.
        let narrowed = |runs: &[Range<u64>], magnitudes| {
            let own = Some(within(runs, format, magnitudes)).filter(|own| format.is_float() && !own.is_empty());
            own.unwrap_or_else(|| runs.to_vec())
        };
        let moderate = narrowed(all, MODERATE);
        let ends = all.iter().flat_map(|run| [run.start, run.end - 1]);
        let mut special: Vec<u64> = format.special_values().into_iter().chain(ends).collect();
        special.retain(|&bits| holds(all, bits));
        special.sort_unstable();
        special.dedup();
        Self { format, all: all.to_vec(), ordinary: narrowed(&moderate, ORDINARY), moderate, special }
    }

    /// A seeded member of `runs`. Half the values of 32 bits have few digits, as exact results and ties need.
    pub fn pick(&self, runs: &[Range<u64>], random: u64) -> u64 {
        let bits = nth(runs, random % count(runs)).expect("it is below the count");
        let chance = mix(!random);
        let shortened = match self.format.is_float() {
            _ if self.format.bits < 32 || chance.is_multiple_of(2) => bits,
            true => bits & u64::MAX << ((chance >> 8) % u64::from(self.format.mantissa_bits() + 1)),
            false => self.format.round(self.format.decode(bits) / (1u64 << ((chance >> 8) % 32)) as f64),
        };
        if holds(runs, shortened) { shortened } else { bits }
    }

    pub fn special(&self, number: u64) -> u64 {
        self.special[(number % self.special.len() as u64) as usize]
    }

    /// In so many turns, it gives every value, or one from each of that many equal parts.
    pub fn in_turn(&self, turn: u64, turns: u64, random: u64) -> u64 {
        let all = count(&self.all);
        let position = turn * all / turns + random % (all / turns).max(1);
        nth(&self.all, position).expect("it is below the count")
    }

    /// A value of either sign that has this magnitude or is a step from it, or an ordinary one if that is out of range.
    pub fn near(&self, value: f64, random: u64) -> u64 {
        let signed = if random & 1 == 0 { value } else { -value };
        let bits = self.format.round(signed).wrapping_add_signed([0, 0, 1, -1][(random >> 1) as usize % 4]);
        self.or_ordinary(bits, random)
    }

    /// These bits if they are in range, and otherwise an ordinary value.
    pub fn or_ordinary(&self, bits: u64, random: u64) -> u64 {
        if holds(&self.all, bits) { bits } else { self.pick(&self.ordinary, random) }
    }
}
