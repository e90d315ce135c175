//! Block quantisers that are launchers. `tests/python/test_quantisers.py` has the rest of the quantise module's tests.

mod gpu {
    use ulpsweep::report::{Report, Status};

    use crate::support::{Scratch, repository};

    const MX: &str = "op = 'mx_floor'\nto = 'e4m3'";

    /// Runs statements that use `quantisers.cu`, each with the further keys of its entry. As a suite, their builds go side
    /// by side.
    #[track_caller]
    fn launch(scratch: &Scratch, entries: &[(&str, &str)], code: i32) -> Report {
        std::fs::copy(repository("tests/cases/subjects/quantisers.cu"), scratch.path("q.cu")).unwrap();
        let entry = |(statement, keys): &(&str, &str)| {
            format!("[[sweep]]\nmodule = 'quantise'\ninclude = 'q.cu'\ncuda_launch = '{statement}'\n{keys}\n")
        };
        scratch.write("suite.toml", entries.iter().map(entry).collect::<String>());
        scratch.sweep("--suite suite.toml", code)
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn sound_launchers_pass_on_every_pair() {
        let entries =
            [("mx<sound>(a, scales, out, n, stream)", MX), ("nvfp4(a, scales, packed, n, stream)", "op = 'nvfp4'")];
        let report = launch(&Scratch::new(), &entries, 0);
        assert!(report.sweeps.iter().all(|sweep| sweep.status() == Status::Pass));
        let inputs = report.sweeps.iter().map(|sweep| sweep.findings.tally.counts.inputs);
        assert_eq!(Vec::from_iter(inputs), [65_536, 2_147_549_184].repeat(4));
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
        let [ordinary, zeros] = ["1..3", "0"].map(|range| format!("{MX}\nformat = 'bf16'\nrange = 'a={range}'"));
        let entries = [
            ("mx<changes_input>(a, scales, out, n, stream)", &*ordinary),
            ("mx<skips_zero_sums>(a, scales, out, n, stream)", &*ordinary),
            ("mx<skips_zeros>(a, scales, out, n, stream)", &*zeros),
            ("mx<sound>(a, scales, out, n, stream)", &*zeros),
        ];
        let report = launch(&Scratch::new(), &entries, 1);
        let [changed, _, cancelled, _, skipped, _, sound, _] = &report.sweeps[..] else {
            panic!("two sweeps for each")
        };
        assert_eq!(changed.diagnosis, "changes its input");
        assert!(cancelled.diagnosis.contains("a block whose sum is zero"), "{}", cancelled.diagnosis);
        assert_eq!(skipped.findings.tally.counts.unwritten, 1);
        assert_eq!(sound.status(), Status::Pass);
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
