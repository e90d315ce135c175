//! Launchers on the GPU. Each run is a suite, so that its builds go side by side.

use ulpsweep::report::{JudgedOn, Report, Status, SweepResult};
use ulpsweep::sweep::Class;

use super::{LAUNCH_GELU, case};
use crate::support::Scratch;

/// A scratch folder that has the files of `tests/cases/subjects/` that are used here.
fn scratch() -> Scratch {
    let scratch = Scratch::new();
    for name in ["shipped.cu", "standard.cu", "launchers.cu"] {
        std::fs::copy(case(name), scratch.path(name)).unwrap();
    }
    scratch
}

/// Runs statements that use `launchers.cu`. Each has the further keys of its entry, with semicolons between them.
#[track_caller]
fn launch(entries: &[(&str, &str)], more: &str, code: i32) -> Report {
    let entry = |(statement, keys): &(&str, &str)| {
        format!("[[sweep]]\ninclude = 'launchers.cu'\ncuda_launch = '{statement}'\n{}\n", keys.replace(';', "\n"))
    };
    let scratch = scratch();
    scratch.write("suite.toml", entries.iter().map(entry).collect::<String>());
    let report = scratch.sweep(&format!("--suite suite.toml {more}"), code);
    assert_eq!(report.sweeps.len(), entries.len());
    report
}

/// The classes that fail.
fn classes(sweep: &SweepResult) -> Vec<Class> {
    sweep.findings.tally.faults(sweep.label.signature).iter().map(|fault| fault.class).collect()
}

const NEG: &str = "op = 'neg'; format = 'f16'";

#[test]
#[ignore = "needs a GPU"]
fn the_shipped_file_passes_both_ways_and_a_copy_that_drops_its_tail_fails() {
    let scratch = scratch();
    let gelu = "--op gelu --format bf16 --range finite";
    let launched = format!("{gelu} --cuda-launch '{LAUNCH_GELU}'");
    scratch.sweep(&format!("{gelu} --cuda 'gelu(a)' --include shipped.cu --launch host,device,graph"), 0);
    scratch.sweep(&format!("{launched} --include shipped.cu"), 0);

    let source = std::fs::read_to_string(case("shipped.cu")).unwrap();
    scratch.write("short.cu", source.replace("i < n;", "i < n / 4 * 4;"));
    let report = scratch.sweep(&format!("{launched} --include short.cu"), 1);
    let sweep = &report.sweeps[0];
    assert_eq!(classes(sweep), [Class::Unwritten]);
    let replay = sweep.label.replay_of(&sweep.findings.tally.rows[0]);
    scratch.run(replay.strip_prefix("ulpsweep ").unwrap()).exits(1).prints("unwritten");
}

#[test]
#[ignore = "needs a GPU"]
fn the_stand_ins_for_the_standard_headers_compute_what_the_real_ones_do() {
    let both = "--cuda 'everything(a)' --against 'cuda-launch:launch_everything(out, a, n)' --include standard.cu";
    scratch().sweep(&format!("--op neg --format f16 --ulp 0 --layouts whole {both}"), 0);
}

#[test]
#[ignore = "needs a GPU"]
fn the_newest_formats_pass_both_ways_and_a_dropped_tail_of_fp4_fails() {
    let whole = "map<Convert>(stream, n, out, a)";
    let entries = [
        (whole, "op = 'convert'; format = 'f32'; to = 'e2m1'"),
        (whole, "op = 'convert'; format = 'f32'; to = 'e8m0'; rounding = 'up'; saturate = true"),
        (whole, "op = 'convert'; format = 'f32'; to = 'e4m3fnuz'; saturate = true"),
        (whole, "op = 'convert'; format = 'e3m2'; to = 'f32'"),
        ("map<Add>(stream, n, out, a, b)", "op = 'add'; format = 'e5m2fnuz'; ulp = 0; saturate = true"),
        ("map<Convert>(stream, n / 2 * 2, out, a)", "op = 'convert'; format = 'bf16'; to = 'e2m1'"),
    ];
    let report = launch(&entries, "", 1);
    let (short, sound) = report.sweeps.split_last().unwrap();
    assert!(sound.iter().all(|sweep| sweep.status() == Status::Pass));
    assert_eq!(classes(short), [Class::Unwritten]);
}

