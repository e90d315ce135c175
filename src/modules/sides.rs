//! What is the same for any sweep that may have a second subject as its reference.

use super::Matrix;
use crate::subject::{OptionGroup, Options, Subject};
use crate::sweep::PerSubject;
use crate::{Error, Result, hash};

/// The options of each side. Compiler flags go to the subject alone, or to the reference if the subject is not compiled.
pub fn options_of_sides(matrix: &Matrix, subjects: PerSubject<&Subject>, mut options: Options) -> PerSubject<Options> {
    let PerSubject { subject, against } = subjects;
    let is_compiled = subject.reads(OptionGroup::Flags);
    if is_compiled && !subject.runs_on_gpu() {
        options.compiler.flags = matrix.options.compiler.flags.clone();
    }
    let options = options.for_subjects(&[subject, against.unwrap_or(subject)]);
    let mut of_reference = options.clone();
    if is_compiled {
        of_reference.compiler.flags.clear();
    }
    PerSubject { subject: options, against: against.map(|_| of_reference) }
}

/// It is empty if either side's code has no hash.
pub fn joint_hash(PerSubject { subject, against }: PerSubject<String>) -> String {
    match against {
        Some(against) if subject.is_empty() || against.is_empty() => String::new(),
        Some(against) => hash::of([&subject, &against]),
        None => subject,
    }
}

/// Two subjects that both keep a default would agree, whatever the parameter's value is.
pub fn check_parameters_are_read(unread: PerSubject<&[String]>) -> Result<()> {
    match unread.iter().copied().flatten().next().filter(|_| unread.against.is_some()) {
        Some(name) => {
            Err(Error::Usage(format!("with --against, each Python function must have the parameter `{name}`")))
        }
        None => Ok(()),
    }
}

pub fn note_on_unread_parameter(name: &str) -> String {
    format!("the subject takes no keyword `{name}`, and must have its value built in")
}
