//! Sweeps of functions that act along a row, such as a softmax or a norm.
//!
//! A row has too many values to sweep, but a row that is made of two values does not. So an input is a *pattern* with its
//! two values `a` and `b`, and a length.
//!
//! | file | job |
//! | --- | --- |
//! | `lengths` | which lengths are tried |
//! | `space` | the calls that each length gets, and the numbers of their rows |
//! | `patterns`, `values` | the row that a number stands for; the values that it is made of |
//! | `given` | rows that the user writes out |
//! | `arrays` | puts rows into a subject's arrays |
//! | `judge`, `screen` | the verdict on one result; the fast way to see that it matches |
//! | `checker` | the verdict on one row |
//! | `oracle` | calls the subjects, and counts the rows |
//! | `diagnosis` | the fault that fits, and the lengths that fail |

mod arrays;
mod checker;
mod diagnosis;
mod given;
mod judge;
mod lengths;
mod oracle;
mod patterns;
mod screen;
mod space;
mod values;

pub use arrays::{MOST_CALL_BYTES, RowSubject};
pub use diagnosis::{describe_failing_lengths, diagnose};
pub use given::RowInput;
pub use judge::RowJudge;
pub use lengths::Lengths;
pub use oracle::RowEngine;
pub use space::RowSpace;
