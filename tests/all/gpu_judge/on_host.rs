//! Builds the GPU's copy of the rule for the host, and holds it equal to the rule in Rust.

use std::process::Command;

use libloading::Library;
use rayon::prelude::*;
use ulpsweep::backend::cuda::Build;
use ulpsweep::float::{Format, Rounding};
use ulpsweep::gpu_judge::{self, Basis, Kernels};
use ulpsweep::hash::mix;
use ulpsweep::reference::Function;
use ulpsweep::sweep::{Class, Domain, Judge, Rule, Waiver};

use crate::support::{Scratch, repository};

const INPUTS: u64 = 1500;
/// The number that the GPU has for a result that matches.
pub const MATCH: u32 = 8;

/// This has a twin in `tests/cases/judge-on-host/rule.cpp`.
#[derive(Debug)]
#[repr(C)]
struct Answer {
    operands: [u64; 3],
    steps: i64,
    least_ulp: f64,
    greatest_ulp: f64,
    predicted: u32,
    class: u32,
    /// The waiver's place, counted from 1, or else 0.
    waiver: u32,
    is_referred: u32,
}

fn compile(function: Function, edit: impl Fn(String) -> String) -> Library {
    compile_for_host(Kernels::build(Basis::exact(function), function, 1, String::new()), "rule.cpp", edit)
}

/// Compiles one of the cases with the headers of a judge, after `edit` has had its say on the text of each.
pub fn compile_for_host(build: Build, case: &str, edit: impl Fn(String) -> String) -> Library {
    let scratch = Scratch::new();
    build.headers.into_iter().for_each(|(name, text)| scratch.write(&name, edit(text)));
    for shared in ["numbering.h", "range.h"] {
        std::fs::copy(repository("kernels").join(shared), scratch.path("ulpsweep").join(shared)).unwrap();
    }
    let cases = repository("tests/cases/judge-on-host");
    std::fs::copy(cases.join("warp.cuh"), scratch.path("ulpsweep/judge/warp.cuh")).unwrap();
    let mut compiler = Command::new("c++");
    compiler.current_dir(scratch.path("")).arg(cases.join(case));
    compiler.args(["-std=c++17", "-ffp-contract=off", "-shared", "-fPIC", "-I.", "-o", "rule.so"]);
    assert!(compiler.args(build.options.iter().filter(|option| option.starts_with("-D"))).status().unwrap().success());
    // SAFETY: the library has no code that runs as it loads.
    unsafe { Library::new(scratch.path("rule.so")) }.unwrap()
}

pub fn judges(function: Function) -> Vec<Judge> {
    let strict = Rule::default();
    let rules = [
        strict,
        Rule { tolerance: 2, zero_any: true, ..strict },
        Rule { tolerance: 1, ftz: true, ..strict },
        Rule { max_ulp: Some(1.2), ..strict },
        Rule { max_ulp: Some(0.7), ftz: true, zero_any: true, ..strict },
        Rule { atol: Some(1e-3), rtol: Some(0.01), ..strict },
    ];
    let waiver = |index, class, range: &str, max_steps| {
        let inputs =
            Domain::whole(function.op.name, function.numbering(), Some(&range.parse().unwrap()), u64::MAX).unwrap();
        Waiver { index, inputs, class, max_steps }
    };
    let waivers = vec![waiver(0, Class::Ulp, "a=-4..1e3", Some(2)), waiver(1, Class::Nan, "a=0..", None)];
    let judge = |rule: Rule, waivers| {
        let zero_any = rule.zero_any || function.op.differentiated_by().is_some();
        Judge { function, rule: Rule { zero_any, ..rule }, waivers }
    };
    rules.into_iter().map(|rule| judge(rule, Vec::new())).chain([judge(strict, waivers)]).collect()
}

/// A seeded input, in which about half of the operands are special values.
pub fn seeded_input(function: Function, seed: u64) -> u64 {
    let specials = function.format.special_values();
    let mut operands = function.operands(mix(seed) % function.numbering().inputs());
    for (operand, random) in operands.iter_mut().zip((1..).map(|place| mix(seed << 2 | place) as usize)) {
        *operand = specials.get(random % (2 * specials.len())).copied().unwrap_or(*operand);
    }
    function.numbering().input(&operands[..function.op.arity() as usize])
}

/// Results that lie near the right one, and others of every class.
pub fn results(to: Format, want: u64) -> Vec<u64> {
    let near = (0..=6).map(|steps| (want + to.patterns() + steps - 3) % to.patterns());
    let others = if to.is_float() { to.special_values() } else { Vec::new() };
    near.chain([want ^ to.sign_bit()]).chain(others).filter(|&bits| bits < to.patterns()).collect()
}

