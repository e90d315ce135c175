//! Judges the codes of a row. Whole blocks are screened in vectors, and only the suspects meet the rule.
//!
//! A subject may be wrong on a billion pairs. But a verdict does not depend on the greatest element, so a block whose
//! results are as they were in the row before is not judged again.

use std::ops::Range;

use super::judges::{Judged, Judges, Scaling};
use super::pairs::Pairs;
use super::pattern::{Block, CANCELLING_BLOCK, Pattern};
use super::row::{Row, Wrong, Wrongs};
use super::tables::{Table, Tables};
use crate::subject::blocks::{SIGN, magnitude};
use crate::sweep::{Class, Recorder, RowRecorder, SharedDifferences};

/// Codes are screened this many at a time, in one vector.
const LANES: usize = 16;

/// One thread's scratch memory for judging codes.
pub struct CodeChecker {
    tables: Tables,
    /// What was last found in each block of the pattern.
    findings: Vec<Finding>,
    /// Which waivers reached the last row's greatest element.
    waivers_in_reach: Vec<bool>,
    /// The blocks of the present row in which some code is not the table's.
    suspects: Vec<Block>,
}

/// The differences in one block, but for those of the [`Repeated`] elements.
#[derive(Default)]
struct Finding {
    scale: u32,
    /// The codes that it was made from. It is empty if later rows have other elements in the block.
    codes: Vec<u8>,
    differences: SharedDifferences,
}

/// The only elements that are in more than one slot of a row. The greatest and +0 are in every position. The greatest's
/// negative is in its own slot, and in the block whose sum is zero.
struct Repeated {
    /// They are in rising order.
    elements: [u16; 3],
    wrongs: [Wrongs; 3],
    /// The last result of each, which most of its slots have too.
    last: [Option<Remembered>; 3],
}

#[derive(Clone, Copy)]
struct Remembered {
    scale: u32,
    got: u8,
    judged: Option<Judged>,
}

impl CodeChecker {
    pub fn new() -> Self {
        Self { tables: Tables::new(), findings: Vec::new(), waivers_in_reach: Vec::new(), suspects: Vec::new() }
    }

    /// What follows has another pattern.
    pub fn enter_call(&mut self) {
        self.tables = Tables::new();
        self.forget_findings();
    }

    fn forget_findings(&mut self) {
        self.findings.iter_mut().for_each(|finding| finding.codes.clear());
    }

    /// The rows of a call must come in rising order.
    pub fn check(&mut self, judges: &Judges, pairs: &Pairs, pattern: &Pattern, row: &Row, recorder: &mut Recorder) {
        let waivers_in_reach = judges.codes.waivers_in_reach(row.greatest);
        if waivers_in_reach != self.waivers_in_reach {
            self.waivers_in_reach = waivers_in_reach;
            self.forget_findings();
        }
        self.findings.resize_with(pattern.positions.len(), Finding::default);
        self.suspects.clear();
        self.tables.enter_row(judges, pattern, row);
        let judge = RowJudge { judges, pairs, pattern, row };
        let elements = [0, row.greatest & !SIGN, row.greatest | SIGN];
        let mut repeated = Repeated { elements, wrongs: Default::default(), last: [None; 3] };
        let mut judged = 0;
        let mut unconstrained = 0;
        let mut scaled = judge.scaled(&self.tables, row.scales[0]);
        for block in pattern.judged() {
            if row.scales[block.index] != scaled.scale {
                scaled = judge.scaled(&self.tables, row.scales[block.index]);
            }
            // The fast test does not know of a negated slot.
            let is_right = block.index != pattern.cancelling && judge.is_plainly_right(block, scaled);
            let takes_any_codes = is_right && matches!(scaled.scaling, Scaling::Open);
            let count = if takes_any_codes { &mut unconstrained } else { &mut judged };
            *count += pattern.pairs_in(pairs, block, row.greatest);
            if !is_right {
                judge.renew(&mut self.findings[block.index], block, scaled, &mut repeated);
                self.suspects.push(block);
            }
        }
        recorder.count_inputs(judged);
        recorder.count_unconstrained(unconstrained);
        self.record(&judge, &repeated, recorder);
    }

