//! Judges one block of results: screens it in vectors, and sends the suspects to the judge.

use std::ops::Range;

use super::{Class, Engine, Judge, Mismatch, Recorder, Slot, Verdict, mix};
use crate::oracle::rows::{RowCheck, Run};
use crate::oracle::screen::Screen;
use crate::oracle::simd::Level;
use crate::{Error, Result};

/// Inputs screened at once. Their results and references stay in the first-level cache.
const CHUNK: usize = 4096;

/// The exact reference in its fast form.
pub enum Exact {
    Table(Vec<u16>),
    Rows(RowCheck),
}

/// Cuts `span` at the multiples of `len`.
pub fn pieces(span: Range<u64>, len: u64) -> impl Iterator<Item = Range<u64>> {
    (span.start / len..span.end.div_ceil(len)).map(move |i| span.start.max(i * len)..span.end.min((i + 1) * len))
}

pub struct Slots<'a> {
    pub subject: Box<dyn Slot + 'a>,
    pub against: Option<Box<dyn Slot + 'a>>,
}

/// A block's results, placement after placement. `against` is empty when the reference is exact.
#[derive(Clone, Copy)]
struct Results<'a> {
    got: &'a [u16],
    against: &'a [u16],
}

impl Slots<'_> {
    pub fn start(&mut self, inputs: &Range<u64>, fill: u16) -> Result<()> {
        self.subject.start(inputs.clone(), fill)?;
        self.against.as_mut().map_or(Ok(()), |slot| slot.start(inputs.clone(), fill))
    }

    fn finish(&mut self) -> Result<Results<'_>> {
        Ok(Results {
            got: self.subject.finish()?,
            against: self.against.as_mut().map_or(Ok(&[][..]), |slot| slot.finish())?,
        })
    }
}

pub struct Checker<'a> {
    judge: &'a Judge,
    exact: &'a Exact,
    level: Level,
    pub screen: Screen,
    placements: Vec<String>,
    reference_placements: usize,
    pub recorder: Recorder,
}

impl<'a> Checker<'a> {
    pub fn new(engine: &Engine<'a>, exact: &'a Exact) -> Self {
        Self {
            judge: engine.judge,
            exact,
            level: Level::best(),
            screen: Screen::new(engine.judge.function.result_format(), !engine.judge.rule.nan_bits),
            placements: engine.subject.placements(),
            reference_placements: engine.against.map_or(0, |source| source.placements().len()),
            recorder: Recorder::new(engine.domain.count()),
        }
    }

    /// A result that equals the poison may be honest or unwritten. Running the block again over another
    /// fill tells which: only an honest one comes back the same.
    pub fn block(&mut self, slots: &mut Slots, inputs: &Range<u64>) -> Result<()> {
        let results = slots.finish()?;
        if let Some(rest) = self.scan(inputs, inputs.start, results, None)? {
            let (got, against) = (results.got.to_vec(), results.against.to_vec());
            slots.start(inputs, !self.screen.poison)?;
            self.scan(inputs, rest, Results { got: &got, against: &against }, Some(slots.finish()?))?;
        }
        Ok(())
    }

