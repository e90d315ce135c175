//! `latch`, `barrier` and the semaphores.

use super::construct;
use crate::modules::hetero::script::Verb::*;
use crate::modules::hetero::script::{Scenario, Step, call, round};
use crate::modules::hetero::tickets::contest;

pub fn all() -> Vec<Scenario> {
    [latch(), barrier(false), barrier(true), semaphore("counting", 3), semaphore("binary", 1)].concat()
}

fn latch() -> Vec<Scenario> {
    let latch = |name, rounds| Scenario::new("latch", name, "latch.h", "Latch", rounds);
    let steps = vec![
        construct(12).then(TryWait, 0),
        round([call(CountDown, [3]).sends(0x100)]).then(TryWait, 0),
        round([call(CountDown, [1]).by(5)]).then(TryWait, 0),
        round([call(ArriveAndWait, [1]).by(4).gives(0x100)]).then(TryWait, 1),
        round([call(Wait, []).by(2).gives(0x100)]),
    ];
    let held = round([
        call(Wait, []).by(2).gives(0x100).blocks(),
        call(ArriveAndWait, [1]).by(2).gives(0x100).blocks(),
        call(CountDown, [2]),
        call(CountDown, [1]).sends(0x100),
    ]);
    vec![latch("steps", steps), latch("waits", vec![construct(5), held.then(TryWait, 1)])]
}

fn barrier(completes: bool) -> Vec<Scenario> {
    let kind = if completes { "completion" } else { "plain" };
    let object = if completes { "CompletingBarrier" } else { "Barrier" };
    let barrier = |name, rounds| Scenario::new("barrier", &format!("{kind}-{name}"), "barrier.h", object, rounds);
    // A wait answers with the message plus the number of completions.
    let ran = |phases| if completes { phases } else { 0 };
    let steps = vec![
        construct(4).then(Counter, 0),
        round([call(Arrive, [1]).sends(0x100)]).then(Counter, 0),
        round([call(Arrive, [3])]).then(Counter, ran(1)).then(Wait, 0x100 + ran(1)),
        round([call(ArriveAndWait, []).by(4).sends(0x200).gives(0x200 + ran(2))]).then(Counter, ran(2)),
        round([call(ArriveAndDrop, [])]).then(Counter, ran(2)),
        round([call(Arrive, [3])]).then(Counter, ran(3)).then(Wait, 0x200 + ran(3)),
        round([call(ArriveAndWait, []).by(3).gives(0x200 + ran(4))]).then(Counter, ran(4)),
    ];
    let waits = vec![
        construct(4),
        round([
            call(ArriveAndWait, []).by(2).gives(0x100 + ran(1)).blocks(),
            call(ArriveAndDrop, []),
            call(Arrive, [1]).sends(0x100),
        ]),
        round([
            call(Arrive, [1]),
            call(Wait, []).by(2).gives(0x200 + ran(2)).blocks(),
            call(ArriveAndWait, []).by(2).sends(0x200).gives(0x200 + ran(2)),
        ])
        .then(Counter, ran(2)),
    ];
    let lockstep = vec![construct(6), round([call(Lockstep, [3]).by(3).runs(); 2]).then(Counter, ran(6))];
    vec![barrier("steps", steps), barrier("waits", waits), barrier("lockstep", lockstep)]
}

fn semaphore(kind: &str, permits: u64) -> Vec<Scenario> {
    const SHORT_US: u64 = 200;
    const ENDLESS_US: u64 = 600_000_000;
    let object = if permits == 1 { "BinarySemaphore" } else { "CountingSemaphore" };
    let semaphore = |name, rounds| Scenario::new("semaphore", &format!("{kind}-{name}"), "semaphore.h", object, rounds);
    let takers = permits as usize;
    let steps = vec![
        construct(1).then(Load, 1),
        round([call(TryAcquire, []).gives(1)]).then(Load, 0),
        round([call(TryAcquireFor, [SHORT_US])]),
        round([call(Release, [permits]).sends(0x100)]).then(Load, permits),
        round([call(Acquire, []).by(takers).gives(0x100)]).then(Load, 0),
        round([call(Release, [1]).by(takers)]).then(Load, permits),
        round([call(TryAcquireFor, [SHORT_US]).gives(0x100)]).then(Load, permits - 1),
    ];
    let held = |take: Step, message| {
        round([take.by(takers).gives(message).blocks(), call(Release, [permits]).sends(message)]).then(Load, 0)
    };
    let waits = vec![construct(0), held(call(Acquire, []), 0x100), held(call(TryAcquireFor, [ENDLESS_US]), 0x200)];
    let contends = vec![construct(1), contest().then(Load, 1)];
    vec![semaphore("steps", steps), semaphore("waits", waits), semaphore("contends", contends)]
}
