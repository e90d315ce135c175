//! Builds the GPU's verdict on an element of a product for the host, and holds it equal to that in Rust.

use libloading::Library;
use rayon::prelude::*;
use ulpsweep::float::{BF16, F16, F32, Format};
use ulpsweep::gpu_judge::{self, ProductPlan, ProductRule};
use ulpsweep::hash::mix;
use ulpsweep::reference::formula::{Factor, Sums};
use ulpsweep::reference::{ComputeType, Parameters, ProductComputation, ProductFunction, ShapedDefinition, poison};
use ulpsweep::sweep::shaped::{Results, Verdicts};
use ulpsweep::sweep::{Class, Rule};

use crate::gpu_judge::on_host::{MATCH, compile_for_host, results};

/// This has a twin in `tests/cases/judge-on-host/product.cpp`.
#[derive(Debug)]
#[repr(C)]
struct Answer {
    steps: i64,
    ulp: f64,
    is_unconstrained: u32,
    class: u32,
    got: u32,
    want: u32,
}

fn product(format: Format, to: Format, saturate: bool) -> ProductFunction {
    let definition = ShapedDefinition {
        name: "matmul".into(),
        formula: None,
        format,
        operands: Vec::new(),
        per_column: Vec::new(),
        results: Vec::new(),
        target: Some(to),
        saturate,
        parameters: Parameters::default(),
        gradient: None,
    };
    ProductFunction::new(&definition).unwrap()
}

fn compile(function: &ProductFunction, edit: impl Fn(String) -> String) -> Library {
    let verdicts = Verdicts::new(&function.shaped, Rule::default());
    compile_for_host(ProductPlan::build_for(verdicts, String::new()), "product.cpp", edit)
}

/// Describes the first result on which the two differ.
fn disagreement(function: &ProductFunction, library: &Library) -> Option<String> {
    // SAFETY: `product.cpp` defines the function with this signature, and it only reads its arguments.
    let answer = unsafe { library.get::<extern "C" fn(&ProductRule, &[Factor; 2], u32) -> Answer>(b"answer") }.unwrap();
    let strict = Rule { zero_any: true, ..Rule::default() };
    let rules = [
        strict,
        Rule { tolerance: 1, ftz: true, ..strict },
        Rule { max_ulp: Some(1.2), compute_type: Some(ComputeType::Bits(11)), ..strict },
        Rule { atol: Some(1e-3), rtol: Some(0.01), compute_type: Some(ComputeType::Format(F16)), ..strict },
    ];
    let (format, to) = (function.shaped.signature.operand, function.shaped.signature.result);
    let specials = format.special_values();
    for (rule, seed) in rules.into_iter().flat_map(|rule| (0..4000).map(move |seed| (rule, seed))) {
        let verdicts = Verdicts::new(&function.shaped, rule);
        let mut computation = ProductComputation::new(function, verdicts.compute_type(), rule.ftz);
        let bits = |random: u64| {
            specials.get(random as usize % (3 * specials.len())).copied().unwrap_or(mix(random) % format.patterns())
        };
        let factors = [0, 1].map(|place| computation.factor(place, bits(mix(seed << 1 | place as u64))));
        let count = [1.0, 24.0, 1024.0][seed as usize % 3];
        let mut sums = Sums::default();
        sums.add(factors[0], factors[1], count);
        let allowed = computation.allowed(sums, &[0; 8]);
        let theirs = ProductRule { rule: gpu_judge::Rule::new(rule, &[]), bound: computation.bound, count };
        let ends = [allowed.possible.low, allowed.possible.high].map(|end| results(to, verdicts.rounded(end)));
        for got in ends.concat().into_iter().chain([u64::from(poison(to)) % to.patterns()]) {
            let theirs = answer(&theirs, &factors, got as u32);
            let is_weak = verdicts.is_weak(allowed);
            let ours = verdicts.judge_results(allowed, Results { got, other: 0 }, || allowed.possible.may_be_nan);
            let ours = ours.filter(|own| !is_weak || own.verdict.class != Class::Within);
            let is_same = ours.map_or(theirs.class == MATCH, |own| {
                let found = (own.verdict.class as u32, own.verdict.steps, own.verdict.ulp, own.got, own.want);
                found == (theirs.class, theirs.steps, theirs.ulp, theirs.got.into(), theirs.want.into())
            });
            if !is_same || u32::from(is_weak) != theirs.is_unconstrained {
                let ours = ours.map(|own| (own.verdict, own.want));
                return Some(format!(
                    "{} under {rule:?}, {:?}, given {got:#x}: {ours:?}, {theirs:?}",
                    function.shaped, allowed.possible
                ));
            }
        }
    }
    None
}

#[test]
fn the_gpus_verdicts_are_the_plain_ones() {
    let functions = [(F16, F16, false), (F16, F16, true), (BF16, BF16, false), (BF16, F32, false), (F32, F32, false)];
    let found = |(format, to, saturate)| {
        let function = product(format, to, saturate);
        disagreement(&function, &compile(&function, |text| text))
    };
    assert_eq!(functions.into_par_iter().filter_map(found).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_fault_in_the_gpus_verdicts_is_found() {
    let function = product(BF16, F32, false);
    let faults = [
        ("terms * p.bound.share", "2 * terms * p.bound.share"),
        ("reach + loss <= p.bound.max_finite", "2 * reach <= p.bound.max_finite"),
        ("got == Cell(POISON) && ", "false && "),
    ];
    faults.into_par_iter().for_each(|(right, wrong)| {
        assert!(disagreement(&function, &compile(&function, |text| text.replace(right, wrong))).is_some(), "{wrong}");
    });
}
