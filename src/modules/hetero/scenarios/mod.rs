//! Every scenario. `docs/atomics.md` says what each proves.

mod atomic;
mod sync;
mod value;

use super::script::{Round, Scenario, Verb, call, round};

pub fn all() -> Vec<Scenario> {
    [atomic::all(), sync::all(), value::all()].concat()
}

fn construct(argument: u64) -> Round {
    round([call(Verb::Construct, [argument])])
}
