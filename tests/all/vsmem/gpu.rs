//! The sweeps on a GPU, and a planted fault for each of their checks.

use std::process::Command;

use ulpsweep::backend::Launch;
use ulpsweep::modules::vsmem::Algorithm::{Copy, Sort};
use ulpsweep::modules::vsmem::{Algorithm, Experiment};
use ulpsweep::report::{Findings, Status};
use ulpsweep::subject::Options;

use super::{link_toolkit, plant_in_cub, replaced};
use crate::support::{Ran, Scratch, backend, program};

/// Each of `checks` failed at least once.
#[track_caller]
fn assert_fails(findings: &Findings, checks: &[&str]) {
    let details: Vec<&str> = findings.tally.rows.iter().map(|row| &*row.detail).collect();
    for check in checks {
        assert!(details.iter().any(|detail| detail.contains(check)), "no {check:?} in {details:#?}");
    }
}

/// With `old` replaced by `new` in the kernel's text, `checks` fail from the host and from a graph, which share
/// one compile. Gives the graph's findings.
#[track_caller]
fn caught(algorithm: Algorithm, size: usize, (old, new): (&str, &str), checks: &[&str]) -> Findings {
    let experiment = Experiment::Tiles(algorithm, size);
    let cuda = &backend().cuda;
    let mut build = experiment.build(cuda, &Options::default()).unwrap();
    let text = if build.source.contains(old) { &mut build.source } else { &mut build.headers[0].1 };
    *text = replaced(text, old, new);
    let image = cuda.compile(&build).unwrap_or_else(|error| panic!("{error}"));
    assert_fails(&experiment.check(cuda, &image).unwrap(), checks);
    let from_graph = experiment.check(cuda, &image.for_launch(Launch::Graph)).unwrap();
    assert_fails(&from_graph, checks);
    from_graph
}

/// The same for a fault in one of CUB's headers, through the command line and in every launch mode.
#[track_caller]
fn caught_in_cub(header: &str, size: usize, (old, new): (&str, &str), checks: &[&str]) {
    let scratch = Scratch::new();
    plant_in_cub(&scratch, header, old, new);
    let report = scratch.sweep(&format!("--module vsmem --op copy --sizes {size} --on cuda -I faulty"), 1);
    assert_eq!(report.sweeps.len(), 3);
    report.sweeps.iter().for_each(|sweep| assert_fails(&sweep.findings, checks));
}

#[test]
#[ignore = "needs a GPU"]
fn the_default_sweep_passes_in_every_launch_mode() {
    let report = Scratch::new().sweep("--module vsmem --on cuda", 0);
    assert_eq!(report.sweeps.iter().filter(|sweep| sweep.status() == Status::Pass).count(), 16 + 3 * 14);
}

