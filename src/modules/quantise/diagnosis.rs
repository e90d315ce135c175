//! Names the recipe or the usual fault that explains a quantiser's failures. No explanation is better than a wrong one.
//!
//! It reads only the label and the tally, so a merged or resumed run gets the same answer as an unbroken one.

use super::Part;
use super::models::{Model, Sample, floors, models};
use super::options::read_label;
use super::oracle::{INPUT, OTHER_ORDER, block_len_name, position_name};
use super::order::ordinary_scale;
use super::pairs::Pairs;
use super::pattern::{CANCELLING_BLOCK, POSITION_AT_ENDS, is_always_tried};
use super::recipe::{Recipe, Scheme};
use crate::float::{F32, Format, power_of_two};
use crate::report::Label;
use crate::subject::blocks::magnitude;
use crate::sweep::{Class, Mismatch, Tally, only_in};

/// A greatest magnitude that has the least scale in every scheme without a floor.
const TINIEST_BLOCK: f64 = power_of_two(-200);

/// The explanation that fits, or an empty string.
pub fn diagnose(label: &Label, tally: &Tally) -> String {
    let explain = || match read_label(label).filter(|_| tally.counts.failing > 0)? {
        (Part::Scales, scheme) => other_blocks(tally)
            .or_else(|| changed_input(tally))
            .or_else(|| other_order(label, scheme, tally))
            .or_else(|| cancelling_block(tally))
            .or_else(|| missed_position(label, scheme, tally))
            .or_else(|| other_scales(label, scheme, tally)),
        (Part::Codes, scheme) => cancelling_block(tally)
            .or_else(|| divided_zeros(tally))
            .or_else(|| wrong_codes(scheme.element, tally).map(String::from)),
    };
    explain().unwrap_or_default()
}

/// Whether a launcher wrote the scales of the other recipes' blocks.
fn other_blocks(tally: &Tally) -> Option<String> {
    [(Recipe::Nvfp4, "nvfp4"), (Recipe::MxFloor, "MX")].into_iter().find_map(|(recipe, name)| {
        let detail = block_len_name(recipe.block_len());
        let is_seen = tally.rows.iter().any(|row| row.detail == detail);
        is_seen.then(|| format!("seems to have blocks of {}, which are {name}'s", recipe.block_len()))
    })
}

fn changed_input(tally: &Tally) -> Option<String> {
    tally.rows.iter().any(|row| row.detail == INPUT).then(|| "changes its input".into())
}

/// Whether most ordinary blocks that fail are from calls that have their scales elsewhere. A few calls may seem so by
/// chance, since a block that has a choice of scales can stand in for another.
fn other_order(label: &Label, scheme: Scheme, tally: &Tally) -> Option<String> {
    let format = label.signature?.operand;
    let is_ordinary = |row: &&Mismatch| ordinary_scale(scheme, format.decode(row.operands[0])).is_some();
    let failing = tally.rows.iter().filter(|row| row.verdict.fails()).filter(is_ordinary);
    let fits = 2 * failing.clone().filter(|row| row.detail == OTHER_ORDER).count() > failing.count();
    fits.then(|| "stores its scales in another order than their blocks, so turn off any swizzling".into())
}

/// Whether every failure that was kept is a NaN in a block of zeros.
fn divided_zeros(tally: &Tally) -> Option<String> {
    let mut failing = tally.rows.iter().filter(|row| row.verdict.fails());
    let fits = failing.all(|row| magnitude(row.operands[0] as u16) == 0 && row.verdict.class == Class::Nan);
    fits.then(|| "turns a block of zeros into NaNs, as dividing by a scale of zero does".into())
}

/// Whether every failure that was kept is in the block whose sum is zero, and some of those inputs are right elsewhere.
fn cancelling_block(tally: &Tally) -> Option<String> {
    // Where the greatest element is zero, every block has that sum.
    let mut failing = tally.rows.iter().filter(|row| row.verdict.fails() && magnitude(row.operands[0] as u16) != 0);
    let fits = failing.clone().any(|row| row.uneven) && failing.all(|row| row.detail.contains(CANCELLING_BLOCK));
    fits.then(|| format!("is wrong only in {CANCELLING_BLOCK}, which it may take for empty"))
}

/// The greatest elements of the range that are finite and not zero.
fn ordinary_inputs(label: &Label, scheme: Scheme, format: Format) -> Option<Vec<u64>> {
    let pairs = Pairs::in_range(scheme, format, label.numeric.as_ref()?.range.as_ref()).ok()?;
    Some(pairs.greatest.into_iter().map(u64::from).filter(|&bits| format.decode(bits).is_normal()).collect())
}

/// A sweep of scales keeps all of its rows, so an input that has none had the right scale.
fn row_of(tally: &Tally, bits: u64) -> Option<&Mismatch> {
    tally.rows.binary_search_by_key(&bits, |row| row.input).ok().map(|at| &tally.rows[at])
}

