//! Enclosures of real numbers, and arithmetic on them that rounds outward. Nothing here knows of formulas.

pub mod enclosure;
mod endpoint;
mod goal;
mod head_tail;
mod interval;
mod monotonic;
pub mod precise;
mod real;

pub use self::enclosure::Enclosure;
pub use self::endpoint::{Arithmetic, Endpoint, PRECISIONS, QUICK};
pub use self::goal::{Goal, closeness, refine};
pub use self::head_tail::HeadTail;
pub use self::interval::{F64Ends, Interval, MAX_POWER, Ratio, power_by_squaring};
pub use self::monotonic::Monotone;
pub use self::real::Real;
