//! Suite files: lists of entries and waivers, in TOML. `docs/suites.md` has the format.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use super::own_subjects::OwnSubjects;
use super::{Arguments, Entry, MODULES, Request};
use crate::modules::{Matrix, WaiverEntry};
use crate::names::tidy;
use crate::subject::{OptionGroup, Subject};
use crate::{Error, Result};

pub struct BuiltIn {
    pub name: &'static str,
    pub about: &'static str,
    text: &'static str,
}

/// A suite's text is its own file's, and then that of each suite that it includes.
macro_rules! built_in {
    ($($name:literal $(+ $included:literal)*: $about:literal,)+) => {
        &[$(BuiltIn { name: $name, about: $about, text: concat!(text!($name) $(, text!($included))*) }),+]
    };
}

macro_rules! text {
    ($name:literal) => {
        include_str!(concat!("../../golden/suites/", $name, ".toml"))
    };
}

pub const BUILT_IN: &[BuiltIn] = built_in! {
    "quick": "what `ulpsweep run` does with no options",
    "nightly" + "f32": "all that takes minutes, held to what IEEE 754 and NVIDIA promise",
    "fma": "all 2^48 inputs of fma, on CUDA's scalar and packed forms",
    "f32": "CUDA's f32 functions and intrinsics, held to the bounds that NVIDIA documents",
    "libcudacxx": "cuda::std math on the host and on the device, and each against the other",
};

/// What may be given beside `--suite`, with the names that narrow it.
const BESIDE_SUITE: [OptionGroup; 3] = [OptionGroup::Flags, OptionGroup::Arch, OptionGroup::Launch];

/// The keys of a `[[sweep]]`, each with its place in the file.
type Keys = BTreeMap<Spanned<String>, toml::Value>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SuiteFile {
    #[serde(default)]
    sweep: Vec<Spanned<Keys>>,
    #[serde(default)]
    waiver: Vec<Spanned<WaiverEntry>>,
}

/// Reads a built-in suite or a file, and applies the command line to it.
pub fn load(name: &str, command_line: Arguments) -> Result<Request> {
    if let Some(given) = command_line.given().iter().find(|given| !BESIDE_SUITE.contains(&given.setting)) {
        return Err(Error::Usage(format!("{} cannot be given with --suite; put it in the suite file", given.flag)));
    }
    let path = Path::new(name);
    let text = match BUILT_IN.iter().find(|suite| suite.name == tidy(name)) {
        Some(suite) => suite.text.to_owned(),
        None if !path.exists() && !name.contains(['.', '/']) => {
            return Err(Error::unknown("suite", name, BUILT_IN.iter().map(|suite| suite.name)));
        }
        None => std::fs::read_to_string(path).map_err(|cause| Error::bad_file(path, cause))?,
    };
    let mut request = Request { beside_suite: command_line.into(), ..Reader::new(&text, path).request()? };
    // A waiver for what was left out is not stale.
    let filter = request.filter()?;
    request.waivers.retain(|waiver| {
        let subject = waiver.subject().ok().flatten().map(|subject| subject.name());
        filter.may_admit(&waiver.op, waiver.format.as_ref(), subject.as_ref())
    });
    Ok(request)
}

