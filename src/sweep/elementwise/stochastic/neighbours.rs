//! The two values of a format that lie around a true value. The arithmetic has no branches, so it vectorises.
//!
//! A value's *position* is its bit pattern without the sign bit, read as an integer. It is interpolated linearly between
//! the format's values, and is given the value's sign.
//! So the neighbours are at the floor and the ceiling of the position, and its fraction is the chance of the outer one.

use crate::float::{Format, power_of_two};
use crate::reference::{Function, Possible};
use crate::sweep::Rule;

const F64_EXPONENT_BITS: u64 = 0x7ff << 52;
/// Magnitudes are clamped to this bound, which exceeds every finite result and is far from overflowing f64.
const HUGE: f64 = power_of_two(512);

/// The values that results may have.
#[derive(Clone, Copy)]
pub struct Grid {
    format: Format,
    min_normal: f64,
    steps_in_binade: f64,
    max_finite: f64,
    /// The position that all greater ones round to. It is that of an overflow, unless the rounding saturates.
    limit: f64,
    /// Whether an overflow gives a NaN, which then stands for either sign.
    overflows_to_nan: bool,
    zero_has_sign: bool,
    /// The subject's unrounded value may differ from the true one by these absolute and relative tolerances.
    atol: f64,
    rtol: f64,
}

/// Where a value lies among the results.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    /// Its discarded fraction is below one half. Rounding to nearest biases the two halves in opposite directions, so they
    /// are counted apart.
    Lower,
    Upper,
    /// The interval that holds it also holds a value of the format, so it may lie on either side of that value.
    NearlyExact,
}

impl Side {
    pub const ALL: [Self; 3] = [Self::Lower, Self::Upper, Self::NearlyExact];
}

/// One result, beside the values that it may have been rounded from.
#[derive(Clone, Copy)]
pub struct Draw {
    /// Whether the result is a finite neighbour whose chance can be bounded. The other fields mean nothing unless it was.
    pub is_choice: bool,
    pub side: Side,
    /// Whether the inner neighbour, or the nearly exact result, has an odd bit pattern.
    pub is_odd: bool,
    /// Whether the result was rounded away from zero. For [`Side::NearlyExact`], whether it differs from that value of the
    /// format.
    pub is_away: bool,
    /// The bounds on the chance of that.
    pub least_chance: f64,
    pub most_chance: f64,
}

impl Grid {
    pub fn new(Function { to: format, rounding, .. }: Function, rule: Rule) -> Self {
        let overflows = !rounding.saturate && format.has_nan();
        Self {
            format,
            min_normal: power_of_two(format.min_exponent()),
            steps_in_binade: power_of_two(format.mantissa_bits() as i32),
            max_finite: format.max_finite() as f64,
            limit: (format.max_finite() + u64::from(overflows)) as f64,
            overflows_to_nan: overflows && !format.has_infinity(),
            zero_has_sign: rule.zero_has_sign(format),
            atol: rule.atol.unwrap_or(0.0),
            rtol: rule.rtol.unwrap_or(0.0),
        }
    }

    #[inline(always)]
    fn position(self, value: f64) -> f64 {
        let size = if value.abs() < HUGE { value.abs() } else { HUGE };
        let binade = (if size < self.min_normal { self.min_normal } else { size }).to_bits() & F64_EXPONENT_BITS;
        let binades_below = f64::from(((binade - self.min_normal.to_bits()) >> 52) as i32);
        let reciprocal = f64::from_bits(2 * 1f64.to_bits() - binade);
        let position = (binades_below + size * reciprocal) * self.steps_in_binade;
        (if position < self.limit { position } else { self.limit }).copysign(value)
    }

    /// The least and the greatest position that the subject may have rounded.
    #[inline(always)]
    fn ends(self, possible: Possible) -> [f64; 2] {
        // A subtraction keeps the sign of a zero, where an addition would not.
        let lowered = |value: f64| value - (self.atol + self.rtol * value.abs().min(HUGE));
        [self.position(lowered(possible.low)), self.position(-lowered(-possible.high))]
    }

    #[inline(always)]
    fn position_of_result(self, got: u32) -> f64 {
        let sign_bit = self.format.sign_bit() as u32;
        let magnitude = f64::from((got & (sign_bit - 1)) as i32);
        if got & sign_bit != 0 { -magnitude } else { magnitude }
    }

    /// Whether a result is one of the format's patterns, and not the NaN that some formats have in place of -0.
    #[inline(always)]
    fn has_position(self, got: u32) -> bool {
        let sign_bit = self.format.sign_bit() as u32;
        (got < 2 * sign_bit) & ((got != sign_bit) | self.format.has_negative_zero())
    }

