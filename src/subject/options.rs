//! What a subject is told beside its op and format. Each kind reads the groups that apply to it.

use std::path::{Path, PathBuf};

use super::{PythonOptions, Subject};
use crate::backend::Launch;
use crate::reference::Parameters;
use crate::{Error, Result, shell};

/// A group of options that a module or a kind of subject either reads or does not.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OptionGroup {
    /// What says more of a numeric op: a formula, a target, a rounding, or all of fma.
    Function,
    /// The names and formats of operands and results.
    Operands,
    Parameters,
    /// The lengths and the shapes of rows, products and attention.
    Rows,
    TensorScale,
    Block,
    Range,
    Sizes,
    OwnSubject,
    Rule,
    ComputeType,
    Preset,
    Flags,
    /// Include folders and macros.
    Preprocessor,
    Include,
    Arch,
    Launch,
    Python,
    Layouts,
}

impl OptionGroup {
    /// What a subject must be to read it, if it is for only some subjects.
    pub fn reader(self) -> Option<&'static str> {
        match self {
            Self::Function
            | Self::Operands
            | Self::Parameters
            | Self::Rows
            | Self::TensorScale
            | Self::Block
            | Self::Range
            | Self::Sizes
            | Self::OwnSubject
            | Self::Rule
            | Self::ComputeType
            | Self::Preset => None,
            Self::Flags | Self::Preprocessor => Some("is compiled, such as `--on cuda`"),
            Self::Include => Some("is an expression or a statement: --cuda, --cuda-launch, --atomic or --cpp"),
            Self::Arch | Self::Launch => Some("is a CUDA kernel"),
            Self::Python => Some("is a Python callable"),
            Self::Layouts => Some("takes arrays: --python, --cuda-launch, or --lib with :batch"),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub compiler: CompilerOptions,
    pub gpu: GpuOptions,
    pub python: PythonOptions,
    /// The lengths and offsets of the arrays that a subject is tried on, as `--layouts` lists them.
    pub layouts: Option<String>,
    pub parameters: Parameters,
}

#[derive(Clone, Debug, Default)]
pub struct CompilerOptions {
    pub flags: Vec<String>,
    pub includes: Vec<PathBuf>,
    pub include_dirs: Vec<PathBuf>,
    pub macros: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct GpuOptions {
    /// The architecture to compile for, which is the GPU's own by default.
    pub arch: Option<String>,
    pub launch: Launch,
}

impl Options {
    /// Keeps only the groups that one of these subjects reads.
    pub fn for_subjects(self, subjects: &[&Subject]) -> Self {
        let is_read = |setting| subjects.iter().any(|subject| subject.reads(setting));
        Self {
            compiler: if is_read(OptionGroup::Flags) { self.compiler } else { CompilerOptions::default() },
            gpu: if is_read(OptionGroup::Arch) { self.gpu } else { GpuOptions::default() },
            python: if is_read(OptionGroup::Python) { self.python } else { PythonOptions::default() },
            layouts: self.layouts.filter(|_| is_read(OptionGroup::Layouts)),
            parameters: self.parameters,
        }
    }

    /// What shapes the code that runs, for the `flags` column. Files are left out, as folders are of names.
    pub fn summary(&self) -> String {
        // This is part of a sweep's name, which baselines are matched by, so its quoting may never change.
        let quoted = |word: String| match shell::is_plain(&word) {
            true => word,
            false => format!("'{}'", word.replace('\'', r"'\''")),
        };
        let words = self.named_words().chain(self.compiler.macro_flags()).chain(self.compiler.flags.iter().cloned());
        words.map(quoted).collect::<Vec<_>>().join(" ")
    }

    /// The command-line options that give these.
    pub fn command_words(&self) -> Vec<String> {
        let CompilerOptions { flags, includes, include_dirs, macros } = &self.compiler;
        let mut words: Vec<String> = flags.iter().map(|flag| format!("--flag={flag}")).collect();
        words.extend(includes.iter().map(|path| format!("--include={}", path.display())));
        words.extend(include_dirs.iter().map(|path| format!("-I={}", path.display())));
        words.extend(macros.iter().map(|text| format!("-D={text}")));
        words.extend(self.python.import_from.iter().map(|path| format!("--import-from={}", path.display())));
        words.extend(self.named_words());
        words.extend((self.gpu.launch != Launch::Host).then(|| format!("--launch={}", self.gpu.launch)));
        words
    }

    fn named_words(&self) -> impl Iterator<Item = String> {
        let word = |name: &str, value: Option<String>| value.map(|value| format!("--{name}={value}"));
        let words = [
            word("arch", self.gpu.arch.clone()),
            word("device", self.python.device.clone()),
            word("framework", self.python.framework.clone()),
            word("layouts", self.layouts.clone()),
            word("shape", self.python.shape.map(|length| length.to_string())),
        ];
        words.into_iter().flatten()
    }
}

impl CompilerOptions {
    /// The compiler's arguments for the user's include folders, macros and flags.
    pub fn arguments(&self) -> Vec<String> {
        let folders = self.include_dirs.iter().map(|folder| format!("-I{}", folder.display()));
        folders.chain(self.macro_flags()).chain(self.flags.iter().cloned()).collect()
    }

    pub fn macro_flags(&self) -> impl Iterator<Item = String> {
        self.macros.iter().map(|text| format!("-D{text}"))
    }

    /// An `#include` line for each of the user's headers.
    pub fn include_lines(&self) -> Result<String> {
        let line = |path: &PathBuf| {
            let folders = std::iter::once(Path::new("")).chain(self.include_dirs.iter().map(PathBuf::as_path));
            let found = folders.map(|folder| folder.join(path)).find(|path| path.is_file());
            // What is not a file of the user's may be one of the compiler's, such as `cuda/std/cmath`.
            let name = found.map_or(Ok(path.clone()), std::path::absolute)?.display().to_string();
            match name.contains(['"', '\n']) {
                true => Err(Error::bad_file(path, "a header's path cannot hold a quotation mark or a line break")),
                false => Ok(format!("#include \"{name}\"\n")),
            }
        };
        self.includes.iter().map(line).collect()
    }
}
