//! The compile cache. A process reads the environment and the toolkit once, so each compile has its own.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use ulpsweep::backend::Launch;
use ulpsweep::backend::cuda::Build;
use ulpsweep::backend::host::HostBuild;

use super::link_toolkit;
use crate::support::{Ran, Scratch, backend};

const BUILD_VARIABLE: &str = "ULPSWEEP_TEST_BUILD";
const THIS_TEST: &str = "vsmem::cache::the_cache_hits_until_anything_changes_and_survives_damage";

fn sample() -> Build {
    Build {
        source: "#include \"own.h\"\n#include <kit.h>\n__device__ int x[] = {OWN, KIT, OPTION, 1};".into(),
        headers: vec![("own.h".into(), "#define OWN 1".into())],
        options: vec!["-DOPTION=1".into()],
        arch: "sm_90".into(),
        ..Build::default()
    }
}

/// Compiles through the cache in a child, which holds the result against a compile without it.
#[track_caller]
fn compile(scratch: &Scratch, build: &Build) {
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--ignored", "--exact", THIS_TEST]).env(BUILD_VARIABLE, serde_json::to_string(build).unwrap());
    child.env("CUDA_HOME", scratch.path("cuda")).env("XDG_CACHE_HOME", scratch.path("cache"));
    Ran::from(child.output().unwrap()).exits(0).prints("1 passed");
}

/// Each entry with its inode, which a miss replaces.
fn entries(scratch: &Scratch) -> Vec<(PathBuf, u64)> {
    let files = walkdir::WalkDir::new(scratch.path("cache")).sort_by_file_name().into_iter().flatten();
    files
        .filter(|file| file.file_type().is_file())
        .map(|file| (file.path().into(), file.metadata().unwrap().ino()))
        .collect()
}

#[test]
#[ignore = "needs NVRTC"]
fn the_cache_hits_until_anything_changes_and_survives_damage() {
    if let Ok(build) = env::var(BUILD_VARIABLE) {
        let build: Build = serde_json::from_str(&build).unwrap();
        let cuda = &backend().cuda;
        return assert_eq!(cuda.compile_slow(&build).unwrap().hash(), cuda.compile(&build).unwrap().hash());
    }
    let scratch = Scratch::new();
    link_toolkit(&scratch.path("cuda"), "cccl");
    scratch.write("cuda/include/kit.h", "#define KIT 1");
    compile(&scratch, &sample());
    let first = entries(&scratch);
    compile(&scratch, &Build { name: "another name".into(), launch: Launch::Graph, ..sample() });
    assert_eq!((first.len(), &entries(&scratch)), (1, &first));

    let path = &first[0].0;
    let good = fs::read(&first[0].0).unwrap();
    let mut flipped = good.clone();
    flipped[good.len() / 2] ^= 1;
    for damaged in [&flipped[..], &good[..good.len() - 1], b"short", b""] {
        fs::write(path, damaged).unwrap();
        compile(&scratch, &sample());
        assert!(fs::read(path).unwrap() == good);
    }

    let changes = [
        Build { source: sample().source.replace("1}", "2}"), ..sample() },
        Build { headers: vec![("own.h".into(), "#define OWN 2".into())], ..sample() },
        Build { options: vec!["-DOPTION=2".into()], ..sample() },
        Build { arch: "sm_80".into(), ..sample() },
        Build { launch: Launch::Device, ..sample() },
    ];
    for (made, build) in (2..).zip(&changes) {
        compile(&scratch, build);
        assert_eq!(entries(&scratch).len(), made, "{build:?}");
    }
    scratch.write("cuda/include/kit.h", "#define KIT 2");
    compile(&scratch, &sample());
    let all = entries(&scratch);
    assert_eq!(all.len(), changes.len() + 2);

    // A user's flags may name files that the key does not cover.
    compile(&scratch, &Build { flags: vec!["-DUSER".into()], ..sample() });
    assert_eq!(entries(&scratch), all);

    // A cache that cannot be written costs only time.
    fs::remove_dir_all(scratch.path("cache")).unwrap();
    scratch.write("cache", "not a folder");
    compile(&scratch, &sample());
}

#[test]
fn host_code_is_cached_without_a_toolkit_until_its_headers_change() {
    let scratch = Scratch::new();
    let source = "#include <kit.h>\nextern \"C\" int kit() { return KIT; }".into();
    let build = HostBuild { name: "a sample".into(), source, ..HostBuild::default() };
    let code_hash = |value: u32, headers_hash: &str| {
        scratch.write("kit.h", format!("#define KIT {value}"));
        backend().host.compile_cached(&build, &[scratch.path("")], headers_hash).unwrap().hash()
    };
    let first = code_hash(1, "old headers");
    assert_eq!(code_hash(2, "old headers"), first);
    assert_ne!(code_hash(2, "new headers"), first);
}
