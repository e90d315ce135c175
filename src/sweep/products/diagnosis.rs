//! Finds the fault that fits what a sweep of a product found, and the compute type that would pass it.

use super::accumulation::fewest_bits;
use super::check::ProductCheck;
use super::elements::Elements;
use super::factors::Factors;
use super::models::ProductModel;
use super::patterns::Pattern;
use super::space::{Call, LENGTH_SHIFT, Series};
use crate::float::{F32, HALVES};
use crate::names::grouped;
use crate::reference::ComputeType;
use crate::sweep::shaped::FailingLengths;
use crate::sweep::shaped::fit::{EXPLAINED_SHARE, Failure, MANY, first_fit, tiles};
use crate::sweep::{Class, Mismatch, Tally};

/// A compute type of fewer significant bits would pass nearly anything.
const FEWEST_ADVISED_BITS: u32 = 8;
/// Advice may be this many bits short of what was measured.
const MOST_SPARE_BITS: u32 = 2;

pub fn diagnose(check: &ProductCheck, tally: &Tally, accumulation: &str) -> String {
    let space = &check.space;
    let failing = FailingLengths::new(tally, LENGTH_SHIFT);
    let of_rounding = |model: &ProductModel| matches!(model, ProductModel::RoundsPartialSums(_));
    // With another subject as the reference, either may be the one that is wrong.
    let mut models = if check.verdicts.rule.against_subject { Vec::new() } else { ProductModel::all(check) };
    // Some row of each length is a single product in the last place, and it fails if the sum ends in a wrong place.
    let is_single = |row: &Mismatch| {
        space
            .tile_of(row.input)
            .is_some_and(|tile| tile.pattern_of(tile.element(row.input).rows.start) == Pattern::Single)
    };
    let may_end_wrongly = failing_rows(tally).into_iter().any(is_single);
    models.retain(|model| failing.spare_multiples_of(model.tile()) && (may_end_wrongly || !model.ends_wrongly()));
    let (of_rounding, of_structure): (Vec<_>, Vec<_>) = models.into_iter().partition(of_rounding);
    let failures = Failure::tested(tally, |row| {
        let tile = space.tile_of(row.input)?;
        Some(space.patterns.factors(&tile.element(row.input), tile.inner()))
    });

    let fault = first_fit(&of_structure, check, &failures, "outputs").or_else(|| wrong_edge(check, tally));
    let fault = fault.or_else(|| too_few_bits(check, tally, accumulation)).or_else(|| {
        let (model, text) = of_rounding
            .iter()
            .find_map(|own| Some((own, first_fit(std::slice::from_ref(own), check, &failures, "outputs")?)))?;
        let &ProductModel::RoundsPartialSums(compute_type) = model else { return None };
        Some([text].into_iter().chain(advice(check, tally, &[compute_type])).collect::<Vec<_>>().join("; "))
    });
    let parts: Vec<String> = fault.into_iter().chain(failing.describe(&space.lengths)).collect();
    parts.join("; ")
}

fn failing_rows(tally: &Tally) -> Vec<&Mismatch> {
    tally.rows.iter().filter(|row| row.verdict.fails()).collect()
}

/// Fits if the subject was measured to keep fewer bits than the compute type has, and such a type passes its failures.
fn too_few_bits(check: &ProductCheck, tally: &Tally, accumulation: &str) -> Option<String> {
    let bits = fewest_bits(accumulation).filter(|&bits| bits < F32.mantissa_bits())? + 1;
    let is_own = |format: &_| check.function.factor_formats().contains(format) || check.verdicts.to == *format;
    let formats = HALVES.into_iter().filter(|own| is_own(own) && own.mantissa_bits() + 1 == bits);
    let counts = (bits.saturating_sub(MOST_SPARE_BITS).max(FEWEST_ADVISED_BITS)..=bits).rev();
    let mut types: Vec<ComputeType> = formats.map(ComputeType::Format).chain(counts.map(ComputeType::Bits)).collect();
    types.retain(|&own| own != check.verdicts.compute_type() && !check.verdicts.rule.against_subject);
    Some(format!("it keeps too few bits: {accumulation}; {}", advice(check, tally, &types)?))
}

/// Names the first of these types that passes all failures that were kept, or else the first that passes nearly all.
fn advice(check: &ProductCheck, tally: &Tally, types: &[ComputeType]) -> Option<String> {
    let rows = failing_rows(tally);
    let tile_of = |row: &Mismatch| check.space.tile_of(row.input);
    let mut passing = vec![0; types.len()];
    for rows in rows.chunk_by(|own, next| tile_of(own).is_some_and(|tile| tile.inputs().contains(&next.input))) {
        let tile = tile_of(rows[0])?;
        let inner = tile.inner();
        for row in rows.iter().filter(|row| row.verdict.class.has_result()) {
            let factors: Factors = check.space.patterns.factors(&tile.element(row.input), inner.clone());
            for (count, &compute_type) in passing.iter_mut().zip(types) {
                let allowed = Elements::new(&check.function, check.verdicts_in(compute_type), &factors).allowed(0, 0);
                *count += usize::from(allowed.is_open || check.verdicts.passes(allowed.possible, row.got));
            }
        }
    }
    let first_of =
        |share: f64| passing.iter().zip(types).find(|&(&count, _)| count as f64 >= share * rows.len() as f64);
    let (&count, compute_type) = first_of(1.0).or_else(|| first_of(EXPLAINED_SHARE))?;
    let how_many = if count == rows.len() { "all".into() } else { format!("{} of the", grouped(count as u64)) };
    Some(format!(
        "--compute-type {compute_type} passes {how_many} {} failures that were kept",
        grouped(rows.len() as u64)
    ))
}

/// One of the two outer dimensions of a product.
struct Dimension {
    name: &'static str,
    lines: &'static str,
    /// The place of an element along it, and its size.
    of: fn(&Call) -> [usize; 2],
}

const DIMENSIONS: [Dimension; 2] = [
    Dimension { name: "m", lines: "rows", of: |call| [call.rows.start, call.tile.rows] },
    Dimension { name: "n", lines: "columns", of: |call| [call.columns.start, call.tile.columns] },
];

/// Fits if every wrong result lies after the last whole tile of some size, in one dimension or in either.
fn wrong_edge(check: &ProductCheck, tally: &Tally) -> Option<String> {
    let rows = failing_rows(tally);
    let element = |row: &&Mismatch| Some(check.space.tile_of(row.input)?.element(row.input));
    let failures: Vec<Call> = rows.iter().filter(|row| row.verdict.class != Class::Overrun).flat_map(element).collect();
    let is_in_edge = |[place, size]: [usize; 2], tile: usize| place >= size / tile * tile;
    let fits = |dimensions: &[Dimension], tile: usize| {
        let has_whole_tiles =
            |call: &&Call| call.tile.series == Series::Sampled && dimensions.iter().all(|own| (own.of)(call)[1] > tile);
        failures.iter().filter(has_whole_tiles).count() >= MANY
            && failures.iter().all(|call| dimensions.iter().any(|own| is_in_edge((own.of)(call), tile)))
    };
    let choices = [&DIMENSIONS[..1], &DIMENSIONS[1..], &DIMENSIONS];
    let (dimensions, tile) = tiles().find_map(|tile| Some((choices.into_iter().find(|own| fits(own, tile))?, tile)))?;
    let edges: Vec<String> = dimensions.iter().map(|own| format!("{} of {}", own.lines, own.name)).collect();
    Some(format!("an edge tile is wrong: only the {} after the last multiple of {tile} fail", edges.join(" and the ")))
}
