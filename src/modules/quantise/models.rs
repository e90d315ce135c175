//! The other ways to get a scale from a block's greatest magnitude, which a diagnosis tries.

use super::options::LEAST;
use super::recipe::{Recipe, SATURATING, Scheme};
use crate::float::{Direction, F32, Format, HALVES, Rounding, exponent_of, power_of_two};

pub struct Model {
    pub name: String,
    pub scale: Box<dyn Fn(f64) -> u64>,
}

/// The greatest magnitude of a block, and the scale that the subject gave it.
#[derive(Clone, Copy)]
pub struct Sample {
    pub greatest: f64,
    pub scale: f64,
}

fn model(name: impl Into<String>, scale: impl Fn(f64) -> u64 + 'static) -> Model {
    Model { name: name.into(), scale: Box::new(scale) }
}

fn following(name: impl Into<String>, scheme: Scheme) -> Model {
    model(name, move |greatest| scheme.scale(greatest))
}

/// The groups of models, the likeliest first. `failing` is a block whose scale is wrong.
pub fn models(asked: Scheme, failing: Sample) -> [Vec<Model>; 3] {
    match asked.recipe {
        Recipe::Nvfp4 => [directed(asked), rounding_twice(asked), tensor_scales(asked)],
        Recipe::Absmax => [rounding_twice(asked), conventions(asked), other_divisor(asked, failing)],
        Recipe::MxRceil => [mx_recipes(asked), rounding_twice(asked), mx_elements(asked)],
        _ => [mx_recipes(asked), Vec::new(), mx_elements(asked)],
    }
}

fn mx_recipes(asked: Scheme) -> Vec<Model> {
    let with_recipe = |recipe| following(format!("follows the recipe {recipe}"), Scheme { recipe, ..asked });
    Recipe::ALL.into_iter().filter(|recipe| recipe.is_mx()).map(with_recipe).collect()
}

fn mx_elements(asked: Scheme) -> Vec<Model> {
    let with_element =
        |&element: &Format| following(format!("scales for {} elements", element.name), Scheme { element, ..asked });
    asked.recipe.elements().iter().map(with_element).collect()
}

fn rounding_twice(asked: Scheme) -> Vec<Model> {
    let direction = if asked.recipe.is_mx() { Direction::Up } else { Direction::Nearest };
    let rounding = Rounding { direction, ..SATURATING };
    let divisor = asked.greatest_element() * f64::from(asked.tensor_scale);
    let twice = |through: Format| {
        model(format!("rounds its scale twice, first to {}", through.name), move |greatest| {
            let first = through.decode(through.round(greatest.max(asked.least.into()) / divisor));
            asked.recipe.scale_format().round_by(rounding, first)
        })
    };
    HALVES.map(twice).into()
}

fn directed(asked: Scheme) -> Vec<Model> {
    let directed = |(name, direction)| {
        model(format!("rounds its scale {name}"), move |greatest| {
            asked.recipe.scale_format().round_by(Rounding { direction, ..SATURATING }, asked.true_scale(greatest))
        })
    };
    [("up", Direction::Up), ("down", Direction::Zero)].map(directed).into()
}

fn tensor_scales(asked: Scheme) -> Vec<Model> {
    let scales = [("has no tensor scale", 1.0), ("takes the tensor scale's reciprocal", asked.tensor_scale.recip())];
    scales.map(|(name, tensor_scale)| following(name, Scheme { tensor_scale, ..asked })).into()
}

/// What other libraries keep in an f32 scale.
fn conventions(asked: Scheme) -> Vec<Model> {
    let power_above = move |greatest| power_of_two(exponent_of(asked.true_scale(greatest).next_down()) + 1);
    vec![
        model("gives the reciprocal of its scale", move |greatest| F32.round(asked.true_scale(greatest).recip())),
        model("rounds its scale up to a power of two, as mx_rceil does", move |greatest| {
            F32.round(power_above(greatest))
        }),
    ]
}

/// The subject takes another value for the greatest element.
fn other_divisor(asked: Scheme, failing: Sample) -> Vec<Model> {
    let floored = move |greatest: f64| greatest.max(asked.least.into());
    let divisor = to_digits(floored(failing.greatest) / failing.scale, 5);
    let name = format!("divides by {divisor}, and not by {}", asked.greatest_element());
    // A floor or a constant scale also gives some quotient, but seldom such a short one.
    let is_plausible = (1.0..=65536.0).contains(&divisor) && (2.0 * divisor).fract() == 0.0;
    Vec::from_iter(is_plausible.then(|| model(name, move |greatest| F32.round(floored(greatest) / divisor))))
}

/// The floors that would give the least block of a range this scale. The shortest to write come first.
pub fn floors(asked: Scheme, scale: f64) -> impl Iterator<Item = Model> {
    let with_floor = move |least: f32| {
        let name = match least {
            0.0 => format!("has no floor on its scale, so leave out --param {LEAST}"),
            _ => format!("has a floor on its scale, which --param {LEAST}={least:e} gives"),
        };
        following(name, Scheme { least, ..asked })
    };
    // Under any recipe, a block that has one of these two magnitudes gets that scale.
    let elements = [asked.greatest_element(), power_of_two(exponent_of(asked.greatest_element()))];
    let exact = elements.map(|element| element * scale * f64::from(asked.tensor_scale));
    let powers_of_ten = [f64::floor, f64::ceil].map(|whole| 10f64.powf(whole(exact[0].log10())));
    let decimals = (1..=9).flat_map(move |digits| exact.map(|value| to_digits(value, digits)));
    let floors = powers_of_ten.into_iter().chain(decimals).map(|least| least as f32);
    [0.0].into_iter().chain(floors.filter(|least| least.is_finite() && *least > 0.0)).map(with_floor)
}

/// The value, rounded to so many significant decimal digits.
fn to_digits(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}
