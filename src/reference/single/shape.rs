//! What is known of each op's graph. An op that has no line here is evaluated at every input.

use std::ops::Range;

use crate::float::power_of_two;
use crate::reference::Op;

const INF: f64 = f64::INFINITY;
/// From here on every f32 is an even integer.
const EVEN: f64 = power_of_two(24);

/// The facts about an op in one binade that spare calls of its f64 formula.
#[derive(Clone, Copy)]
pub enum Shape {
    /// It is monotonic, and its NaNs, if it has any, reach to an end of the binade. It is analytic too, unless that
    /// fails just at an end of the binade.
    Monotonic,
    /// It is monotonic, and jumps.
    Steps,
    /// It is analytic but for poles. It may turn or have a pole, but no more than once in a distance of 1/2.
    Turning,
    /// It follows from the sine and the cosine of its operand.
    Circular(Circular),
    Unknown,
}

#[derive(Clone, Copy)]
pub enum Circular {
    Sine,
    Cosine,
    Tangent,
}

impl Shape {
    /// The shape in the binade that holds `x`.
    pub fn of(op: &Op, x: f64) -> Self {
        // The ends of each range of magnitudes are powers of two or infinite.
        let within =
            |magnitudes: Range<f64>, shape| if magnitudes.contains(&x.abs()) { shape } else { Self::Monotonic };
        match op.name {
            "neg" | "abs" | "relu" | "sqrt" | "rsqrt" | "rcp" | "cbrt" => Self::Monotonic,
            "exp" | "exp2" | "exp10" | "expm1" | "exp2m1" | "exp10m1" => Self::Monotonic,
            "log" | "log2" | "log10" | "log1p" | "log2p1" | "log10p1" => Self::Monotonic,
            "asin" | "acos" | "atan" | "asinpi" | "acospi" | "atanpi" => Self::Monotonic,
            "sinh" | "cosh" | "tanh" | "asinh" | "acosh" | "atanh" | "i0" => Self::Monotonic,
            "erf" | "erfc" | "erfinv" | "erfcx" | "ndtr" | "ndtri" | "log_ndtr" => Self::Monotonic,
            "sigmoid" | "softplus" => Self::Monotonic,
            "ceil" | "floor" | "trunc" | "rint" | "round" => within(0.0..power_of_two(23), Self::Steps),
            "sin" => within(1.0..INF, Self::Circular(Circular::Sine)),
            "cos" => within(1.0..INF, Self::Circular(Circular::Cosine)),
            "tan" => within(1.0..INF, Self::Circular(Circular::Tangent)),
            "lgamma" | "tgamma" | "digamma" if x > 0.0 => within(1.0..2.0, Self::Turning),
            "lgamma" | "tgamma" | "digamma" => within(0.25..EVEN, Self::Turning),
            "sinpi" | "cospi" | "tanpi" | "sinc" => within(0.25..EVEN, Self::Turning),
            // Each has one minimum, between -1.28 and -0.75.
            "silu" | "gelu" | "gelu_tanh" | "mish" => within(0.5..2.0, Self::Turning),
            // The rest are formulas. Their own evaluation takes the binades that hold a kink, or millions of ties.
            "sign" | "square" | "logit" | "elu" | "selu" | "logsigmoid" | "softsign" => Self::Monotonic,
            "relu6" => within(4.0..8.0, Self::Unknown),
            "hardsigmoid" => within(power_of_two(-6)..4.0, Self::Unknown),
            "leaky_relu" => within(0.0..power_of_two(-118), Self::Unknown),
            "hardswish" | "quick_gelu" if x.abs() < power_of_two(-125) => Self::Unknown,
            "hardswish" => within(1.0..4.0, Self::Unknown),
            "quick_gelu" => within(0.5..1.0, Self::Turning),
            _ => Self::Unknown,
        }
    }

    pub fn is_monotonic(self) -> bool {
        matches!(self, Self::Monotonic | Self::Steps)
    }

    /// Whether a polynomial that agrees with the op at a few points of a run this wide agrees with it all along.
    pub fn is_smooth_over(self, width: f64) -> bool {
        match self {
            Self::Monotonic => true,
            Self::Turning => width <= 1.0 / 64.0,
            Self::Steps | Self::Circular(_) | Self::Unknown => false,
        }
    }
}
