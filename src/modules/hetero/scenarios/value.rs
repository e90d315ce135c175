//! `pair`, `tuple`, `optional` and `variant`. `Alive` counts their tracked elements, and one for the object.

use super::construct;
use crate::modules::hetero::script::Verb::*;
use crate::modules::hetero::script::{Round, Scenario, call, round};

pub fn all() -> Vec<Scenario> {
    let value = |op, kind, rounds| Scenario::new(op, "steps", "value.h", &format!("Value<{kind}>"), rounds);
    vec![
        value("pair", "Pair", product(2)),
        value("tuple", "Tuple", product(4)),
        value("optional", "Optional", sum([1, 1, 0, 1, 0, 1, 1, 1], Some(0))),
        value("variant", "Variant", sum([0, 1, 2, 1, 0, 2, 1, 1], None)),
    ]
}

/// Element i is byte i of the value.
fn product(elements: u64) -> Vec<Round> {
    let cut = |bytes: u64| bytes & ((1 << (8 * elements)) - 1);
    let holds = |round: Round, value| round.then(Load, value).then(Alive, 2);
    let mut value = cut(0x1413_1211);
    let stored = cut(0x3433_3231);
    let swapped = cut(0x4443_4241);
    let mut rounds = vec![holds(construct(value), value)];
    for element in 0..elements {
        value = value & !(0xff << (8 * element)) | (0x21 + element) << (8 * element);
        rounds.push(holds(round([call(Set, [element, 0x21 + element])]), value));
    }
    rounds.extend([
        holds(round([call(Copy, []).gives(value)]), value),
        holds(round([call(Store, [stored])]), stored),
        holds(round([call(Swap, [swapped]).gives(stored)]), swapped),
    ]);
    rounds
}

/// Goes through these alternatives, of which 1 is tracked and so must be destroyed when it is replaced.
/// The `empty` one holds no number.
fn sum(alternatives: [u64; 8], empty: Option<u64>) -> Vec<Round> {
    let mut rounds = Vec::new();
    let mut value = 0;
    let verbs = [Construct, Set, Set, Store, Swap, Store, Swap, Store];
    for ((verb, alternative), number) in verbs.into_iter().zip(alternatives).zip(0x11..) {
        let number = if Some(alternative) == empty { 0 } else { number };
        let step = call(verb, [alternative, number]).gives(if verb == Swap { value } else { 0 });
        value = alternative << 8 | number;
        rounds.push(round([step]).then(Load, value).then(Alive, 1 + u64::from(alternative == 1)));
    }
    rounds.push(round([call(Copy, []).gives(value)]).then(Alive, 2));
    rounds
}
