//! Other formulas for some functions, which hold in a region and show how the value leaves an exact number there.
//!
//! `tanh(x)` is x less a hair near zero, and 1 less a hair far out. One call in f64 cannot tell that, and these
//! formulas can, both in a [`Split`](super::split::Split) and in a vector's lanes.

/// The arguments that a form is used at. None has a zero, an infinity or NaN.
#[derive(Clone, Copy)]
pub enum Region {
    /// Those within [`reach`] of this number, but for the number itself. The form's `x` is the argument less the
    /// number.
    Near(f64),
    Above(f64),
    Below(f64),
}

/// Each series leaves out less than x^4 of the value, so within this distance it is as good as a pass of `bits` bits.
pub const fn reach(bits: usize) -> f64 {
    crate::float::power_of_two(-((bits / 4) as i32))
}

/// Up to here, an integer power is exact. Beyond it a form goes through `exp`, since only that can hold a value that
/// lies beyond the range of an interval.
pub const FAR: f64 = super::interval::MAX_POWER;

pub const LOG1P: &str = "x * (1 + x * (-1/2 + x * (1/3 + x * (-1/4 + x * unit / 4))))";
