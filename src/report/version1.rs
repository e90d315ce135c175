//! Checks a report of schema version 1, which has no checksums, against its own counts.
//!
//! Much of such a report follows from the rest of it, so most damage shows as a disagreement. The constants and
//! formulas here are those that version 1 was written with, and must not follow later changes to the engine.

use std::collections::BTreeMap;

use super::files::Disagreement;
use super::rows::{MismatchRow, RegionRow, TileRow, WaiverRow};
use super::{Label, Reference, Report, Row, Run, SummaryRow, SweepResult};
use crate::hash::mix;
use crate::reference::Signature;
use crate::sweep::{Class, Corner, Mismatch, Tile};

const TILE_INPUTS: u64 = 1 << 20;
/// A sweep of all of fma has larger tiles.
const FILTERED_TILE_INPUTS: u64 = 1 << 32;
const REGION_SIDE: u64 = 512;

type Checked = Result<(), Disagreement>;

fn require(holds: bool, files: &'static [&'static str], about: &str) -> Checked {
    if holds { Ok(()) } else { Err(Disagreement { files, about: about.into() }) }
}

/// Damaged counts may be huge, so they are added in a type that cannot overflow.
fn total(counts: impl IntoIterator<Item = u64>) -> u128 {
    counts.into_iter().map(u128::from).sum()
}

pub fn check_plan(report: &Report) -> Checked {
    let run = &report.run;
    require((1..=run.shards).contains(&run.shard), &[Run::FILE], "which shard it is")?;
    let in_order = report.sweeps.is_sorted_by(|one, next| one.position < next.position);
    let in_plan = report.sweeps.iter().all(|sweep| sweep.position < run.plan_sweeps);
    require(in_order && in_plan, &[SummaryRow::FILE, Run::FILE], "the places of the sweeps in the plan")
}

/// The run must have passed [`check_plan`]. `stored` is the sweep's row of the summary as it was read.
pub fn check_sweep(run: &Run, sweep: &SweepResult, stored: &SummaryRow) -> Checked {
    let checked = || {
        check_share(run, sweep)?;
        check_counts(sweep)?;
        check_rows(sweep)?;
        check_tiles(sweep)?;
        check_regions(sweep)?;
        check_measures(sweep, stored)
    };
    checked().map_err(|found| Disagreement { about: format!("{} of {}", found.about, sweep.label.sweep), ..found })
}

pub fn check_waivers(report: &Report) -> Checked {
    let matched = total(report.waivers.iter().map(|waiver| waiver.matched));
    let waived = total(report.sweeps.iter().map(|sweep| sweep.findings.tally.counts.waived));
    require(matched == waived, &[WaiverRow::FILE, SummaryRow::FILE], "the count of waived results")
}

fn check_share(run: &Run, sweep: &SweepResult) -> Checked {
    let shards = u128::from(run.shards);
    let turn = (u128::from(run.shard) - 1 + u128::from(sweep.position)) % shards;
    let boundary = |turn: u128| (u128::from(sweep.label.tiles) * turn / shards) as u64;
    require(sweep.tiles == (boundary(turn)..boundary(turn + 1)), &[SummaryRow::FILE, Run::FILE], "the share of tiles")
}

fn check_counts(sweep: &SweepResult) -> Checked {
    const FILES: &[&str] = &[SummaryRow::FILE];
    let label = &sweep.label;
    let counts = sweep.findings.tally.counts;
    require(label.clone().named().sweep == label.sweep && label.arity() <= 3, FILES, "the name and settings")?;
    let in_classes = total(counts.classes().map(|(_, count)| count));
    require(in_classes == counts.differing.into(), FILES, "the counts of the classes")?;
    // A result that is within the tolerance may be waived as well.
    let not_passing = counts.differing - counts.within;
    let accounted = total([counts.failing, counts.waived]);
    let failing_fits =
        counts.failing <= not_passing && (not_passing.into()..=counts.differing.into()).contains(&accounted);
    require(failing_fits, FILES, "the count of failures")?;
    require(counts.uneven <= counts.differing && counts.differing <= counts.inputs, FILES, "the count of differences")?;
    let whole = sweep.stop.is_none() && sweep.tiles == (0..label.tiles);
    let excused = counts.inputs < label.planned && (!whole || sweep.findings.inconclusive.is_some());
    require(counts.inputs == label.planned || excused || sweep.stop.is_some(), FILES, "the count of inputs")
}

