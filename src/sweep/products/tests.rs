//! Holds the screen and the blocks equal to the plain path, and plants faults in a remote judge.

use std::ops::Range;

use super::blocks::{Block, Blocks, Summary};
use super::elements::Elements;
use super::factors::Factors;
use super::oracle::{ProductOracle, Slot};
use super::space::Call;
use super::*;
use crate::float::{Bits, Format};
use crate::hash::mix;
use crate::reference::{ComputeType, Parameters, ShapedDefinition};
use crate::sweep::arrays::{Arguments, with_element};
use crate::sweep::shaped::{Lengths, Setup, Shape, ShapedArrays, ShapedSubject, Trial};
use crate::sweep::{Oracle, PerSubject, Recorder, Rule, Tally};
use crate::{Error, Result};

fn check_of(format: &str, to: &str, range: &str, rule: Rule) -> ProductCheck {
    check_of_formula(None, format, to, range, rule)
}

fn check_of_formula(formula: Option<&str>, format: &str, to: &str, range: &str, rule: Rule) -> ProductCheck {
    let definition = ShapedDefinition {
        name: "matmul".into(),
        formula: formula.map(String::from),
        format: Format::named(format).unwrap(),
        operands: Vec::new(),
        per_column: Vec::new(),
        results: Vec::new(),
        target: Format::stored(to),
        saturate: rule.ftz,
        parameters: Parameters::default(),
        gradient: None,
    };
    let (lengths, range) = (Lengths::new(Some("3"), None).unwrap(), Some(range.parse().unwrap()));
    ProductCheck::new(&Setup { definition, lengths, range, rule, steps: None, is_exhaustive: false }).unwrap()
}

/// The first rows of the last tile, which is a grid of constant rows.
fn last_call(check: &ProductCheck) -> (Call, Factors) {
    let tile = *check.space.all_tiles().last().unwrap();
    assert!(tile.has_blocks());
    let call = Call { tile, rows: check.space.bands(&tile).next().unwrap(), columns: 0..tile.columns };
    let factors = check.space.patterns.factors(&call, tile.inner());
    (call, factors)
}

/// Its results are right, but for one in eight, which is a step or two off, has the other sign, is unwritten or is random.
struct Noisy<'a>(&'a ProductCheck);

impl Noisy<'_> {
    fn results(&self, factors: &Factors) -> Vec<u32> {
        let elements = Elements::new(&self.0.function, self.0.verdicts, factors);
        let to = self.0.verdicts.to;
        let result = |at: usize| {
            let right = self.0.verdicts.rounded(elements.sums(at / factors.columns(), at % factors.columns()).value);
            let random = mix(at as u64);
            let wrong = [
                right + 1,
                right.wrapping_sub(2),
                right ^ to.sign_bit(),
                self.0.verdicts.unwritten.unwrap_or(0),
                random >> 8,
            ];
            (wrong.get(random as usize % 40).unwrap_or(&right) % to.patterns()) as u32
        };
        (0..factors.rows() * factors.columns()).map(result).collect()
    }
}

impl ShapedSubject for Noisy<'_> {
    fn call(&self, arguments: &mut Arguments, _: &Shape) -> Result<()> {
        let results = self.results(&last_call(self.0).1);
        with_element!(self.0.verdicts.to.storage_bits() / 8, |Element| {
            let out = arguments.arrays[2].elements_mut().iter_mut();
            out.zip(results).for_each(|(out, bits)| *out = Element::truncate(bits.into()));
        });
        Ok(())
    }
}

/// `judge` is given the oracle, the call and its slot.
fn tally_of(
    check: &ProductCheck,
    remote: Option<&dyn RemoteJudge>,
    judge: impl Fn(&mut ProductOracle, &Call, &mut Slot) -> Result<()>,
) -> Result<Tally> {
    let trial = Trial { subjects: PerSubject { subject: &Noisy(check), against: None }, waivers: &[] };
    let mut oracle = ProductOracle { check, trial, remote, recorder: Recorder::new(u64::MAX) };
    let call = last_call(check).0;
    let mut slot = oracle.start(&call, None)?;
    oracle.recorder.enter_tile(call.tile.inputs());
    judge(&mut oracle, &call, &mut slot)?;
    Ok(oracle.finish().remove(0))
}

fn in_blocks(check: &ProductCheck, remote: Option<&dyn RemoteJudge>) -> Result<Tally> {
    tally_of(check, remote, |oracle, call, slot| oracle.judge(call, slot).map(drop))
}

