//! The vsmem module.

mod cache;
mod gpu;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use rayon::prelude::*;
use ulpsweep::backend::Launch;
use ulpsweep::modules::vsmem::Algorithm::{Copy, Sort};
use ulpsweep::modules::vsmem::{Algorithm, Experiment};
use ulpsweep::plan::{Arguments, Request};
use ulpsweep::report::{Label, Status};

use crate::support::{Ran, Scratch, backend};

const VERSION_HEADER: &str = "cuda/std/__cccl/version.h";

#[track_caller]
fn replaced(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "no {old:?} to plant a fault in");
    text.replace(old, new)
}

/// Puts a changed copy of one of CUB's headers under `faulty`, for `-I faulty`.
fn plant_in_cub(scratch: &Scratch, header: &str, old: &str, new: &str) {
    let text = fs::read_to_string(backend().cuda.toolkit().unwrap().header(header).unwrap()).unwrap();
    scratch.write(&format!("faulty/{header}"), replaced(&text, old, new));
}

/// Makes `to` a toolkit of links to the real one's files, less those named `without`.
fn link_toolkit(to: &Path, without: &str) {
    let toolkit = backend().cuda.toolkit().unwrap();
    for (name, folder) in [("include", &*toolkit.include[0]), ("lib", toolkit.nvrtc_path.parent().unwrap())] {
        fs::create_dir_all(to.join(name)).unwrap();
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            if entry.file_name() != without {
                symlink(entry.path(), to.join(name).join(entry.file_name())).unwrap();
            }
        }
    }
}

fn labels(sizes: Option<&str>) -> Vec<Label> {
    let mut given = Arguments::default();
    given.what.module = vec!["vsmem".into()];
    given.what.sizes = sizes.map(String::from);
    Request::single(given).plan().unwrap().iter().map(|planned| planned.sweep.label().clone()).collect()
}

#[test]
fn the_model_changes_regime_at_the_known_sizes() {
    for (algorithm, first_fallback, first_virtual) in [(Copy, 96, 384), (Sort, 192, 757)] {
        for size in 1..=1024 {
            let decision = algorithm.decide(size);
            let regime = (decision.fallback == 1, decision.is_virtual());
            assert_eq!(regime, ((first_fallback..first_virtual).contains(&size), size >= first_virtual), "{size}");
        }
    }
    assert_eq!([384, 512].map(|size| Copy.decide(size).slice_bytes), [196_736, 262_272]);
    assert_eq!([0, 256, 257].map(|count| Copy.decide(384).temporary_bytes(count)), [255, 197_119, 393_727]);
}

#[test]
fn the_reference_sort_is_stable_and_keeps_to_its_tiles() {
    let tile = Sort.decide(2).tile as usize;
    let input = [vec![[9, 2], [9, 1]], vec![[7, 0]; tile - 2], vec![[3, 0], [1, 0]]].concat();
    let want = [vec![[7, 0]; tile - 2], vec![[9, 2], [9, 1], [1, 0], [3, 0]]].concat();
    assert_eq!(Sort.output(2, input.as_flattened()), want.as_flattened());
}

#[test]
fn the_default_plan_runs_each_size_in_each_launch_mode() {
    let labels = labels(None);
    let variants = |op: &str, launch: &str| {
        let chosen = labels.iter().filter(|label| label.op == op && label.launch == launch);
        chosen.map(|label| &*label.variant).collect::<Vec<_>>().join(" ")
    };
    for launch in ["host", "device", "graph"] {
        assert_eq!(variants("copy", launch), "1B 2B 8B 80B 95B 96B 128B 383B 384B 512B");
        assert_eq!(variants("sort", launch), "8B 191B 192B 757B");
    }
    let policy_checks = labels.iter().filter(|label| label.op == "policy").map(|label| label.planned);
    assert_eq!(policy_checks.sum::<u64>(), 2 * 1024 * 6);
}

#[test]
fn sizes_choose_the_sweeps() {
    let labels = labels(Some("129, 127..=128,128"));
    let names = labels.iter().filter(|label| label.sweep.contains("copy") && ["", "host"].contains(&&*label.launch));
    assert_eq!(
        names.map(|label| &*label.sweep).collect::<Vec<_>>(),
        [
            "vsmem/policy/copy/1..128B/cuda",
            "vsmem/policy/copy/129..256B/cuda",
            "vsmem/copy/127B/cuda",
            "vsmem/copy/128B/cuda",
            "vsmem/copy/129B/cuda"
        ]
    );
}

#[test]
fn bad_sizes_and_options_are_refused() {
    let scratch = Scratch::new();
    for sizes in ["0", "1025", "9..8", "1..99999999999999999999", "", "8,", "..8", "1..2..3", "eight"] {
        scratch.run(&format!("run --module vsmem --sizes '{sizes}'")).exits(2).complains("from 1 to 1024");
    }
    scratch.run("run --module vsmem --on cpu").exits(2).complains("`cpu`");
    scratch.run("run --module vsmem --ulp 2").exits(2).complains("--ulp does not apply");
    scratch.run("run --op exp --sizes 8").exits(2).complains("--sizes does not apply");
}

