//! `--atomic`, on the hand-made atomics of `tests/cases/subjects/atomics.cuh`.

use ulpsweep::plan::{Planned, Request};
use ulpsweep::report::{Status, SweepResult};

use crate::support::{Scratch, arguments, backend, cuda_builds, repository};

const ATOMICS: &str = "tests/cases/subjects/atomics.cuh";

fn plan(words: &str) -> Vec<Planned> {
    Request::single(arguments(&format!("--module atomics {words}"))).plan().unwrap()
}

#[test]
fn an_op_gets_both_checks_whatever_the_range_and_its_values_can_be_asked_for_alone() {
    let names = |words: &str| -> Vec<String> {
        let sweeps = plan(&format!("--atomic f(p,b) --format bf16 {words}"));
        sweeps.iter().map(|planned| planned.sweep.label().sweep.replace("/atomic:f(p,b)", "")).collect()
    };
    assert_eq!(names("--op max"), ["atomics/max/bf16/values", "atomics/max/bf16/contention"]);
    assert_eq!(names("--op add --range finite"), ["atomics/add/bf16/values,finite", "atomics/add/bf16/contention"]);
    assert_eq!(names("--op packed_min_values"), ["atomics/packed_min_values/bf16"]);
    assert_eq!(names("--op add,add_values"), ["atomics/add_values/bf16", "atomics/add/bf16/contention"]);
}

#[test]
fn an_atomic_needs_its_module_and_one_op_in_a_half_format() {
    let scratch = Scratch::new();
    let refuses =
        |words: &str, cause: &str| scratch.run(&format!("run --atomic 'f(p, b)' {words}")).exits(2).complains(cause);
    refuses("--op add", "give --module atomics");
    for ops in ["", "--op xor", "--op add,max", "--op add,packed_add"] {
        refuses(&format!("--module atomics {ops}"), "say which one op --atomic does");
    }
    refuses("--module atomics --op add --format f32", "format `f32`");
    refuses("--module atomics --op add --waive nan", "--waive does not apply");
}

#[test]
#[ignore = "needs NVRTC"]
fn atomics_of_each_form_compile_with_every_toolkit() {
    let compile = |op: &str, expression: &str| {
        let words = format!("--op {op} --format f16 --arch sm_80 --include {ATOMICS} --atomic {expression}");
        let build = cuda_builds(&plan(&words)[1]).remove(0);
        backend().cuda.compile(&build).map(drop).map_err(|error| error.to_string())
    };
    for (op, expression) in
        [("max", "float(shy_max(p,b))"), ("packed_add", "word_add(p,b)"), ("add", "(void)swap_add(p,b)")]
    {
        compile(op, expression).unwrap_or_else(|error| panic!("{error}"));
    }
    assert!(compile("add", "__hisnan(swap_add(p,b))").unwrap_err().contains("cast it to void"));
}

mod gpu {
    use super::*;

    /// The value sweep and the contention sweep of each format.
    #[track_caller]
    fn run(expression: &str, more: &str, code: i32) -> Vec<SweepResult> {
        let scratch = Scratch::new();
        std::fs::copy(repository(ATOMICS), scratch.path("atomics.cuh")).unwrap();
        scratch.sweep(&format!("--module atomics --include atomics.cuh --atomic '{expression}' {more}"), code).sweeps
    }

    fn says(sweep: &SweepResult, text: &str) -> bool {
        sweep.findings.tally.rows.iter().any(|row| row.detail.contains(text))
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn sound_atomics_pass() {
        let narrow = "--range a=-1..-0.99";
        let cases = [
            ("swap_add(p, b)", "--op add".to_owned()),
            ("float(shy_max(p, b))", "--op max --format f16".into()),
            ("swap_minimum(p, b)", format!("--op minimum {narrow} --launch host,device,graph")),
            ("swap_max2(p, b)", format!("--op packed_max {narrow}")),
            ("(void)atomicAdd(p, b)", format!("--op packed_add {narrow}")),
            ("finite_add2(p, b)", "--op packed_add --format f16 --range a=1..2,b=-9..9 --judge gpu".into()),
        ];
        for (expression, more) in cases {
            assert!(run(expression, &more, 0).iter().all(|sweep| sweep.status() == Status::Pass), "{expression}");
        }
    }

    /// A real library's fault, at the input where it was reported: 1 + 0.46875 is 0x3de0.
    #[test]
    #[ignore = "needs a GPU"]
    fn pairs_of_halves_that_are_added_as_one_f32_word_fail() {
        let more = "--op packed_add --format f16 --range a=0x3c00,b=0x3780";
        let sweeps = run("word_add(p, b)", more, 1);
        let row = &sweeps[0].findings.tally.rows[0];
        assert_eq!((row.input, row.want), (0x3c00_3780, 0x3de0));
        assert!(sweeps.iter().all(|sweep| sweep.status() == Status::Fail));
        run("atomicAdd(p, b)", more, 0);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_max_that_swaps_on_the_order_of_integers_fails_on_negative_numbers() {
        let more = "--op max_values --format f16 --range";
        let sweeps = run("integer_max(p, b)", &format!("{more} -2..-1"), 1);
        assert_eq!(sweeps[0].findings.tally.counts.failing, 1025 * 1024);
        run("integer_max(p, b)", &format!("{more} 1..2"), 0);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn an_atomic_that_is_right_alone_and_loses_updates_fails_under_contention() {
        let cases = [
            ("hasty_add(p, b)", "add"),
            ("hasty_max(p, b)", "max"),
            ("(void)hasty_max(p, b)", "max"),
            ("half_atomic_add2(p, b)", "packed_add"),
            ("stale_add(p, b)", "add"),
        ];
        for (expression, op) in cases {
            let sweeps = run(expression, &format!("--op {op} --format f16 --range 1..2"), 1);
            assert_eq!(sweeps[0].status(), Status::Pass, "{expression}");
            for space in ["global", "shared"] {
                let text = format!("whole chip, {space} memory, device scope, relaxed: cells with a wrong final value");
                assert!(says(&sweeps[1], &text) && !says(&sweeps[1], "1x1"), "{expression} in {space} memory");
            }
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_damaged_neighbour_and_a_wrong_old_value_are_named() {
        // The neighbour of 0x25c3 is -0.
        let more = "--op add --format f16 --range a=0x25c2..0x25c4,b=1";
        let sweeps = run("padded_add(p, b)", more, 1);
        assert!(sweeps[0].findings.tally.counts.failing == 1 && says(&sweeps[0], "the neighbouring half-word changed"));
        let sweeps = run("atomicAdd(p, b) + b", more, 1);
        assert!(says(&sweeps[0], "the returned old value is wrong") && says(&sweeps[1], "fit no serial order"));
    }
}