fn check_rows(sweep: &SweepResult) -> Checked {
    let tally = &sweep.findings.tally;
    require(tally.rows.is_sorted_by(|one, next| one.input < next.input), &[MismatchRow::FILE], "the order of rows")?;
    if let Some(signature) = sweep.label.signature {
        let sound = tally.rows.iter().all(|row| is_consistent(row, signature));
        require(sound, &[MismatchRow::FILE, SummaryRow::FILE], "the operands or the error in a row")?;
    }

    // No count of kept rows exceeds the summary's, and where no row was cut they are equal.
    let fits = |count: u64, test: &dyn Fn(&Mismatch) -> bool| {
        let kept = tally.rows.iter().filter(|row| test(row)).count() as u64;
        kept == count || tally.truncated() && (1..count).contains(&kept)
    };
    let counts = tally.counts;
    let uneven = tally.rows.iter().filter(|row| row.uneven).count() as u64;
    let agree = counts.classes().iter().all(|&(class, count)| fits(count, &|row| row.verdict.class == class))
        && fits(counts.failing, &|row| row.verdict.fails())
        && fits(counts.waived, &|row| row.verdict.waived)
        && (uneven == counts.uneven || tally.truncated() && uneven < counts.uneven);
    require(agree, &[MismatchRow::FILE, SummaryRow::FILE], "the verdicts in the rows")
}

fn check_tiles(sweep: &SweepResult) -> Checked {
    const FILES: &[&str] = &[TileRow::FILE, MismatchRow::FILE, SummaryRow::FILE];
    let label = &sweep.label;
    let tally = &sweep.findings.tally;
    let in_order = tally.tiles.is_sorted_by(|one, next| one.last_input < next.first_input);
    let bounded = tally.tiles.iter().all(|tile| has_bounds_of_a_tile(tile, label));
    require(in_order && bounded, &[TileRow::FILE, SummaryRow::FILE], "the bounds of a tile")?;
    let failing = total(tally.tiles.iter().map(|tile| tile.failing));
    require(failing == tally.counts.failing.into(), &[TileRow::FILE, SummaryRow::FILE], "the count of failures")?;

    let mut placed = 0;
    for tile in &tally.tiles {
        let from_first = &tally.rows[tally.rows.partition_point(|row| row.input < tile.first_input)..];
        let rows = &from_first[..from_first.partition_point(|row| row.input <= tile.last_input)];
        placed += rows.len();
        require(are_among(rows, tile.differing, tile.failing), FILES, "the counts of a tile")?;
        if rows.len() as u64 == tile.differing {
            require(digest(label, rows).is_none_or(|digest| digest == tile.digest), FILES, "the digest of a tile")?;
        }
    }
    require(placed == tally.rows.len(), FILES, "the tile that holds a row")
}

fn has_bounds_of_a_tile(tile: &Tile, label: &Label) -> bool {
    let Some(signature) = label.signature else {
        return tile.first_input == 0 && tile.last_input == label.planned.saturating_sub(1);
    };
    let size = if label.reference == Reference::Filtered { FILTERED_TILE_INPUTS } else { TILE_INPUTS };
    // The last pattern of an f64 is a NaN that no sweep has.
    let last_input = 1u64.checked_shl(signature.operand.bits * signature.arity).unwrap_or(u64::MAX) - 1;
    tile.first_input.is_multiple_of(size)
        && tile.first_input <= last_input
        && tile.last_input == last_input.min(tile.first_input + (size - 1))
}

