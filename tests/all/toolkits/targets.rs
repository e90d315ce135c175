//! The user's code is built for the target that people ship, with the instructions that only its architecture has.

use std::fs;

use ulpsweep::backend::Launch;
use ulpsweep::backend::cuda::{NvccBuild, Version};
use ulpsweep::reference::Function;
use ulpsweep::subject::Subject;

use super::machines::{Machine, compiled};
use crate::support::{backend, cuda_options};

/// Each compiles only where its target has that architecture's own instructions.
const HOPPER: &str = r#"__device__ int own(int x) { asm volatile("wgmma.fence.sync.aligned;"); return x; }"#;
const BLACKWELL: &str = r#"__device__ int own(int x) {
    unsigned short code;
    asm("{ .reg .b8 t; cvt.rn.satfinite.e2m1x2.f32 t, %1, %1; cvt.u16.u8 %0, t; }" : "=h"(code) : "f"(float(x)));
    return code;
}"#;
const KERNEL: &str = "__global__ void kernel(void* p) { *(int*)p = own(*(int*)p); }";

/// One subject of each kind that is built by NVRTC, and then of each that is built by nvcc.
const SUBJECTS: [&str; 5] = [
    "--op neg --cuda 'own(a)' --launch host,device",
    "--op neg --cuda-packed '(own(a.x), a)'",
    "--module atomics --op add_values --atomic 'atomicAdd(p, T(own(b)))' --judge cpu",
    "--op neg --cuda-launch 'kernel<<<1, 128>>>(out)'",
    "--module quantise --op nvfp4 --cuda-launch 'kernel<<<1, 128>>>(out)'",
];

/// It has the real toolkit, and a mock driver for a GPU of this architecture.
fn machine(arch: u32, source: &str) -> Machine {
    let machine = Machine::new(Version::new(13, 0), arch).with_real_toolkit();
    machine.0.write("own.cu", format!("{source}\n{KERNEL}"));
    machine
}

/// The mock runs nothing, so a subject that compiles and loads ends as an error with a code hash.
#[track_caller]
fn assert_builds(machine: &Machine, arguments: &str) {
    fs::remove_dir_all(machine.0.path("out")).ok();
    machine.run(&format!("run --format f16 --include own.cu --out out {arguments}")).exits(3);
    for sweep in machine.report().sweeps {
        assert!(compiled(&sweep), "{arguments}: {}", sweep.reason());
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn every_kind_of_users_code_gets_the_gpus_own_instructions_by_default() {
    let hopper = machine(90, HOPPER);
    SUBJECTS.iter().for_each(|subject| assert_builds(&hopper, subject));
    for arch in [100, 120] {
        assert_builds(&machine(arch, BLACKWELL), SUBJECTS[0]);
    }
    // An older GPU has no specific target.
    assert_builds(&machine(80, "__device__ int own(int x) { return x; }"), SUBJECTS[1]);
}

#[test]
#[ignore = "needs NVRTC"]
fn a_target_that_the_user_names_is_kept() {
    let hopper = machine(90, HOPPER);
    let [expression, .., quantiser] = SUBJECTS;
    for plain in [format!("{expression} --arch sm_90"), format!("{quantiser} --flag=-arch=sm_90")] {
        hopper.run(&format!("run --format f16 --include own.cu {plain}")).exits(2).complains("wgmma");
    }
    assert_builds(&hopper, &format!("{expression} --arch compute_90a"));
    assert_builds(&hopper, &format!("{quantiser} --flag=-gencode=arch=compute_90a,code=sm_90a"));
}

#[test]
#[ignore = "needs NVRTC"]
fn nvcc_builds_the_instructions_of_a_specific_target() {
    // CUDA's own cast has the instruction in its PTX only where the target has it.
    let source = "#include <cuda_fp4.h>\n\
        __global__ void cast(float* p) { *p = __nv_cvt_float_to_fp4(*p, __NV_E2M1, cudaRoundNearest); }";
    let has_instruction = |arch: &str| {
        let build = NvccBuild {
            name: arch.into(),
            source: source.into(),
            arch: Some(arch.into()),
            include_dirs: Vec::new(),
            macros: Vec::new(),
            flags: vec!["--no-compress".into()],
        };
        let library = build.code(backend().cuda.toolkit().unwrap()).unwrap();
        String::from_utf8_lossy(&library).contains("cvt.rn.satfinite.e2m1x2")
    };
    assert_eq!(["sm_100a", "compute_120a", "sm_100"].map(has_instruction), [true, true, false]);
}

#[test]
#[ignore = "needs NVRTC"]
fn the_users_fp4_cast_is_noted_where_it_is_software() {
    let function = Function { to: ulpsweep::float::row("e2m1"), ..Function::named("convert", "f32").unwrap() };
    for subject in ["cuda:a", "cuda-launch:f()"] {
        let subject: Subject = subject.parse().unwrap();
        let is_noted = |arch| {
            let options = cuda_options(arch, Launch::Host);
            subject.kind.note(subject.opening(function, &options, backend())).unwrap().is_some()
        };
        assert_eq!(["sm_90a", "sm_100", "sm_100a"].map(is_noted), [true, true, false]);
    }
}

mod gpu {
    use ulpsweep::report::Status::{Fail, Pass};

    use crate::support::{Scratch, backend, repository};

    #[test]
    #[ignore = "needs a GPU"]
    fn the_specific_target_runs_by_default_and_the_plain_one_when_it_is_named() {
        let plain = &backend().cuda.gpu().unwrap().arch;
        let specific = backend().cuda.arch_or_specific(None).unwrap();
        // Before sm_90, there is only the plain target.
        let by_default = if specific == *plain { Fail } else { Pass };
        let subjects = [
            "op = 'neg'\ncuda = 'negate_if_specific(a)'\nlaunch = ['host', 'device', 'graph']",
            "op = 'neg'\ncuda_launch = 'negate<<<(n + 255) / 256, 256, 0, stream>>>(out, a, n)'",
            "module = 'atomics'\nop = 'add_values'\nrange = '1..2'\natomic = 'atomicAdd(p, negate_if_specific(-b))'",
        ];
        let targets = [String::new(), format!("arch = '{specific}'"), format!("arch = '{plain}'")];
        for (target, status) in targets.iter().zip([by_default, by_default, Fail]) {
            let scratch = Scratch::new();
            std::fs::copy(repository("tests/cases/subjects/targets.cu"), scratch.path("t.cu")).unwrap();
            let entry = |subject| format!("[[sweep]]\nformat = 'f16'\ninclude = 't.cu'\n{subject}\n{target}\n");
            scratch.write("suite.toml", subjects.map(entry).concat());
            let report = scratch.sweep("--suite suite.toml", i32::from(status == Fail));
            assert_eq!(report.count(status), 5, "{target}");
        }
    }
}
