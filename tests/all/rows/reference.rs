//! The results that a row may have, and the rows that are tried.

use std::collections::HashSet;
use std::sync::Mutex;

use half::{bf16, f16};
use ulpsweep::float::Format;
use ulpsweep::hash::mix;
use ulpsweep::reference::{Parameters, ROW_OPS, ShapedDefinition};
use ulpsweep::sweep::Rule;
use ulpsweep::sweep::rows::{RowJudge, RowSpace};
use ulpsweep::sweep::shaped::{Lengths, RowInput};
use ulpsweep::{Check, verify};

use crate::support::{hex, tsv};

/// It allows no step beyond what f32 could give.
fn judge(formula: &str, format: Format, is_gradient: bool) -> RowJudge {
    let definition = ShapedDefinition {
        name: "defined".into(),
        formula: Some(formula.into()),
        format,
        operands: Vec::new(),
        per_column: Vec::new(),
        results: Vec::new(),
        target: None,
        saturate: false,
        parameters: Parameters::default(),
        gradient: is_gradient.then(|| "x".into()),
    };
    let function = definition.row_functions().unwrap().remove(0);
    RowJudge::new(function, Rule::default(), Some(0))
}

fn expanded(text: &str) -> Vec<u64> {
    let run = |run: &str| {
        run.split_once('*').map_or_else(|| vec![hex(run)], |(bits, count)| vec![hex(bits); count.parse().unwrap()])
    };
    text.split(',').flat_map(run).collect()
}

/// `scripts/make_golden_rows.py` writes the file.
#[test]
fn every_op_and_its_gradient_agree_with_mpfr_on_rows_of_every_pattern() {
    let cases = tsv("golden/rows.tsv");
    let (mut results, mut loose) = (0, 0);
    for case in &cases {
        let [formula, format, row, incoming, wanted] = &case[..] else { panic!("{case:?}") };
        let format = Format::named(format).unwrap();
        let judge = judge(formula, format, !incoming.is_empty());
        let space = RowSpace::new(&judge.function, &Lengths::new(Some("1"), None).unwrap(), None).unwrap();
        let given = [row, incoming].into_iter().filter(|own| !own.is_empty()).map(|own| expanded(own)).collect();
        let row = RowInput::Given(given).find(&judge.function, &space).unwrap().row;
        let mut computation = judge.computation();
        computation.take(&row);
        let (wanted, exact) = (expanded(wanted), judge.exact(&row));
        assert_eq!(wanted.len(), exact.len(), "{case:?}");
        for (column, (&want, &exact)) in wanted.iter().zip(&exact).enumerate() {
            let group = row.columns.runs.iter().find(|run| run.columns.contains(&column)).unwrap().group;
            let possible = computation.possible(group, column);
            assert!(judge.verdicts.judge(possible, want).is_none(), "{case:?} at {column}: {possible:?}");
            // f64 leaves a tie open, and a zero that comes of terms which cancel. A gradient's saved results may be rounded.
            let is_near = format.steps(exact, want) <= 1 || (format.decode(exact) - format.decode(want)).abs() < 1e-9;
            assert!(
                judge.verdicts.rule.classify(format, exact, want).is_none() || is_near || !incoming.is_empty(),
                "{case:?} at {column}"
            );
            let is_ordinary = format.decode(want).abs() > 0.1 && format.decode(want).is_finite();
            results += usize::from(is_ordinary && column < 33);
            loose += usize::from(
                is_ordinary && column < 33 && judge.verdicts.passes(possible, format.round(1.1 * format.decode(want))),
            );
        }
    }
    assert!(ROW_OPS.iter().all(|op| cases.iter().filter(|case| case[0] == format!("{}(x)", op.name)).count() > 40));
    assert!(results > 1500 && loose < results / 20, "{loose} of {results} results could be 10% too great");
}

