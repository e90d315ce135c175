//! The rule's options, and what the closing table says is wrong, where, and what would pass.

mod seeded;

use ulpsweep::float::{BF16, F16, Format};
use ulpsweep::hash::mix;
use ulpsweep::reference::Function;
use ulpsweep::report::Status;
use ulpsweep::{Check, Class, verify};

use crate::support::{Scratch, exact_table};

/// SiLU as frameworks compute it. It overflows below -88, and gives a NaN at -inf.
fn silu(x: f32) -> f32 {
    x / (1.0 + (-x).exp())
}

fn table_of(format: Format, compute: impl Fn(f32) -> f32) -> Vec<u16> {
    (0..1 << 16).map(|bits| format.round(compute(format.decode(bits) as f32).into()) as u16).collect()
}

fn with_table(table: &[u16]) -> Scratch {
    let scratch = Scratch::new();
    scratch.write_table("t.bin", table);
    scratch
}

/// The suggested options must pass, and must fail with any one left out or tightened.
#[track_caller]
fn checked_advice(scratch: &Scratch, sweep: &str) -> String {
    let advice = scratch.sweep(sweep, 1).sweeps[0].would_pass().unwrap();
    scratch.sweep(&format!("{sweep} {advice}"), 0);
    let options: Vec<String> = advice.split("--").skip(1).map(|option| format!("--{}", option.trim())).collect();
    for (place, option) in options.iter().enumerate() {
        let tighter = match option.split_once([' ', '=']).unwrap() {
            ("--ulp", steps) => format!("--ulp {}", steps.parse::<u32>().unwrap() - 1),
            ("--max-ulp", "0.5") | ("--atol", "0.0") => String::new(),
            (name @ ("--atol" | "--max-ulp"), value) => format!("{name} {}", (value.parse::<f64>().unwrap() * 0.99)),
            _ => String::new(),
        };
        let rest = [&options[..place], &options[place + 1..]].concat().join(" ");
        scratch.sweep(&format!("{sweep} {rest} {tighter}"), 1);
    }
    advice
}

#[test]
fn a_real_silu_is_told_where_it_fails_and_what_would_pass() {
    let scratch = with_table(&table_of(BF16, silu));
    let sweep = "--op silu --format bf16 --table t.bin";
    let ran = scratch.run(&format!("run {sweep}")).exits(1);
    ran.prints("ulp: 6 inputs, for a in -91.5..-89.0").prints("nan: 1 input, for a = -inf");
    assert!(checked_advice(&scratch, sweep).starts_with("--range finite --atol "));
}

#[test]
fn a_clamp_heads_the_faults_and_is_the_one_replayed() {
    let scratch = with_table(&table_of(BF16, |x| if x > 20.0 && x.is_finite() { 20.0 } else { silu(x) }));
    let shown = scratch.run("run --op silu --format bf16 --table t.bin").exits(1).prints("or a >= 20.25").stdout;
    assert!(shown.find(" ulp: ").unwrap() < shown.find(" nan: ").unwrap(), "{shown}");
    assert!(shown.contains("--table t.bin 0x7f7f\n"), "{shown}");
}

#[test]
fn a_fault_below_a_threshold_is_told_as_one_and_waived_as_one() {
    let mut table = exact_table("silu", "bf16");
    table[BF16.round(-89.0) as usize..=0xff80].fill(0x7fc0);
    let scratch = with_table(&table);
    let sweep = "--op silu --format bf16 --table t.bin";
    scratch.run(&format!("run {sweep}")).exits(1).prints("for a <= -89.0\n");
    assert_eq!(checked_advice(&scratch, sweep), "--waive nan:-inf..-89.0");
    scratch.sweep(&format!("{sweep} --waive nan:-inf..-89.5"), 1);
    scratch.sweep(&format!("{sweep} --waive inf"), 1);
}

