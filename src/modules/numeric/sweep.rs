//! A numeric sweep: it opens its subject and its reference, and hands them to the engine.

use std::ops::Range;

use super::findings;
use crate::Result;
use crate::backend::{Backend, DeviceCode, Lazy, Needs};
use crate::gpu_judge::{Plan, Resident};
use crate::modules::Sweep;
use crate::modules::sides::{check_parameters_are_read, joint_hash, note_on_unread_parameter};
use crate::reference::Function;
use crate::report::{Findings, Label};
use crate::subject::{Opening, OptionGroup, Options, Subject};
use crate::sweep::arrays::Layout;
use crate::sweep::{Domain, Engine, Evaluation, Judge, OtherLayouts, PerSubject, Progress, Source};

pub struct NumericSweep {
    pub label: Label,
    pub judge: Judge,
    pub domain: Domain,
    pub sides: PerSubject<Side>,
    /// It is `None` if the CPU judges.
    pub gpu_judge: Option<Plan>,
    /// Why the GPU cannot judge it.
    pub judge_note: Option<String>,
    /// What `evaluate` needs for every input, worked out for the first.
    pub replay: Lazy<Replay>,
}

/// The subject or the reference.
pub struct Side {
    pub subject: Subject,
    pub options: Options,
    source: Lazy<Box<dyn Source>>,
    /// The same as the GPU's judge runs it.
    resident: Lazy<Box<dyn Resident>>,
}

/// The inputs that a sweep gives its subject, and their results in the other layouts.
pub struct Replay {
    domain: Domain,
    layouts: OtherLayouts,
}

impl Side {
    pub fn new(subject: &Subject, options: Options) -> Self {
        Self { subject: subject.clone(), options, source: Lazy::default(), resident: Lazy::default() }
    }

    fn open(&self, function: Function, backend: &'static Backend) -> Result<Box<dyn Source>> {
        self.subject.kind.open(self.opening(function, backend))
    }

    fn opening(&self, function: Function, backend: &'static Backend) -> Opening<'_> {
        self.subject.opening(function, &self.options, backend)
    }
}

impl NumericSweep {
    /// A sweep that the CPU judges.
    pub fn new(label: Label, judge: Judge, domain: Domain, sides: PerSubject<Side>) -> Self {
        let replay = Lazy::default();
        Self { label, judge, domain, sides, gpu_judge: None, judge_note: None, replay }
    }

    pub fn engine(&self, backend: &'static Backend) -> Result<Engine<'_>> {
        if self.gpu_judge.is_some() {
            let sources = self.residents(backend)?.map(|&resident| resident as &dyn Source);
            return Ok(Engine { judge: &self.judge, domain: &self.domain, sources });
        }
        let sources =
            self.sides.try_map(|side| Ok(&**side.source.get(|| side.open(self.judge.function, backend))?))?;
        Ok(Engine { judge: &self.judge, domain: &self.domain, sources })
    }

    /// Adds what a reader should know of how the subject was run.
    pub fn with_notes(&self, mut found: Findings, backend: &'static Backend) -> Result<Findings> {
        let engine = self.engine(backend)?;
        let side = &self.sides.subject;
        found.add_note(side.options.layouts.as_deref().and_then(Layout::note));
        for name in engine.sources.subject.unread_parameters() {
            found.add_note(Some(note_on_unread_parameter(name)));
        }
        found.add_note(self.judge_note.clone());
        found.add_note(side.subject.kind.note(side.opening(self.judge.function, backend))?);
        Ok(found.with_versions(engine.sources.iter().flat_map(|source| source.versions())))
    }

    /// A sweep of just these operands, for which no input of this sweep has a number. Its subject is opened anew.
    fn reaching(&self, operands: &[u64]) -> Self {
        let function = self.judge.function.numbered(self.domain.numbering().reaching(operands));
        let domain = Domain::single(function.numbering(), operands);
        let sides = self.sides.map(|side| Side::new(&side.subject, side.options.clone()));
        Self::new(self.label.clone(), Judge { function, ..self.judge.clone() }, domain, sides)
    }

    fn residents(&self, backend: &'static Backend) -> Result<PerSubject<&dyn Resident>> {
        let open = |side: &Side| side.subject.kind.open_resident(side.opening(self.judge.function, backend));
        self.sides.try_map(|side| Ok(&**side.resident.get(|| open(side))?))
    }
}

impl Sweep for NumericSweep {
    fn label(&self) -> &Label {
        &self.label
    }

