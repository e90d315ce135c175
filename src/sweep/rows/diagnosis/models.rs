//! The usual faults of row kernels, each as the results that it could give.

use std::fmt;

use crate::float::{F16, F32, Format, HALVES, power_of_two};
use crate::reference::formula::{Reduced, Roundoff};
use crate::reference::{
    ComputeType, OperandBits, Parameter, Possible, Reduction, Row, RowComputation, RowFunction, ShapedDefinition,
};
use crate::sweep::rows::RowJudge;
use crate::sweep::shaped::fit::{Model, tiles};

/// The values that libraries give `eps`. The last three are the machine epsilons of f32, f16 and bf16.
const USUAL_EPS: [f64; 12] =
    [0.0, 1e-12, 1e-9, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, power_of_two(-23), power_of_two(-10), power_of_two(-7)];
/// A narrow accumulator could give nearly anything in a long row, so it is tested only where it loses at most this share.
const MOST_LOST: f64 = 0.25;
/// Beyond this, a sum of squares is near to overflowing f32, and an overflow fits many models.
const HUGE: f64 = 1e15;
/// A finer type has this many more bits than a format.
const FINER_BITS: u32 = 3;

/// The row and the column of a wrong result.
pub struct FailingRow {
    pub row: Row,
    pub column: usize,
}

pub enum RowModel {
    Flushes,
    /// It computes this function instead, which has another `eps`.
    OtherEps(f32, Box<RowFunction>),
    /// A sum of squared deviations is divided by n - 1.
    Corrected,
    /// The reductions go on to the next multiple of `tile`.
    Padded {
        tile: usize,
        padding: Padding,
    },
    /// The reductions stop at the last multiple of this.
    LostTail(usize),
    LostLast,
    NoMaximum,
    SquaresInHalf,
    OnePassVariance,
    /// It adds in f32, and rounds each whole sum.
    RoundsSums(Format),
    /// It adds in f32, and rounds every step, as a chain of a framework's ops does.
    RoundsSteps(Format),
    /// The same, to this many significant bits.
    RoundsStepsTo(u32),
    Accumulates(Format),
}

#[derive(Clone, Copy)]
pub enum Padding {
    Zeros,
    /// The mean divides by the padded length too.
    ZerosInLength,
    LastElement,
}

impl RowModel {
    /// Those that allow fewer results come first.
    pub fn all(judge: &RowJudge) -> Vec<Self> {
        let function = &judge.function;
        let with_eps = |eps: f64| {
            let value = eps as f32;
            let parameters =
                function.definition.parameters.with(Parameter { name: "eps".into(), value, is_integer: false });
            let functions = ShapedDefinition { parameters, ..function.definition.clone() }.row_functions().ok()?;
            Some(Self::OtherEps(value, Box::new(functions.into_iter().nth(function.signature.interface.result)?)))
        };
        let paddings = [Padding::Zeros, Padding::ZerosInLength, Padding::LastElement];
        let padded = tiles().flat_map(|tile| paddings.map(|padding| Self::Padded { tile, padding }));
        let formats = [function.signature.format(function.swept_operand()), function.signature.result];
        let narrow = HALVES.into_iter().filter(|own| formats.contains(own));
        let mut all = vec![Self::Flushes];
        all.extend(USUAL_EPS.into_iter().flat_map(with_eps));
        all.extend([Self::Corrected, Self::LostLast].into_iter().chain(tiles().map(Self::LostTail)).chain(padded));
        all.extend(function.steps.has_exponential().then_some(Self::NoMaximum));
        all.extend([Self::SquaresInHalf, Self::OnePassVariance]);
        let in_narrow_format = [Self::RoundsSums, Self::RoundsSteps, Self::Accumulates];
        all.extend(in_narrow_format.into_iter().flat_map(|model| narrow.clone().map(model)));
        all
    }

    /// A kernel that has this fault is right at every multiple of its tile.
    pub fn tile(&self) -> Option<usize> {
        if let Self::Padded { tile, .. } | Self::LostTail(tile) = *self { Some(tile) } else { None }
    }

    /// The row as the kernel's reductions see it.
    fn as_seen(&self, row: &Row) -> Row {
        let mut seen = row.clone();
        let Row { columns, values } = &mut seen;
        let length = columns.length;
        match *self {
            Self::Padded { tile, padding } => {
                let padded = length.next_multiple_of(tile);
                let last = values[columns.runs[columns.runs.len() - 1].group];
                values.push(if matches!(padding, Padding::LastElement) { last } else { Default::default() });
                columns.counts.push((padded - length) as f64);
                columns.length = if matches!(padding, Padding::ZerosInLength) { padded } else { length };
            }
            Self::LostTail(_) | Self::LostLast => {
                let kept = if let Self::LostTail(tile) = *self { length / tile * tile } else { length - 1 };
                for run in &columns.runs {
                    columns.counts[run.group] -= run.columns.end.saturating_sub(run.columns.start.max(kept)) as f64;
                }
            }
            _ => {}
        }
        seen
    }

