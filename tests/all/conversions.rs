//! Conversions and fp8, on each kind of subject that needs no GPU, and the diagnosis of what went wrong.

use ulpsweep::reference::Function;
use ulpsweep::report::{Report, Status};
use ulpsweep::sweep::Class;

use crate::support::{Scratch, exact_table};

fn statuses(report: &Report) -> Vec<Status> {
    report.sweeps.iter().map(|sweep| sweep.status()).collect()
}

#[test]
fn half_converts_every_16_bit_input_and_the_f32_around_f16s_overflow_correctly() {
    let scratch = Scratch::new();
    let small = scratch.sweep("--op convert --format f16,bf16,i16,u16 --on cpu", 0);
    assert_eq!(statuses(&small), [Status::Pass; 16]);
    assert!(small.summary().all(|row| row.measures.exhaustive));
    let wide = scratch.sweep("--op convert --format f32 --on cpu --range 3e4..7e4", 0);
    assert_eq!(statuses(&wide), [Status::Pass; 2]);
}

#[test]
#[ignore = "is slow"]
fn half_converts_every_f32_and_every_16_bit_input_correctly() {
    let report = Scratch::new().sweep("--op convert --format f32,f16,bf16,i16,u16 --on cpu", 0);
    assert_eq!(statuses(&report), [Status::Pass; 18]);
    assert!(report.summary().all(|row| row.measures.exhaustive));
    assert_eq!(report.sweeps[0].label.sweep, "numeric/convert/f32/to-f16/cpu");
}

#[test]
fn half_misrounds_from_f64_and_its_worst_input_replays() {
    let scratch = Scratch::new();
    let ran = scratch.run("run --op convert --format f64 --to f16 --on cpu --out r").exits(1);
    let report = scratch.report("r");
    assert!(!report.summary().next().unwrap().measures.exhaustive);
    assert!(report.sweeps[0].findings.tally.rows.iter().any(|row| row.operands[0] >> 63 == 1));
    let replay = ran.stdout.lines().find_map(|line| line.trim().strip_prefix("ulpsweep ")).unwrap();
    scratch.run(replay).exits(1).prints("fails");
    scratch.run("eval --op convert --format f64 --to f16 --on cpu 0x3ff0020000000001").exits(1).prints("want 0x3c01");
    scratch.run("diff r r").exits(0);
    scratch.run("show r --html r.html").exits(1);
}

#[test]
fn eval_converts_in_each_direction_and_states_out_of_range_integers() {
    let cases = [
        ("f32 --to e4m3 0x3f880001", 0x39),
        ("f32 --to e4m3 1000", 0x7f),
        ("f32 --to e4m3 --saturate -inf", 0xfe),
        ("f64 --to bf16 --rounding up 1e-300", 1),
        ("f16 --to i32 --rounding down -0.25", 0xffff_ffff),
        ("bf16 --to i16 1e9", 0x7fff),
        ("bf16 --to u32 nan", 0),
        ("i32 --to bf16 --rounding zero -16777215", 0xcb7f),
        ("e5m2 --to f32 0x01", 0x3780_0000u32),
    ];
    for (arguments, want) in cases {
        let ran = Scratch::new().run(&format!("eval --json --op convert --format {arguments}")).exits(0);
        assert_eq!(ran.json()["want_bits"], want, "{arguments}");
    }
}

#[test]
fn options_that_would_do_nothing_are_refused() {
    let cases = [
        ("--op exp --to e4m3", "--to needs --op convert"),
        ("--op exp --rounding zero", "--rounding needs --op convert"),
        ("--op exp --saturate", "--saturate needs"),
        ("--op exp --exhaustive", "--exhaustive needs --op fma"),
        ("--op fma --on cpu --exhaustive", "needs a CUDA subject"),
        ("--op convert --format f32 --to bf116", "did you mean `bf16`"),
        ("--op convert --format f32 --to f16,e4m3 --on cpu", "the target `e4m3`"),
        ("--op convert --format f32 --to f16 --rounding nearest,up --on cpu", "the rounding `up`"),
        ("--op convert --format f32 --cpp a", "with --to"),
        ("--op exp --format f64 --cpp a", "no sweep"),
    ];
    for (arguments, message) in cases {
        Scratch::new().run(&format!("run {arguments}")).exits(2).complains(message);
    }
}