#[test]
fn the_advice_for_seeded_faults_passes_and_is_tight() {
    for seed in 0..12 {
        let format = ["f16", "bf16"][seed as usize % 2];
        let op = ["exp", "tanh", "cbrt"][seed as usize % 3];
        let mut table = exact_table(op, format);
        for fault in 0..1 + seed % 5 {
            let random = mix(seed << 8 | fault);
            let result = &mut table[0x3000 + random as usize % 0x1000];
            *result = [*result + 2, *result + 9, *result + 300, *result ^ 0x8000, 0x7fff][(random >> 32) as usize % 5];
        }
        checked_advice(&with_table(&table), &format!("--op {op} --format {format} --table t.bin"));
    }
}

#[test]
fn only_the_sign_of_a_zero_is_let_through_by_zero_any() {
    let mut table = exact_table("tanh", "f16");
    table[0x8000] = 0;
    let sweep = "--op tanh --format f16 --table t.bin";
    assert_eq!(checked_advice(&with_table(&table), sweep), "--zero any");
    table[0x8001] = 1;
    with_table(&table).sweep(&format!("{sweep} --zero any"), 1);
}

#[test]
fn a_fractional_tolerance_is_held_against_the_true_value() {
    let function = Function::named("exp", "f16").unwrap();
    let mut table = exact_table("exp", "f16");
    table[0x3c00] += 1;
    let error = function.to.ulps(function.to.decode(table[0x3c00].into()), std::f64::consts::E);
    let scratch = with_table(&table);
    let run = |rule: String| scratch.run(&format!("run --op exp --format f16 --table t.bin {rule}"));
    run(format!("--max-ulp {}", error + 0.001)).exits(0);
    let advice = run(format!("--max-ulp {}", error - 0.001)).exits(1).stdout;
    assert!(advice.contains(&format!("would pass with: --max-ulp {}\n", (error * 100.0).ceil() / 100.0)), "{advice}");
    let replay = advice.lines().find_map(|line| line.trim().strip_prefix("ulpsweep ")).unwrap();
    scratch.run(replay).exits(1);
    run("--rtol 0.001 --ulp 0".into()).exits(0);
    run("--rtol 0.0007 --ulp 0".into()).exits(1);
    for (rule, cause) in [
        ("--max-ulp 0.3", "at least 0.5"),
        ("--max-ulp 1 --ulp 1", "only one"),
        ("--rtol nan", "finite"),
        ("--waive unwritten", "cannot be waived"),
        ("--waive flsh", "did you mean `flush`"),
        ("--waive nan:x", "not a range"),
    ] {
        run(rule.into()).exits(2).complains(cause);
    }
}

#[test]
fn the_key_waive_is_for_its_own_entry_alone() {
    let scratch = with_table(&table_of(BF16, silu));
    let entry = |range: &str, more: &str| {
        format!("[[sweep]]\nop = 'silu'\nformat = 'bf16'\ntable = 't.bin'\nrange = '{range}'\nrtol = 1\n{more}\n")
    };
    scratch.write(
        "s.toml",
        entry("..0", "waive = ['inf', 'nan:-inf']") + &entry("..1", "") + &entry("..2", "waive = 'nan'"),
    );
    let report = scratch.sweep("--suite s.toml", 1);
    let statuses: Vec<Status> = report.sweeps.iter().map(|sweep| sweep.status()).collect();
    assert_eq!(statuses, [Status::Waived, Status::Fail, Status::Waived]);
    assert_eq!(report.waivers.iter().map(|waiver| waiver.matched).collect::<Vec<_>>(), [0, 1, 1]);
    scratch.write("s.toml", entry("..0", "waive = 'nan'") + &entry("..0", ""));
    scratch.run("run --suite s.toml").exits(2).complains("defined twice");
}

