//! The series of a function's value, given the series of its argument.

use std::cmp::Ordering;
use std::rc::Rc;

use super::super::endpoint::Endpoint::Small;
use super::super::forms::Region;
use super::super::functions::{Method, OwnCode, UnaryFunction};
use super::super::interval::Interval;
use super::super::operations::{call, small_integer};
use super::super::parse::parse;
use super::growth::Growth;
use super::series::{Factored, Series, Term};
use crate::float::power_of_two;

impl UnaryFunction {
    pub(super) fn series(&self, x: &Rc<Series>, bits: usize) -> Option<Rc<Series>> {
        if let Some(constant) = x.as_constant(bits) {
            return Series::constant(self.apply(&constant, bits)?).map(Rc::new);
        }
        match (self.own_code, self.method) {
            (Some(OwnCode::Exp), _) => exp(x, bits).map(Rc::new),
            (Some(OwnCode::Log), _) => log(x, bits).map(Rc::new),
            (Some(OwnCode::Sqrt), _) => sqrt(x, bits).map(Rc::new),
            (_, Method::Step(_)) => self.series_of_step(x, bits).map(Rc::new),
            _ => self.series_by_formula(x, bits).or_else(|| self.series_where_smooth(x, bits).map(Rc::new)),
        }
    }

    /// It uses a form that holds around the argument's limit, or else the function's own formula.
    fn series_by_formula(&self, x: &Rc<Series>, bits: usize) -> Option<Rc<Series>> {
        if let Some(limit) = x.limit(bits).and_then(|limit| limit.exact()) {
            if let Some(text) = self.at_infinity.filter(|_| limit.is_infinite()) {
                return parse(text).expect("the forms parse").series(x, bits);
            }
            if let Some(near) = x.part(Ordering::Less, bits).and_then(|offset| self.series_near(limit, offset, bits)) {
                return Some(near);
            }
        }
        if self.text.is_empty() { None } else { self.formula().series(x, bits) }
    }

    /// The series at `centre` plus an offset that goes to zero, if a form holds there.
    fn series_near(&self, centre: f64, offset: Series, bits: usize) -> Option<Rc<Series>> {
        let form = self.parsed_forms().iter().find(|form| matches!(form.region, Region::Near(own) if own == centre))?;
        form.formula.series(&Rc::new(offset), bits)
    }

    /// Where its slope is finite, a function is as near to its limit as its argument is, but for a constant factor.
    fn series_where_smooth(&self, x: &Series, bits: usize) -> Option<Series> {
        let limit = x.limit(bits).filter(|limit| !limit.is_infinite())?;
        let is_smooth = match self.method {
            // The slope of the cube root is infinite at zero.
            Method::Monotone(_) if self.own_code == Some(OwnCode::Cbrt) => limit.order(&0.0.into())?.is_ne(),
            Method::Monotone(own) => limit.low > Small(own.domain[0]) && limit.high < Small(own.domain[1]),
            // These are smooth wherever they are finite.
            Method::Wave { .. } | Method::Special(_) => true,
            Method::Defined | Method::Step(_) => false,
        };
        let distance = x.part(Ordering::Less, bits).filter(|_| is_smooth)?.mul(&Series::BOUNDED, bits)?;
        Series::constant(self.apply(&limit, bits)?)?.add(&distance, bits)
    }

    /// A rounding to an integer stays near an argument that grows, and ends up constant at one that does not.
    fn series_of_step(&self, x: &Series, bits: usize) -> Option<Series> {
        let limit = x.limit(bits)?;
        if limit.is_infinite() {
            return x.add(&Series::BOUNDED, bits);
        }
        let reach = Small(power_of_two(-100));
        let offset = match x.part(Ordering::Less, bits)?.sign() {
            Some(side) => Interval::between(Small(0.0), reach).negated_if(side.is_lt()),
            None => Interval::within(reach),
        };
        Series::constant(self.apply(&limit.add(&offset, bits)?, bits).filter(Interval::is_point)?)
    }
}

fn near(name: &str, centre: f64, offset: Series, bits: usize) -> Option<Rc<Series>> {
    UnaryFunction::named(name)?.series_near(centre, offset, bits)
}

/// It is the product of the exponentials of the growing terms, of the constant one, and of the vanishing ones.
fn exp(x: &Rc<Series>, bits: usize) -> Option<Series> {
    let grows = !x.part(Ordering::Greater, bits)?.terms().is_empty();
    let growth = if grows { Growth::exponential(x)? } else { Growth::CONSTANT };
    let coefficient = call("exp", &x.part(Ordering::Equal, bits)?.limit(bits)?, bits)?;
    near("exp", 0.0, x.part(Ordering::Less, bits)?, bits)?.mul(&Term { coefficient, growth }.into(), bits)
}

fn log(x: &Series, bits: usize) -> Option<Series> {
    let Factored { lead, excess } = x.factored(bits)?;
    let of_lead = lead.growth.logarithm(bits)?.add(&Series::constant(call("log", &lead.coefficient, bits)?)?, bits)?;
    near("log", 1.0, excess, bits)?.add(&of_lead, bits)
}

fn sqrt(x: &Series, bits: usize) -> Option<Series> {
    let Factored { lead, excess } = x.factored(bits)?;
    let coefficient = call("sqrt", &lead.coefficient, bits).filter(|root| !root.is_nan())?;
    near("sqrt", 1.0, excess, bits)?.mul(&Term { coefficient, growth: lead.growth.raised(0.5)? }.into(), bits)
}

/// Integers and sixteenths keep the coefficients exact, where any other power goes through the logarithm.
pub fn pow(base: &Series, power: &Series, bits: usize) -> Option<Series> {
    if let Some(power) = power.as_constant(bits) {
        if let Some(n) = small_integer(&power) {
            return base.powi(n, bits);
        }
        if let Some(power) = power.exact().filter(|power| power.fract() != 0.0 && (16.0 * power).fract() == 0.0) {
            return pow(&sqrt(base, bits)?, &Series::constant((2.0 * power).into())?, bits);
        }
    }
    exp(&Rc::new(log(base, bits)?.mul(power, bits)?), bits)
}
