//! A shaped sweep: it opens its subject and its reference, and hands them to its check.

use std::ops::Range;

use crate::Result;
use crate::backend::{Backend, DeviceCode, Lazy, Needs};
use crate::gpu_judge::ProductPlan;
use crate::modules::Sweep;
use crate::modules::sides::{check_parameters_are_read, joint_hash, note_on_unread_parameter};
use crate::reference::ShapedFunction;
use crate::report::{Findings, Label};
use crate::subject::{OpenedShaped, Options, Subject};
use crate::sweep::shaped::{RowInput, ShapedCheck, ShapedSubject, Trial};
use crate::sweep::{Evaluation, PerSubject, Progress, Waiver};

pub struct ShapedSweep {
    pub label: Label,
    pub check: Box<dyn ShapedCheck>,
    pub waivers: Vec<Waiver>,
    pub sides: PerSubject<Side>,
    pub gpu_judge: Option<ProductPlan>,
}

/// The subject or the reference.
pub struct Side {
    subject: Subject,
    options: Options,
    opened: Lazy<OpenedShaped>,
}

impl Side {
    pub fn new(subject: &Subject, options: Options) -> Self {
        Self { subject: subject.clone(), options, opened: Lazy::default() }
    }

    fn open(&self, function: &ShapedFunction, backend: &'static Backend) -> Result<OpenedShaped> {
        self.subject.kind.open_shaped(self.subject.opening(function, &self.options, backend))
    }
}

impl ShapedSweep {
    fn opened(&self, backend: &'static Backend) -> Result<PerSubject<&OpenedShaped>> {
        self.sides.try_map(|side| side.opened.get(|| side.open(self.check.function(), backend)))
    }

    fn trial(&self, backend: &'static Backend) -> Result<Trial<'_>> {
        Ok(Trial { subjects: self.opened(backend)?.map(|&own| own.subject()), waivers: &self.waivers })
    }

    /// The parameters that the user gave, and that a subject has no keyword for.
    fn unread_parameters(&self, subject: &dyn ShapedSubject) -> Vec<String> {
        let given = &self.check.function().definition.parameters;
        subject.unread_parameters().iter().filter(|name| given.has(name)).cloned().collect()
    }
}

impl Sweep for ShapedSweep {
    fn label(&self) -> &Label {
        &self.label
    }

    fn needs(&self) -> Needs {
        self.sides.iter().map(|side| side.subject.kind.needs()).fold(Needs::NOTHING, Needs::union)
    }

    fn prepare(&self, backend: &'static Backend) -> Result<String> {
        let subjects = self.trial(backend)?.subjects;
        let unread = subjects.map(|&subject| self.unread_parameters(subject));
        check_parameters_are_read(unread.map(Vec::as_slice))?;
        if let Some((plan, resident)) = self.gpu_judge.as_ref().zip(self.opened(backend)?.subject.resident()) {
            plan.prepare(&backend.cuda, resident)?;
        }
        Ok(joint_hash(subjects.map(|subject| subject.code_hash())))
    }

    fn prepare_and_release(&self, backend: &'static Backend) -> Result<String> {
        self.sides.try_map(|side| Ok(side.open(self.check.function(), backend)?.subject().code_hash())).map(joint_hash)
    }

    fn run(&self, backend: &'static Backend, tiles: Range<u64>, progress: Progress) -> Result<Findings> {
        let trial = self.trial(backend)?;
        let on_gpu = self.gpu_judge.as_ref().zip(self.opened(backend)?.subject.resident());
        let mut found = match on_gpu.zip(self.check.as_product()) {
            Some(((plan, resident), check)) => plan.run(&backend.cuda, check, resident, trial, tiles, progress)?,
            None => self.check.run(trial, tiles, progress)?.into(),
        };
        let subject = trial.subjects.subject;
        found.accumulation = self.check.measure_accumulation(subject)?;
        found.add_note(Some(self.check.coverage().description));
        for name in self.unread_parameters(subject) {
            found.add_note(Some(note_on_unread_parameter(&name)));
        }
        Ok(found.with_versions(trial.subjects.iter().flat_map(|subject| subject.versions())))
    }

    fn evaluate(&self, backend: &'static Backend, operands: &[u64]) -> Result<Evaluation> {
        self.check.evaluate(self.trial(backend)?, &RowInput::decoded(operands))
    }

    fn opens_gpu(&self, backend: &'static Backend) -> bool {
        self.sides.iter().any(|side| side.options.python.is_on_gpu(backend.cuda.ordinal()))
    }

    fn linkages(&self) -> Vec<String> {
        self.sides.iter().filter_map(|side| side.subject.linkage(&side.options)).collect()
    }

    fn builds(&self, backend: &'static Backend) -> Result<Vec<DeviceCode>> {
        let build = |side: &Side| {
            side.subject
                .kind
                .build_shaped(side.subject.opening(self.check.function(), &side.options, backend))
                .transpose()
        };
        let judge = self.gpu_judge.iter().map(|plan| plan.build(&backend.cuda).map(DeviceCode::Cuda));
        self.sides.iter().filter_map(build).chain(judge).collect()
    }
}
