//! The code reads in one direction: each part of `src/` uses only those before it.

use std::collections::BTreeSet;
use std::path::Path;

/// The order of `docs/architecture.md`. Parts on one line may not use each other.
const LAYERS: &[&[&str]] = &[
    &["names"],
    &["error"],
    &["choice", "hash", "shell"],
    &["float"],
    &["reference"],
    &["sweep"],
    &["verify"],
    &["report"],
    &["backend"],
    &["gpu_judge"],
    &["subject"],
    &["modules"],
    &["plan"],
    &["run", "diff"],
    &["view"],
    &["cli"],
];

/// What `lib.rs` exports, under the part that defines it.
const EXPORTS: &[(&str, &[&str])] = &[
    ("error", &["Error", "Exit", "Result"]),
    ("float", &["Direction"]),
    ("sweep", &["Class"]),
    ("verify", &["AttentionShape", "Check", "Difference", "Number", "Outcome", "ProductShape", "Subject"]),
];

/// The only files and folders that may name CUDA's types.
const MAY_NAME_CUDA: &[&str] = &[
    // The back end, and the list of back ends.
    "backend/cuda",
    "backend/mod.rs",
    // Its judge.
    "gpu_judge",
    // Its subjects, and the list of subjects.
    "subject/cuda",
    "subject/mod.rs",
    // Its modules. The sweep of all of fma is compiled into a CUDA subject.
    "modules/atomics",
    "modules/hetero",
    "modules/vsmem",
    "modules/numeric/exhaustive.rs",
];

/// The only files and folders whose code may name the quantiser: the module, and the list of modules.
const MAY_NAME_QUANTISER: &[&str] = &["modules/quantise", "modules/mod.rs"];

fn layer_of(name: &str) -> usize {
    let part = EXPORTS.iter().find(|(_, names)| names.contains(&name)).map_or(name, |(part, _)| part);
    LAYERS.iter().position(|parts| parts.contains(&part)).unwrap_or_else(|| panic!("`{name}` is in no layer"))
}

fn without_comments(text: &str) -> String {
    text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join(" ")
}

/// The first name of each path that follows `root` in the code, as in `ROOTa::b` and `ROOT{a::{b, c}, d}`.
fn names_after(root: &str, text: &str) -> BTreeSet<String> {
    let code = without_comments(text);
    let first_name = |path: &str| path.trim_start().chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect();
    let mut names = BTreeSet::<String>::new();
    for path in code.split(root).skip(1) {
        names.insert(first_name(path));
        let mut depth = 0;
        for (at, character) in path.char_indices() {
            depth += i32::from(character == '{') - i32::from(character == '}');
            match character {
                _ if depth == 0 => break,
                '{' | ',' if depth == 1 => drop(names.insert(first_name(&path[at + 1..]))),
                _ => {}
            }
        }
    }
    names.remove("");
    names
}

/// What the file at `path`, below `src/`, uses of its own layer or a later one.
fn forbidden_uses(path: &Path, text: &str) -> Vec<String> {
    let own = path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
    // This many steps up lead from the file to the crate's root. Its unit tests are one step further down.
    let depth = path.iter().count() - usize::from(path.ends_with("mod.rs"));
    let (code, tests) = text.split_once("mod tests {").unwrap_or((text, ""));
    let up_to_root = format!("use {}*", "super::".repeat(depth));
    assert!(!code.contains("crate::*") && !code.contains("crate as ") && !code.contains(&up_to_root), "{path:?}");
    let mut used = names_after("crate::", text);
    used.extend(names_after(&"super::".repeat(depth), code));
    used.extend(names_after(&"super::".repeat(depth + 1), tests));
    let is_own = |name: &str| name == own || EXPORTS.iter().any(|(part, names)| *part == own && names.contains(&name));
    used.into_iter().filter(|name| !is_own(name) && layer_of(name) >= layer_of(own)).collect()
}

fn sources(folder: &Path) -> impl Iterator<Item = std::path::PathBuf> {
    let files = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    files.filter(|path| path.extension().is_some_and(|ending| ending == "rs"))
}

/// The files outside `allowed` whose text `names` something.
fn files_naming(names: fn(&str) -> bool, allowed: &[&str]) -> Vec<std::path::PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let is_allowed = |path: &Path| allowed.iter().any(|own| path.starts_with(root.join(own)));
    sources(&root).filter(|path| !is_allowed(path) && names(&std::fs::read_to_string(path).unwrap())).collect()
}

