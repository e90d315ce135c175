//! The numeric module: one subject on one op and format, against the exact reference or another subject.

use std::ops::Range;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::cuda::Launch;
use crate::float::{FORMATS, Format};
use crate::ops::{CATALOGUE, Function, Op};
use crate::plan::{Findings, Label, Module, Nan, Needs, Progress, Selection, Sweep, WaiverEntry};
use crate::subject::{Options, Subject};
use crate::sweep::{Domain, Engine, Judge, Mismatch, Rule, Source, Waiver};
use crate::{Error, Result, hash};

pub const MODULE: Module = Module {
    name: "numeric",
    about: "an op on every input, against the correctly rounded result",
    ops: || CATALOGUE.iter().map(|op| op.name.into()).collect(),
    formats: || FORMATS.iter().map(|format| format.name.into()).collect(),
    options: &[
        "range",
        "table",
        "cuda",
        "cuda_packed",
        "lib",
        "cpp",
        "python",
        "device",
        "framework",
        "layouts",
        "flag",
        "flag_sets",
        "include",
        "include_dir",
        "macro",
        "arch",
        "launch",
        "against",
        "ulp",
        "tolerance",
        "nan",
        "ftz",
    ],
    plan: |selection, waivers| Ok(plan(selection, waivers)?.into_iter().map(|sweep| Box::new(sweep) as _).collect()),
};

pub struct NumericSweep {
    label: Label,
    pub judge: Judge,
    domain: Domain,
    subject: Side,
    against: Option<Side>,
}

/// The results for one input.
#[derive(Serialize, Deserialize)]
pub struct Evaluation {
    pub want: u64,
    pub got: Option<u64>,
    pub mismatch: Option<Mismatch>,
}

/// The subject or the reference, opened on first use.
struct Side {
    subject: Subject,
    options: Options,
    source: OnceLock<Result<Box<dyn Source>>>,
}

impl Side {
    fn new(subject: &Subject, options: Options) -> Self {
        Self { subject: subject.clone(), options, source: OnceLock::new() }
    }

    fn source(&self, function: Function) -> Result<&dyn Source> {
        self.source.get_or_init(|| self.subject.open(function, &self.options)).as_deref().map_err(Error::clone)
    }
}

/// The ops and formats that a selection names, or the quick suite's.
pub fn functions(selection: &Selection) -> Vec<Function> {
    // Names that are not ours belong to another module of the selection.
    let ops: Vec<&Op> = match &selection.op[..] {
        [] => CATALOGUE.iter().filter(|op| op.quick).collect(),
        names => names.iter().flat_map(|name| Op::named(name)).collect(),
    };
    let formats: Vec<Format> = match &selection.format[..] {
        [] => FORMATS.into(),
        names => names.iter().flat_map(|name| Format::named(name)).collect(),
    };
    ops.into_iter().flat_map(|op| formats.iter().map(move |&format| Function { op, format })).collect()
}

pub fn plan(selection: &Selection, waivers: &[WaiverEntry]) -> Result<Vec<NumericSweep>> {
    let (subjects, against) = (selection.subjects_or_default()?, selection.reference()?);
    for subject in subjects.iter().chain(&against).filter(|subject| subject.is_custom()) {
        if selection.op.len() != 1 {
            return Err(Error::Usage(format!("say which one op {subject} computes, with --op")));
        }
        if selection.format.len() != 1 && !subject.is_generic() {
            return Err(Error::Usage(format!("say which one format {subject} is in, with --format")));
        }
    }
    if selection.nan == Some(Nan::Bits) && against.is_none() {
        return Err(Error::Usage("--nan bits needs --against: the exact reference has no NaN payloads".into()));
    }
    let mut sweeps = Vec::new();
    for subject in &subjects {
        let sides = || std::iter::once(subject).chain(&against);
        let on_gpu = sides().any(|side| side.needs() == Needs::Gpu);
        for function in
            functions(selection).into_iter().filter(|&function| sides().all(|side| side.implements(function)))
        {
            for launch in if on_gpu { selection.launches_or(&[Launch::Host]) } else { vec![Launch::Host] } {
                sweeps.push(NumericSweep::new(selection, waivers, function, (subject, against.as_ref()), launch)?);
            }
        }
    }
    Ok(sweeps)
}

/// The suite's waivers that apply to `subject` on `function`, where the op goes by the name `op`.
pub fn waivers_for(entries: &[WaiverEntry], op: &str, function: Function, subject: &str) -> Result<Vec<Waiver>> {
    let applies = |entry: &WaiverEntry| {
        entry.op == op
            && entry.format.as_ref().is_none_or(|format| format == function.format.name)
            && entry.subject.as_ref().is_none_or(|name| name == subject)
    };
    let waiver = |(index, entry): (usize, &WaiverEntry)| {
        Ok(Waiver { index, inputs: Domain::new(function, entry.range.as_ref())?, class: entry.class })
    };
    entries.iter().enumerate().filter(|(_, entry)| applies(entry)).map(waiver).collect()
}

