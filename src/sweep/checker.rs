//! Judges one block of results: screens it in vectors, and sends the suspects to the judge.

use std::ops::Range;

use super::bulk::Ordinary;
use super::recorder::fingerprint;
use super::{Class, Engine, Judge, Mismatch, Recorder, Slot, Verdict};
use crate::hash::mix;
use crate::oracle::rows::Run;
use crate::oracle::screen::Screen;
use crate::oracle::simd::Level;
use crate::{Error, Result};

/// Inputs screened at once. Their results and references stay in the first-level cache.
const CHUNK: usize = 4096;

/// Cuts `span` at the multiples of `len`.
pub fn pieces(span: Range<u64>, len: u64) -> impl Iterator<Item = Range<u64>> {
    (span.start / len..span.end.div_ceil(len))
        .map(move |i| span.start.max(i * len)..span.end.min((i * len).saturating_add(len)))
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
    level: Level,
    pub screen: Screen,
    placements: Vec<String>,
    reference_placements: usize,
    /// Of each result.
    words: usize,
    pub recorder: Recorder,
}

impl<'a> Checker<'a> {
    pub fn new(engine: &Engine<'a>, planned: u64) -> Self {
        Self {
            judge: engine.judge,
            level: Level::best(),
            screen: Screen::new(engine.judge.function.to, !engine.judge.rule.nan_bits),
            placements: engine.subject.placements(),
            reference_placements: engine.against.map_or(0, |source| source.placements().len()),
            words: engine.judge.function.result_words(),
            recorder: Recorder::new(planned),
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
        let (words, len) = (self.words, (block.end - block.start) as usize);
        let fits = |all: &[u16], placements: usize| {
            [placements, placements.min(1)].map(|n| n * len * words).contains(&all.len())
        };
        if !fits(results.got, self.placements.len()) || !fits(results.against, self.reference_placements) {
            return Err(Error::Unfinished(format!("the subject gave the wrong number of results for {len} inputs")));
        }
        let mut computed = [0; CHUNK];
        for chunk in pieces(from..block.end, CHUNK as u64) {
            let part = (chunk.start - block.start) as usize..(chunk.end - block.start) as usize;
            let planes = |all| Planes { all, len: len * words, part: part.start * words..part.end * words, words };
            let (got, against, computed) = (planes(results.got), planes(results.against), &mut computed[..part.len()]);
            let mut marks = [0; CHUNK / 64];
            let suspect = match words {
                1 => self.screen_chunk(chunk.start, &got, &against, computed, &mut marks)?,
                // Only small sweeps have wide results, so each of those simply goes to the judge.
                _ => {
                    (0..part.len()).for_each(|i| marks[i / 64] |= 1 << (i % 64));
                    true
                }
            };
            if suspect {
                let poisoned = got.iter().chain(against.iter()).any(|plane| plane.contains(&self.screen.poison));
                if poisoned && again.is_none() {
                    return Ok(Some(chunk.start));
                }
                if !poisoned && results.got.len() == len && results.against.len() <= len {
                    self.single_results(
                        chunk.start,
                        &mut marks,
                        got.first(),
                        against.iter().next().unwrap_or(computed),
                    );
                } else {
                    let second = again.map(|again| (planes(again.got), planes(again.against)));
                    for i in set_bits(&marks) {
                        let (input, function) = (chunk.start + i as u64, self.judge.function);
                        let gots: Vec<_> =
                            got.written(i, self.screen.poison, second.as_ref().map(|pair| &pair.0)).collect();
                        let theirs = against.written(i, self.screen.poison, second.as_ref().map(|pair| &pair.1));
                        let unwritten =
                            || Error::Unfinished(format!("the reference wrote no result for input {input:#x}"));
                        let mut wants = theirs.collect::<Option<Vec<_>>>().ok_or_else(unwritten)?;
                        wants.dedup();
                        if wants.is_empty() {
                            wants.push(if words == 1 {
                                computed[i].into()
                            } else {
                                function.exact(function.operands(input))?
                            });
                        }
                        self.placed_results(input, &gots, &wants);
                    }
                }
            }
            self.recorder.count_inputs(part.len() as u64);
        }
        Ok(None)
    }

    /// Marks the suspects, and returns whether there are any. If the reference is exact, `computed` receives it.
    fn screen_chunk(
        &self,
        first: u64,
        got: &Planes,
        against: &Planes,
        computed: &mut [u16],
        marks: &mut [u64],
    ) -> Result<bool> {
        let cleared = self.reference_placements == 0
            && !self.judge.function.check(self.level, Run { first, got: got.first(), want: computed })?;
        let want = against.iter().next().unwrap_or(computed);
        // The reference's own planes are screened too: its unwritten NaN would match any NaN.
        let screened = got.iter().skip(cleared.into()).chain(against.iter());
        Ok(screened.fold(false, |any, plane| self.screen.mark(self.level, plane, want, marks) | any))
    }

    /// Judges the marked inputs, which have one result on each side.
    fn single_results(&mut self, first: u64, marks: &mut [u64], got: &[u16], want: &[u16]) {
        if first.is_multiple_of(64) {
            self.level.run(Ordinary { judge: self.judge, recorder: &mut self.recorder, first, got, want, marks });
        }
        for i in set_bits(marks) {
            self.placed_results(first + i as u64, &[Some(got[i].into())], &[want[i].into()]);
        }
    }

    /// Judges one input by the worst of its placements. `None` is a result that was never written.
    #[inline(always)]
    fn placed_results(&mut self, input: u64, gots: &[Option<u64>], wants: &[u64]) {
        let (judge, function) = (self.judge, self.judge.function);
        let operands = function.operands(input);
        let mut worst: Option<(Verdict, usize, u64, u64)> = None;
        let seen = |got: &Option<u64>| got.map(|bits| judge.canonical(bits));
        let uneven = gots[1..].iter().any(|other| seen(other) != seen(&gots[0]));
        let (mut results, mut wrong_places) = (0, 0u64);
        // Placements that agree count as one, so that they have the digest of a subject that has only one.
        for (place, &written) in gots.iter().enumerate().take(if uneven { gots.len() } else { 1 }) {
            for want in wants.iter().map(|&want| judge.canonical(want)) {
                let (verdict, got) = match written {
                    Some(got) => (judge.verdict(&operands, got, want), got),
                    None => (Some(Verdict::unmeasured(Class::Unwritten)), self.screen.poison.into()),
                };
                let Some(verdict) = verdict else { continue };
                wrong_places |= 1 << place;
                results = mix(results) ^ fingerprint(place, written.map_or(u64::MAX, |got| judge.canonical(got)), want);
                if worst.is_none_or(|(other, ..)| verdict.severity() > other.severity()) {
                    worst = Some((verdict, place, got, want));
                }
            }
        }
        let Some((verdict, place, got, want)) = worst else { return };
        let detail = || match (uneven, wrong_places.count_ones()) {
            (false, _) => String::new(),
            (true, 1) => format!("{} only", self.placements[place]),
            (true, _) => self.placements[place].clone(),
        };
        let row = || Mismatch { input, operands, got, want, verdict, uneven, detail: detail() };
        self.recorder.record(input, results, verdict, uneven, row);
        self.recorder.record_region(function.region(input), 1, verdict.fails().into());
        if verdict.waived
            && let Some(index) = judge.waiver(&operands, verdict.class)
        {
            self.recorder.record_waiver(index);
        }
    }
}

/// One chunk of each placement's results. All is counted in words.
struct Planes<'a> {
    all: &'a [u16],
    /// The length of a placement's whole block.
    len: usize,
    part: Range<usize>,
    /// Of each result.
    words: usize,
}

