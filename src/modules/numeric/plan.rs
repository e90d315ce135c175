//! From a matrix to numeric sweeps.

use super::exhaustive::{self, ExhaustiveFma};
use super::sweep::{NumericSweep, Side};
use super::{functions, label, results, stochastic};
use crate::backend::Launch;
use crate::float::Direction;
use crate::gpu_judge::Choice;
use crate::modules::sides::options_of_sides;
use crate::modules::waiver::waivers_for;
use crate::modules::{Matrix, Preset, Sweeps};
use crate::reference::{Function, Variable};
use crate::report::{Label, Reference};
use crate::subject::{GpuOptions, OptionGroup, Options, Subject};
use crate::sweep::{Domain, InputRange, Judge, MlPreset, PerSubject, Rule};
use crate::{Error, Result, shell};

pub fn plan(matrix: &Matrix) -> Result<Sweeps> {
    let functions = functions(matrix)?;
    check_signature_is_taken(matrix, &functions)?;
    check(matrix)?;
    check_meaning_is_known(matrix, &functions)?;
    let mut sweeps = Sweeps::new();
    for subject in &matrix.subjects() {
        let subjects = PerSubject { subject, against: matrix.against.as_ref() };
        // A launcher starts its own kernels, so it runs once whatever the modes are.
        let takes_modes = subjects.iter().any(|side| side.reads(OptionGroup::Launch));
        let launches = if takes_modes { matrix.launches_or(&[Launch::Host]) } else { vec![Launch::Host] };
        for of_one_call in functions.chunk_by(|_, next| next.op.interface.result > 0) {
            let function = of_one_call[0];
            if !subjects.iter().all(|side| side.kind.implements(function)) {
                continue;
            }
            let reference = reference(matrix, function);
            let is_all_of_fma = is_all_of_fma(matrix, function);
            if is_all_of_fma && (!subject.runs_on_gpu() || matrix.against.is_some()) {
                if matrix.named_subjects.is_empty() && matrix.against.is_none() {
                    continue;
                }
                return Err(Error::Usage("--exhaustive needs a CUDA subject, and the exact reference".into()));
            }
            for &launch in &launches {
                let sweep = |&own| sweep(matrix, own, sides(matrix, subjects, launch), reference.clone());
                let of_results = of_one_call.iter().map(sweep).collect::<Result<Vec<_>>>()?;
                // A stochastic rounding repeats its passes as often as each result needs.
                if of_results.len() > 1 && !of_one_call.iter().any(|own| own.is_stochastic()) {
                    sweeps.extend(results::sweeps(of_results));
                } else {
                    sweeps.extend(of_results.into_iter().flat_map(|sweep| with_judge(matrix, sweep, is_all_of_fma)));
                }
            }
        }
    }
    Ok(sweeps)
}

/// Gives a sweep to the GPU's judge, where that is chosen and applies. A stochastic one gets a second, of its frequencies.
fn with_judge(matrix: &Matrix, sweep: NumericSweep, is_all_of_fma: bool) -> Sweeps {
    let residences = sweep.sides.map(|Side { subject, options, .. }| {
        // The screen of all of fma is part of the subject's kernel, so it serves every launch mode and is always the quicker.
        let launch = if is_all_of_fma { Launch::Host } else { options.gpu.launch };
        subject.kind.residence(&Options { gpu: GpuOptions { launch, ..options.gpu.clone() }, ..options.clone() })
    });
    let choice = if is_all_of_fma && matrix.judge == Choice::Auto { Choice::Gpu } else { matrix.judge };
    let judge_note = choice.note(&sweep.judge, &sweep.domain, residences);
    match choice.plan(&sweep.judge, &sweep.domain, residences, sweep.sides.subject.options.gpu.arch.clone()) {
        Some(plan) if is_all_of_fma => vec![Box::new(ExhaustiveFma::new(sweep, plan))],
        _ if sweep.judge.function.is_stochastic() => stochastic::sweeps(NumericSweep { judge_note, ..sweep }),
        gpu_judge => vec![Box::new(NumericSweep { gpu_judge, judge_note, ..sweep })],
    }
}

fn is_all_of_fma(matrix: &Matrix, function: Function) -> bool {
    matrix.exhaustive && function.op.arity() == 3 && function.op.formula().is_none() && function.format.bits == 16
}

fn reference(matrix: &Matrix, function: Function) -> Reference {
    match (&matrix.against, &matrix.formula) {
        (Some(subject), _) => Reference::Subject(subject.name()),
        (_, Some(formula)) => Reference::Formula(formula.clone()),
        _ if is_all_of_fma(matrix, function) => Reference::Filtered,
        _ => Reference::Exact,
    }
}

