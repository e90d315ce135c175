//! Judges one block of results: screens it in vectors, and sends the suspects to the judge.

use std::ops::Range;

use super::bulk::Ordinary;
use super::placed::{Placed, Places};
use super::{Answer, Engine, Further, Judge, Recorder, Results, Slot};
use crate::oracle::rows::Run;
use crate::oracle::screen::Screen;
use crate::oracle::simd::Level;
use crate::{Error, Result};

/// Inputs screened at once. Their results and references stay in the first-level cache.
const CHUNK: usize = 4096;

/// One bit for each input of a chunk.
type Marks = [u64; CHUNK / 64];

/// Cuts `span` at the multiples of `len`.
pub fn pieces(span: Range<u64>, len: u64) -> impl Iterator<Item = Range<u64>> {
    (span.start / len..span.end.div_ceil(len))
        .map(move |i| span.start.max(i * len)..span.end.min((i * len).saturating_add(len)))
}

/// Something that the subject has, and the reference too if it is another subject.
#[derive(Clone, Copy, Default)]
pub struct Sides<T> {
    pub subject: T,
    pub against: Option<T>,
}

impl<T> Sides<T> {
    pub fn try_map<'a, U>(&'a self, change: impl Fn(&'a T) -> Result<U>) -> Result<Sides<U>> {
        Ok(Sides { subject: change(&self.subject)?, against: self.against.as_ref().map(change).transpose()? })
    }
}

pub type Slots<'a> = Sides<Box<dyn Slot + 'a>>;

impl Slots<'_> {
    pub fn start(&mut self, inputs: &Range<u64>, fill: u16) -> Result<()> {
        self.subject.start(inputs.clone(), fill)?;
        self.against.as_mut().map_or(Ok(()), |slot| slot.start(inputs.clone(), fill))
    }

    pub fn finish(&mut self) -> Result<Sides<Results<'_>>> {
        let subject = self.subject.finish()?;
        Ok(Sides { subject, against: self.against.as_mut().map(|slot| slot.finish()).transpose()? })
    }
}

pub struct Checker<'a> {
    judge: &'a Judge,
    level: Level,
    pub screen: Screen,
    further: &'a Sides<Further>,
    /// The most planes that each side's slots may give.
    planes: Sides<usize>,
    places: Places,
    pub recorder: Recorder,
}

impl<'a> Checker<'a> {
    pub fn new(engine: &Engine<'a>, further: &'a Sides<Further>, planned: u64) -> Self {
        let names = engine.subject.placements();
        Self {
            judge: engine.judge,
            level: Level::best(),
            screen: Screen::new(engine.judge.function.to, !engine.judge.rule.nan_bits),
            further,
            planes: Sides { subject: names.len(), against: engine.against.map(|source| source.placements().len()) },
            places: Places::new(names, &further.subject),
            recorder: Recorder::new(planned),
        }
    }

    /// Judges the inputs `judged` of the block that `slots` were started on.
    ///
    /// A result that equals the poison may be honest or unwritten. Running the block again over another
    /// fill tells which: only an honest one comes back the same.
    pub fn block(&mut self, slots: &mut Slots, block: &Range<u64>, judged: Range<u64>) -> Result<()> {
        let results = slots.finish()?;
        let Some(rest) = self.scan(block, judged.clone(), results, None)? else { return Ok(()) };
        let words = results.try_map(|side| Ok(side.words.to_vec()))?;
        let overran = results.try_map(|side| Ok(side.overran.to_vec()))?;
        let first = Sides {
            subject: Results { words: &words.subject, overran: &overran.subject },
            against: words
                .against
                .as_ref()
                .zip(overran.against.as_ref())
                .map(|(words, overran)| Results { words, overran }),
        };
        slots.start(block, !self.screen.poison)?;
        self.scan(block, rest..judged.end, first, Some(slots.finish()?)).map(drop)
    }

