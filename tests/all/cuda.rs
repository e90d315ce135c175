//! The CUDA subjects.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use ulpsweep::backend::Launch;
use ulpsweep::backend::cuda::{Build, Cuda, Image, Recipe, Unit};
use ulpsweep::reference::Function;
use ulpsweep::subject::{Options, Subject};

use crate::support::{backend, cuda_build, cuda_options};

pub const ARCHITECTURES: [&str; 3] = ["sm_80", "sm_90", "sm_100"];

fn with_flag(flag: &str) -> Options {
    let mut options = cuda_options("sm_90", Launch::Host);
    options.compiler.flags.push(flag.into());
    options
}

fn compile(subject: &Subject, function: Function, options: &Options) -> ulpsweep::Result<Image> {
    let build = subject.kind.build(subject.opening(function, options, backend()))?;
    backend().cuda.compile(&cuda_build(build.expect("a CUDA subject has a build")))
}

fn sine(options: &Options) -> ulpsweep::Result<Image> {
    compile(&Subject::CUDA, Function::named("sin", "bf16")?, options)
}

#[test]
#[ignore = "needs NVRTC"]
fn a_shared_unit_is_compiled_once() {
    struct Counted(AtomicUsize);
    impl Recipe for Counted {
        fn build(&self, _: &'static Cuda) -> ulpsweep::Result<Build> {
            self.0.fetch_add(1, Relaxed);
            // The flag keeps the build out of the cache on disk.
            Ok(Build { arch: "compute_80".into(), flags: vec!["-DUNCACHED".into()], ..Build::default() })
        }
    }
    let unit = Unit::new(Counted(AtomicUsize::new(0)));
    std::thread::scope(|scope| {
        for _ in 0..3 {
            let unit = Arc::clone(&unit);
            scope.spawn(move || assert!(unit.image(&backend().cuda).unwrap().code().ends_with(b"\0")));
        }
    });
    assert_eq!(unit.recipe.0.load(Relaxed), 1);
}

#[test]
#[ignore = "needs NVRTC"]
fn flags_change_the_code_and_nothing_else_does() {
    let plain = cuda_options("sm_90", Launch::Host);
    let fast = with_flag("--use_fast_math");
    let [first, second, third] = [&plain, &fast, &plain].map(|options| sine(options).unwrap().hash());
    assert!(first != second && first == third);
    let error = sine(&with_flag("--no-such-flag")).unwrap_err();
    assert!(error.to_string().contains("--no-such-flag"), "{error}");
}

