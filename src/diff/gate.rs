//! Which changes are regressions, and how `--gate failures` finds its own where rows were cut.

use super::{ChangeKind, Pair};
use crate::report::{Label, Reference};
use crate::sweep::{Class, Mismatch, Tally, Tile};

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Gate {
    /// Any change that is not plainly for the better, even inside the tolerance
    #[default]
    Changes,
    /// Only a new failing input, a greater maximum error, or a lost verdict
    Failures,
}

/// Whether an input of a tile has begun to fail: [`ChangeKind::New`] if one has, [`ChangeKind::Unproven`] if one may
/// have, and `None` if none has. `rows` are those that each run kept of the tile.
pub(super) fn new_failure(tiles: Pair<&Tile>, rows: Pair<&[Mismatch]>) -> Option<ChangeKind> {
    let new = tiles.new.filter(|new| new.failing > 0)?;
    let Some(old) = tiles.old.filter(|old| old.failing >= new.failing) else { return Some(ChangeKind::New) };
    if old.failing == new.failing {
        match old.failing_digest.zip(new.failing_digest) {
            Some((was, is)) => return (was != is).then_some(ChangeKind::New),
            // Version 1 has only the digest of the results. If those are the same, no result got worse.
            None if old.digest == new.digest => return None,
            None => {}
        }
    }
    if old.failing == old.last_input - old.first_input + 1 {
        return None;
    }
    let failing = |rows: Option<&[Mismatch]>| -> Vec<u64> {
        rows.into_iter().flatten().filter(|row| row.verdict.fails()).map(|row| row.input).collect()
    };
    let known = failing(rows.old);
    let seen = failing(rows.new);
    match seen.iter().all(|input| known.binary_search(input).is_ok()) {
        true if seen.len() as u64 == new.failing => None,
        false if known.len() as u64 == old.failing => Some(ChangeKind::New),
        _ => Some(ChangeKind::Unproven),
    }
}

/// Whether the new run has an error that is greater than any of the old run's: in steps, in ULP, in the absolute error of
/// a failure, or in kind. A known fault at one input must not hide that others went from slightly wrong to NaN, so more
/// errors that have no size count too.
pub(super) fn has_greater_error(label: &Label, old: &Tally, new: &Tally) -> bool {
    let at_least = |tally: &Tally, least: Class| -> u64 {
        tally.counts.classes().iter().filter(|(class, _)| *class >= least).map(|(_, count)| count).sum()
    };
    if [Class::Inf, Class::Nan, Class::Unwritten].into_iter().any(|least| at_least(new, least) > at_least(old, least)) {
        return true;
    }
    let old_abs = greatest_failure(label, old);
    if new.truncated() && greatest_failure(label, new).zip(old_abs).is_some_and(|(is, was)| is > was) {
        return true;
    }
    let old_gravity = old.rows.iter().map(|row| row.verdict.size().gravity).fold(Class::Value, Class::max);
    let old_steps = old.max_steps();
    // Against another subject, version 1 measured ULP from another origin.
    let is_version_1 = |tally: &Tally| tally.profile.is_none() && tally.counts.differing > 0;
    let same_origin = !matches!(label.reference, Reference::Subject(_)) || is_version_1(old) == is_version_1(new);
    let old_ulp = if same_origin { old.max_ulp() } else { f64::INFINITY };
    let exceeds = |row: &&Mismatch| {
        let size = row.verdict.size();
        let is_greater = size.steps > old_steps
            || row.verdict.ulp.is_finite() && row.verdict.ulp > old_ulp
            || row.verdict.fails() && old_abs.is_some_and(|was| distance(label, row) > was);
        // An error inside the tolerance is no greater than a wrong NaN or infinity.
        is_greater && (row.verdict.class != Class::Within || old_gravity == Class::Value)
    };
    // The error in ULP is not exact, so it decides only where results changed.
    let has_changed = |row: &&Mismatch| digest_at(old, row.input) != digest_at(new, row.input);
    // A NaN that has become a number is no worse. But if rows were cut, such rows could hide one that is.
    let was_graver = |row: &Mismatch| {
        let before = old.rows.binary_search_by_key(&row.input, |row| row.input);
        !new.truncated() && before.is_ok_and(|at| old.rows[at].verdict.size().gravity > row.verdict.size().gravity)
    };
    new.rows.iter().filter(exceeds).filter(has_changed).any(|row| !was_graver(row))
}

/// The greatest absolute error of a result that fails, unless a report of version 1 has cut the rows that would tell.
fn greatest_failure(label: &Label, tally: &Tally) -> Option<f64> {
    match &tally.profile {
        Some(profile) => Some(
            profile.once_each().filter(|(bin, _)| bin.sort.fails()).map(|(_, own)| own.max_abs).fold(0.0, f64::max),
        ),
        None if tally.truncated() => None,
        None => Some(
            tally.rows.iter().filter(|row| row.verdict.fails()).map(|row| distance(label, row)).fold(0.0, f64::max),
        ),
    }
}

/// It is 0 for a result that has no finite distance.
fn distance(label: &Label, row: &Mismatch) -> f64 {
    let result = label.signature.filter(|_| row.verdict.class <= Class::Value).map(|signature| signature.result);
    result.map_or(0.0, |result| (result.decode(row.got) - result.decode(row.want)).abs())
}

fn digest_at(tally: &Tally, input: u64) -> Option<u64> {
    let tile = tally.tiles.get(tally.tiles.partition_point(|tile| tile.last_input < input))?;
    (tile.first_input <= input).then_some(tile.digest)
}
