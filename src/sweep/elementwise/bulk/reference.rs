//! What a group's results are held to: the reference's results, and the values that errors are measured from.
//!
//! True values are slow to get for most ops, so each is fetched only when a question cannot be settled without it.

use super::decoded::Decoded;
use super::mask::{Lanes, Mask, vectorised};
use crate::float::{Direction, Format, power_of_two};
use crate::reference::simd::LANES;
use crate::reference::{Function, Level};

/// What errors in ULP are measured from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// They are measured from the reference's results.
    Want,
    /// They are measured from the true values, and the reference's results are those, correctly rounded.
    NearWant,
    /// They are measured from the true values, of which the reference's results tell nothing.
    Truth,
}

/// The inputs of a group's lanes.
#[derive(Clone, Copy)]
pub enum Inputs {
    /// They count up from this multiple of [`LANES`].
    From(u64),
    /// Every lane has this input.
    Only(u64),
}

impl Inputs {
    #[inline(always)]
    pub fn at(self, lane: usize) -> u64 {
        match self {
            Self::From(first) => first + lane as u64,
            Self::Only(input) => input,
        }
    }
}

/// The least and the greatest that an error can be, in ULP.
pub struct Bounds {
    pub least: f64,
    pub greatest: f64,
}

/// The constants of [`Format::ulps`], in a form that takes few instructions. A binade is given by the
/// bits of its power of two.
#[derive(Clone, Copy)]
pub struct Spacing {
    least_binade: i64,
    greatest_binade: i64,
    /// Taking the bits of a binade from this gives those of the reciprocal of its spacing.
    reciprocal: i64,
}

impl Spacing {
    fn of(format: Format) -> Self {
        let bits = |exponent: i32| power_of_two(exponent).to_bits() as i64;
        let greatest_exponent = if format.is_float() { format.max_exponent() } else { 0 };
        Self {
            least_binade: bits(format.min_exponent()),
            greatest_binade: bits(greatest_exponent),
            reciprocal: bits(0).wrapping_add(bits(format.mantissa_bits() as i32)),
        }
    }

    #[inline(always)]
    pub fn ulps(self, value: f64, truth: f64) -> f64 {
        let binade = (truth.to_bits() & f64::INFINITY.to_bits()) as i64;
        let binade = binade.max(self.least_binade).min(self.greatest_binade);
        let error = (value - truth).abs() * f64::from_bits(self.reciprocal.wrapping_sub(binade) as u64);
        // A NaN is not less than anything, so it becomes infinite.
        if error < f64::INFINITY { error } else { f64::INFINITY }
    }
}

pub struct Reference {
    pub level: Level,
    pub function: Function,
    pub inputs: Inputs,
    pub want: Decoded,
    pub spacing: Spacing,
    /// The greatest finite value of the results' format.
    max_finite: f64,
    origin: Origin,
    true_values: Lanes<f64>,
    /// The lanes of `true_values` that have been fetched.
    known: Mask,
}

impl Reference {
    pub fn new(level: Level, function: Function, origin: Origin) -> Self {
        // The error of an integer is its distance from the reference's.
        let origin = if function.to.is_float() { origin } else { Origin::Want };
        Self {
            level,
            function,
            inputs: Inputs::From(0),
            want: Decoded::default(),
            spacing: Spacing::of(function.to),
            max_finite: function.to.decode(function.to.max_finite()),
            origin,
            true_values: Lanes([0.0; _]),
            known: Mask::NONE,
        }
    }

    /// Moves on to another group. The caller then reads its results into `want`.
    pub fn enter(&mut self, inputs: Inputs) {
        self.inputs = inputs;
        self.known = Mask::all_if(self.origin == Origin::Want);
    }

    /// The values that errors are measured from. Only the lanes that have been fetched have a meaning.
    #[inline(always)]
    pub fn origins(&self) -> &[f64; LANES] {
        if self.origin == Origin::Want { &self.want.values } else { &self.true_values }
    }

    /// Makes sure that [`Reference::origins`] has these lanes.
    #[inline(always)]
    pub fn fetch(&mut self, lanes: Mask) {
        if (lanes & !self.known).any() {
            self.fetch_missing(lanes & !self.known);
        }
    }

    #[inline(never)]
    fn fetch_missing(&mut self, missing: Mask) {
        let function = self.function;
        let true_value = |input| function.truth(function.operands(input)).value;
        match self.inputs {
            Inputs::Only(input) => {
                self.true_values.fill(true_value(input));
                self.known = Mask::ALL;
            }
            Inputs::From(first) if vectorised!(self.level, function.fill_true_values(first, &mut self.true_values)) => {
                self.known = Mask::ALL;
            }
            Inputs::From(first) => {
                missing.lanes().for_each(|lane| self.true_values[lane] = true_value(first + lane as u64));
                self.known |= missing;
            }
        }
    }

    /// Whether the results of a float format are the correctly rounded ones, and not another subject's.
    #[inline(always)]
    pub fn is_exact(&self) -> bool {
        self.origin == Origin::NearWant
    }

    /// Whether [`Reference::bounds`] holds, and would spare fetching some of these lanes.
    #[inline(always)]
    pub fn has_useful_bounds(&self, lanes: Mask) -> bool {
        self.is_exact() && (lanes & !self.known).any()
    }

    /// Bounds the error of a finite value without the true value.
    ///
    /// The true value is within half a step of `want`, or a whole step if the rounding is directed. The spacing there
    /// is that at `want`, or half of it if `want` is a power of two. The greatest finite value is the exception, since
    /// it may stand for any greater one.
    #[inline(always)]
    pub fn bounds(&self, lane: usize, value: f64) -> Bounds {
        // This covers the roundings of f64, here and in the error itself.
        const MARGIN: f64 = power_of_two(-40);
        let want = self.want.values[lane];
        let rounding = if self.function.rounding.direction == Direction::Nearest { 0.5 } else { 1.0 };
        let from_want = self.spacing.ulps(value, want);
        let is_power_of_two = want.to_bits() << 12 == 0;
        let scale = if is_power_of_two { 2.0 + MARGIN } else { 1.0 + MARGIN };
        match want.abs() < self.max_finite {
            true => Bounds { least: from_want * (1.0 - MARGIN) - rounding, greatest: (from_want + rounding) * scale },
            false => Bounds { least: 0.0, greatest: f64::INFINITY },
        }
    }
}
