//! What is wrong with a sweep's results and where, in words: each class that fails, and any bias of those that pass.

use std::cmp::Reverse;

use crate::names::grouped;
use crate::reference::{Signature, Variable};
use crate::sweep::{Class, Gravity, Interval, Mismatch, Rule, Statistics, Tally};

/// An operand with more intervals than this is shown by one around them all.
const INTERVALS_SHOWN: usize = 3;
/// Differences at a smaller share of the inputs than this are not systematic.
const SYSTEMATIC_SHARE: f64 = 0.01;
/// Results are biased if this many times as many err to one side as to the other.
const LOPSIDED: u64 = 3;
/// Many steps among tiny values must not hide an absolute error that is this many times as great.
const FAR_GREATER: f64 = 100.0;

/// Orders faults, and sweeps by their first fault, from the mildest to the gravest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Harm {
    pub gravity: Gravity,
    /// The bits of the greatest absolute error at finite inputs, if any fail. They are ordered as the error is.
    distance_bits: Option<u64>,
}

/// The failures of one class.
pub struct Fault<'a> {
    pub class: Class,
    pub harm: Harm,
    pub worst: &'a Mismatch,
    /// The input that is the most steps off, if the worst is another that is graver or has a far greater absolute error.
    pub most_steps: Option<&'a Mismatch>,
    /// How many inputs fail, where, and by how much. A report of schema version 1 does not tell.
    pub extent: Option<String>,
}

impl Tally {
    /// Each class that fails, with the one that does most harm first.
    pub fn faults(&self, signature: Option<Signature>) -> Vec<Fault<'_>> {
        let fault = |(class, _)| {
            let failing = self.rows.iter().filter(|row| row.verdict.class == class && row.verdict.fails());
            let by_steps = failing.clone().max_by_key(|row| row.rank())?;
            let distance = |row: &Mismatch| row.distance(signature).unwrap_or(0.0);
            let gravest = failing.max_by_key(|row| (row.gravity(signature), distance(row).to_bits(), row.rank()))?;
            let gravity = gravest.gravity(signature);
            let matters_more =
                gravity > by_steps.gravity(signature) || distance(gravest) > FAR_GREATER * distance(by_steps);
            let stats = self.stats.as_ref();
            Some(Fault {
                class,
                harm: Harm {
                    gravity,
                    distance_bits: stats.and_then(|own| own.greatest_distance(class)).map(f64::to_bits),
                },
                worst: if matters_more { gravest } else { by_steps },
                most_steps: (matters_more && class < Class::Value).then_some(by_steps),
                extent: stats.zip(signature).map(|(stats, own)| stats.extent(own, class)),
            })
        };
        let mut faults: Vec<Fault> = self.counts.classes().into_iter().filter_map(fault).collect();
        faults.sort_by_key(|fault| Reverse(fault.harm));
        faults
    }

    /// The lines that tell of each fault and its worst input.
    pub fn describe_faults(&self, signature: Option<Signature>) -> Vec<String> {
        let lines = |Fault { class, worst, most_steps, extent, .. }: Fault| {
            let indent = if extent.is_some() { "  " } else { "" };
            let mut lines: Vec<String> = extent.iter().map(|extent| format!("{class}: {extent}")).collect();
            lines.push(format!("{indent}worst: {}", worst.describe(signature)));
            lines.extend(most_steps.map(|row| format!("{indent}most steps: {}", row.describe(signature))));
            lines
        };
        self.faults(signature).into_iter().flat_map(lines).collect()
    }

    /// What is systematic about the differences of a sweep that passes, if anything is.
    pub fn describe_bias(&self, rule: Rule) -> Option<String> {
        let distances = self.stats.as_ref()?.distances;
        let share = |count: u64| count as f64 / self.counts.compared() as f64;
        // The distances include those of waived results, so they speak for the others only if those are few.
        let are_of_passes = (distances.above + distances.below) as f64 <= 1.01 * self.counts.within as f64;
        if self.counts.failing > 0
            || !are_of_passes
            || share(self.counts.within) < SYSTEMATIC_SHARE
            || self.counts.within == 0
        {
            return None;
        }
        let bias = match () {
            _ if distances.below > LOPSIDED * distances.above => "biased toward zero",
            _ if distances.above > LOPSIDED * distances.below => "biased away from zero",
            _ => "often inexact",
        };
        let [low, high] = [distances.below, distances.above].map(|count| 100.0 * share(count));
        let mean = match self.max_steps() {
            1 => format!(", a mean of {:+.3} steps", (high - low) / 100.0),
            _ => String::new(),
        };
        let remedy = if rule.is_only_by_size() && rule.max_ulp.is_none() { "; --ulp 0 would fail it" } else { "" };
        Some(format!("{bias}: {low:.1}% of results are too small in magnitude and {high:.1}% too great{mean}{remedy}"))
    }
}

impl Statistics {
    /// The greatest absolute error of a class's failures at finite inputs, if it has any there.
    fn greatest_distance(&self, class: Class) -> Option<f64> {
        let bins = self.once_each().filter(|(bin, _)| bin.sort.class == class && bin.sort.fails() && bin.sort.finite);
        bins.map(|(_, count)| if class > Class::Value { f64::INFINITY } else { count.max_abs }).reduce(f64::max)
    }

    fn extent(&self, signature: Signature, class: Class) -> String {
        let bins = || self.once_each().filter(|(bin, _)| bin.sort.class == class && bin.sort.fails());
        let count: u64 = bins().map(|(_, own)| own.count).sum();
        let place = |(operand, Variable { name, format }): (u8, Variable)| {
            let (nans, mut intervals): (Vec<Interval>, _) =
                self.intervals(format, operand, class).into_iter().partition(|own| own.is_nan(format));
            let mut note = String::new();
            if intervals.len() > INTERVALS_SHOWN {
                note = format!(" (in {} parts)", intervals.len());
                intervals = vec![Interval::around(&intervals)];
            }
            let parts = intervals.iter().map(|interval| interval.describe(format, name) + &note);
            parts.chain(nans.first().map(|nan| nan.describe(format, name))).collect::<Vec<_>>().join(" or ")
        };
        let places: Vec<String> = (0..).zip(signature.operands()).map(place).collect();
        let size = match bins().map(|(_, own)| own.max_abs).fold(0.0, f64::max) {
            0.0 if class == Class::Sign => "; all are zeros".into(),
            0.0 => String::new(),
            distance => format!("; off by up to {distance:.2e}"),
        };
        format!("{} input{}, for {}{size}", grouped(count), if count == 1 { "" } else { "s" }, places.join(", and "))
    }
}
