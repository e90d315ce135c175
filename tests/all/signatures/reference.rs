//! The reference of mixed formulas, and the inputs that are chosen for them.

use std::collections::HashSet;

use rayon::prelude::*;
use ulpsweep::float::Format;
use ulpsweep::hash::mix;
use ulpsweep::reference::formula::{Formula, Goal, Reading};
use ulpsweep::reference::{Declared, Function, Interface, Level, Op, OperandBits, Parameters, usual_format};
use ulpsweep::sweep::Domain;

use crate::support::{hex, tsv};

pub fn function(formula: &str, operands: &str, to: &str) -> Function {
    let interface = Interface::new(&Declared::list("--operands", operands).unwrap(), &[], 0).unwrap();
    let formats: Vec<Format> = interface.operands.iter().map(|operand| operand.format).collect();
    let op = Op::defined_at(Op::UNNAMED, formula, &Parameters::default(), interface).unwrap();
    Function { to: Format::named(to).unwrap(), ..Function::new(op, usual_format(&formats)) }
}

fn domain(operands: &str, range: Option<&str>) -> Domain {
    Domain::new(function("1", operands, "f32"), range.map(|text| text.parse().unwrap()).as_ref()).unwrap()
}

fn inputs(domain: &Domain) -> impl Iterator<Item = u64> {
    (0..domain.tiles()).flat_map(|tile| domain.spans(tile)).flatten()
}

/// `scripts/make_golden_signatures.py` writes the file. Each case is given to the reference alone, and as a sweep's.
#[test]
fn seeded_formulas_of_up_to_eight_mixed_operands_are_mpfrs() {
    let check = |row: Vec<String>| -> Vec<(String, Option<bool>)> {
        let [text, operands, to, cases] = &row[..] else { panic!("{row:?}") };
        let unnumbered = function(text, operands, to);
        let is_right = |case: &str| {
            let numbers: Vec<u64> = case.split(',').map(hex).collect();
            let (&want, operands) = numbers.split_last().unwrap();
            let function = unnumbered.numbered(unnumbered.numbering().reaching(operands));
            let input = function.numbering().input(operands);
            assert!(function.operands(input).starts_with(operands));
            let mut in_sweep = [0u32];
            let is_decided = function.op.formula()?.fill(function, Level::best(), input, &mut in_sweep).is_empty();
            let truth = function.truth(function.operands(input));
            let canonical = |bits| if truth.either_zero && function.to.is_zero(bits) { 0 } else { bits };
            let got = [in_sweep[0].into(), function.decide(truth).filter(|_| is_decided)?];
            Some(got.map(canonical) == [canonical(want); 2])
        };
        cases.split(' ').map(|case| (format!("{text} of {operands} to {to} at {case}"), is_right(case))).collect()
    };
    let outcomes: Vec<_> = tsv("golden/signatures.tsv").into_par_iter().flat_map(check).collect();
    let with = |wanted| outcomes.iter().filter(move |(_, outcome)| *outcome == wanted).collect::<Vec<_>>();
    assert!(with(Some(false)).is_empty(), "{:#?}", with(Some(false)));
    assert!(outcomes.len() > 3000 && with(None).len() * 100 < outcomes.len(), "{:#?}", with(None));
}

#[test]
fn the_vector_path_gives_the_plain_results_in_groups_and_in_order() {
    let cases = [
        ("x * s", "x:bf16,s:f32", "e4m3"),
        ("silu(s) * x", "s:f32,x:f16", "f16"),
        ("(q - z) * s", "q:u8,z:i8,s:f16", "f16"),
        ("x / s - q", "x:f16,s:e4m3,q:i8", "i8"),
        ("floor(q / 16) * s + t", "s:e8m0,t:bf16,q:i32", "i32"),
        ("a * b - c * d", "a:bf16,b:f32,c:u16,d:e5m2", "u16"),
        ("a * b - c * d", "a:bf16,b:f16,c:e4m3,d:u32", "u8"),
    ];
    cases.into_par_iter().for_each(|(text, operands, to)| {
        let domain = Domain::new(function(text, operands, to), None).unwrap();
        let function = function(text, operands, to).numbered(domain.numbering());
        let formula = Formula::parse_as(text, function.format, &reading(function)).unwrap();
        let goal = Goal { format: function.to, zero_has_sign: true };
        for seed in 0..150 {
            let first = mix(seed) % function.numbering().inputs() / 128 * 128;
            let mut results = [0u32; 128];
            assert_eq!(function.op.formula().unwrap().fill(function, Level::best(), first, &mut results), [0; 0]);
            for (input, got) in (first..).zip(results) {
                let operands = function.signature().operands().zip(function.operands(input));
                let value = formula.evaluate(operands.map(|(own, bits)| own.format.decode(bits)), goal).unwrap();
                assert_eq!(u64::from(got), function.to.round(value), "{text} at {}", function.numbering().show(input));
            }
        }
    });
}

