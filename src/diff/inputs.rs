//! Compares two tallies of one sweep: input by input where both kept every row, and by digest elsewhere.

use std::collections::BTreeMap;

use super::{Change, ChangeKind, InputChange, Pair, RangeChange, Scope};
use crate::report::Label;
use crate::sweep::{Mismatch, Tally, Tile};

pub fn compare(label: &Label, old: &Tally, new: &Tally) -> Vec<Change> {
    let mut changes: Vec<Change> = Vec::new();
    for tiles in side_by_side(&old.tiles, &new.tiles, |tile| tile.first_input) {
        if let (Some(old_rows), Some(new_rows)) = (rows_of(old, tiles.old), rows_of(new, tiles.new)) {
            let before = changes.len();
            let inputs = side_by_side(old_rows, new_rows, |row| row.input);
            changes.extend(inputs.filter_map(|rows| input_change(label, rows)));
            // A row holds only its worst placement, so the digest can still know of a change in another.
            let same_digest = tiles.old.map(|tile| tile.digest) == tiles.new.map(|tile| tile.digest);
            if changes.len() > before || same_digest {
                continue;
            }
        }
        add_tile_change(&mut changes, tiles);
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

/// A tile's rows, if none was cut. A tile that is absent has no differences.
fn rows_of<'a>(tally: &'a Tally, tile: Option<&Tile>) -> Option<&'a [Mismatch]> {
    let Some(tile) = tile else { return Some(&[]) };
    let rows = &tally.rows[tally.rows.partition_point(|row| row.input < tile.first_input)..];
    Some(&rows[..rows.partition_point(|row| row.input <= tile.last_input)])
        .filter(|rows| rows.len() as u64 == tile.differing)
}

fn input_change(label: &Label, rows: Pair<&Mismatch>) -> Option<Change> {
    let kind = match rows {
        Pair { old: Some(old), new: Some(new) } => kind_between_rows(label, old, new)?,
        Pair { old: None, .. } => ChangeKind::New,
        Pair { new: None, .. } => ChangeKind::Fixed,
    };
    Some(Change { kind, scope: Scope::Input(InputChange { old: rows.old.cloned(), new: rows.new.cloned() }) })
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

/// Adds a tile's change, if it has one. A range that changed in the same way and ends just before it is extended.
fn add_tile_change(changes: &mut Vec<Change>, tiles: Pair<&Tile>) {
    let Some(tile) = tiles.new.or(tiles.old) else { return };
    let Some(kind) = tile_kind(tiles.old, tiles.new) else { return };
    let old_differing = tiles.old.map_or(0, |tile| tile.differing);
    let new_differing = tiles.new.map_or(0, |tile| tile.differing);
    match changes.last_mut() {
        Some(Change { kind: last_kind, scope: Scope::Range(last) })
            if *last_kind == kind && *last.inputs.end() + 1 == tile.first_input =>
        {
            last.inputs = *last.inputs.start()..=tile.last_input;
            last.old_differing += old_differing;
            last.new_differing += new_differing;
        }
        _ => {
            let inputs = tile.first_input..=tile.last_input;
            changes.push(Change { kind, scope: Scope::Range(RangeChange { inputs, old_differing, new_differing }) });
        }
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
