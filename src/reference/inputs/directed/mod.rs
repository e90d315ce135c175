//! The inputs that are swept where there are too many to sweep all. Each set is a list of whole tiles.
//!
//! Stored reports are compared tile by tile. So a set that changes must change the `input_set` of its sweeps.

mod doubles;
mod drawn;
mod groups;
mod pool;
mod sobol;
mod triples;

use std::ops::Range;

pub use doubles::{f64_tiles, f64_tiles_across};
pub use groups::Groups;
pub use pool::Pool;
pub use triples::{TRIPLE_TILES, scatter_for, triple_tiles};

use crate::float::power_of_two;

/// Most of the data that kernels meet has these magnitudes.
const ORDINARY: Range<f64> = power_of_two(-4)..power_of_two(4);
const MODERATE: Range<f64> = power_of_two(-16)..power_of_two(16);

/// How many inputs a tile has. It is part of the report format, because tiles of different runs must line up.
pub const TILE_INPUTS: u64 = 1 << 20;
