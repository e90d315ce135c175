//! The range and the waivers that advice suggests for failures that no sensible tolerance passes.

use std::collections::BTreeMap;

use super::AdviceContext;
use super::failures::{Beyond, Cause};
use super::patch::{Nearness, Patch, Zone, most_singled_out, ordinary_inputs};
use super::results::Probe;
use super::tolerance::DIGITS;
use crate::float::Format;
use crate::reference::{MOST_OPERANDS, Signature};
use crate::sweep::explain::intervals::{bound, rounded_outward};
use crate::sweep::{Class, InputRange, Interval};

/// At most this many ordinary inputs are waived one by one, and fewer where the range has few.
const MOST_ORDINARY_INPUTS: usize = 16;
const MOST_WAIVERS: usize = 16;
/// The waivers of a class are merged until there are no more than this, if that can be done.
const WAIVERS_PER_CLASS: usize = 8;
/// The ways to merge patches, with the finest first: how near they must be in their cause, and in the other operands.
const MERGES: [[Nearness; 2]; 4] = {
    use Nearness::*;
    [[Touching, Touching], [AdjoiningBinades, AdjoiningBinades], [AdjoiningBinades, Any], [SameZone, Any]]
};

pub struct Exclusion {
    range: Option<BoundedRange>,
    waivers: Vec<Patch>,
}

impl Exclusion {
    /// It is `None` if that takes too many waivers.
    pub fn of(mut failures: Vec<Beyond>, context: AdviceContext) -> Option<Self> {
        let signature = context.signature;
        let ordinary = failures.iter().filter(|own| own.cause == Cause::Unknown).count();
        if ordinary > most_singled_out(ordinary_inputs(context), MOST_ORDINARY_INPUTS) {
            return None;
        }
        let range = BoundedRange::around(&failures, signature).filter(|range| {
            let outside: Vec<Beyond> =
                failures.iter().filter(|own| range.leaves_out(&own.patch, signature)).copied().collect();
            // One waiver is as short as a range, and gives up fewer checks.
            context.may_add_range
                && (outside.iter().all(|own| !own.patch.finite) || waivers(&outside, signature).len() > 1)
        });
        failures.retain(|own| !range.is_some_and(|range| range.leaves_out(&own.patch, signature)));
        let waivers = waivers(&failures, signature);
        (waivers.len() <= MOST_WAIVERS).then_some(Self { range, waivers })
    }

    pub fn covers(&self, patch: &Patch, signature: Signature) -> bool {
        self.range.is_some_and(|range| range.leaves_out(patch, signature))
            || self.waivers.iter().any(|waiver| waiver.holds(patch, signature))
    }

    /// Adds one waiver around those of these failures that the range does not leave out.
    pub fn waive_flushes(&mut self, flushes: impl Iterator<Item = Patch>, signature: Signature) {
        let hull = flushes.filter(|patch| !self.covers(patch, signature)).reduce(|all, next| all.with(next, signature));
        self.waivers.extend(hull);
    }

    pub fn waiver_count(&self) -> usize {
        self.waivers.len()
    }

    pub fn waives(&self, class: Class) -> bool {
        self.waivers.iter().any(|waiver| waiver.class == class)
    }

    /// Whether a waiver could pass a wrong result at this input.
    pub fn waives_at(&self, probe: &Probe, signature: Signature) -> bool {
        let spans = probe.operands.map(|bits| Some(Interval::point(bits)));
        let applies = |waiver: &&Patch| waiver.class != Class::Flush || probe.has_subnormal_result(signature.result);
        self.waivers.iter().filter(applies).any(|waiver| waiver.encloses(spans, signature))
    }

    pub fn options(&self, signature: Signature) -> Vec<String> {
        let range = self.range.map(|range| format!("--range={}", range.text(signature)));
        let waiver = |patch: &Patch| format!("--waive={}", patch.waiver(signature));
        range.into_iter().chain(self.waivers.iter().map(waiver)).collect()
    }
}

