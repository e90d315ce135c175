//! Splits a plan evenly between machines.

use std::ops::Range;
use std::str::FromStr;

/// Shard `index` of `count`, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    pub index: u64,
    pub count: u64,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 1, count: 1 };

    /// This shard's tiles of a sweep. Each sweep is cut into `count` runs, and the runs are dealt from a different
    /// shard in each `turn`, which spreads one-tile sweeps and slow ranges alike.
    pub fn share(self, turn: u64, tiles: u64) -> Range<u64> {
        let run = (self.index - 1 + turn) % self.count;
        tiles * run / self.count..tiles * (run + 1) / self.count
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text
            .split_once('/')
            .and_then(|(index, count)| Some(Self { index: index.parse().ok()?, count: count.parse().ok()? }));
        let valid = parts.filter(|shard| (1..=shard.count).contains(&shard.index) && shard.count <= 100_000);
        valid.ok_or("expected K/N, with K from 1 to N and N at most 100000")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_are_even_and_cover_each_tile_once() {
        for count in [1, 3, 7, 5000] {
            for (position, tiles) in [(0, 1), (5, 1), (2, 4096)] {
                let mut all: Vec<u64> =
                    (1..=count).flat_map(|index| Shard { index, count }.share(position, tiles)).collect();
                all.sort_unstable();
                assert_eq!(all, (0..tiles).collect::<Vec<_>>());
                assert!(
                    (1..=count)
                        .all(|index| Shard { index, count }.share(position, tiles).count() as u64
                            <= tiles.div_ceil(count))
                );
            }
        }
        let small_sweeps =
            |index| (0..70).filter(|&position| !Shard { index, count: 7 }.share(position, 1).is_empty()).count();
        assert!((1..=7).all(|index| small_sweeps(index) == 10));
    }
}