#[test]
fn rust_has_the_same_options_and_advice() {
    let subject = |x: half::bf16| half::bf16::from_f32(silu(x.to_f32()));
    assert!(verify("silu", subject).to_string().contains("would pass with: --range=finite --atol="));
    verify(Check::op("silu").atol(1e-36).waive(Class::Nan, "-inf"), subject).assert_ok();
    assert!(!verify(Check::op("silu").atol(1e-36).waive(Class::Nan, "0.."), subject).is_ok());
}

#[test]
fn a_passing_run_is_short_and_tells_of_a_bias() {
    let scratch = Scratch::new();
    let short = scratch.run("run --op exp,log,sin,cos,cbrt --format f16 --on cpu").exits(0).stdout;
    assert!(short.lines().count() <= 4 && short.contains("5 sweeps differ only inside the tolerance"), "{short}");

    scratch.library("mul.so", crate::support::TRUNCATING_MUL, &[]);
    let ran = scratch.run("run --op mul --format bf16 --lib ./mul.so:mul:batch --range 1..2").exits(0);
    ran.prints("biased toward zero: 4").prints("and 0.0% too great, a mean of -0.4").prints("--ulp 0 would fail it");
}

#[test]
fn a_large_value_is_shown_with_its_true_digits() {
    assert_eq!([0x4baa, 0x3eab].map(|bits| BF16.show(bits)), ["0x4baa (22282240.0)", "0x3eab (0.33398)"]);
}

#[test]
fn half_a_ulp_passes_neither_a_wrong_exact_result_nor_a_wrong_direction() {
    let mut table = exact_table("floor", "f16");
    table[0x3e00] = 0x3bff;
    let scratch = with_table(&table);
    assert_eq!(checked_advice(&scratch, "--op floor --format f16 --table t.bin --max-ulp 0.5"), "--max-ulp 1");
    let directed = "run --op convert --format f16 --to bf16 --rounding zero --table t.bin --max-ulp 0.5";
    scratch.run(directed).exits(2).complains("which way");
}

#[test]
fn advice_is_for_the_failures_and_not_for_what_is_excused() {
    let mut table = exact_table("abs", "f16");
    table[0x100] = 0;
    table[0x3c10] += 3;
    let sweep = "--op abs --format f16 --table t.bin --ftz";
    assert_eq!(checked_advice(&with_table(&table), &format!("{sweep} --max-ulp 1")), "--max-ulp 3");

    let mut other = exact_table("abs", "f16");
    (table[3], other[3]) = (0, 4);
    let scratch = with_table(&table);
    scratch.write_table("other.bin", &other);
    assert_eq!(checked_advice(&scratch, &format!("{sweep} --ulp 1 --against table:other.bin")), "--ulp 3");
}

#[test]
fn many_steps_among_tiny_values_do_not_hide_a_large_error() {
    let mut table = exact_table("abs", "f16");
    table[0x700] = 0;
    table[0x5c00] += 100;
    let ran = with_table(&table).run("run --op abs --format f16 --table t.bin").exits(1);
    ran.prints("worst: a = 0x5c00").prints("most steps: a = 0x0700").prints("t.bin 0x5c00\n");
}

#[test]
fn a_waiver_covers_only_where_the_failures_are() {
    let scratch = Scratch::new();
    let add =
        |wrong: &str| format!("--op add --format e5m2 --range 0x00..0xfc --cpp '{wrong} ? NAN : float(a) + float(b)'");
    let at_infinite_b = add("isinf(float(b)) && fabsf(float(a)) < 100");
    assert_eq!(
        checked_advice(&scratch, &at_infinite_b),
        "--waive nan:a=-96.0..96.0,b=-inf --waive nan:a=-96.0..96.0,b=inf"
    );

    // Sixteen NaNs, of which some are at a NaN.
    let mut table = exact_table("copysign", "e5m2");
    for input in (0..8).flat_map(|step| [(0x70 + step) << 8 | 0x7e, 0x7e + (step << 8)]) {
        table[input] = 0x7e;
    }
    scratch.write("t.bin", table.iter().map(|&bits| bits as u8).collect::<Vec<u8>>());
    let sweep = "--op copysign --format e5m2 --range 0x00.. --table t.bin";
    let advice = checked_advice(&scratch, sweep);
    assert_eq!(scratch.sweep(&format!("{sweep} {advice}"), 0).sweeps[0].findings.tally.counts.waived, 16);
    assert_eq!(advice, "--waive nan:a=0.0..0.00010682,b=0x7e --waive nan:a=8192.0..28672.0,b=0x7e");
}

