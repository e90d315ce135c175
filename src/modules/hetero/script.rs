//! The language of scenarios. What a verb does is C++, in `kernels/hetero`; what it must answer is said here.

use std::fmt;

/// The most threads that the steps up to one fence may have between them.
pub const MAX_RANKS: usize = 16;
/// The most steps up to one fence.
pub const MAX_STEPS: usize = 4;

/// The C++ `Verb` is made from this list.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Verb {
    // Every object has these.
    Size,
    Alignment,
    Footprint,
    Construct,
    Destroy,
    Alive,
    Counter,
    // Atomics. A compare-exchange answers 1 if it stored, and else with the value that it saw.
    IsLockFree,
    Load,
    Store,
    Exchange,
    CompareExchangeStrong,
    CompareExchangeWeak,
    FetchAdd,
    FetchSub,
    FetchAnd,
    FetchOr,
    FetchXor,
    FetchMin,
    FetchMax,
    ChangedNeighbours,
    TestAndSet,
    Clear,
    Ticket,
    Tickets,
    // Synchronisation. A wait answers with the message that it then sees.
    Wait,
    TryWait,
    Notify,
    CountDown,
    Arrive,
    ArriveAndWait,
    ArriveAndDrop,
    Lockstep,
    Acquire,
    TryAcquire,
    TryAcquireFor,
    Release,
    // Values.
    Set,
    Swap,
    Copy,
}

/// When the steps after a step may begin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flow {
    /// They begin when it has returned.
    Ends,
    /// They begin when it has begun.
    Runs,
    /// They begin when it has begun, and it must not return until the last step before the fence begins.
    Blocks,
}

/// One call, which each of its threads makes.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub verb: Verb,
    pub arguments: [u64; 2],
    /// Unless it is 0, this is written to plain memory before the call, for a wait to read after its own.
    pub message: u64,
    pub threads: usize,
    /// Each thread's answer, unless the round is a contest.
    pub want: u64,
    pub flow: Flow,
}

/// A step of one thread that must answer 0.
pub fn call<const N: usize>(verb: Verb, given: [u64; N]) -> Step {
    let mut arguments = [0; 2];
    arguments[..N].copy_from_slice(&given);
    Step { verb, arguments, message: 0, threads: 1, want: 0, flow: Flow::Ends }
}

impl Step {
    pub fn gives(self, want: u64) -> Self {
        Self { want, ..self }
    }

    pub fn sends(self, message: u64) -> Self {
        Self { message, ..self }
    }

    pub fn by(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    pub fn runs(self) -> Self {
        Self { flow: Flow::Runs, ..self }
    }

    pub fn blocks(self) -> Self {
        Self { flow: Flow::Blocks, ..self }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.arguments {
            [0, 0] => write!(out, "{}", self.verb),
            [a, 0] => write!(out, "{}({a:#x})", self.verb),
            [a, b] => write!(out, "{}({a:#x}, {b:#x})", self.verb),
        }
    }
}

/// The steps up to a fence, and the checks after it.
#[derive(Clone, Debug)]
pub struct Round {
    pub steps: Vec<Step>,
    /// Steps that leave the object as it is.
    pub checks: Vec<Step>,
}

pub fn round(steps: impl Into<Vec<Step>>) -> Round {
    let steps = steps.into();
    assert!(steps.len() <= MAX_STEPS && steps.iter().map(|step| step.threads).sum::<usize>() <= MAX_RANKS);
    assert!(steps[steps.len() - 1].flow != Flow::Blocks, "no step follows that could release it");
    Round { steps, checks: Vec::new() }
}

impl Round {
    pub fn then(mut self, verb: Verb, want: u64) -> Self {
        self.checks.push(call(verb, []).gives(want));
        self
    }

    /// Whether its threads take tickets, so that no single answer can be foretold.
    pub fn is_contest(&self) -> bool {
        self.steps[0].verb == Verb::Tickets
    }

    /// How many comparisons it makes.
    pub fn comparisons(&self) -> usize {
        let answers = if self.is_contest() { 1 } else { self.steps.iter().map(|step| step.threads).sum() };
        answers + self.steps.iter().filter(|step| step.flow == Flow::Blocks).count() + self.checks.len()
    }
}

/// The life of one object.
#[derive(Clone, Debug)]
pub struct Scenario {
    pub op: &'static str,
    pub format: &'static str,
    pub name: String,
    /// The file in `kernels/hetero` that defines the object, and its C++ type.
    pub header: &'static str,
    pub object: String,
    pub rounds: Vec<Round>,
    /// How libcu++ is known to fail it. That failure is waived unless `--op` names the scenario.
    pub known_fault: Option<KnownFault>,
}

/// One wrong result that a check is known to get. Any other still fails.
#[derive(Clone, Copy, Debug)]
pub struct KnownFault {
    pub reason: &'static str,
    pub got: u64,
    pub want: u64,
}

impl KnownFault {
    pub fn explains(self, got: u64, want: u64) -> bool {
        got == self.got && want == self.want
    }
}

impl Scenario {
    /// It begins with `construct`, and ends with a destructor that must leave nothing alive.
    pub fn new(op: &'static str, name: &str, header: &'static str, object: &str, mut rounds: Vec<Round>) -> Self {
        assert_eq!(rounds[0].steps[0].verb, Verb::Construct);
        if rounds[0].checks.iter().all(|check| check.verb != Verb::Alive) {
            rounds[0].checks.push(call(Verb::Alive, []).gives(1));
        }
        rounds.push(round([call(Verb::Destroy, [])]).then(Verb::Alive, 0));
        Self { op, format: "", name: name.into(), header, object: object.into(), rounds, known_fault: None }
    }

    /// The most steps that it has under way at once.
    pub fn width(&self) -> usize {
        self.rounds.iter().map(|round| round.steps.len()).fold(1, usize::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic = "no step follows"]
    fn a_round_cannot_end_with_a_step_that_blocks() {
        round([call(Verb::Notify, []), call(Verb::Wait, []).blocks()]);
    }
}
