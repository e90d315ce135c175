//! Tries a subject that takes arrays in several layouts. `docs/subjects.md` says what each is for.

use std::ops::Range;

use rayon::prelude::*;

use super::guarded::Overrun;
use super::huge::Huge;
use super::layout::{Geometry, Layout, Order, SAMPLED_CALLS};
use super::sample::Sample;
use super::shared_calls::sources_of_results;
use super::tile_slot::{LastTiles, TileSlot};
use crate::float::Bits;
use crate::hash::mix;
use crate::reference::directed::TILE_INPUTS;
use crate::reference::{Function, Width, poison};
use crate::sweep::{Answer, Domain, LayoutResults, Placement, Results, Slot, Source};
use crate::{Error, Result};

/// A function of up to this many inputs has every one of them tried in every layout.
const MAX_LAID_OUT: u64 = 1 << 16;
/// A shuffled layout makes at most this many calls, which bounds what short arrays cost.
const MAX_SHUFFLED_CALLS: usize = 1024;
/// The length of a long shuffled array is a prime, and one short of a multiple of 64. So it has a tail however a kernel
/// splits it, among lanes or among threads.
const LONG_LENGTHS: [usize; 2] = [66_047, 266_239];
/// Ragged arrays have every length up to this, and then each of `LONGER_RAGGED` from one less to two more.
const SHORT_RAGGED: usize = 67;
const LONGER_RAGGED: [usize; 6] = [128, 256, 512, 1024, 4096, 8192];
const RAGGED_CALLS_EACH: usize = 4;
/// An input that is met several times has at most this many different answers judged.
const MOST_ANSWERS: usize = 8;

/// A subject that can be called on any inputs, in any order. Its slots take consecutive inputs of a large sweep.
pub trait ArrayFunction: Source {
    /// Makes one call for each `geometry.length` of `inputs`, into an output that is filled with the low bits of
    /// `fill`. `layout` is the name to use in an error. It answers for each of the signature's results.
    fn call(&self, inputs: &[u64], geometry: Geometry, layout: &str, fill: u32) -> Result<Vec<Called>>;

    /// What [`ArrayFunction::call`] gives for the result in this place.
    fn call_for(&self, result: usize, inputs: &[u64], geometry: Geometry, layout: &str, fill: u32) -> Result<Called> {
        Ok(self.call(inputs, geometry, layout, fill)?.swap_remove(result))
    }

    /// Makes one call on `inputs`, repeated to fill huge arrays. It answers as [`ArrayFunction::call`] would for one
    /// call for each of the [`Huge::EXTREMES`].
    fn call_huge(&self, _inputs: &[u64], _huge: Huge, _fill: u32) -> Result<Called> {
        Err(Error::Usage("this subject cannot take the layout `huge`".into()))
    }
}

#[derive(Clone, Default)]
pub struct Called {
    /// One for each input.
    pub results: Vec<u32>,
    /// One for each call.
    pub overruns: Vec<Overrun>,
}

pub struct LaidOut<S: ?Sized> {
    pub subject: Box<S>,
    pub function: Function,
    /// The first is the whole array.
    pub layouts: Vec<Layout>,
    /// Every length is rounded up to a multiple of this.
    pub row_length: usize,
    pub(super) last_tiles: LastTiles,
}

/// Some arrays of one geometry, one after another. Each element is an index into a list of inputs.
struct Arrangement {
    geometry: Geometry,
    elements: Vec<usize>,
}

/// What a subject did with an arrangement.
pub(super) struct Answered {
    /// One for each element.
    pub answers: Vec<Answer>,
    /// One for each array.
    pub overruns: Vec<Overrun>,
}

impl<S: ArrayFunction + ?Sized> LaidOut<S> {
    pub fn new(subject: Box<S>, function: Function, layouts: Vec<Layout>, row_length: usize) -> Self {
        Self { subject, function, layouts, row_length, last_tiles: LastTiles::default() }
    }

    fn is_small(&self) -> bool {
        self.function.numbering().inputs() <= MAX_LAID_OUT
    }

    pub(super) fn geometry(&self, layout: &Layout, length: usize) -> Geometry {
        layout.geometry(length.next_multiple_of(self.row_length))
    }

