//! Asymptotic series, their arithmetic, and how quickly their terms grow. `None` always means "cannot tell".

use std::cmp::Ordering;
use std::rc::Rc;

use crate::reference::formula::arithmetic::{Interval, power_by_squaring};

/// The most terms that a series keeps. A limit is found only if fewer than these cancel.
const MAX_TERMS: usize = 6;

/// `coefficient * growth`.
#[derive(Clone)]
pub struct SeriesTerm {
    /// It is finite, and may have no known sign.
    pub coefficient: Interval,
    pub growth: GrowthRate,
}

/// How a value behaves as x goes to infinity: it is the sum of some terms and a remainder. With neither, it is zero.
#[derive(Clone)]
pub struct Expansion {
    /// Each outgrows those after it, and the remainder.
    terms: Vec<SeriesTerm>,
    /// The remainder is at most some constant times this.
    remainder: Option<GrowthRate>,
}

/// A series as `lead * (1 + excess)`, where `excess` goes to zero.
pub struct Factored {
    pub lead: SeriesTerm,
    pub excess: Expansion,
}

impl SeriesTerm {
    pub fn times(&self, other: &Self, bits: usize) -> Option<Self> {
        let coefficient = self.coefficient.mul(&other.coefficient, bits)?;
        Some(Self { coefficient, growth: self.growth.times(&other.growth)? })
    }

    fn reciprocal(&self, bits: usize) -> Option<Self> {
        let coefficient = Interval::from(1.0).div(&self.coefficient, bits)?;
        Some(Self { coefficient, growth: self.growth.raised(-1.0)? })
    }

    fn is_zero(&self) -> bool {
        self.coefficient.exact() == Some(0.0)
    }
}

impl From<SeriesTerm> for Expansion {
    fn from(term: SeriesTerm) -> Self {
        Self { terms: if term.is_zero() { Vec::new() } else { vec![term] }, remainder: None }
    }
}

impl Expansion {
    /// A value of which it is known only that it stays bounded.
    pub const BOUNDED: Self = Self { terms: Vec::new(), remainder: Some(GrowthRate::CONSTANT) };

    /// An infinity or a NaN has no series.
    pub fn constant(value: Interval) -> Option<Self> {
        let is_finite = value.exact().is_none_or(f64::is_finite);
        is_finite.then(|| SeriesTerm { coefficient: value, growth: GrowthRate::CONSTANT }.into())
    }

    /// The sum of terms in any order, and of remainders that have these bounds.
    pub fn sum(unsorted: Vec<SeriesTerm>, mut remainders: Vec<GrowthRate>, bits: usize) -> Option<Self> {
        let mut terms: Vec<SeriesTerm> = Vec::new();
        for term in unsorted.into_iter().filter(|term| !term.is_zero()) {
            let orders = terms.iter().map(|other| term.growth.compare(&other.growth, bits));
            match orders.enumerate().find(|&(_, order)| order != Some(Ordering::Less)) {
                None => terms.push(term),
                Some((_, None)) => remainders.push(term.growth),
                Some((place, Some(Ordering::Equal))) => {
                    terms[place].coefficient = terms[place].coefficient.add(&term.coefficient, bits)?;
                    terms.retain(|term| !term.is_zero());
                }
                Some((place, Some(_))) => terms.insert(place, term),
            }
        }
        remainders.extend(terms.get(MAX_TERMS).map(|term| term.growth.clone()));
        terms.truncate(MAX_TERMS);
        let Some(mut remainder) = remainders.pop() else { return Some(Self { terms, remainder: None }) };
        for other in &remainders {
            remainder = remainder.bound(other, bits)?;
        }
        while let Some(last) = terms.pop_if(|last| last.growth.compare(&remainder, bits) != Some(Ordering::Greater)) {
            remainder = remainder.bound(&last.growth, bits)?;
        }
        Some(Self { terms, remainder: Some(remainder) })
    }

    pub fn terms(&self) -> &[SeriesTerm] {
        &self.terms
    }

    /// The growth of its greatest part, unless it is zero.
    fn size(&self) -> Option<&GrowthRate> {
        self.terms.first().map(|term| &term.growth).or(self.remainder.as_ref())
    }

    /// How it compares with zero.
    pub fn sign(&self) -> Option<Ordering> {
        match self.terms.first() {
            Some(lead) => lead.coefficient.order(&0.0.into()),
            None => self.remainder.is_none().then_some(Ordering::Equal),
        }
    }

