//! Judges one input by the worst of its placements.

use crate::hash::mix;
use crate::reference::poison;
use crate::sweep::tally::recorder::fingerprint;
use crate::sweep::{Answer, Class, Difference, Judge, LayoutResults, Recorder, Verdict, Waiver, only_in};

/// An answer, and the number of the placement that gave it.
#[derive(Clone, Copy)]
pub struct Placed {
    pub place: usize,
    pub answer: Answer,
}

/// A subject's placements by number: those of its slots, and then its other layouts.
pub struct Places {
    pub names: Vec<String>,
    shuffled: Vec<bool>,
}

impl Places {
    pub fn new(mut names: Vec<String>, layouts: &LayoutResults) -> Self {
        let shuffled = names.iter().map(|_| false).chain(layouts.placements.iter().map(|own| own.shuffled)).collect();
        names.extend(layouts.placements.iter().map(|own| own.name.clone()));
        Self { names, shuffled }
    }

    /// Records the input if any of `answers` differs from any of `wants`.
    #[inline(always)]
    pub fn judge(&self, judge: &Judge, recorder: &mut Recorder, input: u64, answers: &[Placed], wants: &[u64]) {
        let function = judge.function;
        let operands = function.operands(input);
        let uneven = answers[1..].iter().any(|other| !judge.alike(other.answer, answers[0].answer));
        // Placements that agree count as one, so that they have the digest of a subject that has only one.
        let counted = if uneven { answers } else { &answers[..1] };
        let poison = u64::from(poison(function.to) as u16);
        // At a kink several slopes are right, but a subject that gives two of them is still shown as uneven.
        let other_slope = |got: u64| match answers[0].answer {
            Answer::Written(first) if uneven && judge.differ_at_kink(&operands, first.into(), got) => {
                Some(Verdict { class: Class::Within, steps: 0, ulp: 0.0, waived: false })
            }
            _ => None,
        };

        let mut worst: Option<Difference> = None;
        let mut worst_place = 0;
        let mut digest = 0;
        let mut wrong_places = 0;
        for &Placed { place, answer } in counted {
            let mut is_wrong = false;
            for want in wants.iter().map(|&want| judge.canonical(want)) {
                let want = match answer {
                    Answer::Written(bits) => judge.nearest(&operands, bits.into(), want),
                    _ => want,
                };
                let (verdict, got, digested) = match answer {
                    Answer::Written(bits) => {
                        let got = bits.into();
                        let verdict = judge.verdict(&operands, got, want).or_else(|| other_slope(got));
                        (verdict, got, judge.canonical(got))
                    }
                    Answer::Unwritten => (Some(Verdict::unmeasured(Class::Unwritten)), poison, u64::MAX),
                    Answer::Overran => (Some(Verdict::unmeasured(Class::Overrun)), poison, u64::MAX - 1),
                };
                let Some(verdict) = verdict else { continue };
                is_wrong = true;
                digest = mix(digest) ^ fingerprint(place, digested, want);
                if worst.is_none_or(|other| verdict.severity() > other.verdict.severity()) {
                    worst = Some(Difference { input, got, want, verdict, uneven, digest, waiver: None });
                    worst_place = place;
                }
            }
            wrong_places += u32::from(is_wrong && !self.shuffled[place]);
        }

        let Some(worst @ Difference { verdict, .. }) = worst else { return };
        let detail = || match &self.names[worst_place] {
            _ if !uneven => String::new(),
            name if wrong_places == 1 && !self.shuffled[worst_place] => only_in(name),
            name => name.clone(),
        };
        let covering = || Waiver::first_covering(&judge.waivers, &operands, verdict.class, verdict.steps);
        let waiver = if verdict.waived { covering() } else { None };
        recorder.record_difference(function.numbering(), Difference { digest, waiver, ..worst }, detail);
    }
}
