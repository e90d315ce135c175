//! From a matrix to the two sweeps of each quantiser.

use std::sync::Arc;

use super::judges::{Judges, NEAR_TIE, PartJudge};
use super::pairs::Pairs;
use super::pattern::INPUT_SET;
use super::recipe::{Recipe, SATURATING, Scheme};
use super::sweep::{Pass, QuantiseSweep};
use super::{MODULE, Part};
use crate::backend::Launch;
use crate::float::Format;
use crate::modules::waiver::waivers_for;
use crate::modules::{Matrix, Sweeps};
use crate::reference::{Numbering, Signature};
use crate::report::{Label, Numeric};
use crate::subject::{Options, Subject};
use crate::sweep::{Rule, Space};
use crate::{Error, Result, shell};

/// What comes before the element's format, and before the tensor's scale, in a label's variant.
const TO: &str = "to-";
const TENSOR_SCALE: &str = "tensor-scale=";

pub fn plan(matrix: &Matrix) -> Result<Sweeps> {
    // Ops that are not ours belong to another module of the matrix.
    if !matrix.ops.is_empty() && matrix.ops.iter().all(|op| op.parse::<Recipe>().is_err()) {
        return Ok(Sweeps::new());
    }
    let scheme = scheme(matrix)?;
    let subjects = &matrix.named_subjects;
    if subjects.is_empty() || !subjects.iter().all(|subject| subject.kind.takes_blocks()) {
        return Err(Error::Usage("a quantiser takes whole blocks, so give it with --python or --cuda-launch".into()));
    }
    let mut sweeps = Sweeps::new();
    for subject in subjects {
        let options = matrix.options(Launch::Host).for_subjects(&[subject]);
        for format in matrix.halves() {
            sweeps.extend(Choice { matrix, scheme, format, subject, options: &options }.sweeps()?);
        }
    }
    Ok(sweeps)
}

/// The one scheme that a matrix names. It refuses the options that mean nothing to a quantiser.
pub fn scheme(matrix: &Matrix) -> Result<Scheme> {
    let refuse = |cause: String| Err(Error::Usage(cause));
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
    let recipes: Vec<Recipe> = matrix.ops.iter().flat_map(|op| op.parse()).collect();
    let [recipe] = recipes[..] else {
        return refuse(format!("say which one recipe the quantiser follows, with --op: {}", (MODULE.ops)().join(", ")));
    };
    let element = match (&matrix.targets[..], recipe.elements()) {
        (&[], &[only]) => only,
        (&[named], elements) if elements.contains(&named) => named,
        (_, elements) => {
            let names = elements.iter().map(|format| format.name).collect::<Vec<_>>().join(", ");
            return refuse(format!("say which one format the elements of {recipe} have, with --to: {names}"));
        }
    };
    let tensor_scale = matrix.tensor_scale.unwrap_or(1.0) as f32;
    if matrix.tensor_scale.is_some() && recipe.is_mx() {
        return refuse(format!("--tensor-scale needs --op {}; MX has none", Recipe::Nvfp4));
    }
    if !tensor_scale.is_normal() || tensor_scale < 0.0 {
        return refuse("--tensor-scale must be positive, and a normal number in f32".into());
    }
    Ok(Scheme { recipe, element, tensor_scale })
}

/// The part and the scheme that a label was made for.
pub fn read_label(label: &Label) -> Option<(Part, Scheme)> {
    let words = || label.variant.split(',');
    let after = |prefix: &str| words().find_map(|word| word.strip_prefix(prefix));
    let scheme = Scheme {
        recipe: label.op.parse().ok()?,
        element: Format::named(after(TO)?).ok()?,
        tensor_scale: after(TENSOR_SCALE).unwrap_or("1").parse().ok()?,
    };
    Some((words().next()?.parse().ok()?, scheme))
}

/// One subject on one format of inputs.
struct Choice<'a> {
    matrix: &'a Matrix<'a>,
    scheme: Scheme,
    format: Format,
    subject: &'a Subject,
    options: &'a Options,
}

