//! What sweeps of rows, of matrix products and of attention share.
//!
//! Their arrays have too many values to sweep, but arrays that are made of a few values do not. So an input is a
//! *pattern*, with its values and a length. Its right results are an interval, which a compute type gives.
//!
//! | file | job |
//! | --- | --- |
//! | `check` | what each of the three provides |
//! | `lengths`, `values` | which lengths are tried; the values that patterns are made of |
//! | `input` | the input that `eval` is asked for |
//! | `arrays` | a subject, and its arrays |
//! | `verdicts`, `screen` | the verdict on one result; the fast way to see that it matches |
//! | `worst` | counts an input by its worst result |
//! | `fit`, `failing_lengths` | the fault that fits; the lengths that fail |

mod arrays;
mod check;
mod failing_lengths;
pub(super) mod fit;
mod input;
mod lengths;
mod screen;
pub(super) mod values;
mod verdicts;
pub(super) mod worst;

pub use arrays::{MOST_CALL_BYTES, Shape, ShapedArrays, ShapedSubject, Subjects};
pub use check::{Checks, Coverage, Explained, Family, Setup, ShapedCheck, Trial};
pub(super) use failing_lengths::FailingLengths;
pub use input::RowInput;
pub(super) use input::describe_runs;
pub use lengths::Lengths;
pub(super) use lengths::{SHORT, describe_coverage, whole_lengths};
pub(super) use screen::Screen;
pub use verdicts::{Judged, Results, Verdicts, rule_for};

use super::Capacity;

/// Each thread holds the arrays of two calls. A space cuts its own calls to size.
pub(super) const CAPACITY: Capacity = Capacity { threads: 16, elements: usize::MAX };
