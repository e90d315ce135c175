//! Names the recipe or the usual fault that explains a quantiser's failures. No explanation is better than a wrong one.
//!
//! It reads only the label and the tally, so a merged or resumed run gets the same answer as an unbroken one.

use super::Part;
use super::oracle::{INPUT, block_len_name, position_name};
use super::pairs::Pairs;
use super::pattern::{CANCELLING_BLOCK, POSITION_AT_ENDS};
use super::plan::read_label;
use super::recipe::{Recipe, SATURATING, Scheme};
use crate::float::{Direction, Format, HALVES, Rounding, power_of_two};
use crate::report::Label;
use crate::subject::blocks::magnitude;
use crate::sweep::{Class, Mismatch, Tally, only_in};

/// A greatest magnitude that has the least scale in every scheme.
const TINIEST_BLOCK: f64 = power_of_two(-200);

/// The explanation that fits, or an empty string.
pub fn diagnose(label: &Label, tally: &Tally) -> String {
    let explain = || match read_label(label).filter(|_| tally.counts.failing > 0)? {
        (Part::Scales, scheme) => other_blocks(tally)
            .or_else(|| changed_input(tally))
            .or_else(|| cancelling_block(tally))
            .or_else(|| missed_position(label, scheme, tally))
            .or_else(|| other_scales(label, scheme, tally)),
        (Part::Codes, scheme) => {
            cancelling_block(tally).or_else(|| wrong_codes(scheme.element, tally).map(String::from))
        }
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
    let is_only_in = |row: &Mismatch, position| row.detail == only_in(&position_name(position)) && row.got < row.want;
    let failing = || tally.rows.iter().filter(|row| row.verdict.fails() && row.verdict.class != Class::Nan);
    let first = failing().next()?;
    let block_len = scheme.recipe.block_len();
    let position = (0..block_len).find(|&position| is_only_in(first, position))?;
    // A fault at either end of an array shows in this position too, but only in one row of each call.
    if position == POSITION_AT_ENDS && failing().count() as u64 <= label.tiles {
        return None;
    }
    // Among zeros, a missed element spoils every scale but the tiniest.
    let format = label.signature?.operand;
    let greatest_tiny = (0..=u8::MAX.into()).rfind(|&scale| scheme.is_open_scale(TINIEST_BLOCK, scale))?;
    let is_spared = |&bits: &u64| scheme.scale(format.decode(bits)) > greatest_tiny && row_of(tally, bits).is_none();
    if ordinary_inputs(label, scheme, format)?.iter().any(is_spared) {
        return None;
    }
    let element = if position + 1 == block_len { "last element".into() } else { format!("element {position}") };
    failing()
        .all(|row| is_only_in(row, position))
        .then(|| format!("leaves a block's {element} out of its greatest magnitude"))
}

/// Another way to get a scale from a block's greatest magnitude.
struct Model {
    name: String,
    scale: Box<dyn Fn(f64) -> u64>,
}

fn model(name: impl Into<String>, scale: impl Fn(f64) -> u64 + 'static) -> Model {
    Model { name: name.into(), scale: Box::new(scale) }
}

/// The groups of models, the likeliest first.
fn models(asked: Scheme) -> [Vec<Model>; 3] {
    let scale_format = asked.recipe.scale_format();
    let following = |name: String, scheme: Scheme| model(name, move |greatest| scheme.scale(greatest));
    let twice = |through: Format| {
        let direction = if asked.recipe.is_mx() { Direction::Up } else { Direction::Nearest };
        let divisor = asked.greatest_element() * f64::from(asked.tensor_scale);
        model(format!("rounds its scale twice, first to {}", through.name), move |greatest| {
            scale_format
                .round_by(Rounding { direction, ..SATURATING }, through.decode(through.round(greatest / divisor)))
        })
    };
    let twice =
        HALVES.into_iter().filter(|_| matches!(asked.recipe, Recipe::MxRceil | Recipe::Nvfp4)).map(twice).collect();
    if asked.recipe.is_mx() {
        let recipes = Recipe::ALL.into_iter().filter(|recipe| recipe.is_mx());
        let with_recipe = |recipe| following(format!("follows the recipe {recipe}"), Scheme { recipe, ..asked });
        let with_element =
            |&element: &Format| following(format!("scales for {} elements", element.name), Scheme { element, ..asked });
        return [recipes.map(with_recipe).collect(), twice, asked.recipe.elements().iter().map(with_element).collect()];
    }
    let directed = |(name, direction)| {
        model(format!("rounds its scale {name}"), move |greatest| {
            scale_format.round_by(Rounding { direction, ..SATURATING }, asked.true_scale(greatest))
        })
    };
    let tensor_scales =
        [("has no tensor scale", 1.0), ("takes the tensor scale's reciprocal", asked.tensor_scale.recip())];
    let tensor_scales =
        tensor_scales.map(|(name, tensor_scale)| following(name.into(), Scheme { tensor_scale, ..asked }));
    [[("up", Direction::Up), ("down", Direction::Zero)].map(directed).into(), twice, tensor_scales.into()]
}

/// The models that give the subject's very scale for every ordinary block.
fn other_scales(label: &Label, asked: Scheme, tally: &Tally) -> Option<String> {
    let format = label.signature?.operand;
    let inputs = ordinary_inputs(label, asked, format)?;
    let magnitude = |bits: u64| format.decode(bits).abs();
    if !inputs.iter().any(|&bits| row_of(tally, bits).is_some_and(|row| row.verdict.fails())) {
        return None;
    }
    // A subject has the same freedom in the tiniest blocks under a model as under the recipe.
    let is_tiny = |scale: u64| asked.is_open_scale(TINIEST_BLOCK, scale);
    let fits = |model: &&Model| {
        inputs.iter().all(|&bits| {
            let predicted = (model.scale)(magnitude(bits));
            let want = asked.scale(magnitude(bits));
            match row_of(tally, bits) {
                Some(row) => !row.uneven && (row.got == predicted || predicted < row.got && is_tiny(row.got)),
                None => predicted == want || (predicted.max(want)..=u8::MAX.into()).any(is_tiny),
            }
        })
    };
    let names =
        |group: Vec<Model>| group.iter().filter(fits).map(|model| model.name.clone()).collect::<Vec<_>>().join(", or ");
    models(asked).into_iter().map(names).find(|names| !names.is_empty())
}

/// The usual fault of a cast that explains every failure that was kept.
fn wrong_codes(element: Format, tally: &Tally) -> Option<&'static str> {
    let all = |test: &dyn Fn(&Mismatch) -> bool| tally.rows.iter().filter(|row| row.verdict.fails()).all(test);
    let size = |bits| element.magnitude(bits);
    let is_one_step = |row: &Mismatch| row.verdict.steps == 1 && row.verdict.class != Class::Sign;
    let is_smaller = |row: &Mismatch| is_one_step(row) && size(row.got) < size(row.want);
    Some(match () {
        _ if all(&|row| row.got == 0 && size(row.want) == 0) => "gives +0 for -0, which --zero any allows",
        _ if all(&|row| !element.decode(row.got).is_finite() && size(row.want) == element.max_finite()) => {
            "does not saturate"
        }
        _ if all(&|row| is_one_step(row) && row.verdict.ulp == 0.5 && !is_smaller(row)) => "rounds ties away from zero",
        _ if all(&|row| is_smaller(row) && row.verdict.ulp == 0.5) => "rounds ties toward zero",
        _ if all(&|row| is_smaller(row) && row.verdict.ulp < 1.0) => "rounds toward zero",
        _ => return None,
    })
}
