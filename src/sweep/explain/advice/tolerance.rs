//! The tolerance that advice suggests for small errors, and the limits that keep it meaningful.

use super::AdviceContext;
use super::patch::{Patch, ordinary_inputs};
use super::results::{TypicalResults, ordinary_result};
use crate::float::{Direction, power_of_two};
use crate::reference::Function;
use crate::sweep::explain::intervals::rounded_outward;
use crate::sweep::{Class, InputRange, StepBucket};

/// A tolerance is rounded up to this many significant digits.
pub const DIGITS: usize = 3;
/// A tolerance allows at most this share of the typical result, so that a result that is 5% too great still fails.
pub const MOST_RELATIVE_ERROR: f64 = 0.04;
/// In fp8 and narrower formats, one step is more than that. They may still round wrongly this near a tie.
const NEARLY_CORRECT_ULP: f64 = 0.6;
/// The limits that are tried in turn, before the loosest.
const TIGHTER_LIMITS: [Limits; 3] =
    [Limits { steps: 4, atol: 1e-6 }, Limits { steps: 16, atol: 1e-5 }, Limits { steps: 64, atol: 1e-4 }];
const MOST_STEPS: i64 = 1024;
const MOST_ATOL: f64 = 1e-3;
/// An absolute tolerance may also reach the least normal value of the result's format, up to that of e4m3.
const MOST_ATOL_FOR_UNDERFLOW: f64 = 1.0 / 64.0;
/// Of two ways to pass, the tighter is the one that allows fewer steps at the typical result. An absolute tolerance
/// counts this many times over, since it allows ever more steps as results get smaller.
const ATOL_WEIGHT: f64 = 16.0;

/// Some failures of one class: a single input, or a bin of the histogram.
#[derive(Clone, Copy)]
pub struct Group {
    pub patch: Patch,
    pub size: GreatestError,
}

/// The greatest error among some failures of one class.
#[derive(Clone, Copy)]
pub struct GreatestError {
    pub class: Class,
    pub steps: i64,
    pub distance: f64,
    /// The least `--max-ulp` that is sure to pass them, if any does.
    pub max_ulp: f64,
}

impl GreatestError {
    /// No count of steps lets a wrong sign pass.
    pub fn is_within_steps(self, steps: i64) -> bool {
        self.class <= Class::Flush && self.steps <= steps
    }

    pub fn is_within_distance(self, atol: f64) -> bool {
        self.class <= Class::Sign && self.distance <= atol
    }
}

/// The most that a tolerance may allow.
#[derive(Clone, Copy, PartialEq)]
pub struct Limits {
    pub steps: i64,
    atol: f64,
}

impl Limits {
    pub fn loosest(context: AdviceContext, results: &TypicalResults) -> Self {
        let result = context.signature.result;
        let steps = match context.direction {
            Direction::Nearest => (most_ulp(results) as i64).clamp(1, MOST_STEPS),
            // One step would pass any direction of rounding.
            _ => 0,
        };
        let atol = power_of_two(result.min_exponent()).clamp(MOST_ATOL, MOST_ATOL_FOR_UNDERFLOW);
        Self { steps, atol: atol.min(MOST_RELATIVE_ERROR * results.typical) }
    }

    /// The limits to try, in order of preference. The last is for a format in which even one step is too much.
    pub fn ladder(loosest: Self) -> impl Iterator<Item = Self> {
        let tighter =
            TIGHTER_LIMITS.map(|own| Self { steps: own.steps.min(loosest.steps), atol: own.atol.min(loosest.atol) });
        let without_steps = (loosest.steps == 1).then_some(Self { steps: 0, ..loosest });
        tighter.into_iter().chain([loosest]).chain(without_steps)
    }

    pub fn allow(self, size: GreatestError) -> bool {
        size.is_within_steps(self.steps) || size.is_within_distance(self.atol)
    }
}

/// The greatest absolute tolerance under which a function's ordinary results are still checked, if those are known.
pub fn most_atol(function: Function, range: Option<&InputRange>) -> Option<f64> {
    Some(rounded_outward(MOST_RELATIVE_ERROR * ordinary_result(function, range)?, DIGITS, false))
}

fn most_ulp(results: &TypicalResults) -> f64 {
    (MOST_RELATIVE_ERROR / results.relative_step).max(NEARLY_CORRECT_ULP)
}

