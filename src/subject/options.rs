//! What a subject is told beside its op and format.

use std::path::{Path, PathBuf};

use super::Subject;
use crate::cuda::Launch;
use crate::plan::Needs;
use crate::{Error, Result, shell};

/// How to build and run a subject. Each kind reads what applies to it.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub flags: Vec<String>,
    pub includes: Vec<PathBuf>,
    pub include_dirs: Vec<PathBuf>,
    pub macros: Vec<String>,
    pub arch: Option<String>,
    pub launch: Launch,
    /// For a Python subject: where its arrays are, as its framework names the place.
    pub device: Option<String>,
    /// For a Python subject: the kind of array that it takes.
    pub framework: Option<String>,
    /// For a subject that takes arrays: their lengths and offsets.
    pub layouts: Option<String>,
    /// For a Python subject: the length of a row, if its arrays have two dimensions.
    pub shape: Option<u32>,
}

impl Options {
    /// The compiler's options for the user's include folders, macros and flags.
    pub fn compiler_options(&self) -> Vec<String> {
        let folders = self.include_dirs.iter().map(|folder| format!("-I{}", folder.display()));
        folders.chain(self.macros.iter().map(|text| format!("-D{text}"))).chain(self.flags.iter().cloned()).collect()
    }

    /// Only what a subject of one of these kinds reads.
    pub fn for_subjects(self, subjects: &[&Subject]) -> Self {
        let any = |test: fn(&Subject) -> bool| subjects.iter().copied().any(test);
        let mut kept = Self::default();
        if any(Subject::is_compiled) {
            (kept.flags, kept.macros, kept.include_dirs, kept.includes) =
                (self.flags, self.macros, self.include_dirs, self.includes);
        }
        if any(|subject| subject.needs() == Needs::Gpu) {
            (kept.arch, kept.launch) = (self.arch, self.launch);
        }
        if any(Subject::is_python) {
            kept.device = self.device;
            kept.framework = self.framework;
            kept.shape = self.shape;
        }
        if any(Subject::takes_arrays) {
            kept.layouts = self.layouts;
        }
        kept
    }

    /// What shapes the code that runs, for the `flags` column. Files are left out, as folders are of names.
    pub fn summary(&self) -> String {
        let macros = self.macros.iter().map(|text| format!("-D{text}"));
        shell::join(self.named_words().chain(macros).chain(self.flags.iter().cloned()))
    }

    /// The command-line options that give these.
    pub fn command_words(&self) -> Vec<String> {
        let mut words: Vec<String> = self.flags.iter().map(|flag| format!("--flag={flag}")).collect();
        words.extend(self.includes.iter().map(|path| format!("--include={}", path.display())));
        words.extend(self.include_dirs.iter().map(|path| format!("-I={}", path.display())));
        words.extend(self.macros.iter().map(|text| format!("-D={text}")));
        words.extend(self.named_words());
        words.extend((self.launch != Launch::Host).then(|| format!("--launch={}", self.launch)));
        words
    }

    fn named_words(&self) -> impl Iterator<Item = String> {
        let named = [
            ("arch", &self.arch),
            ("device", &self.device),
            ("framework", &self.framework),
            ("layouts", &self.layouts),
        ];
        let named = named.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value.as_ref()?)));
        named.chain(self.shape.map(|length| format!("--shape={length}")))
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
