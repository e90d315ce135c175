//! Block quantisers that are launchers. `tests/python/test_quantisers.py` has the rest of the quantise module's tests.

use ulpsweep::backend::cuda::Version;
use ulpsweep::report::{Report, Status};

use crate::support::{Scratch, repository};
use crate::toolkits::machines::Machine;

const MX: &str = "op = 'mx_floor'\nto = 'e4m3'";

/// Writes a suite of statements that use `quantisers.cu`, each with the further keys of its entry. As a suite, their
/// builds go side by side.
fn write_suite(scratch: &Scratch, entries: &[(&str, &str)]) {
    std::fs::copy(repository("tests/cases/subjects/quantisers.cu"), scratch.path("q.cu")).unwrap();
    let entry = |(statement, keys): &(&str, &str)| {
        format!("[[sweep]]\nmodule = 'quantise'\ninclude = 'q.cu'\ncuda_launch = '{statement}'\n{keys}\n")
    };
    scratch.write("suite.toml", entries.iter().map(entry).collect::<String>());
}

fn write_faults(scratch: &Scratch, statement: fn(&str) -> String) {
    let keys = format!("{MX}\nformat = 'bf16'\nrange = 'a=0..1e-35'");
    let statements = ["changes_input", "underruns_input", "skips_zero_sums", "skips_zeros", "sound"].map(statement);
    write_suite(scratch, &statements.each_ref().map(|statement| (&**statement, &*keys)));
}

/// The report is of the suite of [`write_faults`].
fn assert_faults_are_caught(report: &Report) {
    let [changed, _, underran, _, cancelled, _, skipped, _, sound @ ..] = &report.sweeps[..] else {
        panic!("there are two sweeps for each")
    };
    assert_eq!(changed.diagnosis, "changes its input");
    assert_eq!(underran.findings.tally.rows[0].detail, "the array `a`");
    assert!(cancelled.diagnosis.contains("a block whose sum is zero"), "{}", cancelled.diagnosis);
    assert_eq!(skipped.findings.tally.counts.unwritten, 2);
    assert_eq!(Vec::from_iter(sound.iter().map(|sweep| sweep.status())), [Status::Pass; 2]);
}

/// An entry's statement and keys for an absmax quantiser. `function` is one of those in `quantisers.cu`.
fn absmax(function: &str, fault: &str, keys: &str) -> [String; 2] {
    let statement = format!("{function}<{fault}>(a, scales, out, n, ULPSWEEP_BLOCK_LEN, least, stream)");
    [statement, format!("op = 'absmax'\nparam = 'least=1e-4'\n{keys}")]
}

fn borrowed(entries: &[[String; 2]]) -> Vec<(&str, &str)> {
    entries.iter().map(|[statement, keys]| (&**statement, &**keys)).collect()
}

fn passes(sweep: &ulpsweep::report::SweepResult) -> bool {
    matches!(sweep.status(), Status::Pass | Status::Within)
}

/// A machine whose mock driver keeps its memory on the host.
pub fn mock_machine() -> Machine {
    Machine::with_driver_flags(Version::new(13, 0), 90, &["-DHOST_MEMORY"]).with_real_toolkit()
}

/// Runs the suite that has been written, which must fail.
fn run_on_mock(machine: &Machine) -> Report {
    // CUDA's runtime cannot start on the mock, and would report that after each call.
    let source = std::fs::read_to_string(machine.0.path("q.cu")).unwrap();
    machine.0.write("q.cu", source + "#define cudaGetLastError() cudaSuccess\n");
    machine.run("run --suite suite.toml --out out").exits(1);
    machine.report()
}

#[test]
#[ignore = "needs NVRTC"]
fn a_launchers_faults_are_caught_in_a_mock_drivers_memory() {
    let machine = mock_machine();
    write_faults(&machine.0, |fault| format!("mx_on_host<{fault}>(a, scales, out, n)"));
    assert_faults_are_caught(&run_on_mock(&machine));
}

#[test]
#[ignore = "needs NVRTC"]
fn a_launcher_writes_f32_scales_for_whole_rows_in_a_mock_drivers_memory() {
    let machine = mock_machine();
    let keys = "to = 'i8'\nblock = 'row'\nshape = 300\nformat = 'bf16'\nrange = 'a=1..1.1'";
    // The host cannot keep to a stream, so the statement names none.
    let entry = |fault| absmax("absmax_on_host", fault, keys).map(|text| text.replace("stream", "0"));
    write_suite(&machine.0, &borrowed(&["misses_last", "sound"].map(entry)));
    let report = run_on_mock(&machine);
    assert!(report.sweeps[0].diagnosis.contains("last element"), "{}", report.sweeps[0].diagnosis);
    assert!(report.sweeps[1..].iter().all(passes));
}

