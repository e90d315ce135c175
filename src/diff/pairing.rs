//! Decides which sweep of the old run each sweep of the new one is compared with.

use std::collections::{HashMap, HashSet};

use super::SweepDiff;
use crate::report::{Label, Reference, SweepResult};

/// Each pass pairs what earlier ones left, by some of the name, the subject, the launch mode and the flags: by the
/// name, and then by each subset of the rest before any subset of that. A pair is made only where there is no choice.
const PASSES: [&[usize]; 9] = [&[0], &[1, 2, 3], &[1, 2], &[1, 3], &[1], &[2, 3], &[2], &[3], &[]];

pub fn pair<'a>(old: &'a [SweepResult], new: &'a [SweepResult]) -> Vec<SweepDiff<'a>> {
    let old_settings = settings(old, new);
    let new_settings = settings(new, old);
    let mut partners = vec![None; new.len()];
    let mut taken = vec![false; old.len()];
    for pass in PASSES {
        let key = |sweep: &'a SweepResult, settings: &[String; 4]| {
            (family(&sweep.label), pass.iter().map(|&i| settings[i].clone()).collect::<Vec<_>>())
        };
        let mut groups: HashMap<_, (Vec<usize>, Vec<usize>)> = HashMap::new();
        for i in (0..old.len()).filter(|&i| !taken[i]) {
            groups.entry(key(&old[i], &old_settings[i])).or_default().0.push(i);
        }
        for i in (0..new.len()).filter(|&i| partners[i].is_none()) {
            groups.entry(key(&new[i], &new_settings[i])).or_default().1.push(i);
        }
        for (olds, news) in groups.into_values() {
            if let (&[was], &[is]) = (&olds[..], &news[..]) {
                (partners[is], taken[was]) = (Some(&old[was]), true);
            }
        }
    }
    let present = new.iter().zip(partners).map(|(new, old)| SweepDiff::new(&new.label, old, Some(new)));
    let gone =
        old.iter().zip(taken).filter(|(_, taken)| !taken).map(|(old, _)| SweepDiff::new(&old.label, Some(old), None));
    present.chain(gone).collect()
}

/// What partners always share. Results against different references say nothing of each other.
fn family(label: &Label) -> ([&String; 4], &Reference) {
    ([&label.module, &label.op, &label.format, &label.variant], &label.reference)
}

/// What [`PASSES`] picks from. A flag that the other run lacks in that family finds no partner, and is left out.
fn settings(own: &[SweepResult], other: &[SweepResult]) -> Vec<[String; 4]> {
    let labels = other.iter().map(|sweep| &sweep.label);
    let known: HashSet<_> = labels.flat_map(|label| label.flags.split(' ').map(|flag| (family(label), flag))).collect();
    let of = |label: &Label| {
        let shared = label.flags.split_whitespace().filter(|&flag| known.contains(&(family(label), flag)));
        [label.sweep.clone(), label.subject.clone(), label.launch.clone(), shared.collect::<Vec<_>>().join(" ")]
    };
    own.iter().map(|sweep| of(&sweep.label)).collect()
}
