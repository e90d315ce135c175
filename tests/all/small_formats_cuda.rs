//! fp4, fp6, e8m0 and AMD's fp8 with CUDA's headers and NVRTC, but no GPU.

use ulpsweep::backend::Launch;
use ulpsweep::backend::cuda::Build;
use ulpsweep::float::{Direction, Rounding, row};
use ulpsweep::plan::Request;
use ulpsweep::reference::{Function, Op};
use ulpsweep::report::Status;
use ulpsweep::subject::Subject;

use crate::support::{Scratch, arguments, backend, cuda_build, cuda_builds, cuda_options};

/// The headers have the same software for the host as for a GPU without the instructions.
#[test]
#[ignore = "needs NVRTC"]
fn cudas_headers_convert_rightly_on_the_host() {
    for arguments in [
        "--to e2m1 --cpp '__nv_cvt_float_to_fp4(a, __NV_E2M1, cudaRoundNearest)'",
        "--to e8m0 --rounding up --cpp '__nv_cvt_float_to_e8m0(a, __NV_NOSAT, cudaRoundPosInf)'",
    ] {
        let report = Scratch::new().sweep(&format!("--op convert --format bf16 {arguments}"), 0);
        assert_eq!(report.sweeps[0].status(), Status::Pass);
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn a_conversion_is_noted_as_software_just_where_its_code_lacks_the_instruction() {
    let subject: Subject = "cuda".parse().unwrap();
    let cases = [
        ("f32", "e2m1", Direction::Nearest, "compute_90a"),
        ("f32", "e2m1", Direction::Nearest, "compute_100"),
        ("f32", "e2m1", Direction::Nearest, "compute_100a"),
        ("f16", "e3m2", Direction::Zero, "compute_100a"),
        ("f64", "e2m3", Direction::Nearest, "compute_100a"),
        ("f64", "e8m0", Direction::Up, "compute_120a"),
        ("e2m3", "f32", Direction::Nearest, "compute_120a"),
    ];
    for (from, to, direction, arch) in cases {
        let rounding = Rounding { direction, saturate: false };
        let function = Function { to: row(to), rounding, ..Function::new(Op::named("convert").unwrap(), row(from)) };
        let options = cuda_options(arch, Launch::Host);
        let opening = subject.opening(function, &options, backend());
        let ptx = backend().cuda.compile(&cuda_build(subject.kind.build(opening).unwrap().unwrap())).unwrap();
        let ptx = String::from_utf8_lossy(ptx.code());
        let has_instruction = ["e2m1x2", "e2m3x2", "e3m2x2", "ue8m0x2"].iter().any(|name| ptx.contains(name));
        assert_eq!(subject.kind.note(opening).unwrap().is_none(), has_instruction, "{function} for {arch}");
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn users_expressions_and_their_judges_compile() {
    for options in ["--to e2m1 --cuda-packed a", "--to e8m0 --cuda a", "--to e4m3fnuz --cuda a"] {
        let plan = Request::single(arguments(&format!("--op convert --format f32 {options} --arch sm_90"))).plan();
        let builds: Vec<Build> = cuda_builds(&plan.unwrap()[0]);
        assert_eq!(builds.len(), 2, "{options}");
        builds.iter().for_each(|build| drop(backend().cuda.compile(build).unwrap()));
    }
}