#[test]
#[ignore = "needs a GPU"]
fn every_arity_and_width_passes() {
    let entries = [
        ("map<Add>(stream, n, out, a, b)", "op = 'add'; format = 'bf16'; ulp = 0"),
        ("map<Less>(stream, n, out, a, b)", "op = 'lt'; format = 'f16'"),
        ("map<Fma>(stream, n, out, a, b, c)", "op = 'fma'; format = 'f16'; ulp = 0"),
        ("map<Convert>(stream, n, out, a)", "op = 'convert'; format = 'f32'; to = 'e4m3'; saturate = true"),
        ("map<Convert>(stream, n, out, a)", "op = 'convert'; format = 'f64'; to = 'f16'"),
        ("map<FiniteAdd>(stream, n, out, a, b)", "op = 'add'; format = 'f16'; ulp = 0; range = 'finite'"),
        ("map<Convert>(stream, n, out, a)", "op = 'convert'; format = 'e5m2'; to = 'f32'"),
        ("map<Add>(stream, n, out, a, b)", "op = 'add'; format = 'e4m3'; ulp = 0; saturate = true"),
        ("map<Exp>(stream, n, out, a)", "op = 'exp'; format = 'f32'; ulp = 2; range = '0.3..3'"),
        ("map<Add>(stream, n, out, a, b)", "op = 'add'; format = 'f32'; ulp = 0; range = 'a=1.5..1.50001,b=1..3'"),
        ("map<Fma>(stream, n, out, a, b, c)", "op = 'fma'; format = 'f32'; ulp = 0; range = 'a=1.5..1.50001,b=1..3'"),
        ("map<Negate>(0, n, out, a)", NEG),
        ("forks(stream, n, out, a, true)", "op = 'neg'; format = 'f16'; layouts = 'whole'"),
    ];
    let report = launch(&entries, "", 0);
    assert!(report.sweeps.iter().all(|sweep| sweep.status().is_judged()));
    assert!(report.sweeps[..6].iter().all(|sweep| sweep.findings.judged_on == JudgedOn::Gpu));
}

#[test]
#[ignore = "needs a GPU"]
fn writes_outside_the_output_and_results_left_unwritten_fail() {
    let whole = "op = 'neg'; format = 'f16'; layouts = 'whole'";
    let entries = [
        ("unbounded(stream, n, out, a)", NEG),
        ("spoils_operand(stream, n, out, a)", whole),
        ("map<Negate>(stream, n + 1, out - 1, a - 1)", whole),
        ("map<Negate>(stream, n - 1, out, a)", "op = 'neg'; format = 'e4m3'; layouts = 'whole'"),
        ("map<Less>(stream, n / 2 * 2, out, a, b)", "op = 'lt'; format = 'bf16'; range = 'a=1..2'"),
        ("map<Exp>(stream, n - 1, out, a)", "op = 'exp'; format = 'f32'; ulp = 2; range = '1..2'; layouts = 'whole'"),
    ];
    let report = launch(&entries, "", 1);
    let found: Vec<Vec<Class>> = report.sweeps.iter().map(classes).collect();
    assert_eq!(found, [[[Class::Overrun]; 3], [[Class::Unwritten]; 3]].concat());
    assert_eq!(report.sweeps[2].findings.tally.rows.iter().map(|row| row.input).collect::<Vec<_>>(), [0]);
    assert_eq!(report.sweeps[3].findings.tally.counts.unwritten, 1);
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_and_the_cpu_judge_a_launcher_alike_and_both_see_its_guards() {
    let keys = "op = 'add'; format = 'f16'; range = 'a=1..1.1,b=-2..3'; layouts = 'whole'";
    let entries = [
        ("map<Add>(stream, n, out, a, a)", keys),
        ("map<FiniteAdd>(stream, n, out, a, b); map<Convert>(stream, 1, out + n, a)", keys),
        ("map<FiniteAdd>(stream, n, out, a, b); map<Negate>(stream, 1, b + n / 3, b + n / 3)", keys),
    ];
    let [on_gpu, on_cpu] = ["--judge gpu", "--judge cpu"].map(|judge| launch(&entries, judge, 1));
    assert!(on_gpu.sweeps[0].findings.judged_on == JudgedOn::Gpu);
    assert!(on_gpu.sweeps[0].findings.tally == on_cpu.sweeps[0].findings.tally);
    for sweep in on_gpu.sweeps[1..].iter().chain(&on_cpu.sweeps[1..]) {
        assert_eq!(classes(sweep), [Class::Overrun], "{}", sweep.label.sweep);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_launch_that_fails_or_leaves_its_stream_is_an_error_that_names_the_cause() {
    let causes = [
        ("ignores_stream(stream, n, out, a)", "without waiting for the earlier work on `stream`"),
        ("forks(stream, n, out, a, false)", "after `stream` had gone on"),
        ("assumes_alignment(stream, n, out, a)", "`whole+1` (--layouts chooses them): CUDA_ERROR_MISALIGNED_ADDRESS"),
        ("too_wide(stream, n, out, a)", "cudaErrorInvalid"),
        ("throws(stream, n, out, a)", "n must be a multiple of 8"),
    ];
    let report = launch(&causes.map(|(statement, _)| (statement, NEG)), "", 3);
    for (sweep, (_, cause)) in report.sweeps.iter().zip(causes) {
        assert!(sweep.reason().contains(cause), "{}: {}", sweep.label.sweep, sweep.reason());
    }
}

#[test]
#[ignore = "needs a GPU"]
fn fast_math_reaches_nvcc() {
    let exp = "--op exp --format f32 --range 64..80 --ulp 2 --cuda-launch 'map<Exp>(stream, n, out, a)'";
    let report = scratch().sweep(&format!("{exp} --include launchers.cu --flag=--use_fast_math --arch compute_80"), 1);
    assert_eq!(classes(&report.sweeps[0]), [Class::Ulp]);
}
