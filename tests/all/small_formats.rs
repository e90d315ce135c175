//! fp4, fp6, e8m0 and AMD's fp8, on the subjects that need no GPU.

use ulpsweep::float::{Format, row};
use ulpsweep::reference::{Function, Op, operand_bits};
use ulpsweep::report::{Report, Status};
use ulpsweep::sweep::Class;

use crate::support::{Scratch, exact_table};

const NEWER: &str = "e2m1,e2m3,e3m2,e8m0,e4m3fnuz,e5m2fnuz";

fn conversion(from: &str, to: &str) -> Function {
    Function { to: row(to), ..Function::new(Op::named("convert").unwrap(), row(from)) }
}

/// The reference's result for each input of a function whose results are bytes.
fn right_bytes(function: Function) -> Vec<u8> {
    (0..function.numbering().inputs()).map(|input| function.exact(function.operands(input)).unwrap() as u8).collect()
}

fn all_pass(report: &Report) -> bool {
    report.sweeps.iter().all(|sweep| sweep.status() == Status::Pass)
}

/// The input and the class of each row.
fn rows(report: &Report) -> Vec<(u64, Class)> {
    report.sweeps[0].findings.tally.rows.iter().map(|row| (row.input, row.verdict.class)).collect()
}

#[test]
fn our_own_cpp_types_convert_as_the_reference_does() {
    let scratch = Scratch::new();
    for arguments in [format!("--format bf16 --to {NEWER}"), format!("--format {NEWER} --to f32")] {
        let report = scratch.sweep(&format!("--op convert {arguments} --cpp 'float(a)'"), 0);
        assert!(report.sweeps.len() == 6 && all_pass(&report));
    }
    // As in CUDA, the constructor of a scale rounds up and saturates.
    scratch.sweep("--op convert --format bf16 --to e8m0 --rounding up --saturate --cpp '__nv_fp8_e8m0(a)'", 0);
}

#[test]
fn an_open_case_takes_each_documented_answer_and_no_other() {
    let cases: [(&str, u64, &[u8]); 10] = [
        ("e2m1", 0x7fc0, &[0x7, 0x8]),
        ("e2m1", 0xffc0, &[0x0, 0x7, 0x8]),
        ("e3m2", 0x7f81, &[0x1f, 0x20]),
        ("e2m3", 0x7f80, &[0x1f]),
        ("e8m0", 0x0000, &[0x00, 0xff]),
        ("e8m0", 0xbf80, &[0x7f, 0xff]),
        ("e8m0", 0xff80, &[0xfe, 0xff]),
        ("e8m0", 0x7fc0, &[0xff]),
        ("e8m0", 0x0001, &[0x00]),
        ("e4m3fnuz", 0x8000, &[0x00]),
    ];
    for (to, operand, documented) in cases {
        let function = conversion("bf16", to);
        let judge = ulpsweep::sweep::Judge { function, rule: Default::default(), waivers: Vec::new() };
        let want = function.exact(operand_bits(&[operand])).unwrap();
        let matching =
            (0..=u8::MAX).filter(|&got| judge.verdict(&operand_bits(&[operand]), got.into(), want).is_none());
        assert_eq!(matching.collect::<Vec<_>>(), documented, "{operand:#x} to {to}");
    }
}

/// A saturating cast of an f32 as AMD makes it, which gives NaN for an infinity.
fn amds_cast(to: &str, value: &str) -> String {
    let greatest = row(to).decode(row(to).max_finite());
    format!("std::isfinite({value}) ? fminf(fmaxf({value}, -{greatest}), {greatest}) : NAN")
}

#[test]
fn a_saturating_cast_to_amds_fp8_may_give_nan_for_an_infinity_and_for_nothing_else() {
    let scratch = Scratch::new();
    for to in ["e4m3fnuz", "e5m2fnuz"] {
        let options = format!("--op convert --format bf16 --to {to} --saturate");
        let amds = amds_cast(to, "float(a)");
        for more in ["", "--ftz", "--against 'cpp:float(a)'"] {
            assert!(all_pass(&scratch.sweep(&format!("{options} --cpp '{amds}' {more}"), 0)));
        }
        scratch.sweep(&format!("{options} --cpp 'float(a)' --against 'cpp:{amds}'"), 0);
        let faulty = scratch.sweep(&format!("{options} --cpp 'float(a) > 3.38e38f ? NAN : float(a)'"), 1);
        assert_eq!(rows(&faulty), [(0x7f7f, Class::Nan)]);
    }
    let to_e4m3 = format!("--op convert --format bf16 --to e4m3 --saturate --cpp '{}'", amds_cast("e4m3", "float(a)"));
    assert_eq!(rows(&scratch.sweep(&to_e4m3, 1)), [(0x7f80, Class::Nan), (0xff80, Class::Nan)]);
}

