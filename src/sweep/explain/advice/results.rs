//! How large a sweep's right results are. A tally holds only differences, so the reference is asked at some inputs.

use std::ops::Range;

use super::AdviceContext;
use super::patch::ORDINARY_MAGNITUDES;
use crate::float::{Format, power_of_two};
use crate::hash::mix;
use crate::reference::runs::{count, nth};
use crate::reference::{Function, OperandBits, Signature};
use crate::sweep::{InputRange, Mismatch};

/// Each estimate comes from this many inputs.
const PROBES: u64 = 512;

/// An input, with the magnitude of its right result. That is `None` where only the sweep could work it out.
#[derive(Clone, Copy)]
pub struct Probe {
    pub operands: OperandBits,
    magnitude: Option<f64>,
}

impl Probe {
    pub fn has_result_within(&self, distance: f64) -> bool {
        self.magnitude.is_some_and(|own| own <= distance)
    }

    pub fn has_subnormal_result(&self, result: Format) -> bool {
        self.magnitude.is_some_and(|own| own > 0.0 && own < power_of_two(result.min_exponent()))
    }
}

pub struct TypicalResults {
    /// The median magnitude of the results that are finite and not zero, or 1 if that is less.
    pub typical: f64,
    /// A step at the typical result, as a share of it.
    pub relative_step: f64,
    /// Some inputs whose result is significant: it is finite, and the sweep's rule would not take a zero for it.
    /// If no such input is known, these are any inputs.
    pub significant: Vec<Probe>,
    /// About what share of the sweep's inputs has a significant result.
    pub significant_share: f64,
}

impl TypicalResults {
    /// `rows` stand in where the reference shows nothing, as when few results are not zero.
    pub fn new(rows: &[Mismatch], context: AdviceContext) -> Self {
        let AdviceContext { signature, function, rule, range, .. } = context;
        let result = signature.result;
        let of_row = |row: &Mismatch| Probe { operands: row.operands, magnitude: Some(result.decode(row.want).abs()) };
        let rows: Vec<Probe> = rows.iter().map(of_row).collect();

        // Half of a wide format's values are tiny, so small operands would decide the median of a whole range.
        let medians = [ORDINARY_MAGNITUDES, ORDINARY_MAGNITUDES.start..f64::INFINITY]
            .map(|magnitudes| median(&probes(Some(magnitudes), signature, function, range)));
        let typical = medians.into_iter().flatten().reduce(f64::min).or_else(|| median(&rows));
        let least_normal = power_of_two(result.min_exponent());
        let relative_step = step_at_one(result) * typical.map_or(1.0, |own| (least_normal / own).max(1.0));

        let negligible = match result.is_float() {
            true if rule.ftz => least_normal.next_down(),
            true => f64::from(rule.tolerance.max(1)) * step_at_one(result) * least_normal,
            false => 0.0,
        };
        let negligible = negligible.max(rule.atol.unwrap_or(0.0));
        let significant_among = |probes: &[Probe]| -> Vec<Probe> {
            let is_significant = |probe: &&Probe| probe.magnitude.is_none_or(|own| own.is_finite() && own > negligible);
            probes.iter().filter(is_significant).copied().collect()
        };
        let all = probes(None, signature, function, range);
        let significant = significant_among(&all);
        let significant_share = significant.len() as f64 / PROBES as f64;
        let significant = [significant, significant_among(&rows)].into_iter().find(|own| !own.is_empty());
        Self {
            typical: typical.map_or(f64::MIN_POSITIVE, |own| own.min(1.0)),
            relative_step,
            significant: significant.unwrap_or(all),
            significant_share,
        }
    }
}

/// The median magnitude of a function's results at the ordinary inputs of a range, if any is known, finite and not zero.
pub fn ordinary_result(function: Function, range: Option<&InputRange>) -> Option<f64> {
    median(&probes(Some(ORDINARY_MAGNITUDES), function.signature(), Some(function), range))
}

/// Seeded inputs from the ordinary ones of the sweep's range.
pub fn ordinary_operands(AdviceContext { signature, range, .. }: AdviceContext) -> Vec<OperandBits> {
    probes(Some(ORDINARY_MAGNITUDES), signature, None, range).iter().map(|probe| probe.operands).collect()
}

pub fn step_at_one(format: Format) -> f64 {
    power_of_two(-(format.mantissa_bits() as i32))
}

/// Seeded inputs from the sweep's range. Each operand keeps to these magnitudes, if its range has any of them.
fn probes(
    magnitudes: Option<Range<f64>>,
    signature: Signature,
    function: Option<Function>,
    range: Option<&InputRange>,
) -> Vec<Probe> {
    let range = range.cloned().unwrap_or_default();
    let axis = |operand: usize| {
        let within = magnitudes.clone().map(|own| range.runs_within(own, signature, operand));
        within.filter(|runs| !runs.is_empty()).unwrap_or_else(|| range.runs(signature, operand))
    };
    let axes: Vec<_> = (0..signature.arity as usize).map(axis).collect();
    let probe = |number: u64| {
        let mut operands = OperandBits::default();
        for (at, runs) in axes.iter().enumerate() {
            operands[at] =
                nth(runs, mix(u64::from(signature.arity.max(3)) * number + at as u64).checked_rem(count(runs))?)?;
        }
        let right = function.and_then(|function| function.decide(function.truth(operands)));
        Some(Probe { operands, magnitude: right.map(|bits| signature.result.decode(bits).abs()) })
    };
    (0..PROBES).filter_map(probe).collect()
}

/// The median magnitude of those results that are known, finite and not zero.
fn median(probes: &[Probe]) -> Option<f64> {
    let mut magnitudes: Vec<f64> =
        probes.iter().filter_map(|probe| probe.magnitude).filter(|own| own.is_finite() && *own > 0.0).collect();
    magnitudes.sort_by(f64::total_cmp);
    magnitudes.get(magnitudes.len() / 2).copied()
}