    /// Judges a block from input `from` on. Without `again`, it stops before a chunk that holds the
    /// poison, and returns that chunk's first input.
    fn scan(&mut self, block: &Range<u64>, from: u64, results: Results, again: Option<Results>) -> Result<Option<u64>> {
        let len = (block.end - block.start) as usize;
        if (results.got.len(), results.against.len()) != (len * self.placements.len(), len * self.reference_placements)
        {
            return Err(Error::Unfinished(format!("the subject gave the wrong number of results for {len} inputs")));
        }
        let poison = self.screen.poison;
        let mut computed = [0; CHUNK];
        let (mut gots, mut wants) = (Vec::new(), Vec::new());
        for chunk in pieces(from..block.end, CHUNK as u64) {
            let part = (chunk.start - block.start) as usize..(chunk.end - block.start) as usize;
            let mut got_planes = results.got.chunks(len).map(|plane| &plane[part.clone()]);
            let mut against_planes = results.against.chunks(len).map(|plane| &plane[part.clone()]);
            let first_plane = &results.got[part.clone()];
            let mut cleared = 0;
            let want = match (against_planes.next(), self.exact) {
                (Some(theirs), _) => theirs,
                (None, Exact::Table(table)) => &table[chunk.start as usize..chunk.end as usize],
                (None, Exact::Rows(check)) => {
                    let run = Run { first: chunk.start, got: first_plane, want: &mut computed[..part.len()] };
                    cleared = usize::from(!check(self.level, self.judge.function.format, run));
                    &computed[..part.len()]
                }
            };
            let mut marks = [0; CHUNK / 64];
            let mut suspect = false;
            for plane in got_planes.clone().skip(cleared).chain(against_planes.clone()) {
                suspect |= self.screen.mark(self.level, plane, want, &mut marks);
            }
            // An unwritten NaN of the reference would otherwise match any NaN of the subject.
            if self.reference_placements > 0 {
                suspect |= self.screen.mark(self.level, want, first_plane, &mut marks);
            }
            if suspect {
                let theirs = (self.reference_placements > 0).then_some(want).into_iter().chain(against_planes);
                let poisoned = got_planes.by_ref().chain(theirs).any(|plane| plane.contains(&poison));
                if poisoned && again.is_none() {
                    return Ok(Some(chunk.start));
                }
                let plain = !poisoned && self.placements.len() == 1 && self.reference_placements <= 1;
                for i in set_bits(&marks) {
                    let input = chunk.start + i as u64;
                    if plain {
                        self.input(input, &[Some(first_plane[i])], &[want[i]]);
                        continue;
                    }
                    let written = |first: &[u16], second: Option<&[u16]>, at: usize| {
                        (first[at] != poison || second.is_none_or(|second| second[at] == poison)).then_some(first[at])
                    };
                    let places = |results: &[u16]| (part.start + i..results.len()).step_by(len);
                    gots.clear();
                    gots.extend(places(results.got).map(|at| written(results.got, again.map(|r| r.got), at)));
                    wants.clear();
                    wants.push(want[i]);
                    for at in places(results.against) {
                        let theirs = written(results.against, again.map(|r| r.against), at);
                        let unwritten =
                            || Error::Unfinished(format!("the reference wrote no result for input {input:#x}"));
                        wants.push(theirs.ok_or_else(unwritten)?);
                    }
                    wants.dedup();
                    self.input(input, &gots, &wants);
                }
            }
            self.recorder.count_inputs(part.len() as u64);
        }
        Ok(None)
    }

    /// Judges one input by the worst of its placements. `None` is a result that was never written.
    #[inline(always)]
    fn input(&mut self, input: u64, gots: &[Option<u16>], wants: &[u16]) {
        let (judge, format) = (self.judge, self.judge.function.result_format());
        let operands = judge.function.operands(input);
        // Which NaN came back is no difference, so it must not change a digest.
        let plain = |bits: u64| if format.is_nan(bits) && !judge.rule.nan_bits { format.nan() } else { bits };
        let mut worst: Option<(Verdict, usize, u64, u64)> = None;
        let mut results = 0;
        for (place, &got) in gots.iter().enumerate() {
            for &want in wants {
                let want = plain(want.into());
                let (verdict, got) = match got.map(u64::from) {
                    Some(got) => (judge.verdict(&operands, got, want), got),
                    None => (Some(Verdict::unmeasured(Class::Unwritten)), self.screen.poison.into()),
                };
                let Some(verdict) = verdict else { continue };
                let unwritten = u64::from(verdict.class == Class::Unwritten);
                results = mix(results) ^ (unwritten << 63 | (place as u64) << 32 | want << 16 | plain(got));
                if worst.is_none_or(|(other, ..)| verdict.severity() > other.severity()) {
                    worst = Some((verdict, place, got, want));
                }
            }
        }
        let Some((verdict, place, got, want)) = worst else { return };
        let seen = |got: &Option<u16>| got.map(|bits| plain(bits.into()));
        let uneven = gots[1..].iter().any(|other| seen(other) != seen(&gots[0]));
        let detail = || self.placements[place].clone();
        let row = || Mismatch { input, operands, got, want, verdict, uneven, detail: detail() };
        self.recorder.record(input, results, verdict, uneven, row);
        if judge.function.op.arity() == 2 {
            self.recorder.record_region(&operands, verdict.fails());
        }
        if verdict.waived
            && let Some(index) = judge.waiver(&operands, verdict.class)
        {
            self.recorder.record_waiver(index);
        }
    }
}

/// The positions of the set bits, in rising order.
#[inline(always)]
fn set_bits(words: &[u64]) -> impl Iterator<Item = usize> {
    words.iter().enumerate().flat_map(|(i, &word)| {
        let rests = std::iter::successors(Some(word), |&rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|&rest| rest != 0).map(move |rest| i * 64 + rest.trailing_zeros() as usize)
    })
}
