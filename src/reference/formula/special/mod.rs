//! Encloses the special functions at any precision: `bessel` has i0 and i1, `gamma` has lgamma, tgamma, digamma and
//! trigamma, and `normal` has erfcx, erfcinv and log_ndtr.

pub mod bessel;
pub mod gamma;
pub mod normal;
#[cfg(test)]
mod tests;

use super::arithmetic::Real;
use super::evaluation::call;

impl Real {
    /// The value of the function that has this name in formulas.
    fn call(&self, name: &str) -> Self {
        self.map(|x| call(name, x, self.bits))
    }
}
