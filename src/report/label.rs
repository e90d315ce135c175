//! What is known of a sweep before it runs, as typed data and as the columns of `summary.parquet` that store it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::float::{Format, Rounding};
use crate::reference::{Declared, Function, Interface, MOST_OPERANDS, Op, Parameters, Signature, Variable};
use crate::sweep::{InputRange, Mismatch, Rule};
use crate::{Error, Result};

/// The name of the module whose sweeps are of elementwise ops. Only those get advice on a tolerance.
pub const ELEMENTWISE_MODULE: &str = "numeric";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "LabelColumns", try_from = "LabelColumns")]
pub struct Label {
    /// The sweep's name, which is unique in a run and stable across runs. [`Label::named`] makes it.
    pub sweep: String,
    pub module: String,
    pub op: String,
    /// The name of the operands' format, or of a scenario's own type.
    pub format: String,
    /// What tells apart sweeps of one op and format, such as a range or a memory space.
    pub variant: String,
    pub subject: String,
    pub reference: Reference,
    /// How its kernel is launched, or empty if it has none.
    pub launch: String,
    pub flags: String,
    /// Who promises the tolerance.
    pub source: String,
    /// The formats of its operands and results. A scenario has none: its inputs are numbered checks.
    pub signature: Option<Signature>,
    /// The settings that only a sweep of the numeric module has.
    pub numeric: Option<Numeric>,
    /// How many inputs, or checks, a whole run of it counts. Any other count is an error, or inconclusive.
    pub planned: u64,
    /// How many inputs exist, or 0 if they cannot all be tried.
    pub domain: u64,
    /// Tells apart sweeps of one name that try different inputs. It is empty if the name decides what is tried.
    pub input_set: String,
    pub tiles: u64,
    /// The command that runs it again. That of a numeric sweep takes one input after it.
    pub replay: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Numeric {
    pub rounding: Rounding,
    pub range: Option<InputRange>,
    pub rule: Rule,
}

/// What a subject's results are compared with.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Reference {
    #[default]
    Exact,
    /// The exact one, for the suspects that a second reference on the GPU picks out.
    Filtered,
    /// The exact value of this formula.
    Formula(String),
    /// A scenario's own model of its subject.
    Model,
    /// The subject of this name.
    Subject(String),
}

impl Reference {
    const FORMULA: &str = "formula:";

    fn from_column(text: String) -> Self {
        let plain = [Self::Exact, Self::Filtered, Self::Model].into_iter().find(|own| own.to_string() == text);
        let formula = text.strip_prefix(Self::FORMULA).map(|formula| Self::Formula(formula.into()));
        plain.or(formula).unwrap_or(Self::Subject(text))
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exact => f.write_str("exact"),
            Self::Filtered => f.write_str("gpu-filter+exact"),
            Self::Formula(text) => write!(f, "{}{text}", Self::FORMULA),
            Self::Model => f.write_str("model"),
            Self::Subject(name) => f.write_str(name),
        }
    }
}

impl Label {
    /// In a gradient's variant, the operand's name follows this.
    pub(crate) const GRADIENT: &str = "grad-";
    /// It ends the variant of the sweep that judges how often a stochastic rounding chose each neighbour.
    pub(crate) const FREQUENCIES: &str = ",frequencies";

    /// It ends a replay command that takes an input's number, and not its operands.
    pub(crate) const BY_NUMBER: &str = "--input";

    pub fn is_of_frequencies(&self) -> bool {
        self.variant.ends_with(Self::FREQUENCIES)
    }

    /// Fills in `sweep` from the other fields, such as `numeric/sin/bf16/cuda[--use_fast_math]`.
    pub fn named(mut self) -> Self {
        let parts = [&self.module, &self.op, &self.format, &self.variant, &self.subject].map(String::as_str);
        self.sweep = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/");
        if !self.flags.is_empty() {
            self.sweep += &format!("[{}]", self.flags);
        }
        if !["", "host"].contains(&&*self.launch) {
            self.sweep += &format!("@{}", self.launch);
        }
        if self.numeric.is_some() && self.reference != Reference::Exact {
            self.sweep += &format!(" against {}", self.reference);
        }
        self
    }

    /// How many operands its inputs have, which is none for a scenario.
    pub fn arity(&self) -> u32 {
        self.signature.map_or(0, |signature| signature.arity)
    }

    /// What a numeric sweep computes, unless only another subject defines that.
    pub(crate) fn function(&self) -> Option<Function> {
        let Numeric { rounding, ref range, .. } = *self.numeric.as_ref()?;
        let signature = self.signature?;
        let range = range.clone().map(String::from).unwrap_or_default();
        let parameters = Parameters::in_variant(self.variant.strip_suffix(&range)?);
        let op = match &self.reference {
            Reference::Formula(text) => Op::defined_at(&self.op, text, &parameters, signature.interface),
            _ => Op::named(&self.op).and_then(|op| op.at(&parameters)?.with_interface(signature.interface)),
        };
        let mut op = op.ok().filter(|op| op.arity() == signature.arity)?;
        if let Some(rest) = self.variant.strip_prefix(Self::GRADIENT) {
            op = op.gradient(signature.place_of(rest.split(',').next()?)?).ok()?;
        }
        Function { to: signature.result, rounding, ..Function::new(op, signature.operand) }
            .with_formula_if_needed()
            .ok()
    }

