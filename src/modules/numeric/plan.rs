//! From a selection to numeric sweeps.

use super::{MODULE, NumericSweep, Side, exhaustive};
use crate::cuda::Launch;
use crate::float::{Direction, FORMATS, Format, HALVES, Rounding};
use crate::ops::{CATALOGUE, Function, Op};
use crate::plan::{Label, Nan, Needs, Selection, WaiverEntry, waivers_for};
use crate::subject::{Options, Subject};
use crate::sweep::{Domain, Judge, Rule};
use crate::{Error, Result};

/// The functions that a selection names, or the quick suite's.
pub fn functions(selection: &Selection) -> Result<Vec<Function>> {
    // Names that are not ours belong to another module of the selection.
    let named = |names: &[String], default: &[Format]| match names {
        [] => default.to_vec(),
        _ => names.iter().flat_map(|name| Format::named(name)).collect(),
    };
    let directions = if selection.rounding.is_empty() { &[Direction::Nearest] } else { &selection.rounding[..] };
    let mut functions = Vec::new();
    for op in ops(selection)? {
        for format in named(&selection.format, &HALVES) {
            let saturate = selection.saturate && (op.converts() || format.bits < 16);
            let rounded =
                |direction| Function { rounding: Rounding { direction, saturate }, ..Function::new(op, format) };
            if op.converts() {
                let targets = named(&selection.to, FORMATS).into_iter();
                functions
                    .extend(targets.flat_map(|to| directions.iter().map(move |&way| Function { to, ..rounded(way) })));
            } else {
                functions.push(rounded(Direction::Nearest));
            }
        }
    }
    functions.retain(|function| function.exists());

    let any = |test: fn(&Function) -> bool| functions.iter().any(test);
    let unread = [
        ("--to", !selection.to.is_empty() && !selection.op.iter().any(|op| op == "convert"), "--op convert"),
        ("--rounding", !selection.rounding.is_empty() && !any(|f| f.op.converts()), "--op convert"),
        (
            "--saturate",
            selection.saturate && !any(|f| f.rounding.saturate),
            "a conversion to a small float, or an op in fp8",
        ),
        (
            "--exhaustive",
            selection.exhaustive && !any(|f| f.op.arity() == 3),
            "--op fma; f64 has too many inputs, and all else is always exhaustive",
        ),
    ];
    match unread.into_iter().find(|option| option.1) {
        Some((option, _, needs)) => Err(Error::Usage(format!("{option} needs {needs}"))),
        None => Ok(functions),
    }
}

fn ops(selection: &Selection) -> Result<Vec<&'static Op>> {
    Ok(match (&selection.define, &selection.op[..]) {
        (None, []) => CATALOGUE.iter().filter(|op| op.quick).collect(),
        (None, names) => names.iter().flat_map(|name| Op::named(name)).collect(),
        (Some(formula), []) => vec![Op::defined("defined", formula)?],
        (Some(formula), [name]) => vec![Op::defined(name, formula)?],
        _ => return Err(Error::Usage("--define gives one op, so --op can give it only one name".into())),
    })
}

pub fn plan(selection: &Selection, waivers: &[WaiverEntry]) -> Result<Vec<NumericSweep>> {
    let (subjects, against) = (selection.subjects_or_default()?, selection.reference()?);
    let functions = functions(selection)?;
    check(selection, &subjects, against.as_ref())?;
    let mut sweeps = Vec::new();
    for subject in &subjects {
        let sides = || std::iter::once(subject).chain(&against);
        let on_gpu = sides().any(|side| side.needs() == Needs::Gpu);
        for &function in functions.iter().filter(|&&function| sides().all(|side| side.implements(function))) {
            let filtered = selection.exhaustive && function.inputs() > 1 << 32 && function.op.arity() == 3;
            if filtered && (subject.needs() != Needs::Gpu || against.is_some()) {
                if selection.subjects()?.is_empty() && against.is_none() {
                    continue;
                }
                return Err(Error::Usage("--exhaustive needs a CUDA subject, and the exact reference".into()));
            }
            for launch in if on_gpu { selection.launches_or(&[Launch::Host]) } else { vec![Launch::Host] } {
                let mut options = selection.options(launch);
                if matches!(subject, Subject::Cpp(_)) {
                    options.flags.truncate(options.flags.len() - selection.cuda_flags);
                }
                let (subject, against) = open_later(options, subject, against.as_ref());
                sweeps.push(sweep(selection, waivers, function, (subject, against), filtered)?);
            }
        }
    }
    Ok(sweeps)
}

fn check(selection: &Selection, subjects: &[Subject], against: Option<&Subject>) -> Result<()> {
    let refuse = |cause: String| Err(Error::Usage(cause));
    for subject in subjects.iter().chain(against).filter(|subject| subject.is_custom()) {
        if selection.op.len() != 1 && selection.define.is_none() {
            return refuse(format!("say which one op {subject} computes, with --op or --define"));
        }
        if selection.format.len() != 1 && !subject.is_generic() {
            return refuse(format!("say which one format {subject} is in, with --format"));
        }
        if selection.op == ["convert"] && (selection.to.is_empty() || selection.to.len() > 1 && !subject.is_generic()) {
            return refuse(format!("say which format {subject} converts to, with --to"));
        }
    }
    match () {
        _ if selection.define.is_some() && (against.is_some() || !subjects.iter().all(Subject::is_custom)) => {
            refuse("--define is the reference for your own subject: --cuda, --cpp, --lib, --python or --table".into())
        }
        _ if selection.nan == Some(Nan::Bits) && against.is_none() => {
            refuse("--nan bits needs --against: the exact reference has no NaN payloads".into())
        }
        _ if selection.atol.is_some_and(|atol| !atol.is_finite() || atol < 0.0) => {
            refuse("--atol must be a finite number, and not negative".into())
        }
        _ => Ok(()),
    }
}