    /// Evaluates inputs where they sit in a sweep of all, so that `--range` finds the same faults. The other places of
    /// their arrays hold the same inputs again, and are not judged: a subject sees no input outside the range.
    fn in_order(&self, inputs: &[u64], layout: &Layout) -> Result<Vec<Option<Answer>>> {
        let total = self.function.numbering().inputs() as usize;
        let geometry = self.geometry(layout, layout.length.unwrap_or(total));
        let length = geometry.length;
        // In an array that is longer than the sweep, the inputs sit at the end, or its tail would not be judged.
        let lead = length.saturating_sub(total);
        let mut places: Vec<Option<usize>> = vec![None; (lead + total).next_multiple_of(length)];
        for (index, &input) in inputs.iter().enumerate() {
            let place = if layout.order == Order::Reversed { total - 1 - input as usize } else { input as usize };
            places[lead + place] = Some(index);
        }
        let arrays: Vec<&[Option<usize>]> =
            places.chunks(length).filter(|array| array.iter().any(Option::is_some)).collect();
        let elements = arrays.concat().into_iter().zip(0..).map(|(own, at)| own.unwrap_or(at % inputs.len())).collect();
        let Answered { answers, overruns } = self.run(inputs, &Arrangement { geometry, elements }, layout)?;

        let mut by_input = vec![None; inputs.len()];
        for ((array, answers), overrun) in arrays.into_iter().zip(answers.chunks(length)).zip(overruns) {
            for (&own, &answer) in array.iter().zip(answers) {
                own.into_iter().for_each(|index| by_input[index] = Some(answer));
            }
            let first = array.iter().flatten().next().filter(|_| overrun.before);
            let last = array.iter().flatten().next_back().filter(|_| overrun.after);
            first.into_iter().chain(last).for_each(|&index| by_input[index] = Some(Answer::Overran));
        }
        Ok(by_input)
    }

    /// Arrays of one length that hold the whole sample, or as much as the calls allow. The last is filled up with
    /// inputs that have had their turn.
    fn shuffled(&self, sample: &Sample, layout: &Layout, seed: u64) -> Arrangement {
        let long = LONG_LENGTHS[usize::from(sample.inputs.len() > LONG_LENGTHS[0])];
        let geometry = self.geometry(layout, layout.length.unwrap_or(long));
        let calls = if layout.order == Order::Sampled { SAMPLED_CALLS } else { MAX_SHUFFLED_CALLS };
        let order = sample.shuffled(seed, geometry.length * calls);
        let elements = order.iter().copied().cycle().take(order.len().next_multiple_of(geometry.length)).collect();
        Arrangement { geometry, elements }
    }

    /// A few arrays of each of many lengths. The operands and the output are aligned or not in every combination.
    fn ragged(&self, sample: &Sample, layout: &Layout, seed: u64) -> Vec<Arrangement> {
        let longer = LONGER_RAGGED.into_iter().flat_map(|round| round - 1..=round + 2);
        let order = sample.shuffled(seed, LONG_LENGTHS[0]);
        let mut order = order.into_iter().cycle();
        let arity = self.function.op.arity();
        let arrange = |(turn, length): (usize, usize)| {
            // Each bit of the choice says whether one array is aligned. The output's is the lowest.
            let choice = if arity > 3 { mix(turn as u64) as usize } else { (turn + turn / 16) % (2 << arity) };
            let offset = |bit: usize| layout.offset + (choice >> bit & 1) * (1 + turn % 7);
            let geometry = Geometry {
                offsets: std::array::from_fn(|place| offset(place + 1)),
                out_offset: offset(0),
                ..self.geometry(layout, length)
            };
            Arrangement { geometry, elements: order.by_ref().take(geometry.length * RAGGED_CALLS_EACH).collect() }
        };
        (2..=SHORT_RAGGED).chain(longer).enumerate().map(arrange).collect()
    }

    /// The huge array counts as one short array for each of its extremes.
    fn repeated(&self, sample: &Sample, layout: &Layout, seed: u64) -> Arrangement {
        let period: Vec<usize> = sample.shuffled(seed, Huge::PERIOD).into_iter().cycle().take(Huge::PERIOD).collect();
        Arrangement { geometry: layout.geometry(Huge::PERIOD), elements: period.repeat(Huge::EXTREMES) }
    }

    fn arrangements(&self, sample: &Sample, layout: &Layout, seed: u64) -> Vec<Arrangement> {
        match layout.order {
            Order::Ragged => self.ragged(sample, layout, seed),
            Order::Repeated => vec![self.repeated(sample, layout, seed)],
            _ => vec![self.shuffled(sample, layout, seed)],
        }
    }

