//! Suite files.

use ulpsweep::plan::{Arguments, Request, suite};
use ulpsweep::report::Status;

use crate::support::{Scratch, arguments, exact_table, repository, timeless};

const SUITE: &str = r#"[[sweep]]
op = ["exp", "cbrt"]
on = "cpu"
range = "0..100"
tolerance = { exp = 0 }

[[sweep]]
op = "log"
format = "f16"
table = "données/log 16.bin"

[[waiver]]
op = "exp"
range = "0..0.01"
class = "ulp"
reason = "rounds twice"

[[waiver]]
op = "cbrt"
class = "nan"
reason = "long fixed"
"#;

#[test]
fn waived_results_are_counted_and_stale_waivers_reported() {
    let scratch = Scratch::new();
    scratch.write_table("données/log 16.bin", &exact_table("log", "f16"));
    scratch.write("s.toml", SUITE);
    // f16 exp is wrong at 0x1f79, which is waived, and at 0x25cf, which is outside the waiver's range.
    scratch.run("run --suite s.toml --out r").exits(1).prints("the waiver for cbrt nan matched nothing: long fixed");
    let report = scratch.report("r");
    let counts = report.sweeps[0].findings.tally.counts;
    assert_eq!((counts.differing, counts.ulp, counts.waived, counts.failing), (2, 2, 1, 1));
    assert_eq!(report.waivers.iter().map(|waiver| waiver.matched).collect::<Vec<_>>(), [1, 0]);
    assert_eq!(report.sweeps.iter().map(|sweep| sweep.label.rule().tolerance).collect::<Vec<_>>(), [0, 0, 1, 1, 1]);

    scratch.write("s.toml", SUITE.replace("0..0.01", "0..1"));
    let narrowed = scratch.sweep("--suite s.toml --op exp --format f16", 0);
    assert_eq!(narrowed.sweeps.iter().map(|sweep| sweep.status()).collect::<Vec<_>>(), [Status::Waived]);
    assert_eq!(narrowed.stale_waivers().count(), 0);
}

#[test]
fn a_waiver_names_its_subject_as_the_sweep_does() {
    let scratch = Scratch::new();
    scratch.write_table("tables/neg.bin", &exact_table("abs", "f16"));
    let keys = "op = 'neg'\nformat = 'f16'";
    let subject = "'table:tables/{op}.bin'";
    let waiver = format!("[[waiver]]\n{keys}\nsubject = {subject}\nclass = 'sign'\nreason = 'known'");
    scratch.write("s.toml", format!("[[sweep]]\n{keys}\non = {subject}\nrange = '1..2'\n{waiver}"));
    assert_eq!(scratch.sweep("--suite s.toml", 0).sweeps[0].status(), Status::Waived);
}

#[test]
fn a_default_subject_is_not_compared_with_itself() {
    let subjects = |against: &str, flag: &[String]| {
        let mut given = arguments(&format!("--op sin --format f16 --against {against}"));
        given.compiling.flag = flag.into();
        let plan = Request::single(given).plan().unwrap();
        plan.iter().map(|planned| planned.sweep.label().subject.clone()).collect::<Vec<_>>().join(",")
    };
    assert_eq!(
        [subjects("cpu", &[]), subjects("cuda", &[]), subjects("cuda", &["-G".into()])],
        ["cuda", "cpu", "cpu,cuda"]
    );
}

#[test]
fn a_suite_reads_the_same_however_it_was_saved() {
    let scratch = Scratch::new();
    scratch.write_table("mes suités/données/log 16.bin", &exact_table("log", "f16"));
    let sweeps = |text: String| {
        scratch.write("mes suités/s 1.toml", text);
        timeless(scratch.sweep("--suite 'mes suités/s 1.toml'", 1))
    };
    let clean = sweeps(SUITE.into());
    for text in [format!("\u{feff}{}", SUITE.replace('\n', "\r\n")), SUITE.replace('\n', " \t\n  ").replace('"', "'")] {
        assert!(sweeps(text) == clean);
    }
}

#[test]
fn a_typo_gets_its_line_and_the_expected_name() {
    let cases = [
        ("tolerance =", "tolerence =", "s.toml:5: unknown key `tolerence`; did you mean `tolerance`?"),
        ("\"cbrt\"]", "\"cbtr\"]", "s.toml:2: unknown op `cbtr`; did you mean `cbrt`?"),
        ("{ exp =", "{ epx =", "s.toml:5: unknown op `epx`; did you mean `exp`?"),
        ("{ exp =", "{ exp2 =", "s.toml:5: the tolerance for `exp2` applies to no sweep"),
        ("\"f16\"", "\"ff16\"", "s.toml:9: unknown format `ff16`; did you mean `f16`?"),
        ("\"cpu\"", "\"cpuu\"", "s.toml:3: unknown subject `cpuu`; did you mean `cpu`?"),
        ("0..100", "100..0", "s.toml:4: `100..0` is not a range"),
        ("class = \"nan\"", "class = \"nann\"", "s.toml:20: unknown variant `nann`, expected one of"),
        ("op = \"cbrt\"", "op = \"cbr\"", "s.toml:19: unknown op `cbr`"),
        ("reason = \"long fixed\"", "", "s.toml:18: missing field `reason`"),
        ("[[waiver]]", "[[waivers]]", "s.toml:12: unknown key `waivers`; did you mean `waiver`?"),
        ("on = \"cpu\"", "on = cpu", "s.toml:3: "),
        (
            "op = \"log\"\nformat = \"f16\"\ntable = \"données/log 16.bin\"",
            "op = \"exp\"\nrange = \"0..100\"",
            "s.toml:7: the sweep numeric/exp/f16/0..100/cpu is defined twice",
        ),
    ];
    let scratch = Scratch::new();
    for (right, wrong, message) in cases {
        scratch.write("s.toml", SUITE.replacen(right, wrong, 1).replace('\n', "\r\n"));
        scratch.run("run --suite s.toml").exits(2).complains(message);
    }
    scratch.write("s.toml", "");
    scratch.run("run --suite s.toml").exits(2).complains("no [[sweep]]");
    scratch.run("run --suite nightli").exits(2).complains("did you mean `nightly`?");
    scratch.run("run --suite quick --on cpu --flag=-G").exits(2).complains("CUDA sweeps, and there is none");
    scratch.run("run --suite quick --ulp 0").exits(2).complains("cannot be given with --suite");
    scratch.run("run --suite quick --on cuda-approx").exits(2).complains("has the subject `cuda-approx`");
}