impl<'a> Planes<'a> {
    fn first(&self) -> &'a [u16] {
        &self.all[self.part.clone()]
    }

    fn iter(&self) -> impl Iterator<Item = &'a [u16]> {
        self.all.chunks(self.len).map(|plane| &plane[self.part.clone()])
    }

    /// Each placement's result `i`, or `None` if it is the poison and the second run's is not.
    fn written(&self, i: usize, poison: u16, second: Option<&Self>) -> impl Iterator<Item = Option<u64>> {
        let word = move |at: usize| {
            let honest =
                self.all[at] != poison || second.is_none_or(|second| second.all[at % second.all.len()] == poison);
            honest.then_some(u64::from(self.all[at]))
        };
        let starts = (self.part.start + i * self.words..self.all.len()).step_by(self.len);
        starts.map(move |start| (start..start + self.words).rev().try_fold(0, |high, at| Some(high << 16 | word(at)?)))
    }
}

/// The positions of the set bits, in rising order.
#[inline(always)]
fn set_bits(words: &[u64]) -> impl Iterator<Item = usize> {
    let (mut next_word, mut rest) = (0, 0u64);
    std::iter::from_fn(move || {
        while rest == 0 {
            rest = *words.get(next_word)?;
            next_word += 1;
        }
        let bit = rest.trailing_zeros() as usize;
        rest &= rest - 1;
        Some((next_word - 1) * 64 + bit)
    })
}