    /// Enters the row's differences in rising order. The blocks have their elements in that order already.
    fn record(&self, judge: &RowJudge, repeated: &Repeated, recorder: &mut Recorder) {
        let RowJudge { judges, pattern, row, .. } = *judge;
        let numbering = judges.codes.numbering;
        let mut waiting = repeated.elements.into_iter().zip(&repeated.wrongs).peekable();
        let mut record_repeated_before = |end: u64, recorder: &mut Recorder| {
            while let Some((element, wrongs)) = waiting.next_if(|&(element, _)| u64::from(element) < end) {
                let input = u64::from(row.greatest) << u16::BITS | u64::from(element);
                let uneven = match element {
                    0 => wrongs.positions() < pattern.block_len,
                    _ if element == row.greatest => wrongs.positions() < pattern.lone_positions,
                    _ => wrongs.count < 2,
                };
                let difference = wrongs.difference(input, uneven);
                if let Some((worst, difference)) = wrongs.worst.zip(difference) {
                    recorder.record_difference(numbering, difference, || judge.detail(worst.block, worst.position));
                }
            }
        };
        let mut of_row = RowRecorder::new(recorder, numbering, row.greatest);
        for block in &self.suspects {
            let differences = &self.findings[block.index].differences;
            for run in differences.runs() {
                record_repeated_before(differences.start_of(run), of_row.recorder);
                of_row.record(differences, run, |own| judge.detail(block.index, Wrong::position_in(own)));
            }
        }
        of_row.flush();
        record_repeated_before(u64::MAX, recorder);
    }
}

/// A block's scale, and what follows from it.
#[derive(Clone, Copy)]
struct Scaled<'a> {
    scale: u32,
    scaling: Scaling,
    table: Option<&'a Table>,
}

/// Judges the codes of one row by the rule.
struct RowJudge<'a> {
    judges: &'a Judges,
    pairs: &'a Pairs,
    pattern: &'a Pattern,
    row: &'a Row<'a>,
}