/// Flags go to one side, so that `--flag=--use_fast_math --against cuda` shows what they change.
fn open_later(options: Options, subject: &Subject, against: Option<&Subject>) -> (Side, Option<Side>) {
    let options = options.for_subjects(&[subject, against.unwrap_or(subject)]);
    let flags = if subject.is_compiled() { Vec::new() } else { options.flags.clone() };
    let against = against.map(|against| Side::new(against, Options { flags, ..options.clone() }));
    (Side::new(subject, options), against)
}

fn sweep(
    selection: &Selection,
    waivers: &[WaiverEntry],
    function: Function,
    (subject, against): (Side, Option<Side>),
    filtered: bool,
) -> Result<NumericSweep> {
    let Function { op, format, to, rounding } = function;
    let chosen = selection.tolerance.get(op.name).copied().or(selection.ulp).filter(|_| to.is_float());
    let rule = Rule {
        tolerance: chosen.unwrap_or(op.tolerance),
        atol: selection.atol,
        nan_bits: selection.nan == Some(Nan::Bits),
        ftz: selection.ftz,
        against_subject: against.is_some(),
    };
    let domain = match filtered {
        true => exhaustive::domain(function, selection.range.as_ref())?,
        false => Domain::new(function, selection.range.as_ref())?,
    };
    if domain.count() == 0 {
        let set = if function.inputs() > 1 << 32 && !filtered { " of the directed set" } else { "" };
        return Err(Error::Usage(format!("the range holds no {} input{set}", format.name)));
    }

    let rule_words = [
        rule.atol.map(|atol| format!("--atol={atol:?}")),
        rule.nan_bits.then(|| "--nan=bits".into()),
        rule.ftz.then(|| "--ftz".into()),
    ];
    let rule_words: Vec<String> = rule_words.into_iter().flatten().collect();
    let range = selection.range.clone().map(String::from);
    // Each is a part of the sweep's name, and the option that gives it.
    let settings = [
        op.converts().then(|| (format!("to-{}", to.name), format!("--to={}", to.name))),
        (rounding.direction != Direction::Nearest)
            .then(|| (rounding.direction.to_string(), format!("--rounding={}", rounding.direction))),
        rounding.saturate.then(|| ("saturate".into(), "--saturate".into())),
    ];
    let (mut variant, options): (Vec<String>, Vec<String>) = settings.into_iter().flatten().unzip();
    variant.extend(filtered.then(|| "exhaustive".into()).into_iter().chain(range.clone()));

    let mut replay = vec![format!("--op={}", op.name), format!("--format={}", format.name)];
    replay.extend(options.into_iter().chain(selection.define.iter().map(|formula| format!("--define={formula}"))));
    // A range decides the arrays, and so the neighbours, that an input has.
    replay.extend(range.iter().filter(|_| !filtered).map(|range| format!("--range={range}")));
    replay.push(subject.subject.flag());
    replay.extend(against.iter().map(|side| format!("--against={}", side.subject)));
    replay.extend(subject.options.command_words());
    replay.extend(chosen.filter(|&ulp| ulp != op.tolerance).map(|ulp| format!("--ulp={ulp}")));
    replay.extend(rule_words.iter().cloned());

    let on_gpu = std::iter::once(&subject).chain(&against).any(|side| side.subject.needs() == Needs::Gpu);
    let label = Label {
        module: MODULE.name.into(),
        op: op.name.into(),
        format: format.name.into(),
        result_format: to.name.into(),
        rounding: rounding.direction.to_string(),
        saturate: rounding.saturate,
        range: range.unwrap_or_default(),
        variant: variant.join(","),
        subject: subject.subject.name(),
        reference: match (&against, &selection.define) {
            (Some(side), _) => side.subject.name(),
            (_, Some(formula)) => format!("{}{formula}", super::FORMULA),
            _ if filtered => exhaustive::REFERENCE.into(),
            _ => "exact".into(),
        },
        launch: if on_gpu { subject.options.launch.to_string() } else { String::new() },
        flags: subject.options.summary(),
        tolerance: rule.tolerance,
        rule: rule_words.join(" "),
        source: selection.source.clone(),
        arity: op.arity(),
        planned: domain.count(),
        domain: if format.bits < 64 { function.inputs() } else { 0 },
        tiles: domain.tiles(),
        replay: crate::shell::command("eval", replay),
        ..Label::default()
    };
    let judge = Judge { function, rule, waivers: waivers_for(waivers, &label, function, &subject.options)? };
    let filter = filtered.then(Default::default);
    Ok(NumericSweep { label: label.named(), judge, domain, subject, against, filter, replay: Default::default() })
}
