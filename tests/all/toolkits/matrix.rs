//! Every built-in kernel, with the toolkit in `CUDA_HOME`, for its oldest and newest supported architectures.
//!
//! A kernel must compile, or else be skipped, be listed in `golden/skipped/`, and fail to compile when it is forced.
//! With `ULPSWEEP_BLESS=1`, the list is written instead of compared.

use std::collections::{BTreeMap, BTreeSet};
use std::{env, fs};

use ulpsweep::Error;
use ulpsweep::backend::Launch;
use ulpsweep::backend::cuda::{Build, Feature, Version};
use ulpsweep::plan::{Planned, Request, suite};
use ulpsweep::reference::{CATALOGUE, Function};
use ulpsweep::subject::Subject;

use super::batch;
use crate::support::{arguments, backend, cuda_builds};

/// This compiles without the bf16 intrinsics, but as the `__hadd` that averages two ints.
const COMPILES_AS_SOMETHING_ELSE: &str = "cuda for add in bf16";

fn architectures(cuda: Version) -> [&'static str; 2] {
    let oldest = if cuda.major == 12 { "sm_70" } else { "sm_75" };
    let newest = if cuda < Version::new(12, 8) { "sm_90" } else { "sm_120" };
    [oldest, newest]
}

/// The sweeps of the built-in suites, and those of `cuda-approx` and of f32, which no suite has in full.
fn sweeps(arch: &str) -> Vec<Planned> {
    let for_arch = arguments(&format!("--arch {arch}"));
    let subject: Subject = "cuda-approx".parse().unwrap();
    let is_approximated =
        |op: &&str| Function::named(op, "f16").is_ok_and(|function| subject.kind.implements(function));
    let ops: Vec<&str> = CATALOGUE.iter().map(|op| op.name).filter(is_approximated).collect();
    let approximate = arguments(&format!("--arch {arch} --on cuda-approx --op {}", ops.join(",")));
    let in_f32 = arguments(&format!("--arch {arch} --on cuda,cuda-approx --format f32"));
    let suites = suite::BUILT_IN.iter().map(|built_in| suite::load(built_in.name, for_arch.clone()).unwrap());
    suites.chain([approximate, in_f32].map(Request::single)).flat_map(|request| request.plan().unwrap()).collect()
}

fn builds(planned: &Planned) -> Vec<Build> {
    let builds = cuda_builds(planned);
    assert!(
        !builds.is_empty() || !planned.sweep.needs().includes_gpu(),
        "{} names no build",
        planned.sweep.label().sweep
    );
    builds
}

/// What stands for a build's code.
fn identity(build: &Build) -> String {
    format!("{:?}", (&build.source, &build.headers, &build.options, &build.arch, build.launch == Launch::Device))
}

/// Where a whole library is missing or too old, one build of each source file shows that.
fn identity_of_proof(build: &Build, lack: Feature) -> String {
    let has_no_cccl = backend().cuda.toolkit().unwrap().header("cuda/atomic").is_none();
    match lack {
        Feature::VirtualSharedMemory => build.source.clone(),
        Feature::HalfMath(_) if has_no_cccl => build.source.clone(),
        _ => identity(build),
    }
}

/// All judges are one source, and there are hundreds. So this takes one of each op, and of each format that is converted
/// from. Their architectures, lanes and other formats vary with a seed.
fn some_of(mut judges: Vec<Build>) -> Vec<Build> {
    let what = |build: &Build| build.name.split(" in ").next().unwrap().split(" to ").next().unwrap().to_owned();
    judges.sort_by_cached_key(|build| (what(build), ulpsweep::hash::of([identity(build)])));
    judges.dedup_by_key(|build| what(build));
    assert!(judges.len() >= 30, "only {} judges", judges.len());
    judges
}

/// A swap that compares bits has no comparison of floats in its code.
fn assert_compares_as_floats(build: Build) {
    let ptx = backend().cuda.compile(&Build { arch: build.arch.replace("sm_", "compute_"), ..build }).unwrap();
    assert!(String::from_utf8_lossy(ptx.code()).contains("setp.eq.f"));
}

#[test]
#[ignore = "needs NVRTC"]
fn every_built_in_kernel_compiles_or_is_known_to_be_missing() {
    let toolkit = backend().cuda.toolkit().unwrap();
    let cuda = toolkit.release();
    let mut wanted = BTreeMap::new();
    let mut judges = Vec::new();
    let mut forced = BTreeMap::new();
    let mut skipped: BTreeMap<[String; 2], BTreeSet<&str>> = BTreeMap::new();
    for arch in architectures(cuda) {
        for planned in sweeps(arch) {
            let label = planned.sweep.label();
            for build in builds(&planned) {
                assert!(build.built_in, "{}", label.sweep);
                match backend().cuda.check_build(&build) {
                    // These are compiled to PTX for one architecture, and the vsmem tests read them all.
                    Ok(()) if label.op == "policy" => {}
                    // The same source is compiled for a launch from the host. Other tests link a sample.
                    Ok(()) if build.launch == Launch::Device => {}
                    Ok(()) if build.source.contains("ulpsweep_screen") => judges.push(build),
                    Ok(()) => drop(wanted.insert(identity(&build), build)),
                    Err(Error::Unsupported(_)) => {
                        let is_lacking = |feature: &&Feature| feature.check(toolkit, &[], Some(arch)).is_err();
                        let lack = *build.features.iter().find(is_lacking).expect("a feature is lacking");
                        let name = label.sweep.replace(&format!("[--arch={arch}]"), "");
                        let feature = format!("{lack:?}").split('(').next().unwrap().to_owned();
                        skipped.entry([feature, name]).or_default().insert(arch);
                        let build = Build { features: Vec::new(), launch: Launch::Host, ..build };
                        if lack == Feature::BitwiseFloatSwap {
                            assert_compares_as_floats(build);
                        } else {
                            forced.entry(identity_of_proof(&build, lack)).or_insert(build);
                        }
                    }
                    Err(error) => panic!("{}: {error}", label.sweep),
                }
            }
        }
    }
    wanted.extend(some_of(judges).into_iter().map(|build| (identity(&build), build)));
    assert!(wanted.len() > 400, "only {} builds", wanted.len());
    let errors = batch::errors(&Vec::from_iter(wanted.into_values()));
    let mut needless = batch::successes(&Vec::from_iter(forced.into_values()));
    needless.retain(|name| name != COMPILES_AS_SOMETHING_ELSE);
    assert!(errors.is_empty() && needless.is_empty(), "skipped, but compile: {needless:#?}\n{}", errors.join("\n"));

    let mut list = format!("# The built-in CUDA sweeps that the wheels of CUDA {cuda} skip.\n# feature\tsweep\ton\n");
    for ([feature, sweep], architectures) in skipped {
        list += &format!("{feature}\t{sweep}\t{}\n", Vec::from_iter(architectures).join(","));
    }
    let path = format!("golden/skipped/cuda-{cuda}.tsv");
    if env::var_os("ULPSWEEP_BLESS").is_some() {
        fs::write(&path, &list).unwrap();
    }
    let stored = fs::read_to_string(&path).unwrap_or_default();
    let [stored, found] = [&stored, &list].map(|text| BTreeSet::from_iter(text.lines()));
    let changed = Vec::from_iter(stored.symmetric_difference(&found));
    assert!(changed.is_empty(), "{path} differs, and ULPSWEEP_BLESS=1 rewrites it: {changed:#?}");
}
