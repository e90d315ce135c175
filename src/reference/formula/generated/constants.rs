//! Writes numbers as C++.

use crate::reference::formula::arithmetic::Enclosure;

pub fn number(value: f64) -> String {
    match value.abs() {
        f64::INFINITY if value < 0.0 => "-infinite()".into(),
        f64::INFINITY => "infinite()".into(),
        _ if value.is_nan() => "not_a_number()".into(),
        _ => format!("{value:?}"),
    }
}

/// A `Constant` of `kernels/judge/formula/interval.cuh`.
pub fn constant(value: Enclosure) -> String {
    let most = value.most_size();
    let least = if value.is_signed() { value.least_size() } else { -most };
    let least_in_f32 = if f64::from(least as f32) > least { (least as f32).next_down() } else { least as f32 };
    let most_in_f32 = if f64::from(most as f32) < most { (most as f32).next_up() } else { most as f32 };
    let in_f64 = [value.head, value.low, value.high, least, most].map(number);
    let in_f32 = [least_in_f32, most_in_f32].map(|end| format!("float({})", number(end.into())));
    format!("Constant{{{}, {}}}", in_f64.join(", "), in_f32.join(", "))
}