/// Whether the scale is too small whenever the greatest element is in one position, and otherwise right.
fn missed_position(label: &Label, scheme: Scheme, tally: &Tally) -> Option<String> {
    // The block then seems to hold only zeros, and many give such a block the f32 scale 1.
    let is_one = |scale: u64| scheme.recipe == Recipe::Absmax && scale == F32.round(1.0);
    let is_only_in = |row: &Mismatch, position| {
        row.detail == only_in(&position_name(position)) && (row.got < row.want || is_one(row.got))
    };
    let failing = || tally.rows.iter().filter(|row| row.verdict.fails() && row.verdict.class != Class::Nan);
    let first = failing().next()?;
    let block_len = scheme.block_len;
    let position = (0..block_len).find(|&position| is_only_in(first, position))?;
    // A fault at either end of an array shows in this position too, but only in one row of each call.
    if position == POSITION_AT_ENDS && failing().count() as u64 <= label.tiles {
        return None;
    }
    // Among zeros, a missed element spoils every scale but the tiniest.
    let format = label.signature?.operand;
    let is_telling = |scale: u64| scale > scheme.floor_scale() && !is_one(scale);
    let is_spared = |&bits: &u64| is_telling(scheme.scale(format.decode(bits))) && row_of(tally, bits).is_none();
    if is_always_tried(block_len, position) && ordinary_inputs(label, scheme, format)?.iter().any(is_spared) {
        return None;
    }
    let element = if position + 1 == block_len { "last element".into() } else { format!("element {position}") };
    failing()
        .all(|row| is_only_in(row, position))
        .then(|| format!("leaves a block's {element} out of its greatest magnitude"))
}

/// The models that give the subject's very scale for every ordinary block.
fn other_scales(label: &Label, asked: Scheme, tally: &Tally) -> Option<String> {
    let format = label.signature?.operand;
    let mut inputs = ordinary_inputs(label, asked, format)?;
    inputs.sort_by_key(|&bits| format.magnitude(bits));
    let magnitude = |bits: u64| format.decode(bits).abs();
    let fails = |bits: &&u64| row_of(tally, **bits).is_some_and(|row| row.verdict.fails());
    let failing: Vec<u64> = inputs.iter().filter(fails).copied().collect();
    let sample = |bits: u64| {
        let scale = row_of(tally, bits).map_or_else(|| asked.scale(magnitude(bits)), |row| row.got);
        Sample { greatest: magnitude(bits), scale: asked.recipe.scale_format().decode(scale) }
    };
    // A subject has the same freedom in the tiniest blocks under a model as under the recipe.
    let unfloored = Scheme { least: 0.0, ..asked };
    let is_tiny = |scale: u64| scale <= asked.recipe.greatest_tiny_scale();
    let fits = |model: &Model| {
        inputs.iter().all(|&bits| {
            let predicted = (model.scale)(magnitude(bits));
            let want = asked.scale(magnitude(bits));
            let is_open = |got: u64| {
                is_tiny(predicted) && (predicted < got || got == 0) && unfloored.is_open_scale(TINIEST_BLOCK, got)
            };
            match row_of(tally, bits) {
                Some(row) => !row.uneven && (asked.are_near(row.got, predicted) || is_open(row.got)),
                None => asked.are_near(predicted, want) || is_tiny(predicted.max(want)),
            }
        })
    };
    let names =
        |group: Vec<Model>| Vec::from_iter(group.into_iter().filter(fits).map(|model| model.name)).join(", or ");
    let middle = sample(*failing.get(failing.len() / 2)?);
    models(asked, middle).into_iter().map(names).find(|names| !names.is_empty()).or_else(|| {
        // Some floor would explain any one scale that is too great.
        let ends = [failing[0], failing[failing.len() - 1]].map(|bits| unfloored.scale(magnitude(bits)));
        let floor = floors(asked, sample(inputs[0]).scale).find(fits).filter(|_| ends[0] != ends[1]);
        floor.map(|model| model.name)
    })
}

/// The usual fault of a cast that explains every failure that was kept.
fn wrong_codes(element: Format, tally: &Tally) -> Option<&'static str> {
    let all = |test: &dyn Fn(&Mismatch) -> bool| tally.rows.iter().filter(|row| row.verdict.fails()).all(test);
    let size = |bits| element.decode(bits).abs();
    let is_one_step = |row: &Mismatch| row.verdict.steps == 1 && row.verdict.class != Class::Sign;
    let is_smaller = |row: &Mismatch| is_one_step(row) && size(row.got) < size(row.want);
    Some(match () {
        _ if all(&|row| row.got == 0 && size(row.want) == 0.0) => "gives +0 for -0, which --zero any allows",
        _ if all(&|row| !element.decode(row.got).is_finite() && size(row.want) == element.greatest_value()) => {
            "does not saturate"
        }
        _ if all(&|row| is_one_step(row) && row.verdict.ulp == 0.5 && !is_smaller(row)) => "rounds ties away from zero",
        _ if all(&|row| is_smaller(row) && row.verdict.ulp == 0.5) => "rounds ties toward zero",
        _ if all(&|row| is_smaller(row) && row.verdict.ulp < 1.0) => "rounds toward zero",
        _ => return None,
    })
}
