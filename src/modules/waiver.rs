//! Failures that a suite accepts, and which sweeps each such entry applies to.

use serde::{Deserialize, Serialize};
use serde_with::{OneOrMany, serde_as};

use super::Matrix;
use crate::choice::AnyCase;
use crate::float::{Direction, Format};
use crate::names::{Kind, tidy};
use crate::reference::{Numbering, Signature};
use crate::report::{Label, Reference, WaiverUse};
use crate::subject::{Options, Subject};
use crate::sweep::{Class, Domain, InputRange, Waiver};
use crate::{Error, Result, shell};

/// A `[[waiver]]` table. Each optional key narrows it.
#[serde_as]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WaiverEntry {
    /// It is empty for a waiver from `--waive`, which is for every op of its entry.
    pub op: String,
    pub format: Option<String>,
    pub to: Option<String>,
    #[serde_as(as = "Option<AnyCase>")]
    pub rounding: Option<Direction>,
    pub subject: Option<String>,
    pub against: Option<String>,
    /// The build must have each of these. An empty list stands for a build that has no flags.
    #[serde_as(as = "Option<OneOrMany<_>>")]
    pub flags: Option<Vec<String>>,
    pub range: Option<InputRange>,
    #[serde_as(as = "AnyCase")]
    pub class: Class,
    pub max_steps: Option<u64>,
    pub reason: String,
    /// Whether it is for a fault that only some machines have, so that it is not stale where it matches nothing.
    #[serde(default)]
    pub optional: bool,
}

impl WaiverEntry {
    /// Reads `CLASS` or `CLASS:RANGE`.
    pub fn of_option(text: &str) -> Result<Self> {
        let (class, range) = text.split_once(':').map_or((text, None), |(class, range)| (class, Some(range)));
        let waiver = Self {
            op: String::new(),
            format: None,
            to: None,
            rounding: None,
            subject: None,
            against: None,
            flags: None,
            range: range.map(str::parse).transpose()?,
            class: Class::named(class)?,
            max_steps: None,
            reason: "given with --waive".into(),
            optional: false,
        };
        waiver.check().map(|()| waiver)
    }

    /// The same waiver, with our names for those that were typed. `defined` has the names of the suite's formulas.
    pub fn with_canonical_names(mut self, defined: &[String]) -> Self {
        let is_defined = defined.contains(&self.op);
        let typed_op = if is_defined { self.op.clone() } else { tidy(&self.op) };
        let subject = |name: String| Kind::Subject.canonical(&name.replace("{op}", &typed_op));
        self.subject = self.subject.map(subject);
        self.against = self.against.map(subject);
        self.format = self.format.map(|name| Format::canonical_name(&name));
        self.to = self.to.map(|name| Format::canonical_name(&name));
        self.op = if is_defined { typed_op } else { Kind::Op.canonical(&typed_op) };
        self
    }

    /// Refuses one that names what does not exist, or that could never apply.
    pub fn check(&self) -> Result<()> {
        self.format.iter().chain(&self.to).try_for_each(|name| Format::named(name).map(drop))?;
        self.reference()?;
        self.class.waivable()?;
        let refusal = match self.class {
            Class::Nan if self.max_steps.is_some() => {
                "`max_steps` cannot narrow the class nan, which has no distance".into()
            }
            _ if self.reason.trim().is_empty() => "a waiver needs a `reason`".into(),
            _ => return Ok(()),
        };
        Err(Error::Usage(refusal))
    }

    pub fn subject(&self) -> Result<Option<Subject>> {
        self.subject.as_deref().map(str::parse).transpose()
    }

    /// The name of the reference that it is for, if it is for one alone.
    pub fn reference(&self) -> Result<Option<String>> {
        let name =
            |text: &str| if text == "exact" { Ok(text.into()) } else { text.parse().map(|own: Subject| own.name()) };
        self.against.as_deref().map(name).transpose()
    }

    fn applies(&self, label: &Label, signature: Signature, options: &Options) -> Result<bool> {
        let direction = label.numeric.as_ref().map(|own| own.rounding.direction).unwrap_or_default();
        let allows = |wanted: Option<&str>, name: &str| wanted.is_none_or(|wanted| wanted == name);
        // A formula, and the reference that the GPU helps with, are exact too.
        let reference = if let Reference::Subject(name) = &label.reference { name } else { "exact" };
        let built_with: Vec<String> =
            options.compiler.flags.iter().cloned().chain(options.compiler.macro_flags()).collect();
        let flags_fit = match self.flags.as_deref() {
            None => true,
            Some([]) => built_with.is_empty(),
            Some(flags) => flags.iter().all(|flag| built_with.contains(flag)),
        };
        Ok((self.op.is_empty() || self.op == label.op)
            && allows(self.format.as_deref(), signature.operand.name)
            && allows(self.to.as_deref(), signature.result.name)
            && self.rounding.is_none_or(|own| own == direction)
            && allows(self.subject()?.map(|subject| subject.name()).as_deref(), &label.subject)
            && allows(self.reference()?.as_deref(), reference)
            && flags_fit)
    }
}

/// The waivers of the sweep that has this label, and whose subject is built with these options.
pub fn waivers_for(matrix: &Matrix, label: &Label, numbering: Numbering, options: &Options) -> Result<Vec<Waiver>> {
    let mut waivers = Vec::new();
    let own = (matrix.own_waivers.first_index..).zip(&matrix.own_waivers.entries);
    for (index, entry) in matrix.waivers.iter().enumerate().chain(own) {
        if entry.applies(label, numbering.signature, options)? {
            let inputs = Domain::whole(&label.op, numbering, entry.range.as_ref(), u64::MAX)?;
            waivers.push(Waiver { index, inputs, class: entry.class, max_steps: entry.max_steps });
        }
    }
    Ok(waivers)
}

impl From<&WaiverEntry> for WaiverUse {
    fn from(entry: &WaiverEntry) -> Self {
        let entry = entry.clone();
        Self {
            op: entry.op,
            format: entry.format.unwrap_or_default(),
            to: entry.to.unwrap_or_default(),
            subject: entry.subject.unwrap_or_default(),
            range: entry.range.map(String::from).unwrap_or_default(),
            class: entry.class,
            reason: entry.reason,
            matched: 0,
            matched_steps: 0,
            max_steps: entry.max_steps,
            flags: entry.flags.map(shell::join),
            rounding: entry.rounding.map(|direction| direction.to_string()).unwrap_or_default(),
            against: entry.against.unwrap_or_default(),
            optional: entry.optional,
        }
    }
}
