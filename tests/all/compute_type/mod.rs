//! `--compute-type`, which passes what a type's arithmetic could give.

mod seeded;

use half::{bf16, f16};
use ulpsweep::report::Status;
use ulpsweep::{Check, verify};

use crate::support::Scratch;

const AVERAGE: &str = "--define '0.9 * a + 0.1 * b' --format bf16 --range a=1..1.5";
const SOUND: &str = "--cpp '0.9f * float(a) + 0.1f * float(b)'";

fn average() -> Check {
    Check::formula("0.9 * a + 0.1 * b").range("a=1..1.5")
}

#[test]
fn terms_may_cancel_but_no_step_may_be_rounded_to_16_bits() {
    let through =
        |round: fn(f32) -> f32| move |a: bf16, b: bf16| bf16::from_f32(round(0.9 * a.to_f32()) + 0.1 * b.to_f32());
    assert!(verify(average(), through(|x| x)).failing() > 0);
    verify(average().compute_type("f32"), through(|x| x)).assert_ok();

    let in_f16 = through(|x| f16::from_f32(x).to_f32());
    let in_bf16 = through(|x| bf16::from_f32(x).to_f32());
    for (compute_type, passes) in [("f32", [false, false]), ("11", [true, false]), ("bf16", [true, true])] {
        let outcomes = [in_f16, in_bf16].map(|subject| verify(average().compute_type(compute_type), subject));
        assert_eq!(outcomes.each_ref().map(|own| own.is_ok()), passes, "{compute_type}: {outcomes:?}");
    }
}

#[test]
fn a_step_that_is_exact_has_no_allowance() {
    let difference = |error: f32| move |a: f32, b: f32| (a - b) + error;
    let check = || Check::formula("a - b").range("a=1,b=0.999..1.001").compute_type("f32");
    verify(check(), difference(0.0)).assert_ok();
    assert!(!verify(check(), difference(1e-9)).is_ok());
}

#[test]
fn an_overflow_of_the_compute_type_is_unconstrained_and_is_no_pass_by_itself() {
    let check = |range: &str| Check::formula("x * x / x").range(range).compute_type("f32");
    let subject = |x: bf16| bf16::from_f32(x.to_f32() * x.to_f32() / x.to_f32());
    let partly = verify(check("1..1e30"), subject);
    assert!(partly.is_ok() && partly.inputs() == 64 * 128 && partly.unconstrained() > 0, "{partly}");
    let wholly = verify(check("1e20..1e30"), subject);
    assert!(!wholly.is_ok() && wholly.failing() == 0 && wholly.inputs() == 0, "{wholly}");
    // Even there, a result that no arithmetic could give fails.
    let negated = verify(check("1e20..1e30"), |x: bf16| -x);
    assert_eq!(negated.failing(), negated.unconstrained());
    assert!(!negated.to_string().contains("of 0 inputs"), "{negated}");

    let scratch = Scratch::new();
    let options = "--define 'x * x / x' --format bf16 --range 1e20..1e30 --compute-type f32";
    let report = scratch.sweep(&format!("{options} --cpp INFINITY"), 3);
    assert_eq!(report.sweeps[0].status(), Status::Inconclusive);
    scratch.sweep(&format!("{options} --cpp NAN --out wrong"), 1);
    scratch.run("show wrong --html page.html").exits(1);
}

#[test]
fn a_flush_an_overflow_or_an_underflow_allows_no_value_on_the_way() {
    let product = |scale: f32| {
        let check = Check::formula("a * b").range("a=0x0300..0x0310,b=8..1000").compute_type("f32").ftz();
        verify(check, move |a: f16, b: f16| f16::from_f32(scale * a.to_f32() * b.to_f32())).is_ok()
    };
    assert_eq!([1.0, 0.0, 0.5].map(product), [true, true, false]);

    for (formula, range) in
        [("a / sqrt(b * b)", "a=1e20..1e21,b=1e20..1e21"), ("b * b * a", "a=1e30..1e31,b=1e-25..1e-24")]
    {
        let scaled = |scale: f64| {
            verify(Check::formula(formula).range(range).compute_type("f32"), move |a: bf16, b: bf16| {
                let [a, b] = [a, b].map(bf16::to_f64);
                bf16::from_f64(scale * if b > 1.0 { a / b } else { b * b * a })
            })
        };
        assert_eq!([1.0, 0.0, 0.37].map(|scale| scaled(scale).is_ok()), [true, true, false], "{formula}");
    }
}

