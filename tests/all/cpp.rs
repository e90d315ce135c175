//! The `--cpp` subject, and the ops and tolerances of the user's own.

use ulpsweep::report::Status;

use crate::support::{Ran, Scratch, timeless};

const QUICK_GELU: &str = "--define 'x * sigmoid(1.702 * x)' --op quick_gelu";

#[test]
fn editing_a_header_changes_the_next_result() {
    let scratch = Scratch::new();
    let arguments = "--op exp --cpp 'mine(a)' --include my.hpp -I 'my headers' -D SCALE=1";
    scratch
        .write("my headers/my.hpp", "#include \"inner.hpp\"\ninline double mine(float x) { return SCALE * inner(x); }");
    scratch.write("my headers/inner.hpp", "inline double inner(double x) { return exp(x); }");
    let right = scratch.sweep(arguments, 0);
    assert!(right.sweeps.len() == 2 && right.sweeps.iter().all(|sweep| sweep.status() == Status::Pass));
    assert!(timeless(scratch.sweep(arguments, 0)) == timeless(right.clone()));
    scratch.write("my headers/inner.hpp", "inline double inner(double x) { return expm1(x); }");
    assert_ne!(scratch.sweep(arguments, 1).sweeps[0].code_hash, right.sweeps[0].code_hash);
}

#[test]
fn it_works_without_cudas_headers_and_as_a_reference() {
    let scratch = Scratch::new();
    let arguments = "run --op sqrt --format f16,bf16,e4m3,e5m2 --cpp 'sqrtf(a)' --ulp 0";
    let output = scratch.command(arguments).env("CUDA_HOME", scratch.path("")).output().unwrap();
    crate::support::Ran::from(output).exits(0).prints("4 pass");
    let report = scratch.sweep("--op exp --format f16 --on cpu --against 'cpp:exp(double(float(a)))'", 0);
    assert!(report.sweeps[0].findings.tally.rows.iter().any(|row| row.input == 0x1f79));
}

#[test]
fn a_compile_error_points_at_the_users_line() {
    let scratch = Scratch::new();
    scratch.write("my.hpp", "\ninline float f(float x) { return x + y; }\n");
    scratch.run("run --op exp --cpp 'f(a)' --include my.hpp").exits(2).complains("my.hpp:2:");
    scratch.run("run --op exp --cpp 'nope(a)'").exits(2).complains("expression:1:");
}

#[test]
fn a_formula_is_the_reference_for_an_op_of_ones_own() {
    let scratch = Scratch::new();
    let careful = "std::isinf(float(a)) && float(a) < 0 ? -0.0 : float(a) / (1 + exp(-1.702 * float(a)))";
    let report = scratch.sweep(&format!("{QUICK_GELU} --cpp '{careful}'"), 0);
    // In bf16, x / 2 is a tie for 128 tiny inputs, which f64 cannot break.
    let differing: Vec<u64> = report.sweeps.iter().map(|sweep| sweep.findings.tally.counts.differing).collect();
    assert_eq!(differing, [0, 128]);
    assert_eq!(report.sweeps[0].label.reference.to_string(), "formula:x * sigmoid(1.702 * x)");

    let ran =
        scratch.run(&format!("run {QUICK_GELU} --format f16 --cpp '{}'", careful.replace("1.702", "1.7"))).exits(1);
    let replay = ran.stdout.lines().find_map(|line| line.trim().strip_prefix("ulpsweep ")).unwrap();
    scratch.run(replay).exits(1).prints("quick_gelu f16");
    scratch.run("eval --define '-x^2' --format f16 3").exits(0).prints("want 0xc880");
    scratch.run("run --define 'sigmod(x)' --cpp a").exits(2).complains("did you mean `sigmoid`");
    scratch.run("run --define x --on cpu").exits(2).complains("your own subject");
}

#[test]
fn inputs_that_a_formula_cannot_decide_keep_a_sweep_from_passing() {
    let scratch = Scratch::new();
    let arguments = "--define 'x - floor(x)' --format f16 --cpp 'float(a) - floorf(a)'";
    let sweep = scratch.sweep(&format!("{arguments} --range 1.."), 3).sweeps.remove(0);
    assert_eq!((sweep.status(), sweep.findings.tally.counts.inputs), (Status::Inconclusive, 0x4000));
    assert!(sweep.reason().contains("1 input(s), such as 0x7c00"), "{}", sweep.reason());
    scratch.sweep(&format!("{arguments} --range 1..65504"), 0);
    scratch.run("eval --define 'x - floor(x)' --format f16 inf").exits(3).complains("cannot decide");
}

#[test]
fn a_range_and_an_absolute_tolerance_hold_an_approximation_to_its_claim() {
    let scratch = Scratch::new();
    let sine = "--op sin --format f16 --cpp 'float(a) - powf(a, 3) / 6 + 1e-3'";
    scratch.sweep(&format!("{sine} --range -0.5..0.5"), 1);
    let report = scratch.sweep(&format!("{sine} --range -0.5..0.5 --atol 2e-3"), 0);
    assert_eq!(report.sweeps[0].status(), Status::Within);
    assert_eq!(report.sweeps[0].label.rule().options(), ["--atol=0.002"]);
    scratch.sweep(&format!("{sine} --range -1..1 --atol 2e-3"), 1);
    scratch.sweep(&format!("{sine} --range -0.5..0.5 --atol 5e-4"), 1);
    scratch.run(&format!("run {sine} --atol nan")).exits(2).complains("--atol must be");
}

