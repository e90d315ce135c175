//! The usual ways to get a result wrong, each as a model that predicts every result.

use crate::float::{BF16, Direction, F16, F32, Format, Rounding, power_of_two};
use crate::ops::{Function, OperandBits};

#[derive(Clone, Copy, Debug)]
pub enum Model {
    Rounds(Direction),
    TiesAway,
    RoundsTwice(Format),
    /// Whether it flushes inputs, and which results: none, those that round to a subnormal, or all tiny ones.
    Flushes(bool, Option<Tiny>),
    /// Whether an infinite result is clamped too.
    Saturates(bool),
    Overflows,
    LosesSignOfZero,
}

#[derive(Clone, Copy, Debug)]
pub enum Tiny {
    AfterRounding,
    BeforeRounding,
}

impl Model {
    /// Where two fit equally well, the earlier is the simpler.
    pub fn all() -> Vec<Self> {
        use {Direction::*, Model::*, Tiny::*};
        let mut models = vec![LosesSignOfZero, Saturates(false), Saturates(true), Overflows, Flushes(true, None)];
        models.extend(
            [false, true]
                .into_iter()
                .flat_map(|inputs| [AfterRounding, BeforeRounding].map(|tiny| Flushes(inputs, Some(tiny)))),
        );
        models.extend(
            [Nearest, Zero, Up, Down]
                .map(Rounds)
                .into_iter()
                .chain([TiesAway])
                .chain([F32, F16, BF16].map(RoundsTwice)),
        );
        models
    }

    pub fn describe(self) -> String {
        match self {
            Self::Rounds(Direction::Nearest) => "rounds to nearest".into(),
            Self::Rounds(Direction::Zero) => "rounds toward zero".into(),
            Self::Rounds(direction) => format!("rounds {direction}"),
            Self::TiesAway => "rounds ties away from zero".into(),
            Self::RoundsTwice(through) => format!("rounds twice, through {}", through.name),
            Self::Flushes(true, None) => "flushes subnormal inputs".into(),
            Self::Flushes(true, _) => "flushes subnormal inputs and outputs".into(),
            Self::Flushes(false, _) => "flushes subnormal outputs".into(),
            Self::Saturates(_) => "saturates".into(),
            Self::Overflows => "does not saturate".into(),
            Self::LosesSignOfZero => "loses the sign of zero".into(),
        }
    }

    /// The result that a subject with this fault gives, where the true value is `value`.
    pub fn predict(self, function: Function, operands: OperandBits, value: f64) -> u64 {
        let Function { format, to, rounding, .. } = function;
        let round = |value| to.round_by(rounding, value);
        match self {
            Self::Rounds(direction) => to.round_by(Rounding { direction, ..rounding }, value),
            Self::TiesAway if value == 0.0 || !value.is_finite() => round(value),
            Self::TiesAway => to.round_by(
                Rounding { direction: Direction::Nearest, ..rounding },
                value.abs().next_up().copysign(value),
            ),
            Self::RoundsTwice(through) => round(through.decode(through.round(value))),
            Self::Flushes(inputs, outputs) => {
                let read = operands
                    .map(|bits| if inputs && format.is_subnormal(bits) { bits & format.sign_bit() } else { bits });
                let value = if read == operands { value } else { function.truth(read).value };
                let tiny = match outputs.filter(|_| to.is_float()) {
                    None => false,
                    Some(Tiny::AfterRounding) => to.is_subnormal(round(value)),
                    Some(Tiny::BeforeRounding) => value.abs() < power_of_two(to.min_exponent()),
                };
                round(if tiny { 0f64.copysign(value) } else { value })
            }
            Self::Saturates(infinity) => {
                to.round_by(Rounding { saturate: infinity || value.is_finite(), ..rounding }, value)
            }
            Self::Overflows => to.round_by(Rounding { saturate: false, ..rounding }, value),
            Self::LosesSignOfZero if to.decode(round(value)) == 0.0 => 0,
            Self::LosesSignOfZero => round(value),
        }
    }
}