#[test]
#[ignore = "needs NVRTC"]
fn the_model_agrees_with_cub_at_every_size_and_nothing_else_passes_without_a_gpu() {
    let report = Scratch::new().sweep("--module vsmem", 0);
    let ran = if backend().cuda.driver_present() { Status::Pass } else { Status::Skipped };
    for sweep in &report.sweeps {
        assert_eq!(sweep.status(), if sweep.label.op == "policy" { Status::Pass } else { ran }, "{}", sweep.reason());
    }
    assert_eq!(report.sweeps.len(), 16 + 3 * 14);
    assert_eq!(Some(report.run.environment.cccl), backend().cuda.toolkit().unwrap().cccl_version(&[]));
}

#[test]
#[ignore = "needs NVRTC"]
fn a_cub_that_decides_otherwise_fails_and_its_replay_does_too() {
    let scratch = Scratch::new();
    plant_in_cub(&scratch, "cub/util_vsmem.cuh", "<= max_smem_per_block", "<= max_smem_per_block - 13");
    let report = scratch.sweep("--module vsmem --op policy --sizes 756 -I faulty", 1);
    let [copy, sort] = &report.sweeps[..] else { panic!("{} sweeps", report.sweeps.len()) };
    let rows = &sort.findings.tally.rows;
    assert_eq!((copy.status(), rows.len()), (Status::Pass, 6));
    assert!(rows.iter().all(|row| row.detail.starts_with("items of 756 bytes")));
    let replay = sort.label.replay.strip_prefix("ulpsweep ").unwrap();
    scratch.run(replay).exits(1).prints("items of 756 bytes, use of the fallback policy: got 0, want 1");
}

#[test]
#[ignore = "needs NVRTC"]
fn the_code_hash_names_the_cccl_that_was_compiled_against() {
    let scratch = Scratch::new();
    let versions = [(VERSION_HEADER, "CCCL"), ("cub/version.cuh", "CUB"), ("thrust/version.h", "THRUST")];
    for (header, library) in versions {
        let define = format!("#define {library}_VERSION ");
        let text = fs::read_to_string(backend().cuda.toolkit().unwrap().header(header).unwrap()).unwrap();
        let number = text.split_once(&define).unwrap().1.split_whitespace().next().unwrap();
        let patched = format!("{define}{}77", &number[..number.len() - 2]);
        plant_in_cub(&scratch, header, &format!("{define}{number}"), &patched);
    }
    let report = scratch.sweep("--module vsmem --op policy --sizes 8 -I faulty", 0);
    assert!(report.sweeps.iter().all(|sweep| sweep.code_hash.ends_with(".77")), "{}", report.sweeps[0].code_hash);
}

#[test]
#[ignore = "needs NVRTC"]
fn the_kernels_of_each_regime_link_for_device_launch() {
    let sizes: [(Algorithm, usize); 6] = [(Copy, 8), (Copy, 96), (Copy, 384), (Sort, 8), (Sort, 192), (Sort, 757)];
    sizes.par_iter().for_each(|&(algorithm, size)| {
        let arch = "sm_90";
        let options = crate::support::cuda_options(arch, Launch::Device);
        let cuda = &backend().cuda;
        let image = Experiment::Tiles(algorithm, size).build(cuda, &options).and_then(|build| cuda.compile(&build));
        let image = image.unwrap_or_else(|error| panic!("{arch}: {error}"));
        let text = String::from_utf8_lossy(image.code());
        assert!(text.starts_with("\x7fELF") && text.contains("ulpsweep_tiles_parent"));
    });
}

#[test]
#[ignore = "needs NVRTC"]
fn missing_or_old_cub_gives_rows_that_say_what_to_install() {
    let scratch = Scratch::new();
    link_toolkit(&scratch.path("cuda"), "cccl");
    let run_with = |more: &str| {
        let mut command = scratch.command(&format!("run {more}"));
        Ran::from(command.env("CUDA_HOME", scratch.path("cuda")).output().unwrap())
    };
    let run = || run_with("--module vsmem --op policy --sizes 8");
    run().prints("skipped vsmem/policy/copy").prints("no <cub/util_vsmem.cuh>").prints("pip install nvidia-cuda-cccl");
    let named = run_with("--module vsmem --op policy --sizes 8 --on cuda");
    named.exits(3).prints("skipped vsmem/policy/copy").prints("pip install nvidia-cuda-cccl");
    run_with("--module hetero --op pair").prints("skipped hetero/pair/steps/heap/cpu").prints("no <cuda/atomic>");
    scratch.write("cuda/include/cccl/cub/util_vsmem.cuh", "");
    scratch.write(&format!("cuda/include/cccl/{VERSION_HEADER}"), "#define CCCL_VERSION 2008002");
    run().prints("needs CCCL 3.0 or later, and this is CCCL 2.8");
}
