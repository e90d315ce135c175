//! The usual ways to get a result wrong, each as a model that predicts every result.

use crate::float::{BF16, Direction, F16, F32, FORMATS, Format, Rounding, power_of_two};
use crate::reference::{CATALOGUE, Function, Interface, Op, OperandBits, Truth};

#[derive(Clone, Copy)]
pub enum Model {
    /// It rounds in another direction than the one that was asked for.
    Rounds {
        direction: Direction,
        from: Unrounded,
    },
    TiesAway {
        from: Unrounded,
    },
    RoundsTwice {
        through: Format,
    },
    /// It rounds an f64 result to f32, which is wrong only where that lies on a tie or beyond it.
    RoundsF64(fn(f64) -> Truth),
    Flushes {
        inputs: bool,
        outputs: Option<Tiny>,
    },
    Saturates {
        clamps_infinity: bool,
    },
    DoesNotSaturate,
    LosesSignOfZero,
    /// It takes a format for another of the same width, as where AMD's fp8 meets OCP's.
    OtherVariant {
        mistaken: Format,
        other: Format,
        saturate: bool,
        /// Whether a NaN that it writes has the value's sign, as that of a real cast to e4m3 does.
        signs_nan: bool,
    },
    /// It is right, but for another op. Libraries disagree on what names such as `round` and `remainder` mean.
    Computes(&'static Op),
}

/// The value that a subject has in hand when it rounds.
///
/// Most subjects compute in f32. That hardly shows when they round to nearest, but it does when they truncate:
/// exp(-1e-9) is exactly 1 in f32, and exp(100) is infinite, and truncation changes neither.
#[derive(Clone, Copy, Debug)]
pub enum Unrounded {
    TrueValue,
    NearestF32,
    /// As `NearestF32`, but infinite if its exponent is too great for the result, as in code that shifts bit fields.
    NearestF32OrInfinity,
}

/// Which results a subject flushes to zero.
#[derive(Clone, Copy, Debug)]
pub enum Tiny {
    /// Those that round to a subnormal.
    AfterRounding,
    /// All that lie below the least normal value, even if they would round up to it.
    BeforeRounding,
}

impl Unrounded {
    fn value(self, true_value: f64, to: Format) -> f64 {
        let nearest_f32 = f64::from(true_value as f32);
        let overflows = || to.is_float() && nearest_f32.abs() >= power_of_two(to.max_exponent() + 1);
        match self {
            Self::TrueValue => true_value,
            Self::NearestF32OrInfinity if overflows() => f64::INFINITY.copysign(true_value),
            Self::NearestF32 | Self::NearestF32OrInfinity => nearest_f32,
        }
    }
}

impl Model {
    /// The faults that a subject for `function` may have, the simplest first.
    pub fn all(function: Function) -> Vec<Self> {
        let mut models = vec![
            Self::LosesSignOfZero,
            Self::Saturates { clamps_infinity: false },
            Self::Saturates { clamps_infinity: true },
            Self::DoesNotSaturate,
            Self::Flushes { inputs: true, outputs: None },
        ];
        for inputs in [false, true] {
            let outputs = [Tiny::AfterRounding, Tiny::BeforeRounding];
            models.extend(outputs.map(|tiny| Self::Flushes { inputs, outputs: Some(tiny) }));
        }
        let wrong_roundings = |from| {
            let directions = [Direction::Nearest, Direction::Zero, Direction::Up, Direction::Down];
            let wrong = directions.into_iter().filter(|&direction| direction != function.rounding.direction);
            wrong.map(move |direction| Self::Rounds { direction, from }).chain([Self::TiesAway { from }])
        };
        models.extend(wrong_roundings(Unrounded::TrueValue));
        models.extend([F32, F16, BF16].map(|through| Self::RoundsTwice { through }));
        models.extend(wrong_roundings(Unrounded::NearestF32));
        models.extend(wrong_roundings(Unrounded::NearestF32OrInfinity));
        models.extend(Self::other_variants(function));
        if function.is_single() {
            // What looks like a tie in f32 is nearly always a value that f64 cannot tell from one.
            models.retain(|model| !matches!(model, Self::TiesAway { .. }));
            models.extend(function.op.unary().map(Self::RoundsF64));
        }
        models
    }

    fn other_variants(function: Function) -> Vec<Self> {
        if function.op.interface != Interface::UNNAMED {
            return Vec::new();
        }
        let has_variants = |format: &Format| format.storage_bits() == 8 && format.is_float() && !format.is_scale();
        let saturate = function.rounding.saturate;
        let mut models = Vec::new();
        for mistaken in [function.to, function.format].into_iter().filter(has_variants) {
            let is_variant = |other: &Format| has_variants(other) && other.bits == mistaken.bits && *other != mistaken;
            for other in FORMATS.iter().copied().filter(is_variant) {
                let model = |saturate, signs_nan| Self::OtherVariant { mistaken, other, saturate, signs_nan };
                models.extend([model(saturate, false), model(!saturate, false)]);
                if mistaken == function.to && other.has_nan() && other.has_negative_zero() {
                    models.extend([model(saturate, true), model(!saturate, true)]);
                }
            }
        }
        models
    }