    /// Whether a result is a neighbour of one of these values.
    #[inline(always)]
    pub fn is_neighbour(self, possible: Possible, got: u32) -> bool {
        let [low, high] = self.ends(possible);
        let position = self.position_of_result(got);
        let is_negative = position.is_sign_negative();
        let is_pattern = got < 2 * self.format.sign_bit() as u32;
        let is_overflow_nan = self.overflows_to_nan & (!self.has_position(got) | (position.abs() > self.max_finite));
        let may_overflow = (low < -self.max_finite) | (high > self.max_finite);
        let has_its_sign = is_negative & low.is_sign_negative() | !is_negative & high.is_sign_positive();
        let is_between = (low.floor() <= position) & (position <= high.ceil()) & (has_its_sign | !self.zero_has_sign);
        is_pattern & !possible.is_nan() & (is_overflow_nan & may_overflow | self.has_position(got) & is_between)
    }

    /// Whether the interval holds three or more values of the format. An overflow or a flush may then have jumped over some.
    #[inline(always)]
    pub fn has_room_for_a_jump(self, possible: Possible) -> bool {
        self.position(possible.high).floor() - self.position(possible.low).ceil() > 1.0
    }

    #[inline(always)]
    pub fn draw(self, possible: Possible, got: u32) -> Draw {
        let [low, high] = self.ends(possible);
        let position = self.position_of_result(got);
        let is_finite =
            (low > -self.limit) & (high < self.limit) & (low >= -self.max_finite) & (high <= self.max_finite);
        let is_candidate = self.has_position(got) & is_finite & (low.floor() <= position) & (position <= high.ceil());

        let [inner, outer] = if high <= 0.0 { [-high, -low] } else { [low, high] };
        let below = inner.floor();
        let has_two_neighbours = (below >= 0.0) & (outer > below) & (outer <= below + 1.0);

        let exact = low.floor() + 1.0;
        let from_exact = if exact - low > high - exact { exact - low } else { high - exact };
        let is_nearly_exact = (high > exact) & (from_exact < 0.5);

        let is_away = if is_nearly_exact { position != exact } else { position.abs() > below };
        let half = if inner + outer >= 2.0 * below + 1.0 { Side::Upper } else { Side::Lower };
        Draw {
            is_choice: is_candidate & (has_two_neighbours | is_nearly_exact),
            side: if is_nearly_exact { Side::NearlyExact } else { half },
            is_odd: (got & 1 == 1) != is_away,
            is_away,
            least_chance: if is_nearly_exact { 0.0 } else { inner - below },
            most_chance: if is_nearly_exact { from_exact } else { outer - below },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::float::{Direction, FORMATS, Rounding};
    use crate::reference::Op;

    #[test]
    fn the_neighbours_are_what_rounding_up_and_down_give() {
        let convert = Function::new(Op::named("convert").unwrap(), Format::named("f32").unwrap());
        for &to in FORMATS.iter().filter(|own| own.is_small() && !own.is_scale() && own.bits < 16) {
            for saturate in [false, true] {
                let rounding = Rounding { direction: Direction::Stochastic, saturate };
                let grid = Grid::new(Function { to, rounding, ..convert }, Rule::default());
                let top_step = to.decode(to.max_finite()) - to.decode(to.max_finite() - 1);
                for value in (0..1 << 13).map(|bits| f64::from(f32::from_bits(bits << 19))).filter(|x| !x.is_nan()) {
                    // From a whole step past the greatest finite value on, even the inner neighbour overflows.
                    let is_beyond = value.abs() >= to.decode(to.max_finite()) + top_step;
                    let ways = if is_beyond { [Direction::Nearest; 2] } else { [Direction::Down, Direction::Up] };
                    let wants = ways.map(|direction| to.round_by(Rounding { direction, saturate }, value));
                    for got in 0..=to.patterns() {
                        let draw = grid.draw(Possible::only(value), got as u32);
                        let matches = |&want: &u64| Rule::default().classify(to, got, want).is_none();
                        let is_neighbour = grid.is_neighbour(Possible::only(value), got as u32);
                        assert_eq!(is_neighbour, wants.iter().any(matches), "{} {value} {got:#x}", to.name);
                        if draw.is_choice {
                            let [x, y] = wants.map(|want| to.decode(want).abs());
                            assert_eq!(draw.is_away, to.decode(got).abs() == x.max(y));
                            assert_eq!(draw.is_odd, to.round(x.min(y)) % 2 == 1);
                            let fraction = (value.abs() - x.min(y)) / (x - y).abs();
                            assert_eq!([draw.least_chance, draw.most_chance], [fraction; 2]);
                        }
                    }
                }
            }
        }
    }
}
