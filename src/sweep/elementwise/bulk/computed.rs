//! The vector form of `--compute-type`. It rules most lanes out at once, and asks `Judge::is_near_any` of the others.

use super::comparison::Comparison;
use super::mask::{Mask, lanes_where, vectorised};
use super::reference::Reference;
use crate::float::power_of_two;
use crate::reference::simd::LANES;
use crate::reference::{ComputedGroups, PossibleLanes};
use crate::sweep::Judge;

/// Lets those of the `failing` lanes pass whose results the compute type could give.
pub fn excuse(
    judge: &Judge,
    groups: &mut ComputedGroups,
    comparison: &mut Comparison,
    reference: &Reference,
    failing: Mask,
) {
    let Judge { function, rule, .. } = judge;
    let computation = groups.computation;
    let first = reference.inputs.at(0);
    let possible = groups.possible(first);
    let got = &comparison.got;

    // No result that passes is further from the interval than `share` of its size, plus `distance`.
    let steps = f64::from(rule.tolerance).max(rule.max_ulp.unwrap_or(0.0)) + 1.0;
    let share = 2.0 * (steps * power_of_two(-(function.to.mantissa_bits() as i32)) + rule.rtol.unwrap_or(0.0));
    let distance = rule.atol.unwrap_or(0.0) + share * power_of_two(function.to.min_exponent());
    let max_finite = function.to.greatest_value();
    let near = vectorised!(
        reference.level,
        lanes_where!(|lane| {
            let value = got.values[lane];
            let nearest = possible.at(lane).nearest(value).clamp(-max_finite, max_finite);
            (value - nearest).abs() <= share * value.abs().max(nearest.abs()) + distance
        })
    );
    let not_finite = got.nan | got.infinite;
    let mut candidates = near & !not_finite;
    if not_finite.any() {
        let overflows = |lane: usize| (possible.at(lane).low <= -max_finite) | (possible.at(lane).high >= max_finite);
        candidates |= not_finite
            & vectorised!(reference.level, lanes_where!(|lane| possible.at(lane).may_be_nan | overflows(lane)));
    }

    let passing = |possible: &PossibleLanes<LANES>, lanes: Mask| {
        lanes.filter(|lane| judge.is_near_any(possible.at(lane), got.bits[lane].into()))
    };
    let passed = passing(possible, candidates & failing);
    let unconstrained = passed.filter(|lane| computation.is_unconstrained(possible.at(lane)));
    let excused = admitted(groups, first, passed & !unconstrained, passing);
    comparison.excuse(excused);
    comparison.accept(unconstrained);
}

/// Those of some lanes that pass in any alternative of a computation. `passing` gives those that pass in one.
pub fn admitted(
    groups: &mut ComputedGroups,
    first: u64,
    lanes: Mask,
    passing: impl Fn(&PossibleLanes<LANES>, Mask) -> Mask,
) -> Mask {
    let mut left = lanes;
    for alternative in groups.alternatives() {
        if left.any() {
            left = left & !passing(alternative.possible(first), left);
        }
    }
    lanes & !left
}
