//! The results that a function may have when it is worked out in a compute type.
//!
//! One interval holds them all. An overflow or a flush is a jump, though, and that interval also holds what is jumped
//! over. So a result must also lie in the interval of one *alternative*, in which each kind of jump is made always or never.

use std::ops::Range;

use super::formula::{ComputeType, Flush, Possible, PossibleLanes, Roundoff, Steps};
use super::simd::LANES;
use super::{Function, Level, MOST_OPERANDS, OperandBits};
use crate::float::{F64, Format, power_of_two};

/// A function, and the arithmetic that works it out.
#[derive(Clone, Copy)]
pub struct Computation {
    function: Function,
    steps: &'static Steps,
    roundoff: Roundoff,
    operand_flush: Flush,
    result_flush: Flush,
    /// The greatest finite value of the result's format.
    max_finite: f64,
}

impl Computation {
    /// If it `flushes`, a subnormal operand, step or result may become zero.
    pub fn new(function: Function, compute_type: ComputeType, flushes: bool) -> Self {
        let max_finite = function.to.greatest_value();
        let flush = if flushes { Flush::Maybe } else { Flush::Never };
        let roundoff = Roundoff::new(compute_type, flushes);
        Self { function, steps: function.op.steps(), roundoff, operand_flush: flush, result_flush: flush, max_finite }
    }

    /// The likelier ones come first.
    fn alternatives(self) -> impl Iterator<Item = Self> {
        // Each bit of a choice says whether one of the operands, the steps and the result is flushed.
        let choices = if self.operand_flush == Flush::Maybe { 0..8 } else { 0..1 };
        let bounded = choices.rev().map(move |choice| {
            let flush = |bit: u32| if choice >> bit & 1 == 1 { Flush::Always } else { Flush::Never };
            let roundoff = self.roundoff.bounded(flush(1) == Flush::Always);
            Self { operand_flush: flush(0), roundoff, result_flush: flush(2), ..self }
        });
        let unflushed =
            move |roundoff| Self { operand_flush: Flush::Never, roundoff, result_flush: Flush::Never, ..self };
        bounded.chain(self.roundoff.stored_in_f32().map(unflushed)).chain([unflushed(self.roundoff.unbounded())])
    }

    /// Whether `passes` holds of the values at one input, and of those of an alternative unless the input is unconstrained.
    pub fn admits(self, operands: &OperandBits, passes: impl Fn(Possible) -> bool) -> bool {
        let possible = self.possible(operands);
        passes(possible)
            && (self.is_unconstrained(possible) || self.alternatives().any(|own| passes(own.possible(operands))))
    }

    /// A conversion, which has no arithmetic that could lose anything.
    pub fn exact(function: Function, flushes: bool) -> Self {
        Self::new(function, ComputeType::Format(F64), flushes)
    }

    /// The values that it may have at one input, before they are rounded to the result's format.
    pub fn possible(self, operands: &OperandBits) -> Possible {
        self.over(&self.operands(operands))
    }

    /// Whether an input that has these values is too weakly checked to count.
    #[inline(always)]
    pub fn is_unconstrained(self, possible: Possible) -> bool {
        possible.holds_nearly_anything(self.max_finite) | possible.may_be_nan & !self.function.to.is_float()
    }

    fn over(self, operands: &[Possible]) -> Possible {
        self.result(self.steps.take(self.roundoff, self.function.format, operands))
    }

    /// The values that each operand may be read as.
    fn operands(self, operands: &OperandBits) -> [Possible; MOST_OPERANDS] {
        let signature = self.function.signature();
        let mut values = [Possible::NAN; _];
        for place in signature.places() {
            let format = signature.format(place);
            values[place] = self.read(format, format.decode(operands[place]));
        }
        values
    }

    #[inline(always)]
    fn read(self, format: Format, operand: f64) -> Possible {
        self.operand_flush.apply(Possible::only(operand), least_normal(format))
    }

