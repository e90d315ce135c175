//! Suite files: lists of selections and waivers, in TOML. `docs/suites.md` has the format.

use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use super::{MODULES, Request, Selection, WaiverEntry};
use crate::float::Format;
use crate::names::tidy;
use crate::subject::Subject;
use crate::sweep::Class;
use crate::{Error, Result};

/// The built-in suites: name, purpose and text.
pub const BUILT_IN: &[(&str, &str, &str)] = &[
    ("quick", "what `ulpsweep run` does with no options", include_str!("../../golden/suites/quick.toml")),
    (
        "nightly",
        "all that takes minutes, held to what IEEE 754 and NVIDIA promise",
        include_str!("../../golden/suites/nightly.toml"),
    ),
    ("fma", "all 2^48 inputs of fma, on CUDA's scalar and packed forms", include_str!("../../golden/suites/fma.toml")),
    (
        "libcudacxx",
        "cuda::std math on the host and on the device, and each against the other",
        include_str!("../../golden/suites/libcudacxx.toml"),
    ),
];

/// What may be given beside `--suite`: the first four narrow it, and the rest go to its CUDA sweeps.
const OVERRIDES: [&str; 7] = ["module", "op", "format", "on", "flag", "arch", "launch"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SuiteFile {
    #[serde(default)]
    sweep: Vec<Spanned<Selection>>,
    #[serde(default)]
    waiver: Vec<Spanned<WaiverEntry>>,
}

/// Reads a built-in suite or a file, and applies the command line to it.
pub fn load(name: &str, command_line: &Selection) -> Result<Request> {
    if let Some(key) = command_line.keys_given().iter().find(|key| !OVERRIDES.contains(&key.as_str())) {
        return Err(Error::Usage(format!(
            "--{} cannot be given with --suite; put it in the suite file",
            key.replace('_', "-")
        )));
    }
    let path = Path::new(name);
    let text = match BUILT_IN.iter().find(|suite| suite.0 == tidy(name)) {
        Some(suite) => suite.2.to_owned(),
        None if !path.exists() && !name.contains(['.', '/']) => {
            return Err(Error::unknown("suite", name, BUILT_IN.iter().map(|suite| suite.0)));
        }
        None => std::fs::read_to_string(path).map_err(|cause| Error::bad_file(path, cause))?,
    };
    let mut request = parse(&text, path)?;
    // A waiver for what was left out is not stale.
    let kept =
        |names: &[String], name: Option<&String>| names.is_empty() || name.is_none_or(|name| names.contains(name));
    let subjects: Vec<String> = command_line.subjects()?.iter().map(Subject::name).collect();
    request.waivers.retain(|waiver| {
        kept(&command_line.op, Some(&waiver.op))
            && kept(&command_line.format, waiver.format.as_ref())
            && kept(&subjects, waiver.subject().ok().flatten().map(|subject| subject.name()).as_ref())
    });
    request.filter = command_line.clone();
    Ok(request)
}

fn parse(text: &str, path: &Path) -> Result<Request> {
    let origin = |offset: usize| format!("{}:{}", path.display(), 1 + text[..offset].matches('\n').count());
    let at = |offset: usize, cause: String| Error::BadFile { path: origin(offset), cause };
    let file: SuiteFile = toml::from_str(text)
        .map_err(|error| at(error.span().map_or(0, |span| span.start), explain(error.message())))?;
    if file.sweep.is_empty() {
        return Err(Error::bad_file(path, "the suite has no [[sweep]] table"));
    }
    // An error that quotes a word belongs on the first line of its table that has the word.
    let locate = |start: usize, error: Error| {
        let cause = error.to_string();
        let word = cause.split('`').nth(1).unwrap_or_default();
        let places = ["\"{}\"", "'{}'", "{} =", "{}="].map(|form| text[start..].find(&form.replace("{}", word)));
        at(start + places.into_iter().flatten().min().filter(|_| !word.is_empty()).unwrap_or(0), cause)
    };
    let mut request = Request::default();
    let entries = file.sweep.iter().flat_map(|entry| entry.get_ref().clone().with_canonical_names().for_each_op());
    let entries: Vec<Selection> = entries.collect();
    let defined: Vec<String> =
        entries.iter().filter(|entry| entry.define.is_some()).flat_map(|entry| entry.op.clone()).collect();
    for entry in file.waiver {
        let start = entry.span().start;
        let waiver = entry.into_inner().with_canonical_names(&defined);
        check_waiver(&waiver, &entries, &defined).map_err(|error| locate(start, error))?;
        request.waivers.push(waiver);
    }
    for entry in file.sweep {
        let start = entry.span().start;
        let selection = entry.into_inner().with_canonical_names().relative_to(path.parent().unwrap_or(path));
        let checked = selection.and_then(|selection| super::expand(&selection, &request.waivers).map(|_| selection));
        request
            .selections
            .push(Selection { origin: Some(origin(start)), ..checked.map_err(|error| locate(start, error))? });
    }
    Ok(request)
}

/// serde says "unknown field `x`, expected one of `a`, `b`"; the nearest of them is more use than all.
fn explain(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match (message.starts_with("unknown field"), quoted.next()) {
        (true, Some(key)) => match Error::unknown("key", key, quoted).to_string() {
            near if near.contains("did you mean") => near,
            _ => message.to_owned(),
        },
        _ => message.to_owned(),
    }
}

fn check_waiver(waiver: &WaiverEntry, entries: &[Selection], defined: &[String]) -> Result<()> {
    let ops: Vec<String> = MODULES.iter().flat_map(|module| (module.ops)()).chain(defined.iter().cloned()).collect();
    if !ops.contains(&waiver.op) {
        return Err(Error::unknown("op", &waiver.op, ops));
    }
    waiver.format.iter().chain(&waiver.to).try_for_each(|name| Format::named(name).map(drop))?;
    if let Some(named) = waiver.subject()? {
        check_folder(&named, entries.iter().filter(|entry| entry.op.contains(&waiver.op)))?;
    }
    waiver.reference()?;
    match waiver.class {
        Class::Within | Class::Unwritten | Class::Overrun => {
            Err(Error::Usage(format!("the class `{}` cannot be waived", waiver.class)))
        }
        Class::Nan if waiver.max_steps.is_some() => {
            Err(Error::Usage("`max_steps` cannot narrow the class nan, which has no distance".into()))
        }
        _ if waiver.reason.trim().is_empty() => Err(Error::Usage("a waiver needs a `reason`".into())),
        _ => Ok(()),
    }
}

/// A waiver finds its sweeps by the subject's name, which has no folder. One that gives a folder must mean that file.
fn check_folder<'a>(named: &Subject, entries: impl Iterator<Item = &'a Selection>) -> Result<()> {
    let plain = |subject: &Subject| subject.clone().with_path(|path| Path::new(".").join(path));
    let mut subjects = entries.flat_map(|entry| entry.subjects().unwrap_or_default());
    match subjects.find(|subject| subject.name() == named.name() && plain(subject) != plain(named)) {
        Some(other) if named.to_string() != named.name() => {
            Err(Error::Usage(format!("the waiver for `{named}` would also cover {other}, whose file has that name")))
        }
        _ => Ok(()),
    }
}
