//! Judges one block of results: screens it, judges dense suspects in vectors, and sends the rest to the judge.
//!
//! `C` is the unsigned type that holds one result.

use std::ops::Range;

use super::bulk::{Bulk, Written};
use super::chunk::{BlockCells, CHUNK_INPUTS, Chunk, Marks};
use super::placements::{Placed, Places};
use super::stochastic::observer::Observer;
use crate::reference::simd::LANES;
use crate::reference::{self, Cell, Level, Screen};
use crate::sweep::source::per_subject::Slots;
use crate::sweep::space::domain::{Block, pieces};
use crate::sweep::tally::shortlist::Shortlists;
use crate::sweep::{Answer, Domain, Engine, Judge, Oracle, OtherLayouts, PerSubject, Recorder, Results, Source, Tally};
use crate::{Error, Result};

/// A thread gives up after this many undecided inputs, since each has cost it every precision.
const MOST_UNDECIDED: u64 = 1 << 16;

impl Judge {
    /// Fails if a thread has met too many undecided inputs, of which `example` is one.
    pub(crate) fn tolerate_undecided(&self, count: u64, example: u64) -> Result<()> {
        if count <= MOST_UNDECIDED {
            return Ok(());
        }
        Err(Error::Unfinished(format!(
            "the formula cannot be decided at more than {MOST_UNDECIDED} inputs, such as {}; \
             simplify it, or leave them out with --range",
            self.function.numbering().show(example)
        )))
    }
}

/// Cuts `span` into chunks. Vectors take only aligned groups, so a ragged start is a chunk of its own.
fn chunks(span: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let aligned = span.start.checked_next_multiple_of(LANES as u64).map_or(span.end, |input| input.min(span.end));
    let all = std::iter::once(span.start..aligned).chain(pieces(aligned..span.end, CHUNK_INPUTS as u64));
    all.filter(|chunk| !chunk.is_empty())
}

pub struct Checker<'a, C> {
    judge: &'a Judge,
    domain: &'a Domain,
    sources: PerSubject<&'a dyn Source>,
    level: Level,
    screen: Screen<C>,
    /// What the slots' outputs are to be filled with.
    pub fill: u32,
    layouts: &'a OtherLayouts,
    /// The most planes that each side's slots may give.
    most_planes: PerSubject<usize>,
    places: Places,
    bulk: Box<Bulk<'a>>,
    /// It is there only for a stochastic rounding.
    pub observer: Option<Box<Observer>>,
    /// The inputs of the current chunk that a formula cannot decide.
    undecided: Vec<u64>,
    pub recorder: Recorder,
}

impl<'a, C: Cell> Oracle<Block> for Checker<'a, C> {
    type Slot = Slots<'a>;

    fn start(&self, block: &Block, spare: Option<Slots<'a>>) -> Result<Slots<'a>> {
        let mut slots = spare.map_or_else(|| self.sources.try_map(|&source| source.slot(self.domain)), Ok)?;
        slots.start(&block.inputs, self.fill).map(|()| slots)
    }

    fn judge(&mut self, Block { tile, inputs }: &Block, slots: &mut Slots<'a>) -> Result<u64> {
        self.recorder.enter_tile(self.domain.tile(*tile));
        self.block(slots, inputs, inputs.clone()).map(|()| inputs.end - inputs.start)
    }

    fn finish(self) -> Vec<Tally> {
        vec![self.recorder.finish_with(self.bulk.shortlists)]
    }
}

impl<'a, C: Cell> Checker<'a, C> {
    pub fn new(engine: Engine<'a>, layouts: &'a OtherLayouts, recorder: Recorder, level: Level) -> Self {
        let Engine { judge, domain, sources } = engine;
        let to = judge.function.to;
        // A narrower result may have stray bits above it, which the screen would not see in a zero.
        let zeros_match = judge.rule.zero_any && to.has_negative_zero() && to.bits as usize == 8 * size_of::<C>();
        let places = Places::new(sources.subject.placements(), &layouts.subject);
        let shortlists = Shortlists::new(judge.function.numbering(), places.names.clone(), recorder.quota);
        let observer = || Box::new(Observer::new(judge, level, sources.subject.placements()));
        Self {
            judge,
            domain,
            sources,
            level,
            screen: Screen::new(to, !judge.rule.nan_bits).with_zeros(zeros_match),
            fill: reference::poison(judge.function.to),
            layouts,
            most_planes: sources.map(|source| source.placements().len()),
            places,
            bulk: Box::new(Bulk::new(judge, level, sources.against.is_none(), shortlists)),
            observer: judge.function.is_stochastic().then(observer),
            undecided: Vec::new(),
            recorder,
        }
    }

