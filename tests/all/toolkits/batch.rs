//! Compiles many numeric kernels as one translation unit, since reading the headers is most of the time of each.

use std::collections::BTreeMap;
use std::fmt::Write;

use rayon::prelude::*;
use ulpsweep::backend::cuda::Build;

use crate::support::backend;

const INCLUDES: &str = "ulpsweep/subject_includes.h";
const EXPRESSION: &str = "ulpsweep/subject_expression.h";
const SUBJECT: &str = "ulpsweep/subject.h";

/// NVRTC gives up after 100 errors, and one expression can have several.
const FAILURES_AT_ONCE: usize = 30;
const SUCCESSES_AT_ONCE: usize = 100;

/// The errors of those builds that do not compile.
pub fn errors(builds: &[Build]) -> Vec<String> {
    batches(builds, SUCCESSES_AT_ONCE).par_iter().flat_map(|batch| errors_in(batch)).collect()
}

fn errors_in(batch: &[&Build]) -> Vec<String> {
    match backend().cuda.compile(&joined(batch)) {
        Ok(image) => {
            let code = String::from_utf8_lossy(image.code());
            assert!(batch.len() == 1 || code.contains(&format!("ulpsweep_sweep_{}", batch.len() - 1)));
            Vec::new()
        }
        Err(error) if batch.len() == 1 => vec![format!("{}: {error}", batch[0].arch)],
        Err(_) => batch.chunks(batch.len().div_ceil(2)).flat_map(errors_in).collect(),
    }
}

/// The names of those builds that do compile.
pub fn successes(builds: &[Build]) -> Vec<String> {
    let in_batch = |batch: &Vec<&Build>| {
        let log = if batch.len() > 1 { backend().cuda.compile(&joined(batch)).err() } else { None };
        let log = log.map(|error| error.to_string()).unwrap_or_default();
        let unblamed = batch.iter().enumerate().filter(|(at, _)| !log.contains(&format!("expression_{at}(1): error")));
        unblamed
            .filter(|(_, build)| backend().cuda.compile(build).is_ok())
            .map(|(_, build)| build.name.clone())
            .collect::<Vec<_>>()
    };
    batches(builds, FAILURES_AT_ONCE).par_iter().flat_map(in_batch).collect()
}

/// Only kernels with the same includes go together, so that none can lean on another's headers.
fn batches(builds: &[Build], len: usize) -> Vec<Vec<&Build>> {
    let mut alone = Vec::new();
    let mut groups: BTreeMap<_, Vec<&Build>> = BTreeMap::new();
    for build in builds {
        match header(build, INCLUDES).filter(|_| !build.source.contains("ulpsweep_fused")) {
            Some(includes) => groups.entry((&build.arch, includes)).or_default().push(build),
            None => alone.push(vec![build]),
        }
    }
    groups.values().flat_map(|group| group.chunks(len).map(Vec::from)).chain(alone).collect()
}

fn header<'a>(build: &'a Build, name: &str) -> Option<&'a str> {
    build.headers.iter().find(|header| header.0 == name).map(|header| &*header.1)
}

/// Each kernel gets a namespace, in which its options are macros and its own headers are pasted.
fn joined(batch: &[&Build]) -> Build {
    if let [only] = batch {
        return (*only).clone();
    }
    let include = |name: &str| format!("#include \"{name}\"");
    let shared = ["ulpsweep/launch.cuh", "ulpsweep/numbering.h", "ulpsweep/range.h", INCLUDES];
    let mut source = shared.map(|name| include(name) + "\n").concat();
    for (at, build) in batch.iter().enumerate() {
        let expression = header(build, EXPRESSION).unwrap().replace("\"expression\"", &format!("\"expression_{at}\""));
        let subject = header(build, SUBJECT).unwrap().replace("#pragma once", "").replace(&include(INCLUDES), "");
        let subject = subject.replace(&include(EXPRESSION), &format!("{expression}#line 1 \"subject.h\""));
        let kernel = build.source.replace(&include(SUBJECT), &subject);
        let kernel = kernel.replace("ulpsweep_sweep", &format!("ulpsweep_sweep_{at}"));
        let macros = build.options.iter().map(|option| option.strip_prefix("-D").unwrap().split_once('=').unwrap());
        macros.clone().for_each(|(name, value)| writeln!(source, "#define {name} {value}").unwrap());
        writeln!(source, "namespace kernel_{at} {{\n{kernel}\n}}\n#undef ULPSWEEP_TAKEN").unwrap();
        macros.for_each(|(name, _)| writeln!(source, "#undef {name}").unwrap());
    }
    Build { source, options: Vec::new(), ..batch[0].clone() }
}
