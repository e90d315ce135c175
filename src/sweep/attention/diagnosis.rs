//! Finds the usual fault of attention that fits what a sweep found.

use std::fmt;

use super::checker::Place;
use super::heads::{Head, Pattern};
use super::oracle::AttentionCheck;
use super::space::LENGTH_SHIFT;
use crate::float::{Format, HALVES};
use crate::reference::formula::{Allowed, Roundoff};
use crate::reference::{AttentionComputation, AttentionForm, ComputeType};
use crate::sweep::Tally;
use crate::sweep::shaped::FailingLengths;
use crate::sweep::shaped::fit::{Failure, Model, first_fit, tiles};
use crate::sweep::shaped::worst::column_of;

/// The exponential of a score beyond this is near the ends of f32, or beyond them once it is summed.
const GREATEST_PLAIN_SCORE: f64 = 60.0;
/// A finer type has this many more bits than a format.
const FINER_BITS: u32 = 4;

/// The query and the column of a wrong result.
struct FailingQuery {
    head: Head,
    query: usize,
    column: usize,
}

enum AttentionModel {
    Flushes,
    Unscaled,
    /// It is causal where it should not be, or the other way round.
    OtherMask {
        is_causal: bool,
    },
    /// Each query sees so many keys more than it should.
    ShiftedMask(isize),
    LostLast,
    /// The keys stop at the last multiple of this.
    LostTail(usize),
    /// The keys go on to the next multiple of `tile`, with zeros or with copies of the last.
    Padded {
        tile: usize,
        with_zeros: bool,
    },
    /// A tile whose keys are all masked gives NaN. It may be only the first tile that does.
    MaskedTile {
        only_first: bool,
    },
    NoMaximum,
    RoundsWeights(ComputeType),
    RoundsScores(ComputeType),
}

pub fn diagnose(check: &AttentionCheck, tally: &Tally) -> String {
    let space = &check.space;
    let failures = Failure::tested(tally, |row| {
        let call = space.call_of(row.input)?;
        let Place { head, query } = call.place_of(row.input);
        Some(FailingQuery { head: space.heads.of(call, head), query, column: column_of(row) })
    });
    // With another subject as the reference, either may be the one that is wrong.
    let mut models = if check.verdicts.rule.against_subject { Vec::new() } else { AttentionModel::all(check) };
    let failing = FailingLengths::new(tally, LENGTH_SHIFT);
    models.retain(|model| failing.spare_multiples_of(model.tile()));
    let fault = first_fit(&models, check, &failures, "queries");
    let parts: Vec<String> = fault.into_iter().chain(failing.describe(&space.lengths)).collect();
    parts.join("; ")
}

impl AttentionModel {
    /// Those that allow fewer results come first.
    fn all(check: &AttentionCheck) -> Vec<Self> {
        let is_causal = check.function.form == AttentionForm::Causal;
        let mut all = vec![Self::Flushes, Self::Unscaled, Self::OtherMask { is_causal: !is_causal }];
        all.extend([1, -1].into_iter().filter(|_| is_causal).map(Self::ShiftedMask));
        all.extend([Self::LostLast].into_iter().chain(tiles().map(Self::LostTail)));
        all.extend(tiles().flat_map(|tile| [true, false].map(|with_zeros| Self::Padded { tile, with_zeros })));
        all.extend([true, false].map(|only_first| Self::MaskedTile { only_first }));
        all.push(Self::NoMaximum);
        let values = check.function.shaped.signature.format(2);
        let narrower = HALVES.into_iter().filter(|own| own.mantissa_bits() < values.mantissa_bits());
        all.extend(narrower.map(|own| Self::RoundsWeights(ComputeType::Format(own))));
        let narrow = HALVES.into_iter().filter(|&own| own == check.function.shaped.signature.format(0));
        all.extend(narrow.map(|own| Self::RoundsScores(ComputeType::Format(own))));
        all
    }

    /// A kernel that has this fault is right at every multiple of its tile.
    fn tile(&self) -> Option<usize> {
        if let Self::LostTail(tile) | Self::Padded { tile, .. } = *self { Some(tile) } else { None }
    }

