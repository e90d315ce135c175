//! The results of a run of consecutive f32 inputs, from cheap estimates.
//!
//! An estimate is *clear* if all that lies within [`MARGIN`] of it rounds alike. Any other input goes to the plain
//! reference. Every hard case does, so one pass over all runs meets them all.

use std::ops::Range;

use pxfm::{f_cos, f_sin};

use super::quartic::Quartic;
use super::round;
use super::shape::{Circular, Shape};
use crate::Result;
use crate::float::{Bits, F32, power_of_two};
use crate::reference::simd::{Isa, LANES, Level, Vectorised, each_lane};
use crate::reference::{Function, Op};

/// Each estimate is within 4.1 * 2^-40 of the true value, relative to it. The bound of an f64 formula reaches at most
/// 2^-41 from the true value. This covers both.
const MARGIN: f64 = power_of_two(-37);
/// A part of a run that is shorter than this is evaluated at every input.
const LEAST_SHORTCUT: usize = 32;
/// What a lane holds where its estimate is not clear. It is a NaN, which no fitted estimate is.
const UNCLEAR: u32 = u32::MAX;
/// How many consecutive inputs share the sine and the cosine of the first of them.
const ANGLES: usize = 64;
/// A sum of angles gives a sine or a cosine within 2^-50. From this magnitude on, that is within 2^-42 of its value.
const LEAST_SUMMED: f64 = power_of_two(-8);

type Estimate<'a> = &'a dyn Fn(f64) -> Option<f64>;

/// Fills in the right results of the inputs from `first` on, which must lie in one binade of one sign.
///
/// The op must be one of the catalogue's that has an f64 formula and gives an f32. `plain` gives the result of one input.
pub fn fill<Cell: Bits>(op: &Op, first: u64, results: &mut [Cell], plain: &impl Fn(u64) -> Result<Cell>) -> Result<()> {
    let formula = op.unary().expect("the op has one operand");
    let shape = (op.shape)(F32.decode(first));
    Run { first, results, formula: &|x| Some(formula(x).value), shape, plain }.fill()
}

/// [`fill`] for a row of the catalogue that is a formula of one operand. `estimate` gives its value to within 2^-40,
/// or nothing. Returns false if the results are still to be filled in, since there is no shortcut or one is undecided.
pub fn fill_formula<Cell: Bits>(function: Function, first: u64, results: &mut [Cell], estimate: Estimate) -> bool {
    let plain = &|input| Ok(Cell::truncate(function.exact(function.operands(input))?));
    match (function.op.shape)(F32.decode(first)) {
        Shape::Unknown => false,
        shape => Run { first, results, formula: estimate, shape, plain }.fill().is_ok(),
    }
}

/// The rounded estimate, if it is clear.
#[inline(always)]
fn clear(estimate: f64) -> Option<u64> {
    let inner = round(estimate * (1.0 - MARGIN));
    (inner == round(estimate * (1.0 + MARGIN))).then_some(inner)
}

struct Run<'a, Cell, Plain> {
    first: u64,
    results: &'a mut [Cell],
    formula: Estimate<'a>,
    shape: Shape,
    plain: &'a Plain,
}

