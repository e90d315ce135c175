//! Other formulas for some functions, which hold in a region and show how the value leaves an exact number there.
//!
//! `tanh(x)` is x less a hair near zero, and 1 less a hair far out. One call in f64 cannot tell that, and these
//! formulas can, both in a [`Split`](super::split::Split) and in a vector's lanes.

use std::sync::LazyLock;

use super::Formula;
use super::functions::UnaryFunction;
use super::parse::parse;

/// The arguments that a form is used at. None has a zero, an infinity or NaN.
#[derive(Clone, Copy)]
pub enum Region {
    /// Those within [`reach`] of this number, but for the number itself. The form's `x` is the argument less the
    /// number.
    Near(f64),
    Above(f64),
    Below(f64),
}
use Region::{Above, Below, Near};

/// Each series leaves out less than x^4 of the value, so within this distance it is as good as a pass of `bits` bits.
pub const fn reach(bits: usize) -> f64 {
    crate::float::power_of_two(-((bits / 4) as i32))
}

/// Up to here, an integer power is exact.
const FAR: f64 = super::operations::MAX_POWER;

const LOG1P: &str = "x * (1 + x * (-1/2 + x * (1/3 + x * (-1/4 + x * unit / 4))))";

/// The columns are the function, the region and the formula.
#[rustfmt::skip]
pub const FORMS: &[(&str, Region, &str)] = &[
    ("exp",   Near(0.0),   "1 + x * (1 + x * (1/2 + x * (1/6 + x * (unit / 16))))"),
    ("expm1", Near(0.0),   "x * (1 + x * (1/2 + x * (1/6 + x * (1/24 + x * unit / 64))))"),
    ("expm1", Below(-4.0), "exp(x) - 1"),
    ("exp2",  Near(0.0),   "exp(x * log(2))"),
    ("exp10", Near(0.0),   "exp(x * log(10))"),
    ("log1p", Near(0.0),   LOG1P),
    ("log1p", Below(-0.5), "log(1 + x)"),
    ("log",   Near(1.0),   LOG1P),
    ("sqrt",  Near(1.0),   "1 + x * (1/2 + x * (-1/8 + x * (1/16 + x * unit / 16)))"),

    ("sin",   Near(0.0),   "x * (1 + x^2 * (-1/6 + x^2 * unit / 64))"),
    ("cos",   Near(0.0),   "1 + x^2 * (-1/2 + x^2 * (1/24 + x^2 * unit))"),
    ("asin",  Near(0.0),   "x * (1 + x^2 * (1/6 + x^2 * unit / 8))"),
    ("atan",  Near(0.0),   "x * (1 + x^2 * (-1/3 + x^2 * unit / 4))"),
    ("sinh",  Near(0.0),   "x * (1 + x^2 * (1/6 + x^2 * unit / 64))"),
    ("cosh",  Near(0.0),   "1 + x^2 * (1/2 + x^2 * (1/24 + x^2 * unit))"),
    ("asinh", Near(0.0),   "x * (1 + x^2 * (-1/6 + x^2 * unit / 8))"),
    ("atanh", Near(0.0),   "x * (1 + x^2 * (1/3 + x^2 * unit / 4))"),
    ("tanh",  Near(0.0),   "x * (1 + x^2 * (-1/3 + x^2 * unit / 4))"),
    ("tanh",  Above(2.0),  "1 - 2 / (1 + exp(2 * x))"),
    ("tanh",  Below(-2.0), "2 / (1 + exp(-2 * x)) - 1"),

    ("erf",   Near(0.0),   "2 / sqrt(pi) * x * (1 + x^2 * (-1/3 + x^2 * unit / 8))"),
    ("erf",   Above(2.0),  "1 - erfc(x)"),
    ("erf",   Below(-2.0), "erfc(-x) - 1"),
    ("erfc",  Near(0.0),   "1 - erf(x)"),
    ("erfc",  Below(-2.0), "2 - erfc(-x)"),
    ("sinc",  Near(0.0),   "1 + (pi * x)^2 * (-1/6 + (pi * x)^2 * (1/120 + x^2 * unit / 64))"),
    // The decimal is zeta(3) / 3.
    ("lgamma", Near(1.0),  "x * (digamma(1) + x * (pi^2 / 12 + x * (unit / 1e28 - 0.40068563438653142846657938717 + x * (pi^4 / 360 + x * unit / 4))))"),
    ("mish",  Near(0.0),   "x * (3/5 + x * (8/25 + x * (-2/125 + x * (-86/1875 + x * unit / 64))))"),

    // Only `exp` can hold a value that lies beyond the range of an interval.
    ("expm1",   Above(FAR),  "exp(x) - 1"),
    ("exp2",    Above(FAR),  "exp(x * log(2))"),
    ("exp2",    Below(-FAR), "exp(x * log(2))"),
    ("exp10",   Above(FAR),  "exp(x * log(10))"),
    ("exp10",   Below(-FAR), "exp(x * log(10))"),
    ("exp2m1",  Above(FAR),  "exp2(x) - 1"),
    ("exp10m1", Above(FAR),  "exp10(x) - 1"),
    ("sinh",    Above(FAR),  "(exp(x) - exp(-x)) / 2"),
    ("sinh",    Below(-FAR), "(exp(x) - exp(-x)) / 2"),
];

/// A row of [`FORMS`], parsed.
pub struct Form {
    name: &'static str,
    pub region: Region,
    pub formula: Formula,
}

impl UnaryFunction {
    pub fn forms(&self) -> impl Iterator<Item = &'static Form> {
        static PARSED: LazyLock<Vec<Form>> = LazyLock::new(|| {
            let parsed = |&(name, region, text)| Form { name, region, formula: parse(text).expect("the forms parse") };
            FORMS.iter().map(parsed).collect()
        });
        PARSED.iter().filter(|form| form.name == self.name)
    }
}
