//! Reads a scheme from the options of a matrix, and writes it to a label and reads it back.

use super::recipe::{Recipe, Scheme};
use super::{MODULE, Part};
use crate::float::Format;
use crate::modules::Matrix;
use crate::reference::{Parameter, Parameters};
use crate::report::Label;
use crate::subject::blocks::{BLOCK_LENS, is_whole_row};
use crate::{Error, Result};

/// What comes before each value in a label's variant.
pub const TO: &str = "to-";
const TENSOR_SCALE: &str = "tensor-scale=";
const BLOCK: &str = "block=";
/// The name of the parameter that puts a floor under a block's greatest magnitude.
pub const LEAST: &str = "least";

/// The length of a block that is a row, unless `--shape` gives one. It is the hidden size of many models.
const ROW_LEN: usize = 4096;

fn refuse<T>(cause: String) -> Result<T> {
    Err(Error::Usage(cause))
}

/// The one scheme that a matrix names. It refuses the options that mean nothing to a quantiser.
pub fn scheme(matrix: &Matrix) -> Result<Scheme> {
    let unread = [
        ("--define", matrix.formula.is_some()),
        ("--grad", matrix.gradient.is_some()),
        ("--arity", matrix.arity.is_some()),
        ("--rounding", !matrix.directions.is_empty()),
        ("--saturate", matrix.saturate),
        ("--exhaustive", matrix.exhaustive),
        ("--against", matrix.against.is_some()),
        ("--ftz", matrix.rule.rest.ftz),
    ];
    if let Some((flag, _)) = unread.into_iter().find(|&(_, is_given)| is_given) {
        return refuse(format!("{flag} does not apply to the {} module", MODULE.name));
    }
    let least = least(&matrix.options.parameters)?;
    let recipes: Vec<Recipe> = matrix.ops.iter().flat_map(|op| op.parse()).collect();
    let [recipe] = recipes[..] else {
        return refuse(format!("say which one recipe the quantiser follows, with --op: {}", (MODULE.ops)().join(", ")));
    };
    let element = element(matrix, recipe)?;
    let block_len = block_len(matrix, recipe, element)?;
    Ok(Scheme { recipe, element, block_len, tensor_scale: tensor_scale(matrix, recipe)?, least })
}

fn element(matrix: &Matrix, recipe: Recipe) -> Result<Format> {
    match (&matrix.targets[..], recipe.elements()) {
        (&[], &[only]) => Ok(only),
        (&[named], elements) if elements.contains(&named) => Ok(named),
        (_, elements) => {
            let names = elements.iter().map(|format| format.name).collect::<Vec<_>>().join(", ");
            refuse(format!("say which one format the elements of {recipe} have, with --to: {names}"))
        }
    }
}

fn tensor_scale(matrix: &Matrix, recipe: Recipe) -> Result<f32> {
    let tensor_scale = matrix.tensor_scale.unwrap_or(1.0) as f32;
    if matrix.tensor_scale.is_some() && recipe != Recipe::Nvfp4 {
        let family = if recipe.is_mx() { "MX".into() } else { recipe.to_string() };
        return refuse(format!("--tensor-scale needs --op {}; {family} has none", Recipe::Nvfp4));
    }
    if !tensor_scale.is_normal() || tensor_scale < 0.0 {
        return refuse("--tensor-scale must be positive, and a normal number in f32".into());
    }
    Ok(tensor_scale)
}

fn least(parameters: &Parameters) -> Result<f32> {
    if let Some(Parameter { name, .. }) = parameters.iter().find(|own| own.name != LEAST) {
        return refuse(format!("a quantiser has no parameter `{name}`; it has {LEAST}"));
    }
    match parameters.iter().next() {
        Some(own) if own.value < 0.0 => refuse(format!("--param {own}: a floor on a magnitude cannot be negative")),
        own => Ok(own.map_or(0.0, |own| own.value.abs())),
    }
}

/// Whether `--shape` is the length of a block, and so says nothing more.
pub fn has_whole_rows(matrix: &Matrix) -> bool {
    matrix.block.as_deref().is_some_and(is_whole_row)
}

fn block_len(matrix: &Matrix, recipe: Recipe, element: Format) -> Result<usize> {
    let Some(typed) = &matrix.block else { return Ok(recipe.block_len()) };
    let (given, expected) = match has_whole_rows(matrix) {
        true => (Some(matrix.options.python.shape.map_or(ROW_LEN, |own| own as usize)), "--block row takes a --shape"),
        false => (typed.trim().parse().ok(), "--block takes `row`, or a length"),
    };
    match given.filter(|length| BLOCK_LENS.contains(length)) {
        None => refuse(format!("{expected} from {} to {}", BLOCK_LENS.start(), BLOCK_LENS.end())),
        Some(length) if element.bits == 4 && length % 2 == 1 => {
            refuse(format!("a block of {} needs an even length, since two codes may share a byte", element.name))
        }
        Some(length) => Ok(length),
    }
}

/// Those of a scheme's tensor scale and length of block that are not the default, each as `NAME=VALUE`. They are words
/// of a label's variant, and options of the command line.
pub fn settings(scheme: Scheme) -> impl Iterator<Item = String> {
    let tensor_scale = (scheme.tensor_scale != 1.0).then(|| format!("{TENSOR_SCALE}{:?}", scheme.tensor_scale));
    let block = (scheme.block_len != scheme.recipe.block_len()).then(|| format!("{BLOCK}{}", scheme.block_len));
    tensor_scale.into_iter().chain(block)
}

/// The part and the scheme that a label was made for.
pub fn read_label(label: &Label) -> Option<(Part, Scheme)> {
    let words = || label.variant.split(',');
    let after = |prefix: &str| words().find_map(|word| word.strip_prefix(prefix));
    let recipe: Recipe = label.op.parse().ok()?;
    let scheme = Scheme {
        recipe,
        element: Format::named(after(TO)?).ok()?,
        block_len: after(BLOCK).map_or(Ok(recipe.block_len()), str::parse).ok()?,
        tensor_scale: after(TENSOR_SCALE).unwrap_or("1").parse().ok()?,
        least: after(&format!("{LEAST}=")).unwrap_or("0").parse().ok()?,
    };
    Some((words().next()?.parse().ok()?, scheme))
}
