//! Each explanation gets a subject with that fault, and noise gets none.

use ulpsweep::diagnosis::diagnose;
use ulpsweep::float::{BF16, F16};
use ulpsweep::hash::mix;
use ulpsweep::plan::Label;

use crate::engine::{planted, sweep};
use crate::support::{Scratch, exact_table};

const HELPERS: &str = "
    inline unsigned bits(float x) { unsigned u; memcpy(&u, &x, 4); return u; }
    inline unsigned short nearest(float x) { return x != x ? 0x7fff : (bits(x) + 0x7fff + (bits(x) >> 16 & 1)) >> 16; }
    inline float flushed(float x, float least) { return fabsf(x) < least ? copysignf(0, x) : x; }";

fn of_expression(arguments: &str, expression: &str) -> String {
    let scratch = Scratch::new();
    scratch.write("helpers.h", HELPERS);
    let ran =
        scratch.run(&format!("run {arguments} --cpp '{expression}' --include helpers.h --ulp 0 --out r")).exits(1);
    let diagnosis = scratch.report("r").sweeps.remove(0).diagnosis;
    ran.prints(&diagnosis);
    diagnosis
}

#[test]
fn each_fault_in_rounding_is_named() {
    let (to_bf16, to_fp8) =
        ("--op convert --format f32 --to bf16 --range", "--op convert --format f32 --to e4m3 --range 1..4");
    let cases = [
        (
            &*format!("{to_bf16} 0x7f000000..0x81000000"),
            "(unsigned short)(a != a ? 0x7fff : bits(a) >> 16)",
            "rounds toward zero",
        ),
        (&format!("{to_bf16} 1..4"), "(unsigned short)((bits(a) + 0xffff) >> 16)", "rounds up"),
        (&format!("{to_bf16} -4..-1"), "(unsigned short)((bits(a) + 0xffff) >> 16)", "rounds down"),
        (&format!("{to_bf16} 1..4"), "(unsigned short)((bits(a) + 0x8000) >> 16)", "rounds ties away from zero"),
        (&format!("{to_bf16} 1..4 --rounding zero"), "nearest(a)", "rounds to nearest"),
        (to_fp8, "float(__half(a))", "rounds twice, through f16"),
        (to_fp8, "float(__nv_bfloat16(a))", "rounds twice, through bf16"),
        ("--op convert --format f64 --to f16 --range 1..4", "float(a)", "rounds twice, through f32"),
        ("--op log --format bf16", "log(double(flushed(a, 0x1p-126f)))", "flushes subnormal inputs"),
        ("--op exp --format f16", "flushed(exp(double(float(a))), 0x1p-14f)", "flushes subnormal outputs"),
        ("--op convert --format f16 --to e4m3", "__nv_fp8_e4m3(float(a))", "saturates"),
        (
            "--op convert --format f16 --to e5m2 --saturate",
            "__nv_cvt_double_to_fp8(float(a), __NV_NOSAT, __NV_E5M2)",
            "does not saturate",
        ),
        ("--op neg --format f16", "0.0f - float(a)", "loses the sign of zero"),
        (
            "--op sin --format f16",
            "fabsf(a) < 100 || !std::isfinite(float(a)) ? sin(double(float(a))) : 0",
            "wrong only where |a| is at least 0x5640 (100.0)",
        ),
    ];
    for (arguments, expression, want) in cases {
        let diagnosis = of_expression(arguments, expression);
        assert!(diagnosis.starts_with(&format!("{want} (explains ")), "{expression}: {diagnosis}");
    }
}

#[test]
fn it_says_how_many_inputs_it_tested_and_explains() {
    let diagnosis = of_expression("--op rint --format f16", "float(a) == 5.25f ? 7.0f : rintf(a) + 0.0f");
    assert_eq!(diagnosis, "loses the sign of zero (explains 14,337 of the 14,338 differing inputs tested)");
}

#[test]
fn a_fault_in_one_lane_is_named_and_one_in_both_is_not() {
    let text = |text: &str| text.to_owned();
    let (op, format, rounding) = (text("exp"), text("f16"), text("nearest"));
    let label =
        Label { module: text("numeric"), op, result_format: format.clone(), format, rounding, ..Label::default() };
    let diagnosed = |errors: [u16; 2]| {
        let subject =
            planted("exp", 2, |input, lane, right| Some(right ^ if input % 97 == 0 { errors[lane] } else { 0 }));
        diagnose(&label, &sweep(subject.function, None, &subject, None).unwrap())
    };
    assert!(
        diagnosed([0, 2]).starts_with("wrong in lane 1 only") && diagnosed([2, 0]).starts_with("wrong in lane 0 only")
    );
    assert_eq!(diagnosed([1, 8]), "");
}

#[test]
fn noise_and_lone_faults_get_no_diagnosis() {
    let scratch = Scratch::new();
    for (op, format) in [("exp", F16), ("sin", BF16), ("sqrt", F16), ("tanh", BF16)] {
        for (seed, one_in) in (0..).zip([2, 50, 3000, 20_000, 30_000, 40_000]) {
            let mut table = exact_table(op, format.name);
            for (bits, random) in table.iter_mut().zip((seed << 16..).map(mix)).filter(|pair| pair.1 % one_in == 0) {
                *bits = if random >> 63 == 0 { bits.wrapping_add(1) } else { bits.wrapping_sub(1) };
            }
            table[0x3c01] += 1;
            scratch.write_table("t", &table);
            let ran = scratch.run(&format!("run --json --op {op} --format {} --table t --ulp 0", format.name)).exits(1);
            assert_eq!(ran.json()["sweeps"][0]["diagnosis"], "", "{op}, one in {one_in}");
        }
    }
    let noisy = "(unsigned short)(nearest(a) ^ (bits(a) * 2654435761u >> 31))";
    assert_eq!(of_expression("--op convert --format f32 --to bf16 --range 1..4", noisy), "");
}

/// Most of its faults are tiny results that came out as zero, as they would through f16.
#[test]
fn an_approximation_with_an_absolute_error_is_not_taken_for_double_rounding() {
    let table = crate::support::repository("tests/cases/torch-cpu-erf-bf16.npy");
    let report = Scratch::new().sweep(&format!("--op erf --format bf16 --table '{}'", table.display()), 1);
    assert_eq!(report.sweeps[0].diagnosis, "");
}

#[test]
fn a_subject_is_not_blamed_for_its_references_fault() {
    let arguments = "--op rint --format f16 --cpp 'rintf(a)' --against 'cpp:rintf(a) + 0.0f'";
    assert_eq!(Scratch::new().sweep(arguments, 1).sweeps[0].diagnosis, "");
}

#[test]
fn inputs_that_were_not_judged_are_not_called_right() {
    let arguments = "--define 'lgamma(x + 1)' --format bf16 --cpp 'lgammaf(float(a) + 1)'";
    assert_eq!(Scratch::new().sweep(arguments, 1).sweeps[0].diagnosis, "");
}