fn check(matrix: &Matrix) -> Result<()> {
    let refuse = |cause: String| Err(Error::Usage(cause));
    let subjects = matrix.subjects();
    for subject in subjects.iter().chain(&matrix.against).filter(|subject| subject.is_custom()) {
        let is_generic = subject.kind.is_generic();
        if matrix.ops.len() != 1 && matrix.formula.is_none() {
            return refuse(format!("say which one op {subject} computes, with --op or --define"));
        }
        if matrix.formats.len() != 1 && !is_generic {
            return refuse(format!("say which one format {subject} is in, with --format"));
        }
        if matrix.ops == ["convert"] && (matrix.targets.is_empty() || matrix.targets.len() > 1 && !is_generic) {
            return refuse(format!("say which format {subject} converts to, with --to"));
        }
        if matrix.ops != ["convert"] && matrix.targets.len() > 1 && !is_generic {
            return refuse(format!("say which one format {subject} gives, with --to"));
        }
    }
    if matrix.formula.is_some() && (matrix.against.is_some() || !subjects.iter().all(Subject::is_custom)) {
        return refuse(
            "--define is the reference for your own subject: --cuda, --cpp, --lib, --python or --table. It takes no --against".into(),
        );
    }
    if matrix.exhaustive && matrix.rule.rest.compute_type.is_some() {
        return refuse("--exhaustive is judged on the GPU, which takes no --compute-type".into());
    }
    matrix.rule.rest.checked().map(drop)
}

/// A built-in subject computes the catalogue's op of a name, and `--ftz` needs to know an op's right results.
fn check_meaning_is_known(matrix: &Matrix, functions: &[Function]) -> Result<()> {
    let subjects = matrix.subjects();
    let built_in = subjects.iter().chain(&matrix.against).find(|subject| !subject.is_custom());
    let opaque = functions.iter().find(|own| own.op.is_opaque());
    let refusal = match (built_in, opaque.map(|function| function.op.name)) {
        (Some(subject), _) if !matrix.operands.is_empty() || !matrix.results.is_empty() => {
            format!(
                "{subject} has no names for its operands; --operands needs your own subject, such as --python or --cuda"
            )
        }
        (Some(subject), _) if matrix.gradient.is_some() => {
            format!("{subject} computes no gradient; --grad needs your own subject, such as --python or --cuda")
        }
        (Some(subject), _) if functions.iter().any(|own| own.is_stochastic()) => {
            format!("{subject} has no stochastic rounding; it needs your own subject, such as --python or --cuda")
        }
        (Some(subject), _) if !matrix.options.parameters.is_empty() => {
            format!("{subject} takes no parameters; --param needs your own subject, such as --python or --cuda")
        }
        (Some(subject), _) if functions.iter().any(|own| own.has_target() && !own.op.converts()) => {
            format!("{subject} gives results in its operands' format; --to with --against needs your own subjects")
        }
        (Some(subject), Some(name)) => format!("{subject} has no op `{name}` of that arity; name your own subjects"),
        (None, Some(name)) if matrix.rule.rest.ftz => format!("--ftz needs the right results, and `{name}` has none"),
        _ => return Ok(()),
    };
    Err(Error::Usage(refusal))
}

fn check_signature_is_taken(matrix: &Matrix, functions: &[Function]) -> Result<()> {
    let Some(function) = functions.iter().find(|own| !own.signature().is_simple()) else { return Ok(()) };
    let signature = function.signature();
    let subjects = matrix.subjects();
    let is_unfit = |own: &&Subject| own.is_custom() && !own.kind.takes_any_signature();
    let refusal = match subjects.iter().chain(&matrix.against).find(is_unfit) {
        Some(subject) => format!("{subject} cannot take {signature}; --python, --cuda, --cuda-launch and --cpp can"),
        None if matrix.launches.iter().any(|&launch| launch != Launch::Host) => {
            format!("a kernel for {signature} is launched only from the host, so it takes no other --launch")
        }
        None => return Ok(()),
    };
    Err(Error::Usage(refusal))
}

/// Flags go to one side, so that `--flag=--use_fast_math --against cuda` shows what they change.
fn sides(matrix: &Matrix, subjects: PerSubject<&Subject>, launch: Launch) -> PerSubject<Side> {
    let mut options = matrix.options(launch);
    options.layouts = options.layouts.or(matrix.preset.map(|Preset::Ml| MlPreset::LAYOUTS.into()));
    subjects.with(&options_of_sides(matrix, subjects, options), |subject, own| Side::new(subject, own.clone()))
}

/// The range that was given, or else the preset's. All of fma takes no limit on its last operand, so it gets none.
fn range(matrix: &Matrix, function: Function) -> Option<InputRange> {
    let preset = matrix.preset.filter(|_| !is_all_of_fma(matrix, function));
    matrix.range.clone().or_else(|| preset.and_then(|Preset::Ml| MlPreset(function).range()))
}