    /// Judges the inputs `judged` of the block that `slots` were started on.
    ///
    /// A result that equals the poison may be honest or unwritten. Running the block again over another
    /// fill tells which: only an honest one comes back the same.
    pub fn block(&mut self, slots: &mut Slots, block: &Range<u64>, judged: Range<u64>) -> Result<()> {
        let poison = self.screen.poison;
        let results = slots.finish(block, self.fill)?;
        let first =
            results.with(self.layouts, |&results, layouts| BlockCells { block, results, again: None, layouts, poison });
        let Some(rest) = self.scan(&first, judged.clone())? else { return Ok(()) };

        // The second run overwrites the first one's results, so they are copied.
        let cells = results.map(|side| side.cells::<C>().to_vec());
        let overran = results.map(|side| side.overran.to_vec());
        let kept = cells.with(&overran, |cells, overran| Results { overran, ..Results::of(cells) });
        slots.start(block, !self.fill)?;
        let second = slots.finish(block, !self.fill)?;
        let first =
            kept.with(self.layouts, |&results, layouts| BlockCells { block, results, again: None, layouts, poison });
        let both = first.with(&second, |&first, second| BlockCells { again: Some(second.cells()), ..first });
        self.scan(&both, rest..judged.end).map(drop)
    }

    /// If there has been no second run, it stops before a chunk that holds the poison, and returns its first input.
    fn scan(&mut self, results: &PerSubject<BlockCells<C>>, judged: Range<u64>) -> Result<Option<u64>> {
        let len = results.subject.plane_len();
        let fits = results.with(&self.most_planes, |side, &most| {
            (1..=most).any(|planes| side.results.cells::<C>().len() == planes * len)
        });
        if fits.iter().any(|fits| !fits) {
            return Err(Error::Unfinished(format!("the subject gave the wrong number of results for {len} inputs")));
        }
        let mut exact = [C::default(); CHUNK_INPUTS];
        for inputs in chunks(judged) {
            let count = inputs.end - inputs.start;
            let chunk = results.map(|&of| Chunk { inputs: inputs.clone(), of });
            let exact = &mut exact[..count as usize];
            if !self.chunk(&chunk, exact)? {
                return Ok(Some(inputs.start));
            }
            let unconstrained = match &mut self.bulk.computed {
                _ if results.against.is_some() => 0,
                Some(groups) => groups.count_unconstrained(inputs.clone(), &self.undecided),
                None => self.judge.function.count_unconstrained(self.level, inputs.start, exact, &self.undecided),
            };
            self.recorder.count_unconstrained(unconstrained);
            self.recorder.count_inputs(count - unconstrained - self.undecided.len() as u64);
            if let Some(&example) = self.undecided.first() {
                self.judge.tolerate_undecided(self.recorder.count_undecided(&self.undecided), example)?;
            }
        }
        Ok(None)
    }

