//! Where a subject fails against another, says which of the two is nearer to the exact value.

use std::cmp::Ordering;

use crate::names::grouped;
use crate::reference::Function;
use crate::sweep::{Mismatch, Tally};

impl Tally {
    /// It is `None` if the exact value is known at no failure that the tally kept.
    pub fn describe_nearer_side(&self, function: Function) -> Option<String> {
        let failing = self.rows.iter().filter(|row| row.verdict.fails() && row.verdict.class.has_result());
        let orders: Vec<Ordering> = failing.filter_map(|row| compare_errors(function, row)).collect();
        let sides =
            [(Ordering::Less, "the subject"), (Ordering::Greater, "the reference"), (Ordering::Equal, "neither")];
        let mut counts = sides.map(|(order, side)| (orders.iter().filter(|&&own| own == order).count() as u64, side));
        counts.sort_by_key(|&(count, _)| std::cmp::Reverse(count));
        let parts = counts.iter().filter(|(count, _)| *count > 0);
        let parts: Vec<String> = parts.map(|&(count, side)| format!("{side} at {}", grouped(count))).collect();
        let tested = grouped(orders.len() as u64);
        (!parts.is_empty())
            .then(|| format!("nearer to the exact value: {}, of the {tested} failing inputs tested", parts.join(", ")))
    }
}

/// Compares the subject's error with the reference's, if the input has one right result and that is known.
fn compare_errors(function: Function, row: &Mismatch) -> Option<Ordering> {
    let truth = function.truth(row.operands);
    let exact = function.decide(truth).filter(|_| function.leeway(&row.operands).is_none())?;
    let format = function.to;
    // The correctly rounded result is the nearest, even where it is a NaN, an infinity or one of two zeros.
    let error = |bits: u64| match (format.decode(bits) - truth.value).abs() {
        _ if bits == exact || format.is_nan(bits) && format.is_nan(exact) => f64::NEG_INFINITY,
        distance if distance.is_nan() => f64::INFINITY,
        distance => distance,
    };
    Some(error(row.got).total_cmp(&error(row.want)))
}