/// The rule that was given, with each part that was left out taken from the preset, or else from the op.
fn rule(matrix: &Matrix, function: Function, range: Option<&InputRange>) -> Rule {
    let tolerance = matrix.rule.of_ops.get(function.op.name).copied().or(matrix.rule.tolerance);
    let mut rule = matrix.rule.rest.with_tolerance(tolerance, function);
    let Some(Preset::Ml) = matrix.preset else { return rule };
    let preset = MlPreset(function).rule(rule, range);
    if tolerance.is_none() && matrix.rule.rest.max_ulp.is_none() {
        rule.tolerance = preset.tolerance;
        rule.max_ulp = preset.max_ulp;
    }
    // An absolute tolerance passes a zero of either sign.
    if !matrix.rule.keeps_zero_sign {
        rule.atol = rule.atol.or(preset.atol);
        rule.zero_any = preset.zero_any;
    }
    rule
}

fn sweep(matrix: &Matrix, function: Function, sides: PerSubject<Side>, reference: Reference) -> Result<NumericSweep> {
    let range = range(matrix, function);
    let range = range.as_ref();
    let rule = rule(matrix, function, range).fitting(function)?;
    let domain = match reference {
        Reference::Filtered => exhaustive::domain(function, range)?,
        _ => Domain::new(function, range)?,
    };
    let domain = domain.not_empty()?;
    let function = function.numbered(domain.numbering());
    let Side { subject, options, .. } = &sides.subject;
    let on_gpu = sides.iter().any(|side| side.subject.runs_on_gpu());
    let label = Label {
        subject: subject.name(),
        launch: if on_gpu { options.gpu.launch.to_string() } else { String::new() },
        flags: options.summary(),
        source: matrix.source.clone(),
        replay: replay(matrix, function, &sides, rule),
        ..label(function, &options.parameters, &domain, range, rule, reference)
    };
    let judge = Judge { function, rule, waivers: waivers_for(matrix, &label, function.numbering(), options)? };
    Ok(NumericSweep::new(label.named(), judge, domain, sides))
}

/// The `ulpsweep eval` command that runs an input of the sweep again.
fn replay(matrix: &Matrix, function: Function, sides: &PerSubject<Side>, rule: Rule) -> String {
    let Function { op, format, to, rounding, .. } = function;
    let mut options = vec![format!("--op={}", op.name), format!("--format={}", format.name)];
    let lists = [("operands", op.interface.operands), ("results", op.interface.results)];
    options.extend(
        lists.iter().filter(|(_, all)| !all.is_empty()).map(|(name, all)| format!("--{name}={}", Variable::text(all))),
    );
    // A gradient has its operand's format by default.
    let needs_target = function.has_target() || op.differentiated_by().is_some() && function.signature().is_mixed();
    options.extend((needs_target && op.interface.results.is_empty()).then(|| format!("--to={}", to.name)));
    // The command evaluates every result, and some of those may be rounded in another way than this one.
    let is_stochastic = op.interface.results.len() > 1 && matrix.directions == [Direction::Stochastic];
    let direction = if is_stochastic { Direction::Stochastic } else { rounding.direction };
    options.extend((direction != Direction::Nearest).then(|| format!("--rounding={direction}")));
    options
        .extend((rounding.saturate || op.interface.results.len() > 1 && matrix.saturate).then(|| "--saturate".into()));
    options.extend(matrix.formula.iter().map(|formula| format!("--define={formula}")));
    options.extend(matrix.options.parameters.iter().map(|parameter| format!("--param={parameter}")));
    options.extend(op.differentiated_by().map(|by| format!("--grad={}", function.signature().name(by))));
    options.extend(matrix.arity.map(|arity| format!("--arity={arity}")));
    // A range decides the arrays, and so the neighbours, that an input has.
    let range = range(matrix, function).filter(|_| !is_all_of_fma(matrix, function));
    options.extend(range.map(|range| format!("--range={}", String::from(range))));
    options.push(sides.subject.subject.flag());
    options.extend(sides.against.iter().map(|side| format!("--against={}", side.subject)));
    options.extend(sides.subject.options.command_words());
    if op.interface.results.len() > 1 {
        // Each result has defaults of its own, so the command has the options as they were given.
        options.extend(matrix.preset.map(|Preset::Ml| "--preset=ml".into()));
        options.extend(matrix.rule.tolerance.map(|steps| format!("--ulp={steps}")));
        options.extend(matrix.rule.rest.options());
        return shell::command("eval", options);
    }
    let needs_tolerance = rule.tolerance != op.tolerance || function.is_scaled_cast();
    options.extend((needs_tolerance && rule.max_ulp.is_none()).then(|| format!("--ulp={}", rule.tolerance)));
    options.extend(rule.options());
    shell::command("eval", options)
}