#[test]
fn a_scaled_cast_to_amds_fp8_may_give_nan_where_f32_has_an_infinity() {
    let scratch = Scratch::new();
    let quotient = "float(a) / float(b)";
    let amds = amds_cast("e4m3fnuz", quotient);
    for reference in
        ["--define 'a / b' --format bf16 --to e4m3fnuz --range a=1e20..1.01e20", "--op div --format e4m3fnuz"]
    {
        let options = format!("{reference} --saturate --cpp");
        assert!(all_pass(&scratch.sweep(&format!("{options} '{amds}'"), 0)));
        assert!(all_pass(&scratch.sweep(&format!("{options} '{quotient}'"), 0)));
        scratch.sweep(&format!("{options} '{quotient} > 1000 ? NAN : {quotient}'"), 1);
    }
}

#[test]
fn an_undecided_input_has_no_result_in_a_format_without_infinities() {
    let scratch = Scratch::new();
    for format in ["e4m3", "e4m3fnuz", "e5m2fnuz", "f16"] {
        let options = format!("--define 'floor(sqrt(x)^2) - x' --format {format}");
        scratch.run(&format!("eval {options} 2")).exits(3).complains("cannot decide");
        scratch.run(&format!("eval {options} 4")).exits(0).prints("(0.0)");
    }
}

#[test]
fn a_fault_among_open_cases_is_found_against_the_reference_and_against_the_other_answer() {
    let scratch = Scratch::new();
    let mut table = right_bytes(conversion("bf16", "e8m0"));
    scratch.write("magnitudes", &table);
    table[0x8000..].fill(0xff);
    scratch.write("nans", &table);
    table[0x3f80] = 0xff;
    table[0xc010] = 0x7f;
    scratch.write("faulty", &table);
    for against in ["", "--against table:magnitudes"] {
        let arguments = format!("--op convert --format bf16 --to e8m0 {against} --table");
        assert!(all_pass(&scratch.sweep(&format!("{arguments} nans"), 0)));
        let report = scratch.sweep(&format!("{arguments} faulty"), 1);
        assert_eq!(rows(&report), [(0x3f80, Class::Nan), (0xc010, Class::Ulp)]);
    }
}

#[test]
fn a_subnormal_that_is_read_as_zero_may_give_a_scale_of_nan_only_under_ftz() {
    let scratch = Scratch::new();
    let mut table = right_bytes(conversion("bf16", "e8m0"));
    table[..0x80].fill(0xff);
    scratch.write("table", table);
    let arguments = "--op convert --format bf16 --to e8m0 --table table";
    assert_eq!(scratch.sweep(arguments, 1).sweeps[0].findings.tally.counts.failing, 0x7f);
    assert_eq!(scratch.sweep(&format!("{arguments} --ftz"), 0).sweeps[0].findings.tally.counts.within, 0x7f);
}

#[test]
fn stray_bits_above_a_code_fail_under_any_tolerance() {
    let scratch = Scratch::new();
    let mut table = right_bytes(conversion("f16", "e2m1"));
    // This is a sign that was extended through the byte.
    table[0x8000..0xfc00].iter_mut().for_each(|code| *code |= 0xf0);
    scratch.write("table", table);
    let loose = "--ulp 1000 --atol 100 --zero any --ftz";
    let ran = scratch.run(&format!("run --op convert --format f16 --to e2m1 --table table {loose} --out r")).exits(1);
    ran.prints("(no code of e2m1)");
    let counts = scratch.report("r").sweeps[0].findings.tally.counts;
    assert_eq!([counts.failing, counts.value], [0x7c00; 2]);
    scratch.run("show r --html r.html").exits(1);
}

#[test]
fn a_library_takes_and_gives_codes_in_bytes() {
    let scratch = Scratch::new();
    let source = "
        unsigned char widen(unsigned char a) { return a << 2; }
        void skips(const unsigned char *a, unsigned char *out, long n) { while (n--) if (a[n] != 6) out[n] = a[n] << 2; }";
    scratch.library("f.so", source, &[]);
    let arguments = "--op convert --format e2m1 --to e2m3 --lib f.so";
    assert_eq!(scratch.sweep(&format!("{arguments}:widen"), 0).sweeps[0].findings.tally.counts.inputs, 16);
    assert_eq!(rows(&scratch.sweep(&format!("{arguments}:skips:batch"), 1)), [(6, Class::Unwritten)]);
}

#[test]
fn the_rust_api_takes_a_type_whose_codes_are_narrower_than_its_byte() {
    #[derive(Clone, Copy)]
    struct Fp4(u8);

    impl ulpsweep::Number for Fp4 {
        const FORMAT: &str = "e2m1";
        type Bits = u8;

        fn from_bits(bits: u8) -> Self {
            Self(bits)
        }

        fn to_bits(self) -> u8 {
            self.0
        }
    }
    let size = |x: Fp4| [0.0f32, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0][usize::from(x.0 & 7)];
    ulpsweep::verify("convert", |x: Fp4| if x.0 < 8 { size(x) } else { -size(x) }).assert_ok();
    assert!(!ulpsweep::verify("convert", size).is_ok());
}