impl Choice<'_> {
    fn sweeps(&self) -> Result<Sweeps> {
        let Self { matrix, scheme, format, subject, options } = *self;
        let pairs = Pairs::in_range(scheme, format, matrix.range.as_ref())?;
        if pairs.count(Part::Codes, &pairs.greatest) == 0 {
            let what = "a block's greatest element, a, and an element b that is no greater in magnitude";
            return Err(Error::Usage(format!("the range holds no {} pair of {what}", format.name)));
        }
        let rule = self.rule()?;
        let labels = Part::BOTH.map(|part| self.label(part, &pairs, rule));
        let judge = |part: Part, label: &Label| -> Result<PartJudge> {
            let numbering = part.numbering(scheme, format);
            // A waiver's range is of pairs, for the scales too.
            let of_pairs = Numbering::in_order(Signature { arity: 2, ..numbering.signature });
            Ok(PartJudge::new(numbering, label.rule(), waivers_for(matrix, label, of_pairs, options)?))
        };
        let judges = Judges::new(scheme, judge(Part::Scales, &labels[0])?, judge(Part::Codes, &labels[1])?);
        let pass = Arc::new(Pass::new(subject.clone(), options.clone(), pairs, judges));
        let sweep = |(part, label)| Box::new(QuantiseSweep { label, part, pass: pass.clone() }) as _;
        Ok(Part::BOTH.into_iter().zip(labels).map(sweep).collect())
    }

    /// The tolerance in steps that the user chose.
    fn steps(&self) -> Option<u32> {
        let chosen = &self.matrix.rule;
        chosen.of_ops.get(&self.scheme.recipe.to_string()).copied().or(chosen.tolerance)
    }

    /// No error is allowed unless the user allows it, but for NVFP4's near ties.
    fn rule(&self) -> Result<Rule> {
        let rest = self.matrix.rule.rest.checked()?;
        let near_ties = (!self.scheme.recipe.is_mx() && self.steps().is_none()).then_some(NEAR_TIE);
        Ok(Rule { tolerance: self.steps().unwrap_or(0), max_ulp: rest.max_ulp.or(near_ties), ..rest })
    }

    fn label(&self, part: Part, pairs: &Pairs, rule: Rule) -> Label {
        let Self { matrix, scheme, format, subject, options } = *self;
        let variant = [
            Some(part.to_string()),
            Some(format!("{TO}{}", scheme.element.name)),
            (scheme.tensor_scale != 1.0).then(|| format!("{TENSOR_SCALE}{:?}", scheme.tensor_scale)),
            matrix.range.clone().map(String::from),
        ];
        // One step of an MX scale is all that tells the recipes apart, so no tolerance applies to it.
        let rule = if part == Part::Scales && scheme.recipe.is_mx() { Rule::default() } else { rule };
        // A greatest element of either sign is paired with each element of either sign, up to its own magnitude.
        let all_pairs = format.patterns() * (format.sign_bit() + 1);
        let label = Label {
            module: MODULE.name.into(),
            op: scheme.recipe.to_string(),
            format: format.name.into(),
            variant: variant.into_iter().flatten().collect::<Vec<_>>().join(","),
            subject: subject.name(),
            flags: options.summary(),
            source: matrix.source.clone(),
            signature: Some(part.numbering(scheme, format).signature),
            numeric: Some(Numeric { rounding: SATURATING, range: matrix.range.clone(), rule }),
            planned: pairs.count(part, &pairs.greatest),
            domain: if part == Part::Scales { format.patterns() } else { all_pairs },
            input_set: INPUT_SET.into(),
            tiles: pairs.tiles(),
            replay: self.replay(),
            ..Label::default()
        };
        label.named()
    }

    /// The `ulpsweep eval` command that runs an input of either sweep again.
    fn replay(&self) -> String {
        let Self { matrix, scheme, format, subject, options } = *self;
        let mut words = vec![
            format!("--module={}", MODULE.name),
            format!("--op={}", scheme.recipe),
            format!("--format={}", format.name),
            format!("--to={}", scheme.element.name),
        ];
        words.extend((scheme.tensor_scale != 1.0).then(|| format!("--{TENSOR_SCALE}{:?}", scheme.tensor_scale)));
        // A range decides the blocks, and so the position, that an input has.
        words.extend(matrix.range_option());
        words.push(subject.flag());
        words.extend(options.command_words());
        words.extend(self.steps().map(|steps| format!("--ulp={steps}")));
        words.extend(matrix.rule.rest.options());
        shell::command("eval", words)
    }
}
