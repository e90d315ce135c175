//! fma: the directed set, and all 2^48 triples on the GPU.

use crate::support::{Scratch, timeless};

#[test]
fn the_directed_set_catches_an_fma_that_goes_through_f32() {
    let report =
        Scratch::new().sweep("--op fma --format f16 --on cpu --ulp 0 --range a=0x5000..0x53ff,c=0x2f00..0x2fff", 1);
    let sweep = &report.sweeps[0];
    assert!(sweep.label.is_sampled() && !report.summary().next().unwrap().measures.exhaustive);
    assert!(sweep.findings.tally.rows.iter().any(|row| row.operands[..3] == [0x520b, 0x00e9, 0x2ff6]));
    assert!(sweep.diagnosis.starts_with("rounds twice, through f32"), "{}", sweep.diagnosis);
    let whole = Scratch::new().run("eval --op fma --format f16 --on cpu 0x520b 0x00e9 0x2ff6").exits(0);
    whole.prints("want 0x3001").prints("got 0x3000");
}

#[test]
fn a_sweep_of_many_parts_gives_one_report_whole_or_in_shards() {
    let scratch = Scratch::new();
    let arguments = "--op fma --format bf16 --on cpu --range a=1.5..1.51,c=0x0001..0x0020";
    let whole = scratch.sweep(arguments, 0);
    assert!(whole.sweeps[0].label.tiles == 2 * 4096 && whole.sweeps[0].findings.tally.counts.differing > 0);
    (1..=3).for_each(|k| drop(scratch.sweep(&format!("{arguments} --shard {k}/3 --out s{k}"), 0)));
    scratch.run("merge s1 s2 s3 --out merged").exits(0);
    assert!(timeless(scratch.report("merged")) == timeless(whole));
}

mod gpu {
    use ulpsweep::report::Status;

    use crate::support::{Scratch, timeless};

    #[test]
    #[ignore = "needs a GPU"]
    fn the_filter_finds_just_what_the_cpu_finds_in_an_fma_through_f32() {
        let scratch = Scratch::new();
        let planted = "--op fma --format f16 --cuda 'fmaf(a, b, c)' --ulp 0 --range a=0x520b..0x520c";
        let [filtered, plain] =
            ["--exhaustive", ""].map(|how| scratch.sweep(&format!("{planted} {how}"), 1).sweeps.remove(0));
        let found = &filtered.findings.tally;
        let all = &plain.findings.tally;
        assert!(found.counts == all.counts && found.rows == all.rows && found.counts.inputs == 2 << 32);
        assert_eq!(filtered.label.reference.to_string(), "gpu-filter+exact");
        let narrow = scratch.sweep(&format!("{planted},b=0x00e9 --exhaustive"), 1);
        assert!(narrow.sweeps[0].findings.tally.rows.iter().any(|row| row.operands[..3] == [0x520b, 0x00e9, 0x2ff6]));

        (1..=2).for_each(|k| drop(scratch.run(&format!("run {planted} --exhaustive --shard {k}/2 --out s{k}"))));
        scratch.run("merge s1 s2 --out merged").exits(1);
        assert!(timeless(scratch.report("merged"))[0].findings == filtered.findings);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn one_wrong_triple_in_one_lane_is_found_and_a_thread_that_leaves_is_an_error() {
        let scratch = Scratch::new();
        let header = "
            __device__ bool at(__half a, __half b, __half c) { return __half_as_ushort(a) == 0x3c01 && __half_as_ushort(b) == 0xffff && __half_as_ushort(c) == 0xffff; }
            __device__ __half2 lone(__half2 a, __half2 b, __half2 c) { __half2 r = __hfma2(a, b, c); if (at(a.y, b.y, c.y)) r.y = 0; return r; }
            __device__ __half leaves(__half a, __half b, __half c) { if (at(a, b, c)) asm volatile(\"exit;\"); return __hfma(a, b, c); }";
        scratch.write("f.cuh", header);
        let arguments = "--op fma --format f16 --exhaustive --include f.cuh --range a=0x3c00..0x3c02";
        let rows = scratch
            .sweep(&format!("{arguments} --cuda-packed 'lone(a, b, c)'"), 1)
            .sweeps
            .remove(0)
            .findings
            .tally
            .rows;
        assert_eq!(
            rows.iter().map(|row| (row.input, &*row.detail)).collect::<Vec<_>>(),
            [(0x3c01_ffff_ffff, "lane 1 only")]
        );
        assert!(
            scratch.sweep(&format!("{arguments} --cuda 'leaves(a, b, c)'"), 3).sweeps[0]
                .reason()
                .contains("the GPU compared")
        );
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn the_intrinsics_pass_and_no_flag_changes_the_filter() {
        let arguments = "--op fma --on cuda,cuda-packed --exhaustive --range a=0x0000..0x0027 --flag=--use_fast_math --launch graph";
        let report = Scratch::new().sweep(arguments, 0);
        assert_eq!(report.sweeps.iter().map(|sweep| sweep.status()).collect::<Vec<_>>(), [Status::Pass; 4]);
    }
}
