//! Judges threads that took tickets at once, in `kernels/hetero/tickets.h`.
//!
//! How many each takes is not known beforehand. Ticket t adds `spread(t + 1) - spread(t)` to its thread's
//! digest, so if every ticket below n was taken once, the digests sum to `spread(n) - spread(0)`.

use super::script::{Round, Verb, call, round};

const THREADS: usize = 3;
const BURSTS: u64 = 4;
/// A burst on the host lasts until one of its threads has been overtaken this often. Threads that only take
/// turns on a core overtake each other too, and seldom lose an update; they cannot reach this in the time.
const OVERTAKINGS: u64 = 1024;
/// With fewer in all, an update that is not atomic could have lost nothing by chance.
pub const ENOUGH_OVERTAKINGS: u64 = BURSTS * OVERTAKINGS;

/// Two steps take tickets at once, and must get each exactly once.
pub fn contest() -> Round {
    round([call(Verb::Tickets, [BURSTS, OVERTAKINGS]).by(THREADS).runs(); 2])
}

/// What the threads of a contest answered, summed.
pub struct Contest {
    digest: u32,
    pub overtakings: u64,
}

impl Contest {
    pub fn new(answers: impl Iterator<Item = u64>) -> Self {
        answers.fold(Self { digest: 0, overtakings: 0 }, |sum, answer| Self {
            digest: sum.digest.wrapping_add((answer >> 32) as u32),
            overtakings: sum.overtakings + u64::from(answer as u32),
        })
    }

    /// Whether each ticket before `next` was taken once.
    pub fn was_fair(&self, next: u64) -> bool {
        self.digest == spread(next as u16).wrapping_sub(spread(0))
    }
}

fn spread(ticket: u16) -> u32 {
    let product = u64::from(ticket).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((product ^ product >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_that_is_taken_twice_or_never_shows() {
        let fair = |tickets: &[u64], next| {
            let answer = |&t: &u64| u64::from(spread((t + 1) as u16).wrapping_sub(spread(t as u16))) << 32;
            Contest::new(tickets.iter().map(answer)).was_fair(next)
        };
        assert!(fair(&[2, 0, 1], 3) && fair(&Vec::from_iter(0..70_000), 70_000));
        assert!(!fair(&[0, 1, 1, 2], 3) && !fair(&[0, 2], 3) && !fair(&[0, 1, 2], 2) && !fair(&[0, 2, 2], 3));
    }
}