#[test]
fn flags_form_a_matrix_and_the_command_line_adds_to_it() {
    let scratch = Scratch::new();
    scratch.write("s.toml", "[[sweep]]\nop = 'sin'\nformat = 'bf16'\nflag_sets = [[], ['-ftz=true']]\n");
    let command_line = arguments("--flag=-G");
    let plan = suite::load(scratch.path("s.toml").to_str().unwrap(), command_line).unwrap().plan().unwrap();
    let names: Vec<&str> = plan.iter().map(|planned| &*planned.sweep.label().sweep).collect();
    assert_eq!(names, ["numeric/sin/bf16/cpu", "numeric/sin/bf16/cuda[-G]", "numeric/sin/bf16/cuda[-ftz=true -G]"]);
}

#[test]
fn a_scenario_of_a_suite_file_replays_without_the_options_of_python() {
    let plan = suite::load(repository("golden/suites/nightly.toml").to_str().unwrap(), Arguments::default());
    for planned in plan.unwrap().plan().unwrap() {
        assert!(!planned.sweep.label().replay.contains("--import-from"), "{}", planned.sweep.label().replay);
    }
}

#[test]
fn the_nightly_suite_has_every_op_and_module_and_cites_its_tolerances() {
    let plan = suite::load("nightly", Arguments::default()).unwrap().plan().unwrap();
    let labels: Vec<_> = plan.iter().map(|planned| planned.sweep.label()).collect();
    let always_the_users = ["quantise", "rows", "attention"];
    for module in ulpsweep::modules::MODULES.iter().filter(|module| !always_the_users.contains(&module.name)) {
        for op in (module.ops)() {
            let mut sweeps = labels.iter().filter(|label| label.module == module.name && label.op == op);
            assert!(sweeps.any(|label| label.subject == "cuda"), "{} {op}", module.name);
        }
    }
    assert!(labels.iter().all(|label| label.module != "numeric" || !label.source.is_empty()));
    assert!(labels.iter().filter(|label| ["add", "sub", "mul", "div", "sqrt"].contains(&&*label.op) && label.subject != "cuda-approx").all(|label| label.rule().tolerance == 0));
}

#[test]
fn a_flag_beside_a_suite_does_not_reach_the_hosts_compiler() {
    let command_line = arguments("--op exp2 --flag=-G");
    let plan = suite::load("libcudacxx", command_line).unwrap().plan().unwrap();
    let labels = plan.iter().map(|planned| planned.sweep.label());
    let found: std::collections::BTreeSet<_> = labels.map(|label| (&label.subject[..4], &*label.flags)).collect();
    assert_eq!(Vec::from_iter(found), [("cpp:", ""), ("cuda", "-G")]);
}

#[test]
fn a_waiver_is_for_the_file_that_it_names() {
    let scratch = Scratch::new();
    let mut table = exact_table("exp", "f16");
    table[0] += 9;
    scratch.write_table("new/t", &table);
    let waiving = |subject: &str, options: &str| {
        let entry = "[[sweep]]\nop = 'exp'\nformat = 'f16'\non = ['table:new/t', 'cpu']\n";
        let waiver = "[[waiver]]\nop = 'exp'\nclass = 'ulp'\nreason = 'r'\n";
        scratch.write("s.toml", format!("{entry}{waiver}subject = '{subject}'"));
        scratch.run(&format!("run --suite s.toml {options}"))
    };
    for subject in ["table:new/t", "table:./new/t", "table:t"] {
        waiving(subject, "").exits(0).prints("1 waived");
        assert!(!waiving(subject, "--on cpu").exits(0).stdout.contains("stale"));
    }
    waiving("table:old/t", "")
        .exits(2)
        .complains("s.toml:9: the waiver for `table:old/t` would also cover table:new/t");
    waiving("table:u", "").exits(1).prints("stale");
}

#[test]
fn sweeps_that_are_opened_again_for_their_turn_are_judged_and_resumed_like_the_first() {
    let scratch = Scratch::new();
    let mut table = exact_table("neg", "f16");
    table[1029] ^= 1;
    scratch.write_table("t.bin", &table);
    let entry = |input| format!("[[sweep]]\nop = 'neg'\nformat = 'f16'\ntable = 't.bin'\nrange = '{input:#x}'\n");
    scratch.write("s.toml", (0..1030).map(entry).collect::<String>());
    for _ in 0..2 {
        let report = scratch.sweep("--suite s.toml --threads 1 --out r --resume", 1);
        assert_eq!((report.count(Status::Fail), report.sweeps[1029].status()), (1, Status::Fail));
    }
}