#[test]
fn overflow_at_both_ends_gets_a_bounded_range() {
    let scratch = with_table(&table_of(BF16, |x| (x * x).sqrt()));
    let advice = checked_advice(&scratch, "--op abs --format bf16 --table t.bin");
    assert!(advice.starts_with("--range=-1.84e19..1.84e19 --atol "), "{advice}");
}

#[test]
fn a_cast_that_is_barely_off_gets_a_tolerance_that_fails_truncation() {
    let scratch = Scratch::new();
    let cast =
        |rule: &str, body: &str| format!("--op convert --format f32 --to bf16 --range 1..1.1 {rule} --cpp '{body}'");
    for rule in ["", "--ulp 0"] {
        let advice = scratch.sweep(&cast(rule, "a * 1.000001f"), 1).sweeps[0].would_pass().unwrap();
        assert_eq!(advice, "--max-ulp 0.501");
        scratch.sweep(&format!("{} {advice}", cast(rule, "a * 1.000001f")), 0);
        scratch.sweep(&format!("{} {advice}", cast(rule, "floorf(a * 128) / 128")), 1);
    }
}

#[test]
fn nothing_is_suggested_for_a_subject_that_is_simply_wrong() {
    let scratch = Scratch::new();
    for (place, sweep) in [
        "--op rcp --format f32 --range 0x1f7e0000..0x1f81ffff --cpp 0.f --max-ulp 1.5",
        "--op exp --format f16 --cpp 'expf(a) * 1.05f'",
        "--op exp --format bf16 --range=-80..-70 --cpp 0.f",
        "--op exp --format f16 --cpp 'a > 1 && a < 2 ? NAN : expf(a)'",
        "--op convert --format f16 --to bf16 --rounding zero --range 1..2 --cpp a",
    ]
    .into_iter()
    .enumerate()
    {
        let shown =
            scratch.run(&format!("run {sweep} --out {place}")).exits(1).prints("no options are suggested").stdout;
        assert!(!shown.contains("would pass"), "{shown}");
        assert_eq!(scratch.run(&format!("show {place} --json")).json()["sweeps"][0]["would_pass"], "");
    }
}

#[test]
fn a_stored_report_gives_the_advice_of_its_run() {
    let mut table = exact_table("exp", "f16");
    [0x3c00, 0x3d00, 0x3e00].into_iter().for_each(|input| table[input] = 0x7e00);
    let scratch = with_table(&table);
    let advice = "would pass with: --waive nan:1.0 --waive nan:1.25 --waive nan:1.5\n";
    scratch.run("run --op exp --format f16 --table t.bin --out r").exits(1).prints(advice);
    scratch.run("show r").exits(1).prints(advice);
}

#[test]
fn a_few_steps_in_half_of_a_range_get_a_tolerance_and_no_waiver() {
    let sweep = "--op rcp --format f32 --range 0x1f7e0000..0x1f81ffff --cpp 1.0000004f/a --max-ulp 1.5";
    assert_eq!(checked_advice(&Scratch::new(), sweep), "--max-ulp 6.5");
}

#[test]
fn failures_at_two_values_of_an_operand_are_waived_at_just_those() {
    // The second range has too many failures to keep them all.
    for range in ["2.0..2.5", "1.0..1000.0"] {
        let subject = "b == 3 || b == 3.0625f ? NAN : float(a) + float(b)";
        let sweep = format!("--op add --format f16 --range a={range},b=3..3.0625 --cpp '{subject}'");
        let advice = checked_advice(&Scratch::new(), &sweep);
        assert_eq!(advice, format!("--waive nan:a={range},b=3.0 --waive nan:a={range},b=3.0625"));
    }
}