/// Adds seeded pairs of the terms, and of their sums, until one is left.
fn in_random_order(mut terms: Vec<f32>) -> f32 {
    let mut random = terms.iter().fold(0, |seed, term| mix(seed ^ u64::from(term.to_bits())));
    // One order in four adds each term to one running sum, which loses most.
    let is_running = random % 4 == 0;
    while terms.len() > 1 {
        random = mix(random + 1);
        let taken = terms.swap_remove(1 + random as usize % (terms.len() - 1));
        let other = if is_running { 0 } else { (random >> 32) as usize % terms.len() };
        terms[other] += taken;
    }
    terms[0]
}

#[test]
fn sums_in_f32_pass_in_any_order() {
    let check = |op: &str, range: &str| Check::op(op).lengths("1..4,9,300,4097").range(range).ulp(0);
    let sum = |row: &[f32], out: &mut [f32]| out[0] = in_random_order(row.to_vec());
    verify(check("sum", "-inf..inf"), sum).assert_ok();
    let softmax = |row: &[bf16], out: &mut [f32]| {
        let greatest = row.iter().map(|x| x.to_f32()).fold(f32::MIN, f32::max);
        let weights: Vec<f32> = row.iter().map(|x| (x.to_f32() - greatest).exp()).collect();
        let total = in_random_order(weights.clone());
        out.iter_mut().zip(weights).for_each(|(out, weight)| *out = weight / total);
    };
    verify(check("softmax", "-inf..-0.01"), softmax).assert_ok();
    let variance = |row: &[f16], out: &mut [f32]| {
        let mean = |term: &dyn Fn(f32) -> f32| {
            in_random_order(row.iter().map(|x| term(x.to_f32())).collect()) / row.len() as f32
        };
        let centre = mean(&|x| x);
        out[0] = mean(&|x| (x - centre) * (x - centre));
    };
    verify(check("var", "100..1000"), variance).assert_ok();

    let in_20_bits = |row: &[f32], out: &mut [f32]| {
        out[0] = row.iter().fold(0.0, |sum, x| f32::from_bits((sum + x).to_bits() & !15))
    };
    assert!(!verify(check("sum", "1..2"), in_20_bits).is_ok());
}

#[test]
fn every_value_is_in_each_pattern_and_one_visits_every_column() {
    #[derive(PartialEq, Eq, Hash)]
    enum Seen {
        Constant(u16),
        AmongZeros(u16),
        BesideMask(u16),
        Visited { length: usize, column: usize },
    }
    let seen = Mutex::new(HashSet::new());
    let record = |row: &[bf16], _: &mut [bf16]| {
        let others_than = |value: bf16| (0..row.len()).filter(move |&column| row[column].to_bits() != value.to_bits());
        let mut found = Vec::new();
        found.extend((others_than(row[0]).count() == 0).then_some(Seen::Constant(row[0].to_bits())));
        if let [column] = others_than(bf16::ZERO).collect::<Vec<_>>()[..] {
            found.extend([Seen::AmongZeros(row[column].to_bits()), Seen::Visited { length: row.len(), column }]);
        }
        if let unmasked @ [first, _, ..] = &others_than(bf16::NEG_INFINITY).collect::<Vec<_>>()[..] {
            found.extend((unmasked.len() < row.len()).then_some(Seen::BesideMask(row[*first].to_bits())));
        }
        seen.lock().unwrap().extend(found);
    };
    assert!(!verify(Check::op("sum").lengths("6,500"), record).is_ok());
    let seen = seen.into_inner().unwrap();
    assert!((0..=u16::MAX).all(|bits| seen.contains(&Seen::Constant(bits))));
    assert!((1..=u16::MAX).all(|bits| seen.contains(&Seen::AmongZeros(bits))));
    assert!((0..=u16::MAX).filter(|&bits| seen.contains(&Seen::BesideMask(bits))).count() > 50_000);
    assert!((0..500).all(|column| seen.contains(&Seen::Visited { length: 500, column })));
}
