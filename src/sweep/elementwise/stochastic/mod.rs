//! Stochastic rounding: each result is a neighbour of the true value, and each comes as often as it should.
//!
//! A neighbour is a match, so a sound subject leaves no rows, and its tally is the same in every run. How often it rounds
//! away from zero is counted apart, and only the verdicts on those counts are kept.
//!
//! | file | job |
//! | --- | --- |
//! | `neighbours` | finds a value's neighbours, and the chance of each |
//! | `observer` | clears the suspects that are neighbours, and counts them |
//! | `frequencies` | the groups that results are counted in |
//! | `checks` | decides whether the counts could have come by chance |

mod checks;
mod frequencies;
pub(super) mod neighbours;
pub(super) mod observer;

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

pub use checks::FrequencyVerdict;
use frequencies::Frequencies;

use super::checker::Checker;
use crate::Result;
use crate::reference::{Level, poison};
use crate::sweep::source::per_subject::Slots;
use crate::sweep::space::domain::Block;
use crate::sweep::{Engine, LayoutResults, Oracle, OtherLayouts, Progress, Recorder, Tally, drive};

/// A smaller sweep is repeated until it has this many results, or has made [`MOST_PASSES`].
const LEAST_RESULTS: u64 = 1 << 24;
const MOST_PASSES: u64 = 1 << 10;
/// The other layouts are repeated until each has this many results, or has had [`MOST_ROUNDS`].
const LEAST_IN_LAYOUT: usize = 1 << 13;
const MOST_ROUNDS: usize = 32;

/// What a sweep of stochastic rounding found.
#[derive(Clone)]
pub struct Stochastic {
    /// The results that are not neighbours.
    pub tally: Tally,
    pub frequencies: FrequencyVerdict,
}

/// One pass over some tiles.
struct Pass {
    tally: Tally,
    frequencies: Frequencies,
}

impl Engine<'_> {
    /// Judges the whole domain of a function that rounds stochastically. `progress` is told of each input once.
    pub fn run_stochastic(&self, progress: Progress) -> Result<Stochastic> {
        self.prepare_reference();
        let mut frequencies = Frequencies::default();
        let layouts = self.repeat_layouts(&mut frequencies)?;
        let fill = poison(self.judge.function.to);
        let tiles = 0..self.domain.tiles();
        let first = self.pass(&layouts, tiles.clone(), fill, progress)?;
        let mut tally = first.tally;
        frequencies.add(first.frequencies);

        let no_layouts = self.sources.map(|_| Default::default());
        let mut is_repeated = false;
        if let Some((tile, first)) = frequencies.most_random_tile() {
            // Another fill keeps a source from answering with results that it has kept.
            let again = self.pass(&no_layouts, tile..tile + 1, 0, &|_| ())?.frequencies;
            is_repeated = again.tiles.get(&tile).is_some_and(|second| second.digest == first.digest);
        }

        for _ in 1..LEAST_RESULTS.div_ceil(self.domain.count()).min(MOST_PASSES) {
            let pass = self.pass(&no_layouts, tiles.clone(), fill, &|_| ())?;
            frequencies.add(pass.frequencies);
            if tally.counts.failing == 0 && pass.tally.counts.failing > 0 {
                tally = pass.tally;
            }
        }
        Ok(Stochastic { tally, frequencies: FrequencyVerdict::of(&frequencies, self.judge.rule, is_repeated) })
    }

    /// Runs the other layouts and counts their choices. Gives the last round, which is the first to have a failure if any has.
    fn repeat_layouts(&self, frequencies: &mut Frequencies) -> Result<OtherLayouts> {
        let mut round = 0;
        loop {
            let layouts = self.run_layouts()?;
            observer::count_layouts(self.judge, &layouts.subject, frequencies);
            round += 1;
            if round >= rounds(&layouts.subject) || observer::has_failure(self.judge, &layouts.subject) {
                return Ok(layouts);
            }
        }
    }

    fn pass(&self, layouts: &OtherLayouts, tiles: Range<u64>, fill: u32, progress: Progress) -> Result<Pass> {
        let total = Mutex::default();
        let oracle = |planned: &[u64]| {
            let mut checker = Checker::new(*self, layouts, Recorder::new(planned[0]), Level::best());
            checker.fill = fill;
            Counting { checker, total: &total }
        };
        let tally = drive(self.domain, tiles, self.capacity(), oracle, progress)?.remove(0);
        Ok(Pass { tally, frequencies: total.into_inner().unwrap_or_else(PoisonError::into_inner) })
    }
}

/// How often to run the layouts that gave these results.
fn rounds(layouts: &LayoutResults) -> usize {
    let counted = layouts.placements.iter().filter(|placement| !placement.is_selected);
    let fewest = counted.map(|placement| placement.answers.iter().flatten().count()).min();
    fewest.map_or(1, |count| LEAST_IN_LAYOUT.div_ceil(count.max(1)).min(MOST_ROUNDS))
}

/// One thread's checker, which adds its frequencies to those of the others at the end.
struct Counting<'a> {
    checker: Checker<'a, u16>,
    total: &'a Mutex<Frequencies>,
}

impl<'a> Oracle<Block> for Counting<'a> {
    type Slot = Slots<'a>;

    fn start(&self, block: &Block, spare: Option<Slots<'a>>) -> Result<Slots<'a>> {
        self.checker.start(block, spare)
    }

    fn judge(&mut self, block: &Block, slots: &mut Slots<'a>) -> Result<u64> {
        self.checker.observer.iter_mut().for_each(|observer| observer.tile = block.tile);
        self.checker.judge(block, slots)
    }

    fn finish(mut self) -> Vec<Tally> {
        if let Some(observer) = self.checker.observer.take() {
            self.total.lock().unwrap_or_else(PoisonError::into_inner).add(observer.frequencies);
        }
        self.checker.finish()
    }
}