/// A few patches that hold these failures. Among ordinary inputs, they keep to the values that fail.
fn waivers(failures: &[Beyond], signature: Signature) -> Vec<Patch> {
    let mut classes: BTreeMap<Class, BTreeMap<Cause, Vec<Patch>>> = BTreeMap::new();
    for own in failures {
        classes.entry(own.patch.class).or_default().entry(own.cause).or_default().push(own.patch);
    }
    let of_class = |by_cause: BTreeMap<Cause, Vec<Patch>>| {
        let mut merged = Vec::new();
        for merge in MERGES {
            let of_cause = |(&cause, patches): (&Cause, &Vec<Patch>)| {
                let (first, [in_cause, in_others]) = match cause {
                    Cause::Extreme(operand) => (operand, merge),
                    Cause::Value(operand) => (operand, [Nearness::Touching, merge[1]]),
                    Cause::Unknown => (0, MERGES[0]),
                };
                let others = signature.places().filter(|&operand| operand != first).map(|operand| (operand, in_others));
                Patch::merged(
                    patches.clone(),
                    &[(first, in_cause)].into_iter().chain(others).collect::<Vec<_>>(),
                    signature,
                )
            };
            merged = by_cause.iter().flat_map(of_cause).collect();
            if merged.len() <= WAIVERS_PER_CLASS {
                break;
            }
        }
        merged
    };
    classes.into_values().rev().flat_map(of_class).collect()
}

/// The finite inputs whose operands lie between bounds. A bound that is `None` is the greatest finite magnitude.
#[derive(Clone, Copy, Default)]
struct BoundedRange {
    low: [Option<f64>; MOST_OPERANDS],
    high: [Option<f64>; MOST_OPERANDS],
}

impl BoundedRange {
    /// The widest one without the failures whose cause is large or not finite. It is `None` if there are none.
    fn around(failures: &[Beyond], signature: Signature) -> Option<Self> {
        let mut range = Self::default();
        for Beyond { patch, cause } in failures.iter().filter(|own| own.patch.finite) {
            let &Cause::Extreme(at) = cause else { continue };
            let Some(span) = patch.spans[at] else { continue };
            let format = signature.format(at);
            match patch.binade(at, signature).map(|binade| Zone::of_operand(signature, at, binade)) {
                Some(Zone::LargePositive) => {
                    let high = rounded_outward(format.decode(span.low).next_down(), DIGITS, false);
                    range.high[at] = Some(range.high[at].map_or(high, |own| own.min(high)));
                }
                Some(Zone::LargeNegative) => {
                    let low = rounded_outward(format.decode(span.high).next_up(), DIGITS, true);
                    range.low[at] = Some(range.low[at].map_or(low, |own| own.max(low)));
                }
                _ => {}
            }
        }
        failures.iter().any(|own| range.leaves_out(&own.patch, signature)).then_some(range)
    }

    fn leaves_out(self, patch: &Patch, signature: Signature) -> bool {
        let is_outside = |(at, span): (usize, &Option<Interval>)| {
            let format = signature.format(at);
            span.is_some_and(|span| {
                self.low[at].is_some_and(|low| format.decode(span.high) < low)
                    || self.high[at].is_some_and(|high| format.decode(span.low) > high)
            })
        };
        !patch.finite || patch.spans.iter().enumerate().any(is_outside)
    }

    fn text(self, signature: Signature) -> String {
        let end = |format: Format, own: Option<f64>, sign: &str| match own {
            Some(value) => format!("{value:?}"),
            None if format.is_float() => format!("{sign}{}", bound(format, format.max_finite(), true)),
            None => String::new(),
        };
        let limit = |at: usize| match (self.low[at], self.high[at]) {
            (None, None) => "finite".into(),
            (low, high) => format!("{}..{}", end(signature.format(at), low, "-"), end(signature.format(at), high, "")),
        };
        InputRange::text_of(signature, signature.places().map(limit))
    }
}