impl<Cell: Bits, Plain: Fn(u64) -> Result<Cell>> Run<'_, Cell, Plain> {
    fn fill(mut self) -> Result<()> {
        let Some(last) = self.results.len().checked_sub(1) else { return Ok(()) };
        assert_eq!(self.first >> F32.mantissa_bits(), (self.first + last as u64) >> F32.mantissa_bits());
        match self.shape {
            Shape::Circular(circular) => self.add_angles(circular),
            _ => self.bisect(0..last + 1),
        }
    }

    #[inline(always)]
    fn operand(&self, position: usize) -> f64 {
        f32::from_bits((self.first + position as u64) as u32).into()
    }

    /// `estimated` takes a position and its operand, and gives the result if that is clear.
    #[inline(always)]
    fn fill_each(&mut self, positions: Range<usize>, estimated: impl Fn(usize, f64) -> Option<u64>) -> Result<()> {
        for position in positions {
            self.results[position] = match estimated(position, self.operand(position)) {
                Some(bits) => Cell::truncate(bits),
                None => (self.plain)(self.first + position as u64)?,
            };
        }
        Ok(())
    }

    /// Halves a part of the run until it is constant, follows a polynomial, or is short.
    fn bisect(&mut self, positions: Range<usize>) -> Result<()> {
        let formula = self.formula;
        let estimated = |x| clear(formula(x)?);
        let [left, right] = [positions.start, positions.end - 1].map(|position| self.operand(position));
        // Where the op is monotonic, two equal results enclose only more of the same.
        if self.shape.is_monotonic()
            && let Some(result) = estimated(left).filter(|&result| Some(result) == estimated(right))
        {
            self.results[positions].fill(Cell::truncate(result));
            return Ok(());
        }
        if positions.len() < LEAST_SHORTCUT {
            return self.fill_each(positions, |_, x| estimated(x));
        }
        if self.shape.is_smooth_over((right - left).abs())
            && let Some(fit) =
                Quartic::following(|t| formula(left.midpoint(right) + t * (right - left) / 2.0).unwrap_or(f64::NAN))
        {
            return Level::best().run(Fitted { run: self, positions, fit });
        }
        let middle = positions.start.midpoint(positions.end);
        self.bisect(positions.start..middle)?;
        self.bisect(middle..positions.end)
    }

    /// The operands of a binade are evenly spaced, so each is a base and one of a few offsets, all of them exact.
    fn add_angles(&mut self, circular: Circular) -> Result<()> {
        let len = self.results.len();
        let offset = |position: usize| self.operand(position.min(len - 1)) - self.operand(0);
        let offsets: [Angle; ANGLES] = std::array::from_fn(|position| Angle::of(offset(position)));
        for start in (0..len).step_by(ANGLES) {
            let base = Angle::of(self.operand(start));
            self.fill_each(start..len.min(start + ANGLES), |position, _| {
                clear(base.plus(offsets[position % ANGLES]).estimate(circular)?)
            })?;
        }
        Ok(())
    }
}

/// The work of filling in a part of a run from the polynomial that follows it.
struct Fitted<'a, 'run, Cell, Plain> {
    run: &'a mut Run<'run, Cell, Plain>,
    positions: Range<usize>,
    fit: Quartic,
}

impl<Cell: Bits, Plain: Fn(u64) -> Result<Cell>> Vectorised for Fitted<'_, '_, Cell, Plain> {
    type Output = Result<()>;

    #[inline(always)]
    fn run(self, _: impl Isa) -> Result<()> {
        let Self { run, positions, fit } = self;
        let first = run.first + positions.start as u64;
        let spacing = 2.0 / (positions.len() - 1) as f64;
        for (results, start) in run.results[positions].chunks_mut(LANES).zip((0..).step_by(LANES)) {
            let lanes = each_lane(|lane| {
                let estimate = fit.at(f64::from(start + lane as i32) * spacing - 1.0);
                let inner = ((estimate * (1.0 - MARGIN)) as f32).to_bits();
                if inner == ((estimate * (1.0 + MARGIN)) as f32).to_bits() { inner } else { UNCLEAR }
            });
            results.iter_mut().zip(lanes).for_each(|(result, bits)| *result = Cell::truncate(bits.into()));
            // `Iterator::any` stops early, and so is not vectorised.
            if lanes.iter().fold(false, |any, &bits| any | (bits == UNCLEAR)) {
                for lane in (0..results.len()).filter(|&lane| lanes[lane] == UNCLEAR) {
                    results[lane] = (run.plain)(first + start as u64 + lane as u64)?;
                }
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Angle {
    sine: f64,
    cosine: f64,
}

impl Angle {
    fn of(radians: f64) -> Self {
        Self { sine: f_sin(radians), cosine: f_cos(radians) }
    }

    /// Each product is within 5 * 2^-53 of its value, and the magnitudes of two add up to at most 1. With the rounding
    /// of their sum, the error is less than 2^-50.
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        Self {
            sine: self.sine * other.cosine + self.cosine * other.sine,
            cosine: self.cosine * other.cosine - self.sine * other.sine,
        }
    }

    /// The op's value at a sum of angles, unless too much of it has cancelled.
    #[inline(always)]
    fn estimate(self, circular: Circular) -> Option<f64> {
        let large = |value: f64| (value.abs() >= LEAST_SUMMED).then_some(value);
        match circular {
            Circular::Sine => large(self.sine),
            Circular::Cosine => large(self.cosine),
            Circular::Tangent => Some(large(self.sine)? / large(self.cosine)?),
        }
    }
}
