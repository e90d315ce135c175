//! Boxes of inputs in which failures lie, and which inputs count as ordinary.

use std::ops::Range;

use super::AdviceContext;
use crate::float::{Format, power_of_two};
use crate::reference::runs::count;
use crate::reference::{MOST_OPERANDS, Signature, Variable};
use crate::sweep::{Binade, Class, Interval};

/// An operand is ordinary if its exponent is one of these: its magnitude is at least 1/64, and below 16.
const ORDINARY_EXPONENTS: Range<i32> = -6..4;
pub const ORDINARY_MAGNITUDES: Range<f64> =
    power_of_two(ORDINARY_EXPONENTS.start)..power_of_two(ORDINARY_EXPONENTS.end);

/// A kind of operand. All values between two of one zone are of that zone too, unless it is `Ordinary` or `Nan`.
#[derive(Clone, Copy, PartialEq)]
pub enum Zone {
    Ordinary,
    /// Zero, and the magnitudes below the ordinary ones.
    Small,
    /// The magnitudes above the ordinary ones, with infinity.
    LargePositive,
    LargeNegative,
    Nan,
}

impl Zone {
    /// Every value of a formula's integer operand is ordinary, since quantised data takes them all.
    pub fn of_operand(signature: Signature, place: usize, binade: Binade) -> Self {
        let is_integer = signature.interface.operands.get(place).is_some_and(|own| !own.format.is_float());
        if is_integer { Self::Ordinary } else { Self::of(binade) }
    }

    fn of(binade: Binade) -> Self {
        let is_small = binade.is_finite() && binade.exponent().is_none_or(|own| own < ORDINARY_EXPONENTS.start);
        match binade.exponent() {
            Some(exponent) if ORDINARY_EXPONENTS.contains(&exponent) => Self::Ordinary,
            _ if is_small => Self::Small,
            _ if binade.is_nan() => Self::Nan,
            _ if binade.is_negative() => Self::LargeNegative,
            _ => Self::LargePositive,
        }
    }
}

/// How many inputs of the sweep's range have only ordinary operands.
pub fn ordinary_inputs(AdviceContext { signature, range, .. }: AdviceContext) -> u64 {
    let range = range.cloned().unwrap_or_default();
    let values = |operand| count(&range.runs_within(ORDINARY_MAGNITUDES, signature, operand));
    (0..signature.arity as usize).map(values).fold(1, u64::saturating_mul)
}

/// How many of so many values or inputs may be waived one by one: one in 32, but at least two, and at most `most`.
pub fn most_singled_out(among: u64, most: usize) -> usize {
    (among / 32).clamp(2, most as u64) as usize
}

/// A box of inputs that holds some failures of one class.
#[derive(Clone, Copy)]
pub struct Patch {
    pub class: Class,
    /// Whether every operand of each of these failures is finite.
    pub finite: bool,
    /// The interval of each operand. It is `None` for one that may be anything, or that the op does not take.
    pub spans: [Option<Interval>; MOST_OPERANDS],
}

/// How near two intervals must be to become one.
#[derive(Clone, Copy)]
pub enum Nearness {
    /// No value lies between them.
    Touching,
    /// No whole binade lies between them.
    AdjoiningBinades,
    SameZone,
    Any,
}

impl Nearness {
    /// `next` does not begin below `last`.
    fn joins(self, last: Option<Interval>, next: Option<Interval>, format: Format) -> bool {
        let (Some(last), Some(next)) = (last, next) else { return last.is_none() || matches!(self, Self::Any) };
        let [end, start] = [last.high, next.low].map(|bits| Binade::of(format, bits));
        let overlap = last.holds(Interval::point(next.low), format);
        match self {
            Self::Any => true,
            _ if (end.is_nan() || start.is_nan()) && end != start => false,
            Self::Touching => overlap || format.steps(last.high, next.low) <= 1,
            Self::AdjoiningBinades => start <= end || end.adjoins(start, format),
            Self::SameZone => Zone::of(end) == Zone::of(start),
        }
    }
}

impl Patch {
    pub fn binade(&self, operand: usize, signature: Signature) -> Option<Binade> {
        self.spans[operand].map(|span| Binade::of(signature.format(operand), span.low))
    }

    /// Whether a waiver of this patch covers the failures of the other.
    pub fn holds(&self, other: &Self, signature: Signature) -> bool {
        self.class == other.class && self.encloses(other.spans, signature)
    }

    pub fn encloses(&self, spans: [Option<Interval>; MOST_OPERANDS], signature: Signature) -> bool {
        let holds = |at: usize| {
            self.spans[at].is_none_or(|own| spans[at].is_some_and(|other| own.holds(other, signature.format(at))))
        };
        signature.places().all(holds)
    }

    /// The same patch, with the other's interval for one operand.
    pub fn narrowed(mut self, operand: usize, other: &Self) -> Self {
        self.spans[operand] = other.spans[operand];
        self
    }

    /// The least patch that holds both.
    pub fn with(self, other: Self, signature: Signature) -> Self {
        let spans = std::array::from_fn(|at| self.spans[at]?.with(other.spans[at]?, signature.format(at)));
        Self { finite: self.finite && other.finite, spans, ..self }
    }

    /// Joins the patches that are near enough in each operand. The operands are taken in the order of `nearness`.
    pub fn merged(mut patches: Vec<Self>, nearness: &[(usize, Nearness)], signature: Signature) -> Vec<Self> {
        let Some((&(operand, near), rest)) = nearness.split_first() else {
            return patches.into_iter().reduce(|all, next| all.with(next, signature)).into_iter().collect();
        };
        let format = signature.format(operand);
        patches.sort_by_cached_key(|patch| patch.spans[operand].map(|span| span.start(format)));
        let mut runs: Vec<Vec<Self>> = Vec::new();
        let mut reach = None;
        for patch in patches {
            let span = patch.spans[operand];
            match runs.last_mut().filter(|_| near.joins(reach, span, format)) {
                Some(run) => {
                    run.push(patch);
                    reach = reach.zip(span).and_then(|(reach, span)| reach.with(span, format));
                }
                None => {
                    runs.push(vec![patch]);
                    reach = span;
                }
            }
        }
        runs.into_iter().flat_map(|run| Self::merged(run, rest, signature)).collect()
    }

    /// Its waiver, as `--waive` takes it.
    pub fn waiver(&self, signature: Signature) -> String {
        let limit = |(span, Variable { name, format }): (&Option<Interval>, Variable)| {
            span.map(
                |span| if signature.arity == 1 { span.limit(format) } else { format!("{name}={}", span.limit(format)) },
            )
        };
        let limits: Vec<String> = self.spans.iter().zip(signature.operands()).filter_map(limit).collect();
        if limits.is_empty() { self.class.to_string() } else { format!("{}:{}", self.class, limits.join(",")) }
    }
}