    /// Whether it tries only a directed set, and not every input in its range.
    pub fn is_sampled(&self) -> bool {
        let Some((signature, numeric)) = self.signature.zip(self.numeric.as_ref()) else { return false };
        let is_too_large = signature.input_bits() > 32;
        // Another module's inputs are more than their operands, and its range may be of other operands.
        if self.module != ELEMENTWISE_MODULE {
            return self.domain == 0 && is_too_large;
        }
        is_too_large && u128::from(self.planned) < numeric.range.clone().unwrap_or_default().inputs(signature)
    }

    /// The other modules allow no error.
    pub fn rule(&self) -> Rule {
        self.numeric.as_ref().map(|numeric| numeric.rule).unwrap_or_default()
    }

    /// The command that runs one of its rows again.
    pub fn replay_of(&self, row: &Mismatch) -> String {
        if self.replay.ends_with(&format!(" {}", Self::BY_NUMBER)) {
            return format!("{} {}", self.replay, row.input);
        }
        let takes_input = self.numeric.is_some() && !self.replay.is_empty();
        let Some(signature) = self.signature.filter(|_| takes_input) else { return self.replay.clone() };
        let operands = signature.operands().zip(row.operands).map(|(operand, bits)| operand.format.hex(bits));
        [self.replay.clone()].into_iter().chain(operands).collect::<Vec<_>>().join(" ")
    }
}

/// `docs/report.md` says what each column holds. Add to them, and never change one.
#[derive(Serialize, Deserialize)]
pub(super) struct LabelColumns {
    sweep: String,
    module: String,
    op: String,
    format: String,
    result_format: String,
    rounding: String,
    saturate: bool,
    range: String,
    variant: String,
    subject: String,
    reference: String,
    launch: String,
    flags: String,
    tolerance: u32,
    rule: String,
    source: String,
    arity: u32,
    /// Reports from before 0.5.0 lack these three columns.
    #[serde(default)]
    operands: String,
    #[serde(default)]
    results: String,
    #[serde(default)]
    result: String,
    planned: u64,
    domain: u64,
    /// Reports from before 0.5.0 lack this column.
    #[serde(default)]
    input_set: String,
    tiles: u64,
    replay: String,
}

impl From<Label> for LabelColumns {
    fn from(label: Label) -> Self {
        let numeric = label.numeric.as_ref();
        let interface = label.signature.map_or(Interface::UNNAMED, |signature| signature.interface);
        Self {
            operands: Variable::text(interface.operands),
            results: Variable::text(interface.results),
            result: interface.result_name().unwrap_or_default().into(),
            result_format: label.signature.map(|signature| signature.result.name.into()).unwrap_or_default(),
            rounding: numeric.map(|own| own.rounding.direction.to_string()).unwrap_or_default(),
            saturate: numeric.is_some_and(|own| own.rounding.saturate),
            range: numeric.and_then(|own| own.range.clone()).map(String::from).unwrap_or_default(),
            tolerance: label.rule().tolerance,
            rule: label.rule().options().join(" "),
            arity: label.arity(),
            reference: label.reference.to_string(),
            sweep: label.sweep,
            module: label.module,
            op: label.op,
            format: label.format,
            variant: label.variant,
            subject: label.subject,
            launch: label.launch,
            flags: label.flags,
            source: label.source,
            planned: label.planned,
            domain: label.domain,
            input_set: label.input_set,
            tiles: label.tiles,
            replay: label.replay,
        }
    }
}

impl TryFrom<LabelColumns> for Label {
    type Error = Error;

    fn try_from(columns: LabelColumns) -> Result<Self> {
        let unreadable = |column: &str| Error::Usage(format!("the {column} of {} cannot be read", columns.sweep));
        let format = |name: &str| Format::stored(name).ok_or_else(|| unreadable("format"));
        let list = |text: &str| if text.is_empty() { Ok(Vec::new()) } else { Declared::list("the column", text) };
        let [operands, results] = [list(&columns.operands)?, list(&columns.results)?];
        let result = results.iter().position(|own| own.name == columns.result).unwrap_or(0);
        let arities = if operands.is_empty() { 1..=MOST_OPERANDS } else { operands.len()..=operands.len() };
        let signature = match columns.arity {
            0 => None,
            arity if arities.contains(&(arity as usize)) => Some(Signature {
                operand: format(&columns.format)?,
                result: format(&columns.result_format)?,
                arity,
                interface: Interface::new(&operands, &results, result)?,
            }),
            _ => return Err(unreadable("arity")),
        };
        let reference = Reference::from_column(columns.reference);
        let numeric = if columns.rounding.is_empty() {
            None
        } else {
            let direction = columns.rounding.parse().map_err(|_| unreadable("rounding"))?;
            let rule = Rule::from_options(&columns.rule).ok_or_else(|| unreadable("rule"))?;
            let against_subject = matches!(reference, Reference::Subject(_));
            Some(Numeric {
                rounding: Rounding { direction, saturate: columns.saturate },
                range: (!columns.range.is_empty()).then(|| columns.range.parse()).transpose()?,
                rule: Rule { tolerance: columns.tolerance, against_subject, ..rule },
            })
        };
        Ok(Self {
            sweep: columns.sweep,
            module: columns.module,
            op: columns.op,
            format: columns.format,
            variant: columns.variant,
            subject: columns.subject,
            reference,
            launch: columns.launch,
            flags: columns.flags,
            source: columns.source,
            signature,
            numeric,
            planned: columns.planned,
            domain: columns.domain,
            input_set: columns.input_set,
            tiles: columns.tiles,
            replay: columns.replay,
        })
    }
}