mod gpu {
    use super::*;

    #[track_caller]
    fn launch(scratch: &Scratch, entries: &[(&str, &str)], code: i32) -> Report {
        write_suite(scratch, entries);
        scratch.sweep("--suite suite.toml", code)
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn sound_launchers_pass_on_every_pair() {
        let entries =
            [("mx<sound>(a, scales, out, n, stream)", MX), ("nvfp4(a, scales, packed, n, stream)", "op = 'nvfp4'")];
        let report = launch(&Scratch::new(), &entries, 0);
        assert!(report.sweeps.iter().all(|sweep| sweep.status() == Status::Pass));
        let inputs = report.sweeps.iter().map(|sweep| sweep.findings.tally.counts.settled());
        assert_eq!(Vec::from_iter(inputs), [65_536, 2_147_549_184].repeat(4));
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn sound_absmax_launchers_pass_on_every_pair_for_groups_and_for_rows() {
        let entries = ["to = 'e4m3'", "to = 'i8'\nblock = 'row'"].map(|keys| absmax("absmax", "sound", keys));
        let report = launch(&Scratch::new(), &borrowed(&entries), 0);
        assert!(report.sweeps.iter().all(passes));
        let inputs = report.sweeps.iter().map(|sweep| sweep.findings.tally.counts.settled());
        assert_eq!(Vec::from_iter(inputs), [65_536, 2_147_549_184].repeat(4));
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn an_absmax_launchers_missed_element_and_unwritten_scale_are_caught() {
        let keys = |range| format!("to = 'e4m3'\nformat = 'bf16'\nrange = '{range}'");
        let entries = [("misses_last", "a=1..3"), ("skips_zeros", "a=0")];
        let entries = entries.map(|(fault, range)| absmax("absmax", fault, &keys(range)));
        let report = launch(&Scratch::new(), &borrowed(&entries), 1);
        let [missed, _, skipped, _] = &report.sweeps[..] else { panic!("there are two sweeps for each") };
        assert!(missed.diagnosis.contains("last element"), "{}", missed.diagnosis);
        assert_eq!(skipped.findings.tally.counts.unwritten, 2);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_missed_element_a_dropped_tail_and_an_overrun_are_caught() {
        let scratch = Scratch::new();
        let keys = format!("{MX}\nformat = 'bf16'\nrange = 'a=1..3'");
        let statements =
            ["misses_last", "drops_tail", "overruns"].map(|fault| format!("mx<{fault}>(a, scales, out, n, stream)"));
        let report = launch(&scratch, &statements.each_ref().map(|statement| (&**statement, &*keys)), 1);
        let [missed, _, dropped, _, overran, _] = &report.sweeps[..] else { panic!("there are two sweeps for each") };
        assert!(missed.diagnosis.contains("last element"), "{}", missed.diagnosis);
        assert_eq!(dropped.status(), Status::Fail);
        let tally = &overran.findings.tally;
        assert!(tally.counts.overrun > 0 && tally.counts.overrun == tally.counts.differing);
        assert_eq!(tally.rows[0].detail, "the array `scales`");
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_changed_input_a_skipped_block_of_zeros_and_a_sum_of_zero_are_caught() {
        let scratch = Scratch::new();
        write_faults(&scratch, |fault| format!("mx<{fault}>(a, scales, out, n, stream)"));
        assert_faults_are_caught(&scratch.sweep("--suite suite.toml", 1));
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_launcher_that_leaves_its_stream_is_an_error_unless_it_names_none() {
        let keys = format!("{MX}\nformat = 'bf16'\nrange = 'a=1..300'");
        let entries =
            [("mx<ignores_stream>(a, scales, out, n, stream)", &*keys), ("mx<sound>(a, scales, out, n, 0)", &*keys)];
        let report = launch(&Scratch::new(), &entries, 3);
        let statuses = Vec::from_iter(report.sweeps.iter().map(|sweep| sweep.status()));
        assert_eq!(statuses, [Status::Error, Status::Error, Status::Pass, Status::Pass]);
        let reason = report.sweeps[0].reason();
        assert!(reason.contains("without waiting for the earlier work on `stream`"), "{reason}");
    }
}