    /// Returns false, having judged nothing, if the chunk cannot be judged until the block has been run again.
    fn chunk(&mut self, chunk: &PerSubject<Chunk<C>>, exact: &mut [C]) -> Result<bool> {
        let mut marks = Marks::NONE;
        let has_suspects = self.mark_suspects(chunk, exact, &mut marks)?;
        // An intricate input needs more than the subject's first two planes and the reference's first to be judged.
        let mut intricate = Marks::NONE;
        let placed_apart = chunk.iter().fold(false, |any, side| side.mark_disagreements(&mut intricate) | any);
        if !has_suspects && !placed_apart && self.observer.is_none() {
            return Ok(true);
        }
        let poisoned = chunk.iter().flat_map(Chunk::planes).any(|plane| plane.contains(&self.screen.poison));
        if poisoned && chunk.subject.of.again.is_none() {
            return Ok(false);
        }

        if let Some(observer) = &mut self.observer {
            marks.remove(&observer.observe(&chunk.subject));
            // The vector path knows nothing of neighbours, and one of the planes may hold one.
            if chunk.subject.planes().count() > 1 {
                intricate.add(&marks);
            }
        }
        marks.add(&intricate);
        mark_intricate(chunk, poisoned, &mut intricate);

        let first = chunk.subject.inputs.start;
        if !self.undecided.is_empty() {
            let mut undecided = Marks::NONE;
            self.undecided.iter().for_each(|input| undecided.set((input - first) as usize));
            marks.remove(&undecided);
        }
        let written = Written {
            first,
            got: chunk.subject.first_plane(),
            second: chunk.subject.planes().nth(1),
            want: chunk.against.as_ref().map_or(&*exact, Chunk::first_plane),
        };
        let mut simple = Marks(marks.0);
        simple.remove(&intricate);
        marks.remove(&simple);
        self.bulk.judge(&mut self.recorder, &written, &mut simple);
        marks.add(&simple);

        for position in marks.positions() {
            if !intricate.has(position) {
                self.judge_simple(&written, position);
                continue;
            }
            let input = first + position as u64;
            let wants = match &chunk.against {
                Some(against) => self.references(input, against)?,
                None => vec![exact[position].into()],
            };
            let answers = chunk.subject.answers(input, self.most_planes.subject, self.judge);
            self.places.judge(self.judge, &mut self.recorder, input, &answers, &wants);
        }
        Ok(true)
    }

    /// Returns whether there are any. If the reference is the exact one, `exact` receives its results.
    fn mark_suspects(&mut self, chunk: &PerSubject<Chunk<C>>, exact: &mut [C], marks: &mut Marks) -> Result<bool> {
        let PerSubject { subject, against } = chunk;
        let first = subject.inputs.start;
        let function = self.judge.function;
        let first_plane_is_clear = match function.op.formula() {
            _ if against.is_some() => false,
            Some(definition) => {
                let positions = definition.fill(function, self.level, first, exact);
                self.undecided = positions.into_iter().map(|position| first + position as u64).collect();
                false
            }
            None => !C::check(function, self.level, first, subject.first_plane(), exact)?,
        };
        let want = against.as_ref().map_or(&*exact, Chunk::first_plane);
        // The reference's own planes are screened too: its unwritten NaN would match any NaN.
        let planes = chunk.iter().flat_map(Chunk::planes).skip(first_plane_is_clear.into());
        Ok(planes.fold(false, |any, plane| self.screen.mark(self.level, plane, want, &mut marks.0) | any))
    }

    /// The different results that another subject gives as the reference for one input.
    fn references(&self, input: u64, against: &Chunk<C>) -> Result<Vec<u64>> {
        let fault = |what: &str| Error::Unfinished(format!("the reference wrote {what} input {input:#x}"));
        let bits = |placed: &Placed| match placed.answer {
            Answer::Written(bits) => Ok(u64::from(bits)),
            Answer::Unwritten => Err(fault("no result for")),
            Answer::Overran => Err(fault("outside its output at")),
        };
        let mut wants = against.answers(input, 0, self.judge).iter().map(bits).collect::<Result<Vec<_>>>()?;
        wants.dedup();
        Ok(wants)
    }

    /// Judges an input that is not intricate.
    #[inline(always)]
    fn judge_simple(&mut self, written: &Written<[C]>, at: usize) {
        let placed = |place, plane: &[C]| Placed { place, answer: Answer::Written(plane[at].into() as u32) };
        let answers = [placed(0, written.got), placed(1, written.second.unwrap_or(written.got))];
        let answers = &answers[..1 + usize::from(written.second.is_some())];
        let input = written.first + at as u64;
        self.places.judge(self.judge, &mut self.recorder, input, answers, &[written.want[at].into()]);
    }
}

/// Marks the inputs that may be unwritten, or whose verdict depends on more answers than [`Written`] holds.
fn mark_intricate<C: Cell>(chunk: &PerSubject<Chunk<C>>, poisoned: bool, intricate: &mut Marks) {
    if poisoned {
        chunk.iter().for_each(|side| side.mark_poison(intricate));
    }
    if let Some(against) = &chunk.against {
        against.mark_uneven(intricate);
    }
    match chunk.subject.planes().count() {
        1 => {}
        // Where two planes differ, even another layout that agrees with the first counts in the digest.
        2 => chunk.subject.mark_laid_out(intricate),
        _ => chunk.subject.mark_uneven(intricate),
    }
}
