//! Faults that depend on an element's place in its array, and the commands that replay them.

use ulpsweep::hash::mix;
use ulpsweep::report::{Report, Status};
use ulpsweep::sweep::Counts;

use crate::support::{Scratch, repository, timeless};

/// Batch functions that are right unless a macro plants a fault. `A`, `B` and `C` say which element an operand is read
/// from, `END` where the loop stops, and `WRONG` where a result is moved four steps. `STRAY` is written as well.
const BATCH: &str = r"
    #include <stddef.h>
    #include <stdint.h>
    #include <string.h>
    #ifndef A
    #define A a[i]
    #endif
    #ifndef B
    #define B b[i]
    #endif
    #ifndef C
    #define C c[i]
    #endif
    #ifndef END
    #define END n
    #endif
    #ifndef WRONG
    #define WRONG 0
    #endif
    #ifndef STRAY
    #define STRAY n
    #define STRAYS 0
    #elif !defined STRAYS
    #define STRAYS 1
    #endif
    #ifndef STROKE
    #define STROKE = 0
    #endif
    #define LOOP(result) \
        for (size_t i = 0; i < (END); i++) out[i] = (result) ^ 4 * !!(WRONG); \
        if (STRAYS) out[STRAY] STROKE;
    static inline float widen(uint16_t x) { uint32_t u = (uint32_t)x << 16; float f; memcpy(&f, &u, 4); return f; }
    static inline uint16_t narrow(uint32_t u) { return u << 1 > 0xff000000 ? 0x7fc0 : u + 0x7fff + (u >> 16 & 1) >> 16; }
    static inline uint16_t from_double(double d) { float f = d; uint32_t u; memcpy(&u, &f, 4); return narrow(u); }
    void neg(const uint16_t *a, uint16_t *out, size_t n) { LOOP((A) ^ 0x8000) }
    void neg8(const uint8_t *a, uint8_t *out, size_t n) { LOOP((A) ^ 0x80) }
    void widened(const uint16_t *a, uint32_t *out, size_t n) { LOOP((uint32_t)(A) << 16) }
    void narrowed(const uint32_t *a, uint16_t *out, size_t n) { LOOP(narrow(A)) }
    void copysign16(const uint16_t *a, const uint16_t *b, uint16_t *out, size_t n) { LOOP((A) & 0x7fff | (B) & 0x8000) }
    void less(const uint16_t *a, const uint16_t *b, uint16_t *out, size_t n) { LOOP(widen(A) < widen(B)) }
    void fused(const uint16_t *a, const uint16_t *b, const uint16_t *c, uint16_t *out, size_t n) {
        LOOP(from_double((double)widen(A) * widen(B) + widen(C)))
    }";

/// Each function of [`BATCH`], with the options that say what it computes. The ranges cross zero, so that neighbours
/// can differ in sign.
const FUNCTIONS: [(&str, &str); 7] = [
    ("neg", "--op neg --format f16 --range 0x7000..0x9fff"),
    ("neg8", "--op neg --format e4m3"),
    ("widened", "--op convert --format bf16 --to f32 --range 0x7000..0x9fff"),
    ("narrowed", "--op convert --format f32 --to bf16 --range 0x7f000000..0x80ffffff"),
    ("copysign16", "--op copysign --format bf16 --range a=-1e-38..1e-38"),
    ("less", "--op lt --format bf16 --range a=-1e-38..1e-38"),
    ("fused", "--op fma --format bf16 --range a=1..1.1,b=-1e-39..1e-39"),
];

fn sweep(scratch: &Scratch, symbol: &str, more: &str, code: i32) -> Report {
    let (_, options) = FUNCTIONS.iter().find(|function| function.0 == symbol).unwrap();
    scratch.sweep(&format!("{options} --lib m.so:{symbol}:batch {more}"), code)
}

fn counts(report: &Report) -> Counts {
    let sweep = &report.sweeps[0];
    assert_eq!(sweep.findings.tally.counts.inputs, sweep.label.planned);
    sweep.findings.tally.counts
}

/// The command that the report prints must fail, and so must that of a seeded other row.
#[track_caller]
pub fn assert_replays_fail(scratch: &Scratch, report: &Report) {
    for sweep in report.sweeps.iter().filter(|sweep| sweep.status() == Status::Fail) {
        let tally = &sweep.findings.tally;
        let failing: Vec<_> = tally.rows.iter().filter(|row| row.verdict.fails()).collect();
        for row in [tally.worst().unwrap(), failing[mix(tally.counts.failing) as usize % failing.len()]] {
            let command = sweep.label.replay_of(row);
            scratch.run(command.strip_prefix("ulpsweep ").unwrap()).exits(1).prints(&format!("({}", row.verdict.class));
        }
    }
}

