//! The numeric module: one subject on one op and format, against the exact reference or another subject.

mod exhaustive;
mod plan;

use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::cuda::Gpu;
use crate::float::{FORMATS, Format, Rounding};
use crate::ops::{CATALOGUE, Function, Op, Reference};
use crate::plan::{Findings, Label, Module, Needs, Progress, Sweep};
use crate::subject::{Options, Subject};
use crate::sweep::{Domain, Engine, Judge, Mismatch, Source};
use crate::{Error, Result, hash};
use exhaustive::Filter;
pub use exhaustive::filter_build;
pub use plan::{functions, plan, waivers_for};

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
    /// Runs one input through the same engine as a sweep does.
    pub fn evaluate(&self, operands: &[u64]) -> Result<Evaluation> {
        let function = self.judge.function;
        let (input, domain) = (function.input(operands), Domain::single(function, operands));
        let engine = Engine { domain: &domain, ..self.engine()? };
        if domain.count() == 0 {
            return Err(Error::Usage("this NaN alone cannot be given to a subject".into()));
        }
        if let Some(row) = engine.run(0..1, &|_| ())?.rows.pop() {
            return Ok(Evaluation { want: row.want, got: Some(row.got), mismatch: Some(row) });
        }
        // A match leaves no row, and may still be another NaN or zero than the reference's.
        let result = |source: &dyn Source| {
            let mut slot = source.slot()?;
            slot.start(input..input + 1, 0)?;
            Ok(slot.finish()?[..function.result_words()]
                .iter()
                .rev()
                .fold(0, |high, &word| high << 16 | u64::from(word)))
        };
        let want = engine.against.map_or_else(|| function.exact(function.operands(input)), result)?;
        Ok(Evaluation { want, got: Some(result(engine.subject)?), mismatch: None })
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

    /// Judges the inputs at which a formula can be rounded. Any others keep the sweep from passing.
    fn run_decided(&self, engine: Engine, progress: Progress) -> Result<Findings> {
        let (function, inputs) = (self.judge.function, self.domain.spans(0).into_par_iter().flatten());
        let open: Vec<u64> = inputs.filter(|&input| function.exact([input, 0, 0]).is_err()).collect();
        let tally = Engine { domain: &self.domain.clone().without(&open), ..engine }.run(0..1, progress)?;
        let shown: Vec<String> = open.iter().take(4).map(|&bits| function.format.show(bits)).collect();
        let reason = format!(
            "the formula cannot be decided at {} input(s), such as {}; --range can leave them out",
            open.len(),
            shown.join(", ")
        );
        Ok(Findings { inconclusive: (!open.is_empty()).then_some(reason), ..tally.into() })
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
        match self.judge.function.op.reference {
            Reference::Defined(_) => self.run_decided(engine, progress),
            _ => Ok(engine.run(tiles, progress)?.into()),
        }
    }
}