/// A suite's text. Every error that it gives names the file and a line.
struct Reader<'a> {
    text: &'a str,
    path: &'a Path,
    /// The offset of each line break.
    breaks: Vec<usize>,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str, path: &'a Path) -> Self {
        Self { text, path, breaks: text.match_indices('\n').map(|(offset, _)| offset).collect() }
    }

    fn request(&self) -> Result<Request> {
        let unreadable =
            |error: toml::de::Error| self.at(error.span().map_or(0, |span| span.start), explain(error.message()));
        let file: SuiteFile = toml::from_str(self.text).map_err(unreadable)?;
        if file.sweep.is_empty() {
            return Err(Error::bad_file(self.path, "the suite has no [[sweep]] table"));
        }
        let known_keys = known_keys();
        let mut request = Request::default();
        let mut matrices = Vec::new();
        for keys in &file.sweep {
            let entry = self.entry(keys, &known_keys)?;
            matrices.extend(entry.matrices().map_err(|error| self.locate(keys.span().start, error))?);
            request.entries.push(entry);
        }
        for waiver in file.waiver {
            let start = waiver.span().start;
            let waiver = self.checked_waiver(waiver.into_inner(), &matrices);
            request.waivers.push(waiver.map_err(|error| self.locate(start, error))?);
        }
        for (entry, keys) in request.entries.iter().zip(&file.sweep) {
            request.sweeps_of(entry, 0).map_err(|error| self.locate(keys.span().start, error))?;
        }
        Ok(request)
    }

    fn entry(&self, keys: &Spanned<Keys>, known_keys: &[String]) -> Result<Entry> {
        let keys_of = keys.get_ref();
        if let Some(key) = keys_of.keys().find(|key| !known_keys.contains(key.get_ref())) {
            return Err(self.at(key.span().start, unknown_key(key.get_ref(), known_keys)));
        }
        let read = |is_wanted: &dyn Fn(&Spanned<String>) -> bool| {
            let wanted = keys_of.iter().filter(|(key, _)| is_wanted(key));
            wanted
                .map(|(key, value)| (key.get_ref().clone(), value.clone()))
                .collect::<toml::Table>()
                .try_into::<Arguments>()
        };
        // The error does not say which key has the wrong value, so each is then read alone.
        let locate = |error: toml::de::Error| {
            let wrong = keys_of.keys().find(|&wanted| read(&|key| key == wanted).is_err());
            self.at(wrong.map_or(keys.span().start, |key| key.span().start), error.message().into())
        };
        Ok(Entry {
            arguments: read(&|_| true).map_err(locate)?,
            folder: self.path.parent().unwrap_or(self.path).into(),
            origin: Some(self.origin(keys.span().start)),
        })
    }

    fn checked_waiver(&self, waiver: WaiverEntry, matrices: &[Matrix]) -> Result<WaiverEntry> {
        let defined = matrices.iter().filter(|matrix| matrix.formula.is_some()).flat_map(|matrix| matrix.ops.clone());
        let defined: Vec<String> = defined.collect();
        let waiver = waiver.with_canonical_names(&defined);
        let ops: Vec<String> = MODULES.iter().flat_map(|module| (module.ops)()).chain(defined).collect();
        if !ops.contains(&waiver.op) {
            return Err(Error::unknown("op", &waiver.op, ops));
        }
        waiver.check()?;
        if let Some(named) = waiver.subject()? {
            let of_op = matrices.iter().filter(|matrix| matrix.ops.contains(&waiver.op));
            self.check_folder(&named, of_op.flat_map(|matrix| &matrix.named_subjects))?;
        }
        Ok(waiver)
    }

    /// A waiver finds its sweeps by the subject's name, which has no folder. One that gives a folder must mean that file.
    fn check_folder<'s>(&self, named: &Subject, mut subjects: impl Iterator<Item = &'s Subject>) -> Result<()> {
        let plain = |subject: &Subject| subject.with_path(|path| Path::new(".").join(path).components().collect());
        let meant = plain(&named.with_path(|path| self.path.parent().unwrap_or(self.path).join(path)));
        match subjects.find(|subject| subject.name() == named.name() && plain(subject) != meant) {
            Some(other) if named.to_string() != named.name() => Err(Error::Usage(format!(
                "the waiver for `{named}` would also cover {other}, whose file has that name"
            ))),
            _ => Ok(()),
        }
    }

    fn origin(&self, offset: usize) -> String {
        format!("{}:{}", self.path.display(), 1 + self.breaks.partition_point(|&at| at < offset))
    }

    fn at(&self, offset: usize, cause: String) -> Error {
        Error::BadFile { path: self.origin(offset), cause }
    }

    /// An error that quotes a word belongs on the first line of its table that has the word.
    fn locate(&self, table_start: usize, error: Error) -> Error {
        let cause = error.to_string();
        let word = cause.split('`').nth(1).unwrap_or_default();
        let places =
            ["\"{}\"", "'{}'", "{} =", "{}="].map(|form| self.text[table_start..].find(&form.replace("{}", word)));
        self.at(table_start + places.into_iter().flatten().min().filter(|_| !word.is_empty()).unwrap_or(0), cause)
    }
}

fn known_keys() -> Vec<String> {
    let defaults = serde_json::to_value(Arguments::default()).unwrap_or_default();
    defaults.as_object().into_iter().flat_map(|fields| fields.keys().cloned()).chain(OwnSubjects::keys()).collect()
}

fn unknown_key(key: &str, known: &[String]) -> String {
    match crate::names::slip_for(key, known) {
        Some(meant) => format!("unknown key `{key}`; did you mean `{meant}`?"),
        None => format!("unknown key `{key}`; expected one of {}", known.join(", ")),
    }
}

/// serde says "unknown field `x`, expected one of `a`, `b`", and the one that was meant is more use than all.
fn explain(message: &str) -> String {
    let quoted: Vec<String> = message.split('`').skip(1).step_by(2).map(String::from).collect();
    match quoted.split_first() {
        Some((key, known)) if message.starts_with("unknown field") => unknown_key(key, known),
        _ => message.to_owned(),
    }
}
