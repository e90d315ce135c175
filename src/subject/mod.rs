//! The implementations under test. A [`Subject`] is a [`Kind`] with the argument that the user gave it.
//!
//! To add a kind, implement [`Kind`] in a file of its own and list it in [`KINDS`]. Its command-line option, its key in
//! suites, and its use with `--on` and `--against` follow from that.

pub mod blocks;
mod cpp;
mod cpu;
pub mod cuda;
mod expression;
mod kind;
mod library;
mod options;
mod python;
mod table;

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

pub use kind::{Kind, MatrixInstruction, OpenedShaped, Opening, Usage};
pub use options::{CompilerOptions, GpuOptions, OptionGroup, Options};
pub use python::PythonOptions;

use crate::backend::Backend;
use crate::{Error, Result};

pub static KINDS: &[&dyn Kind] = &[
    &cpu::Cpu,
    &cuda::CudaExpression::BuiltIn(cuda::BuiltIn::Scalar),
    &cuda::CudaExpression::BuiltIn(cuda::BuiltIn::Packed),
    &cuda::CudaExpression::BuiltIn(cuda::BuiltIn::Approximate),
    &cuda::CudaMma,
    &table::Table,
    &cuda::CudaExpression::UsersScalar,
    &cuda::CudaExpression::UsersPacked,
    &cuda::CudaLaunch,
    &cuda::Atomic,
    &cpp::Cpp,
    &python::Python,
    &library::Library,
];

/// A subject, as `--on` and `--against` name it: a built-in one, or `KIND:ARGUMENT`.
#[derive(Clone)]
pub struct Subject {
    pub kind: &'static dyn Kind,
    /// It is empty for a built-in subject.
    argument: String,
}

impl Subject {
    pub const CPU: Self = Self { kind: &cpu::Cpu, argument: String::new() };
    pub const CUDA: Self =
        Self { kind: &cuda::CudaExpression::BuiltIn(cuda::BuiltIn::Scalar), argument: String::new() };

    pub fn built_in() -> impl Iterator<Item = Self> {
        let kinds = KINDS.iter().filter(|kind| kind.usage().argument.is_none());
        kinds.map(|&kind| Self { kind, argument: String::new() })
    }

    /// The name in reports. It leaves out folders, so that it is the same wherever a file is kept.
    pub fn name(&self) -> String {
        self.with_path(|path| path.file_name().unwrap_or_default().into()).to_string()
    }

    /// The command-line option that names it.
    pub fn flag(&self) -> String {
        let name = self.kind.usage().name;
        if self.is_custom() { format!("--{name}={}", self.argument) } else { format!("--on={name}") }
    }

    /// The same subject, with the file that it names, if any, replaced.
    pub fn with_path(&self, replace: impl FnOnce(&Path) -> PathBuf) -> Self {
        let Some(file) = self.kind.file(&self.argument) else { return self.clone() };
        let argument = format!("{}{}", replace(Path::new(file)).display(), &self.argument[file.len()..]);
        Self { kind: self.kind, argument }
    }

    /// Whether it is the user's own code or data, which stands for one op.
    pub fn is_custom(&self) -> bool {
        self.kind.usage().argument.is_some()
    }

    pub fn runs_on_gpu(&self) -> bool {
        self.kind.needs().includes_gpu()
    }

    pub fn reads(&self, setting: OptionGroup) -> bool {
        self.kind.reads(&self.argument).contains(&setting)
    }

    pub fn takes_shapes(&self) -> bool {
        self.kind.takes_shapes(&self.argument)
    }

    /// What its kind needs in order to open it.
    pub fn opening<'a, F>(&'a self, function: F, options: &'a Options, backend: &'static Backend) -> Opening<'a, F> {
        Opening { subject: self, argument: &self.argument, function, options, backend }
    }

    /// See [`Kind::linkage`].
    pub fn linkage(&self, options: &Options) -> Option<String> {
        self.kind.linkage(&self.argument, options)
    }
}

impl FromStr for Subject {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, argument) = text.split_once(':').map_or((text, None), |(name, rest)| (name, Some(rest)));
        let fits = |usage: Usage| usage.name == name && usage.argument.is_some() == argument.is_some();
        let Some(&kind) = KINDS.iter().find(|kind| fits(kind.usage())) else {
            return match text.ends_with(".npy") || Path::new(text).is_file() {
                true => Ok(Self { kind: &table::Table, argument: text.into() }),
                false => Err(Error::unknown("subject", text, Self::built_in().map(|own| own.name()))),
            };
        };
        if argument == Some("") {
            return Err(Error::Usage(format!("the subject `{text}` lacks what follows the colon")));
        }
        let argument = argument.unwrap_or_default();
        kind.check(argument).map(|()| Self { kind, argument: argument.into() })
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let name = self.kind.usage().name;
        if self.is_custom() { write!(f, "{name}:{}", self.argument) } else { f.write_str(name) }
    }
}

impl PartialEq for Subject {
    fn eq(&self, other: &Self) -> bool {
        self.kind.usage() == other.kind.usage() && self.argument == other.argument
    }
}
