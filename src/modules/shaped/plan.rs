//! From a matrix to shaped sweeps.

use super::label::label;
use super::sweep::{ShapedSweep, Side};
use crate::backend::Launch;
use crate::float::Format;
use crate::gpu_judge::ProductPlan;
use crate::modules::sides::options_of_sides;
use crate::modules::waiver::waivers_for;
use crate::modules::{Matrix, Sweeps};
use crate::reference::{Declared, Op, ProductFunction, ShapedDefinition};
use crate::report::{Label, Reference};
use crate::subject::{MatrixInstruction, Options, Subject};
use crate::sweep::shaped::{Family, Lengths, Setup, ShapedCheck};
use crate::sweep::{PerSubject, Rule};
use crate::{Error, Result, shell};

fn refuse<T>(cause: impl Into<String>) -> Result<T> {
    Err(Error::Usage(cause.into()))
}

fn has_any_op(family: &Family, matrix: &Matrix) -> bool {
    (family.ops)().iter().any(|op| matrix.ops.contains(op))
}

/// With `--arity`, or with `--against` and more `--operands` than its op has, a name may be any elementwise op of the user's.
pub fn names_an_op(family: &Family, matrix: &Matrix) -> bool {
    let may_be_any_name =
        matrix.arity.is_some() || matrix.operands.len() > family.operands_of_op && matrix.against.is_some();
    !may_be_any_name && has_any_op(family, matrix)
}

/// Whether a built-in subject's matrix instructions compute what the matrix asks for.
fn is_plain_product(matrix: &Matrix) -> bool {
    matrix.formula.is_none()
        && matrix.ops == [ProductFunction::OP]
        && matrix.operands.is_empty()
        && matrix.results.is_empty()
}

/// A replay command names the module unless the matrix `is_implied` to be the family's.
pub fn plan(family: &Family, matrix: &Matrix, is_implied: bool) -> Result<Sweeps> {
    // Ops that are not the family's belong to another module of the matrix.
    if matrix.formula.is_none() && !matrix.ops.is_empty() && !has_any_op(family, matrix) {
        return Ok(Sweeps::new());
    }
    let by_default = [Subject::CUDA];
    let subjects = if matrix.named_subjects.is_empty() { &by_default[..] } else { &matrix.named_subjects };
    let is_fit =
        |own: &Subject| own.takes_shapes() || is_plain_product(matrix) && !own.kind.matrix_instructions().is_empty();
    if !subjects.iter().chain(&matrix.against).all(is_fit) {
        let built_in =
            if matrix.ops == [ProductFunction::OP] { "; --on cuda has the GPU's own product of a and b" } else { "" };
        return refuse(format!(
            "a kernel of {} takes whole arrays, so give it with --python, --cuda-launch, or --lib with :batch{built_in}",
            family.name
        ));
    }
    let mut sweeps = Sweeps::new();
    for subject in subjects {
        let subjects = PerSubject { subject, against: matrix.against.as_ref() };
        let setups = setups(family, matrix, Some(subject))?;
        if let Some(own) = subjects.iter().find(|own| !own.kind.is_generic() && setups.len() > 1) {
            return refuse(format!("say which one format {own} is in, with --format"));
        }
        for setup in &setups {
            for check in (family.checks)(setup)? {
                let module = (!is_implied).then_some(family.name);
                let label = Label { replay: replay(matrix, module, setup, subjects), ..label(family, setup, &*check) };
                sweeps.push(Box::new(sweep(matrix, label, check, subjects)?));
            }
        }
    }
    Ok(sweeps)
}

