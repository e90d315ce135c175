//! Calls a quantiser, and judges the results row by row, into one tally of scales and one of codes.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::Range;

use super::Part;
use super::codes::CodeChecker;
use super::judges::{Judged, Judges};
use super::order::{has_every_right_scale, ordinary_scale};
use super::padding::{Rows, Scratch};
use super::pairs::Pairs;
use super::pattern::{Block, CANCELLING_BLOCK, NAN_SCALE, Pattern};
use super::positions::Scouted;
use super::row::{Row, Wrong, Wrongs};
use super::zeros::scales_of_zeros;
use crate::Result;
use crate::subject::blocks::{BlockSubject, StrayWrite, magnitude};
use crate::sweep::{Class, Oracle, Recorder, Tally, Verdict, only_in};

/// The `detail` of an `overrun` that is a write to the subject's input.
pub const INPUT: &str = "the input array";

/// The `detail` of a wrong scale from a call that has the right ones in other places.
pub const OTHER_ORDER: &str = "a call whose scales are in another order";

/// The `detail` of a scale that is wrong when the greatest element is in this position.
pub fn position_name(position: usize) -> String {
    format!("position {position}")
}

/// The `detail` of a wrong scale from a launcher that wrote as many scales as blocks of this length have.
pub fn block_len_name(block_len: usize) -> String {
    format!("a call that wrote one scale for {block_len} elements")
}

fn unmeasured(class: Class, got: u32, want: u64) -> Judged {
    Judged { got: got.into(), want, verdict: Verdict::unmeasured(class), waiver: None }
}

/// What is known of a call's scales beside its rows.
#[derive(Default)]
struct Evidence {
    /// The scales that other calls gave to blocks of zeros.
    of_zeros: BTreeSet<u32>,
    /// The greatest element that is a scout, and what other calls gave for it.
    scout: Option<u16>,
    scouted: Vec<Scouted>,
    /// It is found out only if a scale is wrong.
    has_every_right_scale: OnceCell<bool>,
}

/// One thread's tallies.
pub struct QuantiserOracle<'a> {
    quantiser: &'a dyn BlockSubject,
    judges: &'a Judges,
    pairs: &'a Pairs,
    scales: Recorder,
    codes: Recorder,
    code_checker: CodeChecker,
}

impl Oracle<Pattern> for QuantiserOracle<'_> {
    /// A quantiser's call does not return before its results are there, so nothing is started ahead.
    type Slot = ();

    fn start(&self, _: &Pattern, _: Option<()>) -> Result<()> {
        Ok(())
    }

    fn judge(&mut self, pattern: &Pattern, (): &mut ()) -> Result<u64> {
        let greatest = &pattern.blocks.greatest;
        self.judge_rows(pattern, 0..greatest.len(), |_| ())?;
        Ok(self.pairs.count(Part::Codes, greatest))
    }

    fn finish(self) -> Vec<Tally> {
        vec![self.scales.finish(), self.codes.finish()]
    }
}

impl<'a> QuantiserOracle<'a> {
    /// `planned` has the whole sweep's count of inputs for each [`Part`].
    pub fn new(quantiser: &'a dyn BlockSubject, judges: &'a Judges, pairs: &'a Pairs, planned: &[u64]) -> Self {
        let [scales, codes] = Part::BOTH.map(|part| Recorder::new(planned[part as usize]));
        Self { quantiser, judges, pairs, scales, codes, code_checker: CodeChecker::new() }
    }

    /// Calls the subject, and judges these rows of the call. `inspect` sees each of them too.
    pub fn judge_rows(&mut self, pattern: &Pattern, rows: Range<usize>, mut inspect: impl FnMut(&Row)) -> Result<()> {
        let Self { quantiser, judges, pairs, .. } = *self;
        let first = pattern.blocks.greatest[0];
        let mut evidence = Evidence::default();
        // A row of zeros can only be a call's first.
        if magnitude(first) == 0 {
            evidence.of_zeros = scales_of_zeros(quantiser, judges, first)?;
        }
        // A tile has at most one scout.
        let scout = pairs.scouts.iter().find(|scout| pattern.blocks.greatest[rows.clone()].contains(&scout.greatest));
        if let Some(scout) = scout {
            evidence.scout = Some(scout.greatest);
            evidence.scouted = scout.try_positions(quantiser, judges.scheme)?;
        }
        self.scales.enter_tile(Pairs::inputs_of_tile(Part::Scales, first));
        self.codes.enter_tile(Pairs::inputs_of_tile(Part::Codes, first));
        self.code_checker.enter_call();
        let mut scratch = Scratch::default();
        quantiser.call(&pattern.blocks, &mut |results| {
            let all = Rows { judges, pairs, pattern, results };
            for index in rows.clone() {
                let row = all.get(index, &mut scratch);
                self.check_scales(&all, &row, &evidence);
                self.scales.count_inputs(1);
                self.code_checker.check(judges, pairs, pattern, &row, &mut self.codes);
                inspect(&row);
            }
        })
    }

