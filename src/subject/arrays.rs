//! Tries a subject that takes arrays in several layouts. `docs/subjects.md` says what each is for.

use std::ops::Range;

use super::guarded::Overrun;
use super::layout::{Layout, Order};
use crate::Result;
use crate::ops::Function;
use crate::oracle::screen::Screen;
use crate::sweep::{Answer, Domain, Further, Placement, Results, Sample, Slot, Source};

/// A function of up to this many inputs has every one of them tried in every layout.
const MAX_LAID_OUT: u64 = 1 << 16;
/// A shuffled layout makes at most this many calls, which bounds what short arrays cost.
const MAX_SHUFFLED_CALLS: usize = 1024;

/// A subject that can be called on any inputs, in any order. Its slots take consecutive inputs of a large sweep.
pub trait ArrayFunction: Source {
    /// Makes one call for each `length` of `inputs`, into an output that is filled with the low bits of `fill`.
    fn call(&self, inputs: &[u64], length: usize, layout: &Layout, fill: u32) -> Result<Called>;
}

pub struct Called {
    /// One for each input.
    pub results: Vec<u32>,
    /// One for each call.
    pub overruns: Vec<Overrun>,
}

pub struct LaidOut<F> {
    pub subject: F,
    pub function: Function,
    /// The first is the whole array.
    pub layouts: Vec<Layout>,
    /// Every length is rounded up to a multiple of this.
    pub row_length: usize,
}

/// The elements of some arrays of one length, one array after another.
struct Arrangement {
    length: usize,
    elements: Vec<Element>,
}

#[derive(Clone, Copy)]
struct Element {
    /// Which input it holds.
    index: usize,
    /// Whether it only fills a place that has no input of its own. Its result is not judged.
    stands_in: bool,
}

impl<F: ArrayFunction> LaidOut<F> {
    fn is_small(&self) -> bool {
        self.function.inputs() <= MAX_LAID_OUT
    }

    fn length(&self, layout: &Layout, inputs: usize) -> usize {
        layout.length.unwrap_or(inputs).next_multiple_of(self.row_length)
    }

    /// Puts inputs where they sit in a sweep of all, so that `--range` finds the same faults. The other places of
    /// their arrays hold the same inputs again: a subject sees none outside the range.
    fn in_order(&self, inputs: &[u64], layout: &Layout) -> Arrangement {
        let total = self.function.inputs() as usize;
        let length = self.length(layout, total);
        // In an array that is longer than the sweep, the inputs sit at the end, or its tail would not be judged.
        let lead = length.saturating_sub(total);
        let stand_in = |place: usize| Element { index: place % inputs.len(), stands_in: true };
        let mut places: Vec<Element> = (0..(lead + total).next_multiple_of(length)).map(stand_in).collect();
        for (index, &input) in inputs.iter().enumerate() {
            let place = if layout.order == Order::Reversed { total - 1 - input as usize } else { input as usize };
            places[lead + place] = Element { index, stands_in: false };
        }
        let needed = places.chunks(length).filter(|array| array.iter().any(|element| !element.stands_in));
        Arrangement { length, elements: needed.flatten().copied().collect() }
    }

    fn shuffled(&self, sample: &Sample, layout: &Layout, seed: u64) -> Arrangement {
        let length = self.length(layout, sample.inputs.len());
        let order = sample.shuffled(seed, length * MAX_SHUFFLED_CALLS);
        // Stand-ins come first, so that the last array's tail is judged.
        let lead = order.len().next_multiple_of(length) - order.len();
        let stand_ins = order.iter().rev().cycle().take(lead).map(|&index| Element { index, stands_in: true });
        let own = order.iter().map(|&index| Element { index, stands_in: false });
        Arrangement { length, elements: stand_ins.chain(own).collect() }
    }