    fn needs(&self) -> Needs {
        self.sides.iter().map(|side| side.subject.kind.needs()).fold(Needs::NOTHING, Needs::union)
    }

    fn prepare(&self, backend: &'static Backend) -> Result<String> {
        if let Some(gpu_judge) = &self.gpu_judge {
            // The subject and the context are made while the judge compiles.
            // A failure of the judge's or of the context is met again when the judge is opened.
            let open = || self.residents(backend).inspect(|&all| _ = Plan::make_context(&backend.cuda, all));
            let (residents, _) = rayon::join(open, || gpu_judge.image(&backend.cuda));
            gpu_judge.prepare(&backend.cuda, residents?)?;
        }
        let sources = self.engine(backend)?.sources;
        check_parameters_are_read(sources.map(|source| source.unread_parameters()))?;
        Ok(joint_hash(sources.map(|source| source.code_hash())))
    }

    fn prepare_and_release(&self, backend: &'static Backend) -> Result<String> {
        self.sides.try_map(|side| Ok(side.open(self.judge.function, backend)?.code_hash())).map(joint_hash)
    }

    fn run(&self, backend: &'static Backend, tiles: Range<u64>, progress: Progress) -> Result<Findings> {
        let engine = self.engine(backend)?;
        let found = match &self.gpu_judge {
            Some(gpu_judge) => gpu_judge.run(&backend.cuda, &engine, self.residents(backend)?, tiles, progress)?,
            None => findings(&self.domain, engine.run(tiles, progress)?),
        };
        self.with_notes(found, backend)
    }

    /// An input of the sweep is run as the sweep runs it. Any other is run alone.
    fn evaluate(&self, backend: &'static Backend, operands: &[u64]) -> Result<Evaluation> {
        let function = self.judge.function;
        if !function.numbering().reaches(operands) {
            return self.reaching(operands).evaluate(backend, operands);
        }
        let input = function.numbering().input(operands);
        let engine = self.engine(backend)?;
        let prepare =
            |domain: Domain| Ok(Replay { layouts: Engine { domain: &domain, ..engine }.run_layouts()?, domain });
        let evaluate = |replay: &Replay| Engine { domain: &replay.domain, ..engine }.evaluate(input, &replay.layouts);
        if self.domain.tile_of(input).is_none() {
            return evaluate(&prepare(Domain::single(function.numbering(), operands))?);
        }
        evaluate(self.replay.get(|| prepare(self.domain.clone()))?)
    }

    fn opens_gpu(&self, backend: &'static Backend) -> bool {
        self.sides.iter().any(|side| side.options.python.is_on_gpu(backend.cuda.ordinal()))
    }

    fn flags_reach_gpu(&self) -> bool {
        let subject = &self.sides.subject.subject;
        subject.runs_on_gpu() || !subject.reads(OptionGroup::Flags)
    }

    fn linkages(&self) -> Vec<String> {
        self.sides.iter().filter_map(|side| side.subject.linkage(&side.options)).collect()
    }

    fn builds(&self, backend: &'static Backend) -> Result<Vec<DeviceCode>> {
        let build = |side: &Side| side.subject.kind.build(side.opening(self.judge.function, backend)).transpose();
        let judge = self.gpu_judge.iter().map(|gpu_judge| gpu_judge.build(&backend.cuda).map(DeviceCode::Cuda));
        self.sides.iter().filter_map(build).chain(judge).collect()
    }
}
