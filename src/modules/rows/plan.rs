//! From a matrix to sweeps of rows.

use super::MODULE;
use super::label::label;
use super::sweep::{RowSweep, Side};
use crate::backend::Launch;
use crate::modules::sides::options_of_sides;
use crate::modules::waiver::waivers_for;
use crate::modules::{Matrix, Sweeps};
use crate::reference::formula::Formula;
use crate::reference::{Declared, Op, RowDefinition, RowFunction, RowOp};
use crate::report::{Label, Reference};
use crate::subject::Subject;
use crate::sweep::PerSubject;
use crate::sweep::rows::{Lengths, RowJudge, RowSpace};
use crate::{Error, Result, shell};

fn refuse<T>(cause: impl Into<String>) -> Result<T> {
    Err(Error::Usage(cause.into()))
}

/// With `--arity`, or with `--operands` and `--against`, a name may be any elementwise op of the user's.
pub fn is_implied(matrix: &Matrix) -> bool {
    let may_be_any_name = matrix.arity.is_some() || matrix.operands.len() > 1 && matrix.against.is_some();
    match &matrix.formula {
        Some(text) => Formula::is_of_rows(text) || matrix.lengths.is_some() || !matrix.per_column.is_empty(),
        None => !may_be_any_name && matrix.ops.iter().any(|op| RowOp::named(op).is_some()),
    }
}

pub fn plan(matrix: &Matrix) -> Result<Sweeps> {
    // Ops that are not ours belong to another module of the matrix.
    if matrix.formula.is_none() && !matrix.ops.is_empty() && matrix.ops.iter().all(|op| RowOp::named(op).is_none()) {
        return Ok(Sweeps::new());
    }
    let subjects = &matrix.named_subjects;
    if subjects.is_empty() || !subjects.iter().chain(&matrix.against).all(Subject::takes_rows) {
        return refuse("a row kernel takes whole rows, so give it with --python, --cuda-launch, or --lib with :batch");
    }
    let definitions = definitions(matrix)?;
    let mut sweeps = Sweeps::new();
    for subject in subjects {
        let subjects = PerSubject { subject, against: matrix.against.as_ref() };
        if let Some(own) = subjects.iter().find(|own| !own.kind.is_generic() && definitions.len() > 1) {
            return refuse(format!("say which one format {own} is in, with --format"));
        }
        for definition in &definitions {
            for function in definition.functions()? {
                sweeps.push(Box::new(sweep(matrix, function, subjects)?));
            }
        }
    }
    Ok(sweeps)
}

/// One for each format and each target. It refuses the options that mean nothing to rows.
pub fn definitions(matrix: &Matrix) -> Result<Vec<RowDefinition>> {
    let unread = [
        ("--arity", matrix.arity.is_some()),
        ("--rounding", !matrix.directions.is_empty()),
        ("--random-bits", matrix.rule.rest.random_bits.is_some()),
        ("--exhaustive", matrix.exhaustive),
        ("--zero sign", matrix.rule.keeps_zero_sign),
    ];
    if let Some((flag, _)) = unread.into_iter().find(|&(_, is_given)| is_given) {
        return refuse(format!("{flag} does not apply to the {} module", MODULE.name));
    }
    let name = match (&matrix.ops[..], &matrix.formula) {
        ([name], _) => name,
        ([], Some(_)) => Op::UNNAMED,
        _ => return refuse("say which one op the subject computes, with --op or --define"),
    };
    let targets =
        if matrix.targets.is_empty() { vec![None] } else { matrix.targets.iter().copied().map(Some).collect() };
    let definition = |format, target| RowDefinition {
        name: name.into(),
        formula: matrix.formula.clone(),
        format,
        operands: matrix.operands.clone(),
        per_column: matrix.per_column.clone(),
        results: matrix.results.clone(),
        target,
        saturate: matrix.saturate,
        parameters: matrix.options.parameters.clone(),
        gradient: matrix.gradient.clone(),
    };
    let formats = matrix.formats_of(&matrix.operands)?;
    Ok(formats.into_iter().flat_map(|format| targets.iter().map(move |&target| definition(format, target))).collect())
}

pub fn lengths(matrix: &Matrix) -> Result<Lengths> {
    Lengths::new(matrix.lengths.as_deref(), matrix.multiple_of)
}

/// It has no waivers.
pub fn judge(matrix: &Matrix, function: RowFunction) -> Result<RowJudge> {
    let rule = RowJudge::rule_for(&function, matrix.rule.rest.checked()?, chosen_steps(matrix, &function));
    Ok(RowJudge { function, rule, waivers: Vec::new() })
}

fn chosen_steps(matrix: &Matrix, function: &RowFunction) -> Option<u32> {
    matrix.rule.of_ops.get(&function.definition.name).copied().or(matrix.rule.tolerance)
}

fn sweep(matrix: &Matrix, function: RowFunction, subjects: PerSubject<&Subject>) -> Result<RowSweep> {
    let options = options_of_sides(matrix, subjects, matrix.options(Launch::Host));
    let sides = subjects.with(&options, |subject, own| Side::new(subject, own.clone()));
    let space = RowSpace::new(&function, &lengths(matrix)?, matrix.range.as_ref())?;
    let mut judge = judge(matrix, function)?;
    let usual = label(&judge, &space, matrix.range.as_ref());
    let label = Label {
        subject: subjects.subject.name(),
        flags: options.subject.summary(),
        source: matrix.source.clone(),
        replay: replay(matrix, &judge.function, &sides),
        reference: subjects.against.map_or(usual.reference.clone(), |own| Reference::Subject(own.name())),
        ..usual
    };
    judge.waivers = waivers_for(matrix, &label, space.reported, &options.subject)?;
    Ok(RowSweep { label: label.named(), judge, space, sides })
}

/// The `ulpsweep eval` command that runs an input of the sweep again, if the input's number is put after it.
fn replay(matrix: &Matrix, function: &RowFunction, sides: &PerSubject<Side>) -> String {
    let RowDefinition { name, formula, format, operands, per_column, results, target, saturate, parameters, gradient } =
        &function.definition;
    let listed = |all: &[Declared]| (!all.is_empty()).then(|| Declared::text(all));
    let options = [
        ("module", (!is_implied(matrix)).then(|| MODULE.name.into())),
        ("op", Some(name.clone())),
        ("format", Some(format.name.into())),
        ("define", formula.clone()),
        ("operands", listed(operands)),
        ("per-column", (!per_column.is_empty()).then(|| per_column.join(","))),
        ("results", listed(results)),
        ("to", target.map(|own| own.name.into())),
        ("grad", gradient.clone()),
        ("lengths", matrix.lengths.clone()),
        ("multiple-of", matrix.multiple_of.map(|own| own.to_string())),
        ("range", matrix.range.clone().map(String::from)),
        ("against", sides.against.as_ref().map(|side| side.subject.to_string())),
        ("ulp", chosen_steps(matrix, function).map(|steps| steps.to_string())),
    ];
    let mut words: Vec<String> =
        options.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value?))).collect();
    words.extend(saturate.then(|| "--saturate".into()));
    words.extend(parameters.iter().map(|parameter| format!("--param={parameter}")));
    words.extend(matrix.rule.rest.options());
    words.push(sides.subject.subject.flag());
    words.extend(sides.subject.options.command_words());
    words.push(Label::BY_NUMBER.into());
    shell::command("eval", words)
}