fn reading(function: Function) -> Reading {
    Reading { operands: function.op.interface.operand_names(), result: 0 }
}

#[test]
fn a_directed_set_has_every_value_and_special_values_that_meet_and_terms_that_cancel() {
    let domain = domain("p:f32,g:bf16,m:f16,v:bf16", None);
    let numbering = domain.numbering();
    let signature = numbering.signature;
    let groups: Vec<OperandBits> =
        (0..numbering.inputs()).step_by(128).map(|first| numbering.operands(first)).collect();
    let has_last = |group: &OperandBits, bits: u64| group[3] == bits / 128 * 128;

    let distinct = |place: usize| groups.iter().map(|group| group[place]).collect::<HashSet<_>>().len();
    assert_eq!([distinct(1), distinct(2), distinct(3) * 128], [1 << 16; 3]);
    assert_eq!(groups.iter().map(|group| group[0] >> 23).collect::<HashSet<_>>().len(), 512);

    let special = |place: usize| signature.format(place).special_values();
    for (first, second) in [(0, 1), (0, 2), (1, 2), (0, 3), (1, 3), (2, 3)] {
        let met: HashSet<[u64; 2]> = groups.iter().map(|group| [group[first], group[second]]).collect();
        let lowest = |bits: u64| if second == 3 { bits / 128 * 128 } else { bits };
        assert!(special(first).iter().all(|&x| special(second).iter().all(|&y| met.contains(&[x, lowest(y)]))));
    }

    let value = |group: &OperandBits, place: usize| signature.format(place).decode(group[place]);
    let cancelling = groups.iter().filter(|group| value(group, 1) == -value(group, 2) && value(group, 1).abs() > 0.01);
    assert!(cancelling.count() > 1000);
    assert!(groups.iter().filter(|group| has_last(group, group[1] ^ 0x8000)).count() > 1000);
}

#[test]
fn a_directed_set_meets_every_small_box_of_ordinary_values() {
    // A box spans this ratio in each of so many operands.
    for (operands, limited, ratio) in [
        ("x:bf16,s:f32", 2, 1.02),
        ("a:f32,b:f32,c:f32,d:f32", 3, 1.5),
        ("a:bf16,b:bf16,c:bf16,d:bf16", 4, 2.0),
        ("a:f16,b:f32,c:bf16,d:f16,e:f32,f:bf16,g:f16,h:f16", 2, 1.1),
    ] {
        let numbering = domain(operands, None).numbering();
        let signature = numbering.signature;
        let values =
            |input| signature.operands().zip(numbering.operands(input)).map(|(own, bits)| own.format.decode(bits));
        let ends = |first: u64| values(first).zip(values(first + 127)).collect::<Vec<_>>();
        let groups: Vec<_> = (0..numbering.inputs() / 128).into_par_iter().map(|group| ends(128 * group)).collect();
        (0..60u64).into_par_iter().for_each(|seed| {
            let corner = |turn: u64| {
                let random = mix(seed << 8 | turn);
                let magnitude = f64::exp2((random % 1000) as f64 / 1000.0 * 7.0 - 4.0);
                (
                    ((seed + turn) % u64::from(signature.arity)) as usize,
                    magnitude.copysign((random >> 40 & 1) as f64 - 0.5),
                )
            };
            let corners: Vec<(usize, f64)> = (0..limited).map(corner).collect();
            let meets = |group: &Vec<(f64, f64)>| {
                corners
                    .iter()
                    .all(|&(place, corner)| group[place].0 / corner <= ratio && group[place].1 / corner >= 1.0)
            };
            assert!(groups.iter().any(meets), "{operands} from {corners:?}");
        });
    }
}

#[test]
fn a_range_is_swept_whole_if_it_can_be_and_is_otherwise_filled() {
    let whole = domain("x:bf16,q:i8,s:f32,z:f16", Some("x=1..1.1,q=-3..3,s=1..1.000001,z=-1e-5..3e-5"));
    let all: HashSet<OperandBits> = inputs(&whole).map(|input| whole.numbering().operands(input)).collect();
    assert!(all.iter().all(|operands| whole.contains(operands)));
    assert_eq!([whole.count(), all.len() as u64], [13 * 7 * 9 * (168 + 504); 2]);

    for (operands, range) in
        [("x:bf16,y:f16,s:f32", "x=100..200,y=1..,s=0.999..1.001"), ("x:f32,s:f16,q:i32", "1..1000")]
    {
        let filled = domain(operands, Some(range));
        let numbering = filled.numbering();
        assert!(filled.count() > 10_000_000);
        for input in inputs(&filled).step_by(997) {
            let operands = numbering.operands(input);
            assert!(filled.contains(&operands) && numbering.reaches(&operands[..3]), "{}", numbering.show(input));
        }
    }
}