    /// Without `again`, it stops before a chunk that holds the poison, and returns that chunk's first input.
    fn scan(
        &mut self,
        block: &Range<u64>,
        judged: Range<u64>,
        results: Sides<Results>,
        again: Option<Sides<Results>>,
    ) -> Result<Option<u64>> {
        let function = self.judge.function;
        let words = function.result_words();
        let plane_len = (block.end - block.start) as usize * words;
        let fits = |side: Results, most: usize| (1..=most).any(|planes| side.words.len() == planes * plane_len);
        let against_fits = results.against.zip(self.planes.against).is_none_or(|(side, most)| fits(side, most));
        if !fits(results.subject, self.planes.subject) || !against_fits {
            let inputs = block.end - block.start;
            return Err(Error::Unfinished(format!("the subject gave the wrong number of results for {inputs} inputs")));
        }

        let mut computed = [0; CHUNK];
        for inputs in pieces(judged, CHUNK as u64) {
            let len = (inputs.end - inputs.start) as usize;
            let start = (inputs.start - block.start) as usize * words;
            let got = Chunk {
                inputs: inputs.clone(),
                results: results.subject,
                again: again.map(|sides| sides.subject.words),
                further: &self.further.subject,
                plane_len,
                start,
                words,
                poison: self.screen.poison,
            };
            let against = results.against.zip(self.further.against.as_ref()).map(|(results, further)| Chunk {
                inputs: inputs.clone(),
                results,
                again: again.and_then(|sides| sides.against).map(|side| side.words),
                further,
                ..got
            });
            if !self.chunk(&got, against.as_ref(), &mut computed[..len])? {
                return Ok(Some(inputs.start));
            }
            self.recorder.count_inputs(len as u64);
        }
        Ok(None)
    }

    /// Returns false, having judged nothing, if the chunk cannot be judged until the block has been run again.
    fn chunk(&mut self, got: &Chunk, against: Option<&Chunk>, computed: &mut [u16]) -> Result<bool> {
        let sides = || std::iter::once(got).chain(against);
        let mut marks: Marks = [0; _];
        let suspect = match got.words {
            1 => self.screen_chunk(got, against, computed, &mut marks)?,
            // Only small sweeps have wide results, so each of those simply goes to the judge.
            _ => {
                (0..computed.len()).for_each(|i| mark(&mut marks, i));
                true
            }
        };
        let mut placed_apart = false;
        for side in sides() {
            placed_apart |= side.mark_disagreements(&mut marks);
        }
        if !suspect && !placed_apart {
            return Ok(true);
        }

        let poisoned = sides().flat_map(Chunk::planes).any(|plane| plane.contains(&self.screen.poison));
        if poisoned && got.again.is_none() {
            return Ok(false);
        }
        let first = got.inputs.start;
        if !poisoned && !placed_apart && got.words == 1 && sides().all(|side| side.planes().count() == 1) {
            self.single_results(first, &mut marks, got.first_plane(), against.map_or(computed, Chunk::first_plane));
            return Ok(true);
        }
        let function = self.judge.function;
        for i in set_bits(&marks) {
            let input = first + i as u64;
            let wants = match against {
                Some(against) => self.references(input, against)?,
                None if got.words == 1 => vec![computed[i].into()],
                None => vec![function.exact(function.operands(input))?],
            };
            let answers = got.answers(input, self.planes.subject, self.judge);
            self.places.judge(self.judge, &mut self.recorder, input, &answers, &wants);
        }
        Ok(true)
    }

    /// The different results that another subject gives as the reference for one input.
    fn references(&self, input: u64, against: &Chunk) -> Result<Vec<u64>> {
        let bits = |placed: &Placed| match placed.answer {
            Answer::Written(bits) => Ok(u64::from(bits)),
            Answer::Unwritten => Err(Error::Unfinished(format!("the reference wrote no result for input {input:#x}"))),
            Answer::Overran => {
                Err(Error::Unfinished(format!("the reference wrote outside its output at input {input:#x}")))
            }
        };
        let mut wants = against.answers(input, 0, self.judge).iter().map(bits).collect::<Result<Vec<_>>>()?;
        wants.dedup();
        Ok(wants)
    }

    /// Marks the suspects, and returns whether there are any. If the reference is exact, `computed` receives it.
    fn screen_chunk(
        &self,
        got: &Chunk,
        against: Option<&Chunk>,
        computed: &mut [u16],
        marks: &mut Marks,
    ) -> Result<bool> {
        let run = Run { first: got.inputs.start, got: got.first_plane(), want: computed };
        let first_is_clear = against.is_none() && !self.judge.function.check(self.level, run)?;
        let want = against.map_or(&*computed, Chunk::first_plane);
        // The reference's own planes are screened too: its unwritten NaN would match any NaN.
        let screened = got.planes().skip(first_is_clear.into()).chain(against.into_iter().flat_map(Chunk::planes));
        Ok(screened.fold(false, |any, plane| self.screen.mark(self.level, plane, want, marks) | any))
    }

