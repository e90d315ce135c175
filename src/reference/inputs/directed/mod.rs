//! The inputs that are swept where there are too many to sweep all. Each set is a list of whole tiles.
//!
//! Stored reports are compared tile by tile. So a set that changes must change the `input_set` of its sweeps.

mod doubles;
mod sobol;
mod triples;

pub use doubles::{f64_tiles, f64_tiles_across};
pub use triples::{TRIPLE_TILES, scatter_for, triple_tiles};

/// How many inputs a tile has. It is part of the report format, because tiles of different runs must line up.
pub const TILE_INPUTS: u64 = 1 << 20;
