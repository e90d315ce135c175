//! The usual faults of matrix products, each as the results that it could give.

use std::fmt;

use super::check::ProductCheck;
use super::elements::Elements;
use super::factors::{Factors, Inner};
use crate::float::{Format, HALVES, power_of_two};
use crate::reference::formula::{Allowed, Roundoff};
use crate::reference::{ComputeType, Possible};
use crate::sweep::Rule;
use crate::sweep::shaped::fit::{Model, tiles};

/// A finer type has this many more bits than a format.
const FINER_BITS: u32 = 3;

/// The operands of a model are those of a product of one row and one column.
pub enum ProductModel {
    Flushes,
    /// The result is the further operand of this place and name.
    Returns(usize, &'static str),
    LostLast,
    /// The sum stops at the last multiple of this.
    LostTail(usize),
    /// The sum goes on to the next multiple of this, with copies of its last term.
    Padded(usize),
    /// Some partial sums are rounded to this type, and then added up.
    RoundsPartialSums(ComputeType),
}

impl ProductModel {
    /// Those that allow fewer results come first.
    pub fn all(check: &ProductCheck) -> Vec<Self> {
        let signature = check.function.shaped.signature;
        let mut all = vec![Self::Flushes];
        all.extend(check.function.further().map(|place| Self::Returns(place, signature.name(place))));
        all.extend([Self::LostLast].into_iter().chain(tiles().map(Self::LostTail)).chain(tiles().map(Self::Padded)));
        let is_used = |format: &Format| signature.arrays().iter().any(|own| own.format == *format);
        all.extend(HALVES.into_iter().filter(is_used).map(|own| Self::RoundsPartialSums(ComputeType::Format(own))));
        all
    }

    /// A kernel that has this fault is right at every multiple of its tile.
    pub fn tile(&self) -> Option<usize> {
        if let Self::LostTail(tile) | Self::Padded(tile) = *self { Some(tile) } else { None }
    }

    /// Whether its sum ends before the last term, or after it.
    pub fn ends_wrongly(&self) -> bool {
        matches!(self, Self::LostLast | Self::LostTail(_) | Self::Padded(_))
    }

    /// The operands as a kernel with this fault adds them up.
    fn as_seen(&self, factors: &Factors) -> Factors {
        let length = factors.length();
        let seen = match *self {
            Self::LostLast => length - 1,
            Self::LostTail(tile) => length - length % tile,
            Self::Padded(tile) => length.next_multiple_of(tile),
            _ => return factors.clone(),
        };
        // The last term becomes a group of its own.
        let mut own = factors.clone();
        own.left.extend(factors.row(0).last());
        own.right.extend(factors.column(0).last());
        let mut group_of = factors.inner.group_of.clone();
        group_of.resize(seen, factors.groups() as u32);
        own.inner = Inner::new(group_of, factors.groups() + 1);
        own.spikes[0].take_if(|spike| spike.place >= seen);
        own
    }
}

impl Model<ProductCheck, Factors> for ProductModel {
    fn can_be_tested_on(&self, _: &ProductCheck, factors: &Factors) -> bool {
        match *self {
            Self::LostTail(tile) => factors.length() >= tile,
            Self::LostLast => factors.length() > 1,
            _ => true,
        }
    }

    fn explains(&self, check: &ProductCheck, factors: &Factors, got: u64) -> bool {
        let rule = check.verdicts.rule;
        let verdicts = check.verdicts.with(Rule { ftz: rule.ftz || matches!(self, Self::Flushes), ..rule });
        let seen = self.as_seen(factors);
        let mut elements = Elements::new(&check.function, verdicts, &seen);
        let further = seen.further_at(0, 0);
        let Allowed { possible, is_open } = match *self {
            Self::Returns(place, _) => {
                let value = check.function.shaped.signature.format(place).decode(further[place]);
                Allowed { possible: Possible::only(value), is_open: false }
            }
            Self::RoundsPartialSums(compute_type) => {
                let narrow = Roundoff::new(compute_type, false);
                let sums = elements.sums(0, 0);
                // Each of many parts may underflow, and the parts and their sum are each rounded.
                let underflow = sums.terms.min(power_of_two(8)) * narrow.unit * narrow.min_normal;
                let loss = elements.computation.bound.loss(sums) + 2.0 * narrow.unit * sums.reach + underflow;
                let product = Possible::between(sums.value - loss, sums.value + loss);
                let possible = elements.computation.after_product(product, sums.terms, &further);
                Allowed { possible, is_open: sums.reach > narrow.max_finite }
            }
            _ => elements.allowed(0, 0),
        };
        is_open || verdicts.passes(possible, got)
    }

    fn finer(&self) -> Option<Self> {
        let Self::RoundsPartialSums(ComputeType::Format(format)) = self else { return None };
        Some(Self::RoundsPartialSums(ComputeType::Bits(format.mantissa_bits() + 1 + FINER_BITS)))
    }
}

impl fmt::Display for ProductModel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Flushes => f.write_str("it flushes subnormals to zero, which --ftz allows"),
            Self::Returns(_, name) => write!(f, "the product is lost: the result is `{name}` as it was given"),
            Self::LostLast => f.write_str("a tail of k is lost: the last product is left out"),
            Self::LostTail(tile) => {
                write!(f, "a tail of k is lost: the products after the last multiple of {tile} are left out")
            }
            Self::Padded(tile) => {
                write!(f, "padding is counted: k is filled up to a multiple of {tile} with copies of its last product")
            }
            Self::RoundsPartialSums(compute_type) => write!(f, "partial sums pass through {compute_type}"),
        }
    }
}
