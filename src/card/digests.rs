//! The digest of the exact results of each tile, by which the card's predictions are certified.
//!
//! `golden/digests.msgpack` has them for the usual functions, and `scripts/make_digests.rs` writes it. It maps a
//! function's [`key`] to eight little-endian bytes for each tile of its default domain. Any others are computed when
//! they are needed.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;
use serde_with::{Bytes, serde_as};

use crate::Result;
use crate::float::{Direction, FORMATS, Format, HALVES, Rounding};
use crate::reference::directed::TILE_INPUTS;
use crate::reference::{CATALOGUE, Cell, Function, Isa, Level, Vectorised};
use crate::sweep::{Domain, digest_term};

const STORED: &[u8] = include_bytes!("../../golden/digests.msgpack");
/// The most results that a reference gives in one call.
const CHUNK_INPUTS: usize = 4096;

/// The digests of a function's tiles, by their first inputs.
pub type Digests = HashMap<u64, u64>;

#[serde_as]
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
struct File<'a>(
    #[serde_as(as = "BTreeMap<_, Bytes>")]
    #[serde(borrow)]
    BTreeMap<&'a str, &'a [u8]>,
);

fn key(function: Function) -> String {
    let Rounding { direction, saturate } = function.rounding;
    format!("{function}, {direction}{}", if saturate { ", saturated" } else { "" })
}

/// The functions whose digests are stored: all ops of several operands, and the conversions that hardware has.
pub fn stored_functions() -> Vec<Function> {
    let ops = CATALOGUE.iter().filter(|op| op.arity() > 1);
    let mut functions: Vec<Function> = ops.flat_map(|op| HALVES.map(|format| Function::new(op, format))).collect();
    let convert = CATALOGUE.iter().find(|op| op.converts()).expect("the catalogue has conversions");
    for &format in FORMATS.iter().filter(|format| format.bits > 16) {
        for &to in FORMATS.iter().filter(|to| to.is_small()) {
            for direction in [Direction::Nearest, Direction::Zero, Direction::Up, Direction::Down] {
                let is_usual = |saturate: &bool| match (to.bits, saturate) {
                    (16, false) => true,
                    (16, true) => format.name == "f32" && matches!(direction, Direction::Nearest | Direction::Zero),
                    _ => format.is_float() && direction == Direction::Nearest,
                };
                let roundings =
                    [false, true].into_iter().filter(is_usual).map(|saturate| Rounding { direction, saturate });
                functions.extend(roundings.map(|rounding| Function { to, rounding, ..Function::new(convert, format) }));
            }
        }
    }
    functions
}

/// The first inputs of the tiles that a sweep with no range has.
fn default_tiles(function: Function) -> Result<Vec<u64>> {
    let domain = Domain::new(function, None)?;
    Ok((0..domain.tiles()).map(|tile| domain.tile(tile).start).collect())
}

/// It is empty for a function that has none stored.
pub fn stored(function: Function) -> Result<Digests> {
    let File(all) = rmp_serde::from_slice(STORED).map_err(std::io::Error::other)?;
    let Some(bytes) = all.get(&*key(function)) else { return Ok(Digests::new()) };
    let digests = bytes.as_chunks().0.iter().map(|&digest| u64::from_le_bytes(digest));
    Ok(default_tiles(function)?.into_iter().zip(digests).collect())
}

/// Sweeps the exact reference of every stored function, and gives the contents of the file.
pub fn make_file() -> Result<Vec<u8>> {
    let mut all = Vec::new();
    for function in stored_functions() {
        let digests = default_tiles(function)?.into_par_iter().map(|first| Ok(of_tile(function, first)?.to_le_bytes()));
        all.push((key(function), digests.collect::<Result<Vec<_>>>()?.concat()));
    }
    let file = File(all.iter().map(|(key, bytes)| (&**key, &**bytes)).collect());
    Ok(rmp_serde::to_vec(&file).map_err(std::io::Error::other)?)
}

/// The sum of a hash of each four results and their place in the tile. One NaN stands for all.
///
/// For each place, the hash is a bijection. So a difference in only one four always changes the sum.
pub fn of_tile(function: Function, first_input: u64) -> Result<u64> {
    let level = Level::best();
    let mut results = [0u16; CHUNK_INPUTS];
    let mut digest = 0u64;
    for offset in (0..TILE_INPUTS).step_by(CHUNK_INPUTS) {
        u16::check(function, level, first_input + offset, &[0; CHUNK_INPUTS], &mut results)?;
        digest = digest.wrapping_add(level.run(Chunk { format: function.to, offset, results: &mut results }));
    }
    Ok(digest)
}

/// The work of hashing some results, which begin `offset` inputs into their tile.
struct Chunk<'a> {
    format: Format,
    offset: u64,
    results: &'a mut [u16; CHUNK_INPUTS],
}

impl Vectorised for Chunk<'_> {
    type Output = u64;

    #[inline(always)]
    fn run(self, _: impl Isa) -> u64 {
        if self.format.is_float() {
            let [magnitude, max_number, nan] =
                [self.format.sign_bit() - 1, self.format.max_number(), self.format.nan()].map(|bits| bits as u16);
            self.results.iter_mut().for_each(|bits| *bits = if *bits & magnitude > max_number { nan } else { *bits });
        }
        let fours = self.results.as_chunks::<4>().0.iter().zip(self.offset / 4..);
        fours.map(|(&four, place)| digest_term(place, bytemuck::cast(four))).fold(0, u64::wrapping_add)
    }
}
