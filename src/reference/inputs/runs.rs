//! Sets of bit patterns, as lists of runs in rising order.

use std::ops::Range;

use crate::float::Format;

/// The first of `range` that passes `test`, which all after it pass too; or else its end.
pub fn first_where(mut range: Range<u64>, test: impl Fn(u64) -> bool) -> u64 {
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        range = if test(middle) { range.start..middle } else { middle + 1..range.end };
    }
    range.start
}

#[inline(always)]
pub fn holds(runs: &[Range<u64>], bits: u64) -> bool {
    runs.iter().any(|run| run.contains(&bits))
}

/// The member of `runs` that has `skipped` others before it.
pub fn nth(runs: &[Range<u64>], mut skipped: u64) -> Option<u64> {
    for run in runs {
        if skipped < run.end - run.start {
            return Some(run.start + skipped);
        }
        skipped -= run.end - run.start;
    }
    None
}

pub fn count(runs: &[Range<u64>]) -> u64 {
    runs.iter().map(|run| run.end - run.start).sum()
}

/// The patterns whose values lie from `low` to `high`.
pub fn between(format: Format, low: f64, high: f64) -> Vec<Range<u64>> {
    let part_in_range = |run: Range<u64>| {
        let falls = format.is_float() && run.start > 0;
        let (sign, low, high) = if falls { (-1.0, -high, -low) } else { (1.0, low, high) };
        let start = first_where(run.clone(), |bits| sign * format.decode(bits) >= low);
        start..first_where(run, |bits| sign * format.decode(bits) > high)
    };
    format.number_runs().map(part_in_range).filter(|run| !run.is_empty()).collect()
}

/// The part of `runs` whose values have these magnitudes.
pub fn within(runs: &[Range<u64>], format: Format, magnitudes: Range<f64>) -> Vec<Range<u64>> {
    let (least, greatest) = (magnitudes.start, magnitudes.end.next_down());
    let of_both_signs = [between(format, least, greatest), between(format, -greatest, -least)].concat();
    let overlaps = |run: Range<u64>| runs.iter().map(move |own| own.start.max(run.start)..own.end.min(run.end));
    of_both_signs.into_iter().flat_map(overlaps).filter(|run| !run.is_empty()).collect()
}