    /// The answer for each of `inputs` that the arrangement has.
    fn answers(&self, inputs: &[u64], arrangement: &Arrangement, layout: &Layout) -> Result<Vec<Option<Answer>>> {
        let Arrangement { length, elements } = arrangement;
        let arranged: Vec<u64> = elements.iter().map(|element| inputs[element.index]).collect();
        let fill = u32::from(Screen::new(self.function.to, true).poison) * 0x1_0001;
        let width = if self.function.op.predicate { 8 } else { self.function.to.bits };
        let is_fill = |bits: u32| (bits ^ fill) << (32 - width) == 0;
        let Called { results, overruns } = self.subject.call(&arranged, *length, layout, fill)?;
        let mut answers: Vec<Answer> = results.iter().map(|&bits| Answer::Written(bits)).collect();

        // A result that equals the fill may be honest. Its array is run again over another fill, and only an honest
        // result comes back the same.
        let starts = (0..results.len()).step_by(*length);
        let arrays = starts.map(|start| start..start + length);
        let doubtful: Vec<usize> =
            arrays.filter(|array| results[array.clone()].iter().any(|&bits| is_fill(bits))).flatten().collect();
        if !doubtful.is_empty() {
            let repeated: Vec<u64> = doubtful.iter().map(|&at| arranged[at]).collect();
            let again = self.subject.call(&repeated, *length, layout, !fill)?.results;
            for (&at, second) in doubtful.iter().zip(again) {
                if is_fill(results[at]) && second != results[at] {
                    answers[at] = Answer::Unwritten;
                }
            }
        }

        let mut by_input = vec![None; inputs.len()];
        for ((array, answers), overrun) in elements.chunks(*length).zip(answers.chunks(*length)).zip(overruns) {
            let judged = || array.iter().zip(answers).filter(|(element, _)| !element.stands_in);
            for (element, &answer) in judged() {
                by_input[element.index] = Some(answer);
            }
            let first = judged().next().filter(|_| overrun.before);
            let last = judged().next_back().filter(|_| overrun.after);
            for (element, _) in first.into_iter().chain(last) {
                by_input[element.index] = Some(Answer::Overran);
            }
        }
        Ok(by_input)
    }

    /// The layouts that shuffled inputs are tried in. A large sweep has no other way to try its layouts.
    fn shuffled_layouts(&self) -> Vec<Layout> {
        let asked_for = self.layouts.iter().any(|layout| layout.order == Order::Shuffled);
        let mut layouts: Vec<Layout> = Vec::new();
        if asked_for || !self.is_small() && self.layouts.len() > 1 {
            for layout in self.layouts.iter().map(|layout| Layout { order: Order::Shuffled, ..layout.clone() }) {
                if layouts.iter().all(|earlier| earlier.describe() != layout.describe()) {
                    layouts.push(layout);
                }
            }
        }
        layouts
    }
}

impl<F: ArrayFunction> Source for LaidOut<F> {
    fn code_hash(&self) -> String {
        self.subject.code_hash()
    }

    fn block_len(&self) -> usize {
        if self.is_small() { MAX_LAID_OUT as usize } else { self.subject.block_len() }
    }

    fn threads(&self) -> usize {
        self.subject.threads()
    }

    fn placements(&self) -> Vec<String> {
        vec![self.layouts[0].describe()]
    }

    fn further(&self, domain: &Domain) -> Result<Further> {
        if self.layouts.len() == 1 || domain.count() == 0 {
            return Ok(Further::default());
        }
        let sample = Sample::of(domain);
        let mut placements = Vec::new();
        for layout in self.layouts[1..].iter().filter(|layout| self.is_small() && layout.order != Order::Shuffled) {
            let answers = self.answers(&sample.inputs, &self.in_order(&sample.inputs, layout), layout)?;
            placements.push(Placement { name: layout.describe(), answers, shuffled: false });
        }
        for (layout, seed) in self.shuffled_layouts().iter().zip(1..) {
            let answers = self.answers(&sample.inputs, &self.shuffled(&sample, layout, seed), layout)?;
            placements.push(Placement { name: layout.describe(), answers, shuffled: true });
        }
        Ok(Further { inputs: sample.inputs, placements })
    }

    fn slot(&self) -> Result<Box<dyn Slot + '_>> {
        match self.is_small() {
            true => Ok(Box::new(WholeArray { source: self, words: Vec::new(), overran: Vec::new() })),
            false => self.subject.slot(),
        }
    }
}

/// The slot of a small sweep.
struct WholeArray<'a, F> {
    source: &'a LaidOut<F>,
    words: Vec<u16>,
    overran: Vec<u64>,
}

impl<F: ArrayFunction> Slot for WholeArray<'_, F> {
    fn start(&mut self, inputs: Range<u64>, fill: u16) -> Result<()> {
        let source = self.source;
        let whole = &source.layouts[0];
        let inputs: Vec<u64> = inputs.collect();
        let answers = source.answers(&inputs, &source.in_order(&inputs, whole), whole)?;
        self.words.clear();
        self.overran.clear();
        for (&input, answer) in inputs.iter().zip(answers) {
            let words = match answer {
                Some(Answer::Written(bits)) => [bits as u16, (bits >> 16) as u16],
                _ => [fill; 2],
            };
            self.words.extend_from_slice(&words[..source.function.result_words()]);
            self.overran.extend((answer == Some(Answer::Overran)).then_some(input));
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<Results<'_>> {
        Ok(Results { words: &self.words, overran: &self.overran })
    }
}

impl Overrun {
    /// The inputs that are blamed, where one array held these.
    pub fn inputs(self, array: &Range<u64>) -> impl Iterator<Item = u64> {
        self.before.then_some(array.start).into_iter().chain(self.after.then_some(array.end - 1))
    }
}