impl NumericSweep {
    fn new(
        selection: &Selection,
        waivers: &[WaiverEntry],
        function: Function,
        (subject, against): (&Subject, Option<&Subject>),
        launch: Launch,
    ) -> Result<Self> {
        let (op, format) = (function.op, function.format);
        let chosen = selection.tolerance.get(op.name).copied().or(selection.ulp).filter(|_| !op.predicate);
        let rule = Rule {
            tolerance: chosen.unwrap_or(op.tolerance),
            nan_bits: selection.nan == Some(Nan::Bits),
            ftz: selection.ftz,
        };
        let domain = Domain::new(function, selection.range.as_ref())?;
        if domain.count() == 0 {
            return Err(Error::Usage(format!("the range holds no {} input", format.name)));
        }

        // Flags go to one side, so that `--flag=--use_fast_math --against cuda` shows what they change.
        let options = selection.options(launch).for_subjects(&[subject, against.unwrap_or(subject)]);
        let flags = if subject.is_compiled() { Vec::new() } else { options.flags.clone() };
        let against = against.map(|against| Side::new(against, Options { flags, ..options.clone() }));
        let subject = Side::new(subject, options);
        let on_gpu = std::iter::once(&subject).chain(&against).any(|side| side.subject.needs() == Needs::Gpu);

        let rule_words = [rule.nan_bits.then_some("--nan=bits"), rule.ftz.then_some("--ftz")].into_iter().flatten();
        let mut replay = vec![format!("--op={}", op.name), format!("--format={}", format.name), subject.subject.flag()];
        replay.extend(against.iter().map(|side| format!("--against={}", side.subject)));
        replay.extend(subject.options.command_words());
        replay.extend(chosen.filter(|&ulp| ulp != op.tolerance).map(|ulp| format!("--ulp={ulp}")));
        replay.extend(rule_words.clone().map(String::from));

        let label = Label {
            module: MODULE.name.into(),
            op: op.name.into(),
            format: format.name.into(),
            result_format: function.result_format().name.into(),
            variant: selection.range.clone().map(String::from).unwrap_or_default(),
            subject: subject.subject.name(),
            reference: against.as_ref().map_or("exact".into(), |side| side.subject.name()),
            launch: if on_gpu { launch.to_string() } else { String::new() },
            flags: subject.options.summary(),
            tolerance: rule.tolerance,
            rule: rule_words.collect::<Vec<_>>().join(" "),
            source: selection.source.clone(),
            arity: op.arity(),
            planned: domain.count(),
            domain: function.inputs(),
            tiles: domain.tiles(),
            replay: crate::shell::command("eval", replay),
            ..Label::default()
        };
        let waivers = waivers_for(waivers, op.name, function, &label.subject)?;
        Ok(Self { label: label.named(), judge: Judge { function, rule, waivers }, domain, subject, against })
    }

    /// Runs one input through the same engine as a sweep does.
    pub fn evaluate(&self, operands: &[u64]) -> Result<Evaluation> {
        let function = self.judge.function;
        let (input, domain) = (function.input(operands), Domain::single(function, operands));
        let (engine, tile) = (Engine { domain: &domain, ..self.engine()? }, domain.tile_of(input));
        if let Some(row) = engine.run(tile..tile + 1, &|_| ())?.rows.pop() {
            return Ok(Evaluation { want: row.want, got: Some(row.got), mismatch: Some(row) });
        }
        // A match leaves no row, and may still be another NaN or zero than the reference's.
        let result = |source: &dyn Source| {
            let mut slot = source.slot()?;
            slot.start(input..input + 1, 0)?;
            Ok(u64::from(slot.finish()?[0]))
        };
        let want = engine.against.map_or_else(|| function.exact(function.operands(input)), result)?;
        Ok(Evaluation { want, got: Some(result(engine.subject)?), mismatch: None })
    }

    fn engine(&self) -> Result<Engine<'_>> {
        let function = self.judge.function;
        let against = self.against.as_ref().map(|side| side.source(function)).transpose()?;
        Ok(Engine { judge: &self.judge, domain: &self.domain, subject: self.subject.source(function)?, against })
    }
}

impl Sweep for NumericSweep {
    fn label(&self) -> &Label {
        &self.label
    }

    fn needs(&self) -> Needs {
        self.against.iter().map(|side| side.subject.needs()).fold(self.subject.subject.needs(), Needs::max)
    }

    fn prepare(&self) -> Result<String> {
        let Engine { subject, against, .. } = self.engine()?;
        Ok(against.map_or_else(|| subject.code_hash(), |against| hash::of([subject.code_hash(), against.code_hash()])))
    }

    fn run(&self, tiles: Range<u64>, progress: Progress) -> Result<Findings> {
        Ok(self.engine()?.run(tiles, progress)?.into())
    }
}