#[test]
fn blocks_and_their_screen_count_what_the_plain_path_does() {
    let usual = Rule::default();
    let narrow = Rule { compute_type: Some(ComputeType::Bits(3)), ..usual };
    for (format, to, range, rule) in [
        ("f16", "f16", "a=0x0..0xff,b=0x7000..0x7fff", usual),
        ("f16", "f16", "a=0x7b80..0x7c7f,b=0xb000..0xbfff", Rule { ftz: true, ..usual }),
        ("f16", "e4m3", "a=0x3b80..0x3c7f,b=0x5000..0x5fff", usual),
        ("bf16", "bf16", "a=0x4780..0x487f,b=0x7000..0x7fff", usual),
        ("bf16", "f32", "a=0x3780..0x387f,b=0x8000..0x8fff", usual),
        ("bf16", "bf16", "a=0x3f00..0x3fff,b=0x3800..0x47ff", narrow),
    ] {
        let check = check_of(format, to, range, rule);
        let plain = tally_of(&check, None, |oracle, call, slot| {
            oracle.judge_each(call, slot, &mut Elements::new(&check.function, check.verdicts, &slot.factors));
            Ok(())
        });
        let [plain, fast] = [plain, in_blocks(&check, None)].map(Result::unwrap);
        assert!(plain.counts.failing > 1000 && plain.max_steps() == fast.max_steps(), "{range}");
        assert!(Tally { rows: Vec::new(), ..plain } == Tally { rows: Vec::new(), ..fast }, "{range}");
    }
}

#[test]
fn a_formulas_lanes_allow_what_one_element_alone_does() {
    let formula = Some("gelu(0.7 * dot(a, b) + c) / 3 - where(c < 0, 1, sin(c))");
    let check = check_of_formula(formula, "bf16", "bf16", "0x0..", Rule { ftz: true, ..Rule::default() });
    let tile = check.space.all_tiles()[0];
    let factors =
        check.space.patterns.factors(&Call { tile, rows: 0..tile.rows, columns: 0..tile.columns }, tile.inner());
    let mut elements = Elements::new(&check.function, check.verdicts, &factors);
    for first in (0..tile.rows * tile.columns).step_by(ProductFunction::LANES) {
        for (index, ours) in (first..tile.rows * tile.columns).zip(elements.allowed_from(first)) {
            let alone = elements.allowed(index / tile.columns, index % tile.columns);
            assert_eq!(
                format!("{:?} {}", ours.possible, ours.is_open),
                format!("{:?} {}", alone.possible, alone.is_open)
            );
        }
    }
}

/// It judges on the host, and then `spoil` changes each summary.
struct Spoiled<'a> {
    check: &'a ProductCheck,
    spoil: fn(usize, &mut Option<Summary>),
}

struct Held {
    summaries: Vec<Option<Summary>>,
    results: Vec<u32>,
}

impl RemoteJudge for Spoiled<'_> {
    fn judge(&self, _: &mut ShapedArrays, grid: &Grid) -> Result<Box<dyn RemoteResults + '_>> {
        let (call, factors) = last_call(self.check);
        let results = Noisy(self.check).results(&factors);
        let mut elements = Elements::new(&self.check.function, self.check.verdicts, &factors);
        let mut judge = Blocks::new(&mut elements, &call);
        let summary = |(place, block): (usize, &Block)| {
            let subject = &results[block.rows.start * factors.columns()..];
            let mut summary = Some(judge.summary(block, PerSubject { subject, against: None }));
            (self.spoil)(place, &mut summary);
            summary
        };
        Ok(Box::new(Held { summaries: grid.blocks.iter().enumerate().map(summary).collect(), results }))
    }

    fn distrust(&self, why: &str) -> Error {
        Error::Unfinished(why.into())
    }

    fn random(&self) -> u64 {
        0
    }
}

impl RemoteResults for Held {
    fn summary(&self, block: usize) -> Option<Summary> {
        self.summaries[block].clone()
    }

    fn download(&self, elements: Range<usize>) -> Result<Vec<u32>> {
        Ok(self.results[elements].into())
    }
}

#[test]
fn a_remote_judge_that_errs_is_refuted() {
    let check = check_of("bf16", "f32", "a=0x3f00..0x3fff,b=0x3800..0x47ff", Rule::default());
    let with = |spoil| in_blocks(&check, Some(&Spoiled { check: &check, spoil }));
    let on_host = in_blocks(&check, None).unwrap();
    assert!(with(|_, _| ()).unwrap() == on_host);
    assert!(with(|place, summary| drop(summary.take_if(|_| place % 3 == 1))).unwrap() == on_host);
    assert!(with(|_, summary| *summary = Some(Summary::default())).is_err());
    assert!(
        with(|place, summary| summary.iter_mut().filter(|_| place == 5).for_each(|own| own.sorts[0].key.steps.0 += 1))
            .is_err()
    );
}
