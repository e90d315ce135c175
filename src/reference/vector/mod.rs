//! The vector forms of the ops of several operands in f16 and bf16. [`driver`] runs them and [`screen`]s a subject's
//! results in the same pass, and [`agreement`] tests them equal to the plain references.

pub mod agreement;
pub mod arithmetic;
pub mod driver;
pub mod estimates;
pub mod remainders;
pub mod screen;
pub mod selection;
