//! The GPU's judge of conversions to fp4, fp6, e8m0 and AMD's fp8, and CUDA's own conversions of those formats.

use ulpsweep::float::row;
use ulpsweep::report::{JudgedOn, Status};

use super::{RULES, SpoiledSuite, with_both_judges};
use crate::support::Scratch;

/// Each range is of f32, and holds an edge of its format or a case that is left open.
const CONVERSIONS: [(&str, &str); 12] = [
    ("e2m1", "0x3e700000..0x3e8fffff"),
    ("e2m1", "0x7f700000..0x7f8fffff"),
    ("e2m3", "0xff700000..0xff8fffff"),
    ("e3m2", "0xbd700000..0xbd8fffff"),
    ("e8m0", "0x00000000..0x001fffff"),
    ("e8m0", "0x7f700000..0x7f8fffff"),
    ("e8m0", "0x7ff00000..0x800fffff"),
    ("e8m0", "0xbfb00000..0xbfcfffff"),
    ("e4m3fnuz", "0xb9f00000..0xba0fffff"),
    ("e4m3fnuz", "0xbb300000..0xbb4fffff"),
    ("e5m2fnuz", "0xc7600000..0xc77fffff"),
    ("e5m2fnuz", "0x80000000..0x801fffff"),
];

#[test]
#[ignore = "needs a GPU"]
fn seeded_faults_and_open_answers_are_judged_alike() {
    let mut suite = SpoiledSuite::default();
    for (turn, (to, range)) in CONVERSIONS.into_iter().enumerate() {
        // Every byte turns up among the faults, and so does each open answer and each stray bit.
        let subject = format!("cuda = 'spoiled({}(a), pattern(a))'", row(to).names.c_type);
        for rule in RULES.iter().cycle().skip(turn).step_by(2).take(3) {
            suite.add(&format!("op = 'convert'\nformat = 'f32'\nto = '{to}'\nrange = '{range}'\n{subject}"), rule);
        }
    }
    assert!(suite.check().iter().any(|sweep| sweep.findings.tally.counts.value > 0));
}

#[test]
#[ignore = "needs a GPU"]
fn the_other_documented_answers_pass_on_every_f32_and_one_undocumented_one_fails() {
    let scratch = Scratch::new();
    for (to, is_open, answer) in [("e8m0", "a <= 0 || isinf(a)", "0xff"), ("e2m1", "a != a", "0x8")] {
        let right = format!("{is_open} ? (unsigned char){answer} : ulpsweep_byte_result(a, false, false).bits");
        let arguments = format!("--op convert --format f32 --to {to} --cuda");
        assert_eq!(with_both_judges(&scratch, &format!("{arguments} '{right}'"), 0)[0].status(), Status::Pass);
        for input in [0xbf80_0001u32, 0x7fc0_1234] {
            let wrong = format!("__float_as_uint(a) == {input}u ? (unsigned char)1 : ({right})");
            let findings = scratch.sweep(&format!("{arguments} '{wrong}'"), 1).sweeps.remove(0).findings;
            assert!(findings.judged_on == JudgedOn::Gpu && findings.tally.counts.failing == 1);
            assert_eq!(findings.tally.rows[0].input, u64::from(input));
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn amds_nan_for_an_infinity_passes_and_one_for_the_greatest_finite_value_fails() {
    let scratch = Scratch::new();
    for to in ["e4m3fnuz", "e5m2fnuz"] {
        let options = format!("--op convert --format f32 --to {to} --saturate --range 0x7f700000..0x7f8fffff");
        for (least_nan, failing) in [(0x7f80_0000u32, 0), (0x7f7f_ffff, 1)] {
            let subject = format!("__float_as_uint(a) >= {least_nan}u ? __uint_as_float(0x7fc00000u) : a");
            let sweeps = with_both_judges(&scratch, &format!("{options} --cuda '{subject}'"), failing);
            assert_eq!(sweeps[0].findings.tally.counts.failing, failing as u64);
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn cudas_conversions_pass_in_both_lanes_and_are_noted_as_software() {
    let scratch = Scratch::new();
    let on_cuda = "--op convert --on cuda,cuda-packed";
    let mut sweeps = scratch.sweep(&format!("{on_cuda} --format e2m1,e2m3,e3m2,e8m0 --to f16,bf16,f32"), 0).sweeps;
    sweeps.extend(with_both_judges(&scratch, &format!("{on_cuda} --format f32 --to e2m1,e8m0 --rounding zero"), 0));
    assert_eq!(sweeps.len(), 20);
    // No built-in subject gets the instructions unless `--arch` asks for them.
    assert!(sweeps.iter().all(|sweep| sweep.status() == Status::Pass && sweep.findings.note.contains("software")));
}

#[test]
#[ignore = "needs a GPU"]
fn swapped_lanes_of_fp4_are_caught() {
    let scratch = Scratch::new();
    for arguments in [
        "--format f16 --to e2m1 --cuda-packed '__nv_fp4x2_e2m1(__lowhigh2highlow(a))'",
        "--format e2m1 --to f16 --cuda-packed '__lowhigh2highlow(__nv_cvt_fp4x2_to_halfraw2(a.__x, __NV_E2M1))'",
    ] {
        let counts = scratch.sweep(&format!("--op convert {arguments}"), 1).sweeps[0].findings.tally.counts;
        assert!(counts.failing > counts.inputs / 2, "{arguments}");
    }
}
