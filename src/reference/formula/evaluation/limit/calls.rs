//! The series of a function's value, given the series of its argument.

use std::cmp::Ordering;
use std::rc::Rc;

use super::series::{Expansion, Factored, GrowthRate, SeriesTerm};
use crate::float::power_of_two;
use crate::reference::formula::arithmetic::Endpoint::Small;
use crate::reference::formula::arithmetic::Interval;
use crate::reference::formula::evaluation::{call, small_integer};
use crate::reference::formula::graph::{HandCoded, Method, Subdomain, UnaryFunction};
use crate::reference::formula::syntax::parse;

impl UnaryFunction {
    pub(super) fn series(&self, x: &Rc<Expansion>, bits: usize) -> Option<Rc<Expansion>> {
        if let Some(constant) = x.as_constant(bits) {
            return Expansion::constant(self.apply(&constant, bits)?).map(Rc::new);
        }
        match (self.hand_coded, self.method) {
            (Some(HandCoded::Exp), _) => exp(x, bits).map(Rc::new),
            (Some(HandCoded::Log), _) => log(x, bits).map(Rc::new),
            (Some(HandCoded::Sqrt), _) => sqrt(x, bits).map(Rc::new),
            (_, Method::Step(_)) => self.series_of_step(x, bits).map(Rc::new),
            _ => self.series_by_formula(x, bits).or_else(|| self.series_where_smooth(x, bits).map(Rc::new)),
        }
    }

    /// It uses a local formula that holds around the argument's limit, or else the function's own formula.
    fn series_by_formula(&self, x: &Rc<Expansion>, bits: usize) -> Option<Rc<Expansion>> {
        if let Some(limit) = x.limit(bits).and_then(|limit| limit.exact()) {
            if let Some(text) = self.at_infinity.filter(|_| limit.is_infinite()) {
                return parse(text).expect("the catalogue's formulas parse").series(x, bits);
            }
            if let Some(near) = x.part(Ordering::Less, bits).and_then(|offset| self.series_near(limit, offset, bits)) {
                return Some(near);
            }
        }
        if self.text.is_empty() { None } else { self.formula().series(x, bits) }
    }

    /// The series at `centre` plus an offset that goes to zero, if a local formula holds there.
    fn series_near(&self, centre: f64, offset: Expansion, bits: usize) -> Option<Rc<Expansion>> {
        let local = self
            .local_formulas()
            .iter()
            .find(|local| matches!(local.subdomain, Subdomain::Near(own) if own == centre))?;
        local.formula.series(&Rc::new(offset), bits)
    }

    /// Where its slope is finite, a function is as near to its limit as its argument is, but for a constant factor.
    fn series_where_smooth(&self, x: &Expansion, bits: usize) -> Option<Expansion> {
        let limit = x.limit(bits).filter(|limit| !limit.is_infinite())?;
        let is_smooth = match self.method {
            // The slope of the cube root is infinite at zero.
            Method::Monotone(_) if self.hand_coded == Some(HandCoded::Cbrt) => limit.order(&0.0.into())?.is_ne(),
            Method::Monotone(own) => limit.low > Small(own.domain[0]) && limit.high < Small(own.domain[1]),
            // These are smooth wherever they are finite.
            Method::Sinusoid { .. } | Method::Special(_) => true,
            Method::Defined | Method::Step(_) => false,
        };
        let distance = x.part(Ordering::Less, bits).filter(|_| is_smooth)?.mul(&Expansion::BOUNDED, bits)?;
        Expansion::constant(self.apply(&limit, bits)?)?.add(&distance, bits)
    }

    /// A rounding to an integer stays near an argument that grows, and ends up constant at one that does not.
    fn series_of_step(&self, x: &Expansion, bits: usize) -> Option<Expansion> {
        let limit = x.limit(bits)?;
        if limit.is_infinite() {
            return x.add(&Expansion::BOUNDED, bits);
        }
        let reach = Small(power_of_two(-100));
        let offset = match x.part(Ordering::Less, bits)?.sign() {
            Some(side) => Interval::between(Small(0.0), reach).negated_if(side.is_lt()),
            None => Interval::within(reach),
        };
        Expansion::constant(self.apply(&limit.add(&offset, bits)?, bits).filter(Interval::is_point)?)
    }
}

fn near(name: &str, centre: f64, offset: Expansion, bits: usize) -> Option<Rc<Expansion>> {
    UnaryFunction::named(name)?.series_near(centre, offset, bits)
}

/// It is the product of the exponentials of the growing terms, of the constant one, and of the vanishing ones.
fn exp(x: &Rc<Expansion>, bits: usize) -> Option<Expansion> {
    let grows = !x.part(Ordering::Greater, bits)?.terms().is_empty();
    let growth = if grows { GrowthRate::exponential(x)? } else { GrowthRate::CONSTANT };
    let coefficient = call("exp", &x.part(Ordering::Equal, bits)?.limit(bits)?, bits)?;
    near("exp", 0.0, x.part(Ordering::Less, bits)?, bits)?.mul(&SeriesTerm { coefficient, growth }.into(), bits)
}

fn log(x: &Expansion, bits: usize) -> Option<Expansion> {
    let Factored { lead, excess } = x.factored(bits)?;
    let of_lead =
        lead.growth.logarithm(bits)?.add(&Expansion::constant(call("log", &lead.coefficient, bits)?)?, bits)?;
    near("log", 1.0, excess, bits)?.add(&of_lead, bits)
}

fn sqrt(x: &Expansion, bits: usize) -> Option<Expansion> {
    let Factored { lead, excess } = x.factored(bits)?;
    let coefficient = call("sqrt", &lead.coefficient, bits).filter(|root| !root.is_nan())?;
    near("sqrt", 1.0, excess, bits)?.mul(&SeriesTerm { coefficient, growth: lead.growth.raised(0.5)? }.into(), bits)
}

/// Integers and sixteenths keep the coefficients exact, where any other power goes through the logarithm.
pub fn pow(base: &Expansion, power: &Expansion, bits: usize) -> Option<Expansion> {
    if let Some(power) = power.as_constant(bits) {
        if let Some(n) = small_integer(&power) {
            return base.powi(n, bits);
        }
        if let Some(power) = power.exact().filter(|power| power.fract() != 0.0 && (16.0 * power).fract() == 0.0) {
            return pow(&sqrt(base, bits)?, &Expansion::constant((2.0 * power).into())?, bits);
        }
    }
    exp(&Rc::new(log(base, bits)?.mul(power, bits)?), bits)
}