/// One for each format and each target. It refuses the options that mean nothing here.
pub fn setups(family: &Family, matrix: &Matrix, subject: Option<&Subject>) -> Result<Vec<Setup>> {
    let unread = [
        ("--arity", matrix.arity.is_some()),
        ("--rounding", !matrix.directions.is_empty()),
        ("--random-bits", matrix.rule.rest.random_bits.is_some()),
        ("--exhaustive", matrix.exhaustive && !family.has_pairs),
        ("--zero sign", matrix.rule.keeps_zero_sign),
    ];
    if let Some((flag, _)) = unread.into_iter().find(|&(_, is_given)| is_given) {
        return refuse(format!("{flag} does not apply to the {} module", family.name));
    }
    let name = match (&matrix.ops[..], &matrix.formula) {
        ([name], _) => name,
        ([], Some(_)) => Op::UNNAMED,
        _ => return refuse("say which one op the subject computes, with --op or --define"),
    };
    let lengths = Lengths::new(matrix.lengths.as_deref(), matrix.multiple_of)?;
    let rule = matrix.rule.rest.checked()?;
    let setup = |format: Format, target: Option<Format>, rule: Rule| Setup {
        definition: ShapedDefinition {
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
        },
        lengths: lengths.clone(),
        range: matrix.range.clone(),
        rule,
        steps: matrix.rule.of_ops.get(name).copied().or(matrix.rule.tolerance),
        is_exhaustive: matrix.exhaustive,
    };

    let instructions = subject.map_or(&[][..], |own| own.kind.matrix_instructions());
    if !instructions.is_empty() {
        let is_named = |own: &&MatrixInstruction| {
            matrix.formats.is_empty() || matrix.formats.iter().any(|it| it == own.format.name)
        };
        let of_instruction = |&MatrixInstruction { format, to, compute_type, .. }: &MatrixInstruction| {
            setup(format, Some(to), Rule { compute_type: rule.compute_type.or(compute_type), ..rule })
        };
        return Ok(instructions.iter().filter(is_named).map(of_instruction).collect());
    }
    let targets =
        if matrix.targets.is_empty() { vec![None] } else { matrix.targets.iter().copied().map(Some).collect() };
    let formats = matrix.formats_of(&matrix.operands)?;
    Ok(formats.into_iter().flat_map(|format| targets.iter().map(move |&target| setup(format, target, rule))).collect())
}

fn options(matrix: &Matrix, subjects: PerSubject<&Subject>) -> PerSubject<Options> {
    options_of_sides(matrix, subjects, matrix.options(Launch::Host))
}

/// `usual` still lacks all that depends on the subjects, but for its replay command.
fn sweep(
    matrix: &Matrix,
    usual: Label,
    check: Box<dyn ShapedCheck>,
    subjects: PerSubject<&Subject>,
) -> Result<ShapedSweep> {
    let options = options(matrix, subjects);
    let parameters = &check.function().parameters;
    let side = |subject: &&Subject, own: &Options| {
        Side::new(subject, Options { parameters: parameters.clone(), ..own.clone() })
    };
    let label = Label {
        subject: subjects.subject.name(),
        flags: options.subject.summary(),
        source: matrix.source.clone(),
        reference: subjects.against.map_or(usual.reference.clone(), |own| Reference::Subject(own.name())),
        ..usual
    };
    let is_on_gpu = subjects.subject.runs_on_gpu() || options.subject.python.is_on_a_gpu();
    let product = check.as_product().filter(|_| is_on_gpu);
    Ok(ShapedSweep {
        waivers: waivers_for(matrix, &label, check.coverage().reported, &options.subject)?,
        gpu_judge: product.and_then(|own| ProductPlan::new(matrix.judge, own, options.subject.gpu.arch.clone())),
        sides: subjects.with(&options, side),
        label: label.named(),
        check,
    })
}

/// The `ulpsweep eval` command that runs an input of the sweep again, if the input's number is put after it.
fn replay(matrix: &Matrix, module: Option<&str>, setup: &Setup, subjects: PerSubject<&Subject>) -> String {
    let ShapedDefinition {
        name,
        formula,
        format,
        operands,
        per_column,
        results,
        target,
        saturate,
        parameters,
        gradient,
    } = &setup.definition;
    let listed = |all: &[Declared]| (!all.is_empty()).then(|| Declared::text(all));
    let valued = [
        ("module", module.map(String::from)),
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
        ("against", subjects.against.map(Subject::to_string)),
        ("ulp", setup.steps.map(|steps| steps.to_string())),
    ];
    let mut words: Vec<String> =
        valued.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value?))).collect();
    words.extend(saturate.then(|| "--saturate".into()));
    words.extend(setup.is_exhaustive.then(|| "--exhaustive".into()));
    words.extend(parameters.iter().map(|parameter| format!("--param={parameter}")));
    words.extend(matrix.rule.rest.options());
    words.push(subjects.subject.flag());
    words.extend(options(matrix, subjects).subject.command_words());
    words.push(Label::BY_NUMBER.into());
    shell::command("eval", words)
}
