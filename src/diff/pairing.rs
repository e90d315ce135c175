//! Decides which sweep of the old run each sweep of the new one is compared with.

use std::collections::HashMap;

use super::SweepDiff;
use crate::plan::Label;
use crate::report::SweepResult;

/// Each pass pairs what earlier ones left: by name, and then by each subset of the subject, the launch mode and the
/// flags, before any subset of that. A pair is made only where the key leaves no choice.
const KEYS: [fn(&Label) -> Vec<&String>; 8] = [
    |label| vec![&label.sweep],
    |label| vec![&label.subject, &label.launch],
    |label| vec![&label.subject, &label.flags],
    |label| vec![&label.subject],
    |label| vec![&label.launch, &label.flags],
    |label| vec![&label.launch],
    |label| vec![&label.flags],
    |_| vec![],
];

pub fn pair<'a>(old: &'a [SweepResult], new: &'a [SweepResult]) -> Vec<SweepDiff<'a>> {
    let (mut partners, mut taken) = (vec![None; new.len()], vec![false; old.len()]);
    for own_key in KEYS {
        // Results against different references say nothing of each other.
        let key = |label: &'a Label| {
            ([&label.module, &label.op, &label.format, &label.variant, &label.reference], own_key(label))
        };
        let mut groups: HashMap<_, (Vec<usize>, Vec<usize>)> = HashMap::new();
        (0..old.len()).filter(|&i| !taken[i]).for_each(|i| groups.entry(key(&old[i].label)).or_default().0.push(i));
        (0..new.len())
            .filter(|&i| partners[i].is_none())
            .for_each(|i| groups.entry(key(&new[i].label)).or_default().1.push(i));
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
