//! The directed set of a conversion from f64. The inputs of a tile share their low 40 bits.

use std::collections::BTreeSet;
use std::ops::Range;

use super::TILE_INPUTS;
use crate::hash::mix;
use crate::reference::F64_ROTATION;

/// How many more values each sign of a narrow range gets.
const ACROSS: u64 = 2048;
/// The very last tile would end at 2^64. It holds only NaNs and values below -2^769, like its neighbours.
const LAST_TILE: u64 = u64::MAX / TILE_INPUTS;

/// Every sign, exponent and top 12 bits of the mantissa, with these low 40 bits: none set; one sticky bit;
/// and all set from one bit upward, which is just short of the next such value. The tiles are in rising order.
pub fn f64_tiles() -> Vec<u64> {
    let sticky = (0..40).step_by(6).map(|bit| 1 << bit);
    let lows: BTreeSet<u64> = sticky.flat_map(|bit| [bit, (1 << 40) - bit]).chain([0]).collect();
    let tiles_per_low = (1 << F64_ROTATION) / TILE_INPUTS;
    let tiles = lows.into_iter().flat_map(|low| low * tiles_per_low..(low + 1) * tiles_per_low);
    tiles.filter(|&tile| tile < LAST_TILE).collect()
}

/// The tiles of [`f64_tiles`], those of the ends of these runs of patterns, and those of one seeded value from each of
/// many equal parts of them.
pub fn f64_tiles_across(runs: &[Range<u64>]) -> Vec<u64> {
    let values = runs.iter().flat_map(|run| {
        let part_len = (run.end - run.start).div_ceil(ACROSS);
        let seeded = move |first: u64| first + mix(first) % part_len.min(run.end - first);
        run.clone().step_by(part_len as usize).map(seeded).chain([run.start, run.end - 1])
    });
    let tiles = values.map(|bits| bits.rotate_left(F64_ROTATION) / TILE_INPUTS).filter(|&tile| tile < LAST_TILE);
    tiles.chain(f64_tiles()).collect::<BTreeSet<_>>().into_iter().collect()
}