#[test]
#[ignore = "needs a GPU"]
fn slices_that_overlap_are_caught() {
    let fault = ("vsmem_per_block * blockIdx.x", "(vsmem_per_block - 128) * blockIdx.x");
    caught_in_cub("cub/util_vsmem.cuh", 384, fault, &["block 1, the offset of its slice"]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_host_that_assumes_the_other_policy_is_caught() {
    let fault = ("Launched = Helper::agent_policy_t", "Launched = Chosen::Default");
    let checks = ["host's threads", "host's number of blocks", "threads launched", "blocks launched", "output item"];
    caught(Copy, 96, fault, &checks);
}

#[test]
#[ignore = "needs a GPU"]
fn a_lost_last_partial_tile_is_caught() {
    let fault = ("first >= p.count", "first + decision.tile > p.count");
    caught(Copy, 8, fault, &["count 1, storage offset 0, byte 0 of output item 0", "output item 2048"]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_that_is_wrong_only_in_its_first_replay_is_caught() {
    let idle = "static unsigned begun; if (atomicAdd(&begun, 1) < blockDim.x) return; Agent::run(";
    let rows = caught(Copy, 8, ("Agent::run(", idle), &["output item 0"]).tally.rows;
    assert!(rows.len() == 1 && rows[0].detail.starts_with("replay 1, item count 1,"), "{rows:?}");
}

#[test]
#[ignore = "needs a GPU"]
fn a_write_past_the_storage_is_caught() {
    let stray = "char* slices = static_cast<char*>(p.vsmem.gmem_ptr);
        slices[-1] = slices[size_t(gridDim.x) * decision.slice_bytes] = 0;";
    let fault = ("Helper::discard_temp_storage(storage);", stray);
    caught(Copy, 384, fault, &["guard byte 1 after the slices", "guard byte 1 before the slices"]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_write_past_the_output_is_caught() {
    let fault = ("Store(out, items, count);", "Store(out, items); if (blockIdx.x == 0) out[-1] = {};");
    caught(Copy, 8, fault, &["after the output", "guard byte 8 before the output"]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_right_output_that_bypasses_the_slice_is_caught() {
    let direct = "if (threadIdx.x < count) p.out[first + threadIdx.x] = p.in[first + threadIdx.x];";
    let fault = ("Agent::run(storage, p.in + first, p.out + first, count);", direct);
    caught(Copy, 384, fault, &["the sum of the tile in its slice"]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_sort_that_is_not_stable_is_caught() {
    caught(Sort, 192, ("a.bytes[0] < b.bytes[0]", "a.bytes[0] <= b.bytes[0]"), &["output item"]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_that_takes_the_wrong_regime_is_caught() {
    let fault = ("<= max_smem_per_block", "<= 0");
    let checks = ["use of the fallback", "virtual shared memory per block", "is shared memory", "storage asked for"];
    caught_in_cub("cub/util_vsmem.cuh", 96, fault, &checks);
}

#[test]
#[ignore = "needs a GPU"]
fn too_little_storage_that_is_accepted_is_caught() {
    let fault = ("temp_storage_bytes < bytes_needed", "temp_storage_bytes + 1 < bytes_needed");
    caught_in_cub("cub/util_temporary_storage.cuh", 8, fault, &["one byte too little"]);
}

#[test]
#[ignore = "needs a GPU"]
fn enough_storage_that_is_refused_is_caught() {
    let fault = ("return cudaSuccess;", "return cudaErrorUnknown;");
    caught_in_cub("cub/util_temporary_storage.cuh", 8, fault, &["asking for the size", "with enough storage"]);
}

#[test]
#[ignore = "needs a GPU"]
fn slices_that_are_out_of_line_or_outside_the_storage_are_caught() {
    let fault = ("+ allocation_offsets[i]", "+ allocation_offsets[i] + 16");
    caught_in_cub(
        "cub/util_temporary_storage.cuh",
        8,
        fault,
        &["start of a cache line", "offset 1, whether the slices"],
    );
}

#[test]
#[ignore = "needs a GPU"]
fn a_missing_device_runtime_skips_only_device_launches() {
    let scratch = Scratch::new();
    link_toolkit(&scratch.path("cuda"), "libcudadevrt.a");
    let mut command = scratch.command("run --module vsmem --op copy --sizes 8");
    command.env("CUDA_HOME", scratch.path("cuda")).env("XDG_CACHE_HOME", scratch.path("cache"));
    Ran::from(command.output().unwrap()).prints("@device").prints("pip install nvidia-cuda-runtime").prints("2 pass");
}

fn under_sanitizer(scratch: &Scratch, arguments: &str) -> Ran {
    let mut command = Command::new("compute-sanitizer");
    command.args(["--target-processes", "all", "--error-exitcode", "9"]).arg(program()).current_dir(scratch.path(""));
    command.args(["run", "--module", "vsmem", "--on", "cuda"]).args(arguments.split(' '));
    Ran::from(command.output().expect("compute-sanitizer must be on the PATH"))
}

#[test]
#[ignore = "needs a GPU"]
fn the_sanitizer_finds_nothing() {
    // One size for each regime of both algorithms.
    under_sanitizer(&Scratch::new(), "--op copy,sort --sizes 8,192,757")
        .exits(0)
        .prints("18 pass")
        .prints("ERROR SUMMARY: 0 errors");
}

#[test]
#[ignore = "needs a GPU"]
fn the_sanitizer_finds_a_read_that_no_check_can_see() {
    let scratch = Scratch::new();
    plant_in_cub(&scratch, "cub/block/block_load.cuh", "src_pos < block_items_end", "src_pos <= block_items_end");
    std::thread::scope(|scope| {
        let scratch = &scratch;
        for launch in ["host", "graph", "device"] {
            scope.spawn(move || {
                let ran = under_sanitizer(
                    scratch,
                    &format!("--op copy --sizes 8 -I faulty --launch {launch} --out {launch}"),
                );
                ran.prints("Invalid __global__ read").prints("ulpsweep_tiles");
            });
        }
        scratch.sweep("--module vsmem --on cuda --op copy --sizes 8 -I faulty --launch host", 0);
    });
}
