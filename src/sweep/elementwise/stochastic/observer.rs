//! Sees every result of a stochastic subject. It counts the choices, and clears the suspects that are neighbours.

use rayon::prelude::*;

use super::frequencies::{ByKind, CHANCE_UNIT, Choices, Frequencies, KINDS, binade_group, fraction_group, kind_of};
use super::neighbours::Grid;
use crate::float::Bits;
use crate::hash::mix;
use crate::reference::simd::LANES;
use crate::reference::{ComputedGroups, Level, Possible, PossibleLanes};
use crate::sweep::elementwise::bulk::computed::admitted;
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
    /// Whether an alternative of the computation must have that neighbour too.
    may_jump: Lanes<u8>,
    count: Lanes<u32>,
    away: Lanes<u32>,
    least: Lanes<u32>,
    most: Lanes<u32>,
    kind: Lanes<u32>,
    /// These are places in the flattened tables.
    by_fraction: Lanes<u32>,
    by_binade: Lanes<u32>,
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

impl Observer {
    pub fn new(judge: &Judge, level: Level, places: Vec<String>) -> Self {
        Self {
            level,
            grid: Grid::new(judge.function, judge.rule),
            groups: ComputedGroups::new(judge.unrounded(), level),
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
        let mut by_plane = vec![ByKind::default(); self.places.len()];
        // A chunk that starts within a group also ends in it.
        let skipped = inputs.start as usize % LANES;
        for (words, start) in neighbours.0.as_chunks_mut::<2>().0.iter_mut().zip((0..).step_by(LANES)) {
            for (plane, of_plane) in chunk.planes().zip(&mut by_plane).filter(|(plane, _)| start < plane.len()) {
                let mut got = [NO_RESULT; LANES];
                got[skipped..].iter_mut().zip(&plane[start..]).for_each(|(got, &cell)| *got = cell.into() as u32);
                let found = self.group(inputs.start - skipped as u64 + start as u64, &got, of_plane);
                *words = (Mask::from_words(*words) & found.without_first(skipped)).words();
            }
        }
        self.places.iter().zip(&by_plane).for_each(|(name, choices)| self.frequencies.add_in_place(name, choices));
        neighbours
    }

    /// Counts one plane's results for the group that starts at `first`, and gives the lanes that hold a neighbour.
    fn group(&mut self, first: u64, got: &[u32; LANES], of_plane: &mut ByKind) -> Mask {
        let Self { level, grid, groups, lanes, tile, frequencies, .. } = self;
        let grid = *grid;
        let computation = groups.computation;
        let possible = groups.possible(first);
        let [neighbours, may_jump] = vectorised!(*level, {
            for (lane, &got) in got.iter().enumerate() {
                let draw = grid.draw(possible.at(lane), got);
                let choices = Choices::of(draw);
                lanes.is_neighbour[lane] = grid.is_neighbour(possible.at(lane), got).into();
                lanes.may_jump[lane] = (grid.has_room_for_a_jump(possible.at(lane))
                    & !computation.is_unconstrained(possible.at(lane)))
                .into();
                lanes.count[lane] = choices.count as u32;
                lanes.away[lane] = choices.away as u32;
                lanes.least[lane] = choices.least as u32;
                lanes.most[lane] = choices.most as u32;
                lanes.kind[lane] = kind_of(draw) as u32;
                lanes.by_fraction[lane] = (fraction_group(draw) * KINDS + kind_of(draw)) as u32;
                lanes.by_binade[lane] = (binade_group(possible.at(lane).low) * KINDS + kind_of(draw)) as u32;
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
                lanes.count_in(frequencies.fractions.as_flattened_mut(), chosen, total, |lane| lanes.by_fraction[lane]);
                lanes.count_in(frequencies.binades.as_flattened_mut(), chosen, total, |lane| lanes.by_binade[lane]);
                lanes.count_in(of_plane, chosen, total, |lane| lanes.kind[lane]);

                let [low, high] = lanes_where!(|lane| lanes.away[lane] != 0).words();
                let of_tile = frequencies.tiles.entry(*tile).or_default();
                of_tile.digest = of_tile.digest.wrapping_add(mix(mix(first ^ mix(low)) ^ high));
                of_tile.randomness += randomness;
            }
            [lanes_where!(|lane| lanes.is_neighbour[lane] != 0), lanes_where!(|lane| lanes.may_jump[lane] != 0)]
        });
        let passing = |possible: &PossibleLanes<LANES>, lanes: Mask| {
            lanes & vectorised!(*level, lanes_where!(|lane| grid.is_neighbour(possible.at(lane), got[lane])))
        };
        neighbours & !may_jump | admitted(groups, first, neighbours & may_jump, passing)
    }
}

/// Counts the choices that were made in each of the other layouts.
pub fn count_layouts(judge: &Judge, layouts: &LayoutResults, frequencies: &mut Frequencies) {
    let grid = Grid::new(judge.function, judge.rule);
    let computation = judge.unrounded();
    let possible_at = |&input: &u64| computation.possible(&judge.function.operands(input));
    let possible: Vec<Possible> = layouts.inputs.par_iter().map(possible_at).collect();
    for placement in layouts.placements.iter().filter(|placement| !placement.is_selected) {
        let mut choices = ByKind::default();
        for (&possible, &answer) in possible.iter().zip(&placement.answers) {
            let Some(Answer::Written(got)) = answer else { continue };
            let draw = grid.draw(possible, got);
            choices[kind_of(draw)].add(Choices::of(draw));
        }
        frequencies.add_in_place(&placement.name, &choices);
    }
}

/// Whether any answer in the other layouts fails.
pub fn has_failure(judge: &Judge, layouts: &LayoutResults) -> bool {
    let grid = Grid::new(judge.function, judge.rule);
    let computation = judge.unrounded();
    layouts.inputs.par_iter().enumerate().any(|(index, &input)| {
        let operands = judge.function.operands(input);
        let possible = computation.possible(&operands);
        let fails = |got: u32| {
            let verdict = |want| judge.verdict(&operands, got.into(), want);
            judge.function.exact(operands).ok().and_then(verdict).is_some_and(|verdict| verdict.fails())
        };
        layouts.placements.iter().filter_map(|placement| placement.answers[index]).any(|answer| match answer {
            Answer::Written(got) if grid.is_neighbour(possible, got) && !grid.has_room_for_a_jump(possible) => false,
            Answer::Written(got) => fails(got),
            Answer::Unwritten | Answer::Overran => true,
        })
    })
}
