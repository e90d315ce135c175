//! What may be known of an op's graph. Where its shape is unknown, an op is evaluated at every input.

use std::ops::Range;

use crate::float::power_of_two;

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

/// Gives an op's shape in the binade that holds a value.
pub type ShapeAt = fn(f64) -> Shape;

pub const MONOTONIC: ShapeAt = |_| Shape::Monotonic;
pub const STEPS: ShapeAt = |x| within(x, 0.0..power_of_two(23), Shape::Steps);
pub const LIKE_SINPI: ShapeAt = |x| within(x, 0.25..EVEN, Shape::Turning);
pub const LIKE_GAMMA: ShapeAt = |x| within(x, if x > 0.0 { 1.0..2.0 } else { 0.25..EVEN }, Shape::Turning);
/// It has one minimum, between -1.28 and -0.75.
pub const LIKE_SILU: ShapeAt = |x| within(x, 0.5..2.0, Shape::Turning);

pub fn circular(x: f64, circular: Circular) -> Shape {
    within(x, 1.0..f64::INFINITY, Shape::Circular(circular))
}

/// `shape` at these magnitudes, whose ends must be powers of two, zero or infinite. Elsewhere the op is monotonic.
pub fn within(x: f64, magnitudes: Range<f64>, shape: Shape) -> Shape {
    if magnitudes.contains(&x.abs()) { shape } else { Shape::Monotonic }
}

impl Shape {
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