    /// Its value, if that does not change with x.
    pub fn as_constant(&self, bits: usize) -> Option<Interval> {
        match &self.terms[..] {
            _ if self.remainder.is_some() => None,
            [] => Some(0.0.into()),
            [only] => only.growth.trend(bits)?.is_eq().then(|| only.coefficient.clone()),
            _ => None,
        }
    }

    /// What it tends to. A zero is +0, whichever side it is approached from.
    pub fn limit(&self, bits: usize) -> Option<Interval> {
        Some(match self.size().map_or(Some(Ordering::Less), |size| size.trend(bits))? {
            Ordering::Less => 0.0.into(),
            Ordering::Equal => self.terms.first()?.coefficient.clone(),
            Ordering::Greater => Interval::from(f64::INFINITY).negated_if(self.sign()?.is_lt()),
        })
    }

    /// The terms that have this [trend](GrowthRate::trend). The remainder must vanish, and belongs with the terms that
    /// do.
    pub fn part(&self, trend: Ordering, bits: usize) -> Option<Self> {
        if self.remainder.as_ref().is_some_and(|remainder| remainder.trend(bits) != Some(Ordering::Less)) {
            return None;
        }
        let mut terms = Vec::new();
        for term in &self.terms {
            if term.growth.trend(bits)? == trend {
                terms.push(term.clone());
            }
        }
        Some(Self { terms, remainder: self.remainder.clone().filter(|_| trend.is_lt()) })
    }

    pub fn factored(&self, bits: usize) -> Option<Factored> {
        let (lead, rest) = self.terms.split_first()?;
        let rest = Self { terms: rest.to_vec(), remainder: self.remainder.clone() };
        Some(Factored { lead: lead.clone(), excess: rest.mul(&lead.reciprocal(bits)?.into(), bits)? })
    }

    pub fn neg(&self) -> Self {
        let negated =
            |term: &SeriesTerm| SeriesTerm { coefficient: term.coefficient.neg(), growth: term.growth.clone() };
        Self { terms: self.terms.iter().map(negated).collect(), remainder: self.remainder.clone() }
    }

    pub fn add(&self, other: &Self, bits: usize) -> Option<Self> {
        let remainders = self.remainder.iter().chain(&other.remainder).cloned().collect();
        Self::sum([&self.terms[..], &other.terms[..]].concat(), remainders, bits)
    }

    pub fn mul(&self, other: &Self, bits: usize) -> Option<Self> {
        let terms = self.terms.iter().flat_map(|own| other.terms.iter().map(move |theirs| own.times(theirs, bits)));
        let remainders = [self.remainder.as_ref().zip(other.size()), other.remainder.as_ref().zip(self.size())];
        let remainders = remainders.into_iter().flatten().map(|(remainder, size)| remainder.times(size));
        Self::sum(terms.collect::<Option<_>>()?, remainders.collect::<Option<_>>()?, bits)
    }

    /// It sums the geometric series `1 / (1 + e) = 1 - e * (1 - e * (1 - ...))`.
    pub fn reciprocal(&self, bits: usize) -> Option<Self> {
        let Factored { lead, excess } = self.factored(bits)?;
        let one = Self::constant(1.0.into())?;
        let mut geometric = Self::BOUNDED;
        for _ in 0..MAX_TERMS {
            geometric = one.add(&excess.mul(&geometric, bits)?.neg(), bits)?;
        }
        geometric.mul(&lead.reciprocal(bits)?.into(), bits)
    }

    /// An integer power, by repeated squaring.
    pub fn powi(&self, n: i32, bits: usize) -> Option<Self> {
        match n {
            ..0 => self.powi(-n, bits)?.reciprocal(bits),
            0 => Self::constant(1.0.into()),
            _ => power_by_squaring(self, n, &|a, b| a.mul(b, bits)),
        }
    }
}

/// The deepest nesting of exponentials. The cost of a comparison multiplies with each level.
const MAX_HEIGHT: usize = 4;

/// `x^power * log(x)^log_power`, times some exponentials, for a positive x that goes to infinity.
#[derive(Clone)]
pub struct GrowthRate {
    power: f64,
    log_power: f64,
    exponentials: Vec<Exponential>,
}

