//! The numeric module: one subject on one op and format, against the exact reference or another subject.

mod exhaustive;
mod plan;

use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

use crate::cuda::{Build, Feature, Gpu, compile_built_in};
use crate::float::{FORMATS, Format, Rounding};
use crate::ops::{CATALOGUE, Function, Op, Reference};
use crate::plan::{Findings, Label, Module, Needs, Progress, Sweep};
use crate::subject::cuda::{build, built_in_features};
use crate::subject::{Options, Subject};
pub use crate::sweep::Evaluation;
use crate::sweep::{Domain, Engine, Further, Judge, Sides, Source};
use crate::{Error, Result, hash};
use exhaustive::Filter;
use exhaustive::filter_build;
pub use plan::{functions, plan};

/// What the `reference` column of a defined op begins with.
const FORMULA: &str = "formula:";

pub const MODULE: Module = Module {
    name: "numeric",
    about: "an op on every input, against the correctly rounded result",
    ops: || CATALOGUE.iter().map(|op| op.name.into()).collect(),
    formats: || FORMATS.iter().map(|format| format.name.into()).collect(),
    options: &[
        "to",
        "rounding",
        "saturate",
        "exhaustive",
        "define",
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
        "shape",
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
        "atol",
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
    /// For all of fma: the filter, opened on first use.
    filter: Option<OnceLock<Result<Filter>>>,
    /// For `evaluate`: what it needs for every input, worked out for the first.
    replay: OnceLock<Result<Replay>>,
}

/// The inputs that a sweep gives its subject, and their results in further placements.
struct Replay {
    domain: Domain,
    further: Sides<Further>,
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
        self.source.get_or_init(|| self.open(function)).as_deref().map_err(Error::clone)
    }

    /// A CUDA subject's [`Build`] checks its own features. Built-in code for the host gets the same treatment here.
    fn open(&self, function: Function) -> Result<Box<dyn Source>> {
        let features = built_in_features(&self.subject, function, &self.options);
        let Some(features) = features.filter(|_| self.subject.needs() != Needs::Gpu) else {
            return self.subject.open(function, &self.options);
        };
        let flags = self.options.compiler_options();
        Feature::check_all(&features, &flags, None)?;
        let plain = Options { includes: self.options.includes.clone(), ..Options::default() };
        compile_built_in(&flags, |flags| {
            self.subject.open(function, if flags.is_empty() { &plain } else { &self.options })
        })
    }
}

/// The function and the inputs of a sweep of this module, from its label.
pub fn described(label: &Label) -> Option<(Function, Domain)> {
    let op = match label.reference.strip_prefix(FORMULA) {
        _ if label.module != MODULE.name => return None,
        Some(formula) => Op::defined(&label.op, formula),
        None => Op::named(&label.op),
    };
    let rounding = Rounding { direction: label.rounding.parse().ok()?, saturate: label.saturate };
    let (format, to) = (Format::stored(&label.format)?, Format::stored(&label.result_format)?);
    let (function, range) = (Function { op: op.ok()?, format, to, rounding }, label.range.parse().ok());
    let domain = match label.reference == exhaustive::REFERENCE {
        true => exhaustive::domain(function, range.as_ref()),
        false => Domain::new(function, range.as_ref()),
    };
    Some((function, domain.ok()?))
}

impl NumericSweep {
    /// Runs one input as a sweep does. One that the sweep does not have is run alone.
    pub fn evaluate(&self, operands: &[u64]) -> Result<Evaluation> {
        let function = self.judge.function;
        let input = function.input(operands);
        let engine = self.engine()?;
        let prepare = |domain: Domain| Ok(Replay { further: Engine { domain: &domain, ..engine }.further()?, domain });
        let evaluate = |replay: &Replay| Engine { domain: &replay.domain, ..engine }.evaluate(input, &replay.further);
        if self.filter.is_none() && self.domain.tile_of(input).is_some() {
            // An input that the reference cannot decide is an error, and is not in the domain below.
            function.exact(function.operands(input))?;
            let replay = self.replay.get_or_init(|| prepare(self.decided(&self.undecided())));
            return evaluate(replay.as_ref().map_err(Error::clone)?);
        }
        evaluate(&prepare(Domain::single(function, operands))?)
    }