#[test]
#[ignore = "needs NVRTC"]
fn a_kernel_links_for_device_launch() {
    for arch in ARCHITECTURES.into_iter().chain(["compute_80"]) {
        let image = sine(&cuda_options(arch, Launch::Device)).unwrap_or_else(|error| panic!("{error}"));
        assert!(
            image.code().starts_with(b"\x7fELF")
                && image.code().windows(21).any(|name| name == b"ulpsweep_sweep_parent")
        );
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn a_compile_error_points_at_the_users_line() {
    let scratch = crate::support::Scratch::new();
    scratch.write("my.cuh", "\n\n__device__ float f(float x) { return x + y; }\n");
    let compile = |expression: &str, includes: Vec<std::path::PathBuf>| {
        let subject = format!("cuda:{expression}").parse().unwrap();
        let mut options = cuda_options("sm_90", Launch::Host);
        options.compiler.includes = includes;
        compile(&subject, Function::named("exp", "f16").unwrap(), &options).unwrap_err().to_string()
    };
    assert!(compile("hexp(a)\n + nope", vec![]).contains("expression(2): error: identifier \"nope\""));
    assert!(compile("f(a)", vec![scratch.path("my.cuh")]).contains("my.cuh(3): error"));
}

mod gpu {
    use ulpsweep::report::{Report, Status};

    use crate::support::{Scratch, repository, timeless};

    const NATIVE: &str =
        "sqrt,rsqrt,rcp,exp,exp2,exp10,log,log2,log10,sin,cos,tanh,ceil,floor,trunc,rint,add,sub,mul,div";

    fn differing(report: &Report) -> Vec<u64> {
        report.sweeps.iter().map(|sweep| sweep.findings.tally.counts.differing).collect()
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn native_functions_are_correctly_rounded_in_every_lane() {
        let report = Scratch::new().sweep(&format!("--op {NATIVE},neg,abs,relu,isnan --on cuda,cuda-packed"), 0);
        assert_eq!(differing(&report), [0; 96]);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn the_quick_suite_passes() {
        let report = Scratch::new().sweep("--on cuda", 0);
        assert!(
            report.sweeps.iter().all(|sweep| sweep.status().is_judged())
                && report.run.environment.gpu.contains("NVIDIA")
        );
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn conversions_of_each_width_pass_and_planted_faults_are_diagnosed() {
        let scratch = Scratch::new();
        let report = scratch.sweep("--op convert --format f64,e4m3,bf16 --to f32,e5m2,i32 --on cuda,cuda-packed", 0);
        assert_eq!(differing(&report), [0; 10]);
        let faults = [
            ("--cuda 'float(__half(a))' --to e4m3", "rounds twice, through f16"),
            ("--cuda-packed '__halves2half2(__half(a.x), __float2half_rz(a.y))' --to f16", "wrong in lane 1 only"),
        ];
        for (subject, diagnosis) in faults {
            let report = scratch.sweep(&format!("--op convert --format f32 --range 1..2 {subject}"), 1);
            assert!(report.sweeps[0].diagnosis.starts_with(diagnosis), "{}", report.sweeps[0].diagnosis);
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_users_kernel_with_inline_ptx_is_held_to_a_formula_and_recompiled_when_edited() {
        let scratch = Scratch::new();
        let arguments = "--define 'x * x' --format f16 --cuda 'mine(a)' --include my.cuh --ulp 0";
        for (instruction, code) in [("mul", 0), ("add", 1)] {
            let body = format!(
                r#"short r = __half_as_short(a); asm("{instruction}.f16 %0, %0, %0;" : "+h"(r)); return __short_as_half(r);"#
            );
            scratch.write("my.cuh", format!("__device__ __half mine(__half a) {{ {body} }}"));
            scratch.sweep(arguments, code);
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn approximate_tanh_is_one_step_off() {
        let report = Scratch::new().sweep("--op tanh --on cuda-approx", 0);
        assert_eq!(differing(&report), [14_736, 2_086]);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn fast_math_shows_straight_after_a_precise_run_and_not_after_that() {
        let scratch = Scratch::new();
        let arguments = "--op sin,cos,tanh --on cuda";
        let fast = [0, 57_410, 0, 28_548, 70, 0];
        assert_eq!(differing(&scratch.sweep(arguments, 0)), [0; 6]);
        assert_eq!(differing(&scratch.sweep(&format!("{arguments} --flag=--use_fast_math"), 1)), fast);
        assert_eq!(differing(&scratch.sweep(arguments, 0)), [0; 6]);
        // Here one process compiles both.
        assert_eq!(differing(&scratch.sweep(&format!("{arguments} --flag=--use_fast_math --against cuda"), 1)), fast);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn the_device_can_be_compared_with_the_host_and_with_a_table() {
        let scratch = Scratch::new();
        let report = scratch.sweep("--op exp,add --format f16 --on cuda --against cpu", 0);
        assert!(report.sweeps[0].findings.tally.rows.iter().any(|row| row.input == 0x1f79));
        assert_eq!(report.sweeps[1].status(), Status::Pass);
        std::fs::copy(repository("tests/cases/cuda-exp-f16.npy"), scratch.path("t.npy")).unwrap();
        assert_eq!(
            differing(
                &scratch.sweep("--op exp --format f16 --on cuda --arch compute_80 --against t.npy --nan bits", 0)
            ),
            [0]
        );
        scratch.run("eval --op exp --format f16 0x1f79 --on cuda-packed").exits(0).prints("got 0x3c07");
        scratch.run("doctor").exits(0).prints("CPU and GPU sweeps can run");
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn an_output_that_a_kernel_skips_fails() {
        let scratch = Scratch::new();
        scratch.write("skip.cuh", r#"__device__ __half skip(__half a, __half b) { if (__half_as_ushort(a) == 0x7e00 && __half_as_ushort(b) == 5) asm volatile("exit;"); return a + b; }"#);
        let report =
            scratch.sweep("--op add --format f16 --cuda 'skip(a, b)' --include skip.cuh --launch host,device,graph", 1);
        for sweep in &report.sweeps {
            assert_eq!((sweep.findings.tally.counts.unwritten, sweep.findings.tally.rows[0].input), (1, 0x7e00_0005));
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_fault_in_one_lane_or_between_lanes_is_found() {
        let scratch = Scratch::new();
        let report = scratch.sweep("--op neg --format f16 --cuda-packed '__halves2half2(__hneg(a.x), __habs(a.y))'", 1);
        let tally = &report.sweeps[0].findings.tally;
        assert!(tally.counts.failing == 0x7c01 && tally.rows.iter().all(|row| row.detail == "lane 1 only"));
        scratch.sweep("--op neg --format f16 --cuda-packed '__lowhigh2highlow(__hneg2(a))'", 1);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_kernel_that_faults_or_hangs_is_a_row_and_the_next_sweep_runs() {
        let scratch = Scratch::new();
        scratch.write("bad.cuh", "__device__ __half fault(__half a) { return *(volatile __half*)8; }\n\
            __device__ __half hang(__half a) { for (long long t = clock64(); clock64() - t < 20000000000;); return a; }");
        let report = scratch
            .sweep("--op neg --format f16 --on 'cuda:fault(a),cuda:hang(a),cuda' --include bad.cuh --timeout 3", 3);
        assert!(
            report.sweeps[0].reason().contains("ILLEGAL_ADDRESS") && report.sweeps[1].reason().contains("timed out")
        );
        assert_eq!(report.sweeps[2].status(), Status::Pass);
        scratch.run("run --op neg --on cuda --flag=--nonsense").exits(2).complains("--nonsense");
        scratch.run("run --op neg --on cuda --arch sm_100").exits(3).prints("cannot run the compiled kernel");
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_billion_differences_are_counted_exactly_and_alike_in_every_launch_mode() {
        let scratch = Scratch::new();
        scratch.library("mul.so", crate::support::TRUNCATING_MUL, &[]);
        let on_host = timeless(scratch.sweep("--op mul --format bf16 --lib mul.so:mul:batch", 1)).remove(0);
        assert!(on_host.findings.tally.counts.differing > 1_000_000_000);
        let truncating = "__ushort_as_bfloat16(__float_as_uint(float(a) * float(b)) >> 16)";
        let report =
            scratch.sweep(&format!("--op mul --format bf16 --cuda '{truncating}' --launch host,device,graph"), 1);
        assert_eq!(report.sweeps.len(), 3);
        assert!(report.sweeps.iter().all(|sweep| sweep.findings.tally == on_host.findings.tally));
    }
}
