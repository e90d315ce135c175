//! Every op that acts along a row, each with all that the reference knows of it.
//!
//! A formula here has the row `x` and its length `n`. A gradient also has the incoming gradient `dy`, and the op's result
//! `y`, which a backward pass may have saved in its own narrow format. `where(unit, u, v)` is anything from `u` to `v`.

use crate::reference::formula::graph::Extent::{PerElement, PerRow};
use crate::reference::formula::graph::RowMethod::{Defined, Reduces};
use crate::reference::formula::graph::{Reduction, RowOp, RowParameter};

const EPS: Option<RowParameter> = Some(RowParameter { name: "eps", default: "1e-5f" });
const CORRECTION: Option<RowParameter> = Some(RowParameter { name: "correction", default: "0" });

macro_rules! op {
    ($name:literal, $gives:expr, $parameter:expr, $method:expr, $gradient:literal) => {
        RowOp { name: $name, gives: $gives, parameter: $parameter, method: $method, gradient: $gradient }
    };
}

#[rustfmt::skip]
pub static ROW_OPS: &[RowOp] = &[
    op!("sum", PerRow, None, Reduces(Reduction::Sum),
        "dy"),
    op!("mean", PerRow, None, Defined("sum(x) / n"),
        "dy / n"),
    // Elements that tie may share the gradient in any way.
    op!("amax", PerRow, None, Reduces(Reduction::Greatest),
        "is_it = x == amax(x); is_it * where(sum(is_it) > 1.5, where(unit, 0, dy), dy)"),
    op!("amin", PerRow, None, Defined("-amax(-x)"),
        "is_it = x == amin(x); is_it * where(sum(is_it) > 1.5, where(unit, 0, dy), dy)"),
    op!("var", PerRow, CORRECTION, Defined("sum((x - mean(x))^2) / (n - correction)"),
        "2 * dy * (x - mean(x)) / (n - correction)"),
    op!("l2_norm", PerRow, None, Defined("sqrt(sum(x^2))"),
        "dy * x / y"),
    op!("cumsum", PerElement, None, Reduces(Reduction::Scan),
        "sum(dy) - cumsum(dy) + dy"),
    op!("softmax", PerElement, None, Defined("weight = exp(x - amax(x)); weight / sum(weight)"),
        "y * (dy - sum(dy * y))"),
    op!("log_softmax", PerElement, None, Defined("shifted = x - amax(x); shifted - log(sum(exp(shifted)))"),
        "dy - exp(y) * sum(dy)"),
    op!("logsumexp", PerRow, None, Defined("shift = where(isinf(amax(x)), 0, amax(x)); shift + log(sum(exp(x - shift)))"),
        "dy * exp(x - y)"),
    op!("rms_norm", PerElement, EPS, Defined("x * rsqrt(mean(x^2) + eps)"),
        "r = rsqrt(mean(x^2) + eps); z = x * r; r * (dy - z * mean(dy * z))"),
    op!("layer_norm", PerElement, EPS, Defined("d = x - mean(x); d * rsqrt(mean(d^2) + eps)"),
        "d = x - mean(x); r = rsqrt(mean(d^2) + eps); z = d * r; r * (dy - mean(dy) - z * mean(dy * z))"),
];

impl RowOp {
    pub fn named(name: &str) -> Option<&'static Self> {
        ROW_OPS.iter().find(|op| op.name == name)
    }
}
