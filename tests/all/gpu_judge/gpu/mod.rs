//! The GPU's judge, held to the CPU's.

mod formulas;
mod planted;
mod seeded;
mod single;
mod small_formats;

use ulpsweep::report::{JudgedOn, SweepResult};

use crate::support::{Scratch, repository, timeless};

/// Runs with each judge, and gives the sweeps, which must be the same.
#[track_caller]
fn with_both_judges(scratch: &Scratch, arguments: &str, code: i32) -> Vec<SweepResult> {
    let [on_gpu, on_cpu] =
        ["gpu", "cpu"].map(|judge| timeless(scratch.sweep(&format!("{arguments} --judge {judge}"), code)));
    assert_eq!(on_gpu.len(), on_cpu.len());
    for (mut on_gpu, on_cpu) in on_gpu.into_iter().zip(&on_cpu) {
        let name = &on_cpu.label.sweep;
        assert!(on_gpu.stop.is_none(), "{name}: {}", on_gpu.reason());
        assert_eq!([on_gpu.findings.judged_on, on_cpu.findings.judged_on], [JudgedOn::Gpu, JudgedOn::Cpu], "{name}");
        assert_eq!(on_gpu.findings.tally.counts, on_cpu.findings.tally.counts, "{name}");
        on_gpu.findings.judged_on = JudgedOn::Cpu;
        assert!(on_gpu == *on_cpu, "{name}");
    }
    on_cpu
}

const RULES: [&str; 9] = [
    "",
    "ulp = 0",
    "ulp = 25",
    "max_ulp = 1.25",
    "atol = 0.001\nrtol = 0.002",
    "zero = 'any'",
    "ftz = true",
    "ftz = true\nzero = 'any'\nmax_ulp = 1.0",
    "waive = ['nan', 'ulp:a=-2..2', 'sign:a=0..', 'value']",
];

/// Each op that has a true value of its own on the GPU, in `x`, `y` and `z`.
const OPS: [(&str, &str); 23] = [
    ("add", "x + y"),
    ("sub", "x - y"),
    ("mul", "x * y"),
    ("div", "x / y"),
    ("pow", "powf(x, y)"),
    ("atan2", "atan2f(x, y)"),
    ("hypot", "hypotf(x, y)"),
    ("logaddexp", "fmaxf(x, y) + log1pf(expf(-fabsf(x - y)))"),
    ("fdim", "fdimf(x, y)"),
    ("fmod", "fmodf(x, y)"),
    ("remainder", "remainderf(x, y)"),
    ("mod", "x - y * floorf(x / y)"),
    ("floor_divide", "floorf(x / y)"),
    ("fmin", "fminf(x, y)"),
    ("maximum", "fmaxf(x, y)"),
    ("copysign", "copysignf(x, y)"),
    ("nextafter", "x"),
    ("atan2pi", "atan2f(x, y) / 3.1415927f"),
    ("compound", "powf(1 + x, y)"),
    ("swiglu", "x / (1 + expf(-x)) * y"),
    ("geglu", "x * normcdff(x) * y"),
    ("xlogy", "x * logf(y)"),
    ("fma", "fmaf(x, y, z)"),
];

/// A suite of subjects that are spoiled at random, each with a seed of its own.
#[derive(Default)]
struct SpoiledSuite {
    text: String,
    entries: usize,
}

impl SpoiledSuite {
    fn add(&mut self, keys: &str, rule: &str) {
        let header = repository("tests/cases/subjects/spoiled.cuh");
        self.entries += 1;
        self.text += &format!("[[sweep]]\ninclude = {header:?}\nmacro = 'SEED={}'\n{keys}\n{rule}\n", self.entries);
    }

    /// The ranges take turns: around zero, around one, and around the greatest finite value.
    fn add_op(&mut self, op: &str, formula: &str, rule: &str) {
        let (format, one, infinity) = [("f16", 0x3c00, 0x7c00), ("bf16", 0x3f80, 0x7f80)][self.entries % 2];
        let first = [0x8000, one - 1, infinity - 1][self.entries / 2 % 3];
        let (last, more) = if op == "fma" { ("c", ",b=0x3bfe..0x3c01,c=-9..") } else { ("b", "") };
        let right = format!("[](float x, float y, float z) {{ return {formula}; }}(read(a), read(b), read({last}))");
        let key = format!("pattern(a) << 32 | pattern(b) << 16 | pattern({last})");
        let range = format!("a={first:#x}..{:#x}{more}", first + 2);
        self.add(
            &format!("op = '{op}'\nformat = '{format}'\nrange = '{range}'\ncuda = 'spoiled(T({right}), {key})'"),
            rule,
        );
    }

    fn check(self) -> Vec<SweepResult> {
        let scratch = Scratch::new();
        scratch.write("suite.toml", self.text);
        let sweeps = with_both_judges(&scratch, "--suite suite.toml", 1);
        assert!(sweeps.len() == self.entries && sweeps.iter().all(|sweep| sweep.findings.tally.counts.failing > 0));
        sweeps
    }
}