#[test]
fn a_kernel_of_f16_may_overflow_as_f16_or_as_f32_but_gives_nothing_between() {
    let quotient = |scale: f32| {
        let check = Check::formula("a / (b * b)").range("a=1000..1010,b=300..1000").compute_type("f16");
        verify(check, move |a: f16, b: f16| f16::from_f32(scale * a.to_f32() / b.to_f32().powi(2))).is_ok()
    };
    assert_eq!([1.0, 0.0, 0.5].map(quotient), [true, true, false]);
}

#[test]
fn advice_offers_it_only_where_it_is_the_cure() {
    let scratch = Scratch::new();
    let advice = |options: &str| scratch.sweep(options, 1).sweeps[0].would_pass().unwrap_or_default();
    assert_eq!(advice(&format!("{AVERAGE} {SOUND}")), "--compute-type f32");
    scratch.sweep(&format!("{AVERAGE} {SOUND} --compute-type f32"), 0);

    let narrow = advice(&format!("{AVERAGE} --cpp 'float(decltype(a)(0.9f * float(a))) + 0.1f * float(b)'"));
    let unfused = advice(
        "--op fma --format f32 --range a=0x3f8ccccd,b=0x3fa66666,c=-1.44..-1.42 --cpp 'a * b + c' --flag=-ffp-contract=off",
    );
    assert!(!narrow.contains("compute-type") && !unfused.contains("compute-type"), "{narrow}; {unfused}");
}

#[test]
fn a_report_keeps_it_and_eval_shows_the_interval() {
    let scratch = Scratch::new();
    let entry = |a: u32, value: &str| {
        let subject = "cpp = '0.9f * float(a) + 0.1f * float(b)'";
        format!(
            "[[sweep]]\ndefine = '0.9 * a + 0.1 * b'\nformat = 'bf16'\nrange = 'a={a}'\n{subject}\ncompute_type = {value}\n"
        )
    };
    scratch.write("suite.toml", entry(1, "'float32'") + &entry(2, "20"));
    let report = scratch.sweep("--suite suite.toml --out report", 0);
    let names: Vec<_> = report.sweeps.iter().map(|own| own.label.rule().compute_type.unwrap().to_string()).collect();
    assert_eq!(names, ["f32", "20"]);
    scratch.run("diff report report").exits(0);

    let replay = report.sweeps[0].label.replay.strip_prefix("ulpsweep ").unwrap();
    scratch.run(&format!("{replay} 1 -9")).exits(0).prints("--compute-type f32 could give 0xb4").prints("passes");
    scratch.run(&format!("eval {AVERAGE} {SOUND} 1 -9")).exits(1);
}

#[test]
fn it_is_refused_where_it_has_no_meaning() {
    let scratch = Scratch::new();
    for (options, cause) in [
        ("--op exp --compute-type e4m3", "or a number of significant bits from 2 to 53"),
        ("--op exp --compute-type 54", "and not `54`"),
        ("--op exp --cpp a --against cpu --compute-type f32", "not --against"),
        ("--op mine --arity 1 --cpp a --against cpp:a --compute-type f32", "not --against"),
        ("--op exp --cpp a --grad a --compute-type f32", "backward pass"),
        ("--op convert --to e4m3 --compute-type f32", "has no arithmetic"),
        ("--op fma --on cuda --exhaustive --compute-type f32", "--exhaustive"),
        ("--module quantise --op mx_floor --to e4m3 --python q.py:f --compute-type f32", "--compute-type"),
    ] {
        scratch.run(&format!("run --format f16 {options}")).exits(2).complains(cause);
    }
}
