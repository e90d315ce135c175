//! Every scenario. `docs/hetero.md` says what each proves.

mod atomic;
mod sync;
mod value;

use super::script::{Round, Scenario, Step, Verb, call, round};

/// libcu++ 3.0 fails these scenarios, so they run only when `--op` names them.
pub const ONLY_BY_NAME: &str = "atomic_wrap";

pub fn all() -> Vec<Scenario> {
    [atomic::all(), sync::all(), value::all()].concat()
}

fn construct(argument: u64) -> Round {
    round([call(Verb::Construct, [argument])])
}

/// Two steps take tickets at once, and must get each exactly once. Also gives how many there are.
fn tickets() -> (Round, u64) {
    const THREADS: usize = 3;
    const BURSTS: u64 = 4;
    const EACH: u64 = 16;
    let step: Step = call(Verb::Tickets, [BURSTS, EACH]).by(THREADS).runs();
    let count = 2 * THREADS as u64 * BURSTS * EACH;
    let digests = (1..=count).map(|next| next.wrapping_mul(0x9e37_79b9_7f4a_7c15)).map(|spread| spread ^ spread >> 32);
    (Round { total: Some(digests.fold(0, u64::wrapping_add)), ..round([step; 2]) }, count)
}
