//! Keeps the sweeps that were named, and sees that every name led to one.

use super::MODULES;
use crate::modules::{Matrix, Module};
use crate::report::Label;
use crate::subject::Subject;
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Axis {
    Target,
    Rounding,
    Op,
    Format,
    Subject,
    Module,
}

impl Axis {
    fn of(self, label: &Label) -> Option<String> {
        match self {
            Self::Target => Some(label.signature?.result.name.into()),
            Self::Rounding => Some(label.numeric.as_ref()?.rounding.direction.to_string()),
            Self::Op => Some(label.op.clone()),
            Self::Format => Some(label.format.clone()),
            Self::Subject => Some(label.subject.clone()),
            Self::Module => Some(label.module.clone()),
        }
    }
}

/// The names that were given on one axis. With none, any will do.
struct Named {
    axis: Axis,
    names: Vec<String>,
}

pub struct Filter {
    axes: [Named; 6],
    /// The names that must be ops of some module, which they need not be with a formula or an arity.
    known_ops: Vec<String>,
}

impl Filter {
    pub fn of(matrix: &Matrix, modules: Vec<String>) -> Self {
        let named = |axis, names| Named { axis, names };
        let are_ours = matrix.formula.is_none() && matrix.arity.is_none() && matrix.operands.is_empty();
        let ops = matrix.ops.iter().chain(matrix.rule.of_ops.keys()).filter(|_| are_ours);
        // The atomics module checks the op of the user's own atomic, which may be one that CUDA lacks.
        let ops = ops.filter(|_| matrix.named_subjects.iter().all(|subject| subject.atomic().is_none()));
        Self {
            axes: [
                named(Axis::Target, matrix.targets.iter().map(|format| format.name.into()).collect()),
                named(Axis::Rounding, matrix.directions.iter().map(ToString::to_string).collect()),
                named(Axis::Op, matrix.ops.clone()),
                named(Axis::Format, matrix.formats.clone()),
                named(Axis::Subject, matrix.named_subjects.iter().map(Subject::name).collect()),
                named(Axis::Module, modules),
            ],
            known_ops: ops.cloned().collect(),
        }
    }

    fn names(&self, axis: Axis) -> &[String] {
        self.axes.iter().find(|named| named.axis == axis).map_or(&[], |named| &named.names)
    }

    /// Targets and roundings narrow only conversions, which the numeric module sees to.
    pub fn admits(&self, label: &Label) -> bool {
        let narrowing = [Axis::Op, Axis::Format, Axis::Subject, Axis::Module];
        narrowing.into_iter().all(|axis| self.allows(axis, axis.of(label).as_ref()))
    }

    /// Whether any of a waiver's sweeps may be kept. What the waiver does not name may be anything.
    pub fn may_admit(&self, op: &String, format: Option<&String>, subject: Option<&String>) -> bool {
        self.allows(Axis::Op, Some(op)) && self.allows(Axis::Format, format) && self.allows(Axis::Subject, subject)
    }

    fn allows(&self, axis: Axis, name: Option<&String>) -> bool {
        let names = self.names(axis);
        names.is_empty() || name.is_none_or(|name| names.contains(name))
    }

    /// Refuses an op or a format that none of these modules has.
    pub fn check_names(&self, modules: &[&Module]) -> Result<()> {
        let ops: Vec<String> = modules.iter().flat_map(|module| (module.ops)()).collect();
        if let Some(name) = self.known_ops.iter().find(|name| !ops.contains(name)) {
            if let Some(module) = MODULES.iter().find(|module| (module.ops)().contains(name)) {
                return Err(Error::Usage(format!("unknown op `{name}` here; it needs --module {}", module.name)));
            }
            let unknown = Error::unknown("op", name, ops);
            return Err(Error::Usage(format!(
                "{unknown}\nAn op of your own can be given as a formula, with --define."
            )));
        }
        let formats: Vec<String> = modules.iter().flat_map(|module| (module.formats)()).collect();
        match self.names(Axis::Format).iter().find(|name| !formats.contains(name)) {
            Some(name) => Err(Error::unknown("format", name, formats)),
            None => Ok(()),
        }
    }

    /// Every name that was given must have led to a sweep.
    pub fn check_matched<'a>(&self, labels: impl Iterator<Item = &'a Label> + Clone) -> Result<()> {
        for Named { axis, names } in &self.axes {
            let is_matched = |name: &String| labels.clone().any(|label| axis.of(label).as_ref() == Some(name));
            if let Some(name) = names.iter().find(|name| !is_matched(name)) {
                self.check_names(&MODULES.iter().collect::<Vec<_>>())?;
                return Err(Error::Usage(format!(
                    "no sweep of this selection has the {axis} `{name}`; `ulpsweep list` shows what each subject has"
                )));
            }
        }
        if labels.count() == 0 { Err(Error::Usage("the selection matches no sweep".into())) } else { Ok(()) }
    }
}
