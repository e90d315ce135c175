//! Judges results that the subject has already given, without running it again.

use std::ops::Range;

use rayon::prelude::*;

use super::checker::Checker;
use super::placements::{Placed, Places};
use crate::reference::directed::TILE_INPUTS;
use crate::reference::{Cell, Leeway, Level, Width};
use crate::sweep::source::per_subject::Slots;
use crate::sweep::space::domain::pieces;
use crate::sweep::{Answer, Engine, LayoutResults, Oracle, OtherLayouts, PerSubject, Recorder, Results, Slot, Tally};
use crate::{Error, Result};

/// What a subject gave for every input of one tile. The cells of inputs that are out of range mean nothing.
pub struct Recording {
    /// All results of the first placement, and then all of the next. Narrow cells are two to an element.
    pub cells: Vec<u32>,
    /// The same from a second run over another fill. It is needed if a result equals the poison.
    pub again: Option<Vec<u32>>,
    pub overran: Vec<u64>,
}

/// One input, and what the subject did with it in each placement of its slots.
pub struct Answered {
    pub input: u64,
    pub answers: Vec<Answer>,
    /// It has a meaning only under `--against`.
    pub of_other_subject: u32,
}

impl Engine<'_> {
    /// Judges the tile that has this index in the domain. `planned` is the whole sweep's count of inputs.
    ///
    /// The tile is cut into `shares`, a power of two, which threads judge side by side. Each chooses rows of its own, so
    /// more shares are more work in all.
    pub fn judge_recording(
        &self,
        index: u64,
        recordings: &PerSubject<Recording>,
        layouts: &OtherLayouts,
        planned: u64,
        shares: u64,
    ) -> Result<Tally> {
        let tile = self.domain.tile(index);
        let level = Level::best();
        let recorder = || Recorder::new(planned);
        let spans = self.domain.spans(index);
        let share = TILE_INPUTS / shares;
        let spans: Vec<Range<u64>> = spans.into_iter().flat_map(|span| pieces(span, share)).collect();
        let shares: Vec<&[Range<u64>]> = spans.chunk_by(|one, next| one.start / share == next.start / share).collect();
        let parts = shares.into_par_iter().map(|spans| match self.judge.function.width() {
            Width::U16 => play::<u16>(recordings, Checker::new(*self, layouts, recorder(), level), &tile, spans),
            Width::U32 => play::<u32>(recordings, Checker::new(*self, layouts, recorder(), level), &tile, spans),
        });
        Ok(Tally::merged(parts.collect::<Result<Vec<_>>>()?, planned))
    }

    /// Judges single inputs, which must be in rising order. They are not counted among
    /// the tally's `inputs`, but those that are undecided or unconstrained are counted as such.
    pub fn judge_answers(&self, answered: impl Iterator<Item = Answered>, planned: u64) -> Result<Tally> {
        let function = self.judge.function;
        let places = Places::new(self.sources.subject.placements(), &LayoutResults::default());
        let mut recorder = Recorder::new(planned);
        for Answered { input, answers, of_other_subject } in answered {
            let stray = || Error::Unfinished(format!("the input {input:#x} was judged, but is not in the sweep"));
            recorder.enter_tile(self.domain.tile(self.domain.tile_of(input).ok_or_else(stray)?));
            let answers: Vec<Placed> =
                answers.into_iter().zip(0..).map(|(answer, place)| Placed { place, answer }).collect();
            if self.judge.rule.against_subject {
                places.judge(self.judge, &mut recorder, input, &answers, &[of_other_subject.into()]);
                continue;
            }
            let operands = function.operands(input);
            let want = match function.exact(operands) {
                Err(_) if function.op.formula().is_some() => {
                    recorder.count_undecided(&[input]);
                    continue;
                }
                Ok(zero) if function.op.differentiated_by().is_some() && function.to.is_zero(zero) => {
                    // Either sign is right, and a digest must have the one that a sweep of the whole tile finds.
                    let mut swept = [0u32];
                    Cell::check(function, Level::best(), input, &[0], &mut swept)?;
                    swept[0].into()
                }
                want => want?,
            };
            recorder.count_unconstrained((function.leeway(&operands) == Some(Leeway::Any)).into());
            places.judge(self.judge, &mut recorder, input, &answers, &[want]);
        }
        Ok(recorder.finish())
    }
}

fn play<C: Cell>(
    recordings: &PerSubject<Recording>,
    mut checker: Checker<C>,
    tile: &Range<u64>,
    spans: &[Range<u64>],
) -> Result<Tally> {
    let mut slots: Slots = recordings.map(|recording| Box::new(Playback { recording, poison: checker.fill }) as _);
    checker.recorder.enter_tile(tile.clone());
    spans.iter().try_for_each(|span| checker.block(&mut slots, tile, span.clone()))?;
    Ok(checker.finish().remove(0))
}

/// A slot that gives a recording's first run when its fill is the poison, and else its second.
struct Playback<'a> {
    recording: &'a Recording,
    poison: u32,
}

impl Slot for Playback<'_> {
    fn finish(&mut self, _: &Range<u64>, fill: u32) -> Result<Results<'_>> {
        let Recording { cells, again, overran } = self.recording;
        let missing = || Error::Unfinished("a result looks unwritten, and there is no second run to tell".into());
        let cells = if fill != self.poison { again.as_ref().ok_or_else(missing)? } else { cells };
        Ok(Results { overran, ..Results::of(cells) })
    }
}
