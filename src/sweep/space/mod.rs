//! Which inputs a sweep has.

pub mod domain;
pub mod range;

use std::ops::Range;

/// A sweep's inputs. They are cut into tiles, which are the units of work, and a tile is cut into calls of the subject.
pub trait Space: Sync {
    /// What the subject is given at once.
    type Call;

    fn tiles(&self) -> u64;

    /// The calls that cover a tile. None has more than `capacity` elements.
    fn calls(&self, tile: u64, capacity: usize) -> impl Iterator<Item = Self::Call>;

    /// How many inputs lie in these tiles. There is a count for each of the subject's results that has its own tally.
    fn counts_in(&self, tiles: &Range<u64>) -> Vec<u64>;
}
