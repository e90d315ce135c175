//! Compares two tallies of one sweep: input by input where both kept every row, and by digest elsewhere.

use std::collections::BTreeMap;

use super::gate::new_failure;
use super::{Change, ChangeKind, Gate, InputChange, Pair, RangeChange, Scope};
use crate::report::Label;
use crate::sweep::{Mismatch, Tally, Tile};

pub fn compare(label: &Label, old: &Tally, new: &Tally, gate: Gate) -> Vec<Change> {
    let mut changes: Vec<Change> = Vec::new();
    for tiles in side_by_side(&old.tiles, &new.tiles, |tile| tile.first_input) {
        let old_rows = rows_of(old, tiles.old);
        let new_rows = rows_of(new, tiles.new);
        let are_all =
            |rows: &[Mismatch], tile: Option<&Tile>| tile.is_none_or(|tile| rows.len() as u64 == tile.differing);
        if are_all(old_rows, tiles.old) && are_all(new_rows, tiles.new) {
            let before = changes.len();
            let inputs = side_by_side(old_rows, new_rows, |row| row.input);
            changes.extend(inputs.filter_map(|rows| input_change(label, rows, gate)));
            // A row holds only its worst placement, so the digest can still know of a change in another.
            let same_digest = tiles.old.map(|tile| tile.digest) == tiles.new.map(|tile| tile.digest);
            if changes.len() > before || same_digest {
                continue;
            }
        }
        if let Some(change) = tile_change(tiles, Pair { old: Some(old_rows), new: Some(new_rows) }, gate) {
            append(&mut changes, change);
        }
    }
    changes
}

/// Pairs the items that have the same key, in rising order of key.
fn side_by_side<'a, T>(old: &'a [T], new: &'a [T], key: fn(&T) -> u64) -> impl Iterator<Item = Pair<&'a T>> {
    let mut both: BTreeMap<u64, Pair<&T>> =
        old.iter().map(|item| (key(item), Pair { old: Some(item), new: None })).collect();
    for item in new {
        both.entry(key(item)).or_insert(Pair { old: None, new: None }).new = Some(item);
    }
    both.into_values()
}

/// The rows that were kept of a tile. A tile that is absent has no differences.
fn rows_of<'a>(tally: &'a Tally, tile: Option<&Tile>) -> &'a [Mismatch] {
    let Some(tile) = tile else { return &[] };
    let rows = &tally.rows[tally.rows.partition_point(|row| row.input < tile.first_input)..];
    &rows[..rows.partition_point(|row| row.input <= tile.last_input)]
}

fn input_change(label: &Label, rows: Pair<&Mismatch>, gate: Gate) -> Option<Change> {
    let kind = match rows {
        Pair { old: Some(old), new: Some(new) } => kind_between_rows(label, old, new)?,
        Pair { old: None, .. } => ChangeKind::New,
        Pair { new: None, .. } => ChangeKind::Fixed,
    };
    let input = InputChange { old: rows.old.cloned(), new: rows.new.cloned() };
    let regresses = match gate {
        Gate::Changes => kind.is_for_the_worse(),
        Gate::Failures => input.began_to_fail() || input.became_graver(),
    };
    Some(Change { kind, scope: Scope::Input(input.into()), regresses })
}

fn kind_between_rows(label: &Label, old: &Mismatch, new: &Mismatch) -> Option<ChangeKind> {
    let same_results = alike(label, old.got, new.got) && alike(label, old.want, new.want);
    // A looser tolerance or a waiver must not hide that an error grew, so size is judged apart from the
    // verdict. The fractional error decides only between different results, as it is not exact.
    let size = |row: &Mismatch| {
        let mut size = row.verdict.size();
        if same_results {
            size.ulp_bits = 0;
        }
        size
    };
    let began_to_fail = !old.verdict.fails() && new.verdict.fails();
    let placement_moved = (old.uneven || new.uneven) && old.detail != new.detail;
    if size(new) > size(old) || began_to_fail {
        Some(ChangeKind::Worse)
    } else if size(new) < size(old) {
        Some(ChangeKind::Better)
    } else {
        (!same_results || placement_moved).then_some(ChangeKind::Changed)
    }
}

/// Whether two results count as one. All NaNs do, unless the rule compares their bits.
fn alike(label: &Label, one: u64, other: u64) -> bool {
    let is_nan = |bits| label.signature.is_some_and(|signature| signature.result.is_nan(bits));
    one == other || !label.rule().nan_bits && is_nan(one) && is_nan(other)
}

fn tile_change(tiles: Pair<&Tile>, rows: Pair<&[Mismatch]>, gate: Gate) -> Option<Change> {
    let tile = tiles.new.or(tiles.old)?;
    let failure = if gate == Gate::Failures { new_failure(tiles, rows) } else { None };
    let kind = failure.or_else(|| tile_kind(tiles.old, tiles.new))?;
    let range = RangeChange {
        inputs: tile.first_input..=tile.last_input,
        old_differing: tiles.old.map_or(0, |tile| tile.differing),
        new_differing: tiles.new.map_or(0, |tile| tile.differing),
        old_failing: tiles.old.map_or(0, |tile| tile.failing),
        new_failing: tiles.new.map_or(0, |tile| tile.failing),
    };
    let regresses = failure.is_some() || gate == Gate::Changes && kind.is_for_the_worse();
    Some(Change { kind, scope: Scope::Range(range), regresses })
}

/// Adds a change. A range that changed in the same way and ends just before it is extended instead.
fn append(changes: &mut Vec<Change>, change: Change) {
    let alike = changes.last_mut().filter(|last| last.kind == change.kind && last.regresses == change.regresses);
    match (alike.map(|last| &mut last.scope), change.range()) {
        (Some(Scope::Range(last)), Some(next)) if *last.inputs.end() + 1 == *next.inputs.start() => {
            last.inputs = *last.inputs.start()..=*next.inputs.end();
            last.old_differing += next.old_differing;
            last.new_differing += next.new_differing;
            last.old_failing += next.old_failing;
            last.new_failing += next.new_failing;
        }
        _ => changes.push(change),
    }
}

/// Fewer differences do not show that no input got worse, so only a clean tile is an improvement.
fn tile_kind(old: Option<&Tile>, new: Option<&Tile>) -> Option<ChangeKind> {
    match (old, new) {
        (None, _) => Some(ChangeKind::New),
        (_, None) => Some(ChangeKind::Fixed),
        (Some(old), Some(new)) if new.failing > old.failing || new.differing > old.differing => Some(ChangeKind::Worse),
        (Some(old), Some(new)) => (old.digest != new.digest).then_some(ChangeKind::Changed),
    }
}
