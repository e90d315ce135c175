//! `--atomic`: the user's own half atomic. It is a subject of the atomics module alone, which compiles and runs it.

use crate::backend::Needs;
use crate::subject::{Kind, Opening, OptionGroup, Subject, Usage};
use crate::sweep::Source;
use crate::{Error, Result};

pub struct Atomic;

impl Kind for Atomic {
    fn usage(&self) -> Usage {
        let about = "For --module atomics: your atomic, on the pointer p with the operand b; its value is the old one";
        Usage { name: "atomic", argument: Some("EXPR"), about }
    }

    fn reads(&self, _: &str) -> &'static [OptionGroup] {
        &[OptionGroup::Flags, OptionGroup::Preprocessor, OptionGroup::Include, OptionGroup::Arch, OptionGroup::Launch]
    }

    fn needs(&self) -> Needs {
        Needs::CUDA_GPU
    }

    fn open(&self, _: Opening) -> Result<Box<dyn Source>> {
        Err(Subject::misplaced_atomic())
    }
}

impl Subject {
    /// The error for an atomic that is given to any other module.
    pub fn misplaced_atomic() -> Error {
        Error::Usage("--atomic is a subject of the atomics module alone; give --module atomics".into())
    }

    /// The expression, if the subject is the user's atomic.
    pub fn atomic(&self) -> Option<&str> {
        (self.kind.usage() == Atomic.usage()).then_some(&self.argument)
    }
}
