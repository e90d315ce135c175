//! Plain two-operand references. They define the ops; the vector forms are tested equal to them.

use super::Truth;

/// IEEE 754's minimum: a NaN wins, and -0 is less than +0.
pub fn minimum(a: f64, b: f64) -> Truth {
    Truth::exact(if a.is_nan() || b.is_nan() { f64::NAN } else { std::cmp::min_by(a, b, f64::total_cmp) })
}

pub fn maximum(a: f64, b: f64) -> Truth {
    Truth::exact(-minimum(-a, -b).value)
}

/// C's fmin: a NaN loses, and of +0 and -0 either will do.
pub fn fmin(a: f64, b: f64) -> Truth {
    let either_zero = a == 0.0 && b == 0.0 && a.is_sign_negative() != b.is_sign_negative();
    Truth { either_zero, ..minimum(if a.is_nan() { b } else { a }, if b.is_nan() { a } else { b }) }
}

pub fn fmax(a: f64, b: f64) -> Truth {
    let mirrored = fmin(-a, -b);
    Truth { value: -mirrored.value, ..mirrored }
}