#[test]
#[ignore = "needs a GPU"]
fn seeded_faults_are_judged_alike_under_every_rule() {
    let mut suite = SpoiledSuite::default();
    for (turn, (op, formula)) in OPS.into_iter().enumerate() {
        // Every rule meets the op whose true value the GPU knows least well, and each other op meets some.
        let rules = RULES.iter().cycle().skip(turn).step_by(4).take(if op == "pow" { RULES.len() } else { 3 });
        rules.for_each(|rule| suite.add_op(op, formula, rule));
    }
    suite.text += "[[waiver]]\nop = 'add'\nclass = 'ulp'\nmax_steps = 2\nreason = 'planted'\noptional = true\n";
    let counts: Vec<_> = suite.check().iter().map(|sweep| sweep.findings.tally.counts).collect();
    for place in 1..counts[0].classes().len() {
        let (class, _) = counts[0].classes()[place];
        assert!(counts.iter().any(|own| own.classes()[place].1 > 0) || class == ulpsweep::Class::Value, "{class}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn lanes_predicates_and_conversions_are_judged_alike() {
    let mut suite = SpoiledSuite::default();
    for (turn, rule) in RULES.into_iter().enumerate() {
        let (op, sign) = [("add", '+'), ("mul", '*'), ("pow", '*')][turn % 3];
        let format = ["f16", "bf16"][turn % 2];
        let subject = format!("cuda_packed = 'spoiled_lanes(a {sign} b, a, b)'");
        suite.add(&format!("op = '{op}'\nformat = '{format}'\nrange = 'a=0x000e..0x0011,b=-9..'\n{subject}"), rule);
    }
    for rule in ["", "ftz = true", "waive = 'value:b=0..'"] {
        suite.add("op = 'lt'\nformat = 'f16'\nrange = 'a=0x0000..0x0002'\ncuda = 'read(a) <= read(b)'", rule);
    }
    let conversions = [
        ("f32", "f16", "0x387ffff0..0x38a00010", ""),
        ("f32", "bf16", "0x00000000..0x001fffff", "ftz = true"),
        ("f32", "f16", "0x7f700000..0x7f8fffff", "rounding = 'zero'\nsaturate = true"),
        ("f32", "e4m3", "0x43e00000..0x43ffffff", "max_ulp = 0.75"),
        ("f32", "e5m2", "0xc7600000..0xc77fffff", "saturate = true"),
        ("i32", "f16", "0xfff00000..0xffffffff", "rounding = 'up'"),
        ("u32", "bf16", "0x00000000..0x001fffff", "rounding = 'down'\nwaive = 'sign'"),
        ("f64", "bf16", "0x3000000000000000..0x3fffffffffffffff", ""),
    ];
    for (format, to, range, rule) in conversions {
        let result = ulpsweep::float::Format::named(to).unwrap().names.c_type;
        let subject = format!("cuda = 'spoiled({result}(float(a)), pattern(a))'");
        suite.add(&format!("op = 'convert'\nformat = '{format}'\nto = '{to}'\nrange = '{range}'\n{subject}"), rule);
    }
    assert!(suite.check().iter().any(|sweep| sweep.findings.tally.counts.uneven > 0));
}

#[test]
#[ignore = "needs a GPU"]
fn a_subject_is_judged_alike_against_another() {
    let mut suite = SpoiledSuite::default();
    let rules = RULES.into_iter().filter(|rule| !rule.contains("ftz")).chain(["nan = 'bits'"]);
    for (turn, rule) in rules.enumerate() {
        for (op, formula) in [("fmin", "fminf(a, b)"), ("mul", "float(a) * float(b)")] {
            let (format, infinity) = [("f16", 0x7c00), ("bf16", 0x7f80), ("f32", 0x7f80_0000)][turn % 3];
            let range = [format!("a={infinity:#x}..{:#x}", infinity + 2), "a=0".into()];
            // A result that is left unwritten would send its whole tile to the CPU.
            let subject = format!("cuda = 'spoiled<T, false>(T({formula}), pattern(a) << 32 | pattern(b))'");
            let keys = format!("op = '{op}'\nformat = '{format}'\nagainst = 'cuda:{formula}'\n{subject}");
            range.iter().for_each(|range| suite.add(&format!("{keys}\nrange = '{range}'"), rule));
        }
    }
    suite.add("op = 'add'\nformat = 'f16'\nrange = 'a=1'\nagainst = 'cuda'\ncuda = 'spoiled(a + b, pattern(b))'", "");
    let scratch = Scratch::new();
    scratch.write("suite.toml", suite.text);
    let sweeps = with_both_judges(&scratch, "--suite suite.toml", 1);
    assert!(sweeps.len() == suite.entries && sweeps.iter().all(|sweep| sweep.findings.tally.counts.differing > 1000));

    scratch.write(
        "lazy.cuh",
        "__device__ __half lazy(__half x) { if (x == __half(3)) asm volatile(\"exit;\"); return x; }",
    );
    let both_unwritten =
        "--op add --format f16 --range a=1 --include lazy.cuh --cuda lazy(a+b) --against cuda:lazy(b+a)";
    scratch.run(&format!("run {both_unwritten} --judge gpu")).exits(3).prints("the reference wrote no result");
}

#[test]
#[ignore = "needs a GPU"]
fn subjects_that_are_wrong_on_billions_are_judged_alike() {
    let scratch = Scratch::new();
    for arguments in [
        "--op add --format f16 --cuda 'a - b' --waive inf",
        "--op pow --format bf16 --on cuda --flag=--use_fast_math --ftz --max-ulp 0.75",
        "--op atan2 --format bf16 --cuda 'atan2f(b, a)' --range a=0..",
    ] {
        assert!(with_both_judges(&scratch, arguments, 1)[0].findings.tally.counts.differing > 100_000_000);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn one_wrong_or_unwritten_result_among_all_is_found() {
    let scratch = Scratch::new();
    let header = "
        __device__ __half sum(__half a, __half b) {
            const unsigned input = unsigned(__half_as_ushort(a)) << 16 | __half_as_ushort(b);
            if (input == UNWRITTEN) asm volatile(\"exit;\");
            return input == WRONG ? __ushort_as_half(0x1234) : a + b;
        }";
    scratch.write("sum.cuh", header);
    for [wrong, unwritten] in [[0, 0xffff_ffff], [0xffff_ffff, 0], [0x9e37_79b9u64, 0x00ff_ffff]] {
        let subject = format!("--include sum.cuh --cuda 'sum(a, b)' -D WRONG={wrong}u -D UNWRITTEN={unwritten}u");
        let findings = scratch.sweep(&format!("--op add --format f16 {subject}"), 1).sweeps.remove(0).findings;
        let rows = &findings.tally.rows;
        assert!(findings.judged_on == JudgedOn::Gpu && rows.len() == 2 && findings.tally.counts.failing == 2);
        assert!(rows.iter().any(|row| row.input == wrong && row.got == 0x1234));
        assert!(rows.iter().any(|row| row.input == unwritten && row.verdict.class == ulpsweep::Class::Unwritten));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_subject_sees_no_input_that_is_out_of_range() {
    let subject = "--cuda '(float(a) < 1 || float(b) > 2) ? (__trap(), a) : a * b'";
    with_both_judges(&Scratch::new(), &format!("--op mul --format f16 --range a=1..1.02,b=-1..2 {subject}"), 0);
}

#[test]
#[ignore = "needs a GPU"]
fn packed_predicates_device_launches_and_shards_are_judged_alike() {
    let scratch = Scratch::new();
    with_both_judges(&scratch, "--op lt --format f16 --cuda-packed '__hle2(a, b)' --range a=-1e-6..1e-6", 1);
    let faulty = "--op add --format bf16 --cuda 'a - b' --range a=1..3,b=-9..";
    with_both_judges(&scratch, &format!("{faulty} --launch device"), 1);
    (1..=3).for_each(|k| drop(scratch.sweep(&format!("{faulty} --judge gpu --shard {k}/3 --out s{k}"), 1)));
    scratch.run("merge s1 s2 s3 --out merged").exits(1);
    let whole = scratch.sweep(&format!("{faulty} --judge cpu"), 1);
    assert!(scratch.report("merged").sweeps[0].findings.tally == whole.sweeps[0].findings.tally);
}

/// What a scenario meets may vary from run to run, so only the sweeps of inputs are compared.
#[test]
#[ignore = "needs a GPU"]
fn the_nightly_suite_is_judged_alike() {
    compare_judges_on_nightly_suite("", 0);
}

#[test]
#[ignore = "needs a GPU"]
fn the_nightly_suite_is_judged_alike_with_fast_math() {
    compare_judges_on_nightly_suite("--flag=--use_fast_math", 1);
}

fn compare_judges_on_nightly_suite(flags: &str, code: i32) {
    let scratch = Scratch::new();
    // The file lacks the suite `f32`, which would take the CPU many minutes.
    let suite = repository("golden/suites/nightly.toml");
    let [on_gpu, on_cpu] = ["gpu", "cpu"]
        .map(|judge| timeless(scratch.sweep(&format!("--suite {suite:?} {flags} --judge {judge}"), code)));
    let judged_on_gpu = on_gpu.iter().filter(|sweep| sweep.findings.judged_on == JudgedOn::Gpu).count();
    assert!(on_gpu.len() == on_cpu.len() && judged_on_gpu > 100);
    for (mut on_gpu, on_cpu) in on_gpu.into_iter().zip(on_cpu) {
        on_gpu.findings.judged_on = JudgedOn::Cpu;
        assert!(on_gpu.label.signature.is_none() || on_gpu == on_cpu, "{}", on_cpu.label.sweep);
    }
}
