//! A sweep of rows: it opens its subject and its reference, and hands them to the engine.

use std::ops::Range;

use crate::Result;
use crate::backend::{Backend, Lazy, Needs};
use crate::modules::Sweep;
use crate::modules::sides::{check_parameters_are_read, joint_hash, note_on_unread_parameter};
use crate::reference::RowFunction;
use crate::report::{Findings, Label};
use crate::subject::{Options, Subject};
use crate::sweep::rows::{RowEngine, RowInput, RowJudge, RowSpace, RowSubject};
use crate::sweep::{Evaluation, PerSubject, Progress};

pub struct RowSweep {
    pub label: Label,
    pub judge: RowJudge,
    pub space: RowSpace,
    pub sides: PerSubject<Side>,
}

/// The subject or the reference.
pub struct Side {
    pub subject: Subject,
    pub options: Options,
    opened: Lazy<Box<dyn RowSubject>>,
}

impl Side {
    pub fn new(subject: &Subject, options: Options) -> Self {
        Self { subject: subject.clone(), options, opened: Lazy::default() }
    }

    fn open(&self, function: &RowFunction, backend: &'static Backend) -> Result<Box<dyn RowSubject>> {
        self.subject.kind.open_rows(self.subject.opening(function, &self.options, backend))
    }
}

impl RowSweep {
    fn engine(&self, backend: &'static Backend) -> Result<RowEngine<'_>> {
        let subjects =
            self.sides.try_map(|side| Ok(&**side.opened.get(|| side.open(&self.judge.function, backend))?))?;
        Ok(RowEngine { judge: &self.judge, space: &self.space, subjects })
    }
}

impl Sweep for RowSweep {
    fn label(&self) -> &Label {
        &self.label
    }

    fn needs(&self) -> Needs {
        self.sides.iter().map(|side| side.subject.kind.needs()).fold(Needs::NOTHING, Needs::union)
    }

    fn prepare(&self, backend: &'static Backend) -> Result<String> {
        let subjects = self.engine(backend)?.subjects;
        check_parameters_are_read(subjects.map(|subject| subject.unread_parameters()))?;
        Ok(joint_hash(subjects.map(|subject| subject.code_hash())))
    }

    fn prepare_and_release(&self, backend: &'static Backend) -> Result<String> {
        self.sides.try_map(|side| Ok(side.open(&self.judge.function, backend)?.code_hash())).map(joint_hash)
    }

    fn run(&self, backend: &'static Backend, tiles: Range<u64>, progress: Progress) -> Result<Findings> {
        let engine = self.engine(backend)?;
        let mut found = Findings { note: self.space.describe(), ..engine.run(tiles, progress)?.into() };
        for name in engine.subjects.subject.unread_parameters() {
            found.add_note(Some(note_on_unread_parameter(name)));
        }
        Ok(found.with_versions(engine.subjects.iter().flat_map(|subject| subject.versions())))
    }

    fn evaluate(&self, backend: &'static Backend, operands: &[u64]) -> Result<Evaluation> {
        self.engine(backend)?.evaluate(&RowInput::decoded(operands))
    }

    fn opens_gpu(&self, backend: &'static Backend) -> bool {
        self.sides.iter().any(|side| side.options.python.is_on_gpu(backend.cuda.ordinal()))
    }

    fn linkages(&self) -> Vec<String> {
        self.sides.iter().filter_map(|side| side.subject.linkage(&side.options)).collect()
    }
}
