//! Says which of a sweep's lengths fail.

use std::collections::BTreeSet;

use super::fit::tiles;
use crate::sweep::{Mismatch, Tally};

/// More runs of lengths than this are not listed.
const RUNS_LISTED: usize = 4;
/// Fewer lengths than this can share a divisor by chance.
const SEVERAL: usize = 8;

/// The length is the third operand of a report's row.
pub fn length_of(row: &Mismatch) -> usize {
    row.operands[2] as usize
}

/// The lengths at which a sweep fails.
pub struct FailingLengths(BTreeSet<usize>);

impl FailingLengths {
    /// An input's number has its length above this many bits.
    pub fn new(tally: &Tally, length_shift: u32) -> Self {
        let failing = tally.tiles.iter().filter(|tile| tile.failing > 0);
        Self(failing.map(|tile| (tile.first_input >> length_shift) as usize).collect())
    }

    /// Whether a fault could explain them that does no harm at the multiples of its tile.
    pub fn spare_multiples_of(&self, tile: Option<usize>) -> bool {
        tile.is_none_or(|tile| self.0.iter().all(|length| length % tile != 0))
    }

    /// `tried` is in rising order. It is `None` if nothing fails.
    pub fn describe(&self, tried: &[usize]) -> Option<String> {
        Some(format!("it fails at {}", described(tried, &self.0)?))
    }
}

fn described(tried: &[usize], failing: &BTreeSet<usize>) -> Option<String> {
    let (&first, &last) = failing.first().zip(failing.last())?;
    if failing.len() == tried.len() && tried.len() > 1 {
        return Some("every length".into());
    }
    let runs = tried.chunk_by(|own, next| failing.contains(own) == failing.contains(next));
    let runs: Vec<&[usize]> = runs.filter(|run| failing.contains(&run[0])).collect();
    if runs.len() <= RUNS_LISTED {
        let run = |run: &&[usize]| {
            if let [first, .., last] = run { format!("{first} to {last}") } else { run[0].to_string() }
        };
        let listed: Vec<String> = runs.iter().map(run).collect();
        return Some(format!("length{} {}", if failing.len() == 1 { "" } else { "s" }, listed.join(", ")));
    }
    let are_those_that = |test: &dyn Fn(usize) -> bool| {
        let from_first = tried.iter().filter(|&&length| length >= first);
        let start = if tried.iter().any(|&length| length < first && test(length)) {
            format!(", from {first} on")
        } else {
            String::new()
        };
        (failing.len() >= SEVERAL && from_first.filter(|&&length| test(length)).eq(failing)).then_some(start)
    };
    let by_tile = |tile: usize| {
        let odd = are_those_that(&|length| length % tile != 0)
            .map(|start| format!("lengths that are no multiple of {tile}{start}"));
        odd.or_else(|| {
            are_those_that(&|length| length % tile == 0)
                .map(|start| format!("lengths that are a multiple of {tile}{start}"))
        })
    };
    let some = format!("{} of the {} lengths, from {first} to {last}", failing.len(), tried.len());
    let spared =
        tiles().find(|&tile| failing.iter().all(|length| length % tile != 0) && failing.len() >= SEVERAL * tile);
    Some(
        tiles()
            .find_map(by_tile)
            .unwrap_or_else(|| spared.map_or(some.clone(), |tile| format!("{some}, and at no multiple of {tile}"))),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortest_true_description_is_chosen() {
        let tried: Vec<usize> = (1..=512).chain([1023, 1024]).collect();
        let of =
            |fails: fn(usize) -> bool| described(&tried, &tried.iter().copied().filter(|&own| fails(own)).collect());
        assert_eq!(of(|_| false), None);
        assert_eq!(of(|_| true).unwrap(), "every length");
        assert_eq!(of(|n| n == 7).unwrap(), "length 7");
        assert_eq!(of(|n| (241..=255).contains(&n) || n == 1023).unwrap(), "lengths 241 to 255, 1023");
        assert_eq!(of(|n| n % 32 != 0).unwrap(), "lengths that are no multiple of 32");
        assert_eq!(of(|n| n % 32 != 0 && n > 32).unwrap(), "lengths that are no multiple of 32, from 33 on");
        assert_eq!(of(|n| n % 8 == 0).unwrap(), "lengths that are a multiple of 8");
        assert_eq!(
            of(|n| n % 32 != 0 && n < 1000).unwrap(),
            "496 of the 514 lengths, from 1 to 511, and at no multiple of 32"
        );
        assert_eq!(of(|n| n % 100 == 0).unwrap(), "5 of the 514 lengths, from 100 to 500");
    }
}