    /// What a kernel with this fault may give, and the greatest score that it sees.
    fn outcome(
        &self,
        check: &AttentionCheck,
        &FailingQuery { ref head, query, column }: &FailingQuery,
    ) -> (Allowed, f64) {
        let AttentionCheck { function, verdicts, .. } = check;
        let flushes = verdicts.rule.ftz || matches!(self, Self::Flushes);
        let compute_type = if let Self::RoundsScores(own) = *self { own } else { verdicts.compute_type() };
        let mut computation = AttentionComputation::new(function, compute_type, flushes);
        let length = head.group_of.len();
        let usual = head.keys_seen(function.form, query);
        let mut counts = head.counts(length.min(match *self {
            Self::OtherMask { is_causal } => {
                if is_causal {
                    query + 1
                } else {
                    length
                }
            }
            Self::ShiftedMask(more) => usual.saturating_add_signed(more),
            Self::LostLast => usual.min(length - 1),
            Self::LostTail(tile) => usual.min(length - length % tile),
            _ => usual,
        }));
        // The last group is a key of zeros, whose value is zero too.
        let [keys, values] = [&head.keys, &head.values].map(|own| [&own[..], &vec![0; head.dim()]].concat());
        counts.push(0.0);
        match *self {
            Self::Padded { tile, with_zeros } => {
                let group = if with_zeros { counts.len() - 1 } else { head.group_of[length - 1].into() };
                counts[group] += (length.next_multiple_of(tile) - length) as f64;
            }
            Self::Unscaled => computation.scale = 1.0,
            Self::RoundsWeights(own) => computation.weight_unit = Roundoff::new(own, false).unit,
            _ => {}
        }
        let groups = computation.read(&keys, &values);
        let allowed = computation.allowed(head.query(query), &groups, &counts)[column];
        (allowed, computation.greatest_score(&counts))
    }
}

impl Model<AttentionCheck, FailingQuery> for AttentionModel {
    fn can_be_tested_on(&self, check: &AttentionCheck, failing: &FailingQuery) -> bool {
        match self {
            Self::MaskedTile { .. } | Self::NoMaximum => true,
            _ => !self.outcome(check, failing).0.is_open,
        }
    }

    fn explains(&self, check: &AttentionCheck, failing: &FailingQuery, got: u64) -> bool {
        let (allowed, greatest_score) = self.outcome(check, failing);
        match *self {
            Self::MaskedTile { only_first } => {
                let is_masked = matches!(failing.head.pattern, Pattern::Masked { is_first } if is_first || !only_first);
                is_masked && check.verdicts.to.is_nan(got)
            }
            Self::NoMaximum => greatest_score.abs() > GREATEST_PLAIN_SCORE && is_extreme(check, got, greatest_score),
            _ => !allowed.is_open && check.verdicts.passes(allowed.possible, got),
        }
    }

    fn finer(&self) -> Option<Self> {
        let finer = |format: Format| ComputeType::Bits(format.mantissa_bits() + 1 + FINER_BITS);
        match *self {
            Self::RoundsWeights(ComputeType::Format(format)) => Some(Self::RoundsWeights(finer(format))),
            Self::RoundsScores(ComputeType::Format(format)) => Some(Self::RoundsScores(finer(format))),
            _ => None,
        }
    }
}

/// Whether the plain exponentials of such scores could give this result. They overflow or vanish beyond twice the limit.
fn is_extreme(check: &AttentionCheck, got: u64, greatest_score: f64) -> bool {
    let got = check.verdicts.to.decode(got);
    greatest_score.abs() < 2.0 * GREATEST_PLAIN_SCORE || !got.is_finite() || got == 0.0
}

impl fmt::Display for AttentionModel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Flushes => f.write_str("it flushes subnormals to zero, which --ftz allows"),
            Self::Unscaled => f.write_str("the scores are not scaled; --param scale=1 fits"),
            Self::OtherMask { is_causal: true } => f.write_str("it is causal, which --op causal_attention expects"),
            Self::OtherMask { is_causal: false } => f.write_str("it has no causal mask"),
            Self::ShiftedMask(1..) => f.write_str("the causal mask is off by one: each query sees the next key too"),
            Self::ShiftedMask(_) => f.write_str("the causal mask is off by one: no query sees its own key"),
            Self::LostLast => f.write_str("a tail is lost: the last key is left out"),
            Self::LostTail(tile) => {
                write!(f, "a tail is lost: the keys after the last multiple of {tile} are left out")
            }
            Self::Padded { tile, with_zeros } => {
                let what = if with_zeros { "zeros" } else { "copies of the last" };
                write!(f, "padding is counted: the keys are filled up to a multiple of {tile} with {what}")
            }
            Self::MaskedTile { only_first: true } => {
                f.write_str("a masked first tile gives NaN, as it does if the running maximum starts at -inf")
            }
            Self::MaskedTile { only_first: false } => {
                f.write_str("a tile whose keys are all masked with -inf gives NaN")
            }
            Self::NoMaximum => f.write_str("no maximum is subtracted before the exponential"),
            Self::RoundsWeights(own) => write!(f, "the weights are rounded to {own}"),
            Self::RoundsScores(own) => {
                write!(
                    f,
                    "the scores are rounded to {own}, or the scaled queries are, which --compute-type {own} allows"
                )
            }
        }
    }
}
