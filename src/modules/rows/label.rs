//! What a report says of a sweep of rows, whether the program ran it or the Rust API did.
//!
//! A diagnosis has only the label and the tally, so the label's variant holds all that makes the sweep's rows again.

use super::MODULE;
use crate::float::Format;
use crate::reference::{Declared, Parameter, Parameters, RowDefinition, Signature};
use crate::report::{Label, Numeric, Reference};
use crate::sweep::rows::{self, Lengths, RowJudge, RowSpace};
use crate::sweep::{InputRange, Space, Tally};

/// What comes before each setting in a variant. Commas separate the settings, so a list has `+` between its items.
const RESULT: &str = "result-";
const OPERANDS: &str = "operands-";
const PER_COLUMN: &str = "per-column-";
const TO: &str = "to-";
const LENGTHS: &str = "lengths-";
const MULTIPLE_OF: &str = "multiple-of-";

/// The label of a sweep, still without its subject, its replay command and its name.
pub fn label(judge: &RowJudge, space: &RowSpace, range: Option<&InputRange>) -> Label {
    let RowJudge { function, rule, .. } = judge;
    let RowDefinition { name, formula, format, operands, per_column, target, saturate, parameters, .. } =
        &function.definition;
    let signature = function.signature;
    let lengths = &space.chosen;
    let settings = [
        (Label::GRADIENT, function.gradient.map(|by| signature.name(by)).unwrap_or_default().into()),
        (RESULT, signature.interface.result_name().unwrap_or_default().into()),
        (OPERANDS, Declared::text(operands)),
        (PER_COLUMN, per_column.join(",")),
        (TO, target.map(|own| own.name).unwrap_or_default().into()),
        ("", if *saturate { "saturate".into() } else { String::new() }),
        (LENGTHS, lengths.to_string()),
        (MULTIPLE_OF, if lengths.multiple_of > 1 { lengths.multiple_of.to_string() } else { String::new() }),
    ];
    let settings = settings.into_iter().filter(|(_, value)| !value.is_empty());
    let words = settings.map(|(prefix, value)| prefix.to_owned() + &value.replace(',', "+"));
    let words = words.chain(parameters.iter().map(Parameter::to_string)).chain(range.cloned().map(String::from));
    Label {
        module: MODULE.name.into(),
        op: name.clone(),
        format: format.name.into(),
        variant: words.collect::<Vec<_>>().join(","),
        reference: formula.clone().map_or(Reference::Exact, Reference::Formula),
        signature: Some(space.reported.signature),
        numeric: Some(Numeric { rounding: function.rounding, range: range.cloned(), rule: *rule }),
        planned: space.inputs(),
        input_set: RowSpace::INPUT_SET.into(),
        tiles: space.tiles(),
        ..Label::default()
    }
}

pub fn diagnose(label: &Label, tally: &Tally) -> String {
    let Some(variant) = Variant::of(label).filter(|_| tally.counts.failing > 0) else { return String::new() };
    let Some(lengths) = variant.lengths() else { return String::new() };
    let by_models = || {
        let Numeric { range, rule, .. } = label.numeric.as_ref()?;
        let function =
            variant.definition(label)?.functions().ok()?.into_iter().nth(label.signature?.interface.result)?;
        let space = RowSpace::new(&function, &lengths, range.as_ref()).ok()?;
        // The shards of another release may have tried other rows.
        let is_same = label.input_set == RowSpace::INPUT_SET && label.planned == space.inputs();
        is_same.then(|| rows::diagnose(&RowJudge { function, rule: *rule, waivers: Vec::new() }, &space, tally))
    };
    by_models().or_else(|| rows::describe_failing_lengths(&lengths.all(), tally)).unwrap_or_default()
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

    fn lengths(&self) -> Option<Lengths> {
        Lengths::new(self.setting(LENGTHS).as_deref(), self.setting(MULTIPLE_OF).and_then(|own| own.parse().ok())).ok()
    }

    fn definition(&self, label: &Label) -> Option<RowDefinition> {
        let Signature { operand: format, interface, .. } = label.signature?;
        Some(RowDefinition {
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