#[test]
fn sound_batch_functions_pass_in_every_layout() {
    let scratch = Scratch::new();
    scratch.library("m.so", BATCH, &[]);
    for (symbol, _) in FUNCTIONS {
        assert_eq!(counts(&sweep(&scratch, symbol, "", 0)).uneven, 0);
    }
}

#[test]
fn each_fault_of_tails_addresses_or_ends_fails_and_replays() {
    plant_faults_of_place(1);
}

#[test]
#[ignore = "is slow"]
fn a_fault_of_tails_addresses_or_ends_fails_in_every_kind_of_sweep_and_replays() {
    plant_faults_of_place(FUNCTIONS.len());
}

/// Tries each fault in this many of [`FUNCTIONS`]. Each fault begins one function further on, so all are met.
fn plant_faults_of_place(functions_per_fault: usize) {
    type Count = fn(Counts) -> u64;
    let faults: [(&str, Count); 11] = [
        ("-DEND=n&~7", |counts| counts.unwritten),
        ("-DEND=n-(n==1)", |counts| counts.unwritten),
        ("-DWRONG=n>64&&i>=(n&~31)", |counts| counts.uneven),
        ("-DWRONG=(size_t)a%16", |counts| counts.uneven),
        ("-DWRONG=(size_t)out%16", |counts| counts.uneven),
        ("-DSTRAY=n+n%2*30", |counts| counts.overrun),
        ("-DSTRAY=-1", |counts| counts.overrun),
        ("-DSTRAY=n+1 -DSTROKE=&=~0x84", |counts| counts.overrun),
        ("-DEND=n<9999?n:n/4*4", |counts| counts.unwritten),
        ("-DWRONG=n%4==2&&i==n-1", |counts| counts.uneven),
        ("-DWRONG=n>16&&(size_t)a%16==0&&(size_t)out%16", |counts| counts.uneven),
    ];
    for (turn, (fault, count)) in faults.into_iter().enumerate() {
        let scratch = Scratch::new();
        scratch.library("m.so", BATCH, &fault.split(' ').collect::<Vec<_>>());
        for (symbol, _) in FUNCTIONS.into_iter().cycle().skip(turn).take(functions_per_fault) {
            let report = sweep(&scratch, symbol, "", 1);
            assert!(count(counts(&report)) > 0, "{fault} in {symbol}");
            assert_replays_fail(&scratch, &report);
        }
    }
}

#[test]
fn a_field_that_is_read_from_a_neighbour_fails_and_replays() {
    let faults = [
        ("neg", "-DA=a[i]&0x7fff|a[i&~1]&0x8000"),
        ("neg", "-DA=a[i]&0x83ff|a[i&~1]&0x7c00"),
        ("neg8", "-DA=a[i]&0x7f|a[i&~3]&0x80"),
        ("widened", "-DA=a[i]&0x7fff|a[i&~1]&0x8000"),
        ("narrowed", "-DA=a[i]&0xffff|a[i&~1]&0xffff0000"),
        ("copysign16", "-DA=a[i&~1]"),
        ("copysign16", "-DB=b[i&~1]"),
        ("copysign16", "-DB=b[(uint16_t)i]"),
        ("less", "-DA=a[0]"),
        ("fused", "-DA=a[i&~1]"),
        ("fused", "-DB=b[i&~1]"),
        ("fused", "-DC=c[i]&0x7fff|c[i&~1]&0x8000"),
    ];
    for (symbol, fault) in faults {
        let scratch = Scratch::new();
        scratch.library("m.so", BATCH, &[fault]);
        let report = sweep(&scratch, symbol, "", 1);
        assert!(counts(&report).uneven > 0, "{fault} in {symbol}");
        assert_replays_fail(&scratch, &report);
    }
}

#[test]
fn one_overrun_in_the_midst_of_a_large_sweep_is_found() {
    let scratch = Scratch::new();
    scratch.library("m.so", BATCH, &["-DSTRAY=n", "-DSTRAYS=a[0]==0x8005&&a[n-1]==0x8005&&n>99"]);
    let report = sweep(&scratch, "copysign16", "", 1);
    assert_eq!(counts(&report).overrun, 4);
    assert_replays_fail(&scratch, &report);
}

