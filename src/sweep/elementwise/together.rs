//! Sweeps all results of a formula in one pass over its inputs.

use std::ops::Range;

use super::checker::Checker;
use crate::Result;
use crate::reference::{Level, Width};
use crate::sweep::source::per_subject::Slots;
use crate::sweep::space::domain::Block;
use crate::sweep::{Domain, Engine, Judge, Oracle, PerSubject, Progress, Recorder, Source, Space, Tally, drive};

/// A domain whose inputs each have so many results.
struct EachResult<'a> {
    domain: &'a Domain,
    results: usize,
}

enum AnyChecker<'a> {
    U16(Checker<'a, u16>),
    U32(Checker<'a, u32>),
}

/// Runs an expression on a checker, whatever its cells are.
macro_rules! on_checker {
    ($any:expr, |$checker:ident| $work:expr) => {
        match $any {
            AnyChecker::U16($checker) => $work,
            AnyChecker::U32($checker) => $work,
        }
    };
}

impl Engine<'_> {
    /// As [`Engine::run`], with a judge for each result of the formula that the engine's subjects were opened for.
    pub fn run_together(&self, judges: &[&Judge], tiles: Range<u64>, progress: Progress) -> Result<Vec<Tally>> {
        let functions: Vec<_> = judges.iter().map(|judge| judge.function).collect();
        let sources = self.sources.map(|source| source.of_each_result(&functions));
        let engine = |place: usize| {
            let sources: PerSubject<&dyn Source> = sources.map(|all| &*all[place]);
            Engine { judge: judges[place], domain: self.domain, sources }
        };
        let engines: Vec<Engine> = (0..judges.len()).map(engine).collect();
        let layouts = engines.iter().map(Engine::run_layouts).collect::<Result<Vec<_>>>()?;
        engines.iter().for_each(Engine::prepare_reference);

        let checkers = |planned: &[u64]| -> Vec<AnyChecker> {
            let checker = |place: usize| {
                let (engine, layouts, recorder) = (engines[place], &layouts[place], Recorder::new(planned[place]));
                match engine.judge.function.width() {
                    Width::U16 => AnyChecker::U16(Checker::new(engine, layouts, recorder, Level::best())),
                    Width::U32 => AnyChecker::U32(Checker::new(engine, layouts, recorder, Level::best())),
                }
            };
            (0..engines.len()).map(checker).collect()
        };
        drive(&EachResult { domain: self.domain, results: judges.len() }, tiles, self.capacity(), checkers, progress)
    }
}

impl Space for EachResult<'_> {
    type Call = Block;

    fn tiles(&self) -> u64 {
        self.domain.tiles()
    }

    fn calls(&self, tile: u64, capacity: usize) -> impl Iterator<Item = Block> {
        self.domain.calls(tile, capacity)
    }

    fn counts_in(&self, tiles: &Range<u64>) -> Vec<u64> {
        vec![self.domain.count_in(tiles); self.results]
    }
}

impl<'a> Oracle<Block> for Vec<AnyChecker<'a>> {
    type Slot = Vec<Slots<'a>>;

    fn start(&self, block: &Block, spare: Option<Self::Slot>) -> Result<Self::Slot> {
        let mut spares = spare.into_iter().flatten();
        self.iter().map(|any| on_checker!(any, |checker| checker.start(block, spares.next()))).collect()
    }

    fn judge(&mut self, block: &Block, slots: &mut Self::Slot) -> Result<u64> {
        for (any, slots) in self.iter_mut().zip(slots) {
            on_checker!(any, |checker| checker.judge(block, slots))?;
        }
        Ok(block.inputs.end - block.inputs.start)
    }

    fn finish(self) -> Vec<Tally> {
        self.into_iter().flat_map(|any| on_checker!(any, |checker| checker.finish())).collect()
    }
}