#[track_caller]
fn assert_no_advice(scratch: &Scratch, sweep: &str) {
    assert_eq!(scratch.sweep(sweep, 1).sweeps[0].would_pass(), None, "{sweep}");
}

#[test]
fn a_wrong_subject_gets_no_advice_where_results_are_small() {
    let zeros = with_table(&[0; 1 << 16]);
    for sweep in [
        "--op erfc --format f16 --range 2.5..16",
        "--op exp --format f16 --range=-100..-7",
        "--define x/8192 --format f16 --range=-8..8",
        // A waiver would pass these, and most of their right results are zero or infinite.
        "--op exp --format f16 --range=-100..-10",
        "--op exp --format bf16 --range=-1000..-70",
        "--op exp --format bf16 --range=-1000..-85 --ftz",
        "--op exp --format bf16 --range=-1e38..-86",
    ] {
        assert_no_advice(&zeros, &format!("{sweep} --table t.bin"));
    }
    let negated: Vec<u16> = exact_table("erfc", "f16").iter().map(|bits| bits ^ 0x8000).collect();
    assert_no_advice(&with_table(&negated), "--op erfc --format f16 --range 2.5..16 --table t.bin");
    let doubled = with_table(&table_of(F16, |x| 2.0 * x.exp()));
    // In the second range, twice the result is only a few steps off.
    for range in ["-100..-7", "-100..-15"] {
        assert_no_advice(&doubled, &format!("--op exp --format f16 --range={range} --table t.bin"));
    }
}

#[test]
fn small_results_that_are_a_few_steps_off_get_steps_and_no_distance() {
    let sweep = "--op exp --format bf16 --range=-100..-12 --table t.bin";
    let advice = checked_advice(&with_table(&table_of(BF16, |x| x.exp() * 1.012)), sweep);
    assert!(advice.starts_with("--ulp ") && !advice.contains("--atol"), "{advice}");
    let cut_off = with_table(&table_of(BF16, |x| if x < -17.0 { 0.0 } else { x.exp() }));
    cut_off.sweep(&format!("{sweep} {advice}"), 1);
}

#[test]
fn cancellation_in_a_tail_gets_a_distance_only_beside_larger_results() {
    let sigmoid = with_table(&table_of(BF16, |x| 0.5 + 0.5 * (x / 2.0).tanh()));
    let sweep = "--op sigmoid --format bf16 --table t.bin";
    let advice = checked_advice(&sigmoid, sweep);
    assert!(advice.strip_prefix("--atol ").is_some_and(|atol| atol.parse::<f64>().unwrap() < 1e-6), "{advice}");
    assert_no_advice(&sigmoid, &format!("{sweep} --range=-80..-14"));
}

#[test]
fn an_fp8_subject_that_is_too_great_throughout_gets_no_waivers() {
    let scratch = Scratch::new();
    let sqrt = |range: &str, compute: fn(f64) -> f64| {
        let format = Format::named("e4m3").unwrap();
        let table: Vec<u8> = (0..256).map(|bits| format.round(compute(format.decode(bits))) as u8).collect();
        scratch.write("t.bin", table);
        format!("--op sqrt --format e4m3 --range {range} --table t.bin")
    };
    for range in ["0..40", "0x00..0xff", "16..448", "2..4"] {
        assert_no_advice(&scratch, &sqrt(range, |x| x.sqrt() * 1.1));
    }
    assert_no_advice(&scratch, &sqrt("0..40", |x| if (1.0..2.0).contains(&x) { f64::NAN } else { x.sqrt() }));
    let one_fault = sqrt("0..40", |x| if x == 3.0 { 2.5 } else { x.sqrt() });
    assert_eq!(checked_advice(&scratch, &one_fault), "--waive ulp:3.0");
}