#[test]
fn amds_fp8_has_ops_with_one_zero_and_one_nan() {
    let scratch = Scratch::new();
    scratch.sweep("--op mul --format e4m3fnuz,e5m2fnuz --ulp 0 --cpp 'float(a) * float(b)'", 0);

    // Flipping the sign bit swaps the zero and the NaN.
    scratch.write("flipped", Vec::from_iter((0..=u8::MAX).map(|bits| bits ^ 0x80)));
    let report = scratch.sweep("--op neg --format e4m3fnuz --table flipped --zero any --ftz", 1);
    assert_eq!(rows(&report), [(0, Class::Nan), (0x80, Class::Nan)]);

    // The zero has no sign, so it is a neighbour of the least value of each sign.
    let mut table: Vec<u8> = exact_table("sin", "e5m2fnuz").into_iter().map(|bits| bits as u8).collect();
    table[0x81..=0x82].fill(0);
    scratch.write("flushed", table);
    let arguments = "--op sin --format e5m2fnuz --table flushed";
    assert_eq!(rows(&scratch.sweep(arguments, 1)), [(0x81, Class::Within), (0x82, Class::Flush)]);
    scratch.sweep(&format!("{arguments} --ftz"), 0);
}

#[test]
fn diagnosis_names_ties_and_the_other_variant() {
    let scratch = Scratch::new();
    let diagnosis = |arguments: &str, table: Vec<u8>| {
        scratch.write("table", table);
        scratch.sweep(&format!("{arguments} --ulp 0 --table table"), 1).sweeps.remove(0).diagnosis
    };
    let assert_named = |found: String, wanted: &str| assert!(found.starts_with(wanted), "{wanted}: {found}");
    let from_f16 = |to: &str| format!("--op convert --format f16 --to {to}");

    for (to, other) in [("e4m3", "e4m3fnuz"), ("e5m2fnuz", "e5m2"), ("e4m3", "e5m2"), ("e2m3", "e3m2")] {
        let found = diagnosis(&from_f16(to), right_bytes(conversion("f16", other)));
        assert_named(found, &format!("is the other fp{} variant, {other} (", row(to).bits));
    }
    let found = diagnosis("--op convert --format e4m3 --to e5m2", right_bytes(conversion("e4m3fnuz", "e5m2")));
    assert_named(found, "is the other fp8 variant, e4m3fnuz (");
    let found = diagnosis("--op mul --format e4m3fnuz", right_bytes(Function::named("mul", "e4m3").unwrap()));
    assert_named(found, "is the other fp8 variant, e4m3 (");

    let of_each_f16 = |to: Format, change: fn(f64) -> f64| {
        Vec::from_iter((0..1 << 16).map(|bits| to.round(change(row("f16").decode(bits))) as u8))
    };
    // A real cast to e4m3 keeps the sign of a value that overflows to a NaN.
    let bf16_to = |to: &str| format!("--op convert --format bf16 --to {to}");
    let signed = |bits: u64| (row("e4m3").round(row("bf16").decode(bits)) | bits >> 15 << 7) as u8;
    let cast = Vec::from_iter((0..1 << 16).map(signed));
    assert_named(diagnosis(&bf16_to("e4m3fnuz"), cast), "is the other fp8 variant, e4m3 (");
    scratch.sweep(&format!("{} --ulp 0 --table table", bf16_to("e4m3")), 0);

    for to in ["e2m1", "e3m2", "e4m3fnuz"] {
        assert_named(diagnosis(&from_f16(to), of_each_f16(row(to), |x| x * 1.000001)), "rounds ties away from zero");
    }
    // The fault shows whether or not the negative half of the inputs is given a NaN.
    for change in [|x| x, |x| if x > 0.0 { x } else { f64::NAN }] {
        let found = diagnosis(&(from_f16("e8m0") + " --rounding up"), of_each_f16(row("e8m0"), change));
        assert_named(found, "rounds to nearest");
    }
}

#[test]
fn formulas_round_to_them() {
    let cases = [
        ("e2m1(x)", "2.5", "(2.0)"),
        ("e2m1(x)", "-100", "(-6.0)"),
        ("e2m1(x)", "nan", "(NaN)"),
        ("x / e8m0(x)", "3", "(0.75)"),
        ("e4m3fnuz(x)", "-1e-6", "0x0000 (0.0)"),
    ];
    for (formula, operand, want) in cases {
        Scratch::new().run(&format!("eval --define '{formula}' --format f16 {operand}")).exits(0).prints(want);
    }
}

#[test]
fn what_a_format_does_not_hold_is_refused() {
    let cases = [
        ("eval --op convert --format e2m1 --to f32 nan", "is not a value of e2m1"),
        ("eval --op convert --format e2m1 --to f32 0x10", "which has 4 bits"),
        ("eval --op convert --format e8m0 --to f32 0", "is not a value of e8m0"),
        ("eval --op convert --format e8m0 --to f32 -2", "is not a value of e8m0"),
        ("run --op convert --format e8m0 --to f32 --cpp a --range ..0", "holds no e8m0 input"),
        ("run --op exp --format e2m1 --cpp a", "have only conversions"),
    ];
    for (arguments, message) in cases {
        Scratch::new().run(arguments).exits(2).complains(message);
    }
}
