//! `--rounding stochastic`, for closures and for compiled code. `tests/python/test_stochastic.py` has the Python subjects.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use half::{bf16, f16};
use ulpsweep::hash::mix;
use ulpsweep::report::Status;
use ulpsweep::{Check, Direction, Outcome, verify};

use crate::support::Scratch;

/// Two binades of f32, each fraction 256 times.
const RANGE: &str = "0x3f000000..0x3fffffff";

fn convert(range: &str) -> Check {
    Check::op("convert").rounding(Direction::Stochastic).range(range)
}

/// Adds 16 random bits below those that bf16 keeps, and truncates.
fn round(x: f32, random: u32) -> bf16 {
    bf16::from_bits(((x.to_bits() + (random & 0xffff)) >> 16) as u16)
}

/// Sweeps a kernel that is given each operand, a fresh random number and the elements that are left in its array.
fn sweep(check: Check, kernel: impl Fn(f32, u32, usize) -> bf16 + Sync) -> Outcome {
    let calls = AtomicU64::new(0);
    verify(check, |x: &[f32], out: &mut [bf16]| {
        let seed = calls.fetch_add(1, Relaxed) << 32;
        (0..x.len()).for_each(|at| out[at] = kernel(x[at], mix(seed + at as u64) as u32, x.len() - at));
    })
}

#[track_caller]
fn assert_biased(outcome: Outcome, text: &str) {
    assert!(!outcome.is_ok() && outcome.is_biased() && outcome.failing() == 0, "{outcome}");
    assert!(outcome.to_string().contains(text), "{outcome}");
}

#[test]
fn a_sound_rounding_leaves_no_differences() {
    for range in [RANGE, "0x80000000..0x800fffff", "0x7f7e0000..0x7f800000", "1.009765625"] {
        let outcome = sweep(convert(range), |x, random, _| round(x, random));
        assert!(outcome.is_ok() && outcome.differing() == 0, "{outcome}");
    }
}

#[test]
fn results_may_share_their_random_bits_in_fours() {
    let calls = AtomicU64::new(0);
    verify(convert(RANGE), |x: &[f32], out: &mut [bf16]| {
        let seed = calls.fetch_add(1, Relaxed) << 32;
        (0..x.len()).for_each(|at| out[at] = round(x[at], mix(seed + at as u64 / 4) as u32));
    })
    .assert_ok();
}

#[test]
fn each_usual_fault_is_a_bias_although_every_result_is_a_neighbour() {
    let check = || convert(RANGE);
    assert_biased(sweep(check(), |x, _, _| round(x, 0)), "always rounds toward zero");
    assert_biased(sweep(check(), |x, _, _| bf16::from_f32(x)), "it is not random");
    assert_biased(sweep(check(), |x, _, _| round(x, mix(x.to_bits().into()) as u32)), "it is not random");
    assert_biased(sweep(check(), |x, _, left| round(x, mix(left as u64) as u32)), "the same seed in every call");
    assert_biased(sweep(check(), |x, random, _| round(x, random & 0x7fff)), "discarded fraction");
    assert_biased(sweep(check(), |x, random, _| round(x, if x < 1.0 { random } else { 0 })), "from 1.000e0 to 2.000e0");
    assert_biased(sweep(check(), |x, random, left| round(x, if left > 3 { random } else { 0 })), " values in ");
}

#[test]
fn biases_at_even_and_odd_patterns_do_not_cancel() {
    // The mask is one bit short, so the last rounding breaks ties to even.
    let kernel = |x: f32, random: u32, _| bf16::from_f32(f32::from_bits((x.to_bits() + (random & 0x7fff)) & !0x7fff));
    assert_biased(sweep(convert(RANGE), kernel), " patterns");
}

#[test]
fn a_tiny_update_may_not_move_a_value_often() {
    let draws = AtomicU64::new(0);
    let update = |wrong_below: f32| {
        let check = Check::formula("a + 0.001 * b").rounding(Direction::Stochastic).range("a=1.25..1.5,b=1e-9..1");
        verify(check, |a: bf16, b: bf16| match b.to_f32() < wrong_below {
            true => bf16::from_bits(a.to_bits() - 1),
            false => round(a.to_f32() + 0.001 * b.to_f32(), mix(draws.fetch_add(1, Relaxed)) as u32),
        })
    };
    update(0.0).assert_ok();
    assert_biased(update(1e-5), "moves to a neighbour");
}