    #[inline(always)]
    fn result(self, value: Possible) -> Possible {
        self.result_flush.apply(self.roundoff.stored(value), least_normal(self.function.to))
    }
}

/// It is 0 for an integer format, in which nothing is flushed.
#[inline(always)]
pub(super) fn least_normal(format: Format) -> f64 {
    if format.is_float() { power_of_two(format.min_exponent()) } else { 0.0 }
}

/// One thread's room for working a [`Computation`] out on groups, which are runs of [`LANES`] aligned inputs.
pub struct ComputedGroups {
    pub computation: Computation,
    level: Level,
    last_operand: Box<PossibleLanes<LANES>>,
    steps: Vec<PossibleLanes<LANES>>,
    results: Box<PossibleLanes<LANES>>,
    /// The first input of the group that `results` are for.
    first: Option<u64>,
    alternatives: Vec<Self>,
}

impl ComputedGroups {
    pub fn new(computation: Computation, level: Level) -> Self {
        let room = || Box::new(PossibleLanes::ZERO);
        Self {
            computation,
            level,
            last_operand: room(),
            steps: Vec::new(),
            results: room(),
            first: None,
            alternatives: Vec::new(),
        }
    }

    /// The room for each alternative, as [`Computation::admits`] tries them.
    pub fn alternatives(&mut self) -> &mut [Self] {
        if self.alternatives.is_empty() {
            self.alternatives = self.computation.alternatives().map(|own| Self::new(own, self.level)).collect();
        }
        &mut self.alternatives
    }

    /// [`Computation::possible`] for the group that starts at `first`.
    pub fn possible(&mut self, first: u64) -> &PossibleLanes<LANES> {
        let Self { computation, level, last_operand, steps, results, .. } = self;
        if self.first.replace(first) == Some(first) {
            return results;
        }
        let Computation { function, roundoff, .. } = *computation;
        let format = function.numbering().last_format();
        let mut values = [0.0; LANES];
        level.call(
            #[inline(always)]
            || {
                function.fill_last_operands(first, &mut values);
                last_operand.fill(|lane| computation.read(format, values[lane]));
            },
        );
        let operands = computation.operands(&function.operands(first));
        let last_step = computation.steps.take_lanes(*level, roundoff, function.format, &operands, last_operand, steps);
        level.call(
            #[inline(always)]
            || results.fill(|lane| computation.result(last_step.at(lane))),
        );
        results
    }

    /// How many of these inputs are unconstrained, but for the `undecided` ones.
    pub fn count_unconstrained(&mut self, inputs: Range<u64>, undecided: &[u64]) -> u64 {
        let computation = self.computation;
        let mut count = 0;
        for first in (inputs.start - inputs.start % LANES as u64..inputs.end).step_by(LANES) {
            if self.may_have_unconstrained(first) {
                let possible = self.possible(first);
                let lanes = inputs.start.saturating_sub(first) as usize..LANES.min((inputs.end - first) as usize);
                count += lanes.filter(|&lane| computation.is_unconstrained(possible.at(lane))).count();
            }
        }
        let is_counted =
            |&&input: &&u64| computation.is_unconstrained(computation.possible(&computation.function.operands(input)));
        (count - undecided.iter().filter(is_counted).count()) as u64
    }

    /// Works a whole group out at once, with an interval for its last operand. The bits of that operand rise along the
    /// group, so its values lie between those at the ends, unless these differ in sign.
    fn may_have_unconstrained(&self, first: u64) -> bool {
        let computation = self.computation;
        let last = computation.function.signature().last();
        let format = computation.function.signature().format(last);
        let [start, end] = [first, first + (LANES as u64 - 1)].map(|input| computation.function.operands(input));
        let mut operands = computation.operands(&start);
        operands[last] = operands[last].or(computation.read(format, format.decode(end[last])));
        let is_ordered = (start[last] ^ end[last]) & format.sign_bit() == 0 && !operands[last].may_be_nan;
        !is_ordered || computation.is_unconstrained(computation.over(&operands))
    }
}
