//! The plain reference of a formula, which encloses its value at one input and one precision.
//!
//! It is recursive: a formula calls functions, most functions are formulas, and a limit needs the values of constants.

mod evaluator;
mod functions;
mod limit;
mod operations;

pub use self::functions::call;
pub use self::operations::{rounded, small_integer};