/// The exponential of `multiple` times the growing terms of `argument`.
#[derive(Clone)]
struct Exponential {
    multiple: f64,
    /// Exponentials that share one argument cancel exactly, even if its coefficients are inexact.
    argument: Rc<Expansion>,
}

impl GrowthRate {
    pub const CONSTANT: Self = Self { power: 0.0, log_power: 0.0, exponentials: Vec::new() };
    pub const LINEAR: Self = Self { power: 1.0, log_power: 0.0, exponentials: Vec::new() };
    const LOGARITHMIC: Self = Self { power: 0.0, log_power: 1.0, exponentials: Vec::new() };

    /// The exponential of the growing terms of a series.
    pub fn exponential(argument: &Rc<Expansion>) -> Option<Self> {
        let exponentials = vec![Exponential { multiple: 1.0, argument: argument.clone() }];
        Some(Self { exponentials, ..Self::CONSTANT }).filter(|growth| growth.height() <= MAX_HEIGHT)
    }

    fn height(&self) -> usize {
        let terms = self.exponentials.iter().flat_map(|own| own.argument.terms().first());
        terms.map(|term| term.growth.height() + 1).max().unwrap_or(0)
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        let mut exponentials = self.exponentials.clone();
        for theirs in &other.exponentials {
            match exponentials.iter_mut().find(|own| Rc::ptr_eq(&own.argument, &theirs.argument)) {
                Some(own) => own.multiple += theirs.multiple,
                None => exponentials.push(theirs.clone()),
            }
        }
        exponentials.retain(|own| own.multiple != 0.0);
        Self { power: self.power + other.power, log_power: self.log_power + other.log_power, exponentials }.if_exact()
    }

    /// `power` must be a power of two, or the negative of one.
    pub fn raised(&self, power: f64) -> Option<Self> {
        let mut exponentials = self.exponentials.clone();
        exponentials.iter_mut().for_each(|own| own.multiple *= power);
        Self { power: self.power * power, log_power: self.log_power * power, exponentials }.if_exact()
    }

    /// Powers are compared for equality, so they must stay where f64 adds them exactly.
    fn if_exact(self) -> Option<Self> {
        let is_exact = |power: f64| power.abs() < 1e9 && (power * 1024.0).fract() == 0.0;
        let multiples_are_exact = self.exponentials.iter().all(|own| is_exact(own.multiple));
        (is_exact(self.power) && is_exact(self.log_power) && multiples_are_exact).then_some(self)
    }

    /// Its logarithm. There is none if that would need `log(log(x))`.
    pub fn logarithm(&self, bits: usize) -> Option<Expansion> {
        self.main_logarithm(bits).filter(|_| self.log_power == 0.0)
    }

    /// The logarithm of all its factors but the power of `log(x)`, which any other outgrows.
    fn main_logarithm(&self, bits: usize) -> Option<Expansion> {
        let mut terms = vec![SeriesTerm { coefficient: self.power.into(), growth: Self::LOGARITHMIC }];
        for Exponential { multiple, argument } in &self.exponentials {
            let multiple = SeriesTerm { coefficient: (*multiple).into(), growth: Self::CONSTANT };
            for term in argument.terms() {
                if term.growth.trend(bits)?.is_gt() {
                    terms.push(term.times(&multiple, bits)?);
                }
            }
        }
        Expansion::sum(terms, Vec::new(), bits)
    }

    /// It is `Greater` if it goes to infinity, `Less` if it goes to zero, and `Equal` if it is constant.
    pub fn trend(&self, bits: usize) -> Option<Ordering> {
        let main = match self.exponentials.is_empty() {
            true => self.power.partial_cmp(&0.0)?,
            false => self.main_logarithm(bits)?.sign()?,
        };
        Some(main.then(self.log_power.partial_cmp(&0.0)?))
    }

    /// Which of two outgrows the other. That cannot be told if their exponents agree as far as they are known.
    pub fn compare(&self, other: &Self, bits: usize) -> Option<Ordering> {
        self.times(&other.raised(-1.0)?)?.trend(bits)
    }

    /// A growth that neither of two outgrows.
    pub fn bound(&self, other: &Self, bits: usize) -> Option<Self> {
        if let Some(order) = self.compare(other, bits) {
            return Some(if order.is_ge() { self } else { other }.clone());
        }
        let beyond = self.raised(if self.trend(bits)?.is_gt() { 2.0 } else { 0.5 })?;
        beyond.compare(other, bits)?.is_ge().then_some(beyond)
    }
}
