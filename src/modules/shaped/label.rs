//! What a report says of a shaped sweep, whether the program ran it or the Rust API did.
//!
//! A diagnosis has only the label and the findings, so the label's variant holds all that makes the sweep's inputs again.

use crate::float::Format;
use crate::reference::{Declared, Parameter, Parameters, ShapedDefinition, Signature};
use crate::report::{Findings, Label, Numeric, Reference};
use crate::sweep::shaped::{Coverage, Family, Lengths, Setup, ShapedCheck};

/// What comes before each setting in a variant. Commas separate the settings, so a list has `+` between its items.
const RESULT: &str = "result-";
const OPERANDS: &str = "operands-";
const PER_COLUMN: &str = "per-column-";
const TO: &str = "to-";
const LENGTHS: &str = "lengths-";
const MULTIPLE_OF: &str = "multiple-of-";
const EXHAUSTIVE: &str = "exhaustive";

/// The label of a sweep, still without its subject, its replay command and its name.
pub fn label(family: &Family, Setup { lengths, range, is_exhaustive, .. }: &Setup, check: &dyn ShapedCheck) -> Label {
    let function = check.function();
    let Coverage { input_set, inputs, tiles, reported, .. } = check.coverage();
    let ShapedDefinition { name, formula, format, operands, per_column, target, saturate, parameters, .. } =
        &function.definition;
    let signature = function.signature;
    let settings = [
        (Label::GRADIENT, function.gradient.map(|by| signature.name(by)).unwrap_or_default().into()),
        (RESULT, signature.interface.result_name().unwrap_or_default().into()),
        (OPERANDS, Declared::text(operands)),
        (PER_COLUMN, per_column.join(",")),
        (TO, target.map(|own| own.name).unwrap_or_default().into()),
        ("", if *saturate { "saturate".into() } else { String::new() }),
        ("", if *is_exhaustive { EXHAUSTIVE.into() } else { String::new() }),
        (LENGTHS, lengths.to_string()),
        (MULTIPLE_OF, if lengths.multiple_of > 1 { lengths.multiple_of.to_string() } else { String::new() }),
    ];
    let settings = settings.into_iter().filter(|(_, value)| !value.is_empty());
    let words = settings.map(|(prefix, value)| prefix.to_owned() + &value.replace(',', "+"));
    let words = words.chain(parameters.iter().map(Parameter::to_string)).chain(range.clone().map(String::from));
    Label {
        module: family.name.into(),
        op: name.clone(),
        format: format.name.into(),
        variant: words.collect::<Vec<_>>().join(","),
        reference: formula.clone().map_or(Reference::Exact, Reference::Formula),
        signature: Some(reported.signature),
        numeric: Some(Numeric { rounding: function.rounding(), range: range.clone(), rule: check.rule() }),
        planned: inputs,
        input_set: input_set.into(),
        tiles,
        ..Label::default()
    }
}

pub fn diagnose(family: &Family, label: &Label, Findings { tally, accumulation, .. }: &Findings) -> String {
    let explain = || {
        let setup = Variant::of(label).filter(|_| tally.counts.failing > 0)?.setup(label)?;
        let check = (family.checks)(&setup).ok()?.into_iter().nth(label.signature?.interface.result)?;
        // The shards of another release may have tried other inputs.
        let Coverage { input_set, inputs, .. } = check.coverage();
        (label.input_set == input_set && label.planned == inputs).then(|| check.diagnose(tally, accumulation))
    };
    explain().unwrap_or_default()
}

/// A label's variant, without its range.
struct Variant<'a>(&'a str);

impl<'a> Variant<'a> {
    fn of(label: &'a Label) -> Option<Self> {
        let range = label.numeric.as_ref()?.range.clone().map(String::from).unwrap_or_default();
        label.variant.strip_suffix(&range).map(Self)
    }

    fn setting(&self, prefix: &str) -> Option<String> {
        Some(self.0.split(',').find_map(|word| word.strip_prefix(prefix))?.replace('+', ","))
    }

    fn setup(&self, label: &Label) -> Option<Setup> {
        let Numeric { range, rule, .. } = label.numeric.clone()?;
        let multiple_of = self.setting(MULTIPLE_OF).and_then(|own| own.parse().ok());
        Some(Setup {
            definition: self.definition(label)?,
            lengths: Lengths::new(self.setting(LENGTHS).as_deref(), multiple_of).ok()?,
            range,
            rule,
            steps: Some(rule.tolerance),
            is_exhaustive: self.0.split(',').any(|word| word == EXHAUSTIVE),
        })
    }

    fn definition(&self, label: &Label) -> Option<ShapedDefinition> {
        let Signature { operand: format, interface, .. } = label.signature?;
        Some(ShapedDefinition {
            name: label.op.clone(),
            formula: if let Reference::Formula(text) = &label.reference { Some(text.clone()) } else { None },
            format,
            operands: self.setting(OPERANDS).map_or(Ok(Vec::new()), |text| Declared::list("", &text)).ok()?,
            per_column: self.setting(PER_COLUMN).iter().flat_map(|names| names.split(',')).map(String::from).collect(),
            results: interface.results.iter().map(|&own| own.into()).collect(),
            target: self.setting(TO).and_then(|name| Format::stored(&name)),
            saturate: label.numeric.as_ref()?.rounding.saturate,
            parameters: Parameters::in_variant(self.0),
            gradient: self.setting(Label::GRADIENT),
        })
    }
}
