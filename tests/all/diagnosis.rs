//! Each explanation gets a subject with that fault, and noise gets none.

use ulpsweep::float::{BF16, F16};
use ulpsweep::hash::mix;
use ulpsweep::modules::numeric::{diagnose, label};
use ulpsweep::reference::Function;
use ulpsweep::report::Reference;
use ulpsweep::sweep::{Domain, Rule};

use crate::engine::{planted, sweep};
use crate::support::{Scratch, TRUNCATING_MUL, exact_table};

const HELPERS: &str = "
    inline unsigned bits(float x) { unsigned u; memcpy(&u, &x, 4); return u; }
    inline unsigned short nearest(float x) { return x != x ? 0x7fff : (bits(x) + 0x7fff + (bits(x) >> 16 & 1)) >> 16; }
    inline unsigned short truncated(float x) { return x != x ? 0x7fff : bits(x) >> 16; }
    inline float masked(float x) { unsigned u = bits(x) & ~0x1fffu; memcpy(&x, &u, 4); return x; }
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

#[track_caller]
fn assert_diagnosed(arguments: &str, expression: &str, want: &str) {
    let diagnosis = of_expression(arguments, expression);
    assert!(diagnosis.starts_with(&format!("{want} (explains ")), "{arguments}, {expression}: {diagnosis}");
}

#[test]
fn each_fault_in_rounding_is_named() {
    let to_bf16 = "--op convert --format f32 --to bf16 --range";
    let to_fp8 = "--op convert --format f32 --to e4m3 --range 1..1.25";
    let cases = [
        (&*format!("{to_bf16} 0x7f700000..0x80100000"), "truncated(a)", "rounds toward zero"),
        (&format!("{to_bf16} 1..1.25"), "(unsigned short)((bits(a) + 0xffff) >> 16)", "rounds up"),
        (&format!("{to_bf16} -1.25..-1"), "(unsigned short)((bits(a) + 0xffff) >> 16)", "rounds down"),
        (&format!("{to_bf16} 1..1.25"), "(unsigned short)((bits(a) + 0x8000) >> 16)", "rounds ties away from zero"),
        (&format!("{to_bf16} 1..1.25 --rounding zero"), "nearest(a)", "rounds to nearest"),
        ("--op convert --format f16 --to i16 --range -0.9..0.9", "short(float(a))", "rounds toward zero"),
        (to_fp8, "float(__half(a))", "rounds twice, through f16"),
        (to_fp8, "float(__nv_bfloat16(a))", "rounds twice, through bf16"),
        ("--op convert --format f64 --to f16 --range 1..1.25", "float(a)", "rounds twice, through f32"),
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
        assert_diagnosed(arguments, expression, want);
    }
}

#[test]
fn a_wrong_rounding_is_named_when_the_subject_computes_in_f32() {
    assert_diagnosed("--op exp --format bf16", "truncated(expf(a))", "rounds toward zero");
    assert_diagnosed("--op tanh --format bf16", "truncated(tanhf(a))", "rounds toward zero");
    assert_diagnosed(
        "--op cosh --format bf16 --range -100..100",
        "(unsigned short)((bits(coshf(a)) + 0xffff) >> 16)",
        "rounds up",
    );
    // Masking the mantissa leaves an overflow infinite, where IEEE's truncation gives the greatest finite value.
    assert_diagnosed("--op exp --format f16", "masked(expf(a))", "rounds toward zero");

    let twin = Scratch::new().sweep("--op exp --format bf16 --cpp 'expf(a)' --ulp 0", 0);
    assert_eq!(twin.sweeps[0].diagnosis, "");
}

/// A quarter of these products overflow f32, and so are infinite before they are truncated.
#[test]
fn a_truncating_mul_is_named_where_products_overflow() {
    let scratch = Scratch::new();
    scratch.library("mul.so", TRUNCATING_MUL, &[]);
    let report = scratch.sweep("--op mul --format bf16 --lib mul.so:mul:batch --range a=0x5f00..0x5f7f --ulp 0", 1);
    let diagnosis = &report.sweeps[0].diagnosis;
    assert!(diagnosis.starts_with("rounds toward zero"), "{diagnosis}");
}

#[test]
fn an_overflow_or_underflow_in_f32_is_not_taken_for_rounding_through_f16() {
    let naive = "sqrtf(float(a) * float(a) + float(b) * float(b))";
    for range in ["a=0x6900..0x690f", "a=0x1000..0x100f,b=0x0000..0x1000"] {
        let arguments = format!("--op hypot --format bf16 --range {range}");
        assert_eq!(of_expression(&arguments, naive), "", "{range}");
        Scratch::new().sweep(&format!("{arguments} --cpp 'hypotf(a, b)'"), 0);
    }
}

/// In the first range the worst rows are all zeros, and only the tiles show the other differences.
#[test]
fn a_detour_through_f16_is_named_though_its_rounded_results_are_cut() {
    for range in ["2.8e-8..7e-8", "6e4..7e4"] {
        let arguments = format!("--op convert --format f32 --to bf16 --range {range}");
        assert_diagnosed(&arguments, "float(__half(a))", "rounds twice, through f16");
    }
}

#[test]
fn it_says_how_many_inputs_it_tested_and_explains() {
    let diagnosis = of_expression("--op rint --format f16", "float(a) == 5.25f ? 7.0f : rintf(a) + 0.0f");
    assert_eq!(diagnosis, "loses the sign of zero (explains 14,337 of the 14,338 differing inputs tested)");
}

#[test]
fn a_fault_in_one_lane_is_named_and_one_in_both_is_not() {
    let function = Function::named("exp", "f16").unwrap();
    let domain = Domain::new(function, None).unwrap();
    let label = label(function, &Default::default(), &domain, None, Rule::default(), Reference::Exact);
    let diagnosed = |errors: [u16; 2]| {
        let subject =
            planted("exp", 2, |input, lane, right| Some(right ^ if input % 97 == 0 { errors[lane] } else { 0 }));
        diagnose(&label, &sweep(subject.function, None, &subject, None).unwrap())
    };
    assert!(diagnosed([0, 2]).starts_with("wrong in lane 1 only"));
    assert!(diagnosed([2, 0]).starts_with("wrong in lane 0 only"));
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
    assert_eq!(of_expression("--op convert --format f32 --to bf16 --range 1..1.25", noisy), "");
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
    // The root of 4 is exact, and that of 2 leaves the formula undecided.
    for (square, is_diagnosed) in [(4, true), (2, false)] {
        let formula = format!("where(x == {square}, sqrt(x)^2 - x, x > 100)");
        let report = Scratch::new().sweep(&format!("--define '{formula}' --format f16 --range 0..1000 --cpp 0.f"), 1);
        assert_eq!(report.sweeps[0].diagnosis.starts_with("wrong only where"), is_diagnosed);
    }
}