#[test]
fn a_distance_that_is_allowed_moves_the_chances() {
    let shifted = |check| sweep(check, |x, random, _| round(x + 1e-4, random));
    assert_biased(shifted(convert(RANGE).atol(1e-6).ulp(1)), "discarded fraction");
    let allowed = shifted(convert(RANGE).atol(1.1e-4));
    assert!(allowed.is_ok() && allowed.differing() == 0, "{allowed}");
}

#[test]
fn a_flush_allows_zero_and_nothing_on_the_way_to_it() {
    let flushed = |subnormal: u16| {
        let kernel = move |x: f32, random, _| if x.is_normal() { round(x, random) } else { bf16::from_bits(subnormal) };
        sweep(convert("0x00700000..0x008fffff").ftz(), kernel)
    };
    flushed(0).assert_ok();
    assert_eq!(flushed(1).failing(), 1 << 20);
}

#[test]
fn too_few_random_bits_fail_unless_they_are_declared() {
    // Half of the last random bit is added too, so the mean over all fractions is right.
    let with_six_bits = |check| sweep(check, |x, random, _| round(x, random & 0xfc00 | 0x200));
    assert_biased(with_six_bits(convert(RANGE)), "would pass with --random-bits");
    with_six_bits(convert(RANGE).random_bits(7)).assert_ok();
    assert_biased(sweep(convert(RANGE).random_bits(2), |x, _, _| bf16::from_f32(x)), "discarded fraction");
}

#[test]
fn a_result_that_is_no_neighbour_fails_at_its_input() {
    let exact = sweep(convert(RANGE), |x, random, _| {
        round(x, random).max(if x == 1.5 { bf16::from_f32(1.51) } else { bf16::ZERO })
    });
    assert_eq!((exact.failing(), exact.worst().unwrap().operands), (1, vec![1.5]));
    // The bits of a NaN that is nearly an infinity are truncated to that.
    assert!(sweep(convert("0x7f7f0000..0x7f80ffff"), |x, random, _| round(x, random)).failing() > 0);
}

#[test]
fn a_wrong_result_in_one_round_of_the_layouts_fails() {
    for wrong_call in [1500, 2500] {
        let calls = AtomicU64::new(0);
        let outcome = verify(convert("1.003..1.0031"), |x: &[f32], out: &mut [bf16]| {
            let is_wrong = x.len() == 1 && calls.fetch_add(1, Relaxed) == wrong_call;
            out.iter_mut().zip(x).for_each(|(out, &x)| *out = if is_wrong { bf16::NAN } else { round(x, 0) });
        });
        assert_eq!(outcome.failing(), 1, "{outcome}");
    }
}

#[test]
fn inputs_that_need_no_rounding_prove_nothing() {
    let outcome = sweep(convert("1.5"), |x, _, _| round(x, 0));
    assert!(!outcome.is_ok() && outcome.to_string().starts_with("inconclusive"), "{outcome}");
}

#[test]
fn a_formula_is_rounded_from_what_f32_could_give() {
    let draws = AtomicU64::new(0);
    let update = |random_bits: u32| {
        let check = Check::formula("0.9 * a + 0.1 * b").rounding(Direction::Stochastic).range("a=1..1.5,b=-100..100");
        verify(check, |a: bf16, b: bf16| {
            round(0.9 * a.to_f32() + 0.1 * b.to_f32(), mix(draws.fetch_add(1, Relaxed)) as u32 & random_bits)
        })
    };
    update(0xffff).assert_ok();
    assert_biased(update(0xfc00), "--random-bits");

    let sum = verify(Check::op("add").rounding(Direction::Stochastic).range("a=1,b=0..1"), |a: f16, b: f16| a + b);
    let scratch = Scratch::new();
    sum.save(scratch.path("report")).unwrap();
    let statuses: Vec<Status> = scratch.report("report").sweeps.iter().map(|sweep| sweep.status()).collect();
    assert_eq!(statuses, [Status::Pass, Status::Fail]);
}

/// bf16 to e4m3, for normal results. Its bytes include the one that outputs are filled with.
const TO_E4M3: &str = r"
    #include <stddef.h>
    #include <stdint.h>
    #include <stdlib.h>
    void cast(const uint16_t *a, uint8_t *out, size_t n) {
        for (size_t i = 0; i < n; i++) {
            unsigned noise = random() & MASK;
            if (i < n - UNWRITTEN) out[i] = (a[i] + noise - ((127 - 7) << 7)) >> 4;
        }
    }";