    /// The subject gets one call at a time, in a fixed order. All else is done on every thread.
    fn shuffled_placements(&self, sample: &Sample) -> Result<Vec<Placement>> {
        let layouts = self.shuffled_layouts();
        let arrange = |(place, layout): (usize, &Layout)| self.arrangements(sample, layout, place as u64 + 1);
        let arrangements: Vec<Vec<Arrangement>> = layouts.par_iter().enumerate().map(arrange).collect();
        let mut answered: Vec<Vec<Answered>> = Vec::new();
        for (layout, own) in layouts.iter().zip(&arrangements) {
            answered.push(
                own.iter().map(|arrangement| self.run(&sample.inputs, arrangement, layout)).collect::<Result<_>>()?,
            );
        }
        let placements = |place: usize| layered(sample, &layouts[place], &arrangements[place], &answered[place]);
        Ok((0..layouts.len()).into_par_iter().flat_map_iter(placements).collect())
    }

    fn run(&self, inputs: &[u64], arrangement: &Arrangement, layout: &Layout) -> Result<Answered> {
        let arranged: Vec<u64> = arrangement.elements.iter().map(|&index| inputs[index]).collect();
        self.answers(&arranged, arrangement.geometry, layout)
    }

    /// Makes one call for each `geometry.length` of the `arranged` inputs.
    pub(super) fn answers(&self, arranged: &[u64], geometry: Geometry, layout: &Layout) -> Result<Answered> {
        let fill = first_fill(self.function);
        let width = if self.function.op.predicate { 8 } else { self.function.to.storage_bits() };
        let is_fill = |bits: u32| (bits ^ fill) << (32 - width) == 0;
        let call = |inputs: &[u64], fill| match layout.is_huge() {
            true => self.subject.call_huge(&inputs[..Huge::PERIOD], Huge::of(self.function, self.row_length), fill),
            false => self.subject.call_for(self.function.op.interface.result, inputs, geometry, &layout.name, fill),
        };
        let Called { results, overruns } = call(arranged, fill)?;
        let mut answers: Vec<Answer> = results.iter().map(|&bits| Answer::Written(bits)).collect();

        // A result that equals the fill may be honest. Its array is run again over another fill, and only an honest
        // result comes back the same, or as its neighbour if it is rounded at random.
        let each_call = if layout.is_huge() { results.len() } else { geometry.length };
        let arrays = (0..results.len()).step_by(each_call).map(|start| start..start + each_call);
        let doubtful: Vec<usize> =
            arrays.filter(|array| results[array.clone()].iter().any(|&bits| is_fill(bits))).flatten().collect();
        if !doubtful.is_empty() {
            let repeated: Vec<u64> = doubtful.iter().map(|&at| arranged[at]).collect();
            let again = call(&repeated, !fill)?.results;
            for (&at, second) in doubtful.iter().zip(again) {
                if is_fill(results[at]) && second.abs_diff(results[at]) > 1 {
                    answers[at] = Answer::Unwritten;
                }
            }
        }
        Ok(Answered { answers, overruns })
    }

    /// The layouts that shuffled inputs are tried in. A large sweep has no other way to try its layouts.
    fn shuffled_layouts(&self) -> Vec<Layout> {
        let all = !self.is_small() || self.layouts.iter().any(|layout| layout.order == Order::Shuffled);
        let mut layouts: Vec<Layout> = Vec::new();
        for layout in &self.layouts {
            let layout = match layout.order {
                Order::Ragged | Order::Sampled | Order::Repeated => layout.clone(),
                _ if all => Layout { order: Order::Shuffled, ..layout.clone() },
                _ => continue,
            };
            if layouts.iter().all(|earlier| earlier.describe() != layout.describe()) {
                layouts.push(layout);
            }
        }
        layouts
    }
}

/// What outputs are first filled with. It is the same for all results of a formula, since they share their calls.
pub(super) fn first_fill(function: Function) -> u32 {
    poison(function.signature().results()[0].format)
}

