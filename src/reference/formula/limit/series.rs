//! Asymptotic series, and their arithmetic. `None` always means "cannot tell".

use std::cmp::Ordering;

use super::super::interval::Interval;
use super::growth::Growth;

/// The most terms that a series keeps. A limit is found only if fewer than these cancel.
const MAX_TERMS: usize = 6;

/// `coefficient * growth`.
#[derive(Clone)]
pub struct Term {
    /// It is finite, and may have no known sign.
    pub coefficient: Interval,
    pub growth: Growth,
}

/// How a value behaves as x goes to infinity: it is the sum of some terms and a remainder. With neither, it is zero.
#[derive(Clone)]
pub struct Series {
    /// Each outgrows those after it, and the remainder.
    terms: Vec<Term>,
    /// The remainder is at most some constant times this.
    remainder: Option<Growth>,
}

/// A series as `lead * (1 + excess)`, where `excess` goes to zero.
pub struct Factored {
    pub lead: Term,
    pub excess: Series,
}

impl Term {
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

impl From<Term> for Series {
    fn from(term: Term) -> Self {
        Self { terms: if term.is_zero() { Vec::new() } else { vec![term] }, remainder: None }
    }
}

impl Series {
    /// A value of which it is known only that it stays bounded.
    pub const BOUNDED: Self = Self { terms: Vec::new(), remainder: Some(Growth::CONSTANT) };

    /// An infinity or a NaN has no series.
    pub fn constant(value: Interval) -> Option<Self> {
        let is_finite = value.exact().is_none_or(f64::is_finite);
        is_finite.then(|| Term { coefficient: value, growth: Growth::CONSTANT }.into())
    }

    /// The sum of terms in any order, and of remainders that have these bounds.
    pub fn sum(unsorted: Vec<Term>, mut remainders: Vec<Growth>, bits: usize) -> Option<Self> {
        let mut terms: Vec<Term> = Vec::new();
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

    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// The growth of its greatest part, unless it is zero.
    fn size(&self) -> Option<&Growth> {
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

    /// The terms that have this [trend](Growth::trend). The remainder must vanish, and belongs with the terms that do.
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
        let negated = |term: &Term| Term { coefficient: term.coefficient.neg(), growth: term.growth.clone() };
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
            1 => Some(self.clone()),
            _ => {
                let root = self.powi(n / 2, bits)?;
                root.mul(&root, bits)?.mul(&self.powi(n % 2, bits)?, bits)
            }
        }
    }
}
