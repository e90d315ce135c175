//! Compares two tallies of one sweep: input by input where both kept every row, and by digest elsewhere.

use std::collections::BTreeMap;

use super::{Change, Kind, Scope};
use crate::report::Label;
use crate::sweep::{Class, Mismatch, Tally, Tile};

pub fn compare<'a>(label: &Label, old: &'a Tally, new: &'a Tally) -> Vec<Change<'a>> {
    let format = label.signature.map(|signature| signature.result).filter(|_| !label.rule().nan_bits);
    let alike = |x: u64, y: u64| x == y || format.is_some_and(|format| format.is_nan(x) && format.is_nan(y));
    let mut changes: Vec<Change> = Vec::new();
    for (was, is) in side_by_side(&old.tiles, &new.tiles, |tile| tile.first_input) {
        let Some(tile) = is.or(was) else { continue };
        let old_rows = rows_of(old, was);
        let new_rows = rows_of(new, is);
        if let (Some(old_rows), Some(new_rows)) = (old_rows, new_rows) {
            let before = changes.len();
            for (old, new) in side_by_side(old_rows, new_rows, |row| row.input) {
                changes
                    .extend(input_kind(old, new, alike).map(|kind| Change { kind, scope: Scope::Input { old, new } }));
            }
            // A row holds only its worst placement, so the digest can still know of a change in another.
            if changes.len() > before || was.map(|tile| tile.digest) == is.map(|tile| tile.digest) {
                continue;
            }
        }
        let Some(kind) = tile_kind(was, is) else { continue };
        let differing = |tile: Option<&Tile>| tile.map_or(0, |tile| tile.differing);
        match changes.last_mut() {
            Some(Change { kind: last, scope: Scope::Range { inputs, old_differing, new_differing } })
                if *last == kind && *inputs.end() + 1 == tile.first_input =>
            {
                *inputs = *inputs.start()..=tile.last_input;
                *old_differing += differing(was);
                *new_differing += differing(is);
            }
            _ => {
                let inputs = tile.first_input..=tile.last_input;
                changes.push(Change {
                    kind,
                    scope: Scope::Range { inputs, old_differing: differing(was), new_differing: differing(is) },
                });
            }
        }
    }
    changes
}

fn side_by_side<'a, T>(
    old: &'a [T],
    new: &'a [T],
    key: fn(&T) -> u64,
) -> impl Iterator<Item = (Option<&'a T>, Option<&'a T>)> {
    let mut both: BTreeMap<u64, (Option<&T>, Option<&T>)> =
        old.iter().map(|item| (key(item), (Some(item), None))).collect();
    new.iter().for_each(|item| both.entry(key(item)).or_default().1 = Some(item));
    both.into_values()
}

/// A tile's rows, if none was cut. A tile that is absent has no differences.
fn rows_of<'a>(tally: &'a Tally, tile: Option<&Tile>) -> Option<&'a [Mismatch]> {
    let Some(tile) = tile else { return Some(&[]) };
    let rows = &tally.rows[tally.rows.partition_point(|row| row.input < tile.first_input)..];
    Some(&rows[..rows.partition_point(|row| row.input <= tile.last_input)])
        .filter(|rows| rows.len() as u64 == tile.differing)
}

fn input_kind(old: Option<&Mismatch>, new: Option<&Mismatch>, alike: impl Fn(u64, u64) -> bool) -> Option<Kind> {
    let (old, new) = match (old, new) {
        (Some(old), Some(new)) => (old, new),
        (None, _) => return Some(Kind::New),
        (_, None) => return Some(Kind::Fixed),
    };
    // A looser tolerance or a waiver must not hide that an error grew, so size is judged apart from the
    // verdict. The fractional error decides only between different results, as it is not exact.
    let same = alike(old.got, new.got) && alike(old.want, new.want);
    let size = |row: &Mismatch| {
        (row.verdict.class.max(Class::Value), row.verdict.steps, if same { 0 } else { row.verdict.ulp.to_bits() })
    };
    let moved = (old.uneven || new.uneven) && old.detail != new.detail;
    match (size(new).cmp(&size(old)), old.verdict.fails(), new.verdict.fails()) {
        (std::cmp::Ordering::Greater, ..) | (_, false, true) => Some(Kind::Worse),
        (std::cmp::Ordering::Less, ..) => Some(Kind::Better),
        _ if same && !moved => None,
        _ => Some(Kind::Changed),
    }
}

/// Fewer differences do not show that no input got worse, so only a clean tile is an improvement.
fn tile_kind(old: Option<&Tile>, new: Option<&Tile>) -> Option<Kind> {
    match (old, new) {
        (None, _) => Some(Kind::New),
        (_, None) => Some(Kind::Fixed),
        (Some(old), Some(new)) if new.failing > old.failing || new.differing > old.differing => Some(Kind::Worse),
        (Some(old), Some(new)) => (old.digest != new.digest).then_some(Kind::Changed),
    }
}