/// A type of CUDA's can be reached only through the crate `cudarc`, or by a path or an import that has a module `cuda`.
fn names_cuda(text: &str) -> bool {
    let code = without_comments(text);
    // Every second piece between quotes is a string, such as a line of help that mentions `cuda::std`.
    let code = code.replace("\\\"", "").replace("'\"'", "").split('"').step_by(2).collect::<String>();
    let has_cuda = |path: &str| path.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == "cuda");
    let imports_cuda = code.split("use ").skip(1).any(|rest| rest.split(';').next().is_some_and(has_cuda));
    imports_cuda || code.contains("cuda::") || code.contains("cudarc")
}

#[track_caller]
fn assert_named_only_in(names: fn(&str) -> bool, allowed: &[&str]) {
    let strays = files_naming(names, allowed);
    assert!(strays.is_empty(), "{strays:?}");
    for at in 0..allowed.len() {
        let others = [&allowed[..at], &allowed[at + 1..]].concat();
        assert!(!files_naming(names, &others).is_empty(), "{} needs no exception", allowed[at]);
    }
}

fn names_quantiser(text: &str) -> bool {
    without_comments(text).to_lowercase().contains("quantis")
}

#[test]
fn only_cudas_own_parts_name_its_types() {
    assert_named_only_in(names_cuda, MAY_NAME_CUDA);
}

#[test]
fn only_the_quantisers_own_parts_name_it() {
    assert_named_only_in(names_quantiser, MAY_NAME_QUANTISER);
    let package = glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/src/python/ulpsweep/*.py")).unwrap();
    let texts: Vec<String> = package.map(|path| std::fs::read_to_string(path.unwrap()).unwrap()).collect();
    assert!(texts.len() > 10 && !texts.iter().any(|text| names_quantiser(text)));
    let sound = include_str!("../../src/run/mod.rs");
    assert!(names_quantiser(&format!("{sound}\nconst MODULE: &str = \"quantise\";")));
}

#[test]
fn a_planted_cuda_type_is_found_however_it_is_written() {
    let sound = include_str!("../../src/modules/contract.rs");
    let planted = |line: &str| names_cuda(&format!("{sound}\n{line}"));
    assert!(planted("use crate::backend::cuda::Build;"));
    assert!(planted("use crate::backend::{\n Backend,\n cuda as api,\n};"));
    assert!(planted("fn f(_: &crate::subject::cuda::KernelSource) {}"));
    assert!(planted("const QUOTE: char = '\"'; type Stream = cudarc::driver::sys::CUstream;"));
    assert!(!planted("// cuda::Build\nconst HELP: &str = \"use cuda::std\";"));
}

#[test]
fn each_layer_uses_only_those_before_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files: Vec<_> = sources(&root).filter(|path| !path.ends_with("lib.rs") && !path.ends_with("main.rs")).collect();
    assert!(files.len() > 100);
    for path in files {
        let forbidden = forbidden_uses(path.strip_prefix(&root).unwrap(), &std::fs::read_to_string(&path).unwrap());
        assert!(forbidden.is_empty(), "{} uses {forbidden:?}", path.display());
    }
}

#[test]
fn no_module_uses_another() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/modules");
    for path in sources(&root).filter(|path| *path != root.join("mod.rs")) {
        let text = std::fs::read_to_string(&path).unwrap();
        let used = &names_after("modules::", &text) | &names_after("super::", &text);
        for module in ulpsweep::modules::MODULES.iter().filter(|module| !path.starts_with(root.join(module.name))) {
            assert!(!used.contains(module.name), "{} uses {}", path.display(), module.name);
        }
    }
}

#[test]
fn a_use_against_the_order_is_found_however_it_is_written() {
    let found = |path: &str, text: &str| forbidden_uses(Path::new(path), text).join(",");
    assert_eq!(found("sweep/a.rs", "use crate::report::Label; use crate::float::F16;"), "report");
    assert_eq!(found("sweep/a.rs", "use crate::{\n Error,\n float::{cli, b},\n plan::X, Outcome };"), "Outcome,plan");
    assert_eq!(found("run/a.rs", "fn f() { crate::diff::g() }"), "diff");
    assert_eq!(found("report/mod.rs", "use super::modules::numeric;"), "modules");
    assert_eq!(found("report/a.rs", "use super::super::view; use super::Label;"), "view");
    assert_eq!(found("cli/a.rs", "use crate::{view, run};"), "");
}