impl RowJudge<'_> {
    fn scaled<'t>(&self, tables: &'t Tables, scale: u32) -> Scaled<'t> {
        let scaling = self.judges.scaling(self.row.greatest, scale);
        Scaled { scale, scaling, table: tables.get(self.judges, self.pattern, scale, scaling) }
    }

    /// The fast test: whether each code of a block is the very one that the table of its scale has, or any code will do.
    fn is_plainly_right(&self, block: Block, scaled: Scaled) -> bool {
        let Self { judges, pattern, row, .. } = *self;
        let slots = pattern.slots(block);
        let codes = &row.codes[slots.clone()];
        let Some(table) = scaled.table else {
            let has_stray_bits = || judges.scheme.element.is_stray(codes.iter().fold(0, |all, code| all | code).into());
            return matches!(scaled.scaling, Scaling::Open) && !has_stray_bits();
        };
        let of_greatest = table.of_elements[usize::from(row.greatest)];
        let most = magnitude(row.greatest);
        let right = |want: u8, threshold: i16| if threshold < most { want } else { of_greatest };
        let (codes, last_codes) = codes.as_chunks::<LANES>();
        let (wants, last_wants) = table.of_slots[slots.clone()].as_chunks::<LANES>();
        let (thresholds, last_thresholds) = pattern.blocks.thresholds[slots].as_chunks::<LANES>();
        let mut vectors = codes.iter().zip(wants).zip(thresholds);
        let mut rest = last_codes.iter().zip(last_wants).zip(last_thresholds);
        vectors.all(|((codes, wants), thresholds)| {
            *codes == std::array::from_fn(|lane| right(wants[lane], thresholds[lane]))
        }) && rest.all(|((&code, &want), &threshold)| code == right(want, threshold))
    }

    /// Makes `finding` that of the block in this row, and adds the block's wrong codes of repeated elements to those.
    fn renew(&self, finding: &mut Finding, block: Block, scaled: Scaled, repeated: &mut Repeated) {
        let Self { judges, pattern, row, .. } = *self;
        let slots = pattern.slots(block);
        let codes = &row.codes[slots.clone()];
        let scale = scaled.scale;
        if let Some(of_greatest) = finding.codes.get_mut(block.position) {
            *of_greatest = codes[block.position];
        }
        let is_unchanged = finding.scale == scale && finding.codes == codes;
        let mut positions = if is_unchanged { block.position..block.position + 1 } else { 0..pattern.block_len };
        if !is_unchanged {
            finding.differences.clear();
            finding.scale = scale;
            codes.clone_into(&mut finding.codes);
        }
        while let Some(position) = positions.next() {
            let element = pattern.blocks.element(row.greatest, slots.start + position);
            let got = codes[position];
            let wrong = |judged| Wrong { block: block.index, position, judged };
            let Some(index) = repeated.elements.iter().position(|&own| own == element) else {
                if let Some(judged) = self.judge(element, scaled, got) {
                    finding.differences.push(judges.codes.numbering, wrong(judged).difference(element.into()));
                    let rest = slots.start + positions.start..slots.start + positions.end;
                    positions.start += self.add_alike(&mut finding.differences, element, judged, scaled, rest);
                }
                continue;
            };
            if position != block.position {
                finding.codes.clear();
            }
            let last = &mut repeated.last[index];
            last.take_if(|last| last.scale != scale || last.got != got);
            let last = last.get_or_insert_with(|| Remembered { scale, got, judged: self.judge(element, scaled, got) });
            if let Some(judged) = last.judged {
                repeated.wrongs[index].add(wrong(judged));
            }
        }
    }

    /// Adds the differences of the first of these slots, as far as they hold the next elements after `element` and are
    /// wrong in the same way. Tells how many they are. Most of a faulty subject's differences take this quicker way.
    fn add_alike(
        &self,
        to: &mut SharedDifferences,
        element: u16,
        judged: Judged,
        scaled: Scaled,
        slots: Range<usize>,
    ) -> usize {
        let Self { judges, pattern, row, .. } = *self;
        let Scaling::By(divisor) = scaled.scaling else { return 0 };
        if judged.verdict.class == Class::Within || !judges.format.decode(element.into()).is_finite() {
            return 0;
        }
        let got = judged.got as u8;
        let held = pattern.blocks.elements[slots.clone()].iter().zip(&row.codes[slots]);
        let is_alike = |&(next, (&own, &code)): &(u16, (&u16, &u8))| {
            own == next
                && code == got
                && magnitude(next) < magnitude(row.greatest)
                && self.want(next, scaled) == Some(judged.want as u8)
        };
        let count = SharedDifferences::neighbours(judges.format, element).zip(held).take_while(is_alike).count();
        if count == 0 || !judges.codes.waives_alike(element.into()..u64::from(element) + count as u64 + 1) {
            return 0;
        }
        to.extend(judges.errors_after(element, divisor, got, judged.verdict).take(count), Wrong::POSITION_STEP)
    }

    #[inline(always)]
    fn want(&self, element: u16, Scaled { scaling, table, .. }: Scaled) -> Option<u8> {
        match table {
            Some(table) => Some(table.of_elements[usize::from(element)]),
            None => self.judges.want(element, scaling),
        }
    }

    /// It is `None` for a code that matches, and for an element that is out of range.
    #[inline(always)]
    fn judge(&self, element: u16, scaled: Scaled, got: u8) -> Option<Judged> {
        let Self { judges, pairs, row, .. } = *self;
        let want = self.want(element, scaled);
        if want == Some(got) || !pairs.has_element(element) {
            return None;
        }
        let verdict = judges.code(element, scaled.scaling, got)?;
        Some(judges.codes.waive([row.greatest, element], got.into(), want.unwrap_or(0).into(), verdict))
    }

    fn detail(&self, block: usize, position: usize) -> String {
        let of_greatest = self.pattern.positions[block].expect("the block was judged");
        let scale = self.judges.scales.numbering.signature.result.show(self.row.scales[block].into());
        if block == self.pattern.cancelling {
            return format!("position {position} of {CANCELLING_BLOCK}, with the scale {scale}");
        }
        format!("position {position}, with a in position {of_greatest} and the scale {scale}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::float::{BF16, F16, row};
    use crate::hash::mix;
    use crate::modules::quantise::Part;
    use crate::modules::quantise::judges::PartJudge;
    use crate::modules::quantise::recipe::{Recipe, Scheme};
    use crate::sweep::{Domain, Rule, Space, Waiver};

    /// The subject loses the sign of zeros, and has seeded faults by the element, by the slot, and in one row only.
    fn spoiled(code: u8, greatest: u16, element: u16, slot: usize) -> u8 {
        let seeds = [u64::from(element / 40), (slot as u64) << 16, u64::from(greatest) << 32 | slot as u64];
        let is_spoiled = seeds.into_iter().zip([9, 100, 1000]).any(|(seed, odds)| mix(seed + 1).is_multiple_of(odds));
        (if code == 8 { 0 } else { code }) ^ u8::from(is_spoiled)
    }

    #[test]
    fn remembered_blocks_are_tallied_as_if_each_row_were_judged_afresh() {
        // Each range has a change of scale, and the edge of the waiver's range.
        for (format, recipe, range) in [(BF16, Recipe::MxEven, "a=1.19..1.3"), (F16, Recipe::Nvfp4, "a=-1.225..-1.212")]
        {
            let scheme = Scheme::plain(recipe, row("e2m1"));
            let domain = |range: &str| {
                Domain::whole("code", Part::Codes.numbering(scheme, format), Some(&range.parse().unwrap()), u64::MAX)
                    .unwrap()
            };
            let waiver =
                Waiver { index: 0, inputs: domain("a=-1.215..1.22,b=-1..1"), class: Class::Sign, max_steps: None };
            let judge =
                |part: Part| PartJudge::new(part.numbering(scheme, format), Rule::default(), vec![waiver.clone()]);
            let judges = Judges::new(scheme, judge(Part::Scales), judge(Part::Codes));
            let pairs = Pairs::of(scheme, &domain(range));
            let pattern = pairs.calls(0, usize::MAX).next().unwrap();

            let mut checker = CodeChecker::new();
            let [mut remembering, mut afresh] = [(); 2].map(|()| Recorder::new(1 << 31));
            remembering.enter_tile(Pairs::inputs_of_tile(Part::Codes, pairs.greatest[0]));
            afresh.enter_tile(Pairs::inputs_of_tile(Part::Codes, pairs.greatest[0]));
            for &greatest in &pattern.blocks.greatest {
                let scale = scheme.scale(format.decode(greatest.into())) as u32;
                let code = |slot| {
                    let element = pattern.blocks.element(greatest, slot);
                    spoiled(judges.want(element, judges.scaling(greatest, scale)).unwrap(), greatest, element, slot)
                };
                let codes = &Vec::from_iter((0..pattern.blocks.width()).map(code));
                let scales = &vec![scale; pattern.positions.len()];
                let row = Row { greatest, scales, codes };
                checker.check(&judges, &pairs, &pattern, &row, &mut remembering);
                CodeChecker::new().check(&judges, &pairs, &pattern, &row, &mut afresh);
            }
            let tally = remembering.finish();
            assert!(tally.counts.waived > 0 && tally.counts.sign > tally.counts.waived && tally.truncated());
            assert!(tally == afresh.finish(), "{recipe}");
        }
    }
}