    fn reduce(
        &self,
        Reduced { reduction, possible, exact, magnitude, terms, is_of_squares, uncentred }: Reduced,
        length: usize,
    ) -> Possible {
        let in_format = |format| Roundoff::new(ComputeType::Format(format), false);
        match (self, uncentred) {
            (Self::NoMaximum, _) if reduction == Reduction::Greatest => Possible::only(0.0),
            // More terms would only widen the bound, and so explain any small error.
            (Self::Padded { .. }, _) if reduction != Reduction::Greatest => {
                in_format(F32).summed(exact, magnitude, length as f64 + 1.0)
            }
            (Self::Corrected, Some(_)) => possible.times(Possible::only(terms / (terms - 1.0))),
            (&Self::RoundsStepsTo(bits), _) if reduction != Reduction::Greatest => {
                Roundoff::new(ComputeType::Bits(bits), false).rounded(in_format(F32).summed(exact, magnitude, terms))
            }
            // The squares and the mean's square are each summed.
            (Self::OnePassVariance, Some(squares)) => in_format(F32).summed(possible, 4.0 * squares, terms + 1.0),
            (Self::SquaresInHalf, _) if is_of_squares => {
                let underflow = terms * power_of_two(F16.min_exponent() - 1 - F16.mantissa_bits() as i32);
                let Possible { low, high, .. } = in_format(F16).summed(possible, magnitude, 2.0);
                Possible { low: (low - underflow).max(0.0), high: high + underflow, ..possible }
            }
            (&(Self::RoundsSums(format) | Self::RoundsSteps(format)), _) if reduction != Reduction::Greatest => {
                in_format(format).rounded(in_format(F32).summed(exact, magnitude, terms))
            }
            (&Self::Accumulates(format), _) if reduction != Reduction::Greatest => {
                let roundoff = in_format(format);
                // Partial sums may overflow with both signs.
                let may_overflow = roundoff.sum_may_overflow(magnitude, terms);
                if may_overflow {
                    Possible::ANYTHING
                } else {
                    roundoff.rounded(roundoff.summed(possible, magnitude, terms + 1.0))
                }
            }
            _ => possible,
        }
    }
}

impl Model<RowJudge, FailingRow> for RowModel {
    fn can_be_tested_on(&self, judge: &RowJudge, FailingRow { row, .. }: &FailingRow) -> bool {
        let length = row.columns.length;
        let swept = judge.function.swept_operand();
        let size = |values: &OperandBits| judge.function.signature.format(swept).decode(values[swept]).abs();
        match *self {
            Self::NoMaximum => true,
            _ if row.values.iter().map(size).any(|size| size.is_finite() && size > HUGE) => false,
            Self::LostTail(tile) => length >= tile,
            Self::LostLast => length > 1,
            Self::Accumulates(format) => length as f64 * power_of_two(-1 - format.mantissa_bits() as i32) <= MOST_LOST,
            _ => true,
        }
    }

    fn finer(&self) -> Option<Self> {
        let (Self::RoundsSums(format) | Self::RoundsSteps(format) | Self::Accumulates(format)) = self else {
            return None;
        };
        Some(Self::RoundsStepsTo(format.mantissa_bits() + 1 + FINER_BITS))
    }

    fn explains(&self, judge: &RowJudge, FailingRow { row, column }: &FailingRow, got: u64) -> bool {
        let function = if let Self::OtherEps(_, function) = self { function } else { &judge.function };
        let group = row.columns.runs[row.columns.runs.partition_point(|run| run.columns.end <= *column)].group;
        let compute_type = match *self {
            Self::RoundsSteps(format) => ComputeType::Format(format),
            Self::RoundsStepsTo(bits) => ComputeType::Bits(bits),
            _ => judge.verdicts.compute_type(),
        };
        let mut computation =
            RowComputation::new(function, compute_type, judge.verdicts.rule.ftz || matches!(self, Self::Flushes));
        computation.take_with(&self.as_seen(row), |reduced| self.reduce(reduced, row.columns.length));
        let possible = computation.possible(group, *column);
        // A model of rounding may allow a wide range of results. A model of another formula then proves nothing.
        let is_of_formula = matches!(
            self,
            Self::OtherEps(..) | Self::Corrected | Self::Padded { .. } | Self::LostTail(_) | Self::LostLast
        );
        let is_vague = judge.verdicts.allows_anything(possible)
            || is_of_formula && possible.low == -possible.high && possible.has_infinity();
        !is_vague && judge.verdicts.passes(possible, got)
    }
}

impl fmt::Display for RowModel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Flushes => f.write_str("it flushes subnormals to zero, which --ftz allows"),
            Self::OtherEps(eps, _) => write!(f, "it has another eps; --param eps={eps:e} fits"),
            Self::Corrected => f.write_str("the variance is taken over n - 1"),
            Self::Padded { tile, padding } => {
                let what = match padding {
                    Padding::Zeros => "zeros",
                    Padding::ZerosInLength => "zeros, which count in n too",
                    Padding::LastElement => "copies of its last element",
                };
                write!(f, "padding is counted: the row is filled up to a multiple of {tile} with {what}")
            }
            Self::LostTail(tile) => {
                write!(f, "a tail is lost: the elements after the last multiple of {tile} are left out")
            }
            Self::LostLast => f.write_str("a tail is lost: the last element is left out"),
            Self::NoMaximum => f.write_str("no maximum is subtracted before the exponential"),
            Self::SquaresInHalf => f.write_str("squares overflow or underflow: they, or their sum, are held in f16"),
            Self::OnePassVariance => f.write_str("the variance is taken in one pass, as mean(x^2) - mean(x)^2"),
            Self::RoundsSums(format) => write!(f, "a sum is rounded to {} before it is used", format.name),
            Self::RoundsSteps(format) => write!(f, "its steps are rounded to {}", format.name),
            Self::RoundsStepsTo(bits) => write!(f, "its steps are rounded to {bits} bits"),
            Self::Accumulates(format) => write!(f, "it accumulates in {}", format.name),
        }
    }
}