/// Describes the first result on which the two copies of the rule differ.
pub fn disagreement(function: Function, library: &Library, inputs: u64) -> Option<String> {
    // SAFETY: `rule.cpp` defines the function with this signature, and it only reads the rule.
    let answer = unsafe { library.get::<extern "C" fn(&gpu_judge::Rule, u64, u32, u32) -> Answer>(b"answer") }.unwrap();
    let (mut asked, mut referred) = (0, 0);
    for judge in judges(function) {
        let rule = gpu_judge::Rule::of(&judge);
        for input in (0..inputs).map(|seed| seeded_input(function, seed)) {
            let operands = function.operands(input);
            // The tally sees only inputs whose result the screen has decided.
            let Ok(want) = function.exact(operands) else { continue };
            for got in results(function.to, want) {
                let theirs = answer(&rule, input, got as u32, want as u32);
                asked += 1;
                // The sign of a gradient's zero may be unknown, and then the screen leaves the input to the CPU.
                let may_lack_sign = function.op.differentiated_by().is_some() && function.to.is_zero(want);
                referred += if may_lack_sign { 0 } else { theirs.is_referred };
                let ours = judge.verdict(&operands, got, want);
                let has_same_verdict = ours.map_or(theirs.class == MATCH, |ours| {
                    let waiver = Waiver::first_covering(&judge.waivers, &operands, ours.class, ours.steps)
                        .map_or(0, |index| index as u32 + 1);
                    (ours.class as u32, ours.steps, waiver) == (theirs.class, theirs.steps, theirs.waiver)
                        && (theirs.least_ulp..=theirs.greatest_ulp).contains(&ours.ulp)
                });
                // `formulas_on_host` checks the results of a formula, which need not always be decided.
                let predicts_it = !Kernels::predict(function)
                    || Rule::default().classify(function.to, theirs.predicted.into(), want).is_none();
                if theirs.operands != operands[..3] || !predicts_it || !has_same_verdict && theirs.is_referred == 0 {
                    return Some(format!("{function} under {:?}, given {got:#x}: {ours:?}, {theirs:x?}", judge.rule));
                }
            }
        }
    }
    // A kink is left to the CPU too, and the special operands are often kinks.
    let share = if Kernels::predict(function) { 50 } else { 6 };
    (referred > asked / share).then(|| format!("{function}: {referred} of {asked} results were left to the CPU"))
}

/// The function as a sweep of this range numbers it.
fn swept(op: &str, format: &str, range: &str) -> Function {
    let function = Function::named(op, format).unwrap();
    function.numbered(Domain::new(function, Some(&range.parse().unwrap())).unwrap().numbering())
}

#[test]
fn the_gpus_rule_gives_the_verdicts_of_the_plain_one() {
    let all = "0x0..";
    let ops = [
        ("add", "f16", all),
        ("div", "bf16", all),
        ("fmin", "f16", all),
        ("pow", "bf16", all),
        ("lt", "f16", all),
        ("fma", "f16", all),
        ("log", "f32", all),
        ("relu", "f32", all),
        ("fma", "f32", all),
        ("mul", "f32", "a=1.1..1.2,b=-3.00001..-3"),
    ];
    let conversions = [("f16", false), ("e4m3", true), ("e5m2fnuz", true), ("e2m1", false), ("e8m0", false)];
    let conversions = conversions.map(|(to, saturate)| Function {
        to: Format::named(to).unwrap(),
        rounding: Rounding { saturate, ..Rounding::default() },
        ..swept("convert", "f32", all)
    });
    let functions = [&ops.map(|(op, format, range)| swept(op, format, range))[..], &conversions].concat();
    let found = |function| disagreement(function, &compile(function, |text| text), INPUTS);
    assert_eq!(functions.into_par_iter().filter_map(found).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_fault_in_the_gpus_rule_is_found() {
    let function = swept("mul", "f16", "0x0..");
    let faults = [
        ("<= rule.tolerance", "<= rule.tolerance + 1"),
        ("if (rule.ftz) {", "if (true) {"),
        ("u32(steps) <= waiver.max_steps", "true"),
    ];
    faults.into_par_iter().for_each(|(right, wrong)| {
        assert!(
            disagreement(function, &compile(function, |text| text.replace(right, wrong)), INPUTS).is_some(),
            "{wrong}"
        );
    });
}
