//! Explanations that say where the differences lie, and not what causes them.

use super::{Case, Explanation, MANY};
use crate::float::Format;
use crate::sweep::{Tally, lane_name, only_in};

/// A bound is worth naming if this share of the inputs lies below it, and this share of those beyond it differs.
const NOTABLE_SHARE: f64 = 0.1;
/// The greatest probability that differences at random inputs would all lie beyond a bound that is named.
const BY_CHANCE: f64 = 1e-9;

/// Fits if every difference is in the same lane of a packed subject, and not in the other.
pub fn one_lane(case: &Case) -> Option<Explanation> {
    let Tally { rows, counts, .. } = case.tally;
    let place = &rows.first()?.detail;
    let is_one_lane = (0..2).any(|lane| *place == only_in(&lane_name(lane)));
    let all_there = counts.uneven == counts.differing && rows.iter().all(|row| row.detail == *place);
    let fits = is_one_lane && all_there && rows.len() >= MANY;
    fits.then(|| Explanation { fault: format!("wrong in {place}"), rows_explained: rows.len() })
}

/// Whether most inputs fail, and have other results in other arrays. The lanes of a packed subject are no arrays.
pub fn depends_on_neighbours(tally: &Tally) -> bool {
    let Tally { rows, counts, .. } = tally;
    let is_in_lanes = rows.iter().any(|row| row.detail.contains(&lane_name(0)) || row.detail.contains(&lane_name(1)));
    rows.len() >= MANY && !is_in_lanes && counts.failing.min(counts.uneven) > counts.inputs / 2
}

/// Fits if an operand is large wherever anything differs, and much differs where it is large.
pub fn large_operand(case: &Case) -> Option<Explanation> {
    let function = case.function;
    let counts = case.tally.counts;
    // Where a formula was undecided, the subject may be wrong too.
    let all_judged = counts.settled() >= case.domain.count();
    if !all_judged || counts.differing < MANY as u64 {
        return None;
    }
    let sample = case.sample();
    let share = |count: usize| count as f64 / sample.len() as f64;
    (0..function.op.arity() as usize).find_map(|operand| {
        let bound = least_magnitude(case, operand).filter(|bound| bound.is_finite())?;
        let format = function.signature().format(operand);
        let magnitude_of = |&input: &u64| format.decode(function.operands(input)[operand]).abs();
        let magnitudes: Vec<f64> = sample.iter().map(magnitude_of).collect();
        let below = share(magnitudes.iter().filter(|&&magnitude| magnitude < bound).count());
        let beyond = share(magnitudes.iter().filter(|&&magnitude| magnitude >= bound).count());
        let dense = counts.differing as f64 >= NOTABLE_SHARE * beyond * counts.inputs as f64;
        let no_accident = (1.0 - below).powf(counts.differing as f64) < BY_CHANCE;
        let name = function.signature().name(operand);
        (below >= NOTABLE_SHARE && dense && no_accident).then(|| Explanation {
            fault: format!("wrong only where |{name}| is at least {}", shown(format, bound)),
            rows_explained: case.tally.rows.len(),
        })
    })
}

/// A lower bound on an operand's magnitude over all differing inputs. It is exact unless rows were cut.
fn least_magnitude(case: &Case, operand: usize) -> Option<f64> {
    let Case { function, tally, .. } = case;
    let patterns: Vec<u64> = match function.op.arity() {
        _ if !tally.truncated() => tally.rows.iter().map(|row| row.operands[operand]).collect(),
        1 if function.format.is_float() => {
            tally.tiles.iter().map(|tile| function.operands(tile.first_input)[0]).collect()
        }
        2 => tally.regions.keys().map(|corner| [corner.a, corner.b][operand]).collect(),
        _ => return None,
    };
    // A NaN has no magnitude. It counts as zero, so that no bound is named.
    let magnitudes = patterns.into_iter().map(|bits| function.signature().format(operand).decode(bits).abs());
    magnitudes.map(|magnitude| if magnitude.is_nan() { 0.0 } else { magnitude }).reduce(f64::min)
}

fn shown(format: Format, magnitude: f64) -> String {
    if format.is_float() { format.show(format.round(magnitude)) } else { magnitude.to_string() }
}
