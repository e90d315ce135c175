//! `--atomic`: puts the user's own half atomic through the value sweep and the contention checks.

mod code;

use std::sync::Arc;

use code::OwnCode;

use super::contention::{self, AtomicOp};
use super::values::Values;
use super::{MODULE, Sweeps};
use crate::backend::Launch;
use crate::float::HALVES;
use crate::modules::{Matrix, scenario};
use crate::reference::Function;
use crate::report::Label;
use crate::subject::Subject;
use crate::{Error, Result};

/// An op's name may begin with this, for an atomic on two lanes.
const PACKED: &str = "packed_";
/// An op's name may end in this, for the value sweep alone.
const VALUES: &str = "_values";

/// What an atomic computes.
#[derive(Clone, Copy, PartialEq)]
struct Meaning {
    name: &'static str,
    /// The catalogue's op that gives the right results.
    reference: &'static str,
    /// Its `Nans` in `kernels/atomics/values.cuh`.
    nans: &'static str,
    under_contention: AtomicOp,
}

const MEANINGS: [Meaning; 5] = [
    Meaning { name: "add", reference: "add", nans: "AsInSums", under_contention: AtomicOp::Add },
    Meaning { name: "min", reference: "fmin", nans: "Both", under_contention: AtomicOp::Min },
    Meaning { name: "max", reference: "fmax", nans: "Both", under_contention: AtomicOp::Max },
    Meaning { name: "minimum", reference: "minimum", nans: "Either", under_contention: AtomicOp::Min },
    Meaning { name: "maximum", reference: "maximum", nans: "Either", under_contention: AtomicOp::Max },
];

/// What `--op` says of the atomic.
#[derive(Clone, Copy, PartialEq)]
struct Form {
    meaning: Meaning,
    lanes: usize,
}

impl Form {
    fn named(op: &str) -> Option<Self> {
        let op = op.strip_suffix(VALUES).unwrap_or(op);
        let (name, lanes) = op.strip_prefix(PACKED).map_or((op, 1), |name| (name, 2));
        MEANINGS.into_iter().find(|meaning| meaning.name == name).map(|meaning| Self { meaning, lanes })
    }

    /// The one form that all of `ops` name.
    fn of(ops: &[String]) -> Result<Self> {
        let first = ops.first().and_then(|op| Self::named(op));
        first.filter(|_| ops.iter().all(|op| Self::named(op) == first)).ok_or_else(|| {
            let names = MEANINGS.map(|meaning| meaning.name).join(", ");
            Error::Usage(format!(
                "say which one op --atomic does, with --op: {names}, or for two lanes {PACKED}add and so on"
            ))
        })
    }
}

pub fn plan(subject: &Subject, matrix: &Matrix) -> Result<Sweeps> {
    let form = Form::of(&matrix.ops)?;
    if let Some(other) = matrix.formats.iter().find(|&name| HALVES.iter().all(|half| half.name != name)) {
        return Err(Error::Usage(format!("--atomic takes f16 and bf16, and not the format `{other}`")));
    }
    let whole_op = matrix.ops.iter().find(|op| !op.ends_with(VALUES));
    let values_op = matrix.ops.iter().find(|op| op.ends_with(VALUES));
    let range = matrix.range.clone().map(String::from);
    let mut sweeps = Sweeps::new();
    for launch in matrix.launches_or(&[Launch::Host]) {
        let options = matrix.options(launch).for_subjects(&[subject]);
        for format in matrix.halves() {
            let label = |op: &str, variant: String| {
                let label = Label {
                    module: MODULE.name.into(),
                    op: op.into(),
                    format: format.name.into(),
                    variant,
                    launch: launch.to_string(),
                    ..Label::default()
                };
                scenario::label(label, subject, &options, matrix.range_option())
            };
            let function = Function::named(form.meaning.reference, format.name)?;
            let code = Arc::new(OwnCode::new(subject, form, function, matrix.range.as_ref(), &options)?);
            let variant = values_op.is_none().then(|| "values".to_owned()).into_iter().chain(range.clone());
            let of_values = label(values_op.unwrap_or(&matrix.ops[0]), variant.collect::<Vec<_>>().join(","));
            sweeps.push(Values::sweep(of_values, function, matrix, &options, code.clone(), "ulpsweep_values".into())?);
            // A range does not leave this out, as it does for CUDA's own atomics: `--range finite` must not hide a lost update.
            if let Some(op) = whole_op {
                let label = label(op, "contention".into());
                sweeps.push(contention::of_own(label, form.meaning.under_contention, format, form.lanes, code));
            }
        }
    }
    Ok(sweeps)
}
