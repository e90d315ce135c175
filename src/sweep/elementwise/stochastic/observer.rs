//! Sees every result of a stochastic subject. It counts the choices, and clears the suspects that are neighbours.

use std::collections::BTreeMap;

use super::frequencies::{CHANCE_UNIT, Choices, Frequencies, binade_group, fraction_group, half_of};
use super::neighbours::Grid;
use crate::float::Bits;
use crate::hash::mix;
use crate::reference::simd::LANES;
use crate::reference::{Computation, ComputedGroups, Level, Possible};
use crate::sweep::elementwise::bulk::mask::{Lanes, Mask, lanes_where, vectorised};
use crate::sweep::elementwise::chunk::{Chunk, Marks};
use crate::sweep::{Answer, Judge, LayoutResults};

/// A cell that holds no pattern of any format.
const NO_RESULT: u32 = u32::MAX;

pub struct Observer {
    level: Level,
    grid: Grid,
    groups: ComputedGroups,
    /// The names of the planes.
    places: Vec<String>,
    lanes: DrawLanes,
    /// The tile that the chunks are from.
    pub tile: u64,
    pub frequencies: Frequencies,
}

/// One group's draws in one plane, with each part in an array of its own.
#[derive(Default)]
struct DrawLanes {
    is_neighbour: Lanes<u8>,
    count: Lanes<u32>,
    away: Lanes<u32>,
    least: Lanes<u32>,
    most: Lanes<u32>,
    fraction_group: Lanes<u32>,
    binade_group: Lanes<u32>,
}

impl DrawLanes {
    #[inline(always)]
    fn choices(&self, lane: usize) -> Choices {
        let Self { count, away, least, most, .. } = self;
        Choices {
            count: count[lane].into(),
            away: away[lane].into(),
            least: least[lane].into(),
            most: most[lane].into(),
        }
    }

    /// Adds each lane to the entry of `table` that `group` names. Consecutive inputs mostly share one.
    #[inline(always)]
    fn count_in(&self, table: &mut [Choices], chosen: Mask, total: Choices, group: impl Fn(usize) -> u32) {
        let first = group(chosen.first());
        if !(chosen & lanes_where!(|lane| group(lane) != first)).any() {
            return table[first as usize].add(total);
        }
        chosen.lanes().for_each(|lane| table[group(lane) as usize].add(self.choices(lane)));
    }
}

/// The arithmetic whose result is rounded. A conversion's operand is exact.
pub fn unrounded(judge: &Judge) -> Computation {
    judge.computation().unwrap_or_else(|| Computation::exact(judge.function, judge.rule.ftz))
}

impl Observer {
    pub fn new(judge: &Judge, level: Level, places: Vec<String>) -> Self {
        Self {
            level,
            grid: Grid::new(judge.function, judge.rule),
            groups: ComputedGroups::new(unrounded(judge), level),
            places,
            lanes: DrawLanes::default(),
            tile: 0,
            frequencies: Frequencies::default(),
        }
    }

    /// Counts a chunk's results, and gives the inputs at which every plane holds a neighbour.
    pub fn observe<Cell: Bits>(&mut self, chunk: &Chunk<Cell>) -> Marks {
        let inputs = &chunk.inputs;
        let mut neighbours = Marks([u64::MAX; _]);
        let mut halves = vec![[Choices::default(); 2]; self.places.len()];
        // A chunk that starts within a group also ends in it.
        let skipped = inputs.start as usize % LANES;
        for (words, start) in neighbours.0.as_chunks_mut::<2>().0.iter_mut().zip((0..).step_by(LANES)) {
            for (plane, halves) in chunk.planes().zip(&mut halves).filter(|(plane, _)| start < plane.len()) {
                let mut got = [NO_RESULT; LANES];
                got[skipped..].iter_mut().zip(&plane[start..]).for_each(|(got, &cell)| *got = cell.into() as u32);
                let found = self.group(inputs.start - skipped as u64 + start as u64, &got, halves);
                *words = (Mask::from_words(*words) & found.without_first(skipped)).words();
            }
        }
        for (name, halves) in self.places.iter().zip(halves) {
            let own = self.frequencies.places.entry(name.clone()).or_default();
            own.iter_mut().zip(halves).for_each(|(own, half)| own.add(half));
        }
        neighbours
    }

    /// Counts one plane's results for the group that starts at `first`, and gives the lanes that hold a neighbour.
    fn group(&mut self, first: u64, got: &[u32; LANES], halves: &mut [Choices; 2]) -> Mask {
        let Self { level, grid, groups, lanes, tile, frequencies, .. } = self;
        let grid = *grid;
        let possible = groups.possible(first);
        vectorised!(*level, {
            for (lane, &got) in got.iter().enumerate() {
                let draw = grid.draw(possible.at(lane), got);
                let choices = Choices::of(draw);
                lanes.is_neighbour[lane] = draw.is_neighbour.into();
                lanes.count[lane] = choices.count as u32;
                lanes.away[lane] = choices.away as u32;
                lanes.least[lane] = choices.least as u32;
                lanes.most[lane] = choices.most as u32;
                lanes.fraction_group[lane] = fraction_group(draw) as u32;
                lanes.binade_group[lane] = binade_group(possible.at(lane).low, draw) as u32;
            }
            let lanes = &*lanes;
            let chosen = lanes_where!(|lane| lanes.count[lane] != 0);
            if chosen.any() {
                let mut total = Choices::default();
                let mut randomness = 0;
                for lane in 0..LANES {
                    total.add(lanes.choices(lane));
                    randomness += u64::from(lanes.least[lane].min((1.0 / CHANCE_UNIT) as u32 - lanes.most[lane]));
                }
                lanes.count_in(&mut frequencies.fractions, chosen, total, |lane| lanes.fraction_group[lane]);
                lanes.count_in(&mut frequencies.binades, chosen, total, |lane| lanes.binade_group[lane]);
                lanes.count_in(halves, chosen, total, |lane| lanes.binade_group[lane] % 2);

                let [low, high] = lanes_where!(|lane| lanes.away[lane] != 0).words();
                let of_tile = frequencies.tiles.entry(*tile).or_default();
                of_tile.digest = of_tile.digest.wrapping_add(mix(mix(first ^ mix(low)) ^ high));
                of_tile.randomness += randomness;
            }
            lanes_where!(|lane| lanes.is_neighbour[lane] != 0)
        })
    }
}

/// Counts the choices that were made in each of the other layouts.
pub fn count_layouts(judge: &Judge, layouts: &LayoutResults) -> BTreeMap<String, [Choices; 2]> {
    let grid = Grid::new(judge.function, judge.rule);
    let computation = unrounded(judge);
    let possible_at = |&input: &u64| computation.possible(&judge.function.operands(input));
    let possible: Vec<Possible> = layouts.inputs.iter().map(possible_at).collect();
    let mut places: BTreeMap<String, [Choices; 2]> = BTreeMap::new();
    for placement in layouts.placements.iter().filter(|placement| !placement.is_selected) {
        let halves = places.entry(placement.name.clone()).or_default();
        for (&possible, &answer) in possible.iter().zip(&placement.answers) {
            let Some(Answer::Written(got)) = answer else { continue };
            let draw = grid.draw(possible, got);
            halves[half_of(draw)].add(Choices::of(draw));
        }
    }
    places
}