#[test]
#[ignore = "needs NVRTC"]
fn the_host_forms_of_cudas_conversions_and_of_libcudacxx_are_swept() {
    let scratch = Scratch::new();
    scratch.sweep(
        "--op convert --format f32 --to f16 --rounding up --cpp '__float2half_ru(a)' --range 0x33000000..0x39000000",
        0,
    );
    scratch.sweep(
        "--op convert --format f16 --to e4m3 --saturate --cpp '__nv_cvt_halfraw_to_fp8(a, __NV_SATFINITE, __NV_E4M3)'",
        0,
    );
    let report = scratch.sweep("--op exp2 --format f16 --cpp 'cuda::std::exp2(a)' --include cuda/std/cmath", 0);
    assert!(report.sweeps[0].findings.tally.rows.iter().any(|row| row.input == 0x11c5));
}

#[test]
fn one_subject_can_stand_for_several_ops() {
    let report = Scratch::new().sweep("--op sin,cos --format f16 --cpp '{op}(double(float(a)))'", 0);
    let subjects: Vec<&str> = report.sweeps.iter().map(|sweep| &*sweep.label.subject).collect();
    assert_eq!(subjects, ["cpp:sin(double(float(a)))", "cpp:cos(double(float(a)))"]);
}

#[test]
fn eval_fills_in_the_op_too() {
    Scratch::new().run("eval --op cos --format f16 --cpp '{op}f(a)' 0").exits(0).prints("got 0x3c00 (1.0): match");
}

#[test]
fn a_result_of_any_type_overflows_in_fp8_as_a_float_does() {
    for expression in ["a", "(long double)float(a)", "__nv_bfloat16(float(a))", "int(float(a))"] {
        Scratch::new().sweep(&format!("--op convert --format f16 --to e4m3 --cpp '{expression}' --range 480..999"), 0);
    }
}

#[test]
fn a_formula_is_not_decided_by_overflowing_both_ways() {
    let formula = "--define '(sqrt(x + 1e40) - sqrt(1e40)) * 2e20'";
    Scratch::new().run(&format!("eval {formula} --format e4m3 3")).exits(0).prints("want 0x44 (3.0)");
}

#[test]
fn our_own_types_round_as_the_reference_does_and_after_each_operation() {
    let scratch = Scratch::new();
    for to in ["f16", "bf16", "e4m3", "e5m2"] {
        for range in
            ["0x00000000..0x000fffff", "0x33000000..0x331fffff", "0x477f0000..0x4780ffff", "0xff7f0000..0xff80ffff"]
        {
            scratch.sweep(&format!("--op convert --format f32 --to {to} --cpp a --range {range}"), 0);
        }
    }
    scratch.sweep("--op convert --format f16,bf16,e4m3,e5m2 --to f16,bf16,e4m3,e5m2,f32 --cpp 'float(a)'", 0);
    scratch.sweep("--op convert --format f64 --to f16,bf16 --cpp a --range 0x3e60000000000000..0x3e7fffffffffffff", 0);
    let cube = "--op neg --format bf16 --ulp 0 --cpp 'a * a * a' --against";
    let stepwise = scratch.sweep(&format!("{cube} 'cpp:float(T(float(a) * float(a))) * float(a)'"), 0);
    assert_eq!(stepwise.sweeps[0].status(), Status::Pass);
    scratch.sweep(&format!("{cube} 'cpp:float(a) * float(a) * float(a)'"), 1);
}

#[test]
#[ignore = "needs NVRTC"]
fn an_expression_gives_one_report_whatever_of_cuda_is_installed() {
    let scratch = Scratch::new();
    let toolkit = crate::support::backend().cuda.toolkit().unwrap();
    // PyTorch's wheels have the runtime's headers and NVRTC, but neither `crt/` nor CCCL.
    let wheels = scratch.path("wheels");
    std::fs::create_dir_all(wheels.join("include")).unwrap();
    std::os::unix::fs::symlink(toolkit.nvrtc_path.parent().unwrap(), wheels.join("lib")).unwrap();
    for header in std::fs::read_dir(&toolkit.include[0]).unwrap().flatten().filter(|entry| entry.path().is_file()) {
        std::os::unix::fs::symlink(header.path(), wheels.join("include").join(header.file_name())).unwrap();
    }
    let homes = [scratch.path("nothing"), wheels, toolkit.root.clone()];
    let run = |home, arguments: &str| {
        Ran::from(scratch.command(&format!("run {arguments}")).env("CUDA_HOME", home).output().unwrap())
    };
    for (name, subject) in
        [("cube", "--define 'x^3' --ulp 0 --cpp 'a * a * a'"), ("readme", "--op softplus --cpp 'log1pf(expf(a))'")]
    {
        let reports = [0, 1, 2].map(|which| {
            run(&homes[which], &format!("{subject} --out {name}{which}")).exits(1);
            timeless(scratch.report(&format!("{name}{which}")))
        });
        assert!(reports[0] == reports[1] && reports[0] == reports[2]);
        assert!(reports[0][0].code_hash.ends_with("+own-types"));
    }

    // Our operators are CUDA's. An expression that needs more is refused where the headers are not whole.
    let cudas = "--op neg --ulp 0 --cpp '-a * a * a / (a + a) - a' --against 'cpp:__hsub(-a * a * a / (a + a), a)'";
    run(&homes[2], cudas).exits(0).prints("2 pass");
    run(&homes[2], "--op neg --cpp '__hneg(a)' --out cudas").exits(0);
    assert!(scratch.report("cudas").sweeps[0].code_hash.contains("+cuda-1"));
    run(&homes[1], cudas).exits(2).complains("crt/host_defines.h");
    run(&homes[0], cudas).exits(2).complains("If it needs CUDA's own headers");
}