#[test]
fn the_reported_subjects_fail_and_replay() {
    let scratch = Scratch::new();
    scratch.library("arrays.so", &std::fs::read_to_string(repository("tests/cases/subjects/arrays.c")).unwrap(), &[]);
    for symbol in ["no_tail", "overrun", "wide_loop"] {
        let report = scratch.sweep(&format!("--op neg --format f16 --lib arrays.so:{symbol}:batch"), 1);
        assert_replays_fail(&scratch, &report);
    }
    scratch.sweep("--op neg --format f16 --lib arrays.so:no_tail:batch --layouts whole", 0);
    for (option, cause) in [(":batch --layouts strided", "no stride"), (" --layouts 15", "takes arrays")] {
        scratch.run(&format!("run --op neg --format f16 --lib arrays.so:no_tail{option}")).exits(2).complains(cause);
    }
}

#[test]
fn a_replay_fails_under_every_option_of_the_rule() {
    let scratch = Scratch::new();
    scratch.library("m.so", BATCH, &["-DWRONG=i%8==3"]);
    scratch.library("right.so", BATCH, &[]);
    let rules = ["--ulp 3", "--ftz", "--atol 1e-3", "--nan bits --against lib:right.so:neg:batch"];
    for rule in rules {
        assert_replays_fail(&scratch, &sweep(&scratch, "neg", rule, 1));
    }
    assert_replays_fail(&scratch, &scratch.sweep("--op neg --format f16 --lib m.so:neg:batch --range -9..-2", 1));
    let flagged = "--op exp --format bf16 --cpp '-K * a' -D K=2 --flag=-O3 --define '-x' --range 1..2";
    assert_replays_fail(&scratch, &scratch.sweep(flagged, 1));
}

#[test]
fn threads_and_shards_do_not_change_what_the_further_pass_finds() {
    let scratch = Scratch::new();
    scratch.library("m.so", BATCH, &["-DA=a[i&~1]"]);
    let whole = sweep(&scratch, "copysign16", "--threads 1", 1);
    for shard in 1..=3 {
        sweep(&scratch, "copysign16", &format!("--shard {shard}/3 --out {shard}"), 1);
    }
    scratch.run("merge 1 2 3 --out merged").exits(1);
    assert!(timeless(whole) == timeless(scratch.report("merged")));
}

mod gpu {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn a_sign_that_is_read_from_the_other_lane_fails_and_replays() {
        let scratch = Scratch::new();
        let packed = "--format f16 --range a=1..1.1 --include my.cuh";
        scratch.write(
            "my.cuh",
            "__device__ __half2 signs(__half2 x, __half2 from) {
                unsigned bits = *(unsigned*)&x & 0x7fff7fff | *(unsigned*)&from & 0x80008000;
                return *(__half2*)&bits; }",
        );
        let cases = [
            ("copysign", "signs(a, b)", "signs(a, __low2half2(b))"),
            ("mul", "signs(a * b, a * b)", "signs(a * b, __high2half2(a * b))"),
        ];
        for (op, sound, faulty) in cases {
            scratch.sweep(&format!("--op {op} {packed} --cuda-packed '{sound}'"), 0);
            assert_replays_fail(&scratch, &scratch.sweep(&format!("--op {op} {packed} --cuda-packed '{faulty}'"), 1));
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_fault_in_some_threads_replays() {
        let scratch = Scratch::new();
        assert_replays_fail(&scratch, &scratch.sweep("--op neg --cuda 'threadIdx.x == 77 ? a : -a'", 1));
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn both_replays_of_a_graph_are_judged() {
        let scratch = Scratch::new();
        scratch.write(
            "my.cuh",
            "__device__ unsigned calls;
            __device__ __half neg(__half a, unsigned wrong) { return a == __half(1.0f) && calls++ == wrong ? a : -a; }",
        );
        let graph = "--op neg --format f16 --range 0.5..2 --launch graph --include my.cuh";
        scratch.sweep(&format!("{graph} --cuda 'neg(a, 9)'"), 0);
        for (call, detail) in ["the first replay only", "the second replay only"].into_iter().enumerate() {
            let report = scratch.sweep(&format!("{graph} --cuda 'neg(a, {call})'"), 1);
            assert_eq!(report.sweeps[0].findings.tally.rows[0].detail, detail);
            assert_replays_fail(&scratch, &report);
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_packed_predicate_on_fp8_answers_in_both_lanes() {
        let scratch = Scratch::new();
        for format in ["e4m3", "e5m2"] {
            let isnan = format!("--op isnan --format {format} --cuda-packed");
            scratch.sweep(&format!("{isnan} 'T(__hisnan2(__half2(a)))'"), 0);
            scratch.sweep(&format!("{isnan} 'T(__low2half2(__hisnan2(__half2(a))))'"), 1);
        }
    }
}
