//! How quickly a term of a [`Series`] grows or vanishes.

use std::cmp::Ordering;
use std::rc::Rc;

use super::series::{Series, Term};

/// The deepest nesting of exponentials. The cost of a comparison multiplies with each level.
const MAX_HEIGHT: usize = 4;

/// `x^power * log(x)^log_power`, times some exponentials, for a positive x that goes to infinity.
#[derive(Clone)]
pub struct Growth {
    power: f64,
    log_power: f64,
    exponentials: Vec<Exponential>,
}

/// The exponential of `multiple` times the growing terms of `argument`.
#[derive(Clone)]
struct Exponential {
    multiple: f64,
    /// Exponentials that share one argument cancel exactly, even if its coefficients are inexact.
    argument: Rc<Series>,
}

impl Growth {
    pub const CONSTANT: Self = Self { power: 0.0, log_power: 0.0, exponentials: Vec::new() };
    pub const LINEAR: Self = Self { power: 1.0, log_power: 0.0, exponentials: Vec::new() };
    const LOGARITHMIC: Self = Self { power: 0.0, log_power: 1.0, exponentials: Vec::new() };

    /// The exponential of the growing terms of a series.
    pub fn exponential(argument: &Rc<Series>) -> Option<Self> {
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
    pub fn logarithm(&self, bits: usize) -> Option<Series> {
        self.main_logarithm(bits).filter(|_| self.log_power == 0.0)
    }

    /// The logarithm of all its factors but the power of `log(x)`, which any other outgrows.
    fn main_logarithm(&self, bits: usize) -> Option<Series> {
        let mut terms = vec![Term { coefficient: self.power.into(), growth: Self::LOGARITHMIC }];
        for Exponential { multiple, argument } in &self.exponentials {
            let multiple = Term { coefficient: (*multiple).into(), growth: Self::CONSTANT };
            for term in argument.terms() {
                if term.growth.trend(bits)?.is_gt() {
                    terms.push(term.times(&multiple, bits)?);
                }
            }
        }
        Series::sum(terms, Vec::new(), bits)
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
