//! The values that a formula may have when each of its steps is rounded, as a kernel rounds them.
//!
//! The steps are taken as they are written. Each one may lose this much, where `u` is the compute type's unit roundoff:
//!
//! ```text
//! an operand, a constant, + - *     u, or nothing if the exact value fits the type
//! /                                 u, and 2 ULP of f32
//! a function                        u, and 4 ULP of f32; the argument of `exp` may be off by 1.25 ULP of f32 too
//! a sum of n terms along a row      n * u * sum(abs(terms))
//! an element of a matrix product    twice that, for its n terms that are not zero
//! ```
//!
//! A step's interval always holds its unrounded value too, so a fused multiply-add is covered.
//!
//! | file | job |
//! | --- | --- |
//! | `compute_type` | names a type, and says what rounding to it may lose |
//! | `possible` | intervals, and exact operations on them |
//! | `functions` | calls functions on intervals |
//! | `steps` | lists a formula's steps, and takes them on a run of inputs |
//! | `row_steps` | takes them on a whole row |
//! | `dot` | bounds an element of a matrix product |
//! | `product_steps` | takes the steps that follow such an element |

mod compute_type;
mod dot;
mod functions;
mod possible;
mod product_steps;
mod row_steps;
mod steps;

pub use self::compute_type::{ComputeType, Flush, Roundoff};
pub use self::dot::{Allowed, DotBound, Factor, Sums};
pub use self::possible::{Possible, PossibleLanes};
pub use self::product_steps::ProductSteps;
pub use self::row_steps::{Grouped, Reduced, RowSteps, RowValues, Run};
pub use self::steps::Steps;
