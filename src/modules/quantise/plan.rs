//! From a matrix to the two sweeps of each quantiser.

use std::sync::Arc;

use super::judges::{Judges, PartJudge};
use super::options::{TO, has_whole_rows, scheme, settings};
use super::pairs::Pairs;
use super::pattern::INPUT_SET;
use super::recipe::{Recipe, SATURATING, Scheme};
use super::sweep::{Pass, QuantiseSweep};
use super::{MODULE, Part};
use crate::backend::Launch;
use crate::float::Format;
use crate::modules::waiver::waivers_for;
use crate::modules::{Matrix, Sweeps};
use crate::reference::{Numbering, Parameter, Signature};
use crate::report::{Label, Numeric};
use crate::subject::{Options, Subject};
use crate::sweep::{Rule, Space};
use crate::{Error, Result, shell};

/// With a formula or `--against`, a name may be any op of the user's.
pub fn is_implied(matrix: &Matrix) -> bool {
    matrix.formula.is_none() && matrix.against.is_none() && matrix.ops.iter().any(|op| op.parse::<Recipe>().is_ok())
}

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
        let mut options = matrix.options(Launch::Host).for_subjects(&[subject]);
        // Without a shape, a subject gets one block in each row.
        options.python.shape.take_if(|_| has_whole_rows(matrix));
        for format in matrix.halves() {
            sweeps.extend(Choice { matrix, scheme, format, subject, options: &options }.sweeps()?);
        }
    }
    Ok(sweeps)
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

    /// No error is allowed unless the user allows it, but for near ties.
    fn rule(&self) -> Result<Rule> {
        let rest = self.matrix.rule.rest.checked()?;
        let near_ties = self.scheme.recipe.near_tie().filter(|_| self.steps().is_none());
        Ok(Rule { tolerance: self.steps().unwrap_or(0), max_ulp: rest.max_ulp.or(near_ties), ..rest })
    }

    /// The rule for the scales, where the codes have this one.
    fn rule_of_scales(&self, of_codes: Rule) -> Rule {
        let recipe = self.scheme.recipe;
        match recipe {
            Recipe::Nvfp4 => of_codes,
            // An absolute tolerance that suits the codes would pass nearly any scale.
            Recipe::Absmax => {
                let tolerance = if self.steps() == Some(0) { 0 } else { of_codes.tolerance.max(recipe.scale_steps()) };
                Rule { tolerance, rtol: of_codes.rtol, ..Rule::default() }
            }
            // One step of an MX scale is all that tells the recipes apart, so no tolerance applies to it.
            _ => Rule::default(),
        }
    }

    fn label(&self, part: Part, pairs: &Pairs, rule: Rule) -> Label {
        let Self { matrix, scheme, format, subject, options } = *self;
        let mut variant = vec![part.to_string(), format!("{TO}{}", scheme.element.name)];
        variant.extend(settings(scheme));
        variant.extend(options.parameters.iter().map(Parameter::to_string));
        variant.extend(matrix.range.clone().map(String::from));
        let rule = if part == Part::Scales { self.rule_of_scales(rule) } else { rule };
        // A greatest element of either sign is paired with each element of either sign, up to its own magnitude.
        let all_pairs = format.patterns() * (format.sign_bit() + 1);
        let label = Label {
            module: MODULE.name.into(),
            op: scheme.recipe.to_string(),
            format: format.name.into(),
            variant: variant.join(","),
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
        words.extend(settings(scheme).map(|setting| format!("--{setting}")));
        words.extend(options.parameters.iter().map(|parameter| format!("--param={parameter}")));
        // A range decides the blocks, and so the position, that an input has.
        words.extend(matrix.range_option());
        words.push(subject.flag());
        words.extend(options.command_words());
        words.extend(self.steps().map(|steps| format!("--ulp={steps}")));
        words.extend(matrix.rule.rest.options());
        shell::command("eval", words)
    }
}