    fn engine(&self) -> Result<Engine<'_>> {
        let function = self.judge.function;
        let subject = self.subject.source(function)?;
        let against = self.against.as_ref().map(|side| side.source(function)).transpose()?;
        Ok(Engine { judge: &self.judge, domain: &self.domain, subject, against })
    }

    fn filter(&self) -> Result<Option<&Filter>> {
        let open = || Filter::open(&self.subject.subject, self.judge.function, &self.subject.options);
        self.filter.as_ref().map(|filter| filter.get_or_init(open).as_ref().map_err(Error::clone)).transpose()
    }

    /// The inputs at which the reference cannot be rounded. Only a formula has any.
    fn undecided(&self) -> Vec<u64> {
        let function = self.judge.function;
        if !matches!(function.op.reference, Reference::Defined(_)) {
            return Vec::new();
        }
        let inputs = self.domain.spans(0).into_par_iter().flatten();
        inputs.filter(|&input| function.exact([input, 0, 0]).is_err()).collect()
    }

    fn decided(&self, undecided: &[u64]) -> Domain {
        if undecided.is_empty() { self.domain.clone() } else { self.domain.clone().without(undecided) }
    }
}

impl Sweep for NumericSweep {
    fn label(&self) -> &Label {
        &self.label
    }

    fn needs(&self) -> Needs {
        self.against.iter().map(|side| side.subject.needs()).fold(self.subject.subject.needs(), Needs::max)
    }

    fn opens_gpu(&self) -> bool {
        let chosen = ["cuda".into(), format!("cuda:{}", Gpu::chosen())];
        let mut devices = std::iter::once(&self.subject).chain(&self.against).flat_map(|side| &side.options.device);
        devices.any(|device| chosen.contains(device))
    }

    fn linkages(&self) -> Vec<String> {
        let sides = std::iter::once(&self.subject).chain(&self.against);
        sides.filter_map(|side| side.subject.linkage(&side.options)).collect()
    }

    fn builds(&self) -> Result<Vec<Build>> {
        let function = self.judge.function;
        let sides = std::iter::once(&self.subject).chain(&self.against);
        let on_gpu = sides.filter(|side| side.subject.needs() == Needs::Gpu);
        let filter = self.filter.iter().map(|_| filter_build(&self.subject.subject, function, &self.subject.options));
        on_gpu.map(|side| build(&side.subject, function, &side.options)).chain(filter).collect()
    }

    fn prepare(&self) -> Result<String> {
        let Engine { subject, against, .. } = self.engine()?;
        let other = against.map(Source::code_hash).or(self.filter()?.map(|filter| filter.code_hash.clone()));
        Ok(other.map_or_else(|| subject.code_hash(), |other| hash::of([subject.code_hash(), other])))
    }

    fn run(&self, tiles: Range<u64>, progress: Progress) -> Result<Findings> {
        let engine = self.engine()?;
        if let Some(filter) = self.filter()? {
            return Ok(filter.run(&engine, tiles, progress)?.into());
        }
        let undecided = self.undecided();
        let mut tally = Engine { domain: &self.decided(&undecided), ..engine }.run(tiles, progress)?;
        tally.counts.undecided = undecided.len() as u64;
        let shown: Vec<String> = undecided.iter().take(4).map(|&bits| self.judge.function.format.show(bits)).collect();
        let reason = format!(
            "the formula cannot be decided at {} input(s), such as {}; --range can leave them out",
            undecided.len(),
            shown.join(", ")
        );
        Ok(Findings { inconclusive: (!undecided.is_empty()).then_some(reason), ..tally.into() })
    }
}