    /// Judges the marked inputs, which have one result on each side.
    fn single_results(&mut self, first: u64, marks: &mut [u64], got: &[u16], want: &[u16]) {
        if first.is_multiple_of(64) {
            self.level.run(Ordinary { judge: self.judge, recorder: &mut self.recorder, first, got, want, marks });
        }
        for i in set_bits(marks) {
            let answers = [Placed { place: 0, answer: Answer::Written(got[i].into()) }];
            self.places.judge(self.judge, &mut self.recorder, first + i as u64, &answers, &[want[i].into()]);
        }
    }
}

/// All that one side gave for one chunk of a block.
struct Chunk<'a> {
    inputs: Range<u64>,
    /// The whole block's results.
    results: Results<'a>,
    /// The whole block's words from a second run, over another fill.
    again: Option<&'a [u16]>,
    further: &'a Further,
    /// The words that one placement has for the whole block.
    plane_len: usize,
    /// The chunk's first word in each plane.
    start: usize,
    /// The words of each result.
    words: usize,
    poison: u16,
}

impl<'a> Chunk<'a> {
    fn first_plane(&self) -> &'a [u16] {
        &self.results.words[self.start..][..(self.inputs.end - self.inputs.start) as usize * self.words]
    }

    fn planes(&self) -> impl Iterator<Item = &'a [u16]> {
        let len = self.first_plane().len();
        self.results.words.chunks(self.plane_len).map(move |plane| &plane[self.start..][..len])
    }

    /// Marks the inputs that overran, or that have another answer in a further placement. Returns whether there are any.
    fn mark_disagreements(&self, marks: &mut Marks) -> bool {
        let sampled = self.further.indices(&self.inputs);
        let disagrees = |&index: &usize| !self.further.agrees(index, self.answer(0, self.further.inputs[index]));
        let disagreeing = sampled.filter(disagrees).map(|index| self.further.inputs[index]);
        let overran = self.results.overran.iter().copied().filter(|input| self.inputs.contains(input));
        let mut any = false;
        for input in disagreeing.chain(overran) {
            mark(marks, (input - self.inputs.start) as usize);
            any = true;
        }
        any
    }

    /// A word is unwritten if it is the poison and the second run's is not.
    fn answer(&self, plane: usize, input: u64) -> Answer {
        if self.results.overran.contains(&input) {
            return Answer::Overran;
        }
        let low = plane * self.plane_len + self.start + (input - self.inputs.start) as usize * self.words;
        let mut bits = 0;
        for at in (low..low + self.words).rev() {
            let word = self.results.words[at];
            // The second run may have fewer planes, where its placements agreed.
            if word == self.poison && self.again.is_some_and(|again| again[at % again.len()] != self.poison) {
                return Answer::Unwritten;
            }
            bits = bits << 16 | u32::from(word);
        }
        Answer::Written(bits)
    }

    /// Every answer for one input. The further placements are numbered from `first_further`.
    fn answers(&self, input: u64, first_further: usize, judge: &Judge) -> Vec<Placed> {
        let planes = 0..self.planes().count();
        let mut answers: Vec<Placed> =
            planes.map(|place| Placed { place, answer: self.answer(place, input) }).collect();
        let Ok(index) = self.further.inputs.binary_search(&input) else { return answers };
        for (placement, place) in self.further.placements.iter().zip(first_further..) {
            let Some(answer) = placement.answers[index] else { continue };
            if !placement.shuffled || !answers.iter().any(|earlier| judge.alike(earlier.answer, answer)) {
                answers.push(Placed { place, answer });
            }
        }
        answers
    }
}

fn mark(marks: &mut Marks, position: usize) {
    marks[position / 64] |= 1 << (position % 64);
}

/// The positions of the set bits, in rising order.
#[inline(always)]
fn set_bits(words: &[u64]) -> impl Iterator<Item = usize> {
    let mut next_word = 0;
    let mut rest = 0u64;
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
