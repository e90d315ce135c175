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

/// Whether the new run has an error that is greater than any of the old run's: in steps, in ULP, or in kind, as a first
/// wrong NaN is. Both tallies have the rows that hold those maxima.
pub(super) fn has_greater_error(label: &Label, old: &Tally, new: &Tally) -> bool {
    let old_gravity = old.rows.iter().map(|row| row.verdict.size().gravity).fold(Class::Value, Class::max);
    let old_steps = old.max_steps();
    // Against another subject, version 1 measured ULP from another origin.
    let is_version_1 = |tally: &Tally| tally.profile.is_none() && tally.counts.differing > 0;
    let same_origin = !matches!(label.reference, Reference::Subject(_)) || is_version_1(old) == is_version_1(new);
    let old_ulp = if same_origin { old.max_ulp() } else { f64::INFINITY };
    let exceeds = |row: &&Mismatch| {
        let size = row.verdict.size();
        size.gravity > old_gravity || size.steps > old_steps || row.verdict.ulp.is_finite() && row.verdict.ulp > old_ulp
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

fn digest_at(tally: &Tally, input: u64) -> Option<u64> {
    let tile = tally.tiles.get(tally.tiles.partition_point(|tile| tile.last_input < input))?;
    (tile.first_input <= input).then_some(tile.digest)
}