/// Takes every element of one layout. An input's different answers go to different placements of one name.
fn layered(sample: &Sample, layout: &Layout, arrangements: &[Arrangement], answered: &[Answered]) -> Vec<Placement> {
    let mut layers: Vec<Vec<Option<Answer>>> = Vec::new();
    let mut add = |index: usize, answer: Answer| {
        let layer = layers.iter().position(|layer| layer[index].is_none_or(|own| own == answer));
        if layer.is_none() && layers.len() < MOST_ANSWERS {
            layers.push(vec![None; sample.inputs.len()]);
        }
        let layer = layer.unwrap_or(layers.len() - 1);
        layers[layer][index] = Some(answer);
    };
    for (arrangement, Answered { answers, overruns }) in arrangements.iter().zip(answered) {
        arrangement.elements.iter().zip(answers).for_each(|(&index, &answer)| add(index, answer));
        for (array, overrun) in arrangement.elements.chunks(arrangement.geometry.length).zip(overruns) {
            overrun.inputs(&(0..array.len() as u64)).for_each(|end| add(array[end as usize], Answer::Overran));
        }
    }
    let placement = |(layer, answers)| Placement {
        name: layout.describe(),
        answers,
        shuffled: true,
        is_selected: layer > 0 || layout.is_huge(),
    };
    layers.into_iter().enumerate().map(placement).collect()
}

impl<S: ArrayFunction + ?Sized> Source for LaidOut<S> {
    fn code_hash(&self) -> String {
        self.subject.code_hash()
    }

    fn versions(&self) -> &[String] {
        self.subject.versions()
    }

    fn unread_parameters(&self) -> &[String] {
        self.subject.unread_parameters()
    }

    fn block_len(&self) -> usize {
        match () {
            _ if self.is_small() => MAX_LAID_OUT as usize,
            _ if self.function.signature().is_simple() => self.subject.block_len(),
            _ => TILE_INPUTS as usize,
        }
    }

    fn threads(&self) -> usize {
        self.subject.threads()
    }

    fn placements(&self) -> Vec<String> {
        vec![self.layouts[0].describe()]
    }

    fn run_layouts(&self, domain: &Domain) -> Result<LayoutResults> {
        if self.layouts.len() == 1 || domain.count() == 0 {
            return Ok(LayoutResults::default());
        }
        let sample = Sample::of(domain);
        let mut placements = Vec::new();
        let is_ordered = |layout: &&Layout| self.is_small() && matches!(layout.order, Order::Rising | Order::Reversed);
        for layout in self.layouts[1..].iter().filter(is_ordered) {
            let answers = self.in_order(&sample.inputs, layout)?;
            placements.push(Placement { name: layout.describe(), answers, shuffled: false, is_selected: false });
        }
        placements.extend(self.shuffled_placements(&sample)?);
        Ok(LayoutResults { inputs: sample.inputs, placements })
    }

    fn of_each_result(&self, functions: &[Function]) -> Vec<Box<dyn Source + '_>> {
        sources_of_results(self, functions)
    }

    fn slot<'a>(&'a self, domain: &'a Domain) -> Result<Box<dyn Slot + 'a>> {
        match self.function.width() {
            _ if !self.is_small() && self.function.signature().is_simple() => self.subject.slot(domain),
            _ if !self.is_small() => Ok(Box::new(TileSlot::new(self, domain))),
            Width::U16 => Ok(Box::new(WholeArray::<S, u16> { source: self, cells: Vec::new(), overran: Vec::new() })),
            Width::U32 => Ok(Box::new(WholeArray::<S, u32> { source: self, cells: Vec::new(), overran: Vec::new() })),
        }
    }
}

/// The slot of a small sweep.
struct WholeArray<'a, S: ?Sized, Cell> {
    source: &'a LaidOut<S>,
    cells: Vec<Cell>,
    overran: Vec<u64>,
}

impl<S: ArrayFunction + ?Sized, Cell: Bits> Slot for WholeArray<'_, S, Cell> {
    fn finish(&mut self, inputs: &Range<u64>, fill: u32) -> Result<Results<'_>> {
        let inputs: Vec<u64> = inputs.clone().collect();
        let answers = self.source.in_order(&inputs, &self.source.layouts[0])?;
        self.cells.clear();
        self.overran.clear();
        for (&input, answer) in inputs.iter().zip(answers) {
            let bits = if let Some(Answer::Written(bits)) = answer { bits } else { fill };
            self.cells.push(Cell::truncate(bits.into()));
            self.overran.extend((answer == Some(Answer::Overran)).then_some(input));
        }
        Ok(Results { overran: &self.overran, ..Results::of(&self.cells) })
    }
}