#[test]
fn tables_hold_bytes_for_fp8_and_four_bytes_for_wide_results() {
    let scratch = Scratch::new();
    let mut bytes: Vec<u8> = exact_table("exp", "e4m3").into_iter().map(|bits| bits as u8).collect();
    bytes[0x38] += 2;
    scratch.write("exp", bytes);
    let report = scratch.sweep("--op exp --format e4m3 --table exp", 1);
    assert_eq!(report.sweeps[0].findings.tally.rows.iter().map(|row| row.input).collect::<Vec<_>>(), [0x38]);

    let mut wide: Vec<u32> = (0..1 << 16).map(|bits| bits << 16).collect();
    wide[0x3f80] += 1;
    scratch.write("wide", bytemuck::cast_slice(&wide));
    let rows =
        scratch.sweep("--op convert --format bf16 --to f32 --table wide", 1).sweeps.remove(0).findings.tally.rows;
    assert_eq!(rows.iter().map(|row| (row.input, row.got)).collect::<Vec<_>>(), [(0x3f80, 0x3f80_0001)]);
    scratch.run("run --op convert --format bf16 --to f16 --table wide").exits(2).complains("need 131072");
}

#[test]
fn an_unwritten_byte_or_word_fails_even_where_the_fill_is_the_right_answer() {
    let scratch = Scratch::new();
    let source = "
        void same(const unsigned char *a, unsigned char *out, long n) { while (n--) out[n] = a[n] & 127; }
        void skips(const unsigned char *a, unsigned char *out, long n) { while (n--) if (a[n] != 0x1a) out[n] = a[n] & 127; }
        void wide(const unsigned short *a, unsigned *out, long n) { while (n--) if (a[n] != 0x7c1a) out[n] = a[n] << 16; }";
    scratch.library("f.so", source, &[]);
    scratch.sweep("--op abs --format e5m2 --lib f.so:same:batch", 0);
    for arguments in
        ["abs --format e5m2 --lib f.so:skips:batch", "convert --format bf16 --to f32 --lib f.so:wide:batch"]
    {
        let rows = scratch.sweep(&format!("--op {arguments}"), 1).sweeps.remove(0).findings.tally.rows;
        assert_eq!(rows.iter().map(|row| row.verdict.class).collect::<Vec<_>>(), [Class::Unwritten]);
    }
}

#[test]
fn ops_of_one_and_two_operands_work_in_fp8() {
    assert_passes_in_fp8("sqrt", "sqrt(double(float(a)))");
    assert_passes_in_fp8("mul", "float(a) * float(b)");
}

#[test]
fn fma_works_in_fp8_where_products_overflow() {
    Scratch::new().sweep(&format!("--op fma --format e4m3 --cpp '{FMA}' --range a=16..32"), 0);
}

#[test]
#[ignore = "is slow"]
fn fma_works_on_every_triple_of_fp8() {
    assert_passes_in_fp8("fma", FMA);
}

const FMA: &str = "double(float(a)) * float(b) + float(c)";

fn assert_passes_in_fp8(op: &str, expression: &str) {
    for saturate in ["", "--saturate"] {
        let report = Scratch::new().sweep(&format!("--op {op} --format e4m3 --cpp '{expression}' {saturate}"), 0);
        assert_eq!(statuses(&report), [Status::Pass]);
        assert_eq!(report.sweeps[0].label.planned, Function::named(op, "e4m3").unwrap().numbering().inputs());
    }
}