    /// The other ops that take and give what `function` does.
    pub fn other_ops(function: Function) -> impl Iterator<Item = Self> {
        let own = function.op;
        let alike =
            move |op: &&Op| op.arity() == own.arity() && op.predicate == own.predicate && !std::ptr::eq(*op, own);
        let has_peers = !own.converts() && function.format.is_float() && !function.signature().is_mixed();
        CATALOGUE.iter().filter(move |op| has_peers && !op.converts()).filter(alike).map(Self::Computes)
    }

    /// Whether it names a way of rounding. The other models only describe the special results that they change.
    pub fn blames_rounding(self) -> bool {
        matches!(self, Self::Rounds { .. } | Self::TiesAway { .. } | Self::RoundsTwice { .. } | Self::RoundsF64(_))
    }

    pub fn describe(self, function: Function) -> String {
        match self {
            Self::Rounds { direction: Direction::Nearest, .. } => "rounds to nearest".into(),
            Self::Rounds { direction: Direction::Zero, .. } => "rounds toward zero".into(),
            Self::Rounds { direction, .. } => format!("rounds {direction}"),
            Self::TiesAway { .. } => "rounds ties away from zero".into(),
            Self::RoundsTwice { through } => format!("rounds twice, through {}", through.name),
            Self::RoundsF64(_) => "rounds twice, through f64".into(),
            Self::Flushes { inputs: true, outputs: None } => "flushes subnormal inputs".into(),
            Self::Flushes { inputs: true, .. } => "flushes subnormal inputs and outputs".into(),
            Self::Flushes { inputs: false, .. } => "flushes subnormal outputs".into(),
            Self::Saturates { .. } => "saturates".into(),
            Self::DoesNotSaturate => "does not saturate".into(),
            Self::LosesSignOfZero => "loses the sign of zero".into(),
            Self::OtherVariant { other, .. } => format!("is the other fp{} variant, {}", other.bits, other.name),
            Self::Computes(op) if op.name == function.op.name && function.op.has_parameters() => {
                format!("keeps the default parameters of {}", op.name)
            }
            Self::Computes(op) => format!("computes {}", op.name),
        }
    }

    /// The result that a subject with this fault gives, unless that needs a true value which is not known.
    pub fn predict(self, function: Function, operands: OperandBits, true_value: f64) -> Option<u64> {
        let Function { to, rounding, .. } = function;
        let round = |value| to.round_by(rounding, value);
        Some(match self {
            Self::Rounds { direction, from } => {
                to.round_by(Rounding { direction, ..rounding }, from.value(true_value, to))
            }
            Self::TiesAway { from } => {
                let value = from.value(true_value, to);
                // One step of f64 away from zero moves a tie off the fence, and no other value across it.
                let nudged = value.abs().next_up().copysign(value);
                to.round_by(Rounding { direction: Direction::Nearest, ..rounding }, nudged)
            }
            Self::RoundsTwice { through } => round(through.decode(through.round(true_value))),
            Self::RoundsF64(formula) => round(formula(function.format.decode(operands[0])).value),
            Self::Flushes { inputs, outputs } => {
                let read = if inputs { function.flushed_readings(operands).last()? } else { operands };
                let value = if read == operands { true_value } else { function.truth(read).known()? };
                let is_tiny = match outputs.filter(|_| to.is_float()) {
                    None => false,
                    Some(Tiny::AfterRounding) => to.is_subnormal(round(value)),
                    Some(Tiny::BeforeRounding) => value.abs() < power_of_two(to.min_exponent()),
                };
                round(if is_tiny { 0f64.copysign(value) } else { value })
            }
            Self::Saturates { clamps_infinity } => {
                to.round_by(Rounding { saturate: clamps_infinity || true_value.is_finite(), ..rounding }, true_value)
            }
            Self::DoesNotSaturate => to.round_by(Rounding { saturate: false, ..rounding }, true_value),
            Self::LosesSignOfZero if to.decode(round(true_value)) == 0.0 => 0,
            Self::LosesSignOfZero => round(true_value),
            Self::OtherVariant { mistaken, other, saturate, signs_nan } => {
                let [format, to] = [function.format, to].map(|own| if own == mistaken { other } else { own });
                let variant = Function { format, to, ..function };
                let value = if format == function.format { true_value } else { variant.truth(operands).known()? };
                let bits = to.round_by(Rounding { saturate, ..rounding }, value);
                if signs_nan && to.is_nan(bits) && value.is_sign_negative() { bits | to.sign_bit() } else { bits }
            }
            Self::Computes(op) => round(Function { op, ..function }.truth(operands).known()?),
        })
    }
}
