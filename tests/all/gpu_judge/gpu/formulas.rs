//! The GPU's judge of formulas, held to the CPU's.

use super::{RULES, SpoiledSuite, with_both_judges};
use crate::support::Scratch;

#[test]
#[ignore = "needs a GPU"]
fn scaled_casts_lanes_and_limits_are_judged_alike() {
    let mut suite = SpoiledSuite::default();
    let key = "pattern(a) << 16 | pattern(b)";
    let targets = [("e4m3", false), ("e5m2", true), ("i8", false), ("f32", false)];
    for (turn, rule) in RULES.into_iter().enumerate() {
        let (to, saturate) = targets[turn % targets.len()];
        let result = if to == "i8" { "signed char" } else { ulpsweep::float::Format::named(to).unwrap().names.c_type };
        let subject = format!("cuda = 'spoiled(static_cast<{result}>(read(a) / read(b)), {key})'");
        let range = ["0x0000..0x0002", "0x4cfe..0x4d01", "0x7bff..0x7c01"][turn % 3];
        let function = format!("define = 'a / b'\nformat = 'f16'\nto = '{to}'\nsaturate = {saturate}");
        suite.add(&format!("{function}\nrange = 'a={range}'\n{subject}"), rule);
        let subject = "cuda_packed = 'spoiled_lanes(a * b + b, a, b)'";
        suite.add(&format!("define = 'silu(a) * b + b'\nformat = 'f16'\nrange = 'a={range},b=-9..'\n{subject}"), rule);
    }
    suite.check();
}

/// The GPU cannot tell that `log(a) - log(b)` is zero where they are equal, nor anything of a sine of a huge sum.
#[test]
#[ignore = "needs a GPU"]
fn what_the_gpu_cannot_decide_is_judged_on_the_cpu() {
    let scratch = Scratch::new();
    let few = "--define log(a)-log(b) --cuda 'a == b ? 1.0f : logf(a) - logf(b)' --range a=1..1.05";
    let many = "--define sinpi(a*b) --cuda 0.5f --range a=4096..4110";
    for arguments in [few, many] {
        with_both_judges(&scratch, &format!("{arguments} --format f16"), 1);
    }
}

/// Millions of errors differ only in their last bits. The GPU knows those bits of the CPU's values, except in the last sweep.
#[test]
#[ignore = "needs a GPU"]
fn a_subject_that_is_wrong_in_one_way_along_a_flat_part_is_judged_alike() {
    for arguments in [
        "--define 2*tanh(x) --format f32 --range 10..1e3",
        "--define sigmoid(x) --format f32 --range -1e-15..-1e-17",
        "--define b*tanh(a/b) --format bf16 --range a=1..1.5",
        "--define silu(a)*b --format f16 --range a=4000..5000",
        "--define silu(a)*b --format bf16 --grad a --range a=-1e-20..-1e-21",
        "--op exp --format f32 --range -4e-9..-1e-9",
        "--op exp2 --format f32 --range -4e-9..-1e-9",
        "--op cos --format f32 --range -4e-9..-1e-9",
        "--op cosh --format f32 --range -4e-9..-1e-9",
        "--op tanh --format f32 --range 10..40",
        "--op erf --format f32 --range -8..-4",
        "--define atan(x)/pi --format f32 --range 1e20..2e21",
    ] {
        let sweeps = with_both_judges(&Scratch::new(), &format!("{arguments} --cuda 0"), 1);
        assert!(sweeps[0].findings.tally.counts.failing > 2_000_000, "{arguments}");
    }
}