    fn check_scales(&mut self, all: &Rows, row: &Row, evidence: &Evidence) {
        let Rows { judges, pattern, results, .. } = *all;
        // Only a call's last row is blamed for it.
        let stray_write = results.stray_write.filter(|_| pattern.blocks.greatest.last() == Some(&row.greatest));
        let first = row.scales[0];
        let of_first = judges.scale(row.greatest, first);
        let keeps_nan =
            |block: Block| judges.keeps_nan(row.greatest, row.codes[block.index * pattern.block_len + block.position]);
        let of_row = pattern.judged().map(|block| (block, row.scales[block.index]));
        let scouted = evidence.scouted.iter().filter(|_| evidence.scout == Some(row.greatest));
        let scouted = scouted.map(|&Scouted { position, scale }| (Block { index: 0, position }, scale));
        let mut uneven = false;
        let mut wrongs = Wrongs::default();
        // A sound f32 scale may be a step off everywhere, which must not hide where the others are.
        let mut beyond_tolerance = Wrongs::default();
        for (block, got) in of_row.chain(scouted) {
            uneven |= got != first;
            match if got == first { of_first } else { judges.scale(row.greatest, got) } {
                Some(_) if keeps_nan(block) => uneven = true,
                Some(judged) => {
                    let wrong = Wrong { block: block.index, position: block.position, judged };
                    wrongs.add(wrong);
                    if judged.verdict.class != Class::Within {
                        beyond_tolerance.add(wrong);
                    }
                }
                None => {}
            }
        }
        let is_reordered = || {
            let Some(want) = ordinary_scale(judges.scheme, judges.format.decode(row.greatest.into())) else {
                return false;
            };
            pattern.judged().any(|block| !judges.scheme.are_near(row.scales[block.index].into(), want))
                && *evidence.has_every_right_scale.get_or_init(|| has_every_right_scale(all))
        };
        // Zeros may have any scale, but all their blocks are alike. One that varies was most likely never written.
        let is_unwritten =
            magnitude(row.greatest) == 0 && (uneven || evidence.of_zeros.iter().any(|&scale| scale != first));
        let want = || judges.scheme.scale(judges.format.decode(row.greatest.into()));
        if is_unwritten {
            // What stale memory held is left out, so that the same fault gives the same report.
            let nan = u32::from_ne_bytes([NAN_SCALE; 4]) >> (u32::BITS - judges.scheme.recipe.scale_format().bits);
            wrongs = Wrongs::default();
            wrongs.add(Wrong { block: 0, position: 0, judged: unmeasured(Class::Unwritten, nan, want()) });
            uneven = true;
        }
        if stray_write.is_some() {
            wrongs.add(Wrong { block: 0, position: 0, judged: unmeasured(Class::Overrun, first, want()) });
        }
        let Some((worst, difference)) = wrongs.worst.zip(wrongs.difference(row.greatest.into(), uneven)) else {
            return;
        };
        let telling = if beyond_tolerance.count > 0 { &beyond_tolerance } else { &wrongs };
        self.scales.record_difference(judges.scales.numbering, difference, || {
            match (results.other_block_len, stray_write) {
                (Some(block_len), _) => block_len_name(block_len),
                (_, Some(StrayWrite::Outside(array))) => format!("the array `{array}`"),
                (_, Some(StrayWrite::Input)) => INPUT.into(),
                _ if is_unwritten => "a block of zeros, whose scale varies".into(),
                _ if !uneven => String::new(),
                _ if beyond_tolerance.count > 0 && is_reordered() => OTHER_ORDER.into(),
                _ if telling.count == 1 && worst.block == pattern.cancelling => only_in(CANCELLING_BLOCK),
                _ if telling.positions() == 1 => only_in(&position_name(worst.position)),
                _ => position_name(worst.position),
            }
        });
    }
}