/// A tolerance that is relative to the size of the result.
#[derive(Clone, Copy)]
enum Relative {
    Steps(i64),
    MaxUlp(f64),
}

impl Relative {
    /// The tighter of the two that passes these errors, or `None` if there are no errors.
    fn passing(sizes: impl Iterator<Item = GreatestError> + Clone, context: AdviceContext) -> Option<Self> {
        let steps = sizes.clone().map(|size| size.steps).max()?;
        let ulp = sizes.map(|size| size.max_ulp).fold(context.rule.max_ulp.unwrap_or(0.5), f64::max);
        // `--max-ulp` is refused beside a `--ulp` above 0, and a report cannot tell whether the user gave one.
        let is_tighter = context.rule.tolerance == 0 && !context.rule.against_subject && ulp < steps as f64 + 0.5;
        Some(match context.rule.max_ulp.is_some() || is_tighter {
            true => Self::MaxUlp(rounded_outward(ulp, DIGITS, true)),
            false => Self::Steps(steps),
        })
    }

    fn ulp(self) -> f64 {
        match self {
            Self::Steps(steps) => steps as f64,
            Self::MaxUlp(ulp) => ulp,
        }
    }
}

/// What is added to the sweep's rule.
pub struct Tolerance {
    relative: Option<Relative>,
    pub atol: Option<f64>,
}

impl Tolerance {
    /// The tightest one within the limits that passes these failures.
    pub fn tightest(
        failures: &[Group],
        limits: Limits,
        context: AdviceContext,
        results: &TypicalResults,
    ) -> Option<Self> {
        let sizes = || failures.iter().map(|group| group.size);
        let with_up_to = |steps: i64| {
            let distance =
                sizes().filter(|size| !size.is_within_steps(steps)).map(|size| size.distance).reduce(f64::max);
            let atol = distance.map(|distance| rounded_outward(distance, DIGITS, true));
            let beyond_atol = sizes().filter(|size| atol.is_none_or(|atol| !size.is_within_distance(atol)));
            let relative = Relative::passing(beyond_atol, context);
            // An error of so many steps may be half a ULP more from the true value.
            let most = if limits.steps > 1 { most_ulp(results) + 0.5 } else { most_ulp(results) };
            let is_sensible = distance.is_none_or(|distance| distance <= limits.atol)
                && relative.is_none_or(|relative| relative.ulp() <= most);
            is_sensible.then_some(Self { relative, atol })
        };
        // Without ordinary inputs, no result is much more typical than another. A distance then never takes the place of steps.
        let fewer_steps = if ordinary_inputs(context) > 0 { 0..limits.steps.min(StepBucket::EXACT + 1) } else { 0..0 };
        let ways = [limits.steps].into_iter().chain(fewer_steps.rev()).filter_map(with_up_to);
        ways.min_by(|x, y| x.looseness(context, results).total_cmp(&y.looseness(context, results)))
    }

    /// About how many steps the rule then allows for the typical result.
    pub fn looseness(&self, context: AdviceContext, results: &TypicalResults) -> f64 {
        let steps = self.relative.map_or(context.rule.tolerance.into(), Relative::ulp).max(1.0);
        steps.max(ATOL_WEIGHT * self.atol.unwrap_or(0.0) / (results.relative_step * results.typical))
    }

    pub fn passes(&self, size: GreatestError) -> bool {
        let is_near = |relative| match relative {
            Relative::Steps(steps) => size.is_within_steps(steps),
            Relative::MaxUlp(ulp) => size.class <= Class::Flush && size.max_ulp <= ulp,
        };
        self.relative.is_some_and(is_near) || self.atol.is_some_and(|atol| size.is_within_distance(atol))
    }

    pub fn options(&self, may_ignore_zeros: bool) -> Vec<String> {
        let relative = self.relative.map(|relative| match relative {
            Relative::Steps(steps) => format!("--ulp={steps}"),
            Relative::MaxUlp(ulp) => format!("--max-ulp={ulp}"),
        });
        let absolute = self.atol.map(|atol| match atol {
            0.0 if may_ignore_zeros => "--zero=any".into(),
            _ => format!("--atol={atol:?}"),
        });
        relative.into_iter().chain(absolute).collect()
    }
}
