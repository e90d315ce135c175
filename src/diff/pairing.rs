//! Decides which sweep of the old run each sweep of the new one is compared with.

use std::collections::{HashMap, HashSet};

use crate::report::{Label, Reference, SweepResult};

/// Something in the old run and its counterpart in the new one. At least one of them is there.
#[derive(Clone, Copy)]
pub struct Pair<T> {
    pub old: Option<T>,
    pub new: Option<T>,
}

/// Something in which two partners may agree.
#[derive(Clone, Copy)]
enum Clue {
    Name,
    Subject,
    Launch,
    Flags,
}

/// Each pass pairs the sweeps that earlier ones left and that agree in its clues, but only where there is no choice.
/// The name comes first, and then each set of the other clues before any subset of it.
const PASSES: [&[Clue]; 9] = {
    use Clue::*;
    [
        &[Name],
        &[Subject, Launch, Flags],
        &[Subject, Launch],
        &[Subject, Flags],
        &[Subject],
        &[Launch, Flags],
        &[Launch],
        &[Flags],
        &[],
    ]
};

/// What partners always share. Results against different references say nothing of each other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Family<'a> {
    module: &'a str,
    op: &'a str,
    format: &'a str,
    variant: &'a str,
    reference: &'a Reference,
}

impl<'a> Family<'a> {
    fn of(label: &'a Label) -> Self {
        let Label { module, op, format, variant, reference, .. } = label;
        Self { module, op, format, variant, reference }
    }
}

/// A sweep that looks for a partner.
struct Candidate<'a> {
    label: &'a Label,
    /// Its flags, less those that the other run never has in this family, since they would find no partner.
    shared_flags: String,
}

/// Sweeps whose keys are equal may be partners.
#[derive(PartialEq, Eq, Hash)]
struct Key<'a> {
    family: Family<'a>,
    clues: Vec<&'a str>,
}

impl Candidate<'_> {
    fn key(&self, pass: &[Clue]) -> Key<'_> {
        let value = |clue: &Clue| match clue {
            Clue::Name => self.label.sweep.as_str(),
            Clue::Subject => &self.label.subject,
            Clue::Launch => &self.label.launch,
            Clue::Flags => &self.shared_flags,
        };
        Key { family: Family::of(self.label), clues: pass.iter().map(value).collect() }
    }
}

/// The places of the sweeps that share a key.
#[derive(Default)]
struct Group {
    old: Vec<usize>,
    new: Vec<usize>,
}

/// Gives the places of each pair: the new run's sweeps in their order, and then those that only the old run has.
pub fn pair(old: &[SweepResult], new: &[SweepResult]) -> Vec<Pair<usize>> {
    let old_candidates = candidates(old, new);
    let new_candidates = candidates(new, old);
    let mut pairs: Vec<Pair<usize>> = (0..new.len()).map(|place| Pair { old: None, new: Some(place) }).collect();
    let mut taken = vec![false; old.len()];
    for pass in PASSES {
        let mut groups: HashMap<Key, Group> = HashMap::new();
        for place in (0..old.len()).filter(|&place| !taken[place]) {
            groups.entry(old_candidates[place].key(pass)).or_default().old.push(place);
        }
        for place in (0..new.len()).filter(|&place| pairs[place].old.is_none()) {
            groups.entry(new_candidates[place].key(pass)).or_default().new.push(place);
        }
        for group in groups.into_values() {
            if let (&[old_place], &[new_place]) = (&group.old[..], &group.new[..]) {
                pairs[new_place].old = Some(old_place);
                taken[old_place] = true;
            }
        }
    }
    let gone = (0..old.len()).filter(|&place| !taken[place]);
    pairs.extend(gone.map(|place| Pair { old: Some(place), new: None }));
    pairs
}

fn candidates<'a>(own: &'a [SweepResult], other: &[SweepResult]) -> Vec<Candidate<'a>> {
    let mut other_flags: HashMap<Family, HashSet<&str>> = HashMap::new();
    for sweep in other {
        other_flags.entry(Family::of(&sweep.label)).or_default().extend(sweep.label.flags.split(' '));
    }
    let candidate = |sweep: &'a SweepResult| {
        let label = &sweep.label;
        let known = other_flags.get(&Family::of(label));
        let shared = label.flags.split_whitespace().filter(|flag| known.is_some_and(|known| known.contains(flag)));
        Candidate { label, shared_flags: shared.collect::<Vec<_>>().join(" ") }
    };
    own.iter().map(candidate).collect()
}