/// The digest of a tile that has just these rows. A row holds one result of each side, so there is none if the
/// subject's placements disagreed, or if the reference was another subject, whose placements may have.
fn digest(label: &Label, rows: &[Mismatch]) -> Option<u64> {
    let exact = !matches!(label.reference, Reference::Subject(_));
    if label.signature.is_some() && !exact || rows.iter().any(|row| row.uneven) {
        return None;
    }
    let results = |row: &Mismatch| match label.signature {
        None => mix(row.got) ^ row.want,
        Some(_) if row.verdict.class == Class::Unwritten => row.want << 32 ^ u64::MAX,
        Some(Signature { result, .. }) if result.is_nan(row.got) => row.want << 32 ^ result.nan(),
        Some(_) => row.want << 32 ^ row.got,
    };
    let term = |row: &Mismatch| mix(row.input.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ results(row));
    Some(rows.iter().map(term).fold(0, u64::wrapping_add))
}

fn check_regions(sweep: &SweepResult) -> Checked {
    const FILES: &[&str] = &[RegionRow::FILE, SummaryRow::FILE];
    let tally = &sweep.findings.tally;
    if sweep.label.signature.is_none_or(|signature| signature.arity != 2 || signature.operand.bits != 16) {
        return require(tally.regions.is_empty(), FILES, "the regions");
    }
    let differing = total(tally.regions.values().map(|region| region.differing));
    let failing = total(tally.regions.values().map(|region| region.failing));
    let sums_agree = differing == tally.counts.differing.into() && failing == tally.counts.failing.into();
    require(sums_agree, FILES, "the counts of the regions")?;
    let is_corner = |bits: u64| bits.is_multiple_of(REGION_SIDE) && bits < 1 << 16;
    let are_corners = tally.regions.keys().all(|&Corner { a, b }| is_corner(a) && is_corner(b));
    require(are_corners, FILES, "the corner of a region")?;

    let mut kept: BTreeMap<Corner, Vec<&Mismatch>> = BTreeMap::new();
    for row in &tally.rows {
        let [a, b, ..] = row.operands.map(|bits| bits - bits % REGION_SIDE);
        kept.entry(Corner { a, b }).or_default().push(row);
    }
    let fit = |(corner, rows)| {
        tally.regions.get(&corner).is_some_and(|region| are_among(rows, region.differing, region.failing))
    };
    require(kept.into_iter().all(fit), &[RegionRow::FILE, MismatchRow::FILE], "the region that holds a row")
}

/// Holds the columns of the summary that follow from the counts and the rows to what they give.
fn check_measures(sweep: &SweepResult, stored: &SummaryRow) -> Checked {
    let derived = SummaryRow::new(&stored.run_id, sweep).measures;
    let stored = &stored.measures;
    require(stored.status == derived.status, &[SummaryRow::FILE], "the status")?;
    require(stored.exhaustive == derived.exhaustive, &[SummaryRow::FILE], "the count of inputs")?;
    require(*stored == derived, &[SummaryRow::FILE, MismatchRow::FILE], "the worst input or the greatest error")
}

/// Whether the rows that were kept of one tile or region can be among this many differences and failures.
fn are_among<'a>(rows: impl IntoIterator<Item = &'a Mismatch>, differing: u64, failing: u64) -> bool {
    let (fail, pass): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row.verdict.fails());
    differing > 0 && failing <= differing && fail.len() as u64 <= failing && pass.len() as u64 <= differing - failing
}

/// Whether a row's operands are those of its input, and its error is that of its results.
fn is_consistent(row: &Mismatch, signature: Signature) -> bool {
    let operands = &row.operands[..signature.arity as usize];
    // The inputs of f64 are numbered by a rotation of their bits.
    let numbered = match signature.operand.bits {
        64 => row.input.count_ones() == operands[0].count_ones(),
        bits => row.input == operands.iter().fold(0, |input, operand| input << bits | operand),
    };
    let measured = match row.verdict.class {
        Class::Nan | Class::Unwritten => row.verdict.steps == -1 && row.verdict.ulp == f64::INFINITY,
        _ => row.verdict.steps == signature.result.steps(row.got, row.want) as i64,
    };
    numbered && measured
}
