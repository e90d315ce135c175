//! Which changes are regressions, and how `--gate failures` finds its own where rows were cut.

use super::{ChangeKind, Pair};
use crate::sweep::{Mismatch, Tile};

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Gate {
    /// Any change that is not plainly for the better, even inside the tolerance
    #[default]
    Changes,
    /// Only a new failing input, a greater error, or a lost verdict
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