#[test]
fn two_nights_of_a_sound_library_are_alike_and_a_bias_is_a_regression() {
    let scratch = Scratch::new();
    let night = |name: &str, mask: &str, unwritten: &str, code| {
        scratch.library("cast.so", TO_E4M3, &[&format!("-DMASK={mask}"), &format!("-DUNWRITTEN={unwritten}")]);
        let options = "--op convert --format bf16 --to e4m3 --rounding stochastic --range 0.0625..0.124";
        scratch.sweep(&format!("{options} --lib ./cast.so:cast:batch --out {name}"), code)
    };
    night("first", "15", "0", 0);
    night("second", "15", "0", 0);
    assert_eq!(scratch.run("diff first second --json").exits(0).json()["sweeps"], serde_json::json!([]));

    let biased = night("biased", "14", "0", 1);
    for gate in ["changes", "failures"] {
        scratch.run(&format!("diff first biased --gate {gate}")).exits(1);
    }
    // A bias that was known may have grown, so neither gate passes it.
    night("more-biased", "6", "0", 1);
    scratch.run("diff biased more-biased --gate failures").exits(3).prints("1 biased in both runs");
    let replay = biased.sweeps[1].label.replay.strip_prefix("ulpsweep ").unwrap();
    scratch.run(replay).exits(1).prints("roundings away from zero among");
    assert!(night("lost", "15", "1", 1).sweeps[0].findings.tally.counts.unwritten > 0);
}

#[test]
fn a_tail_that_rounds_to_nearest_fails_under_the_preset() {
    let scratch = Scratch::new();
    let source = r"
        #include <stddef.h>
        #include <stdint.h>
        #include <stdlib.h>
        void cast(const uint32_t *a, uint16_t *out, size_t n) {
            for (size_t i = 0; i < n; i++) out[i] = (a[i] + (i < n - n % VECTOR ? random() & 0xffff : 0x8000)) >> 16;
        }";
    for (vector, code) in [(1, 0), (4, 1)] {
        scratch.library("cast.so", source, &[&format!("-DVECTOR={vector}")]);
        let options = "--op convert --format f32 --to bf16 --rounding stochastic --range 1..1.25 --preset ml";
        scratch.sweep(&format!("{options} --lib ./cast.so:cast:batch"), code);
    }
}

#[test]
fn shards_merge_to_the_verdict_of_a_whole_run() {
    let scratch = Scratch::new();
    let options = format!(
        "run --op convert --format f32 --to bf16 --rounding nearest,stochastic --random-bits 16 --range {RANGE} --cpp a"
    );
    for shard in 1..=2 {
        scratch.run(&format!("{options} --shard {shard}/2 --out part{shard}"));
    }
    scratch.run("merge part1 part2 --out whole").exits(1);
    let statuses: Vec<Status> = scratch.report("whole").sweeps.iter().map(|sweep| sweep.status()).collect();
    assert_eq!(statuses, [Status::Pass, Status::Pass, Status::Fail]);
    let replay = scratch.report("whole").sweeps[0].label.replay.replace("ulpsweep ", "");
    scratch.run(&format!("{replay} 1.001")).exits(0);
    scratch.run("eval --op convert --format f32 --to bf16 --rounding stochastic --cpp 'a + 0.007f' 1.001").exits(0);
    scratch.run("eval --op convert --format f32 --to bf16 --rounding stochastic --cpp 'a + 0.014f' 1.001").exits(1);
}

#[test]
fn it_is_refused_where_it_has_no_meaning() {
    let scratch = Scratch::new();
    for (options, cause) in [
        ("--op add --format bf16 --rounding stochastic", "needs your own subject"),
        ("--op add --format f32 --rounding stochastic --cpp a", "at most 16"),
        ("--op lt --format f16 --rounding stochastic --cpp a", "at most 16"),
        ("--op exp --format f16 --rounding stochastic --cpp a --grad a", "neither --against nor --grad"),
        ("--op exp --format f16 --rounding stochastic --cpp a --against cpp:a", "neither --against nor --grad"),
        ("--op exp --format f16 --rounding stochastic --cpp a --max-ulp 1", "--max-ulp"),
        ("--op exp --format f16 --rounding stochastic --cpp a --random-bits 1", "from 2 to 24"),
        ("--op exp --format f16 --cpp a --random-bits 8", "needs --rounding stochastic"),
    ] {
        scratch.run(&format!("run {options}")).exits(2).complains(cause);
    }
}
